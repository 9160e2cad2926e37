//! One search on several ranks, which here are threads.

use std::thread;
use std::time::Duration;

use taskfront::run::Cluster;
use taskfront::{Error, Program, RunOptions, Source, include_wgsl};
use taskfront_kernels::Problem;
use taskfront_kernels::knapsack::{Item, Knapsack};
use taskfront_kernels::nqueens::Queens;
use taskfront_kernels::uts::{GpuSearch, Published, Search};

use super::cancelled_after;
use crate::ladder::assert_ladder;
use crate::support::{cases, on_cpu};

/// What `work` gives on each rank, with a program on one thread and options that have the rank's cluster.
fn on_ranks<T: Send>(
    ranks: u32,
    source: &Source,
    work: impl Fn(u32, Program, RunOptions) -> T + Sync,
) -> Vec<T> {
    let clusters = Cluster::of_threads(ranks);
    thread::scope(|scope| {
        let on_rank = |cluster: &Cluster| {
            work(cluster.rank(), on_cpu(source.clone(), 1), RunOptions::default().cluster(cluster))
        };
        let threads = Vec::from_iter(clusters.iter().map(|cluster| scope.spawn(move || on_rank(cluster))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn every_rank_gets_each_reference_trees_counts_though_snapshots_cut_across_the_stealing() {
    for ranks in [2, 5] {
        on_ranks(ranks, &GpuSearch::source(), |_, program, options| {
            let (options, mut by_others) = (options.checkpoint_every(Duration::from_millis(3)), 0);
            for case in cases().iter().skip(ranks as usize % 2).step_by(2) {
                let report = Search::from(case.tree()).run(&program, &options).unwrap();
                assert_eq!(report.value, case.counts, "{}", case.flags);
                assert_eq!(report.tasks, report.ranks.iter().map(|rank| rank.tasks()).sum::<u64>());
                by_others += report.tasks - report.ranks[0].tasks();
            }
            assert!(by_others > 0);
        });
    }
}

#[test]
fn kinds_buckets_outputs_and_bounds_cross_ranks() {
    on_ranks(3, &include_wgsl!("../ladder.wgsl"), |_, program, options| {
        let climb = program.task::<[u32; 3], ()>("climb").unwrap();
        assert_ladder(&climb.run([1000, 1000, 0]).options(&options).wait().unwrap(), 1000);
    });

    let mut random = fastrand::Rng::with_seed(3);
    let items = (0..55).map(|_| random.u32(1..10_000)).map(|weight| Item { profit: weight + 1000, weight });
    let knapsack = Knapsack::new(items.collect(), 140_000).unwrap();
    let values = on_ranks(3, &knapsack.source(), |_, program, options| {
        knapsack.run(&program, &options).unwrap().value.value
    });
    assert_eq!(values, [knapsack.serially(&RunOptions::default()).unwrap().0.value; 3]);
}

#[test]
fn any_rank_can_cancel_and_other_ranks_resume() {
    let folder = tempfile::tempdir().unwrap();
    let (file, Published { tree, counts, .. }) =
        (&folder.path().join("run"), Published::named("T1L").unwrap());
    let (search, source) = (Search::from(*tree), GpuSearch::source());
    on_ranks(4, &source, |rank, program, options| {
        let options = if rank == 2 { cancelled_after(100_000, options) } else { options };
        let error = search.run(&program, &options.checkpoint(file)).unwrap_err();
        assert!(matches!(error, taskfront_kernels::Error::Runtime(Error::Cancelled)), "{error}");
    });
    let reports =
        on_ranks(3, &source, |_, program, options| search.run(&program, &options.resume(file)).unwrap());
    assert!(reports[2].value == *counts && reports[2].resumed_tasks > 100_000, "{:?}", reports[2]);
}

#[test]
fn one_ranks_error_is_every_ranks_and_the_cluster_goes_on() {
    on_ranks(3, &Queens::new(1).unwrap().source(), |rank, program, options| {
        let count = |n, options: &RunOptions| {
            Queens::new(n).unwrap().run(&program, options).map(|report| report.value)
        };
        let stranger = count(if rank == 1 { 9 } else { 8 }, &options).unwrap_err();
        assert_eq!(stranger.to_string(), "rank 1: its run is of nqueens(9), not of nqueens(8)");
        let starved =
            count(14, &options.clone().memory_limit(if rank == 2 { 1 } else { 1 << 30 })).unwrap_err();
        assert!(starved.to_string().contains("memory limit of 1 B"), "{starved}");
        assert_eq!(count(10, &options).unwrap(), 724);
    });
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_says_so_under_mpirun() {
    use crate::support::{run, taskfront};
    run(taskfront("uts").env("OMPI_COMM_WORLD_SIZE", "4")).assert_failed(2, "this build has no MPI");
}

#[test]
fn a_rank_that_leaves_early_fails_the_others_runs() {
    let queens = Queens::new(6).unwrap();
    for absent in [0, 2] {
        let mut clusters = Cluster::of_threads(3);
        clusters.remove(absent);
        thread::scope(|scope| {
            for cluster in clusters {
                scope.spawn(move || {
                    let program = on_cpu(queens.source(), 1);
                    let error = queens.run(&program, &RunOptions::default().cluster(&cluster)).unwrap_err();
                    assert_eq!(error.to_string(), format!("rank {absent}: it left before this run"));
                });
            }
        });
    }
}
