//! What each place holds, and the *stream* of commands that makes it so.
//!
//! The books are kept ahead of the GPU: a job's acquires and releases are entered when it is placed, and the
//! transfers that they need join the stream, which the GPU carries out in order. A job on the CPU waits for the
//! *ticket* of the last transfer that touches its tiles.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Weak};

use rangemap::RangeMap;

use super::access::{Use, overlap};
use super::buffer::Storage;
use super::jobs::JobId;
use super::notices::{Holder, Notices, Span};
use super::{Coherence, Place, Traffic};
use crate::{Error, Result};

/// A buffer's id, and the part of it that one block holds.
pub(super) type Tile = (u64, Span);

/// The count of commands up to and including some command.
pub(super) type Ticket = u64;

pub(super) enum GpuCommand {
    /// Of a buffer's bytes. At least one end is a block.
    Move {
        storage: Arc<Storage>,
        bytes: Range<usize>,
        from: Holder,
        to: Holder,
    },
    Run(JobId),
    /// Takes effect once all earlier commands have, and before any later one starts.
    Free(Vec<Tile>),
}

struct Books {
    storage: Weak<Storage>,
    notices: Notices,
    /// The last transfer into each part of the host's copy.
    arrivals: RangeMap<usize, Ticket>,
}

pub(super) struct TileMemory {
    budget: u64,
    coherence: Coherence,
    buffers: HashMap<u64, Books>,
    /// The blocks, with the times of their last uses, and the other way round.
    last_used: HashMap<Tile, u64>,
    by_age: BTreeMap<u64, Tile>,
    clock: u64,
    held: u64,
    pub stream: VecDeque<GpuCommand>,
    issued: Ticket,
    /// Every command up to this has taken effect.
    pub landed: Ticket,
    pub traffic: Traffic,
}

impl Use {
    pub(super) fn tile(&self) -> Tile {
        (self.storage.id, (self.bytes.start, self.bytes.end))
    }

    fn holder(&self, place: Place) -> Holder {
        if place == Place::Cpu { Holder::Host } else { Holder::Block(self.tile().1) }
    }
}

fn size((_, (start, end)): Tile) -> u64 {
    (end - start) as u64
}

/// The bytes of blocks that these take.
pub(super) fn footprint(uses: &[Use]) -> u64 {
    std::collections::BTreeSet::from_iter(uses.iter().map(Use::tile)).into_iter().map(size).sum()
}

impl TileMemory {
    pub fn new(budget: u64, coherence: Coherence) -> Self {
        let (buffers, last_used, by_age, stream, traffic) = Default::default();
        Self {
            budget,
            coherence,
            buffers,
            last_used,
            by_age,
            clock: 0,
            held: 0,
            stream,
            issued: 0,
            landed: 0,
            traffic,
        }
    }

    fn books(&mut self, storage: &Arc<Storage>) -> &mut Books {
        let new =
            || Books { storage: Arc::downgrade(storage), notices: Notices::new(), arrivals: RangeMap::new() };
        self.buffers.entry(storage.id).or_insert_with(new)
    }

    fn push(&mut self, command: GpuCommand) {
        self.stream.push_back(command);
        self.issued += 1;
    }

    /// The ticket of the last command that has left the stream.
    pub fn taken(&self) -> Ticket {
        self.issued - self.stream.len() as u64
    }

    fn send(&mut self, storage: &Arc<Storage>, bytes: Range<usize>, from: Holder, to: Holder) {
        self.push(GpuCommand::Move { storage: storage.clone(), bytes: bytes.clone(), from, to });
        if from == Holder::Host {
            self.traffic.bytes_to_gpu += bytes.len() as u64;
        } else if to == Holder::Host {
            self.traffic.bytes_to_host += bytes.len() as u64;
            let ticket = self.issued;
            self.books(storage).arrivals.insert(bytes, ticket);
        }
    }

    fn fetch(&mut self, storage: &Arc<Storage>, bytes: &Range<usize>, to: Holder) {
        for (part, from) in self.books(storage).notices.acquire(to, bytes) {
            self.send(storage, part, from, to);
        }
    }

    fn acquire_and_release(&mut self, uses: &[Use], place: Place) {
        uses.iter()
            .filter(|access| access.reads())
            .for_each(|access| self.fetch(&access.storage, &access.bytes, access.holder(place)));
        for access in uses.iter().filter(|access| access.writes()) {
            self.books(&access.storage).notices.release(access.holder(place), &access.bytes);
        }
    }

    fn check_not_lost(&mut self, uses: &[Use]) -> Result<()> {
        let lost = uses
            .iter()
            .find(|access| access.reads() && self.books(&access.storage).notices.has_lost(&access.bytes));
        lost.map_or(Ok(()), |access| {
            Err(Error::Device(format!("some of {access} were lost when the GPU failed")))
        })
    }

    /// For a job on the CPU, which may start when the ticket has landed.
    pub fn acquire_on_host(&mut self, uses: &[Use]) -> Result<Ticket> {
        if uses.iter().any(|access| access.bytes.is_empty()) {
            return Ok(0);
        }
        self.check_not_lost(uses)?;
        // With its releases entered now, no eviction can write over what it is writing.
        self.acquire_and_release(uses, Place::Cpu);
        let arrivals = uses
            .iter()
            .flat_map(|access| self.buffers[&access.storage.id].arrivals.overlapping(&access.bytes));
        Ok(arrivals.map(|(_, &ticket)| ticket).max().unwrap_or(0))
    }

    /// Follows that job's work. It ends when the ticket has landed.
    pub fn publish_from_host(&mut self, uses: &[Use]) -> Ticket {
        let before = self.issued;
        self.update_every_copy(uses);
        if self.issued > before { self.issued } else { 0 }
    }

    /// Puts a job in the stream, with all that it needs. Its tiles fit the budget.
    pub fn run_on_gpu(&mut self, job: JobId, uses: &[Use]) -> Result<()> {
        self.check_not_lost(uses)?;
        self.make_room(uses);
        self.acquire_and_release(uses, Place::Gpu);
        self.push(GpuCommand::Run(job));
        self.update_every_copy(uses);
        Ok(())
    }

    /// What sets eager release consistency apart.
    fn update_every_copy(&mut self, uses: &[Use]) {
        let is_eager = self.coherence == Coherence::Eager;
        for Use { storage, bytes, .. } in
            uses.iter().filter(|access| is_eager && access.writes() && !access.bytes.is_empty())
        {
            self.fetch(storage, bytes, Holder::Host);
            for span @ (start, end) in self.books(storage).notices.blocks_over(bytes) {
                self.fetch(storage, &overlap(bytes, &(start..end)), Holder::Block(span));
            }
        }
    }

    /// Moves `bytes` of a tile that a job at `place` will read, and that nothing will write before then. It evicts
    /// nothing, and leaves half of the budget to the jobs that are ready.
    pub fn prefetch(&mut self, access: &Use, bytes: &Range<usize>, place: Place) {
        if place == Place::Gpu {
            if !self.last_used.contains_key(&access.tile())
                && self.held + size(access.tile()) > self.budget / 2
            {
                return;
            }
            self.touch(access);
        }
        let moved = |traffic: Traffic| traffic.bytes_to_gpu + traffic.bytes_to_host;
        let before = moved(self.traffic);
        self.fetch(&access.storage, bytes, access.holder(place));
        self.traffic.bytes_prefetched += moved(self.traffic) - before;
    }

    /// What a job would have to fetch at `place`.
    pub fn bytes_to_move(&self, uses: &[Use], place: Place) -> usize {
        let bytes = |access: &Use| match self.buffers.get(&access.storage.id) {
            Some(books) => books.notices.bytes_to_move(access.holder(place), &access.bytes),
            None => access.bytes.len() * usize::from(place == Place::Gpu),
        };
        uses.iter().filter(|access| access.reads()).map(bytes).sum()
    }

    fn touch(&mut self, access: &Use) {
        self.books(&access.storage);
        self.clock += 1;
        match self.last_used.insert(access.tile(), self.clock) {
            Some(before) => _ = self.by_age.remove(&before),
            None => self.held += size(access.tile()),
        }
        self.by_age.insert(self.clock, access.tile());
    }

    fn make_room(&mut self, uses: &[Use]) {
        let started = self.clock;
        uses.iter().for_each(|access| self.touch(access));
        if self.held > self.budget {
            // Freeing drains the GPU, so it frees more than it must.
            let mut freed = Vec::new();
            while self.held > self.budget - self.budget / 8
                && let Some((_, &tile)) = self.by_age.range(..=started).next()
            {
                self.evict(tile);
                freed.push(tile);
            }
            self.traffic.evictions += freed.len() as u64;
            self.push(GpuCommand::Free(freed));
        }
    }

    fn evict(&mut self, tile @ (buffer, span): Tile) {
        self.by_age.remove(&self.last_used.remove(&tile).expect("it is a block"));
        self.held -= size(tile);
        let books = self.buffers.get_mut(&buffer).expect("a block has its books");
        let written = books.notices.evict(span);
        if let Some(storage) = books.storage.upgrade() {
            written
                .into_iter()
                .for_each(|bytes| self.send(&storage, bytes, Holder::Block(span), Holder::Host));
        }
    }

    /// Returns their blocks.
    pub fn forget_dropped_buffers(&mut self) -> Vec<Tile> {
        let dropped: Vec<_> = self
            .buffers
            .iter()
            .filter(|(_, books)| books.storage.strong_count() == 0)
            .map(|(&id, _)| id)
            .collect();
        if dropped.is_empty() {
            return Vec::new();
        }
        let tiles: Vec<_> =
            self.last_used.keys().copied().filter(|(buffer, _)| dropped.contains(buffer)).collect();
        tiles.iter().for_each(|&tile| self.evict(tile));
        dropped.iter().for_each(|buffer| _ = self.buffers.remove(buffer));
        tiles
    }

    /// After a command has failed: nothing on the GPU can be trusted, and no later command will take effect.
    pub fn lose_gpu(&mut self) {
        for Books { notices, arrivals, .. } in self.buffers.values_mut() {
            let unlanded = std::mem::take(arrivals).into_iter().filter(|&(_, ticket)| ticket > self.landed);
            notices.lose_gpu(unlanded.map(|(range, _)| range));
        }
        (self.last_used, self.by_age, self.stream, self.held) = Default::default();
        self.landed = self.issued;
    }
}
