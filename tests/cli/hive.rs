//! The engine against answers that real Hive gave, in tests/hive/*.tsv.
//!
//! A line is a statement, and for a query a tab, its types, a tab and its rows; or `ERROR` where Hive fails.
//! To add a case, write its SQL on a new line and run scripts/hive-answers.

use std::path::Path;

use arrow::array::RecordBatch;
use dwtasks::connect::Output;
use dwtasks::engine::Engine;
use dwtasks::error::{Kind, Result};
use dwtasks::hiveql::{Planner, Script};
use dwtasks::model::Column;
use dwtasks::project::{Project, Variables};
use dwtasks::value::cell_text;
use dwtasks::warehouse::LakeCatalog;

use crate::support::Sandbox;

#[derive(Default)]
struct Answer {
    types: Vec<String>,
    rows: Vec<String>,
}

impl Output for Answer {
    fn start(&mut self, columns: &[Column]) -> Result<()> {
        self.types = columns.iter().map(|column| column.column_type.to_string()).collect();
        Ok(())
    }

    fn rows(&mut self, batch: RecordBatch) -> Result<()> {
        for row in 0..batch.num_rows() {
            let cells = batch.columns().iter().map(|column| cell_text(column, row).unwrap().unwrap_or("NULL".into()));
            self.rows.push(cells.collect::<Vec<_>>().join("|").replace('\t', "|"));
        }
        Ok(())
    }
}

/// Rows have an order only where the query asks for one.
fn comparable(sql: &str, answer: &str, expect: Expect) -> String {
    let Some((types, rows)) = answer.strip_suffix(']').and_then(|answer| answer.split_once("\t[")) else {
        return answer.to_owned();
    };
    let cell = |(ty, cell): (&str, &str)| match cell.parse::<f32>() {
        // Java 8 prints some floats with a digit more than they need.
        Ok(value) if ty == "float" => value.to_string(),
        // Hive pads a decimal with zeros unless it is a constant.
        _ if ty.starts_with("decimal") && cell.contains('.') => cell.trim_end_matches('0').trim_end_matches('.').into(),
        _ => cell.to_owned(),
    };
    let row = |row: &str| types.split('|').zip(row.split('|')).map(cell).collect::<Vec<_>>();
    let mut rows: Vec<_> = rows.split(" ; ").map(row).collect();
    if sql.rfind("ORDER BY") <= sql.rfind(')') {
        rows.sort_unstable();
    }
    // Hive narrows the type of what it can work out in advance, as much of a random expression is.
    format!("{} {rows:?}", if expect == Expect::AnswersOrRefusals { "" } else { types })
}

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Answers,
    Refusals,
    AnswersOrRefusals,
}

fn differences(file: &Path, expect: Expect) -> Vec<String> {
    let sandbox = Sandbox::new();
    let catalog = LakeCatalog::of_warehouse(&Project::find(Some(&sandbox.path("")), None).unwrap()).unwrap();
    let engine = Engine::new(catalog.clone(), jiff::tz::TimeZone::UTC).unwrap();
    let ours = |text: &str| -> Result<String> {
        let mut answer = Answer::default();
        for statement in Planner::new(&catalog).plan(Script { name: "", text, variables: &Variables::default() })? {
            engine.run(&statement.action, None, &mut answer)?;
        }
        Ok(if answer.types.is_empty() {
            String::new()
        } else {
            format!("{}\t[{}]", answer.types.join("|"), answer.rows.join(" ; "))
        })
    };
    let text = std::fs::read_to_string(file).unwrap();
    let cases = text.lines().filter(|line| !(line.is_empty() || line.starts_with("--")));
    let difference = |line: &str| {
        let (sql, hives) = line.split_once('\t').unwrap_or((line, ""));
        let is_set_up = hives.is_empty() && sql.starts_with(['C', 'I']) && expect != Expect::Answers;
        let (agrees, ours) = match ours(sql) {
            // Hive's planner crashes on some sound expressions.
            Ok(ours) if hives == "ERROR" => (expect == Expect::AnswersOrRefusals, ours),
            Ok(ours) => (
                comparable(sql, &ours, expect) == comparable(sql, hives, expect)
                    && (expect != Expect::Refusals || is_set_up),
                ours,
            ),
            Err(error) if hives == "ERROR" => (error.kind != Kind::Bug, error.message),
            Err(error) => (error.kind == Kind::Invalid && expect != Expect::Answers && !is_set_up, error.message),
        };
        (!agrees).then(|| format!("{sql}\n  Hive: {hives}\n  ours: {ours}\n"))
    };
    cases.filter_map(difference).collect()
}

#[track_caller]
fn check(files: impl IntoIterator<Item = std::path::PathBuf>, expect: Expect) {
    let found: Vec<Vec<String>> = files.into_iter().map(|file| differences(&file, expect)).collect();
    assert!(
        !found.is_empty() && found.concat().is_empty(),
        "{} differ:\n{}",
        found.concat().len(),
        found.concat().concat()
    );
}

#[test]
fn what_is_let_through_gives_hives_rows_and_types() {
    let files = glob::glob("tests/hive/*.tsv").unwrap().map(Result::unwrap);
    check(files.filter(|file| !(file.ends_with("refused.tsv") || file.ends_with("random.tsv"))), Expect::Answers);
}

#[test]
fn what_would_differ_is_refused() {
    check(["tests/hive/refused.tsv".into()], Expect::Refusals);
}

/// `DWTASKS_TEST_HIVE_CASES` names a larger file of them.
#[test]
fn random_expressions_give_hives_answer_or_none() {
    check(
        [std::env::var("DWTASKS_TEST_HIVE_CASES").unwrap_or("tests/hive/random.tsv".into()).into()],
        Expect::AnswersOrRefusals,
    );
}
