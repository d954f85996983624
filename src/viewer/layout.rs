//! Where the picture lies in the window: beside the panel, and in the shape of the final frame.

use nalgebra::vector;

use crate::math::{Size, Vec2};

/// The width that the panel takes with its margins, in points.
pub(super) const PANEL_WIDTH: f64 = 314.0;
/// The least size that shows the panel, in points. A smaller window shows the picture and any
/// error, and nothing else.
pub(super) const MIN_ROOM: [f64; 2] = [420.0, 260.0];

/// Each frame's name, and its width over its height.
pub(super) const FRAMES: [(&str, f64); 6] = [
    ("2.39:1", 2.39),
    ("16:9", 16.0 / 9.0),
    ("4:3", 4.0 / 3.0),
    ("1:1", 1.0),
    ("4:5", 0.8),
    ("9:16", 9.0 / 16.0),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Layout {
    pub window: Size,
    /// Device pixels in a point.
    pub scale: f64,
    pub has_panel: bool,
    /// The picture's aspect, unless that is the window's.
    pub frame: Option<f64>,
}

impl Layout {
    pub fn has_room(&self) -> bool {
        let [width, height] = [self.window.width, self.window.height].map(f64::from);
        width >= MIN_ROOM[0] * self.scale && height >= MIN_ROOM[1] * self.scale
    }

    /// The picture's upper left corner and its size, in device pixels. The panel makes it smaller,
    /// and hides none of it.
    pub fn picture(&self) -> ([u32; 2], Size) {
        let inset = if self.has_panel && self.has_room() {
            (PANEL_WIDTH * self.scale).ceil() as u32
        } else {
            0
        };
        let room = Size { width: self.window.width - inset, ..self.window };
        let aspect = self.frame.unwrap_or(self.window.aspect());
        let side = |length: f64, most: u32| (length.round() as u32).clamp(1, most);
        let size = Size {
            width: side(f64::from(room.height) * aspect, room.width),
            height: side(f64::from(room.width) / aspect, room.height),
        };
        ([inset + (room.width - size.width) / 2, (room.height - size.height) / 2], size)
    }

    /// Like [`Self::picture`], with the lower left corner, as OpenGL counts.
    pub fn picture_from_below(&self) -> ([u32; 2], Size) {
        let ([left, top], size) = self.picture();
        ([left, self.window.height - top - size.height], size)
    }

    /// The middle of the picture, in device pixels.
    pub fn middle(&self) -> Vec2 {
        let ([left, top], size) = self.picture();
        vector![left, top].cast::<f64>() + vector![size.width, size.height].cast::<f64>() / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_picture_keeps_its_shape_beside_the_panel() {
        let size = |width, height| Size { width, height };
        let own = Layout { window: Size::HD, scale: 1.0, has_panel: true, frame: None };
        assert_eq!(own.picture(), ([314, 88], size(966, 543)));
        assert_eq!(Layout { has_panel: false, ..own }.picture(), ([0, 0], Size::HD));
        assert_eq!(Layout { frame: Some(1.0), ..own }.picture(), ([437, 0], size(720, 720)));
        assert_eq!(Layout { scale: 2.0, ..own }.picture().0[0], 628);
        assert_eq!(Layout { window: size(1, 900), ..own }.picture(), ([0, 0], size(1, 900)));
    }
}
