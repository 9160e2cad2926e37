//! Results to standard output; notices and progress to standard error; signals from the user.

use std::fmt::Display;
use std::io;
use std::io::Write;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressFinish};
use serde::Serialize;
use taskfront::RunOptions;
use taskfront::gpu::Adapter;
use taskfront::run::{Cancel, Cluster, Trace, Track};

use crate::failure::{Exit, Failure};
use crate::json;

/// How long a signal waits for the run to stop at its next epoch. A driver that is compiling cannot be stopped.
const GRACE: Duration = Duration::from_millis(500);

/// How long a signal waits when there is a checkpoint to write.
const CHECKPOINT_GRACE: Duration = Duration::from_secs(60);

const SLOW_COMPILE: Duration = Duration::from_secs(3);

pub struct Terminal {
    /// Of its ranks only the first prints, or writes files.
    cluster: Option<Cluster>,
    json: bool,
    cancel: Cancel,
    trace: Option<Trace>,
    /// Draws only on a terminal, and only once it has a message.
    progress: ProgressBar,
}

impl Terminal {
    pub fn new(
        json: bool,
        traces: bool,
        checkpoints: bool,
        cluster: Option<Cluster>,
    ) -> Result<Self, Failure> {
        let cancel = Cancel::default();
        let signalled = cancel.clone();
        ctrlc::set_handler(move || {
            signalled.cancel();
            std::thread::sleep(if checkpoints { CHECKPOINT_GRACE } else { GRACE });
            _ = Failure::from(taskfront::Error::Cancelled).report();
            // SAFETY: `_exit` has no preconditions. Unlike `exit`, it runs no destructor of a driver that is
            // still at work on another thread.
            unsafe { libc::_exit(Exit::Stopped as i32) }
        })
        .map_err(|error| Failure::new(Exit::Failed, format!("cannot handle signals: {error}")))?;
        let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        let terminal = Self { cluster, json, cancel, trace: None, progress };
        Ok(Self { trace: (traces && terminal.is_lead()).then(Trace::new), ..terminal })
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        self.cluster.as_ref()
    }

    pub fn is_lead(&self) -> bool {
        self.cluster().is_none_or(|cluster| cluster.rank() == 0)
    }

    pub fn warner(&self) -> impl Fn(&str) + Send + Sync + 'static {
        let progress = self.progress.clone();
        move |warning| progress.suspend(|| _ = writeln!(io::stderr(), "warning: {warning}"))
    }

    /// Options for a run that a signal stops, and that shows its progress once the command is a second old.
    pub fn run_options(&self) -> RunOptions {
        let progress = self.progress.clone();
        RunOptions::default().cancel(&self.cancel).trace(self.trace()).progress(move |tasks| {
            if !progress.is_hidden() && progress.elapsed() > Duration::from_secs(1) {
                progress.set_message(format!("{} tasks, {:.0?}", HumanCount(tasks), progress.elapsed()));
                progress.tick();
            }
        })
    }

    pub fn trace(&self) -> Option<&Trace> {
        self.trace.as_ref()
    }

    /// Does `work` that has no scheduler to trace it.
    pub fn serially<T>(&self, work: impl FnOnce() -> T) -> T {
        let (started, result) = (Instant::now(), work());
        self.trace.iter().for_each(|trace| trace.span(Track::Cpu(0), "serial", started, 0));
        result
    }

    pub fn notice(&self, message: impl Display) {
        if self.is_lead() {
            self.aside(|| _ = writeln!(io::stderr(), "note: {message}"));
        }
    }

    /// A line or more of the result as text. Nothing with `--json`.
    pub fn text(&self, lines: impl Display) -> Result<(), Failure> {
        let is_wanted = !self.json && self.is_lead();
        Failure::unless_printed(if is_wanted {
            self.aside(|| writeln!(io::stdout(), "{lines}"))
        } else {
            Ok(())
        })
    }

    /// The whole result, as the fields of the JSON object. Nothing without `--json`.
    pub fn json(&self, fields: impl Serialize + Send + 'static) {
        json::set(fields);
    }

    /// Does `work`, in which a driver compiles a program, and says so if that takes long.
    pub fn compiling<T>(&self, adapter: &Adapter, work: impl FnOnce() -> T) -> T {
        let (done, is_done) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if is_done.recv_timeout(SLOW_COMPILE) == Err(mpsc::RecvTimeoutError::Timeout) {
                    self.notice(format!(
                        "the driver of {} is still compiling the program; large local arrays and long functions take it longest",
                        adapter.name()
                    ));
                }
            });
            let _done = done;
            work()
        })
    }

    /// Keeps the progress line out of the way of `write`.
    fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        if self.progress.message().is_empty() { write() } else { self.progress.suspend(write) }
    }
}
