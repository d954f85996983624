//! Users' formulas in a program.
//!
//! They come first and before any `#line`. So they see none of the kernels' names, and a line of
//! the program tells the line that the user wrote, whatever a driver makes of file names.

mod build_log;
pub(crate) mod record;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::scene::Code;

#[derive(Debug)]
pub(crate) struct Formulas(BTreeMap<usize, Arc<Code>>);

/// Goes before every name that the formula defines, so that no two formulas clash.
pub(crate) fn prefix(id: usize) -> String {
    format!("formula{id}_")
}

impl Formulas {
    pub fn of<'a>(codes: impl IntoIterator<Item = &'a Arc<Code>>) -> Self {
        Self(codes.into_iter().map(|code| (code.id, code.clone())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn source(&self) -> String {
        self.0.values().map(|code| code.text.replace('$', &prefix(code.id))).collect()
    }
}
