//! DataX's transformers, applied to a batch.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, StringArray};
use jiff::tz::TimeZone;
use md5::Digest;

use crate::datax::{Action, Edit, Test, Transformer};
use crate::error::{Error, Result};
use crate::flow::{Rows, accepted};
use crate::model::ColumnType;
use crate::value::{Rejection, batch_of, convert_exactly, number};

/// `types` are the columns' own, which change where one is edited.
pub fn apply(transformer: &Transformer, rows: &mut Rows, types: &mut [ColumnType], zone: &TimeZone) -> Result<()> {
    let (Transformer { name, column: at, action }, mut columns) = (transformer, rows.batch.columns().to_vec());
    let column = columns.get(*at).ok_or_else(|| Error::invalid(format!("{name}: there is no column at index {at}")))?;
    let mut reject =
        |row, why: &str| rows.rejections.push(Rejection { row, reason: format!("{name} of column {at}: {why}") });
    let is_compared_as_time = matches!(action, Action::Filter(Test::Compare { .. })) && types[*at].is_temporal();
    let column = if is_compared_as_time {
        super::shaped::to_epoch(column, zone, &mut |row| reject(row, "the value is not a time"))?
    } else {
        column.clone()
    };
    let text = convert_exactly(&column, ColumnType::String)?;
    text.unfit.iter().for_each(|&row| reject(row, "the value is not text"));
    let text: &StringArray = text.values.as_string();
    match action {
        Action::Edit(edit) => {
            let edited = text
                .iter()
                .enumerate()
                .map(|(row, cell)| edited(edit, cell).map_err(|why| reject(row, why)).ok().flatten());
            (columns[*at], types[*at]) = (Arc::new(edited.collect::<StringArray>()) as ArrayRef, ColumnType::String);
            rows.batch = batch_of(columns, text.iter().len())?;
        }
        Action::Filter(test) => {
            let is_number = is_compared_as_time || types[*at].is_numeric();
            let drops = |(row, cell)| {
                matches(test, cell, is_number)
                    .unwrap_or_else(|| (reject(row, "a side of the comparison is not a number"), false).1)
            };
            let dropped: Vec<bool> = text.iter().enumerate().map(drops).collect();
            drop_rows(rows, &dropped)?;
        }
    }
    Ok(())
}

/// A row that is rejected stays, to be counted and saved as such.
fn drop_rows(rows: &mut Rows, dropped: &[bool]) -> Result<()> {
    let stays: Vec<bool> = accepted(dropped.len(), &rows.rejections)
        .iter()
        .zip(dropped)
        .map(|(accepted, dropped)| !(*accepted && *dropped))
        .collect();
    let places: Vec<usize> =
        stays.iter().scan(0, |before, &stays| Some(std::mem::replace(before, *before + usize::from(stays)))).collect();
    rows.rejections.iter_mut().for_each(|rejection| rejection.row = places[rejection.row]);
    rows.batch = arrow::compute::filter_record_batch(&rows.batch, &BooleanArray::from(stays))?;
    rows.filtered += (dropped.len() - rows.batch.num_rows()) as u64;
    Ok(())
}

/// Exactly, where both fit in a decimal: as doubles, long ids would collide.
fn compare_numbers(left: &str, right: &str) -> Option<Ordering> {
    let exact = |text: &str| number::decimal(text.trim().as_bytes(), 38, 18);
    match (exact(left), exact(right)) {
        (Some(left), Some(right)) if left != right || left != 0 => Some(left.cmp(&right)),
        _ => left.trim().parse::<f64>().ok()?.partial_cmp(&right.trim().parse().ok()?),
    }
}

fn matches(test: &Test, cell: Option<&str>, is_number: bool) -> Option<bool> {
    Some(match (test, cell) {
        (Test::Like { pattern, negated }, cell) => cell.is_some_and(|text| pattern.is_match(text)) != *negated,
        (Test::Compare { matching: [Ordering::Equal], value }, None) => value.eq_ignore_ascii_case("null"),
        (Test::Compare { matching: [Ordering::Less, Ordering::Greater], value }, None) => {
            !value.eq_ignore_ascii_case("null")
        }
        (Test::Compare { .. }, None) => false,
        (Test::Compare { matching, value }, Some(_)) if is_number && value.eq_ignore_ascii_case("null") => {
            matching.len() == 2 && !matching.contains(&Ordering::Equal)
        }
        (Test::Compare { matching, value }, Some(text)) if is_number => {
            matching.contains(&compare_numbers(text, value)?)
        }
        (Test::Compare { matching, value }, Some(text)) => {
            matching.contains(&text.encode_utf16().cmp(value.encode_utf16()))
        }
    })
}

fn edited(edit: &Edit, cell: Option<&str>) -> Result<Option<String>, &'static str> {
    let units: Vec<u16> = cell.unwrap_or_default().encode_utf16().collect();
    let span = |start: usize, length: usize| {
        (start <= units.len())
            .then(|| start..units.len().min(start.saturating_add(length)))
            .ok_or("the start lies beyond the end")
    };
    let units = match edit {
        Edit::Substring { .. } | Edit::Replace { .. } if cell.is_none() => return Ok(None),
        Edit::Substring { start, length } => units[span(*start, *length)?].to_vec(),
        Edit::Replace { start, length, text } => {
            let span = span(*start, *length)?;
            [&units[..span.start], &Vec::from_iter(text.encode_utf16()), &units[span.end..]].concat()
        }
        Edit::Pad { length, .. } if units.len() >= *length => units[..*length].to_vec(),
        Edit::Pad { on_left, length, text } => {
            let padding: Vec<u16> = text.encode_utf16().cycle().take(length - units.len()).collect();
            if *on_left { [padding, units].concat() } else { [units, padding].concat() }
        }
        Edit::Digest { is_md5, upper_case } => {
            let text = cell.unwrap_or_default();
            let digest = if *is_md5 { md5::Md5::digest(text).to_vec() } else { sha1::Sha1::digest(text).to_vec() };
            return Ok(Some(if *upper_case { hex::encode_upper(digest) } else { hex::encode(digest) }));
        }
    };
    String::from_utf16(&units).map(Some).map_err(|_| "it would cut a character in two")
}
