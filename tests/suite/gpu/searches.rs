//! `bfs`, `sssp`, `components` and `knapsack` under each policy and layer.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use taskfront::{Program, RunOptions};
use taskfront_kernels::graphs::{Components, Distances, Graph, Labels, Metric, Paths};
use taskfront_kernels::{Error, Problem};

use crate::samples::{Arcs, Items};
use crate::support::{GPU, executor, variants, variants_that_write};

/// For each variant: those of `bfs`, `sssp` and `components`.
static PROGRAMS: LazyLock<Vec<[Program; 3]>> = LazyLock::new(|| {
    let [plain, weighted] = [false, true].map(|is_weighted| Arcs::random(0, 2).graph(is_weighted));
    let paths = |graph| Paths::new(graph, 0).source();
    let sources = [paths(plain.clone()), paths(weighted), Components::new(plain).source()];
    variants_that_write()
        .into_iter()
        .map(|variant| sources.clone().map(|source| GPU.compile_with(source, variant).unwrap()))
        .collect()
});

fn distances(graph: Arc<Graph>, options: &RunOptions) -> impl Iterator<Item = Distances> {
    let (place, paths) = (usize::from(graph.is_weighted()), Paths::new(graph, 0));
    let on_cpu = paths.in_rust(&executor(2), options).unwrap().unwrap().value;
    PROGRAMS.iter().map(move |programs| paths.run(&programs[place], options).unwrap().value).chain([on_cpu])
}

fn labels(graph: Arc<Graph>, options: &RunOptions) -> impl Iterator<Item = Labels> {
    let components = Components::new(graph);
    let on_cpu = components.in_rust(&executor(2), options).unwrap().unwrap().value;
    PROGRAMS.iter().map(move |programs| components.run(&programs[2], options).unwrap().value).chain([on_cpu])
}

#[test]
fn seeded_graphs_agree_with_plain_methods() {
    let chain = Arcs {
        vertices: 700,
        ends: (1..700).rev().map(|end| [end - 1, end]).collect(),
        weights: vec![0; 699],
    };
    let random = (0..9).map(|seed| Arcs::random(seed, [2, 6000, 1000][seed as usize / 3]));
    for (number, arcs) in (0..).zip(random.chain([chain])) {
        let workgroups = 1 + number % 3;
        let options = RunOptions::default()
            .workgroups(workgroups)
            .queue_memory((number < 6).then_some(u64::from(workgroups) << 15));
        for is_weighted in [false, true] {
            let expected = arcs.distances(is_weighted);
            assert!(
                distances(arcs.graph(is_weighted), &options).all(|found| found.of == expected),
                "{number}"
            );
        }
        let (expected, options) = (arcs.labels(), options.queue_memory(None));
        assert!(labels(arcs.graph(false), &options).all(|found| found.0 == expected), "{number}");
    }
    let far = Graph::new(3, &[[0, 1], [1, 2]], Some(&[u32::MAX - 1, 2])).unwrap();
    let overflow = Paths::new(Arc::new(far), 0).run(&PROGRAMS[0][1], &RunOptions::default());
    assert!(matches!(overflow, Err(Error::DistanceOverflow { arc: [1, 2], .. })));
}

mod corpus {
    use super::*;

    #[test]
    #[ignore = "needs TASKFRONT_CORPUS"]
    fn public_graphs_have_their_known_answers() {
        let (folder, options) = (
            PathBuf::from(std::env::var_os("TASKFRONT_CORPUS").unwrap()).join("graphs"),
            RunOptions::default(),
        );
        let table = std::fs::read_to_string(folder.join("answers.tsv")).unwrap();
        let rows: Vec<Vec<_>> = table.lines().map(|row| row.split('\t').collect()).collect();
        assert!(rows.len() > 7);
        for row in &rows[1..] {
            let known = |column: &str| {
                row[rows[0].iter().position(|&name| name == column).unwrap()].parse::<u64>().ok()
            };
            let read = |metric| {
                Arc::new(Graph::read(row[0], File::open(folder.join(row[0])).unwrap(), metric).unwrap())
            };
            let graph = read(Metric::Hops);
            assert_eq!(
                [graph.vertices().into(), graph.edges().into(), graph.id(0).to_string().parse().unwrap()]
                    .map(Some),
                ["vertices", "edges", "source"].map(known)
            );
            for sizes in labels(graph, &options).map(|labels| labels.sizes()) {
                let found = [Some(sizes.len() as u64), sizes.into_iter().max().map(u64::from)];
                assert_eq!(found, ["weak_components", "largest_component"].map(known), "{}", row[0]);
            }
            let searches = [
                (Metric::Hops, ["bfs_reached", "bfs_max_depth", "bfs_sum_depth"].map(known)),
                (Metric::Weights, ["sssp_reached", "sssp_max", "sssp_sum"].map(known)),
            ];
            for (metric, expected) in searches.into_iter().filter(|(_, expected)| expected[0].is_some()) {
                for found in distances(read(metric), &options) {
                    let reached = || found.reached().map(u64::from);
                    assert_eq!(
                        [Some(reached().count() as u64), reached().max(), Some(reached().sum())],
                        expected,
                        "{}",
                        row[0]
                    );
                }
            }
        }
    }
}

#[test]
fn seeded_knapsacks_agree_with_dynamic_programming() {
    let options = RunOptions::default();
    for variant in variants(GPU.adapter()) {
        let (endless, timeout) = (Items::endless(), options.clone().timeout(Duration::from_millis(100)));
        let program = GPU.compile_with(endless.knapsack().source(), variant).unwrap();
        let packing = endless.knapsack().run(&program, &timeout).unwrap().value;
        assert!(matches!(packing.doubt, Some(Error::Runtime(taskfront::Error::TimedOut(_)))));
        assert_eq!(endless.value_of(&packing.items), packing.value);
        for seed in 0..40 {
            let items = Items::random(seed, seed as usize % 27);
            let (optimum, options) = (items.optimum(), options.clone().workgroups(1 + seed as u32 % 3));
            for (items, optimum) in
                [(items.scaled(3_000_000, 3_333_333), optimum * 3_000_000), (items, optimum)]
            {
                items.assert_best(&items.knapsack().run(&program, &options).unwrap().value, optimum);
            }
        }
    }
}

#[test]
fn a_knapsack_with_hundreds_of_undecided_items_takes_the_largest_arguments() {
    // The greedy packing of a subset sum with no light items leaves a gap, and so settles nothing.
    let (mut items, options) = (Items::random(3, 600), RunOptions::default());
    items
        .items
        .iter_mut()
        .for_each(|item| (item.profit, item.weight) = (item.weight % 50 + 100, item.weight % 50 + 100));
    items.capacity = 30_001;
    let knapsack = items.knapsack();
    assert_eq!(knapsack.root().len(), 32);
    items.assert_best(
        &knapsack.run(&GPU.compile(knapsack.source()).unwrap(), &options).unwrap().value,
        items.optimum(),
    );
}
