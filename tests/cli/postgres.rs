//! What is particular to PostgreSQL.

use serde_json::json;

use crate::databases::setup;
use crate::support::{Ran, Server, eventually, file_reader, file_writer, job, on_each_server, setting};

on_each_server!(on_postgres: Postgres, ignore, [
    every_type_is_carried_and_zoned_times_come_in_the_projects_zone,
    an_upsert_goes_by_the_primary_key_or_named_ones,
    lanes_share_a_snapshot_while_rows_move,
    truncate_is_undone_and_vacuum_runs_outside_the_transaction,
    the_certificate_and_password_are_checked,
    a_source_that_dies_or_stalls_is_a_failure,
]);

fn every_type_is_carried_and_zoned_times_come_in_the_projects_zone(server: Server) {
    let (sandbox, database) = setup(server);
    let columns = "a uuid, b jsonb, c text[], d timestamptz, e boolean, f numeric, g interval, h float8, i timestamp";
    database.sql(&format!(
        r#"CREATE TABLE t ({columns});
        CREATE TABLE copy ({columns});
        INSERT INTO t VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{{"k": "\\"}}', '{{"a b"}}', '1989-09-16 17:30:00.123456Z', true,
            1234567890123456789012345678901234567890.5, '1 day', 'NaN', 'infinity');
        INSERT INTO t (d) VALUES ('1989-09-16 16:30:00Z')"#
    ));
    let as_text = ('a'..='i').map(|name| format!("{name} string")).collect::<Vec<_>>().join("; ");
    job(database.reader("t"), file_writer("out", &as_text)).run(&sandbox).exits(0);
    assert_eq!(
        sandbox.lines_in("out")[1],
        r#"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,{"k": "\\"},{"a b"},1989-09-17 01:30:00.123456,true,1234567890123456789012345678901234567890.5,1 day,NaN,infinity"#
    );
    // The two times fall in the two runs of an hour that Shanghai's clocks repeated.
    for mode in ["insert", "insert ignore"] {
        job(database.reader("t"), database.writer("copy"))
            .writing(json!({ "writeMode": mode, "preSql": ["TRUNCATE copy"] }))
            .run(&sandbox)
            .exits(0);
        assert_eq!(database.sql("SELECT * FROM copy ORDER BY d"), database.sql("SELECT * FROM t ORDER BY d"));
    }
}

fn an_upsert_goes_by_the_primary_key_or_named_ones(server: Server) {
    let (sandbox, database) = setup(server);
    database.sql("CREATE TABLE t (a int, \"B\" int, v text, UNIQUE (a, \"B\"));\nINSERT INTO t VALUES (1, 1, 'old')");
    sandbox.write("in/rows", "1,1,new\n1,2,first\n1,2,last\n");
    let upsert =
        |mode| job(file_reader("in"), database.writer("t")).writing(json!({ "writeMode": mode })).run(&sandbox);
    upsert("update").exits(2).says("no primary key");
    assert_eq!(upsert("update (a, \"B\")").exits(0).rows(), [3, 3, 0]);
    assert_eq!(database.sql("SELECT v FROM t ORDER BY \"B\""), ["new", "last"]);
}

fn lanes_share_a_snapshot_while_rows_move(server: Server) {
    let (sandbox, database) = setup(server);
    database.sql("CREATE TABLE t AS SELECT n AS id, nullif(n, 7) AS k FROM generate_series(1, 100000) n");
    let load =
        job(database.reader("t"), file_writer("out", "id int")).reading(json!({ "column": ["id"], "splitPk": "k" }));
    load.setting(json!({ "speed": { "channel": 2, "record": 50_000 } })).save(&sandbox);
    let mut child = sandbox.command("ingest-layer job.json --date 2024-01-15").spawn().unwrap();
    let mut most_connections = 0;
    while child.try_wait().unwrap().is_none() {
        database.sql("UPDATE t SET k = 100001 - k WHERE id % 100 = 0 OR id < 100");
        let ours =
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'dwtasks'";
        most_connections = most_connections.max(database.sql(ours).len());
    }
    assert_eq!((Ran::of(child).exits(0).rows(), most_connections), ([100_000, 100_000, 0], 3));
    assert_eq!(std::collections::HashSet::<String>::from_iter(sandbox.lines_in("out")).len(), 100_000);
}

fn truncate_is_undone_and_vacuum_runs_outside_the_transaction(server: Server) {
    let (sandbox, database) = setup(server);
    database.numbers(1);
    let export =
        || job(file_reader("in"), database.writer("numbers")).writing(json!({ "preSql": ["TRUNCATE @table"] }));
    sandbox.write("in/rows", "2,a\n2,b\n");
    assert_eq!(export().run(&sandbox).exits(3).result()["summary"]["atomic"], true);
    assert_eq!(database.sql("SELECT id FROM numbers"), ["1"]);
    sandbox.write("in/rows", "2,a\n");
    assert_eq!(
        export().writing(json!({ "postSql": ["VACUUM @table"] })).run(&sandbox).exits(0).result()["summary"]["atomic"],
        false
    );
}

fn the_certificate_and_password_are_checked(server: Server) {
    let (sandbox, database) = setup(server);
    database.sql("CREATE SCHEMA shop;\nCREATE TABLE shop.t AS SELECT 1 AS id");
    let trusted = format!("sslmode=verify-full&sslrootcert={}", setting("DWTASKS_TEST_POSTGRES_CA"));
    let cases = [
        ("localhost", &*trusted, "etl-s3cret", 0),
        ("127.0.0.1", &trusted, "etl-s3cret", 4),
        ("localhost", "ssl=true", "etl-s3cret", 4),
        ("127.0.0.1", "", "wrong-one", 4),
    ];
    for (host, options, password, code) in cases {
        let mut reader = database.reader("t");
        let url = &mut reader["parameter"]["connection"][0]["jdbcUrl"][0];
        *url = format!("{}?currentSchema=shop&{options}", url.as_str().unwrap().replace("127.0.0.1", host)).into();
        job(reader, file_writer("out", "id int"))
            .reading(json!({ "password": password }))
            .run(&sandbox)
            .exits(code)
            .hides(password);
    }
}

fn a_source_that_dies_or_stalls_is_a_failure(server: Server) {
    let (sandbox, database) = setup(server);
    database.numbers(20_000);
    let load = job(database.reader("numbers"), file_writer("out", "id int; label string"));
    load.reading(json!({ "where": "id < 20000 OR pg_sleep(300) IS NULL" })).save(&sandbox);
    let child = sandbox.command("ingest-layer job.json --date 2024-01-15").spawn().unwrap();
    let sleeping = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    eventually(|| database.sql(&format!("SELECT pg_terminate_backend(pid) {sleeping}")).pop());
    Ran::of(child).exits(5);
    sandbox.settings("ingest: { stall_timeout: 2s }");
    sandbox.ingest("job.json").exits(5).says("silent for 2 s");
    eventually(|| database.sql(&format!("SELECT 1 {sleeping}")).is_empty().then_some(()));
    assert!(!sandbox.path("out").exists());
}
