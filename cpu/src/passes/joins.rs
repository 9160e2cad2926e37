//! The scheduler finds a join's task by its place among the rows of its table, so those must be in the order of the tasks.
//! Lanes reach a join inside a loop on different trips. Such a join only notes its row, which is pushed at the task's end.

use crate::frame::Places;
use crate::ir::{Function, Instruction, Names, Op, Operand, Statement, TRUE, Variable, ZERO};

struct Mover<'a> {
    places: &'a Places,
    names: &'a mut Names,
    before: Vec<Statement>,
    after: Vec<Statement>,
}

pub fn leave_loops(Function { body, names, .. }: &mut Function, places: &Places) {
    let mut mover = Mover { places, names, before: Vec::new(), after: Vec::new() };
    mover.list(body, false);
    body.splice(..0, mover.before);
    body.extend(mover.after);
}

fn copy(to: Variable, from: Operand) -> Statement {
    Statement::Do(Instruction::new(to, Op::Copy, [from]))
}

impl Mover<'_> {
    fn list(&mut self, statements: &mut Vec<Statement>, is_in_loop: bool) {
        for mut statement in std::mem::take(statements) {
            match &mut statement {
                Statement::If(_, accept, reject) => {
                    [accept, reject].into_iter().for_each(|arm| self.list(arm, is_in_loop))
                }
                Statement::Block(_, body) => self.list(body, is_in_loop),
                Statement::Loop(_, body) => self.list(body, true),
                Statement::Do(Instruction { op: Op::Push(table), operands, .. })
                    if is_in_loop && self.places.tables[*table as usize].mask.is_some() =>
                {
                    let mut kept = |value| {
                        let variable = self.names.variable();
                        self.before.push(copy(variable, ZERO));
                        statements.push(copy(variable, value));
                        Operand::from(variable)
                    };
                    operands.iter_mut().for_each(|field| *field = kept(*field));
                    self.after.push(Statement::If(kept(TRUE), vec![statement], Vec::new()));
                    continue;
                }
                _ => {}
            }
            statements.push(statement);
        }
    }
}
