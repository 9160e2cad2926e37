//! Long work runs on a thread of its own, while the calling thread waits with the GIL released.
//!
//! Python runs signal handlers only on its main thread, and only when that asks. So the caller wakes often to ask, and cancels the
//! work if a handler raises. It also shows what the work prints, so that a notebook puts that under the right cell.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use taskfront::RunOptions;
use taskfront::run::Cancel;

use crate::errors;
use crate::forking::Local;

/// How often a caller lets Python handle signals.
const PERIOD: Duration = Duration::from_millis(10);
/// Waking a thread takes longer than a short run does, so each side polls for this long before it sleeps.
const POLLING: Duration = Duration::from_micros(60);
/// That of a main thread on Linux.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

enum Message {
    Printed(String),
    Warning(String),
    Ended(thread::Result<Box<dyn Any + Send>>),
}

thread_local! {
    /// The idle thread that works for this one. It ends when this is dropped.
    static WORKER: Cell<Option<Local<Sender<Job>>>> = const { Cell::new(None) };
}

/// Does `work` that changes nothing, and so can be left to finish by itself if a signal's handler raises.
pub fn compute<T: Send + 'static>(py: Python, work: impl FnOnce() -> T + Send + 'static) -> PyResult<T> {
    wait(py, None, channel(), work)
}

/// Does `work` with these `options`. If a signal's handler raises, this cancels it, and waits for it to end.
pub fn run<T: Send + 'static>(
    py: Python,
    options: RunOptions,
    work: impl FnOnce(&RunOptions) -> T + Send + 'static,
) -> PyResult<T> {
    let (cancel, (sender, receiver)) = (Cancel::default(), channel());
    let forward = |wrap: fn(String) -> Message| {
        let sender = sender.clone();
        move |line: &str| _ = sender.send(wrap(line.into()))
    };
    let options =
        options.cancel(&cancel).on_print(forward(Message::Printed)).on_warning(forward(Message::Warning));
    wait(py, Some(cancel), (sender, receiver), move || work(&options))
}

fn wait<T: Send + 'static>(
    py: Python,
    cancel: Option<Cancel>,
    (sender, mut receiver): (Sender<Message>, Receiver<Message>),
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let worker = WORKER.take().filter(|worker| worker.get().is_some()).map_or_else(start_worker, Ok)?;
    let job =
        move || _ = sender.send(Message::Ended(catch_unwind(AssertUnwindSafe(|| Box::new(work()) as _))));
    worker
        .get()
        .and_then(|jobs| jobs.send(Box::new(job)).ok())
        .expect("the worker lasts as long as its sender");
    let (mut raised, mut is_first) = (None, true);
    loop {
        let (receiver, polls) = (&mut receiver, std::mem::take(&mut is_first));
        let shown = match py
            .detach(move || poll(receiver, polls).map_or_else(|| receiver.recv_timeout(PERIOD), Ok))
        {
            Ok(Message::Ended(ended)) => {
                WORKER.set(Some(worker));
                let value = ended.unwrap_or_else(|panic| resume_unwind(panic));
                return raised.map_or_else(|| Ok(*value.downcast().expect("the work has made it")), Err);
            }
            Ok(Message::Printed(line)) => errors::show(py, "print_line", &line),
            Ok(Message::Warning(line)) => errors::show(py, "warn", &line),
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Err(RecvTimeoutError::Disconnected) => unreachable!("the job sends its ending"),
        };
        match (shown.and_then(|()| py.check_signals()), &cancel) {
            (Err(error), None) => return Err(error),
            (Err(error), Some(cancel)) => {
                cancel.cancel();
                raised.get_or_insert(error);
            }
            (Ok(()), _) => {}
        }
    }
}

/// A message that comes soon, if it `is_worth` looking.
fn poll<T>(receiver: &Receiver<T>, is_worth: bool) -> Option<T> {
    let started = Instant::now();
    std::iter::repeat_with(|| receiver.try_recv().inspect_err(|_| thread::yield_now()).ok())
        .take_while(|message| message.is_some() || (is_worth && started.elapsed() < POLLING))
        .find_map(|message| message)
}

fn start_worker() -> PyResult<Local<Sender<Job>>> {
    let (sender, jobs) = channel::<Job>();
    let work =
        move || std::iter::from_fn(|| poll(&jobs, true).or_else(|| jobs.recv().ok())).for_each(|job| job());
    thread::Builder::new().name("taskfront-python".into()).stack_size(STACK_BYTES).spawn(work)?;
    Ok(Local::new(sender))
}
