//! Checking a user's own program from the library.

use taskfront::gpu::Policy;
use taskfront::{Error, RunOptions, Source};
use taskfront_check::{Check, Verdict};

/// A parent runs `parent` on line 6, and each of its 40 children runs `child` on line 9.
fn family(parent: &str, child: &str) -> Check<'static> {
    let wgsl = format!(
        "@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
        @group(3) @binding(7) var<storage, read_write> counters: array<atomic<u32>, 2>;
        /// @range
        fn visit(depth: u32, index: u32) {{
            if depth == 0 {{
                {parent}
                spawn_visit(1, 40);
            }} else {{
                {child}
            }}
        }}"
    );
    Check::new(Source::new("family.wgsl", wgsl))
        .unwrap()
        .bind("cells", &[0_u32; 41])
        .bind("counters", &[0_u32; 2])
}

fn faults(check: &Check) -> Vec<(Verdict, String)> {
    check
        .run("visit", 0_u32)
        .unwrap()
        .faults
        .into_iter()
        .map(|fault| (fault.verdict, fault.lines.join(" ")))
        .collect()
}

#[test]
fn two_siblings_that_write_one_word_are_reported_at_their_own_line() {
    for policy in Policy::ALL {
        let check = family("", "if index == 3 || index == 30 { cells[0] = index; }").policy(policy);
        assert_eq!(faults(&check), [(Verdict::Race, "family.wgsl:9 family.wgsl:9".into())]);
    }
    let findings = family("", "cells[index / 2] = 1;").lanes(64).schedules(1).run("visit", 0_u32).unwrap();
    assert!(findings.to_string().contains("No barrier lies between the two lanes' accesses"), "{findings}");
}

#[test]
fn a_relaxed_flag_orders_nothing() {
    let child = "if index == 0 { cells[0] = 1; atomicStore(&counters[0], 1); } else if atomicLoad(&counters[0]) == 1 { cells[index] = cells[0]; }";
    assert_eq!(faults(&family("", child)), [(Verdict::Race, "family.wgsl:9 family.wgsl:9".into())]);
}

#[test]
fn children_may_read_their_parents_write_and_share_an_atomic() {
    let check =
        family("cells[40] = 7;", "cells[index] = cells[40]; atomicAdd(&counters[1], index);").expect(|run| {
            run.buffer("cells") == Some(vec![7; 41]) && run.buffer("counters") == Some(vec![0, 780])
        });
    assert_eq!(faults(&check), []);
}

#[test]
fn a_wrong_result_and_a_stray_write_are_faults() {
    assert_eq!(
        faults(&family("", "").expect(|run| run.report.tasks == 40)),
        [(Verdict::WrongResult, String::new())]
    );
    assert_eq!(
        faults(&family("cells[depth + 41] = 1;", "")),
        [(Verdict::WrongResult, "family.wgsl:6".into())]
    );
}

#[test]
fn what_cannot_be_checked_is_an_error_and_no_verdict() {
    let error = |check: Check| check.run("visit", 0_u32).unwrap_err().to_string();
    assert!(
        error(family("var huge: array<u32, 100000>; cells[0] = huge[depth];", ""))
            .contains("too large to check")
    );
    assert_eq!(
        error(family("", "").bind("cels", &[0_u32])),
        "the program has no buffer, texture or sampler `cels`"
    );
    assert!(error(family("", "").bind("counters", &[0_u32])).contains("has 4 bytes, but its type takes 8"));
    assert!(error(family("", "").schedules(0)).contains("at least one schedule"));
    assert!(error(family("", "").lanes(48)).contains("not 48"));
    assert!(family("", "").run("visit", 0_u64).unwrap_err().to_string().contains("has 4 bytes for"));

    let endless = family("while cells[0] == 0 {}", "").options(&RunOptions::default().fuel(100));
    assert!(matches!(endless.run("visit", 0_u32), Err(Error::OutOfFuel { fuel: 100 })));
}

#[test]
fn tasks_that_every_schedule_orders_by_chance_still_race() {
    let races = |root: &str| {
        let wgsl = format!(
            "@group(0) @binding(0) var<storage, read_write> x: u32;
            /// @task\nfn writer() -> u32 {{ x = 1; return 0; }}
            /// @task\nfn reader(a: u32, b: u32) -> u32 {{ return x; }}
            /// @task\nfn second(a: u32, b: u32) -> u32 {{ return b; }}
            /// @task\nfn forker() -> u32 {{ return join_second(0, fork_writer()); }}
            /// @task\nfn caller() -> u32 {{ return join_writer(); }}
            /// @task\nfn spawner() -> u32 {{ spawn_writer(); return 0; }}
            /// @task\nfn root() -> u32 {{ {root} }}"
        );
        let check = Check::new(Source::new("x.wgsl", wgsl)).unwrap().bind("x", &[0_u32]).schedules(1);
        check.run("root", ()).unwrap().verdict() == Verdict::Race
    };
    assert!(races("spawn_writer(); spawn_reader(0, 0); return 0;"));
    assert!(races("return join_second(fork_writer(), fork_reader(0, 0));"));
    assert!(races("spawn_writer(); return join_reader(fork_second(0, 0), 0);"));
    assert!(races("spawn_reader(0, 0); return join_second(fork_writer(), 0);"));
    assert!(races("return join_reader(fork_spawner(), 0);"));
    assert!(!races("x = 2; spawn_reader(0, 0); return join_reader(fork_reader(0, 0), 0);"));
    assert!(!races("return join_reader(fork_forker(), 0);"));
    assert!(!races("return join_reader(0, fork_caller());"));
}

#[test]
fn only_a_later_bucket_is_ordered_after_other_tasks() {
    let races = |root: &str| {
        let wgsl = format!(
            "@group(0) @binding(0) var<storage, read_write> x: u32;
            /// @range\nfn writer(i: u32) {{ if i == 200 {{ x = 1; }} }}
            /// @range\nfn reader(i: u32) {{ if x == 9 {{ x = 8; }} }}
            /// @task\nfn root() {{ {root} }}"
        );
        let check = Check::new(Source::new("x.wgsl", wgsl)).unwrap().bind("x", &[0_u32]).schedules(8);
        check.run("root", ()).unwrap().verdict() != Verdict::RaceFree
    };
    assert!(!races("defer_reader(7, 300); defer_writer(3, 300); spawn_reader(300);"));
    assert!(races("defer_reader(3, 1); defer_writer(3, 201);"));
    assert!(races("defer_reader(0, 1); spawn_writer(201);"));
}

#[test]
fn wide_tasks_aliases_and_nans_are_checked() {
    let wgsl = "alias V = vec2f;\n/// @emit\nfn out(n: u32) {}\n/// @min\nfn low(x: f32) {}\n/// @max\nfn high(x: f32) {}
        /// @task\n/// @spawns 64\nfn t(a: array<V, 2>) { for (var i = 0; i < 2; i++) { out(1); low(a[i].x); high(a[i].y); } }";
    let check = Check::new(Source::new("t.wgsl", wgsl))
        .unwrap()
        .schedules(6)
        .expect(|run| ["low", "high"].iter().all(|name| run.report.float_reduction(name).unwrap().is_nan()));
    assert_eq!(check.run("t", [1.0, -f32::NAN, f32::NAN, 2.0]).unwrap().verdict(), Verdict::RaceFree);
}
