//! Graphs of tiles that are refused, and runs that do not finish.

use taskfront::gpu::{Dispatch, Gpu};
use taskfront::graph::{Buffer, Builder, Machine, Place, Wire};
use taskfront::run::Cancel;
use taskfront::{Error, RunOptions, include_wgsl};

use super::{MIX, add_mix, machine_with_buffers, mixed, mixing};
use crate::support::{GPU, compile, executor};

#[track_caller]
fn assert_refused(expected: &str, add: impl FnOnce(&mut Builder<()>, &Wire<()>, [&Buffer<u32>; 2])) {
    let machine = Machine::builder().gpu(&*GPU).gpu_memory(600).build();
    let (mut graph, start) = Builder::on(&machine);
    add(
        &mut graph,
        &start,
        ["source", "cells"].map(|name| machine.zeroed_buffer(name, 100).unwrap()).each_ref(),
    );
    let error = graph.build(start).unwrap_err();
    assert!(matches!(error, Error::IllFormed { .. }) && error.to_string().contains(expected), "{error}");
}

#[test]
fn build_names_what_is_wrong_with_a_codelet() {
    assert_refused("overlap", |graph, start, [_, cells]| {
        add_mix(graph, start, [&cells.tile(..51), &cells.tile(50..)], Place::Cpu);
    });
    assert_refused("budget is 600 B", |graph, start, tiles| _ = add_mix(graph, start, tiles, Place::Gpu));
    assert_refused("an empty tile", |graph, start, [source, cells]| {
        add_mix(graph, start, [source, &cells.tile(..0)], Place::Cpu);
    });
    assert_refused("another machine", |graph, start, [source, _]| {
        add_mix(graph, start, [source, &machine_with_buffers().1[1]], Place::Cpu);
    });
    assert_refused("has no CPU form, and has no GPU form", |graph, start, [source, _]| {
        let _: Wire<()> = graph.on_tiles("idle", start, source.read()).add();
    });
    assert_refused("`cells` is `read_write`", |graph, start, [source, _]| {
        let tiles = (source.read(), source.read(), source.read());
        graph.on_tiles("mix", start, tiles).dispatch(&MIX, |()| mixing(1, [0, 0])).add();
    });
}

#[test]
fn with_arcs_for_its_order_two_writers_need_a_path_between_them() {
    assert_refused("no arcs order the two", |graph, start, [source, cells]| {
        graph.order_by_arcs();
        add_mix(graph, start, [source, &cells.tile(..51)], Place::Cpu);
        add_mix(graph, start, [source, &cells.tile(50..)], Place::Cpu);
    });

    let (machine, [source, cells]) = machine_with_buffers();
    let (mut graph, start) = Builder::on(&machine);
    graph.order_by_arcs();
    let first = add_mix(&mut graph, &start, [&source, &cells], Place::Gpu);
    let between = graph.codelet("between", first, |()| ());
    let second = add_mix(&mut graph, &between, [&source, &cells], Place::Cpu);
    graph.build(second).unwrap().run(&executor(2), ()).wait().unwrap();
    assert_eq!(cells.to_vec().unwrap(), mixed(2));
}

#[test]
fn a_codelet_that_fails_or_is_cancelled_is_named_and_the_graph_runs_again() {
    let program = compile(
        "/// @fail
         fn fail(code: u32) {}
         /// @task
         fn tree(mode: u32) { if mode == 3 { fail(9); } if mode == 4 { spawn_tree(mode); } }",
    );
    let (tree, (machine, [source, cells])) =
        (program.task::<u32, ()>("tree").unwrap(), machine_with_buffers());
    let (cancel, executor, (mut graph, mode)) =
        (Cancel::default(), executor(2), Builder::<u32>::on(&machine));
    let on_cpu = |mode, _: &[u32]| if mode == 1 { Err("no good") } else { Ok(()) };
    let first = graph.on_tiles("on the cpu", &mode, cells.read()).try_cpu(on_cpu).add();
    let start = |(mode, ()), _: &[_]| {
        (mode == 4).then(|| cancel.cancel());
        tree.run(mode)
    };
    let second = graph.on_tiles("a tree", (&mode, first), ()).task_tree(start, drop).add();
    let third = graph
        .on_tiles("a dispatch", (mode, second), (source.read(), source.read(), cells.update()))
        .dispatch(&MIX, |(mode, ())| if mode == 2 { Dispatch::new([1; 3]) } else { mixing(100, [1, 1]) })
        .add();
    let mut graph = graph.build(third).unwrap();

    for (mode, causes) in [
        (1, ["on the cpu", "no good"]),
        (2, ["a dispatch", "parameters"]),
        (3, ["a tree", "code 9"]),
        (4, ["a tree", "cancelled"]),
    ] {
        let error =
            graph.run(&executor, mode).options(&RunOptions::default().cancel(&cancel)).wait().unwrap_err();
        assert!(causes.iter().all(|cause| error.to_string().contains(cause)), "{error}");
        graph.run(&executor, 0).wait().unwrap();
        assert_eq!(cells.to_vec().unwrap(), mixed(mode));
    }
}

#[test]
fn what_only_a_lost_gpu_had_cannot_be_read() {
    let gpu = Gpu::new().unwrap();
    let (kernel, machine) =
        (gpu.kernel(include_wgsl!("mix.wgsl")).unwrap(), Machine::builder().gpu(&gpu).build());
    let [source, cells] = ["source", "cells"].map(|name| machine.buffer(name, &[7_u32; 100]).unwrap());
    let (mut graph, start) = Builder::on(&machine);
    let tiles = (source.read(), source.read(), cells.update());
    let end = graph.on_tiles("mix", start, tiles).dispatch(&kernel, |()| mixing(100, [1, 1])).add();
    graph.build(end).unwrap().run(&executor(1), ()).wait().unwrap();

    gpu.device().destroy();
    assert!(matches!(cells.to_vec(), Err(Error::Device(_))));
    assert!(cells.to_vec().unwrap_err().to_string().contains("were lost"));
    assert_eq!(source.to_vec().unwrap(), [7; 100]);
}
