//! A generated program as WGSL.

use std::fmt::{Display, Formatter, Result, Write};

use super::generator::{CELLS, Condition, Number, Operator, Program, SLOTS, Statement};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "@group(0) @binding(0) var<storage, read_write> cells: array<u32, {CELLS}>;")?;
        writeln!(f, "/// @sum\nfn count(n: u32) {{}}")?;
        writeln!(f, "/// @range\nfn fill(n: u32, cell: u32) {{ cells[cell] += n ^ cell; }}")?;
        for (number, task) in self.tasks.iter().enumerate() {
            let (result, ending) = match task.has_result {
                true => (" -> u32", "return v0 + 3 * v1 + 5 * v2 + slots[0] + 7 * slots[2];"),
                false => ("", "count(v0 + 3 * v1 + 5 * v2 + slots[0] + 7 * slots[2]);"),
            };
            let (first, mut body) = (
                if task.has_result { "return seed * 5 + 1;" } else { "count(seed); return;" },
                String::new(),
            );
            block(&task.body, 0, task.has_result, &mut body)?;
            writeln!(
                f,
                "/// @task\nfn t{number}(depth: u32, seed: u32){result} {{\nif depth == 0 {{ {first} }}"
            )?;
            writeln!(
                f,
                "var v0 = seed; var v1 = 1u; var v2: u32; var slots: array<u32, {SLOTS}>;\n{body}{ending}\n}}"
            )?;
            if task.has_result {
                writeln!(
                    f,
                    "fn helper{number}(depth: u32, seed: u32, slot: ptr<function, u32>) -> u32 {{
                        for (var trip = 0u; trip < 2; trip++) {{
                            let found = t{number}(depth, seed + trip);
                            *slot += found;
                            if found % 2 == 0 {{ return trip; }}
                        }}
                        return *slot;
                    }}"
                )?;
            }
        }
        Ok(())
    }
}

fn applied(operator: Operator, a: impl Display, b: impl Display) -> String {
    match operator {
        Operator::Min => format!("min({a}, {b})"),
        Operator::Max => format!("max({a}, {b})"),
        _ => format!("({a} {} {b})", symbol(operator)),
    }
}

fn symbol(operator: Operator) -> char {
    ['+', '*', '^', '|', '&', '?', '?', '-'][operator as usize]
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Constant(value) => write!(f, "{value}u"),
            Self::Seed => write!(f, "seed"),
            Self::Variable(number) => write!(f, "v{number}"),
            Self::Counter(depth) => write!(f, "i{depth}"),
            Self::Slot(variable) => write!(f, "slots[v{variable} % {SLOTS}]"),
            Self::Cell(variable) => write!(f, "cells[v{variable} % {CELLS}]"),
            Self::Binary(operator, both) => f.write_str(&applied(*operator, &both[0], &both[1])),
            Self::Truth(condition) => write!(f, "u32({condition})"),
            Self::Call(task, seed) => write!(f, "t{task}(depth - 1, {seed})"),
            Self::Fork(task, seed) => write!(f, "fork_t{task}(depth - 1, {seed})"),
            Self::Helper(task, seed) => write!(f, "helper{task}(depth - 1, {seed}, &slots[seed % {SLOTS}])"),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Below(number, limit) => write!(f, "({limit} > {number} % 4)"),
            Self::And(both) => write!(f, "({} && {})", both[0], both[1]),
            Self::Or(both) => write!(f, "({} || {})", both[0], both[1]),
        }
    }
}

fn block(statements: &[Statement], loops: usize, has_result: bool, text: &mut String) -> Result {
    let inner = |statements: &[Statement], loops| {
        let mut text = String::new();
        block(statements, loops, has_result, &mut text).map(|()| format!("{{\n{text}}}"))
    };
    statements.iter().try_for_each(|statement| match statement {
        Statement::Assign(variable, value) => writeln!(text, "v{variable} = {value};"),
        Statement::Accumulate(variable, operator @ (Operator::Min | Operator::Max), value) => {
            writeln!(text, "v{variable} = {};", applied(*operator, format!("v{variable}"), value))
        }
        Statement::Accumulate(variable, operator, value) => {
            writeln!(text, "v{variable} {}= {value};", symbol(*operator))
        }
        Statement::SetSlot(variable, value) => writeln!(text, "{} = {value};", Number::Slot(*variable)),
        Statement::SetCell(variable, value) => writeln!(text, "{} = {value};", Number::Cell(*variable)),
        Statement::Count(value) => writeln!(text, "count({value});"),
        Statement::Run(task, seed, is_fork) => {
            writeln!(text, "{}t{task}(depth - 1, {seed});", if *is_fork { "fork_" } else { "" })
        }
        Statement::Fill(value) => writeln!(text, "fork_fill({value}, {CELLS}); wait_forks();"),
        Statement::If(condition, accept, reject) => {
            writeln!(text, "if {condition} {} else {}", inner(accept, loops)?, inner(reject, loops)?)
        }
        Statement::Loop(trips, body, between) => {
            let between = between.as_ref().map_or("1".into(), |number| format!("1 + {number} % 2"));
            writeln!(
                text,
                "for (var i{loops} = 0u; i{loops} < {trips}; i{loops} += {between}) {}",
                inner(body, loops + 1)?
            )
        }
        Statement::Switch(selector, cases) => {
            let [first, second, other] = cases.each_ref().map(|case| inner(case, loops));
            writeln!(
                text,
                "switch {selector} % 5 {{\ncase 0u, 3u {}\ndefault {}\ncase 1u {}\n}}",
                first?, other?, second?
            )
        }
        Statement::Break => writeln!(text, "break;"),
        Statement::Continue => writeln!(text, "continue;"),
        Statement::Return(value) if has_result => writeln!(text, "return {value};"),
        Statement::Return(value) => writeln!(text, "count({value}); return;"),
    })
}
