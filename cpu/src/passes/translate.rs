//! From the shared lowering, whose control flow is a stack of masks, to a tree of statements.

use std::collections::VecDeque;

use taskfront_shaders::layout::RUNTIME_BINDINGS;
use taskfront_shaders::lower::Number::Unsigned;
use taskfront_shaders::lower::{
    self, Address, Change, Code, Intrinsic, Primitive, Register, Relation, Space, Wide,
};

use super::Context;
use crate::frame;
use crate::ir::{
    Function, Instruction, Label, Memory, Names, Op, Operand, Statement, Target, Update, ZERO, ends_in_exit,
};

/// A run of stores of one constant becomes a loop with this many stores in its body, once it would make a few trips.
const STORES_IN_A_TRIP: u32 = 16;

struct Translator<'a> {
    code: &'a Code,
    context: &'a Context<'a>,
    /// The position of the next operation.
    next: usize,
    names: Names,
    /// For each register that is kept in [`Memory::Locals`], its word there.
    local_words: Vec<Option<u32>>,
    /// For each open construct, the labels to which lanes go when they skip and when they leave.
    constructs: Vec<[Label; 2]>,
    fields: Vec<Operand>,
    statements: Vec<Statement>,
}

pub fn function(code: &Code, context: &Context, target: Target) -> Function {
    // Selects are quicker than a gather or a scatter for a short array, and than one load only for a vector.
    let (local_words, words) = arrays(code, if target == Target::Scalar { 4 } else { 8 });
    let names = Names { variables: code.registers as u32, labels: 0 };
    let (constructs, fields, statements) = Default::default();
    let mut translator =
        Translator { code, context, next: 0, names, local_words, constructs, fields, statements };
    let body = translator.list();
    Function { prologue: Vec::new(), body, names: translator.names, local_words: words }
}

/// Gives a word of memory to each register that an index can reach, if it can reach more than the `longest` array that
/// stays in registers. Also returns how many words that takes.
fn arrays(code: &Code, longest: u32) -> (Vec<Option<u32>>, u32) {
    let mut reach = vec![0; code.registers];
    for op in &code.ops {
        if let lower::Op::CopyFrom { from: first, most, .. } | lower::Op::CopyTo { to: first, most, .. } = *op
            && most >= longest
        {
            reach[first as usize] = reach[first as usize].max(most + 1);
        }
    }
    let (mut words, mut left) = (0, 0_u32);
    let place = |reach: u32| {
        left = left.saturating_sub(1).max(reach);
        words += u32::from(left > 0);
        (left > 0).then(|| words - 1)
    };
    (reach.into_iter().map(place).collect(), words)
}

impl Translator<'_> {
    /// Translates operations up to the end of this part of a construct, and moves past the operation that ends it.
    fn list(&mut self) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.statements);
        while let Some(&op) = self.code.ops.get(self.next) {
            self.next += 1;
            match op {
                lower::Op::Resume { .. } | lower::Op::Close => break,
                op => self.operation(op),
            }
        }
        let mut statements = std::mem::replace(&mut self.statements, outer);
        let exit = statements.iter().position(|statement| matches!(statement, Statement::Exit(_)));
        statements.truncate(exit.map_or(usize::MAX, |exit| exit + 1));
        statements
    }

    fn operation(&mut self, op: lower::Op) {
        use lower::Op as L;
        match op {
            L::Open { next } => self.construct(next as usize),
            L::Skip { depth, unless } | L::Leave { depth, unless } => {
                let exit = Statement::Exit(
                    self.constructs[usize::from(depth)][usize::from(matches!(op, L::Leave { .. }))],
                );
                let statement = match self.read(unless) {
                    ZERO => exit,
                    unless => Statement::If(unless, Vec::new(), vec![exit]),
                };
                self.statements.push(statement);
            }
            L::Repeat { .. } => {}
            L::Compute { to, primitive, from } => {
                let operands =
                    Vec::from_iter(from[..primitive.arity()].iter().map(|&register| self.read(register)));
                self.write(to, Op::Compute(primitive), operands);
            }
            L::Wide { to, operation: Wide::Of(primitive), from }
                if self.code.needs_wide_registers && primitive.is_on_long_integers() =>
            {
                self.long(to, primitive, from)
            }
            L::Wide { to, operation, from } => {
                let operands = from.map(|register| self.read(register));
                self.write(to, Op::Wide(operation), operands);
                self.write(to + 1, Op::High, []);
            }
            L::Copy { to, from } => self.copy(to, from),
            L::CopyFrom { to, from, index, most } => {
                let index = self.read(index);
                let value = match self.array_at(from, most) {
                    Some(word) => self.value(Op::Load(Memory::Locals, word), [index]),
                    None => (1..=most).fold(self.read(from), |so_far, place| {
                        let element = self.read(from + place as Register);
                        self.select_at(index, place, element, so_far)
                    }),
                };
                self.write(to, Op::Copy, [value]);
            }
            L::CopyTo { to, index, most, from } => {
                let (index, value) = (self.read(index), self.read(from));
                let Some(word) = self.array_at(to, most) else {
                    return (0..=most).for_each(|place| {
                        let old = self.read(to + place as Register);
                        let new = self.select_at(index, place, value, old);
                        self.write(to + place as Register, Op::Copy, [new]);
                    });
                };
                self.effect(Op::Store(Memory::Locals, word), [index, value]);
            }
            L::LookUp { to, first, index } => {
                let (constants, index) = (self.context.buffers.len() as u32 - 1, self.read(index));
                self.write(
                    to,
                    Op::Load(Memory::Buffer(constants), self.context.first_constant + first),
                    [index],
                );
            }
            L::Words { to, binding } => {
                self.write(to, Op::Parameter(frame::buffer(binding - RUNTIME_BINDINGS) + 2), [])
            }
            L::Load { to, address } => self.access(to, address, Change::None),
            L::Store { address, from } => self.access(0, address, Change::Store(from)),
            L::Atomic { to, address, change, words: 2, .. } => self.wide_atomic(to, address, change),
            L::Atomic { to, address, change, .. } => self.access(to, address, change),
            L::Intrinsic { to, call, number, value } => self.intrinsic(to, call, number, value),
            _ => unreachable!("a task has no {op:?}"),
        }
    }

    /// Joins each pair of registers, and parts the result. [`simplify`](super::simplify) removes most of that.
    fn long(&mut self, to: Register, primitive: Primitive, from: [Register; 4]) {
        let words = from.map(|register| self.read(register));
        let a = self.value(Op::Join, [words[0], words[1]]);
        let b = if primitive.is_shift() { words[2] } else { self.value(Op::Join, [words[2], words[3]]) };
        let result = self.value(Op::Long(primitive), [a, b]);
        if let Primitive::Compare(..) = primitive {
            return self.write(to, Op::Copy, [result]);
        }
        self.write_long(to, result);
    }

    fn write_long(&mut self, to: Register, long: Operand) {
        self.write(to, Op::Half { is_high: false }, [long]);
        self.write(to + 1, Op::Half { is_high: true }, [long]);
    }

    fn intrinsic(&mut self, to: Register, call: Intrinsic, number: u32, value: Register) {
        let value = self.read(value);
        match call {
            Intrinsic::Input => self.write(to, Op::Input(number), []),
            Intrinsic::Parameter => self.write(to, Op::Parameter(frame::PARAMETERS + number), []),
            Intrinsic::Field => self.fields.push(value),
            Intrinsic::Push => {
                let row = std::mem::take(&mut self.fields);
                self.effect(Op::Push(self.context.places.position(number)), row);
            }
            Intrinsic::Trap => self.effect(Op::Trap(number), [value]),
        }
    }

    /// The buffer, the offset and the index of a word.
    fn locate(&mut self, Address { space, base, offset, .. }: Address) -> (u32, u32, Operand) {
        let Space::Buffer(binding) = space else { unreachable!("a task has no work-group memory") };
        let (buffer, index) = (binding - RUNTIME_BINDINGS, self.read(base));
        // An instruction has 31 bits for an offset in bytes.
        match offset < 1 << 28 {
            true => (buffer, offset, index),
            false => (buffer, 0, self.value(Op::Compute(Primitive::Add), [index, Operand::Constant(offset)])),
        }
    }

    fn wide_atomic(&mut self, to: Register, address: Address, change: Change) {
        let (buffer, offset, index) = self.locate(address);
        let (update, pairs) = match change {
            Change::None if self.code.needs_wide_registers => {
                let long = self.value(Op::LoadLong(buffer, offset), [index]);
                return self.write_long(to, long);
            }
            Change::Store(value) if self.code.needs_wide_registers => {
                let words = [value, value + 1].map(|word| self.read(word));
                let long = self.value(Op::Join, words);
                return self.effect(Op::StoreLong(buffer, offset), [index, long]);
            }
            Change::None => (Update::Load, [None, None]),
            Change::Store(value) => (Update::Store, [Some(value), None]),
            Change::Exchange(value) => (Update::Exchange, [Some(value), None]),
            Change::Update(primitive, value) => (Update::Apply(primitive), [Some(value), None]),
            Change::CompareExchange { expected, new } => {
                (Update::CompareExchange, [Some(new), Some(expected)])
            }
        };
        let [value, expected] = pairs
            .map(|first| first.map_or([ZERO; 2], |first| [first, first + 1].map(|word| self.read(word))));
        let operands = [index, value[0], expected[0], value[1], expected[1]];
        let old = [self.value(Op::WideAtomic(buffer, offset, update), operands), self.value(Op::High, [])];
        let is_equal = Op::Compute(Primitive::Compare(Relation::Equal, Unsigned));
        let are_equal = [0, 1].map(|half| self.value(is_equal, [old[half], expected[half]]));
        (to..).zip(old).for_each(|(to, word)| self.write(to, Op::Copy, [word]));
        self.write(to + 2, Op::Compute(Primitive::And), are_equal);
    }

    /// Every load and store of a buffer is a relaxed atomic one, so WGSL's atomic loads and stores are the same.
    fn access(&mut self, to: Register, address: Address, change: Change) {
        let (buffer, offset, index) = self.locate(address);
        let (update, value, expected) = match change {
            Change::None => return self.write(to, Op::Load(Memory::Buffer(buffer), offset), [index]),
            Change::Store(value) => {
                let value = self.read(value);
                return self.effect(Op::Store(Memory::Buffer(buffer), offset), [index, value]);
            }
            Change::Exchange(value) => (Update::Exchange, value, ZERO),
            Change::Update(primitive, value) => (Update::Apply(primitive), value, ZERO),
            Change::CompareExchange { expected, new } => (Update::CompareExchange, new, self.read(expected)),
        };
        let value = self.read(value);
        let old = self.value(Op::Atomic(buffer, offset, update), [index, value, expected]);
        self.write(to, Op::Copy, [old]);
        self.write(to + 1, Op::Compute(Primitive::Compare(Relation::Equal, Unsigned)), [old, expected]);
    }

    /// Translates a construct whose first part ends at the operation `end`.
    fn construct(&mut self, end: usize) {
        let (depth, [skipped, left]) = (self.constructs.len(), [self.names.label(), self.names.label()]);
        self.constructs.push([skipped, left]);
        let statement = match (self.code.ops[self.next], self.code.ops[end]) {
            (_, lower::Op::Resume { swaps: false, .. }) => {
                let mut body = vec![Statement::Block(skipped, without_last_exits(self.list(), skipped))];
                body.extend(self.list());
                Statement::Loop(left, body)
            }
            (lower::Op::Skip { depth: own, unless }, last) if usize::from(own) == depth => {
                self.next += 1;
                let (condition, accept) = (self.read(unless), self.list());
                Statement::If(
                    condition,
                    accept,
                    if let lower::Op::Close = last { Vec::new() } else { self.list() },
                )
            }
            _ => Statement::Block(left, without_last_exits(self.list(), left)),
        };
        self.constructs.pop();
        self.statements.push(statement);
    }

    /// Copies a register. If this starts a long run of stores of one constant, a loop does the first of them.
    fn copy(&mut self, to: Register, from: Register) {
        let value = self.read(from);
        let continues = |&(op, register): &(&lower::Op, Register)| {
            matches!(*op, lower::Op::Copy { to, from: same } if (to, same) == (register, from))
                && self.local_words[register as usize].is_some()
        };
        let run =
            self.code.ops[self.next - 1..].iter().zip(to..).take_while(|pair| from < 0 && continues(pair));
        let words = run.count() as u32 / STORES_IN_A_TRIP * STORES_IN_A_TRIP;
        let Some(first) = self.local_words[to as usize].filter(|_| words > 4 * STORES_IN_A_TRIP) else {
            return self.write(to, Op::Copy, [value]);
        };
        self.next += words as usize - 1;
        let (index, label) = (self.names.variable(), self.names.label());
        self.statements.push(Statement::Do(Instruction::new(index, Op::Copy, [ZERO])));
        let outer = std::mem::take(&mut self.statements);
        (0..STORES_IN_A_TRIP)
            .for_each(|word| self.effect(Op::Store(Memory::Locals, first + word), [index.into(), value]));
        let step = [index.into(), Operand::Constant(STORES_IN_A_TRIP)];
        self.statements.push(Statement::Do(Instruction::new(index, Op::Compute(Primitive::Add), step)));
        let is_done = self.equals(index.into(), words);
        self.statements.push(Statement::If(is_done, vec![Statement::Exit(label)], Vec::new()));
        let body = std::mem::replace(&mut self.statements, outer);
        self.statements.push(Statement::Loop(label, body));
    }

    /// The word of memory of the register `first`, if it and the `most` after it are all in memory.
    fn array_at(&self, first: Register, most: u32) -> Option<u32> {
        let [start, end] = [0, most].map(|place| self.local_words[first as usize + place as usize]);
        start.filter(|start| end == Some(start + most))
    }

    fn equals(&mut self, a: Operand, b: u32) -> Operand {
        self.value(Op::Compute(Primitive::Compare(Relation::Equal, Unsigned)), [a, Operand::Constant(b)])
    }

    fn select_at(&mut self, index: Operand, place: u32, accept: Operand, reject: Operand) -> Operand {
        let is_there = self.equals(index, place);
        self.value(Op::Compute(Primitive::Select), [is_there, accept, reject])
    }

    fn read(&mut self, register: Register) -> Operand {
        match usize::try_from(register).map(|register| self.local_words[register]) {
            Err(_) => Operand::Constant(self.code.constants[(-1 - register) as usize]),
            Ok(None) => Operand::Variable(register as u32),
            Ok(Some(word)) => self.value(Op::Load(Memory::Locals, word), [ZERO]),
        }
    }

    fn write(&mut self, register: Register, op: Op, operands: impl IntoIterator<Item = Operand>) {
        let Some(word) = self.local_words[register as usize] else {
            return self.statements.push(Statement::Do(Instruction::new(register as u32, op, operands)));
        };
        let value = self.value(op, operands);
        self.effect(Op::Store(Memory::Locals, word), [ZERO, value]);
    }

    fn value(&mut self, op: Op, operands: impl IntoIterator<Item = Operand>) -> Operand {
        let to = self.names.variable();
        self.statements.push(Statement::Do(Instruction::new(to, op, operands)));
        to.into()
    }

    fn effect(&mut self, op: Op, operands: impl IntoIterator<Item = Operand>) {
        self.statements.push(Statement::Do(Instruction::new(None, op, operands)));
    }
}

/// The `statements` that end the block of this `label`, with fewer exits to it. What follows a branch of which one arm
/// exits moves into the other arm, and an exit that is last is dropped.
fn without_last_exits(statements: Vec<Statement>, label: Label) -> Vec<Statement> {
    let exits = |arm: &[Statement]| matches!(arm.last(), Some(&Statement::Exit(target)) if target == label);
    let mut rest = VecDeque::new();
    for statement in statements.into_iter().rev() {
        let statement = match statement {
            Statement::Exit(target) if target == label => continue,
            Statement::If(condition, accept, reject)
                if rest.is_empty() || exits(&accept) || exits(&reject) =>
            {
                let [accept, reject] = [accept, reject].map(|mut arm| {
                    // The rest has been through this already, so the arm is left as it is.
                    if ends_in_exit(&arm) || rest.is_empty() {
                        return without_last_exits(arm, label);
                    }
                    arm.extend(std::mem::take(&mut rest));
                    arm
                });
                rest.clear();
                Statement::If(condition, accept, reject)
            }
            other => other,
        };
        rest.push_front(statement);
    }
    rest.into()
}
