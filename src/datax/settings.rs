//! What a job says of itself as a whole: `job.setting`, `core` and `common`.

use jiff::tz::TimeZone;

use super::section::Section;
use crate::error::{Error, Result};
use crate::flow::Pace;
use crate::project::Project;
use crate::value::zones;

/// A lane is two threads and a connection.
const MAX_CHANNELS: u64 = 256;
const USUAL_FORMATS: [(&str, &str); 4] = [
    ("datetimeFormat", "yyyy-MM-dd HH:mm:ss"),
    ("dateFormat", "yyyy-MM-dd"),
    ("timeFormat", "HH:mm:ss"),
    ("encoding", "utf-8"),
];

#[derive(Clone)]
pub struct Settings {
    pub pace: Pace,
    pub(super) error_limit: Option<ErrorLimit>,
    pub zone: TimeZone,
    /// Only connect, and check the columns.
    pub dry_run: bool,
    pub requires_rows: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum ErrorLimit {
    Rows(u64),
    Fraction(f64),
}

impl ErrorLimit {
    pub fn allows(self, rejected: u64, read: u64) -> bool {
        match self {
            ErrorLimit::Rows(most) => rejected <= most,
            ErrorLimit::Fraction(most) => rejected == 0 || rejected as f64 / read as f64 <= most,
        }
    }
}

impl Settings {
    pub(super) fn plan(root: &Section, job: &Section, project: &Project) -> Result<Settings> {
        let (setting, common) = (job.section("setting")?, root.section("common")?.section("column")?);
        setting.refuse(&["keyVersion"])?;
        for (key, usual) in USUAL_FORMATS {
            if common.text(key)?.is_some_and(|format| format != usual && !format.eq_ignore_ascii_case("utf-8")) {
                return Err(Error::unsupported(format!("a `common.column.{key}` other than {usual}")));
            }
        }
        let settings = Settings {
            pace: pace(&setting, root)?,
            error_limit: error_limit(&setting)?,
            zone: common.text("timeZone")?.map_or(Ok(project.datax_zone()), |name| zones::of_java(&name))?,
            dry_run: setting.flag("dryRun")?.unwrap_or(false),
            requires_rows: setting.flag("requireRows")?.unwrap_or(false),
        };
        setting.warn_of_unused();
        Ok(settings)
    }

    /// Unlike in DataX, no row may be rejected unless the job says so.
    pub fn error_limit(&self) -> ErrorLimit {
        self.error_limit.unwrap_or(ErrorLimit::Rows(0))
    }
}

/// `speed.byte` and `speed.record` are totals, and need no limit for each channel beside them.
fn pace(setting: &Section, root: &Section) -> Result<Pace> {
    let speed = setting.section("speed")?;
    let each = root.section("core")?.section("transport")?.section("channel")?.section("speed")?;
    let positive = |section: &Section, key| {
        Ok::<_, Error>(section.number::<i64>(key)?.and_then(|n| u64::try_from(n).ok()).filter(|&n| n > 0))
    };
    let limits = [
        (positive(&speed, "record")?, positive(&each, "record")?),
        (positive(&speed, "byte")?, positive(&each, "byte")?),
    ];
    let implied = limits.iter().filter_map(|&(total, each)| Some(total? / each?)).min();
    let lanes = implied.or(positive(&speed, "channel")?).unwrap_or(1).clamp(1, MAX_CHANNELS);
    let [rows_per_second, bytes_per_second] =
        limits.map(|(total, each)| total.or(each.map(|rate| rate.saturating_mul(lanes))));
    speed.warn_of_unused();
    Ok(Pace { lanes: lanes as usize, rows_per_second, bytes_per_second })
}

pub(super) fn error_limit(setting: &Section) -> Result<Option<ErrorLimit>> {
    let section = setting.section("errorLimit")?;
    let limit = match (section.number("record")?, section.number::<f64>("percentage")?) {
        (Some(rows), _) => Some(ErrorLimit::Rows(rows)),
        (None, Some(fraction)) if !(0.0..=1.0).contains(&fraction) => {
            return Err(Error::invalid("errorLimit.percentage is a fraction from 0 to 1"));
        }
        (None, fraction) => {
            fraction.map(|fraction| if fraction > 0.0 { ErrorLimit::Fraction(fraction) } else { ErrorLimit::Rows(0) })
        }
    };
    section.warn_of_unused();
    Ok(limit)
}
