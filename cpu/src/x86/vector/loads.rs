//! Loads on vectors. Each takes an index and a mask.
//!
//! One word is gathered. For neighbouring words, each lane has a plain load of its own, and those are then transposed, which
//! takes about as long as a single gather.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, EAX, K1, RAX, XMM0};

use super::arithmetic::{AND, XOR};
use super::{BROADCAST, Emitter, vector};
use crate::ir::{Instruction, Memory, Op, Operand, ZERO};
use crate::x86::assembler::{Argument, argument_row, asm, in_frame, indexed};

/// The row of arguments that has each lane's index.
const INDICES: u32 = 3;

/// The register that points to some memory, and how many words past that a lane with the index 0 reads.
type Start = (Register, u32);

impl Emitter<'_> {
    /// Loads one word. Returns where the result is.
    pub fn load_lanes(
        &mut self,
        memory: Memory,
        offset: u32,
        result: Register,
        operands: &[Operand],
    ) -> Argument {
        match self.uniform_address(memory, offset, operands[0]) {
            Some(row) if memory == Memory::Locals => return row,
            Some(word) => vector!(self, BROADCAST, result, word),
            None => return self.gather(memory, offset, result, operands),
        }
        result.into()
    }

    fn gather(&mut self, memory: Memory, offset: u32, result: Register, operands: &[Operand]) -> Argument {
        let ((base, offset), words) = (self.base(memory, offset), self.words(memory, operands[0]));
        let (result, lanes) =
            (if result == words { self.spare[0] } else { result }, indexed(base, words, offset));
        // A gather clears its mask, and keeps the other lanes of its result, for which it would wait.
        if self.is_512 {
            asm!(self.code, VEX_Kmovw_kr_km16, K1, self.in_mask_register(operands[1], K1));
            vector!(self, XOR, result, result, result);
            asm!(self.code.masked(K1), EVEX_Vpgatherdd_zmm_k1_vm32z, result, lanes);
        } else {
            let mask = self.place(operands[1]);
            self.load(self.spare[2], mask);
            vector!(self, XOR, result, result, result);
            asm!(self.code, VEX_Vpgatherdd_ymm_vm32y_ymm, result, lanes, self.spare[2]);
        }
        result.into()
    }

    /// If `code` starts with loads of one index's neighbouring words, as of a vector, emits them. Returns how many it has emitted.
    pub fn load_together(&mut self, code: &[Instruction]) -> usize {
        let Instruction { op: Op::Load(memory @ Memory::Buffer(_), offset), ref operands, .. } = code[0]
        else {
            return 0;
        };
        let follows = |&(load, word): &(&Instruction, u32)| {
            load.op == Op::Load(memory, word)
                && load.operands == *operands
                && !load.reads().any(|read| load.to == Some(read))
        };
        let count = code.iter().zip(offset..offset + 4).take_while(follows).count();
        if count < if self.is_512 { 4 } else { 2 }
            || !operands[0].variable().is_some_and(|index| self.varies[index as usize])
        {
            return 0;
        }
        let start = self.store_indices(memory, offset, operands);
        match &code[..count] {
            loads @ [_, _, _, _] => self.load_four(loads, start),
            loads => self.load_two_or_three(loads, start),
        }
        count
    }

    /// A lane that is not active gets the index 0. Every buffer has that element.
    fn store_indices(&mut self, memory: Memory, offset: u32, operands: &[Operand]) -> Start {
        if self.is_512 {
            self.blend(self.spare[0], [operands[1], operands[0], ZERO]);
        } else {
            let (words, mask) = (self.words(memory, operands[0]), self.place(operands[1]));
            vector!(self, AND, self.spare[0], words, mask);
        }
        self.copy(in_frame(argument_row(INDICES)), self.spare[0].into());
        self.base(memory, offset)
    }

    fn address_in_lane(&mut self, lane: u32, (base, offset): Start) -> Argument {
        asm!(self.code, Mov_r32_rm32, EAX, in_frame(argument_row(INDICES) + lane));
        indexed(base, RAX, offset)
    }

    /// Fills a vector of AVX2 with what these `lanes` have, each in an equal part of it. It uses the third spare register.
    fn blend_lanes(&mut self, to: Register, broadcast: Code, lanes: &[u32], start: Start) {
        let words = 8 / lanes.len() as u32;
        for (part, &lane) in (0..).zip(lanes) {
            asm!(
                self.code,
                { broadcast },
                if part == 0 { to } else { self.spare[2] },
                self.address_in_lane(lane, start)
            );
            if part > 0 {
                asm!(
                    self.code,
                    VEX_Vblendps_ymm_ymm_ymmm256_imm8,
                    to,
                    to,
                    self.spare[2],
                    ((1_u32 << words) - 1) << (part * words)
                );
            }
        }
    }

    /// Has `emit` put the result of a `load` in a register: its own, or else the `spare` one.
    fn give(&mut self, load: &Instruction, spare: Register, emit: impl FnOnce(&mut Self, Register)) {
        let to = self.place(load.to.expect("a load has a result").into());
        let result = if let Argument::Register(own) = to { own } else { spare };
        emit(self, result);
        self.copy(to, result.into());
    }

    fn load_two_or_three(&mut self, loads: &[Instruction], start @ (base, offset): Start) {
        let [first, second, third] = self.spare;
        self.blend_lanes(first, VEX_Vbroadcastsd_ymm_m64, &[0, 1, 4, 5], start);
        self.blend_lanes(second, VEX_Vbroadcastsd_ymm_m64, &[2, 3, 6, 7], start);
        for (load, choice) in loads.iter().zip([0x88_u32, 0xdd]) {
            self.give(load, third, |emitter, to| {
                asm!(emitter.code, VEX_Vshufps_ymm_ymm_ymmm256_imm8, to, first, second, choice)
            });
        }
        if let Some(load) = loads.get(2) {
            self.give(load, first, |emitter, to| {
                emitter.blend_lanes(
                    to,
                    VEX_Vbroadcastss_ymm_m32,
                    &[0, 1, 2, 3, 4, 5, 6, 7],
                    (base, offset + 2),
                );
            });
        }
    }

    /// Transposes the lanes' words.
    fn load_four(&mut self, loads: &[Instruction], start: Start) {
        let ([first, second, third], rows) = (self.spare, [0, 1].map(|row| in_frame(argument_row(row))));
        for lanes in [[2, 3], [0, 1]] {
            for (lane, to) in lanes.into_iter().zip([first, second]) {
                for part in 0..self.variables.lanes / 4 {
                    match (part, self.address_in_lane(lane + 4 * part, start)) {
                        (0, words) => vector!(
                            self,
                            [VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128],
                            self.low(to, XMM0),
                            words
                        ),
                        (_, words) => vector!(
                            self,
                            [
                                VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
                                EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8
                            ],
                            to,
                            to,
                            words,
                            part
                        ),
                    }
                }
            }
            vector!(
                self,
                [VEX_Vunpckhps_ymm_ymm_ymmm256, EVEX_Vunpckhps_zmm_k1z_zmm_zmmm512b32],
                third,
                first,
                second
            );
            vector!(
                self,
                [VEX_Vunpcklps_ymm_ymm_ymmm256, EVEX_Vunpcklps_zmm_k1z_zmm_zmmm512b32],
                second,
                first,
                second
            );
            if lanes[0] == 2 {
                [second, third].into_iter().zip(rows).for_each(|(pairs, row)| self.copy(row, pairs.into()));
            }
        }
        for (word, load) in loads.iter().enumerate() {
            let forms = [
                [VEX_Vunpcklpd_ymm_ymm_ymmm256, EVEX_Vunpcklpd_zmm_k1z_zmm_zmmm512b64],
                [VEX_Vunpckhpd_ymm_ymm_ymmm256, EVEX_Vunpckhpd_zmm_k1z_zmm_zmmm512b64],
            ];
            self.give(load, first, |emitter, to| {
                vector!(emitter, forms[word % 2], to, [second, third][word / 2], rows[word / 2])
            });
        }
    }
}
