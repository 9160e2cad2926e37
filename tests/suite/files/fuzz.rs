//! The graph, knapsack, buffer, program and litmus readers on seeded mutations of sound files. `TASKFRONT_FUZZ=N` tries N of each.

use std::panic::catch_unwind;
use std::sync::Arc;
use std::time::Duration;

use mutatis::{Session, mutators};
use taskfront::RunOptions;
use taskfront_check::Model;
use taskfront_check::litmus::Test;
use taskfront_kernels::graphs::{Components, Graph, Metric, Paths};
use taskfront_kernels::knapsack::Knapsack;
use taskfront_kernels::{Error, Problem};

use taskfront_shaders::{Layer, Policy, Program, Quirks, Source, SpirvOptions, Target, Worker};

use super::{graph_parts, graphs, knapsacks, numbers};
use crate::support::sized;

/// What a mutation can put in, besides a seed's own words and any single byte.
const WORDS: &str = "0 1 -1 2 7 64 999999999 1000000000 2147483648 4294967294 4294967296 18446744073709551615 \
    18446744073709551616 1e400 0.5 nan , ; \" # % c p a e weight source pattern symmetric \u{feff} \u{e9} \0 \
    { } ( ) [ ] = * & /\\ \\/ ~ : if else while do int exists // /* P0 P9 - + ! == . \n \r \t";

/// `seed` with a few of its words replaced, added, removed or swapped.
fn mutated(seed: &[u8], session: &mut Session, times: u64) -> Vec<u8> {
    let bytes: Vec<u8> = (0..=255).step_by(5).collect();
    let mut words: Vec<_> =
        seed.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()).collect();
    let mut numbers: Vec<usize> = (0..words.len()).collect();
    words.extend(WORDS.split(' ').map(str::as_bytes).chain(bytes.chunks(1)));
    let mut mutator = mutators::vec(mutators::mrange(0..=words.len() - 1));
    (0..times).for_each(|_| session.mutate_with(&mut mutator, &mut numbers).unwrap());
    numbers.into_iter().flat_map(|number| words[number]).copied().collect()
}

/// `read` says whether it has taken the file. It must not panic, and must take some files and refuse others.
fn fuzz(seeds: &[Vec<u8>], read: fn(&[u8]) -> bool) {
    let count = std::env::var("TASKFRONT_FUZZ").map_or(sized(500, 3000), |count| count.parse().unwrap());
    let (mut session, mut taken) = (Session::new().seed(count), 0);
    for (number, seed) in (0..count).zip(seeds.iter().cycle()) {
        let bytes = mutated(seed, &mut session, 1 + number / seeds.len() as u64 % 3);
        taken += u64::from(
            catch_unwind(|| read(&bytes)).unwrap_or_else(|_| panic!("on b\"{}\"", bytes.escape_ascii())),
        );
    }
    assert!((count / 100..count).contains(&taken), "{taken} of {count}");
}

#[track_caller]
fn taken<T>(result: Result<T, Error>) -> Option<T> {
    result
        .inspect_err(|error| {
            assert!(
                matches!(error, Error::Input(message) if message.to_string().contains("file.txt")),
                "{error}"
            )
        })
        .ok()
}

#[test]
fn graphs() {
    let headed = graphs::LIST.replace("# four vertices", "to from weight");
    let seeds: Vec<_> = [graphs::MATRIX, graphs::DIMACS, graphs::LIST, &headed, "ann bob 2\nbob cy 3\n"]
        .into_iter()
        .flat_map(graphs::as_people_save)
        .collect();
    fuzz(&seeds, |bytes| {
        let [hops, weights] = [Metric::Hops, Metric::Weights]
            .map(|metric| taken(Graph::read("file.txt", bytes, metric).map_err(Error::from)));
        graph_parts::assert_parts_make_the_whole(bytes, Metric::Weights, bytes.len() % 2 == 0);
        let Some(graph) = weights.map(Arc::new) else { return false };
        let hops = hops.expect("hops ask less of a file than weights do");
        assert_eq!((hops.vertices(), hops.edges()), (graph.vertices(), graph.edges()));
        let distances = Paths::new(graph.clone(), 0).serially(&RunOptions::default());
        assert!(matches!(distances, Ok(_) | Err(Error::DistanceOverflow { .. })));
        Components::new(graph).serially(&RunOptions::default()).is_ok()
    });
}

#[test]
fn knapsacks() {
    let seeds = [
        knapsacks::THREE,
        "5 1999999999\n1000000000 1\n1 1000000000\n999999999 999999999\n7 0\n5 1000000000\n",
    ];
    fuzz(&seeds.into_iter().flat_map(graphs::as_people_save).collect::<Vec<_>>(), |bytes| {
        let options = RunOptions::default().timeout(Duration::from_secs(1));
        let file = taskfront_files::knapsack::read("file.txt", bytes, &[]);
        taken(file.map_err(Error::from).and_then(|file| Knapsack::of_file(&file)))
            .map(|knapsack| knapsack.serially(&options).unwrap())
            .is_some()
    });
}

#[test]
fn buffers() {
    let seeds = ["1 2\n-3 4\n", "y x\n1 2\n-3 4\n"].into_iter().flat_map(graphs::as_people_save);
    fuzz(&seeds.collect::<Vec<_>>(), |bytes| numbers::load("array<Point>", bytes, "").is_ok());
}

/// A panic in the compiler would come back as an error, which says so.
#[test]
fn programs() {
    let seeds = [
        include_str!("../gpu/ordinary.wgsl"),
        include_str!("../gpu/forest.wgsl"),
        include_str!("../gpu/tour.wgsl"),
    ];
    fuzz(&seeds.map(Vec::from), |bytes| {
        let source = Source::new("file.wgsl", String::from_utf8_lossy(bytes).into_owned());
        let Ok(program) = Program::parse(source)
            .inspect_err(|error| assert!(!error.to_string().contains("compiler failed"), "{error}"))
        else {
            return false;
        };
        let (worker, quirks) = (Worker::Subgroup { per_group: 2 }, Quirks::of_driver("llvmpipe", ""));
        let mut shader = program
            .compose(&Target { policy: Policy::Indirect, layer: Layer::Scoped, worker, lanes: 8 })
            .unwrap();
        shader.fit_driver(quirks).unwrap();
        shader
            .to_spirv(&SpirvOptions { chains: true, robust_buffers: false, reconvergence: None, quirks })
            .is_ok()
    });
}

#[test]
fn litmus_tests() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/litmus")).unwrap();
    let mut seeds: Vec<_> = folder.map(|entry| std::fs::read(entry.unwrap().path()).unwrap()).collect();
    seeds.sort();
    fuzz(&seeds, |bytes| {
        Test::parse(&String::from_utf8_lossy(bytes)).and_then(|test| test.race(Model::Direct)).is_ok()
    });
}
