//! Joins the files in `kernels/` into the text of one program, by their `#include` lines.
//!
//! Drivers differ in how they take `-I`, and an installed program has no such folder, so the files
//! are embedded and are joined here. Each is included once. A path under `generated/` names text that
//! the key holds. An `#include` may stand under `#if SWITCH` or `#if !SWITCH`, and under no other test.

use std::collections::HashSet;
use std::fmt::Write;

use include_dir::{Dir, include_dir};

use super::Switch;

static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

/// All that a program's text depends on. Equal keys give the same program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ProgramKey {
    entry: &'static str,
    /// Users' code. It comes first, so it sees none of the kernels' names and keeps its line numbers.
    pub preamble: String,
    switches: [u32; Switch::NAMES.len()],
    generated: Vec<(&'static str, String)>,
}

impl ProgramKey {
    /// `entry` is a path in `kernels/`.
    pub fn new(entry: &'static str) -> Self {
        Self { entry, preamble: String::new(), switches: [0; _], generated: Vec::new() }
    }

    pub fn set(&mut self, switch: Switch, value: impl Into<u32>) -> &mut Self {
        self.switches[switch as usize] = value.into();
        self
    }

    /// Adds to the file at `path`, which is under `generated/`.
    pub fn generate(&mut self, path: &'static str, text: String) -> &mut Self {
        match self.generated.iter_mut().find(|(own, _)| *own == path) {
            Some((_, earlier)) => *earlier += &text,
            None => self.generated.push((path, text)),
        }
        self
    }

    pub fn link(&self) -> String {
        let mut source = format!("{}#line 1 \"generated/switches.h\"\n", self.preamble);
        for (name, value) in Switch::NAMES.iter().zip(self.switches) {
            let _ = writeln!(source, "#define {name} {value}");
        }
        self.include(self.entry, &mut HashSet::new(), &mut source);
        source
    }

    fn include<'a>(&'a self, path: &'a str, included: &mut HashSet<&'a str>, source: &mut String) {
        if !included.insert(path) {
            return;
        }
        let (name, text) = match self.generated.iter().find(|(own, _)| *own == path) {
            Some((_, text)) => (path.to_owned(), text.as_str()),
            None => {
                let text = KERNELS.get_file(path).and_then(|file| file.contents_utf8());
                (
                    format!("kernels/{path}"),
                    text.unwrap_or_else(|| panic!("no kernel file is {path}")),
                )
            }
        };
        // `#line` makes a compiler's messages name the file and the line.
        let _ = writeln!(source, "#line 1 \"{name}\"");
        // Whether each `#if` around the line holds, if that is known here.
        let mut conditions: Vec<Option<bool>> = Vec::new();
        for (next_line, line) in (2..).zip(text.lines()) {
            match line.split_once(' ').unwrap_or((line, "")) {
                ("#include", quoted) => {
                    let holds = conditions
                        .iter()
                        .map(|holds| holds.expect("an `#include` is under a plain switch"));
                    if holds.into_iter().all(|holds| holds) {
                        self.include(quoted.trim_matches('"'), included, source);
                    }
                    let _ = writeln!(source, "#line {next_line} \"{name}\"");
                    continue;
                }
                ("#if" | "#ifdef" | "#ifndef", test) => conditions.push(self.holds(test)),
                ("#else" | "#elif", _) => {
                    conditions.last_mut().into_iter().for_each(|last| *last = None)
                }
                ("#endif", _) => drop(conditions.pop()),
                _ => {}
            }
            source.extend([line, "\n"]);
        }
    }

    fn holds(&self, test: &str) -> Option<bool> {
        let name = test.trim_start_matches('!');
        let place = Switch::NAMES.iter().position(|own| *own == name)?;
        Some((self.switches[place] != 0) == (name == test))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_included_once_and_only_where_its_switch_holds() {
        let main =
            "#if HAS_GLASS\n#include \"generated/a\"\n#endif\n#include \"generated/b\"\nmain\n";
        let mut key = ProgramKey::new("generated/main");
        key.generate("generated/main", main.to_owned())
            .generate("generated/a", "#include \"generated/b\"\na\n".to_owned())
            .generate("generated/b", "b\n".to_owned());
        let code = |key: &ProgramKey| {
            key.link().lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(code(&key), "b main");
        assert_eq!(code(key.set(Switch::HasGlass, true)), "b a main");
        assert!(key.link().ends_with("#line 5 \"generated/main\"\nmain\n"));
    }

    #[test]
    fn every_switch_is_used_and_every_included_file_exists() {
        let files = KERNELS.dirs().flat_map(Dir::files);
        let text: String = files.flat_map(|file| file.contents_utf8()).collect();
        for name in Switch::NAMES {
            assert!(text.contains(name), "{name}");
        }
        for path in text.lines().filter_map(|line| line.strip_prefix("#include ")) {
            let path = path.trim_matches('"');
            assert!(path.starts_with("generated/") || KERNELS.contains(path), "{path}");
        }
    }
}
