//! A thread's instructions and registers, as its parser makes them.

use super::thread::{Pointer, ThreadParser};
use crate::litmus::program::{Access, Action, Instruction, Op, Operand, Operator, Order, Register};
use crate::litmus::{Error, Result};

const MOST_REGISTERS: usize = 256;
const MOST_INSTRUCTIONS: usize = 4096;

impl ThreadParser<'_, '_> {
    pub fn emit(&mut self, op: Op) -> Result<()> {
        if self.code.len() == MOST_INSTRUCTIONS {
            return Err(Error::TooLarge(format!(
                "P{} has more than {MOST_INSTRUCTIONS} instructions",
                self.number
            )));
        }
        self.code.push(Instruction { op, line: self.file.tokens.line() });
        Ok(())
    }

    pub fn access(
        &mut self,
        (variable, index): Pointer,
        action: Action,
        atomic: Option<(Order, usize)>,
    ) -> Result<Operand> {
        let result = self.temporary()?;
        self.emit(Op::Access(Access { variable, index, action, atomic, result }))
            .map(|()| Operand::Register(result))
    }

    pub fn compute(&mut self, operator: Operator, left: Operand, right: Operand) -> Result<Operand> {
        let to = self.temporary()?;
        self.emit(Op::Compute { to, operator, left, right }).map(|()| Operand::Register(to))
    }

    pub fn assign(&mut self, to: Register, value: Operand) -> Result<()> {
        self.emit(Op::Compute { to, operator: Operator::Replace, left: value, right: value })
    }

    /// A jump forward, to where it is passed to `land`.
    pub fn jump_unless(&mut self, unless: Operand) -> Result<usize> {
        self.emit(Op::Jump { to: 0, unless }).map(|()| self.code.len() - 1)
    }

    pub fn land(&mut self, jump: usize) {
        let here = self.code.len();
        if let Op::Jump { to, .. } = &mut self.code[jump].op {
            *to = here;
        }
    }

    pub fn temporary(&mut self) -> Result<Register> {
        if self.temporaries_in_use == self.temporaries.len() {
            let register = self.add_register(None)?;
            self.temporaries.push(register);
        }
        self.temporaries_in_use += 1;
        Ok(self.temporaries[self.temporaries_in_use - 1])
    }

    pub fn add_register(&mut self, name: Option<String>) -> Result<Register> {
        let registers = &mut self.file.program.registers;
        if registers.len() == MOST_REGISTERS {
            return Err(Error::TooLarge(format!("it needs more than {MOST_REGISTERS} registers")));
        }
        registers.push((self.number, name));
        Ok(registers.len() - 1)
    }
}
