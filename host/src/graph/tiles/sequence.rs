//! Program order: the order in which one thread would run a graph's tile codelets, through its gates and loops.
//!
//! The codelets are compiled into a list of steps with jumps. A run walks it as far ahead as the conditions that it
//! has seen allow, and issues a job at each codelet, whether or not that has its tokens yet.

use std::collections::VecDeque;

use crate::graph::check::{Condition, Scope};

#[derive(Clone, Copy)]
enum Instruction {
    Issue(usize),
    /// Waits for the next token of the condition of this number.
    Decide(usize),
    Jump {
        condition: usize,
        if_it_is: bool,
        to: usize,
    },
}

#[derive(Default)]
pub(super) struct Sequence {
    steps: Vec<Instruction>,
    /// The wires that it must be told of.
    pub conditions: Vec<Condition>,
}

impl Sequence {
    /// `codelets` has each one's number and the scopes that it lies in, outermost first.
    pub fn new(codelets: Vec<(usize, &[Scope])>) -> Self {
        let mut sequence = Self::default();
        sequence.add_block(codelets, 0);
        sequence
    }

    /// These share their first `depth` scopes.
    fn add_block(&mut self, codelets: Vec<(usize, &[Scope])>, depth: usize) {
        let mut rest = VecDeque::from(codelets);
        while let Some((codelet, scopes)) = rest.pop_front() {
            let (mut skips, mut step) = (Vec::new(), Instruction::Issue(codelet));
            for (level, &scope) in scopes.iter().enumerate().skip(depth) {
                match scope {
                    Scope::If(condition, side) => {
                        let condition = self.decided(condition);
                        skips.push((self.steps.len(), condition, !side));
                        self.steps.push(step);
                    }
                    Scope::Loop(condition) => {
                        let (mut body, outside): (VecDeque<_>, _) =
                            rest.into_iter().partition(|(_, inner)| inner.starts_with(&scopes[..=level]));
                        let to = self.steps.len();
                        body.push_front((codelet, scopes));
                        self.add_block(body.into(), level + 1);
                        (rest, step) = (
                            outside,
                            Instruction::Jump { condition: self.decided(condition), if_it_is: true, to },
                        );
                        break;
                    }
                }
            }
            self.steps.push(step);
            for (at, condition, if_it_is) in skips {
                self.steps[at] = Instruction::Jump { condition, if_it_is, to: self.steps.len() };
            }
        }
    }

    /// A condition is decided where it is first needed. That is within its own scopes and no others, so once for each
    /// of its tokens.
    fn decided(&mut self, condition: Condition) -> usize {
        self.conditions.iter().position(|&known| known == condition).unwrap_or_else(|| {
            self.steps.push(Instruction::Decide(self.conditions.len()));
            self.conditions.push(condition);
            self.conditions.len() - 1
        })
    }
}

/// A run's place in a [`Sequence`].
pub(super) struct Walk {
    at: usize,
    /// By condition: its present value, and its tokens that are still to come to.
    conditions: Vec<(bool, VecDeque<bool>)>,
}

impl Walk {
    pub fn new(sequence: &Sequence) -> Self {
        Self { at: sequence.steps.len(), conditions: vec![Default::default(); sequence.conditions.len()] }
    }

    pub fn hear(&mut self, condition: usize, token: bool) {
        self.conditions[condition].1.push_back(token);
    }

    /// The next codelet to issue, if that is known. With `has_early_firing`, some codelet has fired more often than it
    /// has been issued, which at the end of the steps shows that the graph has had another input.
    pub fn next(&mut self, sequence: &Sequence, has_early_firing: bool) -> Option<usize> {
        loop {
            match sequence.steps.get(self.at) {
                None if has_early_firing || self.conditions.iter().any(|(_, tokens)| !tokens.is_empty()) => {
                    self.at = 0
                }
                None => return None,
                Some(&Instruction::Issue(codelet)) => {
                    self.at += 1;
                    return Some(codelet);
                }
                Some(&Instruction::Decide(condition)) => {
                    self.conditions[condition].0 = self.conditions[condition].1.pop_front()?;
                    self.at += 1;
                }
                Some(&Instruction::Jump { condition, if_it_is, to }) => {
                    self.at = if self.conditions[condition].0 == if_it_is { to } else { self.at + 1 };
                }
            }
        }
    }
}
