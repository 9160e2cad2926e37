//! The generated WGSL that joins a program to the scheduler: constants, the queue entry, and the functions
//! through which each calls the other. It names the scheduler's declarations with [`PREFIX`].

use std::fmt::Write;

use crate::{
    Layer, Operation, Policy, Program, Queue, Scope, Target, Task, Worker,
    layout::{self, Total},
};

/// Starts every module-scope name of the runtime in a composed shader.
pub(crate) const PREFIX: &str = "tf_";

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

pub(crate) fn fuel_check() -> String {
    " if tf_out_of_fuel() { break; }".into()
}

pub(crate) fn fail_body(parameter: &str) -> String {
    format!(" tf_fail({parameter}); ")
}

pub(crate) fn reduction_body(number: usize, parameter: &str) -> String {
    format!(" tf_reduce{number}({parameter}); ")
}

pub(crate) fn spawn_name(task: &str) -> String {
    format!("spawn_{task}")
}

pub(crate) fn spawn_signature(task: &Task) -> String {
    let parameters = task.parameter_types.iter().enumerate().map(|(n, ty)| format!("tf_a{n}: {ty}"));
    let count = task.is_range.then(|| "tf_count: u32".into());
    format!("fn {}({})", spawn_name(&task.name), list(parameters.chain(count)))
}

pub(crate) fn generate(program: &Program, target: &Target) -> String {
    let task = &program.task;
    [constants(program, target), entry(task), calls(task), reductions(program)].join("\n")
}

fn constants(program: &Program, target: &Target) -> String {
    let numbers = [
        ("LANES", target.lanes),
        ("GROUP_WORKERS", target.workers_per_group()),
        ("TRAYS", target.trays()),
        ("SPAWNS", program.task.spawns),
        ("LOOPS", program.loops),
        ("TOTALS", Total::COUNT + program.reductions.len() as u32),
        ("RECORD_WORDS", layout::record_words(program.reductions.len())),
        ("RUNTIME_GROUP", program.free_group),
    ];
    let switches = [
        ("SCOPED", target.layer == Layer::Scoped),
        ("ONE_GENERATION", target.runs_one_generation()),
        ("WRITES_STORAGE", program.writes_storage()),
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
fn entry(task: &Task) -> String {
    let arguments = task.words.len();
    let fields: Vec<String> =
        (0..arguments).map(|n| format!("w{n}")).chain(["next".into(), "end".into()]).collect();
    let quads = task.entry_words() as usize / 4;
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
         fn tf_load_entry(slot: u32) -> tf_Entry {{\n{loads}    return tf_Entry({loaded});\n}}\n\n\
         fn tf_store_entry(slot: u32, entry: tf_Entry) {{\n{stores}}}\n\n\
         fn tf_store_next(slot: u32, next: u32) {{\n    {next} = next;\n}}\n\n\
         fn tf_fetch_words(entry: tf_Entry, source: u32) -> tf_Entry {{\n    return tf_Entry({fetched});\n}}\n"
    )
}

/// The call from the scheduler to the task, and the spawn function.
fn calls(task: &Task) -> String {
    let mut unpack = String::new();
    for (n, ty) in task.parameter_types.iter().enumerate() {
        _ = writeln!(unpack, "    var tf_a{n}: {ty};");
    }
    for (n, word) in task.words.iter().enumerate() {
        _ = writeln!(unpack, "    tf_{} = bitcast<{}>(tf_entry.w{n});", word.path, word.scalar);
    }
    let index = task.is_range.then(|| "tf_index".into());
    let arguments = list((0..task.parameter_types.len()).map(|n| format!("tf_a{n}")).chain(index));
    let count = if task.is_range { "tf_count" } else { "1u" };
    let words = task.words.iter().map(|word| format!("bitcast<u32>(tf_{})", word.path));
    let packed = list(words.chain(["0u".into(), count.into()]));
    format!(
        "fn tf_run_task(tf_entry: tf_Entry, tf_index: u32) {{\n{unpack}    {}({arguments});\n}}\n\n\
         {} {{\n    tf_stage(tf_Entry({packed}));\n}}\n",
        task.name,
        spawn_signature(task)
    )
}

/// A variable and an update for each reduction, and the list of all totals.
fn reductions(program: &Program) -> String {
    let mut text = String::new();
    let own = (0..Total::COUNT).map(|n| format!("t{n}"));
    let mut totals: Vec<String> = own.clone().collect();
    let mut operations = vec!["tf_OPERATION_SUM".to_owned(); totals.len()];
    for (n, reduction) in program.reductions.iter().enumerate() {
        let (function, constant) = match reduction.operation {
            Operation::Sum => ("add", "SUM"),
            Operation::Min => ("min", "MIN"),
            Operation::Max => ("max", "MAX"),
        };
        let (width, ty) = if reduction.is_wide { ("wide", "vec2u") } else { ("narrow", "u32") };
        _ = writeln!(
            text,
            "var<private> tf_reduction{n} = vec2u({}u);\n\n\
             fn tf_reduce{n}(value: {ty}) {{\n    tf_reduction{n} = tf_{function}_{width}(tf_reduction{n}, value);\n}}\n",
            reduction.operation.identity() as u32
        );
        totals.push(format!("tf_reduction{n}"));
        operations.push(format!("tf_OPERATION_{constant}"));
    }
    _ = writeln!(
        text,
        "const tf_TOTAL_OPERATIONS = array({});\n\n\
         fn tf_with_reductions({}) -> array<vec2u, tf_TOTALS> {{\n    return array({});\n}}",
        list(operations),
        list(own.map(|name| format!("{name}: vec2u"))),
        list(totals)
    );
    text
}
