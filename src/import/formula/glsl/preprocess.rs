//! Expands a shader's macros, and writes its tokens out again for the parser.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use pp_rs::pp::Preprocessor;
use pp_rs::token::{Integer, PreprocessorError, Punct, TokenValue};

use super::{Result, macro_growth};
use crate::import::formula::listing::Listing;
use crate::scene::{Diagnostic, Span, limits};

/// The parser keeps these for later versions of GLSL, but WebGL lets shaders use them as names.
const LATER_KEYWORDS: [&str; 6] = ["sample", "buffer", "shared", "patch", "precise", "subroutine"];

/// Tokens with spaces between them, and no directives.
#[derive(Default)]
pub(super) struct Expanded {
    pub text: String,
    /// Where each token starts in `text`, and where it was written.
    tokens: Vec<(usize, Span)>,
}

impl Expanded {
    pub fn of(listing: &Listing) -> Result<Self> {
        macro_growth::check(listing)?;
        // Web pages are indented with no-break spaces, which have two bytes.
        let (text, mut tokens) = (listing.text.replace('\u{a0}', "  "), Vec::new());
        let mut end = 0;
        for token in Preprocessor::new(&text) {
            let at = token.as_ref().map_or_else(|(_, location)| *location, |token| token.location);
            // A character that starts no token has no place of its own, so the next one is sought.
            let place = match at.end {
                0 => end + text[end..].len() - text[end..].trim_start().len(),
                _ => at.start as usize,
            };
            end = text.floor_char_boundary(end.max(at.end as usize));
            let span = listing.span_of(place..place.max(at.end as usize));
            let token = token.map_err(|(error, _)| invalid(span, reason(&error)))?;
            if matches!(&token.value, TokenValue::Ident(name) if !name.is_ascii()) {
                return Err(invalid(span, "a name has only A to Z, digits and underscores"));
            }
            tokens.extend(spelling(token.value).map(|word| (word, span)));
            limits::GLSL_TOKENS.check(tokens.len(), span)?;
        }
        let words: Vec<_> = tokens.iter().map(|(word, _)| word.as_str()).collect();
        let mut expanded = Self::default();
        for ((word, span), is_renamed) in tokens.iter().zip(misread_names(&words)) {
            expanded.tokens.push((expanded.text.len(), *span));
            let _ = write!(expanded.text, "{word}{} ", if is_renamed { "_" } else { "" });
        }
        Ok(expanded)
    }

    /// Where the first token in these bytes of the text was written.
    pub fn span_of(&self, bytes: Range<usize>) -> Span {
        let index = self.tokens.partition_point(|&(start, _)| start <= bytes.start);
        self.tokens.get(index.saturating_sub(1)).map(|&(_, span)| span).unwrap_or_default()
    }
}

pub(super) fn invalid(span: Span, reason: impl Into<String>) -> Diagnostic {
    Diagnostic::new("this is not valid GLSL", span, reason)
}

/// For each word, whether it names a variable that the parser would take for a keyword, or for the
/// struct of the same name.
fn misread_names(words: &[&str]) -> Vec<bool> {
    let structs: HashSet<_> =
        words.windows(2).filter(|it| it[0] == "struct").map(|it| it[1]).collect();
    let word = |index: usize| words.get(index).copied().unwrap_or("");
    let is_name =
        |word: &str| word.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let mut braces = 0;
    let is_misread = |index: usize| {
        let (before, own) = (word(index.wrapping_sub(1)), words[index]);
        braces += i32::from(own == "{") - i32::from(own == "}");
        if LATER_KEYWORDS.contains(&own) {
            return !is_name(word(index + 1));
        }
        if !structs.contains(own) || !is_name(own) || before == "struct" {
            return false;
        }
        let size = (word(index + 1) == "[")
            .then(|| words[index..].iter().take(16).position(|it| *it == "]"));
        let after = word(index + size.flatten().unwrap_or(0) + 1);
        let is_unnamed_parameter =
            braces == 0 && ["(", ",", "in", "out", "inout"].contains(&before);
        !(is_name(after) || after == "(" || is_unnamed_parameter)
    };
    (0..words.len()).map(is_misread).collect()
}

fn reason(error: &PreprocessorError) -> &'static str {
    use PreprocessorError::*;
    match error {
        UnexpectedCharacter => "GLSL has no such character",
        UnknownDirective => "a formula has `#define` and `#if`, and all its code is in one file",
        UnexpectedHash => "a directive starts its line, and macros cannot join words",
        IntegerOverflow | FloatParsingError | LineOverflow => "this is no number that GLSL has",
        NotSupported16BitLiteral | NotSupported64BitLiteral => "a formula has single precision",
        TooFewDefineArguments | TooManyDefineArguments => {
            "the macro takes another number of arguments"
        }
        DefineRedefined => "the macro is defined already; `#undef` it first",
        ErrorDirective => "the shader has come to an `#error`",
        ElifOutsideOfBlock | ElseOutsideOfBlock | EndifOutsideOfBlock | ElifAfterElse
        | MoreThanOneElse => "no `#if` is open for this",
        UnfinishedBlock => "this needs an `#endif`",
        UnexpectedEndOfInput => "a comment or a macro's bracket is never closed",
        _ => "the directive or the macro cannot go on like this",
    }
}

/// `None` for `#version`, `#extension` and `#pragma`, which change nothing here.
fn spelling(token: TokenValue) -> Option<String> {
    Some(match token {
        TokenValue::Ident(name) => name,
        TokenValue::Integer(Integer { value, signed: false, .. }) => format!("{value}u"),
        // An `int` is written by its bits.
        TokenValue::Integer(Integer { value, .. }) if value > i32::MAX as u64 => {
            format!("int({value}u)")
        }
        TokenValue::Integer(Integer { value, .. }) => value.to_string(),
        TokenValue::Float(float) => format!("{:?}", float.value.min(f32::MAX)),
        TokenValue::Punct(punct) => symbol(punct).to_owned(),
        TokenValue::Version(_) | TokenValue::Extension(_) | TokenValue::Pragma(_) => return None,
    })
}

#[rustfmt::skip]
fn symbol(punct: Punct) -> &'static str {
    use Punct::*;
    match punct {
        AddAssign => "+=", SubAssign => "-=", MulAssign => "*=", DivAssign => "/=", ModAssign => "%=",
        LeftShiftAssign => "<<=", RightShiftAssign => ">>=", AndAssign => "&=", XorAssign => "^=",
        OrAssign => "|=", Increment => "++", Decrement => "--", LogicalAnd => "&&", LogicalOr => "||",
        LogicalXor => "^^", LessEqual => "<=", GreaterEqual => ">=", EqualEqual => "==", NotEqual => "!=",
        LeftShift => "<<", RightShift => ">>", LeftBrace => "{", RightBrace => "}", LeftParen => "(",
        RightParen => ")", LeftBracket => "[", RightBracket => "]", LeftAngle => "<", RightAngle => ">",
        Semicolon => ";", Comma => ",", Colon => ":", Dot => ".", Equal => "=", Bang => "!", Minus => "-",
        Tilde => "~", Plus => "+", Star => "*", Slash => "/", Percent => "%", Pipe => "|", Caret => "^",
        Ampersand => "&", Question => "?",
    }
}
