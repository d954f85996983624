//! How much light GGX microfacets return after one bounce, for `kernels/shading/bsdf.cl` to make up
//! the rest.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use nalgebra::vector;

/// Entries along each axis: the root of the eye's cosine, then the roughness.
pub(super) const STEPS: u32 = 32;
const DIRECTIONS: u32 = 1024;

pub(super) static ALBEDOS: LazyLock<Vec<[f32; 2]>> = LazyLock::new(|| {
    let squared = |step: u32| (f64::from(step) / f64::from(STEPS - 1)).powi(2).max(1e-4);
    // Hammersley's points, over the half of the microfacets to one side of the eye.
    let point = |index: u32| {
        let turn =
            0.5 * (f64::from(index.reverse_bits()) / 2f64.powi(32) + 0.5 / f64::from(DIRECTIONS));
        [(f64::from(index) + 0.5) / f64::from(DIRECTIONS), (TAU * turn).cos(), (TAU * turn).sin()]
    };
    let points: Vec<_> = (0..DIRECTIONS).map(point).collect();
    (0..STEPS * STEPS).map(|at| albedo(squared(at % STEPS), squared(at / STEPS), &points)).collect()
});

/// The directional albedo for microfacets that reflect everything, then for those that reflect `(1
/// - cosine)^5`.
fn albedo(eye_cosine: f64, alpha: f64, points: &[[f64; 3]]) -> [f32; 2] {
    let eye = vector![(1.0 - eye_cosine.powi(2)).sqrt(), 0.0, eye_cosine];
    let stretch = vector![alpha, alpha, 1.0];
    let stretched_eye = eye.component_mul(&stretch).normalize();
    let mut sums = [0.0; 2];
    for &[u, cosine, sine] in points {
        let height = 1.0 - u * (1.0 + stretched_eye.z);
        let ring = (1.0 - height * height).max(0.0).sqrt();
        let on_cap = vector![ring * cosine, ring * sine, height];
        let facet = (stretched_eye + on_cap).component_mul(&stretch).normalize();
        let light = (2.0 * eye.dot(&facet) * facet.z - eye.z).max(0.0);
        let unmasked =
            2.0 * light / (light + (light * light + alpha * alpha * (1.0 - light * light)).sqrt());
        sums[0] += unmasked;
        sums[1] += unmasked * (1.0 - eye.dot(&facet)).powi(5);
    }
    sums.map(|sum| (sum / points.len() as f64) as f32)
}
