//! Waiting for a GPU by blocking. `browser.rs` has the same items for WebGPU, where nothing can block.

use std::sync::mpsc;

use crate::gpu::Gpu;
use crate::gpu::submit::LONGEST_WAIT;
use crate::{Error, Result};

/// The errors that wgpu has yet to report. A native device reports each at once, so there are never any.
#[derive(Debug, Default)]
pub struct DeferredErrors(());

impl DeferredErrors {
    /// Closes the error `scopes`, which are innermost first, and fails if any has caught an error.
    pub fn close(&self, scopes: impl Iterator<Item = wgpu::ErrorScopeGuard>) -> Result<()> {
        let errors = Vec::from_iter(scopes.filter_map(|scope| pollster::block_on(scope.pop())));
        errors.first().map_or(Ok(()), |error| Err(Error::device(error)))
    }

    pub fn take(&self) -> Self {
        Self(())
    }

    pub async fn check(self) -> Result<()> {
        Ok(())
    }
}

/// A staging buffer that is to be mapped once a submission has ended.
#[derive(Debug)]
pub struct Mapping {
    submission: Option<wgpu::SubmissionIndex>,
    outcome: mpsc::Receiver<std::result::Result<(), wgpu::BufferAsyncError>>,
}

impl Mapping {
    pub fn new(staging: &wgpu::Buffer, bytes: u64, submission: Option<wgpu::SubmissionIndex>) -> Self {
        let (sender, outcome) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, ..bytes, move |result| _ = sender.send(result));
        Self { submission, outcome }
    }

    pub async fn wait(self, gpu: &Gpu) -> Result<()> {
        gpu.checked(|| self.block(gpu))?
    }

    fn block(self, gpu: &Gpu) -> Result<()> {
        // Another thread's poll may be the one to call back. And if another thread had submitted before the
        // mapping was asked for, that waits for its submission too.
        for submission_index in [self.submission, None] {
            gpu.poll(wgpu::PollType::Wait { submission_index, timeout: Some(gpu.longest_wait()) })?;
            if let Ok(result) = self.outcome.try_recv() {
                return result.map_err(Error::device);
            }
        }
        self.outcome.recv_timeout(LONGEST_WAIT).map_err(Error::device)?.map_err(Error::device)
    }
}
