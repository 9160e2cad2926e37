//! A GPU's submissions that are on their way: starting them, and taking in what they have read.
//!
//! While the device has tasks of its own, the next submission is queued before the last has ended, so the device never
//! waits for the host. Whatever the host has seen is then one submission old. That is safe because the host only writes
//! what no queued submission owns: free room in a flow, a flow's end, a longer pool of frames and better bounds.

use std::time::Duration;

use taskfront_shaders::layout::Params;
use taskfront_shaders::{EntryPoint, layout};
use web_time::Instant;

use super::backend::{Backend, Completed, Memory};
use super::epochs::Epochs;
use super::flows::Request;
use super::summary::Summary;
use crate::core::trace::Track;
use crate::{Error, Result};

/// Windows resets a GPU whose submission has taken about twice this long.
const NEAR_A_WATCHDOG: Duration = Duration::from_secs(1);

/// A submission that has not been waited for.
#[allow(clippy::large_enum_variant, reason = "only a few are on their way at once")]
pub(super) enum InFlight {
    /// Dispatches of a kernel, with the uniforms of the last. It reads the summary, and then any few results of roots.
    Kernel(EntryPoint, Params),
    /// A read of the outflows.
    Outflows { request: Request, is_spill: bool },
}

impl<B: Backend> Epochs<'_, B> {
    /// Waits for one submission of epochs, with the next one queued behind it if that can be.
    pub(super) async fn step(&mut self) -> Result<()> {
        let wanted = if self.can_run_ahead() { 2 } else { 1 };
        if wanted == 1 && self.settle().await? {
            return Ok(());
        }
        for _ in self.in_flight.iter().filter(|(one, _)| matches!(one, InFlight::Kernel(..))).count()..wanted
        {
            self.launch().await?;
        }
        while !self.receive().await? {}
        Ok(())
    }

    /// Whether a further submission would have work, whatever the host has yet to hear.
    fn can_run_ahead(&self) -> bool {
        let (summary, program) = (&self.summary, self.program);
        // The device cannot pass a bucket that the host may hold, and the host cannot tell which it holds until it has heard all.
        let waits_for_a_bucket = program.has_buckets && (!self.is_alone || summary.held_bucket() != u32::MAX);
        self.runs_ahead
            && self.dispatches > 0
            && (summary.has_tasks(program) || self.flows.has_inflow(summary))
            && !waits_for_a_bucket
            && !self.frames.has_run_out(summary)
            && !self.is_short_of_records()
    }

    /// Waits for all that is on its way, and empties the outflows. Returns whether there were dispatches to wait for.
    pub(super) async fn settle(&mut self) -> Result<bool> {
        let mut had_dispatches = false;
        while !self.in_flight.is_empty() || self.read_outflows(true)? {
            had_dispatches |= self.receive().await?;
        }
        Ok(had_dispatches)
    }

    /// Starts a submission of epochs, after the transfers that are due.
    async fn launch(&mut self) -> Result<()> {
        if self.program.has_buckets && self.in_flight.is_empty() {
            self.choose_bucket()?;
        }
        if self.in_flight.is_empty() && (self.is_short_of_records() || self.dispatches == 0) {
            self.grow_indexed().await?;
        }
        self.read_outflows(true)?;
        let (started, bytes) = (Instant::now(), self.flows.refill(&mut self.backend, &self.summary)?);
        self.trace_transfer("refill", started, bytes);
        let spare = self.spare_bytes()?;
        self.frames.provide(&mut self.backend, &self.summary, spare, self.options.memory_limit)?;

        let mut epochs = Vec::from_iter(self.pacer.submission(self.dispatches));
        self.frames.describe(&mut epochs);
        self.dispatches = self.dispatches.wrapping_add(epochs.len() as u32);
        self.submit(EntryPoint::Epoch, &epochs)
    }

    /// Sets the bucket that the device starts with, and the one that it may not pass, once the host has heard all.
    fn choose_bucket(&mut self) -> Result<()> {
        let is_current_over =
            self.is_alone && !self.flows.store.has_due() && !self.flows.has_inflow(&self.summary);
        let held = if is_current_over { self.flows.store.earliest_later() } else { self.bucket };
        self.bucket = if is_current_over { held.min(self.summary.next_bucket()) } else { held };
        self.flows.store.release(self.bucket);
        self.backend.write(Memory::Control, layout::HELD_BUCKET as usize, &[!held])?;
        self.backend.write(Memory::Control, layout::CURRENT_BUCKETS as usize + 1, &[!self.bucket])
    }

    /// Moves entries of these `rings` from the workers to the host: up to the `most` from each donor, or else `PACK_ALL`.
    /// The submissions have settled.
    pub(super) async fn pack(&mut self, rings: impl Iterator<Item = u32> + Clone, most: u32) -> Result<()> {
        let packed_rings = rings.clone().map(|ring| 1 << ring).sum();
        let params = Params {
            epoch_number: self.dispatches,
            packed_rings,
            most_packed: most,
            ..self.geometry.params()
        };
        let has_slots = most == layout::PACK_ALL && packed_rings & 1 == 1;
        let left = |summary: &Summary| {
            let in_slots = if has_slots { summary.audited(layout::AUDIT_DONATED) } else { 0 };
            u64::from(in_slots) + rings.clone().map(|ring| u64::from(summary.entries_in(ring))).sum::<u64>()
        };
        while let before @ 1.. = left(&self.summary) {
            self.submit(EntryPoint::Pack, &[params])?;
            self.receive().await?;
            self.read_outflows(false)?;
            self.settle().await?;
            if most != layout::PACK_ALL {
                break;
            } else if left(&self.summary) >= before {
                return Err(Error::SelfCheck("the queues could not be emptied".into()));
            }
        }
        Ok(())
    }

    fn submit(&mut self, kernel: EntryPoint, dispatches: &[Params]) -> Result<()> {
        self.flows.publish(&mut self.backend, &self.summary)?;
        let reads = [(Memory::Control, 0..self.geometry.summary_words())]
            .into_iter()
            .chain(self.frames.few_results());
        self.backend.submit(kernel, dispatches, &Vec::from_iter(reads))?;
        self.in_flight
            .push_back((InFlight::Kernel(kernel, dispatches[dispatches.len() - 1]), Instant::now()));
        Ok(())
    }

    /// Starts to read what the outflows are known to hold. Returns false if that is nothing.
    fn read_outflows(&mut self, is_spill: bool) -> Result<bool> {
        let (request, reads) = self.flows.request(&self.summary);
        if !reads.is_empty() {
            self.backend.submit(EntryPoint::Pack, &[], &reads)?;
            self.in_flight.push_back((InFlight::Outflows { request, is_spill }, Instant::now()));
        }
        Ok(!reads.is_empty())
    }

    /// Waits for the oldest submission. Returns whether it had dispatches.
    async fn receive(&mut self) -> Result<bool> {
        let (oldest, submitted) = self.in_flight.pop_front().expect("one is on its way");
        let Completed { mut words, took, device_time } = self.backend.wait().await?;
        let started = submitted.max(std::mem::replace(&mut self.last_received, Instant::now()));
        match oldest {
            InFlight::Outflows { request, is_spill } => {
                let tasks = self.flows.accept(&request, &mut words)?;
                self.spilled_tasks += if is_spill { tasks } else { 0 };
                self.trace_transfer("spills and records", started, 4 * words.len() as u64);
                self.count_pending().map(|()| false)
            }
            InFlight::Kernel(kernel, params) => {
                self.few_results = words.split_off(self.geometry.summary_words());
                let before = std::mem::replace(&mut self.summary, Summary::new(words));
                self.summary
                    .check(self.program, self.options.fuel)
                    .or_else(|error| if self.has_failed { Ok(()) } else { Err(error) })?;
                if kernel == EntryPoint::Epoch {
                    self.trace_epochs(started, &before);
                    self.observe(&params, took);
                    self.device_time = self.device_time.zip(device_time).map(|(before, now)| before + now);
                } else {
                    self.summary.keep_shortages(&before);
                }
                self.count_pending().map(|()| true)
            }
        }
    }

    /// Takes in the summary of a submission of epochs, the `last` of which had these uniforms.
    fn observe(&mut self, last: &Params, took: Duration) {
        let [ticks, worked] = [layout::TICKS_USED, layout::EPOCHS_WORKED].map(|word| self.summary.word(word));
        log::debug!(
            "{worked} of {} epochs worked: {ticks} of {} ticks in {took:?}",
            last.dispatch,
            last.budget
        );
        self.pacer.observe(last, took, ticks, worked);
        self.epochs += u64::from(worked);
        if self.program.has_buckets {
            self.bucket = self.summary.next_bucket().min(self.summary.held_bucket());
        }
        if self.has_watchdog && took > NEAR_A_WATCHDOG {
            self.warn(
                "a task has held the GPU for over a second, and a system may reset a GPU after two: \
                 split the heaviest task, or give tasks less fuel",
            );
        }
    }

    fn trace_epochs(&self, started: Instant, before: &Summary) {
        let Some(trace) = &self.options.trace else { return };
        let (track, busy) =
            (Track::Gpu(self.options.device_number), self.summary.audited(layout::AUDIT_BUSY));
        trace.span(track, "epochs", started, self.summary.tasks().saturating_sub(before.tasks()));
        trace.add(track, "busy work-groups".into(), started, None, busy.into());
        trace.reading(track, "busy work-groups", 0);
    }
}
