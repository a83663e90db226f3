//! Dates as days, and wall-clock times as microseconds, since 1970-01-01.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, datetime};
use jiff::tz::TimeZone;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);

pub fn to_micros(time: DateTime) -> i64 {
    let days = days_since_1970(time.year().into(), time.month() as u8, time.day() as u8);
    let seconds = i64::from(time.hour()) * 3600 + i64::from(time.minute()) * 60 + i64::from(time.second());
    (i64::from(days) * 86_400 + seconds) * MICROS_PER_SECOND + i64::from(time.subsec_nanosecond() / 1000)
}

/// With years that start in March, the leap day comes last and the months' lengths follow a pattern.
#[inline]
fn days_since_1970(year: i32, month: u8, day: u8) -> i32 {
    const SHIFT: i32 = 10_400;
    let (year, month) = ((year + SHIFT) as u32 - u32::from(month < 3), (u32::from(month) + 9) % 12);
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + u32::from(day);
    days as i32 - 719_469 - SHIFT / 400 * 146_097
}

/// `None` for an impossible date.
#[inline]
pub fn days_of(year: i32, month: u8, day: u8) -> Option<i32> {
    let is_sure = (1..=12).contains(&month) && (1..=28).contains(&day);
    let is_real = (1..=9999).contains(&year) && (is_sure || Date::new(year as i16, month as i8, day as i8).is_ok());
    is_real.then(|| days_since_1970(year, month, day))
}

pub fn from_micros(micros: i64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::from_micros(micros)).ok()
}

pub fn from_days(days: i32) -> Option<Date> {
    Some(from_micros(i64::from(days).checked_mul(MICROS_PER_DAY)?)?.date())
}

pub fn day_of(micros: i64) -> i32 {
    micros.div_euclid(MICROS_PER_DAY) as i32
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    #[inline]
    fn digits(&mut self, fewest: usize, most: usize) -> Option<i32> {
        let count = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest;
        (count >= fewest).then(|| digits.iter().fold(0, |sum, byte| sum * 10 + i32::from(byte - b'0')))
    }

    #[inline]
    fn after(&mut self, separator: u8) -> Option<i8> {
        self.0 = self.0.strip_prefix(&[separator])?;
        self.digits(1, 2).map(|number| number as i8)
    }
}

/// Reads `yyyy-M-d`, with or without ` H:m:s[.fraction]`. A `T` may stand for the space.
pub fn parse(text: &[u8]) -> Option<DateTime> {
    let mut cursor = Cursor(text);
    let date = Date::new(cursor.digits(4, 4)? as i16, cursor.after(b'-')?, cursor.after(b'-')?).ok()?;
    let Some(&separator) = cursor.0.first() else { return Some(date.into()) };
    if !matches!(separator, b' ' | b'T') {
        return None;
    }
    let (hour, minute, second) = (cursor.after(separator)?, cursor.after(b':')?, cursor.after(b':')?);
    let mut nanos = 0;
    if let Some(fraction) = cursor.0.strip_prefix(b".") {
        cursor.0 = fraction;
        nanos = cursor.digits(1, 9)? * 10i32.pow(9u32.checked_sub(fraction.len() as u32)?);
    }
    cursor.0.is_empty().then_some(date.to_datetime(Time::new(hour, minute, second, nanos).ok()?))
}

/// Also reads what spreadsheets and programs write: `2024/1/5 9:05 PM`, `2024.01.05`, `2024年1月5日`, `20240105090500`, and a time with an
/// offset, which becomes the time in `zone`.
pub fn parse_as_saved(text: &str, zone: &TimeZone) -> Option<DateTime> {
    let text = text.trim();
    let respelt = || {
        let (day, time) = text.split_once([' ', 'T']).unwrap_or((text, "0:0"));
        let seconds = if time.matches(':').count() == 1 { ":0" } else { "" };
        parse(format!("{} {time}{seconds}", day.trim_end_matches('日').replace(['/', '.', '年', '月'], "-")).as_bytes())
    };
    let compact = || {
        if text.len() == 8 {
            parse_compact(text.as_bytes()).map(Into::into)
        } else {
            DateTime::strptime("%Y%m%d%H%M%S", text).ok()
        }
    };
    let of_twelve =
        || ["%Y/%m/%d %I:%M %p", "%Y/%m/%d %I:%M:%S %p"].iter().find_map(|form| DateTime::strptime(form, text).ok());
    text.as_bytes().first_chunk::<4>().filter(|year| year.iter().all(u8::is_ascii_digit))?;
    parse(text.as_bytes())
        .or_else(respelt)
        .or_else(|| [8, 14].contains(&text.len()).then(compact)?)
        .or_else(of_twelve)
        .or_else(|| Some(zone.to_datetime(text.parse().ok()?)))
}

/// Reads `yyyyMMdd`.
pub fn parse_compact(text: &[u8]) -> Option<Date> {
    let mut cursor = Cursor(text);
    let date = Date::new(cursor.digits(4, 4)? as i16, cursor.digits(2, 2)? as i8, cursor.digits(2, 2)? as i8).ok()?;
    cursor.0.is_empty().then_some(date)
}

/// Prints times as `yyyy-MM-dd HH:mm:ss`, with a fraction only where there is one. Neighbours often share their day.
#[derive(Default)]
pub struct TimePrinter {
    day: Option<i32>,
    text: Vec<u8>,
}

impl TimePrinter {
    /// `None` outside the years that have four digits.
    pub fn print(&mut self, micros: i64) -> Option<&str> {
        const DATE_BYTES: usize = "yyyy-MM-dd ".len();
        let pair = |number: i64| [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8];
        if self.day != Some(day_of(micros)) {
            let date = from_days(day_of(micros)).filter(|date| date.year() >= 0)?;
            let year = i64::from(date.year());
            let ([a, b], [c, d], [e, f], [g, h]) =
                (pair(year / 100), pair(year % 100), pair(date.month().into()), pair(date.day().into()));
            self.text.clear();
            self.text.extend_from_slice(&[a, b, c, d, b'-', e, f, b'-', g, h, b' ']);
            self.day = Some(day_of(micros));
        }
        let (seconds, fraction) =
            (micros.rem_euclid(MICROS_PER_DAY) / MICROS_PER_SECOND, micros.rem_euclid(MICROS_PER_SECOND));
        let ([a, b], [c, d], [e, f]) = (pair(seconds / 3600), pair(seconds / 60 % 60), pair(seconds % 60));
        self.text.truncate(DATE_BYTES);
        self.text.extend_from_slice(&[a, b, b':', c, d, b':', e, f]);
        if fraction > 0 {
            self.text.extend_from_slice(format!(".{fraction:06}").trim_end_matches('0').as_bytes());
        }
        std::str::from_utf8(&self.text).ok()
    }
}

pub fn timestamp_text(time: DateTime) -> String {
    format!("{} {}", time.date(), time.time())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn impossible_times_are_refused() {
        for text in ["2024-02-30", "2024-00-10", "2024-01-15 24:00:00", "2024-01-15 10:30", "24-01-15", "2024-01-15x"] {
            assert_eq!(parse(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn a_time_as_it_is_saved_is_read_in_the_zone() {
        let zone = TimeZone::get("Asia/Shanghai").unwrap();
        for text in [
            "2024/1/5 9:05",
            "2024/1/5 9:05 AM",
            "20240105090500",
            " 2024.01.05 09:05:00",
            "2024年1月5日 9:05",
            "2024-01-05T01:05:00Z",
            "2024-01-05 10:05:00+09:00",
        ] {
            assert_eq!(parse_as_saved(text, &zone), Some(datetime(2024, 1, 5, 9, 5, 0, 0)), "{text}");
        }
        assert_eq!(parse_as_saved("5/1/2024", &zone), None);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_timestamp_reads_back_as_written(micros in -62_135_596_800_000_000i64..253_402_300_800_000_000) {
            let text = timestamp_text(from_micros(micros).unwrap());
            prop_assert_eq!(TimePrinter::default().print(micros).map(str::to_owned), Some(text.clone()));
            prop_assert_eq!(parse(text.as_bytes()).map(to_micros), Some(micros));
        }
    }
}
