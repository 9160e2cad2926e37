//! A generated program, evaluated by plain recursion.

use super::generator::{CELLS, Condition, Number, Operator, Program, SLOTS, Statement, VARIABLES};

/// All that a run leaves.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub value: u32,
    pub count: u64,
    pub cells: [u32; CELLS as usize],
}

pub struct Oracle<'a> {
    program: &'a Program,
    outcome: Outcome,
    calls: u32,
}

struct Frame {
    depth: u32,
    seed: u32,
    has_result: bool,
    variables: [u32; VARIABLES],
    slots: [u32; SLOTS as usize],
    counters: Vec<u32>,
}

enum Exit {
    Break,
    Continue,
    Return(u32),
}

fn apply(operator: Operator, a: u32, b: u32) -> u32 {
    match operator {
        Operator::Add => a.wrapping_add(b),
        Operator::Multiply => a.wrapping_mul(b),
        Operator::Xor => a ^ b,
        Operator::Or => a | b,
        Operator::And => a & b,
        Operator::Min => a.min(b),
        Operator::Max => a.max(b),
        Operator::Subtract => a.wrapping_sub(b),
    }
}

impl<'a> Oracle<'a> {
    /// The outcome of the first task, and how many calls it has taken.
    pub fn run(program: &'a Program, depth: u32, seed: u32) -> (Outcome, u32) {
        let mut oracle = Self { program, outcome: Outcome::default(), calls: 0 };
        oracle.outcome.value = oracle.call(0, depth, seed);
        (oracle.outcome, oracle.calls)
    }

    fn call(&mut self, task: usize, depth: u32, seed: u32) -> u32 {
        let task = &self.program.tasks[task];
        let (has_result, variables) = (task.has_result, [seed, 1, 0]);
        let mut frame =
            Frame { depth, seed, has_result, variables, slots: [0; SLOTS as usize], counters: Vec::new() };
        self.calls += 1;
        let value = if depth == 0 {
            if has_result { seed.wrapping_mul(5).wrapping_add(1) } else { seed }
        } else if let Err(Exit::Return(value)) = self.block(&task.body, &mut frame) {
            value
        } else {
            let ([a, b, c], [first, _, last]) = (frame.variables, frame.slots);
            [(a, 1), (b, 3), (c, 5), (first, 1), (last, 7)]
                .iter()
                .fold(0, |sum: u32, (n, by)| sum.wrapping_add(n.wrapping_mul(*by)))
        };
        self.outcome.count += if frame.has_result { 0 } else { u64::from(value) };
        value
    }

    fn number(&mut self, number: &Number, frame: &mut Frame) -> u32 {
        match number {
            Number::Constant(value) => *value,
            Number::Seed => frame.seed,
            Number::Variable(variable) => frame.variables[*variable],
            Number::Counter(depth) => frame.counters[*depth],
            Number::Slot(variable) => frame.slots[(frame.variables[*variable] % SLOTS) as usize],
            Number::Cell(variable) => self.outcome.cells[(frame.variables[*variable] % CELLS) as usize],
            Number::Binary(operator, both) => {
                apply(*operator, self.number(&both[0], frame), self.number(&both[1], frame))
            }
            Number::Truth(condition) => self.condition(condition, frame).into(),
            Number::Call(task, seed) | Number::Fork(task, seed) => {
                let seed = self.number(seed, frame);
                self.call(*task, frame.depth - 1, seed)
            }
            Number::Helper(task, seed) => {
                let (seed, slot) = (self.number(seed, frame), (frame.seed % SLOTS) as usize);
                for trip in 0..2 {
                    let found = self.call(*task, frame.depth - 1, seed.wrapping_add(trip));
                    frame.slots[slot] = frame.slots[slot].wrapping_add(found);
                    if found.is_multiple_of(2) {
                        return trip;
                    }
                }
                frame.slots[slot]
            }
        }
    }

    fn condition(&mut self, condition: &Condition, frame: &mut Frame) -> bool {
        match condition {
            Condition::Below(number, limit) => self.number(number, frame) % 4 < *limit,
            Condition::And(both) => both.iter().all(|one| self.condition(one, frame)),
            Condition::Or(both) => both.iter().any(|one| self.condition(one, frame)),
        }
    }

    fn block(&mut self, statements: &[Statement], frame: &mut Frame) -> Result<(), Exit> {
        statements.iter().try_for_each(|statement| self.statement(statement, frame))
    }

    fn statement(&mut self, statement: &Statement, frame: &mut Frame) -> Result<(), Exit> {
        match statement {
            Statement::Assign(variable, value) => frame.variables[*variable] = self.number(value, frame),
            Statement::Accumulate(variable, operator, value) => {
                frame.variables[*variable] =
                    apply(*operator, frame.variables[*variable], self.number(value, frame));
            }
            Statement::SetSlot(variable, value) => {
                frame.slots[(frame.variables[*variable] % SLOTS) as usize] = self.number(value, frame);
            }
            Statement::SetCell(variable, value) => {
                self.outcome.cells[(frame.variables[*variable] % CELLS) as usize] = self.number(value, frame);
            }
            Statement::Count(value) => self.outcome.count += u64::from(self.number(value, frame)),
            Statement::Run(task, seed, _) => {
                let seed = self.number(seed, frame);
                self.call(*task, frame.depth - 1, seed);
            }
            Statement::Fill(value) => {
                let value = self.number(value, frame);
                (0..)
                    .zip(&mut self.outcome.cells)
                    .for_each(|(number, cell)| *cell = cell.wrapping_add(value ^ number));
            }
            Statement::If(condition, accept, reject) => {
                let taken = if self.condition(condition, frame) { accept } else { reject };
                self.block(taken, frame)?;
            }
            Statement::Loop(trips, body, between) => {
                let depth = frame.counters.len();
                frame.counters.push(0);
                while frame.counters[depth] < *trips {
                    match self.block(body, frame) {
                        Err(Exit::Break) => break,
                        Ok(()) | Err(Exit::Continue) => {}
                        returned => return returned,
                    }
                    frame.counters[depth] +=
                        1 + between.as_ref().map_or(0, |number| self.number(number, frame) % 2);
                }
                frame.counters.pop();
            }
            Statement::Switch(selector, cases) => {
                let case = [0, 1, 2, 0, 2][self.number(selector, frame) as usize % 5];
                self.block(&cases[case], frame)
                    .or_else(|exit| if let Exit::Break = exit { Ok(()) } else { Err(exit) })?;
            }
            Statement::Break => return Err(Exit::Break),
            Statement::Continue => return Err(Exit::Continue),
            Statement::Return(value) => return Err(Exit::Return(self.number(value, frame))),
        }
        Ok(())
    }
}
