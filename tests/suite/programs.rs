//! What is accepted as a task program, and what is said of one that is not.

use taskfront_shaders::{Layer, Policy, Program, Source, Target, Worker};

fn parse(wgsl: &str) -> Result<Program, String> {
    let program =
        Program::parse(Source::new("p.wgsl", wgsl.to_owned())).map_err(|error| error.to_string())?;
    let target = Target {
        policy: Policy::Indirect,
        layer: Layer::Scoped,
        worker: Worker::Subgroup { per_group: 4 },
        lanes: 32,
    };
    program.compose(&target).expect("a program that parses composes");
    Ok(program)
}

#[test]
fn a_mistake_is_named_at_its_own_line_and_column() {
    for (wgsl, expected) in [
        ("fn t() {}", "p.wgsl:1:4: no function is tagged"),
        ("/// @tsak\nfn t() {}", "p.wgsl:1:1: unknown tag `@tsak`"),
        ("/// @task\nfn t() {}\n// @fail\nfn f(code: u32) {}", "p.wgsl:4:4: `f` is empty and has no tag"),
        ("// @task\n/// @spawns 2\nfn t() {}", "p.wgsl:2:1: this function has no role"),
        ("/// @task\n/// @range\nfn t(i: u32) {}", "p.wgsl:1:1: a function can have only one role"),
        ("/// @task\nconst t = 1;", "p.wgsl:1:1: only a function"),
        ("/// @range\nfn t(x: f32) {}", "p.wgsl:2:4: `t` is a `@range` task, so its last parameter"),
        ("/// @task\nfn t(b: ptr<function, u32>) {}", "`b` is not made of"),
        ("/// @task\nfn t(a: array<u32, 1025>) {}", "pass 4096 bytes"),
        ("/// @task\nfn t() { loop { let x = nothing; } }", "p.wgsl:2:25"),
        ("/// @task\nfn t(n: u32) { spawn_t(1.5); }", "p.wgsl:2:24"),
        ("/// @task\nfn t() { if true { ", "p.wgsl:2"),
        ("/// @task\nfn t() { for (;;) { spawn_t(); } }", "bound it with `/// @spawns N`"),
        ("/// @task\n/// @spawns 65\nfn t() {}", "from 1 to 64"),
        (
            "/// @task\nfn t() { h(); }\nfn h() { workgroupBarrier(); }",
            "p.wgsl:3:10: a task cannot use a barrier",
        ),
        ("/// @task\nfn t(n: u32) { let s = subgroupAdd(n); }", "a sub-group operation"),
        ("var<workgroup> w: u32;\n/// @task\nfn t() {}", "`w` is work-group memory"),
        ("var<private> p: u32;\n/// @task\nfn t() {}", "`p` is private memory"),
        ("override o: u32;\n/// @task\nfn t() {}", "p.wgsl:1:1: the override `o` has no value"),
        (
            "@group(0) @binding(0) var i: texture_storage_2d<r32uint, read_write>;\n/// @task\nfn t() {}",
            "both read and written",
        ),
        ("/// @task\nfn t() {}\nfn spawn_t() {}", "p.wgsl:3:4: the runtime supplies `spawn_t`"),
        ("@compute @workgroup_size(1) fn main() {}\n/// @task\nfn t() {}", "`main` is an entry point"),
        ("alias u32 = i32;\n/// @task\nfn t() {}", "p.wgsl:1:7: `u32` would hide"),
        ("/// @task\nfn t() { tf_top = 0; }", "p.wgsl:2:10: names that start `tf_`"),
        ("/// @task\nfn t() {}\n/// @sum\nfn s(n: u32) { return; }", "`s` must have an empty body"),
        ("/// @task\nfn t() {}\n/// @argmax\nfn b(v: vec2u) {}", "`b` must take its value first"),
        (
            "/// @task\nfn t() {}\n/// @argmin\nfn b(v: f32) {}\nfn bound_b() {}",
            "p.wgsl:5:4: the runtime supplies `bound_b`",
        ),
        (
            "/// @task\nfn t() {}\n/// @emit\n/// @oldest_first\nfn e(v: f32) {}",
            "`@oldest_first` belongs on a task",
        ),
        ("/// @task\nfn t() -> u32 { defer_t(1); return 0; }", "defers tasks to buckets cannot have results"),
        ("/// @task\nfn t() { for (;;) { defer_t(1); } }", "bound it with"),
        (
            "/// @task\nfn t(n: u32) -> u32 { loop { if n > 0 { break; } } }",
            "p.wgsl:2:1: `t` can reach its end",
        ),
        ("/// @task\nfn t(n: u32) -> u32 { if n > 0 { return 1; } }", "`t` can reach its end"),
        ("struct u64 { low: u32 }\n/// @task\nfn t(x: u64) { let y = z; }", "p.wgsl:3:24"),
        (
            "/// @task\nfn t(n: u32) { _ = array<u32, 300000>()[n]; }",
            "p.wgsl:2:20: a value has at most 1024 KiB",
        ),
        ("/// @task\nfn t() { discard; }", "p.wgsl:2:10: a task cannot use `discard`"),
        ("/// @task\nfn t(x: f32) { _ = dpdx(x); }", "p.wgsl:2:20: a task cannot use derivatives"),
        ("/// @task\nfn t() { var a: array<u32, 300000>; }", "at most 1024 KiB of variables"),
        (
            &format!("/// @task\nfn t(n: u32) {{ _ = n{}; }}", " + n".repeat(20_000)),
            "an expression has at most",
        ),
        (
            &format!("/// @task\nfn t() {{ if true {{}}{} }}", " else if true {}".repeat(40_000)),
            "at most 32768 blocks",
        ),
        (
            &String::from_iter(
                (0..40)
                    .map(|n| format!("fn g{}() {{ g{n}(); g{n}(); }}\n", n + 1))
                    .chain(["/// @task\nfn g0() {}".into()]),
            ),
            "drivers inline every call",
        ),
        ("/// @task\nfn t() {}\n/// @max\nfn s(n: vec3u) {}", "`s` must take one"),
    ] {
        let message = parse(wgsl).expect_err(wgsl);
        assert!(message.contains(expected), "{wgsl}\n{message}");
    }
}

#[test]
fn a_misused_join_is_refused_by_name() {
    let with = |body| {
        let others = "/// @task\nfn add(a: u32, b: u32) -> u32 { return a + b; }\n/// @range\nfn r(i: u32) -> u32 { return i; }";
        parse(&format!("/// @task\nfn t(n: u32) -> u32 {{\n{body}\n}}\n{others}"))
    };
    for (body, expected) in [
        ("return 1 + join_add(fork_t(n), 2);", "p.wgsl:3:12: `join_add` must be returned at once"),
        ("join_add(fork_t(n), 2); return 3;", "must be returned at once"),
        ("return join_add(fork_r(n, 0), 1);", "needs `/// @combine TASK`"),
        ("return h(); }\nfn h() -> u32 { return join_add(1, 2);", "not in a helper"),
        ("return join_f(); }\n/// @task\nfn f() -> f32 { return 1;", "p.wgsl:3:8"),
        (
            "return 1; }\n/// @range\n/// @combine t\nfn s(i: u32) -> u32 { return i;",
            "`t` must be a `@task` that takes two",
        ),
    ] {
        let message = with(body).map(drop).expect_err(body);
        assert!(message.contains(expected), "{body}\n{message}");
    }
    with("for (;;) { let a = fork_t(n); let b = fork_add(1, 2); return join_add(b, a); } return 0;").unwrap();
}

/// Whatever a program calls its own things, the scheduler's text is the same and still refers to WGSL's.
#[test]
fn any_built_in_function_can_be_hidden() {
    for name in [
        "min",
        "max",
        "select",
        "clamp",
        "any",
        "atomicAdd",
        "subgroupShuffle",
        "countOneBits",
        "firstTrailingBit",
        "workgroupBarrier",
    ] {
        let wgsl = format!(
            "/// @task\nfn t(n: u32) -> u32 {{ return join_t({name}(n)); }}\nfn {name}(n: u32) -> u32 {{ return n; }}"
        );
        assert_eq!(parse(&wgsl).unwrap().tasks.len(), 1, "{name}");
    }
}

#[test]
fn spawns_are_bounded_by_the_longest_path() {
    for (body, bound) in [
        ("", 1),
        ("spawn_t(n); twice(); twice();", 5),
        ("if n > 0 { twice(); } else { spawn_t(n); }", 2),
        ("switch n { case 0: { twice(); spawn_t(n); } default: { twice(); } }", 3),
    ] {
        let wgsl = format!("/// @task\nfn t(n: u32) {{ {body} }}\nfn twice() {{ spawn_t(0); spawn_t(1); }}");
        assert_eq!(parse(&wgsl).unwrap().spawns, bound, "{body}");
    }
}

#[test]
fn the_schedulers_names_are_free_for_a_program_to_use() {
    let wgsl = "struct Entry { top: u32 }\nconst LANES = 3;\n@group(0) @binding(1) var<storage> control: array<u32>;\r\n\
                fn pop(lane: u32) -> Entry { loop { if control[lane] > 0 { break; } } return Entry(LANES); }\r\n\
                /// Not a tag: me@example.\r\n/// @task\r\nfn entry(slot: Entry) { /* } */ spawn_entry(pop(slot.top)); }";
    assert_eq!(parse(wgsl).unwrap().tasks[0].name, "entry");
}
