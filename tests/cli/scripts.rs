//! The order of a layer's scripts, backfills and zipper tables, on the embedded engine.

use serde_json::json;

use crate::support::{Ran, Sandbox, file_reader, file_writer, job};

const BACKFILL: &str = "ingest-layer layer --from 2024-01-14 --to 2024-01-16";

fn with_tables(tables: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let create = |table: &&str| format!("CREATE TABLE {table} (n INT) PARTITIONED BY (dt STRING);");
    sandbox.sql(&tables.iter().map(create).collect::<String>());
    sandbox
}

fn copy(verb: &str, target: &str, source: &str) -> String {
    format!(
        "INSERT {verb} TABLE {target} PARTITION (dt = '${{dt}}') SELECT n + 1 FROM {source} WHERE dt = '${{dt}}';\n"
    )
}

/// `date step status`
fn steps(sandbox: &Sandbox, command: &str, code: i32) -> Vec<String> {
    sandbox.run(&format!("{command} --report report.json")).exits(code);
    let report: serde_json::Value = serde_json::from_str(&sandbox.read("report.json")).unwrap();
    let line = |step: &serde_json::Value| ["date", "step", "status"].map(|key| step[key].as_str().unwrap()).join(" ");
    report["details"]["steps"].as_array().unwrap().iter().map(|step| line(step)[8..].replace("layer/", "")).collect()
}

#[test]
fn scripts_run_after_those_that_write_what_they_read() {
    let sandbox = with_tables(&["a", "b", "c"]);
    sandbox.write("layer/1.sql", copy("OVERWRITE", "c", "b") + &copy("OVERWRITE", "d", "c"));
    sandbox.write("layer/2.sql", copy("OVERWRITE", "b", "a"));
    sandbox.write("layer/3.sql", "INSERT OVERWRITE TABLE a PARTITION (dt = '${dt}') VALUES (${first})");
    sandbox.write("layer/4.sql", "CREATE TABLE IF NOT EXISTS d (n INT) PARTITIONED BY (dt STRING)");
    for jobs in [1, 4] {
        sandbox.ingest(&format!("layer --jobs {jobs} --param first={jobs}0")).exits(0);
        assert_eq!(sandbox.sql("SELECT n FROM d"), [format!("{jobs}3")]);
    }
    let planned = steps(&sandbox, "ingest-layer layer --date 2024-01-15 --check --param first=1", 0);
    assert_eq!(planned, ["15 3.sql planned", "15 2.sql planned", "15 4.sql planned", "15 1.sql planned"]);
}

/// Its last statement fails on a date for which `gate` has two rows.
fn failing_backfill() -> Sandbox {
    let sandbox = with_tables(&["source", "a", "b", "gate"]);
    for day in 14..=16 {
        sandbox.sql(&format!("INSERT INTO source PARTITION (dt = '2024-01-{day}') VALUES ({day})"));
    }
    sandbox.sql("INSERT INTO gate PARTITION (dt = '2024-01-15') VALUES (1), (2)");
    sandbox.write("in/rows", "1\n");
    let load = job(file_reader("in"), file_writer("out/${dt}", "id bigint")).writing(json!({ "writeMode": "append" }));
    load.save(&sandbox);
    sandbox.write("layer/0.json", sandbox.read("job.json"));
    let gated =
        "INSERT OVERWRITE TABLE b PARTITION (dt = '${dt}') SELECT (SELECT n FROM gate WHERE dt = '${dt}') FROM a";
    sandbox.write("layer/1.sql", copy("INTO", "a", "source") + gated);
    let first = steps(&sandbox, BACKFILL, 3);
    assert_eq!(first[2..], ["14 1.sql:2 done", "15 0.json done", "15 1.sql:1 done", "15 1.sql:2 failed"]);
    sandbox.sql("INSERT OVERWRITE TABLE gate PARTITION (dt = '2024-01-15') VALUES (1)");
    sandbox
}

#[test]
fn a_backfill_resumes_at_the_statement_that_failed() {
    let sandbox = failing_backfill();
    let second = steps(&sandbox, BACKFILL, 0);
    assert_eq!(second[..4], ["15 0.json skipped", "15 1.sql:1 skipped", "15 1.sql:2 done", "16 0.json done"]);
    assert_eq!(sandbox.sql("SELECT n FROM a ORDER BY n"), ["15", "16", "17"]);
    assert_eq!(sandbox.lines_in("out"), ["1"; 3]);
    let third = steps(&sandbox, &format!("{BACKFILL} --rerun replace --force"), 0);
    assert!(third.len() == 9 && third.iter().all(|step| step.ends_with("done")), "{third:?}");
}

#[test]
fn a_resumed_backfill_runs_an_edited_script_and_those_after_it() {
    let sandbox = with_tables(&["a", "b", "c", "gate"]);
    sandbox.sql("INSERT INTO gate PARTITION (dt = '2024-01-14') VALUES (1), (2)");
    let first = |n| format!("INSERT OVERWRITE TABLE a PARTITION (dt = '${{dt}}') VALUES ({n})");
    sandbox.write("layer/1.sql", first(10));
    sandbox.write("layer/2.sql", copy("OVERWRITE", "b", "a"));
    let gated = "WHERE 1 = (SELECT n FROM gate) AND";
    sandbox.write("layer/3.sql", copy("OVERWRITE", "c", "b").replace("WHERE", gated));
    sandbox.run(BACKFILL).exits(3);
    sandbox.write("layer/1.sql", first(20));
    sandbox.sql("INSERT OVERWRITE TABLE gate PARTITION (dt = '2024-01-14') VALUES (1)");
    sandbox.ok(BACKFILL);
    assert_eq!(sandbox.sql("SELECT n FROM c"), ["22"; 3]);
}

#[test]
fn a_date_pattern_with_minutes_for_its_month_is_refused() {
    let sandbox = Sandbox::new();
    let project = sandbox.read("dwtasks.yaml");
    for setting in ["partition: {format: yyyy-mm-dd}", "variables: {month: {format: yyyymm}}"] {
        sandbox.write("dwtasks.yaml", format!("{project}\n{setting}\n"));
        sandbox.run("dwtasks sql -e 'SELECT 1'").exits(2).says("and no month");
    }
}

#[test]
fn a_backfill_can_start_over() {
    let steps = steps(&failing_backfill(), &format!("{BACKFILL} --restart --rerun replace --force"), 0);
    assert!(steps.len() == 9 && steps.iter().all(|step| step.ends_with("done")), "{steps:?}");
}

#[test]
fn a_resumed_backfill_refills_a_scratch_table_that_the_night_has_used() {
    let sandbox = with_tables(&["t", "gate"]);
    sandbox.sql("CREATE TABLE tmp (n INT); INSERT INTO gate PARTITION (dt = '2024-01-15') VALUES (1), (2)");
    sandbox.write("layer/1.sql", "INSERT OVERWRITE TABLE tmp SELECT day('${dt}')");
    let gated = "SELECT n + nvl((SELECT n FROM gate WHERE dt = '${dt}'), 0) FROM tmp";
    sandbox.write("layer/2.sql", format!("INSERT OVERWRITE TABLE t PARTITION (dt = '${{dt}}') {gated}"));
    sandbox.run(BACKFILL).exits(3);
    sandbox.ok("ingest-layer layer --date 2024-01-20");
    sandbox.sql("INSERT OVERWRITE TABLE gate PARTITION (dt = '2024-01-15') VALUES (0)");
    sandbox.ok(BACKFILL);
    assert_eq!(sandbox.sql("SELECT n FROM t ORDER BY dt"), ["14", "15", "16", "20"]);
}

#[test]
fn a_parameter_of_a_sourced_file_tells_two_runs_apart() {
    let sandbox = zipper("source inner.hql");
    sandbox.write("inner.hql", "INSERT OVERWRITE TABLE t SELECT n + ${amount} FROM t");
    for amount in [1, 10, 10] {
        sandbox.ingest(&format!("zip.sql --param amount={amount}")).exits(0);
    }
    assert_eq!(sandbox.sql("SELECT * FROM t"), ["11"]);
}

#[test]
fn a_loop_around_the_hive_form_is_no_retry_and_its_retry_goes_on_where_it_ended() {
    let sandbox = zipper("");
    let airflow = "AIRFLOW_CTX_DAG_ID=d AIRFLOW_CTX_DAG_RUN_ID=r AIRFLOW_CTX_TASK_ID=t AIRFLOW_CTX_TRY_NUMBER";
    for try_number in [1, 1, 2, 2, 2] {
        sandbox.ok(&format!("{airflow}={try_number} ingest-layer hive -e '{DIRECT}'"));
    }
    assert_eq!(sandbox.sql("SELECT * FROM t"), ["3"]);
}

fn zipper(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sql("CREATE TABLE t (n INT); CREATE TABLE tmp (n INT); INSERT INTO t VALUES (0)");
    sandbox.write("zip.sql", script);
    sandbox
}

const DIRECT: &str = "INSERT OVERWRITE TABLE t SELECT n + 1 FROM t";

#[test]
fn a_script_that_reads_its_own_target_runs_once_for_a_date_unless_forced() {
    for script in [DIRECT, "INSERT OVERWRITE TABLE tmp SELECT n + 1 FROM t; INSERT OVERWRITE TABLE t SELECT * FROM tmp"]
    {
        let sandbox = zipper(script);
        sandbox.ingest("zip.sql").exits(0).hides("WARN");
        sandbox.write("zip.sql", format!("-- edited\n{}", script.replace("n + 1", "1 + n")));
        sandbox.ingest("zip.sql").exits(0).says("not run again").says("--force");
        assert_eq!(sandbox.sql("SELECT * FROM t"), ["1"]);
        sandbox.ingest("zip.sql --force").exits(0);
        sandbox.ok("ingest-layer zip.sql --from 2024-01-15 --to 2024-01-16");
        assert_eq!(sandbox.sql("SELECT * FROM t"), ["3"]);
    }
}

#[test]
fn a_zipper_that_is_killed_at_any_point_is_applied_once() {
    for point in ["sent", "staged", "swapped", "answered"] {
        let sandbox = zipper(DIRECT);
        sandbox.run(&format!("DWTASKS_FAULT=kill:{point} ingest-layer zip.sql --date 2024-01-15")).exits(-9);
        sandbox.ingest("zip.sql").exits(0);
        assert_eq!(sandbox.sql("SELECT * FROM t"), ["1"], "{point}");
    }
}

#[test]
fn the_hive_form_needs_no_server_and_reads_standard_input() {
    let sandbox = Sandbox::empty();
    sandbox
        .write("init.hql", "\u{feff}CREATE DATABASE IF NOT EXISTS d;\r\nCREATE TABLE IF NOT EXISTS d.t (n INT);\r\n");
    sandbox.write("in", "INSERT INTO d.t VALUES (${n}), (NULL);\nSELECT n, 'a' FROM d.t");
    let mut command =
        sandbox.command("ingest-layer hive --warehouse lake -i init.hql -d n=7 -hiveconf hive.cli.print.header=true");
    let ran = Ran::of(command.stdin(std::fs::File::open(sandbox.path("in")).unwrap()).spawn().unwrap()).exits(0);
    assert_eq!(ran.stdout, "n\t_c1\n7\ta\nNULL\ta\n");
    ran.says("OK\n").says("Fetched: 2 row(s)");
    sandbox.write("again.hql", "source again.hql; source again.hql");
    for (script, cause) in
        [("-e 'SELECT ${unset}'", "unset"), ("-e '!ls'", "shell"), ("-f again.hql", "deep"), ("-e ''", "empty")]
    {
        assert_eq!(
            sandbox.run(&format!("ingest-layer hive --warehouse lake {script}")).exits(2).says(cause).stdout,
            ""
        );
    }
}
