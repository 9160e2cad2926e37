//! Whether a graph is well behaved: each input gives one output, and leaves no token behind.
//!
//! Every wire has a *rate*: how many tokens it carries for each input of the graph. The rate is named by the
//! conditions and loops that the wire lies within, so wires carry equally many tokens exactly when their rates
//! are equal. A graph is well behaved if all its cycles pass through loop merges, and its rates fit:
//!
//! | Node | Inputs | Output |
//! |---|---|---|
//! | Codelet | all R | R |
//! | Split or gate by c | both R | R if c, R if not c |
//! | Merge by c | c at R, R if c, R if not c | R |
//! | Loop merge by c | c at L, L if c, R | L, which is R looping on c. L if not c is R again |

use std::collections::HashMap;

use super::arc::{NONE, TokenArc};
use super::net::{CONTROL, IF_FALSE, IF_TRUE, Kind, Net};
use crate::{Error, Result};

/// A wire of `bool`s: its node, and whether it is the node's second output.
pub(super) type Condition = (u32, bool);

/// An index into `Rates::all`.
type RateId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rate {
    Once,
    If(RateId, Condition, bool),
    Loop(RateId, Condition),
}

struct Rates<'a> {
    net: &'a Net<'a>,
    all: Vec<Rate>,
    numbers: HashMap<Rate, RateId>,
    /// By node: the rates of its two outputs.
    outputs: Vec<[RateId; 2]>,
}

/// One of the conditions and loops that a node lies within.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    If(Condition, bool),
    Loop(Condition),
}

/// The rates of a well-behaved graph. It is empty if they are all the same.
#[derive(Default)]
pub(super) struct Nesting {
    all: Vec<Rate>,
    outputs: Vec<[RateId; 2]>,
}

impl Nesting {
    /// The scopes of a node's output, outermost first.
    pub fn scopes(&self, node: u32) -> Vec<Scope> {
        let (mut scopes, mut rate) =
            (Vec::new(), self.outputs.get(node as usize).map(|&[rate, _]| self.all[rate]));
        loop {
            let (outer, scope) = match rate {
                Some(Rate::If(outer, condition, side)) => (outer, Scope::If(condition, side)),
                Some(Rate::Loop(outer, condition)) => (outer, Scope::Loop(condition)),
                _ => return scopes,
            };
            scopes.insert(0, scope);
            rate = Some(self.all[outer]);
        }
    }
}

pub(super) fn fault(net: &Net, node: u32, fault: impl Into<String>) -> Error {
    Error::IllFormed { codelet: net.label(net.user_of(node)), fault: fault.into() }
}

pub(super) fn is_well_behaved(net: &Net) -> Result<Nesting> {
    // With no control, each wire is made before its users and carries one token for each input.
    if !net.has_control {
        return Ok(Nesting::default());
    }
    if let Some(open) = net.arcs.iter().find(|arc| arc.producer == NONE) {
        return Err(fault(
            net,
            open.consumer,
            "has an unconnected input: its forward was never passed to `connect`",
        ));
    }
    // First with no regard to loops, so that `origin` is safe to use.
    let needs = |node| if net.node(node).kind == Kind::LoopMerge { Vec::new() } else { producers(net, node) };
    sorted(net, net.numbers(), needs)?;
    let order = in_program_order(net, net.numbers())?;

    let mut rates =
        Rates { net, all: Vec::new(), numbers: HashMap::new(), outputs: vec![[0; 2]; order.len()] };
    rates.number(Rate::Once);
    order.into_iter().try_for_each(|node| rates.infer(node))?;
    heads(net).try_for_each(|head| rates.check_loop(head))?;
    let output = net.numbers().end - 1;
    rates.expect(output, 0, 0, "follows a split or gate with no merge to match: it must get a token")?;
    Ok(Nesting { all: rates.all, outputs: rates.outputs })
}

fn heads(net: &Net) -> impl Iterator<Item = u32> {
    net.numbers().filter(|&node| net.node(node).kind == Kind::LoopMerge)
}

/// The `wanted` nodes in their own order, but each after all that its first firing waits for, which are listed too.
pub(super) fn in_program_order(net: &Net, wanted: impl DoubleEndedIterator<Item = u32>) -> Result<Vec<u32>> {
    let mut entries = HashMap::<Condition, Vec<u32>>::new();
    for head in heads(net) {
        entries.entry(condition(net, head)).or_default().push(net.inputs(head)[IF_FALSE].producer);
    }
    // A loop starts only when all its heads have their first tokens.
    sorted(net, wanted, |node| match net.node(node).kind {
        Kind::LoopMerge => entries[&condition(net, node)].clone(),
        _ => producers(net, node),
    })
}

fn producers(net: &Net, node: u32) -> Vec<u32> {
    net.inputs(node).iter().map(|arc| arc.producer).collect()
}

fn condition(net: &Net, node: u32) -> Condition {
    let origin = net.origin(&net.inputs(node)[CONTROL]);
    (origin.producer, origin.token.is_second)
}

/// The `wanted` nodes, each after those that it `needs`.
fn sorted(
    net: &Net,
    wanted: impl DoubleEndedIterator<Item = u32>,
    needs: impl Fn(u32) -> Vec<u32>,
) -> Result<Vec<u32>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Never,
        Open,
        Done,
    }
    let (mut visits, mut order) = (vec![Visit::Never; net.nodes.len()], Vec::new());
    // The first entry stands for the whole graph.
    let mut path = vec![(NONE, wanted.rev().collect::<Vec<_>>())];
    while let Some((node, unvisited)) = path.last_mut() {
        match unvisited.pop().map(|next| (next, visits[next as usize])) {
            Some((_, Visit::Done)) => {}
            Some((next, Visit::Never)) => {
                visits[next as usize] = Visit::Open;
                // They are visited from the end, so the oldest is first.
                let mut needs = needs(next);
                needs.sort_unstable_by(|a, b| b.cmp(a));
                path.push((next, needs));
            }
            Some((next, Visit::Open)) => {
                let mut cycle = path.iter().map(|&(node, _)| node).skip_while(|&node| node != next);
                let culprit = cycle.find(|&node| net.node(node).kind != Kind::Forward).unwrap_or(next);
                return Err(fault(
                    net,
                    culprit,
                    "is on a cycle outside a loop, so it would wait for its own output",
                ));
            }
            None if *node == NONE => break,
            None => {
                visits[*node as usize] = Visit::Done;
                order.push(*node);
                path.pop();
            }
        }
    }
    Ok(order)
}

impl Rates<'_> {
    fn number(&mut self, rate: Rate) -> RateId {
        if let Rate::If(inner, condition, false) = rate
            && let Rate::Loop(outer, control) = self.all[inner]
            && control == condition
        {
            return outer;
        }
        *self.numbers.entry(rate).or_insert_with(|| {
            self.all.push(rate);
            self.all.len() - 1
        })
    }

    fn of(&self, arc: &TokenArc) -> RateId {
        self.outputs[arc.producer as usize][usize::from(arc.token.is_second)]
    }

    /// The rates of a condition's two sides, true first.
    fn sides(&mut self, rate: RateId, node: u32) -> [RateId; 2] {
        [true, false].map(|side| self.number(Rate::If(rate, condition(self.net, node), side)))
    }

    fn infer(&mut self, node: u32) -> Result<()> {
        let inputs = self.net.inputs(node);
        let first = inputs.first().map_or(0, |arc| self.of(arc));
        self.outputs[node as usize] = match self.net.node(node).kind {
            Kind::LoopMerge => {
                [self.number(Rate::Loop(self.of(&inputs[IF_FALSE]), condition(self.net, node))); 2]
            }
            Kind::Merge => {
                for (input, rate) in [IF_TRUE, IF_FALSE].into_iter().zip(self.sides(first, node)) {
                    self.expect(
                        node,
                        input,
                        rate,
                        "is an unmatched merge: one of its sides must get a token",
                    )?;
                }
                [first; 2]
            }
            kind => {
                for input in 1..inputs.len() {
                    self.expect(
                        node,
                        input,
                        first,
                        "has unmatched inputs: like the first, each must get a token",
                    )?;
                }
                if kind.has_control() { self.sides(first, node) } else { [first; 2] }
            }
        };
        Ok(())
    }

    fn check_loop(&mut self, head: u32) -> Result<()> {
        let [inside, _] = self.outputs[head as usize];
        self.expect(head, CONTROL, inside, "is an unmatched loop merge: its control must get a token")?;
        let [again, _] = self.sides(inside, head);
        self.expect(head, IF_TRUE, again, "is an unmatched loop merge: its `next` must get a token")
    }

    fn expect(&self, node: u32, input: usize, rate: RateId, must: &str) -> Result<()> {
        let arc = &self.net.inputs(node)[input];
        if self.of(arc) == rate {
            return Ok(());
        }
        let (wanted, found) = (self.describe(rate), self.describe(self.of(arc)));
        let producer = self.net.label(self.net.origin(arc).producer);
        Err(fault(self.net, node, format!("{must} {wanted}, but {producer} gives one {found}")))
    }

    fn describe(&self, rate: RateId) -> String {
        match self.all[rate] {
            Rate::Once => "for each input of the graph".into(),
            Rate::If(_, (node, _), side) => format!("when {} is {side}", self.net.label(node)),
            Rate::Loop(_, (node, _)) => format!("for each test of the loop on {}", self.net.label(node)),
        }
    }
}
