//! Columns map by position, so a source that has changed under a job would fill the wrong ones.

use super::destination::Destination;
use crate::datax::{FileWriter, Job, Reader, Writer};
use crate::error::{Error, Result};
use crate::flow::check_width;
use crate::lake::Encoding;
use crate::model::{Column, ColumnType};
use crate::warehouse::Layout;

fn names(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| column.name.to_lowercase()).collect()
}

/// A name that both sides have, in different places. Names that differ may have been changed on purpose.
fn misplaced(left: &[String], right: &[String]) -> Option<(String, usize, usize)> {
    let moved = left.iter().enumerate().filter(|(at, name)| !name.is_empty() && right.get(*at) != Some(name));
    moved
        .filter_map(|(at, name)| Some((name.clone(), at + 1, 1 + right.iter().position(|other| other == name)?)))
        .next()
}

fn drifted(what: String) -> Error {
    Error::invalid(format!("the columns have drifted: {what}"))
        .hint("make the two sides agree, or list the reader's columns; --force loads by position all the same")
}

/// Whether a value could change on the way without its row being rejected.
fn may_change(from: ColumnType, to: ColumnType) -> bool {
    use ColumnType::*;
    match (from, to) {
        (_, String | Varchar(_) | Binary) | (Void, _) | (Float, Double) => false,
        (Decimal(_, from), Decimal(_, to)) => from > to,
        (String | Varchar(_) | Float | Double | Timestamp, _) | (_, Float | Double | Boolean) => from != to,
        _ => false,
    }
}

/// Nobody chose a derived table's types, so nobody has agreed to what they would round or cut.
fn check_types(job: &Job, source: &[Column], target: &[Column]) -> Result<()> {
    let mut pairs = source.iter().zip(target).enumerate().filter(|(at, _)| !job.edits(*at)).map(|(_, pair)| pair);
    pairs.find(|(from, to)| may_change(from.column_type, to.column_type)).map_or(Ok(()), |(from, to)| {
        Err(drifted(format!(
            "`{}` is {} in the source and {} in the target",
            to.name, from.column_type, to.column_type
        )))
    })
}

/// Returns both sides' names, to compare with the next time. `before` has those of the last time.
pub fn check(
    job: &Job,
    source: &[Column],
    target: &[Column],
    before: Option<&(String, String)>,
    force: bool,
) -> Result<(String, String)> {
    let derives = matches!(&job.writer, Writer::Files(writer) if writer.derives_columns);
    let checked = check_names(job, (names(source), names(target)), before, derives, force)
        .and_then(|now| if derives && !force { check_types(job, source, target).map(|()| now) } else { Ok(now) });
    let anew =
        "list the reader's columns, or DROP the table: a derived one's files stay, and the next load defines it anew";
    checked.map_err(|error| if derives { error.hint(anew) } else { error })
}

fn check_names(
    job: &Job,
    (source, target): (Vec<String>, Vec<String>),
    before: Option<&(String, String)>,
    derives: bool,
    force: bool,
) -> Result<(String, String)> {
    let now = (source.join(","), target.join(","));
    if source.is_empty() || target.is_empty() {
        return Ok(now);
    }
    let follows_a_table = match (&job.reader, &job.writer) {
        (_, Writer::Database(writer)) if writer.columns == ["*"] => true,
        (_, Writer::StreamLoad(writer)) if writer.columns == ["*"] => true,
        (Reader::Database(reader), _) => derives || reader.takes_all_columns(),
        (Reader::Files(reader), _) => reader.columns.is_none(),
        (Reader::Stream(_), _) => false,
    };
    let only_in = |side: &str, these: &[String], those: &[String]| {
        let names: Vec<&str> = these.iter().filter(|name| !those.contains(name)).map(String::as_str).collect();
        (!names.is_empty()).then(|| format!("only the {side} has [{}]", names.join(", ")))
    };
    let sides = [only_in("source", &source, &target), only_in("target", &target, &source)];
    let difference = Vec::from_iter(sides.into_iter().flatten()).join(", and ");
    check_width(source.len(), target.len()).map_err(|error| {
        if source[0].is_empty() { error } else { Error { message: format!("{error}: {difference}"), ..error } }
    })?;
    let moved = misplaced(&source, &target)
        .map(|(name, from, to)| format!("`{name}` is column {from} of the source and column {to} of the target"));
    let is_named = |names: &str| names.contains(|letter| letter != ',');
    let has_changed = before.is_some_and(|(old_source, old_target)| {
        is_named(old_source) && is_named(&now.0) && *old_source != now.0 && *old_target == now.1 && source != target
    });
    match moved {
        _ if force => Ok(now),
        Some(moved) if follows_a_table => Err(drifted(moved)),
        None if derives && source != target || follows_a_table && has_changed => Err(drifted(difference)),
        moved => {
            moved.inspect(|moved| tracing::warn!("{moved}"));
            Ok(now)
        }
    }
}

/// The table that the files will be read as.
pub fn check_table(writer: &FileWriter, columns: &[Column], destination: &Destination) -> Result<()> {
    let table = &destination.table;
    let (written, defined) = (names(columns), names(&table.columns));
    let moved = || {
        misplaced(&written, &defined)
            .map(|(name, from, to)| format!("`{name}` is column {from} of the job and column {to} of the table"))
    };
    let problem = match (&writer.encoding, &destination.layout) {
        _ if !names(table.partition_columns())
            .iter()
            .all(|key| destination.partition.iter().any(|(name, _)| name == key)) =>
        {
            Some("the path names none of its partitions".into())
        }
        (_, Layout::Other) => None,
        (Encoding::Parquet(..), Layout::Parquet) => {
            let lacking = written
                .iter()
                .find(|name| !defined.contains(name))
                .zip(defined.iter().find(|name| !written.contains(name)));
            lacking.map(|(extra, lacking)| {
                format!("Parquet is read by name, and the job writes `{extra}` but not `{lacking}`")
            })
        }
        (Encoding::Text { dialect, .. }, Layout::Text { null, .. })
            if writer.derives_columns && dialect.null.as_ref() != Some(null) =>
        {
            Some(format!("its NULL is `{null}`, and the job's nullFormat is another"))
        }
        (Encoding::Text { dialect, .. }, Layout::Text { delimiter, .. })
            if dialect.delimiter == *delimiter || written.len() == 1 =>
        {
            moved()
        }
        (Encoding::Orc(_), Layout::Orc) => moved(),
        _ => Some("its file format or delimiter is another".into()),
    };
    problem.map_or(Ok(()), |problem| {
        Err(Error::invalid(format!("the job does not fit {}: {problem}", table.name))
            .hint("mend one of them, or pass --force"))
    })
}
