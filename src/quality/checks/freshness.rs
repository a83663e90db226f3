//! `freshness`

use bigdecimal::BigDecimal;
use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::{Check, Finding, Plan, rule_keys};
use crate::error::{Error, Result};
use crate::model::ColumnType;
use crate::project::parse_duration;
use crate::project::yaml::Scalar;
use crate::quality::figure::Bounds;
use crate::quality::scope::{Scope, one_if};
use crate::value::calendar;

rule_keys!(
    /// The newest time is near the end of the business date, in the project's zone. Values in the future, or more than a day
    /// after that end, are left out, with a warning. `tolerate` adds seconds to `within`, or a percentage of it.
    Freshness {
        /// Times, dates, or text that spells them. A date stands for its whole day.
        column: String,
        /// Such as `30m`, `2h` or `1d`.
        within: Scalar,
    }
);

impl Check for Freshness {
    fn subject(&self) -> String {
        self.column.clone()
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        if self.within.0.parse::<f64>().is_ok() {
            return Err(Error::invalid("`within` needs a unit, as in 2h"));
        }
        let within = BigDecimal::from(parse_duration(&self.within.0)?.as_secs());
        let allowed = Bounds { min: None, max: Some(within.into()) }.widened(&self.tolerate)?;
        let ((column, stored), zone) = (scope.column(&self.column)?, scope.project().zone());
        if !(stored.is_temporal() || stored.is_text() || scope.is_assumed) {
            return Err(Error::invalid(format!("`{}` is a {stored}, not a time", self.column)));
        }
        let time = scope.column_as(&self.column, ColumnType::Timestamp)?;
        // One mistyped year would otherwise keep a table fresh for ever. A snapshot that is taken at night has some of the next day.
        let present = zone
            .to_datetime(Timestamp::now())
            .clamp(scope.date.end(), scope.date.end().saturating_add(1.day()))
            .with()
            .subsec_nanosecond(0)
            .build();
        let present = scope.literal(&calendar::timestamp_text(present.map_err(Error::bug)?), ColumnType::Timestamp)?;
        let is_past = format!("{time} <= {present}");
        let (newest, past) = (format!("CASE WHEN {is_past} THEN {time} END"), one_if(&is_past));
        let probe = scope.fused(&[("max(", &newest), ("count(", &past), ("count(", &time), ("count(", &column)])?;
        Plan::new(vec![probe], move |measured| {
            let (times, newest) = (measured.count(2)?, calendar::parse(measured.figures.text(0).as_bytes()));
            let (future, unreadable) = (times - measured.count(1)?, measured.count(3)? - times);
            let doubts = [(future, "lie in the future"), (unreadable, "are not times such as 2024-01-15 08:00:00")];
            let doubts: Vec<_> = doubts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, why)| format!("{count} values {why} and were left out"))
                .collect();
            let mut finding = Finding {
                holds: measured.is_empty,
                message: "no row has a time".into(),
                doubt: (!doubts.is_empty()).then(|| doubts.join("; ")),
                figures: serde_json::json!({ "newest": newest.map(calendar::timestamp_text), "future": future, "unreadable": unreadable }),
                allowed,
                ..Finding::default()
            };
            let Some(newest) = newest else { return Ok(finding) };
            let until = if scope.find(&self.column)?.column_type == ColumnType::Date {
                newest.saturating_add(1.day())
            } else {
                newest
            };
            let instant = |time: DateTime| zone.to_timestamp(time).map_err(Error::failed);
            let age = instant(scope.date.end())?.duration_since(instant(until)?).max(SignedDuration::ZERO);
            let seconds = BigDecimal::new(age.as_micros().into(), 6).into();
            finding.holds = finding.allowed.contain(&seconds)?;
            let (newest, tolerated) = (calendar::timestamp_text(newest), self.tolerate.remark(false));
            finding.message = format!(
                "the newest is {newest}, {age:#} before the date's end in {}; {} allowed{tolerated}",
                zone.iana_name().unwrap_or("the system's zone"),
                self.within.0
            );
            finding.figures["age_seconds"] = age.as_secs().into();
            Ok(Finding { figure: Some(seconds), ..finding })
        })
    }
}
