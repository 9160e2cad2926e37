//! The task API, with programs other than the workloads.

use taskfront::{Error, RunOptions};

use crate::support::{GPU, compile};

#[test]
fn reductions_have_64_bits_and_identities() {
    let program = compile(
        "/// @sum\nfn narrow(n: u32) {}\n/// @sum\nfn wide(n: vec2u) {}\n/// @min\nfn least(n: vec2u) {}
         /// @max\nfn most(n: vec2u) {}\n/// @min\nfn low(n: u32) {}\n/// @max\nfn high(n: u32) {}
         /// @min\nfn unused(n: u32) {}
         /// @range
         fn t(big: u32, i: u32) {
             narrow(0xffffffffu - i); wide(vec2u(0xffffffffu, big)); least(vec2u(~i, i + 1)); most(vec2u(~i, i));
             low(i + 7); high(i);
         }",
    );
    let (task, n) = (program.task::<u32, ()>("t").unwrap(), 100_003u64);
    let report = task.run_range(5, n as u32).wait().unwrap();
    let results = ["narrow", "wide", "least", "most", "low", "high", "unused"]
        .map(|name| report.reduction(name).unwrap());
    let last = n - 1;
    let expected = [
        n * 0xffff_ffff - n * last / 2,
        n * 0x5_ffff_ffff,
        0x1_ffff_ffff,
        last << 32 | (0xffff_ffff - last),
        7,
        last,
        u64::MAX,
    ];
    assert_eq!((results, report.tasks, report.reduction("other")), (expected, n, None));

    assert_eq!(task.run_range(5, 0).wait().unwrap().tasks, 0);
    for count in [2, 100_000] {
        assert!(matches!(task.run_range(u32::MAX, count).wait(), Err(Error::Overflow)));
    }
}

#[test]
fn arguments_of_128_bytes_keep_wgsls_layout_through_the_queues() {
    let program = compile(
        "struct Body { sign: i32, place: vec3f, turn: mat3x3f, words: array<u32, 8> }
         /// @sum\nfn intact(n: u32) {}
         /// @task
         fn t(depth: u32, b: Body) {
             if depth > 0 { spawn_t(depth - 1, b); spawn_t(depth - 1, b); return; }
             intact(u32(b.sign == -4 && b.place.z == 10.0 && b.turn[2][1] == 21.0 && b.words[7] == 31));
         }",
    );
    let mut words: [u32; 32] =
        std::array::from_fn(|n| if (8..24).contains(&n) { (n as f32).to_bits() } else { n as u32 });
    [1, 2, 3, 5, 6, 7, 11, 15, 19, 23].into_iter().for_each(|padding| words[padding] = 0);
    (words[0], words[4]) = (14, -4i32 as u32);
    let report = program.task::<_, ()>("t").unwrap().run(words).wait().unwrap();
    assert_eq!(report.reduction("intact"), Some(1 << 14));
}

#[test]
fn a_loop_may_spawn_as_often_as_it_declares_and_no_more() {
    let program = compile(
        "/// @task\n/// @spawns 5
         fn t(depth: u32, width: u32) { for (var i = 0u; i < width && depth > 0; i++) { spawn_t(depth - 1, width); } }",
    );
    let task = program.task::<[u32; 2], ()>("t").unwrap();
    assert!(matches!(task.run([3, 6]).wait(), Err(Error::TooManySpawns { bound: 5 })));
    assert_eq!(task.run([6, 5]).wait().unwrap().tasks, (5u64.pow(7) - 1) / 4);
}

#[test]
fn a_task_can_fail_the_run_and_cannot_loop_for_ever() {
    let program = compile(
        "/// @fail\nfn refuse(code: u32) {}\n/// @sum\nfn result(n: u32) {}
         fn spin(trips: u32) -> u32 {
             var x = 1u;
             for (var i = 0u; ; i += u32(trips != 0)) { x = x * 3 + 1; if i + 1 == trips { return x; } }
             return 0;
         }
         /// @range\nfn t(trips: u32, i: u32) { if i == 77 { refuse(i); } result(spin(trips)); }",
    );
    let (task, options) = (program.task::<u32, ()>("t").unwrap(), RunOptions::default().fuel(1000));
    let run = |trips, count| task.run_range(trips, count).options(&options).wait();
    assert!(matches!(run(1, 100), Err(Error::Task { code: 77 })));
    assert!(matches!(run(0, 9), Err(Error::OutOfFuel { fuel: 1000 })));
    assert!(matches!(run(1001, 9), Err(Error::OutOfFuel { .. })));
    let spun = |trips| u64::from((0..trips).fold(1u32, |x, _| x.wrapping_mul(3).wrapping_add(1)));
    assert_eq!(run(1000, 70).unwrap().reduction("result"), Some(70 * spun(1000)));

    // Old lavapipe cuts a loop this long short, without a word.
    let is_limited = GPU.adapter().driver().contains("llvmpipe Mesa 22");
    match task.run(70_000).wait() {
        Ok(report) => assert!(!is_limited && report.reduction("result") == Some(spun(70_000))),
        Err(error) => assert!(error.to_string().contains("cut a task's loop short"), "{error}"),
    }
}

#[test]
fn buffers_are_bound_by_name_and_checked() {
    let program = compile(
        "@group(3) @binding(7) var<storage, read_write> squares: array<u32>;
         @group(0) @binding(1) var<uniform> offset: vec4u;
         /// @range\nfn t(i: u32) { squares[i] = i * i + offset.w; }",
    );
    let (squares, offset) = (GPU.buffer(&[0u32; 1000]).unwrap(), GPU.buffer(&[0u32, 0, 0, 5]).unwrap());
    let (task, short) = (program.task::<(), ()>("t").unwrap(), GPU.buffer(&[0u32]).unwrap());
    let run = |count| task.run_range((), count).bind("squares", &squares);
    for (result, cause) in [
        (run(1).wait().map(drop), "no buffer is bound to `offset`"),
        (run(1).bind("offset", &short).wait().map(drop), "has 4 bytes, but its type takes 16"),
        (run(1).bind("offset", &offset).bind("ofset", &offset).wait().map(drop), "sampler `ofset`"),
        (
            run(1).bind("offset", &offset).options(&RunOptions::default().workgroups(0)).wait().map(drop),
            "not 0",
        ),
        (program.task::<u64, ()>("t").map(drop), "0 bytes for the arguments of `t`, but `u64` has 8"),
        (
            run(1).bind("offset", &GPU.zeroed_buffer(1 << 20).unwrap()).wait().map(drop),
            "`offset` is past this adapter's limit",
        ),
        (program.task::<(), ()>("u").map(drop), "no task `u`"),
    ] {
        assert!(
            matches!(&result, Err(Error::Invalid(message) | Error::Launch(message)) if message.contains(cause)),
            "{cause}: {result:?}"
        );
    }

    run(1000).bind("offset", &offset).wait().unwrap();
    assert_eq!(GPU.read::<u32>(&squares).unwrap(), (0..1000).map(|i| i * i + 5).collect::<Vec<_>>());
    // Stores far out of bounds must not reach the queues.
    assert_eq!(run(2_000_000).bind("offset", &offset).wait().unwrap().tasks, 2_000_000);
}

#[test]
fn threads_can_run_one_program_at_once() {
    let program = compile("/// @range\nfn t(depth: u32, i: u32) { if depth > 0 { spawn_t(depth - 1, 3); } }");
    std::thread::scope(|scope| {
        for depth in 7..11 {
            let task = program.task::<u32, ()>("t").unwrap();
            scope.spawn(move || {
                for _ in 0..10 {
                    assert_eq!(task.run(depth).wait().unwrap().tasks, (3u64.pow(depth + 1) - 1) / 2);
                }
            });
        }
    });
}

#[test]
fn a_layout_that_differs_is_refused() {
    let program = compile("/// @task\nfn t(n: u32, place: vec3f) -> f32 { return place.z + f32(n); }");
    let refusal = |result: taskfront::Result<()>| result.unwrap_err().to_string();
    assert_eq!(
        refusal(program.task::<[u32; 4], f32>("t").map(drop)),
        "WGSL has 32 bytes for the arguments of `t` (n: u32 at 0, place: vec3<f32> at 16), but `[u32; 4]` has 16"
    );
    assert!(
        refusal(program.task::<[u32; 8], u32>("t").map(drop)).ends_with("`u32` holds another type of number")
    );
    assert!(refusal(program.task::<[u32; 8], ()>("t").map(drop)).contains("4 bytes for the result"));
    let (task, half) = (program.task::<[u32; 8], f32>("t").unwrap(), 0.5_f32.to_bits());
    assert!(refusal(task.run([2, 0, 0, half, 0, 0, 0, 0]).wait().map(drop)).contains("data at byte 15"));
    assert_eq!(task.run([2, 0, 0, 0, 0, 0, half, 0]).wait().unwrap().value, 2.5);
}

#[test]
fn the_workers_counts_add_up_to_the_tasks_if_they_are_asked_for() {
    let program = compile("/// @range\nfn t(depth: u32, i: u32) { if depth > 0 { spawn_t(depth - 1, 3); } }");
    let (task, options) = (program.task::<u32, ()>("t").unwrap(), RunOptions::default().workgroups(3));
    let counted = task.run(9).options(&options.clone().count_by_worker()).wait().unwrap();
    assert_eq!((counted.tasks_by_worker.iter().sum::<u64>(), counted.tasks_by_worker.len() % 3), (29_524, 0));
    assert!(task.run(9).options(&options).wait().unwrap().tasks_by_worker.is_empty());
}
