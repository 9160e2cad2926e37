//! One search on several ranks, which here are threads.

use std::{thread, time::Duration};

use taskfront::{
    Error, RunOptions, Source, include_wgsl,
    team::{Cluster, Team},
};
use taskfront_kernels::{
    Problem,
    knapsack::{Item, Knapsack},
    nqueens::Queens,
    uts::{GpuSearch, Published, Search},
};

use super::cancelled_after;
use crate::{
    ladder::{Ladder, assert_ladder},
    support::{cases, executor},
};

/// What `work` gives on each rank, with a team of one thread.
fn on_ranks<T: Send>(ranks: u32, source: &Source, work: impl Fn(u32, Team) -> T + Sync) -> Vec<T> {
    let clusters = Cluster::of_threads(ranks);
    thread::scope(|scope| {
        let on_rank = |cluster: &Cluster| {
            work(cluster.rank(), Team::new(source.clone()).unwrap().cpu(&executor(1)).cluster(cluster))
        };
        let threads = Vec::from_iter(clusters.iter().map(|cluster| scope.spawn(move || on_rank(cluster))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn every_rank_gets_each_reference_trees_counts_though_snapshots_cut_across_the_stealing() {
    for ranks in [2, 5] {
        on_ranks(ranks, &GpuSearch::source(), |_, team| {
            let (team, mut by_others) = (team.checkpoint_every(Duration::from_millis(3)), 0);
            for case in cases().iter().skip(ranks as usize % 2).step_by(2) {
                let report = Search::from(case.tree()).on_team(&team, &RunOptions::default()).unwrap();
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
    on_ranks(3, &include_wgsl!("../ladder.wgsl"), |_, team| {
        let climb = team.task::<[u32; 3], ()>("climb").unwrap();
        assert_ladder(&climb.run([1000, 1000, 0]).cpu_form(&Ladder).wait().unwrap(), 1000);
    });

    let mut random = fastrand::Rng::with_seed(3);
    let items = (0..55).map(|_| random.u32(1..10_000)).map(|weight| Item { profit: weight + 1000, weight });
    let (knapsack, options) = (Knapsack::new(items.collect(), 140_000).unwrap(), RunOptions::default());
    let values =
        on_ranks(3, &knapsack.source(), |_, team| knapsack.on_team(&team, &options).unwrap().value.value);
    assert_eq!(values, [knapsack.serially(&options).unwrap().0.value; 3]);
}

#[test]
fn any_rank_can_cancel_and_other_ranks_resume() {
    let folder = tempfile::tempdir().unwrap();
    let (file, Published { tree, counts, .. }) =
        (&folder.path().join("run"), Published::named("T1L").unwrap());
    let (search, source) = (Search::from(*tree), GpuSearch::source());
    on_ranks(4, &source, |rank, team| {
        let options = if rank == 2 { cancelled_after(100_000) } else { RunOptions::default() };
        let error = search.on_team(&team.checkpoint(file), &options).unwrap_err();
        assert!(matches!(error, taskfront_kernels::Error::Runtime(Error::Cancelled)), "{error}");
    });
    let reports =
        on_ranks(3, &source, |_, team| search.on_team(&team.resume(file), &RunOptions::default()).unwrap());
    assert!(reports[2].value == *counts && reports[2].resumed_tasks > 100_000, "{:?}", reports[2]);
}

#[test]
fn one_ranks_error_is_every_ranks_and_the_cluster_goes_on() {
    on_ranks(3, &Queens::new(1).unwrap().source(), |rank, team| {
        let count =
            |n, options: &RunOptions| Queens::new(n).unwrap().on_team(&team, options).map(|own| own.value);
        let options = RunOptions::default();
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
    let (queens, executor) = (Queens::new(6).unwrap(), &executor(1));
    for absent in [0, 2] {
        let mut clusters = Cluster::of_threads(3);
        clusters.remove(absent);
        thread::scope(|scope| {
            for cluster in clusters {
                scope.spawn(move || {
                    let team = Team::new(queens.source()).unwrap().cpu(executor).cluster(&cluster);
                    let error = queens.on_team(&team, &RunOptions::default()).unwrap_err();
                    assert_eq!(error.to_string(), format!("rank {absent}: it left before this run"));
                });
            }
        });
    }
}
