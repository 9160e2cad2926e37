//! Part of the stream as one wgpu submission, and the blocks that it works on.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;
use wgpu::BufferUsages;

use super::buffer::Storage;
use super::memory::Tile;
use super::notices::Holder;
use super::schedule::STREAM_JOBS;
use crate::gpu::{Dispatch, Gpu, Kernel};
use crate::{Error, Result};

/// A buffer on the GPU for each tile that it holds.
#[derive(Default)]
pub(super) struct Blocks {
    buffers: HashMap<Tile, wgpu::Buffer>,
    bytes: u64,
    pub peak_bytes: u64,
}

impl Blocks {
    pub fn get(&mut self, gpu: &Gpu, tile @ (_, (start, end)): Tile) -> wgpu::Buffer {
        let allocate = || {
            self.bytes += (end - start) as u64;
            self.peak_bytes = self.peak_bytes.max(self.bytes);
            gpu.raw_buffer((end - start) as u64, Gpu::BUFFER_USAGES)
        };
        self.buffers.entry(tile).or_insert_with(allocate).clone()
    }

    pub fn free(&mut self, tile: &Tile) {
        if let Some(buffer) = self.buffers.remove(tile) {
            self.bytes -= buffer.size();
            buffer.destroy();
        }
    }

    pub fn clear(&mut self) {
        *self = Self { peak_bytes: self.peak_bytes, ..Self::default() };
    }
}

pub(super) enum Operation {
    Move { storage: Arc<Storage>, bytes: Range<usize>, from: Holder, to: Holder },
    Dispatch { kernel: Kernel, tiles: Vec<Tile>, dispatch: Dispatch },
}

/// A submission that the GPU is at work on.
pub(super) struct Batch {
    submission: Option<wgpu::SubmissionIndex>,
    /// Each dispatch's two timestamps, if there are any, and then the downloads.
    staging: wgpu::Buffer,
    stamp_bytes: u64,
    downloads: Vec<(Arc<Storage>, Range<usize>)>,
    pub uploaded: u64,
    pub downloaded: u64,
    pub begun: Instant,
    pub submitted: Instant,
}

/// What a batch has taken.
pub(super) struct Landing {
    /// When the GPU was seen to have finished.
    pub finished: Instant,
    /// Each dispatch's start and end, counted back from the last end.
    pub times: Option<Vec<[Duration; 2]>>,
}

impl Batch {
    /// Submits `steps`, of which at most [`STREAM_JOBS`] are dispatches.
    pub fn submit(gpu: &Gpu, blocks: &mut Blocks, steps: Vec<Operation>) -> Result<Self> {
        const { assert!(2 * STREAM_JOBS as u32 <= wgpu::QUERY_SET_MAX_QUERIES) };
        gpu.checked(|| Self::record(gpu, blocks, steps))?
    }

    fn record(gpu: &Gpu, blocks: &mut Blocks, steps: Vec<Operation>) -> Result<Self> {
        let (device, begun) = (gpu.device(), Instant::now());
        let (mut uploaded, mut downloaded, mut stamps) = (0, 0, 0);
        for step in &steps {
            match step {
                Operation::Move { bytes, from: Holder::Host, .. } => uploaded += bytes.len() as u64,
                Operation::Move { bytes, to: Holder::Host, .. } => downloaded += bytes.len() as u64,
                Operation::Move { .. } => {}
                Operation::Dispatch { .. } => {
                    stamps += 2 * u32::from(device.features().contains(wgpu::Features::TIMESTAMP_QUERY))
                }
            }
        }
        let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: stamps };
        let (queries, stamp_bytes) =
            ((stamps > 0).then(|| device.create_query_set(&queries)), 8 * u64::from(stamps));
        let staging = gpu
            .raw_buffer((stamp_bytes + downloaded).max(8), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        // `write_buffer` would take effect before the whole submission, and an upload must keep its place.
        let (size, usage) = (uploaded.max(8), BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC);
        let outgoing = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: true,
        });
        let mut view = outgoing.get_mapped_range_mut(..).map_err(Error::device)?;

        let mut encoder = device.create_command_encoder(&Default::default());
        let (mut downloads, mut sent, mut received, mut stamp) = (Vec::new(), 0, stamp_bytes, 0);
        for step in steps {
            match step {
                Operation::Move { storage, bytes, from, to } => {
                    let [source, target] = [from, to].map(|holder| match holder {
                        Holder::Block(span) => {
                            Some((blocks.get(gpu, (storage.id, span)), (bytes.start - span.0) as u64))
                        }
                        Holder::Host => None,
                    });
                    let (source, source_at) = source.unwrap_or_else(|| {
                        // SAFETY: the job that it is for has yet to finish, and so no later writer has started.
                        let contents = unsafe { &*storage.bytes(&bytes) };
                        view.slice(sent..sent + bytes.len()).copy_from_slice(contents);
                        sent += bytes.len();
                        (outgoing.clone(), (sent - bytes.len()) as u64)
                    });
                    let size = bytes.len() as u64;
                    let (target, target_at) = target.unwrap_or_else(|| {
                        downloads.push((storage, bytes));
                        received += size;
                        (staging.clone(), received - size)
                    });
                    encoder.copy_buffer_to_buffer(&source, source_at, &target, target_at, size);
                }
                Operation::Dispatch { kernel, tiles, dispatch } => {
                    let timestamp_writes =
                        queries.as_ref().map(|query_set| wgpu::ComputePassTimestampWrites {
                            query_set,
                            beginning_of_pass_write_index: Some(stamp),
                            end_of_pass_write_index: Some(stamp + 1),
                        });
                    let tiles: Vec<_> = tiles.into_iter().map(|tile| blocks.get(gpu, tile)).collect();
                    let mut pass = encoder
                        .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
                    kernel.record(&mut pass, &tiles, &dispatch)?;
                    stamp += 2;
                }
            }
        }
        if let Some(queries) = &queries {
            let resolved = gpu.raw_buffer(stamp_bytes, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
            encoder.resolve_query_set(queries, 0..stamps, &resolved, 0);
            encoder.copy_buffer_to_buffer(&resolved, 0, &staging, 0, stamp_bytes);
        }
        drop(view);
        outgoing.unmap();
        let submission = gpu.queue().submit([encoder.finish()]);
        Ok(Self {
            submission,
            staging,
            stamp_bytes,
            downloads,
            uploaded,
            downloaded,
            begun,
            submitted: Instant::now(),
        })
    }

    /// Waits for it, and puts its downloads in their places.
    pub fn land(&self, gpu: &Gpu) -> Result<Landing> {
        gpu.wait_until_mapped(&self.staging, self.staging.size(), self.submission.clone())?;
        let (finished, view) = (Instant::now(), self.staging.get_mapped_range(..).map_err(Error::device)?);
        let (stamps, mut rest) = view.split_at(self.stamp_bytes as usize);
        for (storage, bytes) in &self.downloads {
            let (downloaded, after) = rest.split_at(bytes.len());
            // SAFETY: a job that touches these bytes on the host waits for this transfer's ticket.
            unsafe { &mut *storage.bytes(bytes) }.copy_from_slice(downloaded);
            rest = after;
        }
        let (stamps, period) = (
            bytemuck::pod_collect_to_vec::<_, [u64; 2]>(stamps),
            f64::from(gpu.queue().get_timestamp_period()),
        );
        let last = stamps.iter().map(|&[_, end]| end).max();
        // A counter that has wrapped gives no times, rather than wrong ones.
        let times = last.filter(|_| stamps.iter().all(|[start, end]| start <= end)).map(|last| {
            stamps
                .iter()
                .map(|pair| pair.map(|stamp| Duration::from_nanos(((last - stamp) as f64 * period) as u64)))
                .collect()
        });
        Ok(Landing { finished, times })
    }
}
