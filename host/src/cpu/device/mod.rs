//! The CPU as a [`Device`] of the run loop. For each share that it takes, it runs a program's WGSL or its CPU form on
//! an executor.

mod migrant;
mod saved_joins;
mod translation;

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Pod;
pub use migrant::Migrant;
use taskfront_cpu::{Buffer, Executable};
use taskfront_shaders::{Binding, BindingKind, Program};
use web_time::Instant;

use self::saved_joins::Imported;
use super::batches::{Batches, SHORTEST_SLICE};
use super::exchange::Exchange;
use super::tree::{Outcome, Range, Search};
use super::{Executor, TaskTree};
use crate::core::blocking::{self, IS_IN_A_BROWSER};
use crate::core::device::{Device, DeviceInfo, Progress, Setup};
use crate::core::indexed;
use crate::core::memory::{Replica, Share};
use crate::core::panics::lock;
use crate::core::pending::{Destination, Pending, TaskRange};
use crate::core::results::Results;
use crate::{Report, Result, RunOptions};

/// The name and the cells of each of a run's writable buffers.
type Cells<'a> = Vec<(&'a str, &'a [AtomicU32])>;

/// A task tree that stands for a program, whatever its types.
pub(crate) trait CpuForm: Send + Sync {
    /// Fails unless it declares what `program` does, and each writable buffer is among the `cells` that the run binds.
    fn check(&self, program: &Program, cells: usize) -> Result<()>;

    /// Runs `tasks` until none is left, or the signals end the work. Any joins and values stay in `tasks`.
    fn run(
        &self,
        program: &Program,
        tasks: &mut Pending,
        executor: &Executor,
        exchange: &Exchange,
        options: &RunOptions,
    ) -> Result<Outcome>;
}

/// What the CPU runs for a program.
pub(crate) enum Form<'a> {
    Tree(&'a dyn CpuForm),
    /// The program's own WGSL, which is compiled when it is first needed, and what gives it its variables.
    Wgsl(&'a (dyn Fn() -> Result<&'a Executable> + Sync), &'a Bind<'a>),
}

/// Makes what each of the program's variables has on the CPU, given what that owns of them.
type Bind<'a> = dyn Fn(&[Option<Share>]) -> Vec<HostBuffer<'a>> + Sync + 'a;

/// What is bound to a variable, on the host.
pub(crate) enum HostBuffer<'a> {
    ReadOnly(Cow<'a, [u32]>),
    /// A writable buffer that is the caller's own.
    Cells(&'a [AtomicU32]),
    /// A writable buffer whose words come with each interval.
    Saved,
}

pub(crate) struct CpuDevice<'a> {
    program: &'a Program,
    form: Form<'a>,
    executor: &'a (dyn Fn() -> Result<Executor> + Sync),
    cells: Cells<'a>,
    interval: Option<(Setup, Instant)>,
    bound: Vec<HostBuffer<'a>>,
    replica: Option<Mutex<Replica>>,
    held: Pending,
    report: Report,
    lanes: u64,
    /// When it last let a browser handle its events.
    last_yield: Instant,
}

impl<'a> CpuDevice<'a> {
    pub fn new(
        program: &'a Program,
        form: Form<'a>,
        executor: &'a (dyn Fn() -> Result<Executor> + Sync),
        cells: Cells<'a>,
    ) -> Self {
        Self {
            program,
            form,
            executor,
            cells,
            interval: None,
            bound: Vec::new(),
            replica: None,
            held: Pending::default(),
            report: Report::default(),
            lanes: 0,
            last_yield: Instant::now(),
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

/// The memory of each of the variables that are `bound`, where the writable buffers are those of `results`.
fn buffers<'a>(program: &Program, bound: &'a [HostBuffer], results: &'a mut Results) -> Vec<Buffer<'a>> {
    let mut saved = results.buffers.iter_mut();
    let buffer = |(binding, buffer): (&Binding, &'a HostBuffer)| match buffer {
        HostBuffer::ReadOnly(words) => Buffer::ReadOnly(words),
        HostBuffer::Cells(cells) => Buffer::Writable(cells),
        HostBuffer::Saved => {
            let (_, words) =
                saved.find(|(name, _)| *name == binding.name).expect("they are in the variables' order");
            const { assert!(align_of::<AtomicU32>() == align_of::<u32>()) };
            // SAFETY: an atomic has the layout of its word, and nothing else can reach these while they are borrowed.
            Buffer::Writable(unsafe { &*(std::ptr::from_mut(&mut words[..]) as *const [AtomicU32]) })
        }
    };
    program.bindings.iter().zip(bound).map(buffer).collect()
}

impl Device for CpuDevice<'_> {
    fn name(&self) -> String {
        "the CPU".into()
    }

    async fn start(&mut self, mut setup: Setup) -> Result<DeviceInfo> {
        let threads = (self.executor)()?.threads();
        store_cells(&self.cells, &setup.results);
        let buffers = std::mem::take(&mut setup.results.buffers);
        let results = Results { buffers, ..setup.results.blank() };
        let cpu_path =
            if let Form::Wgsl(executable, _) = self.form { Some(executable()?.path()) } else { None };
        if let Form::Wgsl(_, bind) = self.form {
            self.bound = bind(&setup.shares);
        }
        self.replica = setup.replica.take().map(Mutex::new);
        self.report =
            Report { tasks_by_thread: vec![0; threads as usize], cpu_path, results, ..Report::default() };
        (self.interval, self.held, self.lanes) = (Some((setup, Instant::now())), Pending::default(), 0);
        Ok(DeviceInfo { threads, ..DeviceInfo::default() })
    }

    async fn take(&mut self, tasks: Pending) -> Result<()> {
        self.held = tasks;
        if let Some(replica) = &self.replica {
            for (twin, changed) in lock(replica).acquire() {
                let (name, words) = &mut self.report.buffers[twin.place];
                words.resize(words.len().max(twin.words.len()), 0);
                match self.cells.iter().find(|(other, _)| other == name) {
                    Some((_, cells)) => {
                        changed.for_each(|place| cells[place].store(twin.words[place], Relaxed))
                    }
                    None => words[changed.clone()].copy_from_slice(&twin.words[changed]),
                }
            }
        }
        Ok(())
    }

    async fn work(&mut self) -> Result<Progress> {
        let (setup @ Setup { options, .. }, started) =
            self.interval.as_ref().expect("an interval has started");
        // Saved joins stay as they are while a tree works through them.
        let saved = if self.program.has_frames() && matches!(self.form, Form::Tree(_)) {
            self.held.bytes()
        } else {
            0
        };
        let more = Batches::most_appended(self.program, (self.executor)()?.threads());
        let mut saved =
            saved + self.report.indexed(self.program).map(|(_, words)| 4 * words.len() as u64).sum::<u64>();
        for (output, words) in self.report.indexed(self.program) {
            let (length, limit) = (words.len(), options.memory_limit);
            words.resize(
                indexed::longer(
                    output,
                    (length, [words[0], words[1]]),
                    more,
                    [limit.saturating_sub(saved), limit],
                )?
                .unwrap_or(length),
                0,
            );
            saved += 4 * (words.len() - length) as u64;
        }
        options.watch().check_memory(saved)?;
        let options = RunOptions {
            memory_limit: options.memory_limit - saved,
            earlier_time: options.earlier_time + started.elapsed(),
            earlier_tasks: options.earlier_tasks + self.report.tasks,
            ..options.clone()
        };
        let (program, tasks, executor) = (self.program, &mut self.held, &(self.executor)()?);
        let Outcome { report, error, lanes } = match &self.form {
            Form::Tree(tree) => {
                let cells = |binding: &Binding| {
                    self.cells
                        .iter()
                        .find(|(name, _)| *name == binding.name)
                        .map_or(&[][..], |(_, cells)| cells)
                };
                let exchange = Exchange::new(
                    program,
                    setup,
                    self.replica.as_ref(),
                    program.bindings.iter().map(cells).collect(),
                );
                tree.run(program, tasks, executor, &exchange, &options).inspect(|_| exchange.release())?
            }
            Form::Wgsl(executable, _) => {
                let buffers = buffers(program, &self.bound, &mut self.report.results);
                let writable = buffers
                    .iter()
                    .map(|buffer| if let Buffer::Writable(words) = *buffer { words } else { &[] });
                let exchange = Exchange::new(program, setup, self.replica.as_ref(), writable.collect());
                let work = (tasks, &mut self.report.profile);
                // In a browser, the run loop keeps the timeout between time slices.
                let options = RunOptions { timeout: options.timeout.filter(|_| !IS_IN_A_BROWSER), ..options };
                Batches::run((program, executable()?), &buffers, work, executor, &exchange, &options)
                    .inspect(|_| exchange.release())?
            }
        };
        (self.report.tasks, self.lanes) = (self.report.tasks + report.tasks, self.lanes + lanes);
        self.report.lane_utilization = self.report.tasks as f64 / self.lanes.max(1) as f64;
        self.report.elapsed += report.elapsed;
        self.report
            .tasks_by_thread
            .iter_mut()
            .zip(report.tasks_by_thread)
            .for_each(|(total, more)| *total += more);
        self.report.merge(report.results)?;
        if IS_IN_A_BROWSER && self.last_yield.elapsed() >= SHORTEST_SLICE {
            blocking::yield_to_events().await;
            self.last_yield = Instant::now();
        }
        error.map_or(Ok(Progress { tasks: self.report.tasks, pending: 0 }), Err)
    }

    async fn give_up(&mut self) -> Result<Pending> {
        Ok(std::mem::take(&mut self.held))
    }

    async fn finish(&mut self) -> Result<Report> {
        for (name, cells) in &self.cells {
            let words = self.report.buffer_mut(name).unwrap_or_default();
            words.iter_mut().zip(*cells).for_each(|(word, cell)| *word = cell.load(Relaxed));
        }
        self.report
            .indexed(self.program)
            .for_each(|(output, words)| words.truncate(indexed::words_for(output, words[0].into()) as usize));
        (self.bound, self.replica) = (Vec::new(), None);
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
        if program.is_partitioned() {
            return Err(translation::mismatch("it cannot hold a part of a partitioned buffer".into()));
        }
        translation::check::<T>(program)
    }

    fn run(
        &self,
        program: &Program,
        tasks: &mut Pending,
        executor: &Executor,
        exchange: &Exchange,
        options: &RunOptions,
    ) -> Result<Outcome> {
        let current = tasks.bucket;
        let offer = |bucket: u32, ranges: Vec<Range<T::Arguments>>| {
            let mut offered = Pending::at(current);
            for range in &ranges {
                offered.push(bucket, translation::untyped(program, range, Destination::Nowhere)?);
            }
            exchange.offer(offered);
            Ok(())
        };
        let search = Search::new(executor, &**self, exchange.signals, Some(&offer))?;
        if program.has_frames() {
            let imported = Imported::new(program, exchange, std::mem::take(tasks));
            let outcome = search.run_saved(&imported, options)?;
            *tasks = imported.into_pending();
            return Ok(outcome);
        }
        let typed = |range: TaskRange| translation::typed(program, &range);
        search.run_ranges(current, tasks.ready.drain(..).map(typed).collect::<Result<_>>()?, options)
    }
}
