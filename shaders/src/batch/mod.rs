//! A program as the CPU runs it: for each kind of task, an entry point that runs one task of a *batch*.
//!
//! A batch is a table with a row for each task and a column for each word. Whatever a task does besides reading and
//! writing buffers, it does by appending a row to one of the program's [tables](Table). The scheduler empties those
//! after the batch.

mod glue;

use naga::valid::Capabilities;

use crate::unroll::Unrolling;
use crate::{CompileError, CutOffRole, Program, Shader};

/// The most levels of tasks that one runs in its own lane, its own included.
const UNROLLED_LEVELS: u32 = 4;

/// The parameter that has a task's fuel. The best value of each output that has a goal follows it, by the output's number.
pub const FUEL_PARAMETER: u32 = 0;

/// The scheduler sets this bit in the scope of a task that is not to run.
pub const CANCELLED: u32 = 1 << 31;

/// A program with the glue for the CPU.
#[derive(Debug)]
pub struct Batched {
    /// The shader, with an [entry point](entry_point) for each kind.
    pub shader: Shader,
    /// How its tasks lie in batches and tables.
    pub layout: Layout,
}

/// The columns of a program's batches and tables.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The program's tasks, and then a splitter for each range that is forked.
    pub kinds: Vec<Kind>,
    /// Its joins, and then each splitter's.
    pub joins: Vec<Join>,
    /// Each table, with how many columns it has.
    pub tables: Vec<(Table, usize)>,
}

/// The batches of one kind of task. Their columns are any scope, the arguments, and then the index if the kind is a range.
/// A splitter's arguments end with its first index and its count.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// The words of its arguments.
    pub arguments: usize,
    /// The words of its result. One that has none, and can be waited for, gives one word all the same.
    pub result: usize,
    /// Whether it is tagged `@range`.
    pub is_range: bool,
    /// Whether it is tagged `@oldest_first`.
    pub is_oldest_first: bool,
    /// Whether it is the splitter of a forked range.
    pub is_splitter: bool,
    /// Whether it is the closer of a cut-off, whose join opens a scope.
    pub closes_scope: bool,
}

/// A place in the program at which a task names its continuation.
#[derive(Clone, Debug)]
pub struct Join {
    /// The continuation's kind.
    pub continuation: usize,
    /// The kind of each fork, and the words of the continuation's arguments that get its result.
    pub forks: Vec<(usize, std::ops::Range<usize>)>,
    /// Whether a task may reach it without all of those.
    pub has_optional_forks: bool,
    /// Whether they are shares of a cut-off's range, each of which may wait. One must then be able to end before the next starts.
    pub has_forks_in_order: bool,
}

/// What the rows of a table stand for, and what its columns are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// New tasks of this kind: the arguments, and for a range a count, which is not 0.
    Spawns(usize),
    /// Deferred tasks of this kind: the columns of its spawns, and then the bucket.
    Deferrals(usize),
    /// The tasks that have reached this join: the continuation's columns that no fork fills, and then each fork's
    /// arguments, which in a join with optional forks are followed by 1 if it was made. They are in the order of their tasks.
    Joins(usize),
    /// The words of results. Each is in the row that its task has in the batch, and is not appended.
    Results,
    /// For each task that has run its forks and its continuation in its own lane, how many tasks those were.
    Unrolled,
    /// The records of this output.
    Records(usize),
    /// The values that this reduction is given.
    Reduction(usize),
    /// Two numbers for each task that is about to fail: the code of a `@fail`, or an index and its array's length.
    Failures,
    /// The scopes in which a result has satisfied its range's test.
    Cuts,
    /// The lines that tasks have printed: the number of a call, and its words.
    Prints,
    /// For a profile, the number of each of the user's tasks that has started.
    Calls,
    /// Calls of a `@stop` function, with no columns.
    Stops,
}

impl Kind {
    /// How many columns a batch has.
    #[inline]
    pub fn columns(&self) -> usize {
        self.arguments + usize::from(self.is_range)
    }
}

impl Join {
    /// Whether a fork fills this column of the continuation.
    pub fn awaits(&self, column: usize) -> bool {
        self.forks.iter().any(|(_, words)| words.contains(&column))
    }
}

/// The name of the entry point that runs a task of this `kind`.
pub fn entry_point(kind: usize) -> String {
    format!("tf_kind{kind}")
}

impl Program {
    /// Joins this program to the glue for the CPU.
    pub fn compose_for_cpu(&self) -> Result<Batched, CompileError> {
        let unrolling = Unrolling::new(self, UNROLLED_LEVELS);
        let (glue, layout) = glue::generate(self, self.batch_layout(), &unrolling);
        Ok(Batched { shader: self.with_runtime(&glue, &unrolling, Capabilities::empty())?, layout })
    }

    /// The kinds and the joins. The glue adds the tables as it names them.
    fn batch_layout(&self) -> Layout {
        let tasks = self.tasks.iter().enumerate().map(|(number, task)| Kind {
            arguments: task.arguments.words(),
            result: self.awaited_words(number),
            is_range: task.is_range,
            is_oldest_first: task.is_oldest_first,
            is_splitter: false,
            closes_scope: task.cut_off == Some(CutOffRole::Closer),
        });
        let splitters = self.forked_ranges.iter().map(|&task| Kind {
            arguments: self.splitter_word(task) + 2,
            result: self.awaited_words(task),
            is_range: false,
            is_oldest_first: false,
            is_splitter: true,
            closes_scope: false,
        });
        let fork = |task: usize, word: usize| {
            let kind = self.splitter_of(task as u32).map_or(task, |(splitter, _)| splitter as usize);
            (kind, word..word + self.awaited_words(task))
        };
        let joins = self.joins.iter().map(|join| Join {
            continuation: join.continuation.task,
            has_optional_forks: join.has_optional_forks,
            has_forks_in_order: self.tasks[join.continuation.task].cut_off.is_some()
                && self.joins_in(join.forks[0].1.task).count() > 1,
            forks: join.forks.iter().map(|(word, call)| fork(call.task, *word)).collect(),
        });
        let halvings = self.forked_ranges.iter().map(|&task| Join {
            continuation: self.tasks[task].combine.expect("a forked range has one"),
            forks: [0, 1]
                .map(|half| fork(task, usize::from(self.has_cut_offs()) + half * self.awaited_words(task)))
                .into(),
            has_forks_in_order: false,
            has_optional_forks: false,
        });
        Layout {
            kinds: tasks.chain(splitters).collect(),
            joins: joins.chain(halvings).collect(),
            tables: Vec::new(),
        }
    }
}
