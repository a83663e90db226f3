//! Between wall-clock times and instants, both in microseconds.

use arrow::array::{Array, TimestampMicrosecondArray};
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::calendar::{self, MICROS_PER_DAY, MICROS_PER_SECOND};

use crate::error::{Error, Result};

/// The zone database spells Java's GMT+8 with the other sign.
pub fn of_java(name: &str) -> Result<TimeZone> {
    let hours = name.trim_start_matches("GMT").trim_end_matches(":00").parse::<i8>().ok();
    TimeZone::get(&hours.map_or(name.to_owned(), |hours| format!("Etc/GMT{:+}", -i16::from(hours))))
        .map_err(|_| Error::unsupported(format!("the time zone `{name}`")).hint("use a name such as Asia/Shanghai"))
}

fn instant(micros: i64) -> Timestamp {
    let latest = Timestamp::MAX.as_microsecond();
    Timestamp::from_microsecond(micros.clamp(-latest, latest)).unwrap_or_default()
}

fn offset_at(micros: i64, zone: &TimeZone) -> i64 {
    i64::from(zone.to_offset(instant(micros)).seconds()) * MICROS_PER_SECOND
}

/// The offset that holds for all of these times, as it nearly always does.
fn only_offset(times: &TimestampMicrosecondArray, zone: &TimeZone) -> Option<i64> {
    let first = arrow::compute::min(times).unwrap_or(0).saturating_sub(MICROS_PER_DAY);
    let last = arrow::compute::max(times).unwrap_or(0).saturating_add(MICROS_PER_DAY);
    zone.following(instant(first))
        .next()
        .is_none_or(|change| change.timestamp() > instant(last))
        .then(|| offset_at(first, zone))
}

pub fn to_wall_clock(instants: &TimestampMicrosecondArray, zone: &TimeZone) -> TimestampMicrosecondArray {
    let only = only_offset(instants, zone);
    instants.unary(|micros| micros.saturating_add(only.unwrap_or_else(|| offset_at(micros, zone))))
}

/// `on_gap` is given each row whose time the clocks skipped, and which so has no instant.
pub fn to_instants(
    times: &TimestampMicrosecondArray,
    zone: &TimeZone,
    mut on_gap: impl FnMut(usize),
) -> TimestampMicrosecondArray {
    if let Some(offset) = only_offset(times, zone) {
        return times.unary(|micros| micros.saturating_sub(offset));
    }
    let converted = times.values().iter().enumerate().map(|(row, &micros)| {
        match calendar::from_micros(micros)
            .filter(|_| times.is_valid(row))
            .map(|time| zone.to_ambiguous_timestamp(time).offset())
        {
            Some(AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. }) => {
                micros - i64::from(offset.seconds()) * MICROS_PER_SECOND
            }
            Some(AmbiguousOffset::Gap { .. }) => (on_gap(row), micros).1,
            None => micros,
        }
    });
    TimestampMicrosecondArray::new(converted.collect(), times.nulls().cloned())
}
