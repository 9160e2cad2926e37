//! The checker, on several devices that share a run.

use std::cell::RefCell;
use std::fs;
use std::time::Duration;

use taskfront::{RunOptions, Source};
use taskfront_check::{Check, Finished, Verdict};

use crate::gpu::shared::owners;
use crate::recursion::{cut_offs, indexed, large};
use crate::support::{run, sized, taskfront};

fn on_three<'a>(source: Source) -> Check<'a> {
    Check::new(source).unwrap().devices(3).lanes(4).seed(11).schedules(sized(2, 48))
}

fn has_spread(run: &Finished) -> bool {
    run.report.devices.iter().filter(|device| device.tasks > 0).count() > 1
}

#[test]
fn lending_is_race_free_and_exact_with_cut_offs_and_blocks() {
    let expected = cut_offs::score(4, cut_offs::SEED, -999, 999);
    let tasks = RefCell::new(Vec::new());
    let is_exact = |run: &Finished| {
        tasks.borrow_mut().push((run.report.tasks, has_spread(run)));
        run.values::<i32>().unwrap() == [expected]
    };
    for _ in 0..2 {
        let findings = on_three(cut_offs::game()).expect(is_exact).run("play", [4, cut_offs::SEED]).unwrap();
        assert_eq!(findings.verdict(), Verdict::RaceFree, "{findings}");
    }
    let tasks = tasks.take();
    let (first, again) = tasks.split_at(tasks.len() / 2);
    assert!(first == again && first.iter().any(|&(_, has_spread)| has_spread), "{tasks:?}");

    let findings = on_three(large::source(36)).schedules(sized(1, 12)).run("root", 4).unwrap();
    assert_eq!(findings.verdict(), Verdict::RaceFree, "{findings}");
}

/// With the first seeds, a device runs out of room for records while another asks it for tasks.
#[test]
fn devices_that_share_an_indexed_output_each_get_the_room_that_they_need() {
    let findings = on_three(indexed::source())
        .seed(14)
        .options(&RunOptions::default().timeout(Duration::from_secs(600)))
        .expect(|run| run.values::<[u32; 2]>().unwrap()[0][1] == 4950)
        .run("root", 100)
        .unwrap();
    assert_eq!(findings.verdict(), Verdict::RaceFree, "{findings}");
}

#[test]
fn remote_calls_are_race_free_and_exact() {
    let links = owners::links(40);
    for scheme in ["blocks", "cyclic 2"] {
        let is_exact = |run: &Finished| {
            let found =
                (run.values().unwrap()[0], run.buffer("visits").unwrap(), run.buffer("ends").unwrap());
            found == owners::walk_serially(&links, 3) && has_spread(run)
        };
        let check = on_three(owners::hops(scheme))
            .bind("links", &links)
            .bind("visits", &[0; 40])
            .bind("ends", &[0; 40]);
        let findings = check.expect(is_exact).run("all", 3).unwrap();
        assert_eq!(findings.verdict(), Verdict::RaceFree, "{findings}");
    }
}

fn counting(tag: &str, affinity: &str) -> String {
    format!(
        "{tag}\n@group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
        /// @task\n{affinity}\nfn count(cell: u32) {{ atomicAdd(&counts[cell], 1); }}
        /// @range\nfn each(i: u32) {{ spawn_count(i % 6); }}"
    )
}

#[test]
fn atomics_that_one_device_keeps_apart_race_between_two() {
    let check = |tag, affinity, devices| {
        let check = on_three(Source::new("count.wgsl", counting(tag, affinity))).devices(devices);
        check.bind("counts", &[0; 6]).run_range("each", (), 60).unwrap()
    };
    assert_eq!(check("", "", 1).verdict(), Verdict::RaceFree);
    let findings = check("", "", 2);
    assert!(
        findings.verdict() == Verdict::Race && findings.faults[0].lines == ["count.wgsl:5"; 2],
        "{findings}"
    );
    assert!(findings.to_string().contains("a race between devices on word"), "{findings}");

    assert_eq!(check("/// @cache", "", 2).verdict(), Verdict::RaceFree);
    assert_eq!(check("/// @partition cyclic", "/// @affinity counts[cell]", 2).verdict(), Verdict::RaceFree);
    let findings = check("/// @partition cyclic", "", 2);
    assert!(
        findings.verdict() == Verdict::WrongResult && findings.faults[0].lines == ["count.wgsl:5"],
        "{findings}"
    );
}

#[test]
fn the_command_takes_a_number_of_devices() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("count.wgsl"), counting("", "")).unwrap();
    let check = |devices: u32| {
        run(taskfront(&format!(
            "check count.wgsl --task each --count 12 --zero counts=24 --schedules 1 --devices {devices}"
        ))
        .current_dir(&folder))
    };
    assert_eq!(check(1).code, Some(0));
    assert!(check(2).code == Some(1) && check(2).stdout.contains("a race between devices"));
}
