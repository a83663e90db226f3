//! Suggested rules pass the data that they came from, and catch its usual breaks.

use super::{fill, table_of};
use crate::support::{DATE, Sandbox};

fn order(id: usize) -> [String; 6] {
    let (status, time) = (["PAID", "it's \"new\"", "null"][id % 3], format!("{DATE} {:02}:30:00", id % 24));
    let remark = if id.is_multiple_of(10) { "\\N" } else { &"word ".repeat(1 + id % 30) };
    [id.to_string(), status.into(), format!("{}.50", id % 90), format!("138{id:08}"), time, remark.into()]
}

#[test]
fn the_rules_pass_hold_no_personal_value_and_catch_each_break() {
    let sandbox =
        table_of("id BIGINT, status STRING, amount DECIMAL(9,2), phone STRING, made TIMESTAMP, `a: b` STRING", &[]);
    let load = |ids: &mut dyn Iterator<Item = usize>, spoil: &dyn Fn(&mut [String; 6])| {
        let rows: Vec<String> = ids.map(order).map(|mut row| (spoil(&mut row), row.join("|")).1).collect();
        fill(&sandbox, "t", DATE, &Vec::from_iter(rows.iter().map(String::as_str)));
    };
    let suggest = format!("quality-check suggest t --date {DATE}");
    sandbox.run(&suggest).exits(3).says("no data");
    load(&mut (0..300), &|_| ());
    let [rules] = sandbox.ok(&suggest).figures(["suggested"]);
    sandbox.run(&suggest).exits(2).says("t.yaml exists");
    assert!(sandbox.read("t.yaml").contains("# The key.") && !sandbox.read("t.yaml").contains("1380000"));
    let gate = || sandbox.run(&format!("quality-check t.yaml --date {DATE}"));
    assert_eq!(gate().exits(0).figures(["passed", "warned"]), [rules, 0]);
    load(&mut (1000..1350), &|_| ());
    gate().exits(0);

    let breaks = [
        (0, "7", "unique"),
        (1, "LOST", "accepted_values"),
        (2, "-1", "range"),
        (2, "9050", "range"),
        (3, "12345", "pattern"),
        (3, "\\N", "not_null"),
        (4, "2024-01-15 08:00:00", "freshness"),
        (5, "\\N", "not_null"),
    ];
    for (column, value, rule) in breaks {
        load(&mut (0..300), &|row| row[column] = value.into());
        gate().exits(3).says(&format!("default.t, {rule}"));
    }
    load(&mut (0..150), &|_| ());
    gate().exits(3).says("row_count");
}

#[test]
fn a_file_can_be_profiled_with_no_project() {
    let sandbox = Sandbox::empty();
    sandbox.write("in/orders.csv", "订单编号,金额\n1,9.5\n2,\n");
    sandbox.ok(&format!("quality-check suggest in/orders.csv --date {DATE} --out rules/orders.yaml"));
    sandbox.ok(&format!("quality-check rules --date {DATE}"));
    sandbox.write("in/orders.csv", "订单编号,金额\n1,9.5\n1,\n");
    sandbox.run(&format!("quality-check rules --date {DATE}")).exits(3).says("unique 订单编号");
}
