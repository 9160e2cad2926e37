//! Finds the *masks*: the variables that only ever hold the outcomes of comparisons, and bitwise functions of those.
//!
//! After this pass a mask is read only by an instruction that makes another, or as the condition of a select or a jump, or as
//! the mask that an instruction [takes](Op::takes_mask).

use taskfront_shaders::lower::Primitive::{And, AndNot, Compare, Or, Select, Xor};

use crate::ir::{Instruction, Names, Op, Operand, TRUE, ZERO};

/// Returns whether each variable is a mask.
pub fn separate(code: &mut Vec<Instruction>, names: &mut Names) -> Vec<bool> {
    let mut is_mask = classify(code, names);
    for mut instruction in std::mem::take(code) {
        let reads_mask = |operand: Operand| operand.variable().is_some_and(|read| is_mask[read as usize]);
        let as_select = match (instruction.op, &instruction.operands[..]) {
            _ if instruction.to.is_some_and(|to| is_mask[to as usize]) => None,
            (Op::Copy, &[mask]) => Some([mask, TRUE, ZERO]),
            (Op::Compute(And), &[a, b]) => Some(if reads_mask(a) { [a, b, ZERO] } else { [b, a, ZERO] }),
            (Op::Compute(AndNot), &[value, mask]) => Some([mask, ZERO, value]),
            _ => None,
        };
        if let Some(operands) = as_select.filter(|&[mask, ..]| reads_mask(mask)) {
            instruction = Instruction::new(instruction.to, Op::Compute(Select), operands);
        }
        let values = match (instruction.op, instruction.operands.len()) {
            (Op::Compute(Compare(..)), count) => 0..count,
            _ if instruction.to.is_some_and(|to| is_mask[to as usize]) => 0..0,
            (Op::JumpIfAny(..), _) => 0..0,
            (Op::Compute(Select), count) => 1..count,
            (op, count) => 0..count - usize::from(op.takes_mask()),
        };
        for operand in instruction.operands[values].iter_mut().filter(|operand| reads_mask(**operand)) {
            let widened = names.variable();
            code.push(Instruction::new(widened, Op::Compute(Select), [*operand, TRUE, ZERO]));
            *operand = widened.into();
        }
        code.push(instruction);
    }
    is_mask.resize(names.variables as usize, false);
    is_mask
}

fn classify(code: &[Instruction], names: &Names) -> Vec<bool> {
    let (mut is_mask, mut has_changed) = (names.for_each_variable(true), true);
    while std::mem::take(&mut has_changed) {
        for Instruction { to, op, operands, .. } in code {
            let Some(to) = to.filter(|&to| is_mask[to as usize]) else { continue };
            let is_truth = |&operand: &Operand| {
                operand.variable().map_or([TRUE, ZERO].contains(&operand), |read| is_mask[read as usize])
            };
            is_mask[to as usize] = match op {
                Op::Lanes | Op::Compute(Compare(..)) => true,
                Op::Copy | Op::Compute(And | AndNot | Or | Xor | Select) => operands.iter().all(is_truth),
                _ => false,
            };
            has_changed |= !is_mask[to as usize];
        }
    }
    is_mask
}
