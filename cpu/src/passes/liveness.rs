//! Finds which variables are live at each statement, by going backward through the tree until its loops are stable.
//!
//! An assignment to a variable that is not live is removed. One that is live where some other lanes are waiting, as
//! after a loop that they have left, must keep those lanes' values. Any other may overwrite them, which saves a blend.

use std::collections::BTreeSet;

use crate::ir::{Function, Statement, Variable, ends_in_exit};

type Live = BTreeSet<Variable>;

struct Analysis {
    /// By label, what is live after its block or loop.
    after: Vec<Live>,
    /// By label, what is known to be live at the start of its loop.
    at_start: Vec<Live>,
    has_changed: bool,
    /// Whether the loops are stable, so that the tree may be changed.
    is_final: bool,
    /// For each variable, how many of the places at which lanes now wait have it live.
    awaited: Vec<u32>,
}

pub fn prune(function: &mut Function) {
    let (sets, awaited) =
        (vec![Live::new(); function.names.labels as usize], function.names.for_each_variable(0));
    let mut analysis =
        Analysis { after: sets.clone(), at_start: sets, has_changed: true, is_final: false, awaited };
    while !analysis.is_final {
        analysis.is_final = !std::mem::take(&mut analysis.has_changed);
        analysis.list(&mut function.body, Live::new());
    }
}

impl Analysis {
    /// Returns what is live before the `statements`, given what is `live` after them.
    fn list(&mut self, statements: &mut Vec<Statement>, mut live: Live) -> Live {
        statements.reverse();
        statements.retain_mut(|statement| self.statement(statement, &mut live) || !self.is_final);
        statements.reverse();
        live
    }

    /// The same as [`Self::list`], while other lanes wait at a place where the `awaited` variables are live.
    fn while_waiting(&mut self, awaited: &Live, statements: &mut Vec<Statement>, live: Live) -> Live {
        let awaited = || awaited.iter().map(|&variable| variable as usize);
        awaited().for_each(|variable| self.awaited[variable] += 1);
        let live = self.list(statements, live);
        awaited().for_each(|variable| self.awaited[variable] -= 1);
        live
    }

    /// Returns whether the `statement` is needed.
    fn statement(&mut self, statement: &mut Statement, live: &mut Live) -> bool {
        match statement {
            Statement::Do(instruction) => {
                if !(instruction.to.is_some_and(|to| live.remove(&to)) || instruction.op.has_effect()) {
                    return false;
                }
                instruction.keeps_other_lanes =
                    instruction.to.is_some_and(|to| self.awaited[to as usize] > 0);
                live.extend(instruction.reads());
            }
            // The lanes that reject wait at the start of their arm, and then those that have accepted wait at the end.
            Statement::If(condition, accept, reject) => {
                let after = std::mem::take(live);
                let rejected = match ends_in_exit(accept) {
                    true => self.list(reject, after.clone()),
                    false => self.while_waiting(&after, reject, after.clone()),
                };
                *live = self.while_waiting(&rejected, accept, after);
                live.extend(rejected);
                if accept.is_empty() && reject.is_empty() {
                    return false;
                }
                live.extend(condition.variable());
            }
            Statement::Block(label, body) => {
                self.after[*label as usize] = live.clone();
                *live = self.while_waiting(live, body, live.clone());
            }
            Statement::Loop(label, body) => {
                let label = *label as usize;
                self.after[label] = live.clone();
                *live = self.while_waiting(live, body, self.at_start[label].clone());
                self.has_changed |= !live.is_subset(&self.at_start[label]);
                self.at_start[label].extend(live.iter());
            }
            Statement::Exit(label) => live.clone_from(&self.after[*label as usize]),
        }
        true
    }
}
