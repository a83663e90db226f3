//! The CSV files of columns: an inventory in, labels out.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use super::Judged;
use crate::connect::ListedColumn;
use crate::error::{Error, Result};
use crate::os::files;
use crate::value::spreadsheet_text;

const HEADER: [&str; 6] = ["database", "schema", "table", "column", "data_type", "comment"];
const LABEL_HEADER: [&str; 5] = ["label", "info_type", "confidence", "review", "reason"];
const MAX_BYTES: u64 = 1 << 30;
const MAX_TITLE_ROWS: usize = 20;

/// Where each of `HEADER` is, if this row is the header.
fn positions(row: &StringRecord) -> Option<[Option<usize>; 6]> {
    let found = HEADER.map(|name| row.iter().position(|cell| cell.replace([' ', '-'], "_").eq_ignore_ascii_case(name)));
    (found[2].is_some() && found[3].is_some()).then_some(found)
}

pub fn read(path: &Path) -> Result<Vec<ListedColumn>> {
    parse(&files::read_text_up_to(path, MAX_BYTES)?, &path.display().to_string())
}

fn parse(text: &str, name: &str) -> Result<Vec<ListedColumn>> {
    // The separator is the one under which a row reads as the header.
    let below_header = b",\t;|".iter().find_map(|&separator| {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        let mut rows = reader.into_records();
        let (header, width) =
            rows.by_ref().take(MAX_TITLE_ROWS).flatten().find_map(|row| Some((positions(&row)?, row.len())))?;
        Some((header, width, rows))
    });
    let (header, width, rows) = below_header.ok_or_else(|| {
        Error::invalid(format!("{name} has no header row")).hint(format!("start it with {}", HEADER.join(",")))
    })?;
    for (column, _) in HEADER.iter().zip(header).skip(4).filter(|(_, position)| position.is_none()) {
        tracing::warn!("{name} has no `{column}` column, so labels rest on less evidence");
    }
    let mut entries = Vec::new();
    for row in rows {
        let row = row.map_err(|error| Error::invalid(format!("{name}: {error}")))?;
        let wrong =
            |why: String| Error::invalid(format!("{name}:{}: {why}", row.position().map_or(0, csv::Position::line)));
        let [database, schema, table, column, data_type, comment] =
            header.map(|position| position.and_then(|at| row.get(at)).unwrap_or_default().to_owned());
        if row.iter().all(str::is_empty) || positions(&row).is_some() {
            continue;
        } else if row.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err(wrong(format!("the row has {} fields and the header {width}", row.len()))
                .hint("quote a value that holds the separator"));
        } else if table.is_empty() || column.is_empty() {
            return Err(wrong("the row names no table or no column".into()));
        } else if row.iter().any(|cell| swallows_rows(cell, &database, width)) {
            return Err(wrong("a quote is opened and never closed".into()));
        }
        entries.push(ListedColumn { database, schema, table, column, data_type, comment });
    }
    Ok(entries)
}

/// A stray quote makes the rows after it part of one cell, and their columns would go unlabelled.
fn swallows_rows(cell: &str, database: &str, width: usize) -> bool {
    cell.lines()
        .skip(1)
        .any(|line| line.starts_with(database) && line.matches([',', '\t', ';', '|']).count() + 1 >= width)
}

pub fn write_labels(path: &Path, columns: &[Judged]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(HEADER.iter().chain(&LABEL_HEADER)).map_err(Error::bug)?;
    for Judged { entry, judgement } in columns {
        let given = [&entry.database, &entry.schema, &entry.table, &entry.column, &entry.data_type, &entry.comment]
            .map(String::as_str);
        let (confidence, review) = (judgement.confidence.to_string(), judgement.review.to_string());
        let found = [
            judgement.label.name(),
            judgement.info_type.as_deref().unwrap_or_default(),
            &confidence,
            &review,
            &judgement.reason,
        ];
        writer
            .write_record(given.into_iter().chain(found).map(|cell| spreadsheet_text(cell).into_owned()))
            .map_err(Error::bug)?;
    }
    files::replace(path, &writer.into_inner().map_err(Error::bug)?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_separator_and_title_give_the_same_columns(
            comments in prop::collection::vec("x[a中,;\"|\t\n]{0,4}x", 1..4),
            separator in prop::sample::select(b",\t;|".to_vec()),
            title in prop::sample::select(vec!["", "Columns, January\n\n"]),
        ) {
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(title.as_bytes().to_vec());
            writer.write_record(["Database", "Schema", "TABLE", " column", "Data Type", "comment"]).unwrap();
            comments.iter().for_each(|comment| writer.write_record(["db", "", "t", "c", "decimal(9,2)", comment]).unwrap());
            let entries = parse(std::str::from_utf8(&writer.into_inner().unwrap()).unwrap(), "").unwrap();
            prop_assert!(entries.iter().all(|entry| entry.data_type == "decimal(9,2)"));
            prop_assert_eq!(entries.into_iter().map(|entry| entry.comment).collect::<Vec<_>>(), comments);
        }
    }
}
