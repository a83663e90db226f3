//! One object of a job, read as leniently as DataX reads it: numbers and flags may be strings, and blank means unset.

use std::cell::RefCell;
use std::str::FromStr;

use serde_json::Value;

use crate::error::{Error, Result, nearest};

pub struct Section<'a> {
    value: &'a Value,
    path: String,
    job_name: &'a str,
    asked: RefCell<Vec<&'static str>>,
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty() || text == "false",
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}

impl<'a> Section<'a> {
    pub fn root(value: &'a Value, job_name: &'a str) -> Self {
        Section { value, path: String::new(), job_name, asked: RefCell::default() }
    }

    fn place(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    pub fn wrong(&self, key: &str, why: impl std::fmt::Display) -> Error {
        Error::invalid(format!("`{}` {why}", self.place(key)))
    }

    pub fn missing(&self, key: &str) -> Error {
        let present: Vec<&String> = self.value.as_object().into_iter().flat_map(|members| members.keys()).collect();
        match nearest(key, &present).filter(|found| *found != key) {
            Some(found) => {
                self.wrong(key, "is missing").hint(format!("the job has `{found}`; keys are case-sensitive"))
            }
            None => self.wrong(key, "is missing"),
        }
    }

    pub fn get(&self, key: &'static str) -> &'a Value {
        self.asked.borrow_mut().push(key);
        &self.value[key]
    }

    fn child(&self, value: &'a Value, key: &str) -> Result<Section<'a>> {
        if !(value.is_object() || value.is_null()) {
            return Err(self.wrong(key, "must be an object"));
        }
        Ok(Section { value, path: self.place(key), job_name: self.job_name, asked: RefCell::default() })
    }

    /// A missing section is an empty one.
    pub fn section(&self, key: &'static str) -> Result<Section<'a>> {
        self.child(self.get(key), key)
    }

    pub fn sections(&self, key: &'static str) -> Result<Vec<Section<'a>>> {
        match self.get(key) {
            Value::Array(items) if !items.is_empty() => {
                items.iter().enumerate().map(|(index, item)| self.child(item, &format!("{key}[{index}]"))).collect()
            }
            Value::Null | Value::Array(_) => Err(self.missing(key)),
            _ => Err(self.wrong(key, "must be a list")),
        }
    }

    /// The value exactly as written, blank or not.
    pub fn raw_text(&self, key: &'static str) -> Result<Option<String>> {
        match self.get(key) {
            Value::Null => Ok(None),
            value => scalar(value).map(Some).ok_or_else(|| self.wrong(key, "must be text")),
        }
    }

    pub fn text(&self, key: &'static str) -> Result<Option<String>> {
        Ok(self.raw_text(key)?.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    pub fn required_text(&self, key: &'static str) -> Result<String> {
        self.text(key)?.ok_or_else(|| self.missing(key))
    }

    /// A list, or one value standing for a list of one.
    pub fn raw_texts(&self, key: &'static str) -> Result<Vec<String>> {
        let items = match self.get(key) {
            Value::Null => &[],
            Value::Array(items) => items.as_slice(),
            one => std::slice::from_ref(one),
        };
        let texts: Option<Vec<String>> = items.iter().map(scalar).collect();
        texts.ok_or_else(|| self.wrong(key, "must be a list of text"))
    }

    pub fn is_star(&self, key: &'static str) -> bool {
        self.texts(key).is_ok_and(|texts| texts == ["*"])
    }

    /// Every key, with its value as text.
    pub fn members(&self) -> Result<Vec<(String, String)>> {
        let member = |(key, value): (&String, &Value)| {
            Ok((key.clone(), scalar(value).ok_or_else(|| self.wrong(key, "must be text"))?))
        };
        self.value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()).map(member).collect()
    }

    pub fn texts(&self, key: &'static str) -> Result<Vec<String>> {
        Ok(self.raw_texts(key)?.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect())
    }

    pub fn required_texts(&self, key: &'static str) -> Result<Vec<String>> {
        Some(self.texts(key)?).filter(|texts| !texts.is_empty()).ok_or_else(|| self.missing(key))
    }

    pub fn number<T: FromStr>(&self, key: &'static str) -> Result<Option<T>> {
        self.text(key)?.map(|text| text.parse().map_err(|_| self.wrong(key, format!("cannot be `{text}`")))).transpose()
    }

    pub fn flag(&self, key: &'static str) -> Result<Option<bool>> {
        let flag =
            |text: String| text.to_ascii_lowercase().parse().map_err(|_| self.wrong(key, "must be true or false"));
        self.text(key)?.map(flag).transpose()
    }

    /// Keys that would change the result, and that we cannot honour.
    pub fn refuse(&self, keys: &[&'static str]) -> Result<()> {
        match keys.iter().find(|key| !is_blank(self.get(key))) {
            Some(key) => Err(Error::unsupported(format!("`{}`", self.place(key)))),
            None => Ok(()),
        }
    }

    /// Keys that only tune DataX's own workings.
    pub fn ignore(&self, keys: &[&'static str]) {
        self.asked.borrow_mut().extend(keys);
    }

    pub fn warn_of_unused(&self) {
        let asked = self.asked.borrow();
        for key in self
            .value
            .as_object()
            .into_iter()
            .flat_map(|members| members.keys())
            .filter(|key| !(asked.contains(&key.as_str()) || is_blank(&self.value[key])))
        {
            let suggestion = nearest(key, &asked).map(|known| format!("; did you mean `{known}`?")).unwrap_or_default();
            tracing::warn!("{}: `{}` has no effect{suggestion}", self.job_name, self.place(key));
        }
    }
}
