//! Compiling a program for a GPU, and launching it.

use std::sync::{Arc, Mutex, PoisonError};

use taskfront_shaders::{
    Target,
    layout::{self, Params},
};

use super::{
    backend::{Backend, Memory},
    control::Control,
    epochs::Epochs,
    frames::Frames,
    geometry::{Geometry, Room},
    pacing::Pacer,
    pipelines::Pipelines,
    queues::Queues,
    roots::Roots,
    variant,
};
use crate::{Bindable, Error, Gpu, Layer, Policy, Report, Result, RunOptions, Source, Tuning, Variant};

/// More work-groups than any GPU runs at once.
const ROLL_CALL_WORKGROUPS: u32 = 8192;

/// How to compile a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct CompileOptions {
    pub(super) policy: Policy,
    pub(super) layer: Option<Layer>,
    pub(super) subgroups_per_workgroup: u32,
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

    /// What they synchronise with. The default is the adapter's best.
    pub fn layer(self, layer: impl Into<Option<Layer>>) -> Self {
        Self { layer: layer.into(), ..self }
    }

    /// The most workers that share a work-group queue: 1 to 8. The default is 4.
    #[doc(hidden)]
    pub fn subgroups_per_workgroup(self, count: u32) -> Self {
        Self { subgroups_per_workgroup: count, ..self }
    }
}

/// A program compiled for one GPU. It can be run any number of times, from any threads. Clones share it.
#[derive(Clone, Debug)]
pub struct Program(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    gpu: Gpu,
    parsed: taskfront_shaders::Program,
    target: Target,
    pipelines: Pipelines,
    /// The work-groups that the device runs at once.
    resident: u32,
    options: CompileOptions,
    /// The last run's buffers, for the next.
    spare_queues: Mutex<Option<Queues>>,
}

impl Gpu {
    /// Compiles a program with the default options.
    pub fn compile(&self, source: Source) -> Result<Program> {
        self.compile_with(source, CompileOptions::default())
    }

    /// Compiles a program.
    pub fn compile_with(&self, source: Source, options: CompileOptions) -> Result<Program> {
        let parsed = taskfront_shaders::Program::parse(source)?;
        for target in variant::candidates(self.adapter(), &self.device().limits(), &parsed, &options)? {
            let pipelines = Pipelines::new(self, &parsed, &target)?;
            let (gpu, parsed) = (self.clone(), parsed.clone());
            let program = Compiled {
                gpu,
                parsed,
                target,
                pipelines,
                resident: 0,
                options,
                spare_queues: Mutex::default(),
            };
            // A software adapter's threads start too unevenly to be counted, and their number is known.
            let threads = self.adapter().software_threads();
            if let Some(counted) = program.roll_call(threads.map_or(ROLL_CALL_WORKGROUPS, |_| 1))? {
                return Ok(Program(Arc::new(Compiled { resident: threads.unwrap_or(counted), ..program })));
            }
        }
        Err(Error::Unsupported(format!(
            "{} gives this program no steady sub-group width",
            self.adapter().name()
        )))
    }
}

impl Program {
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

    /// The whole shader as WGSL: the program, then the generated code, then the scheduler.
    pub fn shader_text(&self) -> &str {
        &self.0.pipelines.text
    }

    /// The same program, from this `source`, on a new device.
    pub(crate) fn reopened(&self, source: Source) -> Result<Self> {
        Gpu::open(self.gpu().adapter().clone())?.compile_with(source, self.0.options)
    }

    pub(super) fn parsed(&self) -> &taskfront_shaders::Program {
        &self.0.parsed
    }

    pub(super) fn target(&self) -> &Target {
        &self.0.target
    }

    pub(super) fn pipelines(&self) -> &Pipelines {
        &self.0.pipelines
    }

    pub(super) fn plan(&self, options: &RunOptions, can_spill: bool) -> Result<Geometry> {
        let room = Room {
            resident: self.0.resident,
            most_workgroups: self.gpu().device().limits().max_compute_workgroups_per_dimension.min(65_535),
            largest_binding: self.gpu().largest_binding(),
            can_spill,
        };
        Geometry::plan(self.parsed(), self.target(), room, options)
    }

    pub(super) fn pacer(&self, geometry: &Geometry, options: &RunOptions) -> Pacer {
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

    /// Runs `roots` with the program's `resources`, in the order of its bindings.
    pub(super) fn launch(
        &self,
        roots: &Roots,
        resources: &[&Bindable],
        options: &RunOptions,
    ) -> Result<Report<Vec<u8>>> {
        let program = self.parsed();
        self.with_epochs(program, resources, roots.result_words(program), options, |epochs| epochs.run(roots))
    }

    /// Lends `work` an epoch loop with no tasks. `parsed` is this program.
    pub(crate) fn with_epochs<'p, T>(
        &self,
        parsed: &'p taskfront_shaders::Program,
        resources: &[&Bindable],
        result_words: u64,
        options: &RunOptions,
        work: impl FnOnce(Epochs<'_, 'p>) -> Result<T>,
    ) -> Result<T> {
        let (gpu, geometry) = (self.gpu(), self.plan(options, true)?);
        let spare_queues = || self.0.spare_queues.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = spare_queues().take().filter(|queues| queues.geometry == geometry);
        let queues = spare.map_or_else(|| Queues::new(gpu, geometry)?.warmed(gpu), Ok)?;

        let (mut backend, pacer) =
            (queues.bind(gpu, self.pipelines(), resources)?, self.pacer(&geometry, options));
        let report = work(Epochs::new(&mut backend, parsed, result_words, geometry, pacer, options));
        drop(backend);
        *spare_queues() = Some(queues);
        report
    }
}

impl Compiled {
    /// Launches `workgroups` with no tasks, which wait a while for some, and counts those that ran at once.
    /// This measures the shader's own occupancy on any device, and makes a lazy driver compile it.
    /// `None` if the driver did not give the shader the sub-groups that it was composed for.
    fn roll_call(&self, workgroups: u32) -> Result<Option<u32>> {
        let geometry = Geometry::without_queues(&self.parsed, &self.target, workgroups);
        let queues = Queues::new(&self.gpu, geometry)?;
        let stand_ins = self.parsed.bindings.iter().map(|binding| Bindable::stand_in(&self.gpu, binding));
        let stand_ins = stand_ins.collect::<Result<Vec<_>>>()?;
        let stand_ins: Vec<_> = stand_ins.iter().collect();
        let mut backend = queues.bind(&self.gpu, &self.pipelines, &stand_ins)?;
        let frames = Frames::new(&self.parsed, &geometry, 1, 0);
        backend.grow_frames((frames.bytes() / 4) as usize)?;

        let mut control = Control::new(geometry, &self.parsed);
        control.words[layout::HOLDERS as usize] = 1;
        backend.write(Memory::Control, 0, &control.words)?;
        let mut params = [Params {
            epoch_number: 1,
            bulletin: layout::BULLETINS,
            workers: geometry.workers(),
            budget: u32::MAX,
            patience: 256,
            two: 2,
            roll_call: 1,
            ..Params::default()
        }];
        frames.describe(&mut params);
        control.words = backend.dispatch(&params)?.control;
        if control.has_raised(layout::FAULT_WIDTH) {
            return Ok(None);
        }
        control.check(&self.parsed, 0, 1)?;
        Ok(Some(control.word(layout::RESIDENT).max(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_roll_call_counts_running_work_groups_and_notices_a_wrong_width() {
        let gpu = Gpu::new().unwrap();
        let program =
            Arc::into_inner(gpu.compile(Source::new("t", "/// @task\nfn t() {}")).unwrap().0).unwrap();
        let most = gpu.adapter().software_threads().unwrap_or(ROLL_CALL_WORKGROUPS - 1);
        let counted = program.roll_call(4 * most).unwrap().unwrap();
        assert!((1..=most).contains(&counted), "{counted} of {most}");

        let target = Target { lanes: 2 * gpu.adapter().subgroup_sizes().unwrap().end(), ..program.target };
        let pipelines = Pipelines::new(&gpu, &program.parsed, &target).unwrap();
        assert_eq!(Compiled { target, pipelines, ..program }.roll_call(1).unwrap(), None);
    }

    /// No software driver has sub-groups this wide, but the queues' arithmetic is the same for either worker.
    #[test]
    fn workers_as_wide_as_the_widest_sub_groups_are_exact() {
        let gpu = Gpu::new().unwrap();
        let wgsl = "/// @range\nfn t(depth: u32, i: u32) { if depth > 0 { spawn_t(depth - 1, i + 2); } }";
        let mut program = gpu.compile(Source::new("t", wgsl)).unwrap();
        for lanes in [64, 128] {
            let worker = taskfront_shaders::Worker::Workgroup;
            let compiled = Arc::get_mut(&mut program.0).unwrap();
            compiled.target = Target { layer: Layer::Portable, worker, lanes, ..compiled.target };
            compiled.pipelines = Pipelines::new(&gpu, &compiled.parsed, &compiled.target).unwrap();
            // The levels' sizes are the Catalan numbers 1, 2, 5, 14, … 208,012.
            assert_eq!(program.task::<u32, ()>("t").unwrap().run(11).wait().unwrap().tasks, 290_511);
        }
    }
}
