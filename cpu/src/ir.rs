//! The back end's intermediate representation. A task starts as a tree of [`Statement`]s, and ends as a flat list of
//! [`Instruction`]s with labels and jumps.

use smallvec::SmallVec;
use taskfront_shaders::lower::Number;
use taskfront_shaders::lower::{Primitive, Relation, Wide};

/// A 32-bit word for each lane. One that is assigned in only one place is a *temporary*. In scalar code, a temporary may
/// be a *long*, with 64 bits. A long is never copied, and a constant in its place has a high word of 0.
pub type Variable = u32;

/// Names a block or a loop in a tree, and a place in a list.
pub type Label = u32;

/// A test of two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    pub relation: Relation,
    pub number: Number,
    pub is_long: bool,
}

pub const TRUE: Operand = Operand::Constant(u32::MAX);
pub const ZERO: Operand = Operand::Constant(0);

/// The kind of code that a task is compiled to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// One task at a time, with branches.
    Scalar,
    /// Several tasks at a time, with masks, and with only the primitives that AVX2 has.
    Avx2,
    /// Several tasks at a time, with masks, and with [`Op::Logic`].
    Avx512,
    /// Several tasks at a time, with masks.
    Interpreter,
}

/// Constants sort last, which is where a commutative operation has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    Variable(Variable),
    Constant(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// One of the program's buffers. Its constant arrays are in one more, after those.
    Buffer(u32),
    /// The task's own arrays, where those are indexed as it runs.
    Locals,
}

/// What an atomic operation does to its word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Update {
    Apply(Primitive),
    Exchange,
    CompareExchange,
    /// These two are only for 64 bits.
    Load,
    Store,
}

/// What an instruction does. The comments list its operands. In code for several lanes, each instruction that
/// [takes a mask](Op::takes_mask) has that after the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Copy,
    Compute(Primitive),
    /// Gives the task's word in this column of the batch.
    Input(u32),
    /// Gives the word of the frame that is at this offset.
    Parameter(u32),
    /// Takes an index, to which the offset is added. The lowering has kept their sum in range.
    Load(Memory, u32),
    /// Takes an index as a load from this buffer does, and only asks the processor to fetch the word.
    Prefetch(u32, u32),
    /// Takes an index and a value.
    Store(Memory, u32),
    /// On a buffer, with an offset. Takes an index, a value and the value that is expected, and gives the old one.
    Atomic(u32, u32, Update),
    /// Takes the low and the high word of each of two values, and gives the low word of the result.
    Wide(Wide),
    /// An atomic on 64 bits, which takes the high words of its two values after its other operands.
    WideAtomic(u32, u32, Update),
    /// Gives the high word of the result of the last of those two. They all count as effects, which keeps them in order.
    High,
    /// An atomic load and store of a long, on a buffer and with an offset. They take what those of a word do.
    LoadLong(u32, u32),
    StoreLong(u32, u32),
    /// Takes a low and a high word, and gives a long.
    Join,
    /// Takes two longs, or a long and the count of a shift. It gives a long, or the truth of a comparison.
    Long(Primitive),
    /// Takes a long, and gives one of its words.
    Half {
        is_high: bool,
    },
    /// Appends its operands as a row to the kernel's table of this number.
    Push(u32),
    /// Ends the batch with this code if its operand has the top bit set, and leaves that task's row in the frame.
    Trap(u32),

    Label(Label),
    Jump(Label),
    /// Takes two operands, and jumps if their comparison has this outcome.
    JumpIf(Label, Comparison, bool),
    /// Takes a mask, and jumps if the answer to whether it has any lane is this one.
    JumpIfAny(Label, bool),
    /// Takes two operands to compare, the value to give if that is true, and the value to give if not.
    Choose(Comparison),
    /// Any bitwise function of three operands, by its truth table.
    Logic(u8),
    /// Gives the mask of the lanes that have a task.
    Lanes,
    /// Moves on to the batch's next tasks, and jumps back if there are any.
    Next(Label),
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub to: Option<Variable>,
    pub op: Op,
    pub operands: SmallVec<[Operand; 4]>,
    /// Whether lanes that are not active still need the old value of `to`.
    pub keeps_other_lanes: bool,
}

#[derive(Debug)]
pub enum Statement {
    Do(Instruction),
    If(Operand, Vec<Statement>, Vec<Statement>),
    Block(Label, Vec<Statement>),
    /// Repeats until it is left.
    Loop(Label, Vec<Statement>),
    /// Goes to the end of a block or a loop that it is in. It is the last statement of its list.
    Exit(Label),
}

/// One kind of task.
#[derive(Debug, Default)]
pub struct Function {
    /// What is the same for every task, and so is computed once for a batch.
    pub prologue: Vec<Instruction>,
    pub body: Vec<Statement>,
    pub names: Names,
    /// The size of [`Memory::Locals`] for one task.
    pub local_words: u32,
}

/// Counts the variables and the labels that are in use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Names {
    pub variables: u32,
    pub labels: u32,
}

impl Names {
    pub fn variable(&mut self) -> Variable {
        self.variables += 1;
        self.variables - 1
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        self.labels - 1
    }

    /// A list with `value` for each variable.
    pub fn for_each_variable<T: Clone>(&self, value: T) -> Vec<T> {
        vec![value; self.variables as usize]
    }
}

impl Comparison {
    pub fn of_words(relation: Relation, number: Number) -> Self {
        Self { relation, number, is_long: false }
    }
}

impl Operand {
    pub fn variable(self) -> Option<Variable> {
        if let Self::Variable(variable) = self { Some(variable) } else { None }
    }
}

impl From<Variable> for Operand {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl Op {
    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        !matches!(
            self,
            Self::Copy
                | Self::Compute(_)
                | Self::Input(_)
                | Self::Parameter(_)
                | Self::Load(..)
                | Self::Choose(_)
                | Self::Logic(_)
                | Self::Lanes
                | Self::Join
                | Self::Long(_)
                | Self::Half { .. }
        )
    }

    pub fn touches_memory(self) -> bool {
        matches!(
            self,
            Self::Load(..)
                | Self::Store(..)
                | Self::Atomic(..)
                | Self::WideAtomic(..)
                | Self::LoadLong(..)
                | Self::StoreLong(..)
        )
    }

    pub fn takes_mask(self) -> bool {
        self.touches_memory() || matches!(self, Self::Push(_) | Self::Trap(_))
    }

    /// Where it may jump to.
    pub fn target(self) -> Option<Label> {
        match self {
            Self::Jump(label) | Self::JumpIf(label, ..) | Self::JumpIfAny(label, _) | Self::Next(label) => {
                Some(label)
            }
            _ => None,
        }
    }

    /// About how many simple instructions it takes as long as.
    pub fn cost(self) -> u32 {
        match self {
            Self::Copy | Self::Label(_) => 0,
            Self::Compute(Primitive::Divide | Primitive::FloatDivide | Primitive::SquareRoot) => 8,
            Self::Long(Primitive::Divide) => 12,
            Self::Wide(_) => 4,
            Self::Compute(Primitive::Library(_)) | Self::Atomic(..) | Self::WideAtomic(..) => 40,
            _ => 1,
        }
    }
}

impl Instruction {
    pub fn new(to: impl Into<Option<Variable>>, op: Op, operands: impl IntoIterator<Item = Operand>) -> Self {
        Self { to: to.into(), op, operands: operands.into_iter().collect(), keeps_other_lanes: false }
    }

    /// The variables that it reads.
    pub fn reads(&self) -> impl Iterator<Item = Variable> {
        self.operands.iter().filter_map(|operand| operand.variable())
    }
}

/// Calls `visit` on each instruction in `statements`, at any depth.
pub fn visit<'a>(statements: &'a [Statement], visit_one: &mut impl FnMut(&'a Instruction)) {
    for statement in statements {
        match statement {
            Statement::Do(instruction) => visit_one(instruction),
            Statement::If(_, accept, reject) => {
                [accept, reject].into_iter().for_each(|arm| visit(arm, visit_one))
            }
            Statement::Block(_, body) | Statement::Loop(_, body) => visit(body, visit_one),
            Statement::Exit(_) => {}
        }
    }
}

/// Whether the end of `statements` is plainly never reached.
pub fn ends_in_exit(statements: &[Statement]) -> bool {
    matches!(statements.last(), Some(Statement::Exit(_)))
}

/// The first and the last position of each loop in a list, in the order of their starts. The outermost is the loop over
/// the batch.
pub fn loops(code: &[Instruction], names: &Names) -> Vec<(usize, usize)> {
    let (mut starts, mut loops) = (vec![None; names.labels as usize], Vec::new());
    for (position, instruction) in code.iter().enumerate() {
        match instruction.op {
            Op::Label(label) => starts[label as usize] = Some(position),
            op => loops
                .extend(op.target().and_then(|label| starts[label as usize]).map(|start| (start, position))),
        }
    }
    loops.sort_unstable();
    loops
}

/// About how often each instruction of a list runs, if each loop makes eight trips.
pub fn frequencies(code: &[Instruction], names: &Names) -> Vec<f32> {
    let mut steps = vec![0; code.len() + 1];
    for (start, end) in loops(code, names) {
        (steps[start], steps[end + 1]) = (steps[start] + 1, steps[end + 1] - 1);
    }
    let frequency = |depth: &mut i32, step: i32| {
        *depth += step;
        Some(8_f32.powi((*depth).min(12)))
    };
    steps.into_iter().scan(0, frequency).collect()
}
