//! `notify watch` and `dwtasks status`.

use jiff::ToSpan;
use jiff::civil::DateTime;

use crate::support::{Robots, Sandbox};

fn now() -> DateTime {
    jiff::tz::offset(8).to_datetime(jiff::Timestamp::now())
}

fn setup(alerts: &str) -> (Robots, Sandbox) {
    let robots = Robots::start();
    let alerts = alerts.replace("ADDRESS", &robots.address());
    let sandbox = Sandbox::with_settings(&format!("{}  {alerts}\nlayers: {{ ads: [ads] }}", robots.settings()));
    sandbox.write("ads/1.sql", "CREATE TABLE IF NOT EXISTS t (n INT)");
    (robots, sandbox)
}

#[test]
fn a_missed_deadline_is_raised_once_and_recovers() {
    let due = now() - 1.hour();
    let (robots, sandbox) = setup(&format!("deadlines: [{{ layer: ads, by: '{}' }}]", due.strftime("%H:%M")));
    let date = due.date() - 1.day();
    (0..2).for_each(|_| drop(sandbox.ok("notify watch")));
    let text = robots.only_text("wecom");
    assert!(text.contains(&format!("ads for {date} was due")) && text.contains("is the scheduler alive"), "{text}");
    sandbox.ok(&format!("ingest-layer ads --date {date}"));
    (0..2).for_each(|_| drop(sandbox.ok("notify watch")));
    assert!(robots.only_text("wecom").starts_with("RECOVERED"));
}

#[test]
fn a_run_that_died_is_reported_and_one_that_lives_is_not() {
    let (robots, sandbox) = setup("");
    let running = sandbox.pause_at("started", "ingest-layer ads --date 2024-01-15");
    sandbox.ok("notify watch");
    assert_eq!(robots.requests(), 0);
    drop(running);
    (0..2).for_each(|_| drop(sandbox.ok("notify watch")));
    assert!(robots.only_text("wecom").contains("Rerun: ingest-layer ads --date 2024-01-15"));
    sandbox.ok("dwtasks status --date 2024-01-15 --output text").says("died").says("0/1");
    sandbox.ingest("ads").exits(0);
    assert!(robots.only_text("wecom").starts_with("RECOVERED"));
    assert_eq!(sandbox.ok("dwtasks status").result()["summary"]["dates"]["2024-01-15"]["ads"]["done"], 1);
}

#[test]
fn a_run_on_another_host_is_dead_once_two_looks_have_found_it_silent() {
    let (robots, sandbox) = setup("");
    drop(sandbox.pause_at("started", "ingest-layer ads --date 2024-01-15"));
    let state = rusqlite::Connection::open(sandbox.path("var/state.db")).unwrap();
    state.execute("UPDATE dwtasks_runs SET host = 'worker-2'", []).unwrap();
    for (minutes, expected) in [(4, 0), (2, 0), (0, 1)] {
        state.execute("UPDATE dwtasks_run_notes SET seen_at = seen_at - ? * 60000", [minutes]).unwrap();
        sandbox.ok("notify watch");
        assert_eq!(robots.take("wecom").len(), expected);
    }
}

#[test]
fn the_summary_goes_once_a_day() {
    let (robots, sandbox) = setup("summary: { at: '00:00', to: [wecom] }");
    (0..2).for_each(|_| drop(sandbox.ok("notify watch")));
    assert!(robots.only_text("wecom").contains("ads: 0/1\nOpen alerts: 0"));
}

#[test]
fn the_heartbeat_stops_while_alerts_cannot_get_out() {
    let (robots, sandbox) = setup("heartbeat: 'http://ADDRESS/beat'");
    robots.refuse("wecom", &[93000; 2]);
    sandbox.run("notify --level P2 --task t --message x").exits(4);
    sandbox.run("notify watch").exits(4);
    assert!(robots.take("beat").is_empty());
    sandbox.ok("notify watch");
    assert_eq!(robots.take("beat").len(), 1);
}

#[test]
fn quiet_hours_hold_low_levels_only() {
    let [from, to] = [-1, 1].map(|hours| (now() + hours.hours()).strftime("%H:%M").to_string());
    let (robots, sandbox) = setup(&format!("quiet: {{ from: '{from}', to: '{to}' }}"));
    assert_eq!(sandbox.ok("notify --level P2 --task low --message x").figures(["queued"]), [1]);
    sandbox.ok("notify --level P1 --task high --message x");
    sandbox.ok("notify watch");
    assert!(robots.only_text("wecom").contains("high"));
    let state = rusqlite::Connection::open(sandbox.path("var/state.db")).unwrap();
    state.execute("UPDATE dwtasks_outbox SET claimed_until = claimed_until - 3600000", []).unwrap();
    sandbox.ok("notify watch");
    assert!(robots.only_text("wecom").contains("low"));
}

#[test]
fn old_runs_are_pruned() {
    let (_robots, sandbox) = setup("");
    (0..2).for_each(|_| drop(sandbox.ingest("ads").exits(0)));
    let state = rusqlite::Connection::open(sandbox.path("var/state.db")).unwrap();
    state.execute_batch("UPDATE dwtasks_runs SET started_at = 1 WHERE rowid = 1; DELETE FROM dwtasks_marks").unwrap();
    sandbox.ok("notify watch");
    assert_eq!(state.query_row("SELECT count(*) FROM dwtasks_runs", [], |row| row.get(0)), Ok(1));
}
