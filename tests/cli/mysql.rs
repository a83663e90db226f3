//! What is particular to MySQL and MariaDB.

use rustix::process::Signal;
use serde_json::json;

use crate::databases::setup;
use crate::support::{
    Database, Ran, Sandbox, Server, eventually, file_reader, file_writer, job, on_each_server, setting,
};

macro_rules! on_both {
    ($tests:tt) => {
        on_each_server!(on_mariadb: MariaDb, ignore, $tests);
        on_each_server!(on_mysql: MySql, ignore, $tests);
    };
}
on_both!([
    a_wrong_password_is_exit_4_and_never_shown,
    its_own_types_keep_their_values,
    an_impossible_date_is_text_or_a_rejection,
    a_row_of_several_packets_arrives_whole,
    a_lenient_server_is_not_allowed_to_cut_a_value,
    truncate_is_undone_where_delete_can_stand_in,
    text_in_the_wrong_encoding_is_decoded_and_null_stays_null,
    a_source_that_dies_half_way_is_a_failure,
    a_source_that_stalls_times_out,
    a_signal_cancels_the_query_on_the_server,
]);

fn a_wrong_password_is_exit_4_and_never_shown(server: Server) {
    let (sandbox, database) = setup(server);
    let load = job(database.reader("t"), file_writer("out", "id int")).reading(json!({ "password": "not-the-one" }));
    load.run(&sandbox).exits(4).says("check the user name and password").hides("not-the-one");
}

fn its_own_types_keep_their_values(server: Server) {
    let (sandbox, database) = setup(server);
    let columns = "a BIGINT UNSIGNED, b BIT(1), c BIT(8), d YEAR, e TIME(3), f DATETIME(6), g TINYINT(1), h JSON, i DECIMAL(38,10), j FLOAT, k DOUBLE";
    database.sql(&format!(
        "SET sql_mode = '';
        CREATE TABLE t ({columns});
        CREATE TABLE copy ({columns});
        INSERT INTO t VALUES (18446744073709551615, 1, 200, 2024, '-838:59:58.123', '2024-01-02 03:04:05.123456', -7, '[1]',
            -1234567890123456789012345678.0123456789, 16777216, 1e7);
        INSERT INTO t (f) VALUES ('0000-00-00')"
    ));
    let values = "18446744073709551615,true,200,2024,-838:59:58.123,2024-01-02 03:04:05.123456,-7,[1],\
        -1234567890123456789012345678.0123456789,16777216,10000000";
    let as_text = ('a'..='k').map(|name| format!("{name} string")).collect::<Vec<_>>().join("; ");
    job(database.reader("t"), file_writer("out", &as_text)).run(&sandbox).exits(0);
    assert_eq!(sandbox.lines_in("out"), [values, &["\\N"; 11].join(",")]);
    for reader in [file_reader("out"), database.reader("t")] {
        job(reader, database.writer("copy")).writing(json!({ "preSql": ["DELETE FROM copy"] })).run(&sandbox).exits(0);
        assert_eq!(database.sql("SELECT count(*) FROM t JOIN copy USING (a, b, c, d, e, f, g, i, j, k)"), ["1"]);
    }
}

fn an_impossible_date_is_text_or_a_rejection(server: Server) {
    let (sandbox, database) = setup(server);
    database.sql(
        "SET sql_mode = '';\nCREATE TABLE t (d DATE);\nINSERT INTO t VALUES ('1989-05-11'), (NULL), ('2024-00-10')",
    );
    job(database.reader("t"), file_writer("out", "d date")).run(&sandbox).exits(3).says("row 3");
    job(database.reader("t"), file_writer("out", "d string")).run(&sandbox).exits(0);
    assert_eq!(sandbox.lines_in("out"), ["1989-05-11", "2024-00-10", "\\N"]);
}

fn a_row_of_several_packets_arrives_whole(server: Server) {
    let (sandbox, database) = setup(server);
    // With its header and lengths, the first is exactly one full packet.
    for (half, query) in [
        (8_388_602, "SELECT REPEAT('a', 8388603), REPEAT('b', 8388602)"),
        (9_000_000, "DO 0; SELECT REPEAT('a', 9000001), REPEAT('b', 9000000)"),
    ] {
        let mut reader = database.reader("");
        reader["parameter"]["connection"][0]["querySql"] = json!([query]);
        job(reader, file_writer("out", "a string; b string")).run(&sandbox).exits(0);
        assert!(sandbox.lines_in("out") == [format!("a{},{}", "a".repeat(half), "b".repeat(half))]);
    }
}

fn a_lenient_server_is_not_allowed_to_cut_a_value(server: Server) {
    let (sandbox, database) = setup(server);
    database.sql("CREATE TABLE t (name VARCHAR(3) PRIMARY KEY, n DECIMAL(3))");
    for (rows, mode) in
        [("abcd,1\n", "insert"), ("a,xx\n", "replace"), ("a,1\na,2\n", "insert"), ("abcd,1\n", "insert ignore")]
    {
        sandbox.write("in/rows", rows);
        let export = job(file_reader("in"), database.writer("t"))
            .writing(json!({ "session": ["SET sql_mode = ''"], "writeMode": mode }));
        export.run(&sandbox).exits(3);
    }
    assert_eq!(database.sql("SELECT count(*) FROM t"), ["0"]);
}

fn truncate_is_undone_where_delete_can_stand_in(server: Server) {
    let cases = [
        ("", "DO 0", true),
        (", n INT AUTO_INCREMENT UNIQUE", "DO 0", false),
        ("", "ALTER TABLE t ENGINE = MyISAM", false),
        ("", "CREATE TRIGGER audit AFTER DELETE ON t FOR EACH ROW SET @seen = 1", false),
    ];
    for (more, then, is_atomic) in cases {
        let (sandbox, database) = setup(server);
        database.sql(&format!("CREATE TABLE t (id INT PRIMARY KEY{more});\nINSERT INTO t (id) VALUES (1);\n{then}"));
        sandbox.write("in/rows", "x\n2\n");
        let export = job(file_reader("in"), database.writer("t"))
            .writing(json!({ "column": ["id"], "preSql": ["truncate table @table"] }));
        assert_eq!(export.run(&sandbox).exits(3).result()["summary"]["atomic"], is_atomic, "{more} {then}");
        assert_eq!(database.sql("SELECT count(*) FROM t WHERE id = 1") == ["1"], is_atomic);
    }
    let (sandbox, database) = setup(server);
    database.sql(
        "CREATE TABLE t (id INT PRIMARY KEY);
        CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE);
        INSERT INTO t VALUES (1);
        INSERT INTO child VALUES (1)",
    );
    sandbox.write("in/rows", "2\n");
    job(file_reader("in"), database.writer("t")).writing(json!({ "preSql": ["TRUNCATE t"] })).run(&sandbox).exits(4);
    assert_eq!(database.sql("SELECT * FROM child"), ["1"]);
}

fn text_in_the_wrong_encoding_is_decoded_and_null_stays_null(server: Server) {
    let (sandbox, database) = setup(server);
    database
        .sql("CREATE TABLE t (v VARCHAR(9) CHARACTER SET latin1);\nINSERT INTO t VALUES (_latin1 X'D5C5C8FD'), (NULL)");
    job(database.reader("t"), file_writer("out", "v string"))
        .reading(json!({ "mandatoryEncoding": "GBK", "checkSlave": true }))
        .run(&sandbox)
        .exits(0);
    assert_eq!(sandbox.lines_in("out"), ["\\N", "张三"]);
}

/// Starts a load whose query sends some rows and then waits, and gives its process and the query's connection.
fn stalled_load(sandbox: &Sandbox, database: &Database) -> (std::process::Child, String) {
    database.numbers(20_000);
    let load = job(database.reader("numbers"), file_writer("out", "id int; label string"));
    load.reading(json!({ "where": "id < 20000 OR SLEEP(300) = 0" })).save(sandbox);
    let child = sandbox.command("ingest-layer job.json --date 2024-01-15").spawn().unwrap();
    let sleeping = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User sleep'";
    (child, eventually(|| database.sql(sleeping).pop()))
}

fn a_source_that_dies_half_way_is_a_failure(server: Server) {
    let (sandbox, database) = setup(server);
    let (child, connection) = stalled_load(&sandbox, &database);
    database.sql(&format!("KILL {connection}"));
    Ran::of(child).exits(5);
    assert!(!sandbox.path("out").exists());
}

fn a_source_that_stalls_times_out(server: Server) {
    let (sandbox, database) = setup(server);
    sandbox.settings("ingest: { stall_timeout: 3s }");
    Ran::of(stalled_load(&sandbox, &database).0).exits(5).says("silent for 3 s");
}

fn a_signal_cancels_the_query_on_the_server(server: Server) {
    let (sandbox, database) = setup(server);
    let (child, connection) = stalled_load(&sandbox, &database);
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), Signal::TERM).unwrap();
    Ran::of(child).exits(143);
    let still_there = format!("SELECT 1 FROM information_schema.processlist WHERE id = {connection}");
    eventually(|| database.sql(&still_there).is_empty().then_some(()));
}

#[test]
#[ignore = "needs a server: run scripts/test"]
fn mysqls_default_login_works_with_and_without_tls_for_a_user_who_may_only_select() {
    let (sandbox, database) = setup(Server::MySql);
    database.numbers(30_000);
    let (name, authority) = (database.url.rsplit('/').next().unwrap(), setting("DWTASKS_TEST_MYSQL8_CA"));
    let (verified, named) = (
        format!("sslMode=VERIFY_CA&sslrootcert={authority}"),
        format!("sslMode=VERIFY_IDENTITY&sslrootcert={authority}"),
    );
    for (index, (options, code)) in
        [("useSSL=false", 0), ("", 0), (&*verified, 0), (&*named, 4), ("sslMode=VERIFY_CA", 4)].into_iter().enumerate()
    {
        // A new user, since the server asks for the whole password only once.
        let (user, tls) = (format!("{name}{index}"), if index == 0 { "" } else { "REQUIRE SSL" });
        database
            .sql(&format!("CREATE USER {user} IDENTIFIED BY 'pa$$ 密码' {tls};\nGRANT SELECT ON numbers TO {user}"));
        let mut reader = database.reader("numbers");
        let url = &mut reader["parameter"]["connection"][0]["jdbcUrl"][0];
        *url = format!("{}?{options}", url.as_str().unwrap()).into();
        let load = job(reader, file_writer("out", "id int; label string"))
            .reading(json!({ "username": user, "password": "pa$$ 密码", "splitPk": "id" }));
        load.setting(json!({ "speed": { "channel": 2 } })).run(&sandbox).exits(code);
    }
}
