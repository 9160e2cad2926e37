//! The epoch loop. Between submissions all live state is in the two buffers and the host's store, and that
//! is the one point at which a run is checked, spilled, refilled or stopped.

use std::time::Duration;

use taskfront_shaders::{
    Program,
    layout::{self, Total},
};

use super::{
    backend::{Backend, Dispatched, Memory},
    control::Control,
    geometry::Geometry,
    pacing::Pacer,
};
use crate::{Error, Report, Result, RunOptions, SyncOps, Watch, store::Store};

pub(super) struct Epochs<'a> {
    backend: &'a mut dyn Backend,
    program: &'a Program,
    geometry: Geometry,
    pacer: Pacer,
    fuel: u32,
    watch: Watch<'a>,
    control: Control,
    /// Whether `control` has changed in more than its clock since the device last had it.
    edited: bool,
    store: Store<'a>,
    dispatches: u32,
    epochs: u64,
    spilled_tasks: u64,
    device_time: Option<Duration>,
}

impl<'a> Epochs<'a> {
    pub fn new(
        backend: &'a mut dyn Backend,
        program: &'a Program,
        geometry: Geometry,
        pacer: Pacer,
        options: &'a RunOptions,
    ) -> Self {
        Self {
            backend,
            program,
            geometry,
            pacer,
            fuel: options.fuel,
            watch: options.watch(),
            control: Control::new(geometry, program),
            edited: true,
            store: Store::new(&program.task),
            dispatches: 0,
            epochs: 0,
            spilled_tasks: 0,
            device_time: Some(Duration::ZERO),
        }
    }

    /// Runs the tasks of the entries `roots`, and all their descendants.
    pub fn run(mut self, roots: &[u32]) -> Result<Report> {
        let roots = self.store.push(roots)?;
        let mut pending = roots;
        while pending > 0 {
            self.watch.check(self.control.total(Total::Run)?)?;
            self.spill()?;
            self.refill()?;
            self.submit()?;
            pending = self.count_pending(roots)?;
        }
        self.report()
    }

    /// If a queue has no room for another round, cuts every queue down to half full, from its old end.
    fn spill(&mut self) -> Result<()> {
        let Geometry { capacity, front, .. } = self.geometry;
        if (0..self.geometry.workers()).all(|worker| self.control.len(worker) + front <= capacity) {
            return Ok(());
        }
        let mut ranges = Vec::new();
        for worker in 0..self.geometry.workers() {
            let (bottom, excess) =
                (self.control.bottom(worker), self.control.len(worker).saturating_sub(capacity / 2));
            ranges.extend(self.geometry.ring(worker, bottom, excess));
            self.control.set_bottom(worker, bottom.wrapping_add(excess));
        }
        self.edited = true;
        let bytes = 4 * ranges.iter().map(|words| words.len() as u64).sum::<u64>();
        self.watch.check_memory(self.geometry.bytes() + self.store.bytes() + bytes)?;
        self.spilled_tasks += self.store.push(&self.backend.read(&ranges)?)?;
        Ok(())
    }

    /// Shares the store's newest entries among the queues that are under a quarter full, up to half full.
    fn refill(&mut self) -> Result<()> {
        let capacity = self.geometry.capacity;
        let low: Vec<u32> =
            (0..self.geometry.workers()).filter(|&w| self.control.len(w) < capacity / 4).collect();
        // Each share is a write of its own, and the workers spread what they are given.
        let share = self.store.entries().div_ceil(low.len().max(1)).max(4 * self.geometry.lanes as usize);
        for worker in low {
            let entries = self.store.pop(share.min((capacity / 2 - self.control.len(worker)) as usize));
            if entries.is_empty() {
                break;
            }
            let count = entries.len() as u32 / self.geometry.entry_words;
            let bottom = self.control.bottom(worker).wrapping_sub(count);
            let mut rest = entries.as_slice();
            for range in self.geometry.ring(worker, bottom, count) {
                let (part, after) = rest.split_at(range.len());
                self.backend.write(Memory::Entries, range.start, part)?;
                rest = after;
            }
            self.control.set_bottom(worker, bottom);
            self.control.mark_holder(worker);
            self.edited = true;
        }
        Ok(())
    }

    fn submit(&mut self) -> Result<()> {
        self.control.reset_clock();
        let changed =
            if std::mem::take(&mut self.edited) { usize::MAX } else { layout::SHELF_WORDS as usize };
        self.backend.write(
            Memory::Control,
            0,
            &self.control.words[..changed.min(self.control.words.len())],
        )?;

        let submission = self.pacer.submission(self.dispatches);
        let Dispatched { control, took, device_time } = self.backend.dispatch(&submission)?;
        self.control.words = control;
        self.dispatches = self.dispatches.wrapping_add(submission.len() as u32);
        self.control.check(self.program, self.fuel, self.dispatches)?;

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

    /// The tasks still to run, after checking that none has been lost or doubled.
    fn count_pending(&self, roots: u64) -> Result<u64> {
        let spawned = roots + self.control.total(Total::Spawned)?;
        let (run, pending) = (self.control.total(Total::Run)?, self.control.queued()? + self.store.tasks());
        if spawned != run + pending {
            return Err(Error::SelfCheck(format!(
                "{spawned} tasks were spawned, but {run} ran and {pending} are queued"
            )));
        }
        Ok(pending)
    }

    fn report(&self) -> Result<Report> {
        let total = |total| self.control.total(total);
        let reductions = self.program.reductions.iter().enumerate().map(|(number, reduction)| {
            Ok((reduction.name.clone(), self.control.reduction(number, reduction.operation)?))
        });
        let lanes = total(Total::Rounds)?.max(1) as f64 * f64::from(self.geometry.lanes);
        Ok(Report {
            tasks: total(Total::Run)?,
            elapsed: self.watch.elapsed(),
            device_time: self.device_time,
            workgroups: self.geometry.workgroups,
            epochs: self.epochs,
            lane_utilization: total(Total::Run)? as f64 / lanes,
            spilled_tasks: self.spilled_tasks,
            sync_ops: SyncOps {
                subgroup: total(Total::SubgroupOps)?,
                workgroup: total(Total::WorkgroupOps)?,
                device: total(Total::DeviceOps)?,
            },
            reductions: reductions.collect::<Result<_>>()?,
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

        fn read(&mut self, _: &[Range<usize>]) -> Result<Vec<u32>> {
            unreachable!("nothing spills")
        }
    }

    fn run(tamper: impl Fn(&mut [u32], usize)) -> Result<Report> {
        let program = Program::parse(Source::new("t", "/// @task\nfn t() {}")).unwrap();
        let target =
            Target { policy: Policy::Indirect, layer: Layer::Portable, worker: Worker::Workgroup, lanes: 4 };
        let geometry = Geometry { capacity: 16, ..Geometry::without_queues(&program, &target, 1) };
        let pacer = Pacer::new(&geometry, &target, Tuning::default_for(false), 0, Default::default(), true);
        let backend = &mut Liar(vec![0; geometry.control_words()], geometry.record(0), tamper);
        Epochs::new(backend, &program, geometry, pacer, &RunOptions::default())
            .run(&program.task.entry(&[], 1))
    }

    #[test]
    fn a_device_that_goes_wrong_fails_the_run() {
        assert_eq!(run(|_, _| {}).unwrap().tasks, 1);
        let failure = |result: Result<Report>| match result {
            Err(Error::SelfCheck(problem)) => problem,
            other => panic!("{other:?}"),
        };
        for (field, value, problem) in [
            (layout::RECORD_TOTALS, 0, "1 tasks were spawned, but 0 ran and 0 are queued"),
            (layout::RECORD_TOTALS, 2, "but 2 ran"),
            (layout::RECORD_QUEUED, 1, "1 are queued"),
            (layout::RECORD_EPOCHS, 0, "did not finish"),
            (layout::RECORD_TOP, 17, "did not finish"),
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
