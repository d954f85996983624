//! A material's numbers, declared once for the reader, the scene graph, the CPU reference and the kernels.

use nalgebra::{Vector3, vector};

use super::{Parameter, optional};
use crate::scene::Rule::{self, Between, Fraction, NotNegative, Positive};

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

            pub const fn new(color: Vector3<f64>, [$($name),*]: [f64; Self::COUNT]) -> Self {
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
    /// The share of the surface that is under a clear varnish.
    coat: Fraction => 0.0,
    coat_roughness: Fraction => 0.03,
    /// The share of the matt light that has travelled beneath the surface.
    subsurface: Fraction => 0.0,
    /// The mean free path of that light.
    subsurface_depth: Positive => 0.1,
    shadow_catcher: Rule::FLAG => 0.0,
}

impl SurfaceParams {
    /// Every lit program has this many of the numbers. Few scenes use the rest.
    pub const COMMON_COUNT: usize = 7;
    /// Stands for a stop that sets nothing.
    pub const UNSET: Self =
        Self::new(vector![f64::NAN, f64::NAN, f64::NAN], [f64::NAN; Self::COUNT]);

    /// `join` of each pair of numbers, and of each channel of the colours.
    pub fn zip(&self, other: &Self, join: impl Fn(f64, f64) -> f64) -> Self {
        let (own, others) = (self.numbers(), other.numbers());
        let numbers = std::array::from_fn(|at| join(own[at], others[at]));
        Self::new(self.color.zip_map(&other.color, &join), numbers)
    }

    /// Those of `other` in place of its own that are NaN.
    pub fn or(&self, other: &Self) -> Self {
        self.zip(other, |own, other| if own.is_nan() { other } else { own })
    }

    pub fn lerp(&self, other: &Self, weight: f64) -> Self {
        self.zip(other, |from, to| from + (to - from) * weight)
    }
}

impl Default for SurfaceParams {
    fn default() -> Self {
        Self::DEFAULT
    }
}
