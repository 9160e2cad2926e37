//! The generated WGSL that joins a program to the scheduler: constants, totals, and the functions
//! through which each calls the other. It names the scheduler's declarations with the prefix `tf_`.

mod arguments;
mod calls;
mod kinds;
mod outputs;
mod reductions;
mod rings;
mod storage;

use std::fmt::Write;

use self::reductions::sums;
use crate::program::supplied::list;
use crate::unroll::Unrolling;
use crate::{Layer, Policy, Program, Queue, Scope, Target, Task, Width, Worker, layout};

pub(crate) fn generate(program: &Program, target: &Target, unrolling: &Unrolling) -> String {
    [
        constants(program, target),
        storage::generate(program, target),
        rings::generate(program, target),
        unrolling.declarations(),
        arguments::generate(program),
        calls::generate(program),
        kinds::generate(program, unrolling),
        outputs::generate(program),
        reductions::generate(program),
    ]
    .join("\n")
}

fn constants(program: &Program, target: &Target) -> String {
    // Each is a set of rings. A splitter is a kind with no task.
    let rings = |has: &dyn Fn(usize, Option<&Task>) -> bool| -> u32 {
        (0..program.task_rings())
            .map(|ring| {
                u32::from(program.kinds_in(ring).any(|kind| has(kind, program.tasks.get(kind)))) << ring
            })
            .sum()
    };
    let (all, is_range) =
        ((1 << program.task_rings()) - 1, |task: Option<&Task>| task.is_some_and(|task| task.is_range));
    let joins = |kind| program.joins_in(kind).any(|(_, join)| !join.forks.is_empty());
    let numbers = [
        ("LANES", target.lanes),
        ("GROUP_WORKERS", target.workers_per_group()),
        ("GROUP_SLOTS", target.group_slots()),
        ("SPAWNS", program.spawns),
        ("KINDS", program.task_rings()),
        ("RINGS", program.rings()),
        ("ALL_KINDS", all),
        // Only a ring of ranges gives its entries to the lanes in order.
        ("RANGE_KINDS", rings(&|_, task| is_range(task)) | u32::from(program.has_cut_offs())),
        (
            "SPAWNED_RANGE_KINDS",
            rings(&|kind, task| is_range(task) && !program.forked_ranges.contains(&kind)),
        ),
        ("OUTPUT_RINGS", program.output_rings().map(|ring| 1 << ring).sum()),
        ("LATER_RINGS", u32::from(program.has_buckets) << (program.rings() - 1)),
        ("LEAF_KINDS", all & !rings(&|kind, task| task.is_none() || !program.is_leaf(kind))),
        ("OLDEST_FIRST_KINDS", rings(&|_, task| task.is_some_and(|task| task.is_oldest_first))),
        ("JOINING_KINDS", rings(&|kind, task| task.is_none() || joins(kind))),
        ("RETURNING_KINDS", rings(&|kind, task| task.is_none() || program.can_be_awaited(kind))),
        ("ARGUMENT_WORDS", program.next_word() as u32),
        ("BLOCK_FRAMES", program.block_frames()),
        ("BLOCKS_PER_TASK", program.blocks_per_task()),
        ("MOST_APPENDED", program.most_appended()),
        ("SLOTS", program.slots()),
        ("FRAME_WORDS", program.frame_words()),
        ("FRAME_ARGUMENTS", program.frame_arguments().start as u32),
        ("ENTRY_QUADS", program.entry_words() / 4),
        ("QUEUED_QUADS", program.queued_words() / 4),
        ("BOUND_COUNT", program.goals().count() as u32),
        ("LOOPS", program.loops),
        ("TOTALS", program.totals()),
        ("RECORD_QUADS", program.record_quads()),
        ("RUNTIME_GROUP", program.free_group),
    ];
    let switches = [
        ("SCOPED", target.layer == Layer::Scoped),
        ("ONE_GENERATION", target.runs_one_generation()),
        ("IS_DIRECT", target.policy == Policy::Direct),
        ("LANES_SHARE_STORAGE", target.lanes_share_storage(program)),
        ("HAS_FRAMES", program.has_frames()),
        ("HAS_BLOCKS", program.has_blocks()),
        ("HAS_CUT_OFFS", program.has_cut_offs()),
        ("IS_PROFILED", program.is_profiled()),
        ("CAN_FAIL", program.can_fail || program.loops > 0 || program.declared_spawns > 0),
        ("HAS_BUCKETS", program.has_buckets),
        ("WRITES_STORAGE", program.writes_storage()),
        ("SUMS_FLOATS", sums(program, Width::Float)),
        ("SUMS_SIGNED", sums(program, Width::Signed)),
        ("SUMS_DOUBLES", sums(program, Width::Double)),
    ];
    let own_queue = if target.worker == Worker::Workgroup { Queue::Workgroup } else { Queue::Subgroup };
    let queues = [("WORKER", own_queue), ("GROUP", Queue::Workgroup), ("DEVICE", Queue::Device)];

    let mut text = String::new();
    for (name, value) in numbers.iter().chain(layout::SHARED_CONSTANTS) {
        _ = writeln!(text, "const tf_{name} = {value}u;");
    }
    for (name, value) in switches {
        _ = writeln!(text, "const tf_{name} = {value};");
    }
    for (name, queue) in queues {
        let scope = Policy::scope(target.policy, queue);
        let counts =
            [Scope::Subgroup, Scope::Workgroup, Scope::Device].map(|s| u32::from(s == scope).to_string());
        _ = writeln!(text, "const tf_{name}_QUEUE_OP = vec3u({});", list(counts));
    }
    text
}

/// A function's body that returns the one of `values` that has this `index`. An array that is indexed as the shader runs
/// would leave the registers.
fn chosen(index: &str, values: impl IntoIterator<Item = String>) -> String {
    let line = |(number, value)| match number {
        0 => format!("    var chosen = {value};\n"),
        _ => format!("    chosen = select(chosen, {value}, {index} == {number}u);\n"),
    };
    values.into_iter().enumerate().map(line).chain(["    return chosen;\n".into()]).collect()
}
