//! Fits a formula's OpenCL C into a larger program, with no change to its lines.

mod mistakes;
mod outline;

use std::collections::BTreeSet;

use super::listing::Listing;
use super::tokens::{Token, tokens};
use super::{Output, Written};
use crate::scene::{Code, Diagnostic};
use outline::{Mistake, Outline};

const ENTRY: &str = "sdf";
/// Words that OpenCL C keeps for itself, and that a param may well be called.
const RESERVED: &str = "auto bool case char complex const constant default double extern float generic \
    global half imaginary inline int kernel local long pipe private quad register restrict short \
    signed static switch uchar uint ulong uniform union unsigned ushort vector volatile M_PI M_E";

pub(super) fn adapt(written: &Written) -> Result<Code, Diagnostic> {
    let (entry, entry_span) = written.entry.unwrap_or((ENTRY, written.node));
    let listing = wrapped(written, entry)?;
    let blame = |(token, message, hint): Mistake| {
        Diagnostic::new(message, listing.span_of(token.at..token.at + token.text.len()), hint)
    };
    let outline = Outline::of(&tokens(&listing.text)).map_err(blame)?;
    let Some((function, ..)) = outline.definitions().find(|(_, name, _)| name.text == entry) else {
        let hint = "write an expression of `p`, statements that `return` one, \
            or a function `float sdf(float3 p)`";
        return Err(Diagnostic::new(
            format!("the formula does not define `{entry}`"),
            entry_span,
            hint,
        ));
    };
    mistakes::check(&outline, entry).map_err(blame)?;
    let (result, point) = (outline.result_of(function), outline.code[function.closing - 1].text);
    let is_vector = ["float2", "float3", "float4"].contains(&result);
    if written.has_materials && !is_vector && written.output(Output::Id).is_none() {
        return Err(Written::no_id(written.node));
    }

    let mut names = Names {
        outline: &outline,
        written,
        point,
        variables: BTreeSet::new(),
        renamed: BTreeSet::new(),
    };
    let outputs = written.outputs.iter().map(|(_, text, _)| *text);
    outputs.chain([&*listing.text]).for_each(|text| names.find_variables(text));
    let declarations = names.declarations();

    // The body is a block within, so that its own variables can have the scene's names.
    let is_number = is_vector || written.output(Output::Distance).is_none();
    let (opening, ending) =
        (format!("{declarations} {{"), if is_number { "} return NAN; " } else { "}" });
    let mut insertions = Vec::new();
    for own in outline.functions.iter().filter(|own| outline.code[own.name].text == entry) {
        insertions.push((outline.code[own.closing].at, ", global const float4* $values"));
        let Some(body) = &own.body else { continue };
        insertions.extend([
            (outline.code[*body.start()].at + 1, &*opening),
            (outline.code[*body.end()].at, ending),
        ]);
    }
    let mut adapted = Listing::default();
    let text = names.prefixed(&listing.text, &outline.members, insertions);
    text.lines().zip(&listing.spans).for_each(|(line, &span)| adapted.push(line, span));

    let (first, second) = if is_vector { ("result.x", "result.y") } else { ("result", "0") };
    let call = format!("$_{entry}($point, $values)");
    let functions: [(_, &[_], _); 2] = [
        ("float $distance", &[(Output::Distance, "(float)", first)], ""),
        (
            "float8 $surface",
            &[
                (Output::Color, "(float8)((float3)", "0"),
                (Output::Id, ", (float)", second),
                (Output::Orbit, ", (float)", second),
            ],
            ", (float3)(0))",
        ),
    ];
    for (name, outputs, ending) in functions {
        let head = format!(
            "{name}(float3 $point, global const float4* $values) {{{declarations} {{ \
             float3 p = $point; __typeof__({call}) result = {call}; return"
        );
        adapted.push(&head, written.node);
        for &(output, lead, usual) in outputs {
            let own = written
                .output(output)
                .map(|(text, span)| (names.prefixed(text, &BTreeSet::new(), Vec::new()), span));
            let (text, span) = own.unwrap_or((usual.to_owned(), written.node));
            adapted.push(&format!("{lead}({text}\n)"), span);
        }
        adapted.push(&format!("{ending}; }} }}"), written.node);
    }
    Ok(written.code(adapted, names.variables.iter().map(|&name| name.to_owned()).collect()))
}

/// A file that defines the entry, from such a file, that function's body, or the expression that it
/// returns.
fn wrapped(written: &Written, entry: &str) -> Result<Listing, Diagnostic> {
    let text = &written.listing.text;
    let has = |word| tokens(text).iter().any(|token| token.text == word);
    let (head, tail) = match (has(entry) || written.entry.is_some(), has("return")) {
        _ if has("vec3") && !has("float3") => {
            let hint = "add `language=\"glsl\"`, or end the file's name with `.glsl`";
            return Err(Diagnostic::new("this is GLSL, and not OpenCL C", written.node, hint));
        }
        (true, _) => ("", ""),
        (false, true) => ("float sdf(float3 p) {", "}"),
        (false, false) if text.trim_start().starts_with("float") => {
            let hint = "end it with a `return`";
            return Err(Diagnostic::new("the formula gives no value", written.node, hint));
        }
        (false, false) => ("float sdf(float3 p) { return", ";}"),
    };
    let mut listing = Listing::default();
    listing.push(head, written.node);
    listing.append(&written.listing);
    listing.push(tail, written.last_line());
    Ok(listing)
}

struct Names<'a> {
    outline: &'a Outline<'a>,
    written: &'a Written<'a>,
    /// The name of the entry's parameter.
    point: &'a str,
    /// The scene's variables that the code mentions, and those whose names C has a use for.
    variables: BTreeSet<&'a str>,
    renamed: BTreeSet<&'a str>,
}

/// A name, and what the token after it says of it.
struct Mention<'a> {
    token: Token<'a>,
    is_called: bool,
    /// A type or a qualifier comes before another name.
    is_type: bool,
}

/// The names in `text`, but for those after a dot.
fn mentions(text: &str) -> Vec<Mention<'_>> {
    let tokens = tokens(text);
    let mention = |(index, &token): (usize, &Token<'_>)| {
        let next =
            tokens.get(index + 1).filter(|next| next.is_in_directive == token.is_in_directive);
        let before = text[..token.at].trim_end();
        let is_member = before.ends_with('.') || before.ends_with("->");
        let (is_called, is_type) =
            (next.is_some_and(|next| next.text == "("), next.is_some_and(Token::is_name));
        (token.is_name() && !is_member).then_some((index, is_called, is_type))
    };
    let found = tokens.iter().enumerate().filter_map(mention);
    found
        .map(|(index, is_called, is_type)| Mention { token: tokens[index], is_called, is_type })
        .collect()
}

impl<'a> Names<'a> {
    fn find_variables(&mut self, text: &'a str) {
        for Mention { token: Token { text: name, .. }, is_called, is_type } in mentions(text) {
            let is_reserved = RESERVED.split(' ').any(|own| own == name);
            if !self.written.variables.contains(&name)
                || self.outline.names.contains(name)
                || name == self.point
            {
                continue;
            }
            self.renamed.extend((is_called || is_reserved).then_some(name));
            self.variables.extend((!(is_called || is_reserved && is_type)).then_some(name));
        }
    }

    fn declarations(&self) -> String {
        let declaration = |(index, name): (usize, &&str)| {
            let prefix = if self.renamed.contains(name) { "$_" } else { "" };
            format!(" const float {prefix}{name} = $values[{}].x;", Code::FIRST_VALUE + index)
        };
        self.variables.iter().enumerate().map(declaration).collect()
    }

    /// Puts `$_` before the names that must be the formula's own, and makes other insertions too.
    /// `members` are the offsets at which structs name theirs.
    fn prefixed(
        &self,
        text: &str,
        members: &BTreeSet<usize>,
        mut insertions: Vec<(usize, &str)>,
    ) -> String {
        for Mention { token, is_called, is_type } in mentions(text) {
            let is_variable = self.variables.contains(token.text) && !is_called && !is_type;
            let is_own = self.outline.names.contains(token.text)
                || is_variable && self.renamed.contains(token.text);
            insertions.extend((is_own && !members.contains(&token.at)).then_some((token.at, "$_")));
        }
        insertions.sort_by_key(|&(at, _)| at);
        let (mut prefixed, mut copied) = (String::new(), 0);
        for (at, inserted) in insertions {
            prefixed.extend([&text[std::mem::replace(&mut copied, at)..at], inserted]);
        }
        prefixed + &text[copied..]
    }
}
