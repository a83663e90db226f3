//! What people get: the table, samples, the file of failing rows, the page and the alert.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{check, check_on, fill, result, table_of};
use crate::support::{DATE, Robots, Sandbox};

const PERSONAL: [&str; 6] = ["王小明", "李雷", "欧阳娜娜", "13812345678", "li@example.com", "rare disease"];
const COLUMNS: &str = "id INT, real_name STRING, phone BIGINT, remark STRING, c5 STRING COMMENT '诊断', formula STRING, buyer STRING, extra STRING";

fn people() -> Sandbox {
    table_of(
        COLUMNS,
        &[
            "-1|欧阳娜娜|13812345678|ask li@example.com|rare disease|=1+1<script>|王小明|{\"to\": \"李雷\"}",
            "2|x|1|x|x|x|x|x",
        ],
    )
}

#[test]
fn no_personal_value_is_shown_anywhere_unless_the_file_of_rows_is_unmasked() {
    let sandbox = people();
    let rules = "range: { column: id, min: 0 }
- sql: { failing_rows: 'SELECT id, real_name AS formula, c5 FROM ${rows} r WHERE id < 0' }
- aggregate: { sql: sum(id), by: real_name, min: 0 }
- compare: { with: { table: t, filter: id > 0 }, key: real_name }
- aggregate: { sql: max(real_name), min: 0 }
- aggregate: { sql: max(phone), max: 5 }
- change: { sql: max(phone) }";
    check(&sandbox, rules).exits(3);
    assert_eq!(
        result(&sandbox)["samples"]["rows"],
        json!([[
            "-1",
            "****",
            "1**********",
            "a** **@*******.***",
            "r*** *******",
            "=1+1<script>",
            "***",
            "{\"**\": \"**\"}",
            DATE
        ]])
    );
    let ran = sandbox.run(&format!(
        "quality-check rules.yaml --date {DATE} --output text --report page.html --failing-rows rows.csv"
    ));
    let ran = ran.exits(3).says("0 of 7 rules passed (0%), 5 failed, 2 errored").says("| -1 ");
    let state = String::from_utf8_lossy(&std::fs::read(sandbox.path("var/state.db")).unwrap()).into_owned();
    let everything = [
        ran.stdout,
        ran.stderr,
        state,
        sandbox.read("report.json"),
        sandbox.read("page.html"),
        sandbox.read("rows.csv"),
    ]
    .concat();
    assert_eq!(PERSONAL.iter().find(|value| everything.contains(*value)), None);
    assert!(sandbox.read("page.html").contains("=1+1&lt;script&gt;"));

    sandbox
        .run(&format!("quality-check rules.yaml --date {DATE} --report page.html --failing-rows rows.csv --unmask"))
        .exits(3);
    assert!(
        PERSONAL
            .iter()
            .all(|value| sandbox.read("rows.csv").contains(value) && !sandbox.read("page.html").contains(value))
    );
    assert_eq!(sandbox.path("rows.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn all_failing_rows_go_to_one_file_that_a_spreadsheet_will_not_run() {
    let sandbox = table_of("v INT, note STRING", &[vec!["-1|-1+cmd()"; 300], vec!["1|ok"]].concat());
    sandbox
        .write("rules.yaml", "table: t\nrules: [range: { column: v, min: 0, tolerate: 300 }, unique: v, not_null: v]");
    sandbox.write("data.csv", "id\n1\n");
    let export = |file| sandbox.run(&format!("quality-check rules.yaml --date {DATE} --failing-rows {file}"));
    for _ in 0..2 {
        assert_eq!(export("out/rows.csv").exits(3).figures(["failing_rows_written"]), [600]);
    }
    let text = sandbox.read("out/rows.csv");
    let lines: Vec<_> = text.lines().collect();
    assert_eq!((lines.len(), lines[0]), (601, "\u{feff}(table),(rule),v,note,dt"));
    assert_eq!(
        [lines[1], lines[600]],
        ["range", "unique"].map(|kind| format!("default.t,{kind} v,-1,'-1+cmd(),{DATE}"))
    );
    export("data.csv").exits(2).says("would write over");
    assert_eq!(sandbox.read("data.csv"), "id\n1\n");
}

#[test]
fn the_page_charts_each_rule_over_the_dates_up_to_its_own() {
    let sandbox = table_of("v INT", &["1"]);
    for (date, rows) in [("2024-01-13", 2), ("2024-01-14", 9), ("2024-01-16", 1)] {
        fill(&sandbox, "t", date, &vec!["1"; rows]);
        check_on(&sandbox, date, "row_count: { max: 5 }").exits(if rows > 5 { 3 } else { 0 });
    }
    sandbox.ok(&format!("quality-check rules.yaml --date {DATE} --report page.html"));
    let page = sandbox.read("page.html");
    let points = regex::Regex::new(r#"<circle class="(\w+)"[^>]*><title>([^<]*)"#).unwrap();
    let points: Vec<_> = points.captures_iter(&page).map(|point| format!("{} {}", &point[1], &point[2])).collect();
    assert_eq!(points, ["passed 2024-01-13: 2", "failed 2024-01-14: 9", "passed 2024-01-15: 1"]);
    assert!(!page.contains("http") && !page.contains("<script"));
    sandbox.run(&format!("quality-check gone.yaml --date {DATE} --report page.html")).exits(2);
    assert!(sandbox.read("page.html").contains("gone.yaml"));
}

#[test]
fn an_alert_names_rule_figure_bound_and_owner_at_the_rules_level() {
    let (robots, sandbox) = (Robots::start(), table_of("v INT", &["1", "1"]));
    sandbox.settings(&format!(
        "owners: {{ 'default.*': trade-team }}\n{}",
        robots.routed("[{ to: [wecom] }]", &["wecom"])
    ));
    check(&sandbox, "unique: v\n- row_count: { name: enough orders, min: 5, level: P0 }").exits(3);
    let alert = robots.only_text("wecom");
    for part in [
        "[P0]",
        "enough orders: 2 rows, and there must be at least 5",
        "unique v",
        "Owner: trade-team",
        "quality-check waive",
    ] {
        assert!(alert.contains(part), "{part} is not in {alert}");
    }
    check(&sandbox, "unique: { column: v, severity: warn }").exits(0);
    assert!(robots.only_text("wecom").contains("RECOVERED"));
    for _ in 0..2 {
        check(&sandbox, "unique: { column: v, severity: warn, level: P3 }").exits(0);
    }
    assert!(robots.only_text("wecom").contains("[P3] quality-check: warn"));
}
