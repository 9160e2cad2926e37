//! One task tree on several devices or machines at once, and runs that outlive a device or a process.
//!
//! ```
//! use taskfront::{
//!     CompileOptions, Gpu, Source,
//!     cpu::{Executor, Reduction, Spawner, TaskTree},
//!     team::Team,
//! };
//!
//! let wgsl = "
//!     /// @sum
//!     fn leaves(count: u32) {}
//!
//!     /// @range
//!     fn visit(depth: u32, index: u32) {
//!         if depth == 0 { leaves(1); } else { spawn_visit(depth - 1, index + 2); }
//!     }";
//!
//! struct Visit;
//!
//! impl TaskTree for Visit {
//!     type Arguments = u32;
//!     type Value = ();
//!     const REDUCTIONS: &[Reduction] = &[Reduction::Sum("leaves")];
//!
//!     fn task(&self, depth: u32, index: u32, spawner: &mut Spawner<Self>) {
//!         if depth == 0 { spawner.reduce("leaves", 1) } else { spawner.spawn_range(depth - 1, index + 2) }
//!     }
//! }
//!
//! let (gpu, executor) = (Gpu::new()?, Executor::new()?);
//! let team = Team::new(Source::new("visit.wgsl", wgsl))?.gpu(&gpu, CompileOptions::default())?.cpu(&executor);
//! let report = team.task::<u32, ()>("visit")?.run(12).cpu_form(&Visit).wait()?;
//! assert_eq!(report.reduction("leaves"), Some(742_900));
//! # Ok::<(), taskfront::Error>(())
//! ```
//!
//! Pending tasks migrate through the host, as their arguments' bytes, and bounds travel with them. So a program that
//! is shared has no results or joins, and nothing writable bound to it. A team of one device can run any program.
//!
//! From time to time a team takes a *snapshot* of all the run's state. A GPU that is lost, or fails a self-check, sends
//! the run back to the last one. A [checkpoint](Team::checkpoint) is a snapshot in a file.

mod checkpoint;
pub(crate) mod cluster;
mod course;
mod cpu_forest;
mod cpu_member;
mod depot;
mod devices;
mod governor;
mod gpu_member;
mod identity;
mod leg;
mod migrant;
mod report;
mod run;
mod snapshot;
mod state;
mod supervisor;
mod translation;

use std::{
    fmt,
    marker::PhantomData,
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use bytemuck::Pod;
pub use cluster::Cluster;
pub use governor::Governor;
pub use migrant::Migrant;
pub use report::{Rank, Report};
pub use run::Run;

use crate::{
    CompileOptions, Error, Gpu, Program, Result, Source,
    cpu::Executor,
    gpu::roots::{self, Roots},
};

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// A program, the devices that share its runs, and how those are kept safe. Clones share the compiled programs.
#[derive(Clone)]
#[must_use]
pub struct Team<'a> {
    source: Source,
    parsed: taskfront_shaders::Program,
    programs: Vec<Program>,
    executor: Option<&'a Executor>,
    cluster: Option<&'a Cluster>,
    governor: Governor,
    snapshot_period: Duration,
    checkpoint: Option<PathBuf>,
    /// Whether that file is this team's own.
    has_written: Arc<AtomicBool>,
    resume: Option<PathBuf>,
    on_warning: Option<Listener>,
}

impl<'a> Team<'a> {
    /// A team with no devices yet.
    pub fn new(source: Source) -> Result<Self> {
        let parsed = taskfront_shaders::Program::parse(source.clone())?;
        let (programs, executor, cluster, governor, checkpoint, has_written, resume, on_warning) =
            Default::default();
        let snapshot_period = Duration::from_secs(60);
        Ok(Self {
            source,
            parsed,
            programs,
            executor,
            cluster,
            governor,
            snapshot_period,
            checkpoint,
            has_written,
            resume,
            on_warning,
        })
    }

    /// Adds a GPU, and compiles the program for it.
    pub fn gpu(mut self, gpu: &Gpu, options: CompileOptions) -> Result<Self> {
        self.programs.push(gpu.compile_with(self.source.clone(), options)?);
        Ok(self)
    }

    /// Adds the CPU. Each run then needs the program's [CPU form](Run::cpu_form).
    pub fn cpu(self, executor: &'a Executor) -> Self {
        Self { executor: Some(executor), ..self }
    }

    /// Shares each run with the teams of the other ranks.
    pub fn cluster(self, cluster: &'a Cluster) -> Self {
        Self { cluster: Some(cluster), ..self }
    }

    /// Holds this process's devices to a goal.
    pub fn governor(self, governor: Governor) -> Self {
        Self { governor, ..self }
    }

    /// Keeps a run's state in this file: as it starts, at each snapshot, and as it ends, times out or is cancelled.
    ///
    /// The file is replaced atomically. A run refuses to start if that would lose anything but a finished run, or one of
    /// this team's own. If a later write fails, the last checkpoint stands and the run goes on with a warning.
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(path.into()), has_written: Arc::default(), ..self }
    }

    /// The time between snapshots, and so between checkpoints. The default is a minute.
    pub fn checkpoint_every(self, period: Duration) -> Self {
        Self { snapshot_period: period, ..self }
    }

    /// Starts a run from this checkpoint. It must be of the same program, roots, buffers and bounds, on any devices.
    pub fn resume(self, path: impl Into<PathBuf>) -> Self {
        Self { resume: Some(path.into()), ..self }
    }

    /// Calls `listener`, on rank 0, when a run goes on in spite of a lost GPU or a checkpoint that was not written.
    pub fn on_warning(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_warning: Some(Arc::new(listener)), ..self }
    }

    /// Fails, with the reason, unless the program's tasks can migrate between devices.
    pub fn can_share(&self) -> Result<()> {
        let reason = match self.parsed.bindings.iter().find(|binding| binding.kind.is_written()) {
            _ if self.parsed.has_frames() => {
                "its tasks join or return values, which ties them to their device".into()
            }
            Some(binding) => {
                format!("its tasks write to `{}`, which no other device would see", binding.name)
            }
            None => return Ok(()),
        };
        Err(Error::Invalid(format!("devices cannot share this program: {reason}")))
    }

    /// The program as it was compiled for each GPU.
    pub fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// The task of this name, as [`Program::task`] gives it.
    pub fn task<A: Pod, R: Pod>(&self, name: &str) -> Result<Task<'_, A, R>> {
        Ok(Task {
            team: self,
            number: roots::find_typed_task::<A, R>(&self.parsed, name)?,
            types: PhantomData,
        })
    }
}

impl fmt::Debug for Team<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Team")
            .field("gpus", &self.programs.len())
            .field("cpu", &self.executor)
            .field("cluster", &self.cluster)
            .field("checkpoint", &self.checkpoint)
            .finish_non_exhaustive()
    }
}

/// A task of a [`Team`]'s program, which on the host takes an `A` and returns an `R`.
#[derive(Debug)]
pub struct Task<'a, A, R = ()> {
    team: &'a Team<'a>,
    number: usize,
    types: PhantomData<fn(A) -> R>,
}

impl<'a, A: Pod, R: Pod> Task<'a, A, R> {
    /// A run from one root. The root of a `@range` task has index 0.
    pub fn run(&self, arguments: A) -> Run<'a, R> {
        self.start(&[arguments], None, roots::only_result)
    }

    /// A run from one root for each of `arguments`.
    pub fn run_many(&self, arguments: &[A]) -> Run<'a, Vec<R>> {
        self.start(arguments, None, roots::each_result)
    }

    /// A run of a `@range` task from `count` roots, with the indices below `count`.
    pub fn run_range(&self, arguments: A, count: u32) -> Run<'a, Vec<R>> {
        self.start(&[arguments], Some(count), roots::each_result)
    }

    fn start<T>(&self, arguments: &[A], range: Option<u32>, value: fn(Vec<u8>, usize) -> T) -> Run<'a, T> {
        let roots =
            Roots::new(&self.team.parsed, self.number, arguments.iter().map(bytemuck::bytes_of), range);
        Run::new(self.team, roots, value)
    }
}
