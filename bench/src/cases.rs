//! Users' programs, as their users wrote them, with their inputs.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use taskfront::run::BorrowingRun;
use taskfront::{Program, RunOptions, Source, include_wgsl};
use taskfront_kernels::fib::Fib;
use taskfront_kernels::graphs::Graph;
use taskfront_kernels::nqueens::Queens;
use taskfront_kernels::{Problem, Result};

use crate::rivals::serial;

/// The words of an answer, and the time that it took.
pub type Answer = (Vec<u32>, Duration);

pub struct Case {
    /// Also the name of its form in C.
    pub name: &'static str,
    pub source: Source,
    pub input: Vec<u32>,
    pub run: fn(&Program, &[u32]) -> Result<Answer>,
    pub in_rust: Option<fn(u32) -> u64>,
    /// Whether two answers agree. C or a GPU may fuse a product and a sum, and so round in another way.
    pub agree: fn(&[u32], &[u32]) -> bool,
}

/// Each case has a form in C. That of cliques needs a `graph`, and the queens are on a `board` of this side.
pub fn all(graph: Option<&Graph>, board: u32) -> Result<Vec<Case>> {
    let case =
        |name, source, input, run| Case { name, source, input, run, in_rust: None, agree: |a, b| a == b };
    let mut cases = vec![
        Case {
            in_rust: Some(|n| serial::queens(!0 << n, 0, 0)),
            ..case("queens", Queens::new(board)?.source(), vec![board], queens)
        },
        Case { in_rust: Some(serial::fib), ..case("fib", Fib::new(35)?.source(), vec![35], fib) },
        Case {
            agree: |a, b| nearly_all(a, b, |a, b| a == b),
            ..case("mandelbrot", include_wgsl!("../../examples/programs/mandelbrot.wgsl"), vec![], mandelbrot)
        },
        Case {
            agree: |a, b| nearly_all(a, b, |a, b| (f32::from_bits(a) - f32::from_bits(b)).abs() < 1e-4),
            ..case(
                "barnes_hut",
                include_wgsl!("../../examples/programs/barnes_hut.wgsl"),
                bodies(100_000),
                barnes_hut,
            )
        },
        case(
            "sudoku",
            include_wgsl!("../../examples/programs/sudoku.wgsl"),
            bytemuck::pod_collect_to_vec(include_bytes!("../../examples/programs/sudoku.bin")),
            sudoku,
        ),
        Case {
            agree: |a, b| a[0] == b[0],
            ..case(
                "connect4",
                include_wgsl!("../../examples/programs/connect4.wgsl"),
                position("5455174361263362"),
                connect4,
            )
        },
    ];
    let source = include_wgsl!("../../examples/programs/clique.wgsl").with_override("K", 5);
    cases.extend(graph.map(|graph| case("clique", source, rows(graph), clique)));
    Ok(cases)
}

/// The stones of the side to move and those of both, after these `moves` of Connect Four.
fn position(moves: &str) -> Vec<u32> {
    let play = |[me, all]: [u64; 2], column: u8| [me ^ all, all | (all + (1 << (7 * (column - b'1'))))];
    bytemuck::pod_collect_to_vec(&moves.bytes().fold([0; 2], play))
}

/// Whether 99 words in 100 are `close`.
fn nearly_all(a: &[u32], b: &[u32], close: fn(u32, u32) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).filter(|&(&a, &b)| !close(a, b)).count() < a.len() / 100
}

/// Points of equal mass, from a normal distribution.
fn bodies(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut normal =
        || (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (std::f32::consts::TAU * random.f32()).cos();
    (0..count).flat_map(|_| [normal(), normal(), normal(), 1.0 / count as f32]).map(f32::to_bits).collect()
}

/// The count of vertices, the offsets and the targets of a `graph`.
fn rows(graph: &Graph) -> Vec<u32> {
    [&[graph.vertices()], graph.offsets(), graph.targets()].concat()
}

/// Zeroed memory, whose pages have been touched.
fn cells(words: usize) -> Vec<AtomicU32> {
    let cells = Vec::from_iter((0..words).map(|_| AtomicU32::new(1)));
    cells.iter().for_each(|cell| cell.store(0, Relaxed));
    cells
}

/// Times a `run`, whose answer is its first reduction or else what it leaves in `cells`.
fn timed<T>(run: BorrowingRun<T>, reduction: &str, cells: &[AtomicU32]) -> Result<Answer> {
    let started = Instant::now();
    let (report, elapsed) = (run.wait()?, started.elapsed());
    let total = report.reduction(reduction).map(|total| total as u32);
    Ok((total.into_iter().chain(cells.iter().map(|cell| cell.load(Relaxed))).collect(), elapsed))
}

fn queens(program: &Program, input: &[u32]) -> Result<Answer> {
    let (attacked, choices) = Queens::new(input[0])?.roots();
    timed(program.task::<_, ()>("place")?.run_range(attacked, choices), "solutions", &[])
}

fn fib(program: &Program, input: &[u32]) -> Result<Answer> {
    let (run, started) = (program.task::<u32, u32>("fib")?.run(input[0]), Instant::now());
    Ok((vec![run.wait()?.value], started.elapsed()))
}

fn mandelbrot(program: &Program, _: &[u32]) -> Result<Answer> {
    let (image, options) = (cells(1 << 20), RunOptions::default().fuel(2_000_000));
    let run = program.call_range("quarter", &[("parent", [0, 0].into()), ("side", 512.into())], 4);
    timed(run.bind_writable("image", &image).options(&options), "", &image)
}

fn clique(program: &Program, input: &[u32]) -> Result<Answer> {
    let (offsets, targets) = input[1..].split_at(input[0] as usize + 1);
    let run = program.task::<(), ()>("start")?.run_range((), input[0]);
    timed(run.bind_data("offsets", offsets).bind_data("targets", targets), "cliques", &[])
}

fn barnes_hut(program: &Program, bodies: &[u32]) -> Result<Answer> {
    let [order, forces] = [bodies.len() / 4, bodies.len()].map(cells);
    let run = program
        .task::<f32, ()>("start")?
        .run(8.0)
        .bind_data("bodies", bytemuck::cast_slice::<_, f32>(bodies));
    timed(run.bind_writable("order", &order).bind_writable("acc", &forces), "", &forces)
}

fn sudoku(program: &Program, puzzle: &[u32]) -> Result<Answer> {
    timed(program.task::<(), ()>("start")?.run(()).bind_data("puzzle", puzzle), "solutions", &[])
}

/// The score, and the nodes that were visited, which vary.
fn connect4(program: &Program, position: &[u32]) -> Result<Answer> {
    let table = cells(2 << 20);
    let run = program
        .task::<[u64; 2], i32>("solve")?
        .run(bytemuck::pod_read_unaligned(bytemuck::cast_slice(position)));
    let (run, started) = (run.bind_writable("table", &table), Instant::now());
    let (report, elapsed) = (run.wait()?, started.elapsed());
    Ok((vec![report.value.cast_unsigned(), report.reduction("nodes").unwrap_or_default() as u32], elapsed))
}
