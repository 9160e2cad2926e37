//! The generated WGSL that defines the runtime's functions for the CPU, in terms of a few intrinsics.

use std::fmt::Write;

use super::{CANCELLED, FUEL_PARAMETER, Layout, Table, entry_point};
use crate::layout::{
    FAULT_ASSERTION, FAULT_BITS, FAULT_DIVISION, FAULT_FUEL, FAULT_INDEX, FAULT_OWNER, FAULT_SPAWNS,
    FAULT_TASK,
};
use crate::program::supplied::{
    bound_function, emit_name, ending, fork_name, join_name, list, parameters, print_signature, queued_words,
    reduce_name, signature, unpacked, words,
};
use crate::unroll::Unrolling;
use crate::{CutOffRole, Operation, Output, Program, Reduction, Task, Width};

/// The lowering replaces each call of a `tf_cpu_` function. `tf_cpu_exit` ends the task.
const INTRINSICS: &str = "\
fn tf_cpu_input(column: u32) -> u32 { return 0u; }
fn tf_cpu_parameter(number: u32) -> u32 { return 0u; }
fn tf_cpu_field(column: u32, value: u32) {}
fn tf_cpu_push(table: u32) {}
fn tf_cpu_trap(code: u32, value: u32) {}
fn tf_cpu_exit() {}

// The loop trips and the spawns that the task has left. Each has its top bit set once that is exceeded.
var<private> tf_fuel: u32;
var<private> tf_spawns: u32;
var<private> tf_scope: u32;
";

struct Writer<'a> {
    program: &'a Program,
    layout: Layout,
    text: String,
}

/// Returns the glue, and `layout` with the tables that it appends to.
pub(super) fn generate(program: &Program, layout: Layout, unrolling: &Unrolling) -> (String, Layout) {
    let mut writer = Writer { program, layout, text: INTRINSICS.to_owned() + &unrolling.declarations() };
    writer.failures();
    writer.signals();
    program.reductions.iter().enumerate().for_each(|(number, reduction)| writer.reduction(number, reduction));
    program.outputs.iter().enumerate().for_each(|(number, output)| writer.output(number, output));
    (0..program.joins.len()).for_each(|number| writer.join(number));
    program.tasks.iter().enumerate().for_each(|(kind, task)| writer.task(kind, task, unrolling));
    program.forked_ranges.iter().enumerate().for_each(|(number, &task)| writer.splitter(number, task));
    (writer.text, writer.layout)
}

fn input(column: usize) -> String {
    format!("tf_cpu_input({column}u)")
}

/// The statement that ends the batch with this `fault`, at a `line` that is a constant, if the top bit of `value` is set.
fn trap(fault: u32, line: &str, value: &str) -> String {
    format!("tf_cpu_trap(({line} << {FAULT_BITS}u) | {}u, {value}); ", fault.ilog2())
}

impl Writer<'_> {
    fn failures(&mut self) {
        self.function(
            "tf_out_of_fuel(line: u32) -> bool",
            format!("tf_fuel--; {} return false;", trap(FAULT_FUEL, "line", "tf_fuel")),
        );
        self.function("tf_blame_loop(line: u32)", String::new());
        self.function(
            "tf_assert(line: u32, condition: bool)",
            trap(FAULT_ASSERTION, "line", "select(~0u, 0u, condition)"),
        );
        let code = self.push(Table::Failures, ["code".into(), "0u".into()]);
        self.function("tf_fail(line: u32, code: u32)", code + &trap(FAULT_TASK, "line", "~0u"));
        if self.program.is_partitioned() {
            let stray =
                self.push(Table::Failures, ["index".into(), "0u".into()]) + &trap(FAULT_OWNER, "line", "~0u");
            self.function(
                "tf_check_owner(line: u32, is_owned: bool, index: u32)",
                format!("if !is_owned {{ {stray} }}"),
            );
        }
        if self.program.is_checked() {
            let stray = self.push(Table::Failures, ["index".into(), "length".into()])
                + &trap(FAULT_INDEX, "line", "~0u");
            self.function(
                "tf_check_index(line: u32, index: u32, length: u32)",
                format!("if index >= length {{ {stray} }}"),
            );
            self.function(
                "tf_check_divisor(line: u32, low: u32, high: u32)",
                trap(FAULT_DIVISION, "line", "select(0u, ~0u, (low | high) == 0u)"),
            );
        }
    }

    /// What tasks tell the scheduler.
    fn signals(&mut self) {
        let words = (0..self.program.printed_words()).map(|word| format!("words[{word}]"));
        let rows = [
            (Some("tf_stop()".into()), Table::Stops, Vec::new()),
            (
                self.program.has_cut_offs().then(|| "tf_cut_off()".into()),
                Table::Cuts,
                vec!["tf_scope".into()],
            ),
            (
                self.program.is_profiled().then(|| "tf_count_call(task: u32)".into()),
                Table::Calls,
                vec!["task".into()],
            ),
            (
                print_signature(self.program),
                Table::Prints,
                ["site".into()].into_iter().chain(words).collect(),
            ),
        ];
        for (head, table, row) in rows.into_iter().filter_map(|(head, table, row)| Some((head?, table, row)))
        {
            let push = self.push(table, row);
            self.function(&head, push);
        }
        self.function("tf_scope_cursor() -> u32", "return 0u;".into());
        self.function("tf_count_record()", self.count_spawn());
    }

    fn function(&mut self, head: &str, body: String) {
        _ = writeln!(self.text, "fn {head} {{ {body} }}");
    }

    /// The function of this `name` that does `verb` to `task`.
    fn verb(&mut self, verb: &str, name: &str, task: &Task, body: String) {
        let ty = |ty: &str| self.program.hidden.renamed(ty);
        let (head, ending) =
            (format!("{name}{}", signature(verb, task, ty).unwrap_or_default()), ending(verb, task, ty));
        self.function(&head, body + &ending);
    }

    /// The statements that append a `row` to a `table`.
    fn push(&mut self, table: Table, row: impl IntoIterator<Item = String>) -> String {
        let fields =
            Vec::from_iter((0..).zip(row).map(|(column, word)| format!("tf_cpu_field({column}u, {word}); ")));
        let (tables, entry) = (&mut self.layout.tables, (table, fields.len()));
        let number = tables.iter().position(|known| *known == entry).unwrap_or_else(|| {
            tables.push(entry);
            tables.len() - 1
        });
        format!("{}tf_cpu_push({number}u);", fields.concat())
    }

    /// The statements that count a spawn or an emit, in a program whose text does not bound them.
    fn count_spawn(&self) -> String {
        match self.program.declared_spawns {
            0 => String::new(),
            _ => format!("tf_spawns--; {}", trap(FAULT_SPAWNS, "0u", "tf_spawns")),
        }
    }

    fn reduction(&mut self, number: usize, reduction: &Reduction) {
        let row = match reduction.width {
            Width::Narrow => &["value"][..],
            Width::Float => &["bitcast<u32>(value)"][..],
            _ => &["value.x", "value.y"][..],
        };
        let push = self.push(Table::Reduction(number), row.iter().map(|&word| word.into()));
        // Searches add a 0 for nearly every task.
        let is_count = (reduction.width, reduction.operation) == (Width::Narrow, Operation::Sum);
        let push = if is_count { format!("if value != 0u {{ {push} }}") } else { push };
        self.function(&format!("{}(value: {})", reduce_name(number), reduction.width.type_name()), push);
    }

    /// A task sees the bound that its batch started with, and its own improvements. The scheduler settles ties.
    fn output(&mut self, number: usize, output: &Output) {
        let (count, push) =
            (self.count_spawn(), self.push(Table::Records(number), words(&output.record, 'a')));
        let (mut body, bound) = (format!("{count}{push}"), format!("tf_bound{number}"));
        if let Some(goal) = output.goal {
            let beats = if goal.is_max { ">" } else { "<" };
            body = format!(
                "if tf_a0 {beats}= {bound} {{ if tf_a0 != {bound} {{ {count}}} {bound} = tf_a0; {push} }}"
            );
            _ = writeln!(self.text, "var<private> {bound}: {};", goal.number.name());
            self.text += &bound_function(output, &bound);
        }
        let parameters = list(parameters(&output.record, |ty| self.program.hidden.renamed(ty)));
        self.function(&format!("{}({parameters})", emit_name(number)), body);
    }

    /// Each fork keeps its arguments in variables, until the join appends them with its own.
    fn join(&mut self, number: usize) {
        let (program, mut forked) = (self.program, Vec::new());
        for (slot, (_, call)) in program.joins[number].forks.iter().enumerate() {
            let (task, name) = (&program.tasks[call.task], fork_name(number, slot));
            let mut row = queued_words(program, "fork_", call.task, Some(&program.joins[number]));
            if task.is_range {
                // A splitter with no tasks has the result in place of their arguments.
                row.resize(program.splitter_word(call.task), "0u".into());
                for (word, if_empty) in row.iter_mut().zip(words(&task.result, 'r')) {
                    *word = format!("select({word}, {if_empty}, tf_count == 0u)");
                }
                row.extend(["0u".into(), "tf_count".into()]);
            }
            let is_made = match task.cut_off {
                Some(CutOffRole::Share) => format!("u32(tf_a{} != 0u)", task.arguments.types.len() - 1),
                _ => "1u".into(),
            };
            row.extend(program.joins[number].has_optional_forks.then_some(is_made));
            let mut body = String::new();
            for (column, word) in row.into_iter().enumerate() {
                _ = writeln!(self.text, "var<private> {name}_{column}: u32;");
                _ = write!(body, "{name}_{column} = {word}; ");
                forked.push(format!("{name}_{column}"));
            }
            self.verb("fork_", &name, task, body);
        }
        let (join, continuation) =
            (&self.layout.joins[number], &program.tasks[program.joins[number].continuation.task]);
        let own = queued_words(program, "join_", join.continuation, Some(&program.joins[number]))
            .into_iter()
            .enumerate()
            .filter(|&(column, _)| !join.awaits(column));
        let row = Vec::from_iter(own.map(|(_, word)| word).chain(forked));
        let body = self.push(Table::Joins(number), row) + " tf_cpu_exit();";
        self.verb("join_", &join_name(number), continuation, body);
    }

    fn task(&mut self, kind: usize, task: &Task, unrolling: &Unrolling) {
        let verbs =
            [("spawn_", Table::Spawns(kind), None), ("defer_", Table::Deferrals(kind), Some("tf_bucket"))];
        for (verb, table, bucket) in verbs
            .into_iter()
            .take(1 + usize::from(self.program.has_buckets))
            .filter(|_| task.origin.is_none())
        {
            let more = task.is_range.then_some("tf_count").into_iter().chain(bucket).map(String::from);
            let push = self.push(table, queued_words(self.program, verb, kind, None).into_iter().chain(more));
            let push = if task.is_range { format!("if tf_count != 0u {{ {push} }}") } else { push };
            self.verb(verb, &format!("{verb}{}", task.name), task, self.count_spawn() + &push);
        }

        let hidden = &self.program.hidden;
        let mut body = unpacked(&task.arguments, |ty| hidden.renamed(ty), (0..).map(input));
        let arguments = (0..task.arguments.types.len()).map(|number| format!("tf_a{number}"));
        let arguments = list(arguments.chain(task.is_range.then(|| "tf_index".into())));
        let may_run = self.program.has_cut_offs().then(|| format!("tf_scope < {CANCELLED}u"));
        body +=
            &unrolling.call(kind, &arguments, may_run, |tasks| self.push(Table::Unrolled, [tasks.into()]));
        body += &self.result(kind, words(&task.result, 'r'));
        self.function(&format!("tf_run{kind}(tf_index: u32)"), body);
        let index = if task.is_range { input(task.arguments.words()) } else { "0u".into() };
        self.entry_point(kind, format!("tf_run{kind}({index});"));
    }

    /// The statements that give these `words` as the result of `task`.
    fn result(&mut self, task: usize, mut words: Vec<String>) -> String {
        words.resize(self.program.awaited_words(task), "0u".into());
        if words.is_empty() { String::new() } else { self.push(Table::Results, words) }
    }

    /// A forked range is halved as on a GPU, so that its results meet in the same pairs. A range of one is its task.
    fn splitter(&mut self, number: usize, task: usize) {
        let at = self.program.splitter_word(task);
        let half = |first: &str, count: &str| (0..at).map(input).chain([first.into(), count.into()]);
        let scope = self.program.has_cut_offs().then(|| "tf_scope".into());
        let row = scope.into_iter().chain(half("first", "half")).chain(half("first + half", "count - half"));
        let halves = self.push(Table::Joins(self.program.joins.len() + number), row);
        let empty = self.result(task, (0..self.program.tasks[task].result.words()).map(input).collect());
        let body = format!(
            "let first = {}; let count = {}; let half = count / 2u;
            if count == 1u {{ tf_run{task}(first); }} else if count == 0u || tf_scope >= {CANCELLED}u {{ {empty} }} else {{ {halves} }}",
            input(at),
            input(at + 1)
        );
        self.entry_point(self.program.tasks.len() + number, body);
    }

    fn entry_point(&mut self, kind: usize, body: String) {
        let spawns = self.program.spawns;
        let mut start = format!("tf_fuel = tf_cpu_parameter({FUEL_PARAMETER}u); tf_spawns = {spawns}u; ");
        start.extend(self.program.has_cut_offs().then(|| format!("tf_scope = {}; ", input(0))));
        for (number, output) in (0..).zip(&self.program.outputs) {
            if let Some(goal) = output.goal {
                let (ty, parameter) = (goal.number.name(), FUEL_PARAMETER + 1 + number);
                _ = write!(start, "tf_bound{number} = bitcast<{ty}>(tf_cpu_parameter({parameter}u)); ");
            }
        }
        self.text += "@compute @workgroup_size(1)\n";
        self.function(&format!("{}()", entry_point(kind)), start + &body);
    }
}
