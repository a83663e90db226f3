//! A rule file, read and checked as far as it can be without its table.

use std::path::Path;
use std::str::FromStr;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::checks::Rule;
use crate::error::{Error, Result};
use crate::model::TableName;
use crate::os::files;
use crate::project::Project;
use crate::project::yaml::{self, Scalar};
use crate::value::number;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    table: Option<TableName>,
    files: Option<serde::de::IgnoredAny>,
    partition: Option<IndexMap<String, Scalar>>,
    #[serde(default)]
    allow_empty: bool,
    rules: Vec<Spanned<Rule>>,
}

pub struct RuleFile {
    pub name: String,
    pub table: TableName,
    /// Partition columns and their values, which may hold variables.
    pub partition: Option<IndexMap<String, Scalar>>,
    pub allow_empty: bool,
    /// Each with its `file:line`.
    pub rules: Vec<(String, Rule)>,
}

impl RuleFile {
    pub fn read(path: &Path, project: &Project) -> Result<RuleFile> {
        let name = project.shown(path).to_string();
        let written: Written = yaml::parse(&files::read_text(path)?, Path::new(&name))?;
        let table = match (written.table, written.files) {
            (_, Some(_)) => Err(Error::unsupported("checking `files`").hint("define an external table over them")),
            (None, _) => Err(Error::invalid("`table` is missing")),
            _ if written.rules.is_empty() => Err(Error::invalid("there are no rules, so nothing would be checked")),
            (Some(table), None) => Ok(table),
        };
        Ok(RuleFile {
            table: table.map_err(|error| error.at(&name))?,
            partition: written.partition,
            allow_empty: written.allow_empty,
            rules: written
                .rules
                .into_iter()
                .map(|rule| (format!("{name}:{}", rule.referenced.line()), rule.value))
                .collect(),
            name,
        })
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[default]
    #[serde(alias = "error", alias = "fail")]
    Block,
    Warn,
}

/// How many rows may break a rule. A percentage is kept exact, so that no rounding lets a row through.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "yaml::Number")]
pub struct Tolerance {
    pub written: String,
    limit: Limit,
}

#[derive(Clone, Copy, Debug)]
enum Limit {
    Rows(u64),
    /// In units of `PERCENT_SCALE` decimal places.
    Percent(i128),
}

const PERCENT_SCALE: u8 = 15;

impl Tolerance {
    pub fn allows(&self, failing: u64, checked: u64) -> bool {
        match self.limit {
            Limit::Rows(most) => failing <= most,
            Limit::Percent(most) => {
                i128::from(failing) * 100 * number::power_of_ten(PERCENT_SCALE) <= most * i128::from(checked)
            }
        }
    }
}

impl FromStr for Tolerance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let percent = |digits: &str| number::decimal(digits.trim().as_bytes(), 3 + PERCENT_SCALE, PERCENT_SCALE);
        let limit = match text.trim().strip_suffix(['%', '％']) {
            Some(digits) => {
                percent(digits).filter(|most| Some(*most) <= percent("100") && *most >= 0).map(Limit::Percent)
            }
            None => text.trim().parse().ok().map(Limit::Rows),
        };
        let limit = limit.ok_or_else(|| {
            Error::invalid(format!("`tolerate` is a number of rows, or a percentage such as 0.5%, not `{text}`"))
        })?;
        Ok(Tolerance { written: text.to_owned(), limit })
    }
}

impl TryFrom<yaml::Number> for Tolerance {
    type Error = Error;

    fn try_from(written: yaml::Number) -> Result<Self> {
        written.0.parse()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_percentage_allows_its_exact_share_and_not_one_row_more(hundredths in 0..10_000u64, lots in 1..1_000_000_000u64) {
            let tolerance: Tolerance = format!("{}.{:02}%", hundredths / 100, hundredths % 100).parse().unwrap();
            prop_assert!(tolerance.allows(hundredths * lots, 10_000 * lots));
            prop_assert!(!tolerance.allows(hundredths * lots + 1, 10_000 * lots));
        }
    }
}
