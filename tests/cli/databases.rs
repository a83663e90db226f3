//! DataX jobs that read and write databases.

use serde_json::json;

use crate::support::{Database, Sandbox, Server, file_reader, file_writer, job, on_each_server};

on_each_server!([on_mariadb: MariaDb, on_mysql: MySql, on_postgres: Postgres], [
    a_split_table_gives_each_row_once,
    values_go_out_and_come_back_unchanged,
    a_value_that_would_break_a_text_row_is_rejected,
    a_wrong_query_leaves_the_partition_as_it_was,
    a_failed_export_undoes_its_pre_sql,
    a_row_that_the_server_refuses_is_rejected_alone,
    write_modes_deal_with_existing_keys,
    a_text_key_gives_each_row_once,
    rows_that_do_not_fit_fail_the_job,
    a_fraction_is_not_rounded_into_an_integer,
    bytes_and_long_values_arrive_whole,
    a_table_is_derived_from_the_source_and_guards_against_drift,
    shards_are_read_together_or_copied_one_by_one,
    a_dry_run_and_an_unready_source_write_nothing,
]);

pub fn setup(server: Server) -> (Sandbox, Database) {
    let sandbox = Sandbox::new();
    let database = Database::new(server, &sandbox);
    (sandbox, database)
}

fn a_split_table_gives_each_row_once(server: Server) {
    let (sandbox, database) = setup(server);
    database.numbers(50_000);
    let ran = job(database.reader("numbers"), file_writer("out", "id int; label string"))
        .reading(json!({ "splitPk": "id", "where": "id > 100 OR id = 7 -- the rest are tests" }))
        .setting(json!({ "speed": { "channel": 3 } }))
        .run(&sandbox);
    assert_eq!(ran.exits(0).rows(), [49_901, 49_901, 0]);
    let mut expected: Vec<_> = (101..=50_000).chain([7]).map(|id| format!("{id},n{id}")).collect();
    expected.sort();
    assert!(sandbox.lines_in("out") == expected);
}

fn values_go_out_and_come_back_unchanged(server: Server) {
    let (sandbox, database) = setup(server);
    let time = if server == Server::Postgres { "TIMESTAMP" } else { "DATETIME(6)" };
    database.sql(&format!("CREATE TABLE t (id BIGINT, name VARCHAR(40), amount DECIMAL(12,2), at {time}, day DATE, ratio DOUBLE PRECISION)"));
    let rows = [
        "-9223372036854775808,'); DROP TABLE t; -- 😀\\,-0.01,2024-01-02 03:04:05.123456,1989-05-11,0.1",
        "2,,9999999999.99,9999-12-31 23:59:59,1000-01-01,1.0E300",
        "3,\\N,\\N,\\N,\\N,\\N",
    ];
    sandbox.write("in/rows", rows.join("\n"));
    job(file_reader("in"), database.writer("t")).run(&sandbox).exits(0);
    assert_eq!(database.sql("SELECT name, amount FROM t WHERE id > 0 ORDER BY id"), ["|9999999999.99", "NULL|NULL"]);
    let columns = "id bigint; name string; amount decimal(12,2); at timestamp; day date; ratio double";
    job(database.reader("t"), file_writer("out", columns)).run(&sandbox).exits(0);
    assert_eq!(sandbox.lines_in("out"), rows);
}

fn a_value_that_would_break_a_text_row_is_rejected(server: Server) {
    let (sandbox, database) = setup(server);
    database.sql("CREATE TABLE t (note TEXT);\nINSERT INTO t VALUES ('fine'), ('a\nb')");
    job(database.reader("t"), file_writer("out", "note string")).run(&sandbox).exits(3).says("row 2: column `note`");
}

fn a_wrong_query_leaves_the_partition_as_it_was(server: Server) {
    let (sandbox, database) = setup(server);
    database.numbers(1);
    let load = || job(database.reader("numbers"), file_writer("out", "id int; label string"));
    load().run(&sandbox).exits(0);
    load().reading(json!({ "column": ["id", "lable"] })).run(&sandbox).exits(4).says("lable");
    if server == Server::Sqlite {
        load().reading(json!({ "column": ["id", "\"lable\""] })).run(&sandbox).exits(4);
    }
    assert_eq!(sandbox.lines_in("out"), ["1,n1"]);
}

fn a_failed_export_undoes_its_pre_sql(server: Server) {
    let (sandbox, database) = setup(server);
    database.numbers(1);
    sandbox.write("in/rows", "5,new\n");
    let export =
        || job(file_reader("in"), database.writer("numbers")).writing(json!({ "preSql": ["DELETE FROM @table"] }));
    export().writing(json!({ "postSql": ["UPDATE nowhere SET a = 1"] })).run(&sandbox).exits(4).says("postSql");
    assert_eq!(database.sql("SELECT * FROM numbers"), ["1|n1"]);
    assert_eq!(export().run(&sandbox).exits(0).result()["summary"]["atomic"], true);
    assert_eq!(database.sql("SELECT * FROM numbers"), ["5|new"]);
}

fn a_row_that_the_server_refuses_is_rejected_alone(server: Server) {
    let (sandbox, database) = setup(server);
    database.sql("CREATE TABLE t (name VARCHAR(20) PRIMARY KEY);\nINSERT INTO t VALUES ('name-700')");
    sandbox.write("in/rows", (0..2000).map(|n| format!("name-{n}\n")).collect::<String>());
    let export = || job(file_reader("in"), database.writer("t"));
    export().run(&sandbox).exits(3).says("row 701").hides("name-700");
    assert_eq!(database.sql("SELECT count(*) FROM t"), ["1"]);
    assert_eq!(
        export().setting(json!({ "errorLimit": { "record": 1 } })).run(&sandbox).exits(0).rows(),
        [2000, 1999, 1]
    );
    assert_eq!(database.sql("SELECT count(*) FROM t"), ["2000"]);
}

fn write_modes_deal_with_existing_keys(server: Server) {
    for (mode, first) in [("replace", "1|new"), ("update", "1|new"), ("insert ignore", "1|n1")]
        .into_iter()
        .skip(usize::from(server == Server::Postgres))
    {
        let (sandbox, database) = setup(server);
        database.numbers(1);
        sandbox.write("in/rows", "1,new\n2,new\n");
        job(file_reader("in"), database.writer("numbers")).writing(json!({ "writeMode": mode })).run(&sandbox).exits(0);
        assert_eq!(database.sql("SELECT * FROM numbers ORDER BY id"), [first, "2|new"]);
    }
}

fn a_text_key_gives_each_row_once(server: Server) {
    let (sandbox, database) = setup(server);
    let keys: Vec<_> = (0..1000u64)
        .map(|n| format!("('{}{:x}')", ["a", "B", "中"][n as usize % 3], n.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
        .collect();
    database.sql(&format!("CREATE TABLE t (k VARCHAR(32));\nINSERT INTO t VALUES (NULL), {}", keys.join(",")));
    let load = job(database.reader("t"), file_writer("out", "k string")).reading(json!({ "splitPk": "k" }));
    assert_eq!(load.setting(json!({ "speed": { "channel": 4 } })).run(&sandbox).exits(0).rows(), [1001, 1001, 0]);
}

fn rows_that_do_not_fit_fail_the_job(server: Server) {
    let (sandbox, database) = setup(server);
    database.sql("CREATE TABLE t (v VARCHAR(3) CHECK (length(v) <= 3))");
    sandbox.write("in/rows", "abcd\n".repeat(100));
    assert_eq!(job(file_reader("in"), database.writer("t")).run(&sandbox).exits(3).hides("abcd").rows(), [100, 0, 100]);
    assert_eq!(
        (database.sql("SELECT count(*) FROM t"), sandbox.lines_in("var/rejected").len()),
        (vec!["0".into()], 100)
    );
}

fn a_fraction_is_not_rounded_into_an_integer(server: Server) {
    let (sandbox, database) = setup(server);
    database.sql("CREATE TABLE t (n INT, v VARCHAR(9))");
    sandbox.write("in/rows", "1.5,a\n2.0,b\n,\n");
    let load = job(file_reader("in"), database.writer("t")).setting(json!({ "errorLimit": { "record": 1 } }));
    assert_eq!(load.run(&sandbox).exits(0).rows(), [3, 2, 1]);
    assert_eq!(database.sql("SELECT * FROM t ORDER BY v"), ["NULL|", "2|b"]);
}

fn bytes_and_long_values_arrive_whole(server: Server) {
    let (sandbox, database) = setup(server);
    let (blob, text, bytes) = match server {
        Server::Postgres => ("BYTEA", "TEXT", r"'\x00ff5c090a'"),
        _ => ("BLOB", "MEDIUMTEXT", "X'00ff5c090a'"),
    };
    let long = "长\t\n".repeat(400_000);
    database.sql(&format!("CREATE TABLE a (b {blob}, v {text});\nCREATE TABLE b (b {blob}, v {text});\nINSERT INTO a VALUES ({bytes}, '{long}')"));
    let parquet = json!({ "fileType": "parquet" });
    job(database.reader("a"), file_writer("out", "b binary; v string")).writing(parquet.clone()).run(&sandbox).exits(0);
    job(file_reader("out"), database.writer("b")).reading(parquet.clone()).run(&sandbox).exits(0);
    assert_eq!(database.sql("SELECT count(*) FROM a JOIN b ON a.b = b.b AND a.v = b.v"), ["1"]);
    job(database.reader("a"), file_writer("out", "b string; v string"))
        .writing(parquet)
        .run(&sandbox)
        .exits(3)
        .says("column `b`");
}

fn a_table_is_derived_from_the_source_and_guards_against_drift(server: Server) {
    let (sandbox, database) = setup(server);
    sandbox.settings("layers: { ods: [{ job: job.json, for_each: { table: [brand, sku] } }, count.sql] }");
    database.sql(
        "CREATE TABLE brand (id BIGINT, name VARCHAR(9));
        CREATE TABLE sku (id BIGINT, price DECIMAL(9,2), since DATE);
        INSERT INTO sku VALUES (1, 2.5, '2024-01-01')",
    );
    let derived = json!({ "column": ["*"], "fileType": "parquet" });
    job(database.reader("${table}"), file_writer("lake/ods.db/${table}/dt=${dt}", "")).writing(derived).save(&sandbox);
    sandbox.write("count.sql", "SELECT count(*) FROM ods.brand");
    sandbox.ingest("ods --jobs 2").exits(0);
    assert_eq!(sandbox.sql("DESCRIBE ods.sku"), ["id|bigint|", "price|decimal(9,2)|", "since|date|", "dt|string|"]);
    assert_eq!(sandbox.sql("SELECT * FROM ods.sku"), ["1|2.50|2024-01-01|2024-01-15"]);
    database.sql("ALTER TABLE sku DROP COLUMN price;\nALTER TABLE sku ADD COLUMN cost DECIMAL(9,2)");
    sandbox.ingest("ods").exits(2).says("(sku)").says("`since` is column 2 of the source and column 3 of the target");
    database.sql("ALTER TABLE brand ADD COLUMN logo TEXT");
    sandbox.ingest("ods").exits(2).says("only the source has [logo]");
    assert_eq!(sandbox.sql("SELECT price FROM ods.sku"), ["2.50"]);
    sandbox.sql("DROP TABLE ods.sku; DROP TABLE ods.brand");
    sandbox.ok("ingest-layer ods --date 2024-01-16");
    assert_eq!(sandbox.sql("SELECT id, cost FROM ods.sku"), ["1|NULL", "1|NULL"]);
}

#[test]
fn a_derived_table_keeps_empty_text_and_refuses_a_type_that_it_would_cut() {
    let sandbox = Sandbox::new();
    let database = Database::new(Server::Sqlite, &sandbox);
    let columns = "m DECIMAL(9,2), code INT, day DATE, note TEXT";
    let recreate = |columns: &str| {
        database.sql(&format!(
            "DROP TABLE IF EXISTS t;\nCREATE TABLE t ({columns});\nINSERT INTO t (note) VALUES (''), (NULL)"
        ))
    };
    let derived = json!({ "column": ["*"], "nullFormat": null });
    job(database.reader("t"), file_writer("lake/ods.db/t/dt=${dt}", "")).writing(derived).save(&sandbox);
    recreate(columns);
    sandbox.ingest("job.json").exits(0);
    assert_eq!(sandbox.sql("SELECT count(*), count(note) FROM ods.t"), ["2|1"]);
    for (old, new, said) in
        [("9,2", "9,4", "`m` is decimal(9,4)"), ("INT", "TEXT", "`code` is string"), ("DATE", "DATETIME", "`day`")]
    {
        recreate(&columns.replace(old, new));
        sandbox.ingest("job.json").exits(2).says(said).says("DROP");
    }
    recreate(&columns.replace("9,2", "12,1"));
    sandbox.ingest("job.json").exits(0);
}

fn shards_are_read_together_or_copied_one_by_one(server: Server) {
    let (sandbox, database) = setup(server);
    for (table, id) in [("s_09", 9), ("s_10", 10), ("t_0", 0), ("t_1", 0)] {
        database.sql(&format!("CREATE TABLE {table} (id INT);\nINSERT INTO {table} VALUES ({id})"));
    }
    job(database.reader("s_[09-10]"), file_writer("out", "id int")).run(&sandbox).exits(0);
    assert_eq!(sandbox.lines_in("out"), ["10", "9"]);
    let copy = job(database.reader("s_[09-10]"), database.writer("t_[0-1]"))
        .writing(json!({ "preSql": ["DELETE FROM @table"] }));
    assert_eq!(copy.run(&sandbox).exits(0).result()["summary"]["atomic"], false);
    assert_eq!(database.sql("SELECT * FROM t_0, t_1"), ["9|10"]);
}

fn a_dry_run_and_an_unready_source_write_nothing(server: Server) {
    let (sandbox, database) = setup(server);
    database.numbers(1);
    let load = || job(database.reader("numbers"), file_writer("out", "id int; label string"));
    load().setting(json!({ "dryRun": true })).run(&sandbox).exits(0);
    load().setting(json!({ "dryRun": true })).reading(json!({ "column": ["id", "lable"] })).run(&sandbox).exits(4);
    load().reading(json!({ "preSql": ["SELECT count(*) FROM numbers"] })).run(&sandbox).exits(5).says("not ready");
    assert!(!sandbox.path("out").exists());
    load().reading(json!({ "preSql": ["SELECT count(*) - 1 FROM numbers"] })).run(&sandbox).exits(0);
}

#[test]
fn a_server_that_is_down_is_exit_5_and_check_never_calls_it() {
    let sandbox = Sandbox::new();
    let hangs_up = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("jdbc:mysql://{}/shop", hangs_up.local_addr().unwrap());
    let reader = json!({ "name": "mysqlreader", "parameter": {
        "username": "etl", "password": "s3cret", "connection": [{ "jdbcUrl": [url], "querySql": ["SELECT 1"] }],
    } });
    job(reader, file_writer("out", "id int")).save(&sandbox);
    sandbox.ingest("job.json --check").exits(0);
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    sandbox.ingest("job.json").exits(5).says("no connection").hides("s3cret");
}
