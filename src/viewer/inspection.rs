//! What clicks on the picture have found: a shape, or the ends of a distance.

use super::orbit::round;
use crate::math::Vec3;
use crate::render::{CompiledScene, PickedSurface};
use crate::scene::Scene;

#[derive(Debug, Default)]
pub(super) struct Inspection {
    pub pick: Option<Pick>,
    /// The material of the shape that was picked last. It stays open through reloads.
    pub material: Option<String>,
    /// While it measures: the ends so far.
    pub ruler: Option<Vec<Vec3>>,
    /// What a pixel spanned at the last click. Finer digits mean nothing.
    grain: f64,
}

#[derive(Debug)]
pub(super) struct Pick {
    pub position: Vec3,
    pub albedo: Vec3,
    /// The node, with its file and line.
    pub shape: String,
    pub facts: [(&'static str, String); 3],
}

impl Inspection {
    /// Returns what there is to tell.
    pub fn click(
        &mut self,
        surface: Option<PickedSurface>,
        grain: f64,
        scene: &Scene,
        compiled: &CompiledScene,
    ) -> Option<String> {
        self.close();
        let PickedSurface { position, normal, albedo, material, node } = surface?;
        if let Some(ends) = &mut self.ruler {
            ends.drain(..ends.len() / 2 * 2);
            self.grain = if ends.is_empty() { grain } else { self.grain.max(grain) };
            ends.push(position);
            return self
                .measurement()
                .map(|(length, sides)| format!("distance {length} ({sides} along the axes)"));
        }
        let shape = node.map_or("the section's face".to_owned(), |node| {
            let (word, place) = compiled.graph.sources.describe(node);
            format!("{} at {place}", word.trim_matches('"'))
        });
        self.material = scene.material_name(material).filter(|_| node.is_some()).map(str::to_owned);
        let facts = [
            ("position", spelt(position, grain)),
            ("normal", spelt(normal, 0.01)),
            ("material", self.material.clone().unwrap_or("(no name)".to_owned())),
        ];
        let told =
            facts.iter().fold(shape.clone(), |told, (name, fact)| format!("{told}, {name} {fact}"));
        self.pick = Some(Pick { position, albedo, shape, facts });
        Some(told)
    }

    /// Drops the pick and its material. Returns whether there was either.
    pub fn close(&mut self) -> bool {
        self.pick.take().is_some() | self.material.take().is_some()
    }

    /// The ruler's length, and its parts along the axes.
    pub fn measurement(&self) -> Option<(f64, String)> {
        let &[start, end] = self.ruler.as_deref()? else { return None };
        Some((round((end - start).norm(), self.grain), spelt((end - start).abs(), self.grain)))
    }
}

fn spelt(point: Vec3, grain: f64) -> String {
    let point = point.map(|number| round(number, grain));
    format!("{} {} {}", point.x, point.y, point.z)
}
