//! A test as WGSL: the part that `frame.wgsl` leaves to be generated.

use std::collections::BTreeMap;
use std::fmt::Write;

use taskfront_shaders::{
    Mark, {self as shaders},
};

use crate::litmus::program::{Access, Action, Op, Operand, Operator, Order, Program};
use crate::litmus::scopes::Level;

const MOST_TRIPS: u32 = 1000;

struct Writer<'a> {
    program: &'a Program,
    /// The marked functions, by name.
    ordered: BTreeMap<String, (Mark, String)>,
}

/// The whole shader, and its orderings. `positions` has each thread's place, as `thread_at` takes it.
pub(super) fn shader(
    program: &Program,
    constants: &[(&str, u32)],
    positions: &[[u32; 3]],
) -> (String, Vec<Mark>) {
    Writer { program, ordered: BTreeMap::new() }.shader(constants, positions)
}

/// WGSL gives a word one type, so the ordinary accesses to such a location become relaxed atomics.
pub(super) fn is_atomic(program: &Program, location: usize) -> bool {
    program.accesses().any(|access| {
        access.atomic.is_some() && program.variables[access.variable].locations.contains(&location)
    })
}

fn operand(operand: Operand) -> String {
    match operand {
        Operand::Register(register) => format!("r{register}"),
        // WGSL refuses a constant expression that overflows.
        Operand::Number(number) => format!("opaque({number})"),
    }
}

impl Writer<'_> {
    fn shader(mut self, constants: &[(&str, u32)], positions: &[[u32; 3]]) -> (String, Vec<Mark>) {
        let Program { registers, initial, .. } = self.program;
        let (mut places, mut runs, mut reports) = (String::new(), String::new(), String::new());
        for (thread, [a, b, c]) in positions.iter().enumerate() {
            _ = writeln!(places, "    if all(place == vec3u({a}, {b}, {c})) {{ return {thread}; }}");
            _ = writeln!(runs, "    if thread == {thread} {{\n{}    }}", self.thread(thread));
            let of_thread = (0..registers.len()).filter(|&register| registers[register].0 == thread);
            let stores: String =
                of_thread.map(|r| format!("words[slot({})] = r{r}; ", initial.len() + r)).collect();
            let flag = initial.len() + registers.len() + thread;
            _ = writeln!(
                reports,
                "    if thread == {thread} {{ {stores}words[slot({flag})] = i32(next == ENDED); }}"
            );
        }

        let mut text = include_str!("frame.wgsl").to_owned();
        text.extend(constants.iter().map(|(name, value)| format!("const {name} = {value}u;\n")));
        text.extend((0..registers.len()).map(|register| format!("var<private> r{register}: i32;\n")));
        text.extend(self.ordered.values().map(|(_, function)| function.as_str()));
        _ = write!(
            text,
            "fn opaque(number: i32) -> i32 {{ return number; }}\n\
             fn thread_at(place: vec3u) -> i32 {{\n{places}    return -1;\n}}\n\
             fn run_to_a_barrier(thread: i32) {{\n{runs}}}\n\
             fn report(thread: i32) {{\n{reports}}}\n"
        );
        (text, self.ordered.into_values().map(|(mark, _)| mark).collect())
    }

    /// Each stretch with no jump runs if `next` is at its start, so only a jump back needs a trip of the loop.
    fn thread(&mut self, thread: usize) -> String {
        let code = &self.program.threads[thread].code;
        let mut text = String::from("loop {\nif next == 0u {\n");
        for (at, instruction) in code.iter().enumerate() {
            let after = at + 1;
            text += &match &instruction.op {
                Op::Compute { to, operator, left, right } => {
                    format!("r{to} = {};\n", compute(*operator, *left, *right))
                }
                Op::Jump { to, unless } => {
                    format!("next = select({after}u, {to}u, {} == 0);\n", operand(*unless))
                }
                Op::Access(access) => self.access(access),
                Op::Fence { order, scope, .. } => self.fence(*order, *scope),
                Op::Barrier { .. } => format!("next = {after}u; return;\n"),
            };
            if matches!(instruction.op, Op::Jump { .. } | Op::Barrier { .. }) {
                _ = writeln!(text, "}}\nif next == {after}u {{");
            } else if code.iter().any(|other| matches!(other.op, Op::Jump { to, .. } if to == after)) {
                _ = writeln!(text, "next = {after}u;\n}}\nif next == {after}u {{");
            }
        }
        text + &format!(
            "next = ENDED;\n}}\ntrips++;\nif next < GAVE_UP && trips > {MOST_TRIPS}u {{ next = GAVE_UP; }}\n\
             if next >= GAVE_UP {{ return; }}\n}}\n"
        )
    }

    fn access(&mut self, &Access { variable, index, action, atomic, result }: &Access) -> String {
        let first = self.program.variables[variable].locations.start;
        let at = format!("slot({first} + {})", operand(index));
        if !is_atomic(self.program, first) {
            return match action {
                Action::Store(value) => format!("words[{at}] = {};\n", operand(value)),
                _ => format!("r{result} = words[{at}];\n"),
            };
        }
        let (order, level) = atomic
            .map_or((Order::Relaxed, Level::Device), |(order, scope)| (order, self.program.level(scope)));
        let acquires = order.acquires() && !matches!(action, Action::Store(_));
        let releases = order.releases() && !matches!(action, Action::Load);
        let (name, arguments) = match action {
            Action::Load => ("Load".into(), [Operand::Number(0); 2]),
            Action::Store(value) => ("Store".into(), [value; 2]),
            Action::Update(Operator::Replace, value) => ("Exchange".into(), [value; 2]),
            Action::Update(Operator::Subtract, value) => ("Sub".into(), [value; 2]),
            Action::Update(operator, value) => (format!("{operator:?}"), [value; 2]),
            Action::CompareExchange { expected, new, .. } => ("CompareExchangeWeak".into(), [expected, new]),
        };
        let body = match action {
            Action::Load => "return atomicLoad(&atomics[at]);".into(),
            Action::Store(_) => "atomicStore(&atomics[at], a); return 0;".into(),
            Action::Update(..) => format!("return atomic{name}(&atomics[at], a);"),
            // In SPIR-V it is strong.
            Action::CompareExchange { .. } => format!("return atomic{name}(&atomics[at], a, b).old_value;"),
        };
        let function = self.marked(
            &name,
            acquires,
            releases,
            level,
            &format!("(at: u32, a: i32, b: i32) -> i32 {{ {body} }}"),
        );
        let [before, after] = match (atomic, action) {
            (Some((_, scope)), _) => [
                (order == Order::SeqCst).then_some((order, scope)),
                // The pass leaves a failed exchange relaxed.
                matches!(action, Action::CompareExchange { failure, .. } if failure.acquires())
                    .then_some((Order::Acquire, scope)),
            ],
            (None, _) => [None; 2],
        }
        .map(|fence| fence.map(|(order, scope)| self.fence(order, scope)).unwrap_or_default());
        format!(
            "{before}r{result} = {function}({at}, {}, {});\n{after}",
            operand(arguments[0]),
            operand(arguments[1])
        )
    }

    fn fence(&mut self, order: Order, scope: usize) -> String {
        if order == Order::Relaxed {
            return String::new();
        }
        self.marked("Fence", order.acquires(), order.releases(), self.program.level(scope), "() {}") + "();\n"
    }

    /// Declares a function with this order and scope, and returns its name.
    fn marked(&mut self, kind: &str, acquires: bool, releases: bool, level: Level, rest: &str) -> String {
        let order = match (acquires, releases) {
            (false, false) => shaders::Order::Relaxed,
            (true, false) => shaders::Order::Acquire,
            (false, true) => shaders::Order::Release,
            (true, true) => shaders::Order::AcquireRelease,
        };
        let scope =
            [shaders::Scope::Subgroup, shaders::Scope::Workgroup, shaders::Scope::Device][level as usize];
        let function = format!("{kind}{order:?}{scope:?}");
        let text = format!("fn {function}{rest}\n");
        self.ordered.insert(function.clone(), (Mark { function: function.clone(), order, scope }, text));
        function
    }
}

fn compute(operator: Operator, left: Operand, right: Operand) -> String {
    let (a, b) = (operand(left), operand(right));
    let symbol = match operator {
        Operator::Replace => return b,
        Operator::Min => return format!("min({a}, {b})"),
        Operator::Max => return format!("max({a}, {b})"),
        Operator::Add => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::And => "&",
        Operator::Or => "|",
        Operator::Xor => "^",
        Operator::Equal => "==",
        Operator::Unequal => "!=",
        Operator::Less => "<",
        Operator::AtMost => "<=",
        Operator::Greater => ">",
        Operator::AtLeast => ">=",
    };
    format!("i32(({a} {symbol} {b}))")
}
