//! The graph through which blocks of pulses stream into an image.

use taskfront::graph::Builder;
use taskfront::{Task, include_wgsl};

use super::scene::{self, BLOCK, Complex, POLAR_ROWS, Scene};
use crate::common::{Devices, Result};

pub struct Processor<'a> {
    devices: &'a Devices,
    scene: Scene,
    focus: Task<u32>,
}

impl<'a> Processor<'a> {
    pub fn new(devices: &'a Devices, scene: Scene) -> Result<Self> {
        let constants = [
            ("WAVELENGTH", scene::WAVELENGTH),
            ("SPACING", scene::SPACING),
            ("PULSES", scene.pulses() as f64),
            ("NEAR", scene.near()),
            ("BIN", scene::BIN),
            ("BINS", scene.bins() as f64),
            ("DISTANCE", scene::DISTANCE),
            ("PIXEL", scene::PIXEL),
            ("SIDE", scene.side as f64),
        ];
        let source = constants
            .into_iter()
            .fold(include_wgsl!("radar.wgsl"), |source, (name, value)| source.with_override(name, value));
        Ok(Self { devices, scene, focus: devices.runtime.compile(source)?.task("focus")? })
    }

    /// Forms the image of the blocks that `receive` gives. While one block is focused, later ones are received and tapered.
    /// After each, `watch` gets the power of the brightest pixel.
    pub fn stream(
        &self,
        receive: impl Fn(usize) -> Vec<Complex> + Send,
        watch: impl FnMut(f64) + Send,
    ) -> Result<Vec<Complex>> {
        let Self { devices: Devices { machine, executor, place, .. }, scene, focus } = self;
        let polar = machine.zeroed_buffer::<Complex>("polar", POLAR_ROWS * scene.bins())?;
        let image = machine.zeroed_buffer::<Complex>("image", scene.side * scene.side)?;

        let (mut graph, blocks) = Builder::<usize>::on(machine);
        let received = graph.codelet("receive", blocks, move |block| (block, receive(block)));
        let tapered = graph.codelet("taper", received, |(block, echoes)| (block, scene.taper(block, echoes)));
        let brightest = graph.on_tiles("focus", tapered, (polar.write(), image.update())).program(
            &["polar", "image"],
            |(block, echoes)| focus.run((block * BLOCK) as u32).bind_data("echoes", echoes),
            |report| report.float_reduction("brightest").expect("the program has it"),
        );
        let brightest = brightest.pin(*place).add();
        graph.build(brightest)?.stream(executor, 0..scene.blocks, watch).wait()?;
        Ok(image.to_vec()?)
    }
}
