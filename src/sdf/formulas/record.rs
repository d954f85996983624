//! What a device has of one formula: its numbers, and the words that its leaf points to.

use std::sync::Arc;

use crate::gpu::layout::{device_struct, float3};
use crate::math::{Aabb, Vec3};
use crate::scene::graph::{Calibration, Formula, NestedCells, SlopeGrid};
use crate::sdf::leaf::{FormulaNumbers, Numbers, Records, Word};
use crate::sdf::tree::Tree;

/// Stands for the half side of a formula with no bounds.
const UNBOUNDED: f64 = 1e18;
/// For a scene that no device has measured, such as one that is only checked.
const ASSUMED_SLOPE: f64 = 1.5;
/// Space where a formula has no value is crossed in so many steps for each side of its box.
const BLIND_STEPS: f64 = 32.0;

device_struct! {
    /// The first of a formula's words. Its materials come just before it, and its values after it.
    struct FormulaHeader {
        /// How many words before this its `CellLayout` is. The cells follow that.
        grid: u32,
        material_count: u32,
        has_color: u32,
        is_sign_enough: u32,
    }
}

device_struct! {
    struct PickedMaterial {
        id: f32,
        material: u32,
        unused: [u32; 2],
    }
}

device_struct! {
    /// A [`NestedCells`].
    struct CellLayout {
        centre: [f32; 3],
        cell_size: f32,
        counts: [u32; 3],
        levels: u32,
    }
}

impl From<NestedCells> for CellLayout {
    fn from(NestedCells { centre, cell_size, counts, levels }: NestedCells) -> Self {
        let (centre, counts) = (float3(centre), counts.map(|count| count as u32));
        Self { centre, cell_size: cell_size as f32, counts, levels: levels as u32 }
    }
}

/// Half the sides of the box that a formula's points are kept in.
pub(crate) fn half_sides(formula: &Formula) -> Vec3 {
    formula.half_extent.unwrap_or(Vec3::repeat(UNBOUNDED))
}

/// A box around the formula in its own units, and its leaf's numbers.
pub(in crate::sdf) fn numbers(formula: &Formula, scale: f64) -> (Aabb, Numbers) {
    let assumed = Calibration::of_slope(formula.slope.unwrap_or(ASSUMED_SLOPE));
    let Calibration { bounds, gain, lipschitz: [lipschitz, inner_lipschitz], ref grid, .. } =
        *formula.calibration.as_deref().unwrap_or(&assumed);
    let extent = formula.half_extent.map_or(bounds, |half| Aabb::around(Vec3::zeros(), half));
    let side = if extent.is_infinite() { 2.0 } else { extent.size().max() };
    let [half_x, half_y, half_z] = half_sides(formula).into();
    let numbers = FormulaNumbers {
        scale,
        gain,
        inner_lipschitz,
        blind_step: side / BLIND_STEPS * scale,
        half_x,
        half_y,
        half_z,
        has_grid: grid.is_some().into(),
        lipschitz,
    };
    (extent, numbers.into())
}

/// Returns the word of the header. `materials` are the device's for the formula's ids.
pub(in crate::sdf) fn record(formula: &Formula, materials: &[u32], records: &mut Records) -> usize {
    let calibration = formula.calibration.as_ref();
    let grid = calibration.and_then(|own| {
        let grid = own.grid.as_ref()?;
        Some(records.add_shared(Arc::as_ptr(own).addr(), || grid_words(grid)))
    });
    let pictures = formula.code.pictures.each_ref().map(|picture| {
        picture.as_ref().map(|it| records.add_shared(Arc::as_ptr(it).addr(), || it.words()))
    });
    for (&(id, _), &material) in formula.materials.iter().zip(materials) {
        records.add_struct(PickedMaterial { id: id as f32, material, unused: [0; 2] });
    }
    let header = records.words.len();
    records.add_struct(FormulaHeader {
        grid: grid.map_or(0, |start| (header - start) as u32),
        material_count: materials.len() as u32,
        has_color: formula.code.has_color.into(),
        is_sign_enough: calibration.is_some_and(|own| own.is_sign_enough).into(),
    });
    let pictures = pictures.map(|start| start.map_or(0, |start| (header + 1 - start) as u32));
    records.add_words([bytemuck::cast(pictures)]);
    records.add_words(formula.values.iter().map(|&value| [value as f32; 4]));
    header
}

/// The words for a kernel that runs only these formulas, and the index at which the values of each start.
pub(crate) fn together<'a>(
    formulas: impl IntoIterator<Item = &'a Formula>,
) -> (Vec<Word>, Vec<usize>) {
    let mut records = Records::new(&Tree::default());
    let starts = formulas.into_iter().map(|own| record(own, &[], &mut records) + 1).collect();
    (records.words, starts)
}

fn grid_words(SlopeGrid { layout, cells }: &SlopeGrid) -> impl Iterator<Item = Word> {
    bytemuck::cast::<_, [Word; 2]>(CellLayout::from(*layout))
        .into_iter()
        .chain(cells.iter().copied())
}
