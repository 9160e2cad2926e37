//! The checker beside a device: its interpreter's arithmetic, and litmus tests run for real.

use taskfront::{RunOptions, include_wgsl};
use taskfront_check::litmus::{Machine, Test};
use taskfront_check::{Check, Verdict};

use crate::check::litmus::{source, text_of};
use crate::support::{GPU, run, taskfront};

#[test]
fn the_interpreter_computes_what_the_device_does() {
    let (rows, padded, totals) =
        (vec![0_u32; 256 * 200], Vec::from_iter(1000_u32..1056), [0, 0, 0, 0, 0, 0, -1, 0]);
    let buffers = [GPU.buffer(&rows), GPU.buffer(&padded), GPU.buffer(&totals)].map(Result::unwrap);
    let program = GPU.compile(include_wgsl!("tour.wgsl")).unwrap();
    let tour = program.task::<_, ()>("tour").unwrap().run_range((), 200);
    tour.bind("rows", &buffers[0]).bind("padded", &buffers[1]).bind("totals", &buffers[2]).wait().unwrap();
    let (device_rows, device_totals) =
        (GPU.read::<u32>(&buffers[0]).unwrap(), GPU.read::<i32>(&buffers[2]).unwrap());
    assert!(device_rows[256 * 199..].iter().filter(|&&word| word != 0).count() > 80);

    let check = Check::new(include_wgsl!("tour.wgsl"))
        .unwrap()
        .bind("rows", &rows)
        .bind("padded", &padded)
        .bind("totals", &totals);
    let check = check.schedules(3).expect(|run| {
        for (at, (&interpreted, &device)) in
            run.buffer::<u32>("rows").unwrap().iter().zip(&device_rows).enumerate()
        {
            let [a, b] = [interpreted, device].map(f32::from_bits);
            let is_close = at % 256 >= 128 && (a - b).abs() <= 1e-3 * a.abs().max(1.0);
            assert!(
                interpreted == device || is_close,
                "row {}, word {}: {interpreted:#x} ({a}), not {device:#x} ({b})",
                at / 256,
                at % 256
            );
        }
        run.buffer("totals").as_ref() == Some(&device_totals)
    });
    assert_eq!(check.run_range("tour", (), 200).unwrap().verdict(), Verdict::RaceFree);
}

#[test]
fn a_race_free_test_shows_only_sc_outcomes_on_the_device() {
    let counts = "int i = 0; while (i < 3) { atomic_fetch_add(f, 1); i++; } barrier(CLK_GLOBAL_MEM_FENCE); int all = atomic_load(f);";
    let claims = "int e = 0; if (atomic_compare_exchange_strong(g, &e, 5)) { *x = 1; }";
    let written = [
        source(&[("sg 0, wg 0", counts), ("sg 0, wg 0", counts), ("wg 0", counts)]),
        source(&[("wg 0", claims), ("wg 1", claims)]),
    ];
    for text in ["04", "05", "06", "13"].map(text_of).into_iter().chain(written) {
        let test = Test::parse(&text).unwrap();
        let (observed, allowed) = (
            test.observe(&GPU, 50_000, &RunOptions::default()).unwrap(),
            test.outcomes(Machine::Sequential).unwrap(),
        );
        assert_eq!((observed.counts.values().sum::<u64>(), observed.unfinished), (50_000, 0), "{text}");
        assert!(observed.counts.keys().all(|outcome| allowed.contains(outcome)), "{text}\n{observed:?}");
        assert!(observed.counts.len() >= allowed.len().min(2), "{text}\n{observed:?}");
    }
}

#[test]
fn a_loop_that_waits_for_ever_gives_up() {
    let test = Test::parse(&source(&[("wg 0", "while (!atomic_load(f)) {}")])).unwrap();
    assert_eq!(test.observe(&GPU, 10, &RunOptions::default()).unwrap().unfinished, 10);
}

#[test]
fn litmus_sets_the_observed_outcomes_beside_the_allowed_ones() {
    let json =
        run(&mut taskfront("litmus tests/data/litmus/04-chain-device.litmus --gpu --runs 3000 --json"))
            .json();
    let counts = json["tests"][0]["observed"]["counts"].as_array().unwrap();
    assert_eq!(counts.iter().map(|seen| seen["count"].as_u64().unwrap()).sum::<u64>(), 3000);
    assert!(counts.iter().all(|seen| seen["sc"] == true) && json["adapter"]["name"] == GPU.adapter().name());
}
