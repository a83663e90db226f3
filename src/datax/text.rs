//! A job's text: variables are filled in first, so that one may stand for a number or a list, and then it is parsed.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Surroundings;
use crate::error::{Error, Result};

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^}\n]*)\}|\$([A-Za-z_][A-Za-z0-9_]*)").expect("a valid pattern"));
static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"[pP]assword["']?[ \t]*:[ \t]*("(?:[^"\\]|\\.)*"|'[^']*')"#).expect("a valid pattern")
});

/// With `defers`, a password that is one secret variable is left as it is: see `secret_name`.
pub fn substitute(text: &str, surroundings: Surroundings, defers: bool) -> Result<String> {
    let mut filled = String::with_capacity(text.len());
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if !line.contains('$') || line.trim_start().starts_with("//") {
            filled += line;
        } else {
            fill_line(line, surroundings, defers, &mut filled)
                .map_err(|error| error.at(format!("{}:{}", surroundings.name, index + 1)))?;
        }
    }
    Ok(filled)
}

fn fill_line(
    line: &str,
    Surroundings { variables, .. }: Surroundings,
    defers: bool,
    filled: &mut String,
) -> Result<()> {
    let passwords: Vec<_> = PASSWORD.captures_iter(line).filter_map(|found| Some(found.get(1)?.range())).collect();
    let mut done = 0;
    for found in REFERENCE.captures_iter(line) {
        let (whole, is_bare) = (found.get_match(), found.get(2).is_some());
        let name = &found[if is_bare { 2 } else { 1 }];
        let password = passwords.iter().find(|password| password.contains(&whole.start()));
        let is_secret = variables.secret(name).is_some();
        let is_text = is_bare
            && !variables.has(name)
            && (password.is_some() || is_an_operator_or_view(&line[..whole.start()], &line[whole.end()..]));
        let is_deferred = defers && is_secret && password.is_some_and(|password| password.len() == whole.len() + 2);
        if is_text || is_deferred {
            continue;
        }
        let value = variables.value(name)?;
        *filled += &line[done..whole.start()];
        if is_secret || password.is_some() {
            let quoted = Value::from(value).to_string();
            *filled += &quoted[1..quoted.len() - 1];
        } else {
            *filled += &value;
        }
        done = whole.end();
    }
    *filled += &line[done..];
    Ok(())
}

/// MongoDB's operators stand as keys, as in `{"$gte": 1}`, and Oracle has views such as V$SESSION.
fn is_an_operator_or_view(before: &str, after: &str) -> bool {
    let quoting = |c: char| matches!(c, '\\' | '"' | '\'' | ' ');
    let is_key =
        before.trim_end_matches(quoting).ends_with(['{', ',']) && after.trim_start_matches(quoting).starts_with(':');
    is_key
        || before
            .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
            .is_some_and(|word| ["v", "gv"].contains(&&*word.to_lowercase()))
}

/// The variable that a password consists of, if it is nothing but a reference.
pub fn secret_name(password: &str) -> Option<&str> {
    let name = password.strip_prefix('$')?;
    Some(name.strip_prefix('{').and_then(|name| name.strip_suffix('}')).unwrap_or(name))
}

pub fn parse(text: &str, name: &str) -> Result<Value> {
    super::json::parse(text)
        .map_err(|(line, cause)| Error::invalid(format!("{name}:{line}: the job is not valid JSON: {cause}")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::project::{Project, Variables};

    fn filled(text: &str, pairs: &[(&str, &str)]) -> Result<String> {
        let mut variables = Variables::default();
        pairs.iter().for_each(|(name, value)| variables.set(*name, *value));
        substitute(
            text,
            Surroundings { variables: &variables, project: &Project::empty(".".into()), name: "job.json" },
            true,
        )
    }

    #[test]
    fn a_name_never_rewrites_a_longer_one_or_swallows_a_brace() {
        assert_eq!(
            filled(r#"{"a":"$dt $dt2","c":$n}"#, &[("dt", "1"), ("dt2", "2"), ("n", "3")]).unwrap(),
            r#"{"a":"1 2","c":3}"#
        );
    }

    #[test]
    fn an_unset_or_blank_variable_is_an_error_with_its_line() {
        assert_eq!(
            filled("{\n\"where\": \"dt='${dt}'\"}", &[]).unwrap_err().message,
            "job.json:2: `${dt}` is not defined"
        );
        assert_eq!(filled("$dt", &[("dt", " ")]).unwrap_err().message, "job.json:1: `${dt}` is empty");
    }

    #[test]
    fn a_dollar_in_a_password_or_a_json_path_is_text() {
        let text = r#"{"password": "pa$word", "column": ["json_extract(a, '$.b')", "v$x"], "q": "{a: {\"$gte\": 1, $lt: 2}}"}"#;
        assert_eq!(filled(text, &[]).unwrap(), text);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_password_arrives_unchanged(password in r#"[a-z"'\\${}中]{1,12}"#) {
            let text = filled(r#"{"password": "${p}"}"#, &[("p", &password)]).unwrap();
            prop_assert_eq!(&parse(&text, "job.json").unwrap()["password"], &Value::from(password));
        }
    }
}
