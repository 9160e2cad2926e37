//! The pipelines of `feed_drain.wgsl`, which feed and drain a recorded run's rings.

use taskfront_shaders::Transfer;

use super::Room;
use crate::Result;
use crate::gpu::geometry::Geometry;
use crate::gpu::{Gpu, GpuProgram};

#[derive(Debug)]
pub(super) struct FeedDrain {
    gpu: Gpu,
    feed: wgpu::ComputePipeline,
    drain: wgpu::ComputePipeline,
}

/// A transfer, ready to dispatch.
pub(super) struct BoundTransfer(wgpu::ComputePipeline, wgpu::BindGroup);

impl FeedDrain {
    pub fn new(program: &GpuProgram) -> Result<Self> {
        let (gpu, text) = (program.gpu(), program.parsed().compose_feed_drain(program.target()));
        gpu.checked(|| {
            let source = wgpu::ShaderSource::Wgsl(text.into());
            let module =
                &gpu.device().create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
            let [feed, drain] = ["feed", "drain"].map(|name| {
                gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(name),
                    layout: None,
                    module,
                    entry_point: Some(name),
                    compilation_options: Default::default(),
                    cache: None,
                })
            });
            Self { gpu: gpu.clone(), feed, drain }
        })
    }

    pub fn feed(&self, transfer: &Transfer, room: &Room, roots: &wgpu::Buffer) -> Result<BoundTransfer> {
        self.bind(&self.feed, transfer, room, (4, roots))
    }

    pub fn drain(&self, transfer: &Transfer, room: &Room, records: &wgpu::Buffer) -> Result<BoundTransfer> {
        self.bind(&self.drain, transfer, room, (5, records))
    }

    fn bind(
        &self,
        pipeline: &wgpu::ComputePipeline,
        transfer: &Transfer,
        room: &Room,
        values: (u32, &wgpu::Buffer),
    ) -> Result<BoundTransfer> {
        let transfer = self.gpu.buffer(&transfer.words())?;
        let buffers =
            (0..).zip([&transfer, &room.queues.control, &room.queues.entries, &room.counts]).chain([values]);
        let entries: Vec<_> = buffers
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        self.gpu.checked(|| {
            let layout = &pipeline.get_bind_group_layout(0);
            let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
            BoundTransfer(pipeline.clone(), self.gpu.device().create_bind_group(&descriptor))
        })
    }
}

impl BoundTransfer {
    pub fn dispatch(&self, pass: &mut wgpu::ComputePass, geometry: &Geometry) {
        pass.set_pipeline(&self.0);
        pass.set_bind_group(0, &self.1, &[]);
        pass.dispatch_workgroups(geometry.workgroups, geometry.workers_per_group, 1);
    }
}
