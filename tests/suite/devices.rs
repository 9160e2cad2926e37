//! A device of a user's own, written on the trait alone.

use std::time::Duration;

use taskfront::device::{Device, DeviceInfo, Pending, Progress, Setup, TaskRange};
use taskfront::{Error, Program, Report, Result, RunOptions, Runtime, Source};

use crate::support::GPU;

const TREE: &str = "
    /// @sum
    fn leaves(count: u32) {}

    /// @sum
    fn debt(change: i32) {}

    /// @argmax
    fn highest(index: u32) {}

    /// @range
    fn visit(depth: u32, index: u32) {
        if depth == 0 { leaves(1); debt(-1); highest(index); } else { spawn_visit(depth - 1, 2); }
    }";

/// Runs the tasks of `TREE` from a stack, a thousand at a time.
#[derive(Default)]
struct Abacus {
    setup: Option<Setup>,
    stack: Pending,
    tasks: u64,
}

impl Device for Abacus {
    fn name(&self) -> String {
        "the abacus".into()
    }

    async fn start(&mut self, setup: Setup) -> Result<DeviceInfo> {
        *self = Self { setup: Some(setup), ..Self::default() };
        Ok(DeviceInfo::default())
    }

    async fn take(&mut self, tasks: Pending) -> Result<()> {
        self.stack = tasks;
        Ok(())
    }

    async fn work(&mut self) -> Result<Progress> {
        let (setup, stack) = (self.setup.as_mut().unwrap(), &mut self.stack.ready);
        for _ in 0..1000 {
            let Some(range) = stack.pop() else { break };
            self.tasks += u64::from(range.count);
            match range.arguments()[0] {
                0 => {
                    setup.results.reduce("leaves", range.count.into())?;
                    setup.results.reduce_signed("debt", -i64::from(range.count))?;
                    let last = range.first + range.count - 1;
                    if setup.signals.improve_bound(0, last) {
                        setup.results.emit("highest", last)?;
                    }
                }
                depth => stack.extend((0..range.count).map(|_| TaskRange::new(0, &[depth - 1], 0..2))),
            }
        }
        if setup.signals.wants_tasks() && stack.len() > 1 {
            let mut oldest = Pending::default();
            oldest.push(0, stack.remove(0));
            setup.signals.offer(oldest);
        }
        Ok(Progress::new(self.tasks, self.stack.tasks()))
    }

    async fn give_up(&mut self) -> Result<Pending> {
        Ok(std::mem::take(&mut self.stack))
    }

    async fn finish(&mut self) -> Result<Report> {
        let mut report = Report::default();
        report.tasks = self.tasks;
        *report = self.setup.take().unwrap().results;
        Ok(report)
    }
}

fn search(program: &Program, depth: u32, devices: usize, options: &RunOptions) -> Result<Report> {
    let run = program.task::<u32, ()>("visit")?.run(depth).options(options);
    (0..devices).fold(run, |run, _| run.device(Abacus::default())).wait()
}

fn compile(runtime: Runtime) -> Program {
    runtime.compile(Source::new("tree.wgsl", TREE)).unwrap()
}

#[test]
fn a_device_of_ones_own_shares_a_run_with_a_gpu() {
    let report = search(&compile(Runtime::new().gpu(&GPU)), 22, 1, &RunOptions::default()).unwrap();
    assert_eq!((report.reduction("leaves"), report.tasks), (Some(1 << 22), (1 << 23) - 1));
    assert!(report.devices.len() == 2 && report.devices.iter().all(|device| device.tasks > 0), "{report:?}");
}

#[test]
fn it_keeps_to_a_timeout_and_goes_on_from_checkpoints_with_other_devices() {
    let (program, folder) = (compile(Runtime::without_devices()), tempfile::tempdir().unwrap());
    let timeout = RunOptions::default().timeout(Duration::from_millis(20));
    assert!(matches!(search(&program, 60, 1, &timeout), Err(Error::TimedOut(_))));

    let path = folder.path().join("tree.ck");
    let saved = timeout.checkpoint(&path).checkpoint_every(Duration::from_millis(5));
    assert!(matches!(search(&program, 25, 2, &saved), Err(Error::TimedOut(_))));
    let resumed = saved.resume(&path);
    let finished = (1..).find_map(|attempt| match search(&program, 25, 1 + attempt % 3, &resumed) {
        Err(Error::TimedOut(_)) => None,
        other => Some(other.unwrap()),
    });
    let report = finished.unwrap();
    assert_eq!((report.reduction("leaves"), report.tasks), (Some(1 << 25), (1 << 26) - 1));
    assert!(report.resumed_tasks > 0);
}

#[test]
fn a_run_on_it_can_be_awaited_and_a_run_with_no_device_is_refused() {
    let program = compile(Runtime::without_devices());
    let run = program.task::<u32, ()>("visit").unwrap().run(10).device(Abacus::default());
    let report = pollster::block_on(run.into_future()).unwrap();
    assert_eq!((report.reduction("leaves"), report.signed_reduction("debt")), (Some(1024), Some(-1024)));
    assert_eq!(report.best::<u32>("highest").unwrap().record, Some(1));
    let error = search(&program, 1, 0, &RunOptions::default()).unwrap_err();
    assert!(error.to_string().contains("the run has no device"), "{error}");
}
