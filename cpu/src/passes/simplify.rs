//! One forward walk of the tree, which rebuilds it with every computation on temporaries and constants.
//!
//! A variable that is assigned more than once is then only copied to and from. While the walk knows which temporary it
//! equals, reads of it use that. A temporary never changes, so two computations with the same operands are one, and
//! [`algebra`](super::algebra) can look through its definition.

use std::collections::HashMap;

use foldhash::fast::FixedState;
use taskfront_shaders::lower::Primitive;

use super::Access;
use super::algebra::{Builder, Definition};
use crate::ir::{
    Function, Instruction, Label, Memory, Op, Operand, Statement, Target, Variable, ZERO, ends_in_exit, visit,
};

/// An operation with no effect, and its operands.
type Expression = (Op, [Operand; 3]);

#[derive(Clone, Copy, Default)]
struct Facts {
    is_reassigned: bool,
    /// What a variable of the old tree equals, in the new one.
    equals: Option<Operand>,
    /// These are known of the new tree's temporaries.
    definition: Option<Definition>,
    most: Option<u32>,
    /// The long of which it is a word, and whether that is the high one.
    half_of: Option<(Operand, bool)>,
    /// How many loops it is computed in.
    loops: usize,
    is_hoisted: bool,
    /// Whether it has been moved out of a branch, and so is computed whether it is needed or not.
    is_speculated: bool,
}

/// A thing that the walk has learnt, and that holds only until it leaves the present list of statements.
enum Learnt {
    Available(Expression),
    /// With what the variable was known to equal before.
    Equals(Variable, Option<Operand>),
}

struct Simplifier<'a> {
    target: Target,
    buffers: &'a [Access],
    /// The new function. Its body is the list that is being made.
    function: Function,
    facts: Vec<Facts>,
    available: HashMap<Expression, Variable, FixedState>,
    learnt: Vec<Learnt>,
    /// The reassigned variables that the walk has passed assignments of.
    assigned: Vec<Variable>,
    is_exited: Vec<bool>,
    /// For each loop that the walk is in, the statements that have been moved to just before it.
    before_loops: Vec<Vec<Statement>>,
}

/// One arm of a branch, simplified.
struct Arm {
    statements: Vec<Statement>,
    /// The variables that it assigns, with what each is known to equal at its end.
    assigned: Vec<(Variable, Option<Operand>)>,
}

pub fn function(mut function: Function, buffers: &[Access], target: Target) -> Function {
    let (body, names) = (std::mem::take(&mut function.body), function.names);
    let (mut facts, mut is_assigned) =
        (names.for_each_variable(Facts::default()), names.for_each_variable(false));
    visit(&body, &mut |instruction| {
        if let Some(to) = instruction.to {
            facts[to as usize].is_reassigned = std::mem::replace(&mut is_assigned[to as usize], true);
        }
    });
    let (available, learnt, assigned, before_loops) = Default::default();
    let is_exited = vec![false; names.labels as usize];
    let mut simplifier =
        Simplifier { target, buffers, function, facts, available, learnt, assigned, is_exited, before_loops };
    simplifier.list(body);
    simplifier.function
}

impl Simplifier<'_> {
    fn list(&mut self, statements: Vec<Statement>) {
        for statement in statements {
            if ends_in_exit(&self.function.body) {
                return;
            }
            match statement {
                Statement::Do(instruction) => self.instruction(instruction),
                Statement::If(condition, accept, reject) => self.branch(condition, accept, reject),
                Statement::Block(label, body) => self.block(label, body),
                Statement::Loop(label, body) => {
                    let mut assigned = Vec::new();
                    visit(&body, &mut |instruction| assigned.extend(instruction.to));
                    assigned.into_iter().for_each(|variable| self.forget(variable));
                    self.before_loops.push(Vec::new());
                    let body = self.arm(body).statements;
                    self.function.body.extend(self.before_loops.pop().into_iter().flatten());
                    let repeats = !ends_in_exit(&body);
                    self.function.body.push(if repeats {
                        Statement::Loop(label, body)
                    } else {
                        Statement::Block(label, body)
                    });
                }
                Statement::Exit(label) => {
                    self.is_exited[label as usize] = true;
                    self.function.body.push(statement);
                }
            }
        }
    }

    fn instruction(&mut self, Instruction { to, op, mut operands, .. }: Instruction) {
        operands.iter_mut().for_each(|operand| *operand = self.read(*operand));
        let value = match op {
            Op::Copy => operands[0],
            Op::Compute(primitive) => self.compute(primitive, &operands),
            Op::Input(_) | Op::Parameter(_) | Op::Long(_) => self.shared(op, &operands),
            Op::Join => self.join([operands[0], operands[1]]),
            Op::Half { is_high } => {
                let half = self.shared(op, &operands);
                self.facts[half.variable().expect("it is a temporary") as usize].half_of =
                    Some((operands[0], is_high));
                half
            }
            Op::Load(Memory::Buffer(buffer), _) if self.buffers[buffer as usize] == Access::ReadOnly => {
                self.shared(op, &operands)
            }
            _ => {
                let result = to.map(|_| self.temporary());
                self.function.body.push(Statement::Do(Instruction::new(result, op, operands)));
                result.map_or(ZERO, Operand::from)
            }
        };
        to.into_iter().for_each(|to| self.assign(to, value));
    }

    /// The long that has these `words`.
    fn join(&mut self, words: [Operand; 2]) -> Operand {
        match (words, words.map(|word| self.facts[word.variable()? as usize].half_of)) {
            ([low @ Operand::Constant(_), ZERO], _) => low,
            (_, [Some((long, false)), Some((same, true))]) if long == same => long,
            _ => self.shared(Op::Join, &words),
        }
    }

    fn temporary(&mut self) -> Variable {
        self.facts.push(Facts { loops: self.before_loops.len(), ..Facts::default() });
        self.function.names.variable()
    }

    fn read(&mut self, operand: Operand) -> Operand {
        let Operand::Variable(variable) = operand else { return operand };
        self.facts[variable as usize].equals.unwrap_or_else(|| {
            let copy = self.temporary();
            self.function.body.push(Statement::Do(Instruction::new(copy, Op::Copy, [operand])));
            self.learn(variable, Some(copy.into()));
            copy.into()
        })
    }

    fn assign(&mut self, variable: Variable, value: Operand) {
        let facts = &mut self.facts[variable as usize];
        if !facts.is_reassigned {
            facts.equals = Some(value);
        } else if facts.equals != Some(value) {
            self.function.body.push(Statement::Do(Instruction::new(variable, Op::Copy, [value])));
            self.assigned.push(variable);
            self.learn(variable, Some(value));
        }
    }

    fn learn(&mut self, variable: Variable, value: Option<Operand>) {
        let before = std::mem::replace(&mut self.facts[variable as usize].equals, value);
        self.learnt.push(Learnt::Equals(variable, before));
    }

    /// Notes that `variable` may have been assigned on some path to here.
    fn forget(&mut self, variable: Variable) {
        if let Facts { is_reassigned: true, equals: Some(_), .. } = self.facts[variable as usize] {
            self.learn(variable, None);
        }
    }

    /// Goes back to what was known when this much had been `learnt`. Returns the variables that have been assigned since
    /// this many were `assigned`, with what they equalled.
    fn unlearn(&mut self, learnt: usize, assigned: usize) -> Vec<(Variable, Option<Operand>)> {
        let mut variables = self.assigned.split_off(assigned);
        variables.sort_unstable();
        variables.dedup();
        self.assigned.extend(&variables);
        let values =
            variables.iter().map(|&variable| (variable, self.facts[variable as usize].equals)).collect();
        for fact in self.learnt.drain(learnt..).rev() {
            match fact {
                Learnt::Available(expression) => _ = self.available.remove(&expression),
                Learnt::Equals(variable, before) => self.facts[variable as usize].equals = before,
            }
        }
        values
    }

    fn arm(&mut self, statements: Vec<Statement>) -> Arm {
        let (outer, learnt, assigned) =
            (std::mem::take(&mut self.function.body), self.learnt.len(), self.assigned.len());
        self.list(statements);
        Arm {
            statements: std::mem::replace(&mut self.function.body, outer),
            assigned: self.unlearn(learnt, assigned),
        }
    }

    /// A block that nothing exits is only its statements.
    fn block(&mut self, label: Label, body: Vec<Statement>) {
        let (start, learnt, assigned) = (self.function.body.len(), self.learnt.len(), self.assigned.len());
        self.list(body);
        if self.is_exited[label as usize] {
            let body = self.function.body.split_off(start);
            self.function.body.push(Statement::Block(label, body));
            self.unlearn(learnt, assigned).into_iter().for_each(|(variable, _)| self.forget(variable));
        }
    }

    fn branch(&mut self, condition: Operand, mut accept: Vec<Statement>, mut reject: Vec<Statement>) {
        let mut condition = self.read(condition);
        if let Some(opposite) = self.negated(condition) {
            (condition, accept, reject) = (opposite, reject, accept);
        }
        if let Operand::Constant(truth) = condition {
            return self.list(if truth != 0 { accept } else { reject });
        }
        // If one arm exits, the other is what follows, and all that is learnt in it holds there.
        let rest = match (ends_in_exit(&accept), ends_in_exit(&reject)) {
            (true, false) => std::mem::take(&mut reject),
            (false, true) => std::mem::take(&mut accept),
            _ => Vec::new(),
        };
        let arms = [self.arm(accept), self.arm(reject)];
        if self.is_cheap(&arms) {
            self.select_between(condition, arms);
        } else {
            let assigned =
                arms.iter().filter(|arm| !ends_in_exit(&arm.statements)).flat_map(|arm| &arm.assigned);
            assigned.for_each(|&(variable, _)| self.forget(variable));
            let [accept, reject] = arms.map(|arm| arm.statements);
            self.function.body.push(Statement::If(condition, accept, reject));
        }
        self.list(rest);
    }

    /// Whether it is safe to run both `arms`, and quicker than a branch that may be mispredicted.
    /// A vector's lanes seldom agree all the way down a tree of small branches, so such a tree may be much larger.
    fn is_cheap(&self, arms: &[Arm; 2]) -> bool {
        let (most_own, most_in_all) = if self.target == Target::Scalar { (8, 8) } else { (24, 200) };
        let (mut own, mut in_all) = (0, 0);
        arms.iter().flat_map(|arm| &arm.statements).all(|statement| match statement {
            Statement::Do(Instruction {
                to: Some(to),
                op: op @ (Op::Copy | Op::Compute(_) | Op::Input(_) | Op::Join | Op::Long(_) | Op::Half { .. }),
                ..
            }) => {
                let facts = &self.facts[*to as usize];
                let cost = op.cost() + u32::from(facts.is_reassigned);
                (own, in_all) = (own + if facts.is_speculated { 0 } else { cost }, in_all + cost);
                own <= most_own && in_all <= most_in_all
            }
            _ => false,
        })
    }

    /// Runs both `arms`, and gives each variable that they assign its value from the one that `condition` picks.
    fn select_between(&mut self, condition: Operand, arms: [Arm; 2]) {
        let start = self.function.body.len();
        let is_assignment = |statement: &Statement| matches!(statement, Statement::Do(Instruction { to: Some(to), .. }) if self.facts[*to as usize].is_reassigned);
        let assigned = arms.map(|arm| {
            self.function
                .body
                .extend(arm.statements.into_iter().filter(|statement| !is_assignment(statement)));
            arm.assigned
        });
        let mut variables = Vec::from_iter(assigned.iter().flatten().map(|&(variable, _)| variable));
        variables.sort_unstable();
        variables.dedup();
        for variable in variables {
            let [accept, reject] = assigned.each_ref().map(|assigned| {
                let value =
                    assigned.iter().find(|(other, _)| *other == variable).and_then(|&(_, value)| value);
                value.unwrap_or_else(|| self.read(variable.into()))
            });
            let value = self.compute(Primitive::Select, &[condition, accept, reject]);
            self.assign(variable, value);
        }
        visit(&self.function.body[start..], &mut |instruction| {
            instruction.to.into_iter().for_each(|to| self.facts[to as usize].is_speculated = true);
        });
    }

    /// The temporary that has the value of an `op` with no effect. If every task has the same, the prologue computes it.
    fn shared(&mut self, op: Op, operands: &[Operand]) -> Operand {
        let expression = (op, [0, 1, 2].map(|place| operands.get(place).copied().unwrap_or(ZERO)));
        if let Some(&known) = self.available.get(&expression) {
            return known.into();
        }
        let to = self.temporary();
        let instruction = Instruction::new(to, op, operands.iter().copied());
        self.available.insert(expression, to);
        if !matches!(op, Op::Input(_)) && instruction.reads().all(|read| self.facts[read as usize].is_hoisted)
        {
            self.facts[to as usize].is_hoisted = true;
            self.function.prologue.push(instruction);
        } else {
            self.learnt.push(Learnt::Available(expression));
            // A long takes fewer registers through a loop than its words do.
            let loops = instruction.reads().map(|read| self.facts[read as usize].loops).max().unwrap_or(0);
            let before_loop = self.before_loops.get_mut(loops).filter(|_| op == Op::Join);
            before_loop.unwrap_or(&mut self.function.body).push(Statement::Do(instruction));
        }
        to.into()
    }
}

impl Builder for Simplifier<'_> {
    fn target(&self) -> Target {
        self.target
    }

    fn definition(&self, operand: Operand) -> Option<Definition> {
        self.facts[operand.variable()? as usize].definition
    }

    fn most(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Constant(value) => value,
            Operand::Variable(variable) => self.facts[variable as usize].most.unwrap_or(u32::MAX),
        }
    }

    fn emit(&mut self, definition @ (primitive, operands): Definition, most: u32) -> Operand {
        let result = self.shared(Op::Compute(primitive), &operands[..primitive.arity()]);
        let facts = &mut self.facts[result.variable().expect("it is a temporary") as usize];
        (facts.definition, facts.most) = (Some(definition), Some(most));
        result
    }
}
