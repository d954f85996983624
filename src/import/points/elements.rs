//! How atoms are drawn.

use std::collections::HashMap;
use std::sync::LazyLock;

use mendeleev::Element;

use crate::math::Vec3;
use crate::scene::assets::Point;

/// Van der Waals radii in ångströms, from Bondi, "van der Waals Volumes and Radii" (1964), and Mantina et al.,
/// "Consistent van der Waals Radii for the Whole Main Group" (2009).
#[rustfmt::skip]
const RADII: [(&str, f64); 54] = [
    ("H", 1.20), ("He", 1.40), ("Li", 1.82), ("Be", 1.53), ("B", 1.92), ("C", 1.70), ("N", 1.55),
    ("O", 1.52), ("F", 1.47), ("Ne", 1.54), ("Na", 2.27), ("Mg", 1.73), ("Al", 1.84), ("Si", 2.10),
    ("P", 1.80), ("S", 1.80), ("Cl", 1.75), ("Ar", 1.88), ("K", 2.75), ("Ca", 2.31), ("Ni", 1.63),
    ("Cu", 1.40), ("Zn", 1.39), ("Ga", 1.87), ("Ge", 2.11), ("As", 1.85), ("Se", 1.90), ("Br", 1.85),
    ("Kr", 2.02), ("Rb", 3.03), ("Sr", 2.49), ("Pd", 1.63), ("Ag", 1.72), ("Cd", 1.58), ("In", 1.93),
    ("Sn", 2.17), ("Sb", 2.06), ("Te", 2.06), ("I", 1.98), ("Xe", 2.16), ("Cs", 3.43), ("Ba", 2.68),
    ("Pt", 1.75), ("Au", 1.66), ("Hg", 1.55), ("Tl", 1.96), ("Pb", 2.02), ("Bi", 2.07), ("Po", 1.97),
    ("At", 2.02), ("Rn", 2.20), ("Fr", 3.48), ("Ra", 2.83), ("U", 1.86),
];
const OTHER_RADIUS: f64 = 2.0;
const OTHER_COLOR: [u8; 3] = [255, 20, 147];

/// An element's radius, and its colour in Jmol.
#[derive(Clone, Copy)]
pub(super) struct AtomStyle(f64, [u8; 3]);

impl AtomStyle {
    pub const UNKNOWN: Self = Self(OTHER_RADIUS, OTHER_COLOR);

    /// `symbol` may be in any case.
    pub fn of(symbol: &str) -> Option<Self> {
        static ALL: LazyLock<HashMap<String, AtomStyle>> = LazyLock::new(|| {
            let entry = |&own: &Element| (own.symbol().to_uppercase(), AtomStyle::of_element(own));
            let deuterium = ("D".to_owned(), AtomStyle::of_element(Element::H));
            Element::list().iter().map(entry).chain([deuterium]).collect()
        });
        ALL.get(symbol).or_else(|| ALL.get(&symbol.to_uppercase())).copied()
    }

    /// The names that CHARMM gives to ions.
    pub fn of_ion(name: &str) -> Option<Self> {
        let ions =
            [("SOD", Element::Na), ("POT", Element::K), ("CLA", Element::Cl), ("CAL", Element::Ca)];
        ions.into_iter().find(|own| own.0 == name).map(|own| Self::of_element(own.1))
    }

    pub fn of_number(atomic_number: usize) -> Option<Self> {
        element(atomic_number).map(Self::of_element)
    }

    /// The same, if `name` starts with the element's symbol or its name.
    pub fn of_named_number(name: &str, atomic_number: usize) -> Option<Self> {
        let element = element(atomic_number)?;
        let starts_with = |word: &str| name.to_uppercase().starts_with(&word.to_uppercase());
        (starts_with(element.symbol()) || starts_with(element.name()))
            .then(|| Self::of_element(element))
    }

    fn of_element(element: Element) -> Self {
        let radius = RADII.iter().find(|(symbol, _)| *symbol == element.symbol());
        let color = element.jmol_color().map_or(OTHER_COLOR, |own| [own.r, own.g, own.b]);
        Self(radius.map_or(OTHER_RADIUS, |own| own.1), color)
    }

    pub fn at(self, position: Vec3) -> Point {
        Point { position, radius: Some(self.0), color: Some(self.1) }
    }
}

fn element(atomic_number: usize) -> Option<Element> {
    Element::list().get(atomic_number.checked_sub(1)?).copied()
}
