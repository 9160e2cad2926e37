//! Finds the calls that cannot be inlined: those of a task that reaches recursion, a fork or a join, or that may run on another device.
//!
//! naga refuses recursion as it parses, so each such call goes to a stand-in. That has a name of the same length as its task's,
//! which leaves every offset in the text as it was.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::rewrite::cut_offs;
use super::sites::ASSERT;
use super::supplied::WAIT_FORKS;
use super::{CutOffRole, Join, Task};
use crate::tokens::{Declaration, Token};
use crate::{CompileError, Source, tokens};

/// What a program's text has of the forms that wait.
#[derive(Clone, Debug, Default)]
pub(crate) struct Calls {
    /// By task: the name of its stand-in, if it has such a call.
    pub stand_ins: Vec<Option<String>>,
    /// Whether `wait_forks` and `assert` are the runtime's, and not names of the program's own.
    pub has_wait_forks: bool,
    pub has_assert: bool,
    /// The edits that send the calls to the stand-ins.
    pub edits: Vec<(Range<usize>, String)>,
}

/// The name of each function that `function` calls, and of each type that it constructs.
pub(super) fn called_by<'a>(function: &Declaration<'a>) -> impl Iterator<Item = Token<'a>> {
    let is_call = |three: &&[Token]| three[2].text == "(" && !matches!(three[0].text, "." | "@");
    function.body.windows(3).filter(is_call).map(|three| three[1])
}

/// For each function, those that it calls.
struct Graph(Vec<Vec<usize>>);

impl Graph {
    /// Removes functions for as long as there is one that calls no other, and that `can_go`. Returns which are left: those that
    /// reach a cycle, or one that cannot go.
    fn peeled(&self, can_go: impl Fn(usize) -> bool) -> Vec<bool> {
        let (mut calls_left, mut callers) =
            (Vec::from_iter(self.0.iter().map(Vec::len)), vec![Vec::new(); self.0.len()]);
        for (caller, callees) in self.0.iter().enumerate() {
            callees.iter().for_each(|&callee| callers[callee].push(caller));
        }
        let (mut is_left, mut open) = (vec![true; self.0.len()], Vec::from_iter(0..self.0.len()));
        while let Some(function) = open.pop() {
            if calls_left[function] == 0 && can_go(function) && std::mem::take(&mut is_left[function]) {
                callers[function].iter().for_each(|&caller| calls_left[caller] -= 1);
                open.extend(&callers[function]);
            }
        }
        is_left
    }
}

impl Calls {
    pub(super) fn find(
        source: &Source,
        declarations: &[Declaration],
        tasks: &[Task],
        is_pinned: impl Fn(&str) -> bool,
    ) -> Result<Self, CompileError> {
        let [has_wait_forks, has_assert] =
            [WAIT_FORKS, ASSERT].map(|name| declarations.iter().all(|declared| declared.name.text != name));
        let functions = Vec::from_iter(declarations.iter().filter(|declared| !declared.body.is_empty()));
        let numbers: HashMap<_, _> = functions.iter().map(|function| function.name.text).zip(0..).collect();
        let callees = |function: &&Declaration| {
            called_by(function).filter_map(|name| numbers.get(name.text).copied()).collect()
        };
        let mut graph = Graph(functions.iter().map(callees).collect());

        let task_named = |name: &str| tasks.iter().position(|task| task.name == name);
        let forks = |name: Token| {
            let task = name.text.strip_prefix("fork_").or(name.text.strip_prefix("join_"));
            task.and_then(task_named).is_some() || (has_wait_forks && name.text == WAIT_FORKS)
        };
        let waits = graph.peeled(|function| {
            !(called_by(functions[function]).any(forks) || is_pinned(functions[function].name.text))
        });
        let is_queued =
            |function: usize| waits[function] && task_named(functions[function].name.text).is_some();

        graph.0.iter_mut().for_each(|callees| callees.retain(|&callee| !is_queued(callee)));
        let is_left = graph.peeled(|_| true);
        if let Some(start) = is_left.iter().position(|&is_left| is_left) {
            // This many steps are enough to get onto a cycle.
            let next = |function: usize, _| {
                *graph.0[function].iter().find(|&&callee| is_left[callee]).expect("it is left")
            };
            let name = functions[(0..functions.len()).fold(start, next)].name;
            let problem = format!(
                "`{}` is recursive, so it must be a task: put `/// @task` on the line before it",
                name.text
            );
            return Err(source.error_at(name.start, problem));
        }

        let mut calls =
            Self { stand_ins: vec![None; tasks.len()], has_wait_forks, has_assert, edits: Vec::new() };
        let mut taken: HashSet<_> =
            tokens::tokenize(&source.text).iter().map(|token| token.text.to_owned()).collect();
        // A share of a cut-off has its range's own code in it, unless that has a join.
        let is_inlined = |caller: &Declaration, name: Token| {
            cut_offs::role_of(caller.name.text) == Some((CutOffRole::Share, name.text))
                && !is_pinned(name.text)
                && !called_by(functions[numbers[name.text]])
                    .any(|called| called.text.strip_prefix("join_").and_then(task_named).is_some())
        };
        for name in
            functions.iter().flat_map(|caller| called_by(caller).filter(|&name| !is_inlined(caller, name)))
        {
            let Some(task) = task_named(name.text).filter(|_| is_queued(numbers[name.text])) else {
                continue;
            };
            if calls.stand_ins[task].is_none() {
                let unused = names_of_length(name.text.len()).find(|unused| taken.insert(unused.clone()));
                calls.stand_ins[task] =
                    Some(unused.ok_or_else(|| source.error_at(name.start, "give this task a longer name"))?);
            }
            calls.edits.extend(calls.stand_ins[task].clone().map(|stand_in| (name.span(), stand_in)));
        }
        Ok(calls)
    }

    /// Whether there is any such call, or any fork that is not an argument of one of the `joins`.
    pub(super) fn has_waits(&self, declarations: &[Declaration], tasks: &[Task], joins: &[Join]) -> bool {
        let forks = declarations.iter().flat_map(called_by).filter(|name| {
            name.text.strip_prefix("fork_").is_some_and(|name| tasks.iter().any(|task| task.name == name))
                || (self.has_wait_forks && name.text == WAIT_FORKS)
        });
        // The forks of a cut-off's range may all be in joins, but its tasks are generated, so checkpoints must have the version of the split.
        !self.edits.is_empty()
            || tasks.iter().any(|task| task.cut_off.is_some())
            || forks.count() > joins.iter().map(|join| join.forks.len()).sum()
    }
}

/// Names that WGSL does not have.
fn names_of_length(length: usize) -> impl Iterator<Item = String> {
    let letters = move || ('A'..='Z').chain(('a'..='z').filter(move |_| length == 1));
    let endings = (0..).map(move |number: u32| {
        if length == 1 { "-".repeat(number as usize) } else { format!("{number:0>0$}", length - 1) }
    });
    endings
        .take_while(move |ending| ending.len() < length)
        .flat_map(move |ending| letters().map(move |letter| format!("{letter}{ending}")))
}
