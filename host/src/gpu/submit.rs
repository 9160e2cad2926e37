//! One submission: a timed compute pass, and a read-back, with a bounded wait.

use std::ops::Range;
use std::sync::{PoisonError, mpsc};
use std::time::Duration;

use wgpu::BufferUsages;

use super::Gpu;
use crate::core::panics::guarded;
use crate::{Error, Result};

/// Far longer than any epoch, and than a software driver takes to compile at its first dispatch.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A read-back starts with the pass's two timestamps.
const TIMESTAMP_BYTES: u64 = 16;

/// What [`Gpu::compute`] gives back.
#[derive(Debug)]
#[non_exhaustive]
pub struct Computed {
    /// The buffer that was read back.
    pub words: Vec<u32>,
    /// The time that the device spent in the pass, if the adapter has timestamps.
    pub device_time: Option<Duration>,
}

#[derive(Debug)]
pub(crate) struct Readback {
    staging: wgpu::Buffer,
    /// The queries, and the buffer that they resolve into.
    timestamps: Option<(wgpu::QuerySet, wgpu::Buffer)>,
}

impl Gpu {
    /// Runs a compute pass of your own, waits for it and reads `result` back, timed as a run's epochs are.
    pub fn compute(
        &self,
        record: impl FnOnce(&mut wgpu::ComputePass),
        result: &wgpu::Buffer,
    ) -> Result<Computed> {
        self.submit(Some(record), &[(result, 0..result.size())])
    }

    /// Runs the pass, if there is one, and reads these ranges of bytes back, one after another.
    pub(crate) fn submit(
        &self,
        record: Option<impl FnOnce(&mut wgpu::ComputePass)>,
        ranges: &[(&wgpu::Buffer, Range<u64>)],
    ) -> Result<Computed> {
        let bytes = TIMESTAMP_BYTES + ranges.iter().map(|(_, range)| range.end - range.start).sum::<u64>();
        let readback = self.checked(|| self.take_readback(bytes))?;
        let timestamps = readback.timestamps.as_ref().filter(|_| record.is_some());
        let submission = self.checked(|| {
            let mut encoder = self.device().create_command_encoder(&Default::default());
            if let Some(record) = record {
                let timestamp_writes = timestamps.map(|(query_set, _)| wgpu::ComputePassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index: Some(0),
                    end_of_pass_write_index: Some(1),
                });
                record(
                    &mut encoder
                        .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }),
                );
            }
            if let Some((queries, resolved)) = timestamps {
                encoder.resolve_query_set(queries, 0..2, resolved, 0);
                encoder.copy_buffer_to_buffer(resolved, 0, &readback.staging, 0, TIMESTAMP_BYTES);
            }
            let mut end = TIMESTAMP_BYTES;
            for (buffer, range) in ranges {
                encoder.copy_buffer_to_buffer(
                    buffer,
                    range.start,
                    &readback.staging,
                    end,
                    range.end - range.start,
                );
                end += range.end - range.start;
            }
            self.queue().submit([encoder.finish()])
        })?;

        self.checked(|| self.wait_until_mapped(&readback.staging, bytes, submission))??;
        let view = readback.staging.get_mapped_range(..bytes).map_err(Error::device)?;
        let (stamps, words) = view.split_at(TIMESTAMP_BYTES as usize);
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(stamps);
        // A counter that has wrapped or not moved gives no time, rather than a wrong one.
        let device_time = (timestamps.is_some() && end > start).then(|| {
            Duration::from_nanos(
                ((end - start) as f64 * f64::from(self.queue().get_timestamp_period())) as u64,
            )
        });
        let computed = Computed { words: bytemuck::pod_collect_to_vec(words), device_time };
        drop(view);
        readback.staging.unmap();
        self.0.readbacks.lock().unwrap_or_else(PoisonError::into_inner).push(readback);
        Ok(computed)
    }

    fn take_readback(&self, bytes: u64) -> Readback {
        let spare = self.0.readbacks.lock().unwrap_or_else(PoisonError::into_inner).pop();
        spare.filter(|readback| readback.staging.size() >= bytes).unwrap_or_else(|| {
            let timestamps = self.device().features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
                let queries =
                    wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
                let resolved =
                    self.raw_buffer(TIMESTAMP_BYTES, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
                (self.device().create_query_set(&queries), resolved)
            });
            Readback {
                staging: self.raw_buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
                timestamps,
            }
        })
    }

    /// wgpu panics when the driver says that the device is lost, and that becomes an error like any other.
    pub(crate) fn poll(&self, how: wgpu::PollType) -> Result<()> {
        match guarded(|| self.device().poll(how), || None) {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) => {
                // Dropping the queue would wait for the hung dispatch for ever.
                std::mem::forget(self.clone());
                Err(Error::device(format!("the device did not answer: {error}")))
            }
            Err(Error::Panicked { message, .. }) => Err(Error::device(message)),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn wait_until_mapped(
        &self,
        staging: &wgpu::Buffer,
        bytes: u64,
        submission: Option<wgpu::SubmissionIndex>,
    ) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, ..bytes, move |result| _ = sender.send(result));
        // Another thread's poll may be the one to call back. And if another thread has submitted since, the
        // mapping waits for that submission too.
        for submission_index in [submission, None] {
            self.poll(wgpu::PollType::Wait { submission_index, timeout: Some(LONGEST_WAIT) })?;
            if let Ok(result) = receiver.try_recv() {
                return result.map_err(Error::device);
            }
        }
        receiver.recv_timeout(LONGEST_WAIT).map_err(Error::device)?.map_err(Error::device)
    }
}
