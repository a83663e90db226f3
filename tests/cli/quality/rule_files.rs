//! What a rule file can say: which rows, which tables, and the terms of each rule.

use super::{NULL, check, check_file, check_on, create, figures, fill, result, results, table_of};
use crate::support::{DATE, Sandbox};

#[test]
fn a_rule_file_may_name_its_own_partition() {
    let sandbox = Sandbox::new();
    sandbox.sql(
        "CREATE TABLE t (v INT) PARTITIONED BY (ds INT, city STRING); INSERT INTO t PARTITION (ds = 20240115, city = '杭州') VALUES (1);
        CREATE TABLE p (v INT) PARTITIONED BY (ds INT); INSERT INTO p PARTITION (ds = 20240102) VALUES (1)",
    );
    check(&sandbox, "unique: v").exits(2).says("not partitioned by `dt`");
    check(&sandbox, "references: { column: v, table: p }\npartition: { column: ds, format: yyyyMMdd }").exits(0);
    check(&sandbox, "unique: v\npartition: { city: 北京 }").exits(3).says("no data in city=北京");
    check_on(&sandbox, "2020-01-01", "unique: v\npartition: {}").exits(0);
}

#[test]
fn an_hourly_date_selects_its_hour_and_its_parents_up_to_it() {
    let sandbox = Sandbox::new();
    let insert = |table, day, hour, value| {
        format!("INSERT INTO {table} PARTITION (dt = '2024-01-{day}', hr = {hour}) VALUES ({value});")
    };
    let tables = ["t", "p"].map(|table| format!("CREATE TABLE {table} (v INT) PARTITIONED BY (dt STRING, hr INT);"));
    let rows = [("t", 15, 10, 1), ("t", 15, 9, 2), ("p", 14, 23, 1), ("p", 15, 3, 3), ("p", 15, 10, 2)];
    sandbox.sql(&(tables.concat() + &rows.map(|(table, day, hour, value)| insert(table, day, hour, value)).concat()));
    let reference = |hour, partition| {
        check_on(
            &sandbox,
            &format!("{DATE}T{hour}"),
            &format!("references: {{ column: v, table: p, partition: {partition} }}"),
        )
    };
    reference("10", "to_date").exits(0);
    reference("09", "to_date").exits(3).says("1 of 1");
    reference("09", "all").exits(0);
    reference("10", "latest").exits(3);
    reference("08", "all").exits(3).says("no data in dt=2024-01-15 in hr=08");
    check_on(&sandbox, "2024-01-15T10", "change: { sql: sum(v), against: last_hour }")
        .exits(3)
        .says("against 2 on 2024-01-15T09");
}

#[test]
fn the_latest_partition_is_the_last_one_up_to_the_date() {
    let sandbox = table_of("v INT", &["2"]);
    create(&sandbox, "p", "v INT");
    [("2024-01-01", "1"), ("2024-01-08", "2"), ("2024-01-16", "3")]
        .iter()
        .for_each(|(date, row)| fill(&sandbox, "p", date, &[row]));
    let rule = "references: { column: v, table: p, partition: latest }";
    check(&sandbox, rule).exits(0);
    fill(&sandbox, "t", DATE, &["1", "2", "3"]);
    check(&sandbox, rule).exits(3).says("2 of 3");
}

#[test]
fn one_file_covers_many_tables() {
    let sandbox = table_of("v INT", &["1"]);
    for (table, row) in [("ods_a", "1"), ("ods_b", NULL)] {
        create(&sandbox, table, "v INT");
        fill(&sandbox, table, DATE, &[row]);
    }
    let file = "rules: [not_null: v]\ntables:\n- ods_*\n- { table: t, rules: [unique: v, unique: v] }\n- { table: t, filter: v > 1, allow_empty: true }";
    check_file(&sandbox, DATE, file).exits(3).says("default.ods_b, not_null v: 1 of 1");
    let shown = |result: &serde_json::Value| {
        format!("{} {}", result["table"].as_str().unwrap(), result["rule"].as_str().unwrap())
    };
    let expected =
        ["ods_a not_null v", "ods_b not_null v", "t not_null v", "t unique v", "t unique v #2", "t not_null v #2"];
    assert_eq!(Vec::from_iter(results(&sandbox).iter().map(shown)), expected.map(|line| format!("default.{line}")));
    check_file(&sandbox, DATE, "tables: [dwd_*]\nrules: [not_null: v]")
        .exits(2)
        .says("rules.yaml:1: `dwd_*` matches no table");
    check_file(&sandbox, DATE, "tables:\n- t\n- { tabel: t }")
        .exits(2)
        .says("rules.yaml:3")
        .says("did you mean `table`");
    check_file(&sandbox, DATE, "tables: [t]").exits(2).says("no rules");
    let ran = check_file(&sandbox, DATE, "tables: [gone, t]\nrules: [not_null: v]").exits(4);
    assert_eq!(ran.figures(["passed", "errored"]), [1, 1]);
}

#[test]
fn a_filter_that_leaves_no_row_passes_only_where_that_is_no_fault() {
    let sandbox = table_of("v INT, at TIMESTAMP", &["1|2024-01-15 23:00:00"]);
    let with_none = |rule: &str| check(&sandbox, &rule.replace("…", "filter: v < 0"));
    with_none("not_null: { column: v, … }").exits(0).says("none meets its filter");
    assert_eq!(with_none("row_count: { max: 0, … }").exits(0).figures(["passed"]), [1]);
    for rule in [
        "row_count: { min: 1, … }",
        "aggregate: { sql: sum(v), min: 0, … }",
        "freshness: { column: at, within: 2h, … }",
    ] {
        with_none(rule).exits(3);
    }
}

#[test]
fn a_tolerance_widens_the_bounds_of_a_figure() {
    let sandbox = table_of("v DECIMAL(9,2), at TIMESTAMP", &["104.99|2024-01-15 21:00:00", "0.01|2024-01-15 08:00:00"]);
    let rules = [
        ("aggregate: { sql: sum(v), max: 100, tolerate: … }", "5%", "4.99"),
        ("row_count: { min: 4, tolerate: … }", "2", "49%"),
        ("freshness: { column: at, within: 2h, tolerate: … }", "50%", "3599"),
        ("aggregate: { sql: min(at), min: '${dt} 09:00:00', tolerate: … }", "3600", "3599"),
        (
            "sql: { figure: 'WITH a AS (SELECT v FROM ${rows} r) SELECT max(v) FROM a', max: 100, tolerate: … }",
            "4.99",
            "4%",
        ),
        ("sql: { failing_rows: 'SELECT * FROM ${rows} r WHERE v > 1', tolerate: … }", "50%", "0"),
    ];
    for (rule, enough, too_little) in rules {
        check(&sandbox, &rule.replace("…", enough)).exits(0);
        check(&sandbox, &rule.replace("…", too_little)).exits(3);
    }
    check(&sandbox, "sql: { figure: SELECT v FROM t, max: 1000 }").exits(2).says("more than one value");
    check(&table_of("v DOUBLE", &["NaN"]), "aggregate: { sql: sum(v), max: 1 }")
        .exits(3)
        .says("neither a finite number");
}

#[test]
fn rules_may_bound_a_spread_or_a_percentile_though_scripts_may_not_compute_one() {
    let sandbox = table_of("v INT", &["2", "4", "4", "4", "5", "5", "7", "9", NULL]);
    for (sql, value) in
        [("stddev(v)", 2.0), ("var_samp(v)", 32.0 / 7.0), ("median(v)", 4.5), ("percentile(v, 0.75)", 5.5)]
    {
        check(
            &sandbox,
            &format!("aggregate: {{ sql: '{sql}', min: 0 }}\n- aggregate: {{ sql: '{sql}', by: dt, min: 2 }}"),
        )
        .exits(0);
        assert!((figures(&sandbox)["value"].as_f64().unwrap() - value).abs() < 1e-9, "{sql}");
        sandbox.try_sql(&format!("SELECT {sql} FROM t")).exits(2);
    }
}

#[test]
fn drift_blocks_until_it_is_waived_and_a_new_column_warns_once() {
    let sandbox = table_of("a INT, b STRING", &["1|x"]);
    let recreate = |columns| {
        sandbox.sql("DROP TABLE t");
        create(&sandbox, "t", columns);
        fill(&sandbox, "t", DATE, &["1|2|3"]);
    };
    check(&sandbox, "schema: { columns: { A: integer, b: varchar } }\n- schema: {}").exits(0);
    check(&sandbox, "schema: { columns: [a], exact: true }").exits(3).says("`b` is not listed");
    recreate("a INT, b STRING, c INT");
    for warned in [1, 0] {
        assert_eq!(check(&sandbox, "schema: {}").exits(0).figures(["warned"]), [warned]);
    }
    recreate("a BIGINT, c INT");
    for _ in 0..2 {
        check(&sandbox, "schema: {}").exits(3).says("`a` is bigint, and was int; `b` is missing");
    }
    sandbox.ok(&format!("quality-check waive schema --date {DATE} --reason planned"));
    check(&sandbox, "schema: {}").exits(0).says("waived by");
    assert_eq!(check(&sandbox, "schema: {}").exits(0).figures(["passed"]), [1]);
}

#[test]
fn keys_beyond_the_memory_allowed_go_to_disk_and_are_still_counted_exactly() {
    let rows: Vec<String> = (0..700_000).map(|row| format!("{0}|order {0}", row % 699_990)).collect();
    let sandbox = table_of("id BIGINT, code STRING", &Vec::from_iter(rows.iter().map(String::as_str)));
    for key in ["id", "[id, code]"] {
        sandbox.write("rules.yaml", format!("table: t\nrules: [unique: {key}]"));
        let line = format!("quality-check rules.yaml --date {DATE} --memory 0 --report report.json");
        sandbox.run(&line).exits(3).says("went to the temporary folder");
        assert_eq!([&figures(&sandbox)["failing"], &figures(&sandbox)["rows_involved"]], [10, 20]);
        assert_eq!(result(&sandbox)["samples"]["rows"][1], result(&sandbox)["samples"]["rows"][0]);
        sandbox.run(&format!("TMPDIR=/nowhere {line}")).says("the temporary folder: No such file");
    }
}

#[test]
fn check_shows_the_sql_and_every_fault_and_connects_to_nothing() {
    let sandbox = table_of("v INT", &[]);
    let preview = |rules: &str| {
        sandbox.write("rules.yaml", format!("table: t\nrules:\n- {rules}"));
        sandbox.run(&format!("quality-check rules.yaml --date {DATE} --check"))
    };
    preview("range: { column: v, min: 1 }").exits(0).says("`v` >= CAST('1' AS int)").says("`dt` = '2024-01-15'");
    preview("not_null: w\n- condition: frob(v)")
        .exits(2)
        .says("rules.yaml:3: default.t has no column `w`")
        .says("rules.yaml:4: the function `frob`");
    sandbox.write(
        "dwtasks.yaml",
        "timezone: UTC\nwarehouse: w\nconnections: { w: { url: 'postgresql://etl@127.0.0.1:1/w' } }",
    );
    let rules = "pattern: { column: v, regex: '^\\d$' }\n- unique: v\n- references: { column: v, table: p, partition: latest }\n- compare: { with: p, key: v }";
    preview(rules).exits(0).says("on PostgreSQL").says("~ E'^[0-9]$'").says("UNION ALL");
    preview("pattern: { column: v, regex: '[' }").exits(2);
}

#[test]
fn the_published_reference_and_schema_are_those_of_the_code() {
    for (flag, file) in [("", "docs/rules.md"), ("--schema", "docs/rules.schema.json")] {
        let printed = Sandbox::empty().ok(&format!("quality-check reference {flag}")).stdout;
        assert!(printed == std::fs::read_to_string(file).unwrap(), "run: quality-check reference {flag} > {file}");
    }
}
