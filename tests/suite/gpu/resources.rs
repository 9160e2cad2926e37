//! Textures, samplers and overrides in a task, and names that WGSL has too.

use taskfront::Source;
use taskfront::gpu::wgpu;
use taskfront::gpu::wgpu::util::DeviceExt;
use taskfront::gpu::wgpu::{TextureFormat, TextureUsages};

use crate::support::{GPU, variants};

const WGSL: &str = "
    @group(2) @binding(5) var ramp: texture_2d<f32>;
    @group(2) @binding(1) var smoothly: sampler;
    @group(0) @binding(0) var picture: texture_storage_2d<r32uint, write>;
    @id(3) override max: f32;
    /// @sum
    fn brightness(level: u32) {}
    fn min(a: u32, b: u32) -> u32 { return a + b; }
    /// @range
    fn select(x: u32) {
        let level = u32(round(max * textureSampleLevel(ramp, smoothly, vec2f(0.25 + f32(x) / 8, 0.5), 0).r));
        textureStore(picture, vec2u(x, 0), vec4u(level));
        brightness(min(level, 1000));
    }";

fn texture(format: TextureFormat, usage: TextureUsages, texels: &[u32]) -> wgpu::Texture {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: texels.len() as u32, ..Default::default() },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    GPU.device().create_texture_with_data(
        GPU.queue(),
        &descriptor,
        Default::default(),
        bytemuck::cast_slice(texels),
    )
}

#[test]
fn a_task_samples_one_texture_and_writes_another() {
    let ramp = texture(TextureFormat::Rgba8Unorm, TextureUsages::TEXTURE_BINDING, &[0, 255])
        .create_view(&Default::default());
    let smoothly = GPU.device().create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: wgpu::FilterMode::Linear,
        ..Default::default()
    });
    for variant in variants(GPU.adapter()).into_iter().step_by(2) {
        let picture = texture(
            TextureFormat::R32Uint,
            TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC,
            &[99; 5],
        );
        let program =
            GPU.compile_with(Source::new("t.wgsl", WGSL).with_override("max", 40), variant).unwrap();
        let run = || {
            let run = program.task::<(), ()>("select").unwrap().run_range((), 5).bind("smoothly", &smoothly);
            run.bind("ramp", &ramp).bind("picture", &picture.create_view(&Default::default()))
        };
        assert_eq!(run().wait().unwrap().reduction("brightness"), Some(5100));

        let (buffer, mut encoder) =
            (GPU.zeroed_buffer(20).unwrap(), GPU.device().create_command_encoder(&Default::default()));
        let target = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout: Default::default() };
        encoder.copy_texture_to_buffer(picture.as_image_copy(), target, picture.size());
        GPU.queue().submit([encoder.finish()]);
        assert_eq!(GPU.read::<u32>(&buffer).unwrap(), [0, 10, 20, 30, 40]);

        let refusal = |run: taskfront::Run<_>| run.wait().unwrap_err().to_string();
        assert_eq!(refusal(run().bind("ramp", &buffer)), "what is bound to `ramp` is not a texture");
        assert!(
            refusal(run().bind("picture", &ramp))
                .starts_with("the texture bound to `picture` does not fit it")
        );
    }
}
