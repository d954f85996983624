//! Splits code in either language into words, without understanding it.

/// A word or one other character, outside comments and quotes.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub at: usize,
    pub text: &'a str,
    pub is_in_directive: bool,
    pub starts_directive: bool,
}

impl Token<'_> {
    pub fn is_name(&self) -> bool {
        self.text.starts_with(|first: char| first.is_alphabetic() || first == '_')
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Expression,
    /// The body of a function.
    Statements,
    /// Declarations and functions.
    File,
}

pub(super) fn form_of(text: &str) -> Form {
    let code: Vec<_> = tokens(text).into_iter().filter(|token| !token.is_in_directive).collect();
    let starts_function = |words: &[Token]| {
        let is_keyword = ["return", "else", "do"].contains(&words[0].text);
        words[0].is_name() && !is_keyword && words[1].is_name() && words[2].text == "("
    };
    match code.iter().any(|token| ["return", ";"].contains(&token.text)) {
        _ if code.windows(3).any(starts_function) => Form::File,
        true => Form::Statements,
        false => Form::Expression,
    }
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    let (mut tokens, mut at, mut is_in_directive) = (Vec::new(), 0, false);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let through = |skip: usize, end: &str| {
            rest[skip..].find(end).map_or(rest.len(), |found| skip + found + end.len())
        };
        at += match first {
            '/' if rest.starts_with("//") => through(2, "\n") - 1,
            '/' if rest.starts_with("/*") => through(2, "*/"),
            '"' | '\'' => through(1, &rest[..1]).min(through(1, "\n") - 1),
            '\\' if rest.starts_with("\\\n") => 2,
            _ if first.is_whitespace() => {
                is_in_directive &= first != '\n';
                first.len_utf8()
            }
            _ => {
                let starts_directive = first == '#' && !is_in_directive;
                is_in_directive |= starts_directive;
                let word = rest.find(|next| !is_in_word(next)).unwrap_or(rest.len());
                let length = word.max(first.len_utf8());
                tokens.push(Token { at, text: &rest[..length], is_in_directive, starts_directive });
                length
            }
        };
    }
    tokens
}
