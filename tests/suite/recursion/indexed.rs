//! Outputs that return their records' indices.

use taskfront::{Error, Report, RunOptions, Source};
use taskfront_check::{Check, Verdict};

use crate::gpu::moves::relay;
use crate::support::{on_both, sized};

/// Builds a tree over some numbers, and then walks it.
pub fn source() -> Source {
    let text = "
        /// @emit\nfn node(size: u32, left: u32, right: u32) -> u32 {}
        /// @task
        fn build(first: u32, count: u32) -> u32 {
            if count == 1 { return node(1, first, 0); }
            let left = build(first, count / 2);
            let right = build(first + count / 2, count - count / 2);
            return node(node_at(left).size + node_at(right).size, left, right);
        }
        /// @task
        fn sum(index: u32) -> u32 {
            let here = node_at(index);
            if here.size == 1 { return here.left; }
            return sum(here.left) + sum(here.right);
        }
        /// @task
        fn root(count: u32) -> vec2u { let top = build(0, count); return vec2u(top, sum(top)); }";
    Source::new("tree.wgsl", text)
}

pub fn assert_tree(report: &Report<[u32; 2]>, count: u32) {
    fn leaves(nodes: &[[u32; 3]], index: u32) -> Vec<u32> {
        match nodes[index as usize] {
            [1, number, _] => vec![number],
            [_, left, right] => [leaves(nodes, left), leaves(nodes, right)].concat(),
        }
    }
    let (nodes, [top, sum]) = (report.output::<[u32; 3]>("node").unwrap(), report.value);
    let unused = report.unused_indices("node").unwrap();
    assert!(unused.iter().all(|&index| nodes[index as usize] == [0; 3]));
    assert_eq!(((nodes.len() - unused.len()) as u32, nodes[top as usize][0]), (2 * count - 1, count));
    assert_eq!(sum, (0..count).fold(0, u32::wrapping_add));
    assert!(leaves(&nodes, top).into_iter().eq(0..count));
}

#[test]
fn a_tree_grows_with_no_pool_until_the_memory_limit() {
    for program in on_both(source()) {
        let root = program.task::<u32, [u32; 2]>("root").unwrap();
        for count in [1, 300_000, 77] {
            assert_tree(&root.run(count).wait().unwrap(), count);
        }
        let error =
            root.run(1 << 30).options(&RunOptions::default().memory_limit(4 << 20)).wait().unwrap_err();
        assert!(matches!(error.cause(), Error::MemoryLimit { .. }), "{error}");
    }
}

#[test]
fn indices_hold_through_moves_between_devices() {
    let report = relay(&on_both(source()), 6, |program, options| {
        program.task::<u32, [u32; 2]>("root")?.run(500_000).options(options).wait()
    });
    assert_tree(&report, 500_000);
}

#[test]
fn the_checker_passes_an_ordered_read_and_finds_an_unordered_one() {
    let verdict = |source, count: u32| {
        Check::new(source).unwrap().lanes(4).schedules(sized(3, 24)).run("root", count).unwrap().verdict()
    };
    assert_eq!(verdict(source(), 40), Verdict::RaceFree);
    let peeking = "
        /// @emit\nfn cell(value: u32) -> u32 {}
        /// @range\nfn each(i: u32) { _ = cell(cell_at(0) + 1); }
        /// @task\nfn root(count: u32) { spawn_each(count); }";
    assert_ne!(verdict(Source::new("peek.wgsl", peeking), 40), Verdict::RaceFree);
}
