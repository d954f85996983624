//! Writes the values of materials and lights.

use super::{Rewriter, child};
use crate::error::Result;
use crate::math::Vec3;
use crate::scene::edits::{Edits, Owner, Value};

impl Rewriter<'_> {
    pub(super) fn values(&mut self, edits: &Edits) -> Result<()> {
        let mut owners: Vec<&Owner> = edits.values.keys().map(|field| &field.owner).collect();
        owners.dedup();
        for owner in owners {
            let Some(span) = self.scene.ast.span_of(owner) else { continue };
            let (node, mut points) = (self.node(span)?, Vec::new());
            for (name, value) in edits.of(|| Some(owner.clone())) {
                match value {
                    Value::Number(number) => self.set_property(&node, name, &number.to_string()),
                    Value::Color(color) if child(&node, name).is_none() => {
                        self.set_property(&node, name, &format!("\"{}\"", css(color)))
                    }
                    Value::Color(color) => {
                        points.push((name, color.map(|it| (it * 1e5).round() / 1e5)))
                    }
                    Value::Point(point) => points.push((name, point)),
                }
            }
            let missing = self.place(&node, &points);
            self.add_children(&node, &missing, false);
        }
        Ok(())
    }
}

fn css(linear: Vec3) -> String {
    let linear = linear.cast::<f32>();
    csscolorparser::Color::from_linear_rgba(linear.x, linear.y, linear.z, 1.0)
        .to_css_hex()
        .to_string()
}
