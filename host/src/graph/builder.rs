//! Building a graph.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use super::bodies::{Body, Put};
use super::draft::Draft;
use super::firing::NodeState;
use super::net::Kind;
use super::tiles::TilePlan;
use super::wire::{Input, Inputs, Outlet, Single, Wire};
use super::{Graph, bodies, check};
use crate::Result;
use crate::cpu::worker::Worker;
use crate::cpu::{End, Frame};

/// A graph that is being built, whose input is an `I`. Its codelets may borrow whatever outlives `'env`.
///
/// Names are for errors and [`Graph::to_dot`], and need not differ. Mistakes are reported by [`Self::build`].
pub struct Builder<'env, I> {
    pub(super) draft: Draft<'env>,
    #[expect(clippy::type_complexity, reason = "it only makes each parameter invariant")]
    input: PhantomData<fn(I, &'env ()) -> (I, &'env ())>,
}

/// The far end of a wire from [`Builder::forward`], to pass to [`Builder::connect`].
#[derive(Debug)]
#[must_use]
pub struct Forward<T>(Wire<T>);

/// Something of which only so many units can be in use at once.
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    graph: u64,
    number: usize,
}

impl<'env, I: Send + 'env> Builder<'env, I> {
    /// An empty graph, and the wire on which its input arrives.
    pub fn new() -> (Self, Wire<I>) {
        static BUILDERS: AtomicU64 = AtomicU64::new(0);
        let mut builder =
            Self { draft: Draft::new(BUILDERS.fetch_add(1, Ordering::Relaxed)), input: PhantomData };
        builder.draft.begin("input".into(), Kind::Input);
        let input = Wire::new(builder.draft.end(None));
        (builder, input)
    }

    /// A codelet that takes a token from each of `inputs`, and puts out what `function` makes of them.
    ///
    /// The codelet runs `function` on one set of tokens at a time, in order, so `function` may keep state.
    #[inline]
    pub fn codelet<In: Inputs<Reader: 'env>, T: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        inputs: In,
        mut function: impl FnMut(In::Tokens) -> T + Send + 'env,
    ) -> Wire<T> {
        self.try_codelet(name, inputs, move |tokens| Ok::<_, Infallible>(function(tokens)))
    }

    /// The codelet runs `function`, whose error ends the run with [`Error::Failed`](crate::Error::Failed).
    #[inline]
    pub fn try_codelet<In: Inputs<Reader: 'env>, T: Send + 'env, E>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        inputs: In,
        mut function: impl FnMut(In::Tokens) -> Result<T, E> + Send + 'env,
    ) -> Wire<T>
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let fire = move |tokens, worker: &mut Worker| {
            worker.count(1);
            function(tokens).map_or_else(|cause| Put::Failure(cause.into()), Put::<T>::First)
        };
        Wire::new(
            self.add(name, Kind::Codelet, inputs, |reader| bodies::Function(reader, NodeState::new(fire))),
        )
    }

    /// A codelet that invokes a threaded procedure on its tokens, and puts out the result.
    pub fn procedure<In: Inputs<Reader: 'env>, T: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        inputs: In,
        procedure: impl Fn(Frame<'_, 'env, T>, In::Tokens) -> End + Send + Sync + 'env,
    ) -> Wire<T> {
        Wire::new(
            self.add(name, Kind::Procedure, inputs, |reader| {
                bodies::Procedure(reader, procedure, PhantomData)
            }),
        )
    }

    /// Sends the halves of each pair on wires of their own, which is how a codelet has several outputs.
    pub fn unzip<A: Send + 'env, B: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        pairs: impl Input<Tokens = (A, B)>,
    ) -> (Wire<A>, Wire<B>) {
        let body = |_| {
            bodies::Function(Single(PhantomData), NodeState::new(|(a, b), _: &mut _| Put::<A, B>::Both(a, b)))
        };
        Wire::both(self.add(name, Kind::Unzip, pairs, body))
    }

    /// A conditional split: each `data` token leaves on the first wire if its `control` token is true, and
    /// otherwise on the second.
    pub fn split<T: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        control: impl Input<Tokens = bool>,
        data: impl Input<Tokens = T>,
    ) -> (Wire<T>, Wire<T>) {
        self.add_split(name, Kind::Split, control, data)
    }

    /// A T-gate: passes each `data` token whose `control` token is true, and drops the others.
    pub fn t_gate<T: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        control: impl Input<Tokens = bool>,
        data: impl Input<Tokens = T>,
    ) -> Wire<T> {
        self.add_split(name, Kind::TGate, control, data).0
    }

    /// An F-gate: passes each `data` token whose `control` token is false, and drops the others.
    pub fn f_gate<T: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        control: impl Input<Tokens = bool>,
        data: impl Input<Tokens = T>,
    ) -> Wire<T> {
        self.add_split(name, Kind::FGate, control, data).1
    }

    /// A conditional merge: for each `control` token, passes one token from the side that it picks.
    ///
    /// The sides must come from splits or gates that have the same `control`.
    pub fn merge<T: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        control: impl Input<Tokens = bool>,
        if_true: impl Input<Tokens = T>,
        if_false: impl Input<Tokens = T>,
    ) -> Wire<T> {
        let body = |_| bodies::Merge::<T>(PhantomData);
        Wire::new(self.add(name, Kind::Merge, (control, if_true, if_false), body))
    }

    /// The head of a loop: a merge that passes a `first` token, and then a `next` for each true `control` token.
    ///
    /// `control` must be computed from the loop's heads, and `next` from splits or gates that it controls, so
    /// both come by [`Self::forward`]. Each value that the body uses needs a head of its own.
    pub fn loop_merge<T: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        control: impl Input<Tokens = bool>,
        next: impl Input<Tokens = T>,
        first: impl Input<Tokens = T>,
    ) -> Wire<T> {
        Wire::new(
            self.add(name, Kind::LoopMerge, (control, next, first), |_| bodies::Merge::<T>(PhantomData)),
        )
    }

    /// A whole loop: a token goes round `body` for as long as `condition` holds of it, and then leaves.
    pub fn repeat_while<T: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        first: impl Input<Tokens = T>,
        mut condition: impl FnMut(&T) -> bool + Send + 'env,
        body: impl FnOnce(&mut Self, Wire<T>) -> Wire<T>,
    ) -> Wire<T> {
        let name = name.into();
        let ((control, control_end), (next, next_end)) = (self.forward(), self.forward());
        let state = self.loop_merge(name.clone(), control, next, first);
        let tested = self.codelet(name.clone(), state, move |state| (condition(&state), state));
        let (goes_on, state) = self.unzip(name.clone(), tested);
        let (inside, result) = self.split(name, &goes_on, state);
        let next = body(self, inside);
        self.connect(goes_on, control_end);
        self.connect(next, next_end);
        result
    }

    /// A wire whose tokens come from a codelet that has yet to be made, and the end to connect to that one.
    pub fn forward<T: Send + 'env>(&mut self) -> (Wire<T>, Forward<T>) {
        self.draft.begin("forward".into(), Kind::Forward);
        self.draft.add_open_arc::<T>();
        let pass_on = NodeState::new(|token, _: &mut _| Put::<T>::First(token));
        let place = self.draft.end(Some(Box::new(bodies::Function(Single(PhantomData), pass_on))));
        (Wire::new(place), Forward(Wire::new(place)))
    }

    /// Sends the tokens of `from` to a [forward](Self::forward) wire.
    pub fn connect<T: Send + 'env>(&mut self, from: impl Input<Tokens = T>, to: Forward<T>) {
        self.draft.connect(to.0.place, |draft| _ = from.attach(draft));
    }

    /// Declares a resource that has this many `units`.
    pub fn resource(&mut self, name: impl Into<String>, units: u32) -> Resource {
        let declared = &mut self.draft.net.resources.declared;
        declared.push((name.into(), units));
        Resource { number: declared.len() - 1, graph: self.draft.graph }
    }

    /// The codelet whose output is `codelet` is ready only when it can have `units` of `resource`, and holds them
    /// while it is active.
    pub fn require<T>(&mut self, codelet: &Wire<T>, resource: Resource, units: u32) {
        if self.draft.owns(codelet.place.graph) && self.draft.owns(resource.graph) {
            self.draft.require(codelet.place.node, resource.number, units);
        }
    }

    /// Of the codelets that are ready, or that wait for a resource, those of higher priority go first. The
    /// default is 0.
    pub fn set_priority<T>(&mut self, codelet: &Wire<T>, priority: i32) {
        if self.draft.owns(codelet.place.graph) {
            let (priorities, node) = (&mut self.draft.net.resources.priorities, codelet.place.node as usize);
            priorities.resize(priorities.len().max(node + 1), 0);
            priorities[node] = priority;
        }
    }

    /// Checks that the graph is [well behaved](super#well-behaved-graphs), or names the codelet at fault.
    pub fn build<O: Send + 'env>(mut self, output: impl Input<Tokens = O>) -> Result<Graph<'env, I, O>> {
        self.draft.begin("output".into(), Kind::Output);
        output.attach(&mut self.draft);
        self.draft.end(None);
        self.draft.check()?;
        let nesting = check::is_well_behaved(&self.draft.net)?;
        if !self.draft.net.tiles.is_empty() {
            TilePlan::complete(&mut self.draft, &nesting)?;
        }
        let mut net = self.draft.net;
        net.resources.reset();
        net.prime_loops();
        Ok(Graph { net, ends: PhantomData })
    }

    fn add_split<T: Send + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        kind: Kind,
        control: impl Input<Tokens = bool>,
        data: impl Input<Tokens = T>,
    ) -> (Wire<T>, Wire<T>) {
        let pick = |(control, token), _: &mut _| {
            if control { Put::<T, T>::First(token) } else { Put::Second(token) }
        };
        let reader = (Single::<bool>(PhantomData), Single(PhantomData));
        Wire::both(self.add(name, kind, (control, data), |_| bodies::Function(reader, NodeState::new(pick))))
    }

    #[inline]
    fn add<In: Inputs, B: Body + 'env>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        kind: Kind,
        inputs: In,
        body: impl FnOnce(In::Reader) -> B,
    ) -> Outlet {
        self.draft.begin(name.into(), kind);
        let reader = inputs.attach(&mut self.draft);
        self.draft.end(Some(Box::new(body(reader))))
    }
}

impl<I> fmt::Debug for Builder<'_, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("codelets", &self.draft.net.nodes.len()).finish_non_exhaustive()
    }
}
