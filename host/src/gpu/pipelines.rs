//! A composed shader, as wgpu pipelines.

use std::borrow::Cow;
use std::sync::OnceLock;

use taskfront_shaders::{BindingKind, EntryPoint, Program, Shader, SpirvOptions, Target};
use wgpu::ShaderSource;

use super::{Gpu, Layer, bindable};
use crate::Result;
use crate::core::blocking::IS_IN_A_BROWSER;

#[derive(Debug)]
pub(crate) struct Pipelines {
    pub bindings: wgpu::BindGroupLayout,
    gpu: Gpu,
    module: wgpu::ShaderModule,
    /// By entry point. Most runs never pack, so that one is made when it is first needed.
    made: [OnceLock<wgpu::ComputePipeline>; EntryPoint::ALL.len()],
    /// The composed WGSL.
    pub text: String,
}

impl Pipelines {
    pub fn new(gpu: &Gpu, program: &Program, target: &Target) -> Result<Self> {
        let compiled = program.source().compiling(|| Self::compile(gpu, program, target));
        compiled.map_err(|error| gpu.adapter().explain_compiler(error))
    }

    pub fn of(&self, kernel: EntryPoint) -> &wgpu::ComputePipeline {
        self.made[kernel as usize]
            .get_or_init(|| pipeline(&self.gpu, &self.bindings, &self.module, kernel.name()))
    }

    fn compile(gpu: &Gpu, program: &Program, target: &Target) -> Result<Self> {
        let mut shader = program.compose(target)?;
        let (entry_points, text) = (EntryPoint::ALL.map(EntryPoint::name), shader.standard_text()?);
        shader.fit_driver(gpu.adapter().quirks())?;
        let module = match target.layer {
            // wgpu would write the same text, but without the directives for sub-groups.
            _ if IS_IN_A_BROWSER => portable_module(gpu, ShaderSource::Wgsl(shader.module_text()?.into()))?,
            Layer::Scoped => {
                // SAFETY: fuel and the budget end its loops, the target was chosen within the device's limits, and
                // the layout below is made from the program's own bindings.
                unsafe {
                    scoped_module(gpu, &shader, &entry_points, target.lanes * target.workers_per_group())
                }?
            }
            _ => portable_module(gpu, ShaderSource::Naga(Cow::Owned(shader.module)))?,
        };
        gpu.checked(|| {
            let kinds = program.bindings.iter().map(|binding| binding.kind);
            let bindings = bind_group_layout(gpu, [BindingKind::Writable].into_iter().chain(kinds));
            let pipelines = Self { bindings, gpu: gpu.clone(), module, made: Default::default(), text };
            for kernel in [EntryPoint::Epoch, EntryPoint::Audit, EntryPoint::Summarise] {
                pipelines.of(kernel);
            }
            pipelines
        })
    }
}

pub(crate) fn pipeline(
    gpu: &Gpu,
    bindings: &wgpu::BindGroupLayout,
    module: &wgpu::ShaderModule,
    entry_point: &str,
) -> wgpu::ComputePipeline {
    // The scheduler writes work-group memory before it reads it, and zeroing is slow to compile.
    pipeline_with(gpu, bindings, module, Some(entry_point), false)
}

pub(crate) fn pipeline_with(
    gpu: &Gpu,
    bindings: &wgpu::BindGroupLayout,
    module: &wgpu::ShaderModule,
    entry_point: Option<&str>,
    zero_initialize_workgroup_memory: bool,
) -> wgpu::ComputePipeline {
    let layout = gpu.device().create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &[Some(bindings)],
        immediate_size: 0,
    });
    gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: entry_point,
        layout: Some(&layout),
        module,
        entry_point,
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory,
            ..Default::default()
        },
        cache: None,
    })
}

/// The adapter must have the scoped layer.
///
/// # Safety
///
/// The shader's loops end, its work-groups fit the device, and it is used only with a layout that has its bindings.
pub(crate) unsafe fn scoped_module(
    gpu: &Gpu,
    shader: &Shader,
    entry_points: &[&str],
    invocations: u32,
) -> Result<wgpu::ShaderModule> {
    let model = gpu.adapter().memory_model.expect("the scoped layer needs one");
    let words = shader.to_spirv(&SpirvOptions {
        chains: model.chains,
        robust_buffers: model.robust_buffers,
        reconvergence: model.reconvergence,
        quirks: gpu.adapter().quirks(),
    })?;
    let entry_point = |&name: &&str| wgpu::PassthroughShaderEntryPoint {
        name: name.to_owned().into(),
        workgroup_size: (invocations, 1, 1),
    };
    let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
        entry_points: entry_points.iter().map(entry_point).collect(),
        spirv: Some(words.into()),
        ..Default::default()
    };
    // SAFETY: naga wrote this SPIR-V from a module that it validated, with every index bounded, and the pass
    // changed only its orderings. Its bindings are those of `bind_group_layout`, and the device has the
    // features that it declares.
    gpu.checked(|| unsafe { gpu.device().create_shader_module_passthrough(descriptor) })
}

fn portable_module(gpu: &Gpu, source: ShaderSource) -> Result<wgpu::ShaderModule> {
    let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
    let checks =
        wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
    // SAFETY: every loop ends: the program's when its fuel does, and the scheduler's when its budget does.
    gpu.checked(|| unsafe { gpu.device().create_shader_module_trusted(descriptor, checks) })
}

/// `params`, `control` and `entries`, then `others`.
pub(crate) fn bind_group_layout(
    gpu: &Gpu,
    others: impl IntoIterator<Item = BindingKind>,
) -> wgpu::BindGroupLayout {
    let kinds =
        [BindingKind::Uniform, BindingKind::Writable, BindingKind::Writable].into_iter().chain(others);
    let entries: Vec<_> =
        kinds.zip(0..).map(|(kind, binding)| bindable::layout_entry(kind, binding)).collect();
    gpu.device().create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}
