//! The examples in the API's documentation.

#[test]
fn fib_on_a_gpu() -> Result<(), taskfront::Error> {
    use taskfront::{Gpu, Source};

    let wgsl = "
        /// @task
        fn fib(n: u32) -> u32 {
            if n < 2 { return n; }
            return join_add(fork_fib(n - 1), fork_fib(n - 2));
        }

        /// @task
        fn add(a: u32, b: u32) -> u32 { return a + b; }";
    let program = Gpu::new()?.compile(Source::new("fib.wgsl", wgsl))?;
    assert_eq!(program.task::<u32, u32>("fib")?.run(20).wait()?.value, 6765);
    Ok(())
}

#[test]
fn a_race_in_tasks() -> Result<(), taskfront::Error> {
    use taskfront::Source;
    use taskfront_check::{Check, Verdict};

    let wgsl = "
        @group(0) @binding(0) var<storage, read_write> cells: array<u32>;

        /// @range
        fn fill(value: u32, index: u32) {
            cells[index / 2] = value;
        }";
    let check = Check::new(Source::new("fill.wgsl", wgsl))?.bind("cells", &[0_u32; 50]);
    let findings = check.run_range("fill", 7_u32, 100)?;
    assert_eq!(findings.verdict(), Verdict::Race);
    assert!(findings.to_string().contains("fill.wgsl:6"));
    Ok(())
}

#[test]
fn a_race_in_a_litmus_test() -> Result<(), taskfront_check::litmus::Error> {
    use taskfront_check::{Model, litmus::Test};

    let test = Test::parse(
        "OPENCL message
        { }
        P0@wg 0, dev 0 (global int* data, global atomic_int* flag) {
            *data = 1;
            atomic_store_explicit(flag, 1, memory_order_release, memory_scope_work_group);
        }
        P1@wg 1, dev 0 (global int* data, global atomic_int* flag) {
            while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_work_group)) {}
            int seen = *data;
        }
        exists (1:seen=0)",
    )?;
    assert!(test.race(Model::Drf)?.is_none() && test.race(Model::Indirect)?.is_some());
    Ok(())
}

#[test]
fn a_threaded_procedure() -> Result<(), taskfront::Error> {
    use taskfront::cpu::{End, Executor, Frame};

    fn fib(frame: Frame<u64>, n: u64) -> End {
        if n < 2 {
            return frame.finish(n);
        }
        frame.join(move |f| fib(f, n - 1), move |f| fib(f, n - 2), |f, a, b| f.finish(a + b))
    }

    assert_eq!(Executor::new()?.invoke(|frame| fib(frame, 20)).wait()?.value, 6765);
    Ok(())
}

#[test]
fn a_procedure_that_borrows() -> Result<(), taskfront::Error> {
    use taskfront::cpu::{End, Executor, Frame};

    fn sum<'env>(frame: Frame<'_, 'env, u64>, numbers: &'env [u64]) -> End {
        if numbers.len() < 1000 {
            return frame.finish(numbers.iter().sum());
        }
        let (left, right) = numbers.split_at(numbers.len() / 2);
        frame.join(|frame| sum(frame, left), |frame| sum(frame, right), |frame, a, b| frame.finish(a + b))
    }

    let numbers: Vec<u64> = (1..=100_000).collect();
    assert_eq!(Executor::new()?.invoke(|frame| sum(frame, &numbers)).wait()?.value, 5_000_050_000);
    Ok(())
}

#[test]
fn a_task_tree() -> Result<(), taskfront::Error> {
    use taskfront::cpu::{Executor, Spawner, TaskTree};

    struct Fib;

    impl TaskTree for Fib {
        type Arguments = u32;
        type Value = u64;

        fn task(&self, n: u32, _: u32, spawner: &mut Spawner<Self>) {
            if n < 2 { spawner.finish(n.into()) } else { spawner.join(n, &[n - 1, n - 2]) }
        }

        fn resume(&self, _: u32, values: &[u64], spawner: &mut Spawner<Self>) {
            spawner.finish(values[0] + values[1]);
        }
    }

    assert_eq!(Executor::new()?.tree(&Fib).run(20).wait()?.value, 6765);
    Ok(())
}

#[test]
fn a_recorded_run() -> Result<(), taskfront::Error> {
    use taskfront::{Gpu, Source};
    let wgsl = "
        /// @emit
        fn square(value: u32) {}

        /// @range
        fn visit(i: u32) { square(i * i); }";
    let gpu = Gpu::new()?;
    let program = gpu.compile(Source::new("squares.wgsl", wgsl))?;
    let (squares, count) = (gpu.zeroed_buffer(400)?, gpu.zeroed_buffer(4)?);
    let mut recorder = program.recorder()?;
    recorder.emit_to("square", &squares, count.slice(..))?;

    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let receipt = recorder.record(&mut encoder, program.task::<(), ()>("visit")?.run_range((), 90), 2)?;
    gpu.queue().submit([encoder.finish()]);

    assert_eq!(receipt.wait()?.tasks, 90);
    assert_eq!(gpu.read::<u32>(&count)?, [90]);
    Ok(())
}

#[test]
fn a_graph_with_a_loop() -> Result<(), taskfront::Error> {
    use taskfront::{cpu::Executor, graph::Builder};

    // The steps that a number takes to reach 1 under the Collatz rule.
    let (mut graph, number) = Builder::<u64>::new();
    let start = graph.codelet("start", number, |n| (n, 0));
    let end = graph.repeat_while(
        "above 1",
        start,
        |&(n, _)| n > 1,
        |graph, state| {
            let is_even = graph.codelet("even", &state, |(n, _)| n % 2 == 0);
            let (even, odd) = graph.split("parity", &is_even, state);
            let halved = graph.codelet("halve", even, |(n, steps)| (n / 2, steps + 1));
            let tripled = graph.codelet("triple", odd, |(n, steps)| (3 * n + 1, steps + 1));
            graph.merge("parity", is_even, halved, tripled)
        },
    );
    let steps = graph.codelet("steps", end, |(_, steps)| steps);
    let mut graph = graph.build(steps)?;

    let (executor, mut all) = (Executor::new()?, Vec::new());
    assert_eq!(graph.run(&executor, 27).wait()?.value, 111);
    graph.stream(&executor, 1..=6, |steps| all.push(steps)).wait()?;
    assert_eq!(all, [0, 1, 7, 2, 5, 8]);
    Ok(())
}

#[test]
fn tile_codelets() -> Result<(), taskfront::Error> {
    use taskfront::{
        Dispatch, Gpu, Source,
        cpu::Executor,
        graph::{Builder, Machine},
    };

    let gpu = Gpu::new()?;
    let wgsl = "
        @group(0) @binding(0) var<storage, read_write> tile: array<u32>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { tile[i] *= 2; }";
    let double = gpu.kernel(Source::new("double.wgsl", wgsl))?;
    let machine = Machine::builder().gpu(&gpu).build();
    let numbers = machine.buffer("numbers", &[1_u32, 2, 3, 4, 5, 6])?;

    let (mut graph, start) = Builder::<()>::on(&machine);
    for tile in [numbers.tile(..4), numbers.tile(2..)] {
        graph
            .on_tiles("double", &start, tile.update())
            .cpu(|(), tile| tile.iter_mut().for_each(|number| *number *= 2))
            .dispatch(&double, |()| Dispatch::new([1, 1, 1]))
            .add();
    }
    let sum = graph.on_tiles("sum", start, numbers.read()).cpu(|(), all| all.iter().sum::<u32>()).add();
    assert_eq!(graph.build(sum)?.run(&Executor::new()?, ()).wait()?.value, 56);
    assert_eq!(numbers.to_vec()?, [2, 4, 12, 16, 10, 12]);
    Ok(())
}

#[test]
fn a_team() -> Result<(), taskfront::Error> {
    use taskfront::{
        CompileOptions, Gpu, Source,
        cpu::{Executor, Reduction, Spawner, TaskTree},
        team::Team,
    };

    let wgsl = "
        /// @sum
        fn leaves(count: u32) {}

        /// @range
        fn visit(depth: u32, index: u32) {
            if depth == 0 { leaves(1); } else { spawn_visit(depth - 1, index + 2); }
        }";

    struct Visit;

    impl TaskTree for Visit {
        type Arguments = u32;
        type Value = ();
        const REDUCTIONS: &[Reduction] = &[Reduction::Sum("leaves")];

        fn task(&self, depth: u32, index: u32, spawner: &mut Spawner<Self>) {
            if depth == 0 { spawner.reduce("leaves", 1) } else { spawner.spawn_range(depth - 1, index + 2) }
        }
    }

    let (gpu, executor) = (Gpu::new()?, Executor::new()?);
    let team =
        Team::new(Source::new("visit.wgsl", wgsl))?.gpu(&gpu, CompileOptions::default())?.cpu(&executor);
    let report = team.task::<u32, ()>("visit")?.run(12).cpu_form(&Visit).wait()?;
    assert_eq!(report.reduction("leaves"), Some(742_900));
    Ok(())
}
