//! The interpreter's memory. It is sequentially consistent, and tells the detector of each access that could race.

use taskfront_shaders::{Order, Scope, layout::RUNTIME_BINDINGS};

use super::{
    code::{Site, Space},
    detector::{Detector, Kind},
    task_order::TaskOrder,
};
use crate::Model;

/// One lane's access to one word.
pub(super) struct Access {
    pub actor: usize,
    pub lane: u8,
    pub space: Space,
    pub word: u32,
    /// Whether its index was clamped.
    pub is_outside: bool,
    pub site: Site,
}

pub(super) struct Memory {
    /// By binding, and then each work-group's own memory.
    pub buffers: Vec<Vec<u32>>,
    /// By binding.
    pub is_writable: Vec<bool>,
    pub waves_per_group: usize,
    pub detector: Detector,
    /// If set, it is told of accesses in place of the detector.
    pub task_order: Option<TaskOrder>,
    pub random: fastrand::Rng,
    /// The first write whose index was out of bounds.
    pub stray_write: Option<Site>,
}

impl Memory {
    /// `buffers` has each one's writability and contents, by binding.
    pub fn new(
        buffers: Vec<(bool, Vec<u32>)>,
        shared_words: u32,
        workgroups: usize,
        waves_per_group: usize,
        model: Model,
        random: fastrand::Rng,
    ) -> Self {
        let (is_writable, mut buffers): (Vec<_>, Vec<_>) = buffers.into_iter().unzip();
        buffers.resize(is_writable.len() + workgroups, vec![0; shared_words as usize]);
        let detector =
            Detector::new(model, workgroups * waves_per_group, waves_per_group, buffers.iter().map(Vec::len));
        Self { buffers, is_writable, waves_per_group, detector, task_order: None, random, stray_write: None }
    }

    /// Returns whether the detector is to hear of the access.
    fn unless_walking(&mut self, access: &Access, writes: bool, is_atomic: bool) -> bool {
        let buffer = self.buffer_of(access);
        if let (Some(order), Space::Buffer(RUNTIME_BINDINGS..)) = (&mut self.task_order, access.space) {
            order.access(buffer, access, writes, is_atomic);
        }
        self.task_order.is_none()
    }

    fn buffer_of(&self, access: &Access) -> usize {
        match access.space {
            Space::Buffer(binding) => binding as usize,
            Space::Workgroup => self.is_writable.len() + access.actor / self.waves_per_group,
        }
    }

    pub fn peek(&self, access: &Access) -> u32 {
        self.buffers[self.buffer_of(access)][access.word as usize]
    }

    pub fn load(&mut self, access: &Access) -> u32 {
        let buffer = self.buffer_of(access);
        // Nothing is promised of the value that a clamped index reads, so it cannot race either.
        if self.is_writable.get(buffer) != Some(&false)
            && !access.is_outside
            && self.unless_walking(access, false, false)
        {
            self.detector.access(buffer, access, Kind { writes: false, scope: None });
        }
        self.peek(access)
    }

    pub fn store(&mut self, access: &Access, value: u32) {
        if self.unless_walking(access, true, false) {
            self.detector.access(self.buffer_of(access), access, Kind { writes: true, scope: None });
        }
        self.poke(access, value);
    }

    pub fn atomic(&mut self, access: &Access, reads: bool, wrote: Option<u32>, order: Order, scope: Scope) {
        if self.unless_walking(access, wrote.is_some(), true) {
            self.detector.atomic(self.buffer_of(access), access, reads, wrote.is_some(), (order, scope));
        }
        wrote.into_iter().for_each(|value| self.poke(access, value));
    }

    fn poke(&mut self, access: &Access, value: u32) {
        let buffer = self.buffer_of(access);
        self.buffers[buffer][access.word as usize] = value;
        self.stray_write = self.stray_write.or(access.is_outside.then_some(access.site));
    }
}
