//! Walks a program's task graph with no scheduler, for [`TaskOrder`] to find races in the program's own buffers.

use std::collections::BTreeMap;

use taskfront::internals::Roots;
use taskfront::{Result, RunOptions, internals};
use taskfront_shaders::layout::Params;
use taskfront_shaders::lower::Code;
use taskfront_shaders::{Program, layout};

use super::memory::{Listener, Memory};
use super::task_order::{Bag, Conflict, TaskOrder};
use super::wave::{Pause, Place, Wave};

const CONTROL: usize = 1;
const ENTRIES: usize = 2;
const FRAMES: usize = 3;

enum Step {
    /// The tasks of an entry, each of which is then closed `into` that bag.
    Run {
        entry: Vec<u32>,
        into: Option<Bag>,
    },
    /// Of a `task` whose `forks` have ended. Their results are in its `frame`.
    Resume {
        continuation: Vec<u32>,
        task: Bag,
        forks: Bag,
        frame: u32,
    },
    Close {
        task: Bag,
        into: Option<Bag>,
    },
}

/// The frames and the blocks of a walk. All have the size of a block.
struct Pool {
    words: usize,
    free: Vec<u32>,
}

impl Pool {
    fn take(&mut self, frames: &mut Vec<u32>) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            frames.resize(frames.len() + self.words, 0);
            (frames.len() - self.words) as u32
        })
    }
}

/// `code` is that of `lone_task.wgsl`. The walk ends after `most_tasks`, or at a task that ends the run.
pub(super) fn walk(
    program: &Program,
    code: &Code,
    (mut memory, order): (Memory, TaskOrder),
    roots: &Roots,
    most_tasks: u64,
    options: &RunOptions,
) -> Result<Vec<Conflict>> {
    let (size, next, arguments) =
        (program.entry_words() as usize, program.next_word(), program.frame_arguments());
    let (frame, port, staged_end) = (next + 3, next + 4, size * (2 + program.spawns as usize));
    let mut pool =
        Pool { words: (program.block_frames() * program.frame_words()) as usize, free: Vec::new() };
    let params = Params { fuel: internals::fuel(options), two: 2, ..Params::default() };
    let runtime = [
        bytemuck::pod_collect_to_vec(&[params]),
        [
            internals::seeded_header(program, options)?,
            vec![0; layout::DEVICE_SLOT_WORDS as usize + program.extra_words().iter().sum::<usize>()],
        ]
        .concat(),
        vec![0; staged_end + 4 * program.blocks_per_task() as usize],
        vec![0; 4],
    ];
    memory.buffers.splice(..runtime.len(), runtime);
    memory.listener = Listener::TaskOrder(order);

    let root = |(arguments, count): (&[u32], u32)| {
        let (task, frames) = (roots.task as u32, &mut memory.buffers[FRAMES]);
        let block = program.is_large(task).then(|| [pool.take(frames), 0]);
        block.iter().for_each(|[block, _]| {
            frames[(block + layout::BLOCK_HEADER) as usize..][..arguments.len()].copy_from_slice(arguments)
        });
        Step::Run {
            entry: program.entry(task, block.as_ref().map_or(arguments, |block| block), 0, count),
            into: None,
        }
    };
    let mut steps = Vec::from_iter(roots.ranges().map(root));
    let (mut wave, mut tasks, watch) = (Wave::new(code, 0, 1), 0, options.watch());
    let (mut current_bucket, mut later) = (0, BTreeMap::<u32, Vec<Step>>::new());
    while tasks < most_tasks && memory.buffers[CONTROL][layout::FAULTS as usize] == 0 {
        let order = order_of(&mut memory.listener);
        let Some(step) = steps.pop() else {
            let Some(bucket) = later.pop_first() else { break };
            (current_bucket, steps) = bucket;
            order.end_bucket();
            continue;
        };
        let (mut entry, into) = match step {
            Step::Run { entry, into } => (entry, into),
            Step::Resume { mut continuation, task, forks, frame } => {
                order.close(forks, Some(task));
                continuation[..arguments.len()]
                    .copy_from_slice(&memory.buffers[FRAMES][frame as usize..][arguments.clone()]);
                pool.free.push(frame);
                (continuation, Some(task))
            }
            Step::Close { task, into } => {
                order.close(task, into);
                continue;
            }
        };
        watch.check_time()?;
        let task = order.start_task();
        memory.buffers[ENTRIES][..size].copy_from_slice(&entry);
        let lent =
            Vec::from_iter((0..program.blocks_per_task()).map(|_| pool.take(&mut memory.buffers[FRAMES])));
        lent.iter()
            .enumerate()
            .for_each(|(number, &block)| memory.buffers[ENTRIES][staged_end + 4 * number] = block);
        for output in &program.indexed {
            let words = &mut memory.buffers[layout::RUNTIME_BINDINGS as usize + output.binding];
            words.resize(
                words.len().max(1 + (words[0] + program.most_appended()) as usize * output.record.words()),
                0,
            );
        }
        wave.start(code, Place { workgroup: 0, subgroup: 0, subgroups: 1 });
        while wave.run(code, &mut memory) != Pause::Ended {}
        pool.free.extend(lent.iter().skip(memory.buffers[CONTROL][layout::FRAMES_CLAIMED as usize] as usize));
        pool.free.extend(program.kind_of(&entry).filter(|&kind| program.is_large(kind)).map(|_| entry[0]));
        tasks += 1;
        entry[next] += 1;
        steps.extend((entry[next] < entry[next + 1]).then_some(Step::Run { entry, into }));
        steps.push(Step::Close { task, into });

        let mut made = memory.buffers[ENTRIES][size..staged_end].to_vec();
        let (continuation, staged) = made.split_at_mut(size);
        let has_tasks = |entry: &[u32]| entry[next] != entry[next + 1] && program.kind_of(entry).is_some();
        let (forks, mut new_frame) = (order_of(&mut memory.listener).new_bag(), 0);
        if has_tasks(continuation) {
            new_frame = pool.take(&mut memory.buffers[FRAMES]);
            memory.buffers[FRAMES][new_frame as usize..][arguments.clone()]
                .copy_from_slice(&continuation[..arguments.len()]);
            steps.push(Step::Resume { continuation: continuation.to_vec(), task, forks, frame: new_frame });
        }
        let mut spawns = Vec::new();
        let mut staged = Vec::from_iter(staged.chunks_mut(size).filter(|entry| has_tasks(entry)));
        // A search that is cut off need not end unless its first forks run first.
        if program.has_cut_offs() {
            staged.reverse();
        }
        for entry in staged {
            let bucket = program.take_bucket(entry);
            if bucket > current_bucket {
                later.entry(bucket).or_default().push(Step::Run { entry: entry.to_vec(), into: None });
            } else if !program.has_frames() || entry[port] == 0 {
                spawns.push(Step::Run { entry: entry.to_vec(), into: None });
            } else {
                // A tail call has its frame already.
                let into = if entry[frame] == 0 { forks } else { task };
                entry[frame] = if entry[frame] == 0 { new_frame } else { entry[frame] };
                steps.push(Step::Run { entry: entry.to_vec(), into: Some(into) });
            }
        }
        // They run first: the forks are not before them.
        steps.extend(spawns);
    }
    Ok(std::mem::take(&mut order_of(&mut memory.listener).conflicts))
}

fn order_of(listener: &mut Listener) -> &mut TaskOrder {
    if let Listener::TaskOrder(order) = listener { order } else { unreachable!("the walk has set it") }
}
