//! The stack on which a lone task runs the calls that it makes in order, and theirs, with no scheduler between them.
//!
//! Each task that is under way has a *record*: a header, and then the columns that it would have in a batch. The newest record is
//! that of the task that runs next. Each of the others is a continuation, which waits for the result of the record after it.
//! When the kernel stops early, the scheduler takes the records over as ordinary tasks. Offsets and sizes are in words.

use taskfront_shaders::batch::{Join, Layout};

use crate::Rows;

/// Where the newest record starts. It is 0 once the first task has returned.
pub const TOP: u32 = 0;
/// How many more steps the kernel may take. A trip of a loop is one, and a task is [`STEPS_IN_A_TASK`].
pub const STEPS: u32 = 1;
/// How many tasks have run.
pub const TASKS: u32 = 2;
/// Not 0 if the newest record's task has run, and has reached a join that is the scheduler's.
pub const HAS_JOINED: u32 = 3;
/// Where the first task's result goes.
const RESULT: u32 = 4;

/// A header has the task's kind, the word of the stack that gets its result, and the start of the record before.
pub const KIND: u32 = 0;
pub const DESTINATION: u32 = 1;
pub const CALLER: u32 = 2;
pub const HEADER: u32 = 3;

pub const STEPS_IN_A_TASK: u32 = 16;
/// No task runs whose record starts this far after the first.
const ROOM: u32 = 1 << 13;

/// The layout of one program's stack.
#[derive(Clone, Debug)]
pub struct CallStack {
    /// Where the first record starts, and the last word at which that of a running task may start.
    pub first: u32,
    pub last: u32,
    /// Its size, in which a task at `last` can still leave a continuation and a callee.
    pub words: u32,
    /// By kind, how many columns a record has.
    pub columns: Vec<u32>,
}

/// What a kernel has left on the stack.
#[derive(Clone, Copy)]
pub struct Calls<'a> {
    pub(crate) layout: &'a CallStack,
    pub(crate) words: &'a [u32],
}

/// A task on the stack.
pub struct Record<'a> {
    /// Its kind.
    pub kind: usize,
    /// The words of its columns.
    pub columns: &'a [u32],
    /// If it waits for a result, the column at which that starts.
    pub awaits: Option<usize>,
}

/// Whether a `join` is a call in order, which the stack can hold. It has at most one fork, of a single task, and opens no scope.
pub fn is_in_order(join: &Join, layout: &Layout) -> bool {
    let is_single = |&(kind, _): &(usize, _)| !layout.kinds[kind].is_splitter;
    join.forks.len() <= 1 && join.forks.iter().all(is_single) && !layout.kinds[join.continuation].closes_scope
}

impl CallStack {
    pub fn new(layout: &Layout) -> Self {
        let columns = Vec::from_iter(layout.kinds.iter().map(|kind| kind.columns() as u32));
        let first = RESULT + layout.kinds.iter().map(|kind| kind.result as u32).max().unwrap_or(0);
        let widest = HEADER + columns.iter().copied().max().unwrap_or(0);
        Self { first, last: first + ROOM, words: first + ROOM + 2 * widest, columns }
    }

    /// Makes the first of `tasks`, of this `kind`, the only record in `words`. It may take the steps of the `most` tasks.
    #[inline]
    pub fn start(&self, words: &mut [u32], kind: usize, tasks: Rows, most: usize) {
        words[..RESULT as usize].copy_from_slice(&[self.first, most as u32 * STEPS_IN_A_TASK, 0, 0]);
        let (header, columns) = words[self.first as usize..].split_at_mut(HEADER as usize);
        header.copy_from_slice(&[kind as u32, RESULT, 0]);
        columns.iter_mut().zip(tasks.row(0, self.columns[kind] as usize)).for_each(|(to, word)| *to = word);
    }
}

impl<'a> Calls<'a> {
    /// How many tasks have run.
    #[inline]
    pub fn tasks(self) -> usize {
        self.words[TASKS as usize] as usize
    }

    /// The result of the first task, if it has returned.
    #[inline]
    pub fn result(self) -> Option<Rows<'a>> {
        let words = &self.words[RESULT as usize..];
        (self.words[TOP as usize] == 0).then_some(Rows { words, stride: 1, count: 1 })
    }

    /// The tasks that have yet to run, oldest first. After a trap, the last is the one at fault.
    #[inline]
    pub fn records(self) -> impl Iterator<Item = Record<'a>> {
        let word = move |at: u32| self.words[at as usize];
        let (top, mut start) = (word(TOP), self.layout.first);
        std::iter::from_fn(move || {
            if start > top || (start == top && word(HAS_JOINED) != 0) {
                return None;
            }
            let (kind, first) = (word(start + KIND) as usize, start + HEADER);
            start = first + self.layout.columns[kind];
            let awaits = (start <= top).then(|| (word(start + DESTINATION) - first) as usize);
            Some(Record { kind, columns: &self.words[first as usize..start as usize], awaits })
        })
    }
}
