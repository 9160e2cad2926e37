//! How the CPU's jobs hand tasks to the other devices of a run.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use taskfront_shaders::{Affinity, Program};

use crate::core::device::Setup;
use crate::core::memory::{Part, Replica, Share, Twin};
use crate::core::panics::lock;
use crate::core::pending::{Pending, TaskRange};
use crate::core::signals::Signals;
use crate::core::{blocking, indexed};

/// A batch for other owners has this many tasks, and one more for so many of the words that its release compares.
const FOREIGN_BATCH: [usize; 2] = [4096, 32];

pub(crate) struct Exchange<'a> {
    pub signals: &'a Signals,
    pub is_alone: bool,
    /// How many spawns for other owners a job gathers before it sends them.
    pub foreign_batch: usize,
    program: &'a Program,
    /// The CPU's number among the run's devices.
    device: usize,
    /// What it owns of each buffer. It is empty if the CPU is alone.
    shares: &'a [Option<Share>],
    replica: Option<&'a Mutex<Replica>>,
    /// By binding, the words of each writable buffer.
    writable: Vec<&'a [AtomicU32]>,
}

impl<'a> Exchange<'a> {
    pub fn new(
        program: &'a Program,
        setup: &'a Setup,
        replica: Option<&'a Mutex<Replica>>,
        writable: Vec<&'a [AtomicU32]>,
    ) -> Self {
        let shares = if setup.is_alone { &[] } else { &setup.shares[..] };
        Self {
            signals: &setup.signals,
            is_alone: setup.is_alone,
            foreign_batch: FOREIGN_BATCH[0]
                + replica.map_or(0, |replica| lock(replica).words() / FOREIGN_BATCH[1]),
            program,
            device: setup.options.device_number as usize,
            shares,
            replica,
            writable,
        }
    }

    /// By kind, the affinity that the CPU heeds while it runs some `tasks`, with what it owns of that buffer. If it has stolen those from an
    /// owner, that owner is busy, so their children stay here whatever they prefer.
    pub fn owned(&self, tasks: &[TaskRange]) -> Vec<Option<(Affinity, Part)>> {
        let owned = |kind| {
            let affinity = self.program.affinity(kind)?;
            Some((affinity, (*self.shares.get(affinity.binding)?)?.of_whole))
        };
        let has_stolen = tasks.iter().any(|task| {
            owned(task.task).is_some_and(|(affinity, part)| {
                !affinity.is_hard && !part.contains(task.element(affinity), 1)
            })
        });
        let heeded = |kind| owned(kind).filter(|(affinity, _)| affinity.is_hard || !has_stolen);
        (0..self.program.kinds()).map(heeded).collect()
    }

    /// Publishes what the CPU has written to the buffers that are merged. That covers all that happened before the calling job's tasks.
    pub fn release(&self) {
        let Some(replica) = self.replica else { return };
        let read = async |twin: &Twin| {
            let words = self.writable[twin.binding];
            let output = self.program.indexed.iter().find(|output| output.binding == twin.binding);
            let used = output.map_or(words.len(), |output| {
                indexed::words_for(output, words[0].load(Relaxed).into()) as usize
            });
            Ok(words[..used.min(words.len())].iter().map(|word| word.load(Relaxed)))
        };
        blocking::wait_for(lock(replica).release(read)).expect("the host's memory can always be read");
    }

    /// Hands `tasks` to the other devices, after all that they may read.
    pub fn offer(&self, tasks: Pending) {
        self.release();
        self.signals.offer_from(Some(self.device), tasks);
    }
}
