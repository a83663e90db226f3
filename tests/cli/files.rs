//! DataX jobs on files, and the job file itself.

use serde_json::json;

use crate::support::{Sandbox, file_reader, file_writer, job};

const COLUMNS: &str = "id bigint; name string; amount decimal(30,4); at timestamp; day date; ok boolean; ratio double";
const ROWS: [&str; 3] = [
    "1,\"张三,12345678901234567890.1200,2024-01-02 03:04:05.123456,1989-05-11,true,1.0E7",
    "2,,-0.0001,9999-12-31 23:59:59,0001-01-01,false,-0.5",
    "3,\\N,\\N,\\N,\\N,\\N,\\N",
];

#[test]
fn values_pass_through_each_format_unchanged() {
    for (file_type, compress) in [
        ("parquet", "snappy"),
        ("parquet", "zstd"),
        ("parquet", "gzip"),
        ("orc", "none"),
        ("orc", "snappy"),
        ("text", "gzip"),
        ("text", "bzip2"),
        ("text", "snappy"),
        ("csv", ""),
    ] {
        let columns = COLUMNS;
        let sandbox = Sandbox::new();
        sandbox.write("in/rows", ROWS.join("\n"));
        let format = json!({ "fileType": file_type, "compress": compress });
        job(file_reader("in"), file_writer("middle", columns)).writing(format.clone()).run(&sandbox).exits(0);
        let back = job(file_reader("middle"), file_writer("out", COLUMNS)).reading(format).run(&sandbox);
        assert_eq!(back.exits(0).rows(), [3, 3, 0]);
        assert_eq!(sandbox.lines_in("out"), ROWS);
    }
}

#[test]
fn text_as_people_save_it_gives_the_same_rows() {
    for text in ["\u{feff}1,a\r\n2,b\r\n", "1,a\r2,b", "\n1,a\n\n2,b\n\n"] {
        let sandbox = Sandbox::new();
        sandbox.write("in/rows", text);
        sandbox.write("in/_SUCCESS", "x");
        job(file_reader("in"), file_writer("out", "id int; name string")).run(&sandbox).exits(0);
        assert_eq!(sandbox.lines_in("out"), ["1,a", "2,b"]);
    }
}

#[test]
fn a_bad_row_fails_the_job_with_its_place_and_publishes_nothing() {
    let cases: [(&[u8], &str); 4] = [
        (b"1,a\n2;b\n", "rows:2 has 1 fields"),
        (b"1,a\n2,b,c\n", "rows:2 has 3 fields"),
        (b"1,a\n13800138000,b\n", "row 2: column `id`: the value is not a valid int"),
        (b"1,a\n2,\xd5\xc5\n", "rows:2: the text is not UTF-8"),
    ];
    for (text, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("in/rows", text);
        sandbox.write("out/data__old", "0,old\n");
        job(file_reader("in"), file_writer("out", "id int; name string"))
            .run(&sandbox)
            .exits(3)
            .says(cause)
            .hides("13800138000");
        assert_eq!(sandbox.lines_in("out"), ["0,old"]);
    }
}

#[test]
fn rejected_rows_are_saved_for_their_owner_alone_and_held_to_the_limit() {
    use std::os::unix::fs::MetadataExt;
    let limits = [(json!({ "record": 1 }), 0), (json!({ "percentage": 0.25 }), 0), (json!({ "percentage": 0.24 }), 3)];
    for (limit, code) in limits {
        let sandbox = Sandbox::new();
        sandbox.write("in/rows", "1\n2\nthree\n4\n");
        let ran =
            job(file_reader("in"), file_writer("out", "id int")).setting(json!({ "errorLimit": limit })).run(&sandbox);
        assert_eq!(ran.exits(code).rows(), [4, if code == 0 { 3 } else { 0 }, 1]);
        let [saved] = &sandbox.files("var/rejected")[..] else { panic!("one file of rejected rows") };
        assert!(sandbox.read(saved).contains(r#""values":["three"]"#));
        assert_eq!(saved.metadata().unwrap().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_mistake_in_a_job_is_named_before_any_job_runs() {
    let good = || job(file_reader("in"), file_writer("out", "id int"));
    let cases = [
        (good().writing(json!({ "path": "out/${dtt}" })), "did you mean `dt`"),
        (good().writing(json!({ "writeMode": "overwrite" })), "writeMode"),
        (good().writing(json!({ "column": [{ "name": "id", "type": "intt" }] })), "did you mean `int`"),
        (good().writing(json!({ "fileName": "../up" })), "fileName"),
        (good().reading(json!({ "column": [{ "index": 0 }, { "index": 1 }] })), "2 columns and the writer takes 1"),
        (job(json!({ "name": "mongodbreader" }), file_writer("out", "id int")), "`mongodbreader`"),
    ];
    for (bad, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("in/rows", "1\n");
        good().save_as(&sandbox, "jobs/1.json");
        bad.save_as(&sandbox, "jobs/2.json");
        sandbox.ingest("jobs").exits(2).says("jobs/2.json").says(cause);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn a_key_with_no_effect_gets_a_warning_with_the_nearest_known() {
    let sandbox = Sandbox::new();
    sandbox.write("in/rows", "1\n");
    let ran = job(file_reader("in"), file_writer("out", "id int")).writing(json!({ "compres": "gzip" })).run(&sandbox);
    assert_eq!(ran.exits(0).says("did you mean `compress`").result()["status"], "warn");
}

#[test]
fn a_job_runs_with_no_project_file() {
    let sandbox = Sandbox::empty();
    sandbox.write("in/rows", "1\n");
    job(file_reader("in"), file_writer("out", "id int")).run(&sandbox).exits(0);
    assert_eq!(sandbox.lines_in("out"), ["1"]);
    assert!(sandbox.path("home/.local/state/dwtasks/state.db").exists());
}
