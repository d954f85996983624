//! A window's pictures while things move, and once they rest.

use std::f64::consts::TAU;

use image::RgbaImage;

use crate::gpu::cl::{Image, Queue};
use crate::math::Size;
use crate::render::{Budgets, Camera, Refinement, RenderSettings, Renderer, Shading};
use crate::scene::graph::Viewpoint;
use crate::testing::{compiled, picture, queue};

const SIZE: Size = Size { width: 96, height: 64 };
const ALL_RAYS: u32 = SIZE.width * SIZE.height;

/// The aperture gives every projection the same program.
fn scene(projection: &str, ball_x: f64) -> String {
    format!(
        "camera fov=40 aperture=1e-6 projection={projection} {{ from 0 3 4; to 0 0.4 0 }}
        environment color=white intensity=0.5; sun angle=10 {{ direction 1 2 0.5 }}
        material floor {{ checker 1.3 {{ stop 0 color=white; stop 1 color=gray }} }}; material red color=red
        plane material=floor; move {ball_x} 0.7 0 {{ sphere 0.7 material=red }}"
    )
}

struct Window {
    queue: Queue,
    settings: RenderSettings,
    renderer: Renderer,
    camera: Camera,
    image: Image,
}

impl Window {
    fn open(kdl: &str, shading: Shading) -> Self {
        let (queue, compiled) = (queue(), compiled(kdl));
        let settings = RenderSettings { shading, is_live: true, ..RenderSettings::DEFAULT };
        Self {
            renderer: Renderer::new(&queue, &compiled, settings, None).unwrap(),
            camera: compiled.camera(Viewpoint::default(), SIZE.aspect()).unwrap(),
            image: Image::new(queue.context(), SIZE).unwrap(),
            queue,
            settings,
        }
    }

    fn edit(&mut self, kdl: &str) {
        let mut renderer = Renderer::new(&self.queue, &compiled(kdl), self.settings, None).unwrap();
        renderer.take_film(&mut self.renderer);
        self.renderer = renderer;
    }

    /// Each picture of the window's size that launches of these rays give, until the view is complete.
    fn pictures(&mut self, rays: u32, samples: u32) -> impl Iterator<Item = RgbaImage> {
        let mut refinement = Refinement::new(self.camera, SIZE, samples);
        std::iter::from_fn(move || {
            while !refinement.is_complete() {
                let mut budgets = Budgets::of(rays);
                refinement.advance(&mut self.renderer, &budgets, &self.queue, &self.image).unwrap();
                if refinement.finish(&mut budgets).unwrap().shown.is_some_and(|it| it.part == SIZE)
                {
                    let mut picture = RgbaImage::new(SIZE.width, SIZE.height);
                    self.image
                        .read(&self.queue, SIZE, &mut picture, 4 * SIZE.width as usize)
                        .unwrap();
                    return Some(picture);
                }
            }
            None
        })
    }

    fn draft(&mut self, rays: u32) -> RgbaImage {
        self.pictures(rays, 999).next().unwrap()
    }

    fn converged(&mut self) -> RgbaImage {
        self.pictures(99 * ALL_RAYS, 128).last().unwrap()
    }
}

/// The root of the mean squared difference.
fn error(a: &RgbaImage, b: &RgbaImage) -> f64 {
    let squares = a.iter().zip(b.iter()).map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2));
    (squares.sum::<f64>() / f64::from(3 * ALL_RAYS)).sqrt()
}

#[test]
fn an_orbit_gathers_samples_and_upscales_them_in_every_projection() {
    for (projection, rays) in [
        ("perspective", ALL_RAYS),
        ("perspective", ALL_RAYS / 4),
        ("orthographic", ALL_RAYS / 4),
        ("panorama", ALL_RAYS / 4),
    ] {
        let open = || Window::open(&scene(projection, 1.0), Shading::Preview);
        let (mut window, mut fresh) = (open(), open());
        let moving = (0..16).map(|_| {
            window.camera = window.camera.turned(0.03 / TAU);
            window.draft(rays)
        });
        let moving = moving.last().unwrap();
        fresh.camera = window.camera;
        let (alone, right) = (fresh.draft(rays), fresh.converged());
        let [moving, alone] = [moving, alone].map(|picture| error(&picture, &right));
        assert!(moving < 0.85 * alone, "{projection}, {rays} rays: {moving} against {alone}");
    }
}

#[test]
fn a_shape_that_moves_and_its_shadow_leave_no_trail() {
    for shading in [Shading::Preview, Shading::Path] {
        let mut window = Window::open(&scene("perspective", -1.0), shading);
        let before = window.converged();
        (0..8).for_each(|_| drop(window.draft(ALL_RAYS)));
        window.edit(&scene("perspective", 1.5));
        let (moved, after) = (window.draft(ALL_RAYS), window.converged());
        // How much of the old picture is left, by least squares.
        let values = moved.iter().zip(before.iter().zip(after.iter()));
        let [left, all] = values.fold([0.0; 2], |[left, all], (&moved, (&before, &after))| {
            let [moved, before] = [moved, before].map(|value| f64::from(value) - f64::from(after));
            [left + moved * before, all + before * before]
        });
        assert!(left / all < 0.06, "{shading:?}: {}", left / all);
    }
}

#[test]
fn a_path_at_rest_is_cleaner_than_raw_at_first_and_ends_as_render_does() {
    let kdl = scene("perspective", 1.0);
    let mut window = Window::open(&kdl, Shading::Path);
    let still = RenderSettings { is_live: false, ..window.settings };
    let [one, all] = [1, 32].map(|samples| picture(&compiled(&kdl), still, None, SIZE, samples));
    // These launches are so small that there are drafts of several sizes, each in several parts.
    let pictures: Vec<_> = window.pictures(ALL_RAYS / 40, 32).collect();
    assert!(pictures.last() == Some(&all));
    assert!(error(&pictures[1], &all) < 0.5 * error(&one, &all));
}
