//! The words at the start of `control`, which are all that the host reads of a submission. `audit.wgsl` makes them.

use taskfront_shaders::layout::Total;
use taskfront_shaders::{Operation, Program, Reduction, Width, float_of, layout};

use super::geometry::Geometry;
use crate::core::failure::Culprit;
use crate::core::report::SyncOps;
use crate::core::results;
use crate::core::results::Results;
use crate::{Error, Report, Result, RunOptions};

pub(crate) struct Summary {
    words: Vec<u32>,
}

impl Summary {
    pub fn new(words: Vec<u32>) -> Self {
        Self { words }
    }

    /// As it is before a run: every queue empty, and every total at its identity.
    pub fn blank(program: &Program) -> Self {
        let identities =
            program.reductions.iter().flat_map(|reduction| [reduction.operation.identity() as u32; 2]);
        let zeros = std::iter::repeat_n(0, (layout::SUMMED_TOTALS + 2 * Total::COUNT) as usize);
        Self::new(zeros.chain(identities).collect())
    }

    pub fn word(&self, at: u32) -> u32 {
        self.words[at as usize]
    }

    /// The two words of each bound.
    pub fn bounds_mut(&mut self) -> &mut [[u32; 2]] {
        self.words[layout::BOUNDS as usize..layout::AUDITED as usize].as_chunks_mut().0
    }

    /// One of the `AUDIT_` counts.
    pub fn audited(&self, what: u32) -> u32 {
        self.word(layout::AUDITED + what)
    }

    /// Takes over the shortages that the workers had met by the summary `before`. Only an epoch can meet one, so the summary of another
    /// kernel has none, and the host would never make up for them.
    pub fn keep_shortages(&mut self, before: &Self) {
        for shortage in [layout::AUDIT_OUT_OF_FRAMES, layout::AUDIT_OUT_OF_RECORDS] {
            self.words[(layout::AUDITED + shortage) as usize] = before.audited(shortage);
        }
    }

    /// The entries in this ring of every worker.
    pub fn entries_in(&self, ring: u32) -> u32 {
        self.audited(layout::AUDIT_RINGS + ring)
    }

    /// Whether any worker's queues hold a task, of any bucket.
    pub fn has_tasks(&self, program: &Program) -> bool {
        let mut rings = (0..program.task_rings()).chain(program.has_buckets.then(|| program.rings() - 1));
        self.audited(layout::AUDIT_DONATED) > 0 || rings.any(|ring| self.entries_in(ring) > 0)
    }

    pub fn flow_head(&self, flow: u32) -> u32 {
        self.word(layout::FLOW_HEADS + flow)
    }

    /// The earliest bucket that a worker holds, or else the last there can be.
    pub fn next_bucket(&self) -> u32 {
        !self.word(layout::NEXT_BUCKET)
    }

    /// The same, of what may be in a flow or on the host.
    pub fn held_bucket(&self) -> u32 {
        !self.word(layout::HELD_BUCKET)
    }

    pub fn has_raised(&self, fault: u32) -> bool {
        self.word(layout::FAULTS) & fault != 0
    }

    fn halves(&self, total: u32) -> [u32; 2] {
        [0, 1].map(|half| self.word(layout::SUMMED_TOTALS + 2 * total + half))
    }

    fn wide(&self, total: u32) -> u64 {
        let [low, high] = self.halves(total);
        u64::from(low) | u64::from(high) << 32
    }

    pub fn total(&self, total: Total) -> u64 {
        self.wide(total as u32)
    }

    /// All the tasks that have run.
    pub fn tasks(&self) -> u64 {
        self.total(Total::Run) + self.total(Total::Unrolled)
    }

    /// The statistics and reductions so far. The host's own part of them is left empty.
    pub fn report(&self, program: &Program, geometry: &Geometry) -> Report {
        let reduction = |(number, declared): (u32, &Reduction)| results::Reduction {
            name: declared.name.clone().into(),
            operation: declared.operation,
            total: self.reduction(Total::COUNT + number, declared.operation, declared.width),
        };
        let (popped, rounds) = (self.total(Total::Run), self.total(Total::Rounds).max(1));
        Report {
            tasks: self.tasks(),
            workgroups: geometry.workgroups,
            epochs: self.word(layout::EPOCHS_WORKED).into(),
            lane_utilization: popped as f64 / (rounds as f64 * f64::from(geometry.lanes)),
            sync_ops: SyncOps {
                subgroup: self.total(Total::SubgroupOps),
                workgroup: self.total(Total::WorkgroupOps),
                device: self.total(Total::DeviceOps),
            },
            results: Results {
                reductions: (0..).zip(&program.reductions).map(reduction).collect(),
                was_stopped: self.has_raised(layout::FAULT_STOP),
                ..Results::default()
            },
            ..Report::default()
        }
    }

    /// The tasks that had been spawned, given the `roots` and the `records`, which count as spawns.
    fn spawned(&self, roots: u64, records: u64) -> u64 {
        roots.wrapping_add(self.total(Total::Spawned)).wrapping_sub(records)
    }

    /// The tasks that were still to run.
    pub fn pending(&self, roots: u64, records: u64) -> u64 {
        self.spawned(roots, records).wrapping_sub(self.total(Total::Run))
    }

    /// Fails if a task has been lost or doubled: unless those that were pending are in the workers' queues, are `stored`
    /// elsewhere or are `waiting` in frames. The audit's count wraps, so it must also be 0 only when the queues are empty.
    pub fn check_count(
        &self,
        program: &Program,
        [roots, records]: [u64; 2],
        stored: u64,
        waiting: u64,
    ) -> Result<()> {
        let unseen = self.pending(roots, records).wrapping_sub(stored).wrapping_sub(waiting).cast_signed();
        let audited = self.audited(layout::AUDIT_TASKS);
        if unseen >= 0 && unseen as u32 == audited && (unseen > 0) == self.has_tasks(program) {
            return Ok(());
        }
        let (spawned, run, queued) =
            (self.spawned(roots, records), self.total(Total::Run), u64::from(audited) + stored);
        Err(Error::SelfCheck(format!(
            "{spawned} tasks were spawned, but {run} ran, {queued} are queued and {waiting} wait"
        )))
    }

    fn reduction(&self, total: u32, operation: Operation, width: Width) -> results::Total {
        match (self.wide(total), width, operation) {
            (_, Width::Float, Operation::Sum) => results::Total::Float(
                self.halves(total).map(|bits| f64::from(f32::from_bits(bits))).iter().sum(),
            ),
            (0, Width::Float | Width::Double, Operation::Max)
            | (u64::MAX, Width::Float | Width::Double, Operation::Min) => {
                results::Total::identity(operation, width)
            }
            (key, Width::Float, _) => results::Total::Float(float_of(key as u32).into()),
            (sum, Width::Signed, Operation::Sum) => results::Total::Signed(sum.cast_signed()),
            (key, Width::Signed, _) => results::Total::Signed(key.cast_signed() ^ i64::MIN),
            (sum, Width::Double, Operation::Sum) => results::Total::Float(f64::from_bits(sum)),
            (key, Width::Double, _) => {
                results::Total::Float(f64::from_bits(if key >> 63 == 0 { !key } else { key << 1 >> 1 }))
            }
            (total, ..) => results::Total::Integer(total),
        }
    }

    /// The kind of the first task to fail, and the words of its entry.
    pub fn failed_task(&self) -> (u32, Vec<u32>) {
        (
            self.word(layout::FAILURE + 2),
            self.words[layout::FAILURE as usize + 4..layout::SUMMED_TOTALS as usize].into(),
        )
    }

    /// Its error, if any has. A large task's arguments are in its `block`.
    pub fn failure(&self, program: &Program, fuel: u32, block: Option<&[u32]>) -> Option<Error> {
        let ([failure, code, index], (kind, queued)) =
            ([0, 1, 3].map(|word| self.word(layout::FAILURE + word)), self.failed_task());
        let kind = Some(kind).filter(|&kind| failure != 0 && kind < program.kinds())?;
        let culprit =
            Culprit { kind, words: if program.is_large(kind) { block } else { Some(&queued) }, index };
        let mut error = culprit.failed(program, failure, [code, 0], fuel);
        if let Error::InTask(failure) = &mut error {
            let causes = [
                (layout::FAULT_FUEL, Error::OutOfFuel { fuel }),
                (layout::FAULT_TASK, Error::Task { code: self.word(layout::FAILURE_CODE) }),
            ];
            failure.as_released =
                causes.into_iter().find_map(|(fault, cause)| self.has_raised(fault).then_some(cause));
        }
        Some(error)
    }

    /// Fails if the shader raised a fault, or a worker has not come through every dispatch.
    pub fn check(&self, program: &Program, fuel: u32) -> Result<()> {
        let raised = |fault| self.has_raised(fault);
        let self_check = |problem: &str| Err(Error::SelfCheck(problem.into()));
        // The device's own faults come first, since they could cause any of the others.
        if raised(layout::FAULT_WIDTH) {
            self_check("the driver changed the width of its sub-groups")
        } else if raised(layout::FAULT_LOOP_CUT) {
            self_check(
                "the driver cut a task's loop short: old versions of lavapipe allow 65,535 trips in all, \
                 and `taskfront check` shows whether the loop ever ends",
            )
        } else if raised(layout::FAULT_DIVERGED) {
            self_check("the lanes of a sub-group did not meet again after a task")
        } else if raised(layout::FAULT_PROTOCOL) {
            self_check("a queue's full/empty word was in the wrong state")
        } else if self.audited(layout::AUDIT_UNSOUND) > 0 {
            self_check("a worker did not finish its epoch")
        } else if let Some(failure) = self.failure(program, fuel, None) {
            Err(failure)
        } else if raised(layout::FAULT_SPAWNS) {
            Err(Error::TooManySpawns { bound: program.declared_spawns })
        } else if raised(layout::FAULT_OVERFLOW) {
            Err(Error::Overflow)
        } else {
            Ok(())
        }
    }
}

/// The words of `control` up to the end of the bounds, as a run starts.
pub fn seeded_header(program: &Program, options: &RunOptions) -> Result<Vec<u32>> {
    let mut words = vec![0; layout::BOUNDS as usize];
    let keys = options.seed_keys(program.goals())?;
    words.extend(keys.into_iter().flat_map(|key| [key.unwrap_or(0), key.is_some().into()]));
    words.resize(layout::AUDITED as usize, 0);
    Ok(words)
}
