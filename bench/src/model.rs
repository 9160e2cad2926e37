//! The scheduler on the checker's model of a hardware GPU: 32 lanes, and hundreds of work-groups.

use taskfront::gpu::Layer;
use taskfront_check::{Check, Profile};
use taskfront_kernels::fib::Fib;
use taskfront_kernels::uts::{Counts, GpuSearch, Published, Tables, Tree};
use taskfront_kernels::{Error, Problem, Result, uts};
use taskfront_shaders::layout;

fn search(tree: &Tree, workgroups: u32, layer: Layer) -> Result<Profile> {
    let Tables { rules, thresholds, root } = Tables::new(tree, 256)?;
    let check =
        Check::new(GpuSearch::source())?.layer(layer).bind("rules", &rules).bind("thresholds", &thresholds);
    let profile = check.profile("visit", root, workgroups)?;
    let (found, expected) =
        (Counts::of(profile.report.tasks, &profile.report), uts::search_serially(tree, &Default::default())?);
    (found == expected)
        .then_some(profile)
        .ok_or_else(|| Error::WrongAnswer(format!("found {found}, not {expected}")))
}

fn fib(n: u32, workgroups: u32) -> Result<Profile> {
    let (fib, profile) = (Fib::new(n)?, Check::new(Fib::new(n)?.source())?.profile("fib", n, workgroups)?);
    fib.checked(bytemuck::pod_read_unaligned::<u32>(&profile.report.value).into()).map(|_| profile)
}

/// Times are in `unit`s.
fn print_row(name: &str, profile: &Profile, unit: f64) {
    let Profile { report, time, first_work, traffic, .. } = profile;
    let workers = 4 * report.workgroups as usize;
    let busy = |count: usize| {
        first_work.get(count - 1).map_or("never".into(), |&at| format!("{:.0}", at as f64 / unit))
    };
    let sum = |words: &[[u64; 2]], kind: usize| words.iter().map(|word| word[kind]).sum::<u64>();
    let (device, device_slots) = traffic.split_at(layout::DEVICE_SLOT_WORDS as usize);
    let hottest = |words: &[[u64; 2]], kind: usize| words.iter().map(|word| word[kind]).max().unwrap_or(0);
    let per_task = |count: u64| 1e3 * count as f64 / report.tasks as f64;
    println!(
        "  {name:22} {:6.0} {:6.0} {:>5} {:>5} {:6.2} {:6} {:8.2} {:8.3} {:8.2} {:8.3} {:8.2} {:9.0}",
        *time as f64 / unit,
        f64::from(profile.rounds) * report.lane_utilization / workers as f64,
        busy(workers / 2),
        busy(workers),
        report.lane_utilization,
        report.epochs,
        per_task(hottest(device, 0)),
        per_task(hottest(device, 1)),
        per_task(hottest(&device_slots[..workers], 0)),
        per_task(hottest(&device_slots[..workers], 1)),
        per_task(sum(&device_slots[..workers], 1)),
        per_task(sum(traffic, 0)),
    );
}

/// Prints what a round costs, and then a row for each of `trees` and for a Fibonacci number.
pub fn report(workgroups: u32, trees: &[&Published]) -> Result<()> {
    let small = Tree { depth: 8, ..Published::named("T1")?.tree };
    let [once, twice] = [1, 2].map(|granularity| search(&Tree { granularity, ..small }, 1, Layer::Scoped));
    let (once, twice, joins) = (once?, twice?, fib(26, 1)?);
    let [round, with_two, join] =
        [&once, &twice, &joins].map(|profile| profile.operations as f64 / f64::from(profile.rounds));
    let hash = with_two - round;
    println!("A MODEL, not a device. Every answer checked");
    println!(
        "Operations in a round of one work-group: UTS {round:.0}, of which the hash {hash:.0}; fib {join:.0}"
    );
    println!("Work-group memory, in bytes: UTS {}; fib {}", once.shared_bytes, joins.shared_bytes);

    println!(
        "\n{workgroups} work-groups. Times are in hashes, and for fib in rounds. Accesses are for each 1,000 tasks"
    );
    println!(
        "{:38}{:14}{:14}{:18}{:18}all slots all words",
        "", "until busy", "", "hottest word", "hottest device slot"
    );
    println!(
        "  {:22}   time  ideal  half   all  lanes epochs    reads  changes    reads  changes  changes     reads",
        ""
    );
    for Published { name, tree, .. } in trees {
        for layer in [Layer::Scoped, Layer::Portable] {
            print_row(&format!("{name}, {layer}"), &search(tree, workgroups, layer)?, hash);
        }
    }
    print_row("fib(30), scoped", &fib(30, workgroups)?, join);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_spreads_to_every_worker_of_the_model() {
        let profile =
            search(&Tree { depth: 8, ..Published::named("T1").unwrap().tree }, 8, Layer::Scoped).unwrap();
        assert!(
            profile.first_work.len() == 32 && profile.operations > 16 * profile.time / 2,
            "{}",
            profile.time
        );
    }
}
