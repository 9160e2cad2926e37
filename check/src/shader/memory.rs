//! The interpreter's memory. It is sequentially consistent, and tells the detector of each access that could race.

use taskfront_shaders::{Order, Scope};

use super::{
    code::{Site, Space},
    detector::{Detector, Kind},
};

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
    pub random: fastrand::Rng,
    /// The first write whose index was out of bounds.
    pub stray_write: Option<Site>,
}

impl Memory {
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
        if self.is_writable.get(buffer) != Some(&false) && !access.is_outside {
            self.detector.access(buffer, access, Kind { writes: false, scope: None });
        }
        self.peek(access)
    }

    pub fn store(&mut self, access: &Access, value: u32) {
        self.detector.access(self.buffer_of(access), access, Kind { writes: true, scope: None });
        self.poke(access, value);
    }

    pub fn atomic(&mut self, access: &Access, reads: bool, wrote: Option<u32>, order: Order, scope: Scope) {
        self.detector.atomic(self.buffer_of(access), access, reads, wrote.is_some(), (order, scope));
        wrote.into_iter().for_each(|value| self.poke(access, value));
    }

    fn poke(&mut self, access: &Access, value: u32) {
        let buffer = self.buffer_of(access);
        self.buffers[buffer][access.word as usize] = value;
        self.stray_write = self.stray_write.or(access.is_outside.then_some(access.site));
    }
}
