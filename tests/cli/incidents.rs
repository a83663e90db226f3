//! No flood and no loss: repeats, bursts, kills, silences and escalation.

use crate::support::{Database, Ran, Robots, Sandbox, Server, eventually, on_each_server};

on_each_server!([on_mariadb: MariaDb, on_postgres: Postgres], [
    a_burst_of_failures_is_all_told_with_no_ban,
    repeats_are_counted_and_a_success_sends_one_recovery,
    an_alert_escalates_once_unless_it_is_acknowledged,
    a_silence_holds_alerts_back_until_it_ends,
    a_kill_at_any_point_loses_no_alert,
]);

fn setup(server: Server, settings: impl Fn(&Robots) -> String) -> (Robots, Sandbox, Database) {
    let (robots, sandbox) = (Robots::start(), Sandbox::empty());
    let state = Database::new(server, &sandbox);
    sandbox.settings(&format!("state: '{}'\n{}", state.url, settings(&robots)));
    (robots, sandbox, state)
}

fn pass_minutes(state: &Database, minutes: i64) {
    let earlier = |column| format!("{column} = {column} - {}", minutes * 60_000);
    state.sql(&format!("UPDATE dwtasks_incidents SET {}, {}", earlier("first_told_at"), earlier("told_at")));
}

/// Each line of a digest is an alert, and its last ones may be only counted.
fn told(text: &str) -> usize {
    let omitted = text.lines().find_map(|line| line.strip_prefix("… and ")?.strip_suffix(" more")?.parse().ok());
    text.matches("[P1] ingest-layer").count() + omitted.unwrap_or(0)
}

fn a_burst_of_failures_is_all_told_with_no_ban(server: Server) {
    const ROBOTS: [&str; 3] = ["wecom", "dingtalk", "feishu"];
    let (robots, sandbox, _state) =
        setup(server, |robots| robots.routed("[{ to: [wecom, dingtalk, feishu] }]", &ROBOTS));
    // The other tests share the servers' connections.
    let count = if server == Server::Sqlite { 200 } else { 40 };
    let start = |number| sandbox.command(&format!("ingest-layer layer_{number} --date 2024-01-15")).spawn().unwrap();
    Vec::from_iter((0..count).map(start)).into_iter().for_each(|child| drop(Ran::of(child).exits(2)));
    eventually(|| (sandbox.ok("notify watch").figures(["queued"]) == [0]).then_some(()));
    for robot in ROBOTS {
        assert_eq!(robots.texts(robot).iter().map(|text| told(text)).sum::<usize>(), count, "{robot}");
    }
    assert_eq!(robots.excesses(), 0);
}

fn repeats_are_counted_and_a_success_sends_one_recovery(server: Server) {
    let (robots, sandbox, state) = setup(server, |robots| robots.settings() + "  escalate: { levels: [] }");
    (0..3).for_each(|_| drop(sandbox.ingest("make.sql").exits(2)));
    assert!(!robots.only_text("wecom").contains('×'));
    pass_minutes(&state, 61);
    sandbox.ok("notify watch");
    assert!(robots.only_text("wecom").contains("×3"));
    sandbox.write("make.sql", "CREATE TABLE IF NOT EXISTS t (n INT)");
    sandbox.ok("ingest-layer make.sql --date 2024-01-16");
    assert!(robots.take("wecom").is_empty(), "another date mends nothing");
    (0..2).for_each(|_| drop(sandbox.ingest("make.sql").exits(0)));
    let [notice] = robots.take("wecom").try_into().unwrap();
    assert!(notice["text"]["content"].as_str().unwrap().starts_with("RECOVERED [P1]"));
    assert_eq!(notice["text"]["mentioned_mobile_list"], serde_json::json!([]));
}

fn an_alert_escalates_once_unless_it_is_acknowledged(server: Server) {
    let (robots, sandbox, state) = setup(server, |robots| {
        robots.routed("[{ to: [wecom] }]", &["wecom", "dingtalk"]) + "  escalate: { to: [dingtalk] }"
    });
    sandbox.ok("notify --level P1 --task heard --message x");
    sandbox.ok(robots.only_text("wecom").rsplit("On it? ").next().unwrap());
    sandbox.ok("notify --level P1 --task unheard --message x");
    for (minutes, escalations) in [(29, 0), (2, 1), (120, 0)] {
        pass_minutes(&state, minutes);
        sandbox.ok("notify watch");
        let calls = robots.take("dingtalk");
        assert_eq!(calls.len(), escalations);
        assert!(
            calls
                .iter()
                .all(|call| call["at"]["isAtAll"] == true && call.to_string().contains("UNACKNOWLEDGED [P1] unheard"))
        );
    }
    sandbox.run("notify ack 00000000").exits(4).says("no open alert");
    assert_eq!(sandbox.ok("dwtasks status").figures(["open_alerts"]), [2]);
    sandbox.ok("notify --task unheard --resolved");
    assert_eq!(sandbox.ok("dwtasks status").figures(["open_alerts"]), [1]);
}

fn a_silence_holds_alerts_back_until_it_ends(server: Server) {
    let (robots, sandbox, state) = setup(server, Robots::settings);
    sandbox.run("notify silence --task load* --for 2h").exits(2).says("--reason");
    sandbox.ok("notify silence --task load* --for 2h --reason 迁移");
    assert_eq!(sandbox.ok("notify --level P2 --task loading --message x").figures(["suppressed"]), [1]);
    sandbox.ok("dwtasks status --output text").says("迁移").says("loading");
    sandbox.ok("notify --level P2 --task other --message x");
    assert!(robots.only_text("wecom").contains("other"));
    state.sql("UPDATE dwtasks_silences SET ends_at = ends_at - 7200000");
    sandbox.ok("notify watch");
    assert!(robots.only_text("wecom").contains("loading"));
}

fn a_kill_at_any_point_loses_no_alert(server: Server) {
    for (point, expected) in [
        ("started", "died"),
        ("stored", "neither a layer"),
        ("paced", "neither a layer"),
        ("delivered", "neither a layer"),
    ] {
        let (robots, sandbox, _state) = setup(server, Robots::settings);
        sandbox.run(&format!("DWTASKS_FAULT=kill:{point} ingest-layer ods --date 2024-01-15")).exits(-9);
        sandbox.ok("notify watch");
        for robot in ["wecom", "dingtalk"] {
            assert!(robots.texts(robot).iter().any(|text| text.contains(expected)), "{point} {robot}");
        }
    }
}

#[test]
fn three_tries_are_one_quiet_notice_and_one_call() {
    let robots = Robots::start();
    let sandbox = Sandbox::with_settings(&robots.settings());
    sandbox.write("load.sql", "CREATE TABLE IF NOT EXISTS z (n INT); INSERT OVERWRITE TABLE z SELECT n FROM z");
    let _holder = sandbox.pause_at("sent", "ingest-layer load.sql --date 2024-01-15");
    (0..3).for_each(|_| drop(sandbox.ingest("load.sql --run-key one --max-tries 3").exits(5)));
    assert_eq!(Vec::from_iter(robots.texts("wecom").iter().map(|text| &text[..4])), ["[P2]", "[P1]"]);
}

#[test]
fn without_the_state_database_alerts_are_spooled_folded_and_sent_later() {
    let robots = Robots::start();
    let sandbox = Sandbox::with_settings(&robots.settings());
    sandbox.write("var/state.db", "this is not a database, and never was one");
    robots.refuse("dingtalk", &[400102]);
    sandbox.ingest("ods").exits(2).says("kept on this host");
    std::fs::remove_file(sandbox.path("var/state.db")).unwrap();
    sandbox.ok("notify watch");
    assert!(robots.only_text("wecom") == robots.only_text("dingtalk").split("\n数仓").next().unwrap());
    sandbox.write("var/state.db", "this is not a database, and never was one");
    sandbox.ingest("ods").exits(2);
    assert_eq!(robots.requests(), 3);
    assert_eq!(sandbox.ok("notify ack --all").figures(["acknowledged"]), [1]);
}

/// Two gates, `a.yaml` and `b.yaml`, that fail, and `c.yaml`, that passes.
fn with_gates(settings: &str) -> Sandbox {
    let sandbox = Sandbox::with_settings(settings);
    for (table, rows) in [("a", "(1), (1)"), ("b", "(1), (1)"), ("c", "(1)")] {
        sandbox.sql(&format!("CREATE TABLE {table} (id INT); INSERT INTO {table} VALUES {rows}"));
        sandbox.write(&format!("{table}.yaml"), format!("table: {table}\nrules: [{{ unique: id }}]"));
    }
    sandbox
}

#[test]
fn an_alert_about_two_tables_is_routed_by_each_and_silenced_by_neither_alone() {
    let robots = Robots::start();
    let sandbox = with_gates(&robots.routed("[{ tables: ['*.b'], to: [wecom] }]", &["wecom"]));
    for (table, date, expected) in [("a", 15, 1), ("b", 16, 0)] {
        sandbox.ok(&format!("notify silence --table *.{table} --for 1h --reason x"));
        sandbox.run(&format!("quality-check a.yaml b.yaml --date 2024-01-{date}")).exits(3);
        assert_eq!(robots.take("wecom").len(), expected);
    }
}

#[test]
fn a_result_line_ends_only_its_own_commands_alert() {
    let robots = Robots::start();
    let sandbox = with_gates(&robots.settings());
    let pass_on = |gate: &str| {
        sandbox.write("result", sandbox.run(&format!("quality-check {gate} --date 2024-01-15 --no-alert")).stdout);
        sandbox.ok("notify --result result");
        robots.texts("wecom")
    };
    assert!(pass_on("a.yaml")[0].contains("Rerun: quality-check a.yaml"));
    assert!(pass_on("c.yaml").is_empty());
    sandbox.sql("INSERT OVERWRITE TABLE a VALUES (1)");
    assert!(pass_on("a.yaml")[0].starts_with("RECOVERED"));
}

#[test]
fn an_acknowledged_alert_is_news_again_after_a_quiet_day() {
    let (robots, sandbox, state) = setup(Server::Sqlite, Robots::settings);
    let raise = |percent: u8| sandbox.ok(&format!("notify --level P1 --task disk --message {percent}%"));
    raise(91);
    raise(92);
    sandbox.ok("notify ack --all");
    state.sql("UPDATE dwtasks_incidents SET last_at = last_at - 86400000");
    raise(93);
    assert_eq!(robots.take("wecom").len(), 2);
}

#[test]
fn a_call_that_still_waits_is_not_sent_after_its_recovery() {
    let (robots, sandbox, _state) = setup(Server::Sqlite, Robots::settings);
    robots.refuse("wecom", &[93000]);
    sandbox.ok("notify --level P1 --task disk --message full");
    sandbox.ok("notify --task disk --resolved");
    let text = robots.only_text("wecom");
    assert!(text.starts_with("RECOVERED") && text.contains("full"));
}
