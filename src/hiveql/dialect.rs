//! Hive's lexical rules. sqlparser's own Hive dialect reads `"x"` as a name, and has no backslash escapes.

use sqlparser::dialect::Dialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::error::Error;

const MAX_NESTING: usize = 200;
const MAX_TOKENS: usize = 1_000_000;

#[derive(Debug)]
struct HiveSql;

impl Dialect for HiveSql {
    fn is_delimited_identifier_start(&self, character: char) -> bool {
        character == '`'
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_ascii_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_ascii_alphanumeric() || character == '_'
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }

    // These two are parsed so that they can be refused by name.
    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn supports_group_by_with_modifier(&self) -> bool {
        true
    }
}

/// An error, and its line within the statement.
pub struct Located(pub Error, pub u64);

pub fn parser(statement: &str) -> Result<Parser<'static>, Located> {
    let mut tokens = Tokenizer::new(&HiveSql, statement)
        .with_unescape(false)
        .tokenize_with_location()
        .map_err(|error| Located(Error::invalid(format!("syntax error: {}", error.message)), error.location.line))?;
    if tokens.len() > MAX_TOKENS {
        return Err(Located(Error::invalid(format!("the statement has more than {MAX_TOKENS} tokens")), 1));
    }
    for index in 0..tokens.len() {
        let next_is_word = matches!(tokens.get(index + 1), Some(TokenWithSpan { token: Token::Word(_), .. }));
        let TokenWithSpan { token, span } = &mut tokens[index];
        match token {
            Token::SingleQuotedString(raw) => *token = Token::SingleQuotedString(unescape(raw, '\'')),
            Token::DoubleQuotedString(raw) => *token = Token::SingleQuotedString(unescape(raw, '"')),
            Token::Word(word) if word.quote_style.is_some() => word.value = word.value.replace("``", "`"),
            // The parser would take the suffix of `1Y` or `2.5D` for an alias.
            Token::Number(digits, _) if next_is_word => {
                let error = Error::unsupported(format!("a letter straight after the number {digits}"));
                return Err(Located(error.hint("use CAST for a type, and backticks for a name"), span.start.line));
            }
            _ => {}
        }
    }
    Ok(Parser::new(&HiveSql).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens))
}

fn unescape(raw: &str, quote: char) -> String {
    let mut units: Vec<u16> = Vec::with_capacity(raw.len());
    let mut rest = raw.chars();
    while let Some(character) = rest.next() {
        let tail = rest.as_str();
        let number = |range: std::ops::Range<usize>, radix| {
            let digits = tail.get(range).filter(|digits| digits.chars().all(|digit| digit.is_digit(radix)))?;
            u16::from_str_radix(digits, radix).ok()
        };
        let coded = match tail.as_bytes().first() {
            Some(b'u') => number(1..5, 16).map(|unit| (unit, 5)),
            Some(b'0' | b'1') => number(0..3, 8).map(|unit| (unit, 3)),
            _ => None,
        };
        let plain = match (character, coded) {
            ('\\', Some((unit, length))) => {
                units.push(unit);
                rest = tail[length..].chars();
                continue;
            }
            ('\\', None) => match rest.next().unwrap_or('\\') {
                '0' => '\0',
                'b' => '\u{8}',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'Z' => '\u{1a}',
                // These keep their backslash, for LIKE.
                wildcard @ ('%' | '_') => {
                    units.push(b'\\'.into());
                    wildcard
                }
                other => other,
            },
            // 'a''b' is two literals side by side, which Hive joins.
            _ if character == quote => continue,
            _ => character,
        };
        units.extend_from_slice(plain.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::connect::{Dialect, Hive};

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn quoted_text_stays_text(text in r#"(\PC|['"\\%_$\{u0\n\r]){0,12}"#) {
            let quoted = Hive.quote_text(&text);
            prop_assert!(!quoted.contains("${"), "it would be taken for a variable");
            let mut parser = super::parser(&quoted).ok().unwrap();
            prop_assert_eq!(parser.parse_literal_string().unwrap(), text);
            prop_assert_eq!(parser.next_token().token, sqlparser::tokenizer::Token::EOF);
        }
    }
}
