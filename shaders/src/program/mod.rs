//! A user's program: what it declares, and its text made ready to sit beside the scheduler.

mod bindings;
mod calls;
mod costs;
mod joins;
mod names;
mod parts;
mod roles;
mod rules;
mod signature;
pub(crate) mod supplied;
mod tags;
mod wide_types;

use std::ops::Range;

pub use bindings::{Binding, BindingKind};
pub(crate) use costs::Cost;
pub(crate) use joins::Join;
use naga::valid::Capabilities;
pub use roles::{Operation, Output, Reduction, Task, Width};
pub use signature::Values;

use self::calls::Calls;
use self::names::Hidden;
use self::parts::Split;
use self::signature::Signatures;
use self::tags::{Role, Tagged};
use crate::layout::{MAX_BOUNDS, MAX_REDUCTIONS, MAX_RINGS};
use crate::tokens::Declaration;
use crate::{CompileError, Goal, Source, tokens};

/// A parsed and checked program.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its tasks, in the order of the text, and then the parts of those that wait.
    pub tasks: Vec<Task>,
    /// Its outputs, in the order of their rings.
    pub outputs: Vec<Output>,
    /// Its reductions, in the order of their totals in a record.
    pub reductions: Vec<Reduction>,
    /// Its resources, in the order of their bindings after the scheduler's.
    pub bindings: Vec<Binding>,
    /// The most entries that one task stages; at least 1.
    pub spawns: u32,
    /// The largest `@spawns`.
    pub declared_spawns: u32,
    /// Whether any task defers another.
    pub has_buckets: bool,
    /// Whether any task reads a bound.
    pub reads_bounds: bool,
    /// Whether it computes with floats.
    pub(crate) rounds: bool,
    /// Those of the text, and then those of the waits.
    pub(crate) joins: Vec<Join>,
    calls: Calls,
    split: Option<Split>,
    /// By task.
    pub(crate) costs: Vec<Cost>,
    /// The range tasks that are forked. Each has one more kind, which splits its ranges.
    pub(crate) forked_ranges: Vec<usize>,
    /// The words of the largest arguments or record, which an entry has before `next`.
    pub(crate) next_word: usize,
    pub(crate) source: Source,
    pub(crate) hidden: Hidden,
    /// The source with the runtime's function bodies, fuel checks and names put in, line for line.
    pub(crate) instrumented: String,
    /// How many loops the source has.
    pub(crate) loops: u32,
    /// A bind group that the source does not use.
    pub(crate) free_group: u32,
}

impl Program {
    /// Finds the program's tasks, outputs, reductions and resources, and checks that it can run under the scheduler.
    pub fn parse(mut source: Source) -> Result<Self, CompileError> {
        if let Some(text) = source.text.strip_prefix('\u{feff}') {
            source.text = text.to_owned().into();
        }
        source
            .compiling(|| Self::read(source.clone()))
            .map_err(|error| wide_types::explain(&source).unwrap_or(error))
    }

    fn read(source: Source) -> Result<Self, CompileError> {
        let text = &*source.text;
        let declarations = tokens::declarations(text);
        let (hidden, tagged) = (Hidden::find(&source, &declarations)?, tags::read(&source, &declarations)?);

        // The bodies call functions whose signatures are not known until the rest is parsed.
        let signatures =
            Signatures::new(&source, source.parse_as_written(&without_bodies(text, &declarations), text)?)?;
        check_supplied_names(&source, &tagged, &declarations)?;
        let mut tasks = read_tasks(&source, &signatures, &tagged)?;
        let mut edits = fuel_checks(&declarations);
        let (loops, mut outputs, mut reductions) = (edits.len() as u32, Vec::new(), Vec::new());
        for tag in tagged.iter().filter(|tag| !tag.is_task()) {
            let parameters = signatures.supplied(tag)?;
            let callee = match tag.role {
                Role::Reduce(operation) => {
                    reductions.push(signatures.reduction(tag, operation)?);
                    supplied::reduce_name(reductions.len() - 1)
                }
                Role::Emit | Role::Best { .. } => {
                    outputs.push(signatures.output(tag, parameters.clone())?);
                    supplied::emit_name(outputs.len() - 1)
                }
                role => format!("{}{}", supplied::PREFIX, if role == Role::Stop { "stop" } else { "fail" }),
            };
            let names: Vec<_> = parameters.fields.iter().map(|(name, ..)| hidden.renamed(name)).collect();
            edits.push((after(tag.function.body[0].span()), format!(" {callee}({}); ", names.join(", "))));
        }

        // Errors are found in the text as the user wrote it, so that their columns are true.
        let calls = Calls::find(&source, &declarations, &tasks)?;
        let (redirected, stand_ins) =
            (tokens::edit(text, calls.edits.clone()), supplied::stand_ins_of_text(&tasks, &outputs, &calls));
        let checked = format!("{text}\n{stand_ins}");
        let module = source.parse(&format!("{redirected}\n{stand_ins}"), &checked)?;
        rules::check_statements(&source, &module)?;
        bindings::read(&source, &module, None)?;
        let info = source.validate(&checked, &module, Capabilities::default())?;
        source.check_overrides(&module)?;
        let (bindings, joins) =
            (bindings::read(&source, &module, Some(&info))?, joins::find(&source, &module, &info, &tasks)?);

        tasks
            .iter_mut()
            .zip(rules::spawn_bounds(&source, &module, &tagged)?)
            .for_each(|(task, bound)| task.most_spawns = bound);
        edits.extend(supplied::join_edits(&joins).chain(hidden.edits(&redirected)));
        edits.extend(declarations.iter().filter_map(|function| last_return(function, text, &hidden)));

        let defers = |name: &str| tasks.iter().any(|task| name.strip_prefix("defer_") == Some(&task.name));
        let has_buckets =
            declarations.iter().flat_map(|declaration| &declaration.body).any(|token| defers(token.text));
        let is_bound = |name: &str| {
            outputs.iter().any(|output| name.strip_prefix(supplied::BOUND_VERB) == Some(&output.name))
        };
        let reads_bounds =
            declarations.iter().flat_map(|declaration| &declaration.body).any(|token| is_bound(token.text));
        let has_effect = |name: &str| {
            tagged.iter().any(|tag| match name.strip_suffix(tag.function.name.text) {
                Some("") => !tag.is_task(),
                verb => matches!(verb, Some("spawn_" | "defer_" | supplied::BOUND_VERB)),
            })
        };
        let task_names = Vec::from_iter(tasks.iter().map(|task| task.name.clone()));
        let output_names = Vec::from_iter(outputs.iter().map(|output| output.name.clone()));
        let forks = declarations.iter().flat_map(calls::called_by).filter(|name| {
            name.text.strip_prefix("fork_").is_some_and(|name| task_names.iter().any(|task| task == name))
                || (calls.has_wait_forks && name.text == supplied::WAIT_FORKS)
        });
        let has_waits =
            !calls.edits.is_empty() || forks.count() > joins.iter().map(|join| join.forks.len()).sum();
        let groups: Vec<_> =
            module.global_variables.iter().filter_map(|(_, global)| Some(global.binding?.group)).collect();
        let mut program = Self {
            next_word: 0,
            spawns: 1,
            declared_spawns: tagged.iter().filter_map(|tag| tag.spawns).max().unwrap_or(0),
            instrumented: tokens::edit(&redirected, edits),
            costs: costs::of_tasks(&module, &tasks, (&task_names, &output_names), has_effect),
            free_group: (0..).find(|group| !groups.contains(group)).unwrap_or_default(),
            tasks,
            outputs,
            reductions,
            bindings,
            has_buckets,
            reads_bounds,
            rounds: rules::rounds(&module, &info),
            joins,
            calls,
            split: None,
            forked_ranges: Vec::new(),
            source: source.clone(),
            hidden,
            loops,
        };
        program.forked_ranges = program.find_forked_ranges();
        let program = if has_waits { program.with_parts(has_effect)? } else { program };
        Self { next_word: program.argument_words(), spawns: program.most_staged(), ..program }.within_limits()
    }

    fn find_forked_ranges(&self) -> Vec<usize> {
        let is_forked =
            |&task: &usize| self.joins.iter().flat_map(|join| &join.forks).any(|(_, fork)| fork.task == task);
        (0..self.tasks.len()).filter(|&task| self.tasks[task].is_range).filter(is_forked).collect()
    }

    /// The joins that `task` has.
    pub(crate) fn joins_in(&self, task: usize) -> impl Iterator<Item = (usize, &Join)> {
        self.joins.iter().enumerate().filter(move |(_, join)| join.within.contains(&task))
    }

    /// Whether `task` makes no more work.
    pub(crate) fn is_leaf(&self, task: usize) -> bool {
        self.tasks[task].most_spawns == 0 && self.joins_in(task).next().is_none()
    }

    /// Whether a join may be waiting for `task`.
    pub(crate) fn can_be_awaited(&self, task: usize) -> bool {
        self.has_waits() || self.tasks[task].result.words() > 0
    }

    /// The words that the result of `task` takes in a join. One that has none still has a word, if it can be awaited.
    pub(crate) fn awaited_words(&self, task: usize) -> usize {
        self.tasks[task].result.words().max(self.can_be_awaited(task).into())
    }

    fn most_staged(&self) -> u32 {
        let staged = |(number, task): (usize, &Task)| {
            let forks = self.joins_in(number).map(|(_, join)| join.forks.len().max(1) as u32).max();
            // A result may stage its frame's continuation.
            task.most_spawns + forks.unwrap_or(self.can_be_awaited(number).into())
        };
        self.tasks
            .iter()
            .enumerate()
            .map(staged)
            .fold(if self.forked_ranges.is_empty() { 1 } else { 2 }, u32::max)
    }

    /// Whether any task calls another that cannot be inlined, or has a fork that is no argument of a join.
    pub fn has_waits(&self) -> bool {
        self.split.is_some()
    }

    /// The tasks of its text.
    pub fn declared_tasks(&self) -> &[Task] {
        &self.tasks[..self.tasks.partition_point(|task| task.origin.is_none())]
    }

    fn within_limits(self) -> Result<Self, CompileError> {
        if self.reductions.len() > MAX_REDUCTIONS as usize {
            Err(self.source.error(format!("a program has at most {MAX_REDUCTIONS} reductions")))
        } else if self.goals().count() > MAX_BOUNDS as usize {
            Err(self.source.error(format!("a program has at most {MAX_BOUNDS} of `@argmin` and `@argmax`")))
        } else if self.has_buckets && self.has_frames() {
            Err(self
                .source
                .error("a program that defers tasks to buckets cannot have results, joins or waits"))
        } else if self.kinds() + self.outputs.len() as u32 >= MAX_RINGS {
            Err(self.source.error(format!(
                "a program has at most {} tasks, outputs and forked ranges in all",
                MAX_RINGS - 1
            )))
        } else {
            Ok(self)
        }
    }

    /// The name and goal of each output that has one, in the order of their bounds.
    pub fn goals(&self) -> impl Iterator<Item = (&str, Goal)> + Clone {
        self.outputs.iter().filter_map(|output| Some((&*output.name, output.goal?)))
    }

    /// Its name, its text, and the values that were given to its overrides.
    pub fn definition(&self) -> (&str, &str, &std::collections::BTreeMap<String, f64>) {
        (&self.source.name, &self.source.text, &self.source.overrides)
    }

    /// What it was parsed from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Whether any task joins or has a result.
    pub fn has_frames(&self) -> bool {
        !self.joins.is_empty() || (0..self.tasks.len()).any(|task| self.can_be_awaited(task))
    }

    /// Whether one lane can write to storage what another then reads.
    pub fn writes_storage(&self) -> bool {
        self.has_frames() || self.bindings.iter().any(|binding| binding.kind == BindingKind::Writable)
    }
}

fn check_supplied_names(
    source: &Source,
    tagged: &[Tagged],
    declarations: &[Declaration],
) -> Result<(), CompileError> {
    let supplies = |tag: &Tagged, name: &str| match name.strip_suffix(tag.function.name.text) {
        Some(supplied::BOUND_VERB) => matches!(tag.role, Role::Best { .. }),
        verb => tag.is_task() && verb.is_some_and(|verb| supplied::VERBS.contains(&verb)),
    };
    match declarations
        .iter()
        .map(|declaration| declaration.name)
        .find(|name| tagged.iter().any(|tag| supplies(tag, name.text)))
    {
        Some(name) => Err(source.error_at(name.start, format!("the runtime supplies `{}`", name.text))),
        None => Ok(()),
    }
}

fn read_tasks(
    source: &Source,
    signatures: &Signatures,
    tagged: &[Tagged],
) -> Result<Vec<Task>, CompileError> {
    let tagged: Vec<_> = tagged.iter().filter(|tag| tag.is_task()).collect();
    let mut tasks = tagged.iter().map(|tag| signatures.task(tag)).collect::<Result<Vec<_>, _>>()?;
    for (number, tag) in tagged.iter().enumerate() {
        let (name, result) = (tag.function.name, &tasks[number].result.types);
        let Some(wanted) = tag.combine else { continue };
        let fits = |task: &Task| {
            !result.is_empty()
                && !task.is_range
                && task.result.types == *result
                && task.arguments.types == [&result[..], result].concat()
        };
        let combine = tasks.iter().position(|task| task.name == wanted && fits(task));
        let problem =
            format!("`{wanted}` must be a `@task` that takes two results of `{}` and returns one", name.text);
        tasks[number].combine = Some(combine.ok_or_else(|| source.error_at(name.start, problem))?);
    }
    Ok(tasks)
}

fn after(span: Range<usize>) -> Range<usize> {
    span.end..span.end
}

/// `text` with every function's body blanked, byte for byte.
fn without_bodies(text: &str, declarations: &[Declaration]) -> String {
    let edits = declarations.iter().filter_map(|function| {
        let [open, .., close] = function.body.as_slice() else { return None };
        let inside = open.end()..close.start;
        let blank = text[inside.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
        Some((inside, blank.collect()))
    });
    tokens::edit(text, edits.collect())
}

/// The edits that make every loop stop when its task is out of fuel.
fn fuel_checks(declarations: &[Declaration]) -> Vec<(Range<usize>, String)> {
    let mut tokens = declarations.iter().flat_map(|function| &function.body);
    let mut edits = Vec::new();
    // No expression has braces, so a loop's body starts at the first one after its keyword.
    while tokens.any(|token| matches!(token.text, "loop" | "for" | "while")) {
        edits.extend(
            tokens
                .find(|token| token.text == "{")
                .map(|open| (after(open.span()), supplied::FUEL_CHECK.into())),
        );
    }
    edits
}

/// The edit that gives a `function` a last `return`, if it has a result and may end in a `loop`. Fuel can end that loop.
fn last_return(function: &Declaration, text: &str, hidden: &Hidden) -> Option<(Range<usize>, String)> {
    let [open, .., last, close] = function.body.as_slice() else { return None };
    let signature = tokens::tokenize(&text[function.name.end()..open.start]);
    let arrow = signature.windows(2).position(|pair| (pair[0].text, pair[1].text) == ("-", ">"))?;
    let result: String = signature[arrow + 2..].iter().map(|token| token.text).collect();
    let may_end_in_a_loop = last.text == "}" && function.body.iter().any(|token| token.text == "loop");
    may_end_in_a_loop.then(|| (close.start..close.start, format!("return {}(); ", hidden.renamed(&result))))
}
