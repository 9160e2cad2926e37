//! Drivers carry out what the run loop asks for. They are the only place in which a run blocks or starts a thread.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use std::thread;
use std::thread::Scope;
use std::time::Duration;

use super::device::{AnyDevice, Reply, Request};
use super::panics::guarded;
use crate::{Error, Result};

/// Something that the run loop has asked for, and that is now done.
pub(super) enum Completion {
    /// From the device of this number.
    Reply(usize, Result<Reply>),
    /// A checkpoint has been written, or has failed to be.
    Written(Result<()>),
}

pub(super) trait Driver {
    /// Whether devices work while the run loop goes on. If not, they must keep to the run's timeout themselves.
    const IS_CONCURRENT: bool;

    /// Starts a call of a `device` that has none under way.
    fn submit(&mut self, device: usize, request: Request);

    /// Starts to write a checkpoint.
    fn write(&mut self, write: impl FnOnce() -> Result<()> + Send + 'static);

    /// The next event. It is `None` once `patience` has run out, or the waker has been used.
    async fn next(&mut self, patience: Duration) -> Option<Completion>;

    fn waker(&self) -> Waker;
}

/// Makes each call on the run loop's own thread, when the loop next waits. It suits a run with one device at work.
pub(super) struct Inline<'a, D: ?Sized> {
    devices: Vec<&'a mut D>,
    requests: VecDeque<(usize, Request)>,
    written: Option<Result<()>>,
}

impl<'a, D: ?Sized> Inline<'a, D> {
    pub fn new(devices: Vec<&'a mut D>) -> Self {
        Self { devices, requests: VecDeque::new(), written: None }
    }
}

impl<D: AnyDevice + ?Sized> Driver for Inline<'_, D> {
    const IS_CONCURRENT: bool = false;

    fn submit(&mut self, device: usize, request: Request) {
        self.requests.push_back((device, request));
    }

    fn write(&mut self, write: impl FnOnce() -> Result<()>) {
        self.written = Some(write());
    }

    async fn next(&mut self, _: Duration) -> Option<Completion> {
        match self.requests.pop_front() {
            Some((device, request)) => {
                Some(Completion::Reply(device, self.devices[device].serve(request).await))
            }
            None => self.written.take().map(Completion::Written),
        }
    }

    fn waker(&self) -> Waker {
        Waker::noop().clone()
    }
}

/// Gives each device a thread, which ends when this is dropped. The run loop's thread sleeps between events.
pub(super) struct Threaded {
    requests: Vec<mpsc::Sender<Request>>,
    sender: Arc<EventSender>,
    events: mpsc::Receiver<Option<Completion>>,
}

struct EventSender(mpsc::Sender<Option<Completion>>);

impl Wake for EventSender {
    fn wake(self: Arc<Self>) {
        _ = self.0.send(None);
    }
}

impl Threaded {
    pub fn new<'scope>(
        scope: &'scope Scope<'scope, '_>,
        devices: Vec<&'scope mut (dyn AnyDevice + Send)>,
    ) -> Self {
        let (sender, events) = mpsc::channel();
        let start = |(number, device): (usize, &'scope mut (dyn AnyDevice + Send))| {
            let ((requests, inbox), sender) = (mpsc::channel(), sender.clone());
            let serve = move || {
                for request in inbox {
                    let reply = guarded(|| pollster::block_on(device.serve(request)), || None).flatten();
                    _ = sender.send(Some(Completion::Reply(number, reply)));
                }
            };
            // If the thread cannot start, its inbox is dropped, and `submit` reports that.
            _ = thread::Builder::new().name("taskfront-device".into()).spawn_scoped(scope, serve);
            requests
        };
        let requests = devices.into_iter().enumerate().map(start).collect();
        Self { requests, sender: Arc::new(EventSender(sender)), events }
    }
}

impl Driver for Threaded {
    const IS_CONCURRENT: bool = true;

    fn submit(&mut self, device: usize, request: Request) {
        if self.requests[device].send(request).is_err() {
            let error = Error::Unsupported("cannot start a thread for a device".into());
            _ = self.sender.0.send(Some(Completion::Reply(device, Err(error))));
        }
    }

    fn write(&mut self, write: impl FnOnce() -> Result<()> + Send + 'static) {
        let sender = self.sender.clone();
        let write = move || _ = sender.0.send(Some(Completion::Written(guarded(write, || None).flatten())));
        if let Err(error) = thread::Builder::new().name("taskfront-checkpoint".into()).spawn(write) {
            _ = self.sender.0.send(Some(Completion::Written(Err(Error::no_thread(error)))));
        }
    }

    async fn next(&mut self, patience: Duration) -> Option<Completion> {
        self.events.recv_timeout(patience).ok()?
    }

    fn waker(&self) -> Waker {
        self.sender.clone().into()
    }
}
