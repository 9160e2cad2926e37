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
        ("fn t() {}", "p.wgsl: no function is tagged"),
        ("/// @tsak\nfn t() {}", "p.wgsl:1:1: unknown tag `@tsak`"),
        ("/// @task\nfn t() {}\n/// @task\nfn u() {}", "p.wgsl:3:1: a program has only one task"),
        ("/// @task\nconst t = 1;", "p.wgsl:1:1: only a function"),
        ("/// @task\nfn t() -> u32 { return 1; }", "p.wgsl:2:4: `t` must be a plain function with no result"),
        ("/// @range\nfn t(x: f32) {}", "p.wgsl:2:4: the last parameter"),
        ("/// @task\nfn t(b: bool) {}", "`b` is not made of"),
        ("/// @task\nfn t(a: array<u32, 33>) {}", "pass 128 bytes"),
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
        ("override o = 1;\n/// @task\nfn t() {}", "`override`"),
        ("@compute @workgroup_size(1) fn main() {}\n/// @task\nfn t() {}", "`main` is an entry point"),
        ("fn min(a: u32, b: u32) -> u32 { return a; }\n/// @task\nfn t() {}", "p.wgsl:1:4: `min` would hide"),
        ("/// @task\nfn t() { tf_top = 0; }", "p.wgsl:2:10: names that start `tf_`"),
        ("/// @task\nfn t() {}\n/// @sum\nfn s(n: u32) { return; }", "`s` must have an empty body"),
        ("/// @task\nfn t() {}\n/// @max\nfn s(n: f32) {}", "`s` must take one `u32`"),
    ] {
        let message = parse(wgsl).expect_err(wgsl);
        assert!(message.contains(expected), "{wgsl}\n{message}");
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
        assert_eq!(parse(&wgsl).unwrap().task.spawns, bound, "{body}");
    }
}

#[test]
fn the_schedulers_names_are_free_for_a_program_to_use() {
    let wgsl = "struct Entry { top: u32 }\nconst LANES = 3;\n@group(0) @binding(1) var<storage> control: array<u32>;\r\n\
                fn pop(lane: u32) -> Entry { loop { if control[lane] > 0 { break; } } return Entry(LANES); }\r\n\
                /// Not a tag: me@example.\r\n/// @task\r\nfn entry(slot: Entry) { /* } */ spawn_entry(pop(slot.top)); }";
    assert_eq!(parse(wgsl).unwrap().task.name, "entry");
}
