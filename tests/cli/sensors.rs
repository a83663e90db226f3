//! `asset-sensor`.

use crate::support::Sandbox;

#[test]
fn a_verdict_counts_only_for_the_data_that_it_judged() {
    let sandbox = Sandbox::with_settings("sensors: { ready: { all: [{ passed: t }] } }");
    let (check, gate) = ("asset-sensor check ready --date 2024-01-15", "quality-check rules.yaml --date 2024-01-15");
    let load =
        |values: &str| sandbox.sql(&format!("INSERT OVERWRITE TABLE t PARTITION (dt = '2024-01-15') VALUES {values}"));
    sandbox.sql("CREATE TABLE t (id INT) PARTITIONED BY (dt STRING)");
    sandbox.write("rules.yaml", "table: t\nrules: [{ unique: id }]");
    sandbox.run(check).exits(6).says("no data");
    load("(1), (1)");
    sandbox.run(gate).exits(3);
    sandbox.run(check).exits(6).says("has not passed rules.yaml");
    load("(1)");
    sandbox.ok(gate);
    let first = sandbox.ok(check).result()["summary"]["key"].clone();
    sandbox.ok(&format!("asset-sensor ack {first}"));
    sandbox.run(check).exits(6).says("nothing is new");
    load("(2)");
    sandbox.run(check).exits(6).says("has not passed");
    sandbox.ok(gate);
    assert_ne!(sandbox.ok(check).result()["summary"]["key"], first);
}
