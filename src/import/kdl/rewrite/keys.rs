//! Writes the keys of the camera or of a param: moved, changed, added and deleted.

use super::{Rewriter, child, newline, property};
use crate::import::kdl::atom::Value;
use crate::import::kdl::syntax::Element;
use crate::scene::Span;
use crate::scene::edits::{Key, Keyed};

const BLANKS: [char; 2] = [' ', '\t'];

fn keys_of(node: &Element) -> Vec<&Element> {
    node.children().iter().filter(|child| child.name == "key").collect()
}

/// Whether the camera's keys decide the value of this name, once the `edited` ones are written.
pub(super) fn decide(camera: Option<&Element>, edited: Option<&[Key]>, name: &str) -> bool {
    let own = camera.map(keys_of).unwrap_or_default();
    let has_it = |key: &&Element| property(key, name).is_some() || child(key, name).is_some();
    let Some(edited) = edited else { return own.iter().any(has_it) };
    edited.iter().any(|key| {
        key.keyed.is_some() && ["from", "to", "fov"].contains(&name)
            || key.index.and_then(|index| own.get(index)).is_some_and(has_it)
    })
}

/// The text of a key that the file lacks.
pub(super) fn spelt(key: &Key) -> Option<String> {
    Some(match key.keyed.filter(|_| key.index.is_none())? {
        Keyed::Param(value) => format!("key {} {value}", key.time),
        Keyed::Camera { from, to, fov } => {
            let [from, to] = [("from", from), ("to", to)].each_ref().map(super::spelt);
            format!("key {} fov={fov} {{ {from}; {to} }}", key.time)
        }
    })
}

impl Rewriter<'_> {
    /// `others` are further children to add to the node.
    pub(super) fn keys(&mut self, node: &Element, keys: &[Key], mut others: Vec<String>) {
        let own = keys_of(node);
        let kept = |index| keys.iter().find(|key| key.index == Some(index));
        for (index, element) in own.iter().enumerate() {
            match kept(index) {
                Some(key) => self.change(element, key),
                None => self.delete(element),
            }
        }
        let mut before = None;
        for key in keys {
            match (spelt(key), before) {
                (Some(text), Some(before)) => self.add_after(before, &text),
                (Some(text), None) => others.push(text),
                (None, _) => before = key.index.and_then(|index| own.get(index).copied()),
            }
        }
        self.add_children(node, &others, true);
    }

    fn change(&mut self, element: &Element, key: &Key) {
        let value = if let Some(Keyed::Param(value)) = key.keyed { Some(value) } else { None };
        let mut arguments = element.arguments();
        for (name, number) in [("time", Some(key.time)), ("value", value)] {
            if let Some((entry, number)) =
                property(element, name).or_else(|| arguments.next()).zip(number)
                && !matches!(entry.value, Value::Number(own) if own == number)
            {
                self.replace(entry.span, &number);
            }
        }
        if let Some(Keyed::Camera { from, to, fov }) = key.keyed {
            self.set_property(element, "fov", &fov.to_string());
            let missing = self.place(element, &[("from", from), ("to", to)]);
            self.add_children(element, &missing, false);
        }
    }

    /// Takes its `;` too, and its line if nothing else is on that.
    fn delete(&mut self, element: &Element) {
        let (source, range) = self.scene.sources.find(element.whole);
        let before = source.text[..range.start].trim_end_matches(BLANKS);
        let rest = source.text[range.end..].trim_start_matches(BLANKS);
        let rest = rest.strip_prefix(';').unwrap_or(rest).trim_start_matches(BLANKS);
        let (start, rest) = match rest.strip_prefix(newline(source)) {
            Some(next_line) if before.ends_with('\n') => (before.len(), next_line),
            _ => (range.start, rest),
        };
        let span = Span::new(source.base + start, source.text.len() - rest.len() - start);
        self.edits.push((span, String::new()));
    }

    /// A key that has its line to itself is followed by a line, so that its comment stays with it.
    fn add_after(&mut self, element: &Element, text: &str) {
        let (source, range) = self.scene.sources.find(element.whole);
        let before = source.text[..range.start].trim_end_matches(BLANKS);
        let rest = source.text[range.end..].lines().next().unwrap_or_default();
        let trailer = rest.trim_start_matches([' ', '\t', ';']);
        if before.ends_with('\n') && (trailer.is_empty() || trailer.starts_with("//")) {
            let indent = &source.text[before.len()..range.start];
            let line = Span::new(source.base + range.end, rest.len());
            self.insert(line, format!("{}{indent}{text}", newline(source)));
        } else {
            self.insert(element.whole, format!("; {text}"));
        }
    }
}
