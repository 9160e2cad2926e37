//! A graph's codelets and arcs, whatever their types.

use std::borrow::Cow;
use std::ops::Range;

use bumpalo::Bump;

use super::arc::TokenArc;
use super::bodies::Body;
use super::resources::Resources;
use super::table;
use super::tiles::TilePlan;
use crate::cpu::counter::Counter;

/// A merge's inputs, in order. A split's are `CONTROL` and then its data.
pub(super) const CONTROL: usize = 0;
pub(super) const IF_TRUE: usize = 1;
pub(super) const IF_FALSE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Input,
    Output,
    Codelet,
    Procedure,
    /// A codelet that works on tiles.
    Tiles,
    /// Tells those of a condition that they lie under. It is made after the output.
    Observer,
    Unzip,
    Split,
    TGate,
    FGate,
    Merge,
    /// A merge whose control arc starts with a false token.
    LoopMerge,
    /// Passes on the tokens of a wire that is made later.
    Forward,
}

impl Kind {
    /// Whether its first input steers the others.
    pub fn has_control(self) -> bool {
        matches!(self, Self::Split | Self::TGate | Self::FGate | Self::Merge | Self::LoopMerge)
    }
}

pub(super) struct Node<'env> {
    pub counter: Counter,
    /// The node's input arcs run from here to the next node's.
    pub first_input: u32,
    /// The node's newest output arc, from which `TokenArc::sibling` leads to the others.
    pub last_output: u32,
    pub kind: Kind,
    /// Whether it requires a resource.
    pub has_claims: bool,
    /// `None` for the graph's input and output, whose bodies each run brings.
    pub body: Option<Box<dyn Body + 'env>>,
}

#[derive(Default)]
pub(super) struct Net<'env> {
    /// The graph's input is first, and its output is last but for observers.
    pub nodes: Vec<Node<'env>>,
    pub arcs: Vec<TokenArc>,
    /// The first of each run of nodes that share a name.
    pub names: Vec<(u32, Cow<'static, str>)>,
    pub resources: Resources,
    pub tiles: TilePlan<'env>,
    /// The nodes that invoke procedures.
    pub procedures: Vec<u32>,
    /// Whether it has any split, gate, merge or forward.
    pub has_control: bool,
    /// Holds the arcs' slots.
    pub memory: Bump,
}

// SAFETY: tokens and bodies are `Send`.
unsafe impl Send for Net<'_> {}
// SAFETY: `memory` is used only while building. Each end of an arc, and each body's state, is used only by the
// thread that has brought that node's counter to 0.
unsafe impl Sync for Net<'_> {}

impl Net<'_> {
    #[inline]
    pub fn node(&self, node: u32) -> &Node<'_> {
        &self.nodes[node as usize]
    }

    pub fn numbers(&self) -> Range<u32> {
        0..self.nodes.len() as u32
    }

    #[inline]
    pub fn inputs(&self, node: u32) -> &[TokenArc] {
        let end = self.nodes.get(node as usize + 1).map_or(self.arcs.len(), |next| next.first_input as usize);
        &self.arcs[self.node(node).first_input as usize..end]
    }

    /// Newest first.
    #[inline]
    pub fn outputs(&self, node: u32) -> impl Iterator<Item = &TokenArc> {
        let arc = |number: u32| self.arcs.get(number as usize);
        std::iter::successors(arc(self.node(node).last_output), move |last| arc(last.sibling))
    }

    /// Neighbours in the tables tend to fire in turn, so this loads what those after `node` will write to.
    #[inline]
    pub fn prefetch_after(&self, node: u32) {
        if let Some([_, _, _, _, near, .., far]) = self.nodes.get(node as usize..node as usize + 12) {
            table::prefetch(&self.arcs, far.last_output);
            table::prefetch(
                &self.nodes,
                self.arcs.get(near.last_output as usize).map_or(0, |arc| arc.consumer),
            );
        }
    }

    pub fn name(&self, node: u32) -> &Cow<'static, str> {
        &self.names[self.names.partition_point(|&(first, _)| first <= node) - 1].1
    }

    /// What errors call a node. Names need not differ, so it has the node's number too.
    pub fn label(&self, node: u32) -> String {
        match self.node(node).kind {
            Kind::Input => "the graph's input".into(),
            Kind::Output => "the graph's output".into(),
            Kind::Forward => format!("a forward wire (#{node})"),
            _ => format!("codelet {:?} (#{node})", self.name(node)),
        }
    }

    /// For a forward, the codelet that uses it, if one does. For any other node, itself.
    pub fn user_of(&self, node: u32) -> u32 {
        let is_user = |&node: &u32| self.node(node).kind != Kind::Forward;
        [node].into_iter().chain(self.outputs(node).map(|arc| arc.consumer)).find(is_user).unwrap_or(node)
    }

    /// The conditions that a node waits for when there are no tokens.
    #[inline]
    pub fn unmet_at_rest(&self, node: u32) -> i32 {
        match self.node(node).kind {
            Kind::Merge | Kind::LoopMerge => 1,
            _ => self.inputs(node).len() as i32,
        }
    }

    /// The arc that feeds `arc` once forwards are looked through. There must be no cycle of them.
    pub fn origin<'a>(&'a self, mut arc: &'a TokenArc) -> &'a TokenArc {
        while self.node(arc.producer).kind == Kind::Forward {
            arc = &self.inputs(arc.producer)[0];
        }
        arc
    }

    /// For a run that has ended: whether the input has run out, and no procedure has lost its frame.
    pub fn has_finished(&self) -> bool {
        let is_dormant = |&node: &u32| self.node(node).counter.unmet() > 0;
        !is_dormant(&0) && self.procedures.iter().all(is_dormant)
    }

    /// Drops every token, and makes the state in which runs start. A run that succeeds ends in it too.
    pub fn reset(&mut self) {
        self.arcs.iter_mut().for_each(TokenArc::clear);
        self.resources.reset();
        for node in self.numbers() {
            self.nodes[node as usize].counter = Counter::new(self.unmet_at_rest(node));
        }
        self.prime_loops();
    }

    /// Leaves each loop's merges holding a false control token, and waiting for the loop's first values.
    pub fn prime_loops(&mut self) {
        for node in self.numbers().filter(|&node| self.node(node).kind == Kind::LoopMerge) {
            let inputs = self.inputs(node);
            // SAFETY: a control arc is one of `bool`, it is empty, and nothing is running.
            let change = unsafe { inputs[CONTROL].put(false) };
            _ = self.node(inputs[CONTROL].producer).counter.rearm(change.blocks.into());
            inputs[IF_FALSE].level.ask();
        }
    }
}
