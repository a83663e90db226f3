//! Values of the result as DolphinScheduler's output parameters.

use serde_json::Value;

use crate::value::json_text;

/// DolphinScheduler pastes a value into later scripts and conditions, and its older versions cut it at `=` or `)`.
fn is_safe(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_.:,/-".contains(letter)
}

/// A line for each name: a field of the result or of its summary. 3.1 sees a marker only at the start of a line, and
/// fails on an empty value.
pub fn markers(names: &[String], result: &Value) -> String {
    let marker = |name: &String| {
        let value = result.get(name).or(result["summary"].get(name)).unwrap_or_else(|| {
            tracing::warn!("the result has no field `{name}`, so its value is none");
            &Value::Null
        });
        let value = match value {
            Value::Array(items) => items.iter().map(json_text).collect::<Vec<_>>().join(","),
            Value::Null => String::new(),
            other => json_text(other),
        };
        let safe: String = value.chars().map(|letter| if is_safe(letter) { letter } else { '_' }).take(4000).collect();
        format!("${{setValue({name}={})}}\n", if safe.is_empty() { "none" } else { &safe })
    };
    names.iter().map(marker).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_can_hold_neither_code_nor_another_marker() {
        let result = serde_json::json!({ "status": "ok", "summary": { "n": 3, "tables": ["a.b", "c"], "text": "x)}${setValue(y='1')\n" } });
        let markers = super::markers(&["status", "n", "tables", "text", "absent"].map(String::from), &result);
        let expected = ["status=ok", "n=3", "tables=a.b,c", "text=x____setValue_y__1___", "absent=none"];
        assert_eq!(markers, expected.map(|pair| format!("${{setValue({pair})}}\n")).concat());
    }
}
