//! A picture of all directions, for light.

use std::fmt;

/// Linear light in rows of latitude, from straight up. The middle column is towards -Z, and +X is
/// to its right.
pub(crate) struct Panorama {
    pub width: usize,
    pub height: usize,
    /// RGB with the primaries of Rec. 709. The fourth number is spare.
    pub pixels: Vec<[f32; 4]>,
    /// The rest of a sentence about it.
    pub warning: Option<String>,
}

impl Panorama {
    /// A smaller copy with at most `max_pixels`, or `None` if it has no more than that already.
    pub fn shrunk_to(&self, max_pixels: usize) -> Option<Self> {
        let sides = |by: usize| [self.width, self.height].map(|side| (side / by).max(1));
        let by = (1..).find(|&by| sides(by).iter().product::<usize>() <= max_pixels.max(1))?;
        let [width, height] = sides(by);
        let span =
            |at: usize, count: usize, whole: usize| at * whole / count..(at + 1) * whole / count;
        let mean = |at: usize| {
            let (columns, rows) =
                (span(at % width, width, self.width), span(at / width, height, self.height));
            let count = (columns.len() * rows.len()) as f32;
            let pixels = rows.flat_map(|y| &self.pixels[y * self.width..][columns.clone()]);
            pixels.fold([0.0; 4], |sum, pixel| {
                std::array::from_fn(|lane| sum[lane] + pixel[lane] / count)
            })
        };
        (by > 1).then(|| Self {
            width,
            height,
            pixels: (0..width * height).map(mean).collect(),
            warning: None,
        })
    }
}

impl fmt::Debug for Panorama {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Panorama({}x{})", self.width, self.height)
    }
}

#[cfg(test)]
mod tests {
    use super::Panorama;

    #[test]
    fn a_map_that_is_too_large_for_a_device_is_shrunk_and_keeps_its_light() {
        let pixels = (0..32).map(|at| [at as f32; 4]).collect();
        let map = Panorama { width: 8, height: 4, pixels, warning: None };
        assert!(map.shrunk_to(32).is_none());
        let small = map.shrunk_to(31).unwrap();
        assert_eq!((small.width, small.height, small.pixels[0][0]), (4, 2, 4.5));
        assert_eq!(small.pixels.iter().map(|pixel| pixel[1]).sum::<f32>() / 8.0, 15.5);
    }
}
