//! Seeded recursive programs. `text.rs` writes them as WGSL, and `oracle.rs` evaluates them as C would.

use fastrand::Rng;

pub const CELLS: u32 = 8;
pub const VARIABLES: usize = 3;
pub const SLOTS: u32 = 3;

/// Each task is `t(depth, seed)`, and passes `depth - 1` to those that it calls.
pub struct Program {
    pub tasks: Vec<Task>,
}

pub struct Task {
    pub has_result: bool,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Multiply,
    Xor,
    Or,
    And,
    Min,
    Max,
    Subtract,
}

pub enum Number {
    Constant(u32),
    Seed,
    Variable(usize),
    /// The counter of the loop at this depth.
    Counter(usize),
    /// The element of a local array, or of the buffer, that this variable picks.
    Slot(usize),
    Cell(usize),
    Binary(Operator, Box<[Self; 2]>),
    Truth(Box<Condition>),
    Call(usize, Box<Self>),
    Fork(usize, Box<Self>),
    /// A helper that calls this task in a loop, and changes the array through a pointer.
    Helper(usize, Box<Self>),
}

pub enum Condition {
    /// Whether the number is below this, modulo 4.
    Below(Number, u32),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
}

pub enum Statement {
    Assign(usize, Number),
    Accumulate(usize, Operator, Number),
    SetSlot(usize, Number),
    SetCell(usize, Number),
    Count(Number),
    /// A call of a task that has no result, or else a fork of it.
    Run(usize, Number, bool),
    /// A parallel loop over the cells, and the wait for it.
    Fill(Number),
    If(Condition, Vec<Self>, Vec<Self>),
    /// Its trips, its body, and any number that is evaluated between trips.
    Loop(u32, Vec<Self>, Option<Number>),
    Switch(Number, [Vec<Self>; 3]),
    Break,
    Continue,
    Return(Number),
}

const OPERATORS: [Operator; 8] = {
    use Operator::{Add, And, Max, Min, Multiply, Or, Subtract, Xor};
    [Add, Xor, Multiply, Or, And, Min, Max, Subtract]
};

struct Generator<'a> {
    random: &'a mut Rng,
    /// For each task: whether it uses the buffer, and whether it has a result. One that uses it is never forked, so no two race.
    kinds: &'a [(bool, bool)],
    uses_cells: bool,
    loops: usize,
    /// The calls that the task may yet have.
    calls: u32,
}

impl Program {
    /// The first task has a result.
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let kinds = [(seed % 2 == 1, true), (false, true), (random.bool() && seed % 2 == 1, random.bool())];
        let task = |&(uses_cells, has_result): &(bool, bool)| {
            let calls = random.u32(1..7);
            let mut generator = Generator { random: &mut random, kinds: &kinds, uses_cells, loops: 0, calls };
            let mut body = generator.statements(3);
            body.extend(generator.statements(2));
            Task { has_result, body }
        };
        Self { tasks: kinds.iter().map(task).collect() }
    }
}

impl Generator<'_> {
    fn variable(&mut self) -> usize {
        self.random.usize(..VARIABLES)
    }

    /// A task that this one may call.
    fn callee(&mut self, has_result: bool, may_use_cells: bool) -> Option<usize> {
        let fits = |&task: &usize| {
            self.kinds[task].1 == has_result && (!self.kinds[task].0 || (may_use_cells && self.uses_cells))
        };
        let task = self
            .random
            .choice(Vec::from_iter((0..self.kinds.len()).filter(fits)))
            .filter(|_| self.calls > 0)?;
        self.calls -= 1;
        Some(task)
    }

    /// A number that uses no variable, as one that a loop accumulates may not.
    fn independent(&mut self) -> Number {
        let counter =
            self.loops.checked_sub(1).map_or(Number::Constant(self.random.u32(..9)), Number::Counter);
        Number::Binary(Operator::Add, Box::new([Number::Seed, counter]))
    }

    fn call(&mut self, argument: Number) -> Number {
        let kind = self.random.u8(..6);
        match self.callee(true, kind > 0) {
            Some(task) if kind == 0 => Number::Fork(task, argument.into()),
            Some(task) if kind == 1 => Number::Helper(task, argument.into()),
            Some(task) => Number::Call(task, argument.into()),
            None => argument,
        }
    }

    fn number(&mut self, depth: u32) -> Number {
        match self.random.u8(..if depth == 0 { 6 } else { 15 }) {
            0 => Number::Binary(
                Operator::Xor,
                Box::new([Number::Seed, Number::Constant(self.random.u32(..99))]),
            ),
            1 => self.independent(),
            2 => Number::Slot(self.variable()),
            3 if self.uses_cells => Number::Cell(self.variable()),
            3..=5 => Number::Variable(self.variable()),
            6..=9 => {
                let operator = OPERATORS[self.random.usize(..8).min(self.random.usize(..12))];
                Number::Binary(operator, Box::new([self.number(depth - 1), self.number(depth - 1)]))
            }
            10 => Number::Truth(self.condition(depth - 1).into()),
            _ => {
                let argument = self.number(depth - 1);
                self.call(argument)
            }
        }
    }

    fn condition(&mut self, depth: u32) -> Condition {
        match self.random.u8(..if depth == 0 { 1 } else { 4 }) {
            2 => Condition::And(Box::new([self.condition(depth - 1), self.condition(depth - 1)])),
            3 => Condition::Or(Box::new([self.condition(depth - 1), self.condition(depth - 1)])),
            _ => Condition::Below(self.number(depth), self.random.u32(1..4)),
        }
    }

    fn statements(&mut self, depth: u32) -> Vec<Statement> {
        (0..self.random.u8(1..4)).map(|_| self.statement(depth)).collect()
    }

    fn exit(&mut self) -> Statement {
        match self.random.u8(..if self.loops == 0 { 1 } else { 4 }) {
            0 => Statement::Return(self.number(1)),
            1 => Statement::Break,
            _ => Statement::Continue,
        }
    }

    fn statement(&mut self, depth: u32) -> Statement {
        match self.random.u8(..if depth == 0 { 8 } else { 16 }) {
            0 => Statement::SetSlot(self.variable(), self.number(1)),
            1 if self.uses_cells => Statement::SetCell(self.variable(), self.number(1)),
            2 => Statement::Count(self.number(1)),
            3 if self.uses_cells && self.random.bool() => Statement::Fill(self.number(0)),
            3 | 4 => {
                let (is_fork, argument) = (self.random.bool(), self.number(1));
                match self.callee(false, !is_fork) {
                    Some(task) => Statement::Run(task, argument, is_fork),
                    None => Statement::Assign(self.variable(), argument),
                }
            }
            1 | 5..=7 => {
                Statement::Accumulate(self.variable(), OPERATORS[self.random.usize(..3)], self.number(2))
            }
            8 => Statement::If(self.condition(2), vec![self.exit()], Vec::new()),
            9 | 10 => {
                let (condition, accept) = (self.condition(1), self.statements(depth - 1));
                Statement::If(
                    condition,
                    accept,
                    if self.random.bool() { self.statements(depth - 1) } else { Vec::new() },
                )
            }
            11 => Statement::Switch(self.number(1), [(); 3].map(|()| self.statements(depth - 1))),
            12 | 13 => self.accumulating_loop(depth),
            _ => {
                self.loops += 1;
                let (body, between) =
                    (self.statements(depth - 1), (self.random.u8(..4) == 0).then(|| self.number(1)));
                self.loops -= 1;
                Statement::Loop(self.random.u32(..4), body, between)
            }
        }
    }

    /// A loop whose trips may well run at once.
    fn accumulating_loop(&mut self, depth: u32) -> Statement {
        self.loops += 1;
        let (variable, operator) = (self.variable(), OPERATORS[self.random.usize(..7)]);
        let mut statement = || match self.random.u8(..8) {
            0 => Statement::If(Condition::Below(self.independent(), 1), vec![self.exit()], Vec::new()),
            1 if depth > 1 => self.accumulating_loop(depth - 1),
            kind => {
                let argument = self.independent();
                let term = Number::Binary(Operator::Add, Box::new([self.call(argument), self.independent()]));
                let step = Statement::Accumulate(variable, operator, term);
                if kind < 4 {
                    Statement::If(Condition::Below(self.independent(), 2), vec![step], Vec::new())
                } else {
                    step
                }
            }
        };
        let body = vec![statement(), statement()];
        self.loops -= 1;
        Statement::Loop(self.random.u32(..9), body, None)
    }
}
