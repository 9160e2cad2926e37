//! The devices that a caller asks for. The process opens each once, and its programs share them.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use taskfront::cpu::Executor;
use taskfront::dynamic::Interface;
use taskfront::gpu::{Adapter, CompileOptions, Gpu, Policy};
use taskfront::{Runtime, Source};

use crate::forking::Local;
use crate::{background, errors};

/// What the caller has said, as `taskfront._devices.Devices` has checked it.
#[derive(Clone, PartialEq, Eq, Hash, FromPyObject)]
pub struct Wanted {
    device: String,
    policy: Option<String>,
    threads: Option<u32>,
    adapter: Option<String>,
}

/// The devices that a program has been given.
#[derive(Clone)]
pub struct Devices {
    pub gpu: Option<Gpu>,
    pub executor: Option<Executor>,
    pub policy: Policy,
}

/// What this process has opened.
#[derive(Default)]
struct Opened {
    executors: HashMap<Option<u32>, Executor>,
    gpus: Vec<Gpu>,
    /// The adapter that each name has found. With none, it is the best.
    adapters: HashMap<Option<String>, Adapter>,
    /// Once it has been looked for, the best hardware adapter.
    hardware: Option<Option<Adapter>>,
    /// The programs of the built-in workloads, by name.
    programs: HashMap<(Wanted, &'static str), (Devices, taskfront::Program)>,
}

struct Registry {
    opened: Option<Local<Opened>>,
    /// The process that has loaded the GPUs' drivers, if this one or a forebear has.
    drivers: Option<u32>,
}

/// It is locked only by a thread that holds the GIL throughout, so a child of `fork` never finds it locked.
static REGISTRY: Mutex<Registry> = Mutex::new(Registry { opened: None, drivers: None });

/// Gives `use_them` what the process has opened, and a function that says whether it may use the GPUs' drivers.
fn with_opened<T>(_: Python, use_them: impl FnOnce(&mut Opened, &mut dyn FnMut() -> bool) -> T) -> T {
    let Registry { opened, drivers } = &mut *REGISTRY.lock().unwrap_or_else(PoisonError::into_inner);
    opened.take_if(|opened| opened.get().is_none());
    let opened =
        opened.get_or_insert_with(|| Local::new(Opened::default())).get_mut().expect("it is this process's");
    use_them(opened, &mut || *drivers.get_or_insert(std::process::id()) == std::process::id())
}

pub const FORKED: &str = "a GPU cannot be used in a process that was forked after its parent had looked for one: \
    start it with `multiprocessing.get_context(\"spawn\")`, or say device=\"cpu\"";

impl Wanted {
    /// Opens the devices. Unless one is named, that is a hardware GPU that can run the `program`, or else the CPU.
    pub fn open(&self, py: Python, program: &Interface) -> PyResult<Devices> {
        let policy = Policy::ALL
            .into_iter()
            .find(|policy| Some(policy.to_string()) == self.policy)
            .unwrap_or_default();
        let devices = with_opened(py, |opened, has_drivers| {
            let adapter = match (&*self.device, &self.adapter) {
                ("cpu", _) => None,
                ("auto", _) if !has_drivers() => None,
                ("auto", _) => {
                    let hardware = opened.hardware.get_or_insert_with(|| Adapter::hardware().ok());
                    hardware.clone().filter(|adapter| adapter.can_run(program).is_ok())
                }
                _ if !has_drivers() => return Err(taskfront::Error::Unsupported(FORKED.into())),
                (_, name) if let Some(known) = opened.adapters.get(name) => Some(known.clone()),
                (_, name) => {
                    let found = name.as_deref().map_or_else(Adapter::best, Adapter::find)?;
                    Some(opened.adapters.entry(name.clone()).or_insert(found).clone())
                }
            };
            let gpu = adapter.map(|adapter| opened.gpu(adapter)).transpose()?;
            let executor = (gpu.is_none() || self.device == "hybrid").then(|| opened.executor(self.threads));
            Ok(Devices { gpu, executor: executor.transpose()?, policy })
        });
        devices.map_err(errors::of_runtime)
    }

    /// The devices for the built-in workload of this `name`, and its program.
    pub fn workload(
        &self,
        py: Python,
        name: &'static str,
        source: Source,
    ) -> PyResult<(Devices, taskfront::Program)> {
        let key = (self.clone(), name);
        if let Some(known) = with_opened(py, |opened, _| opened.programs.get(&key).cloned()) {
            return Ok(known);
        }
        let devices = self.open(py, &parse(py, source.clone())?)?;
        let compiled = (devices.clone(), devices.compile(py, source, false)?);
        with_opened(py, |opened, _| opened.programs.insert(key, compiled.clone()));
        Ok(compiled)
    }
}

impl Opened {
    fn gpu(&mut self, adapter: Adapter) -> taskfront::Result<Gpu> {
        if let Some(gpu) = self.gpus.iter().find(|gpu| gpu.adapter().is_same_device(&adapter)) {
            return Ok(gpu.clone());
        }
        Gpu::open(adapter).inspect(|gpu| self.gpus.push(gpu.clone()))
    }

    fn executor(&mut self, threads: Option<u32>) -> taskfront::Result<Executor> {
        if let Some(executor) = self.executors.get(&threads) {
            return Ok(executor.clone());
        }
        Executor::builder()
            .threads(threads)
            .build()
            .inspect(|executor| _ = self.executors.insert(threads, executor.clone()))
    }
}

impl Devices {
    /// Compiles `source`. The CPU's code is made now if the CPU `runs_wgsl`, so that any refusal comes at once.
    pub fn compile(&self, py: Python, source: Source, runs_wgsl: bool) -> PyResult<taskfront::Program> {
        let runtime = self
            .executor
            .iter()
            .fold(self.gpu.iter().fold(Runtime::without_devices(), Runtime::gpu), Runtime::cpu);
        let (runtime, has_cpu) =
            (runtime.compile_options(CompileOptions::default().policy(self.policy)), self.executor.is_some());
        let compile = move || {
            let program = runtime.compile(source)?;
            (has_cpu && runs_wgsl).then(|| program.cpu_path()).transpose().map(|_| program)
        };
        background::compute(py, compile)?.map_err(errors::of_runtime)
    }

    /// What `device` is for these.
    pub fn name(&self) -> &'static str {
        match (&self.gpu, &self.executor) {
            (Some(_), Some(_)) => "hybrid",
            (Some(_), None) => "gpu",
            (None, _) => "cpu",
        }
    }
}

pub fn parse(py: Python, source: Source) -> PyResult<Interface> {
    background::compute(py, || Interface::parse(source))?.map_err(|error| errors::of_runtime(error.into()))
}

/// The name and the driver of each GPU adapter, and whether it is software.
#[pyfunction]
pub fn adapters(py: Python) -> PyResult<Vec<(String, String, bool)>> {
    let adapters = with_opened(py, |_, has_drivers| has_drivers().then(Adapter::all));
    let describe = |adapter: &Adapter| (adapter.name().into(), adapter.driver(), adapter.is_software());
    Ok(adapters.ok_or_else(|| errors::no_device(FORKED))?.iter().map(describe).collect())
}
