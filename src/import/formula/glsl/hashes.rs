//! Arithmetic that rounds alike on every device, for hashes.
//!
//! `fract(sin(x) * 43758.5)` magnifies the last bit of each operation, so a fused multiply-add or a GPU's quick
//! sine would give each device a landscape of its own.

use glsl_lang::ast::{self, BinaryOpData as Binary};

use super::effects::Effects;
use super::types::Type;
use super::value::Value;
use super::{Translator, joined};

/// A function that calls one of these measures a shape, and must stay quick.
const MEASURES: [&str; 6] = ["length", "distance", "min", "max", "clamp", "smoothstep"];

impl Translator<'_> {
    /// Whether a function is taken for a hash throughout, and not only in what it gives to `fract`.
    pub(super) fn is_hash(&self, definition: &ast::FunctionDefinition) -> bool {
        let calls = Effects::of_overloads(&[definition], &self.definitions).calls;
        calls.iter().any(|name| name == "fract")
            && !calls.iter().any(|it| MEASURES.contains(&&**it))
    }

    /// The operands are of one type of floats. `None` if there is no need.
    pub(super) fn hash_operator(&mut self, op: &Binary, operands: &[Value]) -> Option<Value> {
        match op {
            Binary::Mult => self.by_components("product", operands, "$product(a#, b#)"),
            Binary::Div => self.by_components("quotient", operands, "$quotient(a#, b#)"),
            _ => None,
        }
    }

    /// The arguments must fit the built-in function.
    pub(super) fn hash_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        match name {
            "sin" => self.by_components(name, arguments, "$sine(a#, 0)"),
            "cos" => self.by_components(name, arguments, "$sine(a#, 1)"),
            "mod" => self.by_components(name, arguments, "$modulus(a#, b#)"),
            "dot" => {
                let terms = self.components(arguments, "$product(a#, b#)")?;
                let body = format!("return {};", joined(terms.iter().rev(), " + "));
                Some(self.helper("hash_dot", arguments, Type::floats(1), &body))
            }
            _ => None,
        }
    }

    fn by_components(&mut self, name: &str, arguments: &[Value], each: &str) -> Option<Value> {
        let (parts, ty) = (self.components(arguments, each)?, arguments[0].ty.clone());
        let body = format!("return (T)({});", joined(parts, ", "));
        Some(self.helper(&format!("hash_{name}"), arguments, ty, &body))
    }

    /// `each` for every component, with its selector in place of `#`. `None` outside a hash.
    fn components(&mut self, arguments: &[Value], each: &str) -> Option<Vec<String>> {
        self.body.is_hash.then_some(())?;
        self.define("$sine", || include_str!("hashes.cl").to_owned());
        let count = arguments[0].ty.words();
        let selector = |at| if count == 1 { String::new() } else { format!(".s{at}") };
        Some((0..count).map(|at| each.replace('#', &selector(at))).collect())
    }
}
