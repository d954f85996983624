//! Spells out the `render` command that makes a picture.

use std::path::Path;

use super::PictureSettings;
use crate::scene::Bindings;
use crate::scene::graph::Viewpoint;

/// A line for a POSIX shell.
pub(crate) fn line(scene: &Path, output: &str, flags: &[String]) -> String {
    let plain = |name: &str| match name.len() > 1 && name.starts_with('-') {
        true => format!("./{name}"),
        false => name.to_owned(),
    };
    let start = ["isolume", "render", &plain(&scene.to_string_lossy()), "-o", &plain(output)];
    let words = start.into_iter().chain(flags.iter().map(String::as_str));
    shlex::Quoter::new().allow_nul(true).join(words).expect("any word can be quoted")
}

/// A [`line`] for this system's shell. Recipes always store the POSIX one.
pub(crate) fn for_this_system(line: &str) -> String {
    match shlex::split(line).filter(|_| cfg!(windows)) {
        Some(words) => {
            words.iter().map(|word| quote_for_windows(word)).collect::<Vec<_>>().join(" ")
        }
        None => line.to_owned(),
    }
}

/// Double quotes suit both PowerShell and `cmd`. A word that either would expand in them gets
/// PowerShell's single quotes.
fn quote_for_windows(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_./\\:-".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else if !word.contains(['$', '`', '%', '!', '"', '“', '”', '„']) {
        format!("\"{word}\"")
    } else {
        // PowerShell takes curly quotes for straight ones.
        let doubled =
            |letter: char| std::iter::repeat_n(letter, 1 + usize::from("'‘’‚‛".contains(letter)));
        format!("'{}'", word.chars().flat_map(doubled).collect::<String>())
    }
}

/// A [`line`] whose scene is called by its file's name alone.
pub(super) fn without_folders(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, _, scene, _, output, flags @ ..]) => {
            line(Path::new(Path::new(scene).file_name().unwrap_or_default()), output, flags)
        }
        _ => command.to_owned(),
    }
}

pub(crate) fn camera_flags(viewpoint: Viewpoint) -> Vec<String> {
    let bindings = Bindings { viewpoint, ..Bindings::default() };
    PictureSettings { bindings, ..PictureSettings::default() }
        .flags_named(&["from", "to", "fov", "roll"])
}

#[cfg(test)]
mod tests {
    use super::quote_for_windows;

    #[test]
    fn a_word_for_windows_stays_one_word_and_is_not_expanded() {
        for (word, quoted) in [
            (r"C:\art\a.kdl", r"C:\art\a.kdl"),
            (r"C:\My Art\it's & more.kdl", r#""C:\My Art\it's & more.kdl""#),
            ("-1.5,2,3", r#""-1.5,2,3""#),
            ("$(calc) it’s.kdl", "'$(calc) it’’s.kdl'"),
        ] {
            assert_eq!(quote_for_windows(word), quoted);
        }
    }
}
