//! Rules that hold a figure to its own past: `change` and `anomaly`.

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use jiff::ToSpan;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Check, Finding, Plan, rule_keys};
use crate::error::{Error, Result};
use crate::quality::baseline::{MOST_STEPS, Metric, Point, Window};
use crate::quality::figure::{Bounds, Figure};
use crate::quality::forecast::{self, FEWEST_POINTS};
use crate::quality::scope::Scope;

const ROW_COUNT: &str = "count(*)";

rule_keys!(
    /// A figure has not moved far from an earlier date's. `tolerate` is how far it may: an amount, or a percentage of the
    /// earlier figure.
    Change {
        /// An aggregate. By default, `count(*)`.
        sql: Option<String>,
        /// `yesterday` is the default. Where that date failed or has no data, the last good one before it stands in.
        /// For an hourly date, all but `last_hour` mean the same hour of those days.
        #[serde(default)]
        against: Against,
        /// How many days an `average` is of. The default is 7.
        days: Option<usize>,
        /// Which way a move breaks the rule. The default is `both`.
        #[serde(default)]
        direction: Direction,
    }
);

rule_keys!(
    /// A figure is near what its past suggests, given its trend and its weekly cycle. It needs seven earlier dates, and
    /// knows the cycle well after four weeks. A move within `tolerate` of the expected figure always passes.
    Anomaly by "sql" {
        /// An aggregate. By default, `count(*)`.
        sql: Option<String>,
        /// How far back it looks. The default is 56.
        days: Option<usize>,
        /// How many times its usual error the figure may be off by. The default is 4.
        deviations: Option<f64>,
        /// Which way a move breaks the rule. The default is `both`.
        #[serde(default)]
        direction: Direction,
    }
);

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Against {
    #[default]
    Yesterday,
    #[serde(alias = "last_week")]
    SameWeekday,
    Average,
    LastHour,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Direction {
    #[default]
    Both,
    Rise,
    Drop,
}

/// What earlier dates lead one to expect.
struct Expectation {
    centre: Figure,
    allowed: Bounds,
    /// Follows the figure in the message.
    source: String,
}

fn days(written: Option<usize>, usual: usize, needed: usize) -> Result<Window> {
    match written.unwrap_or(usual) {
        steps if (needed..=MOST_STEPS).contains(&steps) => Ok(Window { step: 1.day(), steps, wanted: steps, needed }),
        _ => Err(Error::invalid(format!("`days` runs from {needed} to {MOST_STEPS}"))),
    }
}

/// `expect` is given the earlier figures, newest first, and gives `None` if they are too few.
fn plan<'a>(
    scope: &'a Scope<'a>,
    sql: Option<&'a str>,
    window: Window,
    direction: Direction,
    expect: impl FnOnce(&[Point]) -> Option<Expectation> + 'a,
) -> Result<Plan<'a>> {
    let metric = Metric { scope, sql: sql.unwrap_or(ROW_COUNT) };
    scope.refuse_revealing(metric.sql)?;
    Plan::new(vec![metric.probe(scope)?], move |measured| {
        let Some(figure) = Figure::found(measured.figures.get(1))? else {
            return Ok(Finding { holds: measured.is_empty, message: "it is NULL".into(), ..Finding::default() });
        };
        let mut history = metric.history(&window)?;
        history.kept.push(metric.kept(scope, &figure)?);
        let mut finding = Finding {
            holds: true,
            figures: json!({ "value": figure.json(), "earlier_dates": history.points.len() }),
            ..Finding::default()
        };
        match expect(&history.points) {
            None => {
                let found = match history.points.len() {
                    0 => "there is no history to compare it with, stored or in earlier partitions".into(),
                    some => format!("it has only {some} earlier dates to compare with, and needs {FEWEST_POINTS}"),
                };
                (finding.message, finding.doubt) = (
                    format!("it is {figure}"),
                    Some([found].into_iter().chain(history.doubt).collect::<Vec<_>>().join("; ")),
                );
            }
            Some(Expectation { centre, allowed: Bounds { min, max }, source }) => {
                let allowed = Bounds {
                    min: min.filter(|_| direction != Direction::Rise),
                    max: max.filter(|_| direction != Direction::Drop),
                };
                let change =
                    (!centre.value.is_zero()).then(|| 100.0 * (figure.float() - centre.float()) / centre.float().abs());
                let moved = change.map(|percent| format!("{percent:+.1}% ")).unwrap_or_default();
                // A count cannot lie between two whole numbers.
                let is_whole =
                    history.points.iter().all(|(_, earlier)| earlier.value.is_integer()) && figure.value.is_integer();
                let shown = |bound: &Figure, inwards| {
                    if is_whole { bound.with(bound.value.with_scale_round(0, inwards)) } else { bound.shortened() }
                };
                let must = Bounds {
                    min: allowed.min.as_ref().map(|min| shown(min, RoundingMode::Ceiling)),
                    max: allowed.max.as_ref().map(|max| shown(max, RoundingMode::Floor)),
                };
                finding.message =
                    format!("it is {figure}, {moved}against {} {source}, and must be {must}", centre.shortened());
                (finding.figures["baseline"], finding.figures["change_percent"]) =
                    (centre.shortened().json(), json!(change));
                (finding.holds, finding.allowed, finding.doubt) = (allowed.contain(&figure)?, allowed, history.doubt);
            }
        }
        Ok(Finding { figure: Some(figure), earlier: history.points, kept: history.kept, ..finding })
    })
}

impl Check for Change {
    fn subject(&self) -> String {
        let against = match self.against {
            Against::Yesterday => "yesterday",
            Against::SameWeekday => "the same weekday",
            Against::Average => "its average",
            Against::LastHour => "the last hour",
        };
        format!("of {} against {against}", self.sql.as_deref().unwrap_or(ROW_COUNT))
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let latest = |step| Window { step, steps: 8, wanted: 1, needed: 1 };
        let window = match self.against {
            Against::Average => days(self.days, 7, 1)?,
            _ if self.days.is_some() => return Err(Error::invalid("`days` is for `against: average`")),
            Against::Yesterday => latest(1.day()),
            Against::SameWeekday => latest(7.days()),
            Against::LastHour if scope.date.is_hourly() => latest(1.hour()),
            Against::LastHour => return Err(Error::invalid("`last_hour` needs an hourly date, such as 2024-01-15T03")),
        };
        plan(scope, self.sql.as_deref(), window, self.direction, |points| {
            let (latest, first) = points.first()?;
            let mean = points.iter().map(|(_, figure)| &figure.value).sum::<BigDecimal>()
                / BigDecimal::from(points.len() as u64);
            let centre = first.with(mean);
            let source = if points.len() == 1 {
                format!("on {latest}")
            } else {
                format!("on average over {} dates", points.len())
            };
            Some(Expectation { allowed: Bounds::around(&centre, &self.tolerate.of(&centre.value)), centre, source })
        })
    }
}

impl Check for Anomaly {
    fn subject(&self) -> String {
        format!("in {}", self.sql.as_deref().unwrap_or(ROW_COUNT))
    }

    fn plan<'a>(&'a self, scope: &'a Scope<'a>) -> Result<Plan<'a>> {
        let deviations = Some(self.deviations.unwrap_or(4.0)).filter(|times| *times > 0.0 && *times <= 100.0);
        let deviations = deviations.ok_or_else(|| Error::invalid("`deviations` is above 0, and up to 100"))?;
        plan(scope, self.sql.as_deref(), days(self.days, 56, FEWEST_POINTS)?, self.direction, move |points| {
            let days_before = |point: &Point| scope.date.start().duration_since(point.0.start()).as_hours() / 24;
            let found =
                forecast::of(&points.iter().map(|point| (-days_before(point), point.1.float())).collect(), deviations)?;
            let centre = Figure::rounded(found.expected);
            let tolerated = self.tolerate.of(&centre.value);
            let min = Figure::rounded(found.low).value.min(&centre.value - &tolerated);
            let max = Figure::rounded(found.high).value.max(&centre.value + &tolerated);
            let source = format!("as expected from {} dates", points.len());
            Some(Expectation { centre, allowed: Bounds { min: Some(min.into()), max: Some(max.into()) }, source })
        })
    }
}
