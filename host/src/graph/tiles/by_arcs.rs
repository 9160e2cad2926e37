//! For a graph whose arcs are to give all of its order: the check that they do.

use std::collections::HashSet;

use super::TilePlan;
use super::hazards::Hazards;
use crate::Result;
use crate::graph::check::{Nesting, Scope, fault};
use crate::graph::net::{IF_FALSE, Kind, Net};

/// `codelets` are in program order, each with its scopes.
pub(super) fn check(
    net: &Net,
    plan: &TilePlan,
    nesting: &Nesting,
    codelets: &[(usize, &[Scope])],
) -> Result<()> {
    let mut hazards = Hazards::new(&plan.cells);
    // By place in `codelets`: all that it conflicts with directly, and those of them that it never runs with.
    let mut found = Vec::<(Vec<u64>, Vec<u64>)>::new();
    for (place, &(number, scopes)) in (0..).zip(codelets) {
        let (later, mut alternatives) = (&plan.codelets[number], Vec::new());
        let direct = hazards.enter(&plan.cells, place, &later.uses, |_| true).earlier;
        let (mut unchecked, mut checked) = (direct.clone(), HashSet::new());
        let mut ancestors =
            Ancestors { net, nesting, scopes, seen: HashSet::new(), frontier: [later.node].into() };
        while let Some(earlier) = unchecked.pop() {
            if !checked.insert(earlier) {
                continue;
            }
            let ((other, their_scopes), (their_direct, their_alternatives)) =
                (codelets[earlier as usize], &found[earlier as usize]);
            let other = &plan.codelets[other];
            // What an alternative has hidden is not ordered by way of it.
            unchecked.extend(their_alternatives);
            if are_alternatives(scopes, their_scopes) {
                alternatives.push(earlier);
                unchecked.extend(their_direct);
                continue;
            }
            let mut pairs = later.uses.iter().flat_map(|a| other.uses.iter().map(move |b| (a, b)));
            if let Some((a, b)) = pairs.find(|(a, b)| a.conflicts_with(b))
                && !ancestors.include(other.node)
            {
                let [does, they_do] = [a, b].map(|access| if access.writes() { "writes" } else { "reads" });
                let other = net.label(other.node);
                return Err(fault(
                    net,
                    later.node,
                    format!("{does} {a}, {other} {they_do} {b}, and no arcs order the two"),
                ));
            }
        }
        found.push((direct, alternatives));
    }
    Ok(())
}

fn are_alternatives(a: &[Scope], b: &[Scope]) -> bool {
    let parting = a.iter().zip(b).find(|(a, b)| a != b);
    matches!(parting, Some((Scope::If(a, _), Scope::If(b, _))) if a == b)
}

/// The nodes from which arcs lead to one in these `scopes`, found nearest first and only as far as they are asked for.
struct Ancestors<'a> {
    net: &'a Net<'a>,
    nesting: &'a Nesting,
    scopes: &'a [Scope],
    seen: HashSet<u32>,
    frontier: std::collections::VecDeque<u32>,
}

impl Ancestors<'_> {
    fn include(&mut self, wanted: u32) -> bool {
        while !self.seen.contains(&wanted) {
            let Some(node) = self.frontier.pop_front() else { return false };
            // The way back round a loop that it is in leads only to an earlier trip.
            let is_own_loop = self.net.node(node).kind == Kind::LoopMerge
                && self.scopes.starts_with(&self.nesting.scopes(node));
            let inputs = &self.net.inputs(node)[if is_own_loop { IF_FALSE } else { 0 }..];
            self.frontier
                .extend(inputs.iter().map(|arc| arc.producer).filter(|&producer| self.seen.insert(producer)));
        }
        true
    }
}
