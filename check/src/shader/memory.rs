//! The interpreter's memory. It is sequentially consistent, and tells the detector of each access that could race.

use std::collections::BTreeMap;

use taskfront::internals;
use taskfront_shaders::layout::RUNTIME_BINDINGS;
use taskfront_shaders::lower::{Site, Space};
use taskfront_shaders::{Order, Reach, Scope};

use super::detector::{Detector, Kind};
use super::task_order::TaskOrder;
use crate::Model;

/// The bindings of the scheduler's buffers. `params` comes first.
const CONTROL: u32 = binding_of(internals::Memory::Control) as u32;
pub(super) const ENTRIES: u32 = binding_of(internals::Memory::Entries) as u32;

/// One lane's access to one word.
pub(super) struct Access {
    pub actor: usize,
    pub lane: u8,
    pub space: Space,
    pub word: u32,
    /// Whether its index was clamped.
    pub is_outside: bool,
    pub reach: Reach,
    pub site: Site,
}

/// Who hears of accesses.
pub(super) enum Listener {
    Detector,
    TaskOrder(TaskOrder),
    /// By word of `control`: its reads and its changes.
    Meter(Vec<[u64; 2]>),
}

pub(super) struct Memory {
    /// By binding, and then each work-group's own memory.
    pub buffers: Vec<Vec<u32>>,
    /// By binding.
    pub is_writable: Vec<bool>,
    pub waves_per_group: usize,
    /// Whether a release makes other invocations' writes available too, and an acquire makes them visible.
    pub has_chains: bool,
    pub detector: Detector,
    pub listener: Listener,
    pub random: fastrand::Rng,
    /// The first write whose index was out of bounds.
    pub stray_write: Option<Site>,
    /// For each line of the program that has used an index out of range: one such index, and the length.
    pub stray_indices: BTreeMap<Site, [u32; 2]>,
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
        Self {
            buffers,
            is_writable,
            waves_per_group,
            has_chains: true,
            detector,
            listener: Listener::Detector,
            random,
            stray_write: None,
            stray_indices: BTreeMap::new(),
        }
    }

    /// Returns whether the detector is to hear of the access.
    fn tell(&mut self, access: &Access, writes: bool, is_atomic: bool) -> bool {
        let buffer = self.buffer_of(access);
        match (&mut self.listener, access.space) {
            (Listener::Detector, _) => return true,
            (Listener::TaskOrder(order), Space::Buffer(RUNTIME_BINDINGS..)) => {
                order.access(buffer, access, writes, is_atomic)
            }
            (Listener::Meter(words), Space::Buffer(CONTROL)) => {
                words[access.word as usize][usize::from(writes)] += 1
            }
            _ => {}
        }
        false
    }

    fn buffer_of(&self, access: &Access) -> usize {
        match access.space {
            Space::Buffer(binding) => binding as usize,
            Space::Workgroup => self.is_writable.len() + access.actor / self.waves_per_group,
        }
    }

    /// With chains, orderings carry any access that is not private as far as they go. Work-group memory needs none.
    fn plain(&self, access: &Access, writes: bool) -> Kind {
        let is_carried = access.space == Space::Workgroup || (self.has_chains && access.reach != Reach::Lane);
        Kind { writes, scope: None, reach: if is_carried { Reach::Device } else { access.reach } }
    }

    pub fn peek(&self, access: &Access) -> u32 {
        self.buffers[self.buffer_of(access)][access.word as usize]
    }

    pub fn load(&mut self, access: &Access) -> u32 {
        let buffer = self.buffer_of(access);
        // Nothing is promised of the value that a clamped index reads, so it cannot race either.
        if self.is_writable.get(buffer) != Some(&false)
            && !access.is_outside
            && self.tell(access, false, false)
        {
            self.detector.access(buffer, access, self.plain(access, false));
        }
        self.peek(access)
    }

    pub fn store(&mut self, access: &Access, value: u32) {
        if self.tell(access, true, false) {
            self.detector.access(self.buffer_of(access), access, self.plain(access, true));
        }
        self.poke(access, value);
    }

    pub fn atomic(&mut self, access: &Access, reads: bool, wrote: Option<u32>, order: Order, scope: Scope) {
        if self.tell(access, wrote.is_some(), true) {
            self.detector.atomic(self.buffer_of(access), access, reads, wrote.is_some(), (order, scope));
        }
        wrote.into_iter().for_each(|value| self.poke(access, value));
    }

    /// This and the next three are the host's.
    pub fn write(&mut self, memory: internals::Memory, offset: usize, words: &[u32]) {
        self.buffers[binding_of(memory)][offset..offset + words.len()].copy_from_slice(words);
    }

    pub fn read(&self, reads: &[internals::Words]) -> Vec<u32> {
        reads
            .iter()
            .flat_map(|(memory, range)| &self.buffers[binding_of(*memory)][range.clone()])
            .copied()
            .collect()
    }

    pub fn grow(&mut self, buffer: usize, words: usize) {
        self.buffers[buffer].resize(words, 0);
        self.detector.resize(buffer, words);
    }

    fn poke(&mut self, access: &Access, value: u32) {
        let buffer = self.buffer_of(access);
        self.buffers[buffer][access.word as usize] = value;
        self.stray_write = self.stray_write.or(access.is_outside.then_some(access.site));
    }
}

/// The binding of one of the buffers that the host reaches.
pub(super) const fn binding_of(memory: internals::Memory) -> usize {
    match memory {
        internals::Memory::Control => 1,
        internals::Memory::Entries => 2,
        internals::Memory::Frames => 3,
        internals::Memory::Variable(place) => taskfront_shaders::layout::RUNTIME_BINDINGS as usize + place,
    }
}
