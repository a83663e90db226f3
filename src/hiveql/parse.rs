//! One statement's syntax. Queries go to sqlparser; Hive's other statements are read here, so that no clause is
//! parsed and then overlooked.

use sqlparser::ast;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::dialect::{self, Located};
use super::planner::Show;
use crate::error::{Error, Result};
use crate::model::{TableDef, TableName};

pub enum Statement {
    Query(Box<ast::Query>),
    Insert { table: TableName, partition: PartitionClause, overwrite: bool, query: Box<ast::Query> },
    CreateDatabase { name: String, if_not_exists: bool },
    CreateTable { table: Box<TableDef>, if_not_exists: bool },
    DropTable { name: TableName, if_exists: bool },
    Use(String),
    Show(Show<TableName>),
}

/// Keys and their values, as written.
type PartitionClause = Vec<(String, String)>;

pub struct Reader<'a> {
    pub parser: Parser<'static>,
    /// The database of unqualified names.
    database: &'a str,
}

pub fn parse(text: &str, database: &str) -> Result<Statement, Located> {
    let mut reader = Reader { parser: dialect::parser(text)?, database };
    let statement = reader.statement().and_then(|statement| match reader.parser.peek_token().token {
        Token::EOF => Ok(statement),
        other => Err(Error::invalid(format!(
            "`{other}` here is a syntax error, or starts a clause that is not supported yet"
        ))),
    });
    statement.map_err(|mut error| {
        let next = reader.parser.peek_token().span.start.line;
        let mut line = if next == 0 { text.trim_end().lines().count() as u64 } else { next };
        if let Some((cause, place)) = error.message.rsplit_once(" at Line: ") {
            line = place.split(',').next().and_then(|line| line.parse().ok()).unwrap_or(line);
            error.message.truncate(cause.len());
        }
        Located(error, line)
    })
}

impl From<ParserError> for Error {
    fn from(error: ParserError) -> Self {
        match error {
            ParserError::ParserError(ref cause) if let Some((_, rest)) = cause.split_once("Word(Word { value: \"") => {
                Error::unsupported(format!("the operator {}", rest.split('"').next().unwrap_or_default()))
            }
            ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => {
                Error::invalid(format!("syntax error: {cause}"))
            }
            ParserError::RecursionLimitExceeded => Error::invalid("the statement is nested too deeply"),
        }
    }
}

impl Reader<'_> {
    /// Whether these words, separated by spaces, come next.
    pub fn sees(&self, words: &str) -> bool {
        words.split(' ').enumerate().all(|(ahead, wanted)| match &self.parser.peek_nth_token_ref(ahead).token {
            Token::Word(word) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted),
            _ => false,
        })
    }

    pub fn takes(&mut self, words: &str) -> bool {
        let seen = self.sees(words);
        if seen {
            words.split(' ').for_each(|_| self.parser.advance_token());
        }
        seen
    }

    pub fn expected(&self, what: &str) -> Error {
        Error::invalid(format!("syntax error: expected {what}, found `{}`", self.parser.peek_token().token))
    }

    pub fn name(&mut self) -> Result<String> {
        let Token::Word(word) = self.parser.peek_token().token else { return Err(self.expected("a name")) };
        self.parser.advance_token();
        Ok(word.value.to_lowercase())
    }

    pub fn text(&mut self) -> Result<String> {
        let Token::SingleQuotedString(text) = self.parser.peek_token().token else {
            return Err(self.expected("text in quotes"));
        };
        self.parser.advance_token();
        Ok(text)
    }

    pub fn table_name(&mut self) -> Result<TableName> {
        let first = self.name()?;
        if self.parser.consume_token(&Token::Period) {
            TableName::new(&first, &self.name()?)
        } else {
            TableName::new(self.database, &first)
        }
    }

    pub fn database_name(&mut self) -> Result<String> {
        TableName::checked_part(&self.name()?)
    }

    /// `(item, item, …)`
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parser.expect_token(&Token::LParen)?;
        let mut items = vec![item(self)?];
        while self.parser.consume_token(&Token::Comma) {
            items.push(item(self)?);
        }
        self.parser.expect_token(&Token::RParen)?;
        Ok(items)
    }

    fn statement(&mut self) -> Result<Statement> {
        if self.takes("CREATE DATABASE") || self.takes("CREATE SCHEMA") {
            self.create_database()
        } else if self.takes("CREATE TABLE") {
            self.create_table(false)
        } else if self.takes("CREATE EXTERNAL TABLE") {
            self.create_table(true)
        } else if self.takes("DROP TABLE") {
            let (if_exists, name) = (self.takes("IF EXISTS"), self.table_name()?);
            self.takes("PURGE");
            Ok(Statement::DropTable { name, if_exists })
        } else if self.takes("USE") {
            self.database_name().map(Statement::Use)
        } else if self.takes("SHOW DATABASES") || self.takes("SHOW SCHEMAS") {
            Ok(Statement::Show(Show::Databases))
        } else if self.takes("SHOW TABLES") {
            let named = self.takes("IN") || self.takes("FROM");
            Ok(Statement::Show(Show::Tables(if named { self.database_name()? } else { self.database.to_owned() })))
        } else if self.takes("SHOW PARTITIONS") {
            Ok(Statement::Show(Show::Partitions(self.table_name()?)))
        } else if self.takes("DESCRIBE") || self.takes("DESC") {
            let with_labels = self.takes("FORMATTED") || self.takes("EXTENDED");
            Ok(Statement::Show(Show::Columns { table: self.table_name()?, with_labels }))
        } else if ["SELECT", "WITH", "INSERT"].iter().any(|word| self.sees(word))
            || self.parser.peek_token().token == Token::LParen
        {
            self.query_or_insert()
        } else {
            let [first, second] = self.parser.peek_tokens();
            Err(Error::unsupported(format!("a statement that starts `{first} {second}`"))
                .hint("docs/sql.md lists what runs"))
        }
    }

    fn query_or_insert(&mut self) -> Result<Statement> {
        let with_token = self.parser.peek_token().into();
        let cte_tables =
            if self.takes("WITH") { self.parser.parse_comma_separated(Parser::parse_cte)? } else { Vec::new() };
        let target = if self.takes("INSERT") { Some(self.insert_target()?) } else { None };
        let mut query = self.parser.parse_query()?;
        if !cte_tables.is_empty()
            && query.with.replace(ast::With { with_token, recursive: false, cte_tables }).is_some()
        {
            return Err(Error::invalid("a statement has one WITH clause"));
        }
        Ok(match target {
            Some((table, partition, overwrite)) => Statement::Insert { table, partition, overwrite, query },
            None => Statement::Query(query),
        })
    }

    fn insert_target(&mut self) -> Result<(TableName, PartitionClause, bool)> {
        let overwrite = self.takes("OVERWRITE TABLE");
        if !(overwrite || self.takes("INTO TABLE") || self.takes("INTO")) {
            return Err(self.expected("OVERWRITE TABLE or INTO"));
        }
        let table = self.table_name()?;
        let partition = if self.takes("PARTITION") { self.list(Self::partition_key)? } else { Vec::new() };
        if self.sees("IF") {
            return Err(Error::unsupported("INSERT … IF NOT EXISTS"));
        }
        if let [Token::LParen, Token::Word(_), Token::Comma | Token::RParen] = self.parser.peek_tokens() {
            return Err(Error::unsupported("a column list in INSERT"));
        }
        Ok((table, partition, overwrite))
    }

    fn partition_key(&mut self) -> Result<(String, String)> {
        let key = self.name()?;
        if !self.parser.consume_token(&Token::Eq) {
            return Err(
                Error::unsupported(format!("the dynamic partition `{key}`")).hint(format!("give its value: {key}='…'"))
            );
        }
        match self.parser.peek_token().token {
            Token::Number(digits, _) => {
                self.parser.advance_token();
                Ok((key, digits))
            }
            _ => Ok((key, self.text()?)),
        }
    }
}
