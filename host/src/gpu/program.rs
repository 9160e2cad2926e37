//! Compiling a program for a GPU.

use std::sync::{Arc, Mutex};

use taskfront_shaders::layout::Params;
use taskfront_shaders::{EntryPoint, Program, Target, layout};

use super::backend::{Backend, Memory};
use super::frames::{Frames, LIMIT_OVER_AMPLE_POOL};
use super::geometry::{Geometry, Room};
use super::pacing::Pacer;
use super::pipelines::Pipelines;
use super::queues::{BoundQueues, Queues};
use super::summary::Summary;
use super::{Bindable, Gpu, Layer, Policy, Variant, variant};
use crate::core::blocking;
use crate::core::options::Tuning;
use crate::core::panics::lock;
use crate::{Error, Result, RunOptions};

/// More work-groups than any GPU runs at once.
const DISCOVERY_WORKGROUPS: u32 = 8192;

/// How to compile a program for a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct CompileOptions {
    pub(crate) policy: Policy,
    pub(crate) layer: Option<Layer>,
    pub(crate) subgroups_per_workgroup: u32,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self { policy: Policy::default(), layer: None, subgroups_per_workgroup: 4 }
    }
}

impl CompileOptions {
    /// The scopes of the queues. The default is [`Policy::Indirect`].
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// What the queues synchronise with. The default is the adapter's best.
    pub fn layer(self, layer: impl Into<Option<Layer>>) -> Self {
        Self { layer: layer.into(), ..self }
    }

    /// The most workers that share a work-group queue: 1 to 8. The default is 4.
    #[doc(hidden)]
    pub fn subgroups_per_workgroup(self, count: u32) -> Self {
        Self { subgroups_per_workgroup: count, ..self }
    }
}

/// A [program](crate::Program::gpus) as it has been compiled for one GPU. Clones share it.
#[derive(Clone, Debug)]
pub struct GpuProgram(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    gpu: Gpu,
    parsed: Arc<Program>,
    target: Target,
    pipelines: Arc<Pipelines>,
    /// The work-groups that the device runs at once.
    resident: u32,
    options: CompileOptions,
    /// The last run's buffers, for the next.
    spare_queues: Mutex<Option<Queues>>,
}

impl GpuProgram {
    pub(crate) async fn new(gpu: &Gpu, parsed: &Arc<Program>, options: CompileOptions) -> Result<Self> {
        for target in variant::candidates(gpu.adapter(), &gpu.device().limits(), parsed, &options)? {
            let program = Compiled {
                gpu: gpu.clone(),
                parsed: parsed.clone(),
                target,
                pipelines: Pipelines::new(gpu, parsed, &target)?.into(),
                resident: 0,
                options,
                spare_queues: Mutex::default(),
            };
            // A software adapter's threads start too unevenly to be counted, and their number is known.
            let threads = gpu.adapter().software_threads();
            let launched = threads.map_or(DISCOVERY_WORKGROUPS, |_| 1);
            if let Some(counted) = program.discover_occupancy(launched).await? {
                return Ok(Self(Arc::new(Compiled { resident: threads.unwrap_or(counted), ..program })));
            }
        }
        Err(Error::Unsupported(format!(
            "{} gives this program no steady sub-group width",
            gpu.adapter().name()
        )))
    }

    /// The GPU that it was compiled for.
    pub fn gpu(&self) -> &Gpu {
        &self.0.gpu
    }

    /// The form of the scheduler that it was compiled with.
    pub fn variant(&self) -> Variant {
        Variant::new(&self.0.target, self.gpu().adapter())
    }

    /// The scheduler's default parameters on this adapter.
    #[doc(hidden)]
    pub fn tuning(&self) -> Tuning {
        Tuning::default_for(self.gpu().adapter().is_software())
    }

    /// The whole shader as standard WGSL: the program, then the generated code, then the scheduler.
    pub fn shader_text(&self) -> &str {
        &self.0.pipelines.text
    }

    /// This program, compiled for a new device of the same adapter.
    pub(super) async fn reopened(&self) -> Result<Self> {
        Self::new(&Gpu::open_async(self.gpu().adapter().clone()).await?, &self.0.parsed, self.0.options).await
    }

    /// Another program, compiled for the same GPU with the same options.
    pub(crate) fn for_program(&self, parsed: &Arc<Program>) -> Result<Self> {
        blocking::wait_for(Self::new(self.gpu(), parsed, self.0.options))
    }

    pub(crate) fn parsed(&self) -> &Program {
        &self.0.parsed
    }

    pub(crate) fn target(&self) -> &Target {
        &self.0.target
    }

    pub(crate) fn pipelines(&self) -> &Pipelines {
        &self.0.pipelines
    }

    /// Also gives a warning, if the launch has had to shrink.
    pub(crate) fn plan(&self, options: &RunOptions, can_spill: bool) -> Result<(Geometry, Option<String>)> {
        let room = Room {
            resident: self.0.resident,
            most_workgroups: self.gpu().device().limits().max_compute_workgroups_per_dimension.min(65_535),
            largest_binding: self.gpu().largest_binding(),
            can_spill,
        };
        Geometry::plan(self.parsed(), self.target(), room, options)
    }

    pub(crate) fn pacer(&self, geometry: &Geometry, options: &RunOptions) -> Pacer {
        let (tuning, quirks) =
            (options.tuning.unwrap_or_else(|| self.tuning()), self.gpu().adapter().quirks());
        Pacer::new(
            geometry,
            self.target(),
            tuning,
            options.fuel,
            quirks,
            geometry.workgroups <= self.0.resident,
        )
    }

    /// Queues of this `geometry`, bound together with the program's `resources`. They are the last run's if those suit, and
    /// so are the frames, unless they would take much of the memory `limit`.
    pub(super) async fn queues(
        &self,
        geometry: &Geometry,
        resources: Vec<Bindable>,
        limit: u64,
    ) -> Result<BoundQueues> {
        let (gpu, spare) =
            (self.gpu(), lock(&self.0.spare_queues).take().filter(|queues| queues.geometry == *geometry));
        let queues = match spare {
            Some(queues) => queues,
            None => Queues::new(gpu, geometry.clone())?.warmed(gpu).await?,
        };
        queues.with_frames_within(gpu, limit / LIMIT_OVER_AMPLE_POOL)?.bind(gpu, &self.0.pipelines, resources)
    }

    /// Keeps `queues` for the next run, and their frames on the same terms.
    pub(super) fn recycle(&self, queues: Queues, limit: u64) {
        let kept = queues.with_frames_within(self.gpu(), limit / LIMIT_OVER_AMPLE_POOL);
        *lock(&self.0.spare_queues) = kept.and_then(|queues| queues.reset(self.gpu())).ok();
    }
}

impl Compiled {
    /// Launches `workgroups` with no tasks, which wait a while for some, and counts those that ran at once.
    /// This measures the shader's own occupancy on any device, and makes a lazy driver compile it.
    /// `None` if the driver did not give the shader the sub-groups that it was composed for.
    async fn discover_occupancy(&self, workgroups: u32) -> Result<Option<u32>> {
        let geometry = Geometry::new(&self.parsed, &self.target, workgroups, 0);
        let queues = Queues::new(&self.gpu, geometry.clone())?;
        let stand_ins = self.parsed.bindings.iter().map(|binding| Bindable::stand_in(&self.gpu, binding));
        let mut backend = queues.bind(&self.gpu, &self.pipelines, stand_ins.collect::<Result<_>>()?)?;
        let frames = Frames::new(&self.parsed, &geometry, 1, 0);
        backend.grow(Memory::Frames, (frames.bytes() / 4) as usize)?;

        let mut params = [Params {
            epoch_number: 1,
            dispatch: 1,
            budget: u32::MAX,
            patience: 256,
            discover_occupancy: 1,
            ..geometry.params()
        }];
        frames.describe(&mut params);
        backend.submit(EntryPoint::Epoch, &params, &[(Memory::Control, 0..geometry.summary_words())])?;
        let summary = Summary::new(backend.wait().await?.words);
        if summary.has_raised(layout::FAULT_WIDTH) {
            return Ok(None);
        }
        summary.check(&self.parsed, 0)?;
        Ok(Some(summary.word(layout::RESIDENT).max(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Source;
    use crate::core::roots::Roots;
    use crate::core::run_loop;
    use crate::gpu::GpuDevice;

    fn compile(gpu: &Gpu, wgsl: &'static str) -> GpuProgram {
        let parsed = Program::parse(Source::new("t", wgsl)).unwrap().into();
        blocking::wait_for(GpuProgram::new(gpu, &parsed, CompileOptions::default())).unwrap()
    }

    #[test]
    fn occupancy_discovery_counts_running_work_groups_and_notices_a_wrong_width() {
        let gpu = Gpu::new().unwrap();
        let program = Arc::into_inner(compile(&gpu, "/// @task\nfn t() {}").0).unwrap();
        let most = gpu.adapter().software_threads().unwrap_or(DISCOVERY_WORKGROUPS - 1);
        let counted = blocking::wait_for(program.discover_occupancy(4 * most)).unwrap().unwrap();
        assert!((1..=most).contains(&counted), "{counted} of {most}");

        let target = Target { lanes: 2 * gpu.adapter().subgroup_sizes().unwrap().end(), ..program.target };
        let pipelines = Pipelines::new(&gpu, &program.parsed, &target).unwrap().into();
        let too_wide = Compiled { target, pipelines, ..program };
        assert_eq!(blocking::wait_for(too_wide.discover_occupancy(1)).unwrap(), None);
    }

    /// No software driver has sub-groups this wide, but the queues' arithmetic is the same for either worker.
    #[test]
    fn workers_as_wide_as_the_widest_sub_groups_are_exact() {
        let gpu = Gpu::new().unwrap();
        let wgsl = "/// @range\nfn t(depth: u32, i: u32) { if depth > 0 { spawn_t(depth - 1, i + 2); } }";
        let mut program = compile(&gpu, wgsl);
        for lanes in [64, 128] {
            let worker = taskfront_shaders::Worker::Workgroup;
            let compiled = Arc::get_mut(&mut program.0).unwrap();
            compiled.target = Target { layer: Layer::Portable, worker, lanes, ..compiled.target };
            compiled.pipelines = Pipelines::new(&gpu, &compiled.parsed, &compiled.target).unwrap().into();
            let parsed = program.parsed();
            let roots = Roots::new(parsed, 0, [&11_u32.to_ne_bytes()[..]].into_iter(), None).unwrap();
            let mut device = GpuDevice::new(&program, parsed, &|_, _, _| Ok((Vec::new(), false)));
            // The levels' sizes are the Catalan numbers 1, 2, 5, 14, … 208,012.
            assert_eq!(
                run_loop::wait_alone(parsed, roots, &RunOptions::default(), &mut device).unwrap().tasks,
                290_511
            );
        }
    }
}
