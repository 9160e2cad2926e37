//! Peels trips off loops, so that [`simplify`](super::simplify) can fold what is constant in each.
//!
//! A small loop whose counter starts and ends at constants loses all its trips. The loop itself stays after the copies of its body, and
//! is dropped once nothing reaches it. A loop with a flag that only its first trip sets loses that trip. A continuation has such a flag,
//! by which it finds its way back into the loop in which it has waited.
//!
//! The constants that this pass follows are only guesses, and a wrong one changes no result.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};

use taskfront_shaders::lower::{Number, Primitive, Relation};

use crate::ir::{Function, Instruction, Label, Names, Op, Operand, Statement, Variable, ends_in_exit, visit};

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

struct Peeler {
    names: Names,
    /// The uses of each variable in the whole function.
    uses: HashMap<Variable, Uses>,
    instructions_left: usize,
}

pub fn function(function: &mut Function) {
    let mut peeler = Peeler { names: function.names, uses: HashMap::new(), instructions_left: MOST_IN_ALL };
    if count_uses(&function.body, &mut peeler.uses) {
        peeler.list(&mut function.body, &mut Constants::new());
        function.names = peeler.names;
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

fn instructions_in(statements: &[Statement]) -> usize {
    let mut size = 0;
    visit(statements, &mut |_| size += 1);
    size
}

/// Removes the `constants` that a loop's `body` may change.
fn forget(body: &[Statement], constants: &mut Constants) {
    visit(body, &mut |instruction| _ = instruction.to.map(|to| constants.remove(&to)));
}

fn value_of(operand: Operand, constants: &Constants) -> Option<u32> {
    match operand {
        Operand::Constant(value) => Some(value),
        Operand::Variable(variable) => constants.get(&variable).copied(),
    }
}

/// Follows `statements` with these `constants`, past any branch that they do not decide, and once through any loop. Gives the label that it exits to.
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
        Statement::Block(label, body) | Statement::Loop(label, body) => {
            follow(body, constants).filter(|exit| exit != label)
        }
        Statement::Exit(label) => Some(*label),
    })
}

/// A variable that the first trip of a loop's `body` seems to change, with the one value that the body ever gives it.
fn first_trip_flag(body: &[Statement], constants: &Constants) -> Option<(Variable, u32)> {
    let mut values = BTreeMap::new();
    visit(body, &mut |Instruction { to, op, operands, .. }| {
        let value = if let (Op::Copy, &[Operand::Constant(value)]) = (op, &operands[..]) {
            Some(value)
        } else {
            None
        };
        if let Some(to) = to.filter(|to| constants.contains_key(to)) {
            let only = values.entry(to).or_insert(value);
            *only = value.filter(|_| *only == value);
        }
    });
    let after = LazyCell::new(|| {
        let mut after = constants.clone();
        follow(body, &mut after);
        after
    });
    let flags = values.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
    flags
        .filter(|(flag, value)| constants[flag] != *value)
        .find(|(flag, value)| after.get(flag) == Some(value))
}

impl Peeler {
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
                    if let Some(peeled) = self.without_first_trip(*label, body, constants) {
                        *statement = peeled;
                        continue;
                    }
                    let peeled = self.without_any_trip(*label, body, constants);
                    forget(body, constants);
                    match peeled {
                        Some(peeled) => *statement = peeled,
                        None => self.list(body, constants),
                    }
                }
            }
        }
    }

    /// What stands for the loop of this `label` and `body`, which starts with these `constants`, if it has a flag. That is two loops.
    /// The first repeats until the flag is set, so it starts each trip with the flag as it was. In the second the flag is a constant.
    fn without_first_trip(
        &mut self,
        label: Label,
        body: &[Statement],
        constants: &mut Constants,
    ) -> Option<Statement> {
        let (flag, value) = first_trip_flag(body, constants)?;
        self.instructions_left = self.instructions_left.checked_sub(instructions_in(body))?;
        let (before, is_set, unset) = (self.names.variable(), self.names.variable(), self.names.label());
        let copy =
            |to: Variable, from: Variable| Statement::Do(Instruction::new(to, Op::Copy, [from.into()]));
        let is_equal = Op::Compute(Primitive::Compare(Relation::Equal, Number::Unsigned));

        let mut first = self.copy_of(body, None);
        self.list(&mut first, constants);
        first.insert(0, copy(flag, before));
        if !ends_in_exit(&first) {
            first.push(Statement::Do(Instruction::new(
                is_set,
                is_equal,
                [flag.into(), Operand::Constant(value)],
            )));
            first.push(Statement::If(is_set.into(), vec![Statement::Exit(unset)], Vec::new()));
        }
        let mut rest = self.copy_of(body, Some((flag, value)));
        forget(&rest, constants);
        self.list(&mut rest, constants);
        let loops = [Statement::Loop(unset, first), Statement::Loop(self.names.label(), rest)];
        Some(Statement::Block(label, [copy(before, flag)].into_iter().chain(loops).collect()))
    }

    /// The same, if the loop is small and seems to end after a few trips.
    fn without_any_trip(
        &mut self,
        label: Label,
        body: &[Statement],
        constants: &mut Constants,
    ) -> Option<Statement> {
        if count_uses(body, &mut HashMap::new()) {
            return None;
        }
        let size = instructions_in(body);
        let copies = (1..=MOST_COPIES.min(MOST_IN_A_LOOP / size.max(1)))
            .find(|_| follow(body, constants).is_some())?;
        self.instructions_left = self.instructions_left.checked_sub(copies * size)?;
        let mut statements = Vec::from_iter((0..copies).flat_map(|_| self.copy_of(body, None)));
        statements.push(Statement::Loop(self.names.label(), self.copy_of(body, None)));
        Some(Statement::Block(label, statements))
    }

    /// A copy of a loop's `body`, which reads a constant in place of any `flag`. A temporary that only the body has gets a new name, so
    /// that it stays a temporary.
    fn copy_of(&mut self, body: &[Statement], flag: Option<(Variable, u32)>) -> Vec<Statement> {
        let mut uses = HashMap::new();
        count_uses(body, &mut uses);
        let mut own = Vec::from_iter(
            uses.into_iter().filter(|(variable, uses)| uses.assignments == 1 && self.uses[variable] == *uses),
        );
        own.sort_unstable_by_key(|&(variable, _)| variable);
        let mut operands = HashMap::new();
        for (old, uses) in own {
            let new = self.names.variable();
            self.uses.insert(new, uses);
            operands.insert(old, new.into());
        }
        operands.extend(flag.map(|(flag, value)| (flag, Operand::Constant(value))));
        self.copied(body, &operands, &mut HashMap::new())
    }

    /// The `statements`, with these `operands` in place of variables, and new `labels` for their own blocks and loops.
    fn copied(
        &mut self,
        statements: &[Statement],
        operands: &HashMap<Variable, Operand>,
        labels: &mut HashMap<Label, Label>,
    ) -> Vec<Statement> {
        let renamed =
            |old: &Operand| *old.variable().and_then(|variable| operands.get(&variable)).unwrap_or(old);
        let name = |variable: Variable| renamed(&variable.into()).variable().unwrap_or(variable);
        let copy = |statement: &Statement| match statement {
            Statement::Do(old) => {
                Statement::Do(Instruction::new(old.to.map(name), old.op, old.operands.iter().map(renamed)))
            }
            Statement::If(condition, accept, reject) => Statement::If(
                renamed(condition),
                self.copied(accept, operands, labels),
                self.copied(reject, operands, labels),
            ),
            Statement::Block(label, body) => {
                labels.insert(*label, self.names.label());
                Statement::Block(labels[label], self.copied(body, operands, labels))
            }
            Statement::Loop(label, body) => {
                labels.insert(*label, self.names.label());
                Statement::Loop(labels[label], self.copied(body, operands, labels))
            }
            Statement::Exit(label) => Statement::Exit(*labels.get(label).unwrap_or(label)),
        };
        statements.iter().map(copy).collect()
    }
}
