//! Waiting for a GPU in a browser, where errors and mappings arrive as promises. `native.rs` has the same items.

use std::fmt;
use std::pin::Pin;
use std::sync::Mutex;

use futures_channel::oneshot;

use crate::core::panics::lock;
use crate::gpu::Gpu;
use crate::{Error, Result};

type Caught = Pin<Box<dyn Future<Output = Option<wgpu::Error>> + Send>>;

/// The error scopes that have been closed since the last submission, and that the browser has yet to answer for.
///
/// Each submission takes them all, with its own, and is not believed until they have come back empty. So no error is
/// missed when runs overlap: an object that was made in error also fails the submission that uses it.
#[derive(Default)]
pub struct DeferredErrors(Mutex<Vec<Caught>>);

impl DeferredErrors {
    /// Closes the error `scopes`, which are innermost first.
    pub fn close(&self, scopes: impl Iterator<Item = wgpu::ErrorScopeGuard>) -> Result<()> {
        lock(&self.0).extend(scopes.map(|scope| Box::pin(scope.pop()) as Caught));
        Ok(())
    }

    pub fn take(&self) -> Self {
        Self(std::mem::take(&mut *lock(&self.0)).into())
    }

    /// Fails with the first error that a scope has caught.
    pub async fn check(self) -> Result<()> {
        let scopes = std::mem::take(&mut *lock(&self.0));
        for scope in scopes {
            scope.await.map_or(Ok(()), |error| Err(Error::device(error)))?;
        }
        Ok(())
    }
}

impl fmt::Debug for DeferredErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeferredErrors").finish_non_exhaustive()
    }
}

/// A staging buffer that is to be mapped once a submission has ended.
#[derive(Debug)]
pub struct Mapping(oneshot::Receiver<std::result::Result<(), wgpu::BufferAsyncError>>);

impl Mapping {
    pub fn new(staging: &wgpu::Buffer, bytes: u64, _: Option<wgpu::SubmissionIndex>) -> Self {
        let (sender, outcome) = oneshot::channel();
        staging.map_async(wgpu::MapMode::Read, ..bytes, move |result| _ = sender.send(result));
        Self(outcome)
    }

    /// A mapping that has raised no error in a scope fails only if the device is lost.
    pub async fn wait(self, gpu: &Gpu) -> Result<()> {
        let mapped = async { self.0.await.ok().and_then(|mapped| mapped.ok()).ok_or("the device was lost") };
        let hung = async {
            gloo_timers::future::sleep(gpu.longest_wait()).await;
            Err("the device did not answer")
        };
        futures_lite::future::or(mapped, hung).await.map_err(Error::device)
    }
}
