//! The gate. tests/test_rules_everywhere.py holds its verdicts to be the same on every engine.

mod files;
mod history;
mod known_faults;
mod outputs;
mod reconciling;
mod rule_files;
mod suggest;

use serde_json::Value;

use crate::support::{DATE, Ran, Sandbox};

const NULL: &str = "\\N";

/// The table `t` with these columns, and these rows in the date's partition. `|` stands between fields.
fn table_of(columns: &str, rows: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    create(&sandbox, "t", columns);
    fill(&sandbox, "t", DATE, rows);
    sandbox
}

fn create(sandbox: &Sandbox, table: &str, columns: &str) {
    sandbox.sql(&format!(
        "CREATE TABLE {table} ({columns}) PARTITIONED BY (dt STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'"
    ));
}

fn fill(sandbox: &Sandbox, table: &str, date: &str, rows: &[&str]) {
    sandbox
        .write(&format!("lake/{table}/dt={date}/rows"), rows.iter().map(|row| format!("{row}\n")).collect::<String>());
}

fn check(sandbox: &Sandbox, rules: &str) -> Ran {
    check_on(sandbox, DATE, rules)
}

fn check_on(sandbox: &Sandbox, date: &str, rules: &str) -> Ran {
    check_file(sandbox, date, &format!("table: t\nrules:\n- {rules}\n"))
}

fn check_file(sandbox: &Sandbox, date: &str, file: &str) -> Ran {
    sandbox.write("rules.yaml", file);
    sandbox.run(&format!("quality-check rules.yaml --date {date} --report report.json"))
}

/// The first rule's, from the last check.
fn result(sandbox: &Sandbox) -> Value {
    results(sandbox).remove(0)
}

fn results(sandbox: &Sandbox) -> Vec<Value> {
    serde_json::from_value(
        serde_json::from_str::<Value>(&sandbox.read("report.json")).unwrap()["details"]["rules"].take(),
    )
    .unwrap()
}

fn figures(sandbox: &Sandbox) -> Value {
    result(sandbox)["figures"].take()
}
