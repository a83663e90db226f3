//! What the gate keeps in the state database: each rule's finding, the figures of baselines, and verdicts for sensors.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::ToSpan;
use serde_json::json;

use super::gate::Judged;
use super::report::{Status, TrendPoint};
use super::waivers;
use crate::connect::{Database, Param, params};
use crate::error::Result;
use crate::os::digest;
use crate::project::BusinessDate;
use crate::state::State;
use crate::task::Context;
use crate::warehouse::verdicts;

const ROWS_AT_ONCE: usize = 200;
/// How many dates a chart goes back.
const TREND_DATES: i64 = 56;

fn replace(database: &mut dyn Database, table: &str, rows: &[Vec<String>], now: i64) -> Result<()> {
    for rows in rows.chunks(ROWS_AT_ONCE) {
        let places = vec![format!("({}?)", "?, ".repeat(rows[0].len())); rows.len()].join(", ");
        let cells: Vec<Param> = rows.iter().flat_map(|row| row.iter().map(Param::from).chain([now.into()])).collect();
        database.run(&format!("REPLACE INTO {table} VALUES {places}"), &cells)?;
    }
    Ok(())
}

/// All in one transaction, since each would wait for the disk.
pub fn save(Context { state, run, .. }: &Context, date: BusinessDate, all: &[Judged]) -> Result<()> {
    let (now, day) = (state.now()?, date.to_string());
    let (mut findings, mut figures) = (Vec::new(), BTreeMap::new());
    for judged in all {
        for result in &judged.results {
            let finding = json!({ "message": result.message, "point": result.point }).to_string();
            let (keys, version) = (
                [&judged.table, &judged.entry].map(|name| digest([name])),
                result.version.as_deref().unwrap_or_default(),
            );
            let cells = [
                &keys[0],
                &day,
                &keys[1],
                &result.id,
                &result.table,
                &result.rule,
                result.status.name(),
                &finding,
                version,
                run.as_str(),
            ];
            findings.push(cells.map(str::to_owned).to_vec());
        }
        for kept in &judged.kept {
            let key = [kept.key.clone(), kept.date.map(|date| date.to_string()).unwrap_or_default()];
            figures.insert(key.clone(), [key, [kept.figure.clone(), kept.version.clone()]].concat());
        }
    }
    let write = |database: &mut dyn Database| {
        for judged in all {
            let keys = [&judged.table, &judged.entry].map(|name| digest([name]));
            // By their whole key: on MySQL, deleting a range that is empty would lock out other gates' rows.
            let of_entry = "FROM dwtasks_findings WHERE table_key = ? AND business_date = ? AND entry_key = ?";
            for old in database.fetch(&format!("SELECT rule_key {of_entry}"), params![&keys[0], &day, &keys[1]])? {
                if !judged.results.iter().any(|result| result.id == old.text(0)) {
                    database.run(
                        &format!("DELETE {of_entry} AND rule_key = ?"),
                        params![&keys[0], &day, &keys[1], old.text(0)],
                    )?;
                }
            }
            if let Some(table) = &judged.warehouse_table {
                let verdict = verdicts::Judged { table, date, version: judged.version.as_deref().unwrap_or_default() };
                verdict.record(
                    database,
                    &judged.entry,
                    !judged.results.iter().any(|result| result.status.blocks()),
                    run,
                )?;
            }
        }
        let columns = "(table_key, business_date, entry_key, rule_key, table_name, rule_name, status, finding, version, run_id, recorded_at)";
        replace(database, &format!("dwtasks_findings {columns}"), &findings, now)?;
        replace(
            database,
            "dwtasks_figures (figure_key, business_date, figure, version, recorded_at)",
            &Vec::from_iter(figures.values().cloned()),
            now,
        )
    };
    // Gates that end together may deadlock, and the server then turns one away.
    state.transaction(write).or_else(|_| state.transaction(write))
}

/// The dates from the first to before the second on which a rule of the table errored, or failed and was not waived.
pub fn failed_dates(state: &State, table: &str, [from, until]: &[String; 2]) -> Result<HashSet<String>> {
    let sql = "SELECT business_date, status, rule_key FROM dwtasks_findings \
               WHERE table_key = ? AND business_date >= ? AND business_date < ? AND status IN (?, ?)";
    let (mut failed, mut waived) = (HashSet::new(), HashMap::new());
    for row in
        state.fetch(sql, params![&digest([table]), from, until, Status::Failed.name(), Status::Errored.name()])?
    {
        if !waived.contains_key(row.text(0)) {
            waived.insert(row.text(0).to_owned(), waivers::in_force(state, row.text(0).parse()?)?);
        }
        if row.text(1) == Status::Errored.name() || !waived[row.text(0)].contains_key(row.text(2)) {
            failed.insert(row.text(0).to_owned());
        }
    }
    Ok(failed)
}

/// By rule, what was found on the dates before this one.
pub fn trends(state: &State, table: &str, date: BusinessDate) -> Result<HashMap<String, Vec<TrendPoint>>> {
    let since = date.shifted(if date.is_hourly() { (-TREND_DATES).hours() } else { (-TREND_DATES).days() });
    let sql = "SELECT rule_key, finding FROM dwtasks_findings WHERE table_key = ? AND business_date >= ? AND business_date < ?";
    let mut trends = HashMap::<_, Vec<_>>::new();
    for row in state.fetch(sql, params![&digest([table]), &since.to_string(), &date.to_string()])? {
        let point = serde_json::from_value::<TrendPoint>(
            serde_json::from_str::<serde_json::Value>(row.text(1))?["point"].take(),
        );
        trends
            .entry(row.text(0).to_owned())
            .or_default()
            .extend(point.ok().filter(|point| point.date.is_hourly() == date.is_hourly()));
    }
    Ok(trends)
}
