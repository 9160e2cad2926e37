//! Peels all the trips off a small loop whose counter starts and ends at constants.
//!
//! The loop itself stays after the copies of its body, so the count of trips is only a guess, and a wrong one changes no result.
//! [`simplify`](super::simplify) then folds the counter into each copy, and drops the loop once it sees that nothing reaches it.

use std::collections::HashMap;

use crate::ir::{Function, Instruction, Label, Names, Op, Operand, Statement, Variable, visit};

/// The most copies of a body, of which the last only finds that the loop has ended.
const MOST_COPIES: usize = 9;
/// The most instructions that a loop's copies may have before they are simplified, and that those of all loops may.
const MOST_IN_A_LOOP: usize = 2000;
const MOST_IN_ALL: usize = 8000;

type Constants = HashMap<Variable, u32>;

/// How often a variable is assigned, and how often it is read.
#[derive(Clone, Copy, Default, PartialEq)]
struct Uses {
    assignments: u32,
    reads: u32,
}

struct Unroller {
    names: Names,
    /// The uses of each variable in the whole function.
    uses: HashMap<Variable, Uses>,
    instructions_left: usize,
}

pub fn function(function: &mut Function) {
    let mut unroller =
        Unroller { names: function.names, uses: HashMap::new(), instructions_left: MOST_IN_ALL };
    if count_uses(&function.body, &mut unroller.uses) {
        unroller.list(&mut function.body, &mut Constants::new());
        function.names = unroller.names;
    }
}

/// Adds the `uses` of each variable in some `statements`. Returns whether they have a loop.
fn count_uses(statements: &[Statement], uses: &mut HashMap<Variable, Uses>) -> bool {
    let mut has_loop = false;
    for statement in statements {
        match statement {
            Statement::Do(instruction) => {
                instruction.reads().for_each(|read| uses.entry(read).or_default().reads += 1);
                instruction.to.into_iter().for_each(|to| uses.entry(to).or_default().assignments += 1);
            }
            Statement::If(condition, accept, reject) => {
                condition.variable().into_iter().for_each(|read| uses.entry(read).or_default().reads += 1);
                has_loop |= count_uses(accept, uses) | count_uses(reject, uses);
            }
            Statement::Block(_, body) => has_loop |= count_uses(body, uses),
            Statement::Loop(_, body) => {
                count_uses(body, uses);
                has_loop = true;
            }
            Statement::Exit(_) => {}
        }
    }
    has_loop
}

fn value_of(operand: Operand, constants: &Constants) -> Option<u32> {
    match operand {
        Operand::Constant(value) => Some(value),
        Operand::Variable(variable) => constants.get(&variable).copied(),
    }
}

/// Follows `statements` with these `constants`, past any branch that they do not decide. Gives the label that it exits to.
fn follow(statements: &[Statement], constants: &mut Constants) -> Option<Label> {
    statements.iter().find_map(|statement| match statement {
        Statement::Do(Instruction { to, op, operands, .. }) => {
            let values =
                Option::<Vec<_>>::from_iter(operands.iter().map(|&operand| value_of(operand, constants)));
            match (op, values) {
                (Op::Copy, Some(values)) => constants.insert((*to)?, values[0]),
                (Op::Compute(primitive), Some(values)) => constants.insert((*to)?, primitive.apply(&values)),
                _ => constants.remove(&(*to)?),
            };
            None
        }
        Statement::If(condition, accept, reject) => {
            follow(if value_of(*condition, constants)? != 0 { accept } else { reject }, constants)
        }
        Statement::Block(label, body) => follow(body, constants).filter(|exit| exit != label),
        Statement::Loop(..) => None,
        Statement::Exit(label) => Some(*label),
    })
}

impl Unroller {
    /// The `constants` are what each variable was last given in the text, if that was one.
    fn list(&mut self, statements: &mut [Statement], constants: &mut Constants) {
        for statement in statements {
            match statement {
                Statement::Do(_) | Statement::Exit(_) => {
                    _ = follow(std::slice::from_ref(statement), constants)
                }
                Statement::If(_, accept, reject) => {
                    [accept, reject].into_iter().for_each(|arm| self.list(arm, constants))
                }
                Statement::Block(_, body) => self.list(body, constants),
                Statement::Loop(label, body) => {
                    let peeled = self.peeled(*label, body, constants);
                    visit(body, &mut |instruction| _ = instruction.to.map(|to| constants.remove(&to)));
                    match peeled {
                        Some(peeled) => *statement = peeled,
                        None => self.list(body, constants),
                    }
                }
            }
        }
    }

    /// What stands for the loop of this `label` and `body`, which starts with these `constants`, if it is worth peeling.
    fn peeled(&mut self, label: Label, body: &[Statement], constants: &mut Constants) -> Option<Statement> {
        let (mut uses, mut size) = (HashMap::new(), 0);
        if count_uses(body, &mut uses) {
            return None;
        }
        visit(body, &mut |_| size += 1);
        let copies = (1..=MOST_COPIES.min(MOST_IN_A_LOOP / size.max(1)))
            .find(|_| follow(body, constants).is_some())?;
        self.instructions_left = self.instructions_left.checked_sub(copies * size)?;

        // A temporary that only the body has gets a new name in each copy, so that it stays a temporary.
        let mut own = Vec::from_iter(
            uses.into_iter().filter(|(variable, uses)| uses.assignments == 1 && self.uses[variable] == *uses),
        );
        own.sort_unstable_by_key(|&(variable, _)| variable);
        let mut copy = || {
            let variables =
                HashMap::from_iter(own.iter().map(|&(variable, _)| (variable, self.names.variable())));
            self.copied(body, &variables, &mut HashMap::new())
        };
        let (mut statements, rest) = (Vec::from_iter((0..copies).flat_map(|_| copy())), copy());
        statements.push(Statement::Loop(self.names.label(), rest));
        Some(Statement::Block(label, statements))
    }

    /// The `statements`, with these new names for `variables`, and new `labels` for their own blocks.
    fn copied(
        &mut self,
        statements: &[Statement],
        variables: &HashMap<Variable, Variable>,
        labels: &mut HashMap<Label, Label>,
    ) -> Vec<Statement> {
        let name = |variable: Variable| variables.get(&variable).copied().unwrap_or(variable);
        let renamed =
            |operand: &Operand| operand.variable().map_or(*operand, |variable| name(variable).into());
        let copy = |statement: &Statement| match statement {
            Statement::Do(Instruction { to, op, operands, .. }) => {
                Statement::Do(Instruction::new(to.map(name), *op, operands.iter().map(renamed)))
            }
            Statement::If(condition, accept, reject) => Statement::If(
                renamed(condition),
                self.copied(accept, variables, labels),
                self.copied(reject, variables, labels),
            ),
            Statement::Block(label, body) => {
                labels.insert(*label, self.names.label());
                Statement::Block(labels[label], self.copied(body, variables, labels))
            }
            Statement::Loop(..) => unreachable!("only innermost loops are peeled"),
            Statement::Exit(label) => Statement::Exit(*labels.get(label).unwrap_or(label)),
        };
        statements.iter().map(copy).collect()
    }
}
