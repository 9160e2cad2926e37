//! A job's forked tasks and waiting continuations.
//!
//! They lie in *segments* on one stack of words. A segment has some tasks of one kind, column by column. When the tasks of
//! a batch join, their continuations become one segment, and their forks become segments above it. The forks' results go
//! straight to the continuations' columns. So a continuation needs no counter: it is ready when it is on top.

use std::ops::Range;

use taskfront_cpu::{Calls, Executable, Record, Rows};
use taskfront_shaders::Program;
use taskfront_shaders::layout::{INSIDE_SCOPE, SCOPE_FLAGS};

use super::copy;
use super::destinations::{Destinations, Places};
use super::plans::{Plans, Siblings};
use super::scopes::{LocalScopes, Scopes};
use crate::core::pending::TaskRange;

/// Where the results of a stack's first tasks go, one after another.
pub const RESULTS: u32 = 1;
/// A stack has this many words past its top, for whole vectors and whole words of masks to be read and written.
const SLACK: usize = 64;

#[derive(Clone, Copy)]
pub struct Segment {
    pub kind: u32,
    /// Where its first column starts, and how many rows each column has.
    pub start: u32,
    pub rows: u32,
    /// The rows that have yet to run are from `next` up to `end`.
    pub next: u32,
    pub end: u32,
    /// If they wait for results, the number of their join, or [`SAVED`].
    pub awaits: Option<u32>,
    /// The places of their own results, and the words of the mask of those, which lies before the first column.
    pub places: Places,
    pub mask_words: u32,
}

/// What a continuation from a snapshot or a call stack awaits. Its columns are in their own order.
pub const SAVED: u32 = u32::MAX;

/// Some of a segment's tasks that another job has taken.
pub struct Loan {
    /// The loan's number in the run, and the segment's place on the stack.
    pub number: usize,
    pub segment: usize,
    pub rows: Range<u32>,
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
    /// Those from `top` on are free.
    pub words: Vec<u32>,
    top: usize,
    /// Those of the batch that has last run.
    pub destinations: Destinations,
    /// Room to work in.
    spare: Vec<u32>,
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

impl Segment {
    /// How many of its tasks could run now.
    pub fn ready(&self) -> u32 {
        if self.awaits.is_none() { self.end - self.next } else { 0 }
    }

    /// Where a column starts.
    pub fn column(&self, column: usize) -> usize {
        self.start as usize + column * self.rows as usize
    }

    /// Sets the `destinations` of some `rows`, on a stack with these `words`.
    #[inline]
    pub fn locate(&self, rows: Range<u32>, words: &[u32], destinations: &mut Destinations) {
        destinations.set(
            self.places,
            &words[(self.start - self.mask_words) as usize..self.start as usize],
            rows,
            self.rows,
        );
    }
}

impl Forks {
    /// An empty stack with room for this many words of `results`.
    pub fn new(owner: Owner, results: usize) -> Self {
        let top = RESULTS as usize + results;
        Self { owner, words: vec![0; top + SLACK], top, ..Self::default() }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        4 * self.top + size_of_val(&self.segments[..])
    }

    /// Adds a segment of this many `rows`, whose words are yet to be written.
    #[inline(always)]
    pub fn push(
        &mut self,
        plans: &Plans,
        kind: usize,
        rows: usize,
        awaits: Option<u32>,
        (places, mask): (Places, &[u32]),
    ) -> Segment {
        let start = self.top.max(RESULTS as usize) + mask.len();
        // Even tasks with no arguments are read as a column.
        self.top = start + plans.kinds[kind].columns().max(1) * rows;
        if self.words.len() < self.top + SLACK {
            self.words.resize(self.top + SLACK + (self.top / 8).min(1 << 16), 0);
        }
        if !mask.is_empty() {
            copy(mask, &mut self.words[start - mask.len()..]);
        }
        let [kind, start, rows, mask_words] = [kind, start, rows, mask.len()].map(|number| number as u32);
        let segment = Segment { kind, start, rows, next: 0, end: rows, awaits, places, mask_words };
        self.segments.push(segment);
        segment
    }

    /// Adds the continuations and the forks of a `table` of one `join`, which the `chosen` tasks of the last batch have reached.
    #[inline]
    pub fn push_joins(
        &mut self,
        plans: &Plans,
        join: usize,
        table: Rows,
        chosen: &[u32],
        scopes: &mut LocalScopes,
    ) {
        let (plan, rows, mut spare) = (&plans.joins[join], table.count, std::mem::take(&mut self.spare));
        let (awaits, destinations) = (
            (!plan.forks.is_empty()).then_some(join as u32),
            self.destinations.choose(chosen, rows, &mut spare),
        );
        let waiting = self.push(plans, plan.continuation, rows, awaits, destinations);
        self.spare = spare;
        for (from, &to) in plan.own_columns.iter().enumerate() {
            copy(table.column(from), &mut self.words[waiting.column(to)..]);
        }
        let opened =
            plans.kinds[plan.continuation].closes_scope.then(|| waiting.column(SCOPE_FLAGS as usize));
        if let Some(first) = opened {
            self.words[first..]
                .iter_mut()
                .zip(table.column(0))
                .for_each(|(word, &link)| *word = scopes.open(link, 0));
        }
        for forks in &plan.forks {
            let places = Places {
                first: waiting.column(forks.results) as u32,
                step: 1,
                stride: (forks.count * rows) as u32,
            };
            if plan.has_optional_forks {
                self.push_optional(plans, forks, table, places, opened);
                continue;
            }
            let (segment, arguments) = (
                self.push(plans, forks.kind, forks.count * rows, None, (places, &[])),
                plans.kinds[forks.kind].arguments,
            );
            for column in 0..arguments {
                let of_fork = |fork: usize| table.column(forks.arguments + fork * arguments + column);
                let words = &mut self.words[segment.column(column)..];
                if plan.interleaved.is_empty() {
                    (0..forks.count).for_each(|fork| copy(of_fork(fork), &mut words[fork * rows..]));
                } else {
                    let halves = of_fork(0).iter().zip(of_fork(1));
                    words
                        .as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(halves)
                        .for_each(|(pair, (&a, &b))| *pair = [a, b]);
                }
            }
        }
    }

    /// Adds those of some `forks` that the rows of a `table` have made. Each has one of the `places`, whether it was made or not. If
    /// their join has `opened` scopes, that is the column of their addresses.
    fn push_optional(
        &mut self,
        plans: &Plans,
        forks: &Siblings,
        table: Rows,
        places: Places,
        opened: Option<usize>,
    ) {
        let (arguments, mut mask) = (plans.kinds[forks.kind].arguments, std::mem::take(&mut self.spare));
        let column =
            |fork: usize, column: usize| table.column(forks.arguments + fork * (arguments + 1) + column);
        mask.clear();
        mask.resize((forks.count * table.count).div_ceil(32), 0);
        for fork in 0..forks.count {
            for (place, made) in (fork * table.count..).zip(column(fork, arguments)) {
                mask[place / 32] |= made << (place % 32);
            }
        }
        let rows = mask.iter().map(|bits| bits.count_ones() as usize).sum();
        if rows > 0 {
            let mask = if rows == forks.count * table.count { &[] } else { &mask[..] };
            let segment = self.push(plans, forks.kind, rows, None, (places, mask));
            for number in 0..arguments {
                // A word that is not kept is written over by the next, and the last may go into the slack.
                let (words, mut row) = (&mut self.words[segment.column(number)..], 0);
                for fork in 0..forks.count {
                    for (&word, &made) in column(fork, number).iter().zip(column(fork, arguments)) {
                        words[row] = word;
                        row += made as usize;
                    }
                }
            }
            let made = (0..forks.count)
                .flat_map(|fork| (0..table.count).filter(move |&row| column(fork, arguments)[row] != 0));
            if let Some(scopes) = opened {
                made.zip(segment.column(0)..)
                    .for_each(|(row, link)| self.words[link] = self.words[scopes + row] | INSIDE_SCOPE);
            }
        }
        self.spare = mask;
    }

    /// Adds a segment for each of the `calls` that the last batch, of one task, has left under way. If the last of them has reached a
    /// join, it then stands for that batch.
    pub fn push_calls(&mut self, plans: &Plans, calls: Calls) {
        for Record { kind, columns, awaits } in calls.records() {
            let places = (self.destinations.of_first(), &[][..]);
            let segment = self.push(plans, kind, 1, awaits.map(|_| SAVED), places);
            self.words[segment.column(0)..][..columns.len()].copy_from_slice(columns);
            let first = awaits.map_or(0, |column| segment.column(column) as u32);
            self.destinations.set(Places { first, step: 1, stride: 1 }, &[], 0..1, 1);
        }
    }

    #[inline]
    pub fn next(&mut self, plans: &Plans, scopes: &mut LocalScopes) -> Next {
        let Some(place) = self.segments.len().checked_sub(1) else { return Next::Empty };
        let top = &mut self.segments[place];
        if top.next == top.end {
            return Next::Loan;
        } else if let Some(join) = top.awaits.take() {
            self.lowest_ready = self.lowest_ready.min(place);
            if plans.kinds[top.kind as usize].closes_scope {
                self.words[top.column(SCOPE_FLAGS as usize)..][..top.rows as usize]
                    .iter_mut()
                    .for_each(|word| *word = scopes.close(*word));
            }
            let plan = plans.joins.get(join as usize);
            for pair in plan.map_or(0..0, |plan| plan.interleaved.clone()).step_by(2) {
                let words = &mut self.words[top.column(pair)..top.column(pair + 2)];
                words.clone_into(&mut self.spare);
                let (firsts, seconds) = words.split_at_mut(top.rows as usize);
                let halves = firsts.iter_mut().zip(seconds).zip(self.spare.as_chunks().0);
                halves.for_each(|((first, second), pair)| [*first, *second] = *pair);
            }
            if let Some(plan) = plan.filter(|plan| !plan.is_in_order) {
                self.words[top.column(0)..top.column(plan.order.len())].clone_into(&mut self.spare);
                for (words, &column) in self.spare.chunks_exact(top.rows as usize).zip(&plan.order) {
                    copy(words, &mut self.words[top.column(column)..]);
                }
            }
        }
        Next::Run(top.kind as usize)
    }

    /// How many tasks the top segment's next batch has, if it may have up to the `most`. Its batches are all about one size.
    #[inline]
    pub fn batch_size(&self, most: usize) -> usize {
        let top = self.segments.last().expect("it is ready");
        let left = (top.end - top.next) as usize;
        if left <= most { left } else { left.div_ceil(left.div_ceil(most)).next_multiple_of(16).min(most) }
    }

    /// That batch, in the stack's `words`.
    #[inline]
    pub fn batch<'w>(&self, words: &'w [u32], most: usize) -> Rows<'w> {
        let (top, count) = (self.segments.last().expect("it is ready"), self.batch_size(most));
        Rows { words: &words[(top.start + top.next) as usize..], stride: top.rows as usize, count }
    }

    /// Marks the tasks of that batch that a cut-off has cancelled.
    #[inline]
    pub fn check_scopes(&mut self, most: usize, program: &Program, plans: &Plans, scopes: &Scopes) {
        let (tasks, words) = (self.batch_size(most), &mut self.words);
        let top = self.segments.last().expect("it is ready");
        let (kind, splitter) = (plans.kinds[top.kind as usize], program.split_by(top.kind));
        for row in (top.next as usize..).take(tasks) {
            let flags = if kind.closes_scope { words[top.column(SCOPE_FLAGS as usize) + row] } else { 0 };
            // An empty range has its result in place of its arguments.
            if splitter.is_none_or(|(_, first)| words[top.column(first + 1) + row] > 0) {
                scopes.check(&mut words[top.column(0) + row], flags);
            }
        }
    }

    /// Notes that this many of the top segment's `tasks` have run, and delivers their `results`, if they have any.
    #[inline]
    pub fn advance(&mut self, tasks: usize, results: Option<Rows>, executable: &Executable) {
        let top = self.segments.last_mut().expect("it has run");
        top.locate(top.next..top.next + tasks as u32, &self.words, &mut self.destinations);
        top.next += tasks as u32;
        if let Some(results) = results {
            self.destinations.deliver(
                results,
                executable.layout().kinds[top.kind as usize].result,
                &mut self.words,
                executable,
            );
        }
        self.pop_finished();
    }

    #[inline]
    fn pop_finished(&mut self) {
        while let Some(top) = self.segments.last()
            && top.next == top.end
            && self.loans.last().is_none_or(|loan| loan.segment + 1 < self.segments.len())
        {
            self.top = (top.start - top.mask_words) as usize;
            self.segments.pop();
        }
        self.lowest_ready = self.lowest_ready.min(self.segments.len());
    }

    /// The oldest segment that has ready tasks.
    pub fn oldest_ready(&mut self) -> Option<&Segment> {
        self.lowest_ready +=
            self.segments[self.lowest_ready..].iter().take_while(|segment| segment.ready() == 0).count();
        self.segments.get(self.lowest_ready)
    }

    /// How many of its tasks can be lent: half, or all if it is wanted `whole`. The last of all the ready tasks cannot.
    pub fn spare_rows(&mut self, whole: bool) -> u32 {
        let rows = self.oldest_ready().map_or(0, Segment::ready);
        match self.lowest_ready + 1 == self.segments.len() {
            true => rows / 2,
            false if whole => rows,
            false => rows.div_ceil(2),
        }
    }

    /// Takes so many `rows` from the end of the oldest ready segment, for the loan of this `number`. They start where it then ends.
    ///
    /// Nothing below those is ready, so this stack has nothing else to do if it comes to wait for them.
    pub fn take_oldest(&mut self, rows: u32, number: usize) -> Segment {
        let lent = &mut self.segments[self.lowest_ready];
        lent.end -= rows;
        self.loans.push(Loan { number, segment: self.lowest_ready, rows: lent.end..lent.end + rows });
        *lent
    }

    /// Moves half of the oldest ready tasks to a new stack, unless that would leave none. `open` numbers the loan.
    pub fn lend(&mut self, plans: &Plans, open: impl FnOnce() -> usize) -> Option<Self> {
        Some(self.spare_rows(false)).filter(|&rows| rows > 0).map(|rows| self.lend_rows(plans, rows, open()))
    }

    /// How many tasks the oldest ready segment has, unless that is the top one.
    pub fn ready_below_top(&mut self) -> Option<u32> {
        self.oldest_ready().map(Segment::ready).filter(|_| self.lowest_ready + 1 < self.segments.len())
    }

    /// Moves so many `rows` of the oldest ready segment to a new stack, as the loan of this `number`.
    pub fn lend_rows(&mut self, plans: &Plans, rows: u32, number: usize) -> Self {
        let (lent, rows) = (self.take_oldest(rows, number), rows as usize);
        let first = if lent.places.first == 0 { 0 } else { RESULTS };
        let (kind, places) =
            (plans.kinds[lent.kind as usize], Places { first, step: 1, stride: rows as u32 });

        let mut borrower = Self::new(Owner::Lender(number), rows * kind.result);
        let segment = borrower.push(plans, lent.kind as usize, rows, None, (places, &[]));
        for column in 0..kind.columns() {
            copy(
                &self.words[lent.column(column) + lent.end as usize..][..rows],
                &mut borrower.words[segment.column(column)..],
            );
        }
        borrower
    }

    /// Takes the results of the newest loan from its `borrower`, which has finished.
    pub fn repay(&mut self, borrower: &Self, executable: &Executable) {
        let Loan { segment, rows, .. } = self.loans.pop().expect("it has lent");
        let (segment, results) = (
            self.segments[segment],
            Rows { words: &borrower.words[RESULTS as usize..], stride: rows.len(), count: rows.len() },
        );
        segment.locate(rows, &self.words, &mut self.destinations);
        self.destinations.deliver(
            results,
            executable.layout().kinds[segment.kind as usize].result,
            &mut self.words,
            executable,
        );
        self.pop_finished();
    }
}
