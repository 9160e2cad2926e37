//! The pipelines of `porter.wgsl`, which feed and drain a recorded run's rings.

use taskfront_shaders::Chore;

use super::Room;
use crate::{Gpu, Program, Result, gpu::geometry::Geometry};

#[derive(Debug)]
pub(super) struct Porter {
    gpu: Gpu,
    feed: wgpu::ComputePipeline,
    drain: wgpu::ComputePipeline,
}

/// A chore, ready to dispatch.
pub(super) struct Errand(wgpu::ComputePipeline, wgpu::BindGroup);

impl Porter {
    pub fn new(program: &Program) -> Result<Self> {
        let (gpu, text) = (program.gpu(), program.parsed().compose_porter(program.target()));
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

    pub fn feed(&self, chore: &Chore, room: &Room, roots: &wgpu::Buffer) -> Result<Errand> {
        self.errand(&self.feed, chore, room, (4, roots))
    }

    pub fn drain(&self, chore: &Chore, room: &Room, records: &wgpu::Buffer) -> Result<Errand> {
        self.errand(&self.drain, chore, room, (5, records))
    }

    fn errand(
        &self,
        pipeline: &wgpu::ComputePipeline,
        chore: &Chore,
        room: &Room,
        own: (u32, &wgpu::Buffer),
    ) -> Result<Errand> {
        let chore = self.gpu.buffer(&chore.words())?;
        let buffers =
            (0..).zip([&chore, &room.queues.control, &room.queues.entries, &room.ledger]).chain([own]);
        let entries: Vec<_> = buffers
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        self.gpu.checked(|| {
            let layout = &pipeline.get_bind_group_layout(0);
            let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
            Errand(pipeline.clone(), self.gpu.device().create_bind_group(&descriptor))
        })
    }
}

impl Errand {
    pub fn dispatch(&self, pass: &mut wgpu::ComputePass, geometry: &Geometry) {
        pass.set_pipeline(&self.0);
        pass.set_bind_group(0, &self.1, &[]);
        pass.dispatch_workgroups(geometry.workgroups, geometry.workers_per_group, 1);
    }
}
