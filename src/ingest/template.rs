//! The empty job that `datax -r READER -w WRITER` prints.

use serde_json::{Value, json};

use crate::error::{Error, Result};

fn parameters(plugin: &str) -> Result<Value> {
    let login = |url: Value| json!({ "username": "", "password": "", "column": [], "connection": [{ "jdbcUrl": url, "table": [] }] });
    let database = |side| plugin.strip_suffix(side).is_some_and(|kind| crate::datax::DATABASES.contains(&kind));
    Ok(match plugin {
        _ if database("reader") => login(json!([])),
        _ if database("writer") => login(json!("")),
        "hdfsreader" => json!({ "defaultFS": "", "path": "", "fileType": "", "fieldDelimiter": "", "column": [] }),
        "hdfswriter" => {
            json!({ "defaultFS": "", "path": "", "fileName": "", "fileType": "", "fieldDelimiter": "", "compress": "", "writeMode": "", "column": [] })
        }
        "txtfilereader" => json!({ "path": [], "fieldDelimiter": "", "encoding": "", "column": [] }),
        "txtfilewriter" => json!({ "path": "", "fileName": "", "fieldDelimiter": "", "writeMode": "" }),
        "streamreader" => json!({ "sliceRecordCount": "", "column": [] }),
        "streamwriter" => json!({ "print": true }),
        "doriswriter" | "starrockswriter" => json!({
            "loadUrl": [], "username": "", "password": "", "column": [], "loadProps": {},
            "connection": [{ "jdbcUrl": "", "selectedDatabase": "", "table": [] }],
        }),
        _ => return Err(Error::unsupported(format!("the plugin `{plugin}`"))),
    })
}

pub fn job(reader: &str, writer: &str) -> Result<String> {
    let [reader, writer] = [reader, writer]
        .map(|name| parameters(name).map(|parameters| json!({ "name": name, "parameter": parameters })));
    let job = json!({ "job": { "content": [{ "reader": reader?, "writer": writer? }], "setting": { "speed": { "channel": "" } } } });
    Ok(serde_json::to_string_pretty(&job)?)
}
