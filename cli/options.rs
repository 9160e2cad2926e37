//! The options that every workload takes, and the choice of device that follows from them.

use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, ValueEnum, value_parser};
use taskfront::{Adapter, Capability, CompileOptions, Gpu, Layer, Policy, RunOptions};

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
    /// One CPU thread, with no scheduler
    Serial,
}

#[derive(Clone, Copy, ValueEnum)]
enum PolicyName {
    Direct,
    Indirect,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Sync {
    Auto,
    Scoped,
    Portable,
}

#[derive(Clone, Copy, ValueEnum)]
enum CapabilityName {
    Chains,
    Subgroups,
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

/// How to run on a GPU, whatever the policy.
#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct LaunchOptions {
    /// The synchronisation layer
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

    /// Accepted and ignored: no device has a choice of CPU threads
    #[arg(long, short = 'T', value_name = "N", value_parser = value_parser!(u32).range(1..))]
    threads: Option<u32>,

    #[command(flatten)]
    pub launch: LaunchOptions,
}

fn size(text: &str) -> Result<u64, &'static str> {
    let bytes = text.parse().ok().map(|size: ByteSize| size.as_u64());
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a size above 0, such as 256KiB or 2GiB")
}

impl AdapterOptions {
    fn find(&self) -> taskfront::Result<Adapter> {
        let adapter = self.adapter.as_deref().map_or_else(Adapter::best, Adapter::find)?;
        Ok(self.without.iter().fold(adapter, |adapter, capability| match capability {
            CapabilityName::Chains => adapter.without(Capability::Chains),
            CapabilityName::Subgroups => adapter.without(Capability::Subgroups),
        }))
    }

    pub fn open(&self, terminal: &Terminal) -> Result<Gpu, Failure> {
        let adapter = self.find()?;
        if adapter.is_software() {
            terminal.notice(format!(
                "{} is a software adapter: its speed says nothing about a GPU's",
                adapter.name()
            ));
        }
        Ok(Gpu::open(adapter)?)
    }
}

impl LaunchOptions {
    pub fn compile_options(&self) -> CompileOptions {
        CompileOptions::default().layer(match self.sync {
            Sync::Auto => None,
            Sync::Scoped => Some(Layer::Scoped),
            Sync::Portable => Some(Layer::Portable),
        })
    }

    pub fn run_options(&self, terminal: &Terminal) -> RunOptions {
        terminal
            .run_options()
            .workgroups(self.workgroups)
            .queue_memory(self.queue_memory)
            .memory_limit(self.memory_limit.unwrap_or(RunOptions::DEFAULT_MEMORY_LIMIT))
            .timeout(self.timeout)
    }
}

impl WorkloadOptions {
    pub fn compile_options(&self) -> CompileOptions {
        self.launch.compile_options().policy(match self.policy {
            Some(PolicyName::Direct) => Policy::Direct,
            Some(PolicyName::Indirect) => Policy::Indirect,
            None => Policy::default(),
        })
    }

    /// The options given that only a GPU has.
    fn gpu_flags(&self) -> Vec<&'static str> {
        let LaunchOptions { sync, workgroups, queue_memory, adapter, .. } = &self.launch;
        let flags = [
            ("--policy", self.policy.is_some()),
            ("--sync", *sync != Sync::Auto),
            ("--workgroups", workgroups.is_some()),
            ("--queue-memory", queue_memory.is_some()),
            ("--adapter", adapter.adapter.is_some()),
            ("--without", !adapter.without.is_empty()),
        ];
        flags.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag)).collect()
    }

    fn note_threads(&self, terminal: &Terminal) {
        if self.threads.is_some() {
            terminal.notice("--threads is ignored: no device has a choice of CPU threads");
        }
    }

    /// The GPU for a workload that has no CPU form.
    pub fn open_gpu(&self, workload: &str, terminal: &Terminal) -> Result<Gpu, Failure> {
        if self.device == Device::Serial {
            return Err(Failure::new(
                Exit::BadArguments,
                format!("--device serial: `{workload}` runs only on a GPU"),
            ));
        }
        self.note_threads(terminal);
        self.launch.adapter.open(terminal)
    }

    /// The GPU to run on, or `None` for the CPU.
    pub fn choose_gpu(&self, terminal: &Terminal) -> Result<Option<Gpu>, Failure> {
        self.note_threads(terminal);
        let gpu_flags = self.gpu_flags();
        if self.device == Device::Serial {
            if !gpu_flags.is_empty() {
                terminal.notice(format!("--device serial ignores {}", gpu_flags.join(", ")));
            }
            return Ok(None);
        }
        if self.device == Device::Gpu || !gpu_flags.is_empty() {
            return self.launch.adapter.open(terminal).map(Some);
        }
        let reason = match Adapter::best() {
            Ok(adapter) if adapter.is_software() => {
                format!("the only adapter, {}, is software (--device gpu uses it)", adapter.name())
            }
            Ok(adapter) => return Ok(Some(Gpu::open(adapter)?)),
            Err(error) => error.to_string(),
        };
        terminal.notice(format!("running on the CPU: {reason}"));
        Ok(None)
    }
}
