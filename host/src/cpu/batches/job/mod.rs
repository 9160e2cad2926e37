//! One job, which runs batch after batch.

mod calls;
mod owners;
mod sharing;

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use taskfront_cpu::{BATCH_NANOSECONDS, MOST_TASKS, Rows, Runner, Trap};
use taskfront_shaders::Program;
use taskfront_shaders::batch::Table;
use web_time::Instant;

use super::destinations::Places;
use super::forks::{Forks, Next, Owner};
use super::scopes::LocalScopes;
use super::spawns::Spawns;
use super::tally::Tally;
use super::{Batches, saved};
use crate::Error;
use crate::core::panics::lock;
use crate::core::pending::{Pending, TaskRange};
use crate::core::prints;
use crate::core::signals::STOP;
use crate::cpu::tree::recharge;
use crate::cpu::worker::Worker;

/// A batch of slow tasks may still have this many, which is two of the widest vectors. So does one of a program that
/// reads bounds, since a wider search prunes less.
const FEWEST_TASKS: usize = 32;
/// A CPU that shares a program with cut-offs often gives all its work up, which is quicker with narrow batches.
const MOST_TASKS_IN_SLICES: usize = 64;
/// A job works for this long between two times that it shares, and this much longer for each byte that it then copies.
const SHARING_NANOSECONDS: [f32; 2] = [20_000.0, 4.0];
/// Tasks that have loops run in parts of a batch, with about this much fuel in each.
const FUEL_IN_A_PART: usize = 1 << 25;
/// A job accounts for its memory once it has run this many tasks. Each batch counts as [`FEWEST_TASKS`] more.
const TASKS_IN_AN_ACCOUNT: usize = 1024;
/// A place in a stack of forks has 32 bits, and a batch adds far less than this leaves.
const MOST_BYTES_OF_FORKS: u64 = 15 << 30;

/// The most tasks in any batch of `program`. Fewer need less room for records.
pub fn most_tasks(program: &Program) -> usize {
    if program.indexed.is_empty() { MOST_TASKS } else { MOST_TASKS / 8 }
}

/// One of a job's stacks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stack {
    Forks,
    /// That of this kind.
    Spawns(usize),
}

/// A job's tasks, and what they have made.
pub struct Work<'a> {
    batches: &'a Batches<'a>,
    forks: Forks,
    spawns: Vec<Spawns>,
    /// The stacks in the order in which they have grown, each with the height from which it did. The forks come before
    /// all of these, and the kinds that run oldest first before those.
    order: Vec<(Stack, usize)>,
    deferred: Pending,
    /// The spawned tasks that it has yet to send to their owners.
    foreign: Pending,
    /// The stacks that it goes on with once its own has come to a fork for another owner, and the bytes of those that have.
    detours: Vec<Forks>,
    stuck_bytes: usize,
    tally: Tally,
    emitted_bytes: usize,
    scopes: LocalScopes<'a>,
    /// The bytes of `spawns` and `deferred` that the run has been told of.
    charged: usize,
    /// The time that it has yet to work before it shares again.
    until_sharing: f32,
    /// The tasks that it has run since it last accounted for its memory.
    unaccounted: usize,
    /// The tasks that those of the last batch have run in their own lanes.
    unrolled: u64,
    /// The most tasks that a batch may have, however quick they are.
    widest: usize,
}

impl<'a> Work<'a> {
    /// Runs these tasks and their descendants, but for those that it shares.
    pub fn run(batches: &'a Batches<'a>, forks: Forks, spawns: Vec<Spawns>, worker: &mut Worker) {
        let (order, deferred, tally) = (Vec::new(), Pending::at(batches.bucket), Tally::new(batches.program));
        let until_sharing = SHARING_NANOSECONDS[0];
        let mut work = Self {
            batches,
            forks,
            spawns,
            order,
            deferred,
            foreign: Pending::at(batches.bucket),
            detours: Vec::new(),
            stuck_bytes: 0,
            tally,
            emitted_bytes: 0,
            scopes: batches.scopes.local(),
            charged: 0,
            until_sharing,
            unaccounted: 0,
            unrolled: 0,
            widest: FEWEST_TASKS,
        };
        let (mut runner, mut batch) =
            (batches.executable.runner(batches.buffers, batches.options.fuel), Vec::new());
        work.reset_order();
        work.account(worker).unwrap_or_else(|error| worker.fail(error));
        while !(worker.is_stopped() || work.stuck_bytes > owners::MOST_STUCK_BYTES)
            && (!batches.signals.has(!0) || work.obey(worker))
            && batches.has_room_for_records()
            && let Some((stack, kind)) = work.next(worker)
        {
            // The next tasks count too, since even a few may be slow.
            if work.until_sharing < 4.0 * runner.nanoseconds(kind) && work.share(worker) {
                continue;
            }
            match work.run_batch(stack, kind, &mut runner, &mut batch, worker) {
                Err(error) => worker.fail(*error),
                Ok(()) if work.unaccounted >= TASKS_IN_AN_ACCOUNT => {
                    work.account(worker).unwrap_or_else(|error| worker.fail(error))
                }
                Ok(()) => {}
            }
            batches.time_slice.check(batches.signals);
        }
        work.account(worker).unwrap_or_else(|error| worker.fail(error));
        batches.lanes.fetch_add(runner.lanes, Relaxed);
        work.end(&mut batch, worker);
    }

    fn height(&self, stack: Stack) -> usize {
        match stack {
            Stack::Forks => self.forks.segments.len(),
            Stack::Spawns(kind) => self.spawns[kind].entries(),
        }
    }

    fn reset_order(&mut self) {
        let is_listed = |&kind: &usize| {
            self.spawns[kind].entries() > 0 && !self.batches.plans.kinds[kind].is_oldest_first
        };
        self.order = (0..self.spawns.len()).filter(is_listed).map(|kind| (Stack::Spawns(kind), 0)).collect();
    }

    /// Notes that tasks are about to be added to `stack`.
    #[inline(always)]
    fn grow(&mut self, stack: Stack) {
        let height = self.height(stack);
        match (self.order.last_mut(), stack) {
            (None, Stack::Forks) => {}
            (_, Stack::Spawns(kind)) if self.batches.plans.kinds[kind].is_oldest_first => {}
            (Some((newest, from)), _) if *newest == stack => *from = height.min(*from),
            _ => self.order.push((stack, height)),
        }
    }

    #[inline]
    fn forget_emptied_stacks(&mut self) {
        while self.order.last().is_some_and(|&(stack, from)| self.height(stack) <= from) {
            self.order.pop();
        }
    }

    /// The stack that has the next batch, and its kind.
    #[inline]
    fn next(&mut self, worker: &mut Worker) -> Option<(Stack, usize)> {
        loop {
            if self.forks.segments.is_empty() && self.forks.owner != Owner::Nobody {
                self.finish_forks(worker);
                continue;
            }
            self.forget_emptied_stacks();
            if let Some(&(stack @ Stack::Spawns(kind), _)) = self.order.last() {
                return Some((stack, kind));
            }
            match self.forks.next(&self.batches.plans, &mut self.scopes) {
                Next::Run(kind) => return Some((Stack::Forks, kind)),
                Next::Loan => self.await_loan(worker),
                Next::Empty if let Some(detour) = self.detours.pop() => {
                    recharge(0, &mut std::mem::replace(&mut self.forks, detour).charged, worker);
                }
                Next::Empty => {
                    let fullest = (0..self.spawns.len()).max_by_key(|&kind| self.spawns[kind].entries());
                    return fullest
                        .filter(|&kind| self.spawns[kind].entries() > 0)
                        .map(|kind| (Stack::Spawns(kind), kind));
                }
            }
        }
    }

    /// Hands on the results of a stack of forks that has run out.
    fn finish_forks(&mut self, worker: &mut Worker) {
        if !self.forks.roots.is_empty() {
            return saved::push_roots(self.batches, &mut self.forks);
        }
        let forks = std::mem::take(&mut self.forks);
        if let Owner::Lender(loan) = forks.owner {
            if let Some([borrower, lender]) = self.batches.loans.meet(loan, forks) {
                self.repay(lender, borrower, worker);
            }
        } else {
            self.batches.loans.keep(forks);
        }
    }

    fn await_loan(&mut self, worker: &mut Worker) {
        let (loan, forks) =
            (self.forks.loans.last().expect("it has lent").number, std::mem::take(&mut self.forks));
        if let Some([lender, borrower]) = self.batches.loans.meet(loan, forks) {
            self.repay(lender, borrower, worker);
        }
    }

    fn repay(&mut self, lender: Forks, mut borrower: Forks, worker: &mut Worker) {
        self.forks = lender;
        self.forks.repay(&borrower, self.batches.executable);
        recharge(0, &mut borrower.charged, worker);
    }

    #[inline]
    fn run_batch(
        &mut self,
        stack: Stack,
        kind: usize,
        runner: &mut Runner,
        batch: &mut Vec<u32>,
        worker: &mut Worker,
    ) -> Result<(), Box<Error>> {
        let Batches { program, executable, signals, .. } = *self.batches;
        let started = program.is_profiled().then(|| (Instant::now(), runner.lanes));
        let most = (runner.batch(kind).max(FEWEST_TASKS) & !(FEWEST_TASKS - 1)).min(self.widest);
        for (number, output) in program.outputs.iter().enumerate() {
            output
                .goal
                .into_iter()
                .for_each(|goal| runner.set_bound(number, goal.bits(signals.bounds.key(number))));
        }
        if stack == Stack::Forks && !self.batches.is_movable(kind) && self.has_foreign_forks(kind, most) {
            self.set_stack_aside(worker);
            return Ok(());
        } else if stack == Stack::Forks && program.has_cut_offs() {
            self.forks.check_scopes(most, program, &self.batches.plans, &self.batches.scopes);
        }
        let is_lone_fork = stack == Stack::Forks && self.forks.batch_size(most) == 1;
        // A call stack would run a pinned task wherever its caller is.
        let done = if is_lone_fork && !program.is_partitioned() && runner.prefers_call(kind) {
            self.run_calls(kind, runner)?;
            1
        } else if stack == Stack::Forks {
            // Only the tables of joins go to these words, and those never overflow.
            let words = std::mem::take(&mut self.forks.words);
            let done = self.run_tasks(kind, self.forks.batch(&words, most), runner, worker);
            self.forks.words = words;
            done.inspect(|&done| self.forks.advance(done, runner.results(kind, done), executable))?
        } else {
            let tasks = self.spawns[kind].take(most, executable, batch);
            self.forks.destinations.places = Places::default();
            self.forget_emptied_stacks();
            let done = self.run_tasks(kind, tasks, runner, worker)?;
            if done < tasks.count {
                self.grow(stack);
                self.spawns[kind].put_back(tasks.part(done..tasks.count));
            }
            done
        };
        self.forget_emptied_stacks();
        runner.drain(done, |table, rows, chosen| match table {
            Table::Joins(join) => {
                self.grow(Stack::Forks);
                self.forks.push_joins(&self.batches.plans, join, rows, chosen, &mut self.scopes);
            }
            Table::Spawns(kind) => self.spawn(kind, rows),
            _ => self.absorb(table, rows),
        });
        if let Some((started, lanes)) = started {
            let task = &mut self.tally.profile[program.shown_task(kind as u32).shown_as];
            (task.time, task.lanes) = (
                task.time + started.elapsed(),
                [task.lanes[0] + done as u64, task.lanes[1] + runner.lanes - lanes],
            );
        }
        runner.lanes += self.unrolled;
        worker.count(done as u64 + std::mem::take(&mut self.unrolled));
        self.until_sharing -= runner.nanoseconds(kind) * f32::from(done as u16);
        self.unaccounted += done + FEWEST_TASKS;
        Ok(())
    }

    /// Returns how many of the `tasks` have run. It stops short if they turn out to be slow, and the job is needed.
    #[inline(always)]
    fn run_tasks(
        &mut self,
        kind: usize,
        tasks: Rows,
        runner: &mut Runner,
        worker: &Worker,
    ) -> Result<usize, Box<Error>> {
        let done = if tasks.count > FEWEST_TASKS && self.batches.executable.has_loops(kind) {
            self.run_in_parts(kind, tasks, runner, worker)
        } else {
            runner
                .run(kind, tasks, 0..tasks.count, &mut |table, rows| self.absorb(table, rows))
                .map(|()| tasks.count)
        };
        done.map_err(|trap| self.failure(kind, tasks, trap, runner))
    }

    /// The error for a `trap` in a batch of `tasks`. What the batch has printed and emitted is kept.
    #[cold]
    fn failure(&mut self, kind: usize, tasks: Rows, trap: Trap, runner: &mut Runner) -> Box<Error> {
        let (batches, mut details) = (self.batches, [0; 2]);
        runner.drain(tasks.count, |table, rows, _| match table {
            Table::Failures => details = [0, 1].map(|column| rows.column(column)[0]),
            Table::Joins(_) => {}
            _ => self.absorb(table, rows),
        });
        let words = Vec::from_iter(tasks.row(trap.row, batches.plans.kinds[kind].columns()));
        batches
            .culprit(kind, &words)
            .failed(batches.program, trap.failure, details, batches.options.fuel)
            .into()
    }

    fn run_in_parts(
        &mut self,
        kind: usize,
        tasks: Rows,
        runner: &mut Runner,
        worker: &Worker,
    ) -> Result<usize, Trap> {
        let Batches { signals, options, threads, .. } = *self.batches;
        let part = (FUEL_IN_A_PART / (1 + options.fuel as usize))
            .next_multiple_of(FEWEST_TASKS)
            .clamp(FEWEST_TASKS, 256);
        let (mut done, mut wanted_since) = (0, None);
        loop {
            let end = tasks.count.min(done + part);
            runner.run(kind, tasks, done..end, &mut |table, rows| self.absorb(table, rows))?;
            done = end;
            self.batches.time_slice.check(signals);
            let mut is_overdue = || {
                wanted_since.get_or_insert_with(Instant::now).elapsed().as_nanos() as f32 > BATCH_NANOSECONDS
            };
            if done == tasks.count
                || worker.is_stopped()
                || signals.must_return()
                || (threads > 1 && worker.queued() == 0 && is_overdue())
            {
                return Ok(done);
            }
        }
    }

    /// Takes in the `rows` that tasks have appended to a `table`.
    #[inline]
    fn absorb(&mut self, table: Table, rows: Rows) {
        let Batches { program, signals, .. } = self.batches;
        match table {
            Table::Results | Table::Joins(_) | Table::Failures => {
                unreachable!("those go by their tasks' positions")
            }
            Table::Spawns(kind) => self.spawn(kind, rows),
            Table::Unrolled => self.unrolled += u64::from(rows.column(0).iter().sum::<u32>()),
            Table::Deferrals(kind) => self.defer(kind, rows),
            Table::Records(output) => {
                self.emitted_bytes += self.tally.emit(program, output, rows, &signals.bounds)
            }
            Table::Reduction(reduction) => self.tally.reduce(program, reduction, rows),
            Table::Cuts => rows.column(0).iter().for_each(|&link| self.batches.scopes.cut(link)),
            Table::Calls => {
                rows.column(0).iter().for_each(|&task| self.tally.profile[task as usize].count += 1)
            }
            Table::Prints => (0..rows.count).for_each(|row| {
                let line = SmallVec::<[_; 8]>::from_iter(rows.row(row, 1 + program.printed_words()));
                prints::print(program, &line, self.batches.options);
            }),
            Table::Stops => signals.stop(),
        }
    }

    #[inline(always)]
    fn spawn(&mut self, kind: usize, rows: Rows) {
        if !self.owns_all(kind, rows) {
            return self.spawn_with_owners(kind, rows);
        }
        self.grow(Stack::Spawns(kind));
        self.spawns[kind].push_table(rows);
    }

    fn defer(&mut self, task: usize, rows: Rows) {
        let kind = self.batches.plans.kinds[task];
        for (row, &bucket) in rows.column(kind.arguments + usize::from(kind.is_range)).iter().enumerate() {
            let (arguments, count) = (
                rows.row(row, kind.arguments),
                if kind.is_range { rows.column(kind.arguments)[row] } else { 1 },
            );
            if bucket > self.batches.bucket {
                self.deferred.push(
                    bucket,
                    TaskRange {
                        arguments: arguments.collect(),
                        ..TaskRange::new(task as u32, &[], 0..count)
                    },
                );
            } else {
                self.spawn_one(task, (rows, row), count);
            }
        }
    }

    /// Tells the run how much memory the job has.
    fn account(&mut self, worker: &mut Worker) -> Result<(), Error> {
        let spawned = self.spawns.iter().map(Spawns::bytes).sum::<usize>() + self.deferred.bytes() as usize;
        let forked = self.forks.bytes();
        for (bytes, charged) in [(spawned, &mut self.charged), (forked, &mut self.forks.charged)] {
            if bytes.abs_diff(*charged) > 4096 {
                recharge(bytes, charged, worker);
            }
        }
        worker.allocator.charge(std::mem::take(&mut self.emitted_bytes));
        // A batch may have emptied the stacks of older entries of the order, which would then pile up.
        if self.order.len() > 64 + (spawned + forked) / 4 {
            self.reset_order();
        }
        // A narrow batch keeps fewer tasks waiting at each depth.
        let Batches { program, options, threads, .. } = *self.batches;
        self.widest = match (spawned + forked) as u64 * u64::from(threads) > options.memory_limit / 8 {
            true => 4,
            false if program.reads_bounds => FEWEST_TASKS,
            false if program.has_cut_offs() && !self.batches.exchange.is_alone => MOST_TASKS_IN_SLICES,
            false => most_tasks(program),
        };
        self.unaccounted = 0;
        if forked as u64 > MOST_BYTES_OF_FORKS {
            Err(Error::MemoryLimit { limit: MOST_BYTES_OF_FORKS })
        } else {
            Ok(())
        }
    }

    /// Notes the newest task of its largest stack, in case it is memory that has run out.
    #[cold]
    fn note_next_task(&mut self, batch: &mut Vec<u32>) {
        let (batches, forked) = (self.batches, self.forks.bytes());
        let (kind, spawns) = self
            .spawns
            .iter_mut()
            .enumerate()
            .max_by_key(|(_, spawns)| spawns.bytes())
            .expect("there is a kind");
        let (bytes, kind, tasks) =
            match self.forks.segments.last().filter(|top| top.awaits.is_none() && top.next < top.end) {
                Some(top) if forked >= spawns.bytes() || spawns.entries() == 0 => {
                    (forked, top.kind as usize, self.forks.batch(&self.forks.words, 16))
                }
                _ if spawns.entries() > 0 => {
                    (spawns.bytes(), kind, spawns.take(1, batches.executable, batch))
                }
                _ => return,
            };
        let mut unfinished = lock(&batches.unfinished);
        *unfinished = unfinished.take().max(Some((
            bytes,
            kind,
            tasks.row(0, batches.plans.kinds[kind].columns()).collect(),
        )));
    }

    /// Hands in what the job has found, and any tasks that it has left. Deferred tasks stay charged.
    fn end(mut self, batch: &mut Vec<u32>, worker: &mut Worker) {
        if worker.is_stopped() {
            self.note_next_task(batch);
        }
        recharge(self.deferred.bytes() as usize, &mut self.charged, worker);
        recharge(0, &mut self.forks.charged, worker);
        if !(worker.is_stopped() || self.batches.signals.has(STOP)) {
            self.deferred.append(std::mem::take(&mut self.foreign));
            self.deferred
                .ready
                .extend(self.spawns.iter().enumerate().flat_map(|(kind, spawns)| spawns.ranges(kind)));
            self.detours.into_iter().chain([self.forks]).for_each(|stack| self.batches.loans.keep(stack));
        }
        let (tally, left) = &mut *lock(&self.batches.ended);
        tally.merge(self.tally);
        left.append(self.deferred);
    }
}
