//! The governor's hold on a run. How closely it keeps a share is for the benchmark.

use std::io;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use taskfront::RunOptions;
use taskfront::run::{Cancel, Governor, Trace};
use taskfront_kernels::Problem;
use taskfront_kernels::nqueens::Queens;

use crate::support::{on_cpu, run, taskfront};

#[test]
fn workers_are_parked_for_a_share_and_for_a_ceiling_and_not_otherwise() {
    let has_parked = |trace: &Trace| trace.events().iter().any(|event| event.name == "parked");
    for governor in [Governor::default().share(0.5), Governor::default().ceiling(70.0, || Ok(90.0))] {
        // The search is far longer than the debt takes to grow, on any machine.
        let (queens, trace, cancel) = (Queens::new(18).unwrap(), Trace::new(), Cancel::default());
        let options = RunOptions::default().governor(governor).trace(&trace).cancel(&cancel);
        let options = options.progress(move |_| {
            if has_parked(&trace) {
                cancel.cancel();
            }
        });
        assert_eq!(queens.run(&on_cpu(queens.source(), 2), &options).unwrap_err().to_string(), "cancelled");
    }
    let (queens, trace) = (Queens::new(13).unwrap(), Trace::new());
    let options =
        RunOptions::default().governor(Governor::default().ceiling(70.0, || Ok(50.0))).trace(&trace);
    assert_eq!(queens.run(&on_cpu(queens.source(), 2), &options).unwrap().value, 73_712);
    assert!(!has_parked(&trace));
}

#[test]
fn a_probe_that_fails_stops_the_run_and_loses_nothing() {
    let (folder, queens) = (tempfile::tempdir().unwrap(), Queens::new(13).unwrap());
    let (file, readings) = (folder.path().join("run"), AtomicU32::new(0));
    let probe = move || {
        if readings.fetch_add(1, Relaxed) == 0 { Ok(0.0) } else { Err(io::Error::other("unplugged")) }
    };
    let (program, options) = (on_cpu(queens.source(), 1), RunOptions::default());
    let governed =
        options.clone().checkpoint(&file).governor(Governor::default().share(0.01).ceiling(1.0, probe));
    assert!(queens.run(&program, &governed).unwrap_err().to_string().contains("probe failed: unplugged"));
    let report = queens.run(&program, &options.clone().resume(&file)).unwrap();
    assert!(report.value == 73_712 && report.resumed_tasks > 0, "{report:?}");

    let error = queens.run(&program, &options.governor(Governor::default().share(0.0))).unwrap_err();
    assert!(error.to_string().contains("share is from 0.01 to 1"));
    run(&mut taskfront("uts --share 50")).assert_failed(2, "expected 1% to 100%");
}
