//! The rival: a breadth-first search with one dispatch for each level, batched.

use std::time::{Duration, Instant};

use taskfront::RunOptions;
use taskfront::gpu::{Capability, Gpu, wgpu};
use taskfront_kernels::uts::{Counts, Published, Rules, node_wgsl};
use taskfront_kernels::{Error, PlainShader, Result};
use taskfront_measure::Timing;

/// Level buffers turn in threes and frontiers in twos, so the bindings repeat after this many levels.
pub(crate) const CYCLE: usize = 6;
/// The first submission has one cycle, and each has twice as many as the last, up to this.
pub(crate) const MOST_CYCLES: usize = 32;
/// The size of `Parent` in `per_level.wgsl`.
const PARENT_BYTES: u64 = 32;

/// The search, set up for one published tree.
pub struct PerLevel {
    kernel: PlainShader,
    rules: Rules,
    levels: [wgpu::Buffer; 3],
    /// Two of (nodes, parents).
    frontiers: [[wgpu::Buffer; 2]; 2],
    totals: wgpu::Buffer,
    resident: u32,
    expected: Counts,
}

impl PerLevel {
    /// `resident` is how many work-groups of 64 fill the device.
    pub fn new(gpu: &Gpu, tree: &Published, resident: u32) -> Result<Self> {
        if !gpu.adapter().has(Capability::Subgroups) {
            return Err(Error::Limit("it needs sub-group operations".into()));
        }
        if tree.counts.nodes > 1 << 30 {
            return Err(Error::Limit("the tree's levels are too large to hold".into()));
        }
        // A binomial tree is narrow. Any other may have most of its nodes in one level.
        let Counts { nodes, leaves, depth } = tree.counts;
        let share = if depth > 1000 { 16 } else { 1 };
        let limit = gpu.device().limits().max_storage_buffer_binding_size.min(1 << 30);
        let buffer =
            |bytes: u64| gpu.zeroed_buffer((bytes / share).next_multiple_of(PARENT_BYTES).min(limit));
        let frontier = || Ok::<_, Error>([buffer(4 * nodes)?, buffer(PARENT_BYTES * (nodes - leaves))?]);
        Ok(Self {
            kernel: PlainShader::new(gpu, &[include_str!("per_level.wgsl"), &node_wgsl()].concat()),
            rules: Rules::new(gpu, &tree.tree, 256)?,
            levels: level_buffers(gpu),
            frontiers: [frontier()?, frontier()?],
            totals: gpu.zeroed_buffer(24)?,
            resident,
            expected: tree.counts,
        })
    }

    /// Searches the tree once, and checks the answer.
    pub fn run(&self, options: &RunOptions) -> Result<Timing> {
        let common = self.kernel.bind(0, &[&self.rules.uniform, &self.rules.thresholds, &self.totals]);
        let per_level: [_; CYCLE] = std::array::from_fn(|n| {
            let ([nodes, parents], [next_nodes, next_parents]) =
                (&self.frontiers[n % 2], &self.frontiers[(n + 1) % 2]);
            let [level, next, after] = [n, n + 1, n + 2].map(|n| &self.levels[n % 3]);
            self.kernel.bind(1, &[level, next, after, nodes, parents, next_nodes, next_parents])
        });
        let write = |buffer, words: &[u32]| {
            self.kernel.gpu().queue().write_buffer(buffer, 0, bytemuck::cast_slice(words))
        };
        let (watch, started) = (options.watch(), Instant::now());
        write(&self.levels[0], &[1, 1, 1, 1, 0]);
        write(&self.levels[1], &[1, 1, 1, 0, 0]);
        write(&self.frontiers[0][0], &[0]);
        write(&self.frontiers[0][1], &[self.rules.root.as_slice(), &[0]].concat());
        write(&self.totals, &[0, 0, 0, 0, 0, self.resident]);

        let (mut cycles, mut device_time) = (1, Some(Duration::ZERO));
        loop {
            let record = |pass: &mut wgpu::ComputePass| {
                record_levels(pass, &self.kernel, &common, &per_level, &self.levels, cycles)
            };
            let computed = self.kernel.gpu().compute(record, &self.totals)?;
            device_time = device_time.zip(computed.device_time).map(|(before, now)| before + now);
            let [nodes, parents, levels, is_done, has_overflowed] =
                std::array::from_fn(|n| u64::from(computed.words[n]));
            if has_overflowed != 0 {
                return Err(Error::Limit("a level does not fit in a buffer".into()));
            }
            if is_done != 0 {
                let counts = Counts { nodes, depth: levels - 1, leaves: nodes - parents };
                if counts != self.expected {
                    return Err(Error::WrongAnswer(format!("found {counts}, not {}", self.expected)));
                }
                return Ok(Timing { work: nodes, elapsed: started.elapsed(), device_time });
            }
            watch.check(nodes)?;
            cycles = (2 * cycles).min(MOST_CYCLES);
        }
    }
}

/// Each holds the arguments of an indirect dispatch, and two more words.
pub(crate) fn level_buffers(gpu: &Gpu) -> [wgpu::Buffer; 3] {
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::INDIRECT | wgpu::BufferUsages::COPY_DST;
    let level = wgpu::BufferDescriptor { label: None, size: 20, usage, mapped_at_creation: false };
    [(); 3].map(|()| gpu.device().create_buffer(&level))
}

/// Records this many `cycles` of levels.
pub(crate) fn record_levels(
    pass: &mut wgpu::ComputePass,
    kernel: &PlainShader,
    common: &wgpu::BindGroup,
    per_level: &[wgpu::BindGroup; CYCLE],
    levels: &[wgpu::Buffer; 3],
    cycles: usize,
) {
    pass.set_pipeline(kernel.pipeline());
    pass.set_bind_group(0, common, &[]);
    for n in 0..cycles * CYCLE {
        pass.set_bind_group(1, &per_level[n % CYCLE], &[]);
        pass.dispatch_workgroups_indirect(&levels[n % 3], 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_baseline_is_exact_and_says_when_it_is_not() {
        let gpu = Gpu::new().unwrap();
        let run = |tree: &Published| PerLevel::new(&gpu, tree, 2)?.run(&RunOptions::default());
        let known = *Published::named("T3").unwrap();
        assert_eq!(run(&known).unwrap().work, known.counts.nodes);
        let wrong = Published { counts: Counts { depth: 1573, ..known.counts }, ..known };
        assert!(matches!(run(&wrong), Err(Error::WrongAnswer(_))));
    }
}
