//! The buffers, textures and samplers that a run binds to a program's variables.

use taskfront_shaders::{Binding, BindingKind};
use wgpu::naga::{ImageClass, ImageDimension, ScalarKind, StorageAccess};
use wgpu::{
    BindingType, BufferBindingType, BufferUsages, SamplerBindingType, StorageTextureAccess, TextureFormat,
    TextureSampleType, TextureUsages, TextureViewDimension,
};

use super::Gpu;
use crate::{Error, Result};

/// What [`Run::bind`](crate::Run::bind) takes: a reference to a buffer, a texture view or a sampler.
#[derive(Clone, Debug)]
pub struct Bindable(Handle);

#[derive(Clone, Debug)]
enum Handle {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

impl From<&wgpu::Buffer> for Bindable {
    fn from(buffer: &wgpu::Buffer) -> Self {
        Self(Handle::Buffer(buffer.clone()))
    }
}

impl From<&wgpu::TextureView> for Bindable {
    fn from(view: &wgpu::TextureView) -> Self {
        Self(Handle::Texture(view.clone()))
    }
}

impl From<&wgpu::Sampler> for Bindable {
    fn from(sampler: &wgpu::Sampler) -> Self {
        Self(Handle::Sampler(sampler.clone()))
    }
}

impl Bindable {
    pub(crate) fn buffer(&self) -> Option<&wgpu::Buffer> {
        if let Handle::Buffer(buffer) = &self.0 { Some(buffer) } else { None }
    }

    pub(crate) fn as_binding(&self) -> wgpu::BindingResource<'_> {
        match &self.0 {
            Handle::Buffer(buffer) => buffer.as_entire_binding(),
            Handle::Texture(view) => wgpu::BindingResource::TextureView(view),
            Handle::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
        }
    }

    /// Fails, naming the variable, unless this can be bound to it.
    pub(crate) fn check(&self, gpu: &Gpu, binding: &Binding) -> Result<()> {
        let Binding { name, kind, .. } = binding;
        let refuse =
            |problem: String| Err(Error::Invalid(format!("the {} bound to `{name}` {problem}", kind.noun())));
        let usage = if *kind == BindingKind::Uniform { BufferUsages::UNIFORM } else { BufferUsages::STORAGE };
        match (&self.0, kind) {
            (Handle::Buffer(buffer), _) if kind.is_buffer() => {
                gpu.check_buffer(buffer, &format!("the buffer bound to `{name}`"), usage, binding.min_bytes)
            }
            // wgpu knows a view's format and a sampler's filters, but its error has only a binding's number.
            (Handle::Texture(_), BindingKind::Texture { .. })
            | (Handle::Sampler(_), BindingKind::Sampler { .. }) => {
                let tried = gpu.checked(|| {
                    let entries = &[layout_entry(*kind, 0)];
                    let layout = &gpu
                        .device()
                        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
                    let entries = &[wgpu::BindGroupEntry { binding: 0, resource: self.as_binding() }];
                    _ = gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
                        label: None,
                        layout,
                        entries,
                    });
                });
                tried.or_else(|error| refuse(format!("does not fit it: {error}")))
            }
            _ => Err(Error::Invalid(format!("what is bound to `{name}` is not a {}", kind.noun()))),
        }
    }

    /// The least that can be bound to a variable, for a dispatch that runs no task.
    pub(crate) fn stand_in(gpu: &Gpu, Binding { name, kind, min_bytes, .. }: &Binding) -> Result<Self> {
        let (view_dimension, format, usage, is_multisampled) = match layout_entry(*kind, 0).ty {
            BindingType::Texture { sample_type, view_dimension, multisampled } => {
                let format = match sample_type {
                    TextureSampleType::Float { .. } => TextureFormat::Rgba8Unorm,
                    TextureSampleType::Sint => TextureFormat::Rgba8Sint,
                    TextureSampleType::Uint => TextureFormat::Rgba8Uint,
                    TextureSampleType::Depth => TextureFormat::Depth32Float,
                };
                (view_dimension, format, TextureUsages::TEXTURE_BINDING, multisampled)
            }
            BindingType::StorageTexture { format, view_dimension, .. } => {
                (view_dimension, format, TextureUsages::STORAGE_BINDING, false)
            }
            BindingType::Sampler(ty) => {
                let compare = (ty == SamplerBindingType::Comparison).then_some(wgpu::CompareFunction::Less);
                return gpu.checked(|| {
                    (&gpu.device().create_sampler(&wgpu::SamplerDescriptor { compare, ..Default::default() }))
                        .into()
                });
            }
            _ => {
                let buffer = gpu.zeroed_buffer((*min_bytes).into());
                return buffer
                    .map(|buffer| (&buffer).into())
                    .map_err(|error| Error::Unsupported(format!("`{name}`: {error}")));
            }
        };
        let is_cube = matches!(view_dimension, TextureViewDimension::Cube | TextureViewDimension::CubeArray);
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: 1, height: 1, depth_or_array_layers: if is_cube { 6 } else { 1 } },
            mip_level_count: 1,
            sample_count: if is_multisampled { 4 } else { 1 },
            dimension: view_dimension.compatible_texture_dimension(),
            format,
            usage: if is_multisampled { usage | TextureUsages::RENDER_ATTACHMENT } else { usage },
            view_formats: &[],
            texture_binding_view_dimension: Some(view_dimension),
        };
        let view = wgpu::TextureViewDescriptor { dimension: Some(view_dimension), ..Default::default() };
        gpu.checked(|| (&gpu.device().create_texture(&descriptor).create_view(&view)).into())
    }
}

pub(crate) fn layout_entry(kind: BindingKind, binding: u32) -> wgpu::BindGroupLayoutEntry {
    // Binding 0 is `params`, of which each dispatch of a submission has its own.
    let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset: binding == 0, min_binding_size: None };
    let ty = match kind {
        BindingKind::Uniform => buffer(BufferBindingType::Uniform),
        BindingKind::ReadOnly => buffer(BufferBindingType::Storage { read_only: true }),
        BindingKind::Writable => buffer(BufferBindingType::Storage { read_only: false }),
        BindingKind::Sampler { compares: true } => BindingType::Sampler(SamplerBindingType::Comparison),
        BindingKind::Sampler { compares: false } => BindingType::Sampler(SamplerBindingType::Filtering),
        BindingKind::Texture { dimension, is_arrayed, class, is_sampled } => {
            texture(dimension, is_arrayed, class, is_sampled)
        }
    };
    wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}

fn texture(dimension: ImageDimension, is_arrayed: bool, class: ImageClass, is_sampled: bool) -> BindingType {
    let view_dimension = match (dimension, is_arrayed) {
        (ImageDimension::D1, _) => TextureViewDimension::D1,
        (ImageDimension::D2, false) => TextureViewDimension::D2,
        (ImageDimension::D2, true) => TextureViewDimension::D2Array,
        (ImageDimension::D3, _) => TextureViewDimension::D3,
        (ImageDimension::Cube, false) => TextureViewDimension::Cube,
        (ImageDimension::Cube, true) => TextureViewDimension::CubeArray,
    };
    let sample_type = match class {
        ImageClass::Storage { format, access } => {
            let access = if access.contains(StorageAccess::STORE) {
                StorageTextureAccess::WriteOnly
            } else {
                StorageTextureAccess::ReadOnly
            };
            return BindingType::StorageTexture {
                access,
                format: wgpu_naga_bridge::map_storage_format_from_naga(format),
                view_dimension,
            };
        }
        ImageClass::Depth { .. } => TextureSampleType::Depth,
        ImageClass::Sampled { kind: ScalarKind::Sint, .. } => TextureSampleType::Sint,
        ImageClass::Sampled { kind: ScalarKind::Uint, .. } => TextureSampleType::Uint,
        _ => TextureSampleType::Float { filterable: is_sampled },
    };
    BindingType::Texture { sample_type, view_dimension, multisampled: class.is_multisampled() }
}
