//! Whether a DELETE or a partition clause takes in all the rows of the business date.

use super::words::Token;

/// What a statement leaves none of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cleared {
    #[default]
    Nothing,
    TheDate,
    Everything,
}

/// They may stand around a date, and leave it the same.
const WRAPPERS: [&str; 11] =
    ["date", "timestamp", "datetime", "to_date", "str_to_date", "cast", "as", "(", ")", ",", ":"];

/// The business date's spellings.
pub struct Dates(pub Vec<String>);

impl Dates {
    /// Also with a format after it.
    fn is_the_date(&self, tokens: &[Token]) -> bool {
        let mut values = tokens.iter().filter(|token| !WRAPPERS.iter().any(|wrapper| token.is(wrapper)));
        let is_format = |token: &Token| matches!(token, Token::Text(text) if text.contains(['y', 'Y']));
        values.next().is_some_and(|value| self.0.iter().any(|date| date == value.value())) && values.all(is_format)
    }

    /// `condition` is what follows WHERE, or lies in the parentheses of PARTITION.
    pub fn cleared_by(&self, condition: &[Token]) -> Cleared {
        let terms: Vec<&[Token]> = condition.split(|token| token.is("and")).collect();
        let operators = ["=", "<", ">", "!", "not", "in", "between"];
        let compared = |term| {
            let term: &[Token] = term;
            &term[term.iter().position(|token| operators.iter().any(|word| token.is(word))).unwrap_or(term.len())..]
        };
        let takes_the_date = match (compared(terms[0]), &terms[1..]) {
            ([is, value @ ..], []) if is.is("=") || is.is("in") => self.is_the_date(value),
            ([is, value @ ..], [_]) if is.is("between") => self.is_the_date(value),
            ([Token::Symbol(">"), Token::Symbol("="), value @ ..], ends) => {
                self.is_the_date(value) && ends.iter().all(|end| compared(end).first().is_some_and(|is| is.is("<")))
            }
            // Doris names a day's partition so.
            ([], []) => {
                matches!(condition, [name] if name.value().strip_prefix('p').is_some_and(|day| self.0.iter().any(|date| date == day)))
            }
            _ => false,
        };
        if takes_the_date { Cleared::TheDate } else { Cleared::Nothing }
    }

    /// `tokens` follow a table's name. Without a PARTITION clause there, it is all of the table.
    pub fn partition(&self, tokens: &[Token]) -> Cleared {
        match tokens {
            [word, inside @ ..] if word.is("partition") => {
                let keys = inside.split(|token| token.is(")")).next().unwrap_or_default();
                self.cleared_by(keys.strip_prefix(&[Token::Symbol("(")]).unwrap_or(keys))
            }
            _ => Cleared::Everything,
        }
    }
}
