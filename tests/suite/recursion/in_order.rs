//! Long runs of calls in order, which native code keeps on its call stack, and hands to the scheduler at each sort of ending.

use taskfront::{Error, Source};

use crate::support::on_each_path;

/// Each level calls in order, some fork too, and the chain at the bottom is longer than the stack.
const WALK: &str = "
    /// @sum\nfn visits(n: u32) {}
    /// @emit\nfn marked(seed: u64) {}
    /// @task
    fn walk(depth: u32, seed: u64, fatal: u64) -> u64 {
        visits(1);
        assert(seed != fatal);
        if seed % 64 == 0 { marked(seed); }
        if depth == 0 { return chain(select(1u, 3000u, seed % 512 == 0), seed); }
        var sum = seed;
        for (var i = 0u; i < 2; i++) { sum = walk(depth - 1, (sum >> 9) * 0x9e3779b97f4a7c15lu + 1, fatal); }
        if sum % 16 == 0 { return chain(2, sum) ^ chain(3, seed); }
        return sum;
    }
    /// @task
    fn chain(left: u32, seed: u64) -> u64 { if left == 0 { return seed; } return chain(left - 1, seed + 1) * 3; }";

/// `WALK` in Rust. Notes the depth and the seed of each visit.
fn walk(depth: u32, seed: u64, visits: &mut Vec<(u32, u64)>) -> u64 {
    let chain = |left: u32, seed: u64| seed.wrapping_add(left.into()).wrapping_mul(3_u64.wrapping_pow(left));
    visits.push((depth, seed));
    if depth == 0 {
        return chain(if seed.is_multiple_of(512) { 3000 } else { 1 }, seed);
    }
    let next = |sum: u64| (sum >> 9).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
    let sum = (0..2).fold(seed, |sum, _| walk(depth - 1, next(sum), visits));
    if sum.is_multiple_of(16) { chain(2, sum) ^ chain(3, seed) } else { sum }
}

#[test]
fn calls_in_order_are_exact_and_a_failure_among_them_names_its_arguments() {
    let mut visits = Vec::new();
    let expected = walk(12, 1 << 40, &mut visits);
    let mut marked = Vec::from_iter(visits.iter().map(|&(_, seed)| seed).filter(|seed| seed % 64 == 0));
    marked.sort_unstable();
    for (path, program) in on_each_path(&Source::new("walk.wgsl", WALK), 2) {
        let run = |fatal: u64| {
            let arguments = [("depth", 12.into()), ("seed", (1_u64 << 40).into()), ("fatal", fatal.into())];
            program.call("walk", &arguments).wait()
        };
        let report = run(0).unwrap();
        let mut found = report.output::<u64>("marked").unwrap().to_vec();
        found.sort_unstable();
        assert_eq!((&report.value, report.reduction("visits")), (&expected.into(), Some(8191)), "{path}");
        assert_eq!(found, marked, "{path}");
        for &(depth, seed) in &visits[5000..5004] {
            let Err(Error::InTask(failure)) = run(seed) else { panic!("{path}: it must fail") };
            assert_eq!(
                failure.arguments,
                format!("depth = {depth}, seed = {seed}, fatal = {seed}"),
                "{path}"
            );
            assert_eq!((&*failure.task, failure.line), ("walk", 9), "{path}");
        }
    }
}
