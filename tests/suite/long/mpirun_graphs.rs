//! `bfs`, `sssp` and `components` under `mpirun`, beside one process.

use std::fs;
use std::time::Duration;

use serde_json::Value;

use super::mpirun::{Job, kill_a_rank};
use super::start_until_checkpoint;
use crate::samples::Arcs;
use crate::support::{Ran, run, sized, taskfront};

const ANSWER: [&str; 7] = ["vertices", "edges", "reached", "max", "sum", "components", "largest"];

fn job_with(files: &[(&str, &str)]) -> Job {
    let job = Job::new();
    files.iter().for_each(|(name, text)| fs::write(job.path(name), text).unwrap());
    job
}

fn alone(job: &Job, arguments: &str) -> Ran {
    run(taskfront(arguments).current_dir(job.path("")))
}

/// The fields that are the answer, the notices, and the file `out`, which is then removed.
fn result(job: &Job, ran: &Ran) -> ([Value; 7], Vec<String>, String) {
    let (json, written) = (ran.json(), fs::read_to_string(job.path("out")).unwrap());
    fs::remove_file(job.path("out")).unwrap();
    // Other notices are about the devices, and some of those come only on a slow machine.
    let is_about_input =
        |line: &&str| !["note: --", "software", "still compiling"].iter().any(|part| line.contains(part));
    let notes = ran.stderr.lines().filter(|line| line.starts_with("note: ")).filter(is_about_input);
    (ANSWER.map(|field| json[field].clone()), notes.map(String::from).collect(), written)
}

#[test]
fn ranks_and_devices_print_and_write_what_one_process_does() {
    let (hubs, named) = (Arcs::random(4, 2000).edge_list(), "from,to,km\nbob,ann,2\nAnn,cy,1.5\ncy,bob,4\n");
    let job = job_with(&[("hubs", &hubs), ("named", named), ("bare", "p sp 2 0\n")]);
    for (workload, ranks, device) in [
        ("bfs hubs", 2, "cpu"),
        ("sssp hubs --undirected --verify", 3, "cpu"),
        ("components hubs", 8, "cpu"),
        ("sssp named --source cy", 8, "cpu"),
        ("sssp bare --source 2", 3, "cpu"),
        ("bfs hubs --undirected", 1, "hybrid"),
        ("bfs hubs", 2, "gpu"),
    ] {
        let arguments = |device| format!("{workload} --device {device} --output out --json");
        let expected = result(&job, &alone(&job, &arguments("cpu")));
        let ran = run(&mut job.mpirun(ranks, &arguments(device)));
        assert_eq!((&ran.json()["ranks"], &ran.json()["device"]), (&ranks.into(), &device.into()));
        assert!(result(&job, &ran) == expected, "{workload}: {}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn ranks_fail_as_one_process_does() {
    let far = "1 2 4000000000\n2 4 294967294\n2 3 4000000000\n2 3 294967295\n";
    let job = job_with(&[("far", far), ("cut", "p sp 3 2\na 1 2 3\n")]);
    for arguments in ["sssp far", "bfs far --source 9", "components cut"] {
        let arguments = format!("{arguments} --device cpu");
        let (expected, ran) = (alone(&job, &arguments), run(&mut job.mpirun(3, &arguments)));
        assert!(
            ran.code == Some(2) && ran.stderr.starts_with(&expected.stderr),
            "{}{}",
            expected.stderr,
            ran.stderr
        );
    }
    alone(&job, "bfs far --device cpu --checkpoint whole --json").json();
    let refused = run(&mut job.mpirun(2, "bfs far --device cpu --resume whole"));
    assert!(refused.code == Some(2) && refused.stderr.contains("only in one process"), "{}", refused.stderr);
}

#[test]
fn a_job_that_is_killed_at_random_moments_resumes_exactly_on_other_numbers_of_ranks() {
    let (job, mut random) =
        (job_with(&[("band", &Arcs::band(2, 150_000).edge_list())]), fastrand::Rng::with_seed(5));
    let mut interrupted = 0;
    for workload in ["bfs", "sssp", "components"] {
        let (arguments, file) =
            (format!("{workload} band --device cpu -T 1 --output out --json"), job.path(workload));
        let expected = result(&job, &alone(&job, &arguments));
        for &(ranks, resuming_ranks) in
            sized(&[(1, 3), (3, 2)][..], &[(1, 3), (3, 2), (2, 8), (8, 1), (4, 3)])
        {
            let flags = format!("--checkpoint {workload} --checkpoint-every 2ms --share 2%");
            let child =
                start_until_checkpoint(&mut job.mpirun(ranks, &format!("{arguments} {flags}")), &file);
            std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
            let ended = kill_a_rank(child, random.usize(..ranks as usize));
            assert!(ended.code != Some(0) && ended.stdout.is_empty(), "{}{}", ended.stdout, ended.stderr);

            let resuming = format!("{arguments} --resume {workload}");
            for mut command in [job.mpirun(resuming_ranks, &resuming), taskfront(&resuming)] {
                let ran = run(command.current_dir(job.path("")));
                assert!(result(&job, &ran) == expected, "{workload} from {ranks} ranks: {}", ran.stdout);
                let json = ran.json();
                interrupted +=
                    u32::from(json["resumed_tasks"] != 0 && json["resumed_tasks"] != json["tasks"]);
            }
            fs::remove_file(&file).unwrap();
        }
    }
    assert!(interrupted > 0, "no run was killed half way");
}
