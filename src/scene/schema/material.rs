//! A material's numbers, declared once for the reader, the scene graph, the CPU reference and the kernels.

use nalgebra::{Vector3, vector};

use super::{Parameter, optional};
use crate::scene::Rule::{Between, Fraction, NotNegative, Positive};

/// Declares each parameter as `name: rule => default`. A kernel reads it as `si.material.name`.
macro_rules! surface_params {
    ($($(#[$doc:meta])* $name:ident: $rule:expr => $default:literal,)*) => {
        /// A material at one point.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) struct SurfaceParams {
            pub color: Vector3<f64>,
            $($(#[$doc])* pub $name: f64,)*
        }

        impl SurfaceParams {
            pub const COUNT: usize = [$(stringify!($name)),*].len();
            pub const PARAMETERS: [Parameter; Self::COUNT] = [$(optional(stringify!($name), $rule, $default)),*];
            pub const DEFAULT: Self = Self { color: vector![0.7, 0.7, 0.7], $($name: $default,)* };

            /// The values, in the order of [`Self::PARAMETERS`].
            pub fn numbers(&self) -> [f64; Self::COUNT] {
                [$(self.$name),*]
            }

            pub fn new(color: Vector3<f64>, [$($name),*]: [f64; Self::COUNT]) -> Self {
                Self { color, $($name),* }
            }
        }
    };
}

surface_params! {
    metallic: Fraction => 0.0,
    roughness: Fraction => 0.4,
    specular: Fraction => 0.5,
    /// The emitted radiance, as a multiple of its colour.
    emission: NotNegative => 0.0,
    transmission: Fraction => 0.0,
    ior: Between(1.0, 4.0) => 1.5,
    /// The thickness of glass that leaves white light in the material's colour.
    depth: Positive => 1.0,
}

impl SurfaceParams {
    pub fn lerp(&self, other: &Self, weight: f64) -> Self {
        let (from, to) = (self.numbers(), other.numbers());
        let numbers = std::array::from_fn(|at| from[at] + (to[at] - from[at]) * weight);
        Self::new(self.color.lerp(&other.color, weight), numbers)
    }
}

impl Default for SurfaceParams {
    fn default() -> Self {
        Self::DEFAULT
    }
}
