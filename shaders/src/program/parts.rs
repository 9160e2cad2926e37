//! Runs the [split](crate::split) for a program, and adds the tasks and the joins that it makes.

use std::collections::HashMap;
use std::fmt::Write;

use naga::Module;

use super::joins::Call;
use super::rewrite::cut_offs;
use super::supplied::{self, PREFIX, WAIT_FORKS, list, parameters};
use super::{Cost, Join, Program, Task, Values, costs};
use crate::diagnostics::line_of;
use crate::ir::{calls, offset};
use crate::layout::MOST_QUEUED_WORDS;
use crate::split::{self, CallSite, Declared, Input, PartShape, Plan, Verb, Wait, part_name};
use crate::{CompileError, ir};

/// The most bytes that a wait keeps: 4 KiB of variables, with as much again of arguments, and results.
const MOST_KEPT_BYTES: usize = 16 << 10;
/// A pure task of up to this many operations has its base cases taken by recursion unrolling.
const MOST_UNROLLED_OPERATIONS: u32 = 40;

/// How a program that waits has been split.
#[derive(Clone, Debug)]
pub(crate) struct Split {
    /// How many of its joins are in its text.
    written_joins: usize,
    /// By task: whether its callers take its base case.
    is_guarded: Vec<bool>,
}

impl Program {
    /// With the parts of its tasks. `has_effect` knows the functions that the runtime supplies by their names in the text.
    pub(super) fn with_parts(mut self, has_effect: impl Fn(&str) -> bool) -> Result<Self, CompileError> {
        let text = format!(
            "{}\n{}{}",
            self.instrumented,
            self.stand_ins_of_calls(),
            supplied::stand_ins_of_glue(&self)
        );
        let mut module = ir::legalised(self.source.parse_as_written(&text)?);
        let is_guarded = |(task, cost): (&Task, &Cost)| {
            task.cut_off.is_none()
                && task.pinned().is_none()
                && !self.source.is_checked
                && !(cost.is_pure && cost.operations.outside_loops <= MOST_UNROLLED_OPERATIONS)
        };
        self.split = Some(Split {
            written_joins: self.joins.len(),
            is_guarded: self.tasks.iter().zip(&self.costs).map(is_guarded).collect(),
        });
        let (plan, mut program) = (self.split_module(&mut module), self);
        program.adopt(plan, &module)?;
        let functions = Vec::from_iter(program.tasks.iter().map(|task| program.hidden.renamed(&task.name)));
        let outputs = Vec::from_iter((0..program.outputs.len()).map(supplied::emit_name));
        program.costs = costs::of_tasks(&module, &program.tasks, (&functions, &outputs), has_effect);
        Ok(program)
    }

    /// Splits the tasks of a `module` that has this program's text, if it has any that wait.
    pub(crate) fn split_module(&self, module: &mut Module) -> Plan {
        let Some(Split { written_joins, ref is_guarded }) = self.split else { return Plan::default() };
        let mut verbs = HashMap::new();
        verbs.extend(self.calls.has_wait_forks.then(|| (WAIT_FORKS.into(), Verb::WaitForks)));
        for (number, (Task { name, .. }, stand_in)) in
            self.unsplit_tasks().iter().zip(&self.calls.stand_ins).enumerate()
        {
            verbs.extend(stand_in.clone().map(|stand_in| (stand_in, Verb::Call(number))));
            verbs.insert(format!("fork_{name}"), Verb::Fork(number));
            verbs.extend(["spawn_", "defer_"].map(|verb| (format!("{verb}{name}"), Verb::Spawn(number))));
        }
        for (number, join) in self.joins[..written_joins].iter().enumerate() {
            verbs.extend(
                supplied::calls_of(number, join).map(|(name, call)| (name, Verb::JoinedFork(call.task))),
            );
            verbs.insert(supplied::join_name(number), Verb::Join(join.continuation.task));
        }
        let bounds = self.goals().map(|(name, _)| format!("{}{name}", supplied::BOUND_VERB));
        verbs.extend(bounds.map(|name| (name, Verb::Other)));
        verbs.extend(
            [
                ("tf_print", Verb::Print),
                ("tf_fail", Verb::Fail),
                ("tf_assert", Verb::Fail),
                ("tf_out_of_fuel", Verb::Fuel),
            ]
            .map(|(name, verb)| (name.into(), verb)),
        );
        let is_runtimes = |name: &str| {
            name.starts_with(PREFIX)
                && !name.starts_with(supplied::OWN_PREFIX)
                && cut_offs::role_of(name).is_none()
        };
        let verb_of = |name: &str| verbs.get(name).copied().or(is_runtimes(name).then_some(Verb::Other));

        let declared = |(task, &is_guarded): (&Task, _)| Declared {
            function: self.hidden.renamed(&task.name),
            is_range: task.is_range,
            is_guarded,
            keeps_arguments: self.source.is_checked || task.pinned().is_some(),
            has_few_arguments: task.arguments.offsets.len() <= MOST_QUEUED_WORDS,
        };
        let tasks = self.unsplit_tasks().iter().zip(is_guarded).map(declared).collect();
        split::split(module, &Input { tasks, joins: written_joins, verb_of: &verb_of })
    }

    fn adopt(&mut self, Plan { parts, waits, calls }: Plan, module: &Module) -> Result<(), CompileError> {
        let line = |site: &CallSite| line_of(&self.instrumented[..offset(site.span)]) as u32;
        self.call_sites = calls.into_iter().map(|site| (line(&site), site)).collect();
        for part in parts {
            let origin = &self.tasks[part.origin];
            let (arguments, result) = match part.shape {
                PartShape::Continuation { words, of } => {
                    (Values::of_part(words), self.tasks[of].result.clone())
                }
                PartShape::Rest { words, results } => (Values::of_part(words), Values::of_array(results)),
                PartShape::Single => (origin.arguments.clone().with_word(0), origin.result.clone()),
            };
            let bytes = 4 * arguments.words().max(result.words());
            if bytes > MOST_KEPT_BYTES {
                let problem = format!(
                    "`{}` would keep {bytes} bytes while it waits here, and the most is {MOST_KEPT_BYTES}: keep the rest in a buffer",
                    self.tasks[origin.shown_as].name
                );
                return Err(self.source.error_in(&self.instrumented, offset(part.span), problem));
            }
            self.add_part(
                part.origin,
                arguments,
                result,
                part.arguments_at.filter(|_| origin.arguments_at.is_some()),
            );
        }
        for Wait { continuation, forks, has_optional_forks } in waits {
            let call = |task| Call { task, name: 0..0 };
            let scope_words = usize::from(self.has_cut_offs());
            let forks = forks.into_iter().map(|(word, task)| (scope_words + word, call(task))).collect();
            self.joins.push(Join {
                within: Vec::new(),
                continuation: call(continuation),
                forks,
                has_optional_forks,
            });
        }
        self.joins.iter_mut().for_each(|join| join.within.clear());
        let joins: HashMap<_, _> = (0..self.joins.len())
            .filter_map(|join| Some((calls::find(module, &supplied::join_name(join))?, join)))
            .collect();
        for (number, task) in self.tasks.iter().enumerate() {
            let function =
                calls::find(module, &self.hidden.renamed(&task.name)).expect("a task is a function");
            for join in calls::callees(&module.functions[function]).filter_map(|callee| joins.get(&callee)) {
                self.joins[*join].within.push(number);
            }
        }

        // The halves of a parallel loop have no results to combine, but are waited for all the same.
        self.forked_ranges = self.find_forked_ranges();
        let loops = Vec::from_iter(
            self.forked_ranges.iter().copied().filter(|&range| self.tasks[range].combine.is_none()),
        );
        if let Some(&first) = loops.first() {
            self.add_part(first, Values::of_part(2), Values::default(), None);
            let both = self.tasks.len() - 1;
            self.tasks[both].most_spawns = 0;
            loops.into_iter().for_each(|range| self.tasks[range].combine = Some(both));
        }
        Ok(())
    }

    fn add_part(&mut self, origin: usize, arguments: Values, result: Values, arguments_at: Option<usize>) {
        let (name, origin_task) = (part_name(self.tasks.len()), self.tasks[origin].clone());
        self.tasks.push(Task {
            name,
            arguments: Values { scope_words: origin_task.arguments.scope_words, ..arguments },
            result,
            arguments_at,
            affinity: origin_task.pinned().zip(arguments_at).map(|(own, at)| own.of_part(&origin_task, at)),
            cut_off: None,
            is_range: false,
            combine: None,
            origin: Some(origin),
            ..origin_task
        });
    }

    /// The WGSL that declares what the split replaces: the calls and forks of the text, and the parts.
    pub(crate) fn stand_ins_of_calls(&self) -> String {
        let ty = |ty: &str| self.hidden.renamed(ty);
        let mut text = supplied::stand_ins_of_calls(self.unsplit_tasks(), &self.calls, ty);
        for part in &self.tasks[self.unsplit_tasks().len()..] {
            let (parameters, result) =
                (list(parameters(&part.arguments, ty)), part.result.types.first().map(|written| ty(written)));
            let ending = result.map_or("{}".into(), |result| format!("-> {result} {{ return {result}(); }}"));
            _ = writeln!(text, "fn {}({parameters}) {ending}", part.name);
        }
        text
    }
}
