//! A regular expression with one meaning on every engine.
//!
//! Engines disagree on what `\d`, `.`, `$` and `(?i)` match, so a pattern is respelt with every class written out.

use std::fmt::Write;
use std::str::FromStr;

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Look};

use crate::error::{Error, Result};

/// PostgreSQL takes no larger count.
const MOST_REPEATS: u32 = 255;
/// Snowflake and MySQL's ICU allow more, but would be slow to compile it.
const MAX_SPELT_BYTES: usize = 1 << 20;

/// What engines spell differently, even so.
#[derive(Clone, Copy)]
pub struct Flavour {
    /// The end of the text, and not the place before a last line break.
    pub end: &'static str,
    pub group: &'static str,
}

impl Flavour {
    /// Java, ICU, PCRE and RE2.
    pub const PERL: Flavour = Flavour { end: r"\z", group: "(?:" };
    pub const POSIX: Flavour = Flavour { end: "$", group: "(" };
}

pub struct Pattern(Hir);

/// As in Java and RE2, the short classes are ASCII only.
fn with_ascii_classes(written: &str) -> String {
    let (mut respelt, mut rest) = (String::new(), written.chars());
    while let Some(character) = rest.next() {
        match (character == '\\').then(|| rest.next()).flatten() {
            Some('d') => respelt += "[0-9]",
            Some('D') => respelt += "[^0-9]",
            Some('w') => respelt += "[0-9A-Za-z_]",
            Some('W') => respelt += "[^0-9A-Za-z_]",
            Some('s') => respelt += r"[\t-\r\x20]",
            Some('S') => respelt += r"[^\t-\r\x20]",
            Some(literal @ ('<' | '>')) => respelt.push(literal),
            other => respelt.extend([character].into_iter().chain(other)),
        }
    }
    respelt
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(written: &str) -> Result<Pattern> {
        let refuse = |why: &str| Error::invalid(format!("`{written}` cannot be used as a pattern: {why}"));
        let own_words = "a `condition` may use the engine's own regular expressions";
        let parsed = regex_syntax::ParserBuilder::new().nest_limit(50).build().parse(&with_ascii_classes(written));
        let parsed = parsed
            .map_err(|error| refuse(error.to_string().rsplit("error: ").next().unwrap_or_default()).hint(own_words))?;
        if !parsed.properties().look_set().remove(Look::Start).remove(Look::End).is_empty() {
            return Err(refuse("engines disagree on the boundaries of words and lines").hint(own_words));
        }
        let pattern = Pattern(parsed);
        match pattern.spelt(Flavour::PERL).len() {
            0 => Err(refuse("it is empty")),
            1..=MAX_SPELT_BYTES => Ok(pattern),
            _ => Err(refuse("it is too large")),
        }
    }
}

impl Pattern {
    pub fn spelt(&self, flavour: Flavour) -> String {
        let mut out = String::new();
        spell(&self.0, flavour, &mut out);
        out
    }
}

fn spell_character(character: char, out: &mut String) {
    if r"\^$.|?*+()[]{}-&:~#".contains(character) {
        out.push('\\');
    }
    out.push(character);
}

fn spell_class(class: &ClassUnicode, flavour: Flavour, out: &mut String) {
    // NUL cannot be sent, so a class that holds it is written as what it leaves out.
    let (mut class, is_negated) = (class.clone(), class.ranges().first().is_some_and(|range| range.start() == '\0'));
    if is_negated {
        class.negate();
    }
    if class.ranges().is_empty() {
        let _ = write!(out, "{}{})", flavour.group, if is_negated { "[^a]|a" } else { "a^" });
        return;
    }
    *out += if is_negated { "[^" } else { "[" };
    for range in class.ranges() {
        spell_character(range.start(), out);
        if range.end() > range.start() {
            out.push('-');
            spell_character(range.end(), out);
        }
    }
    out.push(']');
}

fn spell(pattern: &Hir, flavour: Flavour, out: &mut String) {
    match pattern.kind() {
        HirKind::Empty => {}
        HirKind::Literal(bytes) => {
            String::from_utf8_lossy(&bytes.0).chars().for_each(|character| spell_character(character, out))
        }
        HirKind::Class(Class::Unicode(class)) => spell_class(class, flavour, out),
        HirKind::Class(Class::Bytes(class)) => {
            spell_class(&class.to_unicode_class().unwrap_or_else(ClassUnicode::empty), flavour, out)
        }
        HirKind::Look(look) => *out += if *look == Look::Start { "^" } else { flavour.end },
        HirKind::Capture(capture) => spell(&capture.sub, flavour, out),
        HirKind::Concat(parts) => parts.iter().for_each(|part| spell(part, flavour, out)),
        HirKind::Alternation(choices) => {
            for (index, choice) in choices.iter().enumerate() {
                *out += if index == 0 { flavour.group } else { "|" };
                spell(choice, flavour, out);
            }
            out.push(')');
        }
        HirKind::Repetition(repetition) => {
            let mut unit = String::new();
            spell(&repetition.sub, flavour, &mut unit);
            if !matches!(repetition.sub.kind(), HirKind::Class(_) | HirKind::Alternation(_))
                && unit.chars().count() != 1
                || unit == "^"
                || unit == "$"
            {
                unit = format!("{}{unit})", flavour.group);
            }
            let (mut least, mut most) = (repetition.min, repetition.max);
            while most.unwrap_or(least) > MOST_REPEATS && out.len() <= MAX_SPELT_BYTES {
                let _ = write!(out, "{unit}{{{},{MOST_REPEATS}}}", least.min(MOST_REPEATS));
                (least, most) = (least.saturating_sub(MOST_REPEATS), most.map(|most| most - MOST_REPEATS));
            }
            let _ = match (least, most) {
                (0, None) => write!(out, "{unit}*"),
                (1, None) => write!(out, "{unit}+"),
                (_, None) => write!(out, "{unit}{{{least},}}"),
                (_, Some(most)) if most == least => write!(out, "{unit}{{{most}}}"),
                (_, Some(most)) => write!(out, "{unit}{{{least},{most}}}"),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex::Regex;

    use super::*;

    #[test]
    fn classes_are_written_out_and_counts_stay_small() {
        let spelt = |written: &str| written.parse::<Pattern>().unwrap().spelt(Flavour::PERL);
        assert_eq!(spelt(r"^1[3-9]\d{9}$"), r"^1[3-9][0-9]{9}\z");
        assert_eq!(spelt(r"(?i)x.\.[\u4e00-\u9fa5]{2,300}"), "[Xx][^\n]\\.[一-龥]{2,255}[一-龥]{0,45}");
        for refused in [r"\bx", "(?=x)", "(?m)^x", r"(a)\1", "[", "", "(x{999999}){999999}"] {
            assert!(refused.parse::<Pattern>().is_err(), "{refused}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_respelt_pattern_matches_what_the_written_one_does(
            written in r"(\(\?i\))?\^?((a|中|-|\.|\\\.|\\d|\\S|\[\^a-\]|\[\\w\]|\(a\|1中\|\)|\(\^a\))(\*|\+\?|\?|\{2\}|\{1,2\}|)\|?){1,4}\$?",
            texts in prop::collection::vec("[aA1中.\n -]{0,5}", 20),
        ) {
            let expected = Regex::new(&with_ascii_classes(&written)).unwrap();
            for flavour in [Flavour::PERL, Flavour::POSIX] {
                let respelt = Regex::new(&written.parse::<Pattern>().unwrap().spelt(flavour)).unwrap();
                for text in &texts {
                    prop_assert_eq!(respelt.is_match(text), expected.is_match(text), "{} on {:?}", respelt, text);
                }
            }
        }
    }
}
