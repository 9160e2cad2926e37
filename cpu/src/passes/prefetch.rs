//! Prefetches each load from a buffer that is tagged `@cache`. Such a table is large and its indices are hashed, so a load would
//! otherwise wait for memory.
//!
//! The walk goes backward from the load, with a prefetch and the arithmetic of its index. It leaves them where they are far enough
//! ahead, or where they can go no further: at the start of a loop, or after a value that is not arithmetic. That arithmetic is on
//! temporaries and cannot trap, so it may run where the load then does not.

use std::collections::BTreeSet;

use taskfront_shaders::lower::Primitive;

use super::Access;
use crate::ir::{Function, Instruction, Memory, Op, Statement, Update, Variable, visit};

/// A prefetch is far enough ahead once the instructions after it cost this much. An earlier one would more often be wasted.
const LEAD: u32 = 200;

/// The instructions that are being moved.
#[derive(Default)]
struct Moving {
    /// The last comes first.
    instructions: Vec<Instruction>,
    /// The temporaries that they read.
    reads: BTreeSet<Variable>,
    /// The cost of what they have passed.
    lead: u32,
}

impl Moving {
    fn prepend(&mut self, instruction: Instruction) {
        self.reads.extend(instruction.reads());
        self.instructions.push(instruction);
    }

    /// Adds some instructions that have come from an `earlier` place.
    fn merge(&mut self, earlier: Self) {
        self.lead = if earlier.instructions.is_empty() { self.lead } else { earlier.lead };
        earlier.instructions.into_iter().for_each(|instruction| self.prepend(instruction));
    }

    fn needs(&self, instruction: &Instruction) -> bool {
        instruction.to.is_some_and(|to| self.reads.contains(&to))
    }

    /// Moves them above a `statement`, unless they need a value from it or are far enough ahead. Returns whether they have moved.
    fn pass(&mut self, statement: &Statement) -> bool {
        let mut is_free = !self.instructions.is_empty() && self.lead < LEAD;
        if is_free {
            visit(std::slice::from_ref(statement), &mut |instruction| {
                is_free &= !self.needs(instruction);
                self.lead += instruction.op.cost();
            });
        }
        is_free
    }

    /// Gives them up as statements, with the last first.
    fn settle(&mut self) -> impl Iterator<Item = Statement> + use<> {
        std::mem::take(self).instructions.into_iter().map(Statement::Do)
    }
}

pub fn function(function: &mut Function, buffers: &[Access]) {
    if buffers.contains(&Access::Cache) {
        whole_list(&mut function.body, buffers);
    }
}

/// Nothing moves out of these `statements`.
fn whole_list(statements: &mut Vec<Statement>, buffers: &[Access]) {
    let first = Vec::from_iter(list(statements, buffers).settle());
    statements.splice(..0, first.into_iter().rev());
}

/// Returns what has moved above all the `statements`.
fn list(statements: &mut Vec<Statement>, buffers: &[Access]) -> Moving {
    let (mut moving, mut reversed) = (Moving::default(), Vec::new());
    while let Some(mut statement) = statements.pop() {
        match statement {
            Statement::Do(instruction) if moving.needs(&instruction) && is_arithmetic(instruction.op) => {
                moving.prepend(instruction);
                continue;
            }
            _ if moving.pass(&statement) => {}
            _ => reversed.extend(moving.settle()),
        }
        match &mut statement {
            Statement::Do(Instruction {
                op:
                    Op::Load(Memory::Buffer(buffer), offset)
                    | Op::LoadLong(buffer, offset)
                    | Op::WideAtomic(buffer, offset, Update::Load),
                operands,
                ..
            }) if buffers[*buffer as usize] == Access::Cache => {
                moving.prepend(Instruction::new(None, Op::Prefetch(*buffer, *offset), [operands[0]]));
                moving.lead = 0;
            }
            Statement::If(_, accept, reject) => {
                [accept, reject].into_iter().for_each(|arm| moving.merge(list(arm, buffers)))
            }
            Statement::Block(_, body) => moving.merge(list(body, buffers)),
            Statement::Loop(_, body) => whole_list(body, buffers),
            Statement::Do(_) | Statement::Exit(_) => {}
        }
        reversed.push(statement);
    }
    statements.extend(reversed.into_iter().rev());
    moving
}

/// Whether `op` is quick, and gives a temporary from temporaries alone.
fn is_arithmetic(op: Op) -> bool {
    matches!(op, Op::Compute(_) | Op::Join | Op::Long(_) | Op::Half { .. })
        && !matches!(op, Op::Compute(Primitive::Library(_)))
}
