//! Codelets on tiles, across the CPU and a GPU.

mod failures;
mod hints;
mod random;

use std::sync::{LazyLock, mpsc};

use taskfront::gpu::{Dispatch, Kernel};
use taskfront::graph::{Buffer, Builder, Machine, Place, Wire};
use taskfront::run::Trace;
use taskfront::{RunOptions, include_wgsl};

use crate::support::{GPU, compile, executor};

static MIX: LazyLock<Kernel> = LazyLock::new(|| GPU.kernel(include_wgsl!("mix.wgsl")).unwrap());

fn mix(a: &[u32], b: &[u32], cells: &mut [u32], [salt, factor]: [u32; 2]) {
    for (i, cell) in cells.iter_mut().enumerate() {
        let terms = [(*cell, factor), (a[i % a.len()], 3), (b[i % b.len()], 5), (salt, 1), (i as u32, 1)];
        let sum = terms.iter().map(|&(term, times)| term.wrapping_mul(times)).fold(0, u32::wrapping_add);
        *cell = sum ^ (sum >> 7);
    }
}

fn mixing(cells: usize, parameters: [u32; 2]) -> Dispatch {
    Dispatch::new([cells.div_ceil(64) as u32, 1, 1]).parameters(parameters)
}

/// Updates `cells` from `source` at `place`, once it has a token from `after`.
fn add_mix(
    graph: &mut Builder<()>,
    after: &Wire<()>,
    [source, cells]: [&Buffer<u32>; 2],
    place: Place,
) -> Wire<()> {
    let dispatch = mixing(cells.len(), [1, 1]);
    graph
        .on_tiles("mix", after, (source.read(), source.read(), cells.update()))
        .cpu(|(), (a, b, cells)| mix(a, b, cells, [1, 1]))
        .dispatch(&MIX, move |()| dispatch.clone())
        .pin(place)
        .add()
}

fn machine_with_buffers() -> (Machine, [Buffer<u32>; 2]) {
    let machine = Machine::builder().gpu(&*GPU).build();
    let buffers = ["source", "cells"].map(|name| machine.buffer(name, &[7; 100]).unwrap());
    (machine, buffers)
}

fn mixed(times: u32) -> Vec<u32> {
    let mut cells = vec![7; 100];
    (0..times).for_each(|_| mix(&[7], &[7], &mut cells, [1, 1]));
    cells
}

#[test]
fn a_chain_on_the_gpu_is_submitted_together_and_its_data_stays_there() {
    let (machine, [source, cells]) = machine_with_buffers();
    let (mut graph, start) = Builder::on(&machine);
    let end = (0..50).fold(start, |after, _| add_mix(&mut graph, &after, [&source, &cells], Place::Gpu));
    let mut graph = graph.build(end).unwrap();
    graph.run(&executor(1), ()).wait().unwrap();
    let first = machine.traffic().unwrap();
    assert_eq!((first.gpu_codelets, first.bytes_to_gpu, first.bytes_to_host), (50, 800, 0));
    assert!(first.submissions < 25, "{first:?}");

    graph.run(&executor(2), ()).wait().unwrap();
    assert_eq!(cells.to_vec().unwrap(), mixed(100));
    let second = machine.traffic().unwrap();
    assert_eq!((second.bytes_to_gpu, second.bytes_to_host), (800, 400));
}

#[test]
fn the_only_worker_goes_on_while_the_gpu_is_at_work() {
    let (machine, [source, cells]) = machine_with_buffers();
    let ((to_gpu, from_cpu), (to_cpu, from_gpu)) = (mpsc::channel(), mpsc::channel());
    let (mut graph, start) = Builder::on(&machine);
    let meet = move |()| to_cpu.send(()).map(|()| from_cpu.recv().unwrap()).unwrap();
    let on_gpu = graph.on_tiles("gpu", &start, source.read()).simulated(meet).add();
    let meet = move |(), _: &[u32]| from_gpu.recv().map(|()| to_gpu.send(5).unwrap()).unwrap();
    graph.on_tiles("cpu", &start, cells.read()).cpu(meet).add();
    assert_eq!(graph.build(on_gpu).unwrap().run(&executor(1), ()).wait().unwrap().value, 5);
}

#[test]
fn an_input_moves_while_its_codelet_waits_for_another() {
    let (machine, [source, cells]) = machine_with_buffers();
    let (mut graph, start) = Builder::on(&machine);
    add_mix(&mut graph, &start, [&source, &cells], Place::Cpu);
    let end = add_mix(&mut graph, &start, [&source, &cells], Place::Gpu);
    graph.build(end).unwrap().run(&executor(1), ()).wait().unwrap();
    assert_eq!(cells.to_vec().unwrap(), mixed(2));
    assert_eq!(machine.traffic().unwrap().bytes_prefetched, 400);
}

#[test]
fn a_task_tree_writes_a_tile_that_the_cpu_then_reads() {
    let program = compile(
        "@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
         /// @range
         fn add(amount: u32, i: u32) { cells[i] += amount * i; }",
    );
    let (add, (machine, [_, cells])) = (program.task::<u32, ()>("add").unwrap(), machine_with_buffers());
    let (mut graph, amount) = Builder::on(&machine);
    let tasks = graph
        .on_tiles("add", amount, cells.tile(90..).update())
        .task_tree(|amount, tiles| add.run_range(amount, 10).bind("cells", &tiles[0]), |report| report.tasks)
        .add();
    let sum =
        graph.on_tiles("sum", tasks, cells.read()).cpu(|tasks, cells| (tasks, cells.iter().sum())).add();
    let mut sums = Vec::new();
    graph.build(sum).unwrap().stream(&executor(2), [1, 10], |sum| sums.push(sum)).wait().unwrap();
    assert_eq!(sums, [(10, 745_u32), (10, 1195)]);
}

#[test]
fn a_program_runs_on_its_tiles_wherever_it_is_placed() {
    let program = compile(
        "@group(0) @binding(0) var<storage> steps: array<u32>;
         @group(0) @binding(1) var<storage, read_write> cells: array<u32>;
         /// @range
         fn add(amount: u32, i: u32) { cells[i] += amount * i + steps[i]; }",
    );
    let (add, (machine, [source, cells])) = (program.task::<u32, ()>("add").unwrap(), machine_with_buffers());
    let (mut graph, amount) = Builder::on(&machine);
    let ended = [Place::Cpu, Place::Gpu, Place::Cpu].into_iter().fold(amount, |amount, place| {
        let codelet = graph.on_tiles("add", amount, (source.read(), cells.tile(90..).update()));
        let next = |report: taskfront::Report<_>| if report.cpu_path.is_some() { 10 } else { 100 };
        codelet.program(&["steps", "cells"], |amount| add.run_range(amount, 10), next).pin(place).add()
    });
    assert_eq!(graph.build(ended).unwrap().run(&executor(2), 1).wait().unwrap().value, 10);
    assert_eq!(cells.to_vec().unwrap()[89..93], [7, 28, 139, 250]);
}

#[test]
fn a_name_stays_text_in_a_trace_and_a_drawing() {
    let (name, (machine, [source, _])) = ("a \"b\"\\\n<c>", machine_with_buffers());
    let (mut graph, start) = Builder::on(&machine);
    let odd = machine.buffer(name, &[0_u32]).unwrap();
    let end = graph.on_tiles(name, start, (source.read(), odd.update())).cpu(|(), _| ()).add();
    let (mut graph, trace, mut json) = (graph.build(end).unwrap(), Trace::new(), Vec::new());
    graph.run(&executor(1), ()).options(&RunOptions::default().trace(&trace)).wait().unwrap();

    trace.write_json(&mut json).unwrap();
    let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
    assert!(json["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == name), "{json}");
    let dot = graph.to_dot();
    for line in dot.lines().filter(|line| line.contains("<c>")) {
        assert_eq!(line.replace("\\\\", "").replace("\\\"", "").matches('"').count(), 2, "{line}");
    }
    assert!(dot.contains("<c>") || dot.contains("&lt;c"), "{dot}");
}
