//! Shows that the checker can fail, and that the scheduler needs its orderings: each is weakened in turn. So is the
//! reach of each plain access to storage.

use std::collections::BTreeSet;

use taskfront::Source;
use taskfront::gpu::{Layer, Policy};
use taskfront::internals::Roots;
use taskfront_kernels::Problem;
use taskfront_kernels::fib::Fib;
use taskfront_kernels::relay::Relay;
use taskfront_shaders::lower::{Code, Op, Space};
use taskfront_shaders::{Order, Reach, Scope, Target, Worker};

use super::device::Kernels;
use super::{Check, Verdict};

const RELAY_TASKS: u32 = 1000;
const SCHEDULES: u32 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Weakening {
    /// A barrier still waits. A fence does nothing, so this removes it too.
    Relaxed,
    Narrower,
    Removed,
    /// A plain access reaches no other lane.
    Private,
    /// It reaches only its sub-group, which matters where a device has no chains.
    SubgroupOnly,
}

/// The statement of the scheduler that `op` comes from, and the ways to weaken it. `None` if it orders nothing.
fn ordering(code: &Code, op: &Op) -> Option<(String, &'static [Weakening])> {
    use Weakening::{Narrower, Private, Relaxed, Removed, SubgroupOnly};
    let (site, ways): (_, &[_]) = match *op {
        Op::Atomic { order: Order::Relaxed, .. } => return None,
        Op::Atomic { address, .. } => (address.site, &[Relaxed, Narrower]),
        Op::Fence { site, .. } => (site, &[Relaxed, Narrower]),
        Op::Barrier { site, scope: Scope::Subgroup, .. } => (site, &[Removed]),
        Op::Barrier { site, .. } => (site, &[Relaxed, Removed]),
        Op::Load { address, .. } | Op::Store { address, .. } => match (address.space, address.reach) {
            (Space::Buffer(1..), Reach::Device) => (address.site, &[Private, SubgroupOnly]),
            (Space::Buffer(1..), Reach::Subgroup) => (address.site, &[Private]),
            _ => return None,
        },
        _ => return None,
    };
    Some((code.sites[site as usize].to_string(), ways))
}

fn weaken(op: &mut Op, way: Weakening) {
    match (way, &mut *op) {
        (Weakening::Relaxed, Op::Atomic { order, .. } | Op::Fence { order, .. }) => *order = Order::Relaxed,
        (Weakening::Narrower, Op::Atomic { scope, .. } | Op::Fence { scope, .. }) => {
            *scope = if *scope == Scope::Device { Scope::Workgroup } else { Scope::Subgroup };
        }
        (Weakening::Relaxed, Op::Barrier { classes, .. }) => *classes = [false; 2],
        (_, Op::Load { address, .. } | Op::Store { address, .. }) => {
            address.reach = if way == Weakening::Private { Reach::Lane } else { Reach::Subgroup };
        }
        _ => *op = Op::Fence { order: Order::Relaxed, scope: Scope::Subgroup, site: 0 },
    }
}

/// Each workload tests the files that the one before it lacks.
type Workload = fn() -> (Check<'static>, Roots);

fn relay() -> (Check<'static>, Roots) {
    let check = Check::new(Relay::source()).unwrap().bind("cells", &[[0_u32; 2]; RELAY_TASKS as usize]);
    let roots = check.roots("relay", Relay::root(RELAY_TASKS), None).unwrap();
    (check.expect(|run| run.report.tasks == u64::from(RELAY_TASKS)), roots)
}

fn fib() -> (Check<'static>, Roots) {
    let check = Check::new(Fib::new(15).unwrap().source()).unwrap();
    let roots = check.roots("fib", 15_u32, None).unwrap();
    (check.expect(|run| run.values::<u32>().unwrap() == [610]), roots)
}

/// Whether any schedule finds anything. Most mutants fall to the first.
fn is_caught(workload: Workload, mutate: &dyn Fn(&mut Kernels)) -> bool {
    let forms = [Layer::Scoped, Layer::Portable]
        .into_iter()
        .flat_map(|layer| Policy::ALL.map(|policy| (policy, layer)));
    [(0, 1), (1, SCHEDULES - 1)].into_iter().any(|(seed, schedules)| {
        forms.clone().any(|(policy, layer)| {
            let (check, root) = workload();
            let check = check.policy(policy).layer(layer).lanes(4).seed(seed).schedules(schedules);
            check.check(&root, mutate).unwrap().verdict() != Verdict::RaceFree
        })
    })
}

/// Each line that orders anything, in either kind of worker, with each way to weaken it.
fn mutants(workload: Workload) -> BTreeSet<(String, Weakening)> {
    let mut mutants = BTreeSet::new();
    for (layer, worker) in
        [(Layer::Scoped, Worker::Subgroup { per_group: 4 }), (Layer::Portable, Worker::Workgroup)]
    {
        let target = Target { policy: Policy::Direct, layer, worker, lanes: 4 };
        let [code, ..] = super::runs::compile(&workload().0.program, &target).unwrap();
        for (line, ways) in code.ops.iter().filter_map(|op| ordering(&code, op)) {
            // Only the scoped layer has reaches.
            let ways = ways.iter().filter(|&&way| layer == Layer::Scoped || way < Weakening::Private);
            mutants.extend(ways.map(|&way| (line.clone(), way)));
        }
    }
    mutants
}

fn statement_at(line: &str) -> String {
    let Some((file, number)) = line.strip_prefix("scheduler/").and_then(|line| line.split_once(':')) else {
        return line.into();
    };
    let text = std::fs::read_to_string(format!("../shaders/wgsl/{file}")).unwrap();
    text.lines().nth(number.parse::<usize>().unwrap() - 1).unwrap().trim().into()
}

fn survivors(workload: Workload, mutants: BTreeSet<(String, Weakening)>) -> Vec<(String, Weakening)> {
    let survives = |(line, way): &(String, Weakening)| {
        !is_caught(workload, &|[epoch, ..]| {
            for at in 0..epoch.ops.len() {
                if ordering(epoch, &epoch.ops[at]).is_some_and(|(found, _)| found == *line) {
                    weaken(&mut epoch.ops[at], *way);
                }
            }
        })
    };
    // Each survivor takes every schedule, so they share the cores.
    std::thread::scope(|scope| {
        let trials: Vec<_> = mutants.iter().map(|mutant| scope.spawn(|| survives(mutant))).collect();
        let survivors =
            mutants.iter().zip(trials).filter_map(|(mutant, trial)| trial.join().unwrap().then_some(mutant));
        survivors.map(|(line, way)| (statement_at(line), *way)).collect()
    })
}

/// A worker's own queue needs no ordering, since it is one actor's. Its two are the policy's definition: they are what
/// HRF-direct pays for at device scope. The barrier is that of a work-group's tallies. Those are atomic, so they cannot
/// race, and the interpreter runs a worker's lanes in step.
#[test]
fn only_the_orderings_that_define_a_policy_or_close_a_tally_survive() {
    use Weakening::{Narrower, Relaxed, Removed};
    assert!(!is_caught(relay, &|_| {}) && !is_caught(fib, &|_| {}));
    let mutants = mutants(relay);
    assert_eq!(mutants.len(), 46, "docs/memory-model.md has this count");
    let expected = [
        ("workgroupBarrier(); // Lets each lane read what all have added.", [Relaxed, Removed]),
        ("if IS_DIRECT { worker_queue_release(); }", [Relaxed, Narrower]),
        ("if IS_DIRECT { worker_queue_acquire(); }", [Relaxed, Narrower]),
    ];
    let expected = expected.map(|(statement, ways)| ways.map(|way| (statement.to_owned(), way)));
    assert_eq!(survivors(relay, mutants), expected.concat());
}

/// The top of a lane's list of free frames is that lane's alone. It is reached by the same functions as the frames, which are not.
#[test]
fn joins_need_all_their_orderings() {
    let mutants = &mutants(fib) - &mutants(relay);
    assert_eq!(mutants.len(), 23, "docs/memory-model.md has this count");
    let tops = [
        "free_frames = FreeList(counts.x, frame_word(top_word(0u)));",
        "set_frame_word(top_word(0u), free_frames.first);",
    ];
    assert_eq!(survivors(fib, mutants), tops.map(|statement| (statement.to_owned(), Weakening::Private)));
}

/// `edit` changes the operations of a program whose tasks do nothing.
fn verdict_with(edit: impl Fn(&mut Vec<Op>)) -> String {
    let check = Check::new(Source::new("t", "/// @range\nfn t(index: u32) {}"))
        .unwrap()
        .layer(Layer::Scoped)
        .lanes(4)
        .schedules(1);
    let root = check.roots("t", (), Some(100)).unwrap();
    check.check(&root, &|kernels| edit(&mut kernels[0].ops)).unwrap().to_string()
}

#[test]
fn a_scheduler_that_hangs_or_loses_tasks_is_caught() {
    let nothing = Op::Fence { order: Order::Relaxed, scope: Scope::Subgroup, site: 0 };
    let without = |ops: &mut [Op], is_it: fn(&Op) -> bool| {
        ops.iter_mut().filter(|op| is_it(op)).for_each(|op| *op = nothing);
    };
    // The last loop touches no memory, so it cannot race as well.
    let endless = verdict_with(|ops| {
        let end = ops.iter().rposition(|op| matches!(op, Op::Repeat { .. })).unwrap();
        let Op::Repeat { start, .. } = ops[end] else { unreachable!() };
        without(&mut ops[start as usize..end], |op| matches!(op, Op::Leave { depth: 2.., .. }));
    });
    assert!(
        endless.contains("this loop does not end") && endless.ends_with("stuck, in 1 schedule"),
        "{endless}"
    );

    let lost = verdict_with(|ops| {
        without(ops, |op| matches!(op, Op::Store { address, .. } if address.space != Space::Workgroup));
    });
    assert!(lost.contains("self-check failed") && lost.ends_with("wrong-result, in 1 schedule"), "{lost}");
}
