//! `lineage`.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn the_shops_tables_are_traced_before_any_exists() {
    let sandbox = Sandbox::empty();
    sandbox.ok("dwtasks init");
    let tables = |line: &str| sandbox.ok(line).result()["summary"]["tables"].clone();
    assert_eq!(
        tables("lineage impact ods.ods_payment_info"),
        json!(["ads.ads_daily_dashboard", "dwd.dwd_payment", "dws.dws_trade_daily", "dws.dws_user_daily"])
    );
    assert_eq!(
        tables("lineage upstream ads.ads_daily_dashboard --depth 1"),
        json!(["dwd.dwd_user", "dws.dws_trade_daily"])
    );
    sandbox.run("lineage upstream dwd.dwd_usr").exits(2).says("did you mean `dwd.dwd_user`");
    sandbox.run("lineage upstream dwd.dwd_user.phone").exits(2).says("not supported yet");
}

#[test]
fn a_function_that_the_engine_lacks_is_traced_through() {
    let sandbox = Sandbox::empty();
    sandbox.write("etl.sql", "CREATE TABLE a (v INT); CREATE TABLE b (v INT); INSERT INTO b SELECT our_udf(v) FROM a");
    assert_eq!(sandbox.ok("lineage downstream a --sql etl.sql").result()["summary"]["tables"], json!(["default.b"]));
}
