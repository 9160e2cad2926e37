//! The CPU as a [`Device`] of the run loop. It runs a program's CPU form on an executor, for each share that it takes.

mod migrant;
mod saved_joins;
mod translation;

use std::ops::Deref;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bytemuck::Pod;
pub use migrant::Migrant;
use taskfront_shaders::{BindingKind, Program};

use self::saved_joins::Imported;
use super::tree::{Outcome, Range, Search};
use super::{Executor, TaskTree};
use crate::core::device::{Device, DeviceInfo, Progress, Setup};
use crate::core::pending::{Destination, Pending, TaskRange};
use crate::core::results::Results;
use crate::core::signals::Signals;
use crate::{Report, Result, RunOptions};

/// The name and the cells of each of a run's writable buffers.
type Cells<'a> = Vec<(&'a str, &'a [AtomicU32])>;

/// A task tree that stands for a program, whatever its types.
pub(crate) trait CpuForm: Send + Sync {
    /// Fails unless it declares what `program` does, and each writable buffer is among the `cells` that the run binds.
    fn check(&self, program: &Program, cells: usize) -> Result<()>;

    /// Runs `tasks` until none is left, or the `signals` end the work. Any joins and values stay in `tasks`.
    fn run(
        &self,
        program: &Program,
        tasks: &mut Pending,
        executor: &Executor,
        signals: &Signals,
        options: &RunOptions,
    ) -> Result<Outcome>;
}

pub(crate) struct CpuDevice<'a> {
    program: &'a Program,
    form: &'a dyn CpuForm,
    executor: &'a (dyn Fn() -> Result<Executor> + Sync),
    cells: Cells<'a>,
    interval: Option<(Setup, Instant)>,
    held: Pending,
    report: Report,
}

impl<'a> CpuDevice<'a> {
    pub fn new(
        program: &'a Program,
        form: &'a dyn CpuForm,
        executor: &'a (dyn Fn() -> Result<Executor> + Sync),
        cells: Cells<'a>,
    ) -> Self {
        Self {
            program,
            form,
            executor,
            cells,
            interval: None,
            held: Pending::default(),
            report: Report::default(),
        }
    }
}

/// Gives the caller's `cells` the contents that their buffers have in `results`.
pub(crate) fn store_cells(cells: &Cells, results: &Results) {
    for (name, cells) in cells {
        let words = results.buffers.iter().filter(|(other, _)| other == name).flat_map(|(_, words)| words);
        cells.iter().zip(words).for_each(|(cell, &word)| cell.store(word, Relaxed));
    }
}

impl Device for CpuDevice<'_> {
    fn name(&self) -> String {
        "the CPU".into()
    }

    async fn start(&mut self, mut setup: Setup) -> Result<DeviceInfo> {
        let threads = (self.executor)()?.threads();
        store_cells(&self.cells, &setup.results);
        let results = std::mem::take(&mut setup.results).blank();
        self.report = Report { tasks_by_thread: vec![0; threads as usize], results, ..Report::default() };
        (self.interval, self.held) = (Some((setup, Instant::now())), Pending::default());
        Ok(DeviceInfo { threads, ..DeviceInfo::default() })
    }

    async fn take(&mut self, tasks: Pending) -> Result<()> {
        self.held = tasks;
        Ok(())
    }

    async fn work(&mut self) -> Result<Progress> {
        let (Setup { options, signals, .. }, started) =
            self.interval.as_ref().expect("an interval has started");
        // Saved joins stay as they are while the executor works through them.
        let saved = if self.program.has_frames() { self.held.bytes() } else { 0 };
        options.watch().check_memory(saved)?;
        let options = RunOptions {
            memory_limit: options.memory_limit - saved,
            earlier_time: options.earlier_time + started.elapsed(),
            earlier_tasks: options.earlier_tasks + self.report.tasks,
            ..options.clone()
        };
        let Outcome { report, error } =
            self.form.run(self.program, &mut self.held, &(self.executor)()?, signals, &options)?;
        self.report.tasks += report.tasks;
        self.report.elapsed += report.elapsed;
        self.report
            .tasks_by_thread
            .iter_mut()
            .zip(report.tasks_by_thread)
            .for_each(|(total, more)| *total += more);
        self.report.merge(report.results)?;
        error.map_or(Ok(Progress { tasks: self.report.tasks, pending: 0 }), Err)
    }

    async fn give_up(&mut self) -> Result<Pending> {
        Ok(std::mem::take(&mut self.held))
    }

    async fn finish(&mut self) -> Result<Report> {
        let load = |&(name, cells): &(&str, &[AtomicU32])| {
            (name.into(), cells.iter().map(|cell| cell.load(Relaxed)).collect())
        };
        self.report.buffers = self.cells.iter().map(load).collect();
        Ok(std::mem::take(&mut self.report))
    }
}

impl<T: TaskTree<Arguments: Migrant, Value: Pod>, P: Deref<Target = T> + Send + Sync> CpuForm for P {
    fn check(&self, program: &Program, cells: usize) -> Result<()> {
        if cells < program.bindings.iter().filter(|binding| binding.kind == BindingKind::Writable).count() {
            return Err(translation::mismatch(
                "it can write only to buffers that are given by `bind_writable`".into(),
            ));
        }
        translation::check::<T>(program)
    }

    fn run(
        &self,
        program: &Program,
        tasks: &mut Pending,
        executor: &Executor,
        signals: &Signals,
        options: &RunOptions,
    ) -> Result<Outcome> {
        let current = tasks.bucket;
        let offer = |bucket: u32, ranges: Vec<Range<T::Arguments>>| {
            let mut offered = Pending::at(current);
            for range in &ranges {
                offered.push(bucket, translation::untyped(program, range, Destination::Nowhere)?);
            }
            signals.offer(offered);
            Ok(())
        };
        let search = Search::new(executor, &**self, signals, Some(&offer))?;
        if program.has_frames() {
            let imported = Imported::new(program, std::mem::take(tasks));
            let outcome = search.run_saved(&imported, options)?;
            *tasks = imported.into_pending();
            return Ok(outcome);
        }
        let typed = |range: TaskRange| translation::typed(program, &range);
        search.run_ranges(current, tasks.ready.drain(..).map(typed).collect::<Result<_>>()?, options)
    }
}
