//! The programs that can trace one scene give one picture.

use image::RgbaImage;

use super::{CLASSIC, LINEAR, SIZE, share_that_differs};
use crate::gpu::cl::{Context, Image, Queue};
use crate::math::Size;
use crate::render::kernel_config::KernelConfig;
use crate::render::{CompiledScene, Frame, Pass, RenderSettings, Renderer, Shading};
use crate::scene::graph::Viewpoint;
use crate::scene::{Bindings, Scene};
use crate::sdf::Generality;
use crate::testing::{compiled, picture, queue};

#[test]
fn refilling_gives_the_nested_schedules_picture_however_the_work_is_divided() {
    let compiled = compiled(
        "camera { from 0 2 5; to 0 0.8 0 }; environment; area_light intensity=9 { at 1 4 1 }
        material glass transmission=1 color=pink; material ember emission=3
        plane; move y=1 { sphere 1 material=glass; box 0.5 0.5 0.5 }; move 2 1 0 { sphere 0.3 material=ember }",
    );
    let settings = RenderSettings { shading: Shading::Path, ..LINEAR };
    let camera = compiled.camera(Viewpoint::default(), SIZE.aspect()).unwrap();
    let by = |counts_lanes: bool| {
        let mut device = queue().context().device().clone();
        device.counts_lanes = counts_lanes;
        assert_eq!(KernelConfig::new(&compiled, settings, None).refills(&device), counts_lanes);
        let queue = Queue::new(&Context::new(&device).unwrap()).unwrap();
        let mut renderer = Renderer::new(&queue, &compiled, settings, None).unwrap();
        let image = Image::new(queue.context(), SIZE).unwrap();
        [700, 1 << 20].map(|rays| {
            let mut frame = Frame::new(camera, SIZE, 6).scattered();
            while !frame.is_complete() {
                renderer.advance_by(rays, &queue, &mut frame, &image).unwrap();
            }
            let mut picture = RgbaImage::new(SIZE.width, SIZE.height);
            image.read(&queue, SIZE, &mut picture, 4 * SIZE.width as usize).unwrap();
            picture
        })
    };
    let ([nested, _], [in_parts, at_once]) = (by(false), by(true));
    assert!(in_parts == at_once);
    // Two programs may round differently, which moves single samples.
    assert!(share_that_differs(&nested, &at_once) < 0.005);
}

#[test]
fn a_window_holds_the_grids_programs_for_culling_and_revising_and_a_still_does_not() {
    let compiled = compiled("for i 0 20 { move x=i { sphere 0.4 } }");
    let [still, window] = [false, true].map(|is_live| {
        let settings = RenderSettings { is_live, ..CLASSIC };
        Renderer::new(&queue(), &compiled, settings, None).unwrap().scene.programs().count()
    });
    assert_eq!(window, still + 2);
}

#[test]
fn a_general_program_draws_what_each_scenes_own_does() {
    // The two have different grids, so outlines differ within the hit tolerance.
    let size = Size { width: 260, height: 196 };
    let normals = RenderSettings { pass: Pass::Normal, ..LINEAR };
    for name in ["still-life", "bracket", "relic", "paperweight"] {
        let scene = Scene::load(format!("scenes/{name}.kdl")).unwrap();
        let [own, general] = [Generality::Specialized, Generality::General].map(|generality| {
            CompiledScene::with_generality(
                &scene,
                &Bindings::default(),
                generality,
                &Default::default(),
            )
            .unwrap()
        });
        let all = [CLASSIC, normals];
        for &settings in if name == "still-life" { &all[..] } else { &all[..1] } {
            let [a, b] = [&own, &general].map(|it| picture(it, settings, None, size, 4));
            let share = share_that_differs(&a, &b);
            assert!(share < 0.02, "{name}: {share}");
        }
    }
}

#[test]
fn new_shapes_counts_and_passes_keep_the_general_program() {
    let key = |kdl: &str, settings| {
        let scene = Scene::from_kdl("test.kdl", kdl).unwrap();
        let compiled = CompiledScene::with_generality(
            &scene,
            &Bindings::default(),
            Generality::General,
            &Default::default(),
        );
        Renderer::key_for(&compiled.unwrap(), settings, None)
    };
    for kdl in [
        "for i 0 50 { move x=i { torus 1 0.1 } }",
        "plane; twist 9 { subtract chamfer=0.1 { menger; extrude 1 { text A } } }",
        "material g transmission=1 { noise }; repeat x=3 { cone 1 1 material=g }; point_light",
    ] {
        assert!(key(kdl, LINEAR) == key("sphere 1", LINEAR), "{kdl}");
        assert!(
            key(kdl, RenderSettings { pass: Pass::Depth, ..LINEAR }) == key("sphere 1", CLASSIC)
        );
    }
}
