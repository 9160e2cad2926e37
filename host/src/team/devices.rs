//! The devices that a run has now, and what takes the place of one that fails.

use super::run::Job;
use crate::{Error, Program, Result, cpu::Executor};

/// A GPU that fails more often than this, with no snapshot in between, is given up.
const MOST_REOPENINGS: u32 = 2;

pub(super) struct Devices<'a> {
    job: &'a Job<'a>,
    /// In the team's order.
    pub gpus: Vec<Option<Program>>,
    reopenings: Vec<u32>,
    /// Started when a team with no CPU has lost its last GPU.
    stand_in: Option<Executor>,
}

impl<'a> Devices<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let gpus: Vec<_> = job.team.programs.iter().cloned().map(Some).collect();
        Self { job, reopenings: vec![0; gpus.len()], gpus, stand_in: None }
    }

    pub fn executor(&self) -> Option<&Executor> {
        self.job.team.executor.or(self.stand_in.as_ref())
    }

    pub fn count(&self) -> usize {
        self.gpus.iter().flatten().count() + usize::from(self.executor().is_some())
    }

    /// Every rank has come through a leg.
    pub fn forgive(&mut self) {
        self.reopenings.fill(0);
    }

    /// Replaces the GPU of this `number`, and says how. Fails with its `error` if that is not the device's fault, or
    /// if nothing is left to go on with.
    pub fn replace(&mut self, number: usize, error: Error) -> Result<String> {
        let is_its_fault = matches!(error, Error::Device(_) | Error::SelfCheck(_));
        let Some(failed) = self.gpus[number].take().filter(|_| is_its_fault) else { return Err(error) };
        self.reopenings[number] += 1;
        if self.reopenings[number] <= MOST_REOPENINGS {
            self.gpus[number] = failed.reopened(self.job.team.source.clone()).ok();
        }
        let remedy = match self.count() {
            _ if self.gpus[number].is_some() => "on a new device",
            0 if self.job.cpu_form.is_none() => return Err(error),
            0 => {
                self.stand_in = Some(Executor::new()?);
                "on the CPU"
            }
            _ => "without it",
        };
        Ok(format!("{}: {error}; going on from the last snapshot {remedy}", failed.gpu().adapter().name()))
    }
}
