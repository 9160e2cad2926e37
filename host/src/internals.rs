//! What `taskfront-check`, the benchmarks and the tests need of this crate. It is not part of the public interface.

use std::time::Duration;

use taskfront_shaders::{Mark, Program, Quirks, Shader, Target};

pub use crate::core::bindings::{check_size, in_order};
pub use crate::core::cluster::thief::{LocalQueue, StealMessage, Thief};
pub use crate::core::options::Tuning;
pub use crate::core::roots::{Roots, check_layout, find_task};
use crate::core::run_loop;
pub use crate::gpu::backend::{Backend, Dispatched, Memory};
pub use crate::gpu::control::seeded_header;
use crate::gpu::epochs::Epochs;
use crate::gpu::geometry::{Geometry, USUAL_FRONTS};
use crate::gpu::pacing::Pacer;
use crate::gpu::{Gpu, Layer, pipelines};
use crate::{Error, Report, Result, RunOptions, Source};

/// What [`RunOptions::fuel`] has set.
pub fn fuel(options: &RunOptions) -> u32 {
    options.fuel
}

/// A launch scaled down so that a small tree takes several epochs, hands tasks over and spills.
#[derive(Clone, Copy, Debug)]
pub struct Miniature {
    pub workgroups: u32,
    pub all_resident: bool,
    /// A queue has room for the spawns of this many taskfronts, if that takes no more bytes than this in all.
    pub fronts_of_room: u32,
    pub most_bytes: u64,
    /// About the most rounds in a submission.
    pub epoch_rounds: u32,
    /// The most polls of an idle work-group.
    pub patience: u32,
    pub shortest_step: u32,
    pub longest_step: u32,
    pub popped_fronts: u32,
}

impl Miniature {
    /// Not scaled down at all.
    pub fn as_on_hardware(workgroups: u32) -> Self {
        let Tuning { shortest_step, longest_step, popped_fronts, .. } = Tuning::default_for(false);
        let (fronts_of_room, most_bytes, epoch_rounds, patience) =
            (USUAL_FRONTS, 512 << 20, 1 << 13, u32::MAX);
        let all_resident = true;
        Self {
            workgroups,
            all_resident,
            fronts_of_room,
            most_bytes,
            epoch_rounds,
            patience,
            shortest_step,
            longest_step,
            popped_fronts,
        }
    }

    fn geometry(&self, program: &Program, target: &Target) -> Geometry {
        let geometry = Geometry::without_queues(program, target, self.workgroups);
        let with =
            |fronts: u32| Geometry { capacity: (fronts * geometry.front).next_power_of_two(), ..geometry };
        (2..=self.fronts_of_room)
            .rev()
            .map(with)
            .find(|candidate| candidate.bytes() <= self.most_bytes)
            .unwrap_or(with(2))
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
        Ok([geometry.control_words(), geometry.entries_words()])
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
        let (&Self { shortest_step, longest_step, popped_fronts, .. }, epoch) =
            (self, Duration::from_millis(25));
        let (geometry, tuning) = (
            self.geometry(program, target),
            Tuning { shortest_step, longest_step, popped_fronts, kept_fronts: 1, epoch },
        );
        let mut pacer =
            Pacer::new(&geometry, target, tuning, options.fuel, Quirks::default(), self.all_resident);
        pacer.shorten(self.epoch_rounds * 2 * target.lanes, self.patience);
        // Partial results could not be held to an expectation.
        let options = RunOptions { keeps_partial_results: false, ..options.clone() };
        let mut epochs = Epochs::new(backend, program, geometry, pacer);
        (run_loop::wait_alone(program, roots.clone(), &options, &mut epochs), epochs.backend)
    }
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
