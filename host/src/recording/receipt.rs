//! How a recorded run has ended.

use std::sync::{Arc, Mutex, PoisonError};

use taskfront_shaders::layout;

use super::{ACCOUNT_WORDS, Room};
use crate::gpu::GpuProgram;
use crate::gpu::summary::Summary;
use crate::{Error, Report, Result};

/// How a recorded run has ended, which can be asked any number of frames later.
///
/// An error means that the run's outputs are not whole. The report has the run's reductions and statistics, but no
/// times, and no records: those are in their own buffers.
#[derive(Debug)]
#[must_use = "only the receipt says whether the run's outputs are whole"]
pub struct Receipt {
    /// Gets the summary and then `counts`.
    staging: wgpu::Buffer,
    /// Set once the staging buffer is mapped. The callback that sets it has the only other handle.
    mapped: Arc<Mutex<Option<Result<()>>>>,
    expected: Expected,
}

#[derive(Debug)]
pub(super) struct Expected {
    pub program: GpuProgram,
    pub room: Arc<Room>,
    /// How many values fit in the roots' buffer, and then in each output's.
    pub rooms: Vec<u32>,
    /// The roots that each of the former stands for.
    pub tasks_in_each: u64,
    pub fuel: u32,
}

impl Receipt {
    pub(super) fn new(encoder: &wgpu::CommandEncoder, staging: wgpu::Buffer, expected: Expected) -> Self {
        let mapped = Arc::new(Mutex::new(None));
        let slot = mapped.clone();
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |result| {
            *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(result.map_err(Error::device));
        });
        Self { staging, mapped, expected }
    }

    /// `None` until the encoder has been submitted and the device has finished it. This polls the device, and never blocks.
    pub fn outcome(&self) -> Option<Result<Report>> {
        self.after(wgpu::PollType::Poll)
    }

    /// Blocks until the device has finished all that has been submitted, which must include the run.
    pub fn wait(self) -> Result<Report> {
        let timeout = Some(self.expected.program.gpu().longest_wait());
        let outcome = self.after(wgpu::PollType::Wait { submission_index: None, timeout });
        // Another thread's poll may be the one to call back, a moment later.
        let again = || {
            (0..100).find_map(|_| {
                std::thread::sleep(std::time::Duration::from_millis(10));
                self.outcome()
            })
        };
        outcome
            .or_else(again)
            .unwrap_or_else(|| Err(Error::Invalid("the run's encoder has not been submitted".into())))
    }

    fn after(&self, poll: wgpu::PollType) -> Option<Result<Report>> {
        let gpu = self.expected.program.gpu();
        if let Err(error) = gpu.checked(|| gpu.poll(poll)).flatten() {
            return Some(Err(error));
        }
        let is_abandoned = Arc::strong_count(&self.mapped) == 1;
        let dropped = || Err(Error::Invalid("the run's encoder was dropped, and never submitted".into()));
        let mapped = self
            .mapped
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
            .or(is_abandoned.then(dropped))?;
        Some(mapped.and_then(|()| {
            let bytes = self.staging.get_mapped_range(..).map_err(Error::device)?;
            self.expected.judge(bytemuck::pod_collect_to_vec(&bytes))
        }))
    }
}

impl Expected {
    fn judge(&self, mut words: Vec<u32>) -> Result<Report> {
        let (parsed, geometry) = (self.program.parsed(), &self.room.queues.geometry);
        let (accounts, summary) = (words.split_off(geometry.summary_words()), Summary::new(words));
        let needs = Vec::from_iter(accounts.chunks(ACCOUNT_WORDS).map(|account| account[0]));
        summary.check(parsed, self.fuel).map_err(Error::into_released)?;

        let in_tasks = |entries: u32| u64::from(entries.min(self.rooms[0])) * self.tasks_in_each;
        let claimed = (0..parsed.task_rings()).map(|kind| summary.flow_head(layout::INFLOWS + kind)).sum();
        let (roots, records) = (in_tasks(needs[0]), needs[1..].iter().copied().map(u64::from).sum());
        summary.check_count(
            parsed,
            [roots, records],
            roots - in_tasks(claimed),
            self.room.pool.in_use(&summary),
        )?;
        let pending = summary.pending(roots, records);
        if pending > 0 && !summary.has_raised(layout::FAULT_STOP) {
            let is_stuck = summary.audited(layout::AUDIT_FULL) > 0 || self.room.pool.has_run_out(&summary);
            return Err(if is_stuck { Error::QueuesFull { pending } } else { Error::OverBudget { pending } });
        }
        let names = ["roots"].into_iter().chain(parsed.outputs.iter().map(|output| &*output.name));
        match names.zip(needs).zip(&self.rooms).find(|((_, needed), room)| needed > room) {
            Some(((name, needed), &room)) => Err(Error::BufferTooSmall { name: name.into(), needed, room }),
            None => Ok(summary.report(parsed, geometry)),
        }
    }
}
