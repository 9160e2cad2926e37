//! UTS on each hash path, beside that path's ceiling, rayon, one thread and the serial search.

use std::time::Duration;

use taskfront::cpu::Executor;
use taskfront::{RunOptions, Runtime};
use taskfront_kernels::uts::{Counts, CpuCeiling, CpuSearch, GpuSearch, HashPath, Published, Search};
use taskfront_kernels::{Problem, Result};

use super::timed;
use crate::contest;
use crate::contest::Entrant;
use crate::rivals::{rayon, serial};

/// Prints a table for each of `trees`, spending about `allowed` on each.
pub fn report(threads: u32, trees: &[&Published], allowed: Duration) -> Result<()> {
    let (executor, alone) =
        (&Executor::builder().threads(threads).build()?, &Executor::builder().threads(1).build()?);
    let (pool, options) = (rayon::pool(threads), &RunOptions::default());
    let paths: Vec<_> = HashPath::ALL.into_iter().filter(|path| path.is_available()).collect();
    let program = Runtime::new().cpu(executor).compile(GpuSearch::source())?;
    for &&Published { name, ref tree, counts } in trees {
        let search = |path, executor| {
            move || timed(counts.nodes, counts, || Ok(CpuSearch::new(tree, path)?.run(executor, options)?.0))
        };
        let rules = CpuSearch::new(tree, HashPath::Single)?;
        let root = (bytemuck::cast::<_, [u32; 5]>(tree.root_state()).map(u32::from_be), 0);
        // On the pool for the sake of its stack.
        let serially = || {
            let mut found = Counts::default();
            pool.install(|| serial::uts(&rules, root, &mut found));
            Ok(found)
        };
        let mut entrants = vec![
            Entrant::new("rayon", || {
                timed(counts.nodes, counts, || Ok(pool.install(|| rayon::uts(&rules, root))))
            }),
            Entrant::new("serial", || timed(counts.nodes, counts, serially)),
            Entrant::new(format!("{}, one thread", paths[0]), search(paths[0], alone)),
        ];
        for &path in &paths {
            entrants.push(Entrant::new(path.to_string(), search(path, executor)));
            entrants.push(Entrant::new("its ceiling", move || CpuCeiling::new(threads, path)?.run()));
        }
        let in_wgsl = || Ok(Search { tree: *tree, path: None }.run(&program, options)?.value);
        entrants.push(Entrant::new("WGSL", move || timed(counts.nodes, counts, in_wgsl)));
        let turns = contest::hold(&mut entrants, allowed)?;
        contest::report_failures(&entrants)?;

        println!("\n{name} on {threads} threads: medians of {turns} turns; every answer checked");
        println!("  {:20} M nodes/s  /rayon /serial  /ceiling", "");
        let ratio = |a: &Entrant, b: &Entrant| a.rates().over(&b.rates()).median();
        let row = |entrant: &Entrant| {
            let [over_rayon, over_serial] = [0, 1].map(|rival| ratio(entrant, &entrants[rival]));
            format!(
                "  {:20} {:9.1} {over_rayon:7.2} {over_serial:7.2}",
                entrant.name,
                entrant.rates().median() / 1e6
            )
        };
        entrants[..3].iter().for_each(|entrant| println!("{}", row(entrant)));
        for [path, ceiling] in entrants[3..].as_chunks().0 {
            println!("{} {:9.2}", row(path), ratio(path, ceiling));
        }
        let wgsl = &entrants[entrants.len() - 1];
        println!("{}\n  WGSL over {}: {:.2}", row(wgsl), paths[0], ratio(wgsl, &entrants[3]));
        println!("  {threads} threads over one: {:.2}", ratio(&entrants[3], &entrants[2]));

        // The slow contestants leave time for few turns, so the default path has more with its ceiling alone.
        let turns = contest::hold(&mut entrants[3..5], allowed / 2)?;
        contest::report_failures(&entrants)?;
        println!(
            "  {} over its ceiling, in {turns} more turns: {:.2}",
            paths[0],
            ratio(&entrants[3], &entrants[4])
        );
    }
    Ok(())
}
