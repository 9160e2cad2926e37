//! Which calls run at once, and the forms that the seeded programs lack.

use taskfront::dynamic::{Interface, Value};
use taskfront::{Error, Program, RunOptions, Source};

use crate::support::{GPU, on_both, on_cpu, on_devices, on_each_path, sized};

/// `same` and `bump` cannot be inlined, since they could recur. Each call of one is a task.
const CALLEES: &str = "
    @group(0) @binding(0) var<storage, read_write> cells: array<u32, 4>;
    /// @sum\nfn seen(n: u32) {}
    /// @task\nfn same(n: u32) -> u32 { if n > 9999 { return same(n - 1); } return n + cells[3]; }
    /// @task\nfn bump(n: u32) -> u32 { if n > 9999 { return bump(n - 1); } cells[n] += 1; return cells[n]; }
    /// @task\nfn half(x: f32) -> f32 { if x > 1e30 { return half(0); } return x / 2; }
    /// @range\nfn fill(n: u32, i: u32) { cells[i] = n + i; }
    /// @task\nfn add(a: u32, b: u32) -> u32 { return a + b; }
    /// @range\n/// @combine add\nfn term(n: u32, i: u32) -> u32 { if n == 0 { return i; } return term(n - 1, i) + 1; }";

fn source(body: &str) -> Source {
    Source::new("forms.wgsl", format!("/// @task\nfn root(n: u32) -> u32 {{ {body} }}\n{CALLEES}"))
}

/// The value of `root(2)`, and how many tasks it takes.
fn outcome(program: &Program) -> (u32, u64) {
    let report =
        program.task::<u32, u32>("root").unwrap().run(2).bind_data("cells", [0_u32; 4]).wait().unwrap();
    (report.value, report.tasks)
}

/// Besides the root and its calls, a run has one task for each time that the root has waited.
#[test]
fn calls_run_at_once_unless_one_needs_another_or_a_buffer_is_written() {
    for (body, value, calls, waits) in [
        ("return same(1) + 2 * same(n) + same(3);", 8, 3, 1),
        ("var t = same(1); t *= 5; t += same(n); seen(n); return max(t, same(3));", 7, 3, 1),
        (
            "var t = 0u; if n > 1 { t += same(1); } if n > 5 { t += same(2); } if n > 0 { t += same(4); } return t;",
            5,
            2,
            1,
        ),
        (
            "var best = same(1); let other = same(n); if other > best { best = other; } return best + same(7);",
            9,
            3,
            1,
        ),
        ("var both: vec2u; both.x = same(1); both.y = 3; return same(both.y) + both.x;", 4, 2, 1),
        ("if n > 5 { return same(1); } return n;", 2, 0, 0),
        ("seen(same(1)); seen(same(2)); return n;", 2, 2, 1),
        ("return same(same(n));", 2, 2, 2),
        ("if same(n) > 1 && same(0) > 1 && same(5) > 1 { return 1; } return 0;", 0, 2, 2),
        ("return bump(0) + bump(0);", 3, 2, 2),
        ("let a = same(1); cells[3] = 10; return a + same(1);", 12, 2, 2),
        ("let a = same(1); let b = bump(3); return 100 * a + 10 * b + same(1);", 112, 3, 3),
        ("let a = fork_bump(0); let b = fork_bump(1); return a + b;", 2, 2, 1),
        ("let a = fork_bump(3) + 1; return 10 * a + same(0);", 21, 2, 2),
        ("_ = fork_bump(0); _ = fork_bump(1); wait_forks(); return cells[0] + cells[1];", 2, 2, 1),
        ("var t = 0u; for (var i = 0u; i < n; i++) { t += same(i + 1); } return t + same(4);", 7, 3, 1),
        ("var t = 0u; for (var i = 0u; i < n; i++) { t += fork_bump(i); } return t;", 2, 2, 1),
        ("var t = 0u; for (var i = 0u; i < n; i++) { t += bump(0); } return t;", 3, 2, 2),
        (
            "var t = 0u; for (var i = 0u; i < 9; i++) { t += same(i + 1); if t > 2 { break; } } return t;",
            3,
            2,
            2,
        ),
        ("var t = 0.0; for (var i = 0u; i < n; i++) { t += half(4); } return u32(t);", 4, 2, 2),
        ("var t = 0.0; for (var i = 0u; i < n; i++) { t += fork_half(4); } return u32(t);", 4, 2, 1),
    ] {
        assert_eq!(outcome(&on_cpu(source(body), 2)), (value, 1 + calls + waits), "{body}");
    }
}

#[test]
fn a_loop_or_a_helper_keeps_its_meaning_when_it_waits() {
    for (body, value) in [
        (
            "var t = 0u; var i = 0u; var is_done = false;
            loop { t += same(i); i++; continuing { let was_done = is_done; is_done = was_done | (i == 4); break if was_done; } }
            return t;",
            10,
        ),
        (
            "var all: array<Mixed, 2>; for (var i = 0u; i < 9; i++) { all[i % 2].sum += same(i); } return all[0].sum; }
            struct Mixed { sum: u32, is_set: bool",
            20,
        ),
        ("return over(0, n); }\nfn over(by: u32, n: u32) -> u32 { if by != 0 { return n / by; } return same(n);", 2),
    ] {
        assert_eq!(outcome(&on_cpu(source(body), 2)).0, value, "{body}");
    }
}

#[test]
fn waits_mix_with_ranges_and_joins() {
    let body = "
        fork_fill(same(n), 3);
        fork_fill(0, 0);
        wait_forks();
        let before = cells[0] + cells[2];
        return join_add(fork_same(before), fork_term(2, 4, 0) * 100 + term(3, 7) + fork_term(1, 0, 50));";
    for program in on_both(source(body)) {
        assert_eq!(outcome(&program).0, 6 + 1400 + 10 + 50);
    }
}

#[test]
fn a_loop_that_accumulates_has_no_limit_on_its_trips() {
    let wgsl = "
        struct Summary { least: i32, product: u32, all: bool, greatest: f32 }
        /// @task\nfn same(n: u32) -> u32 { if n == ~0u { return same(0); } return n; }
        /// @task\nfn summarise(trips: u32, is_odd: bool) -> Summary {
            var summary = Summary(0, 1, true, -1);
            for (var i = 0u; i < trips; i++) {
                if (i % 2 == 1) != is_odd { continue; }
                let n = fork_same(i);
                summary.least = min(summary.least, -i32(n));
                summary.product *= n | 1;
                summary.all &= n < 1000;
                summary.greatest = max(summary.greatest, f32(n));
            }
            return summary;
        }";
    for (program, trips) in
        on_both(Source::new("loop.wgsl", wgsl)).iter().zip([1_000_000_u32, sized(3000, 1_000_000)])
    {
        let arguments = [("trips", trips.into()), ("is_odd", true.into())];
        let product = (1..trips).step_by(2).fold(1_u32, u32::wrapping_mul);
        let members = [
            ("least", Value::from(1 - trips as i32)),
            ("product", product.into()),
            ("all", false.into()),
            ("greatest", (trips as f32 - 1.0).into()),
        ];
        let expected = Value::Struct(members.map(|(name, value)| (name.into(), value)).into());
        assert_eq!(program.call("summarise", &arguments).wait().unwrap().value, expected);
    }
}

#[test]
fn a_deep_recursion_finishes_and_an_endless_one_ends_at_the_memory_limit() {
    let wgsl = "
        /// @task\nfn is_even(n: u32) -> bool { return n == 0 || is_odd(n - 1); }
        fn is_odd(n: u32) -> bool { return n != 0 && is_even(n - 1); }
        /// @task\nfn endless() { endless(); }";
    for (program, depth) in
        on_both(Source::new("deep.wgsl", wgsl)).iter().zip([1_000_000, sized(20_000, 1_000_000)])
    {
        assert_eq!(
            program.task::<u32, u32>("is_even").unwrap().run_many(&[2 * depth, 7]).wait().unwrap().value,
            [1, 0]
        );
        let options = RunOptions::default().memory_limit(2 << 20);
        let endless = program.task::<(), ()>("endless").unwrap().run(()).options(&options).wait();
        let error = endless.unwrap_err();
        assert!(matches!(error.cause(), Error::MemoryLimit { .. }), "{error}");
        assert!(error.to_string().ends_with("in endless()"), "{error}");
    }
}

#[test]
fn two_hundred_call_sites_compile() {
    let chained: String = (0..100).map(|site| format!("t = same((t + {site}) % 1000);\n")).collect();
    let cases: String = (0..100).map(|site| format!("case {site}u {{ t += same({site}); }}\n")).collect();
    let source =
        source(&format!("var t = n;\n{chained}switch t % 100 {{\n{cases}default {{}}\n}}\nreturn t;"));
    for (path, program) in on_each_path(&source, 1) {
        assert_eq!(outcome(&program).0, 952 + 52, "{path}");
    }
    assert_eq!(outcome(&on_devices(source, &[&GPU], None)).0, 952 + 52);
}

#[test]
fn only_what_is_live_is_kept_across_a_wait() {
    let with = |ending| {
        let body = format!(
            "var early: array<u32, 4200>; var late: array<u32, 4200>; early[n] = n; let both = Both(early, n);
            let found = same(early[n]); late[found] = found; return late[n] + both.small + {ending}; }}
            struct Both {{ large: array<u32, 4200>, small: u32"
        );
        source(&body)
    };
    assert_eq!(outcome(&on_cpu(with("early[2]"), 1)).0, 6);
    let refusal = Interface::parse(with("both.large[found]")).unwrap_err().to_string();
    assert!(refusal.starts_with("forms.wgsl:3:25: `root` would keep 168"), "{refusal}");
}

#[test]
fn a_programs_own_names_hide_the_new_ones_and_mistakes_quote_its_text() {
    let hiding = "return wait_forks(same(n)); }\nfn wait_forks(n: u32) -> u32 { return n + 1;";
    assert_eq!(outcome(&on_cpu(source(hiding), 1)).0, 3);
    for (body, expected) in [
        (
            "return a(n); }\nfn a(n: u32) -> u32 { return b(n); }\nfn b(n: u32) -> u32 { return a(n);",
            "put `/// @task` on the line before it",
        ),
        ("return same(1.5);", "fn root(n: u32) -> u32 { return same(1.5); }"),
        ("return same(n, n) + root(n);", "{ return same(n, n) + root(n); }"),
        ("defer_root(1, n); return same(n);", "buckets cannot have results, joins or waits"),
    ] {
        let message = Interface::parse(source(body)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
