//! A source database against the lake.

use serde_json::json;

use super::{check, figures, result, table_of};
use crate::support::{DATE, Database, Sandbox, Server, on_each_server};

on_each_server!([on_mariadb: MariaDb, on_postgres: Postgres], [counts_sums_rows_and_keys_are_held_to_the_source]);

fn counts_sums_rows_and_keys_are_held_to_the_source(server: Server) {
    let rows = [
        "1|9.5|a|2024-01-15 08:00:00|13812345678",
        "2|0.1|\\N|\\N|\\N",
        "3|0.2|c|\\N|13900000000",
        "5|1|e|\\N|\\N",
        "5|1|e|\\N|\\N",
    ];
    let sandbox = table_of("id STRING, amount STRING, note STRING, paid STRING, phone STRING", &rows);
    let source = Database::new(server, &sandbox);
    let time = if server == Server::MariaDb { "DATETIME" } else { "TIMESTAMP" };
    source.sql(&format!(
        "CREATE TABLE orders (id BIGINT, amount DECIMAL(9,2), remark VARCHAR(9), paid {time}, phone VARCHAR(11));
        INSERT INTO orders VALUES (1, 9.50, 'a', '2024-01-15 08:00:00', '13812345678'), (2, 0.10, NULL, NULL, NULL),
        (3, 0.20, 'C', NULL, '13911112222'), (4, 1.01, '', NULL, NULL), (5, 1, 'e', NULL, NULL)"
    ));
    sandbox.write(
        "dwtasks.yaml",
        format!("timezone: UTC\nconnections: {{ lake: {{ url: 'file:lake' }}, shop: {{ url: '{}' }} }}", source.url),
    );
    let with = "with: { connection: shop, table: orders }";

    check(&sandbox, &format!("reconcile: {{ {with} }}")).exits(0);
    let sums = format!("{with}, figures: {{ 'sum(CAST(amount AS decimal(9,2)))': sum(amount) }}");
    check(&sandbox, &format!("reconcile: {{ {sums} }}"))
        .exits(3)
        .says("is 11.8 here and 11.81 in shop:default.orders, a difference of -0.01");
    check(&sandbox, &format!("reconcile: {{ {sums}, tolerate: 0.01 }}")).exits(0);

    let ran = check(&sandbox, &format!("compare: {{ {with}, key: id }}")).exits(3).hides("13911112222");
    ran.says("first id=3 (changed: phone), id=4 (only there), id=5 (only here)");
    assert_eq!(
        figures(&sandbox),
        json!({ "checked": 5, "failing": 3, "only_here": 1, "only_there": 1, "changed": 1, "columns": 3 })
    );
    assert_eq!(
        result(&sandbox)["samples"]["rows"][0],
        json!(["3", "changed: phone", "1", "0.2", "0.2", null, null, "1**********", "1**********"])
    );
    check(&sandbox, &format!("compare: {{ {with}, key: id, columns: {{ note: remark }} }}"))
        .exits(3)
        .says("id=3 (changed: note)");
    check(&sandbox, &format!("compare: {{ {with}, key: id, except: phone, tolerate: 2 }}")).exits(0);

    check(&sandbox, "references: { column: id, connection: shop, table: orders, parent_filter: id < 5 }")
        .exits(3)
        .says("2 of 5");
    sandbox.write(
        "rules.yaml",
        "connection: shop\ntable: orders\nrules: [references: { column: id, connection: lake, table: t }]",
    );
    sandbox
        .run(&format!("quality-check rules.yaml --date {DATE}"))
        .exits(3)
        .says("shop:default.orders, references id: 1 of 5");
}

#[test]
fn a_source_that_is_down_is_a_passing_fault_and_costs_no_other_rule_its_result() {
    let sandbox = table_of("v INT", &["1"]);
    sandbox.write(
        "dwtasks.yaml",
        "timezone: UTC\nconnections: { lake: { url: 'file:lake' }, shop: { url: 'mysql://etl@127.0.0.1:1/shop' } }",
    );
    let ran = check(&sandbox, "reconcile: { with: { connection: shop, table: orders } }\n- unique: v");
    assert_eq!(ran.exits(5).figures(["passed", "errored"]), [1, 1]);
}

#[test]
fn sums_of_floats_may_differ_by_their_rounding_and_no_more() {
    let sandbox = Sandbox::new();
    sandbox.sql(
        "CREATE TABLE t (v DOUBLE); INSERT INTO t VALUES (0.1), (0.2);
        CREATE TABLE same (v DOUBLE); INSERT INTO same VALUES (0.3); CREATE TABLE near (v DOUBLE); INSERT INTO near VALUES (0.300000001)",
    );
    check(&sandbox, "reconcile: { with: same, figures: sum(v) }").exits(0);
    check(&sandbox, "reconcile: { with: near, figures: sum(v) }").exits(3);
}
