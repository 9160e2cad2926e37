//! The choice of devices that follows from a workload's options.

use taskfront::cpu::{Executor, Path};
use taskfront::dynamic::Interface;
use taskfront::gpu::{Adapter, Gpu};
use taskfront::{Runtime, Source};

use crate::failure::Failure;
use crate::options::{Device, LaunchOptions, WorkloadOptions};
use crate::terminal::Terminal;

/// Where a workload runs.
pub enum Place {
    Gpu(Vec<Gpu>),
    Cpu(Executor),
    Hybrid(Vec<Gpu>, Executor),
    Serial,
}

impl Place {
    pub fn gpus(&self) -> &[Gpu] {
        if let Self::Gpu(gpus) | Self::Hybrid(gpus, _) = self { gpus } else { &[] }
    }

    pub fn executor(&self) -> Option<&Executor> {
        if let Self::Cpu(executor) | Self::Hybrid(_, executor) = self { Some(executor) } else { None }
    }

    /// Where it has the CPU, that runs WGSL by `path`, or else by its quickest. One thread alone has no vector lanes.
    pub fn runtime(&self, path: Option<Path>) -> taskfront::Result<Runtime> {
        let runtime = self.gpus().iter().fold(Runtime::without_devices(), Runtime::gpu);
        Ok(match self {
            Self::Serial => {
                runtime.cpu(&Executor::builder().threads(1).build()?).cpu_path(path.or(narrowest_path()))
            }
            _ => self.executor().into_iter().fold(runtime, Runtime::cpu).cpu_path(path),
        })
    }

    /// For a second opinion: a hardware GPU that this has not, or else the CPU.
    pub fn other(self, launch: &LaunchOptions, terminal: &Terminal) -> Result<Self, Failure> {
        // The other GPUs of a machine belong to its other ranks.
        let is_free = |adapter: &Adapter| {
            let is_taken = self.gpus().iter().any(|gpu| gpu.adapter().is_same_device(adapter));
            !(adapter.is_software() || is_taken || terminal.cluster().is_some())
        };
        Ok(match (Adapter::alike().unwrap_or_default().into_iter().find(is_free), self) {
            (Some(adapter), _) => Self::Gpu(vec![Gpu::open(adapter)?]),
            (None, Self::Cpu(executor) | Self::Hybrid(_, executor)) => Self::Cpu(executor),
            _ => Self::Cpu(launch.executor(terminal)?),
        })
    }
}

/// Scalar code, where the processor has native code at all.
pub fn narrowest_path() -> Option<Path> {
    Path::available().min_by_key(|path| path.lanes())
}

impl WorkloadOptions {
    /// The place for a built-in workload, whose serial form is plain code. `auto` takes the CPU if the GPU lacks a type of its `source`.
    pub fn choose(&self, source: impl FnOnce() -> Source, terminal: &Terminal) -> Result<Place, Failure> {
        let mut needs = self.long.flags();
        needs.extend(terminal.cluster().filter(|cluster| cluster.ranks() > 1).map(|_| "mpirun"));
        if self.device == Device::Serial && !needs.is_empty() {
            return Err(Failure::bad_input(format!(
                "--device serial has no scheduler, which {} needs",
                needs[0]
            )));
        }
        let gpu_flags = self.gpu_flags();
        if self.device != Device::Auto || !gpu_flags.is_empty() {
            return self.choose_by(&gpu_flags, terminal);
        }
        self.open(automatic_device(|| Interface::parse(source()).ok(), terminal), &[], terminal)
    }

    /// The place for a graph of tiles, of whose `own` flags each needs a GPU if it is given.
    pub fn choose_for_graph(
        &self,
        graph_flags: &[(&'static str, bool)],
        terminal: &Terminal,
    ) -> Result<Place, Failure> {
        if let Some(flag) = self.long.flags().into_iter().chain(self.long.verify.then_some("--verify")).next()
        {
            return Err(Failure::bad_input(format!("{flag} is for task trees, and this is a graph")));
        }
        let (mut flags, idle): (Vec<_>, Vec<_>) =
            self.gpu_flags().into_iter().partition(|flag| ["--adapter", "--without"].contains(flag));
        if !idle.is_empty() {
            terminal.notice(format!("only a task tree has {}: ignored", idle.join(", ")));
        }
        flags.extend(graph_flags.iter().filter_map(|&(flag, is_given)| is_given.then_some(flag)));
        let place = self.choose_by(&flags, terminal)?;
        if place.gpus().len() > 1 {
            Err(Failure::bad_input("--adapter: a graph has one GPU"))
        } else {
            Ok(place)
        }
    }

    /// The place for a program that has only its WGSL. Where `auto` finds no hardware GPU, it takes the CPU if that
    /// `suits` the program, and otherwise any adapter. It also takes the CPU if the GPU lacks one of the `program`'s types.
    pub fn choose_for_program(
        &self,
        program: &Interface,
        suits: impl FnOnce() -> bool,
        terminal: &Terminal,
    ) -> Result<Place, Failure> {
        if self.device != Device::Auto || !self.gpu_flags().is_empty() || !suits() {
            self.choose_any_adapter(terminal)
        } else {
            self.open(automatic_device(|| Some(program.clone()), terminal), &[], terminal)
        }
    }

    /// The place that the flags name, or else any adapter.
    pub fn choose_any_adapter(&self, terminal: &Terminal) -> Result<Place, Failure> {
        let gpu_flags = self.gpu_flags();
        match self.device == Device::Auto && gpu_flags.is_empty() {
            true => self.open(Device::Gpu, &[], terminal),
            false => self.choose_by(&gpu_flags, terminal),
        }
    }

    /// The CPU, for what only that has.
    pub fn choose_cpu(&self, purpose: &str, terminal: &Terminal) -> Result<Place, Failure> {
        if matches!(self.device, Device::Gpu | Device::Hybrid) {
            return Err(Failure::bad_input(format!("--device: {purpose} is for the CPU")));
        }
        self.open(
            if self.device == Device::Auto { Device::Cpu } else { self.device },
            &self.gpu_flags(),
            terminal,
        )
    }

    /// A GPU, for what only that has.
    pub fn choose_gpu(&self, purpose: &str, terminal: &Terminal) -> Result<Place, Failure> {
        if !matches!(self.device, Device::Auto | Device::Gpu | Device::Hybrid) {
            return Err(Failure::bad_input(format!("--device: {purpose} is for a GPU")));
        }
        self.open(Device::Gpu, &[], terminal)
    }

    fn choose_by(&self, gpu_flags: &[&str], terminal: &Terminal) -> Result<Place, Failure> {
        let device = match self.device {
            Device::Auto if gpu_flags.is_empty() => automatic_device(|| None, terminal),
            Device::Auto => Device::Gpu,
            device => device,
        };
        self.open(device, gpu_flags, terminal)
    }

    fn open(&self, device: Device, gpu_flags: &[&str], terminal: &Terminal) -> Result<Place, Failure> {
        let launch = &self.launch;
        if launch.threads.is_some() && matches!(device, Device::Gpu | Device::Serial) && !self.long.verify {
            terminal.notice("--threads is ignored: it is for --device cpu");
        }
        if launch.cpu_path().is_some() && device == Device::Gpu && !self.long.verify {
            terminal.notice("--cpu-path is ignored: it is for --device cpu");
        }
        if matches!(device, Device::Cpu | Device::Serial) && !gpu_flags.is_empty() {
            terminal.notice(format!("only a GPU has {}: ignored", gpu_flags.join(", ")));
        }
        Ok(match device {
            Device::Gpu => Place::Gpu(launch.adapter.open_all(terminal)?),
            Device::Hybrid => Place::Hybrid(launch.adapter.open_all(terminal)?, launch.executor(terminal)?),
            Device::Auto | Device::Cpu => Place::Cpu(launch.executor(terminal)?),
            Device::Serial => Place::Serial,
        })
    }
}

/// A hardware GPU, if there is one that has the types of any `program`.
fn automatic_device(program: impl FnOnce() -> Option<Interface>, terminal: &Terminal) -> Device {
    let reason = match Adapter::hardware()
        .map(|adapter| program().map_or(Ok(()), |program| adapter.can_run(&program)))
    {
        Ok(Ok(())) => return Device::Gpu,
        Ok(Err(lack)) => {
            terminal.notice(format!("running on the CPU: {lack}"));
            return Device::Cpu;
        }
        Err(reason) => reason,
    };
    let hint = if Adapter::best().is_ok() { " (--device gpu uses it)" } else { "" };
    terminal.notice(format!("running on the CPU: {reason}{hint}"));
    Device::Cpu
}
