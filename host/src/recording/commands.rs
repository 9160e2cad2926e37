//! The commands of one recorded run. All that can fail is done before the first of them is encoded.

use taskfront_shaders::layout::Params;
use taskfront_shaders::{Copying, EntryPoint, Transfer, layout};
use wgpu::BufferUsages;

use super::feed_drain::BoundTransfer;
use super::{ACCOUNT_WORDS, Recorder, Room};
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
    /// Gets the summary, and then `counts`.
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
        let (gpu, parsed, geometry) = (program.gpu(), program.parsed(), &room.queues.geometry);
        room.pool.describe(&mut epochs);
        // After the last epoch, any records that are still in rings are packed.
        let packed_rings = parsed.output_rings().map(|ring| 1 << ring).sum();
        epochs
            .iter_mut()
            .for_each(|params| (params.packed_rings, params.most_packed) = (packed_rings, layout::PACK_ALL));
        let params = gpu.buffer(&queues::uniforms(&epochs))?;

        let mut rooms = Vec::new();
        let mut transfer = |flow, copying: Copying, buffer: &wgpu::Buffer| {
            let (account, room) = (rooms.len() as u32, copying.room(buffer.size()));
            rooms.push(room);
            Transfer { flow, room, account, copying }
        };
        let (feed, mut drains) = (
            feed_drain.feed(
                &transfer(layout::INFLOWS + parsed.ring_of_kind(task as u32), copying, &roots),
                room,
                &roots,
            )?,
            Vec::new(),
        );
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
            4 * geometry.summary_words() as u64 + room.counts.size(),
            BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        );
        Ok(Self {
            group: room.queues.group(gpu, program.pipelines(), &params, resources)?,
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
        let (Room { queues, flow_table, counts, .. }, pipelines) =
            (self.room, self.recorder.program.pipelines());
        queues.encode_reset(encoder);
        encoder.copy_buffer_to_buffer(flow_table, 0, &queues.entries, 0, None);
        encoder.clear_buffer(counts, 0, None);
        encoder.copy_buffer_to_buffer(&self.root_count.buffer, self.root_count.offset, counts, 0, 4);

        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("taskfront"),
            timestamp_writes: None,
        });
        let (geometry, last) = (&queues.geometry, self.dispatches - 1);
        let mut run = |kernel, number| {
            if kernel == EntryPoint::Epoch {
                self.feed.dispatch(&mut pass, geometry.workgroups);
            }
            queues::dispatch(&mut pass, pipelines, &self.group, (kernel, number), geometry);
            if matches!(kernel, EntryPoint::Epoch | EntryPoint::Pack) {
                self.drains.iter().for_each(|drain| drain.dispatch(&mut pass, geometry.workgroups));
            }
        };
        (0..self.dispatches).for_each(|number| run(EntryPoint::Epoch, number));
        (0..geometry.packs_to_empty(self.recorder.program.parsed()))
            .for_each(|_| run(EntryPoint::Pack, last));
        run(EntryPoint::Audit, last);
        run(EntryPoint::Summarise, last);
        drop(pass);

        // The last word of an output's account is the count of records that were written.
        for (account, (_, count)) in (1..).zip(self.recorder.outputs.iter().flatten()) {
            let offset = 4 * ((account + 1) * ACCOUNT_WORDS - 1) as u64;
            encoder.copy_buffer_to_buffer(counts, offset, &count.buffer, count.offset, 4);
        }
        let summary = 4 * geometry.summary_words() as u64;
        encoder.copy_buffer_to_buffer(&queues.control, 0, &self.staging, 0, summary);
        encoder.copy_buffer_to_buffer(counts, 0, &self.staging, summary, None);
    }
}
