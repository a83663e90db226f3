//! A script cut into statements at the semicolons outside quotes and comments.

use super::lex::{self, Piece};
use crate::connect::{Lexicon, first_word};

/// Their arguments are paths and values, in which `/*` and `--` are plain text.
const COMMANDS: [&str; 4] = ["SET", "ADD", "DFS", "LIST"];

#[derive(Debug, PartialEq)]
pub struct Statement {
    /// Where its first word is, from 1.
    pub line: usize,
    /// Without comments, but with their line breaks, so that lines can still be counted. Hints stay.
    pub text: String,
}

/// An error is what is wrong, and its line.
pub fn split(script: &str, lexicon: &Lexicon) -> Result<Vec<Statement>, (&'static str, usize)> {
    let mut statements = Vec::new();
    let mut current = Statement { line: 1, text: String::new() };
    let (mut rest, mut line) = (script, 1);
    while !rest.is_empty() {
        let (mut piece, mut length) = lex::next(rest, lexicon);
        let is_command = || lexicon.has_commands && COMMANDS.contains(&first_word(&current.text).as_str());
        if rest.starts_with(['/', '-', '*']) && !current.text.ends_with(char::is_whitespace) && is_command() {
            (piece, length) = (Piece::Symbol, 1);
        } else if rest.starts_with("*/") && !rest.starts_with("*/*") {
            // Spark would take the text before it for part of a nested comment, and Hive would run it.
            return Err(("this `*/` closes no comment, and comments do not nest", line));
        }
        let (text, after) = rest.split_at(length);
        let breaks = text.matches('\n').count();
        match piece {
            Piece::Unclosed if text.starts_with("/*") => return Err(("the comment is never closed", line)),
            Piece::Unclosed => return Err(("syntax error: the quote is never closed", line)),
            Piece::Symbol if text == ";" => {
                statements.push(std::mem::replace(&mut current, Statement { line, text: String::new() }));
            }
            Piece::Space | Piece::Comment if current.text.is_empty() => current.line = line + breaks,
            Piece::Comment => current.text.extend(std::iter::once(' ').chain(std::iter::repeat_n('\n', breaks))),
            _ => current.text += text,
        }
        (rest, line) = (after, line + breaks);
    }
    statements.push(current);
    statements.retain(|statement| !statement.text.is_empty());
    Ok(statements)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::connect::Dialect;
    use crate::connect::dialects::{doris, hive, mysql, postgres, snowflake};

    fn texts(script: &str, lexicon: &Lexicon) -> Vec<String> {
        split(script, lexicon).unwrap().iter().map(|statement| statement.text.trim_end().to_owned()).collect()
    }

    #[test]
    fn comments_go_and_lines_stay() {
        let script = "-- it's; a note\r\nSELECT 1 /* a;\n b */ ;\n\n;  SELECT /*+ MAPJOIN(a) */ ';--' -- ${x}";
        let statements = split(script, &hive::LEXICON).unwrap();
        let found: Vec<_> = statements.iter().map(|statement| (statement.line, statement.text.trim_end())).collect();
        assert_eq!(found, [(2, "SELECT 1"), (5, "SELECT /*+ MAPJOIN(a) */ ';--'")]);
        assert_eq!(texts("-- note\rSELECT 1", &hive::LEXICON), ["SELECT 1"]);
        for broken in ["SELECT 1;\n/* open", "SELECT 1;\nSELECT 'a; DROP TABLE t", "/* a /* b */\nDROP TABLE t; */"] {
            assert_eq!(split(broken, &hive::LEXICON).unwrap_err().1, 2, "{broken}");
        }
    }

    #[test]
    fn each_engine_has_its_own_quotes_and_comments() {
        let script = "dfs -ls /a/*/b/*; SET x=a--b -- note\n; SELECT 1";
        assert_eq!(texts(script, &hive::LEXICON), ["dfs -ls /a/*/b/*", "SET x=a--b", "SELECT 1"]);
        let script = r"DO $f$ a; $$ $f$; /* /* */ ; */ SELECT 'a\', a$b$, $1, E'\';'; SELECT 2 # 3";
        assert_eq!(
            texts(script, &postgres::LEXICON),
            ["DO $f$ a; $$ $f$", r"SELECT 'a\', a$b$, $1, E'\';'", "SELECT 2 # 3"]
        );
        assert_eq!(texts("SELECT 5--1 # it's;\n; --注释\nSELECT 2", &mysql::LEXICON), ["SELECT 5--1", "SELECT 2"]);
        assert_eq!(texts("SELECT $$;$$ // it's;\n; SELECT 2", &snowflake::LEXICON), ["SELECT $$;$$", "SELECT 2"]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_literal_or_name_splits_a_statement(values in prop::collection::vec(r#"[a;'"`\\/*\n中$#-]{0,8}"#, 1..5)) {
            let engines: [(&dyn Dialect, _); 4] = [
                (&hive::Hive, hive::LEXICON),
                (&doris::Doris, mysql::LEXICON),
                (&postgres::PostgresDialect, postgres::LEXICON),
                (&snowflake::SnowflakeDialect, snowflake::LEXICON),
            ];
            for (dialect, lexicon) in engines {
                let written: Vec<_> = values.iter().map(|text| format!("SELECT {} {}", dialect.quote_text(text), dialect.quote_name(text))).collect();
                prop_assert_eq!(texts(&written.join("; -- note ' ;\n"), &lexicon), written);
            }
        }
    }
}
