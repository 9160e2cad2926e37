//! The back-projection of `radar.wgsl` in plain Rust, with the same names.

use std::f32::consts::PI;

use super::scene::{self, BLOCK, Complex, Scene};

const WAVELENGTH: f32 = scene::WAVELENGTH as f32;
const SPACING: f32 = scene::SPACING as f32;
const DISTANCE: f32 = scene::DISTANCE as f32;
const BIN: f32 = scene::BIN as f32;

/// A sub-aperture and its image.
struct Aperture {
    centre: f32,
    near: f32,
    bins: usize,
    middle: f32,
    middle_cosine: f32,
    beams_per_cosine: f32,
    polar: Vec<Complex>,
}

fn delayed(value: Complex, range: f32) -> Complex {
    let turns = range * (2.0 / WAVELENGTH);
    let x = PI * (turns - turns.round_ties_even());
    let square = x * x;
    let sine = x * (1.0 + square * (-1.0 / 6.0 + square * (1.0 / 120.0 + square * (-1.0 / 5040.0))));
    let cosine =
        1.0 + square * (-0.5 + square * (1.0 / 24.0 + square * (-1.0 / 720.0 + square * (1.0 / 40320.0))));
    let turn = [cosine * cosine - sine * sine, 2.0 * sine * cosine];
    [value[0] * turn[0] - value[1] * turn[1], value[0] * turn[1] + value[1] * turn[0]]
}

impl Aperture {
    #[inline(always)]
    fn between_bins(&self, at: usize, part: f32) -> Complex {
        let pair = &self.polar[at..at + 2];
        [0, 1].map(|i| pair[0][i] + part * (pair[1][i] - pair[0][i]))
    }

    #[inline(always)]
    fn sample(&self, point: [f32; 2]) -> (Complex, f32) {
        let along = point[0] - self.centre;
        let range = (along * along + point[1] * point[1]).sqrt();
        let bin = ((range - self.near) * (1.0 / BIN)).clamp(0.0, (self.bins - 2) as f32);
        let (part, bin) = (bin - bin.floor(), bin as u32 as usize);
        if self.polar.len() == self.bins {
            return (self.between_bins(bin, part), range);
        }
        let beam = (self.middle + (along / range - self.middle_cosine) * self.beams_per_cosine)
            .clamp(1.0, 2.0 * self.middle - 2.0);
        let (at, t) = (beam as u32 as usize * self.bins + bin, beam - beam.floor());
        let s = 1.0 - t;
        let [a, b, c, d] =
            [at - self.bins, at, at + self.bins, at + 2 * self.bins].map(|at| self.between_bins(at, part));
        let inner = |i: usize| (s + t * s * (1.0 - 1.5 * t)) * b[i] + (t + t * s * (1.0 - 1.5 * s)) * c[i];
        ([0, 1].map(|i| inner(i) - 0.5 * t * s * (s * a[i] + t * d[i])), range)
    }
}

/// The aperture of the pulses that have these `echoes`, from the pulse `first` on.
fn form(scene: Scene, first: usize, echoes: &[Complex]) -> Aperture {
    let (bins, pulses) = (scene.bins(), echoes.len() / scene.bins());
    let (centre, beams) =
        (SPACING * (first as f32 + 0.5 * (pulses as f32 - scene.pulses() as f32)), 2 * pulses + 5);
    let (near, middle, middle_cosine) = (scene.near() as f32, (beams / 2) as f32, centre * (-1.0 / DISTANCE));
    let beams_per_cosine = 6.0 * SPACING / WAVELENGTH * pulses as f32;
    let mut polar = if pulses == 1 { echoes.to_vec() } else { vec![[0.0; 2]; beams * bins] };
    for (number, echoes) in echoes.chunks(echoes.len() / 4).enumerate().filter(|_| pulses > 1) {
        let quarter = form(scene, first + number * pulses / 4, echoes);
        for (beam, row) in polar.chunks_mut(bins).enumerate() {
            let cosine = middle_cosine + (beam as f32 - middle) / beams_per_cosine;
            let sine = (1.0 - cosine * cosine).sqrt();
            for (bin, sum) in (0..).zip(row) {
                let range = near + BIN * bin as f32;
                let (found, own_range) = quarter.sample([centre + range * cosine, range * sine]);
                let [real, imaginary] = delayed(found, own_range - range);
                *sum = [sum[0] + real, sum[1] + imaginary];
            }
        }
    }
    Aperture { centre, near, bins, middle, middle_cosine, beams_per_cosine, polar }
}

pub fn stream(scene: Scene, receive: impl Fn(usize) -> Vec<Complex>) -> Vec<Complex> {
    let mut image = vec![[0.0; 2]; scene.side * scene.side];
    let place = |pixel: i32| scene::PIXEL as f32 * (pixel - scene.side as i32 / 2) as f32;
    for block in 0..scene.blocks {
        let aperture = form(scene, block * BLOCK, &scene.taper(block, receive(block)));
        for (row, pixels) in (0..).zip(image.chunks_mut(scene.side)) {
            for (column, sum) in (0..).zip(pixels) {
                let (found, range) = aperture.sample([place(column), DISTANCE + place(row)]);
                let [real, imaginary] = delayed(found, range);
                *sum = [sum[0] + real, sum[1] + imaginary];
            }
        }
    }
    image
}
