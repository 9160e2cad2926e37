//! One lane's atomic operation, for scalar and vector routines alike.

use iced_x86::Register::{self, EAX, ECX, RDX};
use taskfront_shaders::lower::Number;
use taskfront_shaders::lower::Primitive;

use super::assembler::{Argument, Assembler, Condition, asm, indexed};
use crate::ir::Update;

impl Assembler {
    /// Updates the word that `rdx` points to, and leaves its old value in `eax`. The two operands are in memory.
    pub fn atomic(&mut self, update: Update, value: Argument, expected: Argument) {
        let word = indexed(RDX, Register::None, 0);
        match update {
            Update::Exchange => {
                asm!(self, Mov_r32_rm32, EAX, value);
                asm!(self, Xchg_rm32_r32, word, EAX);
            }
            Update::CompareExchange => {
                asm!(self, Mov_r32_rm32, EAX, expected);
                asm!(self, Mov_r32_rm32, ECX, value);
                asm!(self.locked(), Cmpxchg_rm32_r32, word, ECX);
            }
            Update::Apply(primitive @ (Primitive::Add | Primitive::Subtract)) => {
                asm!(self, Mov_r32_rm32, EAX, value);
                if primitive == Primitive::Subtract {
                    asm!(self, Neg_rm32, EAX);
                }
                asm!(self.locked(), Xadd_rm32_r32, word, EAX);
            }
            // An update that would change nothing is only a load, which leaves the word in other threads' caches.
            Update::Apply(primitive) => {
                let (retry, end) = (self.label(), self.label());
                asm!(self, Mov_r32_rm32, EAX, word);
                self.place(retry);
                asm!(self, Mov_r32_rm32, ECX, value);
                self.combine(primitive, ECX, EAX.into());
                asm!(self, Cmp_r32_rm32, ECX, EAX);
                self.jump_if(Condition::Equal, end);
                asm!(self.locked(), Cmpxchg_rm32_r32, word, ECX);
                self.jump_if(Condition::NotEqual, retry);
                self.place(end);
            }
        }
    }

    /// Applies an integer `primitive` whose instruction overwrites its first operand. `other` is no immediate.
    pub fn combine(&mut self, primitive: Primitive, to: Register, other: Argument) {
        let replaces = match primitive {
            Primitive::Add => return asm!(self, Add_r32_rm32, to, other),
            Primitive::Subtract => return asm!(self, Sub_r32_rm32, to, other),
            Primitive::Multiply => return asm!(self, Imul_r32_rm32, to, other),
            Primitive::And => return asm!(self, And_r32_rm32, to, other),
            Primitive::Or => return asm!(self, Or_r32_rm32, to, other),
            Primitive::Xor => return asm!(self, Xor_r32_rm32, to, other),
            Primitive::Min(Number::Unsigned) => Condition::AboveEqual,
            Primitive::Max(Number::Unsigned) => Condition::Below,
            Primitive::Min(Number::Signed) => Condition::Greater,
            Primitive::Max(Number::Signed) => Condition::Less,
            _ => unreachable!("{primitive:?} has other instructions"),
        };
        asm!(self, Cmp_r32_rm32, to, other);
        asm!(self, { replaces.move_code() }, to, other);
    }
}
