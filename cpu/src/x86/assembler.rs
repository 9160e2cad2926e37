//! Encoding instructions, and the parts that scalar and vector routines share: labels, the entry and calls back.
//!
//! In every routine `rbx` points to the frame, and no variable has `rax`, `rcx` or `rdx`.

use iced_x86::Register::{EAX, ESI, R12, R13, R14, R15, RAX, RBP, RBX, RDI};
use iced_x86::{Code, Encoder, Instruction, MemoryOperand, Register};
use taskfront_shaders::lower::{Number, Relation};

use super::{Request, serve};
use crate::frame::{self, MOST_LANES, MOST_TASKS, TablePlace};
use crate::ir::{Label, Names};

/// The registers that the System V convention has a function keep.
const KEPT: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];

/// The address at which the encoder is told that a routine starts. Any would do, since no instruction has an absolute one.
const ENTRY: u64 = 1 << 32;

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    Register(Register),
    Memory(MemoryOperand),
    Immediate(u32),
}

/// What the flags say. Each differs from its opposite in the lowest bit of its number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Below,
    AboveEqual,
    BelowEqual,
    Above,
    Less,
    GreaterEqual,
    LessEqual,
    Greater,
    Negative,
    NotNegative,
}

/// For each condition, its jump, its move and its setting of a byte.
const CONDITIONS: [(Condition, Code, Code, Code); 12] = [
    (Condition::Equal, Code::Je_rel32_64, Code::Cmove_r32_rm32, Code::Sete_rm8),
    (Condition::NotEqual, Code::Jne_rel32_64, Code::Cmovne_r32_rm32, Code::Setne_rm8),
    (Condition::Below, Code::Jb_rel32_64, Code::Cmovb_r32_rm32, Code::Setb_rm8),
    (Condition::AboveEqual, Code::Jae_rel32_64, Code::Cmovae_r32_rm32, Code::Setae_rm8),
    (Condition::BelowEqual, Code::Jbe_rel32_64, Code::Cmovbe_r32_rm32, Code::Setbe_rm8),
    (Condition::Above, Code::Ja_rel32_64, Code::Cmova_r32_rm32, Code::Seta_rm8),
    (Condition::Less, Code::Jl_rel32_64, Code::Cmovl_r32_rm32, Code::Setl_rm8),
    (Condition::GreaterEqual, Code::Jge_rel32_64, Code::Cmovge_r32_rm32, Code::Setge_rm8),
    (Condition::LessEqual, Code::Jle_rel32_64, Code::Cmovle_r32_rm32, Code::Setle_rm8),
    (Condition::Greater, Code::Jg_rel32_64, Code::Cmovg_r32_rm32, Code::Setg_rm8),
    (Condition::Negative, Code::Js_rel32_64, Code::Cmovs_r32_rm32, Code::Sets_rm8),
    (Condition::NotNegative, Code::Jns_rel32_64, Code::Cmovns_r32_rm32, Code::Setns_rm8),
];

impl Condition {
    /// That under which two integers have this `relation`, after they have been compared in their order or else `swapped`.
    pub fn of(relation: Relation, number: Number, swapped: bool) -> Self {
        use Condition::*;
        let conditions = match (relation, number) {
            (Relation::Equal, _) => [Equal; 2],
            (Relation::NotEqual, _) => [NotEqual; 2],
            (Relation::Less, Number::Signed) => [Less, Greater],
            (Relation::LessEqual, Number::Signed) => [LessEqual, GreaterEqual],
            (Relation::Less, _) => [Below, Above],
            (Relation::LessEqual, _) => [BelowEqual, AboveEqual],
        };
        conditions[usize::from(swapped)]
    }

    /// This condition if `truth` is true, and otherwise its opposite.
    pub fn is(self, truth: bool) -> Self {
        CONDITIONS[self as usize ^ usize::from(!truth)].0
    }

    pub fn move_code(self) -> Code {
        CONDITIONS[self as usize].2
    }

    pub fn set_code(self) -> Code {
        CONDITIONS[self as usize].3
    }
}

impl From<Register> for Argument {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<u32> for Argument {
    fn from(value: u32) -> Self {
        Self::Immediate(value)
    }
}

/// So many `words` past `base`, and as many more as `index` has.
pub fn indexed(base: Register, index: Register, words: u32) -> Argument {
    let scale = if index == Register::None { 1 } else { 4 };
    Argument::Memory(MemoryOperand::with_base_index_scale_displ_size(
        base,
        index,
        scale,
        4 * i64::from(words),
        1,
    ))
}

/// The constant that is this many `words` before the routine's first instruction.
pub fn before_entry(words: usize) -> Argument {
    Argument::Memory(MemoryOperand::with_base_displ(Register::RIP, ENTRY as i64 - 4 * words as i64))
}

/// The frame, from this word on.
pub fn in_frame(word: u32) -> Argument {
    indexed(RBX, Register::None, word)
}

/// Where a row of arguments starts in the frame.
pub fn argument_row(row: u32) -> u32 {
    frame::ARGUMENTS + row * MOST_LANES
}

/// The register of the same number as `register`, in the family that starts with `to`. Its own starts with `from`.
pub fn resized(register: Register, from: Register, to: Register) -> Register {
    to + (register as u32 - from as u32)
}

/// Emits an instruction, by its name in `iced_x86::Code` or by an expression in braces.
macro_rules! asm {
    ($assembler:expr, $code:ident $(, $argument:expr)*) => {
        asm!($assembler, { iced_x86::Code::$code } $(, $argument)*)
    };
    ($assembler:expr, { $code:expr } $(, $argument:expr)*) => {{
        let (code, arguments) = ($code, [$($crate::x86::assembler::Argument::from($argument)),*]);
        $assembler.emit(code, &arguments)
    }};
}
pub(super) use asm;

pub struct Assembler {
    encoder: Encoder,
    length: usize,
    /// By label, the offset that it names.
    offsets: Vec<usize>,
    /// The end of each jump or call, and its target.
    jumps: Vec<(usize, Label)>,
    /// The mask register of the next instruction, whether it zeroes the other lanes, and whether it is atomic.
    mask: Register,
    zeroes: bool,
    is_locked: bool,
    /// The place in the frame to which the last instruction has stored a register, unless a label has followed it.
    stored: Option<(Argument, Register)>,
    /// The code that calls [`serve`], and that which returns `eax`.
    call_back: Label,
    exit: Label,
    requests: Vec<Request>,
    /// The labels of each copy that lies out of line and of where it returns to, and its operands.
    rare_copies: Vec<([Label; 2], Register, Argument)>,
}

impl Assembler {
    /// Starts a routine, whose listing has these `names`.
    pub fn new(names: &Names) -> Self {
        let (offsets, first) = (vec![0; names.labels as usize + 2], names.labels);
        let (jumps, requests, rare_copies) = Default::default();
        let mut assembler = Self {
            encoder: Encoder::new(64),
            length: 0,
            offsets,
            jumps,
            mask: Register::None,
            zeroes: false,
            is_locked: false,
            stored: None,
            call_back: first,
            exit: first + 1,
            requests,
            rare_copies,
        };
        KEPT.into_iter().for_each(|register| asm!(assembler, Push_r64, register));
        asm!(assembler, Mov_r64_rm64, RBX, RDI);
        assembler
    }

    pub fn emit(&mut self, code: Code, arguments: &[Argument]) {
        use Argument::{Immediate as I, Memory as M, Register as R};
        let instruction = match *arguments {
            // A load of what has just been stored would wait for the store.
            [R(to), from] if let Some(register) = self.just_stored(code, from) => {
                Instruction::with2(code, to, register)
            }
            [] => Ok(Instruction::with(code)),
            [R(a)] => Instruction::with1(code, a),
            [M(a)] => Instruction::with1(code, a),
            [R(a), R(b)] => Instruction::with2(code, a, b),
            [R(a), M(b)] => Instruction::with2(code, a, b),
            [R(a), I(b)] => Instruction::with2(code, a, b),
            [M(a), R(b)] => Instruction::with2(code, a, b),
            [M(a), I(b)] => Instruction::with2(code, a, b),
            [R(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), M(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), I(c)] => Instruction::with3(code, a, b, c),
            [R(a), M(b), R(c)] => Instruction::with3(code, a, b, c),
            [R(a), M(b), I(c)] => Instruction::with3(code, a, b, c),
            [M(a), R(b), I(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), R(c), R(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), R(c), I(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), M(c), R(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), M(c), I(d)] => Instruction::with4(code, a, b, c, d),
            _ => unreachable!("{code:?} does not take {arguments:?}"),
        };
        self.encode(instruction);
        if let (
            Code::Mov_rm32_r32 | Code::Mov_rm64_r64,
            &[place @ M(MemoryOperand { base: RBX, .. }), R(from)],
        ) = (code, arguments)
        {
            self.stored = Some((place, from));
        }
    }

    /// The register that has what a move of this `code` would load `from` the frame.
    fn just_stored(&self, code: Code, from: Argument) -> Option<Register> {
        let (_, register) = self.stored.filter(|&(place, _)| place == from)?;
        match (code, register >= RAX) {
            (Code::Mov_r32_rm32, false) | (Code::Mov_r64_rm64, true) => Some(register),
            (Code::Mov_r32_rm32, true) => Some(resized(register, RAX, EAX)),
            _ => None,
        }
    }

    fn encode(&mut self, instruction: Result<Instruction, iced_x86::IcedError>) {
        self.stored = None;
        let encoded = instruction.and_then(|mut instruction| {
            instruction.set_op_mask(std::mem::take(&mut self.mask));
            instruction.set_zeroing_masking(std::mem::take(&mut self.zeroes));
            instruction.set_has_lock_prefix(std::mem::take(&mut self.is_locked));
            self.encoder.encode(&instruction, ENTRY + self.length as u64)
        });
        self.length += encoded.expect("the emitters give each instruction operands that it takes");
    }

    /// Makes the next instruction write only the lanes of `mask`.
    pub fn masked(&mut self, mask: Register) -> &mut Self {
        self.mask = mask;
        self
    }

    /// Makes the next instruction write zeros to the lanes that are not in `mask`.
    pub fn zeroing(&mut self, mask: Register) -> &mut Self {
        self.zeroes = true;
        self.masked(mask)
    }

    /// Makes the next instruction atomic.
    pub fn locked(&mut self) -> &mut Self {
        self.is_locked = true;
        self
    }

    pub fn label(&mut self) -> Label {
        self.offsets.push(0);
        self.offsets.len() as Label - 1
    }

    /// Makes `label` name the next instruction.
    pub fn place(&mut self, label: Label) {
        self.offsets[label as usize] = self.length;
        self.stored = None;
    }

    fn branch(&mut self, code: Code, label: Label) {
        self.encode(Instruction::with_branch(code, ENTRY));
        self.jumps.push((self.length, label));
    }

    pub fn jump(&mut self, label: Label) {
        self.branch(Code::Jmp_rel32_64, label);
    }

    pub fn jump_if(&mut self, condition: Condition, label: Label) {
        self.branch(CONDITIONS[condition as usize].1, label);
    }

    /// Ends the batch with the `code` of a trap, or with 0.
    pub fn leave(&mut self, code: u32) {
        asm!(self, Mov_r32_imm32, EAX, code);
        self.jump(self.exit);
    }

    pub fn request(&mut self, request: Request) {
        asm!(self, Mov_r32_imm32, EAX, self.requests.len() as u32);
        self.requests.push(request);
        self.branch(Code::Call_rel32_64, self.call_back);
    }

    /// Stores `eax` as the count of a `table`, and has that emptied if it is full. No task joins twice.
    pub fn set_count(&mut self, table: &TablePlace) {
        let has_room = self.label();
        asm!(self, Mov_rm32_r32, in_frame(table.count), EAX);
        if table.mask.is_some() {
            return;
        }
        asm!(self, Cmp_rm32_imm32, EAX, MOST_TASKS as u32);
        self.jump_if(Condition::BelowEqual, has_room);
        self.request(Request::Overflow(*table));
        self.place(has_room);
    }

    /// Emits a copy `to` a register that is made only on a `condition`, which is rare. It costs one jump that is not taken.
    pub fn rarely_copy(&mut self, condition: Condition, to: Register, from: Argument) {
        let (there, back) = (self.label(), self.label());
        self.jump_if(condition, there);
        self.place(back);
        self.rare_copies.push(([there, back], to, from));
    }

    /// Ends the routine, whose code so far ends by [leaving](Self::leave). A call back keeps each of the `live` registers, which come with their store and their load.
    pub fn finish(mut self, live: &[(Register, Code, Code)]) -> (Vec<u8>, Vec<Request>) {
        self.place(self.exit);
        asm!(self, VEX_Vzeroupper);
        KEPT.into_iter().rev().for_each(|register| asm!(self, Pop_r64, register));
        asm!(self, Retnq);
        for ([there, back], to, from) in std::mem::take(&mut self.rare_copies) {
            self.place(there);
            asm!(
                self,
                { if let Argument::Immediate(_) = from { Code::Mov_r32_imm32 } else { Code::Mov_r32_rm32 } },
                to,
                from
            );
            self.jump(back);
        }

        // With the entry's pushes and two return addresses, the stack is aligned here.
        let saved = || {
            live.iter()
                .zip(0..)
                .map(|(&register, row)| (register, in_frame(frame::SAVED_REGISTERS + row * MOST_LANES)))
        };
        self.place(self.call_back);
        saved().for_each(|((register, store, _), place)| asm!(self, { store }, place, register));
        asm!(self, VEX_Vzeroupper);
        asm!(self, Mov_r64_rm64, RDI, in_frame(frame::CALLER));
        asm!(self, Mov_r32_rm32, ESI, EAX);
        self.encode(Instruction::with2(
            Code::Mov_r64_imm64,
            RAX,
            (serve as *const ()).expose_provenance() as u64,
        ));
        asm!(self, Call_rm64, RAX);
        saved().for_each(|((register, _, load), place)| asm!(self, { load }, register, place));
        asm!(self, Retnq);

        let mut bytes = self.encoder.take_buffer();
        for (end, label) in self.jumps {
            let distance = self.offsets[label as usize] as i64 - end as i64;
            bytes[end - 4..end]
                .copy_from_slice(&i32::try_from(distance).expect("code is smaller than 2 GiB").to_le_bytes());
        }
        (bytes, self.requests)
    }
}
