//! A compiled program.

use std::sync::{Arc, OnceLock};

use taskfront_cpu::{Executable, Path, Refusal};
use taskfront_shaders::{Array, Interface, Value};

use super::{Run, Runtime};
use crate::core::blocking;
use crate::core::roots::Roots;
use crate::gpu::{GpuProgram, Start};
use crate::{Error, Result};

/// A program that has been compiled for a [`Runtime`]'s devices.
///
/// A program can be run any number of times, from any threads, and also after a run has failed. Clones share it.
#[derive(Clone, Debug)]
pub struct Program(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    parsed: Arc<taskfront_shaders::Program>,
    runtime: Runtime,
    gpus: OnceLock<Result<Vec<GpuProgram>>>,
    cpu: OnceLock<Result<Executable>>,
    /// Its form for devices that each hold a part of a partitioned buffer, if it has one of those.
    partitioned: OnceLock<Option<Result<Program>>>,
}

impl Program {
    pub(super) fn new(
        parsed: Arc<taskfront_shaders::Program>,
        runtime: Runtime,
        gpus: OnceLock<Result<Vec<GpuProgram>>>,
    ) -> Self {
        Self(Arc::new(Compiled { parsed, runtime, gpus, cpu: OnceLock::new(), partitioned: OnceLock::new() }))
    }

    /// This program on another `runtime`, for whose `gpus` it has been compiled already.
    pub(crate) fn on(&self, runtime: Runtime, gpus: Vec<GpuProgram>) -> Self {
        Self::new(self.parsed().clone(), runtime, Ok(gpus).into())
    }

    /// The program's tasks, buffers, outputs and their types, by name.
    pub fn interface(&self) -> Interface {
        self.parsed().interface()
    }

    /// A run from one root of the `task` of this name, with `arguments` by their names. It is the
    /// [dynamic](crate::dynamic) form of [`Task::run`](crate::Task::run).
    pub fn call(&self, task: &str, arguments: &[(&str, Value)]) -> Run<Value> {
        let roots = Roots::named(self.parsed(), task, arguments, None);
        Run::new(self, roots.map(Start::Host), |bytes, _, result| result.shape().decode(&bytes))
    }

    /// A run from `count` roots of the `@range` task of this name, with the indices below `count`.
    pub fn call_range(&self, task: &str, arguments: &[(&str, Value)], count: u32) -> Run<Array<'static>> {
        let roots = Roots::named(self.parsed(), task, arguments, Some(count));
        Run::new(self, roots.map(Start::Host), |bytes, _, result| {
            Array::new(result.shape(), result.bytes, bytes)
        })
    }

    /// Fails, with the reason, unless several devices or ranks can share a run of the program.
    pub fn can_share(&self) -> Result<()> {
        self.parsed().sharing_obstacle().map_or(Ok(()), |obstacle| Err(Error::Invalid(obstacle)))
    }

    /// The program as it has been compiled for each GPU so far.
    pub fn gpus(&self) -> &[GpuProgram] {
        self.0.gpus.get().and_then(|gpus| gpus.as_deref().ok()).unwrap_or_default()
    }

    /// The program on its first GPU, for which it is compiled now if that was put off. It fails if it has no GPU.
    pub fn first_gpu(&self) -> Result<&GpuProgram> {
        self.compiled_gpus()?.first().ok_or_else(|| Error::Invalid("the program's runtime has no GPU".into()))
    }

    /// The code with which the CPU runs the program, for which it is compiled now if it has not been. It fails, with the
    /// reason, if only a GPU can run the program.
    pub fn cpu_path(&self) -> Result<Path> {
        self.executable().map(Executable::path)
    }

    pub(crate) fn executable(&self) -> Result<&Executable> {
        let compile = |path| Executable::new(self.parsed(), path);
        let compiled = || match self.runtime().cpu_path {
            Some(path) => compile(path),
            // A system may forbid memory that is written and then run.
            None => compile(Path::best()).or_else(|_| compile(Path::Portable)),
        };
        let explained = |refusal| match refusal {
            Refusal::Wrong(error) => Error::Compile(error),
            Refusal::Unsupported(reason) => Error::Unsupported(reason),
        };
        self.0.cpu.get_or_init(|| compiled().map_err(explained)).as_ref().map_err(Error::clone)
    }

    /// The form of it that shares a run, or that a checkpoint is of. That is itself unless it has a partitioned buffer.
    pub(super) fn shareable(&self) -> Result<Self> {
        let compile = |parsed: Result<_, _>| {
            let parsed = Arc::new(parsed?);
            let gpus = self
                .gpus()
                .iter()
                .map(|compiled| compiled.for_program(&parsed))
                .collect::<Result<Vec<_>>>()?;
            Ok(Self::new(
                parsed,
                self.runtime().clone(),
                if gpus.is_empty() { OnceLock::new() } else { Ok(gpus).into() },
            ))
        };
        self.0
            .partitioned
            .get_or_init(|| self.parsed().partitioned().map(compile))
            .clone()
            .unwrap_or_else(|| Ok(self.clone()))
    }

    pub(super) fn compiled_gpus(&self) -> Result<&[GpuProgram]> {
        self.0
            .gpus
            .get_or_init(|| blocking::wait_for(self.runtime().compile_for_gpus(self.parsed())))
            .as_deref()
            .map_err(Error::clone)
    }

    pub(crate) fn parsed(&self) -> &Arc<taskfront_shaders::Program> {
        &self.0.parsed
    }

    pub(super) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }
}
