//! The field as `docs/scenes.md` defines it, in double precision.
//!
//! This walks the model itself and shares none of the rewriting that the device evaluators rely
//! on, so that it can be their oracle. It cannot run a formula or bake a mesh, and takes
//! them for empty space.

mod fractal;
mod modifiers;
mod patterns;
mod primitives;

use super::{Field, Repeated};
use crate::math::Vec3;
use crate::scene::catalog::{Operator, Primitive};
use crate::scene::model::{Form, Geometry, Joint, Model, Repetition, Solid, SurfaceParams};

type Sample = (f64, SurfaceParams);

enum Task {
    Visit(usize, Vec3),
    /// Joins the samples of a solid's children, which are on top: so many for each copy.
    Join {
        index: usize,
        p: Vec3,
        copies: Vec<Vec3>,
    },
}

/// The field's value at `p`, and the finish that a surface there would have. Of `field`, only the
/// boxes of what is repeated are used, to know which of endlessly many copies to look at.
pub(crate) fn sample(model: &Model, field: &Field, p: Vec3) -> Sample {
    let nothing = (f64::INFINITY, SurfaceParams::default());
    // The point that each solid on the way down was visited with.
    let mut points = vec![p; model.solids.len()];
    let (mut tasks, mut samples) = (vec![Task::Visit(0, p)], Vec::new());
    while let Some(task) = tasks.pop() {
        let finish = |solid: &Solid, points: &[Vec3], p: Vec3| {
            patterns::finish(
                &model.materials[solid.material as usize],
                points[solid.anchor as usize],
                solid,
                p,
            )
        };
        match task {
            Task::Visit(index, p) => {
                let solid = &model.solids[index];
                points[index] = p;
                let copies = match &solid.form {
                    Form::Shape(geometry) => {
                        samples.push((distance(geometry, p), finish(solid, &points, p)));
                        continue;
                    }
                    Form::Move(offset) => vec![p - offset],
                    Form::Rotate(to_local) => vec![to_local * p],
                    Form::Scale(factor) => vec![p / *factor],
                    Form::Stretch(factors) => vec![p.component_div(factors)],
                    Form::Modify(modifier, numbers) => vec![modifiers::warp(*modifier, p, numbers)],
                    Form::Repeat(repetition) => copies_near(repetition, field, index, p),
                    Form::Combine(..) | Form::Morph(_) => vec![p],
                };
                tasks.push(Task::Join { index, p, copies: copies.clone() });
                let children: Vec<_> = model.children(index).collect();
                for &inner in copies.iter().rev() {
                    tasks.extend(children.iter().rev().map(|&child| Task::Visit(child, inner)));
                }
            }
            Task::Join { index, p, copies } => {
                let (solid, count) = (&model.solids[index], model.children(index).count());
                let children = samples.split_off(samples.len() - copies.len() * count);
                let joined = children.chunks(count.max(1)).zip(copies).map(|(children, inner)| {
                    let joined = fold(&solid.form, children).unwrap_or(nothing);

                    let cell =
                        field.repeated.get(&index).map_or(Vec3::zeros(), |repeated| repeated.cell);
                    let cut = primitives::distance(Primitive::Slab, inner, cell.as_slice());
                    if cut > joined.0 { (cut, finish(solid, &points, p)) } else { joined }
                });
                let (value, finish) = joined.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or(nothing);
                let value = match &solid.form {
                    Form::Scale(factor) => value * factor,
                    Form::Stretch(factors) => value * factors.min(),
                    Form::Modify(modifier, numbers) => {
                        modifiers::finish(*modifier, value, p, numbers)
                    }
                    _ => value,
                };
                samples.push((value, finish));
            }
        }
    }
    samples[0]
}

fn distance(geometry: &Geometry, p: Vec3) -> f64 {
    match geometry {
        Geometry::Primitive(primitive, numbers) => primitives::distance(*primitive, p, numbers),
        Geometry::Outline(edges) => primitives::outline(edges, p.xy()),
        Geometry::Curve(points) => primitives::curve(points, p),
        Geometry::Fractal(fractal) => fractal::estimate(fractal, p, Vec3::zeros()).0,
        Geometry::Formula(_) | Geometry::Sampled(_) => f64::INFINITY,
    }
}

/// The point as each copy sees it, of those that come within a cell of it along every axis.
fn copies_near(repetition: &Repetition, field: &Field, solid: usize, p: Vec3) -> Vec<Vec3> {
    let Some(Repeated { window, .. }) = field.repeated.get(&solid) else { return Vec::new() };
    let (spacing, [least, most]) = (repetition.spacing, repetition.indices());
    let mut copies = vec![p - repetition.start()];
    for axis in (0..3).filter(|&axis| spacing[axis] > 0.0) {
        let [first, last] =
            [window.max, window.min].map(|end| (copies[0][axis] - end[axis]) / spacing[axis]);
        let [first, last] = [first.ceil() - 1.0, last.floor() + 1.0]
            .map(|index| index.clamp(least[axis], most[axis]) as i64);
        let step = Vec3::ith(axis, spacing[axis]);
        let row = |&p: &Vec3| (first..=last).map(move |index| p - index as f64 * step);
        copies = copies.iter().flat_map(row).collect();
    }
    copies
}

fn fold(form: &Form, children: &[Sample]) -> Option<Sample> {
    let (operator, joint) = form.join();
    let Form::Morph(amount) = *form else {
        return children.iter().copied().reduce(|a, b| join(operator, joint, a, b));
    };
    let present = children.iter().copied().filter(|child| child.0.is_finite());
    let morphed = present.zip(-1..).reduce(|((a, left), _), ((b, right), position)| {
        let share = (amount - f64::from(position)).clamp(0.0, 1.0);
        ((a + (b - a) * share, left.lerp(&right, share)), position)
    });
    morphed.map(|(sample, _)| sample)
}

fn join(operator: Operator, joint: Joint, (a, left): Sample, (b, right): Sample) -> Sample {
    let s = if operator == Operator::Union { 1.0 } else { -1.0 };
    let b = if operator == Operator::Subtract { -b } else { b };
    let closeness = |k: f64| if k > 0.0 { (k - (a - b).abs()).max(0.0) / k } else { 0.0 };
    let (sag, share) = match joint {
        Joint::Sharp => (0.0, 0.0),
        Joint::Smooth(k) => (closeness(k).powi(2) * k / 4.0, closeness(k).powi(2) / 2.0),
        Joint::Chamfer(k) => (closeness(k) * k / 2.0, closeness(k) / 2.0),
    };
    let (winner, loser) = if s * b < s * a { (right, left) } else { (left, right) };
    (s * ((s * a).min(s * b) - sag), winner.lerp(&loser, share))
}
