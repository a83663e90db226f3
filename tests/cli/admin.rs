//! `dwtasks init`, `generate` and `demo`. The shop's figures are checked in tests/test_shop.py.

use crate::support::Sandbox;

#[test]
fn the_demo_exports_good_days_and_stops_a_broken_one() {
    let ran = Sandbox::empty().ok("dwtasks demo shop").says("$ ingest-layer ods --date 2024-01-15");
    let ran = ran.says("[P1] quality-check: failed (exit 3)").hides("$ ingest-layer export --date 2024-01-18");
    assert_eq!(ran.figures(["days_exported"]), [3]);
}

#[test]
fn init_writes_a_project_that_checks_and_overwrites_nothing() {
    let sandbox = Sandbox::empty();
    sandbox.ok("dwtasks init");
    assert_eq!(sandbox.ingest("ods dwd dws ads export --check").exits(0).result()["status"], "ok");
    assert!(!sandbox.path("var").exists());
    sandbox.write("dwtasks.yaml", "timezone: UTC");
    sandbox.run("dwtasks init").exits(2).says("exists already");
    assert_eq!(sandbox.read("dwtasks.yaml"), "timezone: UTC");
}

#[test]
fn the_seed_decides_the_data_and_tables_are_replaced_only_when_asked() {
    let sandbox = Sandbox::empty();
    sandbox.ok("dwtasks init");
    let generate = |seed: u32| {
        sandbox.ok(&format!("dwtasks generate --orders 50 --replace --seed {seed}"));
        let source = rusqlite::Connection::open(sandbox.path("var/shop.db")).unwrap();
        source
            .query_one("SELECT group_concat(consignee || total_amount) FROM order_info", [], |row| {
                row.get::<_, String>(0)
            })
            .unwrap()
    };
    let first = generate(1);
    assert!(generate(2) != first && generate(1) == first);
    sandbox.run("dwtasks generate").exits(2).says("--replace");
}
