//! Every node of the scene language, declared once.
//!
//! The readers, the generated kernel code and the property tests work from these declarations,
//! and a test holds `docs/scenes.md` to them.

mod fractals;
mod lights;
mod material;
mod operators;
pub(crate) mod patterns;
pub(crate) mod settings;
mod shapes;

pub(crate) use fractals::{Fold, Preset};
pub(crate) use lights::LightKind;
pub(crate) use operators::{CONDITION, Construct, Modifier, Operator};
pub(crate) use patterns::{Combiner, Pattern};
pub(crate) use settings::STOPS;
pub(crate) use shapes::{Part, Primitive};

pub(crate) use material::SurfaceParams;

use super::Rule;

#[derive(Debug)]
pub(crate) struct Declaration {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    /// Shown as the hint when the node is written wrongly. Empty if no KDL file can name it.
    pub example: &'static str,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub rule: Rule,
    /// NaN where the parameter may be left out and then has no value.
    pub default: Option<f64>,
    /// Whether it may be given without its name, in order.
    pub positional: bool,
    /// The power of length in its unit, which says how `scale` changes it.
    pub dimension: i32,
}

pub(crate) const fn required(name: &'static str, rule: Rule) -> Parameter {
    Parameter { name, rule, default: None, positional: true, dimension: 1 }
}

const fn optional(name: &'static str, rule: Rule, default: f64) -> Parameter {
    Parameter { default: Some(default), positional: false, ..required(name, rule) }
}

pub(crate) const fn omissible(name: &'static str, rule: Rule) -> Parameter {
    optional(name, rule, f64::NAN)
}

impl Parameter {
    const fn unnamed(self) -> Self {
        Self { positional: true, ..self }
    }

    const fn unitless(self) -> Self {
        Self { dimension: 0, ..self }
    }

    const fn per_length(self) -> Self {
        Self { dimension: -1, ..self }
    }
}

const fn axis(name: &'static str, default: f64) -> Parameter {
    optional(name, Rule::Any, default).unnamed()
}

/// Declares a family of nodes, each as `Variant = "name" [parameters] "example"`.
macro_rules! nodes {
    ($(#[$doc:meta])* $family:ident {
        $($(#[$own_doc:meta])* $variant:ident = $name:literal $parameters:tt $example:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum $family {
            $($(#[$own_doc])* $variant,)*
        }

        impl $family {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn declaration(self) -> &'static super::Declaration {
                match self {
                    $(Self::$variant => const {
                        &super::Declaration {
                            name: $name,
                            parameters: &$parameters,
                            example: $example,
                        }
                    },)*
                }
            }
        }
    };
}
use nodes;
