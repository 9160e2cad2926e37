//! The whole state of a run between two legs, in a form that belongs to no device, launch size or policy.

use serde::{Deserialize, Serialize};
use taskfront_shaders::Program;

use super::run::Job;
use crate::{
    Result, Results,
    forest::{Forest, Node, Target},
    results::Total,
    store::{Packed, Store},
};

/// Checkpoints store it as it is, so a change here is a new version of their format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// Those that have run.
    pub tasks: u64,
    /// The bucket that is due.
    pub horizon: u32,
    /// A program that joins or has results has a forest, and any other has these.
    pub pending: Packed,
    pub forest: Forest,
    pub findings: Findings,
    /// The writable ones, in the program's order.
    pub buffers: Vec<Vec<u32>>,
}

/// [`Results`] without their names and types.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Findings {
    /// By reduction. A float is the bits of its `f64`.
    totals: Vec<u64>,
    /// By output.
    pub records: Vec<Vec<u8>>,
    pub was_stopped: bool,
}

impl From<Results> for Findings {
    fn from(Results { reductions, outputs, was_stopped, .. }: Results) -> Self {
        let totals = reductions.into_iter().map(|(_, total)| total.bits()).collect();
        Self { totals, records: outputs.into_iter().map(|output| output.bytes).collect(), was_stopped }
    }
}

impl Findings {
    pub fn into_results(self, program: &Program) -> Results {
        let mut results = Results { was_stopped: self.was_stopped, ..Results::empty(program) };
        for ((_, total), bits) in results.reductions.iter_mut().zip(self.totals) {
            *total = match total {
                Total::Integer(_) => Total::Integer(bits),
                Total::Float(_) => Total::Float(f64::from_bits(bits)),
            };
        }
        results.outputs.iter_mut().zip(self.records).for_each(|(output, bytes)| output.bytes = bytes);
        results
    }

    pub fn bytes(&self) -> u64 {
        self.records.iter().map(|records| records.len() as u64).sum()
    }
}

impl Snapshot {
    /// Before any task has run.
    pub fn first(job: &Job) -> Result<Self> {
        let (program, roots) = (&job.team.parsed, &job.roots);
        job.options.watch().check_memory(4 * roots.result_words(program))?;
        let mut first =
            Self { findings: Results::empty(program).into(), buffers: job.read_cells(), ..Self::default() };
        if !program.has_frames() {
            let mut store = Store::new(program);
            store.insert(None, &roots.entries);
            return Ok(Self { pending: store.pack(0), ..first });
        }
        first.forest.values = vec![0; roots.result_words(program) as usize];
        let (words, mut next) = (program.tasks[roots.task].result.words() as u32, 0_u32);
        for entry in roots.entries.chunks_exact(program.entry_words() as usize) {
            let (target, count) = (
                if words > 0 { Target::Root(next) } else { Target::Nowhere },
                entry[program.next_word() + 1],
            );
            first.forest.tasks.push(Node { count, ..Node::new(program, roots.task as u32, entry, target) });
            next = next.wrapping_add(count.wrapping_mul(words));
        }
        Ok(first)
    }

    pub fn is_finished(&self) -> bool {
        self.pending.0.is_empty() && self.forest.tasks.is_empty()
    }

    /// Whether it could follow from `first`.
    pub fn fits(&self, first: &Self, program: &Program) -> bool {
        let Findings { totals, records, was_stopped } = &self.findings;
        let is_whole = |(records, own): (&Vec<u8>, &taskfront_shaders::Output)| {
            records.len().is_multiple_of(own.record.bytes as usize)
        };
        (totals.len(), records.len()) == (program.reductions.len(), program.outputs.len())
            && records.iter().zip(&program.outputs).all(is_whole)
            && self.buffers.iter().map(Vec::len).eq(first.buffers.iter().map(Vec::len))
            && (*was_stopped || self.forest.values.len() == first.forest.values.len())
            && if program.has_frames() { self.pending.0.is_empty() } else { self.forest.tasks.is_empty() }
            && self.forest.fits(program)
            && Store::unpack(program, &self.pending, self.horizon).is_some()
    }

    /// Moves on by a leg. Each rank's part of it has what that rank ran and found, and what it had left.
    pub fn advance(&mut self, parts: impl Iterator<Item = Self>, program: &Program) -> Result<()> {
        let mut results = std::mem::take(&mut self.findings).into_results(program);
        self.pending = Packed::default();
        for part in parts {
            self.tasks += part.tasks;
            self.pending.0.extend(part.pending.0);
            // Only a run that has one rank has these.
            (self.forest, self.buffers) = (part.forest, part.buffers);
            results.merge(part.findings.into_results(program), program)?;
        }
        if results.was_stopped {
            (self.pending, self.forest) = Default::default();
        }
        self.horizon = self.pending.earliest_bucket().unwrap_or(self.horizon);
        self.findings = results.into();
        Ok(())
    }
}
