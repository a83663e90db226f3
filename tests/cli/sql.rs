//! Scripts on the embedded engine. What queries return is in hive.rs.

use serde_json::{Value, json};

use crate::support::Sandbox;

#[test]
fn a_script_is_refused_whole_with_the_line_at_fault() {
    let cases = [
        ("SELECT 1,\n  get_json_object('{}', '$.a')", "-e:3: the function `get_json_object`"),
        ("SELECT id,\n idd FROM t", "-e:3: there is no column `idd`"),
        ("SELECT id FROM t GROUP BY id WITH ROLLUP", "-e:2:"),
        ("SELECT\n\n'${nope}'", "-e:4: `${nope}` is not defined"),
        ("SELECT * FROM t WHERE\nid = = 1", "-e:3:"),
        ("SELECT 7 div 2", "the operator div is not supported"),
        ("SELECT 1 FROM t WHERE CAST(id AS STRING) = 2024-01-15", "a date without quotes"),
        ("INSERT INTO t VALUES (1, 2)", "1 columns and the INSERT gives 2"),
    ];
    for (statement, message) in cases {
        let sandbox = Sandbox::new();
        sandbox
            .try_sql(&format!("CREATE TABLE t (id INT); -- a comment; with a 'quote\n{statement}"))
            .exits(2)
            .says(message);
        assert_eq!(sandbox.sql("SHOW TABLES"), [""; 0]);
    }
}

#[test]
fn sql_past_the_limits_is_refused_and_below_them_runs() {
    let sandbox = Sandbox::new();
    let run = |sql: String| {
        sandbox.write("big.sql", sql);
        sandbox.run("dwtasks sql --format tsv -f big.sql")
    };
    let nested = |depth| format!("SELECT {}1{}", "abs(".repeat(depth), ")".repeat(depth));
    assert_eq!(run(nested(150)).exits(0).stdout, "1\n");
    run(nested(100_000)).exits(2);
    assert_eq!(run(format!("SELECT 1{}", "+1".repeat(499))).exits(0).stdout, "500\n");
    run(format!("SELECT 1{}", "+1".repeat(100_000))).exits(2);
    run(format!("SELECT {}1{}", "nvl(".repeat(60), ", 0)".repeat(60))).exits(2);
}

#[test]
fn an_overwrite_replaces_one_partition_even_with_nothing() {
    let sandbox = Sandbox::new();
    sandbox.sql(
        "CREATE DATABASE d; USE d; CREATE TABLE t (id INT) PARTITIONED BY (dt STRING) STORED AS PARQUET;
        INSERT INTO t PARTITION (dt = 'a') VALUES (1); INSERT INTO t PARTITION (dt = '../b') VALUES (2);
        INSERT OVERWRITE TABLE t PARTITION (dt = 'a') SELECT id FROM t WHERE id > 2",
    );
    assert_eq!(sandbox.sql("SELECT * FROM d.t; SHOW PARTITIONS d.t"), ["2|../b", "dt=..%2Fb", "dt=a"]);
}

#[test]
fn a_query_that_fails_half_way_leaves_the_table_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.sql("CREATE TABLE t (v STRING); INSERT INTO t VALUES ('old')");
    sandbox.try_sql("INSERT OVERWRITE TABLE t VALUES ('a'), ('b\\nc')").exits(3).says("line break");
    assert_eq!(sandbox.sql("SELECT * FROM t"), ["old"]);
}

#[test]
fn dropping_a_table_takes_its_files_unless_it_is_external() {
    let sandbox = Sandbox::new();
    sandbox.sql(
        "CREATE TABLE managed (v INT); CREATE EXTERNAL TABLE kept (v INT);
        INSERT INTO managed VALUES (1); INSERT INTO kept VALUES (2); DROP TABLE managed; DROP TABLE kept",
    );
    assert_eq!((sandbox.path("lake/managed").exists(), sandbox.lines_in("lake/kept")), (false, vec!["2".into()]));
}

#[test]
fn a_location_cannot_take_in_other_tables_or_files() {
    let sandbox = Sandbox::new();
    sandbox.sql("CREATE TABLE deep (v INT) LOCATION 'a/b'");
    for location in ["/", "ods.db", "a"] {
        sandbox
            .try_sql(&format!("CREATE EXTERNAL TABLE t (v INT) LOCATION '{location}'"))
            .exits(2)
            .says("of the table's own");
    }
    sandbox.write("scripts/etl.sql", "");
    sandbox.try_sql("CREATE TABLE t (v INT) LOCATION '${project_dir}/scripts'").exits(2).says("EXTERNAL");
    sandbox.ingest("scripts").exits(2).says("etl.sql is empty");
}

#[test]
fn files_are_read_as_hive_reads_them() {
    let sandbox = Sandbox::new();
    sandbox.sql("CREATE TABLE t (id INT, v STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'");
    sandbox.write("lake/t/000000_0", "1\t\"a\nx\n3\tc\"\textra\n");
    sandbox.write("lake/t/_SUCCESS", "9\n");
    sandbox.write("lake/t/.000000_0.crc", "9\n");
    assert_eq!(sandbox.sql("SELECT * FROM t"), ["1|\"a", "NULL|NULL", "3|c\""]);
}

#[test]
fn each_format_prints_rows_its_own_way() {
    let sandbox = Sandbox::empty();
    let print = |format: &str| {
        let query = "SELECT 1 AS a, 1.5 AS b, '=x,y' AS c, NULL AS d";
        sandbox.ok(&format!("dwtasks sql --warehouse lake --format {format} -e \"{query}\"")).stdout
    };
    assert_eq!(print("tsv"), "1\t1.5\t=x,y\tNULL\n");
    assert_eq!(print("csv"), "a,b,c,d\n1,1.5,\"'=x,y\",\n");
    let lines: Vec<Value> = print("json").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        [&lines[0], &lines[1]["summary"]["rows"]],
        [&json!({ "a": 1, "b": "1.5", "c": "=x,y", "d": null }), &json!(1)]
    );
    assert!(print("table").contains("=x,y"));
}

#[test]
fn a_definition_in_a_later_format_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("lake/.dwtasks/tables/default/t.json", r#"{ "format": 999, "table": {} }"#);
    sandbox.try_sql("SELECT * FROM t").exits(4).says("upgrade");
}
