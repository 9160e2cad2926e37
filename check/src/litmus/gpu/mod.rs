//! Runs a test many times on a GPU, with the orderings that the scheduler's SPIR-V pass gives.

mod wgsl;

use std::collections::{BTreeMap, BTreeSet};

use taskfront::RunOptions;
use taskfront::gpu::Gpu;
use taskfront::internals::OrderedKernel;

use self::wgsl::is_atomic;
use super::program::{Observed, Op, Program};
use super::scopes::{Level, Threads, members};
use super::{Outcome, Result, Test};

/// The work-groups that play each of the test's, in one dispatch.
const BATCHES: u32 = 256;

/// What a GPU did with a test.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Observations {
    /// How often it gave each outcome.
    pub counts: BTreeMap<Outcome, u64>,
    /// The runs in which a loop gave up after 1,000 trips, since a GPU need not run the thread that it waits for.
    pub unfinished: u64,
}

impl Test {
    /// Runs it `runs` times on `gpu`, within the timeout and cancel handle of `options`.
    ///
    /// Vulkan has no `seq_cst`, so that becomes an acquire or release after a fence. A declared scope becomes the
    /// narrowest real one that holds its threads, local memory is in storage, and a fence orders both memories.
    pub fn observe(&self, gpu: &Gpu, runs: u64, options: &RunOptions) -> Result<Observations> {
        let (program, watch) = (&self.program, options.watch());
        let refusal =
            |what: &str| taskfront::Error::Unsupported(format!("a GPU cannot run this test: {what}"));
        let widths =
            gpu.adapter().subgroup_sizes().ok_or_else(|| refusal("it has no sub-group operations"))?;
        let positions = positions(program);
        let [workgroups, subgroups, sharers] =
            [0, 1, 2].map(|axis| 1 + positions.iter().map(|position| position[axis]).max().unwrap_or(0));
        let barriers = |op: &&Op| matches!(op, Op::Barrier { .. });
        if program.threads.iter().any(|thread| thread.place.device != program.threads[0].place.device) {
            return Err(refusal("it has several devices").into());
        } else if self.can_hang()?
            || program
                .ops()
                .any(|op| matches!(op, Op::Barrier { scope, .. } if program.level(*scope) < Level::Workgroup))
        {
            return Err(refusal("it has a sub-group barrier, or one that a thread may not reach").into());
        } else if sharers > *widths.start() {
            return Err(refusal(&format!("a sub-group may have only {} lanes", widths.start())).into());
        }

        let (batch, invocations) = (widths.start() / sharers, subgroups * widths.end());
        let constants = [
            ("WORKGROUPS", workgroups),
            ("SUBGROUPS", subgroups),
            ("SHARERS", sharers),
            ("BATCH", batch),
            ("BATCHES", BATCHES),
            ("INSTANCES", batch * BATCHES),
            ("INVOCATIONS", invocations),
            // A loop may pass a barrier a few times.
            ("PHASES", 1 + 4 * program.ops().filter(barriers).count() as u32),
        ];
        let (wgsl, marks) = wgsl::shader(program, &constants, &positions);
        #[expect(unsafe_code)]
        // SAFETY: `frame.wgsl` declares just those bindings and gives up each loop after 1,000 trips, and `wgsl::shader`
        // writes each marked function with an operation that suits its order.
        let kernel = unsafe { OrderedKernel::new(gpu, wgsl, marks, invocations) }?;

        let instances = (batch * BATCHES) as usize;
        let (first_register, first_flag) =
            (program.initial.len(), program.initial.len() + program.registers.len());
        let mut initial: Vec<_> = program.initial.iter().flat_map(|&value| vec![value; instances]).collect();
        initial.resize((first_flag + program.threads.len()) * instances, 0);
        let (mut counts, mut unfinished) = (BTreeMap::<Vec<i32>, u64>::new(), 0);
        for (round, done) in (0..runs).step_by(instances).enumerate() {
            watch.check(done)?;
            let buffers = [gpu.buffer(&[round as u32; 4])?, gpu.buffer(&initial)?, gpu.buffer(&initial)?];
            let words: Vec<i32> = bytemuck::cast_vec(kernel.run(buffers.each_ref(), workgroups * BATCHES)?);
            let atomics: Vec<i32> = gpu.read(&buffers[1])?;
            for instance in 0..instances.min((runs - done) as usize) {
                let value = |&observed: &Observed| match observed {
                    Observed::Register(register) => words[(first_register + register) * instances + instance],
                    Observed::Location(at) if is_atomic(program, at) => atomics[at * instances + instance],
                    Observed::Location(at) => words[at * instances + instance],
                };
                match words[first_flag * instances + instance..]
                    .iter()
                    .step_by(instances)
                    .all(|&ended| ended == 1)
                {
                    true => *counts.entry(program.observed.iter().map(value).collect()).or_default() += 1,
                    false => unfinished += 1,
                }
            }
        }
        let counts = counts.into_iter().map(|(values, count)| (self.outcome(&values), count)).collect();
        Ok(Observations { counts, unfinished })
    }
}

/// Each thread's work-group, its sub-group in that, and its place in that, each counted densely.
fn positions(program: &Program) -> Vec<[u32; 3]> {
    let rank = |group: Threads, within: Threads, level: usize| {
        let groups: BTreeSet<_> = members(within).map(|thread| program.neighbours(thread)[level]).collect();
        groups.range(..group).count() as u32
    };
    let position = |thread: usize| {
        let ([subgroup, workgroup], all) = (program.neighbours(thread), (1 << program.threads.len()) - 1);
        [rank(workgroup, all, 1), rank(subgroup, workgroup, 0), (subgroup & ((1 << thread) - 1)).count_ones()]
    };
    (0..program.threads.len()).map(position).collect()
}
