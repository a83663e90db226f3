//! A job's transformers.

use std::cmp::Ordering;

use regex::Regex;

use super::section::Section;
use crate::error::{Error, Result};

/// Of a padded value, in UTF-16 units.
const MAX_LENGTH: usize = 1 << 20;

#[derive(Clone)]
pub struct Transformer {
    pub name: String,
    pub column: usize,
    pub action: Action,
}

#[derive(Clone)]
pub enum Action {
    Edit(Edit),
    Filter(Test),
}

/// Offsets and lengths count UTF-16 units, as Java does.
#[derive(Clone)]
pub enum Edit {
    Substring { start: usize, length: usize },
    Replace { start: usize, length: usize, text: String },
    Pad { on_left: bool, length: usize, text: String },
    Digest { is_md5: bool, upper_case: bool },
}

/// Rows that match are dropped.
#[derive(Clone)]
pub enum Test {
    Compare { matching: &'static [Ordering], value: String },
    Like { pattern: Regex, negated: bool },
}

fn test(operator: &str, value: &str) -> Result<Option<Test>> {
    use Ordering::*;
    let matching: &[Ordering] = match operator {
        ">" => &[Greater],
        "<" => &[Less],
        ">=" => &[Greater, Equal],
        "<=" => &[Less, Equal],
        "=" | "==" => &[Equal],
        "!=" => &[Less, Greater],
        "like" | "not like" => {
            let pattern = Regex::new(&format!(r"\A(?:{})\z", crate::hiveql::java_regex::translate(value)?))
                .map_err(Error::invalid)?;
            return Ok(Some(Test::Like { pattern, negated: operator != "like" }));
        }
        _ => return Ok(None),
    };
    Ok(Some(Test::Compare { matching, value: value.to_owned() }))
}

fn edit(name: &str, arguments: &[&str]) -> Option<Edit> {
    let number = |text: &str| text.trim().parse().ok();
    let either = |text: &str, yes: &str, no: &str| {
        [no, yes].iter().position(|word| word.eq_ignore_ascii_case(text)).map(|index| index == 1)
    };
    Some(match (name, arguments) {
        ("dx_substr", [start, length]) => Edit::Substring { start: number(start)?, length: number(length)? },
        ("dx_replace", [start, length, text]) => {
            Edit::Replace { start: number(start)?, length: number(length)?, text: (*text).into() }
        }
        ("dx_pad", [side, length, text]) if !text.is_empty() => Edit::Pad {
            on_left: either(side, "l", "r")?,
            length: number(length).filter(|&length| length <= MAX_LENGTH)?,
            text: (*text).into(),
        },
        ("dx_digest", [kind, case]) => {
            // Stored digests must go on matching new ones.
            if either(kind, "md5", "sha1")? && *kind != "md5" {
                tracing::warn!("dx_digest with `{kind}` gives SHA-1, as it does in DataX; MD5 is `md5`");
            }
            Edit::Digest { is_md5: *kind == "md5", upper_case: either(case, "toUpperCase", "toLowerCase")? }
        }
        _ => return None,
    })
}

pub(super) fn plan(content: &Section) -> Result<Vec<Transformer>> {
    if content.get("transformer").as_array().is_none_or(Vec::is_empty) {
        return content.refuse(&["transformer"]).map(|()| Vec::new());
    }
    let transformer = |entry: &Section| {
        let (name, parameters) = (entry.required_text("name")?, entry.section("parameter")?);
        if !["dx_substr", "dx_replace", "dx_pad", "dx_digest", "dx_filter"].contains(&name.as_str()) {
            return Err(Error::unsupported(format!("the transformer `{name}`")));
        }
        let arguments = parameters.raw_texts("paras")?;
        let action = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [operator, value] if name == "dx_filter" && !value.is_empty() => {
                test(&operator.to_ascii_lowercase(), value)?.map(Action::Filter)
            }
            arguments => edit(&name, arguments).map(Action::Edit),
        };
        let action = action.ok_or_else(|| parameters.wrong("paras", format!("does not fit {name}")))?;
        Ok(Transformer {
            column: parameters.number("columnIndex")?.ok_or_else(|| parameters.missing("columnIndex"))?,
            name,
            action,
        })
    };
    content.sections("transformer")?.iter().map(transformer).collect()
}
