//! Seeded random graphs on overlapping tiles, against a sequential interpreter.

use std::ops::Range;

use fastrand::Rng;
use taskfront::graph::{Buffer, Builder, Coherence, Machine, Partition, Place, Wire};

use super::{MIX, mix, mixing};
use crate::support::{GPU, executor};

const CELLS: usize = 96;

/// A buffer's number, and some of its cells.
type Tile = (usize, Range<usize>);

/// One value passes from step to step, and salts what each does.
#[derive(Debug)]
enum Step {
    /// With a factor of 0 it only writes.
    Mix {
        read: [Tile; 2],
        written: Tile,
        factor: u32,
        pin: Option<Place>,
    },
    /// Adds a tile's sum to the value.
    Sum(Tile),
    If([Vec<Step>; 2]),
    /// Goes round 0 to 3 times.
    Loop(Vec<Step>),
}

fn tile(random: &mut Rng) -> Tile {
    let (grain, buffer) = ([1, 16][random.usize(..2)], random.usize(..2));
    let start = random.usize(..CELLS / grain) * grain;
    (buffer, start..(start + grain * random.usize(1..=48 / grain)).min(CELLS))
}

fn block(random: &mut Rng, depth: u32, most: usize) -> Vec<Step> {
    let steps = random.usize(..=most);
    let step = |_| match random.u32(..if depth == 0 { 8 } else { 10 }) {
        0 => Step::Sum(tile(random)),
        8 => Step::If([(); 2].map(|()| block(random, depth - 1, 4))),
        9 => Step::Loop(block(random, depth - 1, 4)),
        _ => {
            let written = tile(random);
            let is_apart = |(buffer, range): &Tile| {
                *buffer != written.0 || range.end <= written.1.start || range.start >= written.1.end
            };
            let read = [(); 2].map(|()| std::iter::repeat_with(|| tile(random)).find(is_apart).unwrap());
            let pin = [None, Some(Place::Cpu), Some(Place::Gpu)][random.usize(..3)];
            Step::Mix { read, written, factor: random.u32(..3), pin }
        }
    };
    (0..steps).map(step).collect()
}

fn sum(value: u32, cells: &[u32]) -> u32 {
    cells.iter().copied().fold(value, u32::wrapping_add)
}

fn interpret(steps: &[Step], buffers: &mut [Vec<u32>; 2], value: u32) -> u32 {
    steps.iter().fold(value, |value, step| match step {
        Step::Mix { read, written: (buffer, cells), factor, .. } => {
            let [a, b] = read.clone().map(|(buffer, cells)| buffers[buffer][cells].to_vec());
            mix(&a, &b, &mut buffers[*buffer][cells.clone()], [value, *factor]);
            value
        }
        Step::Sum((buffer, cells)) => sum(value, &buffers[*buffer][cells.clone()]),
        Step::If(sides) => interpret(&sides[value as usize % 2], buffers, value),
        Step::Loop(body) => (0..value % 4).fold(value, |value, _| interpret(body, buffers, value)),
    })
}

/// Priorities, hints and capacities are random too, and must change nothing.
fn build(
    steps: &[Step],
    graph: &mut Builder<u32>,
    value: Wire<u32>,
    buffers: &[Buffer<u32>; 2],
    random: &mut Rng,
) -> Wire<u32> {
    let of = |(buffer, cells): &Tile| buffers[*buffer].tile(cells.clone());
    steps.iter().fold(value, |value, step| match step {
        &Step::Mix { read: [ref a, ref b], ref written, factor, pin } => {
            let (len, written) =
                (written.1.len(), [Buffer::write, Buffer::update][factor.min(1) as usize](&of(written)));
            let codelet = graph
                .on_tiles("mix", &value, (of(a).read(), of(b).read(), written))
                .cpu(move |value, (a, b, cells)| mix(a, b, cells, [value, factor]))
                .dispatch(&MIX, move |value| mixing(len, [value, factor]))
                .pin(pin);
            let done = if random.bool() { codelet.prefer(&of(a)) } else { codelet }.add();
            graph.set_priority(&done, random.i32(-2..3));
            value
        }
        Step::Sum(tile) => {
            graph.on_tiles("sum", value, of(tile).read()).cpu(sum).add().buffered(random.u16(1..4))
        }
        Step::If(sides) => {
            let is_even = graph.codelet("even", &value, |value| value % 2 == 0);
            let (even, odd) = graph.split("split", &is_even, value);
            let even = build(&sides[0], graph, even, buffers, random);
            let odd = build(&sides[1], graph, odd, buffers, random);
            graph.merge("merge", is_even, even, odd)
        }
        Step::Loop(body) => {
            let start = graph.codelet("start", value, |value| (value % 4, value));
            let trip = |graph: &mut Builder<u32>, state| {
                let (left, value) = graph.unzip("state", state);
                let value = build(body, graph, value, buffers, random);
                graph.codelet("count", (left, value), |(left, value): (u32, u32)| (left - 1, value))
            };
            let end = graph.repeat_while("loop", start, |&(left, _)| left > 0, trip);
            graph.codelet("end", end, |(_, value)| value)
        }
    })
}

fn agrees_with_the_interpreter(coherence: Coherence) {
    let (executors, mut evictions, mut on_gpu) = ([1, 2, 8].map(executor), 0, 0);
    for seed in 0..120 {
        let mut random = Rng::with_seed(seed);
        let (steps, budget) =
            (block(&mut random, seed as u32 % 3, 24), [600, 1000, 1 << 20][random.usize(..3)]);
        let machine =
            Machine::builder().gpu(&*GPU).coherence(coherence).gpu_memory(budget).as_if_hardware().build();
        let mut expected = [(); 2].map(|()| (0..CELLS).map(|_| random.u32(..)).collect::<Vec<_>>());
        let buffers = [(0, Partition::Blocks), (1, Partition::Cyclic(5))].map(|(number, partition)| {
            machine.buffer("cells", &expected[number]).unwrap().partition(partition).unwrap()
        });
        let (mut graph, value) = Builder::on(&machine);
        let end = build(&steps, &mut graph, value, &buffers, &mut random);
        let mut graph = graph.build(end).unwrap_or_else(|error| panic!("seed {seed}: {error}"));

        for executor in &executors {
            let (inputs, mut values) =
                (Vec::from_iter((0..random.u8(..4)).map(|_| random.u32(..))), Vec::new());
            let result = graph.stream(executor, inputs.clone(), |value| values.push(value)).wait();
            result.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            let wanted: Vec<_> =
                inputs.iter().map(|&input| interpret(&steps, &mut expected, input)).collect();
            assert_eq!(values, wanted, "seed {seed}");
            // The rest stays where the run has left it.
            let [(read, seen), (written, cells)] = [(); 2].map(|()| tile(&mut random));
            assert_eq!(
                buffers[read].tile(seen.clone()).to_vec().unwrap(),
                expected[read][seen],
                "seed {seed}"
            );
            expected[written][cells.clone()].fill(seed as u32);
            buffers[written].tile(cells.clone()).copy_from_slice(&expected[written][cells]).unwrap();
        }
        assert_eq!(buffers.map(|buffer| buffer.to_vec().unwrap()), expected, "seed {seed}");
        let traffic = machine.traffic().unwrap();
        assert!(traffic.peak_gpu_bytes <= budget, "seed {seed}: {traffic:?}");
        (evictions, on_gpu) = (evictions + traffic.evictions, on_gpu + traffic.gpu_codelets);
    }
    assert!(evictions > 500 && on_gpu > 1000, "{evictions} evictions, {on_gpu} codelets on the GPU");
}

#[test]
fn under_lazy_release_consistency() {
    agrees_with_the_interpreter(Coherence::Lazy);
}

#[test]
fn under_eager_release_consistency() {
    agrees_with_the_interpreter(Coherence::Eager);
}
