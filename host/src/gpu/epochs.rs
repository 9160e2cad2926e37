//! The epoch loop. Between submissions all live state is in the three buffers and the host's stores, and that
//! is the one point at which a run is checked, spilled, refilled or stopped.

use std::time::Duration;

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
use crate::{Error, Report, Result, RunOptions, Watch};

pub(super) struct Epochs<'a> {
    backend: &'a mut dyn Backend,
    program: &'a Program,
    roots: &'a Roots,
    geometry: Geometry,
    pacer: Pacer,
    options: &'a RunOptions,
    watch: Watch<'a>,
    control: Control,
    overflow: Overflow<'a>,
    frames: Frames,
    /// The earliest bucket that has tasks.
    horizon: u32,
    dispatches: u32,
    epochs: u64,
    device_time: Option<Duration>,
}

impl<'a> Epochs<'a> {
    pub fn new(
        backend: &'a mut dyn Backend,
        program: &'a Program,
        roots: &'a Roots,
        geometry: Geometry,
        pacer: Pacer,
        options: &'a RunOptions,
    ) -> Self {
        let result_words = roots.count * program.tasks[roots.task].result.words() as u64;
        Self {
            frames: Frames::new(program, &geometry, pacer.popped_fronts(), result_words),
            backend,
            program,
            roots,
            geometry,
            pacer,
            options,
            watch: options.watch(),
            control: Control::new(geometry, program),
            overflow: Overflow::new(program, geometry),
            horizon: 0,
            dispatches: 0,
            epochs: 0,
            device_time: Some(Duration::ZERO),
        }
    }

    /// Runs the roots and all their descendants. The value is the roots' results, as the host lays them out.
    pub fn run(mut self) -> Result<Report<Vec<u8>>> {
        self.control.seed(self.program, self.options)?;
        let (limit, mut interruption) = (self.options.memory_limit, None);
        let mut pending = self.overflow.store.push(self.roots.task as u32, &self.roots.entries)?;
        while pending > 0 && !self.control.has_raised(layout::FAULT_STOP) {
            if let Err(error) = self.watch.check(self.control.total(Total::Run)?) {
                interruption = Some(self.options.tolerate(error)?);
                break;
            }
            self.overflow.spill(self.backend, &mut self.control)?;
            self.overflow.store.release(self.horizon);
            self.overflow.refill(self.backend, &mut self.control)?;
            let spare = self.spare_bytes()?;
            self.frames.provide(self.backend, &mut self.control, spare, limit)?;
            self.submit()?;
            pending = self.count_pending()?;
        }
        self.overflow.drain(self.backend, &mut self.control)?;
        self.report(interruption)
    }

    /// What is left of the memory limit.
    fn spare_bytes(&self) -> Result<u64> {
        let (used, limit) =
            (self.geometry.bytes() + self.overflow.bytes() + self.frames.bytes(), self.options.memory_limit);
        limit.checked_sub(used).ok_or(Error::MemoryLimit { limit })
    }

    fn submit(&mut self) -> Result<()> {
        self.control.reset_clock(self.horizon, self.overflow.store.earliest(self.horizon));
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
        let Dispatched { control, took, device_time } = self.backend.dispatch(&submission)?;
        self.control.words = control;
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
        let pending =
            self.control.pending(self.roots.count, records, self.overflow.store.tasks(), waiting)?;
        if waiting > 0 && pending == waiting && !self.overflow.has_mail(&self.control) {
            return Err(Error::SelfCheck(format!("{waiting} joins wait for results that were lost")));
        }
        Ok(pending)
    }

    fn report(self, interruption: Option<Error>) -> Result<Report<Vec<u8>>> {
        let (result, mut report) =
            (&self.program.tasks[self.roots.task].result, self.control.report(self.program)?);
        report.results.outputs = self.overflow.outputs;
        report.results.interrupt(interruption, result.words() > 0)?;
        let mut value = Vec::new();
        self.frames
            .results(self.backend)?
            .chunks(result.words().max(1))
            .for_each(|words| result.unpack(words, &mut value));
        Ok(Report {
            elapsed: self.watch.elapsed(),
            device_time: self.device_time,
            epochs: self.epochs,
            spilled_tasks: self.overflow.spilled_tasks,
            ..report.map(|()| value)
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
        Epochs::new(backend, &program, &roots, geometry, pacer, &RunOptions::default()).run()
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
