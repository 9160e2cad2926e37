//! An entry point as the interpreter runs it: one list of operations on 32-bit registers, with every call inlined.
//!
//! A *wave* of lanes runs each operation together. Control flow is a mask of the lanes that are active, and a
//! stack of the constructs that they are in. Only stores and control flow heed the mask.

use taskfront_shaders::{Line, Order, Scope};

/// A value for each lane. Constants are the negative ones.
pub(super) type Register = i32;

/// Computes a row of lanes from up to three others.
pub(super) type Function = fn(&mut [u32], [&[u32]; 3]);

/// An index into [`Code::sites`].
pub(super) type Site = u32;

#[derive(Clone, Debug, Default)]
pub(super) struct Code {
    pub ops: Vec<Op>,
    /// The values of registers −1, −2, …
    pub constants: Vec<u32>,
    /// How many others there are.
    pub registers: usize,
    /// The registers that start with a built-in input's first component.
    pub inputs: Vec<(Register, naga::BuiltIn)>,
    pub invocations: u32,
    /// Each variable in work-group memory, and its first word.
    pub shared_variables: Vec<(String, u32)>,
    pub shared_words: u32,
    /// The lines that operations are blamed on.
    pub sites: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Workgroup,
    /// By binding.
    Buffer(u32),
}

/// A word of memory for each lane: `base` plus `offset`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub space: Space,
    pub base: Register,
    pub offset: u32,
    /// Not 0 where an index had to be clamped.
    pub is_outside: Register,
    pub site: Site,
}

/// A set of the two kinds of memory that an ordering can name.
pub(super) type Classes = [bool; 2];
pub(super) const STORAGE: usize = 0;
pub(super) const WORKGROUP: usize = 1;

#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    None,
    Store(Register),
    Update(fn(u32, u32) -> u32, Register),
    /// Also sets the register after the result, to whether it exchanged.
    CompareExchange {
        expected: Register,
        new: Register,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Op {
    /// `to` is above all of `from`.
    Compute {
        to: Register,
        function: Function,
        from: [Register; 3],
    },
    Copy {
        to: Register,
        from: Register,
    },
    /// Copies from the register `from` + `index`.
    CopyFrom {
        to: Register,
        from: Register,
        index: Register,
    },
    CopyTo {
        to: Register,
        index: Register,
        from: Register,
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
        function: fn(u32, u32) -> u32,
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
