//! Mistakes that a device's compiler lets through, and that give a wrong shape or a crash.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::{Mistake, Outline};
use crate::import::formula::tokens::Token;

pub(super) fn check<'a>(outline: &Outline<'a>, entry: &'a str) -> Result<(), Mistake<'a>> {
    for name in reached_without_recursion(outline, entry)? {
        for (function, token, body) in outline.definitions().filter(|it| it.1.text == name) {
            let may_return = |it: &Token| it.text == "return" || outline.macros.contains(it.text);
            let specifiers = outline.code[..function.name]
                .iter()
                .rev()
                .take_while(|it| ![";", "}"].contains(&it.text));
            let may_be_void =
                specifiers.map(|it| it.text).any(|it| it == "void" || outline.macros.contains(it));
            if !may_be_void && !body.iter().any(may_return) {
                return Err((token, format!("`{name}` returns nothing"), "end it with a `return`"));
            }
            // Brackets may be part of a macro's argument.
            let is_in_call = |at: usize| {
                let statement = body[..at].iter().rev().take_while(|it| it.text != ";");
                ["(", ","].contains(&body[at - 1].text)
                    && statement.take(64).any(|it| outline.macros.contains(it.text))
            };
            (1..body.len())
                .filter(|&at| !is_in_call(at))
                .try_for_each(|at| check_vector(body[at - 1], &body[at..], outline))?;
        }
    }
    Ok(())
}

/// The functions that the entry calls, directly or not, and the entry itself.
fn reached_without_recursion<'a>(
    outline: &Outline<'a>,
    entry: &'a str,
) -> Result<BTreeSet<&'a str>, Mistake<'a>> {
    let mut calls = BTreeMap::new();
    for (_, name, body) in outline.definitions() {
        let own = body.windows(2).filter(|pair| pair[1].text == "(").map(|pair| pair[0]);
        // An overloaded name may call its namesake.
        calls.entry(name.text).and_modify(Vec::clear).or_insert_with(|| own.collect());
    }
    let (mut finished, mut open, mut path) =
        (BTreeSet::new(), BTreeSet::from([entry]), vec![entry]);
    while let Some(&caller) = path.last() {
        match calls.get_mut(caller).and_then(Vec::<Token>::pop) {
            Some(callee) if finished.contains(callee.text) || !calls.contains_key(callee.text) => {}
            Some(callee) if open.insert(callee.text) => path.push(callee.text),
            Some(callee) => {
                let message = format!("`{}` calls itself", callee.text);
                return Err((callee, message, "OpenCL C has no recursion; write a loop"));
            }
            None => finished.extend(path.pop()),
        }
    }
    Ok(finished)
}

/// Without a type before it, `(1, 2, 3)` is the comma operator, and is 3.
fn check_vector<'a>(
    before: Token,
    rest: &[Token<'a>],
    outline: &Outline,
) -> Result<(), Mistake<'a>> {
    let starts_value =
        ["=", "+", "-", "*", "/", "?", ":", ",", "(", "return"].contains(&before.text);
    if !starts_value || rest[0].text != "(" {
        return Ok(());
    }
    let (mut depth, mut items) = (0, vec![String::new()]);
    for (previous, token) in rest.iter().zip(&rest[1..]) {
        let is_doubled = ["+", "-"].contains(&token.text) && previous.text == token.text;
        let has_effect = token.text == "=" || is_doubled || outline.names.contains(token.text);
        match token.text {
            ")" if depth == 0 => break,
            "," if depth == 0 => items.push(String::new()),
            // An inner bracket or an effect before the first comma may be meant.
            text if items.len() == 1 && (has_effect || text == "(") => return Ok(()),
            text => {
                depth += i32::from(text == "(") - i32::from(text == ")");
                items.last_mut().into_iter().for_each(|item| *item += text);
            }
        }
    }
    if items.iter().all(|item| *item == items[0]) {
        return Ok(());
    }
    let hint = "put its type before it, as in `(float3)(1, 2, 3)`";
    Err((rest[0], "this is no vector, but only the last of its numbers".to_owned(), hint))
}
