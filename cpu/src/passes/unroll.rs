//! Recursion unrolling. Most tasks of a tree are near its leaves, and where they are only a few operations, queuing them costs
//! more than running them. So a task that joins first evaluates its forks in its own lane, to a small depth. If every one
//! returns, it runs the continuation too, and returns in place of joining.
//!
//! The attempt may be thrown away, so it is made only of kinds that are *pure*: arithmetic with no loop, buffer or effect.

use taskfront_shaders::batch::{Layout, Table};
use taskfront_shaders::lower::Primitive::{self, Add, And, Or, Select};

use super::Listing;
use crate::frame::Places;
use crate::ir::{Function, Instruction, Names, Op, Operand, Statement, TRUE, ZERO};

/// The deepest attempt, and the most instructions in one before it is simplified.
const DEEPEST: u32 = 3;
const MOST_INSTRUCTIONS: usize = 320;

/// The code of a pure kind, for lanes with masks and with no jumps. A push has the place of its table among `tables`.
pub struct Pure {
    code: Vec<Instruction>,
    names: Names,
    tables: Vec<Table>,
}

impl Pure {
    /// It is `None` unless the `listing`, which is for the interpreter, is pure.
    pub fn new(Listing { code, names, .. }: Listing, places: &Places) -> Option<Self> {
        let tables = Vec::from_iter(places.tables.iter().map(|place| place.table));
        let (mut kept, mut labels) = (Vec::new(), Vec::new());
        for instruction in code {
            match instruction.op {
                Op::Label(label) => labels.push(label),
                Op::Next(_) => {}
                Op::JumpIfAny(label, _) if !labels.contains(&label) => {}
                Op::Copy | Op::Input(_) | Op::Lanes => kept.push(instruction),
                op @ Op::Compute(_) if op.cost() == 1 => kept.push(instruction),
                Op::Push(table) if matches!(tables[table as usize], Table::Results | Table::Joins(_)) => {
                    kept.push(instruction)
                }
                _ => return None,
            }
        }
        (kept.len() < MOST_INSTRUCTIONS).then_some(Self { code: kept, names, tables })
    }
}

/// What has come of evaluating a task in each lane.
struct Outcome {
    /// The lanes in which it has returned. The other fields mean nothing elsewhere.
    has_returned: Operand,
    result: Vec<Operand>,
    /// The tasks that it has taken, besides its own.
    tasks: Operand,
}

struct Attempt<'a> {
    layout: &'a Layout,
    /// By kind.
    pure: &'a [Option<Pure>],
    names: Names,
    code: Vec<Instruction>,
}

/// Puts an attempt before each join of `function` that can have one.
pub fn joins(function: &mut Function, places: &Places, layout: &Layout, pure: &[Option<Pure>]) {
    let number = |table| {
        places.tables.iter().position(|place| place.table == table).map(|number| Op::Push(number as u32))
    };
    let Some((results, unrolled)) = number(Table::Results).zip(number(Table::Unrolled)) else { return };
    let names = &mut function.names;
    replace(&mut function.body, &mut |push: &Instruction| {
        let Op::Push(table) = push.op else { return None };
        let Table::Joins(join) = places.tables[table as usize].table else { return None };
        let (attempt, outcome) = (1..=DEEPEST).rev().find_map(|depth| {
            let mut attempt = Attempt { layout, pure, names: *names, code: Vec::new() };
            attempt.join(join, &push.operands, depth).map(|outcome| (attempt, outcome))
        })?;
        let pushes = [
            Instruction::new(None, results, outcome.result),
            Instruction::new(None, unrolled, [outcome.tasks]),
        ];
        let choice = Statement::If(
            outcome.has_returned,
            pushes.map(Statement::Do).into(),
            vec![Statement::Do(push.clone())],
        );
        *names = attempt.names;
        Some(attempt.code.into_iter().map(Statement::Do).chain([choice]).collect())
    });
}

/// Replaces each instruction for which `with` has some statements.
fn replace(statements: &mut Vec<Statement>, with: &mut impl FnMut(&Instruction) -> Option<Vec<Statement>>) {
    for mut statement in std::mem::take(statements) {
        match &mut statement {
            Statement::Do(instruction) if let Some(others) = with(instruction) => {
                statements.extend(others);
                continue;
            }
            Statement::If(_, accept, reject) => {
                [accept, reject].into_iter().for_each(|arm| replace(arm, with))
            }
            Statement::Block(_, body) | Statement::Loop(_, body) => replace(body, with),
            _ => {}
        }
        statements.push(statement);
    }
}

impl Attempt<'_> {
    fn compute(&mut self, primitive: Primitive, operands: impl IntoIterator<Item = Operand>) -> Operand {
        let to = self.names.variable();
        self.code.push(Instruction::new(to, Op::Compute(primitive), operands));
        to.into()
    }

    /// Evaluates the forks and the continuation of a `join` that has this `row`. It is `None` if that takes too much code, or a
    /// kind that is not pure.
    fn join(&mut self, join: usize, row: &[Operand], depth: u32) -> Option<Outcome> {
        let (join, kinds, mut row) = (&self.layout.joins[join], &self.layout.kinds, row.iter().copied());
        let own = |column| if join.awaits(column) { ZERO } else { row.next().expect("the row has it") };
        let mut arguments = Vec::from_iter((0..kinds[join.continuation].columns()).map(own));
        let (mut has_returned, mut tasks) = (TRUE, Operand::Constant(join.forks.len() as u32 + 1));
        let mut run = |attempt: &mut Self, kind, arguments: &[Operand]| {
            let outcome = attempt.task(kind, arguments, depth - 1)?;
            has_returned = attempt.compute(And, [has_returned, outcome.has_returned]);
            tasks = attempt.compute(Add, [tasks, outcome.tasks]);
            Some(outcome.result)
        };
        for (kind, columns) in &join.forks {
            let result = run(self, *kind, &Vec::from_iter(row.by_ref().take(kinds[*kind].arguments)))?;
            arguments[columns.clone()].copy_from_slice(&result);
        }
        let result = run(self, join.continuation, &arguments)?;
        Some(Outcome { has_returned, result, tasks })
    }

    /// Evaluates a task of this `kind`, whose joins may go this `depth` further.
    fn task(&mut self, kind: usize, arguments: &[Operand], depth: u32) -> Option<Outcome> {
        let Pure { code, names, tables } = self.pure[kind].as_ref()?;
        let (mut values, mut outcome) = (names.for_each_variable(ZERO), None::<Outcome>);
        for Instruction { to, op, operands, .. } in code {
            let mut operands = Vec::from_iter(
                operands
                    .iter()
                    .map(|&operand| operand.variable().map_or(operand, |read| values[read as usize])),
            );
            let value = match *op {
                Op::Copy => operands[0],
                Op::Input(column) => arguments[column as usize],
                Op::Compute(primitive) => self.compute(primitive, operands),
                Op::Push(table) => {
                    let mask = operands.pop().expect("it has a mask");
                    let end = match tables[table as usize] {
                        Table::Joins(_) if depth == 0 => continue,
                        Table::Joins(join) => self.join(join, &operands, depth)?,
                        _ => Outcome { has_returned: TRUE, result: operands, tasks: ZERO },
                    };
                    outcome = Some(self.merge(mask, end, outcome));
                    continue;
                }
                _ => TRUE,
            };
            values[to.expect("it has a result") as usize] = value;
        }
        outcome.filter(|_| self.code.len() <= MOST_INSTRUCTIONS)
    }

    /// The outcome that is `end` in the lanes of `mask`, and any `other` one elsewhere.
    fn merge(&mut self, mask: Operand, end: Outcome, other: Option<Outcome>) -> Outcome {
        let has_returned = self.compute(And, [mask, end.has_returned]);
        let Some(other) = other else { return Outcome { has_returned, ..end } };
        Outcome {
            has_returned: self.compute(Or, [has_returned, other.has_returned]),
            result: end
                .result
                .into_iter()
                .zip(other.result)
                .map(|(new, old)| self.compute(Select, [mask, new, old]))
                .collect(),
            tasks: self.compute(Select, [mask, end.tasks, other.tasks]),
        }
    }
}
