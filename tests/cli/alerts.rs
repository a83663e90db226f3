//! `notify`, and the alert of any failed task. Email is tested against a real server, in tests/test_email.py.

use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;

use crate::support::{Ran, Robots, Sandbox};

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
    assert_eq!(
        robots.take("dingtalk")[0]["at"],
        json!({ "atMobiles": ["13900139000"], "atUserIds": [], "isAtAll": true })
    );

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
    sandbox.run("notify watch").exits(5).says("left alone");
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
    sandbox.ok(&notify("P2", "<@all> a_b http://evil.test/x evil.com/x mysql://u:hush@db?password=hush"));
    assert!(
        robots
            .only_text("wecom")
            .contains("＜@all＞ a_b http：//evil．test/x evil．com/x mysql://u:***@db?password=***")
    );
    sandbox.run("ingest-layer hive -e 'SELEC 1 < 2'").exits(2);
    assert!(!robots.only_text("wecom").contains("Rerun"), "an altered command is not offered");
}

#[test]
fn a_silent_webhook_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let channel = format!("{{ kind: wecom, webhook: 'http://{}/?key=s3cret-key' }}", silent.local_addr().unwrap());
    let sandbox = Sandbox::with_settings(&format!(
        "alerts: {{ channels: {{ c: {channel} }}, routes: [{{ levels: [P1], to: [c] }}] }}"
    ));
    assert_eq!(sandbox.run(&notify("P1", "x")).exits(5).hides("s3cret-key").figures(["queued"]), [1]);
}

#[test]
fn feishu_is_signed_and_a_webhook_gets_the_fields() {
    let robots = Robots::start();
    let sandbox = Sandbox::with_settings(&robots.routed("[{ to: [feishu, webhook] }]", &["feishu", "webhook"]));
    let long = "长".repeat(9000);
    assert_eq!(sandbox.ok(&notify("P0", &format!("<at user_id=\"x\">{long}"))).figures(["delivered"]), [2]);
    let text = robots.only_text("feishu");
    assert!(
        text.ends_with("<at user_id=\"ou_1\"></at>\n<at user_id=\"all\"></at>") && text.matches("<at").count() == 2
    );
    let alert = &robots.take("webhook")[0]["alerts"][0];
    assert_eq!([&alert["level"], &alert["task"], &alert["event"]], ["P0", "load", "raised"]);
    robots.refuse("feishu", &[19022]);
    robots.refuse("webhook", &[404]);
    sandbox.run("notify test --output text").exits(4).says("IP list").says("HTTP 404").hides(Robots::TOKEN);
}

#[test]
fn a_permanent_refusal_is_not_retried_and_a_filtered_message_goes_without_its_data() {
    for code in [400402, 460101, 101002] {
        let (robots, sandbox) = setup();
        robots.refuse("dingtalk", &[code]);
        assert_eq!(sandbox.ok(&notify("P1", "x")).says(&code.to_string()).figures(["delivered", "queued"]), [1, 1]);
        assert_eq!(robots.requests(), 2);
    }
    let (robots, sandbox) = setup();
    robots.refuse("dingtalk", &[430102]);
    assert_eq!(sandbox.ok(&notify("P1", "rude")).figures(["delivered"]), [2]);
    assert!(!robots.only_text("dingtalk").contains("rude"));
}

#[test]
fn each_attempt_is_signed_afresh() {
    let (robots, sandbox) = setup();
    robots.refuse("dingtalk", &[-1, -1]);
    assert_eq!(sandbox.ok(&notify("P1", "x")).figures(["delivered"]), [2]);
}

#[test]
fn routes_pick_by_task_table_and_owner_and_the_owner_is_called() {
    let robots = Robots::start();
    let routes =
        "[{ tasks: [Load*], to: [wecom] }, { tables: [ads.*], to: [dingtalk] }, { owners: [张三], to: [feishu] }]";
    let more = "  contacts: { 张三: { feishu: [ou_2], mobiles: [13700137000] } }\nowners: { 'ods.*': 张三 }";
    let sandbox = Sandbox::with_settings(&(robots.routed(routes, &["wecom", "dingtalk", "feishu"]) + more));
    sandbox.ok("notify --level P1 --task loading --table ods.t --message x");
    assert_eq!(robots.take("wecom")[0]["text"]["mentioned_mobile_list"], json!(["13800138000", "13700137000"]));
    assert!(robots.only_text("feishu").contains("ou_2") && robots.take("dingtalk").is_empty());
    sandbox.ok("notify --level P1 --task other --table ads.t --message x");
    assert!(robots.only_text("dingtalk").contains("Table: ads.t") && robots.requests() == 3);
    sandbox.run("notify --level P1 --task other --message x").exits(2).says("no route");
}

#[test]
fn a_fallback_takes_what_a_channel_cannot() {
    let robots = Robots::start();
    let settings = robots.routed("[{ to: [wecom] }]", &["wecom", "feishu"]);
    let sandbox = Sandbox::with_settings(&settings.replace("kind: wecom,", "kind: wecom, fallback: feishu,"));
    robots.refuse("wecom", &[93000]);
    sandbox.ok(&notify("P1", "down"));
    sandbox.ok("notify watch");
    assert!(robots.only_text("feishu").contains("down") && robots.take("wecom").is_empty());
}

#[test]
fn a_message_is_in_chinese_with_its_rerun_command_and_log_or_from_a_template() {
    let robots = Robots::start();
    let more = "  language: zh-CN\n  log_url: 'https://airflow.test/dags/${dag}/runs/${run}'\n";
    let sandbox = Sandbox::with_settings(&(robots.settings() + more));
    let airflow = "AIRFLOW_CTX_DAG_ID=d AIRFLOW_CTX_DAG_RUN_ID=r+1 AIRFLOW_CTX_TASK_ID=t AIRFLOW_CTX_TRY_NUMBER=1";
    sandbox.run(&format!("{airflow} ingest-layer ods --date 2024-01-15")).exits(2);
    let text = robots.only_text("wecom");
    for part in [
        "配置有误",
        "重跑：ingest-layer ods --date 2024-01-15",
        "日志：https://airflow.test/dags/d/runs/r%2B1",
        "主机：",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    sandbox.settings(&(robots.settings() + "  template: own.txt"));
    sandbox.write("own.txt", "{{ level }}/{{ message }}");
    sandbox.ok(&notify("P2", "{{ task }}"));
    assert_eq!(robots.only_text("wecom"), "P2/{{ task }}");
    sandbox.write("own.txt", "{% if %}");
    sandbox.ok(&notify("P2", "still sent"));
    assert!(robots.only_text("wecom").contains("still sent"));
    sandbox.run("notify test").exits(2).says("own.txt");
}

#[test]
fn it_takes_standard_input_a_result_line_and_dolphinschedulers_arguments() {
    let (robots, sandbox) = setup();
    let piped = |line: &str| {
        let input = std::fs::File::open(sandbox.path("input")).unwrap();
        Ran::of(sandbox.command(line).stdin(input).spawn().unwrap())
    };
    sandbox.write("input", "\u{feff}磁盘已满\n");
    piped("notify --level P2 --task disk").exits(0);
    assert!(robots.only_text("wecom").contains("\n磁盘已满\n"));

    sandbox.write("input", format!("a log line\n{}", sandbox.ingest("ods --no-alert").stdout));
    piped("notify --result -").exits(0);
    assert!(robots.only_text("wecom").starts_with("[P1] ingest-layer: invalid (exit 2)"));
    sandbox.run("notify --result {}").exits(2).says("not a task's result line");

    sandbox.ok(r#"notify -t 'scheduler failed' -c '[{"processName":"shop","taskState":"FAILURE"}]' -p '--level P2'"#);
    let text = robots.only_text("wecom");
    assert!(text.starts_with("[P2] shop: scheduler failed") && text.contains("taskState: FAILURE"), "{text}");
}

#[test]
fn a_proxy_is_honoured() {
    for (scheme, verb) in [("http", "POST"), ("https", "CONNECT")] {
        let (robots, proxy) = (Robots::start(), tiny_http::Server::http("127.0.0.1:0").unwrap());
        let sandbox = Sandbox::with_settings(&robots.settings().replace("http:", &format!("{scheme}:")));
        let line = format!("https_proxy=http://{} {}", proxy.server_addr(), notify("P2", "x"));
        let mut child = sandbox.command(&line).spawn().unwrap();
        let request = proxy.recv_timeout(Duration::from_secs(30)).unwrap().unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(request.method().as_str() == verb && request.url().contains(&robots.address()));
        assert_eq!(robots.requests(), 0);
    }
}
