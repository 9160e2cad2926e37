//! The places at which tile codelets run, and what is kept about them from run to run.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::batch::Blocks;
use super::estimates::Estimates;
use super::memory::TileMemory;
use crate::cpu::sync::lock;
use crate::gpu::Gpu;
use crate::{Error, Result};

/// The host and at most one GPU, with the [buffers](Self::buffer) that move between them.
///
/// Data stays where it is from one run to the next, and so do the measured times of codelets. A machine serves one
/// run at a time. Clones share it.
#[derive(Clone)]
pub struct Machine(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub gpu: Option<Gpu>,
    pub budget: u64,
    /// Whether time on the GPU is time taken from every CPU thread.
    pub shares_cores: bool,
    /// `None` while a run has it.
    pub kept: Mutex<Option<Kept>>,
}

pub(super) struct Kept {
    pub memory: TileMemory,
    pub estimates: Estimates,
    pub blocks: Blocks,
}

/// Where a codelet runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// On one of the executor's threads.
    Cpu,
    /// On the machine's GPU.
    Gpu,
}

impl Place {
    pub(super) fn other(self) -> Self {
        if self == Self::Cpu { Self::Gpu } else { Self::Cpu }
    }
}

/// When what one place has written moves to the other. It never changes a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coherence {
    /// Lazy release consistency: when a codelet there is to read it, and only what that reads.
    #[default]
    Lazy,
    /// Eager release consistency: as the writer ends, to every copy.
    Eager,
}

/// What a [`Machine`] has done since it was built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The bytes of tiles that went from the host to the GPU.
    pub bytes_to_gpu: u64,
    /// The bytes of tiles that went from the GPU to the host.
    pub bytes_to_host: u64,
    /// The part of both that moved before the codelet that needs it was ready.
    pub bytes_prefetched: u64,
    /// The most bytes of tiles that the GPU has held at once.
    pub peak_gpu_bytes: u64,
    /// The tiles that left it for want of room.
    pub evictions: u64,
    /// The firings of codelets that ran on it.
    pub gpu_codelets: u64,
    /// The submissions that carried its dispatches and transfers.
    pub submissions: u64,
}

/// The settings of a [`Machine`].
#[derive(Clone, Debug)]
#[must_use]
pub struct MachineBuilder {
    gpu: Option<Gpu>,
    budget: u64,
    coherence: Coherence,
    has_own_cores: bool,
}

impl MachineBuilder {
    /// The GPU. With none, every codelet runs on the CPU.
    pub fn gpu<'a>(self, gpu: impl Into<Option<&'a Gpu>>) -> Self {
        Self { gpu: gpu.into().cloned(), ..self }
    }

    /// The most bytes of tiles on the GPU. Past it, those that were used longest ago are evicted.
    pub fn gpu_memory(self, bytes: u64) -> Self {
        Self { budget: bytes, ..self }
    }

    /// The protocol. The default is [`Coherence::Lazy`].
    pub fn coherence(self, coherence: Coherence) -> Self {
        Self { coherence, ..self }
    }

    /// Places codelets as for hardware, even on a software adapter.
    #[doc(hidden)]
    pub fn as_if_hardware(self) -> Self {
        Self { has_own_cores: true, ..self }
    }

    /// A machine with no buffers yet.
    pub fn build(self) -> Machine {
        let Self { gpu, budget, coherence, has_own_cores } = self;
        let shares_cores = !has_own_cores && gpu.as_ref().is_some_and(|gpu| gpu.adapter().is_software());
        let memory = TileMemory::new(budget, coherence);
        let kept = Kept { memory, estimates: Estimates::default(), blocks: Blocks::default() };
        Machine(Arc::new(Shared { gpu, budget, shares_cores, kept: Mutex::new(Some(kept)) }))
    }
}

impl Machine {
    /// The default of [`MachineBuilder::gpu_memory`]: 2 GiB.
    pub const DEFAULT_GPU_MEMORY: u64 = 2 << 30;

    /// The default settings, with no GPU.
    pub fn builder() -> MachineBuilder {
        let budget = Self::DEFAULT_GPU_MEMORY;
        MachineBuilder { gpu: None, budget, coherence: Coherence::Lazy, has_own_cores: false }
    }

    /// The machine's GPU, if it has one.
    pub fn gpu(&self) -> Option<&Gpu> {
        self.0.gpu.as_ref()
    }

    /// What the machine has moved and run so far. It fails during a run.
    pub fn traffic(&self) -> Result<Traffic> {
        self.between_runs(|kept| Ok(kept.memory.traffic))
    }

    pub(super) fn between_runs<T>(&self, work: impl FnOnce(&mut Kept) -> Result<T>) -> Result<T> {
        work(lock(&self.0.kept).as_mut().ok_or_else(in_use)?)
    }

    /// A run puts it back.
    pub(super) fn take(&self) -> Result<Kept> {
        let mut kept = lock(&self.0.kept).take().ok_or_else(in_use)?;
        kept.memory.forget_dropped_buffers().iter().for_each(|tile| kept.blocks.free(tile));
        Ok(kept)
    }
}

fn in_use() -> Error {
    Error::Invalid("the machine is in use by a run; a codelet reaches a buffer through its tiles".into())
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gpu = self.gpu().map(|gpu| gpu.adapter().name());
        f.debug_struct("Machine")
            .field("gpu", &gpu)
            .field("gpu_memory", &self.0.budget)
            .finish_non_exhaustive()
    }
}
