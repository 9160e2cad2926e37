// Fast factorised back-projection, after Ulander, Hellsten and Stenström (2003), for a radar that flies along the x axis.
//
// A sub-aperture is a run of pulses. Its image is polar: a row of range bins for each beam, with the carrier's phase taken out.
// A short sub-aperture resolves few beams, so merging four at a time costs far less than projecting each pulse to each pixel.
// Complex numbers are `vec2f`, and lengths are in metres.

override WAVELENGTH: f32;
override SPACING: f32;  // between pulses
override PULSES: u32;  // in the whole aperture
override NEAR: f32;  // the range of the first bin
override BIN: f32;
override BINS: u32;  // a multiple of RUN
override DISTANCE: f32;  // from the track to the middle of the image
override PIXEL: f32;
override SIDE: u32;  // in pixels, a multiple of RUN

// The pulses that arrive together.
const BLOCK = 64u;
// The samples that one task makes.
const RUN = 32u;

// The block's pulses after range compression. Each is the image of a sub-aperture of one pulse.
@group(0) @binding(0) var<storage> echoes: array<vec2f>;
// The images of its sub-apertures of 4, 16 and 64 pulses.
@group(0) @binding(1) var<storage, read_write> polar: array<vec2f>;
@group(0) @binding(2) var<storage, read_write> image: array<vec2f>;

// The greatest power of any pixel so far.
/// @max
fn brightest(power: f32) {}

struct Aperture { first: u32, pulses: u32 }

fn beams(pulses: u32) -> u32 { return 2 * pulses + 5; }
fn centre(aperture: Aperture) -> f32 { return SPACING * (f32(aperture.first) + 0.5 * (f32(aperture.pulses) - f32(PULSES))); }

// Beams are evenly spaced in the cosine of their angle to the track, three to a beam's width. The middle one looks at the scene.
fn beams_per_cosine(pulses: u32) -> f32 { return 6 * SPACING / WAVELENGTH * f32(pulses); }
fn middle_cosine(aperture: Aperture) -> f32 { return centre(aperture) * (-1 / DISTANCE); }

// The row of `polar` that has an aperture's first beam.
fn first_row(aperture: Aperture) -> u32 {
    let shorter = select(0, 16 * beams(4), aperture.pulses > 4) + select(0, 4 * beams(16), aperture.pulses > 16);
    return shorter + ((aperture.first % BLOCK) >> firstTrailingBit(aperture.pulses)) * beams(aperture.pulses);
}

// The `value` with the phase of a trip to a range and back. The series are for half of the angle, which is then doubled.
fn delayed(value: vec2f, range: f32) -> vec2f {
    let turns = range * (2 / WAVELENGTH);
    let x = 3.14159265 * (turns - round(turns));
    let square = x * x;
    let sine = x * (1 + square * (-1.0 / 6 + square * (1.0 / 120 + square * (-1.0 / 5040))));
    let cosine = 1 + square * (-0.5 + square * (1.0 / 24 + square * (-1.0 / 720 + square * (1.0 / 40320))));
    let turn = vec2f(cosine * cosine - sine * sine, 2 * sine * cosine);
    return vec2f(value.x * turn.x - value.y * turn.y, value.x * turn.y + value.y * turn.x);
}

fn between_bins(at: u32, part: f32) -> vec2f { return polar[at] + part * (polar[at + 1] - polar[at]); }

// What an aperture's image has at a point, and the range to that. It interpolates linearly in range, and by a cubic across beams.
fn sample(aperture: Aperture, point: vec2f) -> vec3f {
    let along = point.x - centre(aperture);
    let range = sqrt(along * along + point.y * point.y);
    let bin = clamp((range - NEAR) * (1 / BIN), 0, f32(BINS - 2));
    let part = bin - floor(bin);
    if aperture.pulses == 1 {
        let at = (aperture.first % BLOCK) * BINS + u32(i32(bin));
        return vec3f(echoes[at] + part * (echoes[at + 1] - echoes[at]), range);
    }
    let middle = f32(beams(aperture.pulses) / 2);
    let beam = clamp(middle + (along / range - middle_cosine(aperture)) * beams_per_cosine(aperture.pulses), 1, 2 * middle - 2);
    let at = (first_row(aperture) + u32(i32(beam))) * BINS + u32(i32(bin));
    let t = beam - floor(beam);
    let s = 1 - t;
    let inner = (s + t * s * (1 - 1.5 * t)) * between_bins(at, part) + (t + t * s * (1 - 1.5 * s)) * between_bins(at + BINS, part);
    return vec3f(inner - 0.5 * t * s * (s * between_bins(at - BINS, part) + t * between_bins(at + 2 * BINS, part)), range);
}

fn quarter(aperture: Aperture, number: u32) -> Aperture {
    return Aperture(aperture.first + number * (aperture.pulses / 4), aperture.pulses / 4);
}

// Forms the image of an aperture from those of its quarters.
/// @task
fn form(aperture: Aperture) {
    if aperture.pulses > 4 {
        for (var number = 0u; number < 4; number++) { fork_form(quarter(aperture, number)); }
        wait_forks();
    }
    fork_merge(aperture, beams(aperture.pulses) * (BINS / RUN));
}

/// @range
fn merge(aperture: Aperture, run: u32) {
    let beam = run / (BINS / RUN);
    let cosine = middle_cosine(aperture) + (f32(beam) - f32(beams(aperture.pulses) / 2)) / beams_per_cosine(aperture.pulses);
    let direction = vec2f(cosine, sqrt(1 - cosine * cosine));
    let first = run * RUN - beam * BINS;
    for (var bin = first; bin < first + RUN; bin++) {
        let range = NEAR + BIN * f32(bin);
        let point = vec2f(centre(aperture), 0) + range * direction;
        var sum = vec2f();
        for (var number = 0u; number < 4; number++) {
            let found = sample(quarter(aperture, number), point);
            sum += delayed(found.xy, found.z - range);
        }
        polar[(first_row(aperture) + beam) * BINS + bin] = sum;
    }
}

/// @range
fn project(first: u32, run: u32) {
    let row = run / (SIDE / RUN);
    var most = 0.0;
    for (var pixel = run * RUN; pixel < (run + 1) * RUN; pixel++) {
        let point = vec2f(0, DISTANCE) + PIXEL * (vec2f(f32(pixel - row * SIDE), f32(row)) - f32(SIDE / 2));
        let found = sample(Aperture(first, BLOCK), point);
        let sum = image[pixel] + delayed(found.xy, found.z);
        image[pixel] = sum;
        most = max(most, dot(sum, sum));
    }
    brightest(most);
}

// Adds the block that starts at the pulse `first` to the image.
/// @task
fn focus(first: u32) {
    form(Aperture(first, BLOCK));
    spawn_project(first, SIDE * SIDE / RUN);
}
