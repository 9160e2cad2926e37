//! Emits a routine that runs a task in each lane of AVX2's or AVX-512's vectors.
//!
//! `r12` points to the next tasks' first column, `r13` to the constants, `r14` has the bytes from one column to the next,
//! `ebp` the first lane's row, and `r15d` how many tasks are left. The last three vector registers are spare.

mod arithmetic;
mod loads;
mod masks;
mod memory;

use std::collections::HashMap;

use iced_x86::Code;
use iced_x86::Register::{self, EAX, EBP, K1, R12, R13, R14, R15D, RAX, RSI, XMM0, YMM0, ZMM0};

use super::assembler::{Argument, Assembler, Condition, argument_row, asm, in_frame, indexed, resized};
use super::{Emitted, Variables};
use crate::frame::{self, MOST_LANES, TablePlace};
use crate::ir::{Instruction, Label, Memory, Op, Operand, Target, Variable};
use crate::passes::Listing;
use crate::passes::allocate::{self, Allocation, Place};

const SPARE_REGISTERS: u8 = 3;

/// The same instruction in its AVX2 form and its AVX-512 form.
type Forms = [Code; 2];

const LOAD: Forms = [Code::VEX_Vmovups_ymm_ymmm256, Code::EVEX_Vmovups_zmm_k1z_zmmm512];
const STORE: Forms = [Code::VEX_Vmovups_ymmm256_ymm, Code::EVEX_Vmovups_zmmm512_k1z_zmm];
const BROADCAST: Forms = [Code::VEX_Vpbroadcastd_ymm_xmmm32, Code::EVEX_Vpbroadcastd_zmm_k1z_xmmm32];

/// Emits an instruction in the form that the emitter's vectors have.
macro_rules! vector {
    ($emitter:expr, $forms:expr $(, $argument:expr)*) => {
        asm!($emitter.code, { $forms[usize::from($emitter.is_512)] } $(, $argument)*)
    };
}
use vector;

struct Emitter<'a> {
    code: Assembler,
    allocation: &'a Allocation,
    tables: &'a [TablePlace],
    variables: Variables,
    is_512: bool,
    spare: [Register; SPARE_REGISTERS as usize],
    /// For each variable, whether its lanes may differ.
    varies: Vec<bool>,
    is_mask: &'a [bool],
    /// The mask of the lanes that have a task, which are the first ones, unless its variable is changed.
    all_lanes: Option<Variable>,
    constants: Vec<u32>,
    /// Where each constant vector starts.
    offsets: HashMap<Vec<u32>, u32>,
    /// Where the permutations start with which AVX2 packs the lanes of each mask.
    orders: Option<u32>,
    /// The label, the code and the operands of each trap, which lie after the rest.
    traps: Vec<(Label, u32, [Operand; 2])>,
}

pub fn allocate(listing: &Listing, target: Target) -> Allocation {
    let registers = [if target == Target::Avx2 { 16 } else { 32 } - SPARE_REGISTERS, masks::REGISTERS];
    allocate::allocate(listing, &registers, |variable| listing.is_mask[variable as usize].into())
}

pub fn emit(
    listing: &Listing,
    allocation: &Allocation,
    tables: &[TablePlace],
    variables: Variables,
) -> Emitted {
    let is_512 = variables.lanes == 16;
    let (first, count) = if is_512 { (ZMM0, 32) } else { (YMM0, 16) };
    let lanes =
        listing.code.iter().find(|instruction| instruction.op == Op::Lanes).and_then(|lanes| lanes.to);
    let mut emitter = Emitter {
        code: Assembler::new(&listing.names),
        allocation,
        tables,
        variables,
        is_512,
        spare: [3, 2, 1].map(|back: u32| first + (count - back)),
        varies: varying(listing),
        is_mask: &listing.is_mask,
        all_lanes: lanes
            .filter(|_| listing.code.iter().filter(|instruction| instruction.to == lanes).count() == 1),
        constants: Vec::new(),
        offsets: HashMap::new(),
        orders: None,
        traps: Vec::new(),
    };
    asm!(emitter.code, Mov_r64_rm64, R12, in_frame(frame::CURSOR));
    asm!(emitter.code, Mov_r64_rm64, R13, RSI);
    asm!(emitter.code, Mov_r64_rm64, R14, in_frame(frame::INPUT_STRIDE));
    asm!(emitter.code, Mov_r32_rm32, EBP, in_frame(frame::ROW));
    asm!(emitter.code, Mov_r32_rm32, R15D, in_frame(frame::END));
    asm!(emitter.code, Sub_r32_rm32, R15D, EBP);
    let mut rest = &listing.code[..];
    while let [first, ..] = rest {
        let together = emitter.load_together(rest);
        if together == 0 {
            emitter.instruction(first);
        }
        rest = &rest[together.max(1)..];
    }
    emitter.code.leave(0);
    std::mem::take(&mut emitter.traps).into_iter().for_each(|trap| emitter.trap(trap));
    let live = allocation
        .registers(0)
        .map(|number| (first + u32::from(number), STORE[usize::from(is_512)], LOAD[usize::from(is_512)]));
    let masks = allocation
        .registers(1)
        .map(|number| (masks::register(number), Code::VEX_Kmovw_m16_kr, Code::VEX_Kmovw_kr_km16));
    let (instructions, requests) = emitter.code.finish(&Vec::from_iter(live.chain(masks)));
    Emitted { constants: emitter.constants, instructions, requests }
}

/// For each variable, whether its lanes may differ. An index whose lanes cannot needs no gather.
fn varying(Listing { code, names, .. }: &Listing) -> Vec<bool> {
    let (mut varies, mut has_changed) = (names.for_each_variable(false), true);
    while std::mem::take(&mut has_changed) {
        for instruction in code {
            let Some(to) = instruction.to.filter(|&to| !varies[to as usize]) else { continue };
            varies[to as usize] = match instruction.op {
                Op::Input(_) | Op::Lanes | Op::Load(Memory::Locals, _) => true,
                op if op.has_effect() => true,
                Op::Load(..) => {
                    instruction.operands[0].variable().is_some_and(|index| varies[index as usize])
                }
                _ => instruction.reads().any(|read| varies[read as usize]),
            };
            has_changed |= varies[to as usize];
        }
    }
    varies
}

impl Emitter<'_> {
    /// Where these `words` start among the constants.
    fn offset_of(&mut self, words: Vec<u32>) -> u32 {
        *self.offsets.entry(words).or_insert_with_key(|words| {
            let start = self.constants.len();
            self.constants.extend(words);
            self.constants.resize(self.constants.len().next_multiple_of(MOST_LANES as usize), 0);
            start as u32
        })
    }

    /// The constant vector that has `value` of each lane's number.
    fn constant(&mut self, value: impl Fn(u32) -> u32) -> Argument {
        indexed(R13, Register::None, self.offset_of((0..self.variables.lanes).map(value).collect()))
    }

    /// Where `operand` is: in a register or in memory.
    fn place(&mut self, operand: Operand) -> Argument {
        let variable = match operand {
            Operand::Variable(variable) => variable,
            Operand::Constant(value) => return self.constant(|_| value),
        };
        match self.allocation.places[variable as usize].expect("the code has it") {
            Place::Register(1, number) => masks::register(number).into(),
            Place::Register(_, number) => ([YMM0, ZMM0][usize::from(self.is_512)] + u32::from(number)).into(),
            Place::Slot(slot) => in_frame(self.variables.slots + slot * self.variables.lanes),
        }
    }

    fn load(&mut self, to: Register, from: Argument) {
        if from != to.into() {
            vector!(self, LOAD, to, from);
        }
    }

    /// `from` in a register: its own, or else the `spare` one of this number.
    fn in_register(&mut self, from: Argument, spare: usize) -> Register {
        let Argument::Register(register) = from else {
            self.load(self.spare[spare], from);
            return self.spare[spare];
        };
        register
    }

    /// Moves a vector between any two places. It may use the first spare register.
    fn copy(&mut self, to: Argument, from: Argument) {
        match to {
            Argument::Register(to) => self.load(to, from),
            _ if to == from => {}
            _ => vector!(self, STORE, to, self.in_register(from, 0)),
        }
    }

    /// The lowest part of `register`, as a register of the family that starts with `first`.
    fn low(&self, register: Register, first: Register) -> Register {
        resized(register, [YMM0, ZMM0][usize::from(self.is_512)], first)
    }

    fn instruction(&mut self, Instruction { to, op, operands, .. }: &Instruction) {
        if let Some(to) = to.filter(|&to| self.is_mask[to as usize]) {
            return self.make_mask(to, *op, operands);
        }
        let to = to.map_or(self.spare[0].into(), |to| self.place(to.into()));
        let result = if let Argument::Register(own) = to { own } else { self.spare[0] };
        let result = match *op {
            Op::Copy => self.place(operands[0]),
            Op::Compute(primitive) => self.compute(primitive, result, operands),
            Op::Logic(table) => {
                let operands = [0, 1, 2].map(|place| self.place(operands[place]));
                self.logic(table, result, operands).into()
            }
            Op::Input(0) => indexed(R12, Register::None, 0),
            Op::Input(column) => {
                asm!(self.code, Imul_r64_rm64_imm32, RAX, R14, column);
                Argument::Memory(iced_x86::MemoryOperand::with_base_index(R12, RAX))
            }
            Op::Parameter(offset) => {
                vector!(self, BROADCAST, result, in_frame(offset));
                result.into()
            }
            Op::Lanes => self.lanes(result).into(),
            Op::Load(memory, offset) => self.load_lanes(memory, offset, result, operands),
            Op::Atomic(buffer, offset, update) | Op::WideAtomic(buffer, offset, update) => {
                self.atomic(buffer, offset, update, operands)
            }
            Op::Wide(operation) => self.wide(operation, operands),
            Op::High => in_frame(argument_row(frame::HIGH_ROW)),
            _ => return self.effect(*op, operands),
        };
        self.copy(to, result);
    }

    fn lanes(&mut self, result: Register) -> Register {
        asm!(self.code, VEX_Vmovd_xmm_rm32, self.low(result, XMM0), R15D);
        vector!(self, BROADCAST, result, self.low(result, XMM0));
        asm!(self.code, VEX_Vpcmpgtd_ymm_ymm_ymmm256, result, result, self.constant(|lane| lane));
        result
    }

    fn effect(&mut self, op: Op, operands: &[Operand]) {
        match op {
            Op::Store(memory, offset) => self.store_lanes(memory, offset, operands),
            Op::Push(table) => self.push(&self.tables[table as usize], operands),
            Op::Trap(code) => {
                self.test(operands[0], operands[1]);
                let trap = self.code.label();
                self.code.jump_if(Condition::NotEqual, trap);
                self.traps.push((trap, code, [operands[0], operands[1]]));
            }
            Op::Label(label) => self.code.place(label),
            Op::JumpIfAny(label, answer) => {
                self.test(operands[0], operands[0]);
                self.code.jump_if(Condition::NotEqual.is(answer), label);
            }
            Op::Next(label) => {
                asm!(self.code, Add_rm64_imm8, R12, 4 * self.variables.lanes);
                asm!(self.code, Add_rm32_imm8, EBP, self.variables.lanes);
                asm!(self.code, Sub_rm32_imm8, R15D, self.variables.lanes);
                self.code.jump_if(Condition::Greater, label);
            }
            _ => unreachable!("vector code has no {op:?}"),
        }
    }

    /// Ends the batch at the first of the lanes that are at fault.
    fn trap(&mut self, (label, code, [value, mask]): (Label, u32, [Operand; 2])) {
        self.code.place(label);
        self.bits_of(value, EAX);
        self.bits_of(mask, Register::ECX);
        asm!(self.code, And_r32_rm32, EAX, Register::ECX);
        asm!(self.code, Tzcnt_r32_rm32, EAX, EAX);
        asm!(self.code, Add_r32_rm32, EAX, EBP);
        asm!(self.code, Mov_rm32_r32, in_frame(frame::ROW), EAX);
        self.code.leave(code);
    }

    /// Sets the zero flag unless a lane of `mask` has the top bit of `value`.
    fn test(&mut self, value: Operand, mask: Operand) {
        if !self.is_512 {
            let [value, mask] = [value, mask].map(|operand| self.place(operand));
            return asm!(self.code, VEX_Vtestps_ymm_ymmm256, self.in_register(mask, 0), value);
        }
        let lanes = self.in_mask_register(mask, K1);
        let value = if value == mask { lanes } else { self.in_mask_register(value, Register::K0) };
        asm!(self.code, VEX_Ktestw_kr_kr, lanes, value);
    }
}
