//! Builds the grid of each prototype that an SDF's instances share, and puts it behind that SDF's records. Kernels
//! then need no more arguments.

use super::{EvalMethod, Evaluator, LeafBuffer};
use crate::gpu::cl::{self, Queue};
use crate::parallel;
use crate::sdf::{PrototypeHeader, Sdf, Word};

/// So many prototypes get grids as fine as a whole scene's. More share those cells.
const FULL_GRIDS: usize = 4;

/// `leaves` has the SDF's own words. `builder` is left with the last prototype.
pub(super) fn load(
    queue: &Queue,
    sdf: &Sdf,
    method: EvalMethod,
    builder: &mut Evaluator,
    leaves: &mut LeafBuffer,
) -> cl::Result<()> {
    let (mut end, words) = (leaves.end(sdf), &mut leaves.words);
    let method = if method == EvalMethod::Plain { method } else { EvalMethod::Grid };
    builder.grid.many_shapes = 0;
    builder.grid.coarsening = sdf.prototypes.len().div_ceil(FULL_GRIDS);
    let mut first_leaf = sdf.leaf_sources.len();
    for prototype in &sdf.prototypes {
        builder.load(queue, &prototype.sdf, method)?;
        let Evaluator { tapes, grid, info, .. } = &*builder;
        let [cells, bricks] = grid.used();
        let of_host = [&prototype.sdf.records[..], bytemuck::cast_slice(&prototype.sdf.materials)];
        let of_device = [tapes.words(), cells, bricks];
        let lengths =
            of_device.map(|(_, count)| count.div_ceil(size_of::<Word>() / size_of::<u32>()));
        let starts = parallel::starts(end, of_host.map(<[_]>::len).into_iter().chain(lengths));
        end = starts[starts.len() - 1];
        queue.context().device().check_room("the scene's copies", end * size_of::<Word>())?;
        words.grow(queue, end)?;
        for (own, &start) in of_host.into_iter().zip(&starts) {
            words.write_at(queue, start, own)?;
        }
        for ((buffer, count), &start) in of_device.into_iter().zip(&starts[of_host.len()..]) {
            words.copy_from(queue, start, buffer, count)?;
        }

        let [leaves, materials, tapes, cells, bricks] =
            std::array::from_fn(|index| (starts[index] - prototype.header) as u32);
        let header = PrototypeHeader {
            grid_min: info.grid_min,
            cell_size: info.cell_size,
            grid_cells: info.grid_cells,
            first_leaf: first_leaf as u32,
            leaves,
            materials,
            tapes,
            cells,
            bricks,
            ..PrototypeHeader::default()
        };
        words.write_at(queue, prototype.header, bytemuck::cast_slice(&[header]))?;
        first_leaf += prototype.sdf.leaf_sources.len();
    }
    Ok(())
}
