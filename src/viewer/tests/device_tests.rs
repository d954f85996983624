//! What is compiled, and what is shown meanwhile.

use std::sync::Arc;
use std::time::Duration;

use nalgebra::vector;

use super::scene;
use crate::math::{Size, Vec2, Vec3};
use crate::render::{Camera, Pass, PickQuery, PickResult, Picker, RenderSettings, Shading};
use crate::scene::graph::Up;
use crate::scene::{Bindings, Scene};
use crate::testing::queue;
use crate::viewer::builder::{Builder, Built, Request};
use crate::viewer::worker::Waker;

const BALL: &str = "param size 1\nmove x=t { sphere size }";

struct Fixture {
    builder: Builder,
    shown: Option<Built>,
    queue: crate::gpu::cl::Queue,
}

fn request(scene: &Arc<Scene>, time: f64) -> Request {
    let render_settings = RenderSettings { shading: Shading::Classic, ..RenderSettings::DEFAULT };
    Request {
        scene: scene.clone(),
        bindings: Bindings { time, ..Bindings::default() },
        render_settings,
    }
}

impl Fixture {
    fn new() -> Self {
        let queue = queue();
        Self {
            builder: Builder::new(queue.context(), None, &Waker::default()).unwrap(),
            shown: None,
            queue,
        }
    }

    /// Returns each request that is delivered on the way, and whether it has a new program.
    fn settle(&mut self, wanted: &Request) -> Vec<(Request, bool)> {
        let mut deliveries = Vec::new();
        loop {
            self.builder.poll(self.shown.as_ref());
            if let Some(is_new) = self.builder.deliver(&mut self.shown) {
                deliveries.push((self.shown.as_ref().unwrap().request.clone(), is_new));
            }
            self.builder.ask(wanted.clone(), self.shown.as_ref());
            if !self.builder.is_busy() {
                return deliveries;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Picks from a camera at 5 along Z.
    fn look_at(&mut self, place: Vec2) -> PickResult {
        let camera =
            Camera { from: 5.0 * Vec3::z(), to: Vec3::zeros(), fov: 90.0, roll: 0.0, up: Up::Y };
        let Built { renderer, compiled, request, .. } = self.shown.as_ref().unwrap();
        let mut picker =
            Picker::compile(&self.queue, compiled, request.render_settings, None).unwrap();
        let query = PickQuery { camera, place, heading: -Vec3::z() };
        picker.start(&self.queue, renderer, &query, Size::FULL_HD).unwrap();
        picker.result(&self.queue, compiled).unwrap()
    }

    fn await_general_programs(&mut self) {
        while !self.builder.standby.is_idle() {
            self.builder.poll(self.shown.as_ref());
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

#[test]
fn numbers_compile_nothing_and_the_old_scene_moves_on_while_a_new_one_compiles_or_fails() {
    let (mut fixture, ball) = (Fixture::new(), scene(BALL).unwrap());
    // A general program from the cache may show it first.
    assert!(fixture.settle(&request(&ball, 0.0)).last() == Some(&(request(&ball, 0.0), true)));

    let larger = scene(&BALL.replace('1', "2")).unwrap();
    assert!(fixture.settle(&request(&larger, 0.0)) == [(request(&larger, 0.0), false)]);
    assert!((fixture.look_at(Vec2::zeros()).surface.unwrap().position.z - 2.0).abs() < 0.01);

    let unbound = scene("sphere \"-t\"").unwrap();
    assert!(fixture.settle(&request(&unbound, 1.0)) == [(request(&larger, 1.0), false)]);
    assert!(fixture.builder.error.as_ref().unwrap().contains("scene.kdl:1"));

    let mut slid = request(&larger, 1.5);
    slid.bindings.params.push(("size".into(), -1.0));
    assert!(fixture.settle(&slid) == [(request(&larger, 1.5), false)]);

    // No general program has this formula.
    let brick = scene(r#"formula "float sdf(float3 p) { return length(p) - 1.0f; }""#).unwrap();
    assert!(
        fixture.settle(&request(&brick, 2.0))
            == [(request(&larger, 2.0), false), (request(&brick, 2.0), true)]
    );
    assert_eq!(fixture.builder.error, None);
}

#[test]
fn a_scene_of_many_shapes_is_revised_while_one_moves_and_built_anew_at_rest() {
    let text = "for i 0 1000 { move i 9 0 { sphere 0.4 } }; move z=\"t / 10\" { sphere 1 }";
    let (mut fixture, scene) = (Fixture::new(), scene(text).unwrap());
    for time in [0.0, 1.0] {
        fixture.settle(&request(&scene, time));
    }
    // Unlike a new build's, a revised SDF's bounds keep where the shape has been.
    let check = |fixture: &mut Fixture, time: f64, is_revised: bool| {
        let front = fixture.look_at(Vec2::zeros()).surface.unwrap().position.z;
        let back = fixture.shown.as_ref().unwrap().compiled.sdf.bounds.min.z;
        assert!((front - 1.0 - time / 10.0).abs() < 0.01);
        assert_eq!(back < time / 10.0 - 1.01, is_revised);
    };
    for time in [2.0, 3.0, 4.0, 5.0] {
        fixture.builder.ask(request(&scene, time), fixture.shown.as_ref());
        while fixture.builder.deliver(&mut fixture.shown).is_none() {
            fixture.builder.poll(fixture.shown.as_ref());
        }
        check(&mut fixture, time, true);
    }
    fixture.settle(&request(&scene, 5.0));
    check(&mut fixture, 5.0, false);
}

#[test]
fn a_general_program_shows_a_new_shape_or_pass_until_its_own_is_compiled() {
    let (mut fixture, ball) = (Fixture::new(), scene(BALL).unwrap());
    fixture.settle(&request(&ball, 0.0));
    fixture.await_general_programs();

    let twisted = request(&scene("twist 5 { box 1 2 3 }; move x=9 { menger }").unwrap(), 0.0);
    let mut normals = twisted.clone();
    normals.render_settings.pass = Pass::Normal;
    for wanted in [&twisted, &normals] {
        fixture.builder.ask(wanted.clone(), fixture.shown.as_ref());
        while fixture.builder.deliver(&mut fixture.shown).is_none() {
            fixture.builder.poll(fixture.shown.as_ref());
        }
        let shown = fixture.shown.as_ref().unwrap();
        assert!(shown.is_stand_in() && shown.request == *wanted && shown.picker.is_none());
        assert!((fixture.look_at(Vec2::zeros()).surface.unwrap().position.z - 1.5).abs() < 0.01);
        assert!(fixture.settle(wanted) == [(wanted.clone(), true)]);
        assert!(!fixture.shown.as_ref().unwrap().is_stand_in());
    }
    // An earlier program is still at hand.
    assert!(fixture.settle(&twisted) == [(twisted.clone(), true)]);
}

#[test]
fn the_device_names_the_shape_at_a_place_and_a_sections_face() {
    let kdl =
        "material \"red\" color=\"red\"\nsphere 1\nmove 3 2 0 {\n  box 2 2 2 material=\"red\"\n}";
    let (mut fixture, scene) = (Fixture::new(), scene(kdl).unwrap());
    let mut wanted = request(&scene, 0.0);
    fixture.settle(&wanted);

    let PickResult { surface, clearance } = fixture.look_at(vector![0.375, -0.25]);
    let surface = surface.unwrap();
    assert!((surface.position - vector![3.0, 2.0, 1.0]).norm() < 0.01 && surface.normal.z > 0.999);
    assert!((clearance.unwrap() - 4.0).abs() < 0.01);
    let node =
        fixture.shown.as_ref().unwrap().compiled.graph.sources.describe(surface.node.unwrap());
    assert_eq!(
        (node, scene.material_name(surface.material)),
        (("box".into(), "scene.kdl:4".into()), Some("red"))
    );
    assert!(fixture.look_at(vector![-0.4, 0.4]).surface.is_none());

    wanted.bindings.section = "z=0.25".parse().ok();
    fixture.settle(&wanted);
    let face = fixture.look_at(Vec2::zeros()).surface.unwrap();
    assert!((face.position.z - 0.25).abs() < 0.01 && face.normal.z > 0.999 && face.node.is_none());
}
