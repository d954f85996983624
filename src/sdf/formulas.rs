//! Users' formulas in a program, and the compiler's messages about them.
//!
//! They come first and before any `#line`. So they see none of the kernels' names, and a line of
//! the program tells the line that the user wrote, whatever a driver makes of file names.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::shape::Shape;
use crate::scene::graph::Geometry;
use crate::scene::{Code, Diagnostic, Mark};

#[derive(Debug)]
pub(crate) struct Formulas(BTreeMap<usize, Arc<Code>>);

/// Goes before every name that the formula defines, so that no two formulas clash.
pub(super) fn prefix(id: usize) -> String {
    format!("formula{id}_")
}

impl Formulas {
    pub(super) fn of<'a>(shapes: impl Iterator<Item = &'a Shape<'a>>) -> Self {
        let codes = shapes.filter_map(|shape| match shape.geometry? {
            Geometry::Formula(formula) => Some((formula.code.id, formula.code.clone())),
            _ => None,
        });
        Self(codes.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each formula's `sdf`, which also takes the values of its variables. No line is added.
    pub fn source(&self) -> String {
        let mut source = String::new();
        for code in self.0.values() {
            let (prefix, mut copied) = (prefix(code.id), 0);
            for &(at, mark) in &code.marks {
                source += &code.text[std::mem::replace(&mut copied, at)..at];
                match mark {
                    Mark::OwnName => source += &prefix,
                    Mark::EndOfParameters => source += &format!(", global const float4* {prefix}"),
                    // The body is a block within, so that its own variables can have these names.
                    Mark::StartOfBody => {
                        for (index, name) in code.variables.iter().enumerate() {
                            source += &format!(" const float {name} = {prefix}[{index}].x;");
                        }
                        source += " {";
                    }
                    Mark::EndOfBody => source += "} return NAN; ",
                }
            }
            source += &code.text[copied..];
        }
        source
    }

    /// The first error of a build log, at its place in the user's file, if it is in a formula.
    pub fn blame(&self, log: &str) -> Option<Diagnostic> {
        let (line, message) = log.lines().find_map(error_in)?;
        let mut lines =
            self.0.values().flat_map(|code| code.lines.iter().map(|span| (code.id, *span)));
        let (id, span) = lines.nth(line.checked_sub(1)?)?;
        // PoCL renames the built-in functions too.
        let mut message = message.replace(&prefix(id), "").replace("'_cl_", "'");
        if message.contains("'abs'") {
            message += "; for floats it is `fabs`";
        }
        Some(Diagnostic::new("the formula does not compile", span, message))
    }
}

/// The line and the message of `FILE:LINE:COLUMN: error: MESSAGE`, or of PoCL's order, which has
/// `error:` first.
fn error_in(entry: &str) -> Option<(usize, &str)> {
    if !entry.contains("error:") || entry.contains("kernels/") || entry.contains("generated/") {
        return None;
    }
    let (line, rest) = entry.match_indices(':').find_map(|(colon, _)| {
        let (line, rest) = entry[colon + 1..].split_once(':')?;
        rest.starts_with(|digit: char| digit.is_ascii_digit()).then_some((line.parse().ok()?, rest))
    })?;
    let message = rest.split_once(": ")?.1;
    Some((line, message.strip_prefix("error: ").unwrap_or(message)))
}

#[cfg(test)]
mod tests {
    use super::error_in;

    #[test]
    fn reads_the_logs_of_pocl_and_nvidia() {
        for entry in [
            "error: /tmp/tempfile_a1.cl:7:12: use of undeclared identifier 'q'",
            "error: /tmp/a.cl:7:12 <Spelling=/usr/x.h:1:2>: use of undeclared identifier 'q'",
            "<kernel>:7:12: error: use of undeclared identifier 'q'",
        ] {
            assert_eq!(error_in(entry), Some((7, "use of undeclared identifier 'q'")));
        }
        assert_eq!(error_in("<kernel>:7:12: warning: unused variable 'q'"), None);
        assert_eq!(error_in("kernels/tape.cl:7:12: error: expected ';'"), None);
    }
}
