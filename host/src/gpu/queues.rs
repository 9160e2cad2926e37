//! The queues' buffers on a wgpu device, and the [`Backend`] over them.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use taskfront_shaders::layout::{MAX_DISPATCHES, Params, RUNTIME_BINDINGS};

use super::backend::{Backend, Dispatched, Memory};
use super::geometry::Geometry;
use super::pipelines::Pipelines;
use super::{Bindable, Computed, Gpu};
use crate::Result;

/// The largest alignment that an adapter may ask of a uniform's offset.
const PARAMS_STRIDE: usize = 256;

#[derive(Debug)]
pub(crate) struct Queues {
    pub geometry: Geometry,
    params: wgpu::Buffer,
    pub control: wgpu::Buffer,
    pub entries: wgpu::Buffer,
    /// Stands for the frames until a run has some.
    no_frames: wgpu::Buffer,
}

impl Queues {
    pub fn new(gpu: &Gpu, geometry: Geometry) -> Result<Self> {
        Ok(Self {
            geometry,
            params: gpu.zeroed_buffer(u64::from(MAX_DISPATCHES) * PARAMS_STRIDE as u64)?,
            control: gpu.zeroed_buffer(4 * geometry.control_words() as u64)?,
            entries: gpu.zeroed_buffer(4 * geometry.entries_words() as u64)?,
            no_frames: gpu.zeroed_buffer(4)?,
        })
    }

    /// wgpu zeroes a buffer when it is first used. This makes that now, so that it is not timed with a run.
    pub fn warmed(self, gpu: &Gpu) -> Result<Self> {
        gpu.checked(|| {
            let mut encoder = gpu.device().create_command_encoder(&Default::default());
            encoder.clear_buffer(&self.entries, 0, None);
            gpu.queue().submit([encoder.finish()]);
        })?;
        gpu.read::<u32>(&self.params).map(|_| self)
    }

    /// `resources` are the program's, in the order of its bindings.
    pub fn bind(
        self,
        gpu: &Gpu,
        pipelines: &Arc<Pipelines>,
        resources: Vec<Bindable>,
    ) -> Result<BoundQueues> {
        let (group, frames) =
            (self.group(gpu, pipelines, &self.params, &self.no_frames, &resources)?, self.no_frames.clone());
        Ok(BoundQueues {
            gpu: gpu.clone(),
            pipelines: pipelines.clone(),
            queues: self,
            resources,
            frames,
            group,
        })
    }

    pub fn group(
        &self,
        gpu: &Gpu,
        pipelines: &Pipelines,
        params: &wgpu::Buffer,
        frames: &wgpu::Buffer,
        resources: &[Bindable],
    ) -> Result<wgpu::BindGroup> {
        let size = wgpu::BufferSize::new(size_of::<Params>().next_multiple_of(16) as u64);
        let params = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: params, offset: 0, size });
        let runtime: [_; RUNTIME_BINDINGS as usize] = [
            params,
            self.control.as_entire_binding(),
            self.entries.as_entire_binding(),
            frames.as_entire_binding(),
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

/// Launches `pipeline` with the uniforms of this `number`.
pub(crate) fn dispatch(
    pass: &mut wgpu::ComputePass,
    pipeline: &wgpu::ComputePipeline,
    group: &wgpu::BindGroup,
    number: usize,
    geometry: &Geometry,
) {
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, group, &[(number * PARAMS_STRIDE) as u32]);
    pass.dispatch_workgroups(geometry.workgroups, 1, 1);
}

/// The queues of one run, in a bind group with its resources.
pub(crate) struct BoundQueues {
    gpu: Gpu,
    pipelines: Arc<Pipelines>,
    pub queues: Queues,
    pub resources: Vec<Bindable>,
    frames: wgpu::Buffer,
    group: wgpu::BindGroup,
}

impl BoundQueues {
    fn buffer(&self, memory: Memory) -> &wgpu::Buffer {
        match memory {
            Memory::Control => &self.queues.control,
            Memory::Entries => &self.queues.entries,
            Memory::Frames => &self.frames,
        }
    }
}

impl Backend for BoundQueues {
    fn write(&mut self, memory: Memory, offset: usize, words: &[u32]) -> Result<()> {
        self.gpu.checked(|| {
            self.gpu.queue().write_buffer(self.buffer(memory), 4 * offset as u64, bytemuck::cast_slice(words))
        })
    }

    fn dispatch(&mut self, epochs: &[Params]) -> Result<Dispatched> {
        let started = Instant::now();
        let (Pipelines { epoch, audit, .. }, geometry) = (&*self.pipelines, &self.queues.geometry);
        self.gpu.checked(|| self.gpu.queue().write_buffer(&self.queues.params, 0, &uniforms(epochs)))?;
        let record = |pass: &mut wgpu::ComputePass| {
            (0..epochs.len()).for_each(|number| dispatch(pass, epoch, &self.group, number, geometry));
            dispatch(pass, audit, &self.group, 0, geometry);
        };
        let Computed { words, device_time } = self.gpu.compute(record, &self.queues.control)?;
        Ok(Dispatched { control: words, took: started.elapsed(), device_time })
    }

    fn read(&mut self, memory: Memory, ranges: &[Range<usize>]) -> Result<Vec<u32>> {
        let in_bytes =
            |words: &Range<usize>| (self.buffer(memory), 4 * words.start as u64..4 * words.end as u64);
        let ranges: Vec<_> = ranges.iter().map(in_bytes).collect();
        Ok(self.gpu.submit(None::<fn(&mut wgpu::ComputePass)>, &ranges)?.words)
    }

    fn grow_frames(&mut self, words: usize) -> Result<()> {
        let longer = self.gpu.zeroed_buffer(4 * words as u64)?;
        self.gpu.checked(|| {
            let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&self.frames, 0, &longer, 0, self.frames.size());
            self.gpu.queue().submit([encoder.finish()]);
        })?;
        self.group =
            self.queues.group(&self.gpu, &self.pipelines, &self.queues.params, &longer, &self.resources)?;
        self.frames = longer;
        Ok(())
    }

    fn largest_buffer(&self) -> u64 {
        self.gpu.largest_binding()
    }
}
