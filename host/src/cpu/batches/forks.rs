//! A job's forked tasks and waiting continuations.
//!
//! They lie in *segments* on one stack of words. A segment has some tasks of one kind, column by column. When the tasks of
//! a batch join, their continuations become one segment, and their forks become segments above it. A task's destination is
//! the word of the stack that gets its result. So a continuation needs no counter: it is ready when it is on top.

use std::ops::Range;

use taskfront_cpu::{PADDING, Rows};
use taskfront_shaders::batch::{Kind, Layout};

use crate::core::pending::TaskRange;

/// The destination of a result that nothing waits for.
pub const NOWHERE: u32 = 0;
/// Where the results of a stack's first tasks go, one after another. The largest result fits before it.
pub const RESULTS: u32 = 32;

#[derive(Clone, Copy)]
pub struct Segment {
    pub kind: u32,
    /// Where its first column starts, and how many rows each column has.
    pub start: u32,
    pub rows: u32,
    /// The rows that have yet to run are from `next` up to `end`.
    pub next: u32,
    pub end: u32,
    /// If they wait for results, their place in [`Plans::awaited`].
    pub awaits: Option<u32>,
}

/// Some of a segment's tasks that another job has taken.
pub struct Loan {
    /// The loan's number in the run, and the segment's place on the stack.
    pub number: usize,
    pub segment: usize,
    pub destinations: Vec<u32>,
}

/// Who wants the results of a stack's first tasks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Nobody,
    /// They are the roots.
    Run,
    Lender(usize),
}

#[derive(Default)]
pub struct Forks {
    pub owner: Owner,
    /// Those from `top` on are free. There are always [`PADDING`] of them, once there are any.
    pub words: Vec<u32>,
    top: usize,
    pub segments: Vec<Segment>,
    /// No segment below this one has a task that is ready.
    lowest_ready: usize,
    pub loans: Vec<Loan>,
    /// Ranges of roots that have yet to be put in a segment, with the first last.
    pub roots: Vec<TaskRange>,
    /// The bytes of it that the run has been told of.
    pub charged: usize,
}

/// What a stack needs next.
pub enum Next {
    /// The top segment is ready, and has tasks of this kind.
    Run(usize),
    /// The newest loan must be repaid.
    Loan,
    Empty,
}

/// How the rows of each of a program's joins become segments.
pub struct Plans {
    pub kinds: Vec<Kind>,
    joins: Vec<JoinPlan>,
    /// The ranges of columns that results fill: for each join, and then for each kind's continuations that have come from
    /// a snapshot. While a segment waits, each range has its words row by row, so that a result is in one piece.
    pub awaited: Vec<Vec<Range<usize>>>,
}

struct JoinPlan {
    continuation: usize,
    /// The continuation's columns that the table starts with.
    own_columns: Vec<usize>,
    /// A segment for each run of forks of one kind, with the first fork's last.
    segments: Vec<(usize, Vec<Fork>)>,
}

struct Fork {
    /// The table's column that has its first argument.
    arguments: usize,
    /// The continuation's columns that its result fills.
    result: Range<usize>,
}

impl Plans {
    pub fn new(Layout { kinds, joins, .. }: &Layout) -> Self {
        let plans = joins.iter().map(|join| {
            let own_columns = Vec::from_iter(
                (0..kinds[join.continuation].columns()).filter(|&column| !join.awaits(column)),
            );
            let mut end = own_columns.len();
            let segments = join.forks.chunk_by(|a, b| a.0 == b.0).map(|run| {
                let forks = run.iter().map(|(kind, result)| {
                    end += kinds[*kind].arguments;
                    Fork { arguments: end - kinds[*kind].arguments, result: result.clone() }
                });
                (run[0].0, forks.collect())
            });
            let segments = Vec::from_iter(segments).into_iter().rev().collect();
            JoinPlan { continuation: join.continuation, own_columns, segments }
        });
        let of_joins = joins.iter().map(|join| join.forks.iter().map(|(_, result)| result.clone()).collect());
        let of_kinds = kinds.iter().map(|kind| std::iter::once(0..kind.arguments).collect());
        Self { kinds: kinds.clone(), joins: plans.collect(), awaited: of_joins.chain(of_kinds).collect() }
    }

    /// The place in [`Self::awaited`] for continuations of this `kind` that may wait for any of their arguments.
    pub fn awaiting_any(&self, kind: usize) -> u32 {
        (self.joins.len() + kind) as u32
    }
}

impl Segment {
    /// Where a column starts.
    pub fn column(&self, column: usize) -> usize {
        self.start as usize + column * self.rows as usize
    }
}

impl Forks {
    /// An empty stack with room for this many words of `results`.
    pub fn new(owner: Owner, results: usize) -> Self {
        let top = RESULTS as usize + results;
        Self { owner, words: vec![0; top + PADDING], top, ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        4 * self.top + size_of_val(&self.segments[..])
    }

    /// Adds a segment of this many `rows`, whose words are yet to be written.
    #[inline]
    pub fn push(&mut self, plans: &Plans, kind: usize, rows: usize, awaits: Option<u32>) -> Segment {
        let start = self.top.max(RESULTS as usize);
        self.top = start + plans.kinds[kind].columns() * rows;
        if self.words.len() < self.top + PADDING {
            self.words.resize(self.top + PADDING + (self.top / 8).min(1 << 16), 0);
        }
        let segment = Segment {
            kind: kind as u32,
            start: start as u32,
            rows: rows as u32,
            next: 0,
            end: rows as u32,
            awaits,
        };
        self.segments.push(segment);
        segment
    }

    /// Adds the continuations and the forks of the tasks that have reached a `join`.
    #[inline]
    pub fn push_joins(&mut self, plans: &Plans, join: usize, table: Rows) {
        let (plan, rows) = (&plans.joins[join], table.count);
        let waiting =
            self.push(plans, plan.continuation, rows, (!plan.segments.is_empty()).then_some(join as u32));
        for (from, &to) in plan.own_columns.iter().enumerate() {
            self.words[waiting.column(to)..][..rows].copy_from_slice(table.column(from));
        }
        for (kind, forks) in &plan.segments {
            let (segment, arguments) =
                (self.push(plans, *kind, forks.len() * rows, None), plans.kinds[*kind].arguments);
            for (number, fork) in forks.iter().enumerate() {
                let place = |column| {
                    segment.column(column) + number * rows..segment.column(column) + (number + 1) * rows
                };
                (0..arguments).for_each(|column| {
                    self.words[place(column)].copy_from_slice(table.column(fork.arguments + column))
                });
                let mut destination = waiting.column(fork.result.start) as u32;
                for word in &mut self.words[place(arguments)] {
                    *word = destination;
                    destination = destination.wrapping_add(fork.result.len() as u32);
                }
            }
        }
    }

    /// Writes each result in a `table` of them to its destination.
    #[inline]
    pub fn deliver(&mut self, words: usize, table: Rows) {
        // A stack with no words has only had spawned tasks, whose results go nowhere.
        for word in 0..words.min(self.words.len()) {
            let stack = &mut self.words[word..];
            for (&destination, &value) in table.column(words).iter().zip(table.column(word)) {
                stack[destination as usize] = value;
            }
        }
    }

    #[inline]
    pub fn next(&mut self, plans: &Plans) -> Next {
        let Some(place) = self.segments.len().checked_sub(1) else { return Next::Empty };
        let top = &mut self.segments[place];
        if top.next == top.end {
            return Next::Loan;
        } else if let Some(awaited) = top.awaits.take() {
            self.lowest_ready = self.lowest_ready.min(place);
            for columns in
                plans.awaited[awaited as usize].iter().filter(|columns| columns.len() > 1 && top.rows > 1)
            {
                transpose(&mut self.words[top.column(columns.start)..top.column(columns.end)], columns.len());
            }
        }
        Next::Run(top.kind as usize)
    }

    /// The top segment's next tasks in the stack's `words`, up to the `most` that a batch may have. Its batches are all about one size.
    #[inline]
    pub fn batch<'w>(&self, words: &'w [u32], most: usize) -> Rows<'w> {
        let top = self.segments.last().expect("it is ready");
        let left = (top.end - top.next) as usize;
        let count = if left <= most { left } else { left.div_ceil(left.div_ceil(most)) };
        Rows { words: &words[(top.start + top.next) as usize..], stride: top.rows as usize, count }
    }

    /// Notes that this many of the top segment's tasks have run, and pops the segments that are finished with.
    #[inline]
    pub fn advance(&mut self, tasks: usize) {
        self.segments.last_mut().expect("it has run").next += tasks as u32;
        while let Some(top) = self.segments.last()
            && top.next == top.end
            && self.loans.last().is_none_or(|loan| loan.segment + 1 < self.segments.len())
        {
            self.top = top.start as usize;
            self.segments.pop();
        }
        self.lowest_ready = self.lowest_ready.min(self.segments.len());
    }

    /// Moves half of the oldest ready tasks to a new stack, unless that would leave none. `open` numbers the loan.
    ///
    /// Nothing below those is ready, so this stack has nothing else to do if it comes to wait for them.
    pub fn lend(&mut self, plans: &Plans, open: impl FnOnce() -> usize) -> Option<Self> {
        let is_ready = |segment: &Segment| segment.awaits.is_none() && segment.next < segment.end;
        self.lowest_ready +=
            self.segments[self.lowest_ready..].iter().take_while(|segment| !is_ready(segment)).count();
        let is_top = self.lowest_ready + 1 == self.segments.len();
        let lent = self.segments.get_mut(self.lowest_ready)?;
        let rows = Some((lent.end - lent.next + u32::from(!is_top)) as usize / 2).filter(|&rows| rows > 0)?;
        lent.end -= rows as u32;
        let (lent, number) = (*lent, open());
        let (kind, column) = (plans.kinds[lent.kind as usize], |column| {
            &self.words[lent.column(column) + lent.end as usize..][..rows]
        });

        let mut borrower = Self::new(Owner::Lender(number), rows * kind.result);
        let (segment, mut destinations) = (borrower.push(plans, lent.kind as usize, rows, None), Vec::new());
        (0..kind.columns())
            .for_each(|place| borrower.words[segment.column(place)..][..rows].copy_from_slice(column(place)));
        if kind.result > 0 {
            let own = (RESULTS..).step_by(kind.result);
            let words = borrower.words[segment.column(kind.columns() - 1)..][..rows].iter_mut();
            destinations.extend(words.zip(own).map(|(word, own)| std::mem::replace(word, own)));
        }
        self.loans.push(Loan { number, segment: self.lowest_ready, destinations });
        Some(borrower)
    }

    /// Takes the results of the newest loan from its `borrower`, which has finished.
    pub fn repay(&mut self, plans: &Plans, borrower: &Self) {
        let Loan { segment, destinations, .. } = self.loans.pop().expect("it has lent");
        let words = plans.kinds[self.segments[segment].kind as usize].result;
        for (destination, result) in
            destinations.into_iter().zip(borrower.words[RESULTS as usize..].chunks(words.max(1)))
        {
            self.words[destination as usize..][..words].copy_from_slice(result);
        }
        self.advance(0);
    }
}

/// Puts `words`, which are rows of this many `columns` one after another, column by column.
fn transpose(words: &mut [u32], columns: usize) {
    let rows = words.to_vec();
    for (number, column) in words.chunks_exact_mut(rows.len() / columns).enumerate() {
        column.iter_mut().zip(rows.chunks_exact(columns)).for_each(|(word, row)| *word = row[number]);
    }
}
