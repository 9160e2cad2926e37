//! Comparisons and arithmetic, in scalar code.

use iced_x86::Register::{self, AL, EAX, ECX, EDX, XMM14, XMM15};
use iced_x86::{Code, MemoryOperand};
use taskfront_shaders::lower::Number::{self, Float};
use taskfront_shaders::lower::{Primitive, Relation, Wide};

use super::{Emitter, Left, is_float, wants_floats, wide};
use crate::frame::{HIGH_ROW, LOW_ROW};
use crate::ir::{Comparison, Op};
use crate::x86::assembler::{Argument, Condition, argument_row, asm, in_frame};
use crate::x86::{Request, doubles};

impl Emitter<'_> {
    /// Sets the flags, and returns the condition under which the comparison is true.
    pub(super) fn compare(&mut self, comparison: Comparison, a: Argument, b: Argument) -> Condition {
        use Condition::*;
        let Comparison { relation, number, is_long } = comparison;
        if is_long {
            return self.compare_longs(comparison, a, b);
        } else if number == Float {
            // With the operands the other way round, a NaN gives neither of the two conditions.
            let (b, a) = (self.in_register(b, XMM15), self.readable(a, XMM14));
            if matches!(relation, Relation::Less | Relation::LessEqual) {
                asm!(self.code, VEX_Vucomiss_xmm_xmmm32, b, a);
                return if relation == Relation::Less { Above } else { AboveEqual };
            }
            asm!(self.code, VEX_Vcmpss_xmm_xmm_xmmm32_imm8, XMM15, b, a, 0);
            asm!(self.code, VEX_Vmovd_rm32_xmm, EAX, XMM15);
            asm!(self.code, Test_rm32_r32, EAX, EAX);
            return NotEqual.is(relation == Relation::Equal);
        }
        let is_swapped = matches!(a, Argument::Immediate(_));
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        if let Argument::Immediate(_) = b {
            asm!(self.code, Cmp_rm32_imm32, self.readable(a, EAX), b);
        } else {
            asm!(self.code, Cmp_r32_rm32, self.in_register(a, EAX), self.readable(b, ECX));
        }
        Condition::of(relation, number, is_swapped)
    }

    /// Sets `result` to the truth of a `comparison`.
    pub(super) fn truth(&mut self, comparison: Comparison, result: Register, a: Argument, b: Argument) {
        let condition = self.compare(comparison, a, b);
        asm!(self.code, { condition.set_code() }, AL);
        asm!(self.code, Movzx_r32_rm8, result, AL);
        asm!(self.code, Neg_rm32, result);
    }

    pub(super) fn choose(
        &mut self,
        comparison: Comparison,
        to: Argument,
        [a, b, accept, reject]: [Argument; 4],
        left: Option<Left>,
    ) -> Register {
        if comparison.number == Float && is_float(to) {
            return self.choose_float(comparison.relation, to, [a, b, accept, reject]);
        }
        let condition = match left {
            Some(Left::Flags(same, operands, condition)) if (same, operands) == (comparison, [a, b]) => {
                condition
            }
            _ => self.compare(comparison, a, b),
        };
        self.left = (to != a && to != b).then_some(Left::Flags(comparison, [a, b], condition));
        let result = Self::result(to, EAX);
        let (first, second, truth) =
            if accept == result.into() { (accept, reject, false) } else { (reject, accept, true) };
        let second = self.readable(second, ECX);
        self.copy(result.into(), first);
        asm!(self.code, { condition.is(truth).move_code() }, result, second);
        result
    }

    /// Chooses by a mask, which saves moving floats to the integer registers and back.
    fn choose_float(
        &mut self,
        relation: Relation,
        to: Argument,
        [a, b, accept, reject]: [Argument; 4],
    ) -> Register {
        let predicate: u32 = match relation {
            Relation::Equal => 0,
            Relation::Less => 1,
            Relation::LessEqual => 2,
            Relation::NotEqual => 4,
        };
        let (result, a) = (Self::result(to, XMM14), self.in_register(a, XMM15));
        asm!(self.code, VEX_Vcmpss_xmm_xmm_xmmm32_imm8, XMM15, a, self.readable(b, XMM14), predicate);
        // Once the comparison is made, the result's register is free, unless it has one of the two choices.
        let accept_in = if reject == result.into() { XMM14 } else { result };
        let (accept, reject) = (self.in_register(accept, accept_in), self.in_register(reject, XMM14));
        asm!(self.code, VEX_Vblendvps_xmm_xmm_xmmm128_xmm, result, reject, accept, XMM15);
        result
    }

    /// Returns the register that has the result, which is to go `to` there.
    pub(super) fn compute(
        &mut self,
        primitive: Primitive,
        to: Argument,
        [a, b, c]: [Argument; 3],
    ) -> Register {
        use Primitive::*;
        if wants_floats(Op::Compute(primitive))[1] == Some(true) {
            return self.compute_float(primitive, Self::result(to, XMM14), [a, b, c]);
        }
        let result = Self::result(to, EAX);
        match (primitive, b) {
            (Library(_), _) => {
                self.copy(in_frame(argument_row(0)), a);
                self.copy(in_frame(argument_row(1)), b);
                self.code.request(Request::Call(primitive.on_rows()));
                self.copy(result.into(), in_frame(argument_row(LOW_ROW)));
            }
            (Compare(relation, number), _) => {
                self.truth(Comparison::of_words(relation, number), result, a, b)
            }
            (ToInteger, _) => asm!(self.code, VEX_Vcvttss2si_r32_xmmm32, result, self.readable(a, XMM14)),
            (CountOnes, _) => asm!(self.code, Popcnt_r32_rm32, result, self.readable(a, EAX)),
            (LeadingZeros, _) => asm!(self.code, Lzcnt_r32_rm32, result, self.readable(a, EAX)),
            (TrailingZeros, _) => asm!(self.code, Tzcnt_r32_rm32, result, self.readable(a, EAX)),
            (AndNot, _) => asm!(
                self.code,
                VEX_Andn_r32_r32_rm32,
                result,
                self.in_register(b, ECX),
                self.readable(a, EAX)
            ),
            (RotateLeft, Argument::Immediate(bits)) => {
                asm!(
                    self.code,
                    VEX_Rorx_r32_rm32_imm8,
                    result,
                    self.readable(a, EAX),
                    bits.wrapping_neg() % 32
                );
            }
            (ShiftLeft | ShiftRight | ShiftRightSigned, _) => self.shift(primitive, result, a, b),
            (MultiplyHigh, _) => {
                self.copy(EDX.into(), b);
                asm!(self.code, VEX_Mulx_r32_r32_rm32, result, result, self.readable(a, EAX));
            }
            (Divide, _) => {
                self.copy(ECX.into(), b);
                self.copy(EAX.into(), a);
                asm!(self.code, Cmp_rm32_imm8, ECX, 1);
                asm!(self.code, Adc_rm32_imm8, ECX, 0);
                asm!(self.code, Xor_r32_rm32, EDX, EDX);
                asm!(self.code, Div_rm32, ECX);
                return EAX;
            }
            // A jump that is predicted keeps the clamp off the path from an index to its load.
            (ClampIndex, _) => {
                let result = if b == result.into() { EAX } else { result };
                let last = if is_float(b) { self.readable(b, ECX) } else { b };
                self.copy(result.into(), a);
                let condition = self.compare(
                    Comparison::of_words(Relation::LessEqual, Number::Unsigned),
                    result.into(),
                    last,
                );
                self.code.rarely_copy(condition.is(false), result, last);
                return result;
            }
            (Add, Argument::Register(b)) if !is_float(b.into()) => {
                let sum = MemoryOperand::with_base_index(wide(self.in_register(a, EAX)), wide(b));
                asm!(self.code, Lea_r32_m, result, Argument::Memory(sum));
            }
            (Add, Argument::Immediate(value)) => {
                let sum = MemoryOperand::with_base_displ(
                    wide(self.in_register(a, EAX)),
                    value.cast_signed().into(),
                );
                asm!(self.code, Lea_r32_m, result, Argument::Memory(sum));
            }
            (Multiply, Argument::Immediate(_)) => {
                asm!(self.code, Imul_r32_rm32_imm32, result, self.readable(a, EAX), b)
            }
            (And | Or | Xor, Argument::Immediate(_)) => {
                let code = match primitive {
                    And => Code::And_rm32_imm32,
                    Or => Code::Or_rm32_imm32,
                    _ => Code::Xor_rm32_imm32,
                };
                self.copy(result.into(), a);
                asm!(self.code, { code }, result, b);
            }
            _ => {
                let (a, b) = if b == result.into() && primitive.commutes() { (b, a) } else { (a, b) };
                let (result, b) = (if b == result.into() { EAX } else { result }, self.readable(b, ECX));
                self.copy(result.into(), a);
                self.code.combine(primitive, result, b);
                return result;
            }
        }
        result
    }

    /// Returns where the low word is.
    pub(super) fn wide(&mut self, operation: Wide, operands: [Argument; 4]) -> Argument {
        let Some(doubles::Native { forms: [code, ..], is_unary, immediate }) = doubles::native(operation)
        else {
            (0..).zip(operands).for_each(|(row, word)| self.copy(in_frame(argument_row(row)), word));
            self.code.request(Request::Wide(operation));
            return in_frame(argument_row(LOW_ROW));
        };
        for (pair, double) in operands.chunks(2).zip([XMM14, XMM15]).take(2 - usize::from(is_unary)) {
            self.copy(double.into(), pair[0]);
            asm!(self.code, VEX_Vpinsrd_xmm_xmm_rm32_imm8, double, double, self.readable(pair[1], ECX), 1);
        }
        let registers = [XMM14, XMM14, if is_unary { XMM14 } else { XMM15 }].map(Argument::from);
        self.code.emit(code, &Vec::from_iter(registers.into_iter().chain(immediate.map(Argument::from))));
        asm!(self.code, VEX_Vpextrd_rm32_xmm_imm8, in_frame(argument_row(HIGH_ROW)), XMM14, 1);
        XMM14.into()
    }

    fn shift(&mut self, primitive: Primitive, result: Register, a: Argument, bits: Argument) {
        let (by_constant, by_register) = match primitive {
            Primitive::ShiftLeft => (Code::Shl_rm32_imm8, Code::VEX_Shlx_r32_rm32_r32),
            Primitive::ShiftRight => (Code::Shr_rm32_imm8, Code::VEX_Shrx_r32_rm32_r32),
            _ => (Code::Sar_rm32_imm8, Code::VEX_Sarx_r32_rm32_r32),
        };
        if let Argument::Immediate(bits) = bits {
            self.copy(result.into(), a);
            asm!(self.code, { by_constant }, result, bits % 32);
        } else {
            asm!(self.code, { by_register }, result, self.readable(a, EAX), self.in_register(bits, ECX));
        }
    }

    fn compute_float(
        &mut self,
        primitive: Primitive,
        result: Register,
        [a, b, c]: [Argument; 3],
    ) -> Register {
        use Primitive::*;
        let code = match primitive {
            ToFloat => {
                // The conversion keeps the rest of a register, and would wait for that.
                asm!(self.code, VEX_Vxorps_xmm_xmm_xmmm128, XMM15, XMM15, XMM15);
                asm!(self.code, VEX_Vcvtsi2ss_xmm_xmm_rm32, result, XMM15, self.readable(a, EAX));
                return result;
            }
            SquareRoot | Round(_) => {
                let a = self.in_register(a, XMM14);
                match primitive {
                    Round(rounding) => {
                        asm!(self.code, VEX_Vroundss_xmm_xmm_xmmm32_imm8, result, a, a, 8 + rounding as u32)
                    }
                    _ => asm!(self.code, VEX_Vsqrtss_xmm_xmm_xmmm32, result, a, a),
                }
                return result;
            }
            FusedMultiplyAdd => {
                let addend = in_frame(argument_row(0));
                self.copy(addend, c);
                self.copy(XMM14.into(), a);
                asm!(self.code, VEX_Vfmadd213ss_xmm_xmm_xmmm32, XMM14, self.in_register(b, XMM15), addend);
                return XMM14;
            }
            FloatAdd => Code::VEX_Vaddss_xmm_xmm_xmmm32,
            FloatSubtract => Code::VEX_Vsubss_xmm_xmm_xmmm32,
            FloatMultiply => Code::VEX_Vmulss_xmm_xmm_xmmm32,
            FloatDivide => Code::VEX_Vdivss_xmm_xmm_xmmm32,
            Min(_) => Code::VEX_Vminss_xmm_xmm_xmmm32,
            _ => Code::VEX_Vmaxss_xmm_xmm_xmmm32,
        };
        asm!(self.code, { code }, result, self.in_register(a, XMM14), self.readable(b, XMM15));
        result
    }
}
