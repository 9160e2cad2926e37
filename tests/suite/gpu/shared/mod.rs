//! Any program on several devices and ranks. Ranks are threads here, and `long::mpirun` has processes.

mod buffers;
mod commands;
mod graphs;
mod joins;
pub mod owners;

use std::path::Path;
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use taskfront::gpu::Gpu;
use taskfront::run::Cluster;
use taskfront::{Error, Program, Report, Result, RunOptions, Source};

use crate::support::{GPU, executor, on_cpu, on_devices};

static SECOND_GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new().unwrap());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// Each has one thread, or two if it is the last of several.
    Ranks(u32),
    Hybrid,
    TwoGpus,
    /// Rank 0 has a GPU and the CPU, and rank 1 a GPU alone.
    Mixed,
}

pub const ON_CPUS: [Machine; 4] =
    [Machine::Ranks(1), Machine::Ranks(2), Machine::Ranks(3), Machine::Ranks(8)];
pub const ALL: [Machine; 7] =
    [ON_CPUS[0], ON_CPUS[1], ON_CPUS[2], ON_CPUS[3], Machine::Hybrid, Machine::TwoGpus, Machine::Mixed];

/// A program on each rank of a machine.
pub struct Job {
    pub machine: Machine,
    programs: Vec<Program>,
}

impl Machine {
    pub fn compile(self, source: &Source) -> Job {
        let hybrid = || on_devices(source.clone(), &[&GPU], Some(&executor(2)));
        let programs = match self {
            Self::Ranks(ranks) => (0..ranks)
                .map(|rank| on_cpu(source.clone(), 1 + u32::from(rank > 0 && rank + 1 == ranks)))
                .collect(),
            Self::Hybrid => vec![hybrid()],
            Self::TwoGpus => vec![on_devices(source.clone(), &[&GPU, &SECOND_GPU], None)],
            Self::Mixed => vec![hybrid(), on_devices(source.clone(), &[&SECOND_GPU], None)],
        };
        Job { machine: self, programs }
    }
}

impl Job {
    /// What `work` gives on each rank, with that rank's program, cluster, and options that have the cluster.
    pub fn on_each_rank<T: Send>(&self, work: impl Fn(&Program, &Cluster, RunOptions) -> T + Sync) -> Vec<T> {
        let (clusters, work) = (Cluster::of_threads(self.programs.len() as u32), &work);
        thread::scope(|scope| {
            let start = |(program, cluster)| {
                scope.spawn(move || work(program, cluster, RunOptions::default().cluster(cluster)))
            };
            let threads = Vec::from_iter(self.programs.iter().zip(&clusters).map(start));
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        })
    }

    /// Each rank's report of a `run`.
    pub fn run<T: Send>(
        &self,
        run: impl Fn(&Program, &RunOptions) -> Result<Report<T>> + Sync,
    ) -> Vec<Report<T>> {
        self.on_each_rank(|program, _, options| {
            run(program, &options).unwrap_or_else(|error| panic!("{:?}: {error}", self.machine))
        })
    }

    /// Repeats a `run` until every device has run a task, and returns all the reports.
    pub fn run_everywhere<T: Send>(
        &self,
        run: impl Fn(&Program, &RunOptions) -> Result<Report<T>> + Sync,
    ) -> Vec<Report<T>> {
        self.run_on_at_least(usize::MAX, run)
    }

    /// Repeats a `run` until this many `devices` have run a task, or all if there are fewer, and returns all the reports.
    /// One run is not enough, since a rank may be kept off the cores for all of it.
    pub fn run_on_at_least<T: Send>(
        &self,
        devices: usize,
        run: impl Fn(&Program, &RunOptions) -> Result<Report<T>> + Sync,
    ) -> Vec<Report<T>> {
        let (mut reports, mut tasks) = (Vec::new(), Vec::new());
        for _ in 0..60 {
            let more = self.run(&run);
            let counts =
                Vec::from_iter(more.iter().flat_map(|report| &report.devices).map(|device| device.tasks));
            tasks.resize(counts.len(), 0);
            tasks.iter_mut().zip(counts).for_each(|(all, count)| *all += count);
            reports.extend(more);
            if tasks.iter().filter(|&&count| count > 0).count() >= devices.min(tasks.len()) {
                return reports;
            }
        }
        panic!("{:?}: the devices ran {tasks:?}", self.machine)
    }
}

/// Interrupts a `run` at up to so many `moments`, and resumes it from its checkpoint on the next of the `jobs` each time. Returns each rank's
/// last report.
pub fn relay<T: Send>(
    jobs: &[Job],
    moments: u64,
    run: impl Fn(&Program, &Cluster, &RunOptions) -> Result<Report<T>> + Sync,
) -> Vec<Report<T>> {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(moments));
    let file: &Path = &folder.path().join("run");
    for (turn, job) in (0..).zip(jobs.iter().cycle()) {
        let timeout = (turn < moments).then(|| Duration::from_micros(random.u64(1000..8000)));
        let ended = job.on_each_rank(|program, cluster, options| {
            let options = options
                .checkpoint(file)
                .checkpoint_every(Duration::from_millis(3 + 20 * u64::from(timeout.is_none())))
                .timeout(timeout);
            run(program, cluster, &if turn > 0 { options.resume(file) } else { options })
        });
        match ended.into_iter().collect::<Result<Vec<_>>>() {
            Err(Error::TimedOut(_)) => {}
            Err(error) => panic!("turn {turn}, {:?}: {error}", job.machine),
            Ok(reports) => {
                assert!(turn > 0 && reports[0].resumed_tasks > 0, "it was never interrupted");
                return reports;
            }
        }
    }
    unreachable!("the last turn has no timeout")
}
