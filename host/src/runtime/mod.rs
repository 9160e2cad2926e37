//! The way in: a runtime has devices and compiles programs, and a program's tasks start runs.

mod future;
mod inputs;
mod program;
mod run;
pub(crate) mod simulated;
mod task;

use std::sync::{Arc, OnceLock};

pub use future::Running;
pub use program::Program;
pub use run::{BorrowingRun, Run};
pub use task::Task;

use crate::core::blocking::{self, IS_IN_A_BROWSER};
use crate::cpu::{Executor, Path};
use crate::gpu::{Adapter, CompileOptions, Gpu, GpuProgram};
use crate::{Result, Source};

/// The devices that programs run on. It picks them itself, unless you name some.
///
/// By itself it takes the best hardware GPU, and the CPU if there is none, or if that lacks a type that the program uses. A run that needs a GPU, for a texture, a
/// wgpu buffer or a GPU's option, then takes a software adapter. Devices that you name share each run:
///
/// ```
/// use taskfront::{Runtime, Source, cpu::Executor, gpu::Gpu};
///
/// let wgsl = "
///     /// @sum
///     fn leaves(count: u32) {}
///
///     /// @range
///     fn visit(depth: u32, index: u32) {
///         if depth == 0 { leaves(1); } else { spawn_visit(depth - 1, index + 2); }
///     }";
/// let runtime = Runtime::new().gpu(&Gpu::new()?).cpu(&Executor::new()?);
/// let program = runtime.compile(Source::new("visit.wgsl", wgsl))?;
/// let report = program.task::<u32, ()>("visit")?.run(12).wait()?;
/// assert_eq!(report.reduction("leaves"), Some(742_900));
/// # Ok::<(), taskfront::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Runtime {
    picks_devices: bool,
    gpus: Vec<Gpu>,
    executor: Option<Executor>,
    compile_options: Option<CompileOptions>,
    cpu_path: Option<Path>,
    rolls_back: bool,
    /// Whether its errors may be [`Error::InTask`](crate::Error::InTask).
    names_tasks: bool,
    defaults: Arc<Defaults>,
}

/// The devices that a runtime falls back on. Each is opened when it is first needed.
#[derive(Debug, Default)]
struct Defaults {
    hardware: OnceLock<Option<Adapter>>,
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
            compile_options: None,
            cpu_path: None,
            rolls_back: true,
            names_tasks: true,
            defaults: Arc::default(),
        }
    }

    /// Adds a GPU.
    pub fn gpu(mut self, gpu: &Gpu) -> Self {
        self.gpus.push(gpu.clone());
        Self { picks_devices: false, ..self }
    }

    /// Adds the CPU, as the threads of `executor`.
    pub fn cpu(self, executor: &Executor) -> Self {
        Self { picks_devices: false, executor: Some(executor.clone()), ..self }
    }

    /// How programs are compiled for GPUs: under which policy, and with which layer.
    pub fn compile_options(self, options: CompileOptions) -> Self {
        Self { compile_options: Some(options), ..self }
    }

    /// Which code the CPU runs programs with. The default is the quickest that the processor has.
    pub fn cpu_path(self, path: impl Into<Option<Path>>) -> Self {
        Self { cpu_path: path.into(), ..self }
    }

    /// Whether a run outlives a GPU that is lost or fails a self-check, as it does by default.
    ///
    /// Such a run takes [a snapshot](crate::RunOptions::checkpoint_every) from time to time. It goes back to the last
    /// one, and goes on with the GPU opened anew, or else with its other devices, or else on the CPU.
    pub fn roll_back(self, rolls_back: bool) -> Self {
        Self { rolls_back, ..self }
    }

    /// With the errors that the first release gave.
    pub(crate) fn with_released_errors(self) -> Self {
        Self { names_tasks: false, ..self }
    }

    /// Checks a program, and compiles it for the devices.
    pub fn compile(&self, source: Source) -> Result<Program> {
        blocking::wait_for(self.compile_async(source))
    }

    /// The form of [`Self::compile`] that also works in a browser. Elsewhere it blocks when it is polled.
    pub async fn compile_async(&self, source: Source) -> Result<Program> {
        let parsed = Arc::new(taskfront_shaders::Program::parse(source)?);
        // A browser cannot open its GPU later, at the moment that it is needed.
        if IS_IN_A_BROWSER && self.picks_devices && self.defaults.gpu.get().is_none() {
            let gpu = Gpu::new_async().await;
            let adapter = gpu.as_ref().ok().map(Gpu::adapter);
            _ = self.defaults.hardware.set(adapter.filter(|adapter| !adapter.is_software()).cloned());
            _ = self.defaults.gpu.set(gpu);
        }
        let program = Program::new(parsed.clone(), self.clone(), OnceLock::new());
        if self.prefers_cpu(&parsed) && program.executable().is_ok() {
            return Ok(program);
        }
        Ok(program.on(self.clone(), self.compile_for_gpus(&parsed).await?))
    }

    /// Whether it is to pick the devices, has no options for a GPU, and finds no hardware one that has the types of `program`.
    fn prefers_cpu(&self, program: &taskfront_shaders::Program) -> bool {
        let hardware = || self.defaults.hardware.get_or_init(|| Adapter::hardware().ok()).as_ref();
        let is_lacking = || {
            program.is_checked()
                || hardware().is_none_or(|adapter| adapter.can_run(&program.interface()).is_err())
        };
        self.picks_devices && self.compile_options.is_none() && is_lacking()
    }

    async fn compile_for_gpus(&self, parsed: &Arc<taskfront_shaders::Program>) -> Result<Vec<GpuProgram>> {
        let picked =
            self.picks_devices.then(|| self.defaults.gpu.get_or_init(Gpu::new).clone()).transpose()?;
        let mut compiled = Vec::new();
        for gpu in self.gpus.iter().chain(&picked) {
            compiled.push(GpuProgram::new(gpu, parsed, self.compile_options.unwrap_or_default()).await?);
        }
        Ok(compiled)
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
