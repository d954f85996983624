//! Pictures with analytic answers, from the real kernels.

mod denoiser;
mod far;
mod glass;
mod history;
mod indoors;
mod instances;
mod landscape;
mod language;
mod looks;
mod media;
mod path;
mod programs;

use std::f64::consts::PI;

use image::RgbaImage;

use super::ambient_probe::ProbeSample;
use super::denoise::{FilterLaunch, FilterPixel};
use super::film::Display;
use super::history::Reprojection;
use super::launch::Launch;
use super::light_bvh::EmitterNode;
use super::lights::{Lighting, LocalLight, SunLight};
use super::media::Medium;
use super::picking::{PickHit, PickRays};
use super::sums::{Accumulator, Guides};
use super::view::View;
use super::{Frame, Pass, RenderSettings, Renderer, Shading, Tonemap};
use crate::accel::{
    BakeLevel, BrickSeed, BvhNode, CellSample, CloudLattice, CullPass, EvalMethod, ParentCell,
    PruneLevel, Sampling, SdfInfo, ViewRay,
};
use crate::gpu::cl::{Buffer, Image};
use crate::gpu::layout::DeviceStruct;
use crate::math::{Size, Vec3};
use crate::mesh::{EdgeCrossing, MeshLattice, Projection};
use crate::scene::graph::Viewpoint;
use crate::sdf::formulas::record::{CellLayout, FormulaHeader, PickedMaterial};
use crate::sdf::{
    BakedHeader, ColorRamp, ColorStop, GlassNode, GuardBox, Instruction, IsolevelHeader, Layer,
    LayerStop, LayeredMaterial, Leaf, Material, Patch, PatchNode, PatternTerm, PrototypeHeader,
    RepeatGrid, TapeSegment,
};
use crate::testing::{assert_near, calibrated, compiled, picture, queue};

/// Odd sides, so that a pixel lies on the camera's axis.
const SIZE: Size = Size { width: 65, height: 49 };
const CENTRE: [u32; 2] = [32, 24];
const FRONT: &str = "camera fov=40 { from 0 0 5; to 0 0 0 }\n";
const ABOVE: &str = "camera fov=40 { from 0 8 0; to 0 0 0 }\n";

const CLASSIC: RenderSettings = RenderSettings { shading: Shading::Classic, ..LINEAR };
const LINEAR: RenderSettings = RenderSettings { tonemap: Tonemap::None, ..RenderSettings::DEFAULT };
const MASK: RenderSettings = RenderSettings { pass: Pass::Mask, ..LINEAR };

fn render_by(
    method: Option<EvalMethod>,
    kdl: &str,
    settings: RenderSettings,
    samples: u32,
) -> RgbaImage {
    picture(&calibrated(kdl), settings, method, SIZE, samples)
}

fn render(kdl: &str, settings: RenderSettings, samples: u32) -> RgbaImage {
    render_by(None, kdl, settings, samples)
}

/// The green channel, decoded from sRGB.
fn light(picture: &RgbaImage, [x, y]: [u32; 2]) -> f64 {
    let encoded = f64::from(picture[(x, y)][1]) / 255.0;
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

fn coverage(mask: &RgbaImage) -> f64 {
    mask.pixels().map(|pixel| f64::from(pixel[0]) / 255.0).sum()
}

fn share_that_differs(a: &RgbaImage, b: &RgbaImage) -> f64 {
    let differs = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 16);
    a.chunks(4).zip(b.chunks(4)).filter(differs).count() as f64 / (a.len() / 4) as f64
}

#[test]
fn a_spheres_outline_is_right_to_a_quarter_pixel_at_any_scale() {
    let pixels_a_unit = f64::from(SIZE.height) / 2.0 / 20f64.to_radians().tan();
    let radius = 0.2f64.asin().tan() * pixels_a_unit;
    for scale in [1e-3, 1.0, 1e4] {
        let kdl = format!("camera {{ from 0 0 {}; to 0 0 0 }}; sphere {scale}", 5.0 * scale);
        let found = (coverage(&render(&kdl, MASK, 64)) / PI).sqrt();
        assert!(found > radius - 0.02 && found < radius + 0.27, "{found}, {radius} at {scale}");
    }
}

#[test]
fn one_sample_is_sharp_and_more_are_anti_aliased() {
    let greys = |samples| {
        let mask = render("sphere 1", MASK, samples);
        mask.pixels().filter(|pixel| !matches!(pixel[0], 0 | 255)).count()
    };
    assert_eq!(greys(1), 0);
    assert!(greys(16) > 40);
}

#[test]
fn x_is_right_and_y_is_up() {
    let mask = render(&format!("{FRONT} move 1 1 0 {{ sphere 0.5 }}"), MASK, 1);
    assert_eq!([(45, 11), (19, 11), (45, 37)].map(|at| mask[at][0]), [255, 0, 0]);
}

#[test]
fn normals_are_in_world_space_and_albedo_is_unlit() {
    let kdl =
        r##"camera { from 5 0 0; to 0 0 0 }; material "m" color="#336699"; sphere 1 material=m"##;
    let normal = render(kdl, RenderSettings { pass: Pass::Normal, ..LINEAR }, 1)[CENTRE.into()].0;
    assert!(normal[0] == 255 && normal[1..3].iter().all(|zero| zero.abs_diff(128) <= 2));
    let albedo = render(kdl, RenderSettings { pass: Pass::Albedo, ..LINEAR }, 1);
    assert_eq!(albedo[CENTRE.into()].0, [0x33, 0x66, 0x99, 255]);
}

#[test]
fn a_checker_elsewhere_leaves_a_fractals_orbit_colours_alone() {
    let bulb = format!("{FRONT} material o {{ orbit }}; mandelbulb iterations=3 material=o");
    let checkered = format!("{bulb}; material c {{ checker }}; move z=9 {{ sphere 1 material=c }}");
    let [alone, beside] = [bulb, checkered]
        .map(|kdl| render(&kdl, RenderSettings { pass: Pass::Albedo, ..LINEAR }, 1));
    assert!(share_that_differs(&alone, &beside) < 0.005);
}

#[test]
fn steps_are_black_where_no_ray_marches_and_hottest_at_the_outline() {
    // The speck in the corner keeps rays from being clipped to the sphere itself.
    let kdl = format!("{FRONT} sphere 1; move -0.99 -0.99 -0.99 {{ sphere 0.01 }}");
    let steps = render(&kdl, RenderSettings { pass: Pass::Steps, ..LINEAR }, 1);
    assert_eq!(steps[(0, 0)].0, [0, 0, 0, 255]);
    assert!(steps[(42, 14)][0] > steps[CENTRE.into()][0]);
}

#[test]
fn classic_shading_follows_its_formula() {
    let floor = format!("{ABOVE} material \"m\" {{ color 0.5 0.5 0.5 }}; plane material=m");
    let picture = render(&format!("{floor}; move 1.5 1.5 1.5 {{ sphere 0.5 }}"), CLASSIC, 1);
    assert_near(light(&picture, [5, 5]), 0.5 * (0.4 + 1.0 / 3f64.sqrt()), 0.005);
    assert_near(light(&picture, CENTRE), 0.5 * 0.4, 0.005);

    assert_eq!(
        render(&format!("{FRONT} sphere 1; move y=-9999 {{ plane }}"), CLASSIC, 1)[(0, 0)].0,
        [255; 4]
    );
}

#[test]
fn a_white_furnace_shows_a_matt_ball_at_its_albedo_and_hides_a_mirror() {
    let ball = |material: &str| {
        let kdl = format!("{FRONT} environment; material \"m\" {material}; sphere 1 material=m");
        render(&kdl, LINEAR, 16)
    };
    let matt = ball("specular=0 { color 0.5 0.5 0.5 }");
    assert_near(light(&matt, CENTRE), 0.5, 0.005);
    assert_near(light(&matt, [42, 24]), 0.5, 0.005);
    assert!(ball("metallic=1 roughness=0.3 color=white").iter().all(|&byte| byte >= 254));
}

#[test]
fn a_suns_intensity_is_its_irradiance() {
    let kdl = format!(
        "{ABOVE} sun intensity=2 {{ direction 1 1 0 }}; material \"m\" specular=0 {{ color 0.5 0.5 0.5 }}
        plane material=m"
    );
    assert_near(light(&render(&kdl, LINEAR, 4), CENTRE), 2.0 * 0.5f64.sqrt() * 0.5 / PI, 0.003);
}

#[test]
fn thin_bars_take_their_share_of_a_wide_suns_light() {
    // They cover a tenth of the sky, and are above the camera.
    let floor =
        "camera fov=2 { from 0 1 0; to 0 0 0 }; sun intensity=2 angle=40 { direction 0 1 0 }
        material m specular=0 { color 0.5 0.5 0.5 }; plane material=m";
    let [open, barred] = ["", "for i -8 9 { move \"0.25 * i\" 3 0 { box 0.025 0.002 5 } }"]
        .map(|bars| light(&render(&format!("{floor}; {bars}"), LINEAR, 256), CENTRE));
    assert_near(barred / open, 0.9, 0.03);
}

#[test]
fn a_mirror_shows_each_suns_shadow_in_the_others_colour() {
    let kdl = "camera fov=2 { from 0 1 0; to 1 2 0 }
        sun color=red intensity=3 angle=1 { direction 0 1 1 }; sun color=lime intensity=3 angle=1 { direction 0 1 -1 }
        material mirror metallic=1 roughness=0 color=white; material matt specular=0
        plane material=matt; move 1 2.1 0 { box 1 0.2 1 material=mirror }; move 3 1 1 { sphere 0.3 }";
    let [red, green, ..] = render(kdl, LINEAR, 16)[CENTRE.into()].0;
    assert!(red < 10 && green > 120, "{red} {green}");
}

#[test]
fn fog_follows_the_law_of_beer() {
    let kdl = format!(
        "{ABOVE} environment fog=0.1; material \"m\" specular=0 color=black; plane material=m"
    );
    assert_near(light(&render(&kdl, LINEAR, 1), CENTRE), 1.0 - (-0.8f64).exp(), 0.005);
}

#[test]
fn a_lone_sphere_is_framed_and_lit_from_above() {
    let mask = render("sphere 1", MASK, 1);
    assert!(coverage(&mask) > 0.15 * SIZE.pixels() as f64);
    assert!((0..SIZE.width).all(|x| mask[(x, 0)][0] == 0 && mask[(x, SIZE.height - 1)][0] == 0));
    let picture = render("sphere 1", RenderSettings::default(), 16);
    assert!(light(&picture, [28, 18]) > 3.0 * light(&picture, [36, 34]));
}

#[test]
fn a_camera_inside_a_solid_sees_its_walls() {
    let picture = render(&format!("{FRONT} sphere 9"), RenderSettings::default(), 1);
    assert!(picture.pixels().all(|pixel| (20..235).contains(&pixel[1])));
}

#[test]
fn every_evaluator_draws_the_same_picture() {
    let kdl = r#"
        camera { from 2 2 3; to 0 0.3 0 }
        material "red" color="tomato"
        plane
        subtract smooth=0.05 {
            union smooth=0.2 {
                for i 0 12 { move "2 * rand(i) - 1" "rand(i + 20)" "2 * rand(i + 40) - 1" { sphere 0.3 } }
                box 1 0.5 1 material="red"
            }
            rotate x=90 { cylinder 0.3 4 }
        }"#;
    let plain = render_by(Some(EvalMethod::Plain), kdl, CLASSIC, 16);
    for method in [EvalMethod::Generated, EvalMethod::Grid] {
        let picture = render_by(Some(method), kdl, CLASSIC, 16);
        assert!(share_that_differs(&plain, &picture) < 0.005, "{method:?}");
    }
}

#[test]
fn a_rough_floor_that_is_no_plane_reflects_the_sky_at_a_grazing_angle() {
    let floor = |shape: &str| {
        let view = "camera fov=10 { from 0 0.2 9; to 0 0 5 }; environment";
        let kdl = format!(
            "{view}; material m metallic=1 roughness=0.3 color=gray; union material=m {{ {shape} }}"
        );
        light(&render(&kdl, LINEAR, 64), CENTRE)
    };
    assert_near(floor("move y=-1 { box 20 2 20 }"), floor("plane"), 0.005);
}

#[test]
fn a_picture_is_the_same_however_its_work_is_divided() {
    let (queue, compiled) = (queue(), compiled("sphere 1"));
    let camera = compiled.camera(Viewpoint::default(), SIZE.aspect()).unwrap();
    let mut renderer = Renderer::new(&queue, &compiled, RenderSettings::default(), None).unwrap();
    let whole = renderer.still(&queue, camera, SIZE, 3).unwrap();

    let tile = Size { width: 30, height: 21 };
    let image = Image::new(queue.context(), tile).unwrap();
    let frame = || Frame::new(camera, SIZE, 3).cropped([17, 9], tile);
    for mut frame in [frame(), frame().scattered()] {
        let mut launches = 0;
        while !frame.is_complete() {
            renderer.advance_by([100, 7, 900][launches % 3], &queue, &mut frame, &image).unwrap();
            launches += 1;
        }
        let mut part = vec![0; 4 * tile.pixels()];
        image.read(&queue, tile, &mut part, 4 * 30).unwrap();
        assert!(launches > 6);
        assert_eq!(part, image::imageops::crop_imm(&whole, 17, 9, 30, 21).to_image().into_raw());
    }
}

#[test]
fn the_default_camera_looks_at_the_shapes_and_not_at_the_ground() {
    let camera =
        compiled("plane; move 5 1 0 { sphere 1 }").camera(Viewpoint::default(), 1.0).unwrap();
    assert_eq!((camera.to, camera.fov), (Vec3::new(5.0, 1.0, 0.0), 40.0));
}

#[test]
fn the_device_lays_out_each_shared_struct_as_rust_does() {
    let (mut typedefs, mut lines, mut expected) = (String::new(), String::new(), Vec::new());
    macro_rules! measure {
        ($($kind:ident),*) => {$(
            typedefs += &$kind::typedef();
            lines += &format!("{{ {} it; *out++ = sizeof it;\n", stringify!($kind));
            expected.push(size_of::<$kind>() as u32);
            for (sdf, _) in $kind::members() {
                lines += &format!("*out++ = (char*)&it.{} - (char*)&it;\n", sdf.name);
                expected.push(sdf.offset as u32);
            }
            lines += "}\n";
        )*};
    }
    measure!(Leaf, Instruction, Material, SdfInfo, PruneLevel, ParentCell, View, Launch);
    measure!(CullPass, TapeSegment, PrototypeHeader);
    measure!(LayeredMaterial, Layer, LayerStop, PatternTerm);
    measure!(BakedHeader, ColorRamp, ColorStop, GuardBox, RepeatGrid, GlassNode);
    measure!(
        Lighting,
        SunLight,
        LocalLight,
        EmitterNode,
        ProbeSample,
        Accumulator,
        Guides,
        Display
    );
    measure!(FilterLaunch, FilterPixel, Reprojection, IsolevelHeader, Patch, PatchNode);
    measure!(PickRays, PickHit, Medium, BakeLevel, BvhNode, BrickSeed, EdgeCrossing, MeshLattice);
    measure!(
        Projection,
        FormulaHeader,
        PickedMaterial,
        CellLayout,
        Sampling,
        CellSample,
        ViewRay,
        CloudLattice
    );

    let queue = queue();
    let source = format!("{typedefs} kernel void measure(global uint* out) {{ {lines} }}");
    let found = Buffer::<u32>::new(queue.context(), expected.len()).unwrap();
    let mut kernel = queue.context().program(&source).unwrap().kernel(c"measure").unwrap();
    kernel.launch(&queue, &[found.argument()], [1], [1]).unwrap();
    assert_eq!(found.read(&queue).unwrap(), expected);
}
