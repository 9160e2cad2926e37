//! A run that has yet to start, and the two ways to wait for it.

use std::{
    pin::Pin,
    task::{Context, Poll},
    thread,
};

use futures_channel::oneshot;
use taskfront_shaders::BindingKind;

use super::{bindable, start::Start};
use crate::{Bindable, Cancel, Error, Gpu, Program, Report, Result, RunOptions, watch::Interruption};

/// A run whose roots give a `T`. Nothing happens until [`Run::wait`] or `.await`, or until it is
/// [recorded](crate::Recorder).
///
/// As a future it needs no particular runtime: a thread of its own drives the GPU. Dropping the future cancels it.
#[derive(Debug)]
#[must_use]
pub struct Run<T = ()> {
    pub(super) program: Program,
    pub(super) start: Result<Start>,
    /// Makes the value from the bytes of the roots' results, and their count.
    value: fn(Vec<u8>, usize) -> T,
    resources: Vec<(String, Bindable)>,
    pub(super) options: RunOptions,
}

impl<T> Run<T> {
    pub(super) fn new(program: &Program, start: Result<Start>, value: fn(Vec<u8>, usize) -> T) -> Self {
        Self { program: program.clone(), start, value, resources: Vec::new(), options: RunOptions::default() }
    }

    /// Binds a buffer, texture view or sampler to the program's variable of this name. Every variable needs one.
    pub fn bind(mut self, name: &str, resource: impl Into<Bindable>) -> Self {
        self.resources.push((name.into(), resource.into()));
        self
    }

    /// Sets the run's limits.
    pub fn options(self, options: &RunOptions) -> Self {
        Self { options: options.clone(), ..self }
    }

    /// Runs the roots and all their descendants, and blocks until they have finished.
    pub fn wait(self) -> Result<Report<T>> {
        let roots = self.start.as_ref().map_err(Error::clone)?.on_host(&self.program)?;
        let report = self.program.launch(&roots, &self.resources()?, &self.options)?;
        Ok(report.map(|bytes| (self.value)(bytes, roots.count as usize)))
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        self.program.gpu()
    }

    /// Makes it part of a graph's run that has these options.
    pub(crate) fn within(mut self, outer: &RunOptions) -> Self {
        (self.options.abandoned, self.options.trace) = (outer.abandoned.clone(), outer.trace.clone());
        self
    }

    /// A variable that tasks can write to, and whose buffer is `wanted`.
    pub(crate) fn writable_bound_to(&self, wanted: impl Fn(&wgpu::Buffer) -> bool) -> Option<&str> {
        let mut bound = self.program.parsed().bindings.iter().zip(self.resources().ok()?);
        let found = bound.find(|(own, resource)| {
            own.kind == BindingKind::Writable && resource.buffer().is_some_and(&wanted)
        });
        found.map(|(binding, _)| &*binding.name)
    }

    /// What is bound to each of the program's variables, if it all fits.
    pub(super) fn resources(&self) -> Result<Vec<&Bindable>> {
        let resources = bindable::in_order(self.program.parsed(), &self.resources)?;
        for (resource, binding) in resources.iter().zip(&self.program.parsed().bindings) {
            resource.check(self.program.gpu(), binding)?;
        }
        Ok(resources)
    }
}

/// The future of a [`Run`].
#[derive(Debug)]
#[must_use]
pub struct Running<T> {
    report: oneshot::Receiver<Result<Report<T>>>,
    abandoned: Cancel,
}

impl<T: Send + 'static> IntoFuture for Run<T> {
    type Output = Result<Report<T>>;
    type IntoFuture = Running<T>;

    fn into_future(mut self) -> Running<T> {
        let ((sender, report), abandoned) = (oneshot::channel(), Cancel::default());
        self.options.abandoned = Some(abandoned.clone());
        let enclosing = Interruption::enclosing();
        // A thread that cannot start drops the sender, which the future reports.
        let run = move || _ = sender.send(Interruption::within(enclosing, || self.wait()));
        _ = thread::Builder::new().name("taskfront-gpu".into()).spawn(run);
        Running { report, abandoned }
    }
}

impl<T> Future for Running<T> {
    type Output = Result<Report<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let lost = |_| {
            Err(Error::Unsupported(
                "the run's thread could not start, or its progress callback panicked".into(),
            ))
        };
        Pin::new(&mut self.report).poll(context).map(|sent| sent.unwrap_or_else(lost))
    }
}

impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        self.abandoned.cancel();
    }
}
