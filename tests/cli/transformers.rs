//! DataX's transformers, and its streams of made-up rows.

use serde_json::json;

use crate::support::{Sandbox, file_reader, job, text_writer};

/// The rows that are left of `1,张三丰`, `20,abc` and `NULL,NULL`.
fn after(name: &str, column: usize, arguments: &[&str]) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("in/rows", "1,张三丰\n20,abc\n\\N,\\N\n");
    let columns = json!({ "column": [{ "index": 0, "type": "long" }, { "index": 1, "type": "string" }] });
    let ran = job(file_reader("in"), text_writer("out"))
        .reading(columns)
        .transformer(name, column, arguments)
        .run(&sandbox)
        .exits(0);
    let [read, written, filtered] = ran.figures(["rows_read", "rows_written", "rows_filtered"]);
    assert_eq!([read, written + filtered], [3, 3]);
    sandbox.lines_in("out")
}

#[test]
fn edits_treat_null_and_short_values_as_datax_does() {
    assert_eq!(after("dx_substr", 1, &["1", "9"]), ["1|三丰", "20|bc", "null|null"]);
    assert_eq!(after("dx_replace", 1, &["1", "1", " *"]), ["1|张 *丰", "20|a *c", "null|null"]);
    assert_eq!(after("dx_pad", 0, &["l", "3", "0"]), ["000|null", "001|张三丰", "020|abc"]);
    assert_eq!(after("dx_pad", 1, &["r", "2", "xy"]), ["1|张三", "20|ab", "null|xy"]);
    assert_eq!(
        after("dx_digest", 1, &["md5", "toUpperCase"])[1..],
        ["20|900150983CD24FB0D6963F7D28E17F72", "null|D41D8CD98F00B204E9800998ECF8427E"]
    );
    assert_eq!(after("dx_digest", 1, &["MD5", "toLowerCase"])[1], "20|a9993e364706816aba3e25717850c26c9cd0d89d");
}

#[test]
fn a_filter_drops_what_matches() {
    let cases: [(usize, [&str; 2], &[&str]); 8] = [
        (0, [">", "3"], &["1", "null"]),
        (0, ["=", "null"], &["1", "20"]),
        (0, ["!=", "null"], &["null"]),
        (0, ["!=", "1"], &["1"]),
        (1, ["<=", "abc"], &["1", "null"]),
        (1, ["like", "a."], &["1", "20", "null"]),
        (1, ["like", "a.*"], &["1", "null"]),
        (1, ["not like", "a.*"], &["20"]),
    ];
    for (column, arguments, left) in cases {
        let rows = after("dx_filter", column, &arguments);
        assert_eq!(rows.iter().map(|row| row.split('|').next().unwrap()).collect::<Vec<_>>(), left, "{arguments:?}");
    }
}

#[test]
fn each_row_is_written_rejected_or_filtered_and_only_one_of_them() {
    let sandbox = Sandbox::new();
    sandbox.write("in/rows", "drop\nx\nkeep\n");
    let load = job(file_reader("in"), text_writer("out")).transformer("dx_substr", 0, &["2", "9"]).transformer(
        "dx_filter",
        0,
        &["!=", "ep"],
    );
    load.setting(json!({ "errorLimit": { "record": 1 } })).save(&sandbox);
    assert_eq!(
        sandbox.ingest("job.json").exits(0).figures(["rows_read", "rows_written", "rows_rejected", "rows_filtered"]),
        [3, 1, 1, 1]
    );
    let statistics = sandbox.ok("ingest-layer datax job.json").stdout.replace(' ', "");
    assert!(
        statistics.ends_with("Transformer成功记录总数:1\nTransformer失败记录总数:1\nTransformer过滤记录总数:1\n"),
        "{statistics}"
    );
}

#[test]
fn each_channel_makes_its_rows_at_the_jobs_pace() {
    let sandbox = Sandbox::new();
    let columns = json!([
        { "value": "你好" }, { "type": "long", "random": "5,5" }, { "type": "bool", "random": "0,1" },
        { "type": "date", "value": "2024/01/15", "dateFormat": "yyyy/MM/dd" }, { "type": "string", "random": "0,0" },
    ]);
    let reader = json!({ "name": "streamreader", "parameter": { "sliceRecordCount": 100, "column": columns } });
    let load = job(reader, json!({ "name": "streamwriter" }))
        .setting(json!({ "speed": { "channel": "3", "byte": 1_048_576, "record": 600 } }));
    let ran = load.run(&sandbox).exits(0);
    assert_eq!(ran.stdout.matches("你好\t5\ttrue\t2024-01-15 00:00:00\t\n").count(), 300);
    assert!(ran.result()["duration_ms"].as_u64().unwrap() >= 500);
}
