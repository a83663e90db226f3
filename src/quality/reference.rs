//! The JSON Schema of rule files, and their reference in Markdown. Both come from the types that read them.

use std::borrow::Cow;
use std::fmt::Write;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::figure::Tolerance;
use super::rules::RuleFile;
use super::written::{Names, Pairs};
use crate::model::Level;
use crate::project::yaml::{Number, Scalar};

const SHARED_KEYS: [&str; 5] = ["name", "filter", "severity", "level", "tolerate"];

/// For the types that read themselves. The title is what the reference calls them.
macro_rules! schemas {
    ($($type:ty => $schema:tt)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Scalar => { "title": "value", "type": ["string", "integer", "boolean"] }
    Number => { "title": "number or text", "type": ["number", "string"] }
    Level => { "enum": ["P0", "P1", "P2", "P3"] }
    Tolerance => { "title": "number or percentage", "type": ["number", "string"], "minimum": 0, "pattern": "^[0-9.]+ ?[%％]?$" }
    Names => { "title": "name or list", "type": ["string", "array"], "items": { "type": "string" }, "minItems": 1 }
    Pairs => {
        "title": "name, list or map", "type": ["string", "array", "object"],
        "items": { "type": "string" }, "additionalProperties": { "type": "string" }
    }
}

fn document() -> Value {
    let mut generator = SchemaGenerator::default();
    let root = generator.subschema_for::<RuleFile>();
    let definitions = generator.take_definitions(true);
    json!({ "$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A dwtasks rule file", "$ref": root.get("$ref"), "$defs": definitions })
}

pub fn schema() -> String {
    let mut document = document();
    // A key that takes a list may also be written in the plural.
    for (definition, key) in [
        ("NotNull", "column"),
        ("Unique", "column"),
        ("References", "column"),
        ("References", "key"),
        ("Compare", "key"),
    ] {
        let (definition, plural) = (&mut document["$defs"][definition], format!("{key}s"));
        definition["properties"][&plural] = definition["properties"][key].clone();
        if let Some(required) = definition["required"].as_array_mut().filter(|required| required.contains(&key.into()))
        {
            required.retain(|other| other != key);
            definition["oneOf"] = json!([{ "required": [key] }, { "required": [plural] }]);
        }
    }
    format!("{document:#}\n")
}

struct Manual {
    document: Value,
    text: String,
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

impl Manual {
    /// What a schema stands for, past references and alternatives.
    fn resolved<'a>(&'a self, schema: &'a Value) -> &'a Value {
        match schema["$ref"].as_str().and_then(|path| self.document.pointer(&path[1..])).or(schema["anyOf"].get(0)) {
            Some(other) => self.resolved(other),
            None => schema,
        }
    }

    fn takes(&self, schema: &Value) -> String {
        let schema = self.resolved(schema);
        let choices = schema["enum"].as_array().map(|choices| {
            Vec::from_iter(choices.iter().filter_map(Value::as_str).map(|choice| format!("`{choice}`")))
        });
        let plain = match schema["type"].get(0).unwrap_or(&schema["type"]).as_str().unwrap_or_default() {
            "string" => "text",
            "boolean" => "`true`, `false`",
            "array" => "list",
            "object" => "map",
            _ => "number",
        };
        choices.map_or(schema["title"].as_str().unwrap_or(plain).into(), |choices| choices.join(", "))
    }

    fn section(&mut self, heading: &str, about: &str, definition: &Value, is_listed: impl Fn(&str) -> bool) {
        let mut text = format!("\n{heading}\n\n{about}\n\n| Key | Takes | |\n|---|---|---|\n");
        for (key, schema) in
            definition["properties"].as_object().into_iter().flatten().filter(|(key, _)| is_listed(key))
        {
            let is_needed =
                definition["required"].as_array().is_some_and(|required| required.contains(&key.as_str().into()));
            let meaning = description(schema).replace('|', r"\|");
            let _ = writeln!(
                text,
                "| `{key}`{} | {} | {meaning} |",
                if is_needed { ", needed" } else { "" },
                self.takes(schema)
            );
        }
        self.text += &text;
    }
}

pub fn manual() -> String {
    let definitions = document()["$defs"].take();
    let text = "# Rule reference\n\n`quality-check reference` prints this page. [quality.md](quality.md) says how the gate works.\n";
    let mut manual = Manual { document: document(), text: text.into() };
    manual.section("## A rule file", &description(&definitions["RuleFile"]), &definitions["RuleFile"], |_| true);
    manual.section("### read", &description(&definitions["ReadOptions"]), &definitions["ReadOptions"], |_| true);
    let about = "A rule states what must hold. It is a map with one key, its kind.";
    manual.section("## Every rule", about, &definitions["RowCount"], |key| SHARED_KEYS.contains(&key));
    for (kind, schema) in definitions["Rule"]["oneOf"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|rule| rule["properties"].as_object())
        .flatten()
    {
        let (definition, main_key) = (
            manual.resolved(schema).clone(),
            schema["anyOf"][1]["$ref"].as_str().and_then(|path| path.rsplit('/').next()),
        );
        let short =
            main_key.map(|key| format!(" `{kind}: X` is short for `{kind}: {{ {key}: X }}`.")).unwrap_or_default();
        manual.section(&format!("### {kind}"), &(description(&definition) + &short), &definition, |key| {
            !SHARED_KEYS.contains(&key)
        });
    }
    manual.section("### with", &description(&definitions["Source"]), &definitions["Source"], |_| true);
    manual.text
}
