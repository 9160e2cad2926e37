//! The ceiling: how fast a GPU computes UTS's hash with no tree and no scheduler.

use std::time::Duration;

use sha1::{Digest, Sha1};
use taskfront::gpu::{Gpu, wgpu};
use web_time::Instant;

use super::sha1_wgsl::sha1_wgsl;
use crate::plain_shader::PlainShader;
use crate::{Error, Result};
use taskfront_measure::Timing;

/// Hashes in each invocation's chain.
const STEPS: u32 = 2048;
/// As in `gpu_ceiling.wgsl`.
const WORKGROUP_SIZE: u32 = 128;
/// A dispatch this long makes its launch and its last wave of work-groups count for little.
const DISPATCH_TIME: Duration = Duration::from_millis(40);

/// A kernel that only hashes, with the search's own SHA-1.
#[derive(Debug)]
pub struct GpuCeiling {
    kernel: PlainShader,
    group: wgpu::BindGroup,
    result: wgpu::Buffer,
    workgroups: u32,
}

impl GpuCeiling {
    /// Compiles the kernel, and finds a launch size that fills `gpu`.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let kernel = PlainShader::new(gpu, &[include_str!("gpu_ceiling.wgsl"), &sha1_wgsl()].concat());
        let result = gpu.buffer(&[0u32; 6])?;
        let group = kernel.bind(0, &[&gpu.buffer(&[STEPS; 4])?, &result]);
        let mut ceiling = Self { kernel, group, result, workgroups: 2 };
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
        self.kernel.gpu().queue().write_buffer(&self.result, 0, &[0; 20]);
        let started = Instant::now();
        let computed = self.kernel.run(&self.group, self.workgroups, 1, &self.result)?;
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
