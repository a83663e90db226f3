//! Baselines and waivers.

use super::{check, check_file, check_on, create, figures, fill, result, table_of};
use crate::support::{DATE, Database, Sandbox, Server, on_each_server};

on_each_server!([on_mariadb: MariaDb, on_postgres: Postgres], [a_failed_date_stays_out_of_baselines_until_it_is_waived_or_passes]);

fn day(number: usize) -> String {
    format!("2024-01-{number:02}")
}

fn rows_on(sandbox: &Sandbox, number: usize, rows: usize) {
    fill(sandbox, "t", &day(number), &vec!["1"; rows]);
}

#[test]
fn each_baseline_is_computed_from_earlier_partitions_and_kept_when_they_go() {
    let sandbox = table_of("v INT", &["1"; 30]);
    (1..15).chain([16]).for_each(|number| rows_on(&sandbox, number, number));
    let baselines = || {
        ["yesterday", "same_weekday", "average", "average, days: 2"].map(|against| {
            check(&sandbox, &format!("change: {{ against: {against}, tolerate: 300% }}")).exits(0);
            figures(&sandbox)["baseline"].as_f64().unwrap()
        })
    };
    assert_eq!(baselines(), [14.0, 8.0, 11.0, 13.5]);
    (1..15).for_each(|number| std::fs::remove_dir_all(sandbox.path(format!("lake/t/dt={}", day(number)))).unwrap());
    assert_eq!(baselines(), [14.0, 8.0, 11.0, 13.5]);
    check(&sandbox, "change: { tolerate: 15, direction: drop }").exits(0);
    check(&sandbox, "change: { tolerate: 15, direction: rise }")
        .exits(3)
        .says("it is 30, +114.3% against 14 on 2024-01-14, and must be at most 29");
}

#[test]
fn with_no_history_it_says_so_and_passes_with_a_warning() {
    let sandbox = table_of("v INT", &["1"]);
    rows_on(&sandbox, 16, 9);
    assert_eq!(
        check(&sandbox, "change: { tolerate: 1% }").exits(0).says("there is no history").figures(["warned"]),
        [1]
    );
    rows_on(&sandbox, 14, 9);
    check(&sandbox, "anomaly: {}").exits(0).says("only 1 earlier dates");
}

#[test]
fn a_table_with_no_partitions_has_only_the_history_that_was_stored() {
    let sandbox = Sandbox::new();
    sandbox.sql("CREATE TABLE t (v INT); INSERT INTO t VALUES (1)");
    check_on(&sandbox, &day(14), "change: { tolerate: 50% }").exits(0).says("no history");
    sandbox.sql("INSERT INTO t VALUES (1)");
    check(&sandbox, "change: { name: renamed, tolerate: 50% }").exits(3).says("against 1 on 2024-01-14");
}

#[test]
fn files_of_earlier_dates_are_a_history() {
    let sandbox = Sandbox::empty();
    sandbox.write("in/2024-01-12/a.csv", "v\n5\n");
    sandbox.write("in/2024-01-14/a.csv", "v\n1\n2,3\n");
    sandbox.write("in/2024-01-15/a.csv", "v,w\n50,1\n");
    for date in ["2024-01-12", DATE, "2024-01-12"] {
        check_file(&sandbox, date, "files: in/${dt}\nrules: [schema: {}]").exits(0);
    }
    check_file(&sandbox, DATE, "files: in/${dt}\nrules: [change: { sql: sum(v), tolerate: 9 }]")
        .exits(3)
        .says("against 5 on 2024-01-12")
        .says("2024-01-14 is left out");
}

fn a_failed_date_stays_out_of_baselines_until_it_is_waived_or_passes(server: Server) {
    let sandbox = Sandbox::empty();
    let state = Database::new(server, &sandbox);
    sandbox.settings(&format!("state: '{}'", state.url));
    create(&sandbox, "t", "v INT");
    [(13, 100), (14, 10), (15, 101)].into_iter().for_each(|(number, rows)| rows_on(&sandbox, number, rows));
    let rule = "change: { name: volume, tolerate: 20% }";
    let baseline = |code| (check(&sandbox, rule).exits(code), figures(&sandbox)["baseline"].as_u64().unwrap()).1;
    check_on(&sandbox, &day(14), rule).exits(3);
    assert_eq!(baseline(0), 100);

    sandbox.ok("quality-check waive volume --date 2024-01-14 --reason 春节");
    assert_eq!(baseline(3), 10);
    sandbox.ok("quality-check waive volume --date 2024-01-14 --reason 'not so' --withdraw");
    assert_eq!(baseline(0), 100);
    let listed = sandbox.ok("quality-check waivers").result()["summary"]["waivers"].take();
    assert_eq!([&listed[0]["reason"], &listed[1]["reason"]], ["春节", "not so"]);

    rows_on(&sandbox, 14, 99);
    assert_eq!(baseline(0), 100);
    check_on(&sandbox, &day(14), rule).exits(0);
    assert_eq!(baseline(0), 99);
    rows_on(&sandbox, 14, 98);
    assert_eq!(baseline(0), 98);
    assert_eq!(state.sql("SELECT status FROM dwtasks_findings ORDER BY business_date"), ["passed", "passed"]);
    assert_eq!(
        state.sql("SELECT version FROM dwtasks_findings WHERE business_date = '2024-01-15'"),
        [result(&sandbox)["version"].as_str().unwrap()]
    );
}

#[test]
fn a_lasting_break_never_becomes_the_baseline() {
    let sandbox = table_of("v INT", &[]);
    (1..=20).for_each(|number| rows_on(&sandbox, number, if number <= 8 { 100 } else { 10 }));
    for number in 9..=20 {
        let ran = check_on(
            &sandbox,
            &day(number),
            "change: { tolerate: 10% }\n- change: { against: average, days: 2 }\n- anomaly: { days: 7 }",
        );
        assert_eq!(ran.exits(3).says("against 100 on 2024-01-08").figures(["failed"]), [3]);
    }
}

#[test]
fn a_filter_that_found_nothing_yesterday_is_a_baseline_of_zero() {
    let sandbox = table_of("v INT", &["-1"; 9]);
    rows_on(&sandbox, 14, 9);
    check(&sandbox, "change: { filter: v < 0, tolerate: 5 }").exits(3).says("against 0 on 2024-01-14");
}

#[test]
fn a_waiver_does_not_reach_a_rule_of_the_same_name_in_another_file() {
    let sandbox = table_of("v INT", &["1"]);
    sandbox.write("other.yaml", "table: t\nrules: [row_count: { min: 500 }]");
    check(&sandbox, "row_count: { min: 5 }").exits(3);
    sandbox.ok(&format!("quality-check waive row_count --date {DATE} --reason holiday"));
    assert_eq!(
        sandbox
            .run(&format!("quality-check rules.yaml other.yaml --date {DATE}"))
            .exits(3)
            .figures(["waived", "failed"]),
        [1, 1]
    );
    sandbox.run(&format!("quality-check waive row_count --date {DATE} --reason too")).exits(2).says("several rules");
}

#[test]
fn an_anomaly_is_judged_by_its_weekday() {
    let sandbox = table_of("v INT", &[]);
    // The 6th was a Saturday.
    let usual = |number: usize| {
        if number % 7 == 6 || number.is_multiple_of(7) { 300 + number % 5 } else { 1000 + 7 * (number % 3) }
    };
    (1..=29).for_each(|number| rows_on(&sandbox, number, usual(number)));
    for (number, other) in [(27, 1000), (29, 300)] {
        assert_eq!(check_on(&sandbox, &day(number), "anomaly: count(*)").exits(0).figures(["passed"]), [1]);
        rows_on(&sandbox, number, other);
        check_on(&sandbox, &day(number), "anomaly: count(*)").exits(3).says("as expected from");
        check_on(&sandbox, &day(number), "anomaly: { tolerate: 800 }\n- row_count: { max: 0 }")
            .exits(3)
            .says("1 of 2 rules");
    }
}

#[test]
fn a_waiver_covers_one_rule_on_one_date_and_satisfies_a_sensor() {
    let sandbox = table_of("v INT", &["-1", "-1"]);
    sandbox.settings("sensors: { ready: { all: [{ passed: t }] } }");
    fill(&sandbox, "t", &day(16), &["-1"]);
    let rules = "range: { column: v, min: 0 }\n- unique: v";
    let hint = check(&sandbox, rules).exits(3).result()["error"]["hint"].take();
    let waive = &hint.as_str().unwrap()[hint.as_str().unwrap().find("quality-check waive").unwrap()..];
    sandbox.run(waive).exits(2).says("has to say why");
    sandbox.ok(&waive.replace("WHY", "'refunds are negative'"));
    assert_eq!(check(&sandbox, rules).exits(3).figures(["failed", "waived"]), [1, 1]);
    sandbox.run(&format!("asset-sensor check ready --date {DATE}")).exits(6);
    sandbox
        .run(&format!("quality-check waive 'uniqe v' --date {DATE} --reason x"))
        .exits(2)
        .says("did you mean `unique v`");
    sandbox.ok(&format!("quality-check waive 'unique v' --table default.t --date {DATE} --reason x"));
    assert_eq!(check(&sandbox, rules).exits(0).says("refunds are negative").result()["status"], "warn");
    sandbox.ok(&format!("asset-sensor check ready --date {DATE}"));
    check_on(&sandbox, &day(16), rules).exits(3);

    check_on(&sandbox, &day(17), rules).exits(3).says("no data");
    sandbox.ok("quality-check waive 'has rows' --date 2024-01-17 --reason holiday");
    check_on(&sandbox, &day(17), rules).exits(0);
    check(&sandbox, "range: { column: w, min: 0, name: range v }").exits(2);
}

#[test]
fn without_the_state_database_verdicts_stand_and_drift_cannot_be_judged() {
    let sandbox = table_of("v INT", &["1"]);
    rows_on(&sandbox, 14, 1);
    sandbox.settings("state: 'postgresql://etl@127.0.0.1:1/state'");
    check(&sandbox, "change: {}").exits(0).says("may hold dates that failed");
    check(&sandbox, "range: { column: v, min: 2 }").exits(3);
    check(&sandbox, "schema: {}").exits(5);
}
