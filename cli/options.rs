//! The options that every workload takes.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, ValueEnum, value_parser};
use taskfront::RunOptions;
use taskfront::cpu::{Executor, Path};
use taskfront::gpu::{Adapter, Capability, CompileOptions, Gpu, Layer, Policy};

use crate::failure::Failure;
use crate::long_runs::LongOptions;
use crate::ranks;
use crate::terminal::Terminal;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// A hardware GPU if there is one, else the CPU
    Auto,
    /// A GPU, or a software adapter if there is no other
    Gpu,
    /// The CPU's codelet executor
    Cpu,
    /// Both at once
    Hybrid,
    /// One CPU thread, one task at a time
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
enum PathName {
    Portable,
    Scalar,
    Avx2,
    Avx512,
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
    /// An index, or part of a name, from `taskfront devices`. A search can share a list of them, or `all`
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
    pub threads: Option<u32>,

    /// The code with which the CPU runs WGSL tasks [default: the quickest that it has]
    #[arg(long, value_name = "PATH")]
    cpu_path: Option<PathName>,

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
    pub device: Device,

    /// The scopes at which the GPU's queues synchronise [default: indirect]
    #[arg(long)]
    policy: Option<PolicyName>,

    /// Write a timeline for Perfetto, or a picture of it if the name ends in .svg. Give it twice for both
    #[arg(long, value_name = "FILE")]
    pub trace: Vec<PathBuf>,

    #[command(flatten)]
    pub launch: LaunchOptions,

    #[command(flatten)]
    pub long: LongOptions,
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

    fn find(&self, terminal: &Terminal) -> taskfront::Result<Vec<Adapter>> {
        let adapters = match (self.adapter.as_deref(), terminal.cluster()) {
            (None, None) => vec![Adapter::best()?],
            // The ranks of a machine take its GPUs in turn.
            (None, Some(cluster)) => {
                let mut all = Adapter::alike()?;
                vec![all.swap_remove(cluster.local_rank() as usize % all.len())]
            }
            (Some(all), _) if all.eq_ignore_ascii_case("all") => Adapter::alike()?,
            // A name may have a comma in it.
            (Some(list), _) => Adapter::find(list).map(|only| vec![only]).or_else(|_| {
                list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Adapter::find).collect()
            })?,
        };
        let lacking = |adapter: Adapter, capability: &CapabilityName| match capability {
            CapabilityName::Chains => adapter.without(Capability::Chains),
            CapabilityName::Subgroups => adapter.without(Capability::Subgroups),
            CapabilityName::F64 => adapter.without(Capability::F64),
        };
        Ok(adapters.into_iter().map(|adapter| self.without.iter().fold(adapter, lacking)).collect())
    }

    /// Whether `--adapter` names more than one. What is wrong with it is left for [`Self::open_all`] to say.
    pub fn names_several(&self, terminal: &Terminal) -> bool {
        self.adapter.is_some() && self.find(terminal).is_ok_and(|adapters| adapters.len() > 1)
    }

    pub fn open_all(&self, terminal: &Terminal) -> Result<Vec<Gpu>, Failure> {
        let adapters = self.find(terminal)?;
        if adapters.is_empty() {
            return Err(Failure::bad_input("--adapter: the list is empty"));
        }
        if let Some(name) = adapters.iter().find(|adapter| adapter.is_software()).map(Adapter::name) {
            terminal.notice(format!("{name} is a software adapter: its speed says nothing about a GPU's"));
        }
        Ok(adapters.into_iter().map(Gpu::open).collect::<Result<_, _>>()?)
    }

    pub fn open(&self, terminal: &Terminal) -> Result<Gpu, Failure> {
        let only = <[Gpu; 1]>::try_from(self.open_all(terminal)?);
        only.map(|[gpu]| gpu).map_err(|_| Failure::bad_input("--adapter: this command takes one"))
    }
}

impl LaunchOptions {
    pub fn compile_options(&self) -> CompileOptions {
        CompileOptions::default().layer(self.sync.layer())
    }

    pub fn cpu_path(&self) -> Option<Path> {
        self.cpu_path.map(|name| [Path::Portable, Path::Scalar, Path::Avx2, Path::Avx512][name as usize])
    }

    pub fn run_options(&self, terminal: &Terminal) -> RunOptions {
        terminal
            .run_options()
            .workgroups(self.workgroups)
            .queue_memory(self.queue_memory)
            .memory_limit(self.memory_limit.unwrap_or(RunOptions::DEFAULT_MEMORY_LIMIT))
            .timeout(self.timeout)
    }

    pub fn executor(&self, terminal: &Terminal) -> Result<Executor, Failure> {
        Ok(Executor::builder().threads(self.threads.or(terminal.cluster().map(ranks::threads))).build()?)
    }

    /// A GPU to compare the CPU with. There need be none, unless an option is for one.
    pub fn gpu_if_any(&self, terminal: &Terminal) -> Result<Option<Gpu>, Failure> {
        match self.adapter.find(terminal) {
            Err(error) if self.gpu_flags().is_empty() => {
                terminal.notice(format!("leaving out the GPU's rows: {error}"));
                Ok(None)
            }
            _ => self.adapter.open(terminal).map(Some),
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

    pub fn gpu_flags(&self) -> Vec<&'static str> {
        self.policy.map(|_| "--policy").into_iter().chain(self.launch.gpu_flags()).collect()
    }
}
