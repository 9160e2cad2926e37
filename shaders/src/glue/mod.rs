//! The generated WGSL that joins a program to the scheduler: constants, totals, and the functions
//! through which each calls the other. It names the scheduler's declarations with the prefix `tf_`.

mod calls;
mod outputs;
mod rings;
mod storage;

use std::fmt::Write;

use crate::program::supplied::{list, reduce_name};
use crate::unroll::Unrolling;
use crate::{Layer, Operation, Policy, Program, Queue, Scope, Target, Task, Width, Worker, layout};

pub(crate) fn generate(program: &Program, target: &Target, unrolling: &Unrolling) -> String {
    [
        constants(program, target),
        storage::generate(program, target),
        rings::generate(program, target),
        unrolling.declarations(),
        calls::generate(program, unrolling),
        outputs::generate(program),
        reductions(program),
    ]
    .join("\n")
}

fn constants(program: &Program, target: &Target) -> String {
    let kinds = |has: &dyn Fn(usize, &Task) -> bool| -> u32 {
        program.tasks.iter().enumerate().map(|(kind, task)| u32::from(has(kind, task)) << kind).sum()
    };
    let splitters = (1 << program.kinds()) - (1 << program.tasks.len());
    let joins = |kind| program.joins_in(kind).any(|(_, join)| !join.forks.is_empty());
    let numbers = [
        ("LANES", target.lanes),
        ("GROUP_WORKERS", target.workers_per_group()),
        ("GROUP_SLOTS", target.group_slots()),
        ("SPAWNS", program.spawns),
        ("KINDS", program.kinds()),
        ("RINGS", program.rings()),
        ("ALL_KINDS", (1 << program.kinds()) - 1),
        ("RANGE_KINDS", kinds(&|_, task| task.is_range)),
        ("SPAWNED_RANGE_KINDS", kinds(&|kind, task| task.is_range && !program.forked_ranges.contains(&kind))),
        ("OUTPUT_RINGS", program.output_rings().map(|ring| 1 << ring).sum()),
        ("LATER_RINGS", u32::from(program.has_buckets) << (program.rings() - 1)),
        ("LEAF_KINDS", kinds(&|kind, _| program.is_leaf(kind))),
        ("OLDEST_FIRST_KINDS", kinds(&|_, task| task.is_oldest_first)),
        ("JOINING_KINDS", kinds(&|kind, _| joins(kind)) | splitters),
        ("RETURNING_KINDS", kinds(&|kind, _| program.can_be_awaited(kind)) | splitters),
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
        ("HAS_BUCKETS", program.has_buckets),
        ("WRITES_STORAGE", program.writes_storage()),
        (
            "SUMS_FLOATS",
            program
                .reductions
                .iter()
                .any(|reduction| (reduction.operation, reduction.width) == (Operation::Sum, Width::Float)),
        ),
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

/// A variable and an update for each reduction, and each total by its number.
fn reductions(program: &Program) -> String {
    let mut text = String::new();
    let counts = ["x", "y", "z", "w"].map(|count| format!("vec2u(counts.{count}, 0u)"));
    let mut totals = Vec::from_iter(
        ["vec2u(run.x, 0u)".into(), "spawned".into(), "vec2u(run.y, 0u)".into()].into_iter().chain(counts),
    );
    let mut operations = vec!["tf_OPERATION_SUM".to_owned(); totals.len()];
    for (n, reduction) in program.reductions.iter().enumerate() {
        let (function, constant) = match reduction.operation {
            Operation::Sum => ("add", "SUM"),
            Operation::Min => ("min", "MIN"),
            Operation::Max => ("max", "MAX"),
        };
        let (function, ty, value, constant) = match (reduction.width, reduction.operation) {
            (Width::Narrow, _) => (format!("{function}_narrow"), "u32", "value", constant),
            (Width::Wide, _) => (format!("{function}_wide"), "vec2u", "value", constant),
            (Width::Float, Operation::Sum) => {
                ("add_floats".into(), "f32", "vec2u(bitcast<u32>(value), 0u)", "FLOAT_SUM")
            }
            (Width::Float, Operation::Min) => ("min_narrow".into(), "f32", "tf_key_of(value, 0u)", constant),
            (Width::Float, Operation::Max) => ("max_narrow".into(), "f32", "tf_key_of(value, ~0u)", constant),
        };
        _ = writeln!(
            text,
            "var<private> tf_reduction{n} = vec2u({}u);\n\n\
             fn {}(value: {ty}) {{\n    tf_reduction{n} = tf_{function}(tf_reduction{n}, {value});\n}}\n",
            reduction.operation.identity() as u32,
            reduce_name(n),
        );
        totals.push(format!("tf_reduction{n}"));
        operations.push(format!("tf_OPERATION_{constant}"));
    }
    let parameters = "number: u32, run: vec2u, spawned: vec2u, counts: vec4u";
    _ = writeln!(text, "fn tf_total_of({parameters}) -> vec2u {{\n{}}}\n", chosen("number", totals));
    _ = writeln!(text, "fn tf_operation_of(number: u32) -> u32 {{\n{}}}", chosen("number", operations));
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
