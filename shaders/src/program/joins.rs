//! Finds each join and its forks. A fork's value, and a join's, is only a stand-in, so any use of one but the right
//! one would be silently wrong, and is refused.

use std::ops::Range;

use naga::valid::FunctionInfo;
use naga::{Block, Expression, Function, Handle, Module, Statement};

use super::Task;
use crate::ir::{Exits, blocks_of, offset};
use crate::{CompileError, Source};

/// The most forks of one join.
const MAX_FORKS: usize = 16;

/// One `join_…` in the text.
#[derive(Clone, Debug)]
pub(crate) struct Join {
    /// The task that it is in.
    pub within: usize,
    pub continuation: Call,
    /// Each with the number of the parameter that it is for.
    pub forks: Vec<(usize, Call)>,
}

/// The task that a `fork_…` or `join_…` names, and where that name is.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub task: usize,
    pub name: Range<usize>,
}

struct Finder<'a> {
    source: &'a Source,
    module: &'a Module,
    tasks: &'a [Task],
    info: &'a FunctionInfo,
    /// `None` in a helper.
    within: Option<usize>,
    joins: &'a mut Vec<Join>,
}

pub(super) fn find(
    source: &Source,
    module: &Module,
    info: &naga::valid::ModuleInfo,
    tasks: &[Task],
) -> Result<Vec<Join>, CompileError> {
    let mut joins = Vec::new();
    // naga puts each function after those that it calls.
    for (handle, function) in module.functions.iter() {
        let within = tasks.iter().position(|task| Some(&task.name) == function.name.as_ref());
        Finder { source, module, tasks, info: &info[handle], within, joins: &mut joins }
            .block(&function.body, true)?;
    }
    Ok(joins)
}

impl Finder<'_> {
    /// The task that `function` is the `verb` of.
    fn call(&self, function: Handle<Function>, verb: &str, at: usize) -> Option<Call> {
        let name = self.module.functions[function].name.as_deref()?;
        let task = self.tasks.iter().position(|task| name.strip_prefix(verb) == Some(&task.name))?;
        let start = at + self.source.text.get(at..)?.find(name)?;
        Some(Call { task, name: start..start + name.len() })
    }

    fn refuse<T>(&self, call: &Call, problem: &str) -> Result<T, CompileError> {
        Err(self
            .source
            .error_at(call.name.start, format!("`{}` {problem}", &self.source.text[call.name.clone()])))
    }

    /// `is_last` says whether the function ends when the block does.
    fn block(&mut self, block: &Block, is_last: bool) -> Result<(), CompileError> {
        let mut forks: Vec<(Handle<Expression>, Call)> = Vec::new();
        for (number, (statement, &span)) in block.span_iter().enumerate() {
            let after = block[number + 1..].iter().find(|next| !matches!(next, Statement::Emit(_)));
            let ends_function =
                after.map_or(is_last, |next| matches!(next, Statement::Return { value: None }));
            if let Statement::Call { function, arguments, result } = statement {
                let call = |verb| self.call(*function, verb, offset(span));
                if let (Some(fork), &Some(result)) = (call("fork_"), result) {
                    forks.push((result, fork));
                } else if let Some(join) = call("join_") {
                    let is_returned = matches!(after, Some(Statement::Return { value }) if value == result);
                    self.join(join, arguments, &mut forks, is_returned || ends_function)?;
                } else if let Some(task) =
                    call("").filter(|called| self.joins.iter().any(|join| join.within == called.task))
                {
                    return self.refuse(&task, "joins, so it cannot be called; fork it, or spawn it");
                }
            }
            if !forks.is_empty() && Exits::of(statement).count() > 0 {
                break;
            }
            let is_loop = matches!(statement, Statement::Loop { .. });
            blocks_of(statement)
                .into_iter()
                .try_for_each(|inner| self.block(inner, ends_function && !is_loop))?;
        }
        forks.first().map_or(Ok(()), |(_, fork)| {
            self.refuse(
                fork,
                "must be an argument of a `join_…` in the same block, with no way out between the two; \
                 for a varying number of children, fork a `@range` with `@combine`, or spawn them and use `@sum`",
            )
        })
    }

    fn join(
        &mut self,
        continuation: Call,
        arguments: &[Handle<Expression>],
        pending: &mut Vec<(Handle<Expression>, Call)>,
        is_returned: bool,
    ) -> Result<(), CompileError> {
        let Some(within) = self.within else {
            return self.refuse(&continuation, "must be in a task itself, not in a helper");
        };
        if !is_returned {
            return self.refuse(
                &continuation,
                "must be returned at once: its value is not known until the continuation has run",
            );
        }
        let mut forks = Vec::new();
        for (result, fork) in pending.drain(..) {
            let Some(parameter) = arguments
                .iter()
                .position(|&argument| argument == result)
                .filter(|_| self.info[result].ref_count == 1)
            else {
                return self.refuse(
                    &fork,
                    "must be a whole argument of the join, and have no other use: its value is not known yet",
                );
            };
            if self.tasks[fork.task].is_range && self.tasks[fork.task].combine.is_none() {
                return self.refuse(
                    &fork,
                    "forks a range, so that task needs `/// @combine TASK` to reduce its results",
                );
            }
            forks.push((parameter, fork));
        }
        if forks.len() > MAX_FORKS {
            return self.refuse(&continuation, &format!("has more than {MAX_FORKS} forks; fork a range"));
        }
        self.joins.push(Join { within, continuation, forks });
        Ok(())
    }
}
