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
    /// Of a `task` whose `forks` have ended. Their results are in the newest frame.
    Resume {
        continuation: Vec<u32>,
        task: Bag,
        forks: Bag,
    },
    Close {
        task: Bag,
        into: Option<Bag>,
    },
}

/// `code` is that of `lone_task.wgsl`. The walk ends after `most_tasks`, or at a task that ends the run.
pub(super) fn walk(
    program: &Program,
    code: &Code,
    mut memory: Memory,
    roots: &Roots,
    most_tasks: u64,
    options: &RunOptions,
) -> Result<Vec<Conflict>> {
    let (size, next, arguments) =
        (program.entry_words() as usize, program.next_word(), program.frame_arguments());
    let (frame, port, frame_words) = (next + 3, next + 4, program.frame_words() as usize);
    let params = Params { fuel: internals::fuel(options), two: 2, ..Params::default() };
    let runtime = [
        bytemuck::pod_collect_to_vec(&[params]),
        internals::seeded_header(program, options)?,
        vec![0; size * (2 + program.spawns as usize)],
        vec![0; 4],
    ];
    memory.buffers.splice(..runtime.len(), runtime);
    memory.listener = Listener::TaskOrder(TaskOrder::default());

    let mut steps: Vec<_> = roots.entries(program).map(|entry| Step::Run { entry, into: None }).collect();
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
            Step::Resume { mut continuation, task, forks } => {
                order.close(forks, Some(task));
                let frames = &mut memory.buffers[FRAMES];
                let newest = frames.split_off(frames.len() - frame_words);
                continuation[..arguments.len()].copy_from_slice(&newest[arguments.clone()]);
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
        wave.start(code, Place { workgroup: 0, subgroup: 0, subgroups: 1 });
        while wave.run(code, &mut memory) != Pause::Ended {}
        tasks += 1;
        entry[next] += 1;
        steps.extend((entry[next] < entry[next + 1]).then_some(Step::Run { entry, into }));
        steps.push(Step::Close { task, into });

        let mut made = memory.buffers[ENTRIES][size..].to_vec();
        let (continuation, staged) = made.split_at_mut(size);
        let has_tasks =
            |entry: &[u32]| entry[next] != entry[next + 1] && program.kind_of(entry) < program.kinds();
        let (forks, new_frame) = (order_of(&mut memory.listener).new_bag(), memory.buffers[FRAMES].len());
        if has_tasks(continuation) {
            memory.buffers[FRAMES].resize(new_frame + arguments.start, 0);
            memory.buffers[FRAMES].extend(&continuation[..arguments.len()]);
            memory.buffers[FRAMES].resize(new_frame + frame_words, 0);
            steps.push(Step::Resume { continuation: continuation.to_vec(), task, forks });
        }
        let mut spawns = Vec::new();
        for entry in staged.chunks_mut(size).filter(|entry| has_tasks(entry)) {
            let bucket = program.take_bucket(entry);
            if bucket > current_bucket {
                later.entry(bucket).or_default().push(Step::Run { entry: entry.to_vec(), into: None });
            } else if !program.has_frames() || entry[port] == 0 {
                spawns.push(Step::Run { entry: entry.to_vec(), into: None });
            } else {
                // A tail call has its frame already.
                let into = if entry[frame] == 0 { forks } else { task };
                entry[frame] = if entry[frame] == 0 { new_frame as u32 } else { entry[frame] };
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
