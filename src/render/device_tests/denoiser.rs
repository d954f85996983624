//! The denoiser against converged pictures.

use crate::gpu::cl::Image;
use crate::math::Size;
use crate::render::{Frame, FrameProgress, RenderSettings, Renderer, Shading};
use crate::scene::graph::Viewpoint;
use crate::testing::{compiled, queue};

const SIZE: Size = Size { width: 64, height: 40 };

/// A ball over a checkered floor, under the sun.
fn scene(camera: &str, floor_height: f64, ball: &str) -> String {
    format!(
        "camera {camera}; environment {{ sky }}; sun intensity=4 {{ direction 0 0.17 -1 }}
        material floor {{ checker 0.4 {{ stop 0 color=white; stop 1 color=crimson }} }}; material ball {ball}
        move y={floor_height} {{ plane material=floor }}; move y=0.55 {{ sphere 1 material=ball }}"
    )
}

/// The raw picture and the denoised one, with each channel brought into 0 to 1.
fn render(kdl: &str, samples: u32, seed: u32) -> [Vec<f32>; 2] {
    let (queue, compiled) = (queue(), compiled(kdl));
    let settings = RenderSettings {
        shading: Shading::Path,
        is_denoised: true,
        seed,
        ..RenderSettings::DEFAULT
    };
    let mut renderer = Renderer::new(&queue, &compiled, settings, None).unwrap();
    let camera = compiled.camera(Viewpoint::default(), SIZE.aspect()).unwrap();
    let mut frame = Frame::new(camera, SIZE, samples).resumed_at(FrameProgress::default());
    renderer.complete(&queue, &mut frame, &Image::new(queue.context(), SIZE).unwrap()).unwrap();
    let read = |renderer: &Renderer| {
        let sums = renderer.accumulators(&queue, &frame).unwrap();
        sums.iter().flat_map(|sum| &sum[..3]).map(|sum| sum / (sum + samples as f32)).collect()
    };
    let raw = read(&renderer);
    renderer.denoise(&queue, &frame).unwrap();
    [raw, read(&renderer)]
}

/// The decibels that the denoiser gains at each count of samples.
fn gains<const COUNT: usize>(kdl: &str, counts: [u32; COUNT]) -> [f32; COUNT] {
    let [truth, _] = render(kdl, 1024, 1);
    counts.map(|samples| {
        let [raw, denoised] = render(kdl, samples, 0)
            .map(|picture| picture.iter().zip(&truth).map(|(a, b)| (a - b).powi(2)).sum::<f32>());
        10.0 * (raw / denoised).log10()
    })
}

#[test]
fn a_clean_picture_with_the_sun_in_it_gets_no_worse_at_any_count() {
    let kdl = scene("fov=20 aperture=1e-6 { from 0 0 9; to 0 1.2 0 }", -1e3, "");
    let gains = gains(&kdl, [1, 2, 8, 64, 256]);
    assert!(gains.iter().all(|&gain| gain >= 0.0), "{gains:?}");
}

#[test]
fn a_pattern_in_a_mirror_stays_sharp() {
    let camera = "fov=20 aperture=1e-6 { from 0 0.2 4; to 0 0.3 0 }";
    let gains = gains(&scene(camera, -0.5, "metallic=1 roughness=0 color=white"), [4, 16]);
    assert!(gains.iter().all(|&gain| gain > 1.0), "{gains:?}");
}

#[test]
fn a_pattern_out_of_focus_gets_smooth() {
    let gains =
        gains(&scene("fov=20 aperture=0.3 focus=1.5 { from 4 5 3; to 4 0 0 }", 0.0, ""), [4, 16]);
    assert!(gains.iter().all(|&gain| gain > 6.0), "{gains:?}");
}
