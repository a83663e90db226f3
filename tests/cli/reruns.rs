//! Running a job again: what is refused, what is kept, and `dwtasks restore`.

use serde_json::json;

use crate::support::{Database, Sandbox, Server, file_reader, file_writer, job, text_writer};

fn source(sandbox: &Sandbox, value: &str) {
    sandbox.write("in/rows", format!("{value}\n"));
}

#[test]
fn a_second_append_waits_for_the_user_to_choose() {
    let sandbox = Sandbox::new();
    source(&sandbox, "a");
    job(file_reader("in"), file_writer("out", "v string"))
        .writing(json!({ "writeMode": "append" }))
        .run(&sandbox)
        .exits(0);
    sandbox.ok("ingest-layer job.json --date 2024-01-16");
    source(&sandbox, "b");
    sandbox.ingest("job.json").exits(2).says("--rerun replace");
    sandbox.ingest("job.json --rerun add").exits(0);
    assert_eq!(sandbox.lines_in("out"), ["a", "a", "b"]);
    sandbox.ingest("job.json --rerun replace").exits(0);
    assert_eq!(sandbox.lines_in("out"), ["a", "b"]);
}

#[test]
fn only_a_pre_sql_that_deletes_lets_an_insert_be_repeated() {
    let sandbox = Sandbox::new();
    let database = Database::new(Server::Sqlite, &sandbox);
    database.sql("CREATE TABLE t (v TEXT);\nCREATE TABLE log (is_deleted INT)");
    source(&sandbox, "a");
    let load = |sql: &str| job(file_reader("in"), database.writer("t")).writing(json!({ "preSql": [sql] }));
    load("UPDATE log SET is_deleted = 1").save(&sandbox);
    (0..2).for_each(|_| drop(sandbox.ingest("job.json --run-key night").exits(0)));
    sandbox.ingest("job.json").exits(2).says("--rerun add");
    assert_eq!(database.sql("SELECT * FROM t"), ["a"]);
    load("UPDATE log SET is_deleted = 1; delete FROM t").run(&sandbox).exits(0);
    assert_eq!(database.sql("SELECT * FROM t"), ["a"]);
}

#[test]
fn the_datax_form_appends_with_a_warning_unless_it_is_a_retry() {
    let sandbox = Sandbox::new();
    source(&sandbox, "a");
    job(file_reader("in"), file_writer("out", "v string")).writing(json!({ "writeMode": "append" })).save(&sandbox);
    (0..2).for_each(|_| {
        drop(sandbox.ok("ingest-layer datax -p -Dsystem.workflow.instance.id=7 job.json").hides("twice"))
    });
    assert_eq!(sandbox.lines_in("out"), ["a"]);
    sandbox.ok("ingest-layer datax job.json").says("twice");
    assert_eq!(sandbox.lines_in("out"), ["a", "a"]);
}

#[test]
fn an_older_snapshot_is_overwritten_only_by_force() {
    let sandbox = Sandbox::new();
    source(&sandbox, "monday");
    job(file_reader("in"), file_writer("out/dt=${dt}", "v string")).run(&sandbox).exits(0);
    sandbox.ingest("job.json").exits(0);
    source(&sandbox, "wednesday");
    sandbox.ok("ingest-layer job.json --date 2024-01-17");
    sandbox.ingest("job.json").exits(2).says("ignores the date");
    assert_eq!(sandbox.lines_in("out/dt=2024-01-15"), ["monday"]);
    sandbox.ingest("job.json --force").exits(0);

    // DataX wrote this one last week, so the state database knows nothing of it.
    sandbox.write("out/dt=2024-02-01/data__old", "old\n");
    let last_week = std::time::SystemTime::now() - std::time::Duration::from_hours(7 * 24);
    std::fs::File::open(sandbox.path("out/dt=2024-02-01/data__old")).unwrap().set_modified(last_week).unwrap();
    sandbox.run("ingest-layer job.json --date 2024-02-01").exits(2).says("ignores the date");
}

#[test]
fn an_hour_goes_into_its_own_partition_and_never_over_its_day() {
    let sandbox = Sandbox::new();
    let database = Database::new(Server::Sqlite, &sandbox);
    database.sql("CREATE TABLE t (at TEXT);\nINSERT INTO t VALUES ('2024-01-15 03:59:59'), ('2024-01-15 04:00:00')");
    let load = |path| {
        job(database.reader("t"), file_writer(path, "at string"))
            .reading(json!({ "where": "at >= '${window_start}' AND at < '${window_end}'" }))
    };
    load("daily/dt=${dt}").run(&sandbox).exits(0);
    sandbox.run("ingest-layer job.json --date 2024-01-15T03").exits(2).says("whole day");
    load("hourly/dt=${dt}/hour=${hour}").save(&sandbox);
    sandbox.ok("ingest-layer job.json --from 2024-01-15T03 --to 2024-01-15T04");
    assert_eq!(
        (sandbox.lines_in("daily").len(), sandbox.lines_in("hourly/dt=2024-01-15/hour=03")),
        (2, vec!["2024-01-15 03:59:59".into()])
    );
}

#[test]
fn a_column_that_the_source_has_swapped_for_another_stops_the_load() {
    let sandbox = Sandbox::new();
    let database = Database::new(Server::Sqlite, &sandbox);
    database.numbers(1);
    job(database.reader("numbers"), file_writer("out", "number int; name string")).run(&sandbox).exits(0);
    database.sql("ALTER TABLE numbers RENAME label TO phone");
    sandbox.ingest("job.json").exits(2).says("drifted");
    sandbox.ingest("job.json --force").exits(0);
    sandbox.ingest("job.json").exits(0);
}

#[test]
fn a_job_that_does_not_fit_its_table_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.sql("CREATE TABLE t (amount INT) PARTITIONED BY (dt STRING) STORED AS PARQUET");
    source(&sandbox, "1");
    let load = |path, columns, format| {
        job(file_reader("in"), file_writer(path, columns)).writing(json!({ "fileType": format })).run(&sandbox)
    };
    load("lake/t/dt=1", "total int", "parquet").exits(2).says("writes `total` but not `amount`");
    load("lake/t", "amount int", "parquet").exits(2).says("none of its partitions");
    load("lake/t/dt=1", "amount int", "text").exits(2).says("file format");
}

#[test]
fn restore_brings_back_a_jobs_files_and_can_itself_be_undone() {
    for writer in [file_writer("out", "v string"), text_writer("out")] {
        let sandbox = Sandbox::new();
        for value in ["first", "second", "third"] {
            source(&sandbox, value);
            job(file_reader("in"), writer.clone()).run(&sandbox).exits(0);
        }
        sandbox.write("out/other__job", "theirs\n");
        assert_eq!(
            sandbox.ok("dwtasks restore out --list").result()["summary"]["versions"].as_array().unwrap().len(),
            2
        );
        for (command, expected) in [("job.json --back 2", ["first", "theirs"]), ("out", ["theirs", "third"])] {
            sandbox.ok(&format!("dwtasks restore {command}"));
            assert_eq!(sandbox.lines_in("out"), expected);
        }
        sandbox.ingest("job.json").exits(0);
        assert_eq!(sandbox.lines_in("out"), ["theirs", "third"]);
    }
}

#[test]
fn replaced_files_go_when_their_time_is_up_even_if_their_partition_is_never_written_again() {
    let sandbox = Sandbox::with_settings("ingest: { keep_replaced: 3s }");
    let overwrite = |day: &str, value: u8| {
        sandbox.sql(&format!("INSERT OVERWRITE TABLE t PARTITION (dt = '{day}') VALUES ({value})"))
    };
    sandbox.sql("CREATE TABLE t (v INT) PARTITIONED BY (dt STRING)");
    overwrite("2024-01-15", 1);
    overwrite("2024-01-15", 2);
    sandbox.ok("dwtasks restore t --date 2024-01-15");
    assert_eq!(sandbox.sql("SELECT v FROM t"), ["1"]);
    std::thread::sleep(std::time::Duration::from_secs(3));
    overwrite("2024-01-16", 3);
    sandbox.run("dwtasks restore t --date 2024-01-15").exits(4).says("0 replaced versions");
    assert!(sandbox.files("lake/t/.dwtasks/replaced").is_empty());
}

#[test]
fn jobs_start_by_priority() {
    let sandbox = Sandbox::with_settings(
        "layers: { ods: [a.json, { job: b.json, priority: 5 }, { job: c.json, priority: -1 }, d.json] }",
    );
    for name in ["a", "b", "c", "d"] {
        let reader =
            json!({ "name": "streamreader", "parameter": { "sliceRecordCount": 1, "column": [{ "value": name }] } });
        job(reader, json!({ "name": "streamwriter" })).save_as(&sandbox, &format!("{name}.json"));
    }
    assert!(sandbox.ingest("ods").exits(0).stdout.starts_with("b\na\nd\nc\n"));
}
