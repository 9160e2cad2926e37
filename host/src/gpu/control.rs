//! The host's copy of the `control` buffer, between submissions.

use taskfront_shaders::{
    Operation, Program,
    layout::{self, Total},
};

use super::geometry::Geometry;
use crate::{Error, Result};

pub(super) struct Control {
    geometry: Geometry,
    pub words: Vec<u32>,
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
        Self { geometry, words }
    }

    pub fn word(&self, at: u32) -> u32 {
        self.words[at as usize]
    }

    fn field(&self, worker: u32, field: u32) -> u32 {
        self.words[self.geometry.record(worker) + field as usize]
    }

    fn field_mut(&mut self, worker: u32, field: u32) -> &mut u32 {
        &mut self.words[self.geometry.record(worker) + field as usize]
    }

    /// The position of the oldest entry in `worker`'s queue.
    pub fn bottom(&self, worker: u32) -> u32 {
        self.field(worker, layout::RECORD_BOTTOM)
    }

    pub fn set_bottom(&mut self, worker: u32, position: u32) {
        *self.field_mut(worker, layout::RECORD_BOTTOM) = position;
    }

    /// The entries in `worker`'s queue.
    pub fn len(&self, worker: u32) -> u32 {
        self.field(worker, layout::RECORD_TOP).wrapping_sub(self.bottom(worker))
    }

    /// Counts `worker`'s work-group among those that hold tasks, so that others wait for it to start.
    pub fn mark_holder(&mut self, worker: u32) {
        let first = worker - worker % self.geometry.workers_per_group;
        let was_holder = std::mem::replace(self.field_mut(first, layout::RECORD_IS_HOLDER), 1);
        self.words[layout::HOLDERS as usize] += 1 - was_holder;
    }

    /// Zeroes the clock and the bulletins, for the next submission.
    pub fn reset_clock(&mut self) {
        self.words[layout::CLOCK as usize..layout::SHELF_WORDS as usize].fill(0);
    }

    /// How many of the last submission's dispatches ran a task.
    pub fn epochs_worked(&self) -> u32 {
        let bulletins = layout::BULLETINS..layout::SHELF_WORDS;
        bulletins.filter(|&at| self.word(at) & layout::BULLETIN_WORKED != 0).count() as u32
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

    pub fn reduction(&self, number: usize, operation: Operation) -> Result<u64> {
        self.fold(total_field(Total::COUNT + number as u32), operation)
    }

    /// The tasks that the audit found on the device.
    pub fn queued(&self) -> Result<u64> {
        self.fold(layout::RECORD_QUEUED, Operation::Sum)
    }

    /// Fails if the shader raised a fault, or a worker has not come through all of `dispatches`.
    pub fn check(&self, program: &Program, fuel: u32, dispatches: u32) -> Result<()> {
        let raised = |fault| self.word(layout::FAULTS) & fault != 0;
        let self_check = |problem: &str| Err(Error::SelfCheck(problem.into()));
        let is_sound = |worker| {
            self.field(worker, layout::RECORD_EPOCHS) == dispatches
                && self.len(worker) <= self.geometry.capacity
        };
        // The device's own faults come first, since they could cause any of the others.
        if raised(layout::FAULT_WIDTH) {
            self_check("the driver changed the width of its sub-groups")
        } else if raised(layout::FAULT_LOOP_CUT) {
            self_check(
                "the driver cut a task's loop short (old versions of lavapipe allow 65,535 trips in all)",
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
            Err(Error::TooManySpawns { bound: program.task.spawns })
        } else if raised(layout::FAULT_OVERFLOW) {
            Err(Error::Overflow)
        } else {
            Ok(())
        }
    }
}

fn total_field(number: u32) -> u32 {
    layout::RECORD_TOTALS + 2 * number
}
