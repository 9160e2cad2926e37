//! Joins the trees of several kinds of task into one, which runs them on a [call stack](crate::call_stack).
//!
//! The new tree is a loop that runs the task of the newest record. That task reads its columns from the record. A call in order
//! overwrites the record with the continuation, and adds one for the callee. A return stores the result, and removes the record.

use taskfront_shaders::batch::{Join, Layout, Table};
use taskfront_shaders::lower::Number::{Signed, Unsigned};
use taskfront_shaders::lower::Primitive::{Add, Compare};
use taskfront_shaders::lower::Relation::{Equal, Less, NotEqual};

use crate::call_stack::{self as stack, CallStack, HEADER};
use crate::frame::Places;
use crate::ir::Operand::Constant;
use crate::ir::{
    Function, Instruction, Label, Memory, Names, Op, Operand, Statement, TRUE, Variable, ZERO, ends_in_exit,
};

/// One kind's tree, and the tables that its pushes are numbered by.
pub struct Part {
    pub kind: usize,
    pub function: Function,
    pub places: Places,
}

/// The variables that outlive a task. Each has the word of the stack that has its name.
const TOP: Variable = 0;
const STEPS: Variable = 1;
const TASKS: Variable = 2;
/// The loop over tasks, and the block that has one task.
const RUN: Label = 0;
const TASK: Label = 1;

struct Merger<'a> {
    layout: &'a Layout,
    stack: &'a CallStack,
    /// The tables of the new tree.
    places: &'a Places,
    names: Names,
    statements: Vec<Statement>,
}

/// The stack is the start of the new tree's [`Memory::Locals`]. The `parts` are in the order of their kinds.
pub fn merge(parts: Vec<Part>, layout: &Layout, stack: &CallStack, places: &Places) -> Function {
    let local_words = stack.words + parts.iter().map(|part| part.function.local_words).max().unwrap_or(0);
    let names = Names { variables: 3, labels: 2 };
    let mut merger = Merger { layout, stack, places, names, statements: Vec::new() };
    let state = [(TOP, stack::TOP), (STEPS, stack::STEPS), (TASKS, stack::TASKS)];
    state.into_iter().for_each(|(to, word)| merger.assign(to, Op::Load(Memory::Locals, word), [ZERO]));
    let body = merger.nested(|merger| merger.next_task(parts));
    merger.statements.push(Statement::Loop(RUN, body));
    merger.store(ZERO, stack::TASKS, TASKS.into());
    Function { prologue: Vec::new(), body: merger.statements, names: merger.names, local_words }
}

impl Merger<'_> {
    fn next_task(&mut self, parts: Vec<Part>) {
        self.store(ZERO, stack::TOP, TOP.into());
        let endings = [
            (Compare(Equal, Unsigned), [TOP.into(), ZERO]),
            (Compare(Less, Unsigned), [Constant(self.stack.last), TOP.into()]),
            (Compare(Less, Signed), [STEPS.into(), Constant(1)]),
        ];
        for (test, operands) in endings {
            let has_ended = self.value(Op::Compute(test), operands);
            self.statements.push(Statement::If(has_ended, vec![Statement::Exit(RUN)], Vec::new()));
        }
        self.add(STEPS, stack::STEPS_IN_A_TASK.wrapping_neg());
        self.add(TASKS, 1);
        let task = self.nested(|merger| {
            let kind = merger.value(Op::Load(Memory::Locals, stack::KIND), [TOP.into()]);
            merger.dispatch(kind, parts);
            merger.assign(TOP, Op::Load(Memory::Locals, stack::CALLER), [TOP.into()]);
        });
        self.statements.push(Statement::Block(TASK, task));
    }

    /// Runs the one of `parts` that has this `kind`, by bisection.
    fn dispatch(&mut self, kind: Operand, mut parts: Vec<Part>) {
        if let [Part { function, places, .. }] = &mut parts[..] {
            let first = self.names;
            self.names.variables += function.names.variables;
            self.names.labels += function.names.labels;
            return self.list(std::mem::take(&mut function.body), first, places);
        }
        let later = parts.split_off(parts.len() / 2);
        let is_earlier =
            self.value(Op::Compute(Compare(Less, Unsigned)), [kind, Constant(later[0].kind as u32)]);
        let [accept, reject] = [parts, later].map(|half| self.nested(|merger| merger.dispatch(kind, half)));
        self.statements.push(Statement::If(is_earlier, accept, reject));
    }

    /// Adds some of one part's `statements`. Its names now start at `first`, and its pushes were to these `places`.
    fn list(&mut self, statements: Vec<Statement>, first: Names, places: &Places) {
        let renamed =
            |operand: Operand| operand.variable().map_or(operand, |old| (first.variables + old).into());
        for statement in statements {
            if ends_in_exit(&self.statements) {
                return;
            }
            let mut inner = |body| self.nested(|merger| merger.list(body, first, places));
            let statement = match statement {
                Statement::Do(Instruction { to, op, operands, .. }) => {
                    let (to, operands) =
                        (to.map(|old| first.variables + old), operands.into_iter().map(renamed));
                    self.instruction(Instruction::new(to, op, operands), places);
                    continue;
                }
                Statement::If(test, accept, reject) => {
                    Statement::If(renamed(test), inner(accept), inner(reject))
                }
                Statement::Block(label, body) => Statement::Block(first.labels + label, inner(body)),
                Statement::Loop(label, body) => {
                    let trip = |merger: &mut Self| {
                        merger.add(STEPS, u32::MAX);
                        merger.list(body, first, places);
                    };
                    Statement::Loop(first.labels + label, self.nested(trip))
                }
                Statement::Exit(label) => Statement::Exit(first.labels + label),
            };
            self.statements.push(statement);
        }
    }

    fn instruction(&mut self, mut instruction: Instruction, places: &Places) {
        match &mut instruction.op {
            &mut Op::Input(column) => {
                instruction =
                    Instruction::new(instruction.to, Op::Load(Memory::Locals, HEADER + column), [TOP.into()]);
            }
            Op::Load(Memory::Locals, word) | Op::Store(Memory::Locals, word) => *word += self.stack.words,
            &mut Op::Push(table) => {
                return self.push(places.tables[table as usize].number, &instruction.operands);
            }
            _ => {}
        }
        self.statements.push(Statement::Do(instruction));
    }

    /// Does what a push of this `row` to the program's `table` stands for.
    fn push(&mut self, table: u32, row: &[Operand]) {
        let number = self.places.position(table);
        let push = Statement::Do(Instruction::new(None, Op::Push(number), row.iter().copied()));
        match self.places.tables[number as usize].table {
            Table::Results => {
                let destination = self.value(Op::Load(Memory::Locals, stack::DESTINATION), [TOP.into()]);
                (0..).zip(row).for_each(|(word, &value)| self.store(destination, word, value));
            }
            Table::Joins(join) if stack::is_in_order(&self.layout.joins[join], self.layout) => {
                self.call(&self.layout.joins[join], row);
                self.statements.push(Statement::Exit(TASK));
            }
            Table::Joins(_) => {
                self.store(ZERO, stack::HAS_JOINED, TRUE);
                self.statements.extend([push, Statement::Exit(RUN)]);
            }
            _ => self.statements.push(push),
        }
    }

    /// Replaces the newest record by the continuation of a `join`, and adds that of its fork. The `row` is as its table has it.
    fn call(&mut self, join: &Join, row: &[Operand]) {
        let (columns, mut row) = (self.stack.columns[join.continuation], row.iter().copied());
        self.store(TOP.into(), stack::KIND, Constant(join.continuation as u32));
        for (column, value) in (0..columns).filter(|&column| !join.awaits(column as usize)).zip(&mut row) {
            self.store(TOP.into(), HEADER + column, value);
        }
        let Some((kind, result)) = join.forks.first() else { return };
        let is_made = if join.has_optional_forks { row.next_back().expect("the row says so") } else { TRUE };
        let callee = self.nested(|merger| {
            let destination =
                merger.value(Op::Compute(Add), [TOP.into(), Constant(HEADER + result.start as u32)]);
            let header = [Constant(*kind as u32), destination, TOP.into()];
            for (word, value) in (HEADER + columns..).zip(header.into_iter().chain(row)) {
                merger.store(TOP.into(), word, value);
            }
            merger.add(TOP, HEADER + columns);
        });
        let is_made = self.value(Op::Compute(Compare(NotEqual, Unsigned)), [is_made, ZERO]);
        self.statements.push(Statement::If(is_made, callee, Vec::new()));
    }

    /// The statements that `make` adds.
    fn nested(&mut self, make: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.statements);
        make(self);
        std::mem::replace(&mut self.statements, outer)
    }

    fn assign(&mut self, to: Variable, op: Op, operands: impl IntoIterator<Item = Operand>) {
        self.statements.push(Statement::Do(Instruction::new(to, op, operands)));
    }

    fn value(&mut self, op: Op, operands: impl IntoIterator<Item = Operand>) -> Operand {
        let to = self.names.variable();
        self.assign(to, op, operands);
        to.into()
    }

    fn add(&mut self, to: Variable, amount: u32) {
        self.assign(to, Op::Compute(Add), [to.into(), Constant(amount)]);
    }

    fn store(&mut self, index: Operand, offset: u32, value: Operand) {
        self.statements.push(Statement::Do(Instruction::new(
            None,
            Op::Store(Memory::Locals, offset),
            [index, value],
        )));
    }
}
