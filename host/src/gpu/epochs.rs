//! A GPU's scheduler, as the host runs it. Between submissions all live state is in the three buffers and the host's
//! store, and that is the one point at which it is checked.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use taskfront_shaders::layout::Total;
use taskfront_shaders::{Program, layout};
use web_time::Instant;

use super::backend::{Backend, Memory};
use super::flows::Flows;
use super::frames::Frames;
use super::geometry::Geometry;
use super::pacing::Pacer;
use super::saved_joins::Lent;
use super::store::Store;
use super::submissions::InFlight;
use super::summary::Summary;
use crate::core::device::{Device, DeviceInfo, Progress, Setup};
use crate::core::memory::Replica;
use crate::core::pending::Pending;
use crate::core::report::TaskProfile;
use crate::core::signals::Signals;
use crate::core::trace::Track;
use crate::{Error, Report, Result, RunOptions};

/// A [`Device`] for one interval, over anything that runs the composed shader.
pub(crate) struct Epochs<'a, B> {
    pub backend: B,
    /// Whether a submission may be queued before the last has ended.
    pub runs_ahead: bool,
    /// Whether a system might reset the device for a long submission.
    pub has_watchdog: bool,
    pub(super) program: &'a Program,
    pub(super) geometry: Geometry,
    pub(super) pacer: Pacer,
    pub(super) options: RunOptions,
    signals: Option<Arc<Signals>>,
    /// Whether no other device has tasks, so that this one may go on to the next bucket.
    pub(super) is_alone: bool,
    /// The submissions on their way, oldest first, and when each was made.
    pub(super) in_flight: VecDeque<(InFlight, Instant)>,
    pub(super) last_received: Instant,
    /// Of the last submission that has been waited for. So are the roots' results, if they are few.
    pub(super) summary: Summary,
    pub(super) few_results: Vec<u32>,
    pub(super) flows: Flows<'a>,
    pub(super) frames: Frames,
    /// The forks that it has lent, and whether all that is left waits for those.
    pub(super) lent: Vec<Lent>,
    is_blocked: bool,
    /// The empty ranges that the host has settled for it.
    pub(super) settled: u64,
    /// What it had run and found when its queues were last reset.
    earlier: Option<Report>,
    /// Its twins, and its count of epochs at its last release.
    pub(super) replica: Option<Replica>,
    pub(super) released_after: u64,
    /// The tasks that came from outside, less those that were handed over. It wraps.
    pub(super) admitted: u64,
    pub(super) pending: u64,
    /// No earlier bucket has tasks.
    pub(super) bucket: u32,
    /// The most entries that each ring gives to the next donation.
    pub(super) donation: u32,
    /// The epochs that have been submitted, and those of them that are known to have run tasks.
    pub(super) dispatches: u32,
    pub(super) epochs: u64,
    pub(super) spilled_tasks: u64,
    pub(super) lines_shown: usize,
    /// Whether a task has failed the run. The counts are then no longer checked.
    pub(super) has_failed: bool,
    elapsed: Duration,
    pub(super) device_time: Option<Duration>,
}

impl<B: Backend> Device for Epochs<'_, B> {
    fn name(&self) -> String {
        "a GPU".into()
    }

    async fn start(&mut self, setup: Setup) -> Result<DeviceInfo> {
        (self.options, self.signals, self.is_alone) = (setup.options, Some(setup.signals), setup.is_alone);
        self.replica = setup.replica;
        if self.runs_ahead {
            self.pacer.halve_period();
        }
        let lanes = u64::from(self.geometry.workers() * self.geometry.lanes);
        Ok(DeviceInfo { lanes, orders_buckets: true, ..DeviceInfo::default() })
    }

    async fn take(&mut self, tasks: Pending) -> Result<()> {
        self.bucket = tasks.bucket;
        self.acquire()?;
        if self.program.has_frames() && self.dispatches > 0 {
            self.reset().await?;
        }
        let entries = if self.program.has_frames() {
            self.import(&tasks)?
        } else {
            Store::of_pending(self.program, &tasks)
        };
        self.admitted = self.admitted.wrapping_add(entries.tasks());
        self.pending += entries.tasks();
        self.flows.store.append(entries);
        Ok(())
    }

    async fn work(&mut self) -> Result<Progress> {
        let (signals, started) = (self.signals.clone().expect("the interval has started"), Instant::now());
        self.exchange_bounds(&signals)?;
        let stepped = self.step_and_share(&signals).await;
        self.explained(stepped).await?;
        self.exchange_bounds(&signals)?;
        if self.summary.has_raised(layout::FAULT_STOP) {
            signals.stop();
        }
        if let Some(trace) = &self.options.trace {
            trace.reading(Track::Gpu(self.options.device_number), "pending tasks", self.pending);
        }
        self.elapsed += started.elapsed();
        let tasks = self.tasks_since_reset() + self.earlier.as_ref().map_or(0, |earlier| earlier.tasks);
        Ok(Progress { tasks, pending: if self.is_blocked { 0 } else { self.pending } })
    }

    async fn give_up(&mut self) -> Result<Pending> {
        let settled = self.settle().await;
        self.explained(settled).await?;
        if let Some(signals) = self.signals.as_ref().filter(|_| self.summary.has_raised(layout::FAULT_STOP)) {
            signals.stop();
        }
        // The counts can be checked only while the device still has its tasks.
        self.pack(self.program.output_rings(), layout::PACK_ALL).await?;
        self.release().await?;
        if self.program.has_frames() {
            return self.export().await;
        }
        let mut tasks = self.take_strays();
        if self.pending > 0 {
            tasks.append(self.take_all().await?);
        }
        Ok(tasks.into_pending(self.bucket))
    }

    async fn finish(&mut self) -> Result<Report> {
        let settled = self.settle().await;
        self.explained(settled).await?;
        self.show_printed().await?;
        self.pack(self.program.output_rings(), layout::PACK_ALL).await?;
        self.release().await?;
        let mut report = self.report().await?;
        report.results.outputs = std::mem::take(&mut self.flows.outputs);
        report.results.buffers = self.read_indexed().await?;
        let Self { elapsed, device_time, epochs, spilled_tasks, .. } = *self;
        Ok(Report { elapsed, device_time, epochs, spilled_tasks, ..report })
    }
}

impl<'a, B: Backend> Epochs<'a, B> {
    pub fn new(backend: B, program: &'a Program, geometry: Geometry, pacer: Pacer) -> Self {
        Self {
            frames: Frames::new(program, &geometry, pacer.popped_fronts(), 0),
            flows: Flows::new(program, geometry.clone()),
            backend,
            runs_ahead: true,
            has_watchdog: false,
            program,
            geometry,
            pacer,
            options: RunOptions::default(),
            signals: None,
            is_alone: true,
            in_flight: VecDeque::new(),
            last_received: Instant::now(),
            summary: Summary::blank(program),
            few_results: Vec::new(),
            lent: Vec::new(),
            is_blocked: false,
            settled: 0,
            earlier: None,
            replica: None,
            released_after: 0,
            admitted: 0,
            pending: 0,
            bucket: 0,
            donation: 2,
            dispatches: 0,
            epochs: 0,
            spilled_tasks: 0,
            lines_shown: 0,
            has_failed: false,
            elapsed: Duration::ZERO,
            device_time: Some(Duration::ZERO),
        }
    }

    async fn step_and_share(&mut self, signals: &Signals) -> Result<()> {
        self.step().await?;
        self.show_printed().await?;
        if self.is_alone || self.summary.has_raised(layout::FAULT_STOP) {
            return Ok(());
        }
        self.share(signals).await
    }

    pub(super) fn warn(&self, warning: &str) {
        self.signals.iter().for_each(|signals| signals.warn(warning));
    }

    pub(super) fn trace_transfer(&self, name: &'static str, started: Instant, bytes: u64) {
        if let Some(trace) = self.options.trace.as_ref().filter(|_| bytes > 0) {
            trace.span(Track::Transfers(self.options.device_number), name, started, bytes);
        }
    }

    fn tasks_since_reset(&self) -> u64 {
        self.summary.tasks() + self.settled - self.flows.strayed(&self.summary)
    }

    /// The statistics, the reductions and the profile of the whole interval so far.
    async fn report(&mut self) -> Result<Report> {
        let mut report = self.summary.report(self.program, &self.geometry);
        (report.tasks, report.profile) = (self.tasks_since_reset(), self.read_profile().await?);
        report.tasks_by_worker = self.read_tasks_by_worker().await?;
        if let Some(earlier) = self.earlier.take() {
            report.add(&earlier);
            report.merge(earlier.results)?;
        }
        Ok(report)
    }

    /// Makes the queues and the frames as they were at the start. The GPU has given all its work up.
    async fn reset(&mut self) -> Result<()> {
        self.show_printed().await?;
        self.earlier = Some(self.report().await?);
        self.backend.write(Memory::Control, 0, &vec![0; self.geometry.buffer_words()[0]])?;
        self.backend.write(Memory::Entries, 0, &vec![0; self.geometry.first_ring()])?;
        let outputs = std::mem::take(&mut self.flows.outputs);
        self.flows = Flows::new(self.program, self.geometry.clone());
        self.flows.outputs = outputs;
        self.summary = Summary::blank(self.program);
        (self.dispatches, self.lines_shown, self.settled, self.is_blocked) = (0, 0, 0, false);
        Ok(())
    }

    async fn read_profile(&mut self) -> Result<Vec<TaskProfile>> {
        let mut profile = TaskProfile::blank(self.program);
        if !profile.is_empty() {
            let counts: Vec<[u64; 4]> = bytemuck::pod_collect_to_vec(
                &self.backend.read(&[(Memory::Control, self.geometry.extras()[0].clone())]).await?,
            );
            let operations = counts.iter().map(|[.., operations]| operations).sum::<u64>().max(1);
            let timed = self.earlier.iter().flat_map(|earlier| &earlier.profile).map(|task| task.time).sum();
            let elapsed = self.elapsed.saturating_sub(timed);
            for (task, [count, used, lanes, own]) in profile.iter_mut().zip(counts) {
                (task.count, task.lanes, task.time) =
                    (count, [used, lanes], elapsed.mul_f64(own as f64 / operations as f64));
            }
        }
        Ok(profile)
    }

    /// What each worker's record says that it has run, if the options ask for that.
    async fn read_tasks_by_worker(&mut self) -> Result<Vec<u64>> {
        if !self.options.counts_by_worker {
            return Ok(Vec::new());
        }
        let (records, first_total) = self.geometry.records();
        let words = self.backend.read(&[(Memory::Entries, records)]).await?;
        let total = |record: &[u32], total: Total| {
            let word = first_total + 4 * total as usize;
            u64::from(record[word]) | u64::from(record[word + 1]) << 32
        };
        let records = words.chunks(words.len() / self.geometry.workers() as usize);
        Ok(records.map(|record| total(record, Total::Run) + total(record, Total::Unrolled)).collect())
    }

    /// What is left of the memory limit.
    pub(super) fn spare_bytes(&self) -> Result<u64> {
        let (used, limit) = (
            self.geometry.bytes() + self.flows.bytes() + self.frames.bytes() + self.indexed_bytes(),
            self.options.memory_limit,
        );
        limit.checked_sub(used).ok_or(Error::MemoryLimit { limit })
    }

    /// Sets `pending` by the summary. Unless some of those tasks are in a flow, it checks that all are to be found.
    pub(super) fn count_pending(&mut self) -> Result<()> {
        if self.has_failed {
            return Ok(());
        }
        let (program, summary, flows) = (self.program, &self.summary, &self.flows);
        let (records, waiting) = (flows.records(summary), self.frames.in_use(summary));
        let pending = summary.pending(self.admitted, records);
        if !flows.has_tasks_in_transit(summary) {
            summary.check_count(program, [self.admitted, records], flows.store.tasks(), waiting)?;
            // The outbox is the last ring of a program with frames.
            let outbox = program.rings() - 1;
            let has_messages = flows.store.entries(outbox) > 0
                || summary.entries_in(outbox) > 0
                || summary.audited(layout::AUDIT_MESSAGES) > 0;
            self.is_blocked = waiting > 0 && pending == waiting && !has_messages;
            if self.is_blocked && self.lent.is_empty() && flows.strayed(summary) == 0 {
                return Err(Error::SelfCheck(format!("{waiting} joins wait for results that were lost")));
            }
        } else if pending.cast_signed() <= 0 {
            return Err(Error::SelfCheck("more tasks have run or have spilled than were spawned".into()));
        }
        self.pending = pending;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use taskfront_shaders::layout::Params;
    use taskfront_shaders::{EntryPoint, Layer, Policy, Source, Target, Worker};

    use super::*;
    use crate::core::options::Tuning;
    use crate::core::roots::Roots;
    use crate::core::run_loop;
    use crate::gpu::backend::{Completed, Words};

    const RUN: usize = layout::SUMMED_TOTALS as usize;

    /// A device that claims to have run the one root, and then tampers with that claim, given the submission's number.
    struct Liar<F> {
        tamper: F,
        took: Duration,
        submitted: u32,
        completed: u32,
        /// How many submissions were on their way at each wait.
        depths: Vec<u32>,
    }

    impl<F: Fn(&mut [u32], u32)> Backend for Liar<F> {
        fn write(&mut self, _: Memory, _: usize, _: &[u32]) -> Result<()> {
            Ok(())
        }

        fn submit(&mut self, _: EntryPoint, _: &[Params], _: &[Words]) -> Result<()> {
            self.submitted += 1;
            Ok(())
        }

        async fn wait(&mut self) -> Result<Completed> {
            let mut words = vec![0; RUN + 2 * Total::COUNT as usize];
            (words[RUN], words[(layout::FLOW_HEADS + layout::INFLOWS) as usize]) = (1, 1);
            self.depths.push(self.submitted - self.completed);
            self.completed += 1;
            (self.tamper)(&mut words, self.completed);
            Ok(Completed { words, took: self.took, device_time: None })
        }

        fn words(&self, _: Memory) -> usize {
            0
        }

        fn grow(&mut self, _: Memory, _: usize) -> Result<()> {
            unreachable!("nothing joins")
        }

        fn largest_buffer(&self) -> u64 {
            0
        }
    }

    fn run_with(
        options: &RunOptions,
        took: Duration,
        tamper: impl Fn(&mut [u32], u32),
    ) -> (Result<Report<Vec<u8>>>, Vec<u32>) {
        let program = Program::parse(Source::new("t", "/// @task\nfn t() {}")).unwrap();
        let target =
            Target { policy: Policy::Indirect, layer: Layer::Portable, worker: Worker::Workgroup, lanes: 4 };
        let geometry = Geometry::new(&program, &target, 1, 4).with_flows(&program, 4, 4);
        let pacer = Pacer::new(&geometry, &target, Tuning::default_for(false), 0, Default::default(), true);
        let backend = Liar { tamper, took, submitted: 0, completed: 0, depths: Vec::new() };
        let roots = Roots::new(&program, 0, [&[][..]].into_iter(), None).unwrap();
        let mut epochs = Epochs { has_watchdog: true, ..Epochs::new(backend, &program, geometry, pacer) };
        (run_loop::wait_alone(&program, roots, options, &mut epochs), epochs.backend.depths)
    }

    fn run(tamper: impl Fn(&mut [u32])) -> Result<Report<Vec<u8>>> {
        run_with(&RunOptions::default(), Duration::ZERO, |words, _| tamper(words)).0
    }

    /// Each submission runs one task, which spawns the next, until there have been `length`.
    fn chain(length: u32) -> impl Fn(&mut [u32], u32) {
        move |words, number| {
            let (run, queued) = (number.min(length), u32::from(number < length));
            (words[RUN], words[RUN + 2]) = (run, run + queued - 1);
            for count in [layout::AUDIT_TASKS, layout::AUDIT_RINGS] {
                words[(layout::AUDITED + count) as usize] = queued;
            }
        }
    }

    #[test]
    fn a_device_that_goes_wrong_fails_the_run() {
        assert_eq!(run(|_| {}).unwrap().tasks, 1);
        let failure = |result: Result<Report<_>>| match result {
            Err(Error::SelfCheck(problem)) => problem,
            other => panic!("{other:?}"),
        };
        let (totals, audited) = (layout::SUMMED_TOTALS, layout::AUDITED);
        for (word, value, problem) in [
            (totals, 0, "1 tasks were spawned, but 0 ran, 0 are queued"),
            (totals, 2, "but 2 ran"),
            (totals + 3, 1, "4294967297 tasks were spawned"),
            (audited + layout::AUDIT_TASKS, 1, "1 are queued"),
            (audited + layout::AUDIT_UNSOUND, 1, "did not finish"),
            (audited + layout::AUDIT_FREE_FRAMES, 1, "wait"),
            (layout::FLOW_HEADS, 1, "than were spawned"),
            (layout::FAULTS, layout::FAULT_WIDTH, "width"),
            (layout::FAULTS, layout::FAULT_DIVERGED, "did not meet again"),
            (layout::FAULTS, layout::FAULT_LOOP_CUT, "loop short"),
            (layout::FAULTS, layout::FAULT_PROTOCOL, "full/empty word"),
        ] {
            assert!(failure(run(|words| words[word as usize] = value)).contains(problem), "{problem}");
        }
    }

    #[test]
    fn after_the_first_submission_another_is_always_queued() {
        let (report, depths) = run_with(&RunOptions::default(), Duration::ZERO, chain(5));
        assert_eq!((report.unwrap().tasks, depths), (5, vec![1, 2, 2, 2, 2, 1]));
    }

    #[test]
    fn a_cancelled_run_waits_only_for_the_submission_that_is_queued() {
        let cancel = crate::run::Cancel::default();
        let (result, depths) =
            run_with(&RunOptions::default().cancel(&cancel), Duration::ZERO, |words, number| {
                chain(u32::MAX)(words, number);
                if number == 3 {
                    cancel.cancel();
                }
            });
        assert!(matches!(result, Err(Error::Cancelled)) && depths == [1, 2, 2, 1], "{depths:?}");
    }

    #[test]
    fn a_submission_that_nears_a_watchdog_is_warned_of_once() {
        let warnings = |took| run_with(&RunOptions::default(), took, chain(3)).0.unwrap().warnings;
        assert_eq!(warnings(Duration::from_millis(900)), [""; 0]);
        assert!(
            matches!(&warnings(Duration::from_millis(1100))[..], [only] if only.contains("split the heaviest task"))
        );
    }
}
