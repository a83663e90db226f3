//! The part of Java's regular expressions that we can match exactly, respelt for the `regex` crate.

use crate::error::{Error, Result};

const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";

/// For finding whether there is a match, as RLIKE does.
pub fn translate(java: &str) -> Result<String> {
    let refuse = |what: &str| Error::unsupported(format!("{what} in the regular expression `{java}`"));
    let mut rust = String::new();
    let mut in_class = false;
    let mut rest = java.chars();
    while let Some(character) = rest.next() {
        let tail = rest.as_str();
        match character {
            // Java's classes are ASCII only.
            '\\' => match rest.next().unwrap_or('\\') {
                'd' => rust += "[0-9]",
                'D' => rust += "[^0-9]",
                'w' => rust += "[0-9A-Za-z_]",
                'W' => rust += "[^0-9A-Za-z_]",
                's' => rust += r"[ \t\n\x0B\f\r]",
                'S' => rust += r"[^ \t\n\x0B\f\r]",
                same @ ('t' | 'n' | 'r' | 'f' | 'x' | 'u' | 'A' | 'z') => rust.extend(['\\', same]),
                other if other.is_ascii_alphanumeric() || tail.is_empty() => {
                    return Err(refuse(&format!("`\\{other}`")));
                }
                literal => rust += &regex::escape(&literal.to_string()),
            },
            '[' if in_class => return Err(refuse("a class inside a class")),
            '&' | '-' | '~' if in_class && tail.starts_with(character) => {
                return Err(refuse("an operator inside a class"));
            }
            '[' if tail.starts_with(']') || tail.starts_with("^]") => {
                return Err(refuse("a class that starts with `]`"));
            }
            '[' | ']' => {
                in_class = character == '[';
                rust.push(character);
            }
            _ if in_class => rust.push(character),
            '(' if tail.starts_with('?') && !tail.starts_with("?:") => return Err(refuse("a flag or a look-around")),
            '*' | '+' | '?' | '}' if tail.starts_with('+') => return Err(refuse("a possessive quantifier")),
            '.' => rust += &format!("[^{LINE_ENDS}]"),
            // Java's `$` also matches before a last line break. Consuming that is the same only if nothing follows.
            '$' if tail.trim_start_matches(')').is_empty() || tail.trim_start_matches(')').starts_with('|') => {
                rust += &format!(r"(?:\r\n|[{LINE_ENDS}])?\z");
            }
            '$' => return Err(refuse("`$` before the end")),
            other => rust.push(other),
        }
    }
    regex::Regex::new(&rust).map_err(|error| {
        let cause = error.to_string();
        Error::invalid(format!(
            "`{java}` is not a valid regular expression: {}",
            cause.rsplit("error: ").next().unwrap_or(&cause)
        ))
    })?;
    Ok(rust)
}
