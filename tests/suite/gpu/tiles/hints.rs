//! Owners of tiles, and codelets that prefer them. `random.rs` checks that hints change no result.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use taskfront::Error;
use taskfront::graph::Place::{Cpu, Gpu};
use taskfront::graph::{Buffer, Builder, Machine, Partition, Place};

use super::{MIX, mix, mixed, mixing};
use crate::support::{GPU, executor};

fn machine() -> Machine {
    Machine::builder().gpu(&*GPU).as_if_hardware().build()
}

/// A tile that `place` owns.
fn owned_by(machine: &Machine, place: Place) -> Buffer<u32> {
    let pair = machine.zeroed_buffer("pair", 2).unwrap().partition(Partition::Blocks).unwrap();
    pair.tile(usize::from(place == Gpu)..)
}

/// The initial of each element's owner.
fn owners(buffer: Buffer<u64>, partition: Partition) -> String {
    let buffer = buffer.partition(partition).unwrap();
    (0..buffer.len()).map(|at| if buffer.tile(at..).owner().unwrap() == Cpu { 'c' } else { 'g' }).collect()
}

#[test]
fn a_partition_deals_elements_out_in_blocks_or_cyclically() {
    let cells = machine().zeroed_buffer::<u64>("cells", 7).unwrap();
    assert_eq!(owners(cells.clone(), Partition::Blocks), "ccccggg");
    assert_eq!(owners(cells.clone(), Partition::Cyclic(1)), "cgcgcgc");
    assert_eq!(owners(cells.clone(), Partition::Cyclic(3)), "cccgggc");
    assert_eq!(owners(cells.clone(), Partition::Cyclic(usize::MAX)), "ccccccc");
    assert_eq!(owners(cells.tile(3..), Partition::Blocks), "ccgg");
    assert_eq!(cells.owner(), None);
    assert_eq!(cells.tile(..0).partition(Partition::Blocks).unwrap().owner(), None);

    let without_gpu = Machine::builder().build().zeroed_buffer("cells", 4).unwrap();
    assert_eq!(owners(without_gpu, Partition::Cyclic(1)), "cccc");
}

/// How many of a chain of 20 codelets run on the GPU.
fn links_on_gpu(preferred: Option<Place>, pin: Option<Place>) -> u64 {
    let machine = machine();
    let [source, cells] = ["source", "cells"].map(|name| machine.buffer(name, &[7; 100]).unwrap());
    let (mut graph, start) = Builder::on(&machine);
    for _ in 0..20 {
        let codelet = graph
            .on_tiles("mix", &start, (source.read(), source.read(), cells.update()))
            .cpu(|(), (a, b, cells)| mix(a, b, cells, [1, 1]))
            .dispatch(&MIX, |()| mixing(100, [1, 1]))
            .pin(pin);
        match preferred {
            Some(place) => codelet.prefer(&owned_by(&machine, place)).add(),
            None => codelet.add(),
        };
    }
    graph.build(start).unwrap().run(&executor(2), ()).wait().unwrap();
    assert_eq!(cells.to_vec().unwrap(), mixed(20));
    machine.traffic().unwrap().gpu_codelets
}

#[test]
fn a_chain_that_would_be_tried_at_both_places_stays_at_the_one_that_it_prefers() {
    assert!((1..20).contains(&links_on_gpu(None, None)));
    assert_eq!(links_on_gpu(Some(Cpu), None), 0);
    assert_eq!(links_on_gpu(Some(Gpu), None), 20);
}

#[test]
fn a_pin_overrides_a_hint() {
    assert_eq!(links_on_gpu(Some(Cpu), Some(Gpu)), 20);
    assert_eq!(links_on_gpu(Some(Gpu), Some(Cpu)), 0);
}

#[test]
fn a_codelet_with_one_form_runs_where_it_can() {
    let machine = machine();
    let (tile, (mut graph, start)) = (owned_by(&machine, Gpu), Builder::on(&machine));
    let len = graph.on_tiles("len", start, tile.read()).cpu(|(), tile| tile.len()).prefer(&tile).add();
    assert_eq!(graph.build(len).unwrap().run(&executor(1), ()).wait().unwrap().value, 1);
}

#[test]
fn an_idle_place_steals_when_every_hint_names_the_other() {
    let share = |owner: Place, milliseconds| {
        let (machine, ran) = (machine(), [0, 0].map(AtomicU32::new));
        let work = |place: Place| {
            std::thread::sleep(Duration::from_millis(milliseconds));
            ran[usize::from(place != owner)].fetch_add(1, Ordering::Relaxed);
        };
        let (tile, (mut graph, start)) = (owned_by(&machine, owner), Builder::on(&machine));
        for _ in 0..100 {
            let codelet = graph.on_tiles("work", &start, tile.read()).prefer(&tile);
            codelet.cpu(|(), _| work(Cpu)).simulated(|()| work(Gpu)).add();
        }
        graph.build(start).unwrap().run(&executor(2), ()).wait().unwrap();
        let [kept, stolen] = ran.map(AtomicU32::into_inner);
        assert_eq!(kept + stolen, 100);
        kept.min(stolen)
    };
    // Trials account for at most four. Where other work slows the trips to the GPU, it is rightly given more jobs ahead, which
    // cannot be stolen. So each try has longer jobs.
    for owner in [Cpu, Gpu] {
        assert!([5, 20, 80, 320].into_iter().any(|milliseconds| share(owner, milliseconds) > 4), "{owner:?}");
    }
}

#[test]
fn a_bad_hint_is_refused_with_the_names_of_its_codelet_and_its_buffer() {
    let (machine, another) = (machine(), machine());
    let plain = machine.zeroed_buffer::<u32>("plain", 4).unwrap();
    for (tile, expected) in [
        (
            plain.clone(),
            "buffer \"plain\", which has none; take the tile from the buffer that `Buffer::partition`",
        ),
        (owned_by(&machine, Cpu).tile(..0), "an empty tile of buffer \"pair\""),
        (owned_by(&another, Cpu), "buffer \"pair\", which is of another machine"),
    ] {
        let (mut graph, start) = Builder::<()>::on(&machine);
        graph.on_tiles("hinted", &start, plain.read()).cpu(|(), _| ()).prefer(&tile).add();
        let error = graph.build(start).unwrap_err();
        let message = error.to_string();
        assert!(matches!(error, Error::IllFormed { .. }), "{message}");
        assert!(message.contains("hinted") && message.contains(expected), "{message}");
    }
    let message = plain.partition(Partition::Cyclic(0)).unwrap_err().to_string();
    assert!(
        message.contains("buffer \"plain\"[0..4] must give each owner at least one element"),
        "{message}"
    );
}
