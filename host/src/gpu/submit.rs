//! One submission: a timed compute pass and a read-back, and the bounded wait for them.

use std::ops::Range;
use std::time::Duration;

use wgpu::BufferUsages;

use super::Gpu;
use super::waiting::{DeferredErrors, Mapping};
use crate::core::blocking;
use crate::core::panics::{guarded, lock};
use crate::{Error, Result};

/// Far longer than any epoch.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A software driver compiles at its first dispatch, which takes minutes for tasks with large arrays.
const LONGEST_WAIT_FOR_SOFTWARE: Duration = Duration::from_secs(3600);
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

/// What has passed between the host and a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The submissions that the host has waited for.
    pub submissions: u64,
    /// The copies in either direction.
    pub copies: u64,
    /// The bytes of those copies.
    pub bytes: u64,
}

impl Traffic {
    /// What has passed since an `earlier` reading.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            submissions: self.submissions - earlier.submissions,
            copies: self.copies - earlier.copies,
            bytes: self.bytes - earlier.bytes,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Readback {
    staging: wgpu::Buffer,
    /// The queries, and the buffer that they resolve into.
    timestamps: Option<(wgpu::QuerySet, wgpu::Buffer)>,
}

/// A submission that has been made, and has yet to be waited for.
#[derive(Debug)]
pub(crate) struct Started {
    readback: Readback,
    bytes: u64,
    is_timed: bool,
    mapping: Mapping,
    /// Those of the submission, and of the calls before it.
    errors: DeferredErrors,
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
        blocking::wait_for(self.finish(self.start(record, ranges)?))
    }

    /// Submits the same, and does not wait.
    pub(crate) fn start(
        &self,
        record: Option<impl FnOnce(&mut wgpu::ComputePass)>,
        ranges: &[(&wgpu::Buffer, Range<u64>)],
    ) -> Result<Started> {
        lock(&self.0.traffic).submissions += 1;
        ranges.iter().for_each(|(_, range)| self.count_copy(range.end - range.start));
        let bytes = TIMESTAMP_BYTES + ranges.iter().map(|(_, range)| range.end - range.start).sum::<u64>();
        let readback = self.checked(|| self.take_readback(bytes))?;
        let timestamps = readback.timestamps.as_ref().filter(|_| record.is_some());
        let mapping = self.checked(|| {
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
            Mapping::new(&readback.staging, bytes, self.queue().submit([encoder.finish()]))
        })?;
        Ok(Started { is_timed: timestamps.is_some(), readback, bytes, mapping, errors: self.0.errors.take() })
    }

    /// Waits for a submission that has been started.
    pub(crate) async fn finish(&self, started: Started) -> Result<Computed> {
        let Started { readback, bytes, is_timed, mapping, errors } = started;
        errors.check().await?;
        mapping.wait(self).await?;
        let view = readback.staging.get_mapped_range(..bytes).map_err(Error::device)?;
        let (stamps, words) = view.split_at(TIMESTAMP_BYTES as usize);
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(stamps);
        // A counter that has wrapped or not moved gives no time, rather than a wrong one.
        let device_time = (is_timed && end > start).then(|| {
            Duration::from_nanos(
                ((end - start) as f64 * f64::from(self.queue().get_timestamp_period())) as u64,
            )
        });
        let computed = Computed { words: bytemuck::pod_collect_to_vec(words), device_time };
        drop(view);
        readback.staging.unmap();
        lock(&self.0.readbacks).push(readback);
        Ok(computed)
    }

    pub(crate) fn count_copy(&self, bytes: u64) {
        let mut traffic = lock(&self.0.traffic);
        (traffic.copies, traffic.bytes) = (traffic.copies + 1, traffic.bytes + bytes);
    }

    /// The smallest spare one that is large enough. If there is none, a new one takes the place of the largest.
    fn take_readback(&self, bytes: u64) -> Readback {
        let mut spares = lock(&self.0.readbacks);
        spares.sort_by_key(|readback| readback.staging.size());
        let place = spares.partition_point(|readback| readback.staging.size() < bytes);
        let spare = if place < spares.len() { Some(spares.remove(place)) } else { spares.pop() };
        drop(spares);
        spare.filter(|readback| readback.staging.size() >= bytes).unwrap_or_else(|| {
            let timestamps = self.device().features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
                let queries =
                    wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
                let resolved =
                    self.raw_buffer(TIMESTAMP_BYTES, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
                (self.device().create_query_set(&queries), resolved)
            });
            // Sizes that creep up would otherwise make a new one each time.
            let room = (bytes + bytes / 4)
                .min(self.device().limits().max_buffer_size)
                .max(bytes)
                .next_multiple_of(4);
            Readback {
                staging: self.raw_buffer(room, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
                timestamps,
            }
        })
    }

    /// After this long, a device that has not answered is taken to have hung.
    pub(crate) fn longest_wait(&self) -> Duration {
        if self.adapter().is_software() { LONGEST_WAIT_FOR_SOFTWARE } else { LONGEST_WAIT }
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
        blocking::wait_for(self.checked(|| Mapping::new(staging, bytes, submission))?.wait(self))
    }
}
