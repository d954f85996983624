//! Scenes far from the origin, against the same at the origin.

use std::collections::HashSet;

use image::RgbaImage;

use super::{CLASSIC, LINEAR, SIZE, share_that_differs};
use crate::import::testing::{nrrd, scene_of};
use crate::math::Vec3;
use crate::render::{CompiledScene, Pass, RenderSettings};
use crate::scene::Bindings;
use crate::scene::graph::Viewpoint;
use crate::testing::{compiled, picture};

const FAR: Vec3 = Vec3::new(1e7, 0.0, -4e6);

/// `scene` spells a point that is given from the scene graph's place.
#[track_caller]
fn assert_looks_the_same(
    settings: RenderSettings,
    scene: impl Fn(&dyn Fn(f64, f64, f64) -> String) -> String,
) {
    let shot = |place: Vec3| -> RgbaImage {
        let kdl = scene(&|x, y, z| format!("{} {} {}", place.x + x, place.y + y, place.z + z));
        let scan = nrrd(8, |p| 1.0 - p.norm());
        let header =
            format!("space origin: ({},{},{})\n\n", place.x - 0.875, -0.875, place.z - 0.875);
        let start = scan.windows(13).position(|bytes| bytes == b"space origin:").unwrap();
        let scan = [&scan[..start], header.as_bytes(), &scan[scan.len() - 4 * 512..]].concat();
        let scene = scene_of(&[("a.kdl", kdl.as_bytes()), ("a.nrrd", &scan)]).unwrap();
        let section = format!("x={}", place.x + 0.6).parse().ok();
        let compiled =
            CompiledScene::new(&scene, &Bindings { section, ..Bindings::default() }).unwrap();
        picture(&compiled, settings, None, SIZE, 1)
    };
    let (near, far) = (shot(Vec3::zeros()), shot(FAR));
    assert!(near.pixels().any(|pixel| *pixel != near[(0, 0)]));
    assert!(share_that_differs(&near, &far) < 0.003, "{}", scene(&|_, _, _| "…".to_owned()));
}

#[test]
fn a_far_model_looks_as_at_the_origin_however_it_got_there() {
    assert_looks_the_same(CLASSIC, |at| format!("move {} {{ sphere 1 }}", at(0.0, 0.0, 0.0)));
    assert_looks_the_same(CLASSIC, |at| {
        let flat = |x, y| at(x, y, 0.0).rsplit_once(' ').unwrap().0.to_owned();
        let depth = at(0.0, 0.0, 0.0).rsplit_once(' ').unwrap().1.to_owned();
        format!(
            "shell 0.1 {{ move {} {{ twist 30 {{ box 1 1 1 }} }} }}
            tube 0.1 {{ point {}; point {} }}
            move z={depth} {{ extrude 0.3 {{ polygon {{ point {}; point {}; point {} }} }} }}",
            at(0.3, 0.0, 0.0),
            at(-1.0, 1.0, 0.0),
            at(0.5, 1.2, 0.0),
            flat(-2.0, 0.0),
            flat(-1.0, 0.0),
            flat(-1.5, 1.0)
        )
    });
    assert_looks_the_same(CLASSIC, |_| r#"volume "a.nrrd" level=0.2 resolution=24"#.to_owned());
    assert_looks_the_same(CLASSIC, |_| r#"volume "a.nrrd""#.to_owned());
}

#[test]
fn the_camera_the_lights_and_the_ground_go_with_a_far_model() {
    assert_looks_the_same(LINEAR, |at| {
        format!(
            "camera {{ from {}; to {} }}; point_light {{ at {} }}
            material floor {{ checker 0.5 {{ stop 0 color=black; stop 1 color=white }} }}
            move y=-0.7 {{ plane material=floor }}
            move {} {{ sphere 0.3 }}; move {} {{ sphere 0.7 }}",
            at(1.0, 2.0, 5.0),
            at(0.0, 0.0, 0.0),
            at(-2.0, 2.0, 2.0),
            at(-1e7, 0.0, 4e6),
            at(0.1, 0.0, 0.0)
        )
    });
}

#[test]
fn a_far_model_keeps_its_patterns_and_a_camera_beside_it_may_aim_anywhere() {
    assert_looks_the_same(CLASSIC, |at| {
        let x = |x| at(x, 0.0, 0.0).split(' ').next().unwrap().to_owned();
        format!(
            "material ramp {{ gradient x=1 {{ stop {} color=red; stop {} color=blue }} }}
            union material=ramp {{ move {} {{ sphere 1 }} }}
            camera {{ from {}; to {} }}",
            x(-0.4),
            x(0.4),
            at(0.0, 0.0, 0.0),
            at(0.0, 0.0, 4.0),
            at(0.0, 0.0, -1e7)
        )
    });
    let noisy = "material n { noise 0.1 { stop 0.3 color=black; stop 0.7 color=white } }
        union material=n { move 10000000 10000000 10000000 { sphere 1 } }";
    let albedo =
        picture(&compiled(noisy), RenderSettings { pass: Pass::Albedo, ..LINEAR }, None, SIZE, 1);
    assert!(albedo.pixels().collect::<HashSet<_>>().len() > 60);
}

#[test]
fn precision_runs_out_only_where_no_origin_helps() {
    let runs_out = |kdl: &str| {
        let compiled = compiled(kdl);
        let camera = compiled.camera(Viewpoint::default(), 1.0).unwrap();
        camera.is_beyond_precision(compiled.rounding_at(camera.from), camera.distance(), 1080)
    };
    let far_camera = "camera { from 10000000 0 5; to 10000000 0 0 }";
    assert!(!runs_out("move x=10000000 { sphere 1 }"));
    assert!(!runs_out(&format!(
        "{far_camera}; sphere 1; move x=10000000 {{ repeat 3 3 3 {{ sphere 1 }} }}"
    )));
    assert!(runs_out("displace 0.1 { move x=10000000 { sphere 1 } }"));
    assert!(runs_out(&format!(
        "{far_camera}; intersect {{ gyroid period=1 thickness=0.1; move x=10000000 {{ sphere 1 }} }}"
    )));
    assert!(runs_out("camera { from 0 0 1.000001; to 0 0 1 }; mandelbulb"));
}
