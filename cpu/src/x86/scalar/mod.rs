//! Emits a routine that runs one task at a time.

mod arithmetic;
mod long;

use iced_x86::Code;
use iced_x86::Register::{
    self, EAX, EBP, ECX, EDI, EDX, ESI, R8D, R9D, R10D, R11D, R12D, R13D, R14D, R15D, RAX, RBX, RCX, RDX,
    XMM0, XMM15,
};
use taskfront_shaders::batch::Table;
use taskfront_shaders::lower::Number::Float;
use taskfront_shaders::lower::Primitive;

use super::assembler::{
    Argument, Assembler, Condition, argument_row, asm, before_entry, in_frame, indexed, resized,
};
use super::{Emitted, Variables};
use crate::frame::{self, COLUMN_STRIDE, HIGH_ROW, MOST_LANES, TablePlace};
use crate::ir::{Comparison, Instruction, Label, Memory, Op, Operand, Variable};
use crate::passes::Listing;
use crate::passes::allocate::{self, Allocation, Place};

/// The registers for variables that are not mostly used as floats. A call keeps the first five.
const INTEGERS: [Register; 11] = [EBP, R12D, R13D, R14D, R15D, ESI, EDI, R8D, R9D, R10D, R11D];
/// The others have `xmm0` to `xmm13`.
const FLOATS: u8 = 14;
/// Any slot can have a long.
pub const WORDS_IN_A_SLOT: u32 = 2;

struct Emitter<'a> {
    code: Assembler,
    allocation: &'a Allocation,
    tables: &'a [TablePlace],
    variables: Variables,
    /// The floats that lie before the routine, with the nearest first.
    constants: Vec<u32>,
    /// What the last instruction of the listing has left behind.
    left: Option<Left>,
    /// The label and the code of each trap, which lie after the rest.
    traps: Vec<(Label, u32)>,
}

/// Something that the next instruction of the listing may be able to use.
#[derive(Clone, Copy, PartialEq)]
enum Left {
    /// `rax` points to this buffer.
    Buffer(u32),
    /// `rcx` has this index.
    Index(Argument),
    /// `rax` points to the task's word in this column.
    Input(u32),
    /// The flags have this comparison of these operands, which is true under this condition.
    Flags(Comparison, [Argument; 2], Condition),
}

/// Whether `op` wants floats for its operands, and whether it gives one. `None` if either class of register will do.
fn wants_floats(op: Op) -> [Option<bool>; 2] {
    use Primitive::*;
    match op {
        Op::Compute(ToFloat) => [Some(false), Some(true)],
        Op::Compute(ToInteger | Compare(_, Float)) | Op::JumpIf(_, Comparison { number: Float, .. }, _) => {
            [Some(true), Some(false)]
        }
        Op::Compute(
            FloatAdd | FloatSubtract | FloatMultiply | FloatDivide | SquareRoot | FusedMultiplyAdd | Round(_),
        ) => [Some(true); 2],
        Op::Compute(Min(Float) | Max(Float)) => [Some(true); 2],
        Op::Compute(Library(_)) => [None; 2],
        Op::Compute(_) | Op::JumpIf(..) | Op::Long(_) | Op::LoadLong(..) | Op::StoreLong(..) => {
            [Some(false); 2]
        }
        Op::Join => [None, Some(false)],
        _ => [None; 2],
    }
}

pub fn allocate(listing: &Listing) -> Allocation {
    let mut votes = listing.names.for_each_variable(0_i32);
    for instruction in &listing.code {
        let [operands, result] =
            wants_floats(instruction.op).map(|wish| wish.map_or(0, |is_float| if is_float { 1 } else { -1 }));
        instruction.reads().for_each(|read| votes[read as usize] += operands);
        instruction.to.into_iter().for_each(|to| votes[to as usize] += result);
    }
    allocate::allocate(listing, &[INTEGERS.len() as u8, FLOATS], |variable| {
        usize::from(votes[variable as usize] > 0)
    })
}

pub fn emit(
    listing: &Listing,
    allocation: &Allocation,
    tables: &[TablePlace],
    variables: Variables,
) -> Emitted {
    let mut emitter = Emitter {
        code: Assembler::new(&listing.names),
        allocation,
        tables,
        variables,
        constants: Vec::new(),
        left: None,
        traps: Vec::new(),
    };
    listing.code.iter().for_each(|instruction| emitter.instruction(instruction));
    emitter.code.leave(0);
    for (label, code) in emitter.traps {
        emitter.code.place(label);
        emitter.code.leave(code);
    }
    let integers =
        allocation.registers(0).filter(|&number| number >= 5).map(|number| INTEGERS[usize::from(number)]);
    let floats = allocation
        .registers(1)
        .map(|number| (XMM0 + u32::from(number), Code::VEX_Vmovss_m32_xmm, Code::VEX_Vmovss_xmm_m32));
    let live = Vec::from_iter(
        integers.map(|register| (wide(register), Code::Mov_rm64_r64, Code::Mov_r64_rm64)).chain(floats),
    );
    let (instructions, requests) = emitter.code.finish(&live);
    emitter.constants.resize(emitter.constants.len().next_multiple_of(MOST_LANES as usize), 0);
    emitter.constants.reverse();
    Emitted { constants: emitter.constants, instructions, requests }
}

fn is_float(argument: Argument) -> bool {
    matches!(argument, Argument::Register(register) if (XMM0..=XMM15).contains(&register))
}

fn wide(register: Register) -> Register {
    resized(register, EAX, RAX)
}

impl Emitter<'_> {
    fn place(&self, variable: Variable) -> Argument {
        match self.allocation.places[variable as usize].expect("the code has it") {
            Place::Register(0, number) => INTEGERS[usize::from(number)].into(),
            Place::Register(_, number) => (XMM0 + u32::from(number)).into(),
            Place::Slot(slot) => in_frame(self.variables.slots + WORDS_IN_A_SLOT * slot),
        }
    }

    fn argument(&self, operand: Operand) -> Argument {
        match operand {
            Operand::Variable(variable) => self.place(variable),
            Operand::Constant(value) => value.into(),
        }
    }

    /// Moves a word between any two places. It may use `edx`, and leaves the flags alone.
    fn copy(&mut self, to: Argument, from: Argument) {
        use Argument::{Immediate, Memory};
        let code = match (to, from) {
            _ if to == from => return,
            (Memory(_), Memory(_)) => {
                return [(EDX.into(), from), (to, EDX.into())]
                    .into_iter()
                    .for_each(|(to, from)| self.copy(to, from));
            }
            (_, Immediate(bits)) if is_float(to) => {
                let constant = self.constant(bits);
                return self.copy(to, constant);
            }
            (_, Immediate(_)) => Code::Mov_rm32_imm32,
            _ if is_float(to) && is_float(from) => Code::VEX_Vmovaps_xmm_xmmm128,
            _ if is_float(to) => Code::VEX_Vmovd_xmm_rm32,
            _ if is_float(from) => Code::VEX_Vmovd_rm32_xmm,
            (Memory(_), _) => Code::Mov_rm32_r32,
            _ => Code::Mov_r32_rm32,
        };
        asm!(self.code, { code }, to, from);
    }

    /// `from` in a register of the class of `spare`, which is used if it is not in one already.
    fn in_register(&mut self, from: Argument, spare: Register) -> Register {
        match from {
            Argument::Register(register) if is_float(from) == is_float(spare.into()) => register,
            _ => {
                self.copy(spare.into(), from);
                spare
            }
        }
    }

    /// `from` in memory, or else as [`Self::in_register`] has it.
    fn readable(&mut self, from: Argument, spare: Register) -> Argument {
        match from {
            Argument::Memory(_) => from,
            Argument::Immediate(bits) if is_float(spare.into()) => self.constant(bits),
            _ => self.in_register(from, spare).into(),
        }
    }

    /// A word of memory that has these `bits`.
    fn constant(&mut self, bits: u32) -> Argument {
        self.constants.push(bits);
        before_entry(self.constants.len())
    }

    /// The register in which to compute a result: its own if that is of the class of `spare`.
    fn result(to: Argument, spare: Register) -> Register {
        match to {
            Argument::Register(register) if is_float(to) == is_float(spare.into()) => register,
            _ => spare,
        }
    }

    /// A word of `memory`. It may use `rax` and `rcx`.
    fn address(&mut self, memory: Memory, offset: u32, index: Argument, left: Option<Left>) -> Argument {
        let (register, offset) = match index {
            Argument::Immediate(index) if index < 1 << 24 => (Register::None, offset + index),
            _ if left == Some(Left::Index(index)) => (RCX, offset),
            _ => (wide(self.in_register(index, ECX)), offset),
        };
        let Memory::Buffer(buffer) = memory else {
            self.left = (register == RCX).then_some(Left::Index(index));
            return indexed(RBX, register, self.variables.locals + offset);
        };
        self.left = Some(Left::Buffer(buffer));
        if left != self.left {
            asm!(self.code, Mov_r64_rm64, RAX, in_frame(frame::buffer(buffer)));
        }
        indexed(RAX, register, offset)
    }

    fn instruction(&mut self, Instruction { to, op, operands, .. }: &Instruction) {
        let arguments = Vec::from_iter(operands.iter().map(|&operand| self.argument(operand)));
        let [a, b, c, d] = [0, 1, 2, 3].map(|place| arguments.get(place).copied().unwrap_or(0.into()));
        let (to, left) = (to.map_or(EAX.into(), |to| self.place(to)), self.left.take());
        let result = match *op {
            Op::Copy => a,
            Op::Compute(primitive) => self.compute(primitive, to, [a, b, c]).into(),
            Op::Choose(comparison) => self.choose(comparison, to, [a, b, c, d], left).into(),
            Op::Join => return self.join(to, a, b),
            Op::Long(Primitive::Compare(relation, number)) => {
                let result = Self::result(to, EAX);
                self.truth(Comparison { relation, number, is_long: true }, result, a, b);
                result.into()
            }
            Op::Long(primitive) => return self.long(primitive, to, a, b),
            Op::Half { is_high } => self.half(is_high, to, a).into(),
            Op::Parameter(offset) => in_frame(offset),
            Op::Input(column) => {
                if column == 0 {
                    asm!(self.code, Mov_r64_rm64, RAX, in_frame(frame::CURSOR));
                } else if left == Some(Left::Input(column - 1)) {
                    asm!(self.code, Add_r64_rm64, RAX, in_frame(frame::INPUT_STRIDE));
                } else {
                    asm!(self.code, Imul_r64_rm64_imm32, RAX, in_frame(frame::INPUT_STRIDE), column);
                    asm!(self.code, Add_r64_rm64, RAX, in_frame(frame::CURSOR));
                }
                self.left = Some(Left::Input(column));
                indexed(RAX, Register::None, 0)
            }
            Op::Load(memory, offset) => self.address(memory, offset, a, left),
            Op::Store(memory, offset) => {
                let word = self.address(memory, offset, a, left);
                return self.copy(word, b);
            }
            Op::LoadLong(buffer, offset) => {
                let cell = self.address(Memory::Buffer(buffer), offset, a, left);
                return self.load_long(to, cell);
            }
            Op::StoreLong(buffer, offset) => {
                let cell = self.address(Memory::Buffer(buffer), offset, a, left);
                return self.store_long(cell, b);
            }
            Op::Prefetch(buffer, offset) => {
                let word = self.address(Memory::Buffer(buffer), offset, a, left);
                return asm!(self.code, Prefetcht0_m8, word);
            }
            Op::Atomic(buffer, offset, update) => {
                let [value, expected] = [0, 1].map(|row| in_frame(argument_row(row)));
                self.copy(value, b);
                self.copy(expected, c);
                let word = self.address(Memory::Buffer(buffer), offset, a, left);
                self.left = None;
                asm!(self.code, Lea_r64_m, RDX, word);
                self.code.atomic(update, [value, expected], XMM15);
                EAX.into()
            }
            Op::WideAtomic(buffer, offset, update) => {
                let rows = [0, 1, 2, 3].map(|row| in_frame(argument_row(row)));
                rows.iter().zip(&arguments[1..]).for_each(|(&row, &word)| self.copy(row, word));
                let cell = self.address(Memory::Buffer(buffer), offset, a, left);
                self.left = None;
                asm!(self.code, Lea_r64_m, RDX, cell);
                self.code.wide_atomic(update, [[rows[0], rows[2]], [rows[1], rows[3]]]);
                self.copy(in_frame(argument_row(HIGH_ROW)), ECX.into());
                EAX.into()
            }
            Op::Wide(operation) => self.wide(operation, [a, b, c, d]),
            Op::High => in_frame(argument_row(HIGH_ROW)),
            _ => return self.effect(*op, &arguments),
        };
        self.copy(to, result);
        self.left.take_if(|left| *left == Left::Index(to));
    }

    fn effect(&mut self, op: Op, arguments: &[Argument]) {
        match op {
            Op::Push(table) => self.push(&self.tables[table as usize], arguments),
            Op::Trap(code) => {
                let value = self.in_register(arguments[0], EAX);
                asm!(self.code, Test_rm32_r32, value, value);
                let trap = self.code.label();
                self.code.jump_if(Condition::Negative, trap);
                self.traps.push((trap, code));
            }
            Op::Label(label) => self.code.place(label),
            Op::Jump(label) => self.code.jump(label),
            Op::JumpIf(label, comparison, truth) => {
                let condition = self.compare(comparison, arguments[0], arguments[1]);
                self.code.jump_if(condition.is(truth), label);
            }
            Op::Next(label) => {
                asm!(self.code, Add_rm64_imm8, in_frame(frame::CURSOR), 4);
                asm!(self.code, Mov_r32_rm32, EAX, in_frame(frame::ROW));
                asm!(self.code, Inc_rm32, EAX);
                asm!(self.code, Mov_rm32_r32, in_frame(frame::ROW), EAX);
                asm!(self.code, Cmp_r32_rm32, EAX, in_frame(frame::END));
                self.code.jump_if(Condition::NotEqual, label);
            }
            _ => unreachable!("scalar code has no {op:?}"),
        }
    }

    fn push(&mut self, table: &TablePlace, fields: &[Argument]) {
        if let Some(mask) = table.mask {
            asm!(self.code, Mov_r32_rm32, ECX, in_frame(frame::ROW));
            asm!(self.code, Mov_r32_imm32, EDX, 1);
            asm!(self.code, VEX_Shlx_r32_rm32_r32, EDX, EDX, ECX);
            asm!(self.code, Shr_rm32_imm8, ECX, 5);
            asm!(self.code, Or_rm32_r32, indexed(RBX, RCX, mask), EDX);
        }
        let is_appended = table.table != Table::Results;
        asm!(self.code, Mov_r32_rm32, EAX, in_frame(if is_appended { table.count } else { frame::ROW }));
        for (column, &field) in (0..).zip(fields) {
            self.copy(indexed(RBX, RAX, table.start + column * COLUMN_STRIDE), field);
        }
        if is_appended {
            asm!(self.code, Inc_rm32, EAX);
            self.code.set_count(table);
        }
    }
}
