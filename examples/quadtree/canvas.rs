//! The application's own drawing, which knows nothing of Taskfront.

use std::error::Error;
use std::fs::File;
use std::path::Path;

use taskfront::gpu::wgpu;

use crate::{Cell, MAP_SIDE};

pub const PIXELS: u32 = 1024;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

pub struct Canvas {
    pipeline: wgpu::RenderPipeline,
    texture: wgpu::Texture,
}

impl Canvas {
    pub fn new(device: &wgpu::Device) -> Self {
        let source = format!("{}\nconst MAP_SIDE = {MAP_SIDE}.0;", include_str!("draw.wgsl"));
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let tiles = wgpu::VertexBufferLayout {
            array_stride: size_of::<Cell>() as u64,
            step_mode: wgpu::VertexStepMode::Instance,
            attributes: &wgpu::vertex_attr_array![0 => Sint32x3],
        };
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(tiles)],
            },
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::TriangleStrip,
                ..Default::default()
            },
            depth_stencil: None,
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(FORMAT.into())],
            }),
            multiview_mask: None,
            cache: None,
        });
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: PIXELS, height: PIXELS, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        Self { pipeline, texture }
    }

    /// Draws as many `tiles` as the indirect arguments in `draw` say.
    pub fn draw(&self, encoder: &mut wgpu::CommandEncoder, tiles: &wgpu::Buffer, draw: &wgpu::Buffer) {
        let view = &self.texture.create_view(&Default::default());
        let ops =
            wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops,
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, tiles.slice(..));
        pass.draw_indirect(draw, 0);
    }

    /// Copies the picture into `pixels`, a row at a time.
    pub fn copy(&self, encoder: &mut wgpu::CommandEncoder, pixels: &wgpu::Buffer) {
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * PIXELS), ..Default::default() };
        let destination = wgpu::TexelCopyBufferInfo { buffer: pixels, layout };
        encoder.copy_texture_to_buffer(self.texture.as_image_copy(), destination, self.texture.size());
    }
}

pub fn save(path: &Path, pixels: &[[u8; 4]]) -> Result<(), Box<dyn Error>> {
    let mut png = png::Encoder::new(File::create(path)?, PIXELS, PIXELS);
    png.set_color(png::ColorType::Rgba);
    let mut writer = png.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}
