//! Judging a column by its name, comment and type. The rules themselves are data, in rules.yaml.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use super::words::words;
use crate::error::Result;
use crate::model::Label;
use crate::project::yaml;

/// The most words that a term has.
const LONGEST_TERM: usize = 3;

pub struct ColumnFacts<'a> {
    pub table: &'a str,
    pub name: &'a str,
    /// In any system's spelling; may be empty.
    pub data_type: &'a str,
    pub comment: &'a str,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Judgement {
    pub label: Label,
    pub info_type: Option<String>,
    /// Ranks the strength of the evidence; it is not a measured probability.
    pub confidence: f64,
    /// A person should look. The label is the more protective reading.
    pub review: bool,
    pub reason: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum TypeClass {
    Text,
    Integer,
    Fraction,
    Time,
    Boolean,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    info_type: String,
    label: Label,
    types: Vec<TypeClass>,
    #[serde(default)]
    things: bool,
    terms: Vec<String>,
    #[serde(default)]
    of_people: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NameRules {
    rules: Vec<Rule>,
    people: Vocabulary,
    things: Vocabulary,
    descriptions: Vocabulary,
    questions: Vocabulary,
    /// Each term, written together, with its rule and whether it needs a person.
    #[serde(skip)]
    terms: HashMap<String, (usize, bool)>,
    #[serde(skip)]
    chinese_terms: Vec<String>,
}

#[derive(Deserialize)]
#[serde(from = "Vec<String>")]
struct Vocabulary {
    latin: HashSet<String>,
    chinese: Vec<String>,
}

impl From<Vec<String>> for Vocabulary {
    fn from(words: Vec<String>) -> Self {
        let (latin, chinese): (Vec<_>, _) = words.into_iter().partition(|word| word.is_ascii());
        Vocabulary { latin: latin.into_iter().collect(), chinese }
    }
}

impl Vocabulary {
    fn has(&self, word: &str) -> bool {
        if word.is_ascii() {
            self.latin.contains(word)
        } else {
            self.chinese.iter().any(|known| word.contains(known.as_str()))
        }
    }
}

struct Match<'a> {
    rule: &'a Rule,
    term: &'a str,
    /// Only the table's name says that it is a person's.
    is_doubtful: bool,
}

fn type_class(declared: &str) -> TypeClass {
    let declared = declared.trim().to_ascii_lowercase();
    let (name, size) = declared.split_once(['(', '<', ' ']).unwrap_or((&declared, ""));
    match name {
        "bool" | "boolean" | "bit" => TypeClass::Boolean,
        "float" | "double" | "real" | "money" => TypeClass::Fraction,
        "decimal" | "numeric" | "number" if size.contains(',') && !size.replace(' ', "").contains(",0)") => {
            TypeClass::Fraction
        }
        "decimal" | "numeric" | "number" | "integer" | "long" | "int2" | "int4" | "int8" => TypeClass::Integer,
        _ if name.ends_with("int") && name != "point" => TypeClass::Integer,
        _ if name.starts_with("date") || name.starts_with("time") => TypeClass::Time,
        _ => TypeClass::Text,
    }
}

impl NameRules {
    pub fn built_in() -> Result<NameRules> {
        let mut all: NameRules = yaml::parse(include_str!("rules.yaml"), Path::new("rules.yaml"))?;
        for (index, rule) in all.rules.iter().enumerate() {
            let terms =
                rule.terms.iter().map(|term| (term, false)).chain(rule.of_people.iter().map(|term| (term, true)));
            all.terms.extend(terms.map(|(term, needs_person)| (term.replace(' ', ""), (index, needs_person))));
        }
        all.chinese_terms = all.terms.keys().filter(|term| !term.chars().any(|c| c.is_ascii())).cloned().collect();
        all.chinese_terms.sort();
        Ok(all)
    }

    pub fn judge(&self, column: &ColumnFacts) -> Judgement {
        // What follows the first stop usually lists values or gives advice.
        let subject =
            column.comment.split([',', '，', ':', '：', ';', '；', '(', '（', '。']).next().unwrap_or_default();
        let (by_name, by_comment) = (self.find(column.name, column), self.find(subject, column));
        let quoted = |place: &str, found: &Match| format!("the {place} has `{}`", found.term);
        let (found, confidence, reason) = match (&by_name, &by_comment) {
            (Some(name), Some(comment)) if std::ptr::eq(name.rule, comment.rule) => (
                if name.is_doubtful { comment } else { name },
                0.95,
                format!("{}, and {}", quoted("name", name), quoted("comment", comment)),
            ),
            (Some(name), Some(comment)) if comment.rule.label > name.rule.label || name.is_doubtful => {
                (comment, 0.8, quoted("comment", comment))
            }
            (Some(name), _) => (name, 0.9, quoted("name", name)),
            (None, Some(comment)) => (comment, 0.8, quoted("comment", comment)),
            (None, None) => {
                let reason = "no rule matches the name, comment and type".into();
                return Judgement {
                    label: Label::NonSensitive,
                    info_type: None,
                    confidence: 0.6,
                    review: false,
                    reason,
                };
            }
        };
        Judgement {
            label: found.rule.label,
            info_type: Some(found.rule.info_type.clone()),
            confidence: if found.is_doubtful { 0.6 } else { confidence },
            review: found.is_doubtful,
            reason: if found.is_doubtful { format!("{reason}, in a table about people") } else { reason },
        }
    }

    /// The head of a phrase comes last in both languages, so the term that ends last says what the column holds.
    fn find(&self, text: &str, column: &ColumnFacts) -> Option<Match<'_>> {
        let words = self.split_at_chinese_terms(words(text));
        let mut spans = (1..=words.len())
            .rev()
            .flat_map(|end| (end.saturating_sub(LONGEST_TERM)..end).map(move |start| (start, end)));
        spans.find_map(|(start, end)| {
            let (term, &(index, needs_person)) = self.terms.get_key_value(&words[start..end].concat())?;
            let (rule, before, after) = (&self.rules[index], &words[..start], &words[end..]);
            let names_person = before.last().is_some_and(|word| self.people.has(word));
            let is_doubtful = needs_person && !names_person;
            let is_ruled_out = !(column.data_type.trim().is_empty()
                || rule.types.contains(&type_class(column.data_type)))
                || before.first().is_some_and(|word| self.questions.has(word))
                || after.iter().any(|word| self.descriptions.has(word))
                || rule.things && !names_person && before.iter().any(|word| self.things.has(word))
                || is_doubtful
                    && !(before.is_empty()
                        && super::words::words(column.table).iter().any(|word| self.people.has(word)));
            (!is_ruled_out).then_some(Match { rule, term, is_doubtful })
        })
    }

    /// Chinese has no spaces, so the terms themselves mark out its words.
    fn split_at_chinese_terms(&self, words: Vec<String>) -> Vec<String> {
        let mut pieces = Vec::with_capacity(words.len());
        for mut word in words {
            while !word.is_ascii()
                && let Some((start, term)) =
                    self.chinese_terms.iter().filter_map(|term| Some((word.find(term)?, term))).min()
            {
                pieces.extend([word[..start].to_owned(), term.clone()]);
                word.drain(..start + term.len());
            }
            pieces.push(word);
        }
        pieces.retain(|piece| !piece.is_empty());
        pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_that_hold_a_value_and_columns_that_only_describe_one() {
        let rules = NameRules::built_in().unwrap();
        let cases = [
            ("project_manager_email_md", "varchar(80)", "", "EMAIL"),
            ("email_verified", "int", "", ""),
            ("last_contact_dt", "date", "", ""),
            ("ACADEMIC_YEAR_CODE", "int", "", ""),
            ("acid_level", "varchar", "", ""),
            ("event_timestamp", "timestamp", "", ""),
            ("birth_date", "date", "", "BIRTH_DATE"),
            ("sfzh", "string", "", "NATIONAL_ID"),
            ("userIdCard", "", "", "NATIONAL_ID"),
            ("ext1", "string", "收货人手机号，可为空", "PHONE"),
            ("ext2", "string", "手机号验证状态", ""),
            ("ext3", "string", "是否绑定手机", ""),
            ("ext4", "string", "登录IP地址", "IP_ADDRESS"),
            ("ext5", "string", "图片地址", ""),
            ("consignee_tel", "string", "", "PHONE"),
            ("shop_address", "string", "", ""),
            ("address_id", "bigint", "", ""),
            ("customer_name", "string", "", "PERSON_NAME"),
            ("product_name", "string", "", ""),
            ("name", "string", "", ""),
        ];
        for (name, data_type, comment, expected) in cases {
            let judged = rules.judge(&ColumnFacts { table: "orders", name, data_type, comment });
            assert_eq!(judged.info_type.unwrap_or_default(), expected, "{name}");
        }
        let in_doubt =
            rules.judge(&ColumnFacts { table: "ods_user_info", name: "name", data_type: "string", comment: "" });
        assert!(in_doubt.label == Label::Pii && in_doubt.review);
    }
}
