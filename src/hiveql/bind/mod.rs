//! Binding: sqlparser's syntax tree to ours. A clause that is not handled is refused, never ignored.

mod calls;
mod expr;
mod for_rules;
mod from;
mod functions;
mod literal;
mod operators;
mod query;
mod select;
pub mod types;

use sqlparser::ast;

use super::dialect::Located;
use super::tree::{ColumnId, Expr, ExprKind, Field};
use crate::error::{Error, Result};
use crate::model::{ColumnType, TableDef, TableName};

/// How deep expressions, joins and subqueries may go, counted together.
const MAX_DEPTH: usize = 1000;
/// A WITH query is bound once for each use, so a short statement can stand for a huge one.
const MAX_NODES: usize = 1_000_000;

pub struct Binder<'a> {
    find_table: &'a dyn Fn(&TableName) -> Result<TableDef>,
    database: &'a str,
    /// The WITH queries in sight. Each sees only those before it.
    common_tables: Vec<&'a ast::Cte>,
    next_column: u32,
    depth: usize,
    nodes: usize,
    /// The line of the innermost thing that failed to bind.
    failed_line: Option<u64>,
    pub is_for_rules: bool,
    pub tables: Vec<TableName>,
    pub unresolved: Vec<Located>,
}

/// The columns in sight, each with the name of its table or alias.
#[derive(Clone, Default)]
struct Scope(Vec<(String, Field)>);

impl Scope {
    fn of(qualifier: &str, fields: impl IntoIterator<Item = Field>) -> Scope {
        Scope(fields.into_iter().map(|field| (qualifier.to_owned(), field)).collect())
    }

    fn find(&self, qualifier: Option<&str>, name: &str) -> Result<Option<&Field>> {
        let mut found =
            self.0.iter().filter(|(table, field)| field.name == name && qualifier.is_none_or(|wanted| wanted == table));
        match (found.next(), found.next()) {
            (Some((first, _)), Some((second, _))) => {
                Err(Error::invalid(format!("`{name}` is ambiguous: it may be {first}.{name} or {second}.{name}")))
            }
            (only, _) => Ok(only.map(|(_, field)| field)),
        }
    }
}

fn lower(name: &ast::Ident) -> String {
    name.value.to_lowercase()
}

fn name_parts(name: &ast::ObjectName) -> Vec<String> {
    name.0.iter().map(|part| part.as_ident().map(lower).unwrap_or_default()).collect()
}

/// Refuses the first clause that is present.
fn refuse(clauses: &[(&str, bool)]) -> Result<()> {
    clauses.iter().find(|(_, present)| *present).map_or(Ok(()), |(clause, _)| Err(unsupported(clause)))
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    let what = what.to_string();
    let shown = what.char_indices().nth(80).map_or(what.clone(), |(end, _)| format!("{}…", &what[..end]));
    Error::unsupported(shown)
        .hint("the embedded engine runs only what is known to give Hive's answer; docs/sql.md lists it")
}

impl<'a> Binder<'a> {
    pub fn new(find_table: &'a dyn Fn(&TableName) -> Result<TableDef>, database: &'a str) -> Self {
        Binder {
            find_table,
            database,
            common_tables: Vec::new(),
            next_column: 0,
            depth: 0,
            nodes: 0,
            failed_line: None,
            is_for_rules: false,
            tables: Vec::new(),
            unresolved: Vec::new(),
        }
    }

    /// An unknown name explains the errors that follow it, so it comes first.
    pub fn locate(self, error: Error) -> Located {
        self.unresolved.into_iter().next().unwrap_or(Located(error, self.failed_line.unwrap_or(1)))
    }

    fn new_field(&mut self, name: impl Into<String>, ty: ColumnType) -> Field {
        self.next_column += 1;
        self.nodes += 1;
        Field { id: ColumnId(self.next_column), name: name.into(), ty }
    }

    fn unresolved(&mut self, error: Error, line: u64, inputs: Vec<Expr>) -> Expr {
        self.unresolved.push(Located(error, line));
        Expr { kind: ExprKind::Unresolved(inputs), ty: ColumnType::Void }
    }

    /// Counts a copy of an expression, since nested copies grow exponentially.
    fn copy(&mut self, expr: &Expr) -> Result<Expr> {
        self.nodes += expr.nodes();
        self.check_size()?;
        Ok(expr.clone())
    }

    fn check_size(&mut self) -> Result<()> {
        if self.depth <= MAX_DEPTH && self.nodes <= MAX_NODES {
            return Ok(());
        }
        self.failed_line.get_or_insert(1);
        Err(Error::invalid(format!(
            "the statement is deeper than {MAX_DEPTH} levels, or larger than {MAX_NODES} nodes"
        )))
    }

    /// Binds one piece of syntax: holds it to the limits, and notes its line if it fails.
    fn within<T>(&mut self, syntax: &impl ast::Spanned, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.nodes += 1;
        let bound = self.check_size().and_then(|()| bind(self));
        self.depth -= 1;
        if bound.is_err() && self.failed_line.is_none() {
            self.failed_line = Some(syntax.span().start.line).filter(|&line| line > 0);
        }
        bound
    }
}
