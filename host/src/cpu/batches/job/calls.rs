//! A batch of one task, which runs together with the calls that it makes in order.

use taskfront_cpu::{Rows, Runner};

use super::{Stack, Work};
use crate::Error;

impl Work<'_> {
    /// Runs the top segment's only task, of this `kind`, and as many more as a batch may have. Those that are still under way become
    /// segments.
    pub(super) fn run_calls(&mut self, kind: usize, runner: &mut Runner) -> Result<(), Box<Error>> {
        let (batches, words) = (self.batches, std::mem::take(&mut self.forks.words));
        let ran = runner.call(kind, self.forks.batch(&words, 1), self.widest, &mut |table, rows| {
            self.absorb(table, rows)
        });
        self.forks.words = words;
        if let Err(trap) = ran {
            let culprit = runner.calls().records().last().expect("a task was running");
            let (kind, words) = (culprit.kind, culprit.columns.to_vec());
            return Err(self.failure(kind, Rows { words: &words, stride: 1, count: 1 }, trap, runner));
        }
        let calls = runner.calls();
        self.forks.advance(1, calls.result(), batches.executable);
        if calls.result().is_none() {
            self.forget_emptied_stacks();
            self.grow(Stack::Forks);
            self.forks.push_calls(&batches.plans, calls);
        }
        // The caller accounts for the first task.
        let more = calls.tasks() - 1;
        self.unrolled += more as u64;
        self.unaccounted += more;
        self.until_sharing -= runner.nanoseconds(kind) * more as f32;
        Ok(())
    }
}
