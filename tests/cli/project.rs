//! dwtasks.yaml: finding it, its mistakes, and its variables and layers.

use crate::support::{Ran, Sandbox};

#[test]
fn a_mistake_shows_its_line_and_the_nearest_name() {
    let cases = [
        ("layer: {}", "dwtasks.yaml:3", "did you mean `layers`"),
        ("alerts:\n  channels:\n    a: { kind: wecom, webhok: s3cret }", "dwtasks.yaml:5", "did you mean `webhook`"),
        ("alerts:\n  routes:\n  - { levels: [P1], to: [nobody] }", "dwtasks.yaml:5", "`nobody`"),
        ("warehouse: lak", "dwtasks.yaml:3", "did you mean `lake`"),
        ("state: 'mysql://etl:s3cret@[/db'", "dwtasks.yaml:3", "malformed"),
        ("partition: { format: YYYY-MM-dd }", "dwtasks.yaml:3", "use yyyy"),
    ];
    for (settings, place, cause) in cases {
        Sandbox::with_settings(settings).run("classify").exits(2).says(place).says(cause).hides("s3cret");
    }
    let sandbox = Sandbox::empty();
    sandbox.write("dwtasks.yaml", "layers: {}");
    sandbox.run("classify").exits(2).says("timezone");
}

#[test]
fn paths_start_at_the_project_file_wherever_the_task_runs() {
    let (project, elsewhere) = (Sandbox::with_settings("layers: { ods: [sql] }"), Sandbox::empty());
    project.write("sql/make.sql", "CREATE TABLE t (id INT); INSERT INTO t VALUES (1)");
    project.write("rules/t.yaml", "table: t\nrules: [{ unique: id }]");
    let file = project.path("dwtasks.yaml");
    Ran::of(elsewhere.command("ingest-layer ods --date 2024-01-15 --project").arg(&file).spawn().unwrap()).exits(0);
    elsewhere.ok(&format!("DWTASKS_PROJECT={} quality-check rules --date 2024-01-15", file.display()));
    assert!(elsewhere.files("").is_empty());
}

#[test]
fn the_date_becomes_variables() {
    let sandbox = Sandbox::with_settings(
        "partition: { format: yyyyMMdd }\nvariables: { before: { offset: -1d, format: yyyy/MM/dd } }",
    );
    let query =
        "dwtasks sql --format tsv -e \"SELECT '${dt}', '${hour}', '${window_start}', '${window_end}', '${before}'\"";
    assert_eq!(
        sandbox.ok(&format!("{query} --date 2024-03-01T23")).stdout,
        "20240301\t23\t2024-03-01 23:00:00\t2024-03-02 00:00:00\t2024/02/29\n"
    );
    sandbox.run(query).exits(2).says("pass --date");
}

#[test]
fn a_layer_entry_repeats_over_values_and_dates() {
    let sandbox =
        Sandbox::with_settings("layers: { dim: [{ job: add.sql, for_each: { city: [hz, 010] }, params: { n: 1 } }] }");
    sandbox.sql("CREATE TABLE t (n INT) PARTITIONED BY (dt STRING, city STRING)");
    sandbox.write("add.sql", "INSERT OVERWRITE TABLE t PARTITION (dt = '${dt}', city = '${city}') VALUES (${n})");
    sandbox.run("ingest-layer dim --from 2024-01-31 --to 2024-02-01 --param dt=2024-01-31").exits(2);
    sandbox.ok("ingest-layer dim --from 2024-01-31 --to 2024-02-01 --param n=2");
    assert_eq!(
        sandbox.sql("SELECT * FROM t ORDER BY dt, city"),
        ["2|2024-01-31|010", "2|2024-01-31|hz", "2|2024-02-01|010", "2|2024-02-01|hz"]
    );
}
