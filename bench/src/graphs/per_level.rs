//! The rival: a breadth-first search with one dispatch for each level, batched.

use std::time::Instant;

use taskfront::gpu::{Capability, Gpu, wgpu};
use taskfront_kernels::graphs::{Distances, Paths};
use taskfront_kernels::{Error, PlainShader, Result};
use taskfront_measure::Timing;

use crate::per_level::{CYCLE, MOST_CYCLES, level_buffers, record_levels};

pub struct PerLevel<'a> {
    kernel: PlainShader,
    paths: &'a Paths,
    graph: [wgpu::Buffer; 2],
    levels: [wgpu::Buffer; 3],
    frontiers: [wgpu::Buffer; 2],
}

impl<'a> PerLevel<'a> {
    /// `resident` is how many work-groups of 64 fill the device.
    pub fn new(gpu: &Gpu, paths: &'a Paths, resident: u32, shares_long_rows: bool) -> Result<Self> {
        if !gpu.adapter().has(Capability::Subgroups) {
            return Err(Error::Limit("it needs sub-group operations".into()));
        }
        let constants =
            format!("const SHARES_LONG_ROWS = {shares_long_rows};\nconst RESIDENT = {resident}u;");
        let buffers = paths.buffers();
        let [offsets, targets] = [1, 2].map(|place| gpu.buffer(&buffers[place].1));
        let frontier = || gpu.zeroed_buffer(4 * u64::from(paths.graph().vertices()));
        Ok(Self {
            kernel: PlainShader::new(gpu, &[include_str!("per_level.wgsl"), &constants].concat()),
            paths,
            graph: [offsets?, targets?],
            levels: level_buffers(gpu),
            frontiers: [frontier()?, frontier()?],
        })
    }

    /// Searches once, and checks the answer.
    pub fn run(&self, expected: &Distances) -> Result<Timing> {
        let (Self { kernel, graph, levels, frontiers, .. }, gpu) = (self, self.kernel.gpu());
        let ((_, depths), ([source, _], _)) = (self.paths.buffers().remove(3), self.paths.roots());
        let (depths, last_size) = (gpu.buffer(&depths)?, gpu.zeroed_buffer(4)?);
        let common = kernel.bind(0, &[&graph[0], &graph[1], &depths, &last_size]);
        let per_level: [_; CYCLE] = std::array::from_fn(|n| {
            let [level, next, after] = [n, n + 1, n + 2].map(|n| &levels[n % 3]);
            kernel.bind(1, &[level, next, after, &frontiers[n % 2], &frontiers[(n + 1) % 2]])
        });
        for (buffer, words) in
            [(&levels[0], &[1, 1, 1, 1, 0][..]), (&levels[1], &[1, 1, 1, 0, 0]), (&frontiers[0], &[source])]
        {
            gpu.queue().write_buffer(buffer, 0, bytemuck::cast_slice(words));
        }
        gpu.read::<u32>(&last_size)?;

        let (started, mut cycles) = (Instant::now(), 1);
        while gpu
            .compute(|pass| record_levels(pass, kernel, &common, &per_level, levels, cycles), &last_size)?
            .words
            != [0]
        {
            cycles = (2 * cycles).min(MOST_CYCLES);
        }
        let timing = Timing { work: expected.relaxed, elapsed: started.elapsed(), device_time: None };
        (gpu.read::<u32>(&depths)? == expected.of)
            .then_some(timing)
            .ok_or(Error::WrongAnswer("a depth is wrong".into()))
    }
}
