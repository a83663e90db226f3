//! `ingest-layer datax`, and the jobs that are handed to the user's own DataX.

use serde_json::{Value, json};

use crate::support::{Sandbox, file_reader, file_writer, job};

/// A job that prints its variable `v`.
const ECHO: &str = r#"{"job": {"content": [{"reader": {"name": "streamreader", "parameter": {"sliceRecordCount": 2,
    "column": [{"value": "<$v>"}]}}, "writer": {"name": "streamwriter"}}]}}"#;

#[test]
fn values_arrive_however_the_scheduler_has_quoted_them() {
    let cases = [
        (r#"-p "-Dv=1" job.json"#, "1"),
        (r#"job.json -p" -Dv='a b' -Dunused.name=x" --loglevel=info --jobid -1 -m standalone"#, "a b"),
        (r#"-p -Dv=0 -p "-Dv=2021-1-1 00:00:00" job.json"#, "2021-1-1 00:00:00"),
        (r#"--jvm="-Xms1G -Xmx1G" -p "-DStartParams='{"t":"2024-01-03 18:56"}' -Dv='$(id)'" job.json"#, "$(id)"),
        (r#"-j "-Xms1G -Dv=j -Xmx1G" job.json"#, "j"),
    ];
    for (arguments, value) in cases {
        let sandbox = Sandbox::empty();
        sandbox.write("job.json", ECHO);
        sandbox.ok(&format!("ingest-layer datax {arguments}")).says(&format!("<{value}>\n"));
    }
}

#[test]
fn it_ends_with_dataxs_statistics_and_exit_status() {
    let sandbox = Sandbox::empty();
    sandbox.write("job.json", ECHO);
    let output = sandbox.ok("ingest-layer datax -p -Dv=1 job.json").stdout;
    let closing: Vec<_> = output.lines().rev().take(7).map(|line| line.split_once(": ").unwrap()).collect();
    assert!(closing.iter().all(|(label, value)| label.chars().count() == 26 && value.len() == 19), "{output}");
    assert_eq!([closing[1].0.trim(), closing[1].1.trim(), closing[6].0.trim()], ["读出记录总数", "2", "任务启动时刻"]);
    sandbox.run("ingest-layer datax job.json").exits(1).says("经DataX智能分析").says("${v}").hides("\"schema\"");
    sandbox.run("ingest-layer datax").exits(255);
    sandbox.run("ingest-layer datax --nonsense job.json").exits(2);
    let template: Value =
        serde_json::from_str(&sandbox.ok("ingest-layer datax -r mysqlreader -w hdfswriter").stdout).unwrap();
    assert_eq!(template["job"]["content"][0]["writer"]["name"], "hdfswriter");
}

#[test]
fn a_job_may_be_a_url() {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let command = format!("ingest-layer datax -p -Dv=1 http://{}/jobs/7", server.server_addr());
    std::thread::spawn(move || server.recv().unwrap().respond(tiny_http::Response::from_string(ECHO)));
    Sandbox::empty().ok(&command).says("<1>");
}

#[test]
fn a_second_content_entry_is_not_skipped() {
    let sandbox = Sandbox::empty();
    sandbox.write("job.json", ECHO.replace("}}]}}", "}}, {}]}}"));
    sandbox.run("ingest-layer datax -p -Dv=1 job.json").exits(1).says("2 entries");
}

/// Stands in for datax.py: it keeps the job that it was given, and prints `output`.
fn with_own_datax(output: &str, code: i32) -> Sandbox {
    let sandbox =
        Sandbox::with_settings("ingest: { datax: datax.py, python: /bin/sh }\nvariables: { pw: { file: pw } }");
    sandbox.write("datax.py", format!("/bin/cp \"$1\" given.json; printf '{output}'; exit {code}"));
    sandbox.write("pw", "s3cret\"pw");
    let reader = json!({ "name": "mongodbreader", "parameter": { "userPassword": "${pw}", "query": "{\"dt\": {\"$gte\": \"${dt}\"}}" } });
    job(reader, file_writer("out", "id int")).save(&sandbox);
    sandbox
}

#[test]
fn a_job_that_we_cannot_run_goes_to_the_users_datax_under_our_result_line() {
    let sandbox = with_own_datax("读出记录总数   :   7\\n读写失败总数   :   0\\n", 0);
    let ran = sandbox.ingest("job.json").exits(0).says("mongodbreader").hides("s3cret");
    assert_eq!((ran.rows(), &ran.result()["summary"]["atomic"]), ([7, 7, 0], &json!(false)));
    let given: Value = serde_json::from_str(&sandbox.read("given.json")).unwrap();
    assert_eq!(
        given["job"]["content"][0]["reader"]["parameter"],
        json!({ "userPassword": "s3cret\"pw", "query": "{\"dt\": {\"$gte\": \"2024-01-15\"}}" })
    );
    assert_eq!(given["job"]["setting"]["errorLimit"], json!({ "record": 0 }));
    assert!(!sandbox.lines_in("var/datax").concat().contains("s3cret"));
}

#[test]
fn dataxs_failures_and_rejected_rows_become_our_exit_codes() {
    with_own_datax("读出记录总数 : 7\\n读写失败总数 : 2\\n", 0).ingest("job.json").exits(3);
    with_own_datax("Code:[DBUtilErrorCode-10], Description:[连接数据库失败.]. - 13800138000", 1)
        .ingest("job.json")
        .exits(4)
        .says("连接数据库失败")
        .hides("13800138000");
    with_own_datax("", 0).ingest("job.json").exits(4);
}

#[test]
fn without_a_datax_such_a_job_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let load = || job(file_reader("in"), file_writer("out", "m decimal(9,2)"));
    load().transformer("dx_groovy", 0, &[]).run(&sandbox).exits(2).says("`dx_groovy`").says("ingest: { datax }");
    load().reading(json!({ "fileType": "seq" })).run(&sandbox).exits(2).says("`seq`");
    load().writing(json!({ "fileType": "orc", "compress": "zstd" })).run(&sandbox).exits(2).says("zstd in ORC");
    assert!(!sandbox.path("out").exists());
}
