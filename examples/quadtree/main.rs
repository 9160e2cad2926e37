//! A headless renderer. In each frame, tasks walk a quadtree, cull it and emit tiles, and an indirect draw paints them.
//! The last frame is saved to the first argument, or to `quadtree.png`.

mod canvas;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::error::Error;
use std::path::PathBuf;

use bytemuck::{Pod, Zeroable};
use taskfront::gpu::wgpu::BufferUsages;
use taskfront::gpu::wgpu::util::DeviceExt;
use taskfront::gpu::{Gpu, wgpu};
use taskfront::run::{Receipt, Recorder};
use taskfront::{Runtime, Task, include_wgsl};

use crate::canvas::{Canvas, PIXELS};

const MAP_SIDE: i32 = 4096;
const CHUNK_SIDE: i32 = 1024;
const FRAMES: i32 = 12;
const MOST_TILES: usize = 20_000;
const DISPATCHES: u32 = 6;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
struct Cell {
    corner: [i32; 2],
    side: i32,
    padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct View {
    eye: [i32; 2],
    range: i32,
    detail: i32,
}

fn chunks() -> Vec<Cell> {
    let corners = || (0..MAP_SIDE).step_by(CHUNK_SIDE as usize);
    corners()
        .flat_map(|y| corners().map(move |x| Cell { corner: [x, y], side: CHUNK_SIDE, padding: 0 }))
        .collect()
}

fn view(frame: i32) -> View {
    View { eye: [600 + 150 * frame, 700 + 100 * frame], range: 1900, detail: 9 }
}

struct Renderer {
    gpu: Gpu,
    canvas: Canvas,
    chunk: Task<Cell>,
    recorder: Recorder,
    view: wgpu::Buffer,
    chunks: wgpu::Buffer,
    chunk_count: wgpu::Buffer,
    tiles: wgpu::Buffer,
    /// The arguments of the indirect draw.
    draw: wgpu::Buffer,
}

impl Renderer {
    fn new(most_tiles: usize) -> Result<Self, Box<dyn Error>> {
        // The application's own device, with wgpu's default features and limits.
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let buffer = |contents: &[u8], usage: BufferUsages| {
            let usage = usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
        };
        let tiles =
            buffer(&vec![0; most_tiles * size_of::<Cell>()], BufferUsages::STORAGE | BufferUsages::VERTEX);
        let draw = buffer(bytemuck::bytes_of(&[4_u32, 0, 0, 0]), BufferUsages::INDIRECT);

        let gpu = Gpu::from_device(&adapter, &device, &queue);
        let program = Runtime::new().gpu(&gpu).compile(include_wgsl!("cull.wgsl"))?;
        let mut recorder = program.recorder()?;
        recorder.emit_to("tile", &tiles, draw.slice(4..8))?;
        Ok(Self {
            canvas: Canvas::new(&device),
            chunk: program.task("chunk")?,
            view: buffer(&[0; size_of::<View>()], BufferUsages::UNIFORM),
            // An earlier pass could fill these two.
            chunks: buffer(bytemuck::cast_slice(&chunks()), BufferUsages::STORAGE),
            chunk_count: buffer(&(chunks().len() as u32).to_le_bytes(), BufferUsages::empty()),
            gpu,
            recorder,
            tiles,
            draw,
        })
    }

    /// Submits one frame, and waits for nothing.
    fn frame(&mut self, view: View, dispatches: u32) -> taskfront::Result<Receipt> {
        self.gpu.queue().write_buffer(&self.view, 0, bytemuck::bytes_of(&view));
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        let run = self.chunk.run_from(&self.chunks, self.chunk_count.slice(..)).bind("view", &self.view);
        let receipt = self.recorder.record(&mut encoder, run, dispatches)?;
        self.canvas.draw(&mut encoder, &self.tiles, &self.draw);
        self.gpu.queue().submit([encoder.finish()]);
        Ok(receipt)
    }

    fn picture(&self) -> taskfront::Result<Vec<[u8; 4]>> {
        let pixels = self.gpu.zeroed_buffer(4 * u64::from(PIXELS * PIXELS))?;
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        self.canvas.copy(&mut encoder, &pixels);
        self.gpu.queue().submit([encoder.finish()]);
        self.gpu.read(&pixels)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).map_or(PathBuf::from("quadtree.png"), PathBuf::from);
    let (mut renderer, mut receipts) = (Renderer::new(MOST_TILES)?, VecDeque::new());
    for frame in 0..FRAMES {
        receipts.push_back(renderer.frame(view(frame), DISPATCHES)?);
        // A game would raise its budget or grow its buffer here, and go on.
        while let Some(outcome) = receipts.front().and_then(Receipt::outcome) {
            outcome?;
            receipts.pop_front();
        }
    }
    receipts.into_iter().try_for_each(|receipt| receipt.wait().map(drop))?;

    canvas::save(&path, &renderer.picture()?)?;
    println!(
        "{FRAMES} frames; the last, of {} tiles, is in {}",
        renderer.gpu.read::<u32>(&renderer.draw)?[1],
        path.display()
    );
    Ok(())
}
