//! The first release's way to share a run among devices, and to checkpoint it. It is a layer on [`Runtime`].

use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use bytemuck::Pod;

#[doc(no_inline)]
pub use crate::cpu::Migrant;
use crate::cpu::{Executor, TaskTree};
use crate::gpu::{Bindable, CompileOptions, Gpu, GpuProgram};
#[doc(no_inline)]
pub use crate::run::Cluster;
#[doc(no_inline)]
pub use crate::run::Governor;
#[doc(no_inline)]
pub use crate::run::Rank;
use crate::run::{AnyReport, BorrowingRun, Results};
use crate::{Program, Result, RunOptions, Runtime, Source};

/// A program, the devices that share its runs, and how those are kept safe. Clones share the compiled programs.
#[derive(Clone, Debug)]
#[must_use]
pub struct Team<'a> {
    /// The program with no devices.
    parsed: Program,
    programs: Vec<Program>,
    executor: Option<&'a Executor>,
    /// Only those of a long run are set.
    options: RunOptions,
}

impl<'a> Team<'a> {
    /// A team with no devices yet.
    pub fn new(source: Source) -> Result<Self> {
        let parsed = Runtime::without_devices().compile(source)?;
        Ok(Self { parsed, programs: Vec::new(), executor: None, options: RunOptions::default() })
    }

    /// Adds a GPU, and compiles the program for it.
    pub fn gpu(mut self, gpu: &Gpu, options: CompileOptions) -> Result<Self> {
        let compiled = crate::core::blocking::wait_for(GpuProgram::new(gpu, self.parsed.parsed(), options))?;
        self.programs.push(
            self.parsed
                .on(Runtime::without_devices().roll_back(false).with_released_errors(), vec![compiled]),
        );
        Ok(self)
    }

    /// Adds the CPU. It runs the program's WGSL, unless the run has a [CPU form](Run::cpu_form).
    pub fn cpu(self, executor: &'a Executor) -> Self {
        Self { executor: Some(executor), ..self }
    }

    /// As [`RunOptions::cluster`].
    pub fn cluster(self, cluster: &'a Cluster) -> Self {
        Self { options: self.options.cluster(cluster), ..self }
    }

    /// As [`RunOptions::governor`].
    pub fn governor(self, governor: Governor) -> Self {
        Self { options: self.options.governor(governor), ..self }
    }

    /// As [`RunOptions::checkpoint`].
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Self { options: self.options.checkpoint(path), ..self }
    }

    /// As [`RunOptions::checkpoint_every`].
    pub fn checkpoint_every(self, period: Duration) -> Self {
        Self { options: self.options.checkpoint_every(period), ..self }
    }

    /// As [`RunOptions::resume`].
    pub fn resume(self, path: impl Into<PathBuf>) -> Self {
        Self { options: self.options.resume(path), ..self }
    }

    /// As [`RunOptions::on_warning`].
    pub fn on_warning(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { options: self.options.on_warning(listener), ..self }
    }

    /// As [`Program::can_share`].
    pub fn can_share(&self) -> Result<()> {
        self.parsed.can_share()
    }

    /// The program as it was compiled for each GPU.
    pub fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// As [`Program::task`].
    pub fn task<A: Pod, R: Pod>(&self, name: &str) -> Result<Task<'_, A, R>> {
        let runtime =
            self.executor.into_iter().fold(Runtime::without_devices().with_released_errors(), Runtime::cpu);
        let gpus = self.programs.iter().flat_map(Program::gpus).cloned().collect();
        Ok(Task { team: self, task: self.parsed.on(runtime, gpus).task(name)? })
    }
}

/// A task of a [`Team`]'s program, which on the host takes an `A` and returns an `R`.
#[derive(Debug)]
pub struct Task<'a, A, R = ()> {
    team: &'a Team<'a>,
    task: crate::Task<A, R>,
}

impl<'a, A: Pod, R: Pod> Task<'a, A, R> {
    /// As [`Task::run`](crate::Task::run).
    pub fn run(&self, arguments: A) -> Run<'a, R> {
        self.start(self.task.run(arguments))
    }

    /// As [`Task::run_many`](crate::Task::run_many).
    pub fn run_many(&self, arguments: &[A]) -> Run<'a, Vec<R>> {
        self.start(self.task.run_many(arguments))
    }

    /// As [`Task::run_range`](crate::Task::run_range).
    pub fn run_range(&self, arguments: A, count: u32) -> Run<'a, Vec<R>> {
        self.start(self.task.run_range(arguments, count))
    }

    fn start<T>(&self, run: crate::Run<T>) -> Run<'a, T> {
        Run { team: self.team, run, made: Vec::new(), options: RunOptions::default() }
    }
}

type Make<'a> = Box<dyn Fn(&Gpu) -> Result<Bindable> + Sync + 'a>;

/// A run whose roots give a `T`. Nothing happens until [`Run::wait`].
#[must_use]
pub struct Run<'a, T = ()> {
    team: &'a Team<'a>,
    run: BorrowingRun<'a, T>,
    /// These need not be `Send`, so the run only borrows them.
    made: Vec<(String, Make<'a>)>,
    options: RunOptions,
}

impl<'a, T> Run<'a, T> {
    /// Gives each GPU a buffer of `contents`, for the program's read-only variable of this name.
    pub fn bind<E: Pod>(mut self, name: &str, contents: &'a [E]) -> Self {
        self.made.retain(|(other, _)| other != name);
        Self { run: self.run.bind_read_only(name, bytemuck::cast_slice(contents)), ..self }
    }

    /// As [`BorrowingRun::bind_writable`].
    pub fn bind_writable(mut self, name: &str, cells: &'a [AtomicU32]) -> Self {
        self.made.retain(|(other, _)| other != name);
        Self { run: self.run.bind_writable(name, cells), ..self }
    }

    /// As [`BorrowingRun::bind_with`].
    pub fn bind_with(mut self, name: &str, make: impl Fn(&Gpu) -> Result<Bindable> + Sync + 'a) -> Self {
        self.made.push((name.into(), Box::new(make)));
        self
    }

    /// As [`BorrowingRun::cpu_form`].
    pub fn cpu_form<F: TaskTree<Arguments: Migrant, Value: Pod>>(self, tree: &'a F) -> Self {
        Self { run: self.run.cpu_form(tree), ..self }
    }

    /// As [`BorrowingRun::named`].
    pub fn named(self, name: impl fmt::Display) -> Self {
        Self { run: self.run.named(name), ..self }
    }

    /// Sets the run's limits. Its checkpoints, governor and cluster are the team's.
    pub fn options(self, options: &RunOptions) -> Self {
        Self { options: options.clone(), ..self }
    }

    /// Runs the roots and all their descendants, and blocks until they have finished.
    pub fn wait(self) -> Result<Report<T>> {
        self.options.refuse_long_run("the options of a team's run")?;
        let RunOptions { checkpoint, snapshot_period, resume, governor, cluster, on_warning, .. } =
            self.team.options.clone();
        let options =
            RunOptions { checkpoint, snapshot_period, resume, governor, cluster, on_warning, ..self.options };
        let run = self.made.iter().fold(self.run, |run, (name, make)| run.bind_with(name, &**make));
        let mut report = run.options(&options).wait()?;
        report.devices.truncate(self.team.programs.len());
        Ok(Report {
            value: report.value,
            tasks: report.tasks,
            resumed_tasks: report.resumed_tasks,
            elapsed: report.elapsed,
            tasks_by_thread: report.tasks_by_thread,
            gpus: report.devices,
            ranks: report.ranks,
            migrated_tasks: report.migrated_tasks,
            checkpoints: report.checkpoints,
            longest_pause: report.longest_pause,
            rollbacks: report.rollbacks,
            warnings: report.warnings,
            results: report.results,
        })
    }
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("team", self.team).finish_non_exhaustive()
    }
}

/// The report of a [`Team`]'s run. Its fields are those of [`Report`](crate::Report), and `gpus` has each GPU's statistics.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are documented on the type that they come from")]
pub struct Report<T = ()> {
    pub value: T,
    pub tasks: u64,
    pub resumed_tasks: u64,
    pub elapsed: Duration,
    pub tasks_by_thread: Vec<u64>,
    pub gpus: Vec<crate::Report>,
    pub ranks: Vec<Rank>,
    pub migrated_tasks: u64,
    pub checkpoints: u64,
    pub longest_pause: Duration,
    pub rollbacks: u64,
    pub warnings: Vec<String>,
    results: Results,
}

impl<T> Report<T> {
    /// This report, with `change` applied to its value.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Report<U> {
        Report {
            value: change(self.value),
            tasks: self.tasks,
            resumed_tasks: self.resumed_tasks,
            elapsed: self.elapsed,
            tasks_by_thread: self.tasks_by_thread,
            gpus: self.gpus,
            ranks: self.ranks,
            migrated_tasks: self.migrated_tasks,
            checkpoints: self.checkpoints,
            longest_pause: self.longest_pause,
            rollbacks: self.rollbacks,
            warnings: self.warnings,
            results: self.results,
        }
    }
}

impl<T> Deref for Report<T> {
    type Target = Results;

    fn deref(&self) -> &Results {
        &self.results
    }
}

impl<T> AnyReport for Report<T> {
    type Value = T;

    fn value(&self) -> &T {
        &self.value
    }
}
