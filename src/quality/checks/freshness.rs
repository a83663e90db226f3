//! `freshness`: the newest time is near the end of the business date. Times are read in the project's zone.

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::{Check, Finding, Measures, count_where, rule_keys};
use crate::connect::Row;
use crate::error::{Error, Result};
use crate::model::ColumnType;
use crate::project::parse_duration;
use crate::project::yaml::Scalar;
use crate::quality::scope::Scope;
use crate::value::calendar;

rule_keys!(Freshness { column: String, within: Scalar });

impl Check for Freshness {
    fn subject(&self) -> &str {
        &self.column
    }

    fn measures(&self, scope: &Scope) -> Result<Measures> {
        parse_duration(&self.within.0)?;
        let (column, stored) = scope.column(&self.column)?;
        if !(stored.is_temporal() || stored.is_text()) {
            return Err(Error::invalid(format!("`{}` is a {stored}, not a time", self.column)));
        }
        let time = scope.column_as(&self.column, ColumnType::Timestamp)?;
        // One mistyped year would otherwise keep a table fresh for ever.
        let present = scope.project.zone().to_datetime(Timestamp::now()).max(scope.date.end());
        let present = scope.literal(
            &calendar::timestamp_text(present.with().subsec_nanosecond(0).build().map_err(Error::bug)?),
            ColumnType::Timestamp,
        )?;
        let aggregates = vec![
            format!("max(CASE WHEN {time} <= {present} THEN {time} END)"),
            count_where(&format!("{time} > {present}")),
            format!("count({column}) - count({time})"),
        ];
        Ok(Measures { aggregates, query: None })
    }

    fn judge(&self, scope: &Scope, rows: u64, figures: &Row) -> Result<Finding> {
        let (future, unreadable) = (figures.integer(1)?, figures.integer(2)?);
        let doubts = [(future, "lie in the future"), (unreadable, "are not times")];
        let doubts: Vec<_> = doubts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, why)| format!("{count} values {why} and were left out"))
            .collect();
        let mut finding = Finding {
            holds: rows == 0,
            message: "no row has a time".into(),
            doubt: (!doubts.is_empty()).then(|| doubts.join("; ")),
            figures: serde_json::json!({ "newest": figures.get(0), "future": future, "unreadable": unreadable }),
        };
        if let Some(newest) = calendar::parse(figures.text(0).as_bytes()) {
            // A date stands for its whole day.
            let until =
                if scope.column(&self.column)?.1 == ColumnType::Date { newest.saturating_add(1.day()) } else { newest };
            let instant = |time: DateTime| scope.project.zone().to_timestamp(time).map_err(Error::failed);
            let age = instant(scope.date.end())?.duration_since(instant(until)?).max(SignedDuration::ZERO);
            finding.holds = age.unsigned_abs() <= parse_duration(&self.within.0)?;
            finding.message =
                format!("the newest is {}, {age:#} before the date's end; {} allowed", figures.text(0), self.within.0);
            finding.figures["age_seconds"] = age.as_secs().into();
        }
        Ok(finding)
    }
}
