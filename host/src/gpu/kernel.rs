//! A plain compute shader, for a graph's codelets to dispatch.

use std::borrow::Cow;
use std::sync::Arc;

use bytemuck::Pod;
use taskfront_shaders::{Binding, BindingKind};

use super::{Gpu, bindable, pipelines};
use crate::{Error, Result, Source};

/// A compiled compute shader with no scheduler: the GPU form of a [tile codelet](crate::graph::TileCodelet).
///
/// The shader's storage variables take the codelet's tiles, in the order of their bindings in group 0. If it has a uniform,
/// that takes the [parameters](Dispatch::parameters). Clones share it.
#[derive(Clone, Debug)]
pub struct Kernel(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    gpu: Gpu,
    bindings: Vec<(u32, Binding)>,
    layout: wgpu::BindGroupLayout,
    pipeline: wgpu::ComputePipeline,
}

/// One launch of a [`Kernel`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Dispatch {
    pub(crate) workgroups: [u32; 3],
    pub(crate) parameters: Vec<u8>,
}

impl Dispatch {
    /// This many work-groups in each dimension.
    pub fn new(workgroups: [u32; 3]) -> Self {
        Self { workgroups, parameters: Vec::new() }
    }

    /// The value of the kernel's uniform, which must have its size.
    pub fn parameters<P: Pod>(self, parameters: P) -> Self {
        Self { parameters: bytemuck::bytes_of(&parameters).into(), ..self }
    }
}

impl Gpu {
    /// Compiles a shader that has one `@compute` entry point.
    pub fn kernel(&self, source: Source) -> Result<Kernel> {
        source
            .compiling(|| self.kernel_of(taskfront_shaders::Kernel::parse(&source, self.adapter().quirks())?))
    }

    fn kernel_of(&self, parsed: taskfront_shaders::Kernel) -> Result<Kernel> {
        let taskfront_shaders::Kernel { module, bindings } = parsed;
        let entry = |(binding, variable): &(u32, Binding)| wgpu::BindGroupLayoutEntry {
            binding: *binding,
            // No binding but the scheduler's first has a dynamic offset.
            ..bindable::layout_entry(variable.kind, 1)
        };
        let (device, entries) = (self.device(), &bindings.iter().map(entry).collect::<Vec<_>>());
        self.checked(|| {
            let layout =
                device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
            let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
            let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
            let pipeline = pipelines::pipeline_with(self, &layout, &module, None, true);
            Kernel(Arc::new(Compiled { gpu: self.clone(), bindings, layout, pipeline }))
        })
    }
}

impl Kernel {
    pub(crate) fn gpu(&self) -> &Gpu {
        &self.0.gpu
    }

    /// The variables that take tiles.
    pub(crate) fn storage(&self) -> impl Iterator<Item = &Binding> {
        self.0
            .bindings
            .iter()
            .map(|(_, variable)| variable)
            .filter(|variable| variable.kind != BindingKind::Uniform)
    }

    pub(crate) fn check(&self, Dispatch { workgroups, parameters }: &Dispatch) -> Result<()> {
        let most = self.gpu().device().limits().max_compute_workgroups_per_dimension;
        let uniform = self.0.bindings.iter().find(|(_, variable)| variable.kind == BindingKind::Uniform);
        let (wanted, given) =
            (uniform.map_or(0, |(_, variable)| variable.min_bytes as usize), parameters.len());
        if workgroups.iter().any(|&count| count > most) {
            Err(Error::Invalid(format!(
                "a dispatch has at most {most} work-groups a side, not {workgroups:?}"
            )))
        } else if wanted != given {
            Err(Error::Invalid(format!(
                "its kernel takes {wanted} bytes of parameters, but was given {given}"
            )))
        } else {
            Ok(())
        }
    }

    /// `tiles` has one for each of [`Self::storage`].
    pub(crate) fn record(
        &self,
        pass: &mut wgpu::ComputePass,
        tiles: &[wgpu::Buffer],
        dispatch: &Dispatch,
    ) -> Result<()> {
        let Compiled { gpu, bindings, layout, pipeline } = &*self.0;
        let uniform =
            (!dispatch.parameters.is_empty()).then(|| gpu.buffer(&dispatch.parameters)).transpose()?;
        let mut tiles = tiles.iter();
        let entry = |(binding, variable): &(u32, Binding)| {
            let buffer = if variable.kind == BindingKind::Uniform { uniform.as_ref() } else { tiles.next() };
            Some(wgpu::BindGroupEntry { binding: *binding, resource: buffer?.as_entire_binding() })
        };
        let entries = &bindings.iter().filter_map(entry).collect::<Vec<_>>();
        let group =
            gpu.device().create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        let [x, y, z] = dispatch.workgroups;
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(x, y, z);
        Ok(())
    }
}
