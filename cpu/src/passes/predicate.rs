//! Flattens the tree for several lanes. Each list of statements has a variable with the mask of its active lanes, and
//! is skipped from wherever that is empty. So a load or a store always has an active lane, whose index is in range.

use taskfront_shaders::lower::Primitive;

use crate::ir::{
    Function, Instruction, Label, Names, Op, Operand, Statement, TRUE, Variable, ZERO, ends_in_exit,
};

struct Flattener<'a> {
    code: Vec<Instruction>,
    names: &'a mut Names,
    /// For the label of each open block or loop, how many others it is in, and the mask of the lanes that have exited it.
    exits: Vec<(usize, Variable)>,
    depth: usize,
}

/// The depth of the outermost block or loop that some statements exit.
type Outermost = usize;

pub fn flatten(function: &mut Function) -> Vec<Instruction> {
    let exits = vec![(0, 0); function.names.labels as usize];
    let mut flattener = Flattener { code: Vec::new(), names: &mut function.names, exits, depth: 0 };
    function.prologue.drain(..).for_each(|instruction| flattener.instruction(instruction, TRUE));
    let next_tasks = flattener.names.label();
    flattener.emit(Op::Label(next_tasks), []);
    let lanes = flattener.value(Op::Lanes, []);
    flattener.region(std::mem::take(&mut function.body), lanes, false);
    flattener.emit(Op::Next(next_tasks), []);
    flattener.code
}

impl Flattener<'_> {
    fn emit<const N: usize>(&mut self, op: Op, operands: [Operand; N]) {
        self.code.push(Instruction::new(None, op, operands));
    }

    fn set<const N: usize>(&mut self, to: Variable, op: Op, operands: [Operand; N]) {
        self.code.push(Instruction::new(to, op, operands));
    }

    fn value<const N: usize>(&mut self, op: Op, operands: [Operand; N]) -> Variable {
        let to = self.names.variable();
        self.set(to, op, operands);
        to
    }

    fn instruction(&mut self, mut instruction: Instruction, mask: Operand) {
        instruction.operands.extend(instruction.op.takes_mask().then_some(mask));
        let Some(to) = instruction.to.filter(|_| instruction.keeps_other_lanes) else {
            return self.code.push(instruction);
        };
        let new = match instruction.op {
            Op::Copy => instruction.operands[0],
            _ => {
                let new = self.names.variable();
                self.code.push(Instruction { to: Some(new), ..instruction });
                new.into()
            }
        };
        self.set(to, Op::Compute(Primitive::Select), [mask, new, to.into()]);
    }

    /// Runs `statements` on the lanes of `mask`, which `may_be_empty`, and takes those that exit out of it. If the last
    /// statement is an exit, the mask is left with any value.
    fn region(&mut self, statements: Vec<Statement>, mask: Variable, mut may_be_empty: bool) -> Outermost {
        let (end, mut outermost) = (self.names.label(), Outermost::MAX);
        for statement in statements {
            if may_be_empty {
                self.emit(Op::JumpIfAny(end, false), [mask.into()]);
            }
            let exited = self.statement(statement, mask);
            (may_be_empty, outermost) = (exited < self.depth, outermost.min(exited));
        }
        self.emit(Op::Label(end), []);
        outermost
    }

    fn statement(&mut self, statement: Statement, mask: Variable) -> Outermost {
        match statement {
            Statement::Do(instruction) => {
                self.instruction(instruction, mask.into());
                Outermost::MAX
            }
            Statement::If(condition, accept, reject) => {
                let masks = [Primitive::And, Primitive::AndNot]
                    .map(|part| self.value(Op::Compute(part), [mask.into(), condition]));
                let (mut outermost, mut staying) = (Outermost::MAX, Vec::new());
                for (arm, mask) in [accept, reject].into_iter().zip(masks) {
                    staying.extend((!ends_in_exit(&arm)).then_some(mask));
                    outermost = outermost.min(self.region(arm, mask, true));
                }
                self.reconverge(mask, &staying, outermost)
            }
            Statement::Block(label, body) => self.construct(label, body, mask, false),
            Statement::Loop(label, body) => self.construct(label, body, mask, true),
            Statement::Exit(label) => {
                let (depth, exited) = self.exits[label as usize];
                self.set(exited, Op::Compute(Primitive::Or), [exited.into(), mask.into()]);
                depth
            }
        }
    }

    fn construct(&mut self, label: Label, body: Vec<Statement>, mask: Variable, repeats: bool) -> Outermost {
        let (inner, exited) = (self.value(Op::Copy, [mask.into()]), self.value(Op::Copy, [ZERO]));
        let has_end = !ends_in_exit(&body);
        self.exits[label as usize] = (self.depth, exited);
        self.emit(Op::Label(label), []);
        self.depth += 1;
        let outermost = self.region(body, inner, false);
        self.depth -= 1;
        if repeats && has_end {
            self.emit(Op::JumpIfAny(label, true), [inner.into()]);
        }
        self.reconverge(mask, &[exited, inner][..1 + usize::from(has_end && !repeats)], outermost)
    }

    /// Ends a statement, of whose lanes those in the `staying` masks go on. If none can have exited, that is all of them.
    fn reconverge(&mut self, mask: Variable, staying: &[Variable], outermost: Outermost) -> Outermost {
        match *staying {
            _ if outermost >= self.depth => {}
            [first, second] => self.set(mask, Op::Compute(Primitive::Or), [first.into(), second.into()]),
            _ => self.set(mask, Op::Copy, [staying.first().map_or(ZERO, |&only| only.into())]),
        }
        outermost
    }
}
