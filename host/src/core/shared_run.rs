//! What the run loop does between intervals when several devices or ranks share a run: it agrees on terms, and brings every rank's buffers
//! up to each snapshot.

use taskfront_shaders::Program;

use super::cluster::{Arrival, Command, Fault, Link, RankResult, Summary, Terms};
use super::driver::Driver;
use super::memory::{Home, Owners, Update};
use super::pending::Pending;
use super::results::Buffers;
use super::run_loop::{Plan, RunLoop};
use super::snapshot::Snapshot;
use super::trace::Trace;
use crate::{Error, Result};

pub(super) struct Shared<'a> {
    pub program: &'a Program,
    pub home: Home<'a>,
    pub terms: Terms,
    /// Whether the last interval was rolled back. Only rank 0 keeps this.
    pub is_lost: bool,
}

impl Terms {
    /// The turn that a `device` of a `rank` takes at the indices of records, and how many turns there are.
    pub(super) fn turn(&self, rank: u32, device: usize) -> (u32, u32) {
        (self.devices[..rank as usize].iter().sum::<u32>() + device as u32, self.devices.iter().sum())
    }
}

impl<'a, D: Driver> RunLoop<'a, D> {
    /// If the run is shared, takes over the writable buffers of its `plan`.
    pub(super) fn prepare_to_share(&mut self, plan: &mut Plan<'a>) {
        self.partitions = plan.partitions;
        if let Some(program) = plan.program.filter(|_| self.link.is_some() || self.active().count() > 1) {
            let home = Home::new(program, plan.partitions, self.rank(), &mut plan.first.results.buffers);
            self.shared = Some(Shared { program, home, terms: Terms::default(), is_lost: false });
        }
    }

    /// By binding, the owners of each buffer that has any, for the devices that take part now.
    pub(super) fn owners(&self) -> Vec<Option<Owners>> {
        let ((rank, ranks), mut owners) = (self.rank(), Vec::new());
        for partition in self.partitions {
            owners.resize_with(partition.binding, || None);
            owners.push(Some(partition.owners(rank, ranks, self.active().count() as u32)));
        }
        owners
    }

    fn wants_whole_buffers(&self) -> bool {
        self.shared.as_ref().is_some_and(|shared| shared.home.wants_whole_buffers())
    }

    /// On rank 0: waits for the other ranks, and sets the terms. Returns the `plan` with an identity that covers all their data.
    pub(super) async fn greet(&mut self, plan: Result<Plan<'a>>) -> Result<Plan<'a>> {
        let identity = plan.as_ref().ok().and_then(|plan| Some(&plan.identity.as_ref()?.0));
        let others = self.until(|link| link.poll_handshake(identity)).await.unwrap_or(Ok(Vec::new()));
        let (mut plan, others) = (plan?, others?);
        if let Some((identity, own)) = &mut plan.identity {
            identity.add_parts(others.iter().fold(*own, |sum, other| sum.wrapping_add(other.parts)));
        }
        let shares_whole_buffers =
            self.wants_whole_buffers() || others.iter().any(|other| other.wants_whole_buffers);
        self.agree(Terms {
            devices: [self.devices.len() as u32]
                .into_iter()
                .chain(others.iter().map(|other| other.devices))
                .collect(),
            gathers: shares_whole_buffers || self.options.checkpoint.is_some(),
            shares_whole_buffers,
            is_traced: self.trace.is_some(),
        });
        Ok(plan)
    }

    fn agree(&mut self, terms: Terms) {
        let Some(shared) = &mut self.shared else { return };
        let log = shared.home.merges().then(|| shared.home.log.clone());
        self.link
            .iter_mut()
            .for_each(|link| link.carry(log.clone(), shared.program.has_buckets, self.trace.clone()));
        shared.terms = terms;
    }

    /// On rank 0: brings every rank's buffers up to `snapshot`, and starts an interval. The ranks have their own parts, unless it `is_resumed`.
    pub(super) fn announce(&mut self, snapshot: &Snapshot, is_resumed: bool) {
        let Some(Shared { home, terms, is_lost, .. }) = &mut self.shared else { return };
        let common = home.update(&snapshot.results);
        let update = |rank| {
            if is_resumed { home.with_parts(&common, &snapshot.results, Some(rank)) } else { common.clone() }
        };
        let command = |rank| Command::Start {
            bucket: snapshot.pending.bucket,
            is_lost: *is_lost,
            terms: terms.clone(),
            update: update(rank),
        };
        self.link.iter_mut().for_each(|link| link.start(command));
        home.settle(update(0), *is_lost);
    }

    /// This rank's part in an interval, with all that rank 0 must hear of it.
    pub(super) async fn take_part(
        &mut self,
        from: &Snapshot,
        tasks: Pending,
        buffers: Buffers,
    ) -> RankResult {
        let mut result = self.interval(from, tasks, buffers).await.unwrap_or_else(RankResult::failed);
        if let Some(Shared { home, terms, .. }) = &mut self.shared {
            result.written = home.written(terms.gathers);
        }
        result.trace = self.trace.as_ref().filter(|_| self.rank().0 > 0).map(Trace::take);
        result
    }

    /// On rank 0: tells the other ranks how the run has ended, and gives this rank's `summary` its own buffers.
    pub(super) fn dismiss(&mut self, mut summary: Result<Summary>) -> Result<Summary> {
        let (mut update, mut is_lost) = (Update::default(), false);
        let shared = self.shared.take().zip(summary.as_mut().ok());
        if let Some((Shared { home, terms, is_lost: was_lost, .. }, Summary { results, .. })) = shared {
            (update, is_lost) = (home.update(results), was_lost);
            if terms.shares_whole_buffers {
                update = home.with_parts(&update, results, None);
            }
            results.buffers = home.into_buffers(update.clone(), is_lost);
        }
        if let Some(link) = &mut self.link {
            let buffers = summary
                .as_mut()
                .map(|summary| std::mem::take(&mut summary.results.buffers))
                .unwrap_or_default();
            link.end(Command::End { summary: summary.clone().map(Box::new).map_err(Fault), is_lost, update });
            summary = summary.map(|mut summary| {
                summary.results.buffers = buffers;
                summary
            });
        }
        summary
    }

    /// The whole run on any other rank: an interval for each command of rank 0.
    pub(super) async fn follow(&mut self, plan: Result<Plan<'_>>) -> Result<Summary> {
        let arrival = plan.as_ref().map_err(Error::clone).map(|plan| {
            let (identity, parts) = plan.identity.clone().expect("a cluster needs one");
            Arrival {
                identity,
                parts,
                devices: self.devices.len() as u32,
                wants_whole_buffers: self.wants_whole_buffers(),
            }
        });
        self.link.as_mut().expect("it is not rank 0").enlist(arrival);
        let from = Snapshot {
            results: plan.map(|plan| plan.first.results.blank()).unwrap_or_default(),
            ..Snapshot::default()
        };
        loop {
            match self.until(Link::poll_command).await.expect("it is not rank 0") {
                Command::Start { bucket, is_lost, terms, update } => {
                    if !is_lost {
                        self.reset_retries();
                    }
                    self.trace = terms.is_traced.then(Trace::new);
                    self.agree(terms);
                    self.shared.as_mut().expect("rank 0 has found no fault").home.settle(update, is_lost);
                    let result = self.take_part(&from, Pending::at(bucket), Vec::new()).await;
                    self.link.as_mut().expect("it is not rank 0").hand_in(result);
                }
                Command::End { summary, is_lost, update } => {
                    let (summary, mut results) = (*summary.map_err(|Fault(error)| error)?, from.results);
                    results.buffers = self
                        .shared
                        .take()
                        .map(|shared| shared.home.into_buffers(update, is_lost))
                        .unwrap_or_default();
                    return results.merge(summary.results).map(|()| Summary { results, ..summary });
                }
            }
        }
    }
}
