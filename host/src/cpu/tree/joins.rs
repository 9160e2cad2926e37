//! How workers share a tree whose tasks have values.
//!
//! To feed thieves, a worker makes a new task stack of its oldest task, and leaves a step there that awaits it. Whichever
//! of the two task stacks comes to their join point second goes on with both, so no thread waits. All tasks older than a
//! join point have been given away, so a task stack that is left at one holds up no work.

use std::collections::HashMap;

use slab::Slab;

use super::range_stack::Range;
use super::saved_joins::SavedJoins;
use super::search::{Outcome, Search, recharge};
use super::task_stack::{Arrival, Step, TaskStack, inner_loop};
use super::{Spawner, TaskTree, saved_joins};
use crate::core::pending::{Destination, Loan};
use crate::core::signals::{SHARE, STOP};
use crate::cpu::job::Job;
use crate::cpu::sync::{Mutex, lock};
use crate::cpu::worker::Worker;
use crate::{Result, RunOptions};

struct Joins<'a, T: TaskTree> {
    search: &'a Search<'a, T>,
    /// Each is a range of `each` tasks.
    roots: &'a [T::Arguments],
    each: usize,
    /// Task stacks name each other by their place here, so that a chain of any length is dropped without recursion.
    join_points: Mutex<Slab<Option<Arrival<T>>>>,
    /// If the tasks come from saved joins: those, and the task stacks that were stopped before their end.
    saved: Option<&'a dyn SavedJoins<T::Arguments, T::Value>>,
    unfinished: Mutex<Vec<TaskStack<T>>>,
    /// The loan of each join point whose task has gone to another device. Nothing ever comes to it.
    lent: Mutex<HashMap<usize, Loan>>,
}

impl<T: TaskTree> Search<'_, T> {
    /// Runs a range of `each` tasks for each of `roots`, and sets `values` to theirs unless the run is stopped.
    pub(super) fn run_roots(
        &self,
        roots: &[T::Arguments],
        each: u32,
        values: &mut Vec<T::Value>,
        options: &RunOptions,
    ) -> Result<Outcome> {
        let (mut join_points, count) = (Slab::new(), roots.len() * each as usize);
        let last = join_points.insert(None);
        let (join_points, unfinished) = (Mutex::new(join_points), Mutex::new(Vec::new()));
        let joins = Joins {
            search: self,
            roots,
            each: each as usize,
            join_points,
            saved: None,
            unfinished,
            lent: Mutex::default(),
        };
        let first =
            TaskStack::new(if count > 0 { Step::Roots { first: 0, count } } else { Step::Gone }, Some(last));
        let outcome = self.lead(|worker| joins.work(first, worker), options)?;
        if let Some(Arrival::Values(found)) = lock(&joins.join_points).remove(last) {
            *values = found;
        }
        Ok(outcome)
    }

    /// Runs the tasks of `saved`. If the signals end the work early, it puts back what is left.
    pub fn run_saved(
        &self,
        saved: &dyn SavedJoins<T::Arguments, T::Value>,
        options: &RunOptions,
    ) -> Result<Outcome> {
        let (join_points, unfinished) = (Mutex::new(Slab::new()), Mutex::new(Vec::new()));
        let joins = Joins {
            search: self,
            roots: &[],
            each: 0,
            join_points,
            saved: Some(saved),
            unfinished,
            lent: Mutex::default(),
        };
        let first = TaskStack::new(Step::Saved { first: 0, count: saved.count() }, None);
        let outcome = self.lead(|worker| joins.work(first, worker), options)?;
        if outcome.error.is_none() && !self.signals.has(STOP) {
            let of_stack = |stack: TaskStack<T>| (stack.join_point, Arrival::TaskStack(stack));
            let arrived = std::mem::take(&mut *lock(&joins.join_points)).into_iter().filter_map(
                |(join_point, arrival)| {
                    Some(match arrival? {
                        Arrival::TaskStack(mut stack) => {
                            stack.steps.push(Step::Await { join_point });
                            of_stack(stack)
                        }
                        values => (Some(join_point), values),
                    })
                },
            );
            saved_joins::export(
                lock(&joins.unfinished).drain(..).map(of_stack).chain(arrived),
                &lock(&joins.lent),
                saved,
            )?;
        }
        Ok(outcome)
    }
}

impl<T: TaskTree> Joins<'_, T> {
    /// Runs a task stack, and then each one that was waiting for the last.
    fn work(&self, mut stack: TaskStack<T>, worker: &mut Worker) {
        let mut spawner = Spawner::new(0, &self.search.signals.bounds);
        loop {
            spawner.steps = std::mem::take(&mut stack.steps);
            let awaited = self.advance(&mut stack, &mut spawner, worker);
            stack.steps = std::mem::take(&mut spawner.steps);
            let held = size_of::<TaskStack<T>>() + size_of_val(&*stack.steps) + size_of_val(&*stack.values);
            recharge(if awaited.is_some() { held } else { 0 }, &mut stack.charged, worker);
            let (join_point, arrival) = match (awaited, stack.join_point) {
                _ if !self.search.goes_on(worker) => break,
                (Some(join_point), _) => (join_point, Arrival::TaskStack(stack)),
                _ if !stack.steps.is_empty() => break lock(&self.unfinished).push(stack),
                (None, Some(join_point)) => {
                    worker.allocator.charge(size_of_val(&*stack.values));
                    (join_point, Arrival::Values(stack.values))
                }
                (None, None) => break,
            };
            let Some((waiting, values)) = self.arrive(join_point, arrival) else { break };
            worker.allocator.refund(size_of_val(&*values));
            stack = waiting;
            stack.values.extend(values);
        }
        self.search.collect(spawner);
    }

    fn arrive(&self, join_point: usize, arrival: Arrival<T>) -> Option<(TaskStack<T>, Vec<T::Value>)> {
        let mut join_points = lock(&self.join_points);
        match (join_points[join_point].take(), arrival) {
            (Some(Arrival::TaskStack(stack)), Arrival::Values(values))
            | (Some(Arrival::Values(values)), Arrival::TaskStack(stack)) => {
                join_points.remove(join_point);
                Some((stack, values))
            }
            (_, arrival) => {
                join_points[join_point] = Some(arrival);
                None
            }
        }
    }

    /// Runs the task stack, whose steps are the spawner's, to its end or to the join point that it returns.
    fn advance(
        &self,
        stack: &mut TaskStack<T>,
        spawner: &mut Spawner<T>,
        worker: &mut Worker,
    ) -> Option<usize> {
        let TaskStack { oldest, values, charged, .. } = stack;
        loop {
            worker.clear_poll_flag();
            if worker.is_stopped()
                || (self.search.signals.has(!0) && !self.obey(&mut spawner.steps, oldest, worker))
            {
                return None;
            }
            let step = spawner.steps.pop()?;
            *oldest = spawner.steps.len().min(*oldest);
            if worker.queued() < self.search.jobs_to_queue && !matches!(step, Step::Await { .. }) {
                self.give_oldest(&mut spawner.steps, oldest, worker);
            }
            match step {
                Step::Task { .. } | Step::Resume { .. } => {
                    spawner.steps.push(step);
                    *oldest = inner_loop(self.search, spawner, values, worker).min(*oldest);
                }
                Step::Await { join_point } => return Some(join_point),
                other => {
                    if let Err(error) = self.expand(other, &mut spawner.steps, values) {
                        worker.fail(error);
                    }
                    continue;
                }
            }
            if spawner.pending.tasks() > 0 {
                let step = |Range { arguments, first, count }| Step::of_range(arguments, first, count, false);
                spawner.steps.extend(spawner.pending.drain().map(step));
            }
            let bytes = size_of_val(&*spawner.steps) + size_of_val(&**values);
            self.search.account(spawner, bytes, charged, worker);
        }
    }

    /// Does what the signals say with a task stack's `steps`. Returns whether it goes on.
    #[cold]
    fn obey(&self, steps: &mut [Step<T::Arguments>], oldest: &mut usize, worker: &Worker) -> bool {
        let (signals, below_top) = (self.search.signals, steps.len().saturating_sub(1));
        let mut can_lend = |steps: &[Step<_>]| {
            *oldest += steps[(*oldest).min(below_top)..below_top]
                .iter()
                .take_while(|step| step.if_independent().is_none())
                .count();
            Some(*oldest).filter(|&place| place < below_top && self.saved.is_some())
        };
        if let Some(place) = can_lend(steps).filter(|_| signals.has(SHARE)) {
            self.lend(&mut steps[place]).unwrap_or_else(|error| worker.fail(error));
        }
        worker.pause(signals, if can_lend(steps).is_some() { SHARE } else { 0 });
        !signals.must_return()
    }

    /// Offers the tasks of a `step` to the other devices.
    fn lend(&self, step: &mut Step<T::Arguments>) -> Result<()> {
        let saved = self.saved.expect("only a program's CPU form has other devices");
        let loan = match std::mem::replace(step, Step::Gone) {
            Step::Task { arguments, index, is_wanted } => {
                saved.lend(Range { arguments, first: index, count: 1 }, is_wanted)?
            }
            Step::Range { arguments, first, count, is_wanted } => {
                saved.lend(Range { arguments, first, count }, is_wanted)?
            }
            Step::Saved { first, count } => {
                saved.lend_unstarted(first..first + count);
                None
            }
            _ => unreachable!("no other is independent"),
        };
        if let Some(loan) = loan {
            let join_point = lock(&self.join_points).insert(None);
            lock(&self.lent).insert(join_point, loan);
            *step = Step::Await { join_point };
        }
        Ok(())
    }

    /// Runs a step that is no task. Ranges are halved as on a GPU, so both combine their values in the same order.
    fn expand(
        &self,
        step: Step<T::Arguments>,
        steps: &mut Vec<Step<T::Arguments>>,
        values: &mut Vec<T::Value>,
    ) -> Result<()> {
        let saved = || self.saved.expect("only saved joins have parts");
        let mut push_tasks = |Range { arguments, first, count }, target| {
            let is_wanted = target != Destination::Nowhere;
            steps.extend(is_wanted.then_some(Step::Deliver(target)));
            steps.push(Step::of_range(arguments, first, count, is_wanted));
        };
        match step {
            Step::Saved { first, count: 1 } => {
                saved().tasks(first).map(|(tasks, target)| push_tasks(tasks, target))?
            }
            Step::Saved { first, count } => {
                steps.push(Step::Saved { first: first + count / 2, count: count - count / 2 });
                steps.push(Step::Saved { first, count: count / 2 });
            }
            Step::Deliver(target) => {
                if let Some((arguments, target)) =
                    saved().deliver(target, values.pop().expect("it was wanted"))?
                {
                    push_tasks(Range { arguments, first: 0, count: 1 }, target);
                }
            }
            Step::Range { arguments, first, count, is_wanted } => {
                steps.extend(is_wanted.then_some(Step::Combine));
                steps.push(Step::of_range(arguments, first + count / 2, count - count / 2, is_wanted));
                steps.push(Step::of_range(arguments, first, count / 2, is_wanted));
            }
            Step::Roots { first, count: 1 } => {
                steps.push(Step::Task {
                    arguments: self.roots[first / self.each],
                    index: (first % self.each) as u32,
                    is_wanted: true,
                });
            }
            Step::Roots { first, count } => {
                steps.push(Step::Roots { first: first + count / 2, count: count - count / 2 });
                steps.push(Step::Roots { first, count: count / 2 });
            }
            Step::Combine => {
                let first = values.len() - 2;
                values[first] = self.search.tree.combine(values[first], values[first + 1]);
                values.pop();
            }
            _ => {}
        }
        Ok(())
    }

    #[cold]
    fn give_oldest(&self, steps: &mut [Step<T::Arguments>], oldest: &mut usize, worker: &mut Worker) {
        while let Some(step) = steps.get_mut(*oldest) {
            *oldest += 1;
            let Some(is_wanted) = step.if_independent() else { continue };
            let join_point = is_wanted.then(|| lock(&self.join_points).insert(None));
            let stack = TaskStack::new(
                std::mem::replace(
                    step,
                    join_point.map_or(Step::Gone, |join_point| Step::Await { join_point }),
                ),
                join_point,
            );
            // SAFETY: a `Joins` is worked on only inside the call of `lead` that borrows it, which outlasts every job.
            let job = unsafe { Job::new(worker, move |worker| self.work(stack, worker)) };
            return worker.push(job);
        }
    }
}
