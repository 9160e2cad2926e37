//! The governor's hold on a run. How closely it keeps a share is for the benchmark.

use std::{
    io,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use taskfront::{
    RunOptions, Trace,
    team::{Governor, Team},
};
use taskfront_kernels::{Problem, nqueens::Queens};

use crate::support::{executor, run, taskfront};

#[test]
fn workers_are_parked_for_a_share_and_for_a_ceiling_and_not_otherwise() {
    let (executor, queens) = (executor(2), Queens::new(13).unwrap());
    let hot = Governor::default().ceiling(70.0, || Ok(90.0));
    let cool = Governor::default().ceiling(70.0, || Ok(50.0));
    for (governor, parks) in [(Governor::default().share(0.5), true), (hot, true), (cool, false)] {
        let (team, trace) =
            (Team::new(queens.source()).unwrap().cpu(&executor).governor(governor), Trace::new());
        // The first may end before the debt has grown.
        let is_parked = (0..if parks { 20 } else { 1 }).any(|_| {
            assert_eq!(queens.on_team(&team, &RunOptions::default().trace(&trace)).unwrap().value, 73_712);
            trace.events().iter().any(|event| event.name == "parked")
        });
        assert_eq!(is_parked, parks);
    }
}

#[test]
fn a_probe_that_fails_stops_the_run_and_loses_nothing() {
    let (folder, executor, queens) = (tempfile::tempdir().unwrap(), executor(1), Queens::new(13).unwrap());
    let (file, readings) = (folder.path().join("run"), AtomicU32::new(0));
    let probe = move || {
        if readings.fetch_add(1, Relaxed) == 0 { Ok(0.0) } else { Err(io::Error::other("unplugged")) }
    };
    let (team, options) = (Team::new(queens.source()).unwrap().cpu(&executor), RunOptions::default());
    let governed =
        team.clone().checkpoint(&file).governor(Governor::default().share(0.01).ceiling(1.0, probe));
    assert!(queens.on_team(&governed, &options).unwrap_err().to_string().contains("probe failed: unplugged"));
    let report = queens.on_team(&team.clone().resume(&file), &options).unwrap();
    assert!(report.value == 73_712 && report.resumed_tasks > 0, "{report:?}");

    let error = queens.on_team(&team.governor(Governor::default().share(0.0)), &options).unwrap_err();
    assert!(error.to_string().contains("share is from 0.01 to 1"));
    run(&mut taskfront("uts --share 50")).assert_failed(2, "expected 1% to 100%");
}
