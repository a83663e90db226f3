//! Dates and times. Hive's versions disagree on text that is nearly a date: 2024-02-30 is March 1st in 3.1, where
//! others give NULL. Such a value stops the query.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, Date32Array, Int32Array, StringArray, TimestampMicrosecondArray};
use arrow::compute::binary;
use arrow::datatypes::{Date32Type, Int32Type, TimestampMicrosecondType};
use jiff::civil::DateTime;
use regex::Regex;

use crate::error::{Error, Result};
use crate::hiveql::tree::DatePart;
use crate::value::{JavaPattern, calendar};

fn parse(text: &str) -> Result<Option<i64>> {
    static DATE_LIKE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[+-]?[0-9]+-[+-]?[0-9]+-[+-]?[0-9]+($|[ T])").expect("a valid pattern"));
    match calendar::parse(text.as_bytes()) {
        Some(time) if time.year() > 0 && time.nanosecond() == 0 => Ok(Some(calendar::to_micros(time))),
        _ if DATE_LIKE.is_match(text) => Err(disputed(text)),
        _ => Ok(None),
    }
}

fn disputed(text: &str) -> Error {
    // Only its shape: the value may be a birth date.
    let shape: String = text
        .chars()
        .take(30)
        .map(|character| {
            if character.is_ascii_digit() {
                '9'
            } else if character.is_ascii_punctuation() || " TZ".contains(character) {
                character
            } else {
                'x'
            }
        })
        .collect();
    Error::invalid(format!(
        "a value of the form `{shape}` is nearly a date, and Hive's versions read it in different ways"
    ))
    .hint("it may be an impossible day, a time without seconds, or a zone; clean or filter such values first")
}

pub fn text_to_timestamp(texts: &StringArray) -> Result<ArrayRef> {
    let times = texts.iter().map(|text| text.map_or(Ok(None), |text| parse(text.trim_ascii())));
    Ok(Arc::new(times.collect::<Result<TimestampMicrosecondArray>>()?))
}

/// Whatever follows a space is ignored.
pub fn text_to_date(texts: &StringArray, takes_iso_times: bool) -> Result<ArrayRef> {
    let day = |text: &str| {
        let text = text.trim_ascii().split(' ').next().unwrap_or_default();
        match parse(text)? {
            Some(_) if text.contains('T') && !takes_iso_times => Err(disputed(text)),
            time => Ok(time.map(calendar::day_of)),
        }
    };
    Ok(Arc::new(texts.iter().map(|text| text.map_or(Ok(None), day)).collect::<Result<Date32Array>>()?))
}

pub fn add_days(dates: &ArrayRef, days: &ArrayRef) -> Result<ArrayRef> {
    let sums: Date32Array =
        binary(dates.as_primitive::<Date32Type>(), days.as_primitive::<Int32Type>(), i32::saturating_add)?;
    let in_range =
        |days: Option<i32>| days.is_none_or(|days| calendar::from_days(days).is_some_and(|date| date.year() > 0));
    if in_range(arrow::compute::min(&sums)) && in_range(arrow::compute::max(&sums)) {
        return Ok(Arc::new(sums));
    }
    Err(Error::unsupported("a date outside the years 1 to 9999"))
}

pub fn days_between(ends: &ArrayRef, starts: &ArrayRef) -> Result<ArrayRef> {
    let days: Int32Array =
        binary(ends.as_primitive::<Date32Type>(), starts.as_primitive::<Date32Type>(), i32::wrapping_sub)?;
    Ok(Arc::new(days))
}

fn times(values: &ArrayRef) -> impl Iterator<Item = Option<DateTime>> {
    values.as_primitive::<TimestampMicrosecondType>().iter().map(|micros| calendar::from_micros(micros?))
}

pub fn format(values: &ArrayRef, pattern: &JavaPattern) -> Result<ArrayRef> {
    let formatted = |time: DateTime| match time.year() {
        // Hive goes through Java's old calendar, which shifts earlier days.
        ..1900 => Err(Error::unsupported("date_format of a date before 1900")),
        _ => Ok(pattern.format(time).to_string()),
    };
    Ok(Arc::new(times(values).map(|time| time.map(formatted).transpose()).collect::<Result<StringArray>>()?))
}

pub fn part(values: &ArrayRef, part: DatePart) -> ArrayRef {
    let of = |time: DateTime| match part {
        DatePart::Year => i32::from(time.year()),
        DatePart::Month => time.month().into(),
        DatePart::Day => time.day().into(),
        DatePart::Hour => time.hour().into(),
        DatePart::Minute => time.minute().into(),
        DatePart::Second => time.second().into(),
    };
    Arc::new(times(values).map(|time| time.map(of)).collect::<Int32Array>())
}
