//! The queues' buffers on a wgpu device, and the [`Backend`] over them.

use std::collections::VecDeque;
use std::sync::Arc;

use taskfront_shaders::EntryPoint;
use taskfront_shaders::layout::{MAX_DISPATCHES, Params, RUNTIME_BINDINGS};
use web_time::Instant;

use super::backend::{Backend, Completed, Memory, Words, passes};
use super::geometry::Geometry;
use super::pipelines::Pipelines;
use super::submit::Started;
use super::{Bindable, Computed, Gpu};
use crate::Result;

/// The largest alignment that an adapter may ask of a uniform's offset.
const PARAMS_STRIDE: usize = 256;

#[derive(Debug)]
pub(crate) struct Queues {
    pub geometry: Geometry,
    pub params: wgpu::Buffer,
    pub control: wgpu::Buffer,
    pub entries: wgpu::Buffer,
    pub frames: wgpu::Buffer,
}

impl Queues {
    /// With no frames to speak of.
    pub fn new(gpu: &Gpu, geometry: Geometry) -> Result<Self> {
        let [control, entries] = geometry.buffer_words().map(|words| gpu.zeroed_buffer(4 * words as u64));
        let params = gpu.zeroed_buffer(u64::from(MAX_DISPATCHES) * PARAMS_STRIDE as u64)?;
        Ok(Self { geometry, params, control: control?, entries: entries?, frames: gpu.zeroed_buffer(16)? })
    }

    /// wgpu zeroes a buffer when it is first used. This makes that now, so that it is not timed with a run.
    pub async fn warmed(self, gpu: &Gpu) -> Result<Self> {
        submit(gpu, |encoder| encoder.clear_buffer(&self.entries, 0, None))?;
        gpu.read_async::<u32>(&self.frames).await.map(|_| self)
    }

    /// With no frames to speak of, if they had more than these `bytes`.
    pub fn with_frames_within(self, gpu: &Gpu, bytes: u64) -> Result<Self> {
        Ok(if self.frames.size() > bytes { Self { frames: gpu.zeroed_buffer(16)?, ..self } } else { self })
    }

    /// Clears what a run must start with as 0, on the device.
    pub fn encode_reset(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.clear_buffer(&self.control, 0, None);
        encoder.clear_buffer(&self.entries, 0, Some(4 * self.geometry.first_ring() as u64));
    }

    /// Readies them for another run, and does not wait.
    pub fn reset(self, gpu: &Gpu) -> Result<Self> {
        submit(gpu, |encoder| self.encode_reset(encoder)).map(|()| self)
    }

    /// `resources` are the program's, in the order of its bindings.
    pub fn bind(
        self,
        gpu: &Gpu,
        pipelines: &Arc<Pipelines>,
        resources: Vec<Bindable>,
    ) -> Result<BoundQueues> {
        Ok(BoundQueues {
            group: self.group(gpu, pipelines, &self.params, &resources)?,
            gpu: gpu.clone(),
            pipelines: pipelines.clone(),
            queues: self,
            resources,
            in_flight: VecDeque::new(),
            last_ended: Instant::now(),
        })
    }

    pub fn group(
        &self,
        gpu: &Gpu,
        pipelines: &Pipelines,
        params: &wgpu::Buffer,
        resources: &[Bindable],
    ) -> Result<wgpu::BindGroup> {
        let size = wgpu::BufferSize::new(size_of::<Params>().next_multiple_of(16) as u64);
        let params = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: params, offset: 0, size });
        let runtime: [_; RUNTIME_BINDINGS as usize] = [
            params,
            self.control.as_entire_binding(),
            self.entries.as_entire_binding(),
            self.frames.as_entire_binding(),
        ];
        let resources = runtime.into_iter().chain(resources.iter().map(|resource| resource.as_binding()));
        let entries: Vec<_> = resources
            .zip(0..)
            .map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &pipelines.bindings, entries: &entries };
        gpu.checked(|| gpu.device().create_bind_group(&descriptor))
    }
}

/// What the buffer `params` holds for these dispatches.
pub(crate) fn uniforms(epochs: &[Params]) -> Vec<u8> {
    let mut bytes = vec![0; epochs.len() * PARAMS_STRIDE];
    for (slot, params) in bytes.chunks_exact_mut(PARAMS_STRIDE).zip(epochs) {
        slot[..size_of::<Params>()].copy_from_slice(bytemuck::bytes_of(params));
    }
    bytes
}

fn submit(gpu: &Gpu, encode: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
    gpu.checked(|| {
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        encode(&mut encoder);
        gpu.queue().submit([encoder.finish()]);
    })
}

/// Launches a `kernel` with the uniforms of this `number`.
pub(crate) fn dispatch(
    pass: &mut wgpu::ComputePass,
    pipelines: &Pipelines,
    group: &wgpu::BindGroup,
    (kernel, number): (EntryPoint, usize),
    geometry: &Geometry,
) {
    pass.set_pipeline(pipelines.of(kernel));
    pass.set_bind_group(0, group, &[(number * PARAMS_STRIDE) as u32]);
    pass.dispatch_workgroups(geometry.workgroups_of(kernel), 1, 1);
}

/// The queues of one run, in a bind group with its resources.
pub(crate) struct BoundQueues {
    gpu: Gpu,
    pipelines: Arc<Pipelines>,
    pub queues: Queues,
    pub resources: Vec<Bindable>,
    group: wgpu::BindGroup,
    /// The submissions that have not been waited for, oldest first, and when each was made.
    in_flight: VecDeque<(Started, Instant)>,
    last_ended: Instant,
}

impl BoundQueues {
    fn buffer(&self, memory: Memory) -> &wgpu::Buffer {
        match memory {
            Memory::Control => &self.queues.control,
            Memory::Entries => &self.queues.entries,
            Memory::Frames => &self.queues.frames,
            Memory::Variable(place) => self.resources[place].buffer().expect("it is a buffer"),
        }
    }

    fn upload(&self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        self.gpu.count_copy(bytes.len() as u64);
        self.gpu.checked(|| self.gpu.queue().write_buffer(buffer, offset, bytes))
    }
}

impl Backend for BoundQueues {
    fn write(&mut self, memory: Memory, offset: usize, words: &[u32]) -> Result<()> {
        self.upload(self.buffer(memory), 4 * offset as u64, bytemuck::cast_slice(words))
    }

    fn submit(&mut self, kernel: EntryPoint, dispatches: &[Params], reads: &[Words]) -> Result<()> {
        if !dispatches.is_empty() {
            self.upload(&self.queues.params, 0, &uniforms(dispatches))?;
        }
        let record = |pass: &mut wgpu::ComputePass| {
            for one in passes(kernel, dispatches.len()) {
                dispatch(pass, &self.pipelines, &self.group, one, &self.queues.geometry);
            }
        };
        let in_bytes =
            |(memory, words): &Words| (self.buffer(*memory), 4 * words.start as u64..4 * words.end as u64);
        let ranges = Vec::from_iter(reads.iter().map(in_bytes));
        let started = self.gpu.start((!dispatches.is_empty()).then_some(record), &ranges)?;
        self.in_flight.push_back((started, Instant::now()));
        Ok(())
    }

    async fn wait(&mut self) -> Result<Completed> {
        let (started, submitted) = self.in_flight.pop_front().expect("one is on its way");
        let Computed { words, device_time } = self.gpu.finish(started).await?;
        let waited = submitted.max(std::mem::replace(&mut self.last_ended, Instant::now())).elapsed();
        Ok(Completed { words, took: device_time.unwrap_or(waited), device_time })
    }

    fn words(&self, memory: Memory) -> usize {
        (self.buffer(memory).size() / 4) as usize
    }

    fn grow(&mut self, memory: Memory, words: usize) -> Result<()> {
        let longer = self.gpu.zeroed_buffer(4 * words as u64)?;
        submit(&self.gpu, |encoder| encoder.copy_buffer_to_buffer(self.buffer(memory), 0, &longer, 0, None))?;
        match memory {
            Memory::Variable(place) => self.resources[place] = Bindable::from(&longer),
            _ => self.queues.frames = longer,
        }
        self.group = self.queues.group(&self.gpu, &self.pipelines, &self.queues.params, &self.resources)?;
        Ok(())
    }

    fn largest_buffer(&self) -> u64 {
        self.gpu.largest_binding()
    }
}
