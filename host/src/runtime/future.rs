//! Awaiting a run.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::Run;
use crate::{Report, Result};

/// The future of a [`Run`]. It needs no particular executor, since a thread of its own drives the run. In a browser, the
/// task that awaits it does. Dropping it cancels the run.
#[must_use]
pub struct Running<T>(Driven<T>);

#[cfg(target_family = "wasm")]
type Driven<T> = Pin<Box<dyn Future<Output = Result<Report<T>>>>>;

#[cfg(not(target_family = "wasm"))]
use on_a_thread::Driven;

impl<T: Send + 'static> IntoFuture for Run<T> {
    type Output = Result<Report<T>>;
    type IntoFuture = Running<T>;

    fn into_future(self) -> Running<T> {
        #[cfg(target_family = "wasm")]
        return Running(Box::pin(self.wait_async()));
        #[cfg(not(target_family = "wasm"))]
        Running(Driven::start(self))
    }
}

impl<T> Future for Running<T> {
    type Output = Result<Report<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(context)
    }
}

impl<T> fmt::Debug for Running<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Running").finish_non_exhaustive()
    }
}

#[cfg(not(target_family = "wasm"))]
mod on_a_thread {
    use std::thread;

    use futures_channel::oneshot;

    use super::{Context, Pin, Poll, Report, Result, Run};
    use crate::Error;
    use crate::core::watch::Cancel;

    pub struct Driven<T> {
        report: oneshot::Receiver<Result<Report<T>>>,
        cancel: Cancel,
    }

    impl<T: Send + 'static> Driven<T> {
        pub fn start(run: Run<T>) -> Self {
            let ((sender, report), cancel) = (oneshot::channel(), Cancel::nested());
            let enclosing = Some(cancel.clone());
            // A thread that cannot start drops the sender, which the future reports.
            let run = move || _ = sender.send(Cancel::enclose(enclosing, || run.wait()));
            _ = thread::Builder::new().name("taskfront-run".into()).spawn(run);
            Self { report, cancel }
        }
    }

    impl<T> Future for Driven<T> {
        type Output = Result<Report<T>>;

        fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
            let lost =
                |_| Err(Error::Unsupported("the run's thread could not start, or has panicked".into()));
            Pin::new(&mut self.report).poll(context).map(|sent| sent.unwrap_or_else(lost))
        }
    }

    impl<T> Drop for Driven<T> {
        fn drop(&mut self) {
            self.cancel.cancel();
        }
    }
}
