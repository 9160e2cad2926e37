//! The primitives, on vectors. A result's register may be that of an operand, or the first spare one.

use iced_x86::Code::*;
use iced_x86::Register::{self, K1, XMM0, YMM0};
use taskfront_shaders::lower::Number::{self, Float, Signed, Unsigned};
use taskfront_shaders::lower::{Primitive, Relation, Wide};

use super::{Emitter, Forms, vector};
use crate::frame::{HIGH_ROW, LOW_ROW};
use crate::ir::Operand;
use crate::passes::tidy::{LOGIC_INPUTS, apply_logic};
use crate::x86::Request;
use crate::x86::assembler::{Argument, argument_row, asm, in_frame};
use crate::x86::doubles::{self, predicate};

pub const ADD: Forms = [VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32];
pub const XOR: Forms = [VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32];
pub const SHIFT_LEFT: Forms = [VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8];
const SHIFT_RIGHT: Forms = [VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8];
pub const AND: Forms = [VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32];
const OR: Forms = [VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32];
const MAX: Forms = [VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32];

/// The instruction of a `primitive` that has one, with a register and then any operand.
fn of_two_operands(primitive: Primitive) -> Option<Forms> {
    use Primitive::*;
    Some(match primitive {
        Add => ADD,
        Subtract => [VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32],
        Multiply => [VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32],
        And => AND,
        Or => OR,
        Xor => XOR,
        Min(Unsigned) | ClampIndex => [VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32],
        Max(Unsigned) => MAX,
        Min(Signed) => [VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32],
        Max(Signed) => [VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32],
        Min(Float) => [VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae],
        Max(Float) => [VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae],
        FloatAdd => [VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er],
        FloatSubtract => [VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er],
        FloatMultiply => [VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er],
        FloatDivide => [VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er],
        _ => return None,
    })
}

impl Emitter<'_> {
    /// Returns where the result is, which is usually `result`.
    pub fn compute(&mut self, primitive: Primitive, result: Register, operands: &[Operand]) -> Argument {
        use Primitive::*;
        if matches!(primitive, ShiftLeft | ShiftRight | ShiftRightSigned | RotateLeft) {
            return self.shift(primitive, result, operands[0], operands[1]).into();
        }
        let [a, b, c] = [0, 1, 2].map(|place: usize| self.place(operands[place.min(operands.len() - 1)]));
        match primitive {
            _ if let Some(forms) = of_two_operands(primitive) => {
                let (a, b) =
                    if primitive.commutes() && matches!(a, Argument::Memory(_)) { (b, a) } else { (a, b) };
                vector!(self, forms, result, self.in_register(a, 0), b);
            }
            AndNot => vector!(
                self,
                [VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32],
                result,
                self.in_register(b, 0),
                a
            ),
            Compare(relation, number) => self.compare(relation, number, result, [a, b]),
            Select if operands[0].variable().is_some_and(|condition| self.is_mask[condition as usize]) => {
                self.blend(result, [0, 1, 2].map(|place| operands[place]))
            }
            Select => return self.select(result, [a, b, c]).into(),
            SquareRoot => {
                vector!(self, [VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er], result, a)
            }
            ToFloat => {
                vector!(self, [VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er], result, a)
            }
            ToInteger => {
                vector!(self, [VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae], result, a)
            }
            Round(rounding) => {
                vector!(
                    self,
                    [VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae],
                    result,
                    a,
                    8 + rounding as u32
                );
            }
            FusedMultiplyAdd => {
                self.load(self.spare[0], a);
                let forms = [VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er];
                vector!(self, forms, self.spare[0], self.in_register(b, 1), c);
                return self.spare[0].into();
            }
            LeadingZeros => asm!(self.code, EVEX_Vplzcntd_zmm_k1z_zmmm512b32, result, a),
            CountOnes => self.count_ones(result, a),
            MultiplyHigh => self.multiply_high(result, a, b),
            Divide => return self.divide(a, b).into(),
            Library(_) => {
                self.copy(in_frame(argument_row(0)), a);
                self.copy(in_frame(argument_row(1)), b);
                self.code.request(Request::Call(primitive.on_rows()));
                return in_frame(argument_row(LOW_ROW));
            }
            _ => unreachable!("the passes have replaced {primitive:?}"),
        }
        result.into()
    }

    /// Pairs the words into two vectors of doubles, and parts the results again. Returns where their low words are.
    pub fn wide(&mut self, operation: Wide, operands: &[Operand]) -> Argument {
        const PAIRS: [Forms; 2] = [
            [VEX_Vunpcklps_ymm_ymm_ymmm256, EVEX_Vunpcklps_zmm_k1z_zmm_zmmm512b32],
            [VEX_Vunpckhps_ymm_ymm_ymmm256, EVEX_Vunpckhps_zmm_k1z_zmm_zmmm512b32],
        ];
        const PART: Forms = [VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8];
        let (words, [first, second, other]) =
            ([0, 1, 2, 3].map(|place| self.place(operands[place])), self.spare);
        let Some(doubles::Native { forms, is_unary, immediate }) = doubles::native(operation) else {
            (0..).zip(words).for_each(|(row, word)| self.copy(in_frame(argument_row(row)), word));
            self.code.request(Request::Wide(operation));
            return in_frame(argument_row(LOW_ROW));
        };
        let makes_mask = self.is_512 && matches!(operation, Wide::Of(Primitive::Compare(..)));
        for (pair, half) in PAIRS.into_iter().zip([first, second]) {
            vector!(self, pair, half, self.in_register(words[0], 2), words[1]);
            if !is_unary {
                vector!(self, pair, other, self.in_register(words[2], 2), words[3]);
            }
            let registers =
                [if makes_mask { K1 } else { half }, half].into_iter().chain((!is_unary).then_some(other));
            let arguments =
                Vec::from_iter(registers.map(Argument::from).chain(immediate.map(Argument::from)));
            self.code.emit(forms[1 + usize::from(self.is_512)], &arguments);
            if makes_mask {
                asm!(self.code, EVEX_Vpmovm2q_zmm_kr, half, K1);
            }
        }
        vector!(self, PART, other, first, second, 0b11_01_11_01);
        self.copy(in_frame(argument_row(HIGH_ROW)), other.into());
        vector!(self, PART, first, first, second, 0b10_00_10_00);
        first.into()
    }

    fn shift(&mut self, primitive: Primitive, result: Register, a: Operand, bits: Operand) -> Register {
        let (by_constant, by_lane) = match primitive {
            Primitive::ShiftLeft => {
                (SHIFT_LEFT, [VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32])
            }
            Primitive::ShiftRight => {
                (SHIFT_RIGHT, [VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32])
            }
            Primitive::ShiftRightSigned => (
                [VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8],
                [VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32],
            ),
            _ => (
                [INVALID, EVEX_Vprold_zmm_k1z_zmmm512b32_imm8],
                [INVALID, EVEX_Vprolvd_zmm_k1z_zmm_zmmm512b32],
            ),
        };
        let a = self.place(a);
        let a = self.in_register(a, 0);
        if let Operand::Constant(bits) = bits {
            vector!(self, by_constant, result, a, bits % 32);
        } else {
            let (bits, within) = (self.place(bits), self.constant(|_| 31));
            vector!(self, AND, self.spare[1], self.in_register(bits, 1), within);
            vector!(self, by_lane, result, a, self.spare[1]);
        }
        result
    }

    /// With AVX2. The comparisons of AVX-512 [make masks](Self::make_mask).
    fn compare(&mut self, relation: Relation, number: Number, result: Register, [a, b]: [Argument; 2]) {
        match (number, relation) {
            (Float, _) => {
                asm!(
                    self.code,
                    VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
                    result,
                    self.in_register(a, 0),
                    b,
                    predicate(relation)
                )
            }
            (_, Relation::Equal) => {
                asm!(self.code, VEX_Vpcmpeqd_ymm_ymm_ymmm256, result, self.in_register(a, 0), b)
            }
            (Signed, Relation::Less) => {
                asm!(self.code, VEX_Vpcmpgtd_ymm_ymm_ymmm256, result, self.in_register(b, 0), a)
            }
            _ => unreachable!("the passes have replaced the comparisons that AVX2 lacks"),
        }
    }

    /// Returns the register that has the result. It may use the last two spare registers.
    pub fn select(&mut self, result: Register, operands @ [mask, accept, reject]: [Argument; 3]) -> Register {
        if self.is_512 {
            return self.logic(Primitive::Select.apply(&LOGIC_INPUTS.map(u32::from)) as u8, result, operands);
        }
        asm!(
            self.code,
            VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
            result,
            self.in_register(reject, 1),
            accept,
            self.in_register(mask, 2)
        );
        result
    }

    /// The instruction overwrites its first operand, so the one that `result` already has goes first.
    pub fn logic(&mut self, table: u8, result: Register, operands: [Argument; 3]) -> Register {
        let mut order = [0, 1, 2];
        order.swap(0, operands.iter().position(|&operand| operand == result.into()).unwrap_or(0));
        if let Argument::Memory(_) = operands[order[1]] {
            order.swap(1, 2);
        }
        let inputs = [0, 1, 2].map(|operand| {
            LOGIC_INPUTS[order.iter().position(|&other| other == operand).expect("it has each")]
        });
        let [first, second, third] = order.map(|operand| operands[operand]);
        self.load(result, first);
        let table = u32::from(apply_logic(table, inputs));
        asm!(
            self.code,
            EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8,
            result,
            self.in_register(second, 1),
            third,
            table
        );
        result
    }

    /// Looks each half of each byte up in a table, and adds the counts of a word.
    fn count_ones(&mut self, result: Register, a: Argument) {
        const LOOK_UP: Forms = [VEX_Vpshufb_ymm_ymm_ymmm256, EVEX_Vpshufb_zmm_k1z_zmm_zmmm512];
        let ([low, high, table], a, nibbles) =
            (self.spare, self.in_register(a, 0), self.constant(|_| 0x0f0f_0f0f));
        let counts = self.constant(|lane| {
            u32::from_le_bytes([0, 1, 2, 3].map(|byte| (lane % 4 * 4 + byte).count_ones() as u8))
        });
        vector!(self, SHIFT_RIGHT, high, a, 4);
        vector!(self, AND, low, a, nibbles);
        vector!(self, AND, high, high, nibbles);
        self.load(table, counts);
        [low, high].into_iter().for_each(|half| vector!(self, LOOK_UP, half, table, half));
        vector!(self, ADD, low, low, high);
        vector!(
            self,
            [VEX_Vpmaddubsw_ymm_ymm_ymmm256, EVEX_Vpmaddubsw_zmm_k1z_zmm_zmmm512],
            low,
            low,
            self.constant(|_| 0x0101_0101)
        );
        vector!(
            self,
            [VEX_Vpmaddwd_ymm_ymm_ymmm256, EVEX_Vpmaddwd_zmm_k1z_zmm_zmmm512],
            result,
            low,
            self.constant(|_| 0x0001_0001)
        );
    }

    /// The instruction multiplies the even lanes.
    fn multiply_high(&mut self, result: Register, a: Argument, factor: Argument) {
        const MULTIPLY: Forms = [VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64];
        const DOWN: Forms = [VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8];
        let ([even, odd, other], a) = (self.spare, self.in_register(a, 0));
        vector!(self, DOWN, odd, a, 32);
        vector!(self, MULTIPLY, even, a, factor);
        vector!(self, DOWN, other, self.in_register(factor, 2), 32);
        vector!(self, MULTIPLY, odd, odd, other);
        vector!(self, DOWN, even, even, 32);
        vector!(self, AND, odd, odd, self.constant(|lane| (lane % 2).wrapping_neg()));
        vector!(self, OR, result, even, odd);
    }

    /// Divides in doubles, half a vector at a time. A quotient of two words is never rounded up to a whole number there.
    fn divide(&mut self, a: Argument, b: Argument) -> Register {
        let [low, high, divisor] = self.spare;
        vector!(self, MAX, divisor, self.in_register(b, 2), self.constant(|_| 1));
        // AVX2 converts only signed words, so they are moved down by 2³¹ and back.
        let (sign, bias) =
            (self.constant(|_| 1 << 31), self.constant(|lane| [0, 0x41e0_0000][lane as usize % 2]));
        for (row, operand) in [(0, self.in_register(a, 0)), (1, divisor)] {
            let moved = if self.is_512 { operand } else { high };
            if !self.is_512 {
                vector!(self, XOR, moved, operand, sign);
            }
            self.copy(in_frame(argument_row(row)), moved.into());
        }
        for (quotient, start) in [(low, 0), (high, self.variables.lanes / 2)] {
            for (row, to) in [(0, quotient), (1, divisor)] {
                vector!(
                    self,
                    [VEX_Vcvtdq2pd_ymm_xmmm128, EVEX_Vcvtudq2pd_zmm_k1z_ymmm256b32_er],
                    to,
                    in_frame(argument_row(row) + start)
                );
                if !self.is_512 {
                    asm!(self.code, VEX_Vaddpd_ymm_ymm_ymmm256, to, to, bias);
                }
            }
            vector!(
                self,
                [VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er],
                quotient,
                quotient,
                divisor
            );
            if self.is_512 {
                asm!(self.code, EVEX_Vcvttpd2udq_ymm_k1z_zmmm512b64_sae, self.low(quotient, YMM0), quotient);
            } else {
                asm!(self.code, VEX_Vroundpd_ymm_ymmm256_imm8, quotient, quotient, 9);
                asm!(self.code, VEX_Vsubpd_ymm_ymm_ymmm256, quotient, quotient, bias);
                asm!(self.code, VEX_Vcvttpd2dq_xmm_ymmm256, self.low(quotient, XMM0), quotient);
            }
        }
        if self.is_512 {
            asm!(self.code, EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8, low, low, self.low(high, YMM0), 1);
        } else {
            asm!(self.code, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, low, low, self.low(high, XMM0), 1);
            vector!(self, XOR, low, low, sign);
        }
        low
    }
}
