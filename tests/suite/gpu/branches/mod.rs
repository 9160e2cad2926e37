//! Programs with more branches than lavapipe can nest, against a twin that shares no code with the compiler.

mod program;

use taskfront::Source;
use taskfront::gpu::Dispatch;
use taskfront::graph::{Builder, Machine};

use self::program::{Program, SHAPES, Shape};
use crate::support::{GPU, executor, is_full_size, variants};

const INPUTS: u32 = 320;

fn expected(program: &Program) -> Vec<u32> {
    (0..INPUTS).map(|n| program.evaluate(n)).collect()
}

#[test]
fn seeded_programs_of_up_to_300_branches_match_their_twin() {
    let (forms, mut random) = (variants(GPU.adapter()), fastrand::Rng::with_seed(1));
    for round in 0..if is_full_size() { 8 } else { 1 } {
        for (number, shape) in SHAPES.into_iter().enumerate() {
            let (branches, seed) =
                (if (round + number) % 2 == 0 { 300 } else { random.u32(60..300) }, random.u64(..));
            let program = Program::new(shape, branches, seed);
            // An output, since a result would make the portable layer slow to compile.
            let task =
                "/// @emit\nfn found(n: u32, value: u32) {}\n/// @range\nfn t(n: u32) { found(n, root(n)); }";
            let source = Source::new("branches.wgsl", program.wgsl() + task);
            let compiled = GPU.compile_with(source, forms[(round + number * 2) % forms.len()]).unwrap();
            let report = compiled.task::<(), ()>("t").unwrap().run_range((), INPUTS).wait().unwrap();
            let mut found = report.output::<[u32; 2]>("found").unwrap();
            found.sort_unstable();
            let found = Vec::from_iter(found.into_iter().map(|[_, value]| value));
            assert!(found == expected(&program), "{shape:?} with {branches} branches, from seed {seed}");
        }
    }
}

#[test]
fn a_plain_kernel_is_shaped_too() -> taskfront::Result<()> {
    let program = Program::new(Shape::Guards, 120, 7);
    let main = "@group(0) @binding(0) var<storage, read_write> tile: array<u32>;
        var<workgroup> shared_values: array<u32, 8>;
        @compute @workgroup_size(8)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            shared_values[7 - id.x % 8] = root(id.x / 8 * 8 + 7 - id.x % 8);
            workgroupBarrier();
            tile[id.x] = shared_values[id.x % 8];
        }";
    let kernel = GPU.kernel(Source::new("kernel.wgsl", program.wgsl() + main))?;
    let machine = Machine::builder().gpu(&*GPU).build();
    let values = machine.buffer("values", &[0_u32; INPUTS as usize])?;
    let (mut graph, start) = Builder::<()>::on(&machine);
    let launch = |()| Dispatch::new([INPUTS / 8, 1, 1]);
    let done = graph.on_tiles("fill", start, values.write()).dispatch(&kernel, launch).add();
    graph.build(done)?.run(&executor(1), ()).wait()?;
    assert!(values.to_vec()? == expected(&program));
    Ok(())
}

#[test]
fn only_loops_can_be_nested_too_deeply_and_only_on_lavapipe() {
    let nested = |depth: usize| {
        let (open, close) = ("for (var i = 0u; i < n; i++) {\n".repeat(depth), "}".repeat(depth));
        let wgsl = format!(
            "/// @task\nfn t(n: u32) -> u32 {{ var sum = 0u;\n{open} sum += 5; {close} return sum; }}"
        );
        GPU.compile(Source::new("loops.wgsl", wgsl))?.task::<u32, u32>("t")?.run(1).wait()
    };
    assert_eq!(nested(30).unwrap().value, 5);
    match nested(66) {
        Err(error) if GPU.adapter().driver().contains("llvmpipe") => {
            assert!(error.to_string().starts_with("loops.wgsl:3: more than 64 loops"), "{error}");
        }
        other => assert_eq!(other.unwrap().value, 5),
    }
}
