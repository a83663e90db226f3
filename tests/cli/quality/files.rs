//! Text files, as people save them. tests/test_rules_everywhere.py has Parquet and ORC.

use serde_json::Value;

use super::{check_file, results};
use crate::support::{DATE, Ran, Sandbox};

const CLEAN: &str =
    "id,amount,paid,at,note\n1,100,9.5,2024-01-15 09:05:00,甲\n2,20,30,2024-01-15 23:00:00,\n2,x,,,\"a,\n\"\"b\"\n";
const RULES: &str = "rules:
- unique: ID
- range: { column: amount, min: 50 }
- condition: { sql: paid <= id * 10 }
- freshness: { column: at, within: 30m }
- not_null: note
- accepted_values: { column: note, values: [甲] }";

fn judge(name: &str, content: impl AsRef<[u8]>, read: &str) -> (Ran, Vec<Value>) {
    let sandbox = Sandbox::empty();
    sandbox.write(name, content);
    let ran = check_file(&sandbox, DATE, &format!("files: {name}\nread: {{ {read} }}\n{RULES}"));
    (ran, results(&sandbox).into_iter().map(|mut result| result["figures"].take()).collect())
}

#[test]
fn a_file_saved_in_another_way_gives_the_same_figures() {
    let (ran, clean) = judge("a.csv", CLEAN, "");
    ran.exits(3).says("2 of 3 rows are below 50 or not numbers").says("1 of 2 rows break it").says("1h before");
    let spellings = [
        format!("\u{feff}{}", CLEAN.replace("note\n", "note\r\n")),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";").replace("9.5", "9,5").replace(";100;", ";1.000,00;"),
        CLEAN.replace(":00,\n", ":00,\"\"\n"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace("1,100,9.5", "1,\"¥1,000.00\",$9.50"),
        CLEAN.replace(',', ", "),
        CLEAN.replace("id,amount", "ID,Amount"),
        format!("\n{}\n,,,,\n\n", CLEAN.replace("甲\n", "甲\n\n")),
        CLEAN.replace("2024-01-15 09:05:00", "2024/1/15 9:05").replace("2024-01-15 23:00:00", "2024/1/15 23:00"),
    ];
    for spelling in spellings {
        assert_eq!(judge("a.csv", &spelling, "").1, clean, "{spelling}");
    }
    let (gbk, titled) = (encoding_rs::GBK.encode(CLEAN).0, format!("Orders of the day\n{CLEAN}"));
    judge("a.csv", &gbk, "").0.exits(3).says("a.csv:2: the text is not UTF-8").says("encoding");
    judge("a.csv", &titled, "").0.exits(3).says("a.csv:2 has 5 fields").says("skip_lines");
    assert_eq!(judge("a.csv", gbk, "encoding: gbk").1, clean);
    assert_eq!(judge("a.dat", titled, "format: csv, skip_lines: 1").1, clean);
    let rows = CLEAN.split_once('\n').unwrap().1;
    judge("a.csv", rows, "").0.exits(3).says("a.csv:1: this line looks like data").hides("甲");
    assert_eq!(judge("a.csv", rows, "columns: [id, amount, paid, at, note]").1, clean);
    let lines = r#"{"id": 1, "amount": 100, "paid": 9.5, "at": "2024-01-15 09:05:00", "note": "\u7532", "more": {"a": [1]}}

{"ID": 2, "amount": 20, "paid": 3e1, "at": "2024-01-15 23:00:00", "note": null}
{"note": "", "id": 2, "amount": "x"}"#;
    assert_eq!(judge("a.jsonl", lines, "").1, clean);
}

#[test]
fn what_cannot_be_read_is_named_with_its_line() {
    let many = "1,1,1,,\n".repeat(200_000);
    judge("a.csv", format!("{CLEAN}{many}1,2\n"), "").0.exits(3).says("a.csv:200006 has 2 fields");
    judge("a.csv", format!("{CLEAN}{many}1,1,\"1,,\n"), "").0.exits(3).says("a.csv:200006: a quote is never closed");
    let (ran, figures) = judge("a.csv", format!("{CLEAN}{many}1,1,secret,,\n"), "");
    ran.exits(3).says("a.csv:200006: this `paid` is not a decimal").hides("secret");
    assert_eq!(figures.iter().filter(|figures| figures.is_null()).count(), 1);
    judge("a.csv", "id,ID\n1,1\n", "").0.exits(3).says("a.csv:1: column 2 of the header repeats");
    judge("a.json", "[{\"id\": 1}]", "").0.exits(3).says("a.json:1").says("JSON Lines");
    judge("a.xlsx", "PK", "").0.exits(2).says("does not tell its format");
    judge("a.parquet", CLEAN, "").0.exits(3).says("cannot be read as Parquet");
    judge("a.csv.gz", CLEAN, "").0.exits(3).says("a.csv.gz");
    judge("a.csv", "id,amount\n", "").0.exits(3).says("no data");
}

#[test]
fn files_are_found_by_a_pattern_and_may_be_a_parent() {
    let sandbox = Sandbox::empty();
    sandbox.write("in/a.csv", "id,user\n1,7\n");
    sandbox.write("in/b.csv", "user,id\n8,2\n");
    sandbox.write("users.jsonl", "{\"id\": 7}");
    let file = "files: in/*.csv\nrules: [references: { column: user, files: users.jsonl, key: id }, aggregate: { sql: sum(id), max: 3 }]";
    assert_eq!(check_file(&sandbox, DATE, file).exits(3).says("1 of 2").figures(["passed"]), [1]);
    check_file(&sandbox, DATE, &file.replace("users.", "gone.")).exits(3).says("gone.jsonl");
    check_file(&sandbox, DATE, &file.replace("in/", "${dt}/")).exits(3).says("no data in").says("2024-01-15/*.csv");
    sandbox.write("in/c.csv", "id\n3\n");
    check_file(&sandbox, DATE, file).exits(3).says("c.csv has no column `user`");
    for rule in ["schema: { columns: [id] }", "condition: user > 0"] {
        check_file(&sandbox, DATE, &format!("files: in\nrules: [{rule}]")).exits(3).says("c.csv has no column `user`");
    }
}

#[test]
fn numbers_are_never_compared_as_text() {
    let late = format!("{}1,100,99\n", "1,,\n".repeat(20_000));
    for rows in [&late, "1,100,99\n2,05,07\n", "1,\"1,200\",999\n"] {
        let sandbox = Sandbox::empty();
        sandbox.write("a.csv", format!("id,实付,金额\n{rows}"));
        check_file(&sandbox, DATE, "files: a.csv\nrules: [condition: 实付 <= 金额]").exits(3).says("1 of ");
    }
}

#[test]
fn a_comparison_of_files_loses_no_difference() {
    let compare = |ours: &str, theirs: &str| {
        let sandbox = Sandbox::empty();
        sandbox.write("a.csv", ours);
        sandbox.write("b.csv", theirs);
        check_file(&sandbox, DATE, "files: a.csv\nrules: [compare: { with: { files: b.csv }, key: id }]")
    };
    compare("id,v,at\n1,9.5,2024/1/5 9:05\n", "ID,at,v\n1,2024-01-05 09:05:00,9.50\n").exits(0);
    compare("id,v\n007,1\n", "id,v\n7,1\n").exits(3).says("1 only here, 1 only there");
    compare("id,v\n1,1745123456789012345\n2,1e3\n", "id,v\n1,1745123456789012346\n2,1000\n").exits(3).says("1 changed");
    compare("id,amount\n1,5\n", "id,amt\n1,500\n").exits(2).says("share no column");
    compare("id,v\n1,5\n", "id,v,lost\n1,5,6\n").exits(0).says("only one side has lost");
}
