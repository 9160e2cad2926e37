//! Stores, atomics and pushes, on vectors. Each has a mask as its last operand.

use iced_x86::Code::*;
use iced_x86::MemoryOperand;
use iced_x86::Register::{
    self, CL, CX, EAX, EBP, ECX, EDX, K1, R8D, R9, R9D, R10, R13, RAX, RBP, RBX, RCX, RDX, XMM0,
};
use taskfront_shaders::batch::Table;

use super::arithmetic::{ADD, SHIFT_LEFT};
use super::{Emitter, STORE, vector};
use crate::frame::{self, COLUMN_STRIDE, HIGH_ROW, LOW_ROW, TablePlace};
use crate::ir::{Memory, Operand, Update};
use crate::x86::assembler::{Argument, Condition, argument_row, asm, in_frame, indexed};

/// The present lane's word in a row of arguments, within [`Emitter::each_lane`].
fn of_lane(row: u32) -> Argument {
    indexed(RBX, R9, argument_row(row))
}

impl Emitter<'_> {
    /// The register that points to `memory`, and how many words past that the one at `offset` is.
    pub fn base(&mut self, memory: Memory, offset: u32) -> (Register, u32) {
        let Memory::Buffer(buffer) = memory else {
            return (RBX, self.variables.locals + offset * self.variables.lanes);
        };
        asm!(self.code, Mov_r64_rm64, R10, in_frame(frame::buffer(buffer)));
        (R10, offset)
    }

    /// If every lane has the same `index`, the word of a buffer or the row of the locals that it names.
    pub fn uniform_address(&mut self, memory: Memory, offset: u32, index: Operand) -> Option<Argument> {
        if index.variable().is_some_and(|index| self.varies[index as usize]) {
            return None;
        }
        let scale = if memory == Memory::Locals { self.variables.lanes } else { 1 };
        let (base, offset) = self.base(memory, offset);
        match index {
            Operand::Constant(index) if index < 1 << 20 => {
                return Some(indexed(base, Register::None, offset + index * scale));
            }
            _ => match self.place(index) {
                Argument::Register(index) => {
                    vector!(self, [VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm], EAX, self.low(index, XMM0))
                }
                index => asm!(self.code, Mov_r32_rm32, EAX, index),
            },
        }
        if scale > 1 {
            asm!(self.code, Shl_rm32_imm8, EAX, scale.ilog2());
        }
        Some(indexed(base, RAX, offset))
    }

    /// A register with each lane's word in `memory`, counting from its base. It may be the second spare one.
    pub fn words(&mut self, memory: Memory, index: Operand) -> Register {
        let index = self.place(index);
        let index = self.in_register(index, 1);
        if memory != Memory::Locals {
            return index;
        }
        vector!(self, SHIFT_LEFT, self.spare[1], index, self.variables.lanes.ilog2());
        vector!(self, ADD, self.spare[1], self.spare[1], self.constant(|lane| lane));
        self.spare[1]
    }

    pub fn store_lanes(&mut self, memory: Memory, offset: u32, operands: &[Operand]) {
        let (value, mask) = (self.place(operands[1]), operands[2]);
        if memory == Memory::Locals
            && let Some(row) = self.uniform_address(memory, offset, operands[0])
        {
            return self.store_row(row, value, mask);
        }
        let ((base, offset), words) = (self.base(memory, offset), self.words(memory, operands[0]));
        if self.is_512 {
            let value = self.in_register(value, 0);
            asm!(self.code, VEX_Kmovw_kr_km16, K1, self.in_mask_register(mask, K1));
            return asm!(
                self.code.masked(K1),
                EVEX_Vpscatterdd_vm32z_k1_zmm,
                indexed(base, words, offset),
                value
            );
        }
        self.each_lane(&[words.into(), value], mask, |emitter| {
            asm!(emitter.code, Mov_r32_rm32, EAX, of_lane(0));
            asm!(emitter.code, Mov_r32_rm32, ECX, of_lane(1));
            asm!(emitter.code, Mov_rm32_r32, indexed(base, RAX, offset), ECX);
        });
    }

    /// Stores the lanes of `mask` to a `row` of the frame.
    fn store_row(&mut self, row: Argument, value: Argument, mask: Operand) {
        if self.is_512 {
            let (mask, value) = (self.in_mask_register(mask, K1), self.in_register(value, 0));
            return asm!(self.code.masked(mask), EVEX_Vmovups_zmmm512_k1z_zmm, row, value);
        }
        let mask = self.place(mask);
        vector!(self, STORE, row, self.select(self.spare[0], [mask, value, row]));
    }

    /// An atomic of either width. Returns where the old values' low words are.
    pub fn atomic(&mut self, buffer: u32, offset: u32, update: Update, operands: &[Operand]) -> Argument {
        let (&mask, operands) = operands.split_last().expect("it has a mask");
        let rows = Vec::from_iter(operands.iter().map(|&operand| self.place(operand)));
        let (base, offset) = self.base(Memory::Buffer(buffer), offset);
        self.each_lane(&rows, mask, |emitter| {
            asm!(emitter.code, Mov_r32_rm32, EAX, of_lane(0));
            asm!(emitter.code, Lea_r64_m, RDX, indexed(base, RAX, offset));
            if rows.len() > 3 {
                emitter.code.wide_atomic(update, [[1, 3], [2, 4]].map(|pair| pair.map(of_lane)));
                asm!(emitter.code, Mov_rm32_r32, of_lane(HIGH_ROW), ECX);
            } else {
                let spare = emitter.low(emitter.spare[0], XMM0);
                emitter.code.atomic(update, [1, 2].map(of_lane), spare);
            }
            asm!(emitter.code, Mov_rm32_r32, of_lane(LOW_ROW), EAX);
        });
        in_frame(argument_row(LOW_ROW))
    }

    /// Puts a bit for each lane of `mask` in the register `to`. With AVX-512, returns a mask register that has them too.
    pub fn bits_of(&mut self, mask: Operand, to: Register) -> Register {
        if self.is_512 {
            let mask = self.in_mask_register(mask, K1);
            asm!(self.code, VEX_Kmovw_r32_kr, to, mask);
            return mask;
        }
        let mask = self.place(mask);
        asm!(self.code, VEX_Vmovmskps_r32_ymm, to, self.in_register(mask, 2));
        Register::None
    }

    /// Stores some vectors as the `rows` of arguments, and emits a loop that runs `body` for each lane of `mask`.
    fn each_lane(&mut self, rows: &[Argument], mask: Operand, body: impl FnOnce(&mut Self)) {
        (0..).zip(rows).for_each(|(row, &vector)| self.copy(in_frame(argument_row(row)), vector));
        self.bits_of(mask, R8D);
        let (next, end) = (self.code.label(), self.code.label());
        asm!(self.code, Test_rm32_r32, R8D, R8D);
        self.code.jump_if(Condition::Equal, end);
        self.code.place(next);
        asm!(self.code, Tzcnt_r32_rm32, R9D, R8D);
        body(self);
        asm!(self.code, VEX_Blsr_r32_rm32, R8D, R8D);
        self.code.jump_if(Condition::NotEqual, next);
        self.code.place(end);
    }

    /// Moves the active lanes of each field to the front, and stores the whole vector at the end of its column.
    pub fn push(&mut self, table: &TablePlace, operands: &[Operand]) {
        let (&mask, fields) = operands.split_last().expect("it has a mask");
        if table.table == Table::Results {
            return (0..).zip(fields).for_each(|(column, &field)| {
                let field = self.place(field);
                self.store_row(indexed(RBX, RBP, table.start + column * COLUMN_STRIDE), field, mask);
            });
        }
        let (is_packed, [packed, order, _]) =
            (mask.variable().is_some() && mask.variable() == self.all_lanes, self.spare);
        let mask = self.bits_of(mask, ECX);
        if let Some(bits) = table.mask {
            let byte = Argument::Memory(MemoryOperand::with_base_index_scale_displ_size(
                RBX,
                RAX,
                1,
                4 * i64::from(bits),
                1,
            ));
            asm!(self.code, Mov_r32_rm32, EAX, EBP);
            asm!(self.code, Shr_rm32_imm8, EAX, 3);
            asm!(
                self.code,
                { if self.is_512 { Mov_rm16_r16 } else { Mov_rm8_r8 } },
                byte,
                if self.is_512 { CX } else { CL }
            );
        }
        asm!(self.code, Popcnt_r32_rm32, EDX, ECX);
        asm!(self.code, Mov_r32_rm32, EAX, in_frame(table.count));
        if !self.is_512 && !is_packed {
            // For each mask, its lanes in order, and then anything.
            let orders = (0..256_u32)
                .flat_map(|mask| (0..8).filter(move |lane| mask >> lane & 1 == 1).chain([0; 8]).take(8));
            let orders = *self.orders.get_or_insert_with(|| {
                self.constants.extend(orders);
                self.constants.len() as u32 - 256 * 8
            });
            asm!(self.code, Shl_rm32_imm8, ECX, 3);
            self.load(order, indexed(R13, RCX, orders));
        }
        for (column, &field) in (0..).zip(fields) {
            let (varies, mut field) =
                (field.variable().is_some_and(|field| self.varies[field as usize]), self.place(field));
            if varies && !is_packed {
                if self.is_512 {
                    // Merging into the field itself is a dependency that is there already.
                    self.load(packed, field);
                    asm!(self.code.masked(mask), EVEX_Vpcompressd_zmmm512_k1z_zmm, packed, packed);
                } else {
                    asm!(self.code, VEX_Vpermd_ymm_ymm_ymmm256, packed, order, field);
                }
                field = packed.into();
            }
            self.copy(indexed(RBX, RAX, table.start + column * COLUMN_STRIDE), field);
        }
        asm!(self.code, Add_r32_rm32, EAX, EDX);
        self.code.set_count(table);
    }
}
