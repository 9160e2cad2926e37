//! The binary under Open MPI's `mpirun`, over shared memory and loopback only.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use taskfront::RunOptions;
use taskfront::run::Cluster;
use taskfront_kernels::Problem;
use taskfront_kernels::nqueens::Queens;
use tempfile::TempDir;

use super::start_until_checkpoint;
use crate::recursion::cut_offs::{SEED, score};
use crate::support::{Ran, cases, on_cpu, published, run, sized, table};

const NOBODY: u32 = 65_534;

/// A folder with a copy of the binary, which anyone can use: `mpirun` refuses to run as root.
pub struct Job(TempDir);

impl Job {
    pub fn new() -> Self {
        Self::of(env!("CARGO_BIN_EXE_taskfront"))
    }

    /// With another `program` in the binary's place.
    fn of(program: impl AsRef<std::ffi::OsStr>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        // A file that this process had open for writing could not be run while another test was forking.
        assert!(
            Command::new("cp").arg(program).arg(folder.path().join("taskfront")).status().unwrap().success()
        );
        Self(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn mpirun(&self, ranks: u32, arguments: &str) -> Command {
        let mut command = Command::new("mpirun");
        let flags =
            "--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo";
        command
            .args(flags.split(' '))
            .args(["-n", &ranks.to_string(), "./taskfront"])
            .args(arguments.split(' '));
        command
            .current_dir(&self.0)
            .envs(["HOME", "TMPDIR", "XDG_RUNTIME_DIR"].map(|name| (name, self.0.path())));
        // SAFETY: `geteuid` has no preconditions.
        if unsafe { libc::geteuid() } == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

#[test]
fn one_two_three_and_eight_ranks_are_exact() {
    let (job, degenerate) = (Job::new(), table(include_str!("../../data/degenerate.tsv")));
    let named = published().into_iter().filter(|case| ["T1", "T3"].contains(&case.name));
    let lone = cases().into_iter().chain(degenerate).filter(|case| case.counts.leaves == 1);
    let mut lone = Vec::from_iter(lone);
    lone.sort_by_key(|case| case.counts.nodes);
    let (single, chain) = (lone.remove(0), lone.pop().unwrap());
    assert!(single.counts.nodes == 1 && chain.counts.nodes > 100);
    for case in named.chain([single, chain]) {
        for ranks in [1, 2, 3, 8] {
            let ran = run(&mut job.mpirun(ranks, &format!("uts {} --device cpu --json", case.flags)));
            assert_eq!((ran.counts(), &ran.json()["ranks"]), (case.counts, &ranks.into()), "{}", case.flags);
        }
    }
}

#[test]
fn recursive_programs_are_exact_and_one_with_an_atomic_buffer_is_refused_once() {
    let job = Job::new();
    fs::write(job.0.path().join("game.wgsl"), include_str!("../recursion/game.wgsl")).unwrap();
    for ranks in [2, 3, 8] {
        assert_eq!(run(&mut job.mpirun(ranks, "fib 36 --device cpu --json")).json()["result"], 14_930_352);
        assert_eq!(run(&mut job.mpirun(ranks, "sort 300000 --device cpu --json")).json()["ranks"], ranks);
        let json = run(&mut job.mpirun(
            ranks,
            &format!(
                "run game.wgsl --task play depth=9 seed={SEED} --device cpu --json --trace t{ranks}.svg"
            ),
        ))
        .json();
        assert_eq!(json["value"], score(9, SEED, -999, 999));
        assert!(fs::read_to_string(job.0.path().join(format!("t{ranks}.svg"))).unwrap().contains("rank 1: "));
    }
    let counting = "@group(0) @binding(0) var<storage, read_write> n: atomic<u32>;\n/// @task\nfn t() { atomicAdd(&n, 1); }";
    fs::write(job.0.path().join("t.wgsl"), counting).unwrap();
    let refused = run(&mut job.mpirun(2, "run t.wgsl --zero n=4 --device cpu"));
    assert!(
        refused.code == Some(2) && refused.stderr.matches("`n` has atomics").count() == 1,
        "{}",
        refused.stderr
    );
}

/// Each time one rank is killed at a random moment, which ends the job, and another number of ranks goes on.
#[test]
fn joins_and_partitioned_runs_outlive_many_kills() {
    let (job, mut random) = (Job::new(), fastrand::Rng::with_seed(1));
    let links = Vec::from_iter((0..20_000).map(|_| random.u32(..20_000)));
    fs::write(job.0.path().join("links.bin"), bytemuck::cast_slice(&links)).unwrap();
    fs::write(job.0.path().join("hops.wgsl"), include_str!("../gpu/shared/hops.wgsl")).unwrap();
    let hops = "run hops.wgsl --task all steps=40 --load links=links.bin --zero visits=80000 --zero ends=80000 --save visits=visits.bin";
    for (workload, field, file) in [("fib 45", "result", "fib"), (hops, "value", "hops")] {
        let (visits, path) = (job.0.path().join("visits.bin"), job.0.path().join(file));
        for turn in 0..sized(4, 20) {
            let flag = if turn == 0 { "--checkpoint" } else { "--resume" };
            let arguments =
                format!("{workload} --device cpu --share 10% --checkpoint-every 10ms {flag} {file}");
            let child = start_until_checkpoint(&mut job.mpirun([3, 2, 8, 1][turn % 4], &arguments), &path);
            std::thread::sleep(std::time::Duration::from_micros(random.u64(..40_000)));
            assert_ne!(kill_a_rank(child, turn).code, Some(0));
        }
        let resumed =
            run(&mut job.mpirun(2, &format!("{workload} --device cpu --json --resume {file}"))).json();
        let resumed_visits = fs::read(&visits).ok();
        let straight = run(&mut job.mpirun(1, &format!("{workload} --device cpu --json"))).json();
        assert!(
            !straight[field].is_null() && resumed[field] == straight[field] && resumed["resumed_tasks"] != 0,
            "{resumed}"
        );
        assert!(resumed_visits == fs::read(&visits).ok());
    }
}

/// Kills the rank of this `number`, counting round, of the job that `mpirun` has started.
pub fn kill_a_rank(mpirun: Child, number: usize) -> Ran {
    let ranks = fs::read_to_string(format!("/proc/{0}/task/{0}/children", mpirun.id())).unwrap();
    let rank = ranks.split_whitespace().cycle().nth(number).unwrap();
    // SAFETY: `kill` has no preconditions, and the number is that of a rank of this job.
    unsafe { libc::kill(rank.parse().unwrap(), libc::SIGKILL) };
    Ran::from(mpirun.wait_with_output().unwrap())
}

#[test]
fn a_killed_rank_ends_the_job_and_fewer_ranks_resume_it() {
    let job = Job::new();
    let mut command =
        job.mpirun(3, "uts T1L --device cpu --json --share 10% --checkpoint run --checkpoint-every 50ms");
    let child = start_until_checkpoint(&mut command, &job.0.path().join("run"));
    let ended = kill_a_rank(child, 1);
    assert!(ended.code != Some(0) && ended.stdout.is_empty(), "{}{}", ended.stdout, ended.stderr);

    let json = run(&mut job.mpirun(2, "uts T1L --device cpu --json --resume run")).json();
    assert!(json["nodes"] == 102_181_082 && json["resumed_tasks"] != 0, "{json}");
    assert!(json["workers"].as_array().unwrap().iter().all(|worker| worker["tasks"] != 0), "{json}");
}

/// Its outputs take several of MPI's messages.
#[test]
fn each_rank_can_use_a_gpu() {
    let job = Job::new();
    let wgsl = "/// @emit\nfn found(x: u32) {}\n/// @range\nfn t(path: u32, i: u32) {
        if path < 1u << 18 { spawn_t(4 * path + i, 4); } else { found(4 * path + i); } }";
    fs::write(job.0.path().join("t.wgsl"), wgsl).unwrap();
    let json = run(&mut job.mpirun(2, "run t.wgsl path=1 --count 4 --save found=found.bin --json")).json();
    let mut found =
        bytemuck::pod_collect_to_vec::<_, u32>(&fs::read(job.0.path().join("found.bin")).unwrap());
    found.sort_unstable();
    assert!(found.into_iter().eq(1 << 20..1 << 21) && json["workers"][1]["tasks"] != 0, "{json}");
}

/// The test runs itself again, as two ranks.
#[test]
fn clusters_work_at_once_and_end_in_any_order_on_any_thread() {
    if std::env::var_os("OMPI_COMM_WORLD_SIZE").is_none() {
        let ran = run(&mut Job::of(std::env::current_exe().unwrap()).mpirun(2, "clusters_work_at_once"));
        return assert!(
            ran.code == Some(0) && ran.stdout.contains("1 passed"),
            "{}{}",
            ran.stdout,
            ran.stderr
        );
    }
    let search = |cluster: Cluster, n: u32, times: u32| {
        let queens = Queens::new(n).unwrap();
        let (program, options) = (on_cpu(queens.source(), 1), RunOptions::default().cluster(&cluster));
        Vec::from_iter((0..times).map(|_| queens.run(&program, &options).unwrap().value))
    };
    // The first initialises MPI, on a thread that then ends, and is the first to be dropped.
    let first = std::thread::spawn(Cluster::world).join().unwrap().unwrap();
    let second = Cluster::world().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(search(first, 8, 3), [92; 3]));
        scope.spawn(|| assert_eq!(search(second, 10, 30), [724; 30]));
    });
    assert!(Cluster::world().unwrap_err().to_string().contains("finalised"));
}
