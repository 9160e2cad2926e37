//! Integer arithmetic on whole 64-bit registers, in scalar code.

use iced_x86::Code;
use iced_x86::Register::{self, EAX, ECX, EDX, RCX};
use taskfront_shaders::lower::Primitive;

use super::{Emitter, wide};
use crate::ir::Comparison;
use crate::x86::assembler::{Argument, Condition, asm};

impl Emitter<'_> {
    /// Moves a long to a register or a slot. It leaves the flags alone.
    fn copy_long(&mut self, to: Argument, from: Argument) {
        match (to, from) {
            _ if to == from => {}
            (_, Argument::Immediate(_)) => self.copy(to, from),
            (Argument::Memory(_), _) => asm!(self.code, Mov_rm64_r64, to, whole(from)),
            _ => asm!(self.code, Mov_r64_rm64, whole(to), whole(from)),
        }
    }

    /// A long in a register or in memory. A constant is put in `spare`.
    fn readable_long(&mut self, from: Argument, spare: Register) -> Argument {
        whole(if let Argument::Immediate(_) = from { self.in_register(from, spare).into() } else { from })
    }

    pub(super) fn load_long(&mut self, to: Argument, cell: Argument) {
        let result = Self::result(to, EDX);
        self.copy_long(result.into(), cell);
        self.copy_long(to, result.into());
    }

    pub(super) fn store_long(&mut self, cell: Argument, long: Argument) {
        let register = Self::result(long, EDX);
        self.copy_long(register.into(), long);
        self.copy_long(cell, register.into());
    }

    pub(super) fn join(&mut self, to: Argument, low: Argument, high: Argument) {
        let result = Self::result(to, EAX);
        if high != 0.into() {
            self.copy(ECX.into(), high);
            asm!(self.code, Shl_rm64_imm8, RCX, 32);
        }
        // A word in a register has zeros above it.
        self.copy(result.into(), low);
        if high != 0.into() {
            asm!(self.code, Or_r64_rm64, wide(result), RCX);
        }
        self.copy_long(to, result.into());
    }

    /// Returns the register that has the low or the high word of `long`, which is to go `to` there.
    pub(super) fn half(&mut self, is_high: bool, to: Argument, long: Argument) -> Register {
        let result = Self::result(to, EAX);
        if is_high {
            self.copy_long(result.into(), long);
            asm!(self.code, Shr_rm64_imm8, wide(result), 32);
        } else {
            // Even a move to the same register is needed, since it clears the high word.
            asm!(self.code, Mov_r32_rm32, result, self.readable(long, EAX));
        }
        result
    }

    /// Sets the flags by comparing two longs, and returns the condition under which the `comparison` is true.
    pub(super) fn compare_longs(&mut self, comparison: Comparison, a: Argument, b: Argument) -> Condition {
        if is_short(b) {
            asm!(self.code, Cmp_rm64_imm32, self.readable_long(a, EAX), b);
        } else {
            let first = if let Argument::Register(register) = a { register } else { EAX };
            self.copy_long(first.into(), a);
            asm!(self.code, Cmp_r64_rm64, wide(first), self.readable_long(b, ECX));
        }
        Condition::of(comparison.relation, comparison.number, false)
    }

    pub(super) fn long(&mut self, primitive: Primitive, to: Argument, a: Argument, b: Argument) {
        use Code::*;
        use Primitive::*;
        let result = Self::result(to, EAX);
        let (by_constant, by_variable) = match primitive {
            Divide => {
                self.copy_long(ECX.into(), b);
                self.copy_long(EAX.into(), a);
                asm!(self.code, Cmp_rm64_imm8, RCX, 1);
                asm!(self.code, Adc_rm64_imm8, RCX, 0);
                asm!(self.code, Xor_r32_rm32, EDX, EDX);
                asm!(self.code, Div_rm64, RCX);
                return self.copy_long(to, EAX.into());
            }
            ShiftLeft => (Some(Shl_rm64_imm8), VEX_Shlx_r64_rm64_r64),
            ShiftRight => (Some(Shr_rm64_imm8), VEX_Shrx_r64_rm64_r64),
            ShiftRightSigned => (Some(Sar_rm64_imm8), VEX_Sarx_r64_rm64_r64),
            Add => (Some(Add_rm64_imm32), Add_r64_rm64),
            Subtract => (Some(Sub_rm64_imm32), Sub_r64_rm64),
            And => (Some(And_rm64_imm32), And_r64_rm64),
            Or => (Some(Or_rm64_imm32), Or_r64_rm64),
            Xor => (Some(Xor_rm64_imm32), Xor_r64_rm64),
            _ => (None, Imul_r64_rm64),
        };
        let is_shift = primitive.is_shift();
        let b = match b {
            Argument::Immediate(count) if is_shift => (count % 64).into(),
            _ => b,
        };
        if let Some(code) = by_constant.filter(|_| is_short(b)) {
            self.copy_long(result.into(), a);
            asm!(self.code, { code }, wide(result), b);
        } else if is_shift {
            let count = wide(self.in_register(b, ECX));
            asm!(self.code, { by_variable }, wide(result), self.readable_long(a, EAX), count);
        } else {
            let (a, b) = if b == result.into() && primitive.commutes() { (b, a) } else { (a, b) };
            let (result, b) = (if b == result.into() { EAX } else { result }, self.readable_long(b, ECX));
            self.copy_long(result.into(), a);
            asm!(self.code, { by_variable }, wide(result), b);
            return self.copy_long(to, result.into());
        }
        self.copy_long(to, result.into());
    }
}

/// The place of a long, with its register's 64-bit name.
fn whole(argument: Argument) -> Argument {
    if let Argument::Register(register) = argument { wide(register).into() } else { argument }
}

/// Whether a long is a constant that an instruction can have in it, since those are extended by their sign.
fn is_short(argument: Argument) -> bool {
    matches!(argument, Argument::Immediate(value) if value < 1 << 31)
}
