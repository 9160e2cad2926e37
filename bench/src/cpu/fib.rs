//! fib(35) with no cut-off: the cost of a fork and a join.

use std::hint::black_box;
use std::time::Duration;

use taskfront::cpu::{End, Executor, Frame, Spawner, TaskTree};
use taskfront::{RunOptions, Runtime};
use taskfront_kernels::fib::Fib;
use taskfront_kernels::{Problem, Result};

use super::timed;
use crate::contest;
use crate::contest::Entrant;
use crate::rivals::{chili, rayon, serial};

const N: u32 = 35;
const ANSWER: u64 = 9_227_465;
const JOINS: u64 = 14_930_351;

struct Calls;

impl TaskTree for Calls {
    type Arguments = u32;
    type Value = u64;

    #[inline]
    fn task(&self, n: u32, _: u32, spawner: &mut Spawner<Self>) {
        if n < 2 { spawner.finish(n.into()) } else { spawner.join(n, &[n - 1, n - 2]) }
    }

    #[inline]
    fn resume(&self, _: u32, values: &[u64], spawner: &mut Spawner<Self>) {
        spawner.finish(values[0] + values[1]);
    }
}

fn procedure(frame: Frame<u64>, n: u32) -> End {
    if n < 2 {
        return frame.finish(n.into());
    }
    frame.join(move |f| procedure(f, n - 1), move |f| procedure(f, n - 2), |f, a, b| f.finish(a + b))
}

/// Prints a table, spending about `allowed`.
pub fn report(threads: u32, allowed: Duration) -> Result<()> {
    let (executor, options) = (Executor::builder().threads(threads).build()?, RunOptions::default());
    let (rayon_pool, chili_pool) = (rayon::pool(threads), chili::pool(threads));
    let program = Runtime::new().cpu(&executor).compile(Fib::new(N)?.source())?;
    let runs: [(_, &dyn Fn(u32) -> Result<u64>); 6] = [
        ("rayon::join", &|n| Ok(rayon_pool.install(|| rayon::fib(n)))),
        ("task tree", &|n| Ok(executor.tree(&Calls).run(n).wait()?.value)),
        ("threaded procedures", &|n| Ok(executor.invoke(|frame| procedure(frame, n)).wait()?.value)),
        ("chili", &|n| Ok(chili::fib(&mut chili_pool.scope(), n))),
        ("serial", &|n| Ok(serial::fib(n))),
        ("WGSL", &|n| Ok(Fib::new(n)?.run(&program, &options)?.value)),
    ];
    let mut entrants =
        runs.map(|(name, run)| Entrant::new(name, move || timed(JOINS, ANSWER, || run(black_box(N)))));
    let turns = contest::hold(&mut entrants, allowed)?;
    contest::report_failures(&entrants)?;

    println!("\nfib({N}) on {threads} threads: medians of {turns} turns; every answer checked");
    println!("  {:20}      ms  /rayon /serial", "");
    for entrant in &entrants {
        let (rates, rayon) = (entrant.rates(), entrants[0].rates());
        println!(
            "  {:20} {:7.1} {:7.2} {:7.2}",
            entrant.name,
            1e3 * JOINS as f64 / rates.median(),
            rates.over(&rayon).median(),
            rates.over(&entrants[4].rates()).median()
        );
    }
    Ok(())
}
