//! DataX jobs, built from parts.

use serde_json::{Value, json};

use super::Sandbox;

pub struct Job(Value);

pub fn job(reader: Value, writer: Value) -> Job {
    Job(json!({ "job": { "setting": {}, "content": [{ "reader": reader, "writer": writer }] } }))
}

/// Every field of comma-separated text.
pub fn file_reader(path: &str) -> Value {
    json!({
        "name": "hdfsreader",
        "parameter": { "defaultFS": "file:///", "path": path, "fileType": "text", "column": ["*"], "nullFormat": "\\N" },
    })
}

/// Replaces its own files with comma-separated text. `columns` is like `id int; name string`.
pub fn file_writer(path: &str, columns: &str) -> Value {
    let column = |column: &str| column.split_once(' ').map(|(name, ty)| json!({ "name": name, "type": ty }));
    json!({
        "name": "hdfswriter",
        "parameter": {
            "defaultFS": "file:///", "path": path, "fileName": "data", "writeMode": "truncate", "fileType": "text",
            "fieldDelimiter": ",", "nullFormat": "\\N", "column": columns.split("; ").map(column).collect::<Vec<_>>(),
        },
    })
}

pub fn text_reader(path: &str) -> Value {
    json!({ "name": "txtfilereader", "parameter": { "path": [path], "column": ["*"] } })
}

pub fn text_writer(path: &str) -> Value {
    json!({ "name": "txtfilewriter", "parameter": { "path": path, "fileName": "data", "writeMode": "truncate", "fieldDelimiter": "|" } })
}

impl Job {
    fn merge(mut self, pointer: &str, members: Value) -> Self {
        self.0.pointer_mut(pointer).unwrap().as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        self
    }

    pub fn reading(self, parameters: Value) -> Self {
        self.merge("/job/content/0/reader/parameter", parameters)
    }

    pub fn writing(self, parameters: Value) -> Self {
        self.merge("/job/content/0/writer/parameter", parameters)
    }

    pub fn setting(self, settings: Value) -> Self {
        self.merge("/job/setting", settings)
    }

    pub fn transformer(self, name: &str, column: usize, arguments: &[&str]) -> Self {
        let mut all = self.0["job"]["content"][0]["transformer"].as_array().cloned().unwrap_or_default();
        all.push(json!({ "name": name, "parameter": { "columnIndex": column, "paras": arguments } }));
        self.merge("/job/content/0", json!({ "transformer": all }))
    }

    pub fn save_as(self, sandbox: &Sandbox, name: &str) {
        sandbox.write(name, serde_json::to_string_pretty(&self.0).unwrap());
    }

    pub fn save(self, sandbox: &Sandbox) {
        self.save_as(sandbox, "job.json");
    }

    /// Saves it as job.json and runs it.
    pub fn run(self, sandbox: &Sandbox) -> super::Ran {
        self.save(sandbox);
        sandbox.ingest("job.json")
    }
}
