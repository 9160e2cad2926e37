//! The tasks on a GPU: under the scheduler, or as a plain dispatch each.

use std::time::Duration;

use taskfront::gpu::{CompileOptions, Gpu};
use taskfront::{Program, RunOptions, Source};
use web_time::Instant;

use super::{Work, checked};
use crate::plain_shader::PlainShader;
use crate::{Result, reduction};

/// As in `dispatch.wgsl`.
const WORKGROUP_SIZE: u32 = 128;
const CHECKSUMS: usize = 4096;
/// The most steps for one invocation of a dispatch.
const CHAIN: u32 = 256;
const DISPATCHES_PER_SUBMISSION: u32 = 1024;

/// Runs each task on one lane, under the scheduler.
#[derive(Debug)]
pub struct GpuTasks(Program);

impl GpuTasks {
    /// Compiles the task.
    pub fn new(gpu: &Gpu, options: CompileOptions) -> Result<Self> {
        Ok(Self(crate::compile_for(gpu, Self::source(), options)?))
    }

    pub(crate) fn source() -> Source {
        Source::new("grain.wgsl", concat!(include_str!("task.wgsl"), include_str!("step.wgsl")))
    }

    /// Runs `work`, timed by the host's clock.
    pub fn run(&self, work: Work, options: &RunOptions) -> Result<Duration> {
        let report =
            self.0.task::<u32, ()>("visit")?.run(0).bind_data("work", [work]).options(options).wait()?;
        checked(reduction(&report, "checksum") as u32, work.checksum(), report.elapsed)
    }
}

/// Runs each task as a dispatch of its own, after the one before, with its steps spread over the whole GPU.
#[derive(Debug)]
pub struct Dispatches(PlainShader);

impl Dispatches {
    /// Compiles the kernel.
    pub fn new(gpu: &Gpu) -> Self {
        Self(PlainShader::new(gpu, concat!(include_str!("dispatch.wgsl"), include_str!("step.wgsl"))))
    }

    /// Runs `work`, timed by the host's clock.
    pub fn run(&self, work: Work, options: &RunOptions) -> Result<Duration> {
        let (gpu, watch) = (self.0.gpu(), options.watch());
        let chains = Work::new(work.grain.min(CHAIN), work.grain.div_ceil(CHAIN));
        let checksums = gpu.buffer(&[0_u32; CHECKSUMS])?;
        let group = self.0.bind(0, &[&gpu.buffer(&[chains])?, &checksums]);

        let (started, mut checksum) = (Instant::now(), 0);
        for done in (0..work.tasks).step_by(DISPATCHES_PER_SUBMISSION as usize) {
            watch.check(done.into())?;
            let dispatches = (work.tasks - done).min(DISPATCHES_PER_SUBMISSION);
            let computed =
                self.0.run(&group, chains.tasks.div_ceil(WORKGROUP_SIZE), dispatches, &checksums)?;
            checksum = computed.words.into_iter().fold(0, u32::wrapping_add);
        }
        checked(checksum, chains.checksum().wrapping_mul(work.tasks), started.elapsed())
    }
}
