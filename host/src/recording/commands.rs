//! The commands of one recorded run. All that can fail is done before the first of them is encoded.

use taskfront_shaders::layout::Params;
use taskfront_shaders::{Copying, Transfer};
use wgpu::BufferUsages;

use super::feed_drain::BoundTransfer;
use super::{Recorder, Room};
use crate::Result;
use crate::gpu::{Bindable, Word, queues};

pub(super) struct Commands<'a> {
    recorder: &'a Recorder,
    room: &'a Room,
    dispatches: usize,
    group: wgpu::BindGroup,
    root_count: Word,
    feed: BoundTransfer,
    drains: Vec<BoundTransfer>,
    /// How many values fit in the roots' buffer, and then in each output's.
    pub rooms: Vec<u32>,
    /// Gets `control`, and then `counts`.
    pub staging: wgpu::Buffer,
}

impl<'a> Commands<'a> {
    /// The roots are of `task`, and are as [`Start::on_device`](crate::gpu::Start::on_device) gives them.
    pub fn new(
        recorder: &'a Recorder,
        room: &'a Room,
        mut epochs: Vec<Params>,
        resources: &[Bindable],
        task: usize,
        (roots, copying, root_count): (wgpu::Buffer, Copying, Word),
    ) -> Result<Self> {
        let Recorder { program, feed_drain, outputs, .. } = recorder;
        let (gpu, parsed, geometry) = (program.gpu(), program.parsed(), room.queues.geometry);
        room.pool.describe(&mut epochs);
        let params = gpu.buffer(&queues::uniforms(&epochs))?;

        let mut rooms = Vec::new();
        let mut transfer = |ring, copying: Copying, buffer: &wgpu::Buffer| {
            let (first_count, room) = (2 * rooms.len() as u32, copying.room(buffer.size()));
            rooms.push(room);
            Transfer {
                workers: geometry.workers(),
                capacity: geometry.capacity,
                ring,
                room,
                first_count,
                copying,
            }
        };
        let (feed, mut drains) =
            (feed_drain.feed(&transfer(task as u32, copying, &roots), room, &roots)?, Vec::new());
        for ((ring, output), (records, _)) in
            parsed.output_rings().zip(&parsed.outputs).zip(outputs.iter().flatten())
        {
            drains.push(feed_drain.drain(
                &transfer(ring, Copying::of_records(&output.record), records),
                room,
                records,
            )?);
        }

        let (bytes, usage) = (
            room.queues.control.size() + room.counts.size(),
            BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        );
        Ok(Self {
            group: room.queues.group(gpu, program.pipelines(), &params, &room.frames, resources)?,
            staging: gpu.checked(|| gpu.raw_buffer(bytes, usage))?,
            dispatches: epochs.len(),
            recorder,
            room,
            root_count,
            feed,
            drains,
            rooms,
        })
    }

    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        let (Room { queues, fresh, counts, .. }, pipelines) = (self.room, self.recorder.program.pipelines());
        encoder.copy_buffer_to_buffer(fresh, 0, &queues.control, 0, None);
        encoder.clear_buffer(counts, 0, None);
        encoder.copy_buffer_to_buffer(&self.root_count.buffer, self.root_count.offset, counts, 0, 4);

        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("taskfront"),
            timestamp_writes: None,
        });
        for number in 0..self.dispatches {
            self.feed.dispatch(&mut pass, &queues.geometry);
            queues::dispatch(&mut pass, &pipelines.epoch, &self.group, number, &queues.geometry);
            self.drains.iter().for_each(|drain| drain.dispatch(&mut pass, &queues.geometry));
        }
        queues::dispatch(&mut pass, &pipelines.audit, &self.group, 0, &queues.geometry);
        drop(pass);

        // The second word of an output's account is the count of records that were written.
        for (pair, (_, count)) in (1..).zip(self.recorder.outputs.iter().flatten()) {
            encoder.copy_buffer_to_buffer(counts, 8 * pair + 4, &count.buffer, count.offset, 4);
        }
        encoder.copy_buffer_to_buffer(&queues.control, 0, &self.staging, 0, None);
        encoder.copy_buffer_to_buffer(counts, 0, &self.staging, queues.control.size(), None);
    }
}
