//! Finds how far a function must be integrated to reach a given area, by Newton's method as a graph: a task tree on the
//! GPU integrates, a codelet on the CPU moves the limit, and a loop goes round until the area is right.

use taskfront::cpu::Executor;
use taskfront::gpu::Gpu;
use taskfront::graph::{Builder, Machine};
use taskfront::{Runtime, include_wgsl};

const AREA: f64 = 1.5;

fn main() -> taskfront::Result<()> {
    let gpu = Gpu::new()?;
    let integrate =
        Runtime::new().gpu(&gpu).compile(include_wgsl!("newton.wgsl"))?.task::<(), ()>("start")?;
    let machine = Machine::builder().gpu(&gpu).build();
    let limit = machine.buffer("limit", &[1.0_f32])?;

    let (mut graph, shortfall) = Builder::<f64>::on(&machine);
    let converged = graph.repeat_while(
        "not there yet",
        shortfall,
        |shortfall| shortfall.abs() > 1e-5,
        |graph, trip| {
            let area = graph
                .on_tiles("integrate", trip, limit.read())
                .task_tree(
                    |_, tiles| integrate.run(()).bind("limit", &tiles[0]),
                    |report| report.float_reduction("integral"),
                )
                .add();
            let improve = |area: Option<f64>, limit: &mut [f32]| {
                let (x, shortfall) = (f64::from(limit[0]), AREA - area.expect("the program sums it"));
                println!("the area up to {x:.4} is short by {shortfall:.1e}");
                limit[0] = (x + shortfall * (1.0 + x * x)) as f32;
                shortfall
            };
            graph.on_tiles("improve", area, limit.update()).cpu(improve).add()
        },
    );
    graph.build(converged)?.run(&Executor::new()?, AREA).wait()?;

    let found = f64::from(limit.to_vec()?[0]);
    println!("{found:.4}, against {:.4}", AREA.tan());
    assert!((found - AREA.tan()).abs() < 1e-3);
    Ok(())
}

#[test]
fn it_converges_to_the_closed_form() -> taskfront::Result<()> {
    main()
}
