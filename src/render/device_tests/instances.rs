//! Instances look like the shapes that they stand for.

use super::{LINEAR, SIZE, share_that_differs};
use crate::accel::Calibrator;
use crate::math::Aabb;
use crate::render::{CompiledScene, Pass, RenderSettings};
use crate::scene::{Bindings, Scene};
use crate::testing::{compiled, picture};

#[test]
fn instances_look_like_their_shapes_unrolled() {
    // Far behind the camera, a long row makes instances pay.
    let text = r#"camera { from 0 2.5 4; to 0 0.4 0 }
        material "red" { gradient y=1 { stop -0.3 color="red"; stop 0.3 color="blue" } }
        define "post" {
            subtract { union smooth=0.1 { box 0.3 1 0.2; sphere 0.3 material="red" }; cylinder 0.08 1 }
            for "j" 0 14 { rotate y="25 * j" { move 0.4 "j / 14" 0 { sphere 0.07 } } }
        }
        move y=-0.6 { box 5 0.2 5 }
        for "i" 0 6 { move "i % 3 * 1.3 - 1.3" 0 "-floor(i / 3)" { rotate x="9 * i" y="50 * i" { scale 1 "0.7 + i / 8" 1 { post } } } }"#;
    let many =
        format!("{text}\nfor \"i\" 0 6500 {{ move \"i % 80\" 0 \"9 + i / 80\" {{ post }} }}");
    let (unrolled, instanced) = (compiled(text), compiled(&many));
    assert_eq!((unrolled.sdf.prototypes.len(), instanced.sdf.prototypes.len()), (0, 1));
    for pass in [Pass::Normal, Pass::Albedo] {
        let settings = RenderSettings { pass, ..LINEAR };
        let [a, b] = [&unrolled, &instanced].map(|own| picture(own, settings, None, SIZE, 1));
        assert!(share_that_differs(&a, &b) < 0.02, "{pass:?}: {}", share_that_differs(&a, &b));
    }

    let scene = Scene::from_kdl("test.kdl", &many).unwrap();
    let exported = CompiledScene::within(
        &scene,
        &Bindings::default(),
        &Aabb::INFINITE,
        &Calibrator::default(),
    );
    assert!(exported.unwrap().sdf.prototypes.is_empty());
}

#[test]
fn a_checker_that_ends_at_an_instances_face_has_one_colour_there() {
    // The block fills one square. The balls in it make the cells at its top smaller than a pixel.
    let kdl = r#"camera fov=20 { from 9 18 30; to 0 0 0 }
        material "c" { checker 4 }
        define "block" {
            move 2 2 2 { box 4 4 4 }
            for "j" 0 16 { move "0.5 + j % 4" 3.89 "0.5 + floor(j / 4)" { sphere 0.1 } }
        }
        move -2 -2 -2 { block material="c" }
        for "i" 0 6400 { move "8 * (i % 80)" 0 "40 + i / 10" { block material="c" } }"#;
    let (compiled, settings) = (compiled(kdl), RenderSettings { pass: Pass::Albedo, ..LINEAR });
    assert_eq!(compiled.sdf.prototypes.len(), 1);
    let albedo = picture(&compiled, settings, None, SIZE, 1);
    let others = albedo.pixels().filter(|own| own[0] > 0 && own[0] != albedo[(32, 30)][0]);
    assert_eq!(others.count(), 0);
}
