//! Bounds on what each task costs a GPU: its operations, and the entries that it stages for each ring.

use naga::{Block, Module, Statement};

use super::{Output, Task, rules};
use crate::ir::blocks_of;

/// The most that one task can cost. A count is `u32::MAX` if a loop makes it unbounded.
#[derive(Clone, Debug)]
pub(crate) struct Cost {
    pub operations: Operations,
    /// Its spawns and defers of each task, and then its records of each output.
    pub staged: Vec<u32>,
    /// Its defers of each task.
    pub deferred: Vec<u32>,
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

/// `module` is the program with stand-ins for the functions that the runtime supplies.
pub(super) fn of_tasks(module: &Module, tasks: &[Task], outputs: &[Output]) -> Vec<Cost> {
    let mut operations = Vec::new();
    // naga puts each function after those that it calls.
    for (_, function) in module.functions.iter() {
        operations.push(Operations::of(&function.body, &operations));
    }
    let calls = |task: &Task, verbs: &[&str]| {
        rules::most_calls(module, |name| {
            name.strip_suffix(&task.name).is_some_and(|verb| verbs.contains(&verb))
        })
    };
    let records = outputs.iter().map(|output| rules::most_calls(module, |name| name == output.name));
    let staged = Vec::from_iter(tasks.iter().map(|task| calls(task, &["spawn_", "defer_"])).chain(records));
    let deferred = Vec::from_iter(tasks.iter().map(|task| calls(task, &["defer_"])));

    let cost = |task: &Task| {
        let is_it = |(_, function): (_, &naga::Function)| function.name.as_ref() == Some(&task.name);
        let place = module.functions.iter().position(is_it).expect("a task is a function");
        let [staged, deferred] =
            [&staged, &deferred].map(|all| all.iter().map(|counts| counts[place]).collect());
        Cost { operations: operations[place], staged, deferred }
    };
    tasks.iter().map(cost).collect()
}
