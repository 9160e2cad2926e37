//! The generated WGSL that joins a program to the scheduler: constants, the queue entry, and the functions
//! through which each calls the other. It names the scheduler's declarations with the prefix `tf_`.

mod calls;
mod outputs;

use std::fmt::Write;

use crate::layout::Total;
use crate::program::supplied::{list, reduce_name};
use crate::{Layer, Operation, Policy, Program, Queue, Scope, Target, Task, Width, Worker, layout};

pub(crate) fn generate(program: &Program, target: &Target) -> String {
    [
        constants(program, target),
        entry(program),
        rings(program),
        frame(program),
        calls::generate(program),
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
    let joins = |kind| program.joins.iter().any(|join| join.within == kind && !join.forks.is_empty());
    let numbers = [
        ("LANES", target.lanes),
        ("GROUP_WORKERS", target.workers_per_group()),
        ("GROUP_SLOTS", target.group_slots()),
        ("SPAWNS", program.spawns),
        ("KINDS", program.kinds()),
        ("RINGS", program.rings()),
        ("RANGE_KINDS", kinds(&|kind, task| task.is_range && !program.forked_ranges.contains(&kind))),
        ("LEAF_KINDS", kinds(&|_, task| task.is_leaf)),
        ("OLDEST_FIRST_KINDS", kinds(&|_, task| task.is_oldest_first)),
        ("JOINING_KINDS", kinds(&|kind, _| joins(kind)) | splitters),
        ("RETURNING_KINDS", kinds(&|_, task| task.result.words() > 0) | splitters),
        ("SLOTS", program.slots()),
        ("FRAME_WORDS", program.frame_words()),
        ("RECORD_RINGS", program.record_rings()),
        ("RECORD_INBOX", program.record_inbox()),
        ("BOUND_COUNT", program.goals().count() as u32),
        ("LOOPS", program.loops),
        ("TOTALS", Total::COUNT + program.reductions.len() as u32),
        ("RECORD_WORDS", program.record_words(target.lanes)),
        ("RUNTIME_GROUP", program.free_group),
    ];
    let switches = [
        ("SCOPED", target.layer == Layer::Scoped),
        ("ONE_GENERATION", target.runs_one_generation()),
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

/// The entry's type, and its loads, stores and shuffles, each unrolled.
fn entry(program: &Program) -> String {
    let (arguments, fields, quads) =
        (program.next_word(), program.entry_fields(), program.entry_words() as usize / 4);
    let kind = if program.has_kind_word() { "entry.kind" } else { "0u" };
    let quad = |n: usize| format!("tf_entries[slot * {quads}u + {n}u]");
    let stored = |n: usize| fields.get(n).map_or("0u".into(), |field| format!("entry.{field}"));

    let members = list(fields.iter().map(|field| format!("{field}: u32")));
    let loads: String = (0..quads).map(|n| format!("    let q{n} = {};\n", quad(n))).collect();
    let loaded = list((0..fields.len()).map(|n| format!("q{}[{}]", n / 4, n % 4)));
    let stores: String = (0..quads)
        .map(|n| format!("    {} = vec4u({});\n", quad(n), list((4 * n..4 * n + 4).map(stored))))
        .collect();
    let next = format!("{}[{}]", quad(arguments / 4), arguments % 4);
    let fetched = list(fields.iter().map(|field| format!("tf_fetch(entry.{field}, source)")));
    format!(
        "struct tf_Entry {{ {members} }}\n\n\
         fn tf_kind_of(entry: tf_Entry) -> u32 {{\n    return {kind};\n}}\n\n\
         fn tf_load_entry(slot: u32) -> tf_Entry {{\n{loads}    return tf_Entry({loaded});\n}}\n\n\
         fn tf_store_entry(slot: u32, entry: tf_Entry) {{\n{stores}}}\n\n\
         fn tf_store_next(slot: u32, next: u32) {{\n    {next} = next;\n}}\n\n\
         fn tf_fetch_words(entry: tf_Entry, source: u32) -> tf_Entry {{\n    return tf_Entry({fetched});\n}}\n"
    )
}

/// What is done for each ring, unrolled: a variable that is indexed as the shader runs would leave the registers.
fn rings(program: &Program) -> String {
    let each = |count: u32, line: &dyn Fn(u32) -> String| {
        (0..count).map(|ring| format!("    {}\n", line(ring))).collect::<String>()
    };
    let park =
        each(program.rings(), &|n| format!("tf_parked[{n}] = select(tf_parked[{n}], ends, ring == {n}u);"));
    let find = each(program.rings(), &|n| format!("ends = select(ends, tf_parked[{n}], ring == {n}u);"));
    let fullest = each(program.rings(), &|n| format!("most = max(most, tf_extent(tf_parked[{n}]));"));
    let urgent = each(program.kinds(), &|n| format!("most = max(most, tf_urgency({n}u, tf_parked[{n}]));"));
    format!(
        "fn tf_park(ring: u32, ends: vec4u) {{\n{park}}}\n\n\
         fn tf_ends_of(ring: u32) -> vec4u {{\n    var ends: vec4u;\n{find}    return ends;\n}}\n\n\
         fn tf_most_extent() -> u32 {{\n    var most: u32;\n{fullest}    return most;\n}}\n\n\
         fn tf_most_urgency() -> u32 {{\n    var most: u32;\n{urgent}    return most;\n}}\n"
    )
}

/// The store and load of a continuation in its frame.
fn frame(program: &Program) -> String {
    if !program.has_frames() {
        return String::new();
    }
    let (mut stores, mut loads) = (String::new(), String::new());
    for (word, field) in program.frame_fields().iter().enumerate() {
        _ = writeln!(stores, "    tf_frames[at + {word}u] = entry.{field};");
        _ = writeln!(loads, "    entry.{field} = tf_frames[at + {word}u];");
    }
    format!(
        "fn tf_store_frame(at: u32, entry: tf_Entry) {{\n{stores}}}\n\n\
         fn tf_load_frame(at: u32) -> tf_Entry {{\n    var entry: tf_Entry;\n{loads}    entry.end = 1u;\n    return entry;\n}}\n"
    )
}

/// A variable and an update for each reduction, and the list of all totals.
fn reductions(program: &Program) -> String {
    let mut text = String::new();
    let built_in = (0..Total::COUNT).map(|n| format!("t{n}"));
    let mut totals: Vec<String> = built_in.clone().collect();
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
    _ = writeln!(
        text,
        "const tf_TOTAL_OPERATIONS = array({});\n\n\
         fn tf_with_reductions({}) -> array<vec2u, tf_TOTALS> {{\n    return array({});\n}}",
        list(operations),
        list(built_in.map(|name| format!("{name}: vec2u"))),
        list(totals)
    );
    text
}
