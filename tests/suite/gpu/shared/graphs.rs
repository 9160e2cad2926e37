//! `bfs`, `sssp` and `components` on a graph that is split among ranks, which here are threads, and among devices.

use std::io::Cursor;

use taskfront::run::Cluster;
use taskfront::{Program, Report, RunOptions};
use taskfront_files::graph::{AnyGraph, AnyPart, Metric, Reader};
use taskfront_kernels::graphs::partitioned::{
    Partitioned, PartitionedComponents, PartitionedGraph, PartitionedPaths,
};
use taskfront_kernels::graphs::{Paths, UNREACHED};
use taskfront_kernels::{Error, Problem, Result};

use super::{ALL, Job, Machine, ON_CPUS, relay};
use crate::samples::Arcs;
use crate::support::{on_cpu, sized};

fn reader(metric: Metric) -> Reader<'static> {
    Reader { name: "g", metric, columns: &[], is_named: false }
}

fn part(text: &str, metric: Metric, cluster: &Cluster) -> AnyPart {
    reader(metric).read_part(&mut Cursor::new(text), false, &|offsets| cluster.rows(offsets)).unwrap()
}

fn graph(text: &str, metric: Metric, cluster: &Cluster) -> Result<PartitionedGraph> {
    let AnyPart::Whole(part) = part(text, metric, cluster) else { panic!("a weight is a fraction") };
    PartitionedGraph::new(part, Some(cluster))
}

#[derive(Clone, Copy, Debug)]
enum Workload {
    Bfs,
    Sssp,
    Components,
}

impl Workload {
    const ALL: [Self; 3] = [Self::Bfs, Self::Sssp, Self::Components];

    fn compile(self, machine: Machine) -> Job {
        let name = format!("{self:?}-partitioned").to_lowercase();
        machine.compile(&taskfront_kernels::programs().iter().find(|(other, _)| *other == name).unwrap().1)
    }

    /// The result for each vertex.
    fn run(
        self,
        text: &str,
        program: &Program,
        cluster: &Cluster,
        options: &RunOptions,
    ) -> Result<Report<Vec<u32>>> {
        let graph = graph(text, if let Self::Sssp = self { Metric::Weights } else { Metric::Hops }, cluster)?;
        Ok(match self {
            Self::Components => {
                PartitionedComponents::new(graph).run(program, options)?.map(|labels| labels.0)
            }
            _ => PartitionedPaths::new(graph, 0).run(program, options)?.map(|distances| distances.of),
        })
    }

    /// Each rank's result of a `job` that was compiled for it.
    fn on_each_rank(self, job: &Job, text: &str) -> Vec<Result<Report<Vec<u32>>>> {
        job.on_each_rank(|program, cluster, options| self.run(text, program, cluster, &options))
    }

    fn expected(self, arcs: &Arcs) -> Vec<u32> {
        match self {
            Self::Bfs => arcs.distances(false),
            Self::Sssp => arcs.distances(true),
            Self::Components => arcs.labels(),
        }
    }
}

/// With no arcs, with fewer vertices than ranks, with every arc in one row, and too deep for a bucket to each level.
fn odd_graphs() -> [Arcs; 5] {
    let arcs = |vertices, ends: Vec<[u32; 2]>| Arcs {
        vertices,
        weights: (1..=ends.len() as u32).map(|arc| arc % 7).collect(),
        ends,
    };
    let rungs =
        (0..2600).flat_map(|vertex| [[vertex, vertex + 1], [vertex, vertex + 2], [vertex + 2, vertex]]);
    [
        arcs(1, vec![]),
        arcs(5, vec![[3, 3]]),
        arcs(2, vec![[0, 1], [0, 1], [1, 0]]),
        arcs(300, (1..299).map(|leaf| [0, leaf]).collect()),
        arcs(2602, rungs.collect()),
    ]
}

#[test]
fn seeded_and_odd_graphs_are_exact_on_every_rank() {
    for (seed, machine) in (0..).zip(ALL).filter(|&(_, machine)| machine != Machine::TwoGpus) {
        let jobs = Workload::ALL.map(|workload| workload.compile(machine));
        let random = (seed..seed + sized(3, 12)).map(|seed| Arcs::random(seed, sized(600, 6000)));
        for (number, arcs) in random.chain(odd_graphs()).enumerate() {
            let text = &arcs.dimacs();
            let edges =
                jobs[0].on_each_rank(|_, cluster, _| graph(text, Metric::Hops, cluster).unwrap().edges());
            assert!(edges.iter().all(|&edges| edges == arcs.graph(false).edges()), "{edges:?}");
            for (workload, job) in Workload::ALL.into_iter().zip(&jobs) {
                // A file with no arcs has no weights, so its search is `bfs`.
                let job = if arcs.ends.is_empty()
                    && let Workload::Sssp = workload
                {
                    &jobs[0]
                } else {
                    job
                };
                let expected = workload.expected(&arcs);
                for report in workload.on_each_rank(job, text) {
                    assert!(
                        report.unwrap().value == expected,
                        "{workload:?} of graph {number} on {machine:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn fractional_distances_have_dijkstras_bits() {
    let mut text = Arcs::random(1, 800).edge_list().replace('\n', ".37\n");
    text += "0 1 1e-3\n";
    let Ok(AnyGraph::Fractional(whole)) =
        AnyGraph::of_file(reader(Metric::Weights).read(text.as_bytes()).unwrap())
    else {
        panic!("the weights are whole")
    };
    let (expected, _) = Paths::new(whole.into(), 0).serially(&RunOptions::default()).unwrap();
    Workload::Sssp.compile(Machine::Ranks(3)).on_each_rank(|_, cluster, options| {
        let AnyPart::Fractional(part) = part(&text, Metric::Weights, cluster) else {
            panic!("the weights are whole")
        };
        let paths = PartitionedPaths::new(PartitionedGraph::new(part, Some(cluster)).unwrap(), 0);
        let report = paths.run(&on_cpu(paths.source(), 1), &options).unwrap();
        assert!(report.value.of == expected.of && expected.reached().count() > 100);
    });
}

#[test]
fn every_rank_names_the_first_arc_that_overflows() {
    let far = "0 1 4000000000\n0 2 4000000000\n1 4 300000000\n1 5 1\n2 3 300000000\n2 5 2\n";
    for job in [1, 3].map(|ranks| Workload::Sssp.compile(Machine::Ranks(ranks))) {
        let search = |more: &str| Workload::Sssp.on_each_rank(&job, &format!("{far}{more}"));
        for (more, first) in [("", [1, 4]), ("5 4 1\n", [2, 3])] {
            for ended in search(more) {
                assert!(
                    matches!(ended, Err(Error::DistanceOverflow { arc, .. }) if arc == first),
                    "{ended:?}"
                );
            }
        }
        assert!(
            search("5 4 1\n4 3 294967292\n").into_iter().all(|near| near.unwrap().value[3] == UNREACHED - 1)
        );
    }
}

#[test]
fn ranks_that_have_read_different_files_all_fail() {
    let errors = Workload::Bfs.compile(Machine::Ranks(3)).on_each_rank(|_, cluster, _| {
        let text = if cluster.rank() == 1 { "0 1\n1 0\n2 0\n" } else { "0 1\n1 2\n2 0\n" };
        graph(text, Metric::Hops, cluster).unwrap_err().to_string()
    });
    assert!(errors.iter().all(|error| error.contains("different graphs")), "{errors:?}");
}

/// The graph has few levels, so `bfs` is interrupted while its caches hold vertices that have not been sent. Its answer takes several runs to gather.
#[test]
fn a_run_that_is_interrupted_again_and_again_resumes_on_other_numbers_of_ranks() {
    let arcs = Arcs::random(3, 160_000);
    for workload in Workload::ALL {
        let (text, expected) = (arcs.dimacs(), workload.expected(&arcs));
        let run = |program: &Program, cluster: &Cluster, options: &RunOptions| {
            workload.run(&text, program, cluster, options).map_err(|error| match error {
                Error::Runtime(error) => error,
                other => panic!("{other}"),
            })
        };
        let jobs = [1, 2, 0, 3].map(|place| workload.compile(ON_CPUS[place]));
        assert!(
            relay(&jobs, sized(10, 30), run).iter().all(|report| report.value == expected),
            "{workload:?}"
        );
    }
}

#[test]
fn a_checkpoint_is_refused_if_one_ranks_arcs_have_changed() {
    let (folder, job) = (tempfile::tempdir().unwrap(), Workload::Bfs.compile(Machine::Ranks(2)));
    let file = &folder.path().join("run");
    job.on_each_rank(|program, cluster, options| {
        let run = |text, options: RunOptions| Workload::Bfs.run(text, program, cluster, &options);
        run("0 1\n1 2\n2 3\n3 0\n", options.clone().checkpoint(file)).unwrap();
        let refused = run("0 1\n1 2\n2 3\n3 1\n", options.resume(file)).unwrap_err();
        assert!(refused.to_string().contains("with other arguments, data or bounds"), "{refused}");
    });
}
