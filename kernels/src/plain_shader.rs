//! A plain compute shader with no scheduler, to measure the scheduler against.

use taskfront::gpu::{Computed, Gpu, wgpu};

use crate::Result;

/// A compiled compute shader.
#[derive(Debug)]
pub struct PlainShader {
    gpu: Gpu,
    pipeline: wgpu::ComputePipeline,
}

impl PlainShader {
    /// `wgsl` has one entry point.
    pub fn new(gpu: &Gpu, wgsl: &str) -> Self {
        let (device, source) = (gpu.device(), wgpu::ShaderSource::Wgsl(wgsl.into()));
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Self { gpu: gpu.clone(), pipeline }
    }

    /// The GPU that it was compiled for.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The shader's pipeline.
    pub fn pipeline(&self) -> &wgpu::ComputePipeline {
        &self.pipeline
    }

    /// The bind `group` of this number, from binding 0 up.
    pub fn bind(&self, group: u32, buffers: &[&wgpu::Buffer]) -> wgpu::BindGroup {
        let entry = |(binding, &buffer)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::Buffer::as_entire_binding(buffer),
        };
        self.gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(group),
            entries: &(0..).zip(buffers).map(entry).collect::<Vec<_>>(),
        })
    }

    /// Dispatches this many `times` in one submission, and reads `result` back.
    pub fn run(
        &self,
        group: &wgpu::BindGroup,
        workgroups: u32,
        times: u32,
        result: &wgpu::Buffer,
    ) -> Result<Computed> {
        let record = |pass: &mut wgpu::ComputePass| {
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, group, &[]);
            (0..times).for_each(|_| pass.dispatch_workgroups(workgroups, 1, 1));
        };
        Ok(self.gpu.compute(record, result)?)
    }
}
