//! A GPU's scheduler, as the host runs it. Between submissions all live state is in the three buffers and the host's
//! store, and that is the one point at which it is checked, spilled or refilled.

use std::sync::Arc;
use std::time::{Duration, Instant};

use taskfront_shaders::layout::Total;
use taskfront_shaders::{Program, layout};

use super::backend::{Backend, Dispatched, Memory};
use super::control::Control;
use super::frames::Frames;
use super::geometry::Geometry;
use super::overflow::Overflow;
use super::pacing::Pacer;
use super::store::Store;
use crate::core::device::{Device, DeviceInfo, Progress, Setup};
use crate::core::pending::Pending;
use crate::core::signals::Signals;
use crate::core::trace::Track;
use crate::{Error, Report, Result, RunOptions};

/// A [`Device`] for one interval, over anything that runs the composed shader.
pub(crate) struct Epochs<'a, B> {
    pub backend: B,
    pub(super) program: &'a Program,
    pub(super) geometry: Geometry,
    pub(super) pacer: Pacer,
    pub(super) options: RunOptions,
    signals: Option<Arc<Signals>>,
    /// Whether no other device has tasks, so that this one may go on to the next bucket.
    is_alone: bool,
    pub(super) control: Control,
    pub(super) overflow: Overflow<'a>,
    pub(super) frames: Frames,
    /// The tasks that came from outside, less those that were handed over. It wraps.
    pub(super) admitted: u64,
    pub(super) pending: u64,
    /// The earliest bucket that has tasks.
    pub(super) bucket: u32,
    /// The most entries that each ring gives to the next donation.
    pub(super) donation: u32,
    pub(super) dispatches: u32,
    epochs: u64,
    elapsed: Duration,
    device_time: Option<Duration>,
}

impl<B: Backend> Device for Epochs<'_, B> {
    fn name(&self) -> String {
        "a GPU".into()
    }

    async fn start(&mut self, setup: Setup) -> Result<DeviceInfo> {
        (self.options, self.signals, self.is_alone) = (setup.options, Some(setup.signals), setup.is_alone);
        let lanes = u64::from(self.geometry.workers() * self.geometry.lanes);
        Ok(DeviceInfo { lanes, orders_buckets: true, ..DeviceInfo::default() })
    }

    async fn take(&mut self, tasks: Pending) -> Result<()> {
        self.bucket = tasks.bucket;
        let entries = if self.program.has_frames() {
            self.import(&tasks)?
        } else {
            Store::of_pending(self.program, &tasks)
        };
        self.admitted = self.admitted.wrapping_add(entries.tasks());
        self.pending += entries.tasks();
        self.overflow.store.append(entries);
        Ok(())
    }

    async fn work(&mut self) -> Result<Progress> {
        let (signals, started) = (self.signals.clone().expect("the interval has started"), Instant::now());
        self.exchange_bounds(&signals);
        self.step()?;
        self.exchange_bounds(&signals);
        if self.control.has_raised(layout::FAULT_STOP) {
            signals.stop();
        } else if !self.is_alone {
            self.share(&signals)?;
        }
        self.elapsed += started.elapsed();
        Ok(Progress { tasks: self.tasks_run()?, pending: self.pending })
    }

    async fn give_up(&mut self) -> Result<Pending> {
        match self.pending {
            _ if self.program.has_frames() => self.export(),
            0 => Ok(Pending::default()),
            _ => Ok(self.take_all()?.into_pending(self.bucket)),
        }
    }

    async fn finish(&mut self) -> Result<Report> {
        self.overflow.drain(&mut self.backend, &mut self.control)?;
        let mut report = self.control.report(self.program)?;
        report.results.outputs = std::mem::take(&mut self.overflow.outputs);
        let Self { elapsed, device_time, epochs, .. } = *self;
        Ok(Report { elapsed, device_time, epochs, spilled_tasks: self.overflow.spilled_tasks, ..report })
    }
}

impl<'a, B: Backend> Epochs<'a, B> {
    pub fn new(backend: B, program: &'a Program, geometry: Geometry, pacer: Pacer) -> Self {
        Self {
            frames: Frames::new(program, &geometry, pacer.popped_fronts(), 0),
            backend,
            program,
            geometry,
            pacer,
            options: RunOptions::default(),
            signals: None,
            is_alone: true,
            control: Control::new(geometry, program),
            overflow: Overflow::new(program, geometry),
            admitted: 0,
            pending: 0,
            bucket: 0,
            donation: 2,
            dispatches: 0,
            epochs: 0,
            elapsed: Duration::ZERO,
            device_time: Some(Duration::ZERO),
        }
    }

    /// One submission, and what goes before and after it.
    fn step(&mut self) -> Result<()> {
        let (started, moved) = (Instant::now(), self.overflow.moved_bytes);
        self.overflow.spill(&mut self.backend, &mut self.control)?;
        self.overflow.store.release(self.bucket);
        self.overflow.refill(&mut self.backend, &mut self.control)?;
        self.trace_transfer("spill and refill", started, self.overflow.moved_bytes - moved);
        let spare = self.spare_bytes()?;
        self.frames.provide(&mut self.backend, &mut self.control, spare, self.options.memory_limit)?;
        self.submit()?;
        self.pending = self.count_pending()?;
        if let Some(trace) = &self.options.trace {
            trace.reading(Track::Gpu(self.options.device_number), "pending tasks", self.pending);
        }
        Ok(())
    }

    fn tasks_run(&self) -> Result<u64> {
        self.control.total(Total::Run)
    }

    pub(super) fn trace_transfer(&self, name: &'static str, started: Instant, bytes: u64) {
        if let Some(trace) = self.options.trace.as_ref().filter(|_| bytes > 0) {
            trace.span(Track::Transfers(self.options.device_number), name, started, bytes);
        }
    }

    /// What is left of the memory limit.
    pub(super) fn spare_bytes(&self) -> Result<u64> {
        let (used, limit) =
            (self.geometry.bytes() + self.overflow.bytes() + self.frames.bytes(), self.options.memory_limit);
        limit.checked_sub(used).ok_or(Error::MemoryLimit { limit })
    }

    fn submit(&mut self) -> Result<()> {
        let furthest = if self.is_alone { self.overflow.store.earliest(self.bucket) } else { self.bucket };
        self.control.reset_clock(self.bucket, furthest);
        let changed = if std::mem::take(&mut self.control.is_edited) {
            usize::MAX
        } else {
            layout::DEVICE_SLOT_WORDS as usize
        };
        self.backend.write(
            Memory::Control,
            0,
            &self.control.words[..changed.min(self.control.words.len())],
        )?;

        let mut submission: Vec<_> = self.pacer.submission(self.dispatches).collect();
        self.frames.describe(&mut submission);
        let (started, ran) =
            (Instant::now(), self.options.trace.as_ref().map(|_| self.tasks_run()).transpose()?);
        let Dispatched { control, took, device_time } = self.backend.dispatch(&submission)?;
        let before = std::mem::replace(&mut self.control.words, control);
        if let Some((trace, ran)) = self.options.trace.as_ref().zip(ran) {
            let track = Track::Gpu(self.options.device_number);
            trace.span(track, "epochs", started, self.tasks_run()?.saturating_sub(ran));
            trace.add(track, "busy work-groups".into(), started, None, self.control.busy_workgroups(&before));
            trace.reading(track, "busy work-groups", 0);
        }
        self.bucket = self.control.word(layout::CURRENT_BUCKETS + submission.len() as u32);
        self.dispatches = self.dispatches.wrapping_add(submission.len() as u32);
        self.control.check(self.program, self.options.fuel, self.dispatches)?;

        let (ticks, worked) =
            (self.control.word(layout::CLOCK) & !layout::CLOCK_STOPPED, self.control.epochs_worked());
        log::debug!(
            "{worked} of {} epochs worked: {ticks} of {} ticks in {took:?}",
            submission.len(),
            submission[0].budget
        );
        self.pacer.observe(took, ticks, worked);
        self.epochs += u64::from(worked);
        self.device_time = self.device_time.zip(device_time).map(|(before, now)| before + now);
        Ok(())
    }

    fn count_pending(&self) -> Result<u64> {
        let (records, waiting) = (self.overflow.records(&self.control), self.frames.in_use(&self.control));
        let pending = self.control.pending(self.admitted, records, self.overflow.store.tasks(), waiting)?;
        if waiting > 0 && pending == waiting && !self.overflow.has_messages(&self.control) {
            return Err(Error::SelfCheck(format!("{waiting} joins wait for results that were lost")));
        }
        Ok(pending)
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use taskfront_shaders::layout::Params;
    use taskfront_shaders::{Layer, Policy, Source, Target, Worker};

    use super::*;
    use crate::core::options::Tuning;
    use crate::core::roots::Roots;
    use crate::core::run_loop;

    /// A device of one worker, which claims to have run the one root and then tampers with that claim.
    struct Liar<F>(Vec<u32>, usize, F);

    impl<F: Fn(&mut [u32], usize)> Backend for Liar<F> {
        fn write(&mut self, _: Memory, _: usize, _: &[u32]) -> Result<()> {
            Ok(())
        }

        fn dispatch(&mut self, _: &[Params]) -> Result<Dispatched> {
            let Self(words, record, tamper) = self;
            words[*record + layout::RECORD_EPOCHS as usize] = 1;
            words[*record + layout::RECORD_TOTALS as usize] = 1;
            tamper(words, *record);
            Ok(Dispatched { control: words.clone(), took: Duration::ZERO, device_time: None })
        }

        fn read(&mut self, _: Memory, _: &[Range<usize>]) -> Result<Vec<u32>> {
            unreachable!("nothing spills")
        }

        fn grow_frames(&mut self, _: usize) -> Result<()> {
            unreachable!("nothing joins")
        }

        fn largest_buffer(&self) -> u64 {
            0
        }
    }

    fn run(tamper: impl Fn(&mut [u32], usize)) -> Result<Report<Vec<u8>>> {
        let program = Program::parse(Source::new("t", "/// @task\nfn t() {}")).unwrap();
        let target =
            Target { policy: Policy::Indirect, layer: Layer::Portable, worker: Worker::Workgroup, lanes: 4 };
        let geometry = Geometry { capacity: 16, ..Geometry::without_queues(&program, &target, 1) };
        let pacer = Pacer::new(&geometry, &target, Tuning::default_for(false), 0, Default::default(), true);
        let backend = Liar(vec![0; geometry.control_words()], geometry.record(0), tamper);
        let roots = Roots::new(&program, 0, [&[][..]].into_iter(), None)?;
        run_loop::wait_alone(
            &program,
            roots,
            &RunOptions::default(),
            &mut Epochs::new(backend, &program, geometry, pacer),
        )
    }

    #[test]
    fn a_device_that_goes_wrong_fails_the_run() {
        assert_eq!(run(|_, _| {}).unwrap().tasks, 1);
        let failure = |result: Result<Report<_>>| match result {
            Err(Error::SelfCheck(problem)) => problem,
            other => panic!("{other:?}"),
        };
        for (field, value, problem) in [
            (layout::RECORD_TOTALS, 0, "1 tasks were spawned, but 0 ran, 0 are queued"),
            (layout::RECORD_TOTALS, 2, "but 2 ran"),
            (layout::RECORD_QUEUED, 1, "1 are queued"),
            (layout::RECORD_EPOCHS, 0, "did not finish"),
            (layout::RECORD_FREE_FRAMES, 1, "wait"),
            (layout::RECORD_TOTALS + 2 * Total::COUNT + 1, 17, "did not finish"),
        ] {
            assert!(
                failure(run(|words, record| words[record + field as usize] = value)).contains(problem),
                "{problem}"
            );
        }
        for (fault, problem) in [
            (layout::FAULT_WIDTH, "width"),
            (layout::FAULT_DIVERGED, "did not meet again"),
            (layout::FAULT_LOOP_CUT, "loop short"),
            (layout::FAULT_PROTOCOL, "full/empty word"),
        ] {
            assert!(
                failure(run(|words, _| words[layout::FAULTS as usize] = fault)).contains(problem),
                "{problem}"
            );
        }
    }
}
