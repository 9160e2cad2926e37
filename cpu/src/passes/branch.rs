//! Flattens the tree for one lane, with jumps. A jump or a select makes its own comparison, so that most booleans are
//! never computed.

use taskfront_shaders::lower::Number::Unsigned;
use taskfront_shaders::lower::{Primitive, Relation};

use crate::ir::{
    Comparison, Function, Instruction, Label, Names, Op, Operand, Statement, TRUE, ZERO, ends_in_exit,
};

/// How many levels of `&&` and `||` become separate jumps.
const DEEPEST_CONDITION: u32 = 3;

struct Flattener<'a> {
    code: Vec<Instruction>,
    names: &'a mut Names,
    /// For each temporary that a primitive computes, where that is in the code.
    definitions: Vec<Option<usize>>,
}

pub fn flatten(function: &mut Function) -> Vec<Instruction> {
    let (definitions, code) =
        (function.names.for_each_variable(None), std::mem::take(&mut function.prologue));
    let mut flattener = Flattener { code: Vec::new(), names: &mut function.names, definitions };
    code.into_iter().for_each(|instruction| flattener.instruction(instruction));
    let next_task = flattener.names.label();
    flattener.emit(Op::Label(next_task));
    flattener.list(std::mem::take(&mut function.body));
    flattener.emit(Op::Next(next_task));
    flattener.code
}

impl Flattener<'_> {
    fn emit(&mut self, op: Op) {
        self.code.push(Instruction::new(None, op, []));
    }

    fn list(&mut self, statements: Vec<Statement>) {
        for statement in statements {
            match statement {
                Statement::Do(instruction) => self.instruction(instruction),
                Statement::If(condition, accept, reject) if accept.is_empty() => {
                    self.branch(condition, false, reject, accept)
                }
                Statement::If(condition, accept, reject) => self.branch(condition, true, accept, reject),
                Statement::Block(label, body) => {
                    self.list(body);
                    self.emit(Op::Label(label));
                }
                Statement::Loop(label, body) => {
                    let start = self.names.label();
                    self.emit(Op::Label(start));
                    self.list(body);
                    self.emit(Op::Jump(start));
                    self.emit(Op::Label(label));
                }
                Statement::Exit(label) => self.emit(Op::Jump(label)),
            }
        }
    }

    fn instruction(&mut self, mut instruction: Instruction) {
        if let (Some(to), Op::Compute(primitive) | Op::Long(primitive)) = (instruction.to, instruction.op) {
            self.definitions[to as usize] = Some(self.code.len());
            if primitive == Primitive::Select {
                let (comparison, operands) = self.comparison(instruction.operands.remove(0));
                instruction.op = Op::Choose(comparison);
                instruction.operands.insert_from_slice(0, &operands);
            }
        }
        self.code.push(instruction);
    }

    /// Runs `first` if `condition` has this `truth`, and otherwise `second`.
    fn branch(&mut self, condition: Operand, truth: bool, first: Vec<Statement>, second: Vec<Statement>) {
        if let [Statement::Exit(label)] = first[..] {
            self.jump_if(condition, truth, label, DEEPEST_CONDITION);
            return self.list(second);
        }
        let (middle, end, has_end) = (self.names.label(), self.names.label(), !ends_in_exit(&first));
        self.jump_if(condition, !truth, middle, DEEPEST_CONDITION);
        self.list(first);
        if has_end && !second.is_empty() {
            self.emit(Op::Jump(end));
        }
        self.emit(Op::Label(middle));
        self.list(second);
        self.emit(Op::Label(end));
    }

    fn definition(&self, operand: Operand) -> Option<(Primitive, [Operand; 2])> {
        let instruction = &self.code[self.definitions[operand.variable()? as usize]?];
        let Op::Compute(primitive) = instruction.op else { return None };
        Some((primitive, *instruction.operands.first_chunk()?))
    }

    fn comparison(&self, condition: Operand) -> (Comparison, [Operand; 2]) {
        let definition = condition.variable().and_then(|variable| self.definitions[variable as usize]);
        match definition.map(|position| &self.code[position]) {
            Some(Instruction { op: op @ (Op::Compute(test) | Op::Long(test)), operands, .. })
                if let Primitive::Compare(relation, number) = *test =>
            {
                (
                    Comparison { relation, number, is_long: matches!(op, Op::Long(_)) },
                    [operands[0], operands[1]],
                )
            }
            _ => (Comparison::of_words(Relation::NotEqual, Unsigned), [condition, ZERO]),
        }
    }

    fn jump_if(&mut self, condition: Operand, truth: bool, label: Label, levels: u32) {
        // Each part settles the whole if it has the first of these values, and the whole then has the last.
        let (parts, settling, outcome) = match self.definition(condition).filter(|_| levels > 0) {
            Some((Primitive::Xor, [opposite, TRUE])) => return self.jump_if(opposite, !truth, label, levels),
            Some((Primitive::And, parts)) => (parts, [false, false], false),
            Some((Primitive::AndNot, parts)) => (parts, [false, true], false),
            Some((Primitive::Or, parts)) => (parts, [true, true], true),
            _ => {
                let (comparison, operands) = self.comparison(condition);
                return self.code.push(Instruction::new(
                    None,
                    Op::JumpIf(label, comparison, truth),
                    operands,
                ));
            }
        };
        let end = self.names.label();
        self.jump_if(parts[0], settling[0], if outcome == truth { label } else { end }, levels - 1);
        self.jump_if(parts[1], settling[1] == (outcome == truth), label, levels - 1);
        self.emit(Op::Label(end));
    }
}
