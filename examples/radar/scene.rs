//! The radar, what it looks at, and the echoes that it receives. Lengths are in metres.

use std::f64::consts::{PI, TAU};

pub type Complex = [f32; 2];

pub const WAVELENGTH: f64 = 0.25;
/// How far the radar flies between two pulses.
pub const SPACING: f64 = 0.5;
/// From the track to the middle of the image.
pub const DISTANCE: f64 = 1000.0;
pub const PIXEL: f64 = 0.25;
pub const BIN: f64 = 0.125;
/// The resolution in range, for a bandwidth of 300 MHz.
const RESOLUTION: f64 = 0.5;
/// The pulses that arrive together.
pub const BLOCK: usize = 64;
/// The beams of all of a block's sub-apertures: 16 of 4 pulses, 4 of 16, and the block itself.
pub const POLAR_ROWS: usize = 16 * 13 + 4 * 37 + 133;

#[derive(Clone, Copy, Debug)]
pub struct Scene {
    /// The image's width and height in pixels: a multiple of 32, up to 512.
    pub side: usize,
    /// The blocks in the whole aperture, up to 8.
    pub blocks: usize,
}

impl Scene {
    pub const FULL: Self = Self { side: 512, blocks: 8 };

    pub fn pulses(self) -> usize {
        self.blocks * BLOCK
    }

    /// The range of a pulse's first bin.
    pub fn near(self) -> f64 {
        DISTANCE - PIXEL * self.side as f64 / 2.0 - 4.0
    }

    /// The bins of a pulse. They reach the image's far corners from the ends of the track.
    pub fn bins(self) -> usize {
        2 * self.side + 256
    }

    /// The pixels at which there are reflectors, which outline an aircraft.
    pub fn targets(self) -> Vec<usize> {
        let wings = [(1, 9), (2, 10), (3, 9), (4, 8), (5, 7), (6, 6), (1, 2), (2, 1)];
        let wings = wings.into_iter().flat_map(|(out, row)| [(8 - out, row), (8 + out, row)]);
        let places = wings.chain((2..16).step_by(2).map(|row| (8, row)));
        Vec::from_iter(places.map(|(column, row)| (row * self.side + column) * (self.side / 16)))
    }

    /// From where the radar sends a `pulse`, to a `pixel`.
    fn range(self, pulse: usize, pixel: usize) -> f64 {
        let [x, y] = [pixel % self.side, pixel / self.side]
            .map(|place| PIXEL * (place as f64 - (self.side / 2) as f64));
        let along = x - SPACING * (pulse as f64 + 0.5 - self.pulses() as f64 / 2.0);
        (along * along + (DISTANCE + y).powi(2)).sqrt()
    }

    /// The echoes of a `block` after range compression, with the receiver's noise.
    pub fn receive(self, block: usize) -> Vec<Complex> {
        let (mut random, targets) = (fastrand::Rng::with_seed(block as u64), self.targets());
        let mut echoes =
            Vec::from_iter((0..BLOCK * self.bins()).map(|_| [(); 2].map(|()| 0.2 * (random.f32() - 0.5))));
        for (pulse, bins) in (block * BLOCK..).zip(echoes.chunks_mut(self.bins())) {
            for range in targets.iter().map(|&target| self.range(pulse, target)) {
                let ((sine, cosine), middle) = (phase(-range).sin_cos(), (range - self.near()) / BIN);
                for (bin, echo) in bins.iter_mut().enumerate().skip(middle as usize - 24).take(49) {
                    let strength = compressed((bin as f64 - middle) * BIN / RESOLUTION);
                    *echo = [echo[0] + (strength * cosine) as f32, echo[1] + (strength * sine) as f32];
                }
            }
        }
        echoes
    }

    /// Weights a block's pulses by a Hamming window over the aperture, which lowers the sidelobes along the track.
    pub fn taper(self, block: usize, mut echoes: Vec<Complex>) -> Vec<Complex> {
        for (pulse, bins) in (block * BLOCK..).zip(echoes.chunks_mut(self.bins())) {
            let weight = 0.54 - 0.46 * (TAU * (pulse as f64 + 0.5) / self.pulses() as f64).cos();
            bins.as_flattened_mut().iter_mut().for_each(|part| *part *= weight as f32);
        }
        echoes
    }

    /// The image by direct back-projection of each pulse to each pixel, in double precision.
    pub fn project_directly(self) -> Vec<Complex> {
        let mut image = vec![[0.0; 2]; self.side * self.side];
        for block in 0..self.blocks {
            let echoes = self.taper(block, self.receive(block));
            for (pulse, bins) in (block * BLOCK..).zip(echoes.chunks(self.bins())) {
                for (pixel, sum) in image.iter_mut().enumerate() {
                    let range = self.range(pulse, pixel);
                    let (bin, (sine, cosine)) = ((range - self.near()) / BIN, phase(range).sin_cos());
                    let (below, above, part) =
                        (bins[bin as usize], bins[bin as usize + 1], bin - f64::from(bin as u32));
                    let between = |i: usize| f64::from(below[i]) + part * f64::from(above[i] - below[i]);
                    let (real, imaginary) = (between(0), between(1));
                    *sum = [
                        sum[0] + real * cosine - imaginary * sine,
                        sum[1] + real * sine + imaginary * cosine,
                    ];
                }
            }
        }
        Vec::from_iter(image.into_iter().map(|sum| sum.map(|part| part as f32)))
    }
}

/// The carrier's phase after a trip to this `range` and back.
fn phase(range: f64) -> f64 {
    2.0 * TAU * range / WAVELENGTH
}

/// The response of a matched filter with a Hamming window, so many resolution `cells` from its peak.
fn compressed(cells: f64) -> f64 {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    sinc(cells) + 0.23 / 0.54 * (sinc(cells - 1.0) + sinc(cells + 1.0))
}

/// The greatest difference between two images, over the magnitude of the brightest pixel of the `expected` one.
pub fn difference(found: &[Complex], expected: &[Complex]) -> f32 {
    let differences = found.iter().zip(expected).map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]));
    let peak = expected.iter().map(|pixel| pixel[0].hypot(pixel[1])).fold(0.0, f32::max);
    differences.max_by(f32::total_cmp).unwrap_or(f32::NAN) / peak
}
