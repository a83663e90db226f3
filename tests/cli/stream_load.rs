//! doriswriter and starrockswriter, against a mock that is held to Stream Load's documented contract.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response};

use crate::support::{Database, Sandbox, Server, job, text_reader};

/// What the back end does with its next request, in place of loading it and saying so.
enum Mishap {
    LosesItsAnswer,
    AbortsAndLosesItsAnswer,
    Answers(Value),
}

#[derive(Default)]
struct Table {
    rows: Vec<Vec<Value>>,
    labels: HashMap<String, &'static str>,
    headers: HashMap<String, String>,
    mishaps: VecDeque<Mishap>,
}

struct Cluster {
    front: String,
    table: Arc<Mutex<Table>>,
}

fn separator(headers: &HashMap<String, String>, name: &str, usual: &str) -> String {
    headers.get(name).map_or(usual.into(), |text| {
        text.strip_prefix("\\x").map_or(text.clone(), |digits| String::from_utf8(hex::decode(digits).unwrap()).unwrap())
    })
}

fn rows_of(body: &str, headers: &HashMap<String, String>, is_doris: bool) -> Option<Vec<Vec<Value>>> {
    if headers.get("format").is_some_and(|format| format == "json") {
        let objects: Vec<Value> = serde_json::from_str(body)
            .ok()
            .filter(|_| headers.get("strip_outer_array").is_some_and(|flag| flag == "true"))?;
        return Some(objects.iter().map(|object| vec![object["id"].clone(), object["note"].clone()]).collect());
    }
    let (line_end, delimiter) = (
        separator(headers, if is_doris { "line_delimiter" } else { "row_delimiter" }, "\n"),
        separator(headers, "column_separator", "\t"),
    );
    let row = |line: &str| {
        Some(line.split(&delimiter).map(|cell| json!((cell != "\\N").then_some(cell))).collect::<Vec<_>>())
            .filter(|row| row.len() == 2)
    };
    body.split_terminator(&line_end).map(row).collect::<Option<_>>().filter(|_| headers["columns"] == "`id`,`note`")
}

impl Table {
    fn load(&mut self, request: &mut Request, is_doris: bool) -> Option<Value> {
        let (label, body) = (self.headers["label"].clone(), std::io::read_to_string(request.as_reader()).unwrap());
        let mishap = self.mishaps.pop_front();
        let rows = match (&mishap, rows_of(&body, &self.headers, is_doris)) {
            _ if self.labels.contains_key(&label) => return Some(json!({ "Status": "Label Already Exists" })),
            (Some(Mishap::Answers(answer)), _) => return Some(answer.clone()),
            (Some(Mishap::AbortsAndLosesItsAnswer), _) => return self.labels.insert(label, "ABORTED").map(Value::from),
            (_, None) => {
                return Some(json!({ "Status": "Fail", "Message": "too many filtered rows", "NumberFilteredRows": 1 }));
            }
            (_, Some(rows)) => rows,
        };
        self.labels.insert(label, "VISIBLE");
        self.rows.extend(rows);
        mishap.is_none().then(|| json!({ "Status": "Success", "NumberFilteredRows": 0 }))
    }
}

impl Cluster {
    fn start(is_doris: bool) -> Cluster {
        let [front, back] = [(); 2].map(|()| tiny_http::Server::http("127.0.0.1:0").unwrap());
        let (cluster, back_address) =
            (Cluster { front: front.server_addr().to_string(), table: Arc::default() }, back.server_addr().to_string());
        for (server, is_front) in [(front, true), (back, false)] {
            let (table, back_address) = (cluster.table.clone(), back_address.clone());
            std::thread::spawn(move || {
                for mut request in server.incoming_requests() {
                    let (mut table, path) = (table.lock().unwrap(), request.url().to_owned());
                    table.headers = request
                        .headers()
                        .iter()
                        .map(|header| (header.field.to_string().to_lowercase(), header.value.to_string()))
                        .collect();
                    let has = |name: &str, value: &str| table.headers.get(name).is_some_and(|found| found == value);
                    let is_load = *request.method() == Method::Put
                        && path == "/api/shop/t/_stream_load"
                        && has("expect", "100-continue");
                    let response = match path.strip_prefix("/api/shop/get_load_state?label=") {
                        _ if !has("authorization", "Basic ZXRsOmV0bC1zM2NyZXQ=") => {
                            Response::from_string("").with_status_code(401)
                        }
                        Some(label) => Response::from_string(
                            json!({ (if is_doris { "data" } else { "state" }): table.labels[label] }).to_string(),
                        ),
                        None if !is_load => Response::from_string("").with_status_code(404),
                        None if is_front => Response::from_string("").with_status_code(307).with_header(
                            Header::from_bytes("Location", format!("http://etl:etl-s3cret@{back_address}{path}"))
                                .unwrap(),
                        ),
                        None => table
                            .load(&mut request, is_doris)
                            .map_or(Response::from_string("").with_status_code(502), |answer| {
                                Response::from_string(answer.to_string())
                            }),
                    };
                    let _ = request.respond(response);
                }
            });
        }
        cluster
    }

    fn writer(&self, name: &str) -> Value {
        let connection = json!([{ "selectedDatabase": "shop", "table": ["t"] }]);
        json!({ "name": name, "parameter": { "loadUrl": [self.front], "username": "etl", "password": "etl-s3cret", "column": ["id", "`note`"], "connection": connection } })
    }

    fn rows(&self) -> Value {
        json!(self.table.lock().unwrap().rows)
    }
}

fn sandbox(rows: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/rows", rows);
    sandbox
}

#[test]
fn rows_follow_the_redirect_in_batches() {
    for name in ["doriswriter", "starrockswriter"] {
        let (cluster, sandbox) = (Cluster::start(name == "doriswriter"), sandbox("1,张\t三\n2,\n3,NULL\n"));
        let load = job(text_reader("in"), cluster.writer(name)).reading(json!({ "nullFormat": "NULL" }));
        let ran = load
            .writing(
                json!({ "maxBatchRows": 2, "loadProps": { "column_separator": "\\x01", "line_delimiter": "\u{2}" } }),
            )
            .run(&sandbox)
            .exits(0);
        assert_eq!(cluster.rows(), json!([["1", "张\t三"], ["2", ""], ["3", null]]));
        let table = cluster.table.lock().unwrap();
        assert_eq!(
            (table.labels.len(), &ran.result()["summary"]["atomic"], &*table.headers["strict_mode"]),
            (2, &json!(false), "true")
        );
    }
}

#[test]
fn a_separator_in_a_value_is_rejected_in_csv_and_carried_in_json() {
    let (cluster, sandbox) = (Cluster::start(true), sandbox("1,\"a\tb\nc\"\n"));
    let old_keys = json!({ "connection": null, "loadUrl": [], "feLoadUrl": [cluster.front], "database": "shop", "table": "t", "maxBatchByteSize": 999 });
    let load = || job(text_reader("in"), cluster.writer("doriswriter")).writing(old_keys.clone());
    load().run(&sandbox).exits(3).says("row 1: column `note`");
    assert_eq!(
        load().writing(json!({ "loadProps": { "format": "json" } })).run(&sandbox).exits(0).result()["summary"]["atomic"],
        true
    );
    assert_eq!(cluster.rows(), json!([["1", "a\tb\nc"]]));
}

#[test]
fn booleans_go_as_digits_and_bytes_as_themselves() {
    let cluster = Cluster::start(true);
    let columns = json!([{ "type": "bool", "value": "true" }, { "type": "bytes", "value": "abc" }]);
    job(
        json!({ "name": "streamreader", "parameter": { "sliceRecordCount": 1, "column": columns } }),
        cluster.writer("doriswriter"),
    )
    .run(&Sandbox::new())
    .exits(0);
    assert_eq!(cluster.rows(), json!([["1", "abc"]]));
}

#[test]
fn a_lost_answer_is_replayed_under_its_label_and_loads_once() {
    for (name, mishap) in [
        ("doriswriter", Mishap::LosesItsAnswer),
        ("starrockswriter", Mishap::LosesItsAnswer),
        ("doriswriter", Mishap::AbortsAndLosesItsAnswer),
    ] {
        let (cluster, sandbox) = (Cluster::start(name == "doriswriter"), sandbox("1,a\n"));
        cluster.table.lock().unwrap().mishaps.push_back(mishap);
        job(text_reader("in"), cluster.writer(name)).run(&sandbox).exits(0);
        assert_eq!(cluster.rows(), json!([["1", "a"]]));
    }
}

#[test]
fn what_the_server_leaves_out_is_counted_and_its_refusals_are_failures() {
    let filtered = json!({ "Status": "Success", "NumberFilteredRows": 1, "NumberUnselectedRows": 1 });
    let cases = [
        (filtered.clone(), json!({ "max_filter_ratio": 0.5 }), 0),
        (filtered, json!({}), 3),
        (json!({ "Status": "Fail", "Message": "too many filtered rows", "NumberFilteredRows": 3 }), json!({}), 3),
        (json!({ "status": "FAILED", "msg": "unknown table" }), json!({}), 4),
    ];
    for (answer, properties, code) in cases {
        let (cluster, sandbox) = (Cluster::start(true), sandbox("1,a\n2,b\n3,c\n"));
        cluster.table.lock().unwrap().mishaps.push_back(Mishap::Answers(answer));
        let ran = job(text_reader("in"), cluster.writer("doriswriter"))
            .writing(json!({ "loadProps": properties }))
            .run(&sandbox)
            .exits(code);
        assert!(code != 0 || ran.figures(["rows_written", "rows_rejected", "rows_filtered"]) == [1, 1, 1]);
    }
    let cluster = Cluster::start(true);
    job(text_reader("in"), cluster.writer("doriswriter"))
        .writing(json!({ "password": "wrong-one" }))
        .run(&sandbox("1,a\n"))
        .exits(4)
        .says("401");
}

#[test]
#[ignore = "needs a server: run scripts/test"]
fn pre_sql_and_the_columns_of_a_star_go_over_mysqls_protocol() {
    let (cluster, sandbox) = (Cluster::start(true), sandbox("1,a\n"));
    let database = Database::new(Server::MariaDb, &sandbox);
    database.sql("CREATE OR REPLACE DATABASE shop;\nCREATE TABLE shop.t AS SELECT 1 AS id, 'old' AS note");
    let writer =
        json!({ "jdbcUrl": format!("jdbc:{}", database.url), "column": ["*"], "preSql": ["TRUNCATE TABLE @table"] });
    job(text_reader("in"), cluster.writer("starrockswriter")).writing(writer).run(&sandbox).exits(0);
    assert_eq!((cluster.rows(), database.sql("SELECT count(*) FROM shop.t")), (json!([["1", "a"]]), vec!["0".into()]));
}
