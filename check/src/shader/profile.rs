//! The scheduler at a hardware GPU's size, on a model of one: what it executes, what it contends for, and how soon it
//! spreads. It finds no races, and its time is no device's.
//!
//! Every wave is resident and has its own clock, on which an operation takes 1 and an atomic operation on a buffer
//! [`LATENCY`] more. The wave that is furthest behind goes next.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use taskfront::gpu::Layer;
use taskfront::internals::{Backend, Completed, Miniature, Words};
use taskfront::{Report, Result, internals};
use taskfront_shaders::layout::{Params, SUMMED_TOTALS, Total};
use taskfront_shaders::{EntryPoint, Target, Worker};

use super::Check;
use super::device::Kernels;
use super::memory::{Listener, Memory, binding_of};
use super::wave::{Pause, Place, Wave};
use crate::Model;

const LATENCY: u64 = 100;
const LANES: u32 = 32;
const WORKERS_PER_GROUP: u32 = 4;

/// What a run has cost.
#[derive(Debug)]
pub struct Profile {
    /// As a GPU would give it, but for the times.
    pub report: Report<Vec<u8>>,
    /// The operations of every wave, but for copies and control flow, which compilers mostly remove.
    pub operations: u64,
    /// The rounds of every worker.
    pub rounds: u32,
    /// The sum over the dispatches of their slowest waves' clocks.
    pub time: u64,
    /// When each worker that ever had a task first queued one, earliest first.
    pub first_work: Vec<u64>,
    /// By word of `control`: how many lanes have read it, and how many have changed it.
    pub traffic: Vec<[u64; 2]>,
    /// A work-group's own memory.
    pub shared_bytes: u32,
}

struct Clocked<'a> {
    kernels: &'a Kernels,
    memory: Memory,
    waves: Vec<Wave>,
    operations: u64,
    time: u64,
    first_work: Vec<Option<u64>>,
    completed: VecDeque<Completed>,
}

impl Check<'_> {
    /// Runs one root on this many `workgroups` of four sub-groups of 32 lanes.
    #[doc(hidden)]
    pub fn profile<A: bytemuck::Pod>(&self, task: &str, arguments: A, workgroups: u32) -> Result<Profile> {
        let (roots, worker) =
            (self.roots(task, arguments, None)?, Worker::Subgroup { per_group: WORKERS_PER_GROUP });
        let layer = self.fixed.layer.unwrap_or(Layer::Scoped);
        let target = Target { policy: self.fixed.policy, layer, worker, lanes: LANES };
        let (kernels, run) =
            (super::runs::compile(&self.program, &target)?, Miniature::as_on_hardware(workgroups));
        let buffers = self.buffers(run.buffer_words(&self.program, &target, &self.options)?)?;
        let buffers = Vec::from_iter(buffers.into_iter().map(|(_, is_writable, words)| (is_writable, words)));
        let (size, listener) =
            (WORKERS_PER_GROUP as usize, Listener::Meter(vec![[0; 2]; buffers[1].1.len()]));
        let (shared_words, random) = (kernels[0].shared_words, fastrand::Rng::with_seed(self.seed));
        let memory = Memory::new(buffers, shared_words, workgroups as usize, size, Model::Indirect, random);
        let device = Clocked {
            kernels: &kernels,
            memory: Memory { listener, ..memory },
            waves: Vec::new(),
            operations: 0,
            time: 0,
            first_work: vec![None; workgroups as usize * size],
            completed: VecDeque::new(),
        };
        let (report, device) = run.run(device, &self.program, &target, &roots, &self.options);
        let Clocked { operations, time, first_work, memory, .. } = device;
        let rounds = memory.buffers[1][(SUMMED_TOTALS + 2 * Total::Rounds as u32) as usize];
        let (Listener::Meter(traffic), mut first_work) =
            (memory.listener, Vec::from_iter(first_work.into_iter().flatten()))
        else {
            unreachable!("it was given one")
        };
        first_work.sort_unstable();
        Ok(Profile {
            report: report?,
            operations,
            rounds,
            time,
            first_work,
            traffic,
            shared_bytes: 4 * shared_words,
        })
    }
}

impl Clocked<'_> {
    fn run_dispatch(&mut self, kernel: EntryPoint, params: &Params) {
        self.memory.buffers[0] = bytemuck::pod_collect_to_vec(&[*params]);
        let code = &self.kernels[kernel as usize];
        let (size, count) = (WORKERS_PER_GROUP as usize, self.first_work.len());
        self.waves = (0..count).map(|actor| Wave::new(code, actor, LANES as usize)).collect();
        for (number, wave) in (0..).zip(&mut self.waves) {
            let (workgroup, subgroup) = (number / WORKERS_PER_GROUP, number % WORKERS_PER_GROUP);
            wave.start(code, Place { workgroup, subgroup, subgroups: WORKERS_PER_GROUP });
        }
        // By work-group: the waves at its barrier, and when the last came.
        let (mut barriers, mut end) = (vec![(0, 0); count / size], self.time);
        let mut ready: BinaryHeap<_> = (0..count).map(|wave| Reverse((self.time, wave))).collect();
        while let Some(Reverse((before, number))) = ready.pop() {
            let (wave, group) = (&mut self.waves[number], number / size);
            let (pause, cost) = (wave.run(code, &mut self.memory), std::mem::take(&mut wave.cost));
            let now = before + cost.operations + LATENCY * cost.far_atomics;
            let has_queued = kernel == EntryPoint::Epoch && cost.furthest_store >= 4 * params.first_ring;
            self.first_work[number] = self.first_work[number].or(has_queued.then_some(now));
            (self.operations, end) = (self.operations + cost.operations, end.max(now));
            match pause {
                Pause::Yield | Pause::Trip(_) => ready.push(Reverse((now, number))),
                Pause::Barrier(..) => {
                    barriers[group] = (barriers[group].0 + 1, barriers[group].1.max(now));
                    if let (waiting, last) = barriers[group]
                        && waiting == size
                    {
                        barriers[group].0 = 0;
                        ready.extend((group * size..(group + 1) * size).map(|wave| Reverse((last, wave))));
                    }
                }
                // The host's checks find a wave that has not finished.
                Pause::Diverged(_) | Pause::Ended => {}
            }
        }
        self.time = end;
    }
}

impl Backend for Clocked<'_> {
    fn write(&mut self, memory: internals::Memory, offset: usize, words: &[u32]) -> Result<()> {
        self.memory.write(memory, offset, words);
        Ok(())
    }

    fn submit(&mut self, kernel: EntryPoint, dispatches: &[Params], reads: &[Words]) -> Result<()> {
        for (kernel, number) in internals::passes(kernel, dispatches.len()) {
            self.run_dispatch(kernel, &dispatches[number]);
        }
        let (words, took) = (self.memory.read(reads), Duration::from_millis(1));
        self.completed.push_back(Completed { words, took, device_time: None });
        Ok(())
    }

    async fn wait(&mut self) -> Result<Completed> {
        Ok(self.completed.pop_front().expect("one has been submitted"))
    }

    fn words(&self, memory: internals::Memory) -> usize {
        self.memory.buffers[binding_of(memory)].len()
    }

    fn grow(&mut self, memory: internals::Memory, words: usize) -> Result<()> {
        self.memory.grow(binding_of(memory), words);
        Ok(())
    }

    fn largest_buffer(&self) -> u64 {
        u32::MAX.into()
    }
}
