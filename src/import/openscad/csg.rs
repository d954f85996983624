//! The text of a flattened design: calls of built-in modules, with nothing but constants for arguments.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::import::data_format::Reason;
use crate::scene::limits::{MAX_DEPTH, MAX_NODES};

#[derive(Debug)]
pub(super) struct Node {
    pub name: String,
    /// Each has a name, unless that is empty.
    pub arguments: Vec<(String, Constant)>,
    pub children: Vec<Node>,
    /// Whether it has the mark `#`.
    pub is_highlighted: bool,
}

#[derive(Debug)]
pub(super) enum Constant {
    Undefined,
    Truth(bool),
    Number(f64),
    Text(String),
    List(Vec<Constant>),
}

impl Constant {
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Number(own) => Some(own),
            Self::Truth(own) => Some(own.into()),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// Its first items. A single number stands for each, and what is missing is 0.
    pub fn numbers<const COUNT: usize>(&self) -> [f64; COUNT] {
        std::array::from_fn(|index| self.items().get(index).unwrap_or(self).number().unwrap_or(0.0))
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

impl Node {
    pub fn get(&self, name: &str) -> &Constant {
        self.arguments
            .iter()
            .find(|(own, _)| own == name)
            .map_or(&Constant::Undefined, |(_, value)| value)
    }

    pub fn number(&self, name: &str) -> f64 {
        self.get(name).number().unwrap_or(0.0)
    }

    pub fn is(&self, name: &str) -> bool {
        self.number(name) != 0.0
    }

    /// It and all the nodes in it.
    pub fn descendants(&self) -> Vec<&Self> {
        let (mut all, mut next) = (vec![self], 0);
        while let Some(node) = all.get(next) {
            all.extend(&node.children);
            next += 1;
        }
        all
    }

    /// Writes it as OpenSCAD code. `change` may give another value for an argument of any node.
    pub fn write(&self, code: &mut String, change: &dyn Fn(&Self, &str) -> Option<Constant>) {
        let spelt = |(name, value): &(String, Constant)| {
            format!(
                "{name}{}{}",
                if name.is_empty() { "" } else { "=" },
                change(self, name).as_ref().unwrap_or(value)
            )
        };
        let arguments: Vec<_> =
            self.arguments.iter().filter(|(name, _)| name != "timestamp").map(spelt).collect();
        *code += &format!("{}({}){{", self.name, arguments.join(","));
        self.children.iter().for_each(|child| child.write(code, change));
        code.push_str("}\n");
    }
}

impl Display for Constant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truth(own) => write!(out, "{own}"),
            Self::Number(own) if own.is_finite() => write!(out, "{own}"),
            Self::Undefined | Self::Number(_) => write!(out, "undef"),
            Self::Text(own) => write!(
                out,
                "\"{}\"",
                own.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
            ),
            Self::List(items) => {
                write!(out, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }
}

/// The files that the nodes name, of a design in `folder`.
pub(super) fn files(nodes: &[Node], folder: &Path) -> Vec<PathBuf> {
    let names = nodes.iter().flat_map(Node::descendants).map(|node| node.get("file").text());
    let mut files: Vec<_> =
        names.filter(|name| !name.is_empty()).map(|name| folder.join(name)).collect();
    files.sort();
    files.dedup();
    files
}

/// Nodes with the marks `%` and `*` are left out, as they are of OpenSCAD's own solid.
pub(super) fn parse(text: &str) -> Result<Vec<Node>, Reason> {
    let mut parser = Parser { rest: text, count: 0 };
    let nodes = parser
        .nodes(0)
        .and_then(|nodes| if parser.rest.is_empty() { Ok(nodes) } else { Err("a node") });
    nodes.map_err(|wanted| {
        let line = 1 + text[..text.len() - parser.rest.len()].matches('\n').count();
        format!("line {line} of its CSG text lacks {wanted}; a design that has variables or modules is named .scad")
    })
}

struct Parser<'a> {
    rest: &'a str,
    count: usize,
}

/// What was wanted where it failed.
type Parsed<T> = Result<T, &'static str>;

impl<'a> Parser<'a> {
    fn nodes(&mut self, depth: usize) -> Parsed<Vec<Node>> {
        let mut nodes = Vec::new();
        while self.skip_space().starts_with(|next| next != '}') {
            self.count += 1;
            if depth > MAX_DEPTH || self.count > MAX_NODES {
                return Err("an end to its nodes, which are more or deeper than a scene's limits");
            }
            let marks = self.take(|next| "%#*! \t".contains(next));
            let name =
                Some(self.word()).filter(|name| !name.is_empty()).ok_or("a node")?.to_owned();
            self.expect("(")?;
            let arguments = self.list(")", Self::argument)?;
            let mut children = Vec::new();
            if !self.eat(";") {
                self.expect("{")?;
                children = self.nodes(depth + 1)?;
                self.expect("}")?;
            }
            if !marks.contains(['%', '*']) {
                nodes.push(Node { name, arguments, children, is_highlighted: marks.contains('#') });
            }
        }
        Ok(nodes)
    }

    fn argument(&mut self) -> Parsed<(String, Constant)> {
        let start = self.rest;
        let mut name = self.word();
        if !self.eat("=") {
            (self.rest, name) = (start, "");
        }
        // OpenSCAD 2021 escapes nothing in the words of a `text`, which end where the next argument starts.
        if let Some((words, _)) = self
            .skip_space()
            .strip_prefix('"')
            .filter(|_| name == "text")
            .and_then(|own| own.split_once("\", size = "))
            && words.replace("\\\\", "").replace("\\\"", "").contains(['\\', '"'])
        {
            self.rest = &self.rest[words.len() + 2..];
            return Ok((name.to_owned(), Constant::Text(words.to_owned())));
        }
        Ok((name.to_owned(), self.constant(0)?))
    }

    fn constant(&mut self, depth: usize) -> Parsed<Constant> {
        if depth < 8 && self.eat("[") {
            return self.list("]", |parser| parser.constant(depth + 1)).map(Constant::List);
        }
        if self.eat("\"") {
            let (text, length) = unescaped(self.rest).ok_or("the end of a string")?;
            self.rest = &self.rest[length..];
            return Ok(Constant::Text(text));
        }
        match self.take(|next| next.is_ascii_alphanumeric() || "+-.".contains(next)) {
            "undef" => Ok(Constant::Undefined),
            word => word
                .parse()
                .map(Constant::Truth)
                .or(word.parse().map(Constant::Number))
                .or(Err("a constant")),
        }
    }

    fn list<T>(
        &mut self,
        closer: &'static str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            self.eat(",");
        }
        Ok(items)
    }

    fn word(&mut self) -> &'a str {
        self.take(|next| next.is_ascii_alphanumeric() || "_$".contains(next))
    }

    fn take(&mut self, is_part: impl Fn(char) -> bool) -> &'a str {
        let rest = self.skip_space();
        let (taken, rest) = rest.split_at(rest.find(|next| !is_part(next)).unwrap_or(rest.len()));
        self.rest = rest;
        taken
    }

    fn expect(&mut self, symbol: &'static str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(symbol) }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.skip_space().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    /// Skips comments too, and returns what is left.
    fn skip_space(&mut self) -> &'a str {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return self.rest,
            };
            self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        }
    }
}

/// The string that ends at the first bare quote, and its length with that.
fn unescaped(text: &str) -> Option<(String, usize)> {
    let (mut string, mut characters) = (String::new(), text.char_indices().peekable());
    loop {
        string.push(match characters.next()? {
            (at, '"') => return Some((string, at + 1)),
            (_, '\\') => match characters.next_if(|(_, next)| "\"\\nt".contains(*next)) {
                Some((_, 'n')) => '\n',
                Some((_, 't')) => '\t',
                escaped => escaped.map_or('\\', |(_, own)| own),
            },
            (_, own) => own,
        });
    }
}
