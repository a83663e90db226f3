//! Jobs through Debian's ODBC drivers.

use serde_json::{Value, json};

use crate::databases::setup;
use crate::support::{Database, Sandbox, Server, file_reader, file_writer, job, on_each_server, setting};

on_each_server!(on_mariadb: MariaDb, ignore, [values_go_out_and_back_and_a_failure_is_undone]);
on_each_server!(on_postgres: Postgres, ignore, [values_go_out_and_back_and_a_failure_is_undone, a_stalled_driver_times_out]);

/// Has the project name an ODBC connection for a JDBC URL that no built-in client takes.
fn through_odbc(sandbox: &Sandbox, server: Server, database: &Database, settings: &str) {
    let url = url::Url::parse(&database.url).unwrap();
    let (driver, more) =
        if server == Server::Postgres { ("psqlodbcw.so", "") } else { ("libmaodbc.so", ";Charset=utf8mb4") };
    let place = format!("Server=127.0.0.1;Port={};Database={}", url.port().unwrap(), &url.path()[1..]);
    let attributes = format!("Driver={}/{driver};{place}{more}", setting("DWTASKS_TEST_ODBC_DRIVERS"));
    sandbox.write(
        "dwtasks.yaml",
        format!("timezone: UTC\nconnections: {{ dm: {{ jdbc: 'jdbc:dm://db', odbc: '{attributes}' }} }}\n{settings}"),
    );
}

fn at_dm(mut plugin: Value) -> Value {
    plugin["parameter"]["connection"][0]["jdbcUrl"] = json!("jdbc:dm://db:5236");
    plugin
}

fn values_go_out_and_back_and_a_failure_is_undone(server: Server) {
    let (sandbox, database) = setup(server);
    through_odbc(&sandbox, server, &database, "");
    let time = if server == Server::Postgres { "TIMESTAMP" } else { "DATETIME(6)" };
    database.sql(&format!("CREATE TABLE t (id BIGINT PRIMARY KEY, note TEXT, amount DECIMAL(30,4), at {time})"));
    let first = format!("1,张三😀'{},12345678901234567890.1200,2024-01-02 03:04:05.123456", "长".repeat(20_000));
    let rows = [&*first, "2,,-0.0001,\\N", "3,\\N,\\N,\\N"];
    let export = || job(file_reader("in"), at_dm(database.writer("t"))).writing(json!({ "preSql": ["DELETE FROM t"] }));
    sandbox.write("in/rows", rows.join("\n"));
    export().run(&sandbox).exits(0);
    sandbox.write("in/rows", "13800138000,a,1,\\N\n13800138000,b,1,\\N\n");
    export().run(&sandbox).exits(3).says("row 2").hides("13800138000");
    let columns = "id bigint; note string; amount decimal(30,4); at timestamp";
    job(at_dm(database.reader("t")), file_writer("out", columns)).run(&sandbox).exits(0);
    assert!(
        sandbox.lines_in("out") == rows,
        "{:?}",
        sandbox.lines_in("out").iter().map(|row| row.replace('长', "")).collect::<Vec<_>>()
    );
}

fn a_stalled_driver_times_out(server: Server) {
    let (sandbox, database) = setup(server);
    through_odbc(&sandbox, server, &database, "ingest: { stall_timeout: 2s }");
    job(at_dm(database.reader("pg_sleep(20)")), file_writer("out", "v string"))
        .run(&sandbox)
        .exits(5)
        .says("silent for 2 s");
}

#[test]
fn oracle_needs_its_driver_to_run_but_not_to_be_checked() {
    let sandbox = Sandbox::new();
    let connection =
        json!({ "jdbcUrl": ["jdbc:oracle:thin:@//127.0.0.1:1/shop"], "querySql": ["SELECT 1 FROM v$version"] });
    job(json!({ "name": "oraclereader", "parameter": { "username": "u", "password": "p", "connection": [connection] } }), file_writer("out", "n int")).save(&sandbox);
    sandbox.ingest("job.json --check").exits(0);
    sandbox.write("odbc/odbcinst.ini", "");
    sandbox
        .run("ODBCSYSINI=odbc ingest-layer job.json --date 2024-01-15")
        .exits(2)
        .says("Oracle without its ODBC driver");
    sandbox.write("odbc/odbcinst.ini", "[Oracle 21 ODBC driver]\nDriver = /no/libsqora.so\n");
    sandbox.run("ODBCSYSINI=odbc ingest-layer job.json --date 2024-01-15").exits(2).says("/no/libsqora.so");
}
