//! A compiler's messages about formulas, at their places in the user's files.

use super::{Formulas, prefix};
use crate::error::{Error, ErrorKind};
use crate::scene::{Diagnostic, Sources};

/// A first mistake often brings many more.
const MAX_MESSAGES: usize = 20;

impl Formulas {
    /// All the errors of a build log that are in formulas, if any are.
    pub fn errors(&self, log: &str, sources: &Sources) -> Option<Error> {
        let log = self.unresolved_call(log).unwrap_or_else(|| log.to_owned());
        let errors = self.messages(&log, "error", "the formula does not compile", sources);
        (!errors.is_empty()).then(|| ErrorKind::Scene.error(errors.join("\nerror: ")))
    }

    pub fn warnings(&self, log: &str, sources: &Sources) -> Vec<String> {
        self.messages(log, "warning", "the formula may have a mistake", sources)
    }

    /// A log entry at the call of an unknown function. NVIDIA's assembler reports such a call with no line.
    fn unresolved_call(&self, log: &str) -> Option<String> {
        let (name, _) = log.split_once("Unresolved extern function '")?.1.split_once('\'')?;
        let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let has_call = |line: &str| {
            let code = line.split_once("//").map_or(line, |(code, _)| code);
            let before = code.match_indices('(').map(|(at, _)| code[..at].trim_end());
            before.filter_map(|own| own.strip_suffix(name)).any(|own| !own.ends_with(is_in_name))
        };
        let line = 1 + self.source().lines().position(has_call)?;
        Some(format!(":{line}:1: error: use of undeclared identifier '{name}'"))
    }

    fn messages(&self, log: &str, severity: &str, heading: &str, sources: &Sources) -> Vec<String> {
        let placed = |(line, message): (usize, &str)| {
            let mut lines =
                self.0.values().flat_map(|code| code.lines.iter().map(|span| (code.id, *span)));
            let (id, span) = lines.nth(line.checked_sub(1)?)?;
            // PoCL renames the built-in functions too.
            let mut message = message.replace(&(prefix(id) + "_"), "").replace("'_cl_", "'");
            if message.contains("'abs'") {
                message += "; for floats it is `fabs`";
            }
            Some(Diagnostic::new(heading, span, message).report(sources).to_string())
        };
        let found = log.lines().filter_map(|entry| message_in(entry, severity)).filter_map(placed);
        let mut messages: Vec<_> = found.take(MAX_MESSAGES).collect();
        messages.dedup();
        messages
    }
}

/// The line and the message of `FILE:LINE:COLUMN: SEVERITY: MESSAGE`, or of PoCL's order, which has
/// the severity first.
fn message_in<'a>(entry: &'a str, severity: &str) -> Option<(usize, &'a str)> {
    let label = format!("{severity}: ");
    if !entry.contains(&label) || entry.contains("kernels/") || entry.contains("generated/") {
        return None;
    }
    let (line, rest) = entry.match_indices(':').find_map(|(colon, _)| {
        let (line, rest) = entry[colon + 1..].split_once(':')?;
        rest.starts_with(|digit: char| digit.is_ascii_digit()).then_some((line.parse().ok()?, rest))
    })?;
    let message = rest.split_once(": ")?.1;
    Some((line, message.strip_prefix(&label).unwrap_or(message)))
}

#[cfg(test)]
mod tests {
    use super::message_in;
    use crate::gpu::cl;
    use crate::testing::compiled;

    #[test]
    fn an_unknown_function_on_nvidia_is_placed_at_its_call() {
        let compiled = compiled(
            "sphere 1\nformula \"\"\"\nfloat r = 1; // for lengt(p)\nreturn lengt(p) - r;\n\"\"\"",
        );
        let log = "(): Warning: Function cast is a kernel, so overriding noinline attribute.\n\
                   ptxas fatal   : Unresolved extern function 'lengt'\n";
        let error = compiled.explain(cl::Error::Build { log: log.to_owned() }).to_string();
        assert!(
            error.contains(":4:") && error.contains("undeclared identifier 'lengt'"),
            "{error}"
        );
    }

    #[test]
    fn reads_the_logs_of_pocl_and_nvidia() {
        for entry in [
            "error: /tmp/tempfile_a1.cl:7:12: use of undeclared identifier 'q'",
            "error: /tmp/a.cl:7:12 <Spelling=/usr/x.h:1:2>: use of undeclared identifier 'q'",
            "<kernel>:7:12: error: use of undeclared identifier 'q'",
        ] {
            assert_eq!(message_in(entry, "error"), Some((7, "use of undeclared identifier 'q'")));
        }
        let warning = "<kernel>:7:12: warning: unused variable 'q'";
        assert_eq!(message_in(warning, "error"), None);
        assert_eq!(message_in(warning, "warning"), Some((7, "unused variable 'q'")));
        assert_eq!(message_in("kernels/tape.cl:7:12: error: expected ';'", "error"), None);
    }
}
