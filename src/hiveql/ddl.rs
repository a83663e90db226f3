//! CREATE DATABASE and CREATE TABLE.

use std::collections::{BTreeMap, HashSet};

use sqlparser::tokenizer::Token;

use super::parse::{Reader, Statement};
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType, FileFormat, TableDef, TextFormat};

/// Properties that would change which rows a table has, in ways that we do not follow.
const REFUSED_PROPERTIES: [&str; 8] = [
    "transactional",
    "skip.footer.line.count",
    "parquet.column.index.access",
    "serialization.encoding",
    "serialization.last.column.takes.rest",
    "field.delim",
    "escape.delim",
    "timestamp.formats",
];

impl Reader<'_> {
    fn comment(&mut self) -> Result<Option<String>> {
        self.takes("COMMENT").then(|| self.text()).transpose()
    }

    pub(super) fn create_database(&mut self) -> Result<Statement> {
        let (if_not_exists, name) = (self.takes("IF NOT EXISTS"), self.database_name()?);
        self.comment()?;
        Ok(Statement::CreateDatabase { name, if_not_exists })
    }

    pub(super) fn create_table(&mut self, external: bool) -> Result<Statement> {
        let (if_not_exists, name) = (self.takes("IF NOT EXISTS"), self.table_name()?);
        if self.parser.peek_token().token != Token::LParen {
            return Err(Error::unsupported("CREATE TABLE without a column list (AS SELECT, LIKE)"));
        }
        let columns = self.list(Self::column)?;
        let comment = self.comment()?;
        let partition_columns = if self.takes("PARTITIONED BY") { self.list(Self::column)? } else { Vec::new() };
        let mut text = self.row_format()?;
        let is_parquet = match self.takes("STORED AS").then(|| self.name()).transpose()?.as_deref() {
            None | Some("textfile") => false,
            Some("parquet") => true,
            Some(other) => {
                return Err(
                    Error::unsupported(format!("STORED AS {}", other.to_uppercase())).hint("use PARQUET or TEXTFILE")
                );
            }
        };
        let location = self.takes("LOCATION").then(|| self.text()).transpose()?;
        let properties: BTreeMap<_, _> =
            if self.takes("TBLPROPERTIES") { self.list(Self::property)? } else { Vec::new() }.into_iter().collect();
        apply_properties(&properties, &mut text)?;
        let format = if is_parquet { FileFormat::Parquet } else { FileFormat::Text(text) };
        let table = TableDef { name, comment, columns, partition_columns, format, external, location, properties };
        check_columns(&table)?;
        Ok(Statement::CreateTable { table: Box::new(table), if_not_exists })
    }

    fn column(&mut self) -> Result<Column> {
        let name = self.name()?;
        if let [Token::Word(kind), Token::Lt] = self.parser.peek_tokens() {
            return Err(Error::unsupported(format!("the type {}<…>", kind.value)));
        }
        let column_type = self.parser.parse_data_type()?.to_string().parse()?;
        Ok(Column { comment: self.comment()?, ..Column::new(name, column_type) })
    }

    fn property(&mut self) -> Result<(String, String)> {
        let key = self.text()?;
        self.parser.expect_token(&Token::Eq)?;
        Ok((key, self.text()?))
    }

    fn row_format(&mut self) -> Result<TextFormat> {
        let mut format = TextFormat::default();
        if self.sees("ROW FORMAT SERDE") {
            return Err(Error::unsupported("ROW FORMAT SERDE"));
        }
        if !self.takes("ROW FORMAT DELIMITED") {
            return Ok(format);
        }
        if self.takes("FIELDS TERMINATED BY") {
            // Hive takes one byte of whatever is written, and reads digits as that byte's number.
            let usable = |character: &char| {
                character.is_ascii() && !character.is_ascii_digit() && !matches!(character, '\n' | '\r')
            };
            let delimiter = self.text()?.parse().ok().filter(usable);
            format.delimiter = delimiter
                .ok_or_else(|| Error::invalid("the field delimiter must be one ASCII character, and no digit"))?;
        }
        for about_nested_types in ["COLLECTION ITEMS TERMINATED BY", "MAP KEYS TERMINATED BY"] {
            self.takes(about_nested_types).then(|| self.text()).transpose()?;
        }
        if self.takes("LINES TERMINATED BY") && self.text()? != "\n" {
            return Err(Error::invalid(r"lines can only be terminated by '\n'"));
        }
        if self.takes("NULL DEFINED AS") {
            format.null = self.text()?;
        }
        Ok(format)
    }
}

fn apply_properties(properties: &BTreeMap<String, String>, text: &mut TextFormat) -> Result<()> {
    for (key, value) in properties {
        match key.as_str() {
            "serialization.null.format" => text.null = value.clone(),
            "skip.header.line.count" => {
                text.header_lines = value.parse().map_err(|_| Error::invalid(format!("{key} must be a number")))?
            }
            _ if REFUSED_PROPERTIES.contains(&key.as_str()) && !value.eq_ignore_ascii_case("false") => {
                return Err(Error::unsupported(format!("the table property `{key}`")));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_columns(table: &TableDef) -> Result<()> {
    let mut seen = HashSet::new();
    if let Some(twice) = table.all_columns().find(|column| !seen.insert(&column.name)) {
        return Err(Error::invalid(format!("the column `{}` is declared twice", twice.name)));
    }
    let is_key_type = |key: ColumnType| key.is_text() || key.is_integer() || key == ColumnType::Date;
    if let Some(key) = table.partition_columns.iter().find(|key| !is_key_type(key.column_type)) {
        return Err(Error::unsupported(format!("a partition column of type {}", key.column_type)));
    }
    match table.format {
        FileFormat::Text(_) => crate::lake::text::check_columns(&table.columns),
        FileFormat::Parquet => Ok(()),
    }
}
