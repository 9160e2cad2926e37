//! Pending work with joins, while the CPU runs it. The saved joins stay here, and new ones are on the workers' stacks.

use std::ops;
use std::sync::Mutex;

use bytemuck::Pod;
use taskfront_shaders::Program;

use super::translation::mismatch;
use super::{Migrant, translation};
use crate::Result;
use crate::core::pending::{Destination, Hole, Loan, Pending, TaskRange};
use crate::cpu::exchange::Exchange;
use crate::cpu::sync::lock;
use crate::cpu::tree::{Range, SavedJoins};

pub(super) struct Imported<'a> {
    program: &'a Program,
    exchange: &'a Exchange<'a>,
    tasks: Vec<TaskRange>,
    /// The number of each one's first part, and then the count of them all. Each of a range of roots is a part.
    starts: Vec<usize>,
    /// With what each frame that it came with still waits for.
    pending: Mutex<(Pending, Vec<u32>)>,
}

impl<'a> Imported<'a> {
    pub fn new(program: &'a Program, exchange: &'a Exchange<'a>, mut pending: Pending) -> Self {
        let (awaited, tasks, mut starts) = (pending.awaited(), std::mem::take(&mut pending.ready), vec![0]);
        for range in &tasks {
            let count = if let Destination::Root(_) = range.destination { range.count } else { 1 };
            starts.push(starts[starts.len() - 1] + count as usize);
        }
        Self { program, exchange, tasks, starts, pending: Mutex::new((pending, awaited)) }
    }

    pub fn into_pending(self) -> Pending {
        std::mem::take(&mut lock(&self.pending).0).compacted()
    }

    /// The first of these parts that are of one range, and how many they are.
    fn first_range(&self, parts: ops::Range<usize>) -> (TaskRange, usize) {
        let number = self.starts.partition_point(|&start| start <= parts.start) - 1;
        let (range, count) = (&self.tasks[number], parts.end.min(self.starts[number + 1]) - parts.start);
        let tasks = if let Destination::Root(_) = range.destination { count as u32 } else { range.count };
        (range.part(self.program, (parts.start - self.starts[number]) as u32, tasks), count)
    }

    fn words<V: Pod>(&self, value: V) -> Vec<u32> {
        translation::results(self.program)
            .take(1)
            .flat_map(|result| result.pack(bytemuck::bytes_of(&value)))
            .collect()
    }
}

impl<A: Migrant, V: Pod> SavedJoins<A, V> for Imported<'_> {
    fn count(&self) -> usize {
        self.starts[self.tasks.len()]
    }

    fn tasks(&self, number: usize) -> Result<(Range<A>, Destination)> {
        let (range, _) = self.first_range(number..number + 1);
        Ok((translation::typed(self.program, &range)?, range.destination))
    }

    fn deliver(&self, destination: Destination, value: V) -> Result<Option<(A, Destination)>> {
        let (words, (pending, awaited)) = (self.words(value), &mut *lock(&self.pending));
        pending.fill(destination, &words);
        let Some(number) = destination.join() else { return Ok(None) };
        awaited[number] -= 1;
        if awaited[number] > 0 {
            return Ok(None);
        }
        let frame = &mut pending.joins[number];
        frame.count = 0;
        Ok(Some((translation::arguments(self.program, frame.task, &frame.arguments)?, frame.destination)))
    }

    fn lend_unstarted(&self, mut numbers: ops::Range<usize>) {
        let mut offered = Pending::default();
        while !numbers.is_empty() {
            let (mut range, count) = self.first_range(numbers.clone());
            if range.destination.join().is_some() {
                lock(&self.pending)
                    .0
                    .holes
                    .push(range.lend(self.program, self.exchange.signals.lender.lend()));
            }
            offered.ready.push(range);
            numbers.start += count;
        }
        self.exchange.offer(offered);
    }

    fn lend(&self, tasks: Range<A>, is_wanted: bool) -> Result<Option<Loan>> {
        let (loan, mut offered) =
            (is_wanted.then(|| self.exchange.signals.lender.lend()), Pending::default());
        offered.ready.push(translation::untyped(
            self.program,
            &tasks,
            loan.map_or(Destination::Nowhere, Destination::Loan),
        )?);
        self.exchange.offer(offered);
        Ok(loan)
    }

    fn put_hole(&self, loan: Loan, destination: Destination) {
        lock(&self.pending).0.holes.push(Hole { loan, destination, link: 0 });
    }

    fn put_unstarted(&self, mut numbers: ops::Range<usize>) {
        while !numbers.is_empty() {
            let (range, count) = self.first_range(numbers.clone());
            lock(&self.pending).0.ready.push(range);
            numbers.start += count;
        }
    }

    fn put_tasks(&self, tasks: Range<A>, destination: Destination) -> Result<()> {
        translation::untyped(self.program, &tasks, destination)
            .map(|range| lock(&self.pending).0.ready.push(range))
    }

    fn put_value(&self, destination: Destination, value: V) {
        lock(&self.pending).0.fill(destination, &self.words(value));
    }

    fn put_frame(
        &self,
        continuation: Option<(A, usize)>,
        destination: Destination,
    ) -> Result<Vec<Destination>> {
        let (range, words) = match continuation {
            Some((arguments, forks)) => {
                let range = translation::untyped(
                    self.program,
                    &Range { arguments, first: 0, count: 1 },
                    destination,
                )?;
                let name = &self.program.tasks[range.task as usize].name;
                let words = self.program.forked_words(range.task, forks);
                (range, words.ok_or_else(|| mismatch(format!("no join gives `{name}` {forks} forks")))?)
            }
            None => {
                let task = self
                    .program
                    .combining_tasks()
                    .next()
                    .ok_or_else(|| mismatch("no task forks a range".into()))?;
                let words = self.program.tasks[task as usize].result.words();
                (
                    TaskRange::single(self.program, task, &vec![0; 2 * words], destination),
                    vec![0, words as u32],
                )
            }
        };
        let frames = &mut lock(&self.pending).0.joins;
        frames.push(range);
        Ok(words
            .into_iter()
            .map(|word| Destination::Join { number: frames.len() as u32 - 1, word })
            .collect())
    }
}
