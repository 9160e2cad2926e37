//! Lets a caller take its callee's base case by itself. A task's *guard* is the few statements that it starts with, if those only
//! compute and may return. A call becomes a helper that has the guard, and makes the call if that has not returned.

use naga::{Block, Expression, Function, Handle, Span, Statement};

use super::effects::{Effects, Functions};
use crate::ir::{Exits, blocks_of, statements};

/// The most expressions in a guard. A call that goes on computes them twice.
const MOST_EXPRESSIONS: usize = 32;

/// The statements of the guard of `task`, if it has one.
fn guard(task: &Function, functions: &Functions) -> Option<Block> {
    let (mut expressions, mut length) = (0, None);
    for (place, statement) in task.body.iter().enumerate() {
        let inner = blocks_of(statement).into_iter().flat_map(statements).map(|(inner, _)| inner);
        for one in [statement].into_iter().chain(inner) {
            expressions += match one {
                Statement::Emit(range) => range.clone().count(),
                Statement::Call { .. } | Statement::Loop { .. } => MOST_EXPRESSIONS + 1,
                _ => 0,
            };
        }
        if expressions > MOST_EXPRESSIONS || functions.of_statement(task, statement) != Effects::default() {
            break;
        } else if Exits::of(statement).returns > 0 {
            length = Some(place + 1);
        }
    }
    let mut guard = task.body.clone();
    guard.cull(length?..);
    Some(guard)
}

/// The helper for a call of `task` by its `stand_in`, which is at `span`.
pub(super) fn helper(
    task: &Function,
    functions: &Functions,
    stand_in: Handle<Function>,
    span: Span,
) -> Option<Function> {
    let mut helper = Function { body: guard(task, functions)?, ..task.clone() };
    let mut add = |expression| helper.expressions.append(expression, Span::UNDEFINED);
    let arguments =
        (0..task.arguments.len() as u32).map(|number| add(Expression::FunctionArgument(number))).collect();
    let result = task.result.as_ref().map(|_| add(Expression::CallResult(stand_in)));
    helper.body.push(Statement::Call { function: stand_in, arguments, result }, span);
    helper.body.push(Statement::Return { value: result }, span);
    Some(helper)
}
