//! A whole run: leg after leg, each from the snapshot that the last one left.
//!
//! Rank 0 keeps the snapshot. It is replaced only by a leg that every device has come through, so a leg that is lost
//! is simply run again.

use std::{
    path::Path,
    sync::atomic::Ordering::Relaxed,
    thread,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::{
    Rank, Report, checkpoint,
    cluster::{Fault, Order},
    identity::Identity,
    leg::{Haul, Runner, Trouble},
    run::Job,
    snapshot::Snapshot,
};
use crate::{Error, Result};

const MOST_WARNINGS: usize = 100;

/// What every rank makes its report of.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    snapshot: Snapshot,
    interruption: Option<Fault>,
    resumed_tasks: u64,
    elapsed: Duration,
    ranks: Vec<Rank>,
    migrated_tasks: u64,
    checkpoints: u64,
    longest_pause: Duration,
    rollbacks: u64,
    warnings: Vec<String>,
}

pub(super) fn run(job: &Job) -> Result<Report<Vec<u8>>> {
    let (mut runner, rank) = (Runner::new(job), job.team.cluster.map_or(0, |cluster| cluster.rank()));
    let first = job.check().and_then(|()| Snapshot::first(job));
    let is_compared = runner.link.is_some() || job.team.checkpoint.is_some() || job.team.resume.is_some();
    let identity = first.as_ref().ok().filter(|_| is_compared).map(|first| Identity::new(job, first));
    let record = if rank > 0 {
        follow(&mut runner, first.map(|_| identity.expect("it has a link")))
    } else {
        let muster = runner.link.as_mut().map_or(Ok(()), |link| link.muster(identity.as_ref()));
        let record =
            first.and_then(|first| muster.and_then(|()| lead(&mut runner, first, identity.as_ref())));
        runner.link.iter_mut().for_each(|link| link.end(&record));
        record
    };
    record?.into_report(runner, rank)
}

fn follow(runner: &mut Runner, identity: Result<Identity>) -> Result<Record> {
    let mut order = runner.link.as_mut().expect("it is not rank 0").enlist(identity);
    loop {
        let horizon = match order {
            Order::Leg { horizon, is_retry: true } => horizon,
            Order::Leg { horizon, .. } => {
                runner.devices.forgive();
                horizon
            }
            Order::End(record) => return record.map(|record| *record).map_err(|Fault(error)| error),
        };
        let haul = runner.leg(&Snapshot { horizon, ..Snapshot::default() }, &|_| false);
        order = runner.link.as_mut().expect("it is not rank 0").hand_in(haul);
    }
}

fn lead(runner: &mut Runner, first: Snapshot, identity: Option<&Identity>) -> Result<Record> {
    let (job, team) = (runner.job, runner.job.team);
    let snapshot = match team.resume.as_deref().zip(identity) {
        Some((path, identity)) => resume(job, path, identity, &first)?,
        None => first,
    };
    let mut record = Record { resumed_tasks: snapshot.tasks, snapshot, ..Record::default() };
    let file = team.checkpoint.as_deref().zip(identity);
    if let Some((path, identity)) = file {
        if !team.has_written.load(Relaxed) {
            checkpoint::check_replaceable(path, identity, &record.snapshot)?;
        }
        // A path that will not do is found now, and not hours on.
        checkpoint::write(path, identity, &record.snapshot)?;
        team.has_written.store(true, Relaxed);
    }
    let save = |snapshot: &Snapshot| file.map(|(path, identity)| checkpoint::write(path, identity, snapshot));

    // A CPU is not lost without the process, so with no file to write it needs no snapshots.
    let is_wanted = file.is_some() || !team.programs.is_empty() || runner.link.is_some();
    let period = if is_wanted { team.snapshot_period } else { Duration::MAX };
    let (mut started, mut paused, mut saved) = (None, None::<Instant>, Instant::now());
    let mut is_retry = false;
    loop {
        let from = &record.snapshot;
        let (hauls, written) = thread::scope(|scope| {
            let writer = paused.and(file).map(|_| scope.spawn(|| save(from)));
            let before = saved.elapsed();
            let is_due =
                |time| before + time >= period && writer.as_ref().is_none_or(|own| own.is_finished());
            runner.link.iter_mut().for_each(|link| link.start(from.horizon, is_retry));
            let mut hauls = vec![runner.leg(from, &is_due)];
            runner.link.iter_mut().for_each(|link| link.gather(&mut hauls));
            (hauls, writer.and_then(|writer| writer.join().ok()?))
        });
        let [opened, recalled] = runner.span;
        record.elapsed = recalled - *started.get_or_insert(opened);
        record.longest_pause =
            paused.take().map_or(Duration::ZERO, |at| opened - at).max(record.longest_pause);
        record.note_writing(written, job);
        is_retry = !record.add(hauls, job)?;
        if is_retry {
            saved = Instant::now();
            continue;
        }
        runner.devices.forgive();
        if record.snapshot.is_finished() || record.interruption.is_some() {
            break;
        } else if saved.elapsed() >= period {
            (paused, saved) = (Some(recalled), Instant::now());
        }
    }

    match save(&record.snapshot) {
        Some(Err(error)) if !record.snapshot.is_finished() => return Err(error),
        written => record.note_writing(written, job),
    }
    record.interruption.take_if(|_| record.snapshot.is_finished());
    record.snapshot.pending = Default::default();
    Ok(record)
}

fn resume(job: &Job, path: &Path, identity: &Identity, first: &Snapshot) -> Result<Snapshot> {
    let (of, snapshot) = checkpoint::read(path)?;
    match identity.difference(&of) {
        Some(other) => Err(checkpoint::refusal(path, format!("is of {other}"))),
        None if snapshot.fits(first, &job.team.parsed) => Ok(snapshot),
        None => Err(checkpoint::refusal(path, "has tasks or results that this program cannot have")),
    }
}

impl Record {
    /// Takes in each rank's part of a leg. Returns whether it counts.
    fn add(&mut self, mut hauls: Vec<Haul>, job: &Job) -> Result<bool> {
        let rollbacks = self.rollbacks;
        for (rank, haul) in (0..).zip(&mut hauls) {
            match haul.trouble.take() {
                None => {}
                Some(Trouble::Failed(fault)) => return Err(fault.of_rank(rank).0),
                Some(Trouble::Interrupted(fault)) => _ = self.interruption.get_or_insert(fault.of_rank(rank)),
                Some(Trouble::RolledBack(what)) => {
                    self.rollbacks = rollbacks + 1;
                    self.warn(if rank > 0 { format!("rank {rank}: {what}") } else { what }, job);
                }
            }
        }
        if self.rollbacks > rollbacks {
            return Ok(false);
        }
        self.ranks.resize_with(hauls.len(), Rank::default);
        for (total, haul) in self.ranks.iter_mut().zip(&hauls) {
            total.add(&haul.tasks);
            self.migrated_tasks += haul.migrated_tasks;
        }
        self.snapshot.advance(hauls.into_iter().map(|haul| haul.part), &job.team.parsed).map(|()| true)
    }

    fn note_writing(&mut self, written: Option<Result<()>>, job: &Job) {
        match written {
            None => {}
            Some(Ok(())) => self.checkpoints += 1,
            Some(Err(error)) => self.warn(error.to_string(), job),
        }
    }

    fn warn(&mut self, warning: String, job: &Job) {
        job.team.on_warning.iter().for_each(|tell| tell(&warning));
        self.warnings.extend((self.warnings.len() < MOST_WARNINGS).then_some(warning));
    }

    fn into_report(self, Runner { job, mut reports, .. }: Runner, rank: u32) -> Result<Report<Vec<u8>>> {
        let (Snapshot { tasks, forest, findings, buffers, .. }, program) = (self.snapshot, &job.team.parsed);
        let (result, mut results, mut value) =
            (&program.tasks[job.roots.task].result, findings.into_results(program), Vec::new());
        let interruption: Option<Error> =
            self.interruption.map(|fault| job.options.tolerate(fault.0)).transpose()?;
        results.interrupt(interruption, result.words() > 0)?;
        forest.values.chunks(result.words().max(1)).for_each(|words| result.unpack(words, &mut value));
        job.write_cells(&buffers);

        let own = &self.ranks[rank as usize];
        reports.iter_mut().zip(&own.tasks_by_gpu).for_each(|(report, &tasks)| report.tasks = tasks);
        Ok(Report {
            value,
            tasks,
            resumed_tasks: self.resumed_tasks,
            elapsed: self.elapsed,
            tasks_by_thread: own.tasks_by_thread.clone(),
            gpus: reports,
            ranks: self.ranks,
            migrated_tasks: self.migrated_tasks,
            checkpoints: self.checkpoints,
            longest_pause: self.longest_pause,
            rollbacks: self.rollbacks,
            warnings: self.warnings,
            results,
        })
    }
}
