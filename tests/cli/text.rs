//! Delimited text and CSV, read and written.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, file_reader, file_writer, job, text_reader, text_writer};

/// Reads `content`, and gives the run and the rows with `|` between fields and `~` for a line break.
fn read(reader: Value, parameters: Value, content: impl AsRef<[u8]>) -> (Ran, Vec<String>) {
    let sandbox = Sandbox::new();
    sandbox.write("in/rows", content);
    let ran =
        job(reader, text_writer("out")).reading(parameters).writing(json!({ "onDelimiter": "escape" })).run(&sandbox);
    (ran, sandbox.lines_in("out").iter().map(|row| row.replace("\\n", "~")).collect())
}

#[test]
fn a_stray_quote_swallows_no_rows() {
    for reader in [file_reader("in"), text_reader("in")] {
        assert_eq!(
            read(reader, json!({ "fieldDelimiter": "\t" }), "1\t\"a\n2\t b \n3\tc\"\n").1,
            ["1|\"a", "2| b ", "3|c\""]
        );
    }
    read(text_reader("in"), json!({}), "1,\"a\n2,b\n3,c\"\n")
        .0
        .exits(3)
        .says("rows:1: a quoted field takes in lines that look like rows");
    read(text_reader("in"), json!({}), "1,a\n2,\"b\n3,c\n").0.exits(3).says("rows:2: a quote is never closed");
}

#[test]
fn csv_is_unquoted() {
    let text = "id,note\r\n1,\"a,\"\"b\"\"\nc\"\r\n2, \"\"\r\n";
    assert_eq!(read(text_reader("in"), json!({ "skipHeader": "true" }), text).1, ["1|a,\"b\"~c", "2|"]);
    assert_eq!(
        read(file_reader("in"), json!({ "skipHeader": true, "fileType": "csv" }), text).1,
        ["1|a,\"b\"~c", "2|"]
    );
    assert_eq!(read(text_reader("in"), json!({ "fieldDelimiter": "\t" }), "\"a\"\t\"b\tc\"\n").1, ["a|b\tc"]);
    let config = json!({ "csvReaderConfig": { "textQualifier": "'", "trimWhitespace": true } });
    assert_eq!(
        read(text_reader("in"), config, format!("'a,b', {} \n", "c".repeat(200_000))).1,
        [format!("a,b|{}", "c".repeat(200_000))]
    );
}

#[test]
fn every_member_of_a_compressed_file_is_read() {
    let gzip = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
    };
    let bzip2 = |text: &str| {
        let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
    };
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in [("a.csv", "a"), ("__MACOSX/._a.csv", "x"), ("b.csv", "b")] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    let files = [
        ("gzip", [gzip("a\n"), gzip("b\n")].concat()),
        ("bzip2", [bzip2("a\n"), bzip2("b\n")].concat()),
        ("zip", zip.finish().unwrap().into_inner()),
    ];
    for (compress, content) in files {
        assert_eq!(read(text_reader("in"), json!({ "compress": compress }), &content).1, ["a", "b"]);
        read(text_reader("in"), json!({ "compress": compress }), &content[..content.len() - 5]).0.exits(3);
    }
}

#[test]
fn declared_types_are_checked_and_lose_no_digit() {
    let columns = json!({ "encoding": "GBK", "column": [
        { "index": 0, "type": "long" }, { "index": 1, "type": "double" }, { "index": 2, "type": "date", "format": "yyyy.MM.dd" },
        { "index": 3, "type": "string" }, { "value": "${dt}", "type": "string" },
    ] });
    let rows = read(
        text_reader("in"),
        columns.clone(),
        b"18446744073709551615,12345678901234567890.1200,1989.05.11,\xd5\xc5\n,,,\n",
    )
    .1;
    assert_eq!(
        rows,
        [
            "18446744073709551615|12345678901234567890.1200|1989-05-11 00:00:00|张|2024-01-15",
            "null|null|null||2024-01-15"
        ]
    );
    read(text_reader("in"), columns, "1.5,1,1989.05.11,a\n").0.exits(3).says("column 1");
}

#[test]
fn a_delimiter_in_a_value_is_dealt_with_as_the_job_says() {
    for (setting, written) in [("escape", r"1,a\,b\nc\\"), ("space", r"1,a b c\"), ("drop", r"1,abc\")] {
        let sandbox = Sandbox::new();
        sandbox.write("in/rows", "1,\"a,b\nc\\\"\n");
        let load = || job(text_reader("in"), file_writer("out", "id int; note string"));
        load().run(&sandbox).exits(3).says("row 1: column `note`").says("onDelimiter");
        load().writing(json!({ "onDelimiter": setting })).run(&sandbox).exits(0);
        assert_eq!(sandbox.lines_in("out"), [written]);
    }
}

#[test]
fn null_is_written_as_the_job_says() {
    let sandbox = Sandbox::new();
    sandbox.write("in/rows", "\\N,\n");
    let load = || job(file_reader("in"), file_writer("out", "a string; b string"));
    for (marker, written) in [(json!("\\N"), "\\N,"), (Value::Null, ",")] {
        load().writing(json!({ "nullFormat": marker })).run(&sandbox).exits(0);
        assert_eq!(sandbox.lines_in("out"), [written]);
    }
}

#[test]
fn an_export_is_csv_that_others_read_and_spares_its_neighbours() {
    let sandbox = Sandbox::new();
    sandbox.write("in/rows", "\"a,\"\"b\"\"\n张\",2024-01-15 03:04:05\n");
    sandbox.write("out/data_dictionary.txt", "theirs");
    sandbox.write("out/archive/old", "theirs");
    let columns =
        json!({ "fileFormat": "csv", "column": [{ "index": 0, "type": "string" }, { "index": 1, "type": "date" }] });
    let style = json!({ "fileFormat": "csv", "fieldDelimiter": ",", "header": ["备注", "day"], "dateFormat": "yyyy/MM/dd", "encoding": "GBK", "lineDelimiter": "\r\n" });
    (0..2).for_each(|_| {
        drop(
            job(text_reader("in"), text_writer("out"))
                .reading(columns.clone())
                .writing(style.clone())
                .run(&sandbox)
                .exits(0),
        )
    });
    let [ours] = &glob::glob(sandbox.path("out/data__*").to_str().unwrap()).unwrap().flatten().collect::<Vec<_>>()[..]
    else {
        panic!("one file")
    };
    let text = encoding_rs::GBK.decode(&std::fs::read(ours).unwrap()).0.into_owned();
    let rows: Vec<_> =
        csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).into_records().flatten().collect();
    assert_eq!(rows, [vec!["备注", "day"], vec!["a,\"b\"\n张", "2024/01/15"]]);
    assert_eq!([sandbox.read("out/data_dictionary.txt"), sandbox.read("out/archive/old")], ["theirs"; 2]);
}

#[test]
fn an_empty_partition_is_no_rows_and_a_missing_one_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("in/dt=1/000000_0", "");
    sandbox.write("in/dt=2/000000_0", "a\n");
    sandbox.write("in/.staging/000000_0", "b\n");
    let load = |path| job(file_reader(path), file_writer("out", "v string"));
    assert_eq!(load("in/dt=1").run(&sandbox).exits(0).rows(), [0, 0, 0]);
    assert_eq!(load("in/*/0000?0_*").run(&sandbox).exits(0).rows(), [1, 1, 0]);
    load("in/dt=1").setting(json!({ "requireRows": true })).run(&sandbox).exits(3);
    load("in/dt=3").run(&sandbox).exits(4).says("nothing at");
    assert_eq!(sandbox.lines_in("out"), ["a"]);
}

#[test]
fn times_and_integers_convert_as_milliseconds_in_the_jobs_zone() {
    let sandbox = Sandbox::new();
    sandbox.write("in/rows", "1704135845123,2024-01-02 03:04:05.123,1\n");
    let columns = json!({ "column": [{ "index": 0, "type": "long" }, { "index": 1, "type": "date" }, { "index": 2, "type": "long" }] });
    job(file_reader("in"), file_writer("out", "a timestamp; b bigint; c boolean"))
        .reading(columns)
        .run(&sandbox)
        .exits(0);
    assert_eq!(sandbox.lines_in("out"), ["2024-01-02 03:04:05.123,1704135845123,true"]);
}
