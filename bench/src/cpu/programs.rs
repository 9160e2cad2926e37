//! Users' WGSL on the CPU, beside plain serial C and Rust of the same algorithms.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use taskfront::cpu::{Executor, Path};
use taskfront::{Program, Runtime, Source};
use taskfront_kernels::graphs::Graph;
use taskfront_measure::Timing;

use super::timed;
use crate::cases::{Answer, Case};
use crate::contest::Entrant;
use crate::rivals::c;
use crate::{cases, contest};

const CHAIN: u32 = 1_000_000;
const CHAINS: &str = "
    /// @task
    fn spawns(left: u32) { if left > 0 { spawn_spawns(left - 1); } }
    /// @task
    fn joins(left: u32) -> u32 { if left == 0 { return 0; } return join_count(fork_joins(left - 1)); }
    /// @task
    fn count(below: u32) -> u32 { return below + 1; }";

/// What to measure.
pub struct Choice<'a> {
    /// The threads that the programs have. Each is also timed on one.
    pub threads: u32,
    /// The code that runs them, if not the quickest.
    pub path: Option<Path>,
    /// The names of the programs. With none, all are measured.
    pub names: &'a [String],
    /// The undirected graph whose cliques are counted. With none, that program is left out.
    pub graph: Option<&'a Graph>,
}

/// Prints a row for each program, spending about `allowed` on each.
pub fn report(choice: &Choice, allowed: Duration) -> Result<(), Box<dyn Error>> {
    let on = |threads| {
        Executor::builder().threads(threads).build().map(|all| Runtime::new().cpu(&all).cpu_path(choice.path))
    };
    let (runtimes, in_c) = ([on(choice.threads)?, on(1)?], c::Serial::compile()?);
    let is_chosen = |name: &str| choice.names.is_empty() || choice.names.iter().any(|chosen| chosen == name);
    let path = choice.path.unwrap_or_else(Path::best);
    println!("\n{path} code on {} threads: medians in ms; every answer checked", choice.threads);
    println!("  {:12} turns compile    WGSL 1 thread       C    Rust /serial /1 thread", "");
    for case in cases::all(choice.graph, 14)?.iter().filter(|case| is_chosen(case.name)) {
        row(case, &runtimes, &in_c, allowed)?;
    }
    if is_chosen("chain") {
        chains(&runtimes[0], allowed)?;
    }
    Ok(())
}

/// The program, and the time from its source to its code.
fn compile(runtime: &Runtime, source: Source) -> taskfront::Result<(Program, Duration)> {
    let (started, program) = (Instant::now(), runtime.compile(source)?);
    program.cpu_path()?;
    Ok((program, started.elapsed()))
}

fn row(
    case: &Case,
    [all, one]: &[Runtime; 2],
    in_c: &c::Serial,
    allowed: Duration,
) -> Result<(), Box<dyn Error>> {
    let ((all_threads, compiling), (one, _)) =
        (compile(all, case.source.clone())?, compile(one, case.source.clone())?);
    let (expected, _) = in_c.run(case.name, &case.input)?;
    let checked = |(answer, elapsed): Answer| match (case.agree)(&answer, &expected) {
        true => Ok(Timing { work: 1, elapsed, device_time: None }),
        false => {
            Err(taskfront_kernels::Error::WrongAnswer(format!("{} differs from its form in C", case.name)))
        }
    };
    let failed = |error: std::io::Error| taskfront_kernels::Error::WrongAnswer(error.to_string());
    let mut entrants = vec![
        Entrant::new("WGSL", || checked((case.run)(&all_threads, &case.input)?)),
        Entrant::new("one thread", || checked((case.run)(&one, &case.input)?)),
        Entrant::new("C", || checked(in_c.run(case.name, &case.input).map_err(failed)?)),
    ];
    let (size, answer) = (|| black_box(case.input[0]), u64::from(expected[0]));
    entrants
        .extend(case.in_rust.map(|run| Entrant::new("Rust", move || timed(1, answer, || Ok(run(size()))))));
    let turns = contest::hold(&mut entrants, allowed)?;
    contest::report_failures(&entrants)?;

    let over = |rival: &Entrant| entrants[0].rates().over(&rival.rates()).median();
    let time = |entrant: &Entrant| format!("{:.1}", 1e3 / entrant.rates().median());
    let [all, one, c, rust] = [0, 1, 2, 3].map(|place| entrants.get(place).map(time).unwrap_or_default());
    let (name, compiling, over_serial) =
        (case.name, 1e3 * compiling.as_secs_f64(), entrants[2..].iter().map(over).fold(f64::MAX, f64::min));
    println!(
        "  {name:12} {turns:5} {compiling:7.1} {all:>7} {one:>8} {c:>7} {rust:>7} {over_serial:7.2} {:9.2}",
        over(&entrants[1])
    );
    if case.name == "connect4" {
        let (nodes, serial) = ((case.run)(&all_threads, &case.input)?.0[1], expected[1]);
        println!(
            "    it visits {nodes} nodes, which is {:.2} times C's {serial}",
            f64::from(nodes) / f64::from(serial)
        );
    }
    Ok(())
}

/// Prints the time of a task when only one is ever ready.
fn chains(runtime: &Runtime, allowed: Duration) -> taskfront_kernels::Result<()> {
    let (program, _) = compile(runtime, Source::new("chains.wgsl", CHAINS))?;
    let chain = |task: &'static str, tasks: u32| {
        let run = move |program: &Program| Ok(program.call(task, &[("left", CHAIN.into())]).wait()?.tasks);
        let (program, tasks) = (&program, u64::from(tasks));
        Entrant::new(task, move || timed(tasks, tasks, || run(program)))
    };
    let mut entrants = [chain("spawns", CHAIN + 1), chain("joins", 2 * CHAIN + 1)];
    contest::hold(&mut entrants, allowed)?;
    contest::report_failures(&entrants)?;
    for entrant in &entrants {
        println!("  a chain of {}: {:.0} ns a task", entrant.name, 1e9 / entrant.rates().median());
    }
    Ok(())
}
