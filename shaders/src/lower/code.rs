//! An entry point as one list of operations on 32-bit registers, with every call inlined.
//!
//! A *wave* of lanes runs each operation together. Control flow is a mask of the lanes that are active, and a
//! stack of the constructs that they are in. Only stores and control flow heed the mask.

#![allow(missing_docs, reason = "the names of most operations and fields say what they are")]

use super::{Primitive, Wide};
use crate::{Line, Order, Reach, Scope};

/// A value for each lane. Constants are the negative ones.
pub type Register = i32;

/// An index into [`Code::sites`].
pub type Site = u32;

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub ops: Vec<Op>,
    /// The values of registers −1, −2, …
    pub constants: Vec<u32>,
    /// How many others there are.
    pub registers: usize,
    /// The words of the constant arrays that are indexed as the code runs.
    pub tables: Vec<u32>,
    /// The registers that start with a built-in input's first component.
    pub inputs: Vec<(Register, naga::BuiltIn)>,
    pub invocations: u32,
    /// Each variable in work-group memory, and its first word.
    pub shared_variables: Vec<(String, u32)>,
    pub shared_words: u32,
    /// Whether it has arithmetic on integers that only a consumer with wide registers is given.
    pub needs_wide_registers: bool,
    /// The lines that operations are blamed on.
    pub sites: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Workgroup,
    /// By binding.
    Buffer(u32),
}

/// A word of memory for each lane: `base` plus `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub space: Space,
    pub base: Register,
    pub offset: u32,
    /// Not 0 where an index had to be clamped.
    pub is_outside: Register,
    /// Of a plain access to a buffer.
    pub reach: Reach,
    pub site: Site,
}

/// A set of the two kinds of memory that an ordering can name.
pub type Classes = [bool; 2];
pub const STORAGE: usize = 0;
pub const WORKGROUP: usize = 1;

/// What an atomic operation does. A value of 64 bits is in the register that is named and in the next.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    None,
    Store(Register),
    Exchange(Register),
    Update(Primitive, Register),
    /// Also sets the register after the result, to whether it exchanged.
    CompareExchange {
        expected: Register,
        new: Register,
    },
}

/// A function through which the CPU's glue reaches the back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// Gives the task's word in a column of its batch.
    Input,
    /// Gives a word that is the same for the whole batch.
    Parameter,
    /// Adds the value to the row that is being made.
    Field,
    /// Appends that row to a table.
    Push,
    /// Ends the batch with a code, if the value's top bit is set.
    Trap,
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// `to` is above all of `from`.
    Compute {
        to: Register,
        primitive: Primitive,
        from: [Register; 3],
    },
    /// Sets two registers, from two pairs.
    Wide {
        to: Register,
        operation: Wide,
        from: [Register; 4],
    },
    Copy {
        to: Register,
        from: Register,
    },
    /// Copies from the register `from` + `index`. No index is above `most`.
    CopyFrom {
        to: Register,
        from: Register,
        index: Register,
        most: u32,
    },
    CopyTo {
        to: Register,
        index: Register,
        most: u32,
        from: Register,
    },
    /// Reads the word `first` + `index` of [`Code::tables`].
    LookUp {
        to: Register,
        first: u32,
        index: Register,
    },
    /// A call of the CPU back end, with a constant `number` and a `value`. Each is 0 if the call does not take it.
    Intrinsic {
        to: Register,
        call: Intrinsic,
        number: u32,
        value: Register,
    },

    Load {
        to: Register,
        address: Address,
    },
    Store {
        address: Address,
        from: Register,
    },
    Atomic {
        to: Register,
        address: Address,
        change: Change,
        /// 1 or 2.
        words: u8,
        order: Order,
        scope: Scope,
    },
    Words {
        to: Register,
        binding: u32,
    },
    /// Reports an active lane whose `index` is not below `length`.
    CheckIndex {
        index: Register,
        length: Register,
        site: Site,
    },
    Fence {
        order: Order,
        scope: Scope,
        site: Site,
    },
    /// The lanes of a sub-group, or all the waves of a work-group, wait for each other.
    Barrier {
        scope: Scope,
        classes: Classes,
        site: Site,
    },

    Shuffle {
        to: Register,
        from: Register,
        lane: Register,
    },
    Reduce {
        to: Register,
        from: Register,
        primitive: Primitive,
    },
    /// Sets four registers.
    Ballot {
        to: Register,
        from: Register,
    },

    /// Opens a construct, which goes on at its next `Resume` or `Close` whenever no lane is active.
    Open {
        next: u32,
    },
    /// Lanes for which `unless` is 0 wait for the next `Resume` of the construct at this `depth`.
    Skip {
        depth: u16,
        unless: Register,
    },
    /// Lanes for which `unless` is 0 wait for its `Close`.
    Leave {
        depth: u16,
        unless: Register,
    },
    /// The lanes that skipped become active. With `swaps`, those that were active leave.
    Resume {
        next: u32,
        swaps: bool,
    },
    /// Goes back to the `Open` at `start` while any lane is active.
    Repeat {
        start: u32,
        site: Site,
        is_the_schedulers: bool,
    },
    Close,
}
