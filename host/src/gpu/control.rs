//! The host's copy of the `control` buffer, between submissions.

use taskfront_shaders::layout::Total;
use taskfront_shaders::{Operation, Program, Reduction, Width, float_of, layout};

use super::geometry::Geometry;
use crate::core::report::SyncOps;
use crate::core::results;
use crate::core::results::Results;
use crate::{Error, Report, Result, RunOptions};

pub(crate) struct Control {
    geometry: Geometry,
    pub words: Vec<u32>,
    /// Whether a record has changed since the device last had them.
    pub is_edited: bool,
}

impl Control {
    /// As it is before a run: every queue empty, and every total at its identity.
    pub fn new(geometry: Geometry, program: &Program) -> Self {
        let mut words = vec![0; geometry.control_words()];
        for worker in 0..geometry.workers() {
            for (number, reduction) in program.reductions.iter().enumerate() {
                let at = geometry.record(worker) + total_field(Total::COUNT + number as u32) as usize;
                words[at..at + 2].fill(reduction.operation.identity() as u32);
            }
        }
        Self { geometry, words, is_edited: true }
    }

    pub fn with_words(geometry: Geometry, words: Vec<u32>) -> Self {
        Self { geometry, words, is_edited: false }
    }

    pub fn word(&self, at: u32) -> u32 {
        self.words[at as usize]
    }

    fn field(&self, worker: u32, field: u32) -> u32 {
        self.words[self.geometry.record(worker) + field as usize]
    }

    fn field_mut(&mut self, worker: u32, field: u32) -> &mut u32 {
        self.is_edited = true;
        &mut self.words[self.geometry.record(worker) + field as usize]
    }

    /// The position of the oldest entry in one of `worker`'s rings.
    pub fn bottom(&self, worker: u32, ring: u32) -> u32 {
        self.field(worker, self.geometry.record_rings + 2 * ring)
    }

    pub fn set_bottom(&mut self, worker: u32, ring: u32, position: u32) {
        *self.field_mut(worker, self.geometry.record_rings + 2 * ring) = position;
    }

    /// Makes room for `count` more entries at its top or its bottom. Returns the first one's position.
    pub fn extend(&mut self, worker: u32, ring: u32, count: u32, at_top: bool) -> u32 {
        let end = self.field_mut(worker, self.geometry.record_rings + 2 * ring + u32::from(at_top));
        let first = if at_top { *end } else { end.wrapping_sub(count) };
        *end = if at_top { first.wrapping_add(count) } else { first };
        first
    }

    /// The entries in it.
    pub fn len(&self, worker: u32, ring: u32) -> u32 {
        self.field(worker, self.geometry.record_rings + 2 * ring + 1).wrapping_sub(self.bottom(worker, ring))
    }

    /// The entries in that ring of every worker.
    pub fn entries_in(&self, ring: u32) -> u64 {
        (0..self.geometry.workers()).map(|worker| u64::from(self.len(worker, ring))).sum()
    }

    /// The most that any worker has in it.
    pub fn fullest(&self, ring: u32) -> u32 {
        (0..self.geometry.workers()).map(|worker| self.len(worker, ring)).max().unwrap_or(0)
    }

    /// The completion messages in the inboxes.
    pub fn messages(&self, program: &Program) -> impl Iterator<Item = u32> {
        let cells = program.record_inbox()..self.geometry.record_words;
        let inbox = move |worker| cells.clone().map(move |cell| self.field(worker, cell));
        (0..self.geometry.workers()).flat_map(inbox).filter(|&message| message != 0)
    }

    /// Marks every device slot as empty, and returns the workers whose device slots were full.
    pub fn empty_device_slots(&mut self) -> Vec<u32> {
        self.is_edited = true;
        let words = &mut self.words[layout::DEVICE_SLOT_WORDS as usize..][..self.geometry.workers() as usize];
        let states = words.iter_mut().map(|word| std::mem::take(word) & layout::STATE_MASK);
        (0..).zip(states).filter(|&(_, state)| state == layout::FULL).map(|(worker, _)| worker).collect()
    }

    /// The work-groups that have run a task since the words were as `before`.
    pub fn busy_workgroups(&self, before: &[u32]) -> u64 {
        let has_run = |worker| {
            let at = self.geometry.record(worker) + total_field(Total::Run as u32) as usize;
            self.words[at] != before[at]
        };
        let size = self.geometry.workers_per_group;
        (0..self.geometry.workgroups).filter(|group| (group * size..(group + 1) * size).any(has_run)).count()
            as u64
    }

    pub fn free_frames(&self) -> u64 {
        (0..self.geometry.workers())
            .map(|worker| u64::from(self.field(worker, layout::RECORD_FREE_FRAMES)))
            .sum()
    }

    pub fn has_raised(&self, fault: u32) -> bool {
        self.word(layout::FAULTS) & fault != 0
    }

    /// Counts `worker`'s work-group among those that hold tasks, so that others wait for it to start.
    pub fn mark_holder(&mut self, worker: u32) {
        let first = worker - worker % self.geometry.workers_per_group;
        let was_holder = std::mem::replace(self.field_mut(first, layout::RECORD_IS_HOLDER), 1);
        self.words[layout::HOLDERS as usize] += 1 - was_holder;
    }

    /// Readies the next submission. It starts with the bucket `current_bucket`, and goes no further than `hosts_bucket`.
    pub fn reset_clock(&mut self, current_bucket: u32, hosts_bucket: u32) {
        self.words[layout::CLOCK as usize..layout::CURRENT_BUCKETS as usize].fill(0);
        self.words[layout::CURRENT_BUCKETS as usize..layout::DEVICE_SLOT_WORDS as usize].fill(hosts_bucket);
        self.words[layout::CURRENT_BUCKETS as usize] = current_bucket;
    }

    /// How many of the last submission's dispatches ran a task.
    pub fn epochs_worked(&self) -> u32 {
        let flags_words = layout::DISPATCH_FLAGS..layout::CURRENT_BUCKETS;
        flags_words.filter(|&at| self.word(at) & layout::FLAG_WORKED != 0).count() as u32
    }

    fn fold(&self, field: u32, operation: Operation) -> Result<u64> {
        let value =
            |worker| u64::from(self.field(worker, field)) | u64::from(self.field(worker, field + 1)) << 32;
        let mut values = (0..self.geometry.workers()).map(value);
        values.try_fold(operation.identity(), |a, b| operation.combine(a, b)).ok_or(Error::Overflow)
    }

    pub fn total(&self, total: Total) -> Result<u64> {
        self.fold(total_field(total as u32), Operation::Sum)
    }

    /// The statistics and reductions so far. The host's own part of them is left empty.
    pub fn report(&self, program: &Program) -> Result<Report> {
        let reduction = |(number, declared): (usize, &Reduction)| {
            let total = self.reduction(number, declared.operation, declared.width)?;
            Ok(results::Reduction {
                name: declared.name.clone().into(),
                operation: declared.operation,
                total,
            })
        };
        let (tasks, rounds) = (self.total(Total::Run)?, self.total(Total::Rounds)?.max(1));
        Ok(Report {
            tasks,
            workgroups: self.geometry.workgroups,
            epochs: self.epochs_worked().into(),
            lane_utilization: tasks as f64 / (rounds as f64 * f64::from(self.geometry.lanes)),
            sync_ops: SyncOps {
                subgroup: self.total(Total::SubgroupOps)?,
                workgroup: self.total(Total::WorkgroupOps)?,
                device: self.total(Total::DeviceOps)?,
            },
            results: Results {
                reductions: program.reductions.iter().enumerate().map(reduction).collect::<Result<_>>()?,
                was_stopped: self.has_raised(layout::FAULT_STOP),
                ..Results::default()
            },
            ..Report::default()
        })
    }

    /// The tasks still to run, after checking that none has been lost or doubled. A record counts as a spawn.
    pub fn pending(&self, roots: u64, records: u64, stored: u64, waiting: u64) -> Result<u64> {
        let spawned = roots.wrapping_add(self.total(Total::Spawned)?).wrapping_sub(records);
        let (run, queued) =
            (self.total(Total::Run)?, self.fold(layout::RECORD_QUEUED, Operation::Sum)? + stored);
        match spawned == (run + queued).wrapping_add(waiting) {
            true => Ok(queued + waiting),
            false => Err(Error::SelfCheck(format!(
                "{spawned} tasks were spawned, but {run} ran, {queued} are queued and {waiting} wait"
            ))),
        }
    }

    fn reduction(&self, number: usize, operation: Operation, width: Width) -> Result<results::Total> {
        let field = total_field(Total::COUNT + number as u32);
        if (operation, width) == (Operation::Sum, Width::Float) {
            let parts = (0..self.geometry.workers())
                .flat_map(|worker| [field, field + 1].map(|part| self.field(worker, part)));
            return Ok(results::Total::Float(parts.map(|bits| f64::from(f32::from_bits(bits))).sum()));
        }
        Ok(match (self.fold(field, operation)?, width) {
            (0, Width::Float) if operation == Operation::Max => results::Total::Float(f64::NEG_INFINITY),
            (u64::MAX, Width::Float) => results::Total::Float(f64::INFINITY),
            (key, Width::Float) => results::Total::Float(float_of(key as u32).into()),
            (total, _) => results::Total::Integer(total),
        })
    }

    /// Fails if the shader raised a fault, or a worker has not come through all of `dispatches`.
    pub fn check(&self, program: &Program, fuel: u32, dispatches: u32) -> Result<()> {
        let raised = |fault| self.has_raised(fault);
        let self_check = |problem: &str| Err(Error::SelfCheck(problem.into()));
        let is_sound = |worker| {
            self.field(worker, layout::RECORD_EPOCHS) == dispatches
                && (0..self.geometry.rings).all(|ring| self.len(worker, ring) <= self.geometry.capacity)
        };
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
        } else if !(0..self.geometry.workers()).all(is_sound) {
            self_check("a worker did not finish its epoch")
        } else if raised(layout::FAULT_FUEL) {
            Err(Error::OutOfFuel { fuel })
        } else if raised(layout::FAULT_TASK) {
            Err(Error::Task { code: self.word(layout::FAILURE_CODE) })
        } else if raised(layout::FAULT_SPAWNS) {
            Err(Error::TooManySpawns { bound: program.declared_spawns })
        } else if raised(layout::FAULT_OVERFLOW) {
            Err(Error::Overflow)
        } else {
            Ok(())
        }
    }
}

/// The words of `control` before the clock, as a run starts.
pub fn seeded_header(program: &Program, options: &RunOptions) -> Result<Vec<u32>> {
    let mut words = vec![0; layout::BOUNDS as usize];
    let keys = options.seed_keys(program.goals())?;
    words.extend(keys.into_iter().flat_map(|key| [key.unwrap_or(0), key.is_some().into()]));
    words.resize(layout::CLOCK as usize, 0);
    Ok(words)
}

fn total_field(number: u32) -> u32 {
    layout::RECORD_TOTALS + 2 * number
}
