//! The scheduler's parameters, each varied alone around its default.

use std::time::Duration;

use taskfront::RunOptions;
use taskfront::gpu::{CompileOptions, Gpu};
use taskfront::internals::Tuning;
use taskfront_kernels::uts::{GpuSearch, Published, Tree};
use taskfront_kernels::{Error, Result};

use crate::contest;
use crate::contest::Entrant;

/// A setting counts as better than the default only if it is this much faster in every turn.
const WORTH_CHANGING: f64 = 1.03;

/// Prints each setting's speed over the default's on each of `trees`, spending about `allowed` on each.
pub fn report(gpu: &Gpu, trees: &[&Published], allowed: Duration) -> Result<()> {
    let compile =
        |subgroups| GpuSearch::new(gpu, CompileOptions::default().subgroups_per_workgroup(subgroups));
    let (default, regrouped) = (compile(4), [2, 8].map(|subgroups| (subgroups, compile(subgroups))));
    let options = RunOptions::default().timeout(allowed / 4);
    let search = default.as_ref().map_err(Error::clone)?;
    let (tuning, resident) =
        (search.program().gpus()[0].tuning(), search.run(&Tree::default(), &options)?.1.workgroups);
    println!(
        "\nDefaults: {}, 4 to a work-group, {resident} work-groups, {tuning:?}",
        search.program().gpus()[0].variant()
    );

    let mut result = Ok(());
    for tree in trees {
        let mut entrants = vec![Entrant::search("default", &default, tree, options.clone())];
        for workgroups in
            [resident / 8, resident / 4, resident / 2, resident * 2].into_iter().filter(|&n| n > 0)
        {
            let options = options.clone().workgroups(workgroups);
            entrants.push(Entrant::search(format!("workgroups = {workgroups}"), &default, tree, options));
        }
        for (subgroups, search) in &regrouped {
            entrants.push(Entrant::search(
                format!("subgroups_per_workgroup = {subgroups}"),
                search,
                tree,
                options.clone(),
            ));
        }
        for (name, tuning) in retunings(tuning) {
            entrants.push(Entrant::search(name, &default, tree, options.clone().tuning(tuning)));
        }
        let turns = contest::hold(&mut entrants, allowed)?;

        let baseline = entrants[0].rates();
        println!(
            "\n{}: speed over the default's {:.1} M nodes/s, in {turns} turns",
            tree.name,
            baseline.median() / 1e6
        );
        for entrant in entrants[1..].iter().filter(|entrant| entrant.error.is_none()) {
            let ratio = entrant.rates().over(&baseline);
            let verdict = if turns > 2 && ratio.min() > WORTH_CHANGING { "  <- better" } else { "" };
            println!(
                "  {:28} {:.2} ({:.2} to {:.2}){verdict}",
                entrant.name,
                ratio.median(),
                ratio.min(),
                ratio.max()
            );
        }
        result = result.and(contest::report_failures(&entrants));
    }
    result
}

/// A quarter of each default, and four times it, as far as each can go.
fn retunings(default: Tuning) -> Vec<(String, Tuning)> {
    type Field = fn(&mut Tuning) -> &mut u32;
    let fields: [(&str, Field, u32); 5] = [
        ("shortest_step", |tuning| &mut tuning.shortest_step, default.longest_step),
        ("longest_step", |tuning| &mut tuning.longest_step, 4096),
        ("popped_fronts", |tuning| &mut tuning.popped_fronts, 8),
        ("kept_fronts", |tuning| &mut tuning.kept_fronts, 1024),
        ("longest_pause", |tuning| &mut tuning.longest_pause, 1024),
    ];
    let mut tunings = Vec::new();
    for (name, field, most) in fields {
        let mut tuning = default;
        let usual = *field(&mut tuning);
        for value in [usual.div_ceil(4), (4 * usual).min(most)].into_iter().filter(|&value| value != usual) {
            *field(&mut tuning) = value;
            tunings.push((format!("{name} = {value}"), tuning));
        }
    }
    for epoch in [default.epoch / 4, default.epoch * 4] {
        let mut tuning = default;
        tuning.epoch = epoch;
        tunings.push((format!("epoch = {epoch:?}"), tuning));
    }
    tunings
}
