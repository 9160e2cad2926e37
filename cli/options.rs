//! The options that every workload takes, and the choice of device that follows from them.

use std::{path::PathBuf, time::Duration};

use bytesize::ByteSize;
use clap::{Args, ValueEnum, value_parser};
use taskfront::{Adapter, Capability, CompileOptions, Gpu, Layer, Policy, RunOptions, cpu::Executor};

use crate::{
    failure::{Exit, Failure},
    terminal::Terminal,
};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Device {
    /// A hardware GPU if there is one, else the CPU
    Auto,
    /// A GPU, or a software adapter if there is no other
    Gpu,
    /// The CPU's codelet executor
    Cpu,
    /// Both at once
    Hybrid,
    /// One CPU thread, with no scheduler
    Serial,
}

/// Where a workload runs.
pub enum Place {
    Gpu(Gpu),
    Cpu(Executor),
    Hybrid(Gpu, Executor),
    Serial,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum PolicyName {
    Direct,
    Indirect,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Sync {
    Auto,
    Scoped,
    Portable,
}

#[derive(Clone, Copy, ValueEnum)]
enum CapabilityName {
    Chains,
    Subgroups,
    F64,
}

#[derive(Args)]
#[command(next_help_heading = "Adapter")]
pub struct AdapterOptions {
    /// An index, or part of a name, from `taskfront devices`
    #[arg(long)]
    adapter: Option<String>,

    /// Act as if the adapter lacked these, to try what runs on other GPUs
    #[arg(long, value_delimiter = ',', value_name = "CAPABILITY")]
    without: Vec<CapabilityName>,
}

/// How to run, whatever the device and the policy.
#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct LaunchOptions {
    /// The CPU executor's threads [default: one for each core]
    #[arg(long, short = 'T', value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(Executor::MOST_THREADS)))]
    threads: Option<u32>,

    /// The GPU's synchronisation layer
    #[arg(long, default_value = "auto")]
    sync: Sync,

    /// The launch size [default: as many as the GPU runs at once]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = value_parser!(u32).range(1..=65_535))]
    workgroups: Option<u32>,

    /// The most device memory for queues, as in 256KiB; the rest spills to the host
    #[arg(long, value_name = "SIZE", value_parser = size)]
    queue_memory: Option<u64>,

    /// The most memory for pending work altogether [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory_limit: Option<u64>,

    /// Stop a run after this long, as in 500ms, 2s or 1h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,

    #[command(flatten)]
    pub adapter: AdapterOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct WorkloadOptions {
    /// Where to run. Any option that only a GPU has turns `auto` into `gpu`
    #[arg(long, default_value = "auto")]
    device: Device,

    /// The scopes at which the GPU's queues synchronise [default: indirect]
    #[arg(long)]
    policy: Option<PolicyName>,

    /// Write a timeline for Perfetto, or a picture of it if the name ends in .svg. Give it twice for both
    #[arg(long, value_name = "FILE")]
    pub trace: Vec<PathBuf>,

    #[command(flatten)]
    pub launch: LaunchOptions,
}

pub fn size(text: &str) -> Result<u64, &'static str> {
    let bytes = text.parse().ok().map(|size: ByteSize| size.as_u64());
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a size above 0, such as 256KiB or 2GiB")
}

impl From<PolicyName> for Policy {
    fn from(name: PolicyName) -> Self {
        match name {
            PolicyName::Direct => Self::Direct,
            PolicyName::Indirect => Self::Indirect,
        }
    }
}

impl Sync {
    pub fn layer(self) -> Option<Layer> {
        match self {
            Self::Auto => None,
            Self::Scoped => Some(Layer::Scoped),
            Self::Portable => Some(Layer::Portable),
        }
    }
}

impl AdapterOptions {
    pub fn is_given(&self) -> bool {
        self.adapter.is_some() || !self.without.is_empty()
    }

    fn find(&self) -> taskfront::Result<Adapter> {
        let adapter = self.adapter.as_deref().map_or_else(Adapter::best, Adapter::find)?;
        Ok(self.without.iter().fold(adapter, |adapter, capability| match capability {
            CapabilityName::Chains => adapter.without(Capability::Chains),
            CapabilityName::Subgroups => adapter.without(Capability::Subgroups),
            CapabilityName::F64 => adapter.without(Capability::F64),
        }))
    }

    pub fn open(&self, terminal: &Terminal) -> Result<Gpu, Failure> {
        open(self.find()?, terminal)
    }
}

fn open(adapter: Adapter, terminal: &Terminal) -> Result<Gpu, Failure> {
    if adapter.is_software() {
        terminal.notice(format!(
            "{} is a software adapter: its speed says nothing about a GPU's",
            adapter.name()
        ));
    }
    Ok(Gpu::open(adapter)?)
}

impl LaunchOptions {
    pub fn compile_options(&self) -> CompileOptions {
        CompileOptions::default().layer(self.sync.layer())
    }

    pub fn run_options(&self, terminal: &Terminal) -> RunOptions {
        terminal
            .run_options()
            .workgroups(self.workgroups)
            .queue_memory(self.queue_memory)
            .memory_limit(self.memory_limit.unwrap_or(RunOptions::DEFAULT_MEMORY_LIMIT))
            .timeout(self.timeout)
    }

    pub fn executor(&self) -> Result<Executor, Failure> {
        Ok(Executor::builder().threads(self.threads).build()?)
    }

    /// A GPU to compare the CPU with. There need be none, unless an option is for one.
    pub fn gpu_if_any(&self, terminal: &Terminal) -> Result<Option<Gpu>, Failure> {
        match self.adapter.find() {
            Err(error) if self.gpu_flags().is_empty() => {
                terminal.notice(format!("leaving out the GPU's rows: {error}"));
                Ok(None)
            }
            found => open(found?, terminal).map(Some),
        }
    }

    /// The options given that only a GPU has.
    fn gpu_flags(&self) -> Vec<&'static str> {
        let flags = [
            ("--sync", self.sync != Sync::Auto),
            ("--workgroups", self.workgroups.is_some()),
            ("--queue-memory", self.queue_memory.is_some()),
            ("--adapter", self.adapter.adapter.is_some()),
            ("--without", !self.adapter.without.is_empty()),
        ];
        flags.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag)).collect()
    }
}

impl WorkloadOptions {
    pub fn compile_options(&self) -> CompileOptions {
        self.launch.compile_options().policy(self.policy.map(Policy::from).unwrap_or_default())
    }

    fn gpu_flags(&self) -> Vec<&'static str> {
        self.policy.map(|_| "--policy").into_iter().chain(self.launch.gpu_flags()).collect()
    }

    /// The place for a task tree that has every form.
    pub fn choose(&self, terminal: &Terminal) -> Result<Place, Failure> {
        self.choose_by(&self.gpu_flags(), terminal)
    }

    /// The place for a graph of tiles, of whose `own` flags each needs a GPU if it is given.
    pub fn choose_for_graph(
        &self,
        own: &[(&'static str, bool)],
        terminal: &Terminal,
    ) -> Result<Place, Failure> {
        let (mut flags, idle): (Vec<_>, Vec<_>) =
            self.gpu_flags().into_iter().partition(|flag| ["--adapter", "--without"].contains(flag));
        if !idle.is_empty() {
            terminal.notice(format!("only a task tree has {}: ignored", idle.join(", ")));
        }
        flags.extend(own.iter().filter_map(|&(flag, is_given)| is_given.then_some(flag)));
        self.choose_by(&flags, terminal)
    }

    fn choose_by(&self, gpu_flags: &[&str], terminal: &Terminal) -> Result<Place, Failure> {
        let device = match self.device {
            Device::Auto if gpu_flags.is_empty() => automatic_device(terminal),
            Device::Auto => Device::Gpu,
            device => device,
        };
        self.note_ignored(device, gpu_flags, terminal);
        Ok(match device {
            Device::Gpu => Place::Gpu(self.launch.adapter.open(terminal)?),
            Device::Hybrid => Place::Hybrid(self.launch.adapter.open(terminal)?, self.launch.executor()?),
            Device::Auto | Device::Cpu => Place::Cpu(self.launch.executor()?),
            Device::Serial => Place::Serial,
        })
    }

    /// The GPU for a workload that has no CPU form.
    pub fn open_gpu(&self, workload: &str, terminal: &Terminal) -> Result<Gpu, Failure> {
        if !matches!(self.device, Device::Auto | Device::Gpu) {
            return Err(Failure::new(
                Exit::BadArguments,
                format!("--device: `{workload}` runs only on a GPU, since it has no CPU form"),
            ));
        }
        self.note_ignored(Device::Gpu, &[], terminal);
        self.launch.adapter.open(terminal)
    }

    fn note_ignored(&self, device: Device, gpu_flags: &[&str], terminal: &Terminal) {
        if self.launch.threads.is_some() && matches!(device, Device::Gpu | Device::Serial) {
            terminal.notice("--threads is ignored: it is for --device cpu");
        }
        if matches!(device, Device::Cpu | Device::Serial) && !gpu_flags.is_empty() {
            terminal.notice(format!("only a GPU has {}: ignored", gpu_flags.join(", ")));
        }
    }
}

fn automatic_device(terminal: &Terminal) -> Device {
    let reason = match Adapter::best() {
        Ok(adapter) if adapter.is_software() => {
            format!("the only adapter, {}, is software (--device gpu uses it)", adapter.name())
        }
        Ok(_) => return Device::Gpu,
        Err(error) => error.to_string(),
    };
    terminal.notice(format!("running on the CPU: {reason}"));
    Device::Cpu
}
