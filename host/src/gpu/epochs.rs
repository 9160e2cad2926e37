//! The epoch loop. Between submissions all live state is in the three buffers and the host's stores, and that
//! is the one point at which a run is checked, spilled, refilled or stopped.

use std::time::{Duration, Instant};

use taskfront_shaders::{
    Program,
    layout::{self, Total},
};

use super::{
    backend::{Backend, Dispatched, Memory},
    control::Control,
    frames::Frames,
    geometry::Geometry,
    overflow::Overflow,
    pacing::Pacer,
    roots::Roots,
};
use crate::{Error, Report, Result, RunOptions, Track, Watch, store::Store};

/// `'p` is that of the program, which the tasks that are handed over borrow.
pub(crate) struct Epochs<'a, 'p> {
    pub(super) backend: &'a mut dyn Backend,
    pub(super) program: &'p Program,
    pub(super) geometry: Geometry,
    pacer: Pacer,
    pub(super) options: &'a RunOptions,
    watch: Watch<'a>,
    pub(super) control: Control,
    pub(super) overflow: Overflow<'p>,
    pub(super) frames: Frames,
    /// The tasks that came from outside, less those that were handed over. It wraps.
    pub(super) admitted: u64,
    pub(super) pending: u64,
    /// The earliest bucket that has tasks.
    pub(super) horizon: u32,
    /// Whether no other device has tasks, so that this one may go on to the next bucket.
    has_every_bucket: bool,
    pub(super) dispatches: u32,
    epochs: u64,
    device_time: Option<Duration>,
}

impl<'a, 'p> Epochs<'a, 'p> {
    /// With no tasks yet, and room for roots whose results have this many words.
    pub(super) fn new(
        backend: &'a mut dyn Backend,
        program: &'p Program,
        result_words: u64,
        geometry: Geometry,
        pacer: Pacer,
        options: &'a RunOptions,
    ) -> Self {
        Self {
            frames: Frames::new(program, &geometry, pacer.popped_fronts(), result_words),
            backend,
            program,
            geometry,
            pacer,
            options,
            watch: options.watch(),
            control: Control::new(geometry, program),
            overflow: Overflow::new(program, geometry),
            admitted: 0,
            pending: 0,
            horizon: 0,
            has_every_bucket: true,
            dispatches: 0,
            epochs: 0,
            device_time: Some(Duration::ZERO),
        }
    }

    /// Runs the roots and all their descendants. The value is the roots' results, as the host lays them out.
    pub fn run(mut self, roots: &Roots) -> Result<Report<Vec<u8>>> {
        self.control.seed(self.program, self.options)?;
        let (mut tasks, mut interruption) = (Store::new(self.program), None);
        tasks.push(roots.task as u32, &roots.entries)?;
        self.admit(tasks, 0, true);
        while self.pending > 0 && !self.was_stopped() {
            if let Err(error) = self.watch.check(self.tasks_run()?) {
                interruption = Some(self.options.tolerate(error)?);
                break;
            }
            self.step()?;
        }
        let (result, mut report, mut value) =
            (&self.program.tasks[roots.task].result, self.finish()?, Vec::new());
        report.results.interrupt(interruption, result.words() > 0)?;
        let words = self.frames.results(self.backend)?;
        words.chunks(result.words().max(1)).for_each(|words| result.unpack(words, &mut value));
        Ok(Report { elapsed: self.watch.elapsed(), ..report.map(|()| value) })
    }

    /// Adds `tasks`, of which those of the bucket `horizon` are due.
    pub fn admit(&mut self, tasks: Store<'p>, horizon: u32, has_every_bucket: bool) {
        (self.horizon, self.has_every_bucket) = (horizon, has_every_bucket);
        self.admitted = self.admitted.wrapping_add(tasks.tasks());
        self.pending += tasks.tasks();
        self.overflow.store.append(tasks);
    }

    /// One submission, and what goes before and after it.
    pub fn step(&mut self) -> Result<()> {
        let (started, moved) = (Instant::now(), self.overflow.moved_bytes);
        self.overflow.spill(self.backend, &mut self.control)?;
        self.overflow.store.release(self.horizon);
        self.overflow.refill(self.backend, &mut self.control)?;
        self.trace_transfer("spill and refill", started, self.overflow.moved_bytes - moved);
        let spare = self.spare_bytes()?;
        self.frames.provide(self.backend, &mut self.control, spare, self.options.memory_limit)?;
        self.submit()?;
        self.pending = self.count_pending()?;
        if let Some(trace) = &self.options.trace {
            trace.reading(Track::Gpu(self.options.gpu_number), "pending tasks", self.pending);
        }
        Ok(())
    }

    pub fn pending(&self) -> u64 {
        self.pending
    }

    pub fn tasks_run(&self) -> Result<u64> {
        self.control.total(Total::Run)
    }

    pub fn was_stopped(&self) -> bool {
        self.control.has_raised(layout::FAULT_STOP)
    }

    pub(super) fn trace_transfer(&self, name: &'static str, started: Instant, bytes: u64) {
        if let Some(trace) = self.options.trace.as_ref().filter(|_| bytes > 0) {
            trace.span(Track::Transfers(self.options.gpu_number), name, started, bytes);
        }
    }

    /// What is left of the memory limit.
    pub(super) fn spare_bytes(&self) -> Result<u64> {
        let (used, limit) =
            (self.geometry.bytes() + self.overflow.bytes() + self.frames.bytes(), self.options.memory_limit);
        limit.checked_sub(used).ok_or(Error::MemoryLimit { limit })
    }

    fn submit(&mut self) -> Result<()> {
        let furthest =
            if self.has_every_bucket { self.overflow.store.earliest(self.horizon) } else { self.horizon };
        self.control.reset_clock(self.horizon, furthest);
        let changed = if std::mem::take(&mut self.control.is_edited) {
            usize::MAX
        } else {
            layout::SHELF_WORDS as usize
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
            let track = Track::Gpu(self.options.gpu_number);
            trace.span(track, "epochs", started, self.tasks_run()?.saturating_sub(ran));
            trace.add(track, "busy work-groups".into(), started, None, self.control.busy_workgroups(&before));
            trace.reading(track, "busy work-groups", 0);
        }
        self.horizon = self.control.word(layout::HORIZONS + submission.len() as u32);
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
        if waiting > 0 && pending == waiting && !self.overflow.has_mail(&self.control) {
            return Err(Error::SelfCheck(format!("{waiting} joins wait for results that were lost")));
        }
        Ok(pending)
    }

    /// The statistics and results of all the tasks that have run.
    pub fn finish(&mut self) -> Result<Report> {
        self.overflow.drain(self.backend, &mut self.control)?;
        let mut report = self.control.report(self.program)?;
        report.results.outputs = std::mem::take(&mut self.overflow.outputs);
        let Self { device_time, epochs, .. } = *self;
        Ok(Report {
            elapsed: self.watch.elapsed(),
            device_time,
            epochs,
            spilled_tasks: self.overflow.spilled_tasks,
            ..report
        })
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use taskfront_shaders::{Layer, Policy, Source, Target, Worker, layout::Params};

    use super::*;
    use crate::Tuning;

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
        let backend = &mut Liar(vec![0; geometry.control_words()], geometry.record(0), tamper);
        let roots = Roots::new(&program, 0, [&[][..]].into_iter(), None)?;
        Epochs::new(backend, &program, 0, geometry, pacer, &RunOptions::default()).run(&roots)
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
