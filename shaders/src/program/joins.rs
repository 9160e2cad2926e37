//! Finds each join in the text, and the forks that are its arguments. A join's value is only a stand-in, so any use of one but to
//! return it would be silently wrong, and is refused. The other forks are left for the split.

use std::ops::Range;

use naga::valid::FunctionInfo;
use naga::{Block, Expression, Function, Handle, Module, Statement};

use super::Task;
use crate::ir::{Exits, blocks_of, offset};
use crate::layout::MAX_FORKS;
use crate::{CompileError, Source};

/// One `join_…` in the text, or one wait.
#[derive(Clone, Debug)]
pub(crate) struct Join {
    /// The tasks that it is in: one, or several parts of one.
    pub within: Vec<usize>,
    pub continuation: Call,
    /// Each with the word of the continuation's arguments at which its result starts.
    pub forks: Vec<(usize, Call)>,
    /// Whether a task may reach it without all of those.
    pub has_optional_forks: bool,
}

/// The task that a `fork_…` or `join_…` names, and where that name is if it is in the text.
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
                if let Some(fork) = call("fork_") {
                    let task = &self.tasks[fork.task];
                    if task.is_range && result.is_some() && task.combine.is_none() {
                        let problem =
                            "forks a range, so that task needs `/// @combine TASK` to reduce its results";
                        return self.refuse(&fork, problem);
                    }
                    forks.extend(result.map(|result| (result, fork)));
                } else if let Some(join) = call("join_") {
                    let is_returned = matches!(after, Some(Statement::Return { value }) if value == result);
                    self.join(join, arguments, &mut forks, is_returned || ends_function)?;
                }
            }
            if !forks.is_empty() && Exits::of(statement).count() > 0 {
                forks.clear();
            }
            let is_loop = matches!(statement, Statement::Loop { .. });
            blocks_of(statement)
                .into_iter()
                .try_for_each(|inner| self.block(inner, ends_function && !is_loop))?;
        }
        Ok(())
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
        // The value of such a fork is never needed by the task itself.
        let parameter = |result| {
            arguments.iter().position(|&argument| argument == result && self.info[result].ref_count == 1)
        };
        let forks =
            Vec::from_iter(pending.drain(..).filter_map(|(result, fork)| Some((parameter(result)?, fork))));
        if forks.len() > MAX_FORKS {
            return self.refuse(&continuation, &format!("has more than {MAX_FORKS} forks; fork a range"));
        }
        let Task { arguments, cut_off, .. } = &self.tasks[continuation.task];
        let word = |parameter| {
            arguments.fields[..parameter].iter().map(|(.., shape)| shape.words()).sum::<usize>()
                + arguments.scope_words
        };
        let forks = forks.into_iter().map(|(parameter, fork)| (word(parameter), fork)).collect();
        self.joins.push(Join {
            within: vec![within],
            continuation,
            forks,
            has_optional_forks: cut_off.is_some(),
        });
        Ok(())
    }
}
