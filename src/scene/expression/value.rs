//! What an expression gives: a number, or a list.

use std::sync::Arc;

/// Lists lie at most this deep inside one another.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Number(f64),
    List(Arc<List>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct List {
    pub items: Vec<Value>,
    depth: usize,
}

/// Why an expression has no value.
pub(crate) type Fault = String;

impl Value {
    pub fn list(items: Vec<Self>) -> Result<Self, Fault> {
        let inner =
            items.iter().map(|item| if let Self::List(list) = item { list.depth } else { 0 }).max();
        match inner.unwrap_or(0) + 1 {
            depth @ ..=MAX_DEPTH => Ok(Self::List(Arc::new(List { items, depth }))),
            _ => Err(format!("its lists lie more than {MAX_DEPTH} deep in one another")),
        }
    }

    pub fn as_number(&self) -> Result<f64, Fault> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::List(_) => {
                Err("it has a list where a number is needed; pick one, as in `list[0]`".to_owned())
            }
        }
    }

    pub fn as_list(&self) -> Result<&List, Fault> {
        match self {
            Self::List(list) => Ok(list),
            Self::Number(number) => {
                Err(format!("it has the number {number} where a list is needed"))
            }
        }
    }

    pub(super) fn item(&self, index: f64) -> Result<Self, Fault> {
        let (items, whole) = (&self.as_list()?.items, index.round());
        let item =
            items.get(whole as usize).filter(|_| whole >= 0.0 && (index - whole).abs() < 1e-9);
        item.cloned()
            .ok_or_else(|| format!("a list of {} has no item {index}; the first is 0", items.len()))
    }
}
