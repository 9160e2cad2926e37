//! Functions that end in a `loop`, or in any other statement whose end cannot be reached.
//!
//! naga puts a `return` with no value after such a statement, and then refuses it if the function has a result.

use naga::{Block, Expression, Function, Literal, Module, Span, Statement};

use super::{blocks_of, for_each_statement, functions_mut};

/// Gives each `return` that naga has added to a function with a result the value zero. A loop that runs out of fuel
/// does reach one, and then the run fails.
pub(super) fn complete(module: &mut Module) {
    for Function { result, expressions, body, .. } in functions_mut(module) {
        let Some(result) = result else { continue };
        for_each_statement(body, &mut |statement, span| {
            if let (Statement::Return { value: value @ None }, false) = (statement, span.is_defined()) {
                *value = Some(expressions.append(Expression::ZeroValue(result.ty), Span::UNDEFINED));
            }
        });
    }
}

/// Whether `function` has a result, and some path through it meets no `return` of the user's.
pub(crate) fn lacks_a_return(function: &Function) -> bool {
    let Reach { end, added_return, .. } = Reach::of_block(function, &function.body);
    function.result.is_some() && (end || added_return)
}

pub(crate) fn can_reach_its_end(function: &Function) -> bool {
    Reach::of_block(function, &function.body).end
}

/// What can be reached from the start of a block or a statement: WGSL's behaviour analysis.
#[derive(Clone, Copy, Default)]
struct Reach {
    end: bool,
    a_break: bool,
    a_continue: bool,
    added_return: bool,
}

impl Reach {
    fn or(self, other: Self) -> Self {
        Self {
            end: self.end || other.end,
            a_break: self.a_break || other.a_break,
            a_continue: self.a_continue || other.a_continue,
            added_return: self.added_return || other.added_return,
        }
    }

    fn of_block(function: &Function, block: &Block) -> Self {
        let mut reach = Self { end: true, ..Self::default() };
        for (statement, span) in block.span_iter() {
            if reach.end {
                reach = Self { end: false, ..reach }.or(Self::of(function, statement, *span));
            }
        }
        reach
    }

    fn of(function: &Function, statement: &Statement, span: Span) -> Self {
        let (nothing, of_block) = (Self::default(), |block| Self::of_block(function, block));
        match statement {
            Statement::Return { .. } => Self { added_return: !span.is_defined(), ..nothing },
            Statement::Break => Self { a_break: true, ..nothing },
            Statement::Continue => Self { a_continue: true, ..nothing },
            // This is how naga writes `while true`.
            Statement::If { condition, accept, .. }
                if function.expressions[*condition] == Expression::Literal(Literal::Bool(true)) =>
            {
                of_block(accept)
            }
            Statement::Block(_) | Statement::If { .. } => {
                blocks_of(statement).into_iter().map(of_block).fold(nothing, Self::or)
            }
            Statement::Switch { cases, .. } => {
                let bodies = cases.iter().filter(|case| !case.fall_through).map(|case| of_block(&case.body));
                let cases = bodies.fold(nothing, Self::or);
                Self { end: cases.end || cases.a_break, a_break: false, ..cases }
            }
            Statement::Loop { body, break_if, .. } => {
                let body = of_block(body);
                Self { end: body.a_break || (break_if.is_some() && (body.end || body.a_continue)), ..nothing }
            }
            _ => Self { end: true, ..nothing },
        }
    }
}
