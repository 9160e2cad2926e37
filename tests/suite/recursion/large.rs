//! Arguments, results and waits that are too large for a queue's entry.

use taskfront::{Program, RunOptions, Source};
use taskfront_check::{Check, Verdict};

use crate::gpu::moves::relay;
use crate::support::{on_both, on_each_path, sized};

/// Each way for a row of `words` words to go from one task to another.
pub fn source(words: usize) -> Source {
    let text = "
        alias Row = array<u32, WORDS>;
        /// @sum\nfn total(word: u32) {}
        fn stirred(given: Row, by: u32) -> Row {
            var row = given;
            for (var i = 0u; i < WORDS; i++) { row[i] = row[i] * 3 + by + i; }
            return row;
        }
        fn add(a: Row, b: Row) -> Row {
            var sum = a;
            for (var i = 0u; i < WORDS; i++) { sum[i] += b[i]; }
            return sum;
        }
        /// @range\nfn tally(row: Row, i: u32) { total(row[i * 7 % WORDS] & 255); }
        /// @range\n/// @combine plus\nfn pick(row: Row, i: u32) -> u32 { return row[WORDS - 1 - i]; }
        /// @task\nfn plus(a: u32, b: u32) -> u32 { return a + b; }
        /// @task
        fn grow(row: Row) -> Row {
            let depth = row[0] & 15;
            if depth == 0 { spawn_tally(row, 3); return row; }
            var left = stirred(row, 1);
            var right = stirred(row, fork_pick(row, 5, 0));
            left[0] = depth - 1;
            right[0] = depth - 1;
            return add(row, add(grow(left), grow(right)));
        }
        /// @task
        fn root(depth: u32) -> Row { var row: Row; row[0] = depth; return grow(row); }";
    Source::new("large.wgsl", text.replace("WORDS", &words.to_string()))
}

fn grown(row: &[u32], total: &mut u64) -> Vec<u32> {
    if row[0] == 0 {
        *total += [0, 7, 14].map(|place| u64::from(row[place] & 255)).iter().sum::<u64>();
        return row.into();
    }
    let picked = row.iter().rev().take(5).fold(0_u32, |sum, &word| sum.wrapping_add(word));
    [1, picked].into_iter().fold(row.into(), |sum, by| {
        let mut next = Vec::from_iter(
            row.iter().zip(0..).map(|(word, i)| word.wrapping_mul(3).wrapping_add(by).wrapping_add(i)),
        );
        next[0] = row[0] - 1;
        sum.iter().zip(grown(&next, total)).map(|(a, b)| a.wrapping_add(b)).collect()
    })
}

fn expected(words: usize, depth: u32) -> (Vec<u32>, Option<u64>) {
    let (mut row, mut total) = (vec![0; words], 0);
    row[0] = depth;
    (grown(&row, &mut total), Some(total))
}

fn assert_exact<const WORDS: usize>(program: &Program, depth: u32, options: &RunOptions) {
    let report =
        program.task::<u32, [u32; WORDS]>("root").unwrap().run(depth).options(options).wait().unwrap();
    assert_eq!((report.value.into(), report.reduction("total")), expected(WORDS, depth));
}

#[test]
fn rows_of_4_kib_are_exact_on_each_path() {
    for (_, program) in on_each_path(&source(1024), 2) {
        assert_exact::<1024>(&program, 8, &RunOptions::default());
    }
}

/// The rows of all the tasks of one run come to more than twice the limit. One test has both, since lavapipe is slow to compile them.
#[test]
fn large_state_is_freed_and_moves_between_devices() {
    let programs = on_both(source(36));
    for program in &programs {
        assert_exact::<36>(program, 14, &RunOptions::default().workgroups(2).memory_limit(8 << 20));
    }
    let report = relay(&programs, 6, |program, options| {
        program.task::<u32, [u32; 36]>("root")?.run(15).options(options).wait()
    });
    assert_eq!((report.value.into(), report.reduction("total")), expected(36, 15));
}

#[test]
fn large_state_has_no_races() {
    let is_exact =
        |run: &taskfront_check::Finished| run.values::<[u32; 40]>().unwrap()[0][..] == expected(40, 4).0;
    let check = Check::new(source(40)).unwrap().lanes(4).schedules(sized(3, 24)).expect(is_exact);
    let findings = check.run("root", 4_u32).unwrap();
    assert_eq!(findings.verdict(), Verdict::RaceFree, "{findings}");
}
