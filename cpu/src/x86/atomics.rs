//! One lane's atomic operation, for scalar and vector routines alike.

use iced_x86::Code;
use iced_x86::Register::{self, EAX, ECX, RAX, RCX, RDX, XMM15};
use taskfront_shaders::lower::Number;
use taskfront_shaders::lower::Primitive;

use super::assembler::{Argument, Assembler, Condition, argument_row, asm, in_frame, indexed};
use crate::ir::Update;

impl Assembler {
    /// Updates the word that `rdx` points to, and leaves its old value in `eax`. The two operands are in memory, and `spare` is a
    /// register for a float.
    pub fn atomic(&mut self, update: Update, [value, expected]: [Argument; 2], spare: Register) {
        let word = indexed(RDX, Register::None, 0);
        match update {
            Update::Load | Update::Store => unreachable!("those of a word are plain"),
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
                if primitive == Primitive::FloatAdd {
                    let [there, add, back] = match spare <= XMM15 {
                        true => [
                            Code::VEX_Vmovd_xmm_rm32,
                            Code::VEX_Vaddss_xmm_xmm_xmmm32,
                            Code::VEX_Vmovd_rm32_xmm,
                        ],
                        false => [
                            Code::EVEX_Vmovd_xmm_rm32,
                            Code::EVEX_Vaddss_xmm_k1z_xmm_xmmm32_er,
                            Code::EVEX_Vmovd_rm32_xmm,
                        ],
                    };
                    asm!(self, { there }, spare, EAX);
                    asm!(self, { add }, spare, spare, value);
                    asm!(self, { back }, ECX, spare);
                } else {
                    asm!(self, Mov_r32_rm32, ECX, value);
                    self.combine(primitive, ECX, EAX.into());
                }
                asm!(self, Cmp_r32_rm32, ECX, EAX);
                self.jump_if(Condition::Equal, end);
                asm!(self.locked(), Cmpxchg_rm32_r32, word, ECX);
                self.jump_if(Condition::NotEqual, retry);
                self.place(end);
            }
        }
    }

    /// The same for 64 bits. Each operand is a low and a high word, and the old value's go to `eax` and `ecx`.
    pub fn wide_atomic(&mut self, update: Update, [value, expected]: [[Argument; 2]; 2]) {
        let (cell, kept) = (indexed(RDX, Register::None, 0), in_frame(argument_row(7)));
        let mut join = |[low, high]: [Argument; 2]| {
            asm!(self, Mov_r32_rm32, EAX, low);
            asm!(self, Mov_r32_rm32, ECX, high);
            asm!(self, Shl_rm64_imm8, RCX, 32);
            asm!(self, Or_r64_rm64, RAX, RCX);
        };
        if update != Update::Load {
            join(if update == Update::CompareExchange { expected } else { value });
        }
        match update {
            Update::Load => asm!(self, Mov_r64_rm64, RAX, cell),
            Update::Store => asm!(self, Mov_rm64_r64, cell, RAX),
            Update::Exchange => asm!(self, Xchg_rm64_r64, cell, RAX),
            Update::CompareExchange => {
                for (half, word) in (0..).zip(value) {
                    asm!(self, Mov_r32_rm32, ECX, word);
                    asm!(self, Mov_rm32_r32, in_frame(argument_row(7) + half), ECX);
                }
                asm!(self, Mov_r64_rm64, RCX, kept);
                asm!(self.locked(), Cmpxchg_rm64_r64, cell, RCX);
            }
            Update::Apply(primitive @ (Primitive::Add | Primitive::Subtract)) => {
                if primitive == Primitive::Subtract {
                    asm!(self, Neg_rm64, RAX);
                }
                asm!(self.locked(), Xadd_rm64_r64, cell, RAX);
            }
            Update::Apply(primitive) => {
                let (retry, end) = (self.label(), self.label());
                asm!(self, Mov_rm64_r64, kept, RAX);
                asm!(self, Mov_r64_rm64, RAX, cell);
                self.place(retry);
                asm!(self, Mov_r64_rm64, RCX, kept);
                asm!(self, Cmp_r64_rm64, RCX, RAX);
                let combine = match primitive {
                    Primitive::And => Code::And_r64_rm64,
                    Primitive::Or => Code::Or_r64_rm64,
                    Primitive::Xor => Code::Xor_r64_rm64,
                    Primitive::Min(Number::Signed) => Code::Cmovg_r64_rm64,
                    Primitive::Max(Number::Signed) => Code::Cmovl_r64_rm64,
                    Primitive::Min(_) => Code::Cmova_r64_rm64,
                    _ => Code::Cmovb_r64_rm64,
                };
                asm!(self, { combine }, RCX, RAX);
                asm!(self, Cmp_r64_rm64, RCX, RAX);
                self.jump_if(Condition::Equal, end);
                asm!(self.locked(), Cmpxchg_rm64_r64, cell, RCX);
                self.jump_if(Condition::NotEqual, retry);
                self.place(end);
            }
        }
        asm!(self, VEX_Rorx_r64_rm64_imm8, RCX, RAX, 32);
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
