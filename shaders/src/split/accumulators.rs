//! Whether a loop only accumulates the results of its calls, so that its trips need not wait for each other.

use std::collections::HashMap;

use naga::{BinaryOperator, Block, Expression, MathFunction, Scalar, ScalarKind, Statement, TypeInner};

use super::Verb;
use super::effects::Functions;
use super::places::{Place, Places, Uses};
use super::words::scalars;
use crate::Number;
use crate::ir::editor::{Editor, Value};
use crate::ir::{Exits, blocks_of, operands, statements};

/// An operation that is associative and commutative, or would be but for rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Binary(BinaryOperator),
    Math(MathFunction),
}

impl Operation {
    /// The operation that `expression` is, with its operands.
    fn of(expression: &Expression) -> Option<(Self, [Value; 2])> {
        use BinaryOperator::{Add, And, ExclusiveOr, InclusiveOr, Multiply};
        match *expression {
            Expression::Binary {
                op: op @ (Add | Multiply | And | InclusiveOr | ExclusiveOr),
                left,
                right,
            } => Some((Self::Binary(op), [left, right])),
            Expression::Math { fun: fun @ (MathFunction::Min | MathFunction::Max), arg, arg1, .. } => {
                Some((Self::Math(fun), [arg, arg1?]))
            }
            _ => None,
        }
    }

    pub fn apply(self, left: Value, right: Value) -> Expression {
        match self {
            Self::Binary(op) => Expression::Binary { op, left, right },
            Self::Math(fun) => Expression::Math { fun, arg: left, arg1: Some(right), arg2: None, arg3: None },
        }
    }

    /// The bits of the value of this type that changes nothing.
    pub fn identity(self, scalar: Scalar) -> u64 {
        let sign = 1 << (8 * scalar.width - 1);
        let float = |value: f64| {
            Number::of(scalar).and_then(|number| number.bits_of(&value.into()).ok()).unwrap_or(0)
        };
        let [unsigned, signed, float] = match self {
            Self::Binary(BinaryOperator::Add) => [0, 0, sign],
            Self::Binary(BinaryOperator::Multiply) => [1, 1, float(1.0)],
            Self::Binary(BinaryOperator::And) => [u64::MAX; 3],
            Self::Binary(_) => [0; 3],
            Self::Math(MathFunction::Min) => [u64::MAX, sign - 1, float(f64::INFINITY)],
            Self::Math(_) => [0, sign, float(f64::NEG_INFINITY)],
        };
        match scalar.kind {
            ScalarKind::Sint => signed,
            ScalarKind::Float => float,
            _ => unsigned,
        }
    }
}

/// The places that a loop only accumulates into, of the `carried` ones that it writes for a later trip or for after it. `None` if
/// the results of its calls go anywhere else, or if its calls must be in order for another reason.
pub(super) fn find(
    editor: &mut Editor,
    functions: &Functions,
    whole_loop: &Statement,
    carried: &Places,
) -> Option<Vec<(Place, Operation)>> {
    let effects = functions.of_statement(&editor.function, whole_loop);
    if !effects.waits()
        || (effects.calls && effects.writes)
        || effects.joins
        || Exits::of(whole_loop).returns > 0
    {
        return None;
    }
    let mut flow = Flow { editor, functions, results: Uses::default() };
    loop {
        let before = (flow.results.defined.len(), flow.results.written.clone());
        flow.inside(whole_loop)?;
        if before == (flow.results.defined.len(), flow.results.written.clone()) {
            break;
        }
    }
    let (results, uses, mut accumulators) = (flow.results.written, count_uses(editor), Vec::new());
    let written = Uses::of(editor, whole_loop).written;
    for place in written.iter().filter(|place| carried.overlaps(place)) {
        // An index that varies makes the place a whole array, which may have fields of other types.
        let all = scalars(editor, place);
        let (is_uniform, has_floats) =
            (all.iter().all(|(_, scalar)| *scalar == all[0].1), all[0].1.kind == ScalarKind::Float);
        let mut pattern = Pattern { editor, uses: &uses, place, operation: None };
        let is_accumulator =
            is_uniform && blocks_of(whole_loop).into_iter().all(|block| pattern.block(block).is_some());
        // A plain call has C's meaning, in which floats are added in order.
        match pattern.operation.filter(|_| is_accumulator && !(has_floats && effects.calls)) {
            Some(operation) => accumulators.push((place.clone(), operation)),
            None if results.overlaps(place) => return None,
            None => {}
        }
    }
    Some(accumulators)
}

/// Follows the results of a loop's calls. Each method gives `None` if one of them would have to be waited for.
struct Flow<'a, 'm> {
    editor: &'a Editor<'m>,
    functions: &'a Functions,
    /// What depends on them.
    results: Uses,
}

impl Flow<'_, '_> {
    fn depends(&self, uses: &Uses) -> bool {
        !uses.operands.is_disjoint(&self.results.defined) || self.results.written.meets(&uses.read)
    }

    fn inside(&mut self, statement: &Statement) -> Option<()> {
        (!self.depends(&Uses::own(self.editor, statement))).then_some(())?;
        blocks_of(statement).into_iter().flatten().try_for_each(|inner| self.statement(inner))
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        let (uses, effects) =
            (Uses::of(self.editor, statement), self.functions.of_statement(&self.editor.function, statement));
        match (statement, self.functions.verb_in(statement)) {
            (_, Some(Verb::WaitForks)) => return None,
            (Statement::Loop { continuing, .. }, _)
                if effects.waits() && !self.functions.pauses(continuing) =>
            {
                return None;
            }
            (Statement::Call { .. }, _) if effects.waits() && !self.depends(&uses) => {
                self.results.defined.extend(uses.defined)
            }
            _ if !effects.waits() && !self.depends(&uses) => {}
            _ if effects.can_be_deferred() && Exits::of(statement).count() == 0 => self.results.add(uses),
            _ => return self.inside(statement),
        }
        Some(())
    }
}

fn count_uses(editor: &Editor) -> HashMap<Value, u32> {
    let of_expressions = editor.function.expressions.iter().flat_map(|(value, _)| editor.operands(value));
    let of_statements =
        statements(&editor.function.body).flat_map(|(statement, _)| operands::read_by(statement).0);
    let mut uses = HashMap::new();
    of_expressions.chain(of_statements).for_each(|value| *uses.entry(value).or_default() += 1);
    uses
}

/// Checks that every use of a `place` is of the form `place = place ∘ value`, with one operation.
struct Pattern<'a, 'm> {
    editor: &'a mut Editor<'m>,
    uses: &'a HashMap<Value, u32>,
    place: &'a Place,
    operation: Option<Operation>,
}

impl Pattern<'_, '_> {
    fn block(&mut self, block: &Block) -> Option<()> {
        // The load whose store has yet to come.
        let mut loaded = None;
        for statement in block {
            let uses = Uses::of(self.editor, statement);
            match statement {
                _ if !uses.read.overlaps(self.place) && !uses.written.overlaps(self.place) => {}
                Statement::Emit(_) if loaded.is_none() => loaded = uses.defined.first().copied(),
                Statement::Store { pointer, value } => self.store(*pointer, *value, loaded.take()?)?,
                Statement::Call { .. } => return None,
                _ if loaded.is_some() => return None,
                _ => blocks_of(statement).into_iter().try_for_each(|inner| self.block(inner))?,
            }
        }
        loaded.is_none().then_some(())
    }

    fn store(&mut self, pointer: Value, value: Value, load: Value) -> Option<()> {
        let function = &self.editor.function;
        let Expression::Load { pointer: source } = function.expressions[load] else { return None };
        let exact = |pointer| Place::of(function, pointer).filter(|&(_, is_exact)| is_exact);
        let is_same = pointer == source || exact(pointer).is_some_and(|place| Some(place) == exact(source));
        let (operation, _) = Operation::of(&function.expressions[value])?;
        (is_same && *self.operation.get_or_insert(operation) == operation && self.is_made_of(value, load))
            .then_some(())
    }

    /// Whether `value` is `load` with other values accumulated into it, and nothing else sees any of the steps.
    fn is_made_of(&mut self, value: Value, load: Value) -> bool {
        let step = Operation::of(&self.editor.function.expressions[value])
            .filter(|&(step, _)| Some(step) == self.operation);
        let is_matrix =
            |editor: &mut Editor, value| matches!(editor.inner_type_of(value), TypeInner::Matrix { .. });
        self.uses.get(&value) == Some(&1)
            && (value == load
                || step.is_some_and(|(step, operands)| {
                    let is_product = step == Operation::Binary(BinaryOperator::Multiply);
                    !(is_product && operands.iter().any(|&operand| is_matrix(self.editor, operand)))
                        && operands.iter().any(|&operand| self.is_made_of(operand, load))
                }))
    }
}
