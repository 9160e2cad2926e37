//! Awaiting a run.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread;

use futures_channel::oneshot;

use super::Run;
use crate::core::watch::Cancel;
use crate::{Error, Report, Result};

/// The future of a [`Run`]. It needs no particular executor, since a thread of its own drives the run. Dropping it
/// cancels the run.
#[derive(Debug)]
#[must_use]
pub struct Running<T> {
    report: oneshot::Receiver<Result<Report<T>>>,
    cancel: Cancel,
}

impl<T: Send + 'static> IntoFuture for Run<T> {
    type Output = Result<Report<T>>;
    type IntoFuture = Running<T>;

    fn into_future(self) -> Running<T> {
        let ((sender, report), cancel) = (oneshot::channel(), Cancel::nested());
        let enclosing = Some(cancel.clone());
        // A thread that cannot start drops the sender, which the future reports.
        let run = move || _ = sender.send(Cancel::enclose(enclosing, || self.wait()));
        _ = thread::Builder::new().name("taskfront-run".into()).spawn(run);
        Running { report, cancel }
    }
}

impl<T> Future for Running<T> {
    type Output = Result<Report<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let lost = |_| Err(Error::Unsupported("the run's thread could not start, or has panicked".into()));
        Pin::new(&mut self.report).poll(context).map(|sent| sent.unwrap_or_else(lost))
    }
}

impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}
