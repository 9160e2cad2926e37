//! Numbers of 64 and 16 bits, and their atomics, against Rust's own arithmetic.

use bytemuck::{Pod, Zeroable};
use taskfront::dynamic::Value;
use taskfront::gpu::{Capability, Gpu};
use taskfront::{Error, Program, Runtime, Source};
use taskfront_check::{Check, Verdict};

use crate::support::{GPU, on_each_path, run, taskfront};

/// `source` on each path of the CPU, and on the GPU if that has its types.
fn everywhere(text: &str) -> Vec<(String, Program)> {
    let source = Source::new("types.wgsl", text.to_owned());
    let on_gpu = match Runtime::new().gpu(&GPU).compile(source.clone()) {
        Err(Error::Unsupported(problem)) if problem.contains("this GPU has no") => None,
        compiled => Some(("the GPU".into(), compiled.unwrap())),
    };
    on_each_path(&source, 2).map(|(path, program)| (path.to_string(), program)).chain(on_gpu).collect()
}

type Formula = (&'static str, fn(u64, u64) -> u64);

/// Gives each of the `formulas` each of the `pairs` as `a` and `b`, of which `prelude` makes other variables.
fn assert_formulas(prelude: &str, formulas: &[Formula], pairs: &[[u64; 2]], agree: fn(u64, u64) -> bool) {
    let stores = formulas.iter().enumerate().map(|(place, (formula, _))| {
        format!("results[{} * index + {place}] = bitcast<u64>({formula});\n", formulas.len())
    });
    let text = format!(
        "@group(0) @binding(0) var<storage> pairs: array<vec2<u64>>;
        @group(0) @binding(1) var<storage, read_write> results: array<u64>;
        /// @range
        fn each(index: u32) {{ let a = pairs[index].x; let b = pairs[index].y; {prelude}\n{} }}",
        stores.collect::<String>()
    );
    for (device, program) in everywhere(&text) {
        let run = program
            .task::<(), ()>("each")
            .unwrap()
            .run_range((), pairs.len() as u32)
            .bind_data("pairs", pairs);
        let report = run.bind_data("results", vec![0_u64; pairs.len() * formulas.len()]).wait().unwrap();
        for (&[a, b], results) in
            pairs.iter().zip(report.buffer::<u64>("results").unwrap().chunks(formulas.len()))
        {
            for ((formula, in_rust), &found) in formulas.iter().zip(results) {
                let expected = in_rust(a, b);
                assert!(
                    agree(found, expected),
                    "{device}: {formula} of {a:#x}, {b:#x} is {found:#x}, not {expected:#x}"
                );
            }
        }
    }
}

#[test]
fn integers_of_64_bits_are_exact() {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = [0, 1, 31, 32, 33, 63, 0xffff_ffff, 1 << 32, 1 << 63, u64::MAX, i64::MAX as u64];
    let mut pairs = Vec::from_iter(edges.iter().flat_map(|&a| edges.map(|b| [a, b])));
    pairs.extend((0..500).map(|_| [0; 2].map(|_| random.u64(..) >> random.u32(..64))));
    let formulas: [Formula; 31] = [
        ("a + b", u64::wrapping_add),
        ("a - b", u64::wrapping_sub),
        ("a * b", u64::wrapping_mul),
        ("a * 0x9e3779b97f4a7c15lu", |a, _| a.wrapping_mul(0x9e37_79b9_7f4a_7c15)),
        ("a / b", |a, b| a / b.max(1)),
        ("a % b", |a, b| a % b.max(1)),
        ("a / 1024 + a % 0x200000000lu", |a, _| a / 1024 + a % (1 << 33)),
        ("i / j", |a, b| (a as i64).checked_div(b as i64).unwrap_or(a as i64) as u64),
        ("i % j", |a, b| (a as i64).checked_rem(b as i64).unwrap_or(0) as u64),
        ("i / 8 + i / 1 + i / (1li << 40) + i64(i32(j) / 2)", |a, b| {
            let i = a as i64;
            (i / 8).wrapping_add(i).wrapping_add(i / (1 << 40) + i64::from(b as i32 / 2)) as u64
        }),
        ("(5 - a) ^ (0x80000000lu + b) ^ (a & 0xffffffff) ^ (1lu << n) ^ (0x1234567890lu / b)", |a, b| {
            5_u64.wrapping_sub(a)
                ^ b.wrapping_add(1 << 31)
                ^ a & 0xffff_ffff
                ^ 1 << (b % 64)
                ^ (0x12_3456_7890 / b.max(1))
        }),
        ("u64(5 < a) + 2 * u64(a <= 0x80000000) + 4 * u64(-1li < i) + 8 * u64(a < (1lu << 32))", |a, _| {
            u64::from(5 < a)
                + 2 * u64::from(a <= 1 << 31)
                + 4 * u64::from(-1 < a as i64)
                + 8 * u64::from(a < 1 << 32)
        }),
        // These values are alive across a call of a library function, and through a loop.
        (
            "(a * 3) + (b * 5) + (a ^ b) + (a - b) + u64(cos(f32(n)) > 2) + (a * 3) * (b * 5) + (a ^ b) * (a - b)",
            |a, b| {
                let [p, q, r, s] =
                    [a.wrapping_mul(3), b.wrapping_mul(5), a ^ b, a.wrapping_sub(b)].map(std::num::Wrapping);
                (p + q + r + s + p * q + r * s).0
            },
        ),
        ("mixed", |a, b| (0..b % 64).fold(b, |mixed, _| (mixed >> 1).wrapping_add(a))),
        ("(a & b) ^ ~(a | 5)", |a, b| a & b ^ !(a | 5)),
        ("a << n", |a, b| a << (b % 64)),
        ("a >> n", |a, b| a >> (b % 64)),
        ("i >> n", |a, b| (a as i64 >> (b % 64)) as u64),
        ("(a << 7) ^ (a >> 32) ^ (a << 40) ^ u64(i >> 45)", |a, _| {
            a << 7 ^ a >> 32 ^ a << 40 ^ (a as i64 >> 45) as u64
        }),
        ("u64(a < b) + 2 * u64(a >= b) + 4 * u64(a == b) + 8 * u64(a != b)", |a, b| {
            if a < b {
                9
            } else if a == b {
                6
            } else {
                10
            }
        }),
        ("u64(i < j) + 2 * u64(i <= j)", |a, b| {
            u64::from((a as i64) < b as i64) + 2 * u64::from(a as i64 <= b as i64)
        }),
        ("min(a, b) - max(a, b)", |a, b| a.min(b).wrapping_sub(a.max(b))),
        ("clamp(i, -5li, 1li << 40) + abs(j)", |a, b| {
            (a as i64).clamp(-5, 1 << 40).wrapping_add((b as i64).wrapping_abs()) as u64
        }),
        ("-i", |a, _| a.wrapping_neg()),
        ("select(a, b, bool(a & 1))", |a, b| if a & 1 == 1 { b } else { a }),
        ("i64(i32(i)) + i64(u32(b))", |a, b| (i64::from(a as i32) + i64::from(b as u32)) as u64),
        ("u64(i32(i)) ^ u64(vec2<i64>(vec2(n, u32(b))).y)", |a, b| a as i32 as u64 ^ u64::from(b as u32)),
        ("dot(vec2(a, b).yx, vec2(3lu, 5lu))", |a, b| b.wrapping_mul(3).wrapping_add(a.wrapping_mul(5))),
        ("countOneBits(a) + (countLeadingZeros(a) << 8) + (countTrailingZeros(a) << 16)", |a, _| {
            (a.count_ones() + (a.leading_zeros() << 8) + (a.trailing_zeros() << 16)).into()
        }),
        ("firstLeadingBit(a) ^ (firstTrailingBit(b) << 8)", |a, b| {
            a.checked_ilog2().map_or(u64::MAX, u64::from)
                ^ if b == 0 { u64::MAX } else { b.trailing_zeros().into() } << 8
        }),
        ("reverseBits(a) ^ insertBits(b, extractBits(a, 20u, 30u), 25u, 30u)", |a, b| {
            a.reverse_bits() ^ (b & !(((1 << 30) - 1) << 25) | (a >> 20 & ((1 << 30) - 1)) << 25)
        }),
    ];
    let prelude = "let i = i64(a); let j = i64(b); let n = u32(b) % 64;
        var mixed = b; for (var k = 0u; k < n; k++) { mixed = (mixed >> 1) + a; }";
    assert_formulas(prelude, &formulas, &pairs, |a, b| a == b);
}

#[test]
fn doubles_have_their_whole_precision() {
    macro_rules! formulas {
        ($($text:literal => |$x:pat_param, $y:pat_param| $value:expr,)+) => {
            [$(($text, |a, b| { let ($x, $y) = (f64::from_bits(a), f64::from_bits(b)); f64::to_bits($value) }),)+]
        };
    }
    let mut random = fastrand::Rng::with_seed(2);
    let pairs = Vec::from_iter((0..300).map(|_| [0; 2].map(|_| ((random.f64() - 0.5) * 2e4).to_bits())));
    let formulas: [Formula; 17] = formulas! {
        "x + y" => |x, y| x + y,
        "x - y" => |x, y| x - y,
        "-x * y" => |x, y| -x * y,
        "x / y" => |x, y| x / y,
        "sqrt(abs(x))" => |x, _| x.abs().sqrt(),
        "floor(x) + ceil(y) * 3 + trunc(x) * 5 + round(y) * 7" => |x, y| x.floor() + y.ceil() * 3.0 + x.trunc() * 5.0 + y.round() * 7.0,
        "floor(x * 1e6) + ceil(vec2(x, y) * 1e6).y + round(y * 1e6)" => |x, y| (x * 1e6).floor() + (y * 1e6).ceil() + (y * 1e6).round(),
        "round(floor(x) + 0.5)" => |x, _| (x.floor() + 0.5).round_ties_even(),
        "floor(x * 1e6) % 64" => |x, _| (x * 1e6).floor() % 64.0,
        "min(x, y) - 2 * max(x, 0.1)" => |x, y| x.min(y) - 2.0 * x.max(0.1),
        "f64(x < y) + 2 * f64(x >= y) + 4 * f64(x == x) + 8 * f64(x != y)" => |x, y| if x < y { 13.0 } else { 14.0 },
        // A driver may skip a rounding that is undone at once, so this looks at the bits.
        "f64(bitcast<u32>(f32(x))) + f64(f32(i32(y)))" => |x, y| f64::from((x as f32).to_bits()) + y.trunc(),
        "f64(i32(x)) + f64(u32(abs(y))) + f64(i64(x * 1e12))" => |x, y| x.trunc() + y.abs().trunc() + (x * 1e12).trunc(),
        "length(vec3(x, y, 1))" => |x, y| (x * x + y * y + 1.0).sqrt(),
        "(mat2x2(x, 0, 0, y) * vec2(y, 3)).y" => |_, y| 3.0 * y,
        "sign(x) * fract(y)" => |x, y| x.signum() * (y - y.floor()),
        "fma(x, x, abs(y))" => |x, y| x * x + y.abs(),
    };
    assert_formulas("let x = bitcast<f64>(a); let y = bitcast<f64>(b);", &formulas, &pairs, |a, b| {
        a.abs_diff(b) <= 4 || f64::from_bits(a) == f64::from_bits(b)
    });
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
struct Mixed {
    small: u32,
    padding: u32,
    large: i64,
    double: f64,
}

const CROSSING: &str = "
    struct Mixed { small: u32, large: i64, double: f64 }
    /// @task
    fn partitions(n: u32, largest: u32) -> u64 {
        if n == 0 { return 1lu << 33; }
        var total = 0lu;
        for (var k = 1u; k <= min(n, largest); k++) { total += partitions(n - k, k); }
        return total;
    }
    /// @task
    fn deepen(given: Mixed) -> Mixed {
        if given.small == 0 { return given; }
        var least = 1li << 62;
        for (var k = 0li; k < 5; k++) { least = min(least, deepen(Mixed(0, given.large - k, 0)).large); }
        let below = deepen(Mixed(given.small - 1, least, given.double));
        signed(given.large); lowest(i32(given.small) - 3); huge(u64(-given.large)); precise_sum(given.double); top(-given.double);
        seen(given.large, given.small);
        return Mixed(below.small + 1, below.large, below.double + given.double);
    }
    /// @sum\nfn signed(value: i64) {}
    /// @min\nfn lowest(value: i32) {}
    /// @max\nfn huge(value: u64) {}
    /// @sum\nfn precise_sum(value: f64) {}
    /// @max\nfn top(value: f64) {}
    /// @emit\nfn seen(large: i64, small: u32) {}";

#[test]
fn wide_values_cross_waits_and_reach_results_records_and_reductions() {
    let (large, double) = (-1 << 40, 1.0 + 2_f64.powi(-40));
    for (device, program) in everywhere(CROSSING) {
        assert_eq!(
            program.task::<[u32; 2], u64>("partitions").unwrap().run([12, 12]).wait().unwrap().value,
            77 << 33,
            "{device}"
        );
        let report = program
            .task::<Mixed, Mixed>("deepen")
            .unwrap()
            .run(Mixed { small: 3, padding: 0, large, double })
            .wait()
            .unwrap();
        assert_eq!(
            report.value,
            Mixed { small: 3, padding: 0, large: large - 12, double: 4.0 * double },
            "{device}"
        );
        assert_eq!(
            ["signed", "lowest"].map(|name| report.signed_reduction(name)),
            [Some(3 * large - 12), Some(-2)],
            "{device}"
        );
        assert_eq!(report.reduction("huge"), Some((8 - large) as u64), "{device}");
        assert_eq!(
            ["precise_sum", "top"].map(|name| report.float_reduction(name)),
            [Some(3.0 * double), Some(-double)],
            "{device}"
        );
        let mut records = report.output::<[i64; 2]>("seen").unwrap();
        records.sort_unstable();
        assert_eq!(records, [[large - 8, 1], [large - 4, 2], [large, 3]], "{device}");
    }
}

#[test]
fn halves_share_words_of_buffers_and_cross_waits() {
    let text = "enable f16;
        struct Cell { a: f16, b: vec3h, n: u32, c: f16 }
        @group(0) @binding(0) var<storage, read_write> values: array<f16>;
        @group(0) @binding(1) var<storage, read_write> cell: Cell;
        /// @range
        fn square(i: u32) { values[i] = values[i] * values[i] + 0.5h; }
        /// @task
        fn sum(scale: f16, first: u32, count: u32) -> f16 {
            if count == 1 { return values[first] * scale; }
            return scale * 0 + sum(scale, first, count / 2) + sum(scale, first + count / 2, count / 2);
        }
        /// @task
        fn root(scale: f16) -> vec3h {
            fork_square(arrayLength(&values));
            wait_forks();
            cell = Cell(1.5, vec3h(2, 3, 4), 7, 2048h + scale);
            return vec3h(sum(scale, 0, 8), cell.b[cell.n - 5] + cell.a, bitcast<vec2h>(bitcast<u32>(cell.b.xy)).y + cell.c);
        }";
    // These are the bits of 1 and of 2.
    let values = [0x3c00_u16, 0x4000].repeat(500);
    for (device, program) in everywhere(text) {
        let run = program.call("root", &[("scale", 0.5.into())]).bind_data("values", &values);
        let report = run.bind_data("cell", [0_u32; 6]).wait().unwrap();
        assert_eq!(report.value, Value::from([12.0, 5.5, 2052.0]), "{device}");
        assert_eq!(report.buffer::<u16>("values").unwrap(), [0x3e00, 0x4480].repeat(500), "{device}");
    }
}

#[test]
fn atomics_of_64_bits_and_of_floats_lose_no_update() {
    const WIDE: &str = "
        @group(0) @binding(0) var<storage, read_write> cells: array<atomic<u64>, 8>;
        @group(0) @binding(1) var<storage, read_write> lowest: atomic<i64>;
        /// @range
        fn each(i: u32) {
            let big = u64(i) * 0x180000001lu;
            atomicAdd(&cells[0], big); atomicSub(&cells[1], big); atomicMax(&cells[2], big); atomicXor(&cells[3], big);
            atomicOr(&cells[4], 1lu << (i % 64)); atomicMin(&lowest, -i64(big));
            atomicAdd(&cells[5], atomicExchange(&cells[6], 1lu << 35));
            loop { let old = atomicLoad(&cells[7]); if atomicCompareExchangeWeak(&cells[7], old, old + (3lu << 31)).exchanged { break; } }
        }";
    let expected = |count: u64| {
        let all = (0..count).map(|i| i * 0x1_8000_0001);
        let (sum, most, xor) =
            (all.clone().sum::<u64>(), all.clone().max().unwrap(), all.fold(0, |a, b| a ^ b));
        [sum, sum.wrapping_neg(), most, xor, u64::MAX, (count - 1) << 35, 1 << 35, count * (3 << 31)]
    };
    for (device, program) in everywhere(WIDE) {
        let run =
            program.task::<(), ()>("each").unwrap().run_range((), 20_001).bind_data("cells", [0_u64; 8]);
        let report = run.bind_data("lowest", [0_i64]).wait().unwrap();
        assert_eq!(report.buffer::<u64>("cells").unwrap(), expected(20_001), "{device}");
        assert_eq!(report.buffer::<u64>("lowest").unwrap(), [expected(20_001)[2].wrapping_neg()], "{device}");
    }
    let check =
        Check::new(Source::new("t", WIDE)).unwrap().bind("cells", &[0_u64; 8]).bind("lowest", &[0_i64]);
    let is_exact = |run: &taskfront_check::Finished| run.buffer::<u64>("cells").unwrap() == expected(70);
    assert_eq!(
        check.lanes(4).schedules(2).expect(is_exact).run_range("each", (), 70).unwrap().verdict(),
        Verdict::RaceFree
    );

    let floats = "@group(0) @binding(0) var<storage, read_write> total: atomic<f32>;
        /// @range\nfn each(i: u32) { atomicAdd(&total, 1.5); atomicSub(&total, 0.5); }";
    for (device, program) in everywhere(floats) {
        let run = program.task::<(), ()>("each").unwrap().run_range((), 50_000).bind_data("total", [0_f32]);
        assert_eq!(run.wait().unwrap().buffer::<f32>("total").unwrap(), [50_000.0], "{device}");
    }
}

#[test]
fn a_gpu_that_lacks_a_type_names_it_and_its_line() {
    let gpu = Gpu::open(GPU.adapter().clone().without(Capability::F64)).unwrap();
    let source = Source::new("t.wgsl", "/// @task\nfn t(n: u32) -> u32 {\n    return u32(f64(n) / 3);\n}");
    let Err(Error::Unsupported(problem)) = Runtime::new().gpu(&gpu).compile(source) else {
        panic!("it compiled")
    };
    assert!(
        ["t.wgsl:3:", "`f64`", "on the CPU", "return u32(f64(n) / 3);"]
            .iter()
            .all(|part| problem.contains(part)),
        "{problem}"
    );
}

#[test]
fn the_command_takes_and_prints_wide_numbers_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.wgsl");
    let text = "enable f16; struct All { a: u64, b: i64, c: f64, d: f16 }
        /// @min\nfn least(value: i64) {}
        /// @task\nfn t(a: u64, b: i64, c: f64, d: f16) -> All { least(b); return All(a - 1, b + 1, c, d); }";
    std::fs::write(&file, text).unwrap();
    let with =
        |values: &str| run(&mut taskfront(&format!("run {} {values} --device cpu --json", file.display())));
    let json = with("a=18446744073709551615 b=-9223372036854775808 c=0.1234567890123456 d=0.25").json();
    assert_eq!(
        json["value"],
        serde_json::json!({ "a": u64::MAX - 1, "b": i64::MIN + 1, "c": 0.1234567890123456, "d": 0.25 })
    );
    assert_eq!(json["results"]["least"], i64::MIN);
    with("a=1 b=9223372036854775808 c=1 d=1").assert_failed(2, "out of range");
    with("a=1 b=1 c=1 d=70000").assert_failed(2, "too large");
}
