//! DataX jobs that read and write databases.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Database, Sandbox, Server, file_reader, file_writer, job, on_each_server};

on_each_server!(
    a_split_table_gives_each_row_once,
    values_go_out_and_come_back_unchanged,
    a_value_that_would_break_a_text_row_is_rejected,
    a_wrong_query_leaves_the_partition_as_it_was,
    a_failed_export_undoes_its_pre_sql,
    a_row_that_the_server_refuses_is_rejected_alone,
    write_modes_deal_with_existing_keys,
);

fn setup(server: Server) -> (Sandbox, Database) {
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
    database.sql(
        "CREATE TABLE t (id BIGINT, name VARCHAR(40), amount DECIMAL(12,2), at DATETIME(6), day DATE, ratio DOUBLE)",
    );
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
    for (mode, first) in [("replace", "1|new"), ("update", "1|new"), ("insert ignore", "1|n1")] {
        let (sandbox, database) = setup(server);
        database.numbers(1);
        sandbox.write("in/rows", "1,new\n2,new\n");
        job(file_reader("in"), database.writer("numbers")).writing(json!({ "writeMode": mode })).run(&sandbox).exits(0);
        assert_eq!(database.sql("SELECT * FROM numbers ORDER BY id"), [first, "2|new"]);
    }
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

#[test]
#[ignore = "needs MariaDB: run scripts/test"]
fn a_wrong_password_is_exit_4_and_never_shown() {
    let (sandbox, database) = setup(Server::MySql);
    let load = job(database.reader("t"), file_writer("out", "id int")).reading(json!({ "password": "not-the-one" }));
    load.run(&sandbox).exits(4).says("check the user name and password").hides("not-the-one");
}

#[test]
#[ignore = "needs MariaDB: run scripts/test"]
fn mysqls_own_types_keep_their_values() {
    let (sandbox, database) = setup(Server::MySql);
    database.sql(
        "SET sql_mode = '';
        CREATE TABLE t (a BIGINT UNSIGNED, b BIT(1), c BIT(12), d YEAR, e TIME(3), f DATETIME, g TINYINT(1), h JSON, i DECIMAL(38,10));
        INSERT INTO t VALUES (18446744073709551615, 1, 4095, 2024, '-838:59:58.123', '0000-00-00', 7, '[1]', -1234567890123456789012345678.0123456789);
        INSERT INTO t VALUES ()",
    );
    let columns = "a decimal(20,0); b boolean; c int; d int; e string; f timestamp; g int; h string; i decimal(38,10)";
    job(database.reader("t"), file_writer("out", columns)).run(&sandbox).exits(0);
    let values =
        "18446744073709551615,true,4095,2024,-838:59:58.123,\\N,7,[1],-1234567890123456789012345678.0123456789";
    assert_eq!(sandbox.lines_in("out"), [values, &["\\N"; 9].join(",")]);
}

#[test]
#[ignore = "needs MariaDB: run scripts/test"]
fn a_lenient_server_is_not_allowed_to_cut_a_value() {
    let (sandbox, database) = setup(Server::MySql);
    database.sql("CREATE TABLE t (name VARCHAR(3))");
    sandbox.write("in/rows", "abcd\n");
    let export = job(file_reader("in"), database.writer("t")).writing(json!({ "session": ["SET sql_mode = ''"] }));
    export.run(&sandbox).exits(3).says("too long");
}

/// Starts a load whose query sends some rows and then waits, and gives its process and the query's connection.
fn stalled_load(sandbox: &Sandbox, database: &Database) -> (std::process::Child, String) {
    database.numbers(20_000);
    job(database.reader("numbers"), file_writer("out", "id int; label string"))
        .reading(json!({ "where": "id < 20000 OR SLEEP(300) = 0" }))
        .save(sandbox);
    let child = sandbox.command("ingest-layer job.json --date 2024-01-15").spawn().unwrap();
    let sleeping = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User sleep'";
    (child, eventually(|| database.sql(sleeping).pop()))
}

fn eventually<T>(look: impl Fn() -> Option<T>) -> T {
    let looks = (0..600).map(|_| look().or_else(|| (std::thread::sleep(std::time::Duration::from_millis(50)), None).1));
    looks.flatten().next().expect("it happens within 30 s")
}

#[test]
#[ignore = "needs MariaDB: run scripts/test"]
fn a_source_that_dies_half_way_is_a_failure() {
    let (sandbox, database) = setup(Server::MySql);
    let (child, connection) = stalled_load(&sandbox, &database);
    database.sql(&format!("KILL {connection}"));
    crate::support::Ran::of(child).exits(5);
    assert!(!sandbox.path("out").exists());
}

#[test]
#[ignore = "needs MariaDB: run scripts/test"]
fn a_signal_cancels_the_query_on_the_server() {
    let (sandbox, database) = setup(Server::MySql);
    let (child, connection) = stalled_load(&sandbox, &database);
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), Signal::TERM).unwrap();
    crate::support::Ran::of(child).exits(143);
    let still_there = format!("SELECT 1 FROM information_schema.processlist WHERE id = {connection}");
    eventually(|| database.sql(&still_there).is_empty().then_some(()));
}
