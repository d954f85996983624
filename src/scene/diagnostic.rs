//! Mistakes in a scene, and how they are shown.

use super::{Sources, Span};
use crate::console::Printable;
use crate::error::{Error, ErrorKind};
use crate::progress::{INTERRUPTED, is_interrupted};

/// Characters shown on each side of a mistake: a generated file may be one endless line.
const CONTEXT: usize = 60;
/// The most names that a hint lists, which is more than there are built-in nodes.
const MAX_LISTED: usize = 120;

#[derive(Debug)]
pub(crate) struct Diagnostic {
    message: String,
    span: Span,
    hint: String,
    /// How the place was reached, and where each such step is.
    trace: Vec<(String, Span)>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>, span: Span, hint: impl Into<String>) -> Self {
        Self { message: message.into(), span, hint: hint.into(), trace: Vec::new() }
    }

    pub(crate) fn no_shapes() -> Self {
        Self::new("the scene has no shapes", Span::default(), "add one, such as `sphere 1`")
    }

    /// Ends a long build that the user has stopped.
    pub(crate) fn if_interrupted() -> Result<(), Self> {
        if is_interrupted() { Err(Self::new(INTERRUPTED, Span::default(), "")) } else { Ok(()) }
    }

    /// `name` is not among the `known` names of its kind.
    pub(crate) fn unknown(kind: &str, name: &str, span: Span, known: &[&str]) -> Self {
        Self::new(format!("unknown {kind} `{}`", abridged(name)), span, suggestion(name, known))
    }

    /// Like [`Self::unknown`], where a list of all that is known would not help.
    pub(crate) fn unknown_among_many(kind: &str, name: &str, span: Span, known: &[&str]) -> Self {
        let hint =
            "nothing declares it; it may be a missing `param`, or be in the shader's Common tab";
        let diagnostic = Self::unknown(kind, name, span, known);
        if nearest(name, known).is_some() { diagnostic } else { diagnostic.with_hint(hint) }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// Puts these words before the message.
    pub fn with_lead(self, lead: &str) -> Self {
        Self { message: lead.to_owned() + &self.message, ..self }
    }

    pub(crate) fn with_trace(self, trace: Vec<(String, Span)>) -> Self {
        Self { trace, ..self }
    }

    /// Like [`Self::report`], for a build. One that the user has stopped finds faults that are not there.
    pub(crate) fn report_build(&self, sources: &Sources) -> Error {
        if is_interrupted() {
            ErrorKind::Interrupted.error(INTERRUPTED)
        } else {
            self.report(sources)
        }
    }

    /// The message, over the line at fault with the hint beneath it.
    pub fn report(&self, sources: &Sources) -> Error {
        if !sources.is_written(self.span) {
            return ErrorKind::Scene.error(format!("{}: {}", self.message, self.hint));
        }
        let (source, range) = sources.find(self.span);
        let text = &source.text;
        let (start, end) =
            (text.floor_char_boundary(range.start), text.ceil_char_boundary(range.end));
        let line_start = text[..start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |at| start + at);
        let (before, after) = (&text[line_start..start], &text[start..line_end]);

        let line = source.line_of(start);
        let column = before.chars().count() + 1;
        let lead = match column.checked_sub(CONTEXT + 2) {
            Some(hidden) => format!("…{}", printable(before.chars().skip(hidden + 1))),
            None => printable(before.chars()),
        };
        let rest = abridged(after);
        let marked = abridged(&text[start..end.min(line_end)]).chars().count().max(1);

        let gutter = " ".repeat(line.to_string().len());
        let step = |(how, span): &(String, Span)| {
            format!("\n{gutter} = {how} at {}", sources.describe(*span).1)
        };
        let trace: String = self.trace.iter().map(step).collect();
        ErrorKind::Scene.error(format!(
            "{}\n{gutter} ┌─ {}:{line}:{column}\n{line} │ {lead}{rest}\n{gutter} │ {}{} {}{trace}",
            self.message,
            source.name,
            " ".repeat(lead.chars().count()),
            "^".repeat(marked),
            self.hint,
        ))
    }
}

/// The known name that `name` is probably a slip for.
fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = abridged(name).to_lowercase();
    let slips = |candidate: &str| strsim::damerau_levenshtein(&name, &candidate.to_lowercase());
    let best = known.iter().copied().min_by_key(|candidate| slips(candidate));
    best.filter(|best| slips(best) <= (best.chars().count() + 1) / 3)
}

/// That name, or else all of them.
pub(crate) fn suggestion(name: &str, known: &[&str]) -> String {
    match nearest(name, known) {
        Some(best) => format!("did you mean `{}`?", abridged(best)),
        None if !known.is_empty() => {
            let listed: Vec<_> = known.iter().take(MAX_LISTED).map(|name| abridged(name)).collect();
            let rest = known.len() - listed.len();
            let more = if rest > 0 { format!(", and {rest} more") } else { String::new() };
            format!("expected one of: {}{more}", listed.join(", "))
        }
        None => "there are none here".to_owned(),
    }
}

/// Users' text, short and safe enough to quote on a terminal.
pub(crate) fn abridged(text: &str) -> String {
    let ellipsis = text.chars().nth(CONTEXT).map(|_| '…');
    printable(text.chars().take(CONTEXT).chain(ellipsis))
}

/// A tab becomes one space, so that a mark beneath it lines up.
fn printable(characters: impl Iterator<Item = char>) -> String {
    characters.collect::<String>().replace('\t', " ").printable()
}
