//! Takes a picture's pixels in the order of a Bayer matrix. Any launch is then spread over the whole
//! picture, and costs what the last one did, and the picture sharpens everywhere at once.

/// The bits of the index of a pixel in the matrix. Its lowest bit halves the matrix across, the
/// next one down, and so on.
const BITS: u32 = 12;
pub(super) const PLACES: u32 = 1 << BITS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct InterlacePass {
    pub offset: [u32; 2],
    pub stride: [u32; 2],
    /// The pixels to the right and below that no earlier lattice has traced.
    pub fill: [u32; 2],
}

impl InterlacePass {
    pub const ALL: Self = Self { offset: [0, 0], stride: [1, 1], fill: [1, 1] };

    /// The next after `done` places of the matrix, with no `more` of them, but at least one.
    pub fn after(done: u32, more: u32) -> Self {
        let free_bits = more.max(1).ilog2().min(done.trailing_zeros()).min(BITS);
        let cell = |bits: u32| [1 << ((BITS - bits) / 2), 1 << (BITS - bits).div_ceil(2)];
        let along = |axis: u32| {
            let bits = (axis..BITS).step_by(2).map(|bit| done >> bit & 1);
            bits.fold(0, |place, bit| 2 * place + bit)
        };
        let used_bits = u32::BITS - done.leading_zeros();
        Self {
            offset: [0, 1].map(along),
            stride: cell(free_bits),
            fill: cell(free_bits.max(used_bits)),
        }
    }

    pub fn places(self) -> u32 {
        PLACES / (self.stride[0] * self.stride[1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lattices_of_any_sizes_trace_each_pixel_once_and_never_paint_over_one() {
        let (mut is_traced, mut done) = ([[false; 64]; 64], 0);
        for more in [3, 0, 700, 9, 5000, 64].into_iter().cycle() {
            let interlace @ InterlacePass { offset, stride, fill } =
                InterlacePass::after(done, more);
            let places = |axis: usize| (offset[axis] as usize..64).step_by(stride[axis] as usize);
            for (x, y) in places(0).flat_map(|x| places(1).map(move |y| (x, y))) {
                let rows = &is_traced[y..][..fill[1] as usize];
                assert!(rows.iter().all(|row| !row[x..][..fill[0] as usize].contains(&true)));
                is_traced[y][x] = true;
            }
            assert!(interlace.places() <= more.max(1) && (done > 0 || fill == stride));
            done += interlace.places();
            if done == PLACES {
                break;
            }
        }
        assert_eq!(is_traced, [[true; 64]; 64]);
    }
}
