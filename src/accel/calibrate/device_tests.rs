//! Formulas with no `slope`, against brute force.

use std::f64::consts::PI;

use crate::math::{Size, Vec3};
use crate::render::{CompiledScene, Pass, RenderSettings};
use crate::scene::Scene;
use crate::scene::graph::Viewpoint;
use crate::testing::{calibrated, picture, try_calibrated};

const SIZE: Size = Size { width: 64, height: 48 };

/// One program for all the shapes, which `kind` chooses among.
const SHAPES: &str = r#"formula language="glsl" """
    vec3 s = p * p;
    switch (int(kind)) {
    case 0: return gain * (length(p - vec3(shift, 0, 0)) - 1.0);
    case 1: return gain * (dot(s, s) - 5.0 * dot(p, p) + 11.8);
    case 2: return p.y - 0.6 * sin(5.0 * p.x) * sin(5.0 * p.z) - 0.15 * sin(17.0 * p.x + 13.0 * p.z);
    case 3: return pow(s.x + s.y + 2.25 * s.z - 1.0, 3.0) - (s.x + 0.1125 * s.z) * s.y * p.y;
    case 4: return 0.5 - exp(-40.0 * dot(p - 0.1, p - 0.1)) - exp(-40.0 * dot(p + 0.1, p + 0.1));
    case 5: return length(p) < 1.0 ? -1.0 : 1.0;
    case 7: return max(1e4 * p.x * p.y * p.z, length(p) - 1.0);
    case 8: return min(0.1, min(length(p) - 1.0, length(p - vec3(shift, 0, 0)) - 0.01));
    case 10: return 1.0 + 0.2 * sin(3.0 * p.z) - length(p.xy);
    case 11: return p.y - 9.0 - sin(p.x) * sin(p.z);
    case 9: return s.x + s.z - 16.0 * pow(0.25 - s.y, 3.0);
    }
    return gain * abs(length(p) - 1.0);
    """"#;

fn scene(kind: u32, gain: f64, shift: f64, rest: &str) -> String {
    format!("param kind {kind}; param gain {gain}; param shift {shift}\n{SHAPES} {rest}")
}

/// The same shapes' signs.
fn is_inside(kind: u32, p: Vec3) -> bool {
    let s = p.component_mul(&p);
    let blob = |centre: f64| (-40.0 * p.add_scalar(-centre).norm_squared()).exp();
    0.0 > match kind {
        1 => s.dot(&s) - 5.0 * s.sum() + 11.8,
        2 => {
            p.y - 0.6 * (5.0 * p.x).sin() * (5.0 * p.z).sin()
                - 0.15 * (17.0 * p.x + 13.0 * p.z).sin()
        }
        3 => (s.x + s.y + 2.25 * s.z - 1.0).powi(3) - (s.x + 0.1125 * s.z) * s.y * p.y,
        4 => 0.5 - blob(0.1) - blob(-0.1),
        7 => (p.x * p.y * p.z).max(p.norm() - 1.0),
        9 => s.x + s.z - 16.0 * (0.25 - s.y).powi(3),
        _ => p.norm() - 1.0,
    }
}

/// The share of pixels whose normals differ from those that tiny steps find, or that only one of the
/// two covers.
fn share_wrong(compiled: &CompiledScene, kind: u32) -> f64 {
    let settings = RenderSettings { pass: Pass::Normal, ..RenderSettings::default() };
    let normals = picture(compiled, settings, None, SIZE, 1);
    let camera = compiled.camera(Viewpoint::default(), SIZE.aspect()).unwrap();
    let (range, ahead) = ((camera.to - camera.from).norm(), (camera.to - camera.from).normalize());
    let right = ahead.cross(&Vec3::y()).normalize();
    let pixel = 2.0 * (camera.fov / 2.0).to_radians().tan() / f64::from(SIZE.height);
    let (mut wrong, mut covered) = (0, 0);
    for (x, y, found) in normals.enumerate_pixels() {
        let [x, y] = [(x, SIZE.width), (y, SIZE.height)]
            .map(|(at, side)| pixel * (f64::from(at) + 0.5 - f64::from(side) / 2.0));
        let way = (ahead + x * right - y * right.cross(&ahead)).normalize();
        let hit = (0..4000)
            .map(|step| camera.from + way * (range * f64::from(step) / 2000.0))
            .find(|&p| is_inside(kind, p));
        let found = (found.0[..3] != [0; 3])
            .then(|| Vec3::from_fn(|axis, _| f64::from(found[axis]) / 127.5 - 1.0));
        // A little along a right normal is outside the solid, and as far against it is inside.
        let is_right = |(p, normal): (Vec3, Vec3)| {
            let [outer, inner] =
                [1.0, -1.0].map(|sign| is_inside(kind, p + sign * range / 500.0 * normal));
            inner && !outer
        };
        covered += usize::from(hit.is_some());
        wrong += usize::from(
            hit.zip(found).map_or(hit.is_some() != found.is_some(), |both| !is_right(both)),
        );
    }
    assert!(covered > 150, "{covered} pixels of shape {kind} are in view");
    wrong as f64 / covered as f64
}

#[test]
fn any_function_renders_as_brute_force_finds_it() {
    let close = "\ncamera fov=5 { from 0 5 6; to 0 0 0 }";
    for (kind, gain, rest) in [
        (1, 1.0, ""),
        (1, 1e-6, "{ bounds 6 6 6 }"),
        (1, 1e6, ""),
        (2, 1.0, close),
        (3, 1.0, ""),
        (4, 1.0, ""),
        (5, 1.0, ""),
        (6, 1e-4, ""),
        (7, 1.0, ""),
    ] {
        let wrong = share_wrong(&calibrated(&scene(kind, gain, 0.0, rest)), kind);
        assert!(wrong < 0.08, "{wrong} of shape {kind} is wrong, with the gain {gain}");
    }
}

#[test]
fn a_distance_at_any_scale_needs_no_grid_and_is_boxed_wherever_it_is() {
    for (gain, shift) in [(1.0, 0.0), (1e-5, 3.0), (1e5, -700.0)] {
        let compiled = calibrated(&scene(0, gain, shift, ""));
        let own = compiled.graph.formulas().next().unwrap().calibration.clone().unwrap();
        assert!(own.grid.is_none() && own.lipschitz == [1.0; 2], "{gain}: {:?}", own.lipschitz);
        assert!((own.gain * gain - 1.0).abs() < 0.03);
        let margins = own.bounds.moved(-shift * Vec3::x()).corners().map(|corner| corner.abs());
        assert!(margins.iter().flatten().all(|side| (1.0..1.4).contains(side)), "{:?}", own.bounds);
    }
    // Hills have no end, and a cap on the value could hide a speck anywhere.
    for (kind, slope) in [(2, ""), (8, ""), (8, "slope=1")] {
        assert!(calibrated(&scene(kind, 1.0, 70.0, slope)).sdf.bounds.is_infinite());
    }
}

#[test]
fn each_of_many_copies_has_its_own_bounds_and_scale() {
    let copies = format!(
        "param kind 0; for i 0 600 {{ for gain \"i + 1\" \"i + 2\" {{ for shift i \"i + 1\" {{ {SHAPES} }} }} }}"
    );
    let compiled = calibrated(&copies);
    assert_eq!(compiled.graph.formulas().count(), 600);
    for (index, formula) in (0..).zip(compiled.graph.formulas()) {
        let (own, shift) = (formula.calibration.as_ref().unwrap(), f64::from(index));
        assert!((own.gain * (shift + 1.0) - 1.0).abs() < 0.03, "{index}: {}", own.gain);
        let margins = own.bounds.moved(-shift * Vec3::x()).corners().map(|corner| corner.abs());
        assert!(margins.iter().flatten().all(|side| (1.0..4.0).contains(side)), "{:?}", own.bounds);
    }
}

#[test]
fn an_endless_shape_is_first_seen_from_the_open() {
    let eye = |kdl: &str| calibrated(kdl).camera(Viewpoint::default(), 1.5).unwrap().from;
    assert!(eye(&scene(10, 1.0, 0.0, "")).xy().norm() < 0.8, "it is not in the tunnel");
    let hills = scene(11, 1.0, 0.0, "}").replace("formula", "move y=100 { formula");
    assert!((108.0..150.0).contains(&eye(&hills).y), "it is not above the hills");
    let lamps = |kdl: &str| calibrated(kdl).graph.lighting.local_lights.len();
    assert_eq!(
        [&scene(10, 1.0, 0.0, ""), &scene(10, 1.0, 0.0, "; sun"), &hills].map(|it| lamps(it)),
        [1, 0, 0]
    );
}

#[test]
#[cfg(feature = "cli")]
fn an_export_has_the_volume_that_sampling_finds_and_an_offset_reads_the_value_as_it_is() {
    use crate::accel::EvalMethod;
    use crate::math::Aabb;
    use crate::mesh::{DualContourer, Lattice};
    use crate::testing::{assert_near, queue};

    let volume = |kdl: &str| {
        let (sdf, queue) = (calibrated(kdl).sdf, queue());
        assert!(!sdf.bounds.is_infinite(), "{kdl}");
        let lattice = Lattice::new(&sdf, &Aabb::INFINITE, 96).unwrap();
        let mesher = DualContourer::new(&queue, &sdf, EvalMethod::Generated, lattice).unwrap();
        mesher.triangle_mesh(|_| Ok(())).unwrap().volume()
    };
    for (kind, gain, half) in [(1, 1e-5, 2.5), (3, 1.0, 1.5), (5, 1.0, 1.0), (9, 1.0, 0.6)] {
        let point = |index: u32| {
            Vec3::new(0.819_172_513, 0.671_043_607, 0.549_700_478)
                .map(|step| half * (2.0 * (step * f64::from(index)).fract() - 1.0))
        };
        let inside = (0..1_000_000).filter(|&index| is_inside(kind, point(index))).count() as f64;
        assert_near(
            volume(&scene(kind, gain, 0.0, "")) / (inside * 8e-6 * half.powi(3)),
            1.0,
            0.01,
        );
    }
    // The value is a tenth of the distance, so the ball grows by ten times the offset.
    let grown = scene(0, 0.1, 0.0, "}").replace("formula", "offset 0.2 { formula");
    assert_near(volume(&grown) / (36.0 * PI), 1.0, 0.01);
}

#[test]
fn a_loop_that_never_ends_is_an_error_at_its_line() {
    let kdl = "formula language=glsl \"\"\"\nfor (int i = 0; i < 3; i++) p.x += 1.;\nwhile (p.y < 1.) p.x++;\nreturn p.x;\n\"\"\"";
    let message = try_calibrated(&Scene::from_kdl("s", kdl).unwrap()).unwrap_err().to_string();
    assert!(message.contains("does not end") && message.contains("s:3:1\n"), "{message}");
}
