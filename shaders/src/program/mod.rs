//! A user's program: what it declares, and its text made ready to sit beside the scheduler.

mod bindings;
mod calls;
mod costs;
mod joins;
mod locality;
mod names;
mod parts;
mod read;
mod rewrite;
mod roles;
mod rules;
mod signature;
mod sites;
pub(crate) mod supplied;
mod tags;
mod values;
pub(crate) mod wide_types;

pub use bindings::{Binding, BindingKind};
pub(crate) use costs::{Cost, Operations};
pub(crate) use joins::Join;
pub use locality::{Affinity, Scheme, Sharing};
pub use rewrite::cut_offs::CutOffRole;
pub(crate) use rewrite::cut_offs::SHARE_START;
pub use rewrite::indexed::IndexedOutput;
pub(crate) use rewrite::indexed::buffer_name;
pub(crate) use rewrite::partitions::owns_name;
pub use rewrite::prints::Print;
pub use roles::{Operation, Output, Reduction, Task, Width};
pub use values::Values;
pub use wide_types::WideType;

use self::calls::Calls;
use self::names::Hidden;
use self::parts::Split;
use crate::layout::{MAX_BOUNDS, MAX_REDUCTIONS, MAX_RINGS, MOST_QUEUED_WORDS};
use crate::split::CallSite;
use crate::{CompileError, Goal, Source};

/// A parsed and checked program.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its tasks, in the order of the text, and then the parts of those that wait.
    pub tasks: Vec<Task>,
    /// Its outputs, in the order of their rings.
    pub outputs: Vec<Output>,
    /// Its outputs that return an index, which have buffers and no rings.
    pub indexed: Vec<IndexedOutput>,
    /// Its calls of `print`.
    pub prints: Vec<Print>,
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
    /// The types that it uses and a GPU may lack, each with the error for one that does.
    pub wide_types: Vec<(WideType, CompileError)>,
    /// Whether it computes with floats.
    pub(crate) rounds: bool,
    /// Those of the text, and then those of the waits.
    pub(crate) joins: Vec<Join>,
    calls: Calls,
    /// Each call and fork that is waited for, by its line.
    pub(crate) call_sites: Vec<(u32, CallSite)>,
    split: Option<Split>,
    /// By task.
    pub(crate) costs: Vec<Cost>,
    /// The range tasks that are forked. Each has one more kind, which splits its ranges.
    pub(crate) forked_ranges: Vec<usize>,
    /// The ring of each kind on a GPU.
    pub(crate) rings_of_kinds: Vec<u32>,
    /// The words of the largest arguments or record, which an entry has before `next`.
    pub(crate) next_word: usize,
    pub(crate) source: Source,
    pub(crate) hidden: Hidden,
    /// The source with the runtime's function bodies, fuel checks and names put in, line for line.
    pub(crate) instrumented: String,
    /// How many loops the source has.
    pub(crate) loops: u32,
    /// Whether it calls `assert` or a `@fail` function.
    pub(crate) can_fail: bool,
    /// A bind group that the source does not use.
    pub(crate) free_group: u32,
}

impl Program {
    /// Finds the program's tasks, outputs, reductions and resources, and checks that it can run under the scheduler.
    pub fn parse(source: Source) -> Result<Self, CompileError> {
        source.compiling(|| read::read(source.clone()))
    }

    /// With what follows from its tasks and joins.
    fn finished(mut self) -> Result<Self, CompileError> {
        self.forked_ranges = self.find_forked_ranges();
        self.rings_of_kinds = self.assign_rings();
        Self { next_word: self.argument_words(), spawns: self.most_staged(), ..self }.within_limits()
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
        self.tasks[task].most_spawns == 0 && !self.halves_itself(task) && self.joins_in(task).next().is_none()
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
            task.most_spawns
                + forks.unwrap_or(0).max(self.can_be_awaited(number).into())
                + 2 * u32::from(self.halves_itself(number))
                + u32::from(self.halves_itself(number) && task.pinned().is_some())
        };
        let most = self
            .tasks
            .iter()
            .enumerate()
            .map(staged)
            .fold(if self.forked_ranges.is_empty() { 1 } else { 2 }, u32::max);
        // A message may return a block to its owner.
        most + u32::from(self.has_blocks())
    }

    /// Whether any task calls another that cannot be inlined, or has a fork that is no argument of a join.
    pub fn has_waits(&self) -> bool {
        self.split.is_some()
    }

    /// The tasks that the split has not made.
    pub(crate) fn unsplit_tasks(&self) -> &[Task] {
        &self.tasks[..self.tasks.partition_point(|task| task.origin.is_none())]
    }

    /// The tasks that the user has written.
    pub fn declared_tasks(&self) -> &[Task] {
        &self.tasks[..self.tasks.partition_point(|task| task.origin.is_none() && task.cut_off.is_none())]
    }

    /// The variables that the user has declared, which each run must bind.
    pub fn declared_bindings(&self) -> impl Iterator<Item = &Binding> + Clone {
        self.bindings.iter().filter(|binding| !binding.name.starts_with(supplied::PREFIX))
    }

    /// Whether it forks a range that has `@until`.
    pub fn has_cut_offs(&self) -> bool {
        self.tasks[0].arguments.scope_words > 0
    }

    /// The words that a line of `print` has after the number of its call.
    pub fn printed_words(&self) -> usize {
        self.prints.iter().map(|print| print.values.words()).fold(1, usize::max)
    }

    /// The most records that one task adds to the outputs that return an index.
    pub fn most_appended(&self) -> u32 {
        self.tasks.iter().map(|task| task.most_spawns).max().filter(|_| !self.indexed.is_empty()).unwrap_or(0)
    }

    /// The user's task that a task of this `kind` is a part of.
    pub fn shown_task(&self, kind: u32) -> &Task {
        &self.tasks[self.tasks[self.split_by(kind).map_or(kind, |(task, _)| task) as usize].shown_as]
    }

    /// The arguments of that task, as in `n = 3`, given the `words` and the `index` of the part. `None` if it has not kept them.
    pub fn shown_arguments(&self, kind: u32, words: &[u32], index: u32) -> Option<String> {
        let (part, shown) = (self.tasks.get(kind as usize)?, self.shown_task(kind));
        let words = &words[part.arguments.scope_words + part.arguments_at?..];
        let index =
            shown.is_range.then(|| if part.is_range { index } else { words[shown.arguments.offsets.len()] });
        let own = Some(shown.arguments.show(words)).filter(|own| !own.is_empty());
        Some(supplied::list(own.into_iter().chain(index.map(|index| format!("index {index}")))))
    }

    fn within_limits(self) -> Result<Self, CompileError> {
        if self.reductions.len() > MAX_REDUCTIONS as usize {
            Err(self.source.error(format!("a program has at most {MAX_REDUCTIONS} reductions")))
        } else if self.goals().count() > MAX_BOUNDS as usize {
            Err(self.source.error(format!("a program has at most {MAX_BOUNDS} of `@argmin` and `@argmax`")))
        } else if let Some(large) = (0..self.kinds()).find(|&kind| self.has_buckets && self.is_large(kind)) {
            let (name, most) = (&self.shown_task(large).name, 4 * MOST_QUEUED_WORDS);
            Err(self.source.error(format!("a program that defers tasks to buckets has at most {most} bytes of arguments, and `{name}` has more")))
        } else if self.has_buckets && self.has_frames() {
            Err(self
                .source
                .error("a program that defers tasks to buckets cannot have results, joins or waits"))
        } else if self.declared_tasks().len() + self.forked_ranges.len() + self.output_rings().len()
            >= MAX_RINGS as usize
        {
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
        (&self.source.name, &self.source.written, &self.source.overrides)
    }

    /// What it was parsed from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Whether it was compiled with [`Source::checked`].
    pub fn is_checked(&self) -> bool {
        self.source.is_checked
    }

    /// Whether it was compiled with [`Source::profiled`].
    pub fn is_profiled(&self) -> bool {
        self.source.is_profiled
    }

    /// Whether any task joins, has a result or has large arguments.
    pub fn has_frames(&self) -> bool {
        !self.joins.is_empty()
            || self.has_blocks()
            || (0..self.tasks.len()).any(|task| self.can_be_awaited(task))
    }

    /// Whether one lane can write to storage what another then reads.
    pub fn writes_storage(&self) -> bool {
        self.has_frames() || self.bindings.iter().any(|binding| binding.kind == BindingKind::Writable)
    }
}
