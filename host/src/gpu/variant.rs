//! Choosing the form of the scheduler that suits an adapter and a program.

use std::fmt;

use taskfront_shaders::layout::RUNTIME_BINDINGS;
use taskfront_shaders::{Binding, BindingKind, Program, Target, Worker};

use super::{Adapter, Capability, CompileOptions, Layer, Policy};
use crate::{Error, Result};

/// The width of a work-group that is one worker, and the commonest width of a sub-group.
const USUAL_LANES: u32 = 32;
/// The scheduler's storage buffers. Its other binding is a uniform.
const RUNTIME_STORAGE_BUFFERS: usize = RUNTIME_BINDINGS as usize - 1;

/// The form of the scheduler that a program was compiled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variant {
    /// The scopes of its queues.
    pub policy: Policy,
    /// What they synchronise with.
    pub layer: Layer,
    /// Whether the scoped layer rests on availability and visibility chains. Without them, each access to
    /// writable storage is made available or visible by itself. Always false in the portable layer.
    pub chains: bool,
    /// What owns a queue and runs a taskfront.
    pub worker: WorkerKind,
    /// The tasks in a full taskfront.
    pub lanes: u32,
}

/// What owns a queue and runs a taskfront.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WorkerKind {
    /// Each sub-group.
    Subgroup,
    /// Each work-group: on an adapter with no sub-group operations, and for a program with writable buffers
    /// in the portable layer, which has no sub-group barrier.
    Workgroup,
}

impl Variant {
    pub(super) fn new(target: &Target, adapter: &Adapter) -> Self {
        Self {
            policy: target.policy,
            layer: target.layer,
            chains: target.layer == Layer::Scoped && adapter.has(Capability::Chains),
            worker: if target.worker == Worker::Workgroup {
                WorkerKind::Workgroup
            } else {
                WorkerKind::Subgroup
            },
            lanes: target.lanes,
        }
    }
}

impl fmt::Display for WorkerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Subgroup { "subgroup" } else { "workgroup" })
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chains = if self.layer == Layer::Scoped && !self.chains { " without chains" } else { "" };
        let worker = if self.worker == WorkerKind::Subgroup { "sub-groups" } else { "work-groups" };
        write!(f, "HRF-{}, {} layer{chains}, {worker} of {} lanes", self.policy, self.layer, self.lanes)
    }
}

/// The targets to try, best first. A driver picks a sub-group's width only when it compiles the shader, which
/// is composed for one width; so there is a target for each, and the shader says whether it was right.
pub(super) fn candidates(
    adapter: &Adapter,
    limits: &wgpu::Limits,
    program: &Program,
    options: &CompileOptions,
) -> Result<Vec<Target>> {
    adapter.can_run(&program.interface())?;
    if program.is_checked() {
        return Err(Error::Unsupported("only the CPU runs a checked program".into()));
    }
    let (policy, layer) = (options.policy, options.layer.unwrap_or(adapter.layer()));
    if layer == Layer::Scoped && adapter.layer() != Layer::Scoped {
        let needs = "the scoped layer needs Vulkan 1.2 with its memory model and sub-group operations";
        return Err(Error::Unsupported(format!("{needs}, which {} does not offer", adapter.name())));
    }
    if !(1..=8).contains(&options.subgroups_per_workgroup) {
        return Err(Error::Invalid("a work-group has 1 to 8 sub-groups".into()));
    }
    let is_storage =
        |binding: &&Binding| matches!(binding.kind, BindingKind::ReadOnly | BindingKind::Writable);
    let (declared, most) =
        (program.bindings.iter().filter(is_storage).count(), limits.max_storage_buffers_per_shader_stage);
    if declared + RUNTIME_STORAGE_BUFFERS > most as usize {
        return Err(Error::Unsupported(format!(
            "the program has {declared} storage buffers and the runtime takes {RUNTIME_STORAGE_BUFFERS}, but the device allows {most} in all"
        )));
    }
    let fits = |target: &Target| {
        let invocations =
            limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
        target.lanes * target.workers_per_group() <= invocations
            && target.workgroup_bytes(program) <= limits.max_compute_workgroup_storage_size
    };

    let sizes = adapter.subgroup_sizes().filter(|_| layer == Layer::Scoped || !program.writes_storage());
    let widths = [USUAL_LANES, 64, 16, 8, 4, 128]
        .into_iter()
        .filter(|w| sizes.as_ref().is_some_and(|s| s.contains(w)));
    let largest_group = |lanes| {
        let targets = (1..=options.subgroups_per_workgroup).rev();
        targets
            .map(|per_group| Target { policy, layer, worker: Worker::Subgroup { per_group }, lanes })
            .find(fits)
    };
    let mut targets: Vec<Target> = widths.filter_map(largest_group).collect();
    if options.layer != Some(Layer::Scoped) {
        targets.push(Target {
            policy,
            layer: Layer::Portable,
            worker: Worker::Workgroup,
            lanes: USUAL_LANES,
        });
    }
    Ok(targets)
}
