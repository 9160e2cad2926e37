//! Each of WGSL's operators, conversions and built-in functions that a task can use, against its definition.

use taskfront::{Program, Source};

use crate::support::{GPU, on_each_path};

/// An expression of the words `a`, `b` and `c`, with the bits that it must give. `i` and `j` are the first two as `i32`s, and
/// `f` and `g` as `f32`s.
type Exact = (&'static str, fn(u32, u32, u32) -> u32);
/// An expression of the floats `x`, `y` and `z`, which are from -4 to 4, with its value. `u` is `(x, y, z)`, and `v` is `(z, 1, x)`.
type Rounded = (&'static str, fn(f64, f64, f64) -> f64);

fn field(offset: u32, count: u32) -> (u32, u32, u64) {
    let (offset, count) = (offset.min(32), count.min(32 - offset.min(32)));
    (offset, count, ((1 << count) - 1) << offset)
}

fn bytes(word: u32) -> [i32; 4] {
    word.to_le_bytes().map(i32::from)
}

fn signed_bytes(word: u32) -> [i32; 4] {
    word.to_le_bytes().map(|byte| (byte as i8).into())
}

fn packed(parts: [i64; 4]) -> u32 {
    u32::from_le_bytes(parts.map(|part| part as u8))
}

fn dot(a: [i32; 4], b: [i32; 4]) -> u32 {
    (0..4).map(|k| a[k] * b[k]).sum::<i32>() as u32
}

const EXACT: &[Exact] = &[
    ("a + b * c", |a, b, c| a.wrapping_add(b.wrapping_mul(c))),
    ("u32(-i - j)", |a, b, _| a.wrapping_neg().wrapping_sub(b)),
    ("a / b", |a, b, _| a.checked_div(b).unwrap_or(a)),
    ("a % b", |a, b, _| if b == 0 { 0 } else { a % b }),
    ("a / 7 + a % 1000 + a / 0x80000001", |a, _, _| a / 7 + a % 1000 + a / 0x8000_0001),
    ("u32(i / j)", |a, b, _| (a as i32).checked_div(b as i32).map_or(a, |q| q as u32)),
    ("u32(i % j)", |a, b, _| (a as i32).checked_rem(b as i32).map_or(0, |r| r as u32)),
    ("u32(i / -3 + i % 8)", |a, _, _| (a as i32 / -3 + a as i32 % 8) as u32),
    ("a << b", |a, b, _| a << (b % 32)),
    ("a >> b", |a, b, _| a >> (b % 32)),
    ("u32(i >> b)", |a, b, _| (a as i32 >> (b % 32)) as u32),
    ("(a << 5) | (a >> 27)", |a, _, _| a.rotate_left(5)),
    ("u32(abs(i)) + abs(b)", |a, b, _| (a as i32).unsigned_abs().wrapping_add(b)),
    ("u32(sign(i))", |a, _, _| (a as i32).signum() as u32),
    ("min(a, b) ^ max(a, c)", |a, b, c| a.min(b) ^ a.max(c)),
    ("u32(min(i, j) ^ max(i, 5))", |a, b, _| ((a as i32).min(b as i32) ^ (a as i32).max(5)) as u32),
    ("clamp(a, min(b, c), max(b, c))", |a, b, c| a.clamp(b.min(c), b.max(c))),
    ("countOneBits(a)", |a, _, _| a.count_ones()),
    ("countLeadingZeros(a)", |a, _, _| a.leading_zeros()),
    ("countTrailingZeros(a)", |a, _, _| a.trailing_zeros()),
    ("firstTrailingBit(a)", |a, _, _| (0..32).find(|bit| a >> bit & 1 == 1).unwrap_or(!0)),
    ("firstLeadingBit(a)", |a, _, _| a.checked_ilog2().unwrap_or(!0)),
    ("u32(firstLeadingBit(i))", |a, _, _| (0..31).rfind(|bit| a >> bit & 1 != a >> 31).unwrap_or(!0)),
    ("reverseBits(a)", |a, _, _| a.reverse_bits()),
    ("extractBits(a, b % 40, c % 40)", |a, b, c| {
        let (offset, _, mask) = field(b % 40, c % 40);
        ((u64::from(a) & mask) >> offset) as u32
    }),
    ("u32(extractBits(i, b % 40, c % 40))", |a, b, c| match field(b % 40, c % 40) {
        (_, 0, _) => 0,
        (offset, count, _) => ((a << (32 - offset - count)) as i32 >> (32 - count)) as u32,
    }),
    ("insertBits(a, ~c, b % 40, c % 40)", |a, b, c| {
        let (offset, _, mask) = field(b % 40, c % 40);
        (u64::from(a) & !mask | u64::from(!c) << offset & mask) as u32
    }),
    ("dot(vec2u(a, b), vec2u(c, 3))", |a, b, c| a.wrapping_mul(c).wrapping_add(b.wrapping_mul(3))),
    ("dot4U8Packed(a, b)", |a, b, _| dot(bytes(a), bytes(b))),
    ("u32(dot4I8Packed(a, b))", |a, b, _| dot(signed_bytes(a), signed_bytes(b))),
    ("dot(unpack4xU8(a), vec4u(1, 3, 5, 7))", |a, _, _| dot(bytes(a), [1, 3, 5, 7])),
    ("u32(dot(unpack4xI8(a), vec4i(1, 3, 5, 7)))", |a, _, _| dot(signed_bytes(a), [1, 3, 5, 7])),
    ("pack4xU8(vec4u(a, b, c, 300))", |a, b, c| packed([a, b, c, 300].map(i64::from))),
    ("pack4xI8(vec4i(i, j, -2, 300))", |a, b, _| packed([a.into(), b.into(), -2, 300])),
    ("pack4xU8Clamp(vec4u(a, b, c, 300))", |a, b, c| packed([a, b, c, 300].map(|part| part.min(255).into()))),
    ("pack4xI8Clamp(vec4i(i, j, -200, 300))", |a, b, _| {
        packed([a as i32, b as i32, -200, 300].map(|part| part.clamp(-128, 127).into()))
    }),
    ("pack4x8unorm(unpack4x8unorm(a).wzyx)", |a, _, _| a.swap_bytes()),
    ("pack4x8snorm(unpack4x8snorm(a))", |a, _, _| packed(signed_bytes(a).map(|part| part.max(-127).into()))),
    ("pack2x16unorm(unpack2x16unorm(a).yx)", |a, _, _| a.rotate_left(16)),
    ("pack2x16snorm(unpack2x16snorm(a | 0x10001).yx)", |a, _, _| (a | 0x10001).rotate_left(16)),
    ("pack2x16float(unpack2x16float((a & 0xbfffbfff) | 0x4000400).yx)", |a, _, _| {
        (a & 0xbfff_bfff | 0x400_0400).rotate_left(16)
    }),
    ("u32(any(vec2u(a, b) < vec2u(c))) + 2 * u32(all(vec2(bool(a), i < j)))", |a, b, c| {
        u32::from(a < c || b < c) + 2 * u32::from(a != 0 && (a as i32) < b as i32)
    }),
    ("select(a, b, c % 2 == 1)", |a, b, c| if c % 2 == 1 { b } else { a }),
    ("bitcast<u32>(f32(a))", |a, _, _| (a as f32).to_bits()),
    ("bitcast<u32>(f32(i))", |a, _, _| (a as i32 as f32).to_bits()),
    // A float that is too large becomes the largest integer that is a float too.
    ("u32(f)", |a, _, _| (finite(a) as u32).min(0xffff_ff00)),
    ("u32(i32(f))", |a, _, _| (finite(a) as i32).min(0x7fff_ff80) as u32),
    ("u32(f < g) + 2 * u32(f >= g) + 4 * u32(f != g)", |a, b, _| {
        [5, 2, 6][(1 + finite(a).total_cmp(&finite(b)) as i32) as usize]
    }),
    ("u32(frexp(f).exp)", |a, _, _| (finite(a).abs().to_bits() >> 23).wrapping_sub(126)),
];

/// The float that `f` is for these bits, which is neither tiny nor infinite.
fn finite(bits: u32) -> f32 {
    f32::from_bits(bits & !(1 << 29) | 1 << 23)
}

fn length([x, y, z]: [f64; 3]) -> f64 {
    (x * x + y * y + z * z).sqrt()
}

const ROUNDED: &[Rounded] = &[
    ("x * y - z / (y * y + 1)", |x, y, z| x * y - z / (y * y + 1.0)),
    ("x % 0.75", |x, _, _| x % 0.75),
    ("abs(x) * sign(y)", |x, y, _| x.abs() * y.signum()),
    ("min(x, y) + 2 * max(y, z)", |x, y, z| x.min(y) + 2.0 * y.max(z)),
    ("clamp(x, -1, 2) + saturate(y)", |x, y, _| x.clamp(-1.0, 2.0) + y.clamp(0.0, 1.0)),
    ("floor(x) + 10 * ceil(y) + 100 * trunc(z)", |x, y, z| x.floor() + 10.0 * y.ceil() + 100.0 * z.trunc()),
    ("round(x) + 10 * round(floor(y) + 0.5)", |x, y, _| {
        x.round_ties_even() + 10.0 * (y.floor() + 0.5).round_ties_even()
    }),
    ("fract(x)", |x, _, _| x - x.floor()),
    ("modf(x).fract + 10 * modf(u).whole.y", |x, y, _| x.fract() + 10.0 * y.trunc()),
    ("frexp(x).fract", |x, _, _| x / (x.abs().log2().floor() + 1.0).exp2()),
    ("ldexp(x, i32(y * 3))", |x, y, _| x * (y * 3.0).trunc().exp2()),
    ("fma(x, y, z)", f64::mul_add),
    ("mix(x, y, z) + mix(u, v, 0.25).x", |x, y, z| x + (y - x) * z + 0.75 * x + 0.25 * z),
    ("step(x, y)", |x, y, _| f64::from(x <= y)),
    ("smoothstep(-2.0, 3.0, x)", |x, _, _| {
        [((x + 2.0) / 5.0).clamp(0.0, 1.0)].map(|t| t * t * (3.0 - 2.0 * t))[0]
    }),
    ("degrees(x) + radians(y)", |x, y, _| x.to_degrees() + y.to_radians()),
    ("sqrt(abs(x)) + inverseSqrt(abs(y))", |x, y, _| x.abs().sqrt() + y.abs().powf(-0.5)),
    ("pow(abs(x), y / 2)", |x, y, _| x.abs().powf(y / 2.0)),
    ("exp(x)", |x, _, _| x.exp()),
    ("exp2(x)", |x, _, _| x.exp2()),
    ("log(abs(x))", |x, _, _| x.abs().ln()),
    ("log2(abs(x))", |x, _, _| x.abs().log2()),
    ("sin(x)", |x, _, _| x.sin()),
    ("cos(x)", |x, _, _| x.cos()),
    ("tan(x / 3)", |x, _, _| (x / 3.0).tan()),
    ("asin(x / 5)", |x, _, _| (x / 5.0).asin()),
    ("acos(x / 5)", |x, _, _| (x / 5.0).acos()),
    ("atan(x)", |x, _, _| x.atan()),
    ("atan2(x, y)", |x, y, _| x.atan2(y)),
    ("sinh(x)", |x, _, _| x.sinh()),
    ("cosh(x)", |x, _, _| x.cosh()),
    ("tanh(x)", |x, _, _| x.tanh()),
    ("asinh(x)", |x, _, _| x.asinh()),
    ("acosh(x + 6)", |x, _, _| (x + 6.0).acosh()),
    ("atanh(x / 5)", |x, _, _| (x / 5.0).atanh()),
    ("quantizeToF16(floor(x) * 0.25 + 2.0001)", |x, _, _| x.floor() * 0.25 + 2.0),
    ("dot(u, v)", |x, y, z| 2.0 * x * z + y),
    ("length(u) + length(x)", |x, y, z| length([x, y, z]) + x.abs()),
    ("distance(u, v)", |x, y, z| length([x - z, y - 1.0, z - x])),
    ("normalize(u).y", |x, y, z| y / length([x, y, z])),
    ("dot(cross(u, v), vec3f(1, 2, 3))", |x, y, z| (y * x - z) + 2.0 * (z * z - x * x) + 3.0 * (x - y * z)),
    ("reflect(u, v).x", |x, y, z| x - 2.0 * (2.0 * x * z + y) * z),
    ("faceForward(u, v, vec3f(0, y, 0)).z", |_, y, z| if y < 0.0 { z } else { -z }),
    ("refract(vec2f(0.6, -0.8), vec2f(0, 1), floor(abs(x)) * 0.75).y", |x, _, _| {
        -(1.0 - (x.abs().floor() * 0.75 * 0.6).powi(2)).max(0.0).sqrt()
    }),
    ("determinant(mat2x2f(x, y, z, 2))", |x, y, z| 2.0 * x - y * z),
    ("determinant(mat3x3f(u, v, vec3f(0, 1, 0)))", |x, _, z| z * z - x * x),
    ("determinant(mat4x4f(vec4f(u, 1), vec4f(v, 2), vec4f(0, 1, 0, 0), vec4f(0, 0, 0, y)))", |x, y, z| {
        y * (z * z - x * x)
    }),
    ("(transpose(mat2x3f(u, v)) * u).y", |x, y, z| 2.0 * x * z + y),
    ("(mat2x3f(u, v) * mat2x2f(1, 2, x, y) * 2 - mat2x3f(v, u))[1].z", |x, y, z| 2.0 * (x * z + y * x) - z),
    ("unpack2x16float(pack2x16float(vec2f(0.5, floor(x)))).y", |x, _, _| x.floor()),
    ("unpack4x8unorm(pack4x8unorm(vec4f(floor(x) / 3))).z", |x, _, _| (x.floor() / 3.0).clamp(0.0, 1.0)),
    ("unpack2x16snorm(pack2x16snorm(vec2f(floor(x) / 7))).y", |x, _, _| x.floor() / 7.0),
];

const EDGES: [u32; 12] =
    [0, 1, 2, 31, 32, 33, 0x4f00_0000, 0x4f80_0000, 0x7fff_ffff, 0x8000_0000, 0xcf00_0001, !0];

fn source() -> Source {
    let rounded = ROUNDED.iter().map(|(text, _)| format!("bitcast<u32>({text})"));
    let cases = EXACT.iter().map(|(text, _)| text.to_string()).chain(rounded).enumerate();
    let stores =
        String::from_iter(cases.map(|(number, text)| format!("results[first + {number}] = {text};\n")));
    let wgsl = format!(
        "@group(0) @binding(0) var<storage> inputs: array<array<u32, 6>>;
        @group(0) @binding(1) var<storage, read_write> results: array<u32>;
        fn finite(bits: u32) -> f32 {{ return bitcast<f32>((bits & 0xdfffffff) | 0x800000); }}
        /// @range
        fn t(n: u32) {{
            let w = inputs[n]; let first = n * (arrayLength(&results) / arrayLength(&inputs));
            let a = w[0]; let b = w[1]; let c = w[2]; let i = i32(a); let j = i32(b); let f = finite(a); let g = finite(b);
            let u = bitcast<vec3f>(vec3u(w[3], w[4], w[5])); let x = u.x; let y = u.y; let z = u.z; let v = vec3f(z, 1, x);
            {stores}
        }}"
    );
    Source::new("built_ins.wgsl", wgsl)
}

/// Checks every case on `program`, and returns its results.
fn checked(program: &Program, device: &str, tolerance: f64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(15);
    let mut word = |place: usize, n: usize| match place {
        0 | 1 if n < EDGES.len().pow(2) => EDGES[[n % EDGES.len(), n / EDGES.len()][place]],
        0..3 => random.u32(..) >> (random.u32(..4) * 8),
        _ => ((random.u32(..4096) as f32 + 0.5) / 512.0 - 4.0).to_bits(),
    };
    let inputs = Vec::from_iter((0..1000).map(|n| std::array::from_fn::<_, 6, _>(|place| word(place, n))));
    let cases = EXACT.len() + ROUNDED.len();
    let run =
        program.task::<(), ()>("t").unwrap().run_range((), inputs.len() as u32).bind_data("inputs", &inputs);
    let results = run
        .bind_data("results", vec![0_u32; cases * inputs.len()])
        .wait()
        .unwrap()
        .buffer::<u32>("results")
        .unwrap();
    let mut wrong = std::collections::BTreeMap::new();
    for (&[a, b, c, x, y, z], found) in inputs.iter().zip(results.chunks(cases)) {
        for ((text, oracle), &found) in
            EXACT.iter().zip(found).filter(|((_, oracle), found)| oracle(a, b, c) != **found)
        {
            wrong.insert(text, format!("{found:#x}, not {:#x}, of {:#x?}", oracle(a, b, c), (a, b, c)));
        }
        let [x, y, z] = [x, y, z].map(|bits| f64::from(f32::from_bits(bits)));
        for ((text, oracle), &found) in ROUNDED.iter().zip(&found[EXACT.len()..]) {
            let (found, expected) = (f64::from(f32::from_bits(found)), oracle(x, y, z));
            if found.is_nan() || (found - expected).abs() > tolerance * expected.abs().max(1.0) {
                wrong.insert(text, format!("{found}, not {expected}, of {:?}", (x, y, z)));
            }
        }
    }
    assert!(wrong.is_empty(), "on {device}: {wrong:#?}");
    results.to_vec()
}

#[test]
fn each_has_its_defined_value_and_the_cpus_paths_agree_bit_for_bit() {
    let results = Vec::from_iter(
        on_each_path(&source(), 1).map(|(path, program)| checked(&program, &path.to_string(), 2e-5)),
    );
    assert!(results.iter().all(|other| *other == results[0]));
    checked(&GPU.compile(source()).unwrap(), "the GPU", 1e-3);
}
