//! Emits a routine that runs one task at a time.

use iced_x86::Register::{
    self, AL, EAX, EBP, ECX, EDI, EDX, ESI, R8D, R9D, R10D, R11D, R12D, R13D, R14D, R15D, RAX, RBX, RCX, RDX,
    XMM0, XMM14, XMM15,
};
use iced_x86::{Code, MemoryOperand};
use taskfront_shaders::batch::Table;
use taskfront_shaders::lower::Number::{self, Float};
use taskfront_shaders::lower::{Primitive, Relation, Wide};

use super::assembler::{
    Argument, Assembler, Condition, argument_row, asm, before_entry, in_frame, indexed, resized,
};
use super::{Emitted, Request, Variables, doubles};
use crate::frame::{self, COLUMN_STRIDE, HIGH_ROW, LOW_ROW, MOST_LANES, TablePlace};
use crate::ir::{Comparison, Instruction, Label, Memory, Op, Operand, Variable};
use crate::passes::Listing;
use crate::passes::allocate::{self, Allocation, Place};

/// The registers for variables that are not mostly used as floats. A call keeps the first five.
const INTEGERS: [Register; 11] = [EBP, R12D, R13D, R14D, R15D, ESI, EDI, R8D, R9D, R10D, R11D];
/// The others have `xmm0` to `xmm13`.
const FLOATS: u8 = 14;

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
        Op::Compute(ToInteger | Compare(_, Float)) | Op::JumpIf(_, (_, Float), _) => {
            [Some(true), Some(false)]
        }
        Op::Compute(
            FloatAdd | FloatSubtract | FloatMultiply | FloatDivide | SquareRoot | FusedMultiplyAdd | Round(_),
        ) => [Some(true); 2],
        Op::Compute(Min(Float) | Max(Float)) => [Some(true); 2],
        Op::Compute(Library(_)) => [None; 2],
        Op::Compute(_) | Op::JumpIf(..) => [Some(false); 2],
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
        integers.map(|register| (register, Code::Mov_rm32_r32, Code::Mov_r32_rm32)).chain(floats),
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
            Place::Slot(slot) => in_frame(self.variables.slots + slot),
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
        let (index, offset) = match index {
            Argument::Immediate(index) if index < 1 << 24 => (Register::None, offset + index),
            _ => (wide(self.in_register(index, ECX)), offset),
        };
        let Memory::Buffer(buffer) = memory else {
            return indexed(RBX, index, self.variables.locals + offset);
        };
        self.left = Some(Left::Buffer(buffer));
        if left != self.left {
            asm!(self.code, Mov_r64_rm64, RAX, in_frame(frame::buffer(buffer)));
        }
        indexed(RAX, index, offset)
    }

    fn instruction(&mut self, Instruction { to, op, operands, .. }: &Instruction) {
        let arguments = Vec::from_iter(operands.iter().map(|&operand| self.argument(operand)));
        let [a, b, c, d] = [0, 1, 2, 3].map(|place| arguments.get(place).copied().unwrap_or(0.into()));
        let (to, left) = (to.map_or(EAX.into(), |to| self.place(to)), self.left.take());
        let result = match *op {
            Op::Copy => a,
            Op::Compute(primitive) => self.compute(primitive, to, [a, b, c]).into(),
            Op::Choose(comparison) => self.choose(comparison, to, [a, b, c, d], left).into(),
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

    /// Sets the flags, and returns the condition under which the comparison is true.
    fn compare(&mut self, (relation, number): Comparison, a: Argument, b: Argument) -> Condition {
        use Condition::*;
        if number == Float {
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
        let conditions = match (relation, number) {
            (Relation::Equal, _) => [Equal; 2],
            (Relation::NotEqual, _) => [NotEqual; 2],
            (Relation::Less, Number::Signed) => [Less, Greater],
            (Relation::LessEqual, Number::Signed) => [LessEqual, GreaterEqual],
            (Relation::Less, _) => [Below, Above],
            (Relation::LessEqual, _) => [BelowEqual, AboveEqual],
        };
        conditions[usize::from(is_swapped)]
    }

    fn choose(
        &mut self,
        comparison: Comparison,
        to: Argument,
        [a, b, accept, reject]: [Argument; 4],
        left: Option<Left>,
    ) -> Register {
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

    /// Returns the register that has the result, which is to go `to` there.
    fn compute(&mut self, primitive: Primitive, to: Argument, [a, b, c]: [Argument; 3]) -> Register {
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
                let condition = self.compare((relation, number), a, b);
                asm!(self.code, { condition.set_code() }, AL);
                asm!(self.code, Movzx_r32_rm8, result, AL);
                asm!(self.code, Neg_rm32, result);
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
                let condition = self.compare((Relation::LessEqual, Number::Unsigned), result.into(), last);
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
    fn wide(&mut self, operation: Wide, operands: [Argument; 4]) -> Argument {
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
