//! Happens-before under each model, as the sets of accesses that each thread and location has been told of.
//!
//! Sets of at most 128 accesses stand in for vector clocks, whose counters would make a spin loop's states endless.

use std::collections::BTreeMap;

use super::explore::Event;
use super::program::{GLOBAL, LOCAL, Location, Memories, Op, Order, Program};
use super::scopes::{Channels, members};
use crate::Model;

/// A bit for each access. The machine numbers them.
pub(super) type Accesses = u128;

#[derive(Clone, Copy, Hash, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    /// What a thread has done itself.
    Own(u8),
    /// What it has acquired.
    Thread(u8),
    /// What its release fences hand to its later atomic writes.
    Fenced(u8),
    /// What its atomic reads hand to its later acquire fences.
    Read(u8),
    Location(u8),
    Barrier,
}

/// By holder, memory and channel. No set is empty.
#[derive(Clone, Default, Hash)]
pub(super) struct Knowledge(BTreeMap<(Holder, Memories, u8), Accesses>);

pub(super) struct Rules<'a> {
    pub program: &'a Program,
    pub model: Model,
    pub channels: Channels,
}

impl Knowledge {
    fn get(&self, holder: Holder, memory: Memories, channel: u8) -> Accesses {
        self.0.get(&(holder, memory, channel)).copied().unwrap_or(0)
    }

    fn add(&mut self, holder: Holder, memory: Memories, channel: u8, accesses: Accesses) {
        if accesses != 0 {
            *self.0.entry((holder, memory, channel)).or_default() |= accesses;
        }
    }

    fn held_by(&self, holder: Holder) -> impl Iterator<Item = (Memories, u8, Accesses)> {
        let entries = self.0.range((holder, 0, 0)..=(holder, Memories::MAX, u8::MAX));
        entries.map(|(&(_, memory, channel), &accesses)| (memory, channel, accesses))
    }

    fn copy(&mut self, from: Holder, to: Holder) {
        for (memory, channel, accesses) in self.held_by(from).collect::<Vec<_>>() {
            self.add(to, memory, channel, accesses);
        }
    }

    pub fn done_by(&self, thread: usize) -> Accesses {
        self.get(Holder::Own(thread as u8), 0, 0)
    }

    /// The accesses to `memory` that happen before the thread's next.
    pub fn before(&self, thread: usize, memory: Memories) -> Accesses {
        let acquired = self.held_by(Holder::Thread(thread as u8)).filter(|&(known, ..)| known == memory);
        acquired.fold(self.done_by(thread), |all, (.., accesses)| all | accesses)
    }

    /// Notes an access. If a loop has made it before, the number passes to this one, which is the later.
    pub fn record(&mut self, thread: usize, access: usize) {
        self.0.retain(|_, accesses| {
            *accesses &= !(1 << access);
            *accesses != 0
        });
        self.add(Holder::Own(thread as u8), 0, 0, 1 << access);
    }
}

impl Rules<'_> {
    pub fn memory_of(&self, location: Location) -> Memories {
        let variables = &self.program.variables;
        variables[variables.partition_point(|variable| variable.locations.end <= location)].memory
    }

    /// As in OpenCL, only a `seq_cst` access orders the memory that it is not in.
    pub fn memories_ordered_by(&self, event: &Event) -> Memories {
        match event.instruction.op {
            Op::Fence { memories, .. } | Op::Barrier { memories, .. } => memories,
            _ if event.order == Some(Order::SeqCst) => GLOBAL | LOCAL,
            _ => self.memory_of(event.location),
        }
    }

    pub fn channels_of(&self, thread: usize, scope: usize) -> u128 {
        if self.model == Model::Drf { 1 } else { self.channels.of(thread, scope) }
    }

    /// Follows `event`. `between` is called after its acquire and before its release, where an access belongs.
    pub fn follow(&self, knowledge: &mut Knowledge, event: &Event, between: impl FnOnce(&mut Knowledge)) {
        let Some(scope) = event.scope() else { return between(knowledge) };
        let (thread, location) = (event.thread as u8, Holder::Location(event.location as u8));
        let (source, target) = match event.instruction.op {
            Op::Barrier { .. } => return self.meet(knowledge, event, scope),
            Op::Fence { .. } => (Holder::Read(thread), Holder::Fenced(thread)),
            _ => (location, location),
        };
        let mut code = self.program.threads[event.thread].code.iter();
        if event.read.is_some() && code.any(|instruction| matches!(instruction.op, Op::Fence { .. })) {
            knowledge.copy(location, Holder::Read(thread));
        }
        if event.acquires() {
            self.acquire(knowledge, event, scope, source);
        }
        between(knowledge);
        if event.releases() {
            self.release(knowledge, event, scope, target);
        }
        if event.wrote.is_some() {
            knowledge.copy(Holder::Fenced(thread), location);
        }
    }

    fn meet(&self, knowledge: &mut Knowledge, barrier: &Event, scope: usize) {
        let threads = self.program.threads_in(&self.program.scopes[scope]);
        let each = || members(threads).map(|thread| Event { thread, ..*barrier });
        each().for_each(|event| self.release(knowledge, &event, scope, Holder::Barrier));
        each().for_each(|event| self.acquire(knowledge, &event, scope, Holder::Barrier));
        knowledge.0.retain(|&(holder, ..), _| holder != Holder::Barrier);
    }

    fn release(&self, knowledge: &mut Knowledge, event: &Event, scope: usize, to: Holder) {
        for (memory, channel, chain) in self.ways(event, scope) {
            let acquired = knowledge.get(Holder::Thread(event.thread as u8), memory, chain);
            knowledge.add(to, memory, channel, knowledge.done_by(event.thread) | acquired);
        }
    }

    fn acquire(&self, knowledge: &mut Knowledge, event: &Event, scope: usize, from: Holder) {
        for (memory, channel, chain) in self.ways(event, scope) {
            knowledge.add(
                Holder::Thread(event.thread as u8),
                memory,
                chain,
                knowledge.get(from, memory, channel),
            );
        }
    }

    /// Each memory and channel that an operation acts on, and where its thread keeps what comes that way. This is
    /// all the difference between the two HRF models: under HRF-direct, what came by one channel leaves by no other.
    fn ways(&self, event: &Event, scope: usize) -> impl Iterator<Item = (Memories, u8, u8)> {
        let in_use = self.program.variables.iter().fold(0, |all, variable| all | variable.memory);
        let (channels, is_direct) = (self.channels_of(event.thread, scope), self.model == Model::Direct);
        members(self.memories_ordered_by(event) & in_use).flat_map(move |memory| {
            members(channels)
                .map(move |channel| (1 << memory, channel as u8, if is_direct { channel as u8 } else { 0 }))
        })
    }
}
