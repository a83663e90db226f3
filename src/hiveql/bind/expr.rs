//! Expressions.

use std::sync::Arc;

use sqlparser::ast::{self, BinaryOperator, Spanned, UnaryOperator};

use super::calls::Hoisted;
use super::{Binder, Scope, literal, lower, operators, types, unsupported};
use crate::error::{Error, Result};
use crate::hiveql::tree::{Arithmetic, Comparison, Expr, ExprKind, Function};
use crate::model::ColumnType;

/// Where an expression stands.
pub(super) struct Place<'p> {
    pub scope: &'p Scope,
    /// Names from the select list, which hide columns of the same name.
    pub aliases: &'p [(String, Expr)],
    /// Collects aggregate and window calls; `None` where there may be none.
    pub hoisted: Option<&'p mut Hoisted>,
}

impl<'p> Place<'p> {
    pub fn plain(scope: &'p Scope) -> Self {
        Place { scope, aliases: &[], hoisted: None }
    }
}

/// Hive gives IS NULL, IN, LIKE and BETWEEN other precedences than sqlparser does, and changed them between versions.
fn is_a_test(syntax: &ast::Expr) -> bool {
    use ast::Expr::*;
    match syntax {
        BinaryOp { op, .. } => comparison(op).is_some(),
        other => matches!(other, IsNull(_) | IsNotNull(_) | In { .. } | Between { .. } | Like { .. } | RLike { .. }),
    }
}

fn comparison(operator: &BinaryOperator) -> Option<Comparison> {
    Some(match operator {
        BinaryOperator::Eq => Comparison::Equal,
        BinaryOperator::NotEq => Comparison::NotEqual,
        BinaryOperator::Lt => Comparison::Less,
        BinaryOperator::LtEq => Comparison::LessOrEqual,
        BinaryOperator::Gt => Comparison::Greater,
        BinaryOperator::GtEq => Comparison::GreaterOrEqual,
        BinaryOperator::Spaceship => Comparison::NullSafeEqual,
        _ => return None,
    })
}

fn needs_parentheses(syntax: &ast::Expr) -> Error {
    Error::invalid(format!("Hive's versions group `{syntax}` with its neighbours in different ways"))
        .hint("put parentheses around it")
}

impl<'a> Binder<'a> {
    pub(super) fn expr(&mut self, syntax: &'a ast::Expr, place: &mut Place) -> Result<Expr> {
        self.within(syntax, |binder| binder.unchecked_expr(syntax, place))
    }

    pub(super) fn condition(&mut self, syntax: &'a ast::Expr, place: &mut Place) -> Result<Expr> {
        self.within(syntax, |binder| types::boolean(binder.expr(syntax, place)?))
    }

    pub(super) fn exprs(
        &mut self,
        list: impl IntoIterator<Item = &'a ast::Expr>,
        place: &mut Place,
    ) -> Result<Vec<Expr>> {
        list.into_iter().map(|syntax| self.expr(syntax, place)).collect()
    }

    fn operand(&mut self, syntax: &'a ast::Expr, place: &mut Place) -> Result<Expr> {
        if is_a_test(syntax) { Err(needs_parentheses(syntax)) } else { self.expr(syntax, place) }
    }

    fn unchecked_expr(&mut self, syntax: &'a ast::Expr, place: &mut Place) -> Result<Expr> {
        use ast::Expr as Syntax;
        match syntax {
            Syntax::Identifier(name) => self.column(None, name, place),
            Syntax::CompoundIdentifier(parts) if parts.len() == 2 => self.column(Some(&parts[0]), &parts[1], place),
            Syntax::Value(value) => literal::value(&value.value),
            Syntax::TypedString(written) => literal::typed(written),
            Syntax::Nested(inner) => self.expr(inner, place),
            Syntax::BinaryOp { left, op, right } => self.binary(left, op, right, place),
            Syntax::UnaryOp { op: UnaryOperator::Not, expr } => operators::not_if(true, self.expr(expr, place)?),
            Syntax::UnaryOp { op: UnaryOperator::Minus, expr } => operators::negate(self.expr(expr, place)?),
            Syntax::IsNull(value) | Syntax::IsNotNull(value) if matches!(**value, Syntax::BinaryOp { .. }) => {
                Err(needs_parentheses(value))
            }
            Syntax::IsNull(value) => self.operand(value, place).map(operators::is_null),
            Syntax::IsNotNull(value) => operators::not_if(true, operators::is_null(self.operand(value, place)?)),
            Syntax::In { expr, target: ast::InTarget::List(list), negated, global: false } => {
                operators::not_if(*negated, operators::is_in(self.operand(expr, place)?, self.exprs(list, place)?)?)
            }
            Syntax::In { .. } | Syntax::Exists { .. } => {
                Err(unsupported("a subquery after IN or EXISTS").hint("use LEFT SEMI JOIN"))
            }
            Syntax::Between { expr, negated, low, high } => {
                let (value, bounds) =
                    (self.operand(expr, place)?, [self.operand(low, place)?, self.operand(high, place)?]);
                operators::not_if(
                    *negated,
                    operators::between([self.copy(&value)?, value], self.copy(&bounds[0])?, bounds)?,
                )
            }
            Syntax::Like { negated, any: false, expr, pattern, escape_char: None } => {
                operators::not_if(*negated, operators::like(self.operand(expr, place)?, self.operand(pattern, place)?)?)
            }
            Syntax::RLike { negated, expr, pattern, .. } => operators::not_if(
                *negated,
                operators::matches(self.operand(expr, place)?, self.operand(pattern, place)?)?,
            ),
            Syntax::Cast { kind: ast::CastKind::Cast, expr, data_type, format: None } => {
                let to = data_type.to_string().parse()?;
                types::cast(self.expr(expr, place)?, to)
            }
            Syntax::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref(), place)
            }
            Syntax::Subquery(query) => {
                let query = self.query(query)?;
                let [field] = &query.fields[..] else { return Err(Error::invalid("a scalar subquery has one column")) };
                Ok(Expr { ty: field.ty, kind: ExprKind::Subquery(Arc::new(query)) })
            }
            Syntax::Function(call) => self.call(call, place),
            other => self.keyword_call(other, place),
        }
    }

    /// Functions that sqlparser gives a syntax of their own.
    fn keyword_call(&mut self, syntax: &'a ast::Expr, place: &mut Place) -> Result<Expr> {
        use ast::CeilFloorKind::DateTimeField;
        use ast::DateTimeField::NoDateTime;
        let (name, arguments): (&str, Vec<&ast::Expr>) = match syntax {
            ast::Expr::Substring { expr, substring_from: Some(from), substring_for, special: true, .. } => {
                ("substr", [expr, from].into_iter().chain(substring_for).map(Box::as_ref).collect())
            }
            ast::Expr::Trim { expr, trim_where: None, trim_what: None, trim_characters: None } => ("trim", vec![expr]),
            ast::Expr::Ceil { expr, field: DateTimeField(NoDateTime) } => ("ceil", vec![expr]),
            ast::Expr::Floor { expr, field: DateTimeField(NoDateTime) } => ("floor", vec![expr]),
            other => return Err(unsupported(format!("`{other}`"))),
        };
        let arguments = self.exprs(arguments, place)?;
        self.scalar_call(name, arguments, 1)
    }

    fn column(&mut self, qualifier: Option<&ast::Ident>, written: &ast::Ident, place: &Place) -> Result<Expr> {
        let (qualifier, name) = (qualifier.map(lower), lower(written));
        let mut aliased =
            place.aliases.iter().filter(|(alias, _)| qualifier.is_none() && *alias == name).map(|(_, value)| value);
        if let Some(value) = aliased.next() {
            return if aliased.all(|other| other == value) {
                self.copy(value)
            } else {
                Err(Error::invalid(format!("`{name}` is ambiguous")))
            };
        }
        if let Some(field) = place.scope.find(qualifier.as_deref(), &name)? {
            return Ok(field.expr());
        }
        let error = match qualifier {
            Some(table) if !place.scope.0.iter().any(|(known, _)| *known == table) => {
                Error::invalid(format!("`{table}` is not a table or alias here"))
                    .hint("a subquery cannot refer to the query around it yet")
            }
            _ => Error::invalid(format!("there is no column `{name}`"))
                .suggest(&name, place.scope.0.iter().map(|(_, field)| &field.name)),
        };
        Ok(self.unresolved(error, written.span.start.line, Vec::new()))
    }

    fn binary(
        &mut self,
        left: &'a ast::Expr,
        operator: &BinaryOperator,
        right: &'a ast::Expr,
        place: &mut Place,
    ) -> Result<Expr> {
        let arithmetic = match operator {
            BinaryOperator::And => return operators::logic(Function::And, self.exprs([left, right], place)?),
            BinaryOperator::Or => return operators::logic(Function::Or, self.exprs([left, right], place)?),
            BinaryOperator::Plus => Arithmetic::Add,
            BinaryOperator::Minus => Arithmetic::Subtract,
            BinaryOperator::Multiply => Arithmetic::Multiply,
            BinaryOperator::Divide => Arithmetic::Divide,
            BinaryOperator::Modulo => Arithmetic::Remainder,
            other => {
                let comparison = comparison(other).ok_or_else(|| unsupported(format!("the operator {other}")))?;
                return operators::compare(comparison, self.operand(left, place)?, self.operand(right, place)?);
            }
        };
        operators::arithmetic(arithmetic, self.operand(left, place)?, self.operand(right, place)?)
    }

    fn case(
        &mut self,
        operand: Option<&'a ast::Expr>,
        branches: &'a [ast::CaseWhen],
        otherwise: Option<&'a ast::Expr>,
        place: &mut Place,
    ) -> Result<Expr> {
        let operand = operand.map(|operand| self.expr(operand, place)).transpose()?;
        let mut bound = Vec::new();
        for ast::CaseWhen { condition, result } in branches {
            let mut condition = self.expr(condition, place)?;
            if let Some(operand) = &operand {
                types::widest(operand.ty, condition.ty)?;
                condition = operators::compare(Comparison::Equal, self.copy(operand)?, condition)?;
            }
            bound.push((condition, self.expr(result, place)?));
        }
        let otherwise = otherwise.map_or(Ok(Expr::null(ColumnType::Void)), |otherwise| self.expr(otherwise, place))?;
        operators::case(bound, otherwise)
    }
}

pub(super) fn line_of(syntax: &impl Spanned) -> u64 {
    syntax.span().start.line.max(1)
}
