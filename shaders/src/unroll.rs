//! Recursion unrolling. Most tasks of a tree are near its leaves, and where they are only a few operations, queuing them costs
//! more than running them. So such a task first *attempts* its whole subtree in its own lane, to a small depth. If every fork
//! returns, so does the task, and nothing is queued.
//!
//! An attempt may be thrown away, so it is made only of [pure](crate::program::Cost::is_pure) tasks.
//!
//! The glue declares a function for each task and level, which gives up. [`Unrolling::apply`] then replaces those above level 0 by
//! copies of their tasks, whose forks and joins call the level below. So the text is a right program before the pass too.

use std::collections::BTreeSet;
use std::fmt::Write;

use naga::Module;

use crate::program::supplied::{self, list, parameters};
use crate::{Program, Task, ir};

/// The most operations in one attempt.
const MOST_OPERATIONS: u32 = 160;
/// More than the tasks of any attempt.
const GIVEN_UP: u32 = 1 << 16;

/// How a program's tasks are attempted on one kind of device.
pub(crate) struct Unrolling<'a> {
    program: &'a Program,
    /// By task: how many levels of tasks its attempt has, its own included. 0 if it makes none.
    levels: Vec<u32>,
}

impl<'a> Unrolling<'a> {
    /// With attempts of up to the `most_levels`.
    pub fn new(program: &'a Program, most_levels: u32) -> Self {
        let mut unrolling = Self { program, levels: Vec::new() };
        let levels = |task: usize| {
            let fits =
                |&level: &u32| unrolling.operations(task, level).is_some_and(|all| all <= MOST_OPERATIONS);
            // An attempt may compute with the zeros of one that has given up, and hides its tasks from a profile.
            let joins =
                unrolling.callees(task).next().is_some() && !(program.is_checked() || program.is_profiled());
            (2..=most_levels).rev().find(fits).filter(|_| joins).unwrap_or(0)
        };
        unrolling.levels = (0..program.tasks.len()).map(levels).collect();
        unrolling
    }

    /// The name of each fork and join in `task`, and the task that it stands for.
    fn callees(&self, task: usize) -> impl Iterator<Item = (String, usize)> + use<'a> {
        self.program
            .joins_in(task)
            .flat_map(|(number, join)| supplied::calls_of(number, join))
            .map(|(name, call)| (name, call.task))
    }

    /// The size of an attempt of `task` from this `level`. `None` if there can be none.
    fn operations(&self, task: usize, level: u32) -> Option<u32> {
        let cost = &self.program.costs[task];
        let Some(below) = level.checked_sub(1) else { return Some(0) };
        let own = Some(cost.operations.outside_loops.max(1)).filter(|_| cost.is_pure)?;
        self.callees(task).try_fold(own, |all, (_, callee)| {
            let Task { is_range, result, .. } = &self.program.tasks[callee];
            let more = self.operations(callee, below).filter(|_| {
                !is_range && result.words() > 0 && self.program.tasks[callee].pinned().is_none()
            })?;
            Some(all + more).filter(|&all| all <= MOST_OPERATIONS)
        })
    }

    /// Each task that is a part of some attempt, with its level there.
    fn parts(&self) -> BTreeSet<(usize, u32)> {
        let mut parts = BTreeSet::new();
        let mut open =
            Vec::from_iter(self.levels.iter().copied().enumerate().filter(|&(_, level)| level > 0));
        while let Some((task, level)) = open.pop() {
            if parts.insert((task, level)) && level > 0 {
                open.extend(self.callees(task).map(|(_, callee)| (callee, level - 1)));
            }
        }
        parts
    }

    /// The WGSL that declares the attempts.
    pub fn declarations(&self) -> String {
        let mut text = String::from(
            "// The tasks of the present attempt, and more than any has if it has given up.\nvar<private> tf_attempted: u32;\n\n",
        );
        for (number, level) in self.parts() {
            let (task, ty) = (&self.program.tasks[number], |ty: &str| self.program.hidden.renamed(ty));
            let mut parameters = parameters(&task.arguments, ty);
            parameters.extend(task.is_range.then(|| format!("tf_a{}: u32", task.arguments.types.len())));
            let arguments = list((0..parameters.len()).map(|number| format!("tf_a{number}")));
            let (parameters, result) = (list(parameters), ty(&task.result.types[0]));
            _ = writeln!(
                text,
                "fn tf_copy{number}_{level}({parameters}) -> {result} {{\n    tf_attempted += {GIVEN_UP}u;\n    return {result}();\n}}\n\n\
                 fn tf_attempt{number}_{level}({parameters}) -> {result} {{\n    \
                 // Counting from 0 lets compilers fold the counts of the last levels.\n    \
                 let before = tf_attempted;\n    tf_attempted = 0u;\n    let result = tf_copy{number}_{level}({arguments});\n    \
                 tf_attempted += before + 1u;\n    return result;\n}}\n"
            );
        }
        text
    }

    /// The statements that call `task` with these `arguments`, and leave any result in `tf_r0`. That is zeros if there is a condition that it
    /// `may_run`, which is false. `count` makes the statements that count so many tasks besides this one.
    pub fn call(
        &self,
        task: usize,
        arguments: &str,
        may_run: Option<String>,
        count: impl FnOnce(&str) -> String,
    ) -> String {
        let (Task { name, result, .. }, renamed) =
            (&self.program.tasks[task], |name: &str| self.program.hidden.renamed(name));
        let (declared, assigned) = result
            .types
            .first()
            .map_or((String::new(), ""), |ty| (format!("    var tf_r0: {};\n", renamed(ty)), "tf_r0 = "));
        let mut call = format!("{assigned}{}({arguments});", renamed(name));
        if let level @ 1.. = self.levels[task] {
            let count = count("tf_attempted");
            call = format!(
                "tf_attempted = 0u;\n    tf_r0 = tf_copy{task}_{level}({arguments});\n    if tf_attempted < {GIVEN_UP}u {{ {count} }} else {{ {call} }}"
            );
        }
        may_run.map_or(format!("{declared}    {call}\n"), |may_run| {
            format!("{declared}    if {may_run} {{\n    {call}\n    }}\n")
        })
    }

    /// Fills in the attempts of a `module` that has the [declarations](Self::declarations).
    pub fn apply(&self, module: &mut Module) {
        let parts = self.parts();
        for &(task, level) in parts.iter().filter(|&&(_, level)| level > 0) {
            let find =
                |name: &str| ir::calls::find(module, name).expect("the program or the glue declares it");
            let attempt = |(name, callee): (String, _)| {
                (find(&name), find(&format!("tf_attempt{callee}_{}", level - 1)))
            };
            let attempts = Vec::from_iter(self.callees(task).map(attempt));
            let original = find(&self.program.hidden.renamed(&self.program.tasks[task].name));
            let copy = find(&format!("tf_copy{task}_{level}"));
            ir::calls::redirect(ir::calls::replace(module, copy, original), |callee| {
                attempts.iter().find(|(named, _)| *named == callee).map_or(callee, |&(_, attempt)| attempt)
            });
        }
        if !parts.is_empty() {
            ir::calls::sort(module);
        }
    }
}
