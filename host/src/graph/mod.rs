//! Codelet graphs: typed tokens travel on bounded arcs, and a codelet fires when it has a token on each input.
//!
//! ```
//! use taskfront::{cpu::Executor, graph::Builder};
//!
//! // The steps that a number takes to reach 1 under the Collatz rule.
//! let (mut graph, number) = Builder::<u64>::new();
//! let start = graph.codelet("start", number, |n| (n, 0));
//! let end = graph.repeat_while("above 1", start, |&(n, _)| n > 1, |graph, state| {
//!     let is_even = graph.codelet("even", &state, |(n, _)| n % 2 == 0);
//!     let (even, odd) = graph.split("parity", &is_even, state);
//!     let halved = graph.codelet("halve", even, |(n, steps)| (n / 2, steps + 1));
//!     let tripled = graph.codelet("triple", odd, |(n, steps)| (3 * n + 1, steps + 1));
//!     graph.merge("parity", is_even, halved, tripled)
//! });
//! let steps = graph.codelet("steps", end, |(_, steps)| steps);
//! let mut graph = graph.build(steps)?;
//!
//! let (executor, mut all) = (Executor::new()?, Vec::new());
//! assert_eq!(graph.run(&executor, 27).wait()?.value, 111);
//! graph.stream(&executor, 1..=6, |steps| all.push(steps)).wait()?;
//! assert_eq!(all, [0, 1, 7, 2, 5, 8]);
//! # Ok::<(), taskfront::Error>(())
//! ```
//!
//! # Across the CPU and a GPU
//!
//! A [tile codelet](Builder::on_tiles) declares which tiles of a [`Machine`]'s [buffers](Buffer) it reads and writes.
//! Its order, its place and the moving of its data all follow from that.
//!
//! ```
//! use taskfront::{
//!     Dispatch, Gpu, Source,
//!     cpu::Executor,
//!     graph::{Builder, Machine},
//! };
//!
//! let gpu = Gpu::new()?;
//! let wgsl = "
//!     @group(0) @binding(0) var<storage, read_write> tile: array<u32>;
//!     @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { tile[i] *= 2; }";
//! let double = gpu.kernel(Source::new("double.wgsl", wgsl))?;
//! let machine = Machine::builder().gpu(&gpu).build();
//! let numbers = machine.buffer("numbers", &[1_u32, 2, 3, 4, 5, 6])?;
//!
//! let (mut graph, start) = Builder::<()>::on(&machine);
//! for tile in [numbers.tile(..4), numbers.tile(2..)] {
//!     graph
//!         .on_tiles("double", &start, tile.update())
//!         .cpu(|(), tile| tile.iter_mut().for_each(|number| *number *= 2))
//!         .dispatch(&double, |()| Dispatch::new([1, 1, 1]))
//!         .add();
//! }
//! let sum = graph.on_tiles("sum", start, numbers.read()).cpu(|(), all| all.iter().sum::<u32>()).add();
//! assert_eq!(graph.build(sum)?.run(&Executor::new()?, ()).wait()?.value, 56);
//! assert_eq!(numbers.to_vec()?, [2, 4, 12, 16, 10, 12]);
//! # Ok::<(), taskfront::Error>(())
//! ```
//!
//! # Well-behaved graphs
//!
//! [`Builder::build`] accepts a graph only if each input gives one output and leaves no token behind:
//!
//! - Every codelet has an input, and every [forward](Builder::forward) is connected.
//! - Every cycle goes through the `control` or `next` of a [loop merge](Builder::loop_merge).
//! - A codelet's inputs lie within the same conditions and loops, and the graph's output within none.
//! - A merge's sides come from the two sides of its own control.
//!
//! Each codelet of such a graph sees the same tokens in the same order on any number of threads.

mod arc;
mod bodies;
mod builder;
mod check;
mod draft;
mod firing;
mod inspect;
mod level;
mod net;
mod resources;
mod table;
mod tiles;
mod wire;

use std::fmt;
use std::marker::PhantomData;

pub use builder::{Builder, Forward, Resource};
pub use tiles::{
    Accesses, Buffer, Coherence, Machine, MachineBuilder, Partition, Place, Read, TileCodelet, Traffic, Write,
};
pub use wire::{Input, Inputs, Wire};

use self::firing::{GraphRun, INPUT, NodeState};
use self::net::Net;
use self::tiles::Session;
use crate::core::error::Stall;
use crate::core::panics::guarded;
use crate::cpu::{Executor, Report, Run};
use crate::{Error, Result, RunOptions};

/// A well-behaved graph from an `I` to an `O`. It can run any number of times, also after a run has failed.
pub struct Graph<'env, I, O> {
    /// Holds no token between runs.
    net: Net<'env>,
    #[expect(clippy::type_complexity, reason = "it only makes each parameter invariant")]
    ends: PhantomData<fn(I, O, &'env ()) -> (I, O, &'env ())>,
}

impl<I: Send, O: Send> Graph<'_, I, O> {
    /// A run on one input, whose value is the output.
    pub fn run<'a>(&'a mut self, executor: &'a Executor, input: I) -> Run<'a, O> {
        Run::new(move |options| {
            let mut output = None;
            let (fires_once, receive) = (!self.net.has_control, |token| output = Some(token));
            let report = self.launch(executor, [input].into_iter(), fires_once, receive, options)?;
            Ok(report.map(|()| output.expect("each input gave an output")))
        })
    }

    /// A run on each of `inputs`, as a pipeline: codelets work on different inputs at once, and `receive` gets
    /// the outputs in order. An input is drawn only when there is room for it, so memory stays bounded.
    ///
    /// `inputs` and `receive` run as codelets, so neither may wait for the other. `inputs` may wait for another
    /// thread: it is asked only by a thread that has nothing else to do.
    pub fn stream<'a>(
        &'a mut self,
        executor: &'a Executor,
        inputs: impl IntoIterator<Item = I, IntoIter: Send> + 'a,
        receive: impl FnMut(O) + Send + 'a,
    ) -> Run<'a> {
        Run::new(move |options| self.launch(executor, inputs.into_iter(), false, receive, options))
    }

    /// The graph in Graphviz's language. Control arcs are dashed.
    pub fn to_dot(&self) -> String {
        inspect::dot(&self.net)
    }

    fn launch(
        &mut self,
        executor: &Executor,
        inputs: impl Iterator<Item = I> + Send,
        fires_once: bool,
        mut receive: impl FnMut(O) + Send,
        options: &RunOptions,
    ) -> Result<Report> {
        let (mut drawn, mut received) = (0_u64, 0_u64);
        let mut result = {
            let input = bodies::Feed(NodeState::new(inputs.inspect(|_| drawn += 1)));
            let counted = |token, _: &mut _| {
                received += 1;
                receive(token);
                bodies::Put::<()>::Nothing
            };
            let output = bodies::Function(wire::Single::<O>(PhantomData), NodeState::new(counted));
            let run = GraphRun { net: &self.net, input: &input, output: &output, fires_once, session: None };
            let result = match self.net.tiles.is_empty() {
                true => executor.lead(|worker| run.fire(INPUT, worker), options),
                false => Session::lead(run, executor, options),
            };
            // A destructor's panic must not skip the reset.
            let dropped = guarded(|| drop((input, output)), || None);
            result.and_then(|report| dropped.map(|()| report))
        };
        if result.is_ok() && (drawn != received || !self.net.has_finished()) {
            result = Err(Error::Stalled(Stall::default()));
        }
        if let Err(error) = &mut result {
            if let Error::Stalled(stall) = error {
                inspect::add_waits(&self.net, stall);
            }
            self.net.reset();
        }
        result
    }
}

impl<I, O> fmt::Debug for Graph<'_, I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("codelets", &self.net.nodes.len()).finish_non_exhaustive()
    }
}
