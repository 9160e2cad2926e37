//! Finding adapters, and what each can do.

use std::ops::RangeInclusive;

use taskfront_shaders::{Interface, WideType};
use taskfront_shaders::{Quirks, Reconvergence};
use wgpu::{DeviceType, Features};

use super::{Layer, vulkan};
use crate::core::blocking::{self, IS_IN_A_BROWSER};
use crate::{Error, Result};

/// What to do about an adapter whose shaders may be compiled by FXC.
pub(super) const FXC_ADVICE: &str = "Direct3D seems to be using its old compiler, FXC, which is slow and has no sub-groups: \
    put dxcompiler.dll beside the program, build with the feature `static-dxc`, or choose a Vulkan adapter";

/// wgpu falls back to FXC in silence where it finds no DXC. The sign is that sub-groups, which need DXC, are missing.
fn may_use_fxc(backend: wgpu::Backend, features: Features) -> bool {
    backend == wgpu::Backend::Dx12 && !features.contains(Features::SUBGROUP)
}

/// A GPU, or a software driver that stands in for one.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub(super) raw: wgpu::Adapter,
    pub(super) info: wgpu::AdapterInfo,
    pub(super) features: Features,
    pub(super) memory_model: Option<MemoryModel>,
}

/// What comes with an adapter's Vulkan memory model.
#[derive(Clone, Copy, Debug)]
pub(super) struct MemoryModel {
    pub chains: bool,
    pub reconvergence: Option<Reconvergence>,
    /// Whether it has `robustBufferAccess2`, which wgpu then turns on.
    pub robust_buffers: bool,
}

/// Something that only some adapters have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Vulkan's availability and visibility chains, which AMD's drivers lack.
    Chains,
    /// Sub-group operations, which the scoped layer needs.
    Subgroups,
    /// `f64`, in a task or a [`Kernel`](crate::Kernel).
    F64,
}

/// For an adapter that the application has chosen, as for its surface.
impl From<wgpu::Adapter> for Adapter {
    fn from(raw: wgpu::Adapter) -> Self {
        let wanted = Features::SUBGROUP
            | Features::TIMESTAMP_QUERY
            | Features::SHADER_F64
            | Features::SHADER_F16
            | Features::SHADER_INT64
            | Features::SHADER_INT64_ATOMIC_ALL_OPS
            | Features::SHADER_FLOAT32_ATOMIC
            | Features::FLOAT32_FILTERABLE
            | Features::PASSTHROUGH_SHADERS;
        let features = raw.features() & wanted;
        let mut info = raw.get_info();
        if info.name.is_empty() {
            info.name = "the browser's GPU".into();
        }
        Self { info, features, memory_model: vulkan::memory_model(&raw), raw }
    }
}

impl Adapter {
    /// Every adapter, best first: discrete GPUs before other hardware, and software last. A browser's is not among
    /// them, since it must be awaited, as [`Gpu::new_async`](super::Gpu::new_async) does.
    pub fn all() -> Vec<Self> {
        blocking::wait_for(async { Ok(Self::all_async().await) }).unwrap_or_default()
    }

    async fn all_async() -> Vec<Self> {
        // wgpu would panic, as it has no other back end there.
        #[cfg(target_family = "wasm")]
        if !wgpu::util::is_browser_webgpu_supported().await {
            return Vec::new();
        }
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        let descriptor = descriptor.with_env();
        let backends = descriptor.backends;
        let found = wgpu::Instance::new(descriptor).enumerate_adapters(backends).await;
        let mut adapters: Vec<Self> = found.into_iter().map(Self::from).collect();
        adapters.sort_by_key(|adapter| {
            let is_discrete = adapter.info.device_type == DeviceType::DiscreteGpu;
            (adapter.is_software(), !is_discrete, adapter.layer() != Layer::Scoped, adapter.may_use_fxc())
        });
        adapters
    }

    /// The first of [`Self::all`].
    pub fn best() -> Result<Self> {
        blocking::wait_for(Self::best_async())
    }

    pub(crate) async fn best_async() -> Result<Self> {
        Self::all_async().await.into_iter().next().ok_or_else(|| {
            let advice = match IS_IN_A_BROWSER {
                true => "WebGPU is missing or turned off here",
                false => "install a Vulkan driver (on Debian, mesa-vulkan-drivers and libvulkan1)",
            };
            Error::NoAdapter(format!("no GPU adapter found; {advice}"))
        })
    }

    /// [`Self::best`], unless that is software. The CPU does more with its own cores than a software adapter can.
    pub fn hardware() -> Result<Self> {
        match Self::best()? {
            best if best.is_software() => {
                Err(Error::NoAdapter(format!("the only adapter, {}, is software", best.name())))
            }
            best => Ok(best),
        }
    }

    /// [`Self::best`] and its peers: each GPU once, by one graphics API, and software only if there is nothing else.
    pub fn alike() -> Result<Vec<Self>> {
        let mut all = Self::all();
        let best = all.first().cloned().map_or_else(Self::best, Ok)?;
        all.retain(|adapter| {
            (adapter.info.backend, adapter.is_software()) == (best.info.backend, best.is_software())
        });
        Ok(all)
    }

    /// Whether both are one piece of hardware, as far as their drivers tell.
    pub fn is_same_device(&self, other: &Self) -> bool {
        (self.name(), &self.info.device_pci_bus_id) == (other.name(), &other.info.device_pci_bus_id)
    }

    /// The adapter with this index in [`Self::all`], or else the first with this in its name, in any case.
    pub fn find(wanted: &str) -> Result<Self> {
        let mut adapters = Self::all();
        let by_index = wanted.parse().ok().filter(|&index| index < adapters.len());
        // A small number is meant as an index, though some adapter's name may have the digit in it.
        let is_name = wanted.parse::<u8>().is_err();
        let has_name =
            |adapter: &Self| is_name && adapter.name().to_lowercase().contains(&wanted.to_lowercase());
        if let Some(index) = by_index.or_else(|| adapters.iter().position(has_name)) {
            return Ok(adapters.swap_remove(index));
        }
        let names: Vec<_> = adapters.iter().enumerate().map(|(i, a)| format!("{i}: {}", a.name())).collect();
        let found = if names.is_empty() { "none".into() } else { names.join(", ") };
        Err(Error::NoAdapter(format!("no adapter matches {wanted:?}; found {found}")))
    }

    /// This adapter as if it lacked `capability`, to try here what runs on other devices.
    #[must_use]
    pub fn without(mut self, capability: Capability) -> Self {
        match capability {
            Capability::Chains => self.memory_model.iter_mut().for_each(|model| model.chains = false),
            Capability::Subgroups => self.features.remove(Features::SUBGROUP),
            Capability::F64 => self.features.remove(Features::SHADER_F64),
        }
        self
    }

    /// Whether it has `capability`.
    pub fn has(&self, capability: Capability) -> bool {
        match capability {
            Capability::Chains => self.memory_model.is_some_and(|model| model.chains),
            Capability::Subgroups => self.features.contains(Features::SUBGROUP),
            Capability::F64 => self.features.contains(Features::SHADER_F64),
        }
    }

    /// Fails unless it has each type that a `program` uses. The error names the first that it lacks, and its line.
    pub fn can_run(&self, program: &Interface) -> Result<()> {
        let feature = |ty| match ty {
            WideType::Integer64 => Features::SHADER_INT64,
            WideType::Float64 => Features::SHADER_F64,
            WideType::Float16 => Features::SHADER_F16,
            WideType::Atomic64 => Features::SHADER_INT64_ATOMIC_ALL_OPS,
            WideType::FloatAtomic => Features::SHADER_FLOAT32_ATOMIC,
            WideType::Float64Function => Features::all(),
        };
        let lacked = program.wide_types.iter().find(|(ty, _)| !self.features.contains(feature(*ty)));
        lacked.map_or(Ok(()), |(_, refusal)| Err(Error::Unsupported(refusal.to_string())))
    }

    /// The name that its driver gives it.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// The adapter's graphics API, and its driver's name and version.
    pub fn driver(&self) -> String {
        format!("{:?}, {} {}", self.info.backend, self.info.driver, self.info.driver_info).trim_end().into()
    }

    /// Whether it runs on the CPU. Its speed then says nothing about a GPU's.
    pub fn is_software(&self) -> bool {
        self.info.device_type == DeviceType::Cpu
    }

    /// The best synchronisation layer that it can run.
    pub fn layer(&self) -> Layer {
        let needed = Features::SUBGROUP | Features::PASSTHROUGH_SHADERS;
        if self.memory_model.is_some() && self.features.contains(needed) {
            Layer::Scoped
        } else {
            Layer::Portable
        }
    }

    /// The widths that its sub-groups may have, if it has sub-group operations.
    pub fn subgroup_sizes(&self) -> Option<RangeInclusive<u32>> {
        self.has(Capability::Subgroups).then_some(self.info.subgroup_min_size..=self.info.subgroup_max_size)
    }

    pub(super) fn may_use_fxc(&self) -> bool {
        may_use_fxc(self.info.backend, self.raw.features())
    }

    /// Adds advice to an `error` of the driver's compiler, if that may be FXC.
    pub(super) fn explain_compiler(&self, error: Error) -> Error {
        match error {
            Error::Device(problem) if self.may_use_fxc() => Error::Device(format!("{problem}; {FXC_ADVICE}")),
            other => other,
        }
    }

    pub(crate) fn quirks(&self) -> Quirks {
        Quirks::of_driver(&self.info.driver, &self.info.driver_info)
    }

    /// How many work-groups a software adapter runs at once: one on each of its threads.
    pub(super) fn software_threads(&self) -> Option<u32> {
        let chosen = std::env::var("LP_NUM_THREADS").ok().and_then(|threads| threads.parse().ok());
        self.is_software().then(|| chosen.unwrap_or_else(blocking::cores).max(1))
    }
}
