//! A litmus test as the machines run it: each thread is a list of three-address instructions.

use std::fmt;
use std::ops::Range;

use super::scopes::{Place, Scope};

/// An index into [`Program::registers`].
pub(super) type Register = usize;
/// An index into [`Program::initial`].
pub(super) type Location = usize;

#[derive(Debug, Default)]
pub(super) struct Program {
    pub name: String,
    pub threads: Vec<Thread>,
    /// Each one's thread and name. A temporary has no name.
    pub registers: Vec<(usize, Option<String>)>,
    pub variables: Vec<Variable>,
    pub initial: Vec<i32>,
    pub scopes: Vec<Scope>,
    /// What an outcome lists: the named registers, and then the locations in the condition.
    pub observed: Vec<Observed>,
    pub condition: Condition,
    /// Whether the condition compares one of a thread's pointers with a number.
    pub compares_a_pointer: bool,
}

#[derive(Debug)]
pub(super) struct Thread {
    pub place: Place,
    pub code: Vec<Instruction>,
}

#[derive(Debug)]
pub(super) struct Variable {
    pub name: String,
    pub locations: Range<Location>,
    pub memory: Memories,
    /// The memories that the variable's declarations name.
    pub declared: Memories,
}

impl Variable {
    /// Takes in the `words` of one declaration.
    pub fn declare(&mut self, words: &[&str]) {
        let names = |memory| words.iter().any(|word| word.ends_with(memory));
        self.declared |= (GLOBAL * u8::from(names("global"))) | (LOCAL * u8::from(names("local")));
        self.memory = if self.declared & LOCAL == 0 { GLOBAL } else { LOCAL };
    }
}

/// A set of OpenCL's two memories, each of which has its own happens-before.
pub(super) type Memories = u8;
pub(super) const GLOBAL: Memories = 1;
pub(super) const LOCAL: Memories = 2;

#[derive(Debug)]
pub(super) struct Instruction {
    pub op: Op,
    pub line: usize,
}

#[derive(Debug)]
pub(super) enum Op {
    Compute { to: Register, operator: Operator, left: Operand, right: Operand },
    Jump { to: usize, unless: Operand },
    Access(Access),
    Fence { memories: Memories, order: Order, scope: usize },
    Barrier { memories: Memories, scope: usize, label: Option<String> },
}

#[derive(Debug)]
pub(super) struct Access {
    pub variable: usize,
    pub index: Operand,
    pub action: Action,
    /// The order and scope of an atomic access.
    pub atomic: Option<(Order, usize)>,
    /// Gets the value read.
    pub result: Register,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Load,
    Store(Operand),
    Update(Operator, Operand),
    CompareExchange { expected: Operand, new: Operand, failure: Order },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Register(Register),
    Number(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Min,
    Max,
    /// The right operand.
    Replace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Observed {
    Register(Register),
    Location(Location),
}

#[derive(Debug)]
pub(super) enum Condition {
    /// An index into [`Program::observed`], and a value.
    Is(usize, i32),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Program {
    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.threads.iter().flat_map(|thread| &thread.code).map(|instruction| &instruction.op)
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.ops().filter_map(|op| if let Op::Access(access) = op { Some(access) } else { None })
    }

    pub fn location_name(&self, location: Location) -> String {
        let Variable { name, locations, .. } =
            &self.variables[self.variables.partition_point(|variable| variable.locations.end <= location)];
        if locations.len() == 1 { name.clone() } else { format!("{name}[{}]", location - locations.start) }
    }
}

impl Operand {
    pub fn value(self, registers: &[i32]) -> i32 {
        match self {
            Self::Register(register) => registers[register],
            Self::Number(number) => number,
        }
    }
}

impl Operator {
    pub fn apply(self, a: i32, b: i32) -> i32 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Equal => (a == b).into(),
            Self::Unequal => (a != b).into(),
            Self::Less => (a < b).into(),
            Self::AtMost => (a <= b).into(),
            Self::Greater => (a > b).into(),
            Self::AtLeast => (a >= b).into(),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Replace => b,
        }
    }
}

impl Order {
    pub const ALL: [Self; 5] = [Self::Relaxed, Self::Acquire, Self::Release, Self::AcqRel, Self::SeqCst];

    pub fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    pub fn releases(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Acquire)
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["relaxed", "acquire", "release", "acq_rel", "seq_cst"][*self as usize])
    }
}

impl Condition {
    pub fn holds(&self, observed: &[i32]) -> bool {
        match self {
            Self::Is(place, value) => observed[*place] == *value,
            Self::Not(inner) => !inner.holds(observed),
            Self::All(parts) => parts.iter().all(|part| part.holds(observed)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(observed)),
        }
    }
}

impl Default for Condition {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}
