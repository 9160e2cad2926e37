//! The way in: a runtime has devices and compiles programs, and a program's tasks start runs.

mod future;
mod inputs;
mod program;
mod run;
mod task;

use std::sync::{Arc, OnceLock};

pub use future::Running;
pub use program::Program;
pub use run::{BorrowingRun, Run};
pub use task::Task;

use crate::cpu::Executor;
use crate::gpu::{Adapter, CompileOptions, Gpu, GpuProgram};
use crate::{Result, Source};

/// The devices that programs run on. It picks them itself, unless you name some.
///
/// By itself it takes the best hardware GPU. On a machine with none it takes the CPU for a run that has a
/// [CPU form](Run::cpu_form), and a software adapter for any other. Devices that you name share each run:
///
/// ```
/// use taskfront::{
///     Runtime, Source,
///     cpu::{Executor, Reduction, Spawner, TaskTree},
///     gpu::Gpu,
/// };
///
/// let wgsl = "
///     /// @sum
///     fn leaves(count: u32) {}
///
///     /// @range
///     fn visit(depth: u32, index: u32) {
///         if depth == 0 { leaves(1); } else { spawn_visit(depth - 1, index + 2); }
///     }";
///
/// struct Visit;
///
/// impl TaskTree for Visit {
///     type Arguments = u32;
///     type Value = ();
///     const REDUCTIONS: &[Reduction] = &[Reduction::Sum("leaves")];
///
///     fn task(&self, depth: u32, index: u32, spawner: &mut Spawner<Self>) {
///         if depth == 0 { spawner.reduce("leaves", 1) } else { spawner.spawn_range(depth - 1, index + 2) }
///     }
/// }
///
/// let runtime = Runtime::new().gpu(&Gpu::new()?).cpu(&Executor::new()?);
/// let program = runtime.compile(Source::new("visit.wgsl", wgsl))?;
/// let report = program.task::<u32, ()>("visit")?.run(12).cpu_form(&Visit).wait()?;
/// assert_eq!(report.reduction("leaves"), Some(742_900));
/// # Ok::<(), taskfront::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Runtime {
    picks_devices: bool,
    gpus: Vec<Gpu>,
    executor: Option<Executor>,
    compile_options: CompileOptions,
    rolls_back: bool,
    defaults: Arc<Defaults>,
}

/// The devices that a runtime falls back on. Each is opened when it is first needed.
#[derive(Debug, Default)]
struct Defaults {
    has_hardware: OnceLock<bool>,
    gpu: OnceLock<Result<Gpu>>,
    executor: OnceLock<Result<Executor>>,
}

impl Runtime {
    /// A runtime that picks its devices.
    pub fn new() -> Self {
        Self { picks_devices: true, ..Self::without_devices() }
    }

    /// A runtime that has only the devices that you name, or that a run [adds](Run::device).
    pub fn without_devices() -> Self {
        Self {
            picks_devices: false,
            gpus: Vec::new(),
            executor: None,
            compile_options: CompileOptions::default(),
            rolls_back: true,
            defaults: Arc::default(),
        }
    }

    /// Adds a GPU.
    pub fn gpu(mut self, gpu: &Gpu) -> Self {
        self.gpus.push(gpu.clone());
        Self { picks_devices: false, ..self }
    }

    /// Adds the CPU, as the threads of `executor`. Each run then needs the program's [CPU form](Run::cpu_form).
    pub fn cpu(self, executor: &Executor) -> Self {
        Self { picks_devices: false, executor: Some(executor.clone()), ..self }
    }

    /// How programs are compiled for GPUs: under which policy, and with which layer.
    pub fn compile_options(self, options: CompileOptions) -> Self {
        Self { compile_options: options, ..self }
    }

    /// Whether a run outlives a GPU that is lost or fails a self-check, as it does by default.
    ///
    /// Such a run takes [a snapshot](crate::RunOptions::checkpoint_every) from time to time. It goes back to the last
    /// one, and goes on with the GPU opened anew, or else with its other devices, or else on the CPU.
    pub fn roll_back(self, rolls_back: bool) -> Self {
        Self { rolls_back, ..self }
    }

    /// Checks a program, and compiles it for the devices.
    pub fn compile(&self, source: Source) -> Result<Program> {
        let program =
            Program::new(Arc::new(taskfront_shaders::Program::parse(source)?), self.clone(), OnceLock::new());
        // A software adapter compiles slowly, and a run with a CPU form would not use it.
        if !self.prefers_cpu() {
            program.compiled_gpus()?;
        }
        Ok(program)
    }

    /// Whether it is to pick the devices, and finds no hardware GPU.
    fn prefers_cpu(&self) -> bool {
        self.picks_devices && !self.defaults.has_hardware.get_or_init(|| Adapter::hardware().is_ok())
    }

    fn compile_for_gpus(&self, parsed: &Arc<taskfront_shaders::Program>) -> Result<Vec<GpuProgram>> {
        let picked =
            self.picks_devices.then(|| self.defaults.gpu.get_or_init(Gpu::new).clone()).transpose()?;
        self.gpus
            .iter()
            .chain(&picked)
            .map(|gpu| GpuProgram::new(gpu, parsed, self.compile_options))
            .collect()
    }

    fn executor(&self) -> Result<Executor> {
        self.executor.clone().map_or_else(|| self.defaults.executor.get_or_init(Executor::new).clone(), Ok)
    }
}

impl Default for Runtime {
    fn default() -> Self {
        Self::new()
    }
}
