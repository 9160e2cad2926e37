//! Oldest-first order, buckets, and bounds.

use taskfront::cpu::{Output, Spawner, TaskTree};
use taskfront::gpu::{CompileOptions, Layer, Policy};
use taskfront::{Error, RunOptions, Source, include_wgsl};

use crate::support::{GPU, executor, variants_that_write};

#[test]
fn one_worker_runs_oldest_first_level_by_level() {
    let wgsl = "/// @emit\nfn ran(depth: u32) {}\n/// @range\n/// @oldest_first\n\
        fn t(depth: u32, i: u32) { ran(depth); spawn_t(depth + 1, select(0u, 2u, depth < 9)); }";
    for (layer, policy) in [(Layer::Scoped, Policy::Indirect), (Layer::Portable, Policy::Direct)] {
        let options = CompileOptions::default().layer(layer).policy(policy).subgroups_per_workgroup(1);
        let program = GPU.compile_with(Source::new("t", wgsl), options).unwrap();
        let mut tuning = program.gpus()[0].tuning();
        tuning.kept_fronts = 1024;
        let run = program
            .task::<u32, ()>("t")
            .unwrap()
            .run(0)
            .options(&RunOptions::default().workgroups(1).tuning(tuning));
        let depths = run.wait().unwrap().output::<u32>("ran").unwrap();
        // A taskfront may span two levels.
        let lanes = program.variant().lanes as usize;
        assert!(
            depths.len() == 1023
                && depths.iter().zip(&depths[lanes..]).all(|(earlier, later)| earlier <= later),
            "{depths:?}"
        );
    }
}

#[test]
fn a_bucket_starts_when_the_earlier_ones_have_ended() {
    for variant in variants_that_write() {
        let program = GPU.compile_with(include_wgsl!("stages.wgsl"), variant).unwrap();
        let (step, mut recorder) =
            (program.task::<[u32; 3], ()>("step").unwrap(), program.recorder().unwrap());
        let run = |roots: u32, options: &RunOptions| {
            step.run_range([0, roots / 6 * 16, 0], roots)
                .bind("counts", &GPU.zeroed_buffer(24).unwrap())
                .options(options)
        };
        let (plain, tiny) = (RunOptions::default(), RunOptions::default().queue_memory(64 << 10));
        for (roots, options) in
            [(6, &plain), (3000, &plain), (600, &plain.clone().workgroups(7)), (3000, &tiny)]
        {
            let report = run(roots, options).wait().unwrap();
            assert_eq!(
                (report.tasks, report.spilled_tasks > 0),
                (17 * u64::from(roots), std::ptr::eq(options, &tiny))
            );
        }
        let mut encoder = GPU.device().create_command_encoder(&Default::default());
        let receipt = recorder.record(&mut encoder, run(60, &plain), 60).unwrap();
        GPU.queue().submit([encoder.finish()]);
        assert_eq!(receipt.wait().unwrap().tasks, 17 * 60);
    }
}

/// The CPU's form of `extremes.wgsl`.
struct Extremes<'a>(&'a [u32]);

impl TaskTree for Extremes<'_> {
    type Arguments = ();
    type Value = ();
    const OUTPUTS: &'static [Output] = &[
        Output::argmin::<u32, [u32; 2]>("least"),
        Output::argmax::<i32, [u32; 2]>("greatest_signed"),
        Output::argmin::<f32, [u32; 2]>("least_float"),
    ];

    fn task(&self, (): (), place: u32, spawner: &mut Spawner<Self>) {
        for name in ["least", "greatest_signed", "least_float"] {
            spawner.emit(name, [self.0[place as usize], place]);
        }
    }
}

#[test]
fn the_best_record_is_found_with_its_payload_unless_the_seed_is_as_good() {
    let scan = GPU.compile(include_wgsl!("extremes.wgsl")).unwrap().task::<(), ()>("scan").unwrap();
    let best = |values: &[u32], options: &RunOptions| {
        let count = values.len() as u32;
        let on_gpu =
            scan.run_range((), count).bind("values", &GPU.buffer(values)?).options(options).wait()?;
        taskfront::run::agree(
            &on_gpu,
            &executor(2).tree(&Extremes(values)).run_range((), count).options(options).wait()?,
            0.0,
        )?;
        Ok::<_, Error>(["least", "greatest_signed", "least_float"].map(|name| {
            let best = on_gpu.best::<[u32; 2]>(name).unwrap();
            assert!(
                best.is_proven && best.record.is_none_or(|[value, place]| values[place as usize] == value)
            );
            best.record.map(|[value, _]| value)
        }))
    };
    let (plain, mut random) = (RunOptions::default(), fastrand::Rng::with_seed(3));
    let values: Vec<_> = (0..50_000).map(|_| random.u32(..)).collect();
    let floats = values.iter().map(|&bits| f32::from_bits(bits)).filter(|value| !value.is_nan());
    let expected =
        [values.iter().min(), values.iter().max_by_key(|&&bits| bits as i32)].map(Option::<&u32>::copied);
    assert_eq!(
        best(&values, &plain).unwrap(),
        [expected[0], expected[1], floats.reduce(f32::min).map(f32::to_bits)]
    );

    // Each value beats the last, so far more are emitted than a ring holds.
    let falling: Vec<_> = (5..20_000).rev().collect();
    assert_eq!(
        best(&falling, &plain.clone().queue_memory(128 << 10)).unwrap(),
        [Some(5), Some(19_999), Some(5)]
    );
    let seeded = plain.clone().bound("least", 5).bound("greatest_signed", 19_998).bound("least_float", -1.5);
    assert_eq!(best(&falling, &seeded).unwrap(), [None, Some(19_999), None]);

    // The worst value of a type counts too, and a NaN does not.
    let (infinity, lowest) = (f32::INFINITY.to_bits(), i32::MIN as u32);
    assert_eq!(best(&[u32::MAX; 9], &plain).unwrap(), [Some(u32::MAX), Some(u32::MAX), None]);
    assert_eq!(best(&[lowest], &plain).unwrap(), [Some(lowest); 3]);
    assert_eq!(best(&[infinity], &plain).unwrap(), [Some(infinity); 3]);
    assert_eq!(best(&[u32::MAX], &plain.clone().bound("least", u32::MAX)).unwrap()[0], None);
    assert!(best(&[1], &plain.bound("least", -1)).unwrap_err().to_string().contains("cannot be -1"));
}
