//! How workers share a tree whose tasks have values.
//!
//! To feed thieves, a worker makes a new strand of its oldest task, and leaves a step there that awaits it. Whichever
//! of the two strands comes to their *meeting* second goes on with both, so no thread waits. All tasks older than a
//! meeting have been given away, so a strand that is left at one holds up no work.

use slab::Slab;

use super::{
    Spawner, TaskTree,
    outlet::orders,
    pending::Range,
    recall::{self, Ground},
    search::{Search, recharge},
    strand::{Early, Step, Strand, sprint},
};
use crate::{
    Result, RunOptions,
    cpu::{
        Executor, Report,
        crew::Crew,
        job::Job,
        sync::{Arc, Mutex, lock},
        worker::Worker,
    },
    forest::Target,
};

pub(super) struct Joins<'a, T: TaskTree> {
    search: &'a Search<'a, T>,
    /// Each is a range of `each` tasks.
    roots: &'a [T::Arguments],
    each: usize,
    /// Strands name each other by their place here, so that a chain of any length is dropped without recursion.
    meetings: Mutex<Slab<Option<Early<T>>>>,
    /// Of a team's run, with the strands that have been recalled.
    ground: Option<&'a dyn Ground<T::Arguments, T::Value>>,
    recalled: Mutex<Vec<Strand<T>>>,
}

impl<'a, T: TaskTree> Joins<'a, T> {
    pub fn run(
        search: &'a Search<'a, T>,
        executor: &Executor,
        roots: &'a [T::Arguments],
        each: u32,
        options: &RunOptions,
    ) -> Result<Report<Vec<T::Value>>> {
        let (mut meetings, count) = (Slab::new(), roots.len() * each as usize);
        let last = meetings.insert(None);
        let (meetings, recalled) = (Mutex::new(meetings), Mutex::new(Vec::new()));
        let joins = Self { search, roots, each: each as usize, meetings, ground: None, recalled };
        let first =
            Strand::new(if count > 0 { Step::Roots { first: 0, count } } else { Step::Gone }, Some(last));
        let report = executor.lead(|worker| joins.work(first, worker), options)?;
        // A run that a task has stopped has none.
        let values = if let Some(Early::Values(values)) = lock(&joins.meetings).remove(last) {
            values
        } else {
            Vec::new()
        };
        Ok(report.map(|()| values))
    }

    /// Runs what `ground` has, and puts back what is left if it is recalled.
    pub fn run_on(
        ground: &'a dyn Ground<T::Arguments, T::Value>,
        search: &'a Search<'a, T>,
        executor: &Executor,
        started: &(dyn Fn(&Arc<Crew>) + Sync),
        options: &RunOptions,
    ) -> Result<Report> {
        let (meetings, recalled) = (Mutex::new(Slab::new()), Mutex::new(Vec::new()));
        let joins = Self { search, roots: &[], each: 0, meetings, ground: Some(ground), recalled };
        let start = |worker: &mut Worker| {
            started(worker.crew());
            joins.work(Strand::new(Step::Seeds { first: 0, count: ground.seeds() }, None), worker);
        };
        let report = executor.lead(start, options)?;
        if !search.has(orders::STOP) {
            let of_strand = |strand: Strand<T>| (strand.meeting, Early::Strand(strand));
            let met =
                std::mem::take(&mut *lock(&joins.meetings)).into_iter().filter_map(|(meeting, early)| {
                    Some(match early? {
                        Early::Strand(mut strand) => {
                            strand.steps.push(Step::Await { meeting });
                            of_strand(strand)
                        }
                        values => (Some(meeting), values),
                    })
                });
            recall::put_back(lock(&joins.recalled).drain(..).map(of_strand).chain(met), ground)?;
        }
        Ok(report)
    }

    /// Runs a strand, and then each one that was waiting for the last.
    fn work(&self, mut strand: Strand<T>, worker: &mut Worker) {
        let mut spawner = Spawner::new(0, &self.search.bounds);
        loop {
            spawner.steps = std::mem::take(&mut strand.steps);
            let awaited = self.advance(&mut strand, &mut spawner, worker);
            strand.steps = std::mem::take(&mut spawner.steps);
            let held = size_of::<Strand<T>>() + size_of_val(&*strand.steps) + size_of_val(&*strand.values);
            recharge(if awaited.is_some() { held } else { 0 }, &mut strand.charged, worker);
            let (meeting, arrival) = match (awaited, strand.meeting) {
                _ if !self.search.goes_on(worker) => break,
                (Some(meeting), _) => (meeting, Early::Strand(strand)),
                _ if !strand.steps.is_empty() => break lock(&self.recalled).push(strand),
                (None, Some(meeting)) => {
                    worker.pool.charge(size_of_val(&*strand.values));
                    (meeting, Early::Values(strand.values))
                }
                (None, None) => break,
            };
            let Some((waiting, values)) = self.meet(meeting, arrival) else { break };
            worker.pool.refund(size_of_val(&*values));
            strand = waiting;
            strand.values.extend(values);
        }
        self.search.collect(spawner);
    }

    fn meet(&self, meeting: usize, arrival: Early<T>) -> Option<(Strand<T>, Vec<T::Value>)> {
        let mut meetings = lock(&self.meetings);
        match (meetings[meeting].take(), arrival) {
            (Some(Early::Strand(strand)), Early::Values(values))
            | (Some(Early::Values(values)), Early::Strand(strand)) => {
                meetings.remove(meeting);
                Some((strand, values))
            }
            (_, arrival) => {
                meetings[meeting] = Some(arrival);
                None
            }
        }
    }

    /// Runs the strand, whose steps are the spawner's, to its end or to the meeting that it returns.
    fn advance(
        &self,
        strand: &mut Strand<T>,
        spawner: &mut Spawner<T>,
        worker: &mut Worker,
    ) -> Option<usize> {
        let Strand { oldest, values, charged, .. } = strand;
        loop {
            worker.heed_news();
            if worker.is_stopped() || (self.search.has(!0) && !self.obey(worker)) {
                return None;
            }
            let step = spawner.steps.pop()?;
            *oldest = spawner.steps.len().min(*oldest);
            if worker.queued() < self.search.stock && !matches!(step, Step::Await { .. }) {
                self.give_oldest(&mut spawner.steps, oldest, worker);
            }
            match step {
                Step::Task { .. } | Step::Resume { .. } => {
                    spawner.steps.push(step);
                    *oldest = sprint(self.search, spawner, values, worker).min(*oldest);
                }
                Step::Await { meeting } => return Some(meeting),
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

    /// Returns whether the strand goes on.
    #[cold]
    fn obey(&self, worker: &Worker) -> bool {
        self.search.wait(0, worker);
        !self.search.has(orders::STOP | orders::RECALL)
    }

    /// Runs a step that is no task. Ranges are halved as on a GPU, so both combine their values in the same order.
    fn expand(
        &self,
        step: Step<T::Arguments>,
        steps: &mut Vec<Step<T::Arguments>>,
        values: &mut Vec<T::Value>,
    ) -> Result<()> {
        let ground = || self.ground.expect("only a ground has seeds");
        let mut sow = |Range { arguments, first, count }, target| {
            let is_wanted = target != Target::Nowhere;
            steps.extend(is_wanted.then_some(Step::Deliver(target)));
            steps.push(Step::of_range(arguments, first, count, is_wanted));
        };
        match step {
            Step::Seeds { first, count: 1 } => {
                ground().seed(first).map(|(tasks, target)| sow(tasks, target))?
            }
            Step::Seeds { first, count } => {
                steps.push(Step::Seeds { first: first + count / 2, count: count - count / 2 });
                steps.push(Step::Seeds { first, count: count / 2 });
            }
            Step::Deliver(target) => {
                if let Some((arguments, target)) =
                    ground().deliver(target, values.pop().expect("it was wanted"))?
                {
                    sow(Range { arguments, first: 0, count: 1 }, target);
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
            let meeting = is_wanted.then(|| lock(&self.meetings).insert(None));
            let strand = Strand::new(
                std::mem::replace(step, meeting.map_or(Step::Gone, |meeting| Step::Await { meeting })),
                meeting,
            );
            // SAFETY: the run ends before `self` does.
            let job = unsafe { Job::new(worker, move |worker| self.work(strand, worker)) };
            return worker.push(job);
        }
    }
}
