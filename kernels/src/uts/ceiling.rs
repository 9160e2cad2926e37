//! The ceiling: how fast a GPU computes UTS's hash with no tree and no scheduler.

use std::time::{Duration, Instant};

use sha1::{Digest, Sha1};
use taskfront::{Gpu, wgpu};

use super::sha1_wgsl::sha1_wgsl;
use crate::{Error, Result, measure::Timing};

/// Hashes in each invocation's chain.
const STEPS: u32 = 2048;
/// As in `ceiling.wgsl`.
const WORKGROUP_SIZE: u32 = 128;
/// A dispatch this long makes its launch and its last wave of work-groups count for little.
const DISPATCH_TIME: Duration = Duration::from_millis(40);

/// A kernel that only hashes, with the search's own SHA-1.
#[derive(Debug)]
pub struct Ceiling {
    gpu: Gpu,
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    result: wgpu::Buffer,
    workgroups: u32,
}

impl Ceiling {
    /// Compiles the kernel, and finds a launch size that fills `gpu`.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let device = gpu.device();
        let source = wgpu::ShaderSource::Wgsl([include_str!("ceiling.wgsl"), &sha1_wgsl()].concat().into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("hash_only"),
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let (steps, result) = (gpu.buffer(&[STEPS; 4])?, gpu.buffer(&[0u32; 6])?);
        let entries = [(0, &steps), (1, &result)]
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let layout = pipeline.get_bind_group_layout(0);
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });

        let mut ceiling = Self { gpu: gpu.clone(), pipeline, group, result, workgroups: 2 };
        // The first dispatch may include the driver's compilation.
        ceiling.run()?;
        while ceiling.workgroups < 1 << 15
            && ceiling.run()?.elapsed.min(ceiling.run()?.elapsed) < DISPATCH_TIME
        {
            ceiling.workgroups *= 2;
        }
        Ok(ceiling)
    }

    /// Runs one dispatch, and checks one of its chains against the CPU.
    pub fn run(&self) -> Result<Timing> {
        self.gpu.queue().write_buffer(&self.result, 0, &[0; 20]);
        let started = Instant::now();
        let record = |pass: &mut wgpu::ComputePass| {
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &self.group, &[]);
            pass.dispatch_workgroups(self.workgroups, 1, 1);
        };
        let computed = self.gpu.compute(record, &self.result)?;
        let elapsed = started.elapsed();

        let child =
            |state: [u8; 20], index: u32| Sha1::new().chain_update(state).chain_update(index.to_be_bytes());
        let expected = (0..STEPS).fold([0; 20], |state, index| child(state, index).finalize().into());
        if !computed.words[..5].iter().flat_map(|word| word.to_be_bytes()).eq(expected) {
            return Err(Error::WrongAnswer("the GPU's SHA-1 differs from the CPU's".into()));
        }
        let hashes = u64::from(self.workgroups * WORKGROUP_SIZE) * u64::from(STEPS);
        Ok(Timing { work: hashes, elapsed, device_time: computed.device_time })
    }
}
