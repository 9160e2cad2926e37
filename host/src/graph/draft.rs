//! A net that nodes and arcs are being added to, and the first mistake made in that.

use std::borrow::Cow;

use super::arc::{NONE, Token, TokenArc};
use super::bodies::Body;
use super::check::fault;
use super::level::Level;
use super::net::{CONTROL, Kind, Net, Node};
use super::table;
use super::wire::Outlet;
use crate::cpu::counter::Counter;
use crate::{Error, Result};

/// The most nodes, and the most arcs. A counter must hold a node's arcs.
const MOST: usize = 1 << 30;

pub struct Draft<'env> {
    pub(super) net: Net<'env>,
    /// Tells this graph's wires from those of any other, whose types it would not know.
    pub(super) graph: u64,
    mistake: Option<Error>,
    /// Between `begin` and `end`.
    is_open: bool,
}

impl<'env> Draft<'env> {
    pub(super) fn new(graph: u64) -> Self {
        Self { net: Net::default(), graph, mistake: None, is_open: false }
    }

    #[inline]
    fn newest(&self) -> u32 {
        self.net.nodes.len() as u32 - 1
    }

    /// Starts a node. Its input arcs follow, and then `end`.
    #[inline]
    pub(super) fn begin(&mut self, name: Cow<'static, str>, kind: Kind) {
        if std::mem::replace(&mut self.is_open, true) {
            self.note(|net| fault(net, net.numbers().end - 1, "was left half made by a panic"));
        }
        let Net { nodes, arcs, names, procedures, has_control, .. } = &mut self.net;
        procedures.extend((kind == Kind::Procedure).then_some(nodes.len() as u32));
        *has_control |= kind.has_control() || kind == Kind::Forward;
        if names.last().is_none_or(|(_, last)| !std::ptr::eq(&**last, &*name) && *last != name) {
            names.push((nodes.len() as u32, name));
        }
        let (counter, first_input) = (Counter::new(0), arcs.len() as u32);
        table::push(
            nodes,
            Node { counter, first_input, last_output: NONE, kind, has_claims: false, body: None },
        );
    }

    #[inline]
    pub(super) fn end(&mut self, body: Option<Box<dyn Body + 'env>>) -> Outlet {
        let node = self.newest();
        let unmet = self.net.unmet_at_rest(node);
        let newest = &mut self.net.nodes[node as usize];
        (newest.counter, newest.body, self.is_open) = (Counter::new(unmet), body, false);
        if unmet == 0 && newest.kind != Kind::Input {
            self.note(|net| fault(net, node, "has no input, so nothing would say when it fires"));
        } else if self.net.nodes.len().max(self.net.arcs.len()) > MOST {
            self.note(|_| Error::Invalid(format!("a graph has at most {MOST} codelets, and as many arcs")));
        }
        Outlet { graph: self.graph, node, is_second: false }
    }

    /// Adds an arc from `from` to the newest node.
    #[inline]
    pub(super) fn add_arc(&mut self, from: Outlet, token: &'static Token, capacity: u16) {
        let (node, number) = (self.newest(), self.net.arcs.len());
        let newest = self.net.node(node);
        let is_chosen = matches!(newest.kind, Kind::Merge | Kind::LoopMerge)
            && number - newest.first_input as usize != CONTROL;
        let mut arc = TokenArc::new(node, token, Level::new(capacity, is_chosen), &self.net.memory);
        if self.owns(from.graph) {
            arc.producer = from.node;
            arc.sibling =
                std::mem::replace(&mut self.net.nodes[from.node as usize].last_output, number as u32);
        }
        table::push(&mut self.net.arcs, arc);
    }

    /// Adds an arc to the newest node that has no producer yet.
    pub(super) fn add_open_arc<T>(&mut self) {
        let arc =
            TokenArc::new(self.newest(), Token::moved::<T>(false), Level::new(1, false), &self.net.memory);
        self.net.arcs.push(arc);
    }

    /// Moves the one arc that `attach` adds into the place of the open arc of `forward`.
    pub(super) fn connect(&mut self, forward: Outlet, attach: impl FnOnce(&mut Self)) {
        attach(self);
        let mut arc = self.net.arcs.pop().expect("an input is one arc");
        if self.owns(forward.graph) && arc.producer != NONE {
            let number = self.net.node(forward.node).first_input;
            self.net.nodes[arc.producer as usize].last_output = number;
            (arc.consumer, arc.level) = (forward.node, Level::new(arc.level.capacity(), false));
            self.net.arcs[number as usize] = arc;
        }
    }

    pub(super) fn require(&mut self, node: u32, resource: usize, more: u32) {
        let claims = self.net.resources.claims.entry(node).or_default();
        let earlier = claims.extract_if(.., |&mut (other, _)| other == resource).last();
        let units = u64::from(more) + earlier.map_or(0, |(_, units)| u64::from(units));
        claims.push((resource, units as u32));
        self.net.nodes[node as usize].has_claims = true;

        let (name, all) = self.net.resources.declared[resource].clone();
        if !matches!(self.net.node(node).kind, Kind::Codelet | Kind::Procedure | Kind::Tiles) {
            self.note(|net| {
                fault(net, node, format!("runs none of your code, so it cannot require {name:?}"))
            });
        } else if units > u64::from(all) {
            self.note(|net| fault(net, node, format!("requires {units} units of {name:?}, which has {all}")));
        }
    }

    /// Whether a wire or resource of `graph` is this one's. If not, that is a mistake.
    #[inline]
    pub(super) fn owns(&mut self, graph: u64) -> bool {
        if graph != self.graph {
            let node = self.newest();
            self.note(|net| {
                fault(net, node, "or a call just after it was given a wire or resource of another graph")
            });
        }
        graph == self.graph
    }

    #[cold]
    fn note(&mut self, mistake: impl FnOnce(&Net) -> Error) {
        self.mistake.get_or_insert_with(|| mistake(&self.net));
    }

    pub(super) fn check(&mut self) -> Result<()> {
        self.mistake.take().map_or(Ok(()), Err)
    }
}
