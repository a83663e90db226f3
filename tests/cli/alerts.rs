//! `notify`, and the alert of any failed task. Email is tested against a real server, in tests/test_email.py.

use serde_json::json;

use crate::support::{Robots, Sandbox};

fn setup() -> (Robots, Sandbox) {
    let robots = Robots::start();
    let sandbox = Sandbox::with_settings(&format!("{}owners: {{ 'default.*': 张三 }}", robots.settings()));
    (robots, sandbox)
}

fn notify(level: &str, message: &str) -> String {
    format!("notify --level {level} --task load --message '{message}'")
}

#[test]
fn the_level_decides_the_channels_and_who_is_called() {
    let (robots, sandbox) = setup();
    assert_eq!(sandbox.ok(&notify("P0", "down")).figures(["delivered", "suppressed", "queued"]), [2, 0, 0]);
    assert_eq!(robots.take("wecom")[0]["text"]["mentioned_mobile_list"], json!(["13800138000", "@all"]));
    assert_eq!(robots.take("dingtalk")[0]["at"], json!({ "atMobiles": ["13900139000"], "isAtAll": true }));

    sandbox.ok(&notify("p1", "failed"));
    assert_eq!(robots.take("wecom")[0]["text"]["mentioned_mobile_list"], json!(["13800138000"]));
    assert_eq!(robots.take("dingtalk")[0]["at"]["isAtAll"], false);

    sandbox.ok(&notify("P2", "slow"));
    assert_eq!(robots.take("wecom")[0]["text"]["mentioned_mobile_list"], json!([]));
    assert!(robots.take("dingtalk").is_empty());

    sandbox.run(&notify("P3", "fine")).exits(2).says("no route takes P3");
}

#[test]
fn a_failed_gate_says_what_broke_and_whose_it_is() {
    let (robots, sandbox) = setup();
    sandbox.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (1)");
    sandbox.write("rules.yaml", "table: t\nrules:\n- unique: id");
    let result = sandbox.run("quality-check rules.yaml --date 2024-01-15").exits(3).result();
    assert_eq!([&result["alerts"][0]["delivered"], &result["alerts"][1]["delivered"]], [true, true]);
    for text in [robots.only_text("wecom"), robots.only_text("dingtalk")] {
        for part in [
            "[P1] quality-check: failed (exit 3)",
            "unique id",
            "rules.yaml:3",
            "Date: 2024-01-15",
            "Owner: 张三",
            "Hint: ",
        ] {
            assert!(text.contains(part), "{part} is not in {text}");
        }
    }
}

#[test]
fn a_usage_error_and_a_panic_alert_too() {
    let (robots, sandbox) = setup();
    sandbox.run("ingest-layer ods --date ''").exits(2);
    assert!(robots.only_text("wecom").contains("the date is empty"));
    sandbox.run("DWTASKS_FAULT=panic:started classify").exits(1);
    assert!(robots.only_text("wecom").contains("classify: error (exit 1)"));
}

#[test]
fn waiting_checking_and_no_alert_wake_nobody() {
    let robots = Robots::start();
    let sandbox =
        Sandbox::with_settings(&format!("{}sensors: {{ s: {{ all: [{{ partition: t }}] }} }}", robots.settings()));
    sandbox.sql("CREATE TABLE t (id INT)");
    sandbox.run("asset-sensor check s --date 2024-01-15").exits(6);
    sandbox.ingest("nothing --check").exits(2);
    sandbox.ingest("nothing --no-alert").exits(2);
    sandbox.try_sql("SELECT * FROM nothing").exits(4);
    assert_eq!(robots.requests(), 0);
}

#[test]
fn a_broken_channel_changes_no_exit_code_and_gets_the_alert_later() {
    let (robots, sandbox) = setup();
    robots.refuse("wecom", &[93000]);
    let result = sandbox.ingest("first").exits(2).hides(Robots::TOKEN).result();
    assert_eq!([&result["alerts"][0]["queued"], &result["alerts"][1]["delivered"]], [true, true]);
    assert_eq!(robots.requests(), 2, "a refusal is not retried");
    sandbox.ingest("second").exits(2);
    let texts = robots.texts("wecom");
    assert!(texts.len() == 2 && texts[0].contains("`second`") && texts[1].contains("`first`"), "{texts:?}");
    assert_eq!(robots.texts("dingtalk").len(), 2);
}

#[test]
fn a_busy_robot_is_tried_again_and_a_throttling_one_is_left_alone() {
    let (robots, sandbox) = setup();
    robots.refuse("wecom", &[-1]);
    robots.refuse("dingtalk", &[410100]);
    assert_eq!(sandbox.ok(&notify("P1", "x")).figures(["delivered", "queued"]), [1, 1]);
    sandbox.ok("notify watch");
    assert_eq!(robots.requests(), 3);
}

#[test]
fn a_wrong_signature_is_a_refusal_and_no_secret_shows() {
    let robots = Robots::start();
    let sandbox = Sandbox::with_settings(&robots.settings().replace(Robots::SECRET, "{ env: SECRET }"));
    sandbox.run("SECRET=SECwrong notify test").exits(4).says("310000").hides("SECwrong").hides(Robots::TOKEN);
    sandbox.run("notify test").exits(2).says("SECRET is not set");
    sandbox.ok(&format!("SECRET={} notify test", Robots::SECRET));
}

#[test]
fn a_long_message_is_cut_and_still_calls_people() {
    let (robots, sandbox) = setup();
    assert_eq!(sandbox.ok(&notify("P1", &"长\"".repeat(20_000))).figures(["delivered"]), [2]);
    assert!(robots.only_text("wecom").contains("(cut)"));
    assert!(robots.only_text("dingtalk").ends_with("@13900139000"));
}

#[test]
fn a_message_cannot_call_anyone() {
    let (robots, sandbox) = setup();
    sandbox.ok(&notify("P2", "<@all> a_b"));
    assert!(robots.only_text("wecom").contains("＜@all＞ a_b"));
}

#[test]
fn a_silent_webhook_times_out() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let channel = format!("{{ kind: wecom, webhook: 'http://{}/?key=s3cret-key' }}", silent.local_addr().unwrap());
    let sandbox = Sandbox::with_settings(&format!(
        "alerts: {{ channels: {{ c: {channel} }}, routes: [{{ levels: [P1], to: [c] }}] }}"
    ));
    assert_eq!(sandbox.run(&notify("P1", "x")).exits(5).hides("s3cret-key").figures(["queued"]), [1]);
}
