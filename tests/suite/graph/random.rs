//! Seeded random graphs, against a sequential interpreter of the programs that they are built from.

use fastrand::Rng;
use taskfront::graph::{Builder, Resource, Wire};

use crate::support::executor;

/// Each step makes one more value from earlier ones, the first of which is the block's input. The last is its output.
#[derive(Debug)]
struct Block(Vec<Step>);

#[derive(Debug)]
enum Step {
    /// Mixes its inputs with all that it has seen before, so a token out of order changes the result.
    Codelet {
        inputs: Vec<usize>,
        state: u64,
    },
    Procedure([usize; 2]),
    If {
        control: usize,
        data: usize,
        sides: [Block; 2],
        by_gates: bool,
    },
    /// Goes round 0 to 3 times.
    Loop {
        first: usize,
        body: Block,
    },
}

fn mix(a: u64, b: u64) -> u64 {
    (a.rotate_left(23) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(31) ^ 1
}

impl Block {
    fn random(random: &mut Rng, depth: u32, most_steps: usize) -> Self {
        let steps = random.usize(..=most_steps);
        let step = |values: usize| {
            let [a, b, c] = [values - 1, random.usize(..values), random.usize(..values)];
            let (kind, by_gates) = (random.u32(..if depth == 0 { 4 } else { 7 }), random.bool());
            let mut block = || Self::random(random, depth - 1, 3);
            match kind {
                0..3 => Step::Codelet { inputs: [b, a, c][..=kind as usize].to_vec(), state: c as u64 },
                3 => Step::Procedure([a, b]),
                4 | 5 => Step::If { control: b, data: a, sides: [block(), block()], by_gates },
                _ => Step::Loop { first: a, body: block() },
            }
        };
        Self((1..=steps).map(step).collect())
    }

    fn interpret(&mut self, input: u64) -> u64 {
        let mut values = vec![input];
        for step in &mut self.0 {
            values.push(match step {
                Step::Codelet { inputs, state } => {
                    *state = inputs.iter().map(|&input| values[input]).fold(*state, mix);
                    *state
                }
                Step::Procedure([a, b]) => mix(!values[*a], values[*b] / 3),
                Step::If { control, data, sides, .. } => {
                    sides[values[*control] as usize % 2].interpret(values[*data])
                }
                Step::Loop { first, body } => {
                    (0..values[*first] % 4).fold(values[*first], |v, _| body.interpret(v))
                }
            });
        }
        values[self.0.len()]
    }

    /// Capacities, priorities and claims are random too, and must change nothing.
    fn build(
        &self,
        graph: &mut Builder<u64>,
        input: Wire<u64>,
        random: &mut Rng,
        shared: &[Resource],
    ) -> Wire<u64> {
        let mut wires = vec![input];
        for step in &self.0 {
            let wire = match *step {
                Step::Codelet { ref inputs, mut state } => {
                    let inputs: Vec<_> = inputs.iter().map(|&input| &wires[input]).collect();
                    graph.codelet("mix", inputs, move |tokens| {
                        state = tokens.into_iter().fold(state, mix);
                        state
                    })
                }
                Step::Procedure([a, b]) => {
                    graph.procedure("fork", (&wires[a], &wires[b]), |frame, (a, b)| {
                        frame.join(
                            move |f| f.finish(!a),
                            move |f| f.finish(b / 3),
                            |f, a, b| f.finish(mix(a, b)),
                        )
                    })
                }
                Step::If { control, data, ref sides, by_gates } => {
                    let is_even =
                        graph.codelet("even", &wires[control], |v| v % 2 == 0).buffered(random.u16(1..4));
                    let (even, odd) = match by_gates {
                        true => (
                            graph.t_gate("t", &is_even, &wires[data]),
                            graph.f_gate("f", &is_even, &wires[data]),
                        ),
                        false => graph.split("split", &is_even, &wires[data]),
                    };
                    let (even, odd) = (
                        sides[0].build(graph, even, random, shared),
                        sides[1].build(graph, odd, random, shared),
                    );
                    graph.merge("merge", is_even, even, odd)
                }
                Step::Loop { first, ref body } => {
                    let start = graph.codelet("start", &wires[first], |v| (v % 4, v));
                    let end = graph.repeat_while(
                        "loop",
                        start,
                        |&(left, _)| left > 0,
                        |graph, state| {
                            let (left, value) = graph.unzip("state", state);
                            let value = body.build(graph, value, random, shared);
                            graph.codelet("count", (left, value), |(left, value)| (left - 1, value))
                        },
                    );
                    graph.codelet("end", end, |(_, value)| value)
                }
            };
            if !matches!(step, Step::If { .. }) {
                for &resource in shared {
                    graph.require(&wire, resource, random.u32(0..3));
                    graph.set_priority(&wire, random.i32(-2..3));
                }
            }
            wires.push(wire.buffered([1, 1, 2, 7][random.usize(..4)]));
        }
        wires.pop().unwrap()
    }
}

#[test]
fn a_random_graph_agrees_with_the_interpreter_on_any_number_of_threads() {
    let executors = [1, 2, 16].map(executor);
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let mut program = Block::random(&mut random, seed as u32 % 4, 20);
        let (mut graph, input) = Builder::new();
        let shared: Vec<_> = (0..random.usize(..3)).map(|_| graph.resource("shared", 2)).collect();
        let output = program.build(&mut graph, input, &mut random, &shared);
        let mut graph = graph.build(output).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        for executor in &executors {
            let (inputs, mut outputs): (Vec<_>, _) =
                ((0..random.u8(..30)).map(|_| random.u64(..)).collect(), vec![]);
            let result = graph.stream(executor, inputs.clone(), |output| outputs.push(output)).wait();
            result.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            let expected: Vec<_> = inputs.into_iter().map(|input| program.interpret(input)).collect();
            assert_eq!(outputs, expected, "seed {seed} on {executor:?}");
            assert_eq!(
                graph.run(executor, seed).wait().unwrap().value,
                program.interpret(seed),
                "seed {seed}"
            );
        }
    }
}
