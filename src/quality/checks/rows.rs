//! The plainer rules that each row keeps or breaks by itself.

use super::tally::RowTest;
use super::{Check, Finding, Plan, rule_keys};
use crate::connect::dialects;
use crate::error::{Error, Result};
use crate::model::ColumnType;
use crate::project::yaml::{Number, Scalar};
use crate::quality::figure::Bounds;
use crate::quality::scope::{Scope, has_subquery, one_if, words};
use crate::quality::written::Names;

/// Anything but the spaces of every script, and the marks of no width that pasted text brings.
const VISIBLE: &str = r"[^\p{White_Space}\u200b\ufeff]";

rule_keys!(
    /// A column is not NULL. It is the only rule that NULL breaks: the others skip it, and count the rows that they skip.
    NotNull by "column" {
        /// Of several, a row fails if any is NULL.
        #[serde(alias = "columns")]
        column: Names,
        /// Whether text that is empty, or only white space, fails too.
        #[serde(default)]
        blanks: bool,
    }
);

rule_keys!(
    /// A column holds only these values. Letter case and spaces count, whatever the column's collation.
    AcceptedValues {
        /// The column.
        column: String,
        /// Put a fraction in quotes.
        values: Vec<Scalar>,
    }
);

rule_keys!(
    /// A regular expression occurs in each value. It means the same on every engine: `$` is the very end, and `\d`, `\w`
    /// and `\s` are ASCII. `(?i)`, `\p{Han}` and `\u4e00` work; look-arounds, back-references and `\b` are refused.
    Pattern {
        /// The column.
        column: String,
        /// With `^` and `$` around it, it is about the whole value.
        regex: String,
    }
);

rule_keys!(
    /// Each value has so many characters.
    Length {
        /// The column.
        column: String,
        /// The fewest.
        min: Option<Number>,
        /// The most.
        max: Option<Number>,
    }
);

rule_keys!(
    /// A condition holds in each row. Rows in which it is NULL are skipped.
    Condition by "sql" {
        /// In the engine's own SQL. It may hold variables and scalar subqueries.
        sql: String,
    }
);

fn matches(scope: &Scope, column: &str, regex: &str) -> Result<String> {
    let pattern = regex.parse::<dialects::Pattern>()?.spelt(scope.dialect().flavour());
    Ok(scope.dialect().matches(&scope.column_as(column, ColumnType::String)?, &pattern))
}

impl Check for NotNull {
    fn subject(&self) -> String {
        self.column.to_string()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let is_present = |name: &String| match scope.column(name)? {
            (_, stored) if self.blanks && (stored.is_text() || scope.is_assumed) => matches(scope, name, VISIBLE),
            (column, _) => Ok(format!("{column} IS NOT NULL")),
        };
        let holds = self.column.0.iter().map(is_present).collect::<Result<Vec<_>>>()?.join(" AND ");
        let complaint = if self.blanks { "are NULL or blank" } else { "are NULL" };
        RowTest { checked: None, holds, complaint: complaint.into() }.plan(scope, &self.tolerate)
    }
}

impl Check for AcceptedValues {
    fn subject(&self) -> String {
        self.column.clone()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let (column, stored) = scope.column(&self.column)?;
        let is_flag = |value: &Scalar| ["true", "false"].contains(&value.0.as_str());
        // MySQL's booleans are integers.
        let are_flags = stored.is_integer() && self.values.iter().all(is_flag);
        let compared = match stored {
            _ if self.values.is_empty() => return Err(Error::invalid("`values` is empty")),
            _ if stored.is_text() || stored == ColumnType::Void => ColumnType::String,
            _ => stored,
        };
        let literal = |value: &Scalar| {
            scope.literal(if are_flags { ["0", "1"][usize::from(value.0 == "true")] } else { &value.0 }, compared)
        };
        let values = self.values.iter().map(literal).collect::<Result<Vec<_>>>()?;
        let holds = format!("{} IN ({})", scope.exactly_as(&self.column, compared)?, values.join(", "));
        let shown: Vec<_> =
            self.values.iter().take(6).map(|value| value.0.as_str()).chain((values.len() > 6).then_some("…")).collect();
        let complaint = format!("are none of {}", shown.join(", "));
        RowTest { checked: Some(column), holds, complaint }.plan(scope, &self.tolerate)
    }
}

impl Check for Pattern {
    fn subject(&self) -> String {
        self.column.clone()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let (holds, complaint) = (matches(scope, &self.column, &self.regex)?, format!("do not match {}", self.regex));
        RowTest { checked: Some(scope.column(&self.column)?.0), holds, complaint }.plan(scope, &self.tolerate)
    }
}

impl Check for Length {
    fn subject(&self) -> String {
        self.column.clone()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let bounds = Bounds::read(&self.min, &self.max, &scope.variables)?;
        let length = scope.dialect().length(&scope.column_as(&self.column, ColumnType::String)?);
        let holds = super::range::between(&length, &bounds, |bound| scope.literal(bound, ColumnType::Int))?;
        let complaint = format!("do not have {bounds} characters");
        RowTest { checked: Some(scope.column(&self.column)?.0), holds, complaint }.plan(scope, &self.tolerate)
    }
}

impl Check for Condition {
    fn subject(&self) -> String {
        self.sql.clone()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let holds = scope.expression(&self.sql)?;
        let mut plan = RowTest { checked: Some(holds.clone()), holds: holds.clone(), complaint: "break it".into() }
            .plan(scope, &self.tolerate)?;
        let named: Vec<_> = words(&self.sql).filter_map(|word| scope.table.column(word).ok()).collect();
        if !named.iter().any(|column| column.column_type.is_text()) || has_subquery(&self.sql) {
            return Ok(plan);
        }
        // Hive's NULL for text that it cannot read as a number would pass for a missing value.
        let present: String =
            named.iter().map(|column| format!("{} IS NOT NULL AND ", scope.stored(column).0)).collect();
        plan.probes.push(scope.counts(&[&one_if(&format!("{present}{holds} IS NULL"))])?);
        Plan::new(plan.probes, move |measured| {
            let unreadable = measured.count(measured.figures.0.len() - 1)?;
            let finding = (plan.judge)(measured)?;
            let doubt = (unreadable > 0).then(|| {
                format!("it is NULL in {unreadable} rows whose values are not; does it compare text with a number?")
            });
            Ok(Finding { doubt: doubt.or(finding.doubt), ..finding })
        })
    }
}
