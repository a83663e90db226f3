//! The gate, on the inputs where other tools give a wrong verdict.

use serde_json::json;

use super::{NULL, check, create, figures, fill, table_of};
use crate::support::{DATE, Sandbox};

/// The table `t` with one column `v`, and a NULL on the day before.
fn table(column_type: &str, values: &[&str]) -> Sandbox {
    let sandbox = table_of(&format!("v {column_type}"), values);
    fill(&sandbox, "t", "2024-01-14", &[NULL]);
    sandbox
}

#[test]
fn three_bad_rows_in_a_million_fail() {
    let sandbox = table("INT", &[vec!["1"; 999_997], vec![NULL; 3]].concat());
    check(&sandbox, "not_null: v").exits(3).says("3 of 1000000 rows are NULL");
    for (tolerate, code) in [("3", 0), ("2", 3), ("0.0003%", 0), ("0.00029%", 3)] {
        check(&sandbox, &format!("not_null: {{ column: v, tolerate: {tolerate} }}")).exits(code);
    }
}

#[test]
fn duplicates_are_counted_each_way_by_name() {
    let sandbox = table("STRING", &["a", "a", "b", "b", "b", NULL, NULL]);
    check(&sandbox, "unique: v").exits(3);
    assert_eq!(
        figures(&sandbox),
        json!({ "checked": 5, "failing": 3, "skipped": 2, "repeated_keys": 2, "rows_involved": 5 })
    );
}

#[test]
fn one_wrong_value_counts_once_for_each_row() {
    let sandbox = table("STRING", &["LOST"; 1000]);
    check(&sandbox, "accepted_values: { column: v, values: [PAID, \"it's\"], tolerate: 10 }")
        .exits(3)
        .says("1000 of 1000");
}

#[test]
fn an_empty_or_missing_partition_blocks_unless_allowed() {
    let sandbox = table("INT", &[]);
    check(&sandbox, "not_null: v").exits(3).says("no data in dt=2024-01-15");
    sandbox.run("quality-check rules.yaml --date 2024-01-16").exits(3).says("no data");
    check(&sandbox, "not_null: v\nallow_empty: true").exits(0);
}

#[test]
fn a_rule_that_cannot_run_stops_the_pipeline_and_costs_no_other_its_result() {
    let sandbox = table("INT", &["1"]);
    let ran = check(&sandbox, "not_null: { column: w, severity: warn }\n- condition: frob(v)\n- unique: v");
    assert_eq!(ran.exits(2).says("no column `w`").says("frob").figures(["passed", "errored"]), [1, 2]);
}

#[test]
fn a_rule_file_that_would_check_less_than_it_says_is_refused() {
    let sandbox = table("INT", &["1"]);
    check(&sandbox, "range: { column: v, mni: 5 }").exits(2).says("rules.yaml:3").says("did you mean `min`");
    check(&sandbox, "not_nul: v").exits(2).says("did you mean `not_null`");
    check(&sandbox, "not_null: v\n  unique: v").exits(2).says("an entry has one key");
    check(&sandbox, "row_count: 3").exits(2).says("expected keys and values");
    check(&sandbox, "unique: []").exits(2).says("nothing would be checked");
    check(&sandbox, "range: { column: [v, w], min: 0 }").exits(2).says("rules.yaml:3");
    check(&sandbox, "range: { column: v, min: 5, max: 1 }").exits(2).says("`min` is above `max`");
    check(&sandbox, "not_null: { column: v, tolerate: 0.01 }").exits(2).says("whole number");
    check(&sandbox, "row_count: { min: 1, filter: 'dt >= ${dt}' }").exits(2).says("a date without quotes");
    check(&sandbox, "schema: { filter: v > 0 }").exits(2).says("no effect");
    check(&sandbox, "sql: { failing_rows: SELECT * FROM t, filter: v > 0 }").exits(2).says("no effect");
    check(&sandbox, "sql: { failing_rows: DROP TABLE t }").exits(2).says("SELECT");
    check(&sandbox, "aggregate: { sql: v, min: 0 }").exits(2);
    check(&sandbox, r"pattern: { column: v, regex: '(?=1)' }").exits(2).says("look-around");
    check(&sandbox, "condition: v").exits(2).says("in place of a boolean");
    sandbox.run("quality-check --report rules.yaml other.yaml --date 2024-01-15").exits(2);
    assert!(sandbox.read("rules.yaml").starts_with("table: t"));
    check(&sandbox, "range: { column: v }").exits(2).says("`min` or `max`");
    sandbox.write("none/README", "");
    sandbox.run("quality-check none --date 2024-01-15").exits(2).says("nothing would be checked");
}

#[test]
fn bounds_are_inclusive_and_exact() {
    let sandbox = table("DECIMAL(20,2)", &["0.01", "123456789012345678.99", NULL]);
    check(&sandbox, "range: { column: v, min: 0.01, max: '123456789012345678.99' }\n- row_count: { min: 3, max: 3 }")
        .exits(0);
    assert_eq!(figures(&sandbox)["skipped"], 1);
    check(&sandbox, "range: { column: v, min: 0.011 }").exits(3);
    check(&sandbox, "range: { column: v, max: '123456789012345678.98' }").exits(3);
}

#[test]
fn what_is_no_number_is_in_no_range() {
    check(&table("DOUBLE", &["1", "-0.0", "NaN"]), "range: { column: v, min: 0 }").exits(3).says("1 of 3");
    check(&table("STRING", &["10", "9", "n/a"]), "range: { column: v, max: 10 }").exits(3).says("1 of 3");
    check(&table("STRING", &["9007199254740993"]), "range: { column: v, max: '9007199254740992' }").exits(3);
    check(&table("STRING", &["1", "n/a"]), "condition: v < 5").exits(0).says("NULL in 1 rows whose values are not");
}

#[test]
fn a_column_of_nulls_passes_with_a_warning() {
    let ran = check(&table("STRING", &[NULL]), "range: { column: v, min: 0 }\n- pattern: { column: v, regex: '^1$' }");
    assert_eq!(ran.exits(0).says("checked no row").figures(["warned"]), [2]);
}

#[test]
fn freshness_is_judged_in_the_projects_zone_and_without_future_values() {
    let sandbox = table("TIMESTAMP", &["2024-01-15 15:00:00", "2099-01-01 00:00:00", "2025-01-15 23:00:00"]);
    check(&sandbox, "freshness: { column: v, within: 2h }").exits(3).says("2 values lie in the future");
    assert_eq!(figures(&sandbox)["age_seconds"], 9 * 3600);
    check(&sandbox, "freshness: { column: v, within: 9h }").exits(0);
}

#[test]
fn a_parent_is_looked_for_up_to_the_date_and_null_is_no_orphan() {
    let sandbox = table("BIGINT", &["1", "1", "9007199254740993", NULL]);
    sandbox.sql(
        "CREATE TABLE p (id STRING) PARTITIONED BY (dt STRING);
        INSERT INTO p PARTITION (dt = '2024-01-01') VALUES ('1'), ('1');
        INSERT INTO p PARTITION (dt = '2024-01-15') VALUES ('9007199254740992');
        INSERT INTO p PARTITION (dt = '2024-01-16') VALUES ('9007199254740993')",
    );
    check(&sandbox, "references: { column: v, table: p, key: id }").exits(3).says("1 of 3");
    check(&sandbox, "references: { column: v, table: p, key: id, partition: same }").exits(3).says("3 of 3");
    check(&sandbox, "references: { column: v, table: p, key: id, partition: all }").exits(0);
}

#[test]
fn todays_figure_is_not_in_its_own_baseline() {
    let sandbox = table_of("v INT", &["1"; 125]);
    (1..15).for_each(|day| fill(&sandbox, "t", &format!("2024-01-{day:02}"), &["1"; 100]));
    for _ in 0..2 {
        let ran = check(&sandbox, "anomaly: {}\n- change: { against: average, tolerate: 24% }");
        assert_eq!(ran.exits(3).says("+25.0% against 100").figures(["failed"]), [2]);
    }
}

#[test]
fn a_group_whose_key_is_null_is_judged_too() {
    let sandbox = table_of("city STRING, v INT", &["hz|1", "\\N|6", "\\N|6"]);
    check(&sandbox, "aggregate: { sql: sum(v), by: city, max: 10 }")
        .exits(3)
        .says("1 of 2 groups")
        .says("city=NULL with 12");
    check(&sandbox, "unique: [city, v]").exits(0);
    check(&sandbox, "unique: { columns: [city, v], nulls_equal: true }").exits(3).says("1 of 3");
}

#[test]
fn null_under_a_pattern_is_skipped_and_counted() {
    let sandbox = table("STRING", &["a", NULL]);
    check(&sandbox, "pattern: { column: v, regex: '^a$' }").exits(0);
    assert_eq!(figures(&sandbox), json!({ "checked": 1, "failing": 0, "skipped": 1 }));
}

#[test]
fn a_filter_on_a_reference_is_applied() {
    let sandbox = table("INT", &["1", "-1"]);
    create(&sandbox, "p", "v INT");
    fill(&sandbox, "p", DATE, &["1"]);
    check(&sandbox, "references: { column: v, table: p }").exits(3);
    check(&sandbox, "references: { column: v, table: p, filter: v > 0 }").exits(0);
    check(&sandbox, "references: { column: v, table: p, filter: v > 0, parent_filter: v > 1 }").exits(3).says("1 of 1");
}

#[test]
fn a_crashed_rule_counts_against_the_pass_rate() {
    let ran = check(&table("INT", &["1"]), "not_null: v\n- not_null: w");
    assert_eq!(ran.exits(2).result()["summary"]["pass_rate"], 50.0);
}

#[test]
fn a_join_that_multiplies_lines_by_payments_is_caught() {
    let sandbox = Sandbox::new();
    sandbox.sql(
        "CREATE TABLE lines (id INT, amount INT); INSERT INTO lines VALUES (1, 60), (1, 40);
        CREATE TABLE payments (id INT, paid INT, status STRING); INSERT INTO payments VALUES (1, 100, 'FAILED'), (1, 100, 'OK');
        CREATE TABLE t (ordered BIGINT, paid BIGINT);
        INSERT INTO t SELECT sum(amount), sum(paid) FROM lines l JOIN payments p ON l.id = p.id",
    );
    let rules = "reconcile: { with: lines, figures: { sum(ordered): sum(amount) } }
- reconcile: { with: { table: payments, filter: status = 'OK' }, figures: sum(paid) }";
    check(&sandbox, rules).exits(3).says("is 200 here and 100").says("is 400 here and 100");
}
