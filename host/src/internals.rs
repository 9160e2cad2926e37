//! What `taskfront-check`, the benchmarks and the tests need of this crate. It is not part of the public interface.

use taskfront_shaders::{Mark, Program, Quirks, Shader, Target};

pub use crate::core::bindings::{check_size, in_order};
pub use crate::core::checkpoint::has_format_1;
pub use crate::core::cluster::thief::{LocalQueue, StealMessage, Thief};
pub use crate::core::indexed::EMPTY as NO_RECORDS;
pub use crate::core::options::Tuning;
use crate::core::panics::lock;
pub use crate::core::pending::Lender;
pub use crate::core::roots::{Roots, check_layout, find_task};
use crate::core::run_loop;
pub use crate::core::sharing::queues::Queues;
pub use crate::gpu::backend::{Backend, Completed, Memory, Words, passes};
use crate::gpu::epochs::Epochs;
use crate::gpu::geometry::{Geometry, USUAL_FRONTS};
use crate::gpu::pacing::Pacer;
pub use crate::gpu::submit::Traffic;
pub use crate::gpu::summary::seeded_header;
use crate::gpu::{Gpu, Layer, pipelines};
use crate::runtime::simulated;
use crate::{Error, Report, Result, RunOptions, Source};

/// What [`RunOptions::fuel`] has set.
pub fn fuel(options: &RunOptions) -> u32 {
    options.fuel
}

/// What has passed between the host and this `gpu` so far.
pub fn traffic(gpu: &Gpu) -> Traffic {
    *lock(&gpu.0.traffic)
}

/// A launch scaled down so that a small tree takes several epochs, hands tasks over and spills.
#[derive(Clone, Copy, Debug)]
pub struct Miniature {
    pub workgroups: u32,
    pub all_resident: bool,
    /// A queue has room for the spawns of this many taskfronts, if that takes no more bytes than this in all.
    pub fronts_of_room: u32,
    pub most_bytes: u64,
    /// A flow has room for this many entries for each lane of a worker: a power of two.
    pub flow_rows: u32,
    /// Whether two submissions are in flight.
    pub runs_ahead: bool,
    /// About the most rounds in a submission.
    pub epoch_rounds: u32,
    /// The most polls of an idle work-group.
    pub patience: u32,
    pub shortest_step: u32,
    pub longest_step: u32,
    pub popped_fronts: u32,
    pub longest_pause: u32,
}

impl Miniature {
    /// Not scaled down at all.
    pub fn as_on_hardware(workgroups: u32) -> Self {
        let Tuning { shortest_step, longest_step, popped_fronts, longest_pause, .. } =
            Tuning::default_for(false);
        Self {
            workgroups,
            all_resident: true,
            fronts_of_room: USUAL_FRONTS,
            most_bytes: 512 << 20,
            flow_rows: 2048,
            runs_ahead: true,
            epoch_rounds: 1 << 13,
            patience: u32::MAX,
            shortest_step,
            longest_step,
            popped_fronts,
            longest_pause,
        }
    }

    fn geometry(&self, program: &Program, target: &Target) -> Geometry {
        let with = |depth| Geometry::new(program, target, self.workgroups, depth);
        let deepest = (2..=self.fronts_of_room).rev().map(with).find(|one| one.bytes() <= self.most_bytes);
        let flow = self.flow_rows * target.lanes;
        deepest.unwrap_or_else(|| with(2)).with_flows(program, flow, flow)
    }

    /// The sizes of `control` and `entries`.
    pub fn buffer_words(
        &self,
        program: &Program,
        target: &Target,
        options: &RunOptions,
    ) -> Result<[usize; 2]> {
        let geometry = self.geometry(program, target);
        options.watch().check_memory(geometry.bytes())?;
        Ok(geometry.buffer_words())
    }

    fn epochs<'a, B: Backend>(
        &self,
        backend: B,
        program: &'a Program,
        target: &Target,
        fuel: u32,
    ) -> Epochs<'a, B> {
        let &Self { shortest_step, longest_step, popped_fronts, longest_pause, .. } = self;
        let tuning = Tuning {
            shortest_step,
            longest_step,
            popped_fronts,
            longest_pause,
            ..Tuning::default_for(false)
        };
        let geometry = self.geometry(program, target);
        let mut pacer = Pacer::new(&geometry, target, tuning, fuel, Quirks::default(), self.all_resident);
        pacer.shorten(self.epoch_rounds * 2 * target.lanes, self.patience);
        let mut epochs = Epochs::new(backend, program, geometry, pacer);
        epochs.runs_ahead = self.runs_ahead;
        epochs
    }

    /// Runs `roots` by the same run loop and epochs as on a GPU, and gives the `backend` back.
    pub fn run<B: Backend>(
        &self,
        backend: B,
        program: &Program,
        target: &Target,
        roots: &Roots,
        options: &RunOptions,
    ) -> (Result<Report<Vec<u8>>>, B) {
        let mut epochs = self.epochs(backend, program, target, options.fuel);
        (run_loop::wait_alone(program, roots.clone(), &to_the_end(options), &mut epochs), epochs.backend)
    }

    /// The same on so many `devices`, with these `buffers` bound. `backend` makes the one of some number, given what each of the program's
    /// variables starts with there.
    pub fn run_shared<B: Backend>(
        &self,
        (devices, backend): (usize, impl Fn(usize, Vec<Vec<u32>>) -> B),
        (program, target): (&Program, &Target),
        (roots, buffers): (&Roots, &[(String, Vec<u32>)]),
        options: &RunOptions,
    ) -> (Result<Report<Vec<u8>>>, Vec<B>) {
        let make = |number, words| self.epochs(backend(number, words), program, target, options.fuel);
        simulated::run((devices, &make), (program, roots.clone()), buffers, &to_the_end(options))
    }
}

/// Partial results could not be held to an expectation.
fn to_the_end(options: &RunOptions) -> RunOptions {
    RunOptions { keeps_partial_results: false, ..options.clone() }
}

/// A shader with marked orderings and no scheduler. It has an entry point `main`, a uniform and two storage buffers.
#[derive(Debug)]
pub struct OrderedKernel<'a> {
    gpu: &'a Gpu,
    bindings: wgpu::BindGroupLayout,
    pipeline: wgpu::ComputePipeline,
}

impl<'a> OrderedKernel<'a> {
    /// # Safety
    ///
    /// wgpu does not check this shader. Its loops must end, it must bind only one `u32` and two arrays of words at
    /// bindings 0 to 2, and `marks` must suit their functions' operations. Its work-group size is `invocations`.
    pub unsafe fn new(gpu: &'a Gpu, wgsl: String, marks: Vec<Mark>, invocations: u32) -> Result<Self> {
        if gpu.adapter().layer() != Layer::Scoped {
            return Err(Error::Unsupported(format!(
                "{} has no acquire and release: they need Vulkan's memory model",
                gpu.adapter().name()
            )));
        }
        let mut shader = Shader::marked(Source::new("kernel", wgsl), marks)?;
        shader.fit_driver(gpu.adapter().quirks())?;
        if invocations > gpu.device().limits().max_compute_workgroup_size_x {
            return Err(Error::Unsupported(format!(
                "the device has no work-groups of {invocations} invocations"
            )));
        }
        // SAFETY: the caller vouches for the loops and the bindings, and the size has just been checked.
        let module = unsafe { pipelines::scoped_module(gpu, &shader, &["main"], invocations) }?;
        gpu.checked(|| {
            let bindings = pipelines::bind_group_layout(gpu, []);
            Self { gpu, pipeline: pipelines::pipeline(gpu, &bindings, &module, "main"), bindings }
        })
    }

    /// Dispatches it once, and reads the last buffer back.
    pub fn run(&self, buffers: [&wgpu::Buffer; 3], workgroups: u32) -> Result<Vec<u32>> {
        let entries = [0, 1, 2].map(|binding| wgpu::BindGroupEntry {
            binding,
            resource: buffers[binding as usize].as_entire_binding(),
        });
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &self.bindings, entries: &entries };
        let group = self.gpu.checked(|| self.gpu.device().create_bind_group(&descriptor))?;
        let record = |pass: &mut wgpu::ComputePass| {
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &group, &[0]);
            pass.dispatch_workgroups(workgroups, 1, 1);
        };
        Ok(self.gpu.compute(record, buffers[2])?.words)
    }
}
