//! AVX-512's masks, which have a bit for each lane. `k0` and `k1` are spare, and only `k1` can mask an instruction.

use iced_x86::Code::*;
use iced_x86::Register::{self, K0, K1, K2, R15D};
use taskfront_shaders::lower::Number::{Float, Signed, Unsigned};
use taskfront_shaders::lower::Primitive::{And, AndNot, Compare, Or, Select, Xor};

use super::Emitter;
use crate::ir::{Op, Operand, TRUE, Variable, ZERO};
use crate::x86::assembler::{Argument, asm};
use crate::x86::doubles::predicate;

/// How many registers variables can have.
pub const REGISTERS: u8 = 6;

pub fn register(number: u8) -> Register {
    K2 + u32::from(number)
}

impl Emitter<'_> {
    /// The top bits of `operand` in a mask register: its own, or else `spare`. It may use the last spare vector.
    pub fn in_mask_register(&mut self, operand: Operand, spare: Register) -> Register {
        match (operand, self.place(operand)) {
            (Operand::Variable(mask), Argument::Register(own)) if self.is_mask[mask as usize] => return own,
            (Operand::Variable(mask), slot) if self.is_mask[mask as usize] => {
                asm!(self.code, VEX_Kmovw_kr_km16, spare, slot)
            }
            (TRUE, _) => asm!(self.code, VEX_Kxnorw_kr_kr_kr, spare, spare, spare),
            (ZERO, _) => asm!(self.code, VEX_Kxorw_kr_kr_kr, spare, spare, spare),
            (_, vector) => asm!(self.code, EVEX_Vpmovd2m_kr_zmm, spare, self.in_register(vector, 2)),
        }
        spare
    }

    /// Emits an instruction whose result goes `to` a mask.
    pub fn make_mask(&mut self, to: Variable, op: Op, operands: &[Operand]) {
        let to = self.place(to.into());
        let mut result = if let Argument::Register(own) = to { own } else { K1 };
        match (op, operands) {
            (Op::Lanes, _) => {
                asm!(self.code, EVEX_Vpbroadcastd_zmm_k1z_r32, self.spare[0], R15D);
                asm!(
                    self.code,
                    EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32,
                    result,
                    self.spare[0],
                    self.constant(|lane| lane)
                );
            }
            (Op::Compute(Compare(relation, number)), &[a, b]) => {
                let code = match number {
                    Unsigned => EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8,
                    Signed => EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8,
                    Float => EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae,
                };
                let a = self.place(a);
                asm!(self.code, { code }, result, self.in_register(a, 0), self.place(b), predicate(relation));
            }
            (Op::Copy, &[from]) => result = self.in_mask_register(from, result),
            (Op::Compute(Select), &[condition, accept, reject]) => {
                asm!(
                    self.code,
                    VEX_Kxorw_kr_kr_kr,
                    K0,
                    self.in_mask_register(accept, K0),
                    self.in_mask_register(reject, K1)
                );
                asm!(self.code, VEX_Kandw_kr_kr_kr, K0, K0, self.in_mask_register(condition, K1));
                asm!(self.code, VEX_Kxorw_kr_kr_kr, result, K0, self.in_mask_register(reject, K1));
            }
            (Op::Compute(Xor), &[a, TRUE]) => {
                asm!(self.code, VEX_Knotw_kr_kr, result, self.in_mask_register(a, K0))
            }
            (Op::Compute(primitive), &[a, b]) => {
                let code = match primitive {
                    And => VEX_Kandw_kr_kr_kr,
                    AndNot => VEX_Kandnw_kr_kr_kr,
                    Or => VEX_Korw_kr_kr_kr,
                    _ => VEX_Kxorw_kr_kr_kr,
                };
                asm!(self.code, { code }, result, self.in_mask_register(b, K0), self.in_mask_register(a, K1));
            }
            _ => unreachable!("{op:?} makes no mask"),
        }
        match to {
            Argument::Register(own) if own == result => {}
            Argument::Register(own) => asm!(self.code, VEX_Kmovw_kr_km16, own, result),
            slot => asm!(self.code, VEX_Kmovw_m16_kr, slot, result),
        }
    }

    /// Gives `result` the lanes of one operand or the other, by a mask.
    pub fn blend(&mut self, result: Register, [mask, accept, reject]: [Operand; 3]) {
        let mask = self.in_mask_register(mask, K1);
        match (accept, reject) {
            (TRUE, ZERO) => asm!(self.code, EVEX_Vpmovm2d_zmm_kr, result, mask),
            (_, ZERO) => {
                let accept = self.place(accept);
                asm!(self.code.zeroing(mask), EVEX_Vmovups_zmm_k1z_zmmm512, result, accept);
            }
            _ => {
                let [accept, reject] = [accept, reject].map(|operand| self.place(operand));
                let reject = self.in_register(reject, 1);
                asm!(self.code.masked(mask), EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32, result, reject, accept);
            }
        }
    }
}
