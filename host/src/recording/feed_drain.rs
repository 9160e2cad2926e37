//! The pipelines of `feed_drain.wgsl`, which feed and drain a recorded run's flows.

use taskfront_shaders::Transfer;

use super::Room;
use crate::Result;
use crate::gpu::{Gpu, GpuProgram};

#[derive(Debug)]
pub(super) struct FeedDrain {
    gpu: Gpu,
    plan: wgpu::ComputePipeline,
    feed: wgpu::ComputePipeline,
    drain: wgpu::ComputePipeline,
}

/// A transfer, ready to dispatch: its plan, and then its copy.
pub(super) struct BoundTransfer([(wgpu::ComputePipeline, wgpu::BindGroup); 2]);

impl FeedDrain {
    pub fn new(program: &GpuProgram) -> Result<Self> {
        let (gpu, text) = (program.gpu(), program.parsed().compose_feed_drain());
        gpu.checked(|| {
            let source = wgpu::ShaderSource::Wgsl(text.into());
            let module =
                &gpu.device().create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
            let [plan, feed, drain] = ["plan", "feed", "drain"].map(|name| {
                gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(name),
                    layout: None,
                    module,
                    entry_point: Some(name),
                    compilation_options: Default::default(),
                    cache: None,
                })
            });
            Self { gpu: gpu.clone(), plan, feed, drain }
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
        copy: &wgpu::ComputePipeline,
        transfer: &Transfer,
        room: &Room,
        values: (u32, &wgpu::Buffer),
    ) -> Result<BoundTransfer> {
        let transfer = self.gpu.buffer(&transfer.words())?;
        let bound = |(pipeline, own): (&wgpu::ComputePipeline, _)| {
            let buffers = [(0, &transfer), (2, &room.queues.entries), (3, &room.counts), own];
            let entries = &buffers.map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
            let descriptor = wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries,
            };
            (pipeline.clone(), self.gpu.device().create_bind_group(&descriptor))
        };
        self.gpu
            .checked(|| BoundTransfer([(&self.plan, (1, &room.queues.control)), (copy, values)].map(bound)))
    }
}

impl BoundTransfer {
    /// The copy has this many `workgroups`.
    pub fn dispatch(&self, pass: &mut wgpu::ComputePass, workgroups: u32) {
        for ((pipeline, group), workgroups) in self.0.iter().zip([1, workgroups]) {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(workgroups, 1, 1);
        }
    }
}
