//! Values that a rule file may write in more than one way.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, Error as _};

use crate::project::yaml::Scalar;

/// One text, a list of them, or keys and values. Unlike an untagged enum, it keeps the last form's own errors.
enum Form<T> {
    One(String),
    List(Vec<String>),
    Map(T),
}

struct FormVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for FormVisitor<T> {
    type Value = Form<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name, a list, or keys and values")
    }

    fn visit_str<E>(self, text: &str) -> Result<Form<T>, E> {
        Ok(Form::One(text.to_owned()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Form<T>, A::Error> {
        match Vec::<Scalar>::deserialize(SeqAccessDeserializer::new(list))? {
            none if none.is_empty() => Err(A::Error::custom("this list is empty, so nothing would be checked")),
            items => Ok(Form::List(items.into_iter().map(|item| item.0).collect())),
        }
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Form<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Form::Map)
    }
}

fn form<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Form<T>, D::Error> {
    deserializer.deserialize_any(FormVisitor(PhantomData))
}

/// A name, or a list of them.
pub struct Names(pub Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match form::<de::IgnoredAny, D>(deserializer)? {
            Form::One(name) => Ok(Names(vec![name])),
            Form::List(names) => Ok(Names(names)),
            Form::Map(_) => Err(D::Error::custom("expected a name here, or a list of them")),
        }
    }
}

impl fmt::Display for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(", "))
    }
}

/// Names, or a map that gives each a partner.
pub struct Pairs(pub Vec<(String, Option<String>)>);

impl Pairs {
    /// One with no partner is its own.
    pub fn both(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, partner)| (name.as_str(), partner.as_deref().unwrap_or(name)))
    }
}

impl<'de> Deserialize<'de> for Pairs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Pairs(match form::<IndexMap<String, Scalar>, D>(deserializer)? {
            Form::One(name) => vec![(name, None)],
            Form::List(names) => names.into_iter().map(|name| (name, None)).collect(),
            Form::Map(none) if none.is_empty() => {
                return Err(D::Error::custom("this is empty, so nothing would be checked"));
            }
            Form::Map(pairs) => pairs.into_iter().map(|(name, partner)| (name, Some(partner.0))).collect(),
        }))
    }
}

/// A map whose one needed key may be left out, as in `not_null: id`.
pub trait HasMainKey {
    const MAIN_KEY: &str;
}

pub struct Shortened<T>(pub T);

impl<'de, T: DeserializeOwned + HasMainKey> Deserialize<'de> for Shortened<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value: serde_json::Value = match form(deserializer)? {
            Form::Map(whole) => return Ok(Shortened(whole)),
            Form::One(text) => text.into(),
            Form::List(texts) => texts.into(),
        };
        serde_json::from_value(serde_json::json!({ T::MAIN_KEY: value })).map(Shortened).map_err(D::Error::custom)
    }
}

impl<T: JsonSchema + HasMainKey> JsonSchema for Shortened<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Short{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let main = format!("#/$defs/{}/properties/{}", T::schema_name(), T::MAIN_KEY);
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), { "$ref": main }] })
    }
}
