//! A primitive with its place in the world.

use nalgebra::Matrix3;

use super::Aabb;
use crate::layout::{device_struct, float4};
use crate::scene::catalog::Primitive;
use crate::scene::model::{Form, Vec3};

device_struct! {
    /// A leaf's value is its primitive's at `axes * (p - origin)`. The primitive's numbers start
    /// in the `w` lanes, so that a sphere is one load.
    struct Leaf {
        origin: [f32; 4],
        x_axis: [f32; 4],
        y_axis: [f32; 4],
        z_axis: [f32; 4],
        more: [f32; 4],
        ninth: f32,
        material: u32,
        unused: [u32; 2],
    }
}

/// Where kernels find each of a primitive's numbers in a [`Leaf`].
pub(super) const NUMBER_FIELDS: [&str; 9] = [
    "origin.w", "x_axis.w", "y_axis.w", "z_axis.w", "more.x", "more.y", "more.z", "more.w", "ninth",
];

/// What decides the code that evaluates a leaf. It follows from the scene's structure alone, so
/// changing a number never changes the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LeafKind {
    pub primitive: Primitive,
    pub uses_axes: bool,
}

impl LeafKind {
    pub const PLANE: Self = Self { primitive: Primitive::Plane, uses_axes: true };
}

/// All the transforms above a node.
///
/// Below them a node's value is `scale * f(axes * (p - origin) / scale)`. Scaling unevenly takes
/// the smallest factor for `scale`, so `axes` never lengthens a vector.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placement {
    pub origin: Vec3,
    axes: Matrix3<f64>,
    /// The inverse of `axes`.
    basis: Matrix3<f64>,
    pub scale: f64,
    rotated: bool,
    stretched: bool,
}

impl Placement {
    pub fn world() -> Self {
        let (axes, basis) = (Matrix3::identity(), Matrix3::identity());
        Self { origin: Vec3::zeros(), axes, basis, scale: 1.0, rotated: false, stretched: false }
    }

    /// The placement of the children of a node that has this one.
    pub fn inside(&self, form: &Form) -> Self {
        let mut inner = *self;
        match form {
            Form::Move(offset) => inner.origin += self.basis * offset * self.scale,
            Form::Rotate(to_local) => {
                inner.axes = to_local * self.axes;
                inner.basis = self.basis * to_local.transpose();
                inner.rotated = true;
            }
            Form::Scale(factor) => inner.scale *= factor,
            Form::Stretch(factors) => {
                let relative = factors / factors.min();
                inner.axes = Matrix3::from_diagonal(&relative.map(f64::recip)) * self.axes;
                inner.basis = self.basis * Matrix3::from_diagonal(&relative);
                inner.scale *= factors.min();
                inner.stretched = true;
            }
            Form::Primitive { .. } | Form::Combine { .. } => {}
        }
        inner
    }
}

#[derive(Debug)]
pub(super) struct Shape {
    pub kind: LeafKind,
    placement: Placement,
    /// In world units.
    numbers: [f64; NUMBER_FIELDS.len()],
    material: u32,
}

impl Shape {
    pub fn new(primitive: Primitive, local: &[f64], material: u32, placement: Placement) -> Self {
        let uses_axes = match primitive {
            Primitive::Sphere => placement.stretched,
            Primitive::Plane => true,
            _ => placement.stretched || placement.rotated,
        };
        let numbers = std::array::from_fn(|index| {
            local.get(index).map_or(0.0, |length| length * placement.scale)
        });
        Self { kind: LeafKind { primitive, uses_axes }, placement, numbers, material }
    }

    /// Holds every point where the shape's value is at most `level`.
    pub fn bounds(&self, level: f64) -> Aabb {
        let Some(half) = self.kind.primitive.half_extent(&self.numbers) else {
            return Aabb::ENDLESS;
        };
        let half = Vec3::from(half).add_scalar(level);
        let half = if self.kind.uses_axes { self.placement.basis.abs() * half } else { half };
        Aabb::around(self.placement.origin, half)
    }

    /// Whether single precision can hold the shape, and the squares of its lengths.
    pub fn is_representable(&self) -> bool {
        let half = self
            .kind
            .primitive
            .half_extent(&self.numbers)
            .map_or(1.0, |half| Vec3::from(half).min());
        let Placement { origin, basis, .. } = self.placement;
        let bounds = Some(self.bounds(0.0)).filter(|_| self.kind != LeafKind::PLANE);
        half >= 1e-9
            && basis.amax() <= 1e9
            && bounds.map_or(origin.amax(), |aabb| aabb.magnitude()) <= 1e10
    }

    pub fn leaf(&self) -> Leaf {
        let n = &self.numbers;
        let axis = |row: usize| float4(self.placement.axes.row(row).transpose(), n[row + 1]);
        Leaf {
            origin: float4(self.placement.origin, n[0]),
            x_axis: axis(0),
            y_axis: axis(1),
            z_axis: axis(2),
            more: float4(Vec3::new(n[4], n[5], n[6]), n[7]),
            ninth: n[8] as f32,
            material: self.material,
            unused: [0; 2],
        }
    }
}
