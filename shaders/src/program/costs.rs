//! Bounds on what each task costs a GPU: its operations, and the entries that it stages for each ring.

use naga::{Block, Expression, Function, MathFunction, Module, Statement};

use super::{Task, rules};
use crate::ir::{blocks_of, calls, statements};

/// The most that one task can cost. A count is `u32::MAX` if a loop makes it unbounded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cost {
    pub operations: Operations,
    /// Its spawns and defers of each task, and then its records of each output.
    pub staged: Vec<u32>,
    /// Its defers of each task.
    pub deferred: Vec<u32>,
    /// Whether it has a result, and is only its forks, its joins and cheap arithmetic: no loop, buffer or effect.
    pub is_pure: bool,
}

/// Counts of naga's expressions, with calls inlined. Lanes may part, so every arm of a branch counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Operations {
    /// Those that are in no loop.
    pub outside_loops: u32,
    /// Those of one trip of the heaviest loop, leaving out the loops inside it.
    pub heaviest_trip: u32,
}

impl Operations {
    fn then(self, other: Self) -> Self {
        Self {
            outside_loops: self.outside_loops.saturating_add(other.outside_loops),
            heaviest_trip: self.heaviest_trip.max(other.heaviest_trip),
        }
    }

    fn of(block: &Block, per_function: &[Self]) -> Self {
        let of_statement = |statement: &Statement| {
            let inner = blocks_of(statement).into_iter().map(|block| Self::of(block, per_function));
            match (statement, inner.fold(Self::default(), Self::then)) {
                (Statement::Emit(range), _) => {
                    Self { outside_loops: range.clone().count() as u32, heaviest_trip: 0 }
                }
                (Statement::Call { function, .. }, _) => per_function[function.index()],
                (Statement::Loop { .. }, body) => {
                    Self { outside_loops: 0, heaviest_trip: body.heaviest_trip.max(body.outside_loops) }
                }
                (_, inner) => inner,
            }
        };
        block.iter().map(of_statement).fold(Self::default(), Self::then)
    }
}

/// Whether `function` can be evaluated for nothing, and on any values, if its callees can.
fn is_cheap_arithmetic(function: &Function) -> bool {
    use MathFunction::{Abs, Clamp, CountOneBits, FirstLeadingBit, FirstTrailingBit, Max, Min};
    let is_cheap = |expression: &Expression| match expression {
        Expression::GlobalVariable(_) | Expression::Access { .. } => false,
        Expression::Math { fun, .. } => {
            matches!(fun, Abs | Min | Max | Clamp | CountOneBits | FirstLeadingBit | FirstTrailingBit)
        }
        _ => true,
    };
    function.expressions.iter().all(|(_, expression)| is_cheap(expression))
        && !statements(&function.body).any(|(statement, _)| matches!(statement, Statement::Loop { .. }))
}

/// `module` is the program with stand-ins for the functions that the runtime supplies. `has_effect` knows those by name. The
/// `functions` of the `tasks` and of the `outputs` are given by name too.
pub(super) fn of_tasks(
    module: &Module,
    tasks: &[Task],
    (functions, outputs): (&[String], &[String]),
    has_effect: impl Fn(&str) -> bool,
) -> Vec<Cost> {
    let (mut operations, mut is_pure) = (Vec::new(), Vec::new());
    // naga puts each function after those that it calls.
    for (_, function) in module.functions.iter() {
        operations.push(Operations::of(&function.body, &operations));
        is_pure.push(
            is_cheap_arithmetic(function)
                && !function.name.as_deref().is_some_and(&has_effect)
                && calls::callees(function).all(|callee| is_pure[callee.index()]),
        );
    }
    let calls_of = |task: &Task, verbs: &[&str]| {
        rules::most_calls(module, |name| {
            name.strip_suffix(&task.name).is_some_and(|verb| verbs.contains(&verb))
        })
    };
    let records = outputs.iter().map(|output| rules::most_calls(module, |name| name == output));
    let staged =
        Vec::from_iter(tasks.iter().map(|task| calls_of(task, &["spawn_", "defer_"])).chain(records));
    let deferred = Vec::from_iter(tasks.iter().map(|task| calls_of(task, &["defer_"])));

    let cost = |(task, function): (&Task, &String)| {
        let Some(place) = calls::find(module, function).map(|function| function.index()) else {
            // It is the part that follows the halves of a parallel loop, and does nothing.
            return Cost {
                staged: vec![0; staged.len()],
                deferred: vec![0; deferred.len()],
                ..Cost::default()
            };
        };
        let [staged, deferred] =
            [&staged, &deferred].map(|all| all.iter().map(|counts| counts[place]).collect());
        Cost {
            operations: operations[place],
            staged,
            deferred,
            is_pure: is_pure[place] && task.result.words() > 0,
        }
    };
    tasks.iter().zip(functions).map(cost).collect()
}
