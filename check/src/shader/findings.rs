//! What a check has found.

use std::fmt;

use taskfront_shaders::lower::Code;

use super::schedule::Schedule;
use super::task_order::Conflict;

/// From the best to the most basic fault: a race can cause either of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    /// No schedule had a race, and each ended with the expected result.
    RaceFree,
    /// A task was lost or doubled, an index was out of range, or the result was not the one expected.
    WrongResult,
    /// A run could not end.
    Stuck,
    /// The model leaves two conflicting accesses unordered.
    Race,
}

/// One thing that is wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// The kind of fault.
    pub verdict: Verdict,
    /// The first schedule that showed it. A check of the same settings from this seed shows it again.
    pub seed: u64,
    /// The WGSL lines at fault, as in `tasks.wgsl:12`. A race has two.
    pub lines: Vec<String>,
    text: String,
}

/// The result of a [`Check`](super::Check). Its `Display` explains each fault.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Findings {
    /// The schedules that were run.
    pub schedules: u32,
    /// The dispatches in which tasks ran, over all schedules that finished.
    pub epochs: u64,
    /// The tasks that they spilled to the host.
    pub spilled_tasks: u64,
    /// One for each kind and set of lines.
    pub faults: Vec<Fault>,
    /// Of the longest run.
    pub(super) tasks: u64,
}

impl Fault {
    pub(super) fn new(verdict: Verdict, schedule: &Schedule, problem: String, lines: Vec<String>) -> Self {
        Self {
            verdict,
            seed: schedule.seed,
            lines,
            text: format!("Seed {} ({schedule}): {problem}", schedule.seed),
        }
    }

    /// `seed` is the check's own: any finds it.
    pub(super) fn between_tasks(seed: u64, name: &str, conflict: &Conflict, code: &Code) -> Self {
        let lines = conflict.touches.map(|touch| code.sites[touch.site as usize].to_string());
        let (is_of_scopes, word) = (conflict.touches.iter().all(|touch| touch.is_atomic), conflict.word);
        let between = if is_of_scopes { " between devices" } else { "" };
        let mut text = format!("In the task graph: a race{between} on word {word} of `{name}`\n");
        for ((touch, line), task) in conflict.touches.iter().zip(&lines).zip(["one task", "another"]) {
            let (verb, how) = (
                if touch.writes { "writes" } else { "reads" },
                if touch.is_atomic { " atomically" } else { "" },
            );
            text += &format!("  {line}: {task} {verb} it{how}\n");
        }
        text += "  No chain of spawns, forks and joins leads from the one to the other.";
        if is_of_scopes {
            text += "\n  Their atomics have device scope, and they may run on different devices. Tag the buffer `@partition`, or `@cache`.";
        }
        Self { verdict: Verdict::Race, seed, lines: lines.into(), text }
    }

    pub(super) fn add_to(self, faults: &mut Vec<Self>) {
        let is_same = |old: &Self| old.lines == self.lines || old.lines.iter().eq(self.lines.iter().rev());
        if !faults.iter().any(|old| old.verdict == self.verdict && is_same(old)) {
            faults.push(self);
        }
    }
}

impl Findings {
    /// The verdict of the most basic fault.
    pub fn verdict(&self) -> Verdict {
        self.faults.iter().map(|fault| fault.verdict).max().unwrap_or(Verdict::RaceFree)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::RaceFree => "race-free",
            Self::WrongResult => "wrong-result",
            Self::Stuck => "stuck",
            Self::Race => "race",
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.faults.iter().try_for_each(|fault| writeln!(f, "{fault}\n"))?;
        let plural = if self.schedules == 1 { "" } else { "s" };
        write!(f, "{}, in {} schedule{plural}", self.verdict(), self.schedules)
    }
}
