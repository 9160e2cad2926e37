//! Finds the races of one dispatch. Everything in an earlier one happens before all of it.
//!
//! Happens-before is not enough in Vulkan's model. A private access is ordered with no other lane's. And where a device has
//! no chains, a write must itself be made available, and what follows it visible, at a scope that has both lanes.
//!
//! HRF-direct is not transitive, so a word's last writer is not enough: each word keeps each actor's last access of
//! each kind.

use taskfront_shaders::layout::RUNTIME_BINDINGS;
use taskfront_shaders::lower::{Classes, STORAGE, Site, Space, WORKGROUP};
use taskfront_shaders::{Order, Reach, Scope};

use super::clocks::{Clocks, Pairing};
use super::memory::Access;
use crate::{Model, chain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Kind {
    pub writes: bool,
    /// Of an atomic.
    pub scope: Option<Scope>,
    pub reach: Reach,
}

impl Kind {
    /// Whether happens-before can order an access of this kind before a `later` one by another lane, given the `least`
    /// reach that has both lanes.
    pub fn can_precede(self, later: Self, least: Reach) -> bool {
        // A read has nothing to make available.
        self.reach.min(later.reach) >= if self.writes { least } else { Reach::Subgroup }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub actor: usize,
    pub lane: u8,
    /// The last other lane that made this kind of access: where, and at what time.
    companion: Option<(u8, Site, u32)>,
    time: u32,
    pub kind: Kind,
    pub site: Site,
    /// The word's next record, counted from 1.
    next: u32,
}

#[derive(Debug)]
pub(super) struct Race {
    pub accesses: [Record; 2],
    pub space: Space,
    pub word: u32,
    /// A chain that would order the two if scopes could change along it, and every lane met at each stop.
    pub chain: Option<Vec<(usize, usize, Pairing)>>,
}

pub(super) struct Detector {
    model: Model,
    actors: usize,
    waves_per_group: usize,
    /// By class.
    clocks: [Clocks; 2],
    /// By buffer and word: its first record, counted from 1.
    first: Vec<Vec<u32>>,
    records: Vec<Record>,
    touched: Vec<(usize, u32)>,
    /// One for each pair of sites.
    pub races: Vec<Race>,
}

impl Detector {
    /// `sizes` has the words of each buffer.
    pub fn new(
        model: Model,
        actors: usize,
        waves_per_group: usize,
        sizes: impl Iterator<Item = usize>,
    ) -> Self {
        let clocks = [(); 2].map(|()| Clocks::new(model, actors, waves_per_group));
        let first = sizes.map(|words| vec![0; words]).collect();
        Self {
            model,
            actors,
            waves_per_group,
            clocks,
            first,
            records: Vec::new(),
            touched: Vec::new(),
            races: Vec::new(),
        }
    }

    pub fn resize(&mut self, buffer: usize, words: usize) {
        self.first[buffer].resize(words, 0);
    }

    pub fn end_dispatch(&mut self) {
        self.clocks = [(); 2].map(|()| Clocks::new(self.model, self.actors, self.waves_per_group));
        self.touched.drain(..).for_each(|(buffer, word)| self.first[buffer][word as usize] = 0);
        self.records.clear();
    }

    pub fn access(&mut self, buffer: usize, access: &Access, kind: Kind) {
        let &Access { actor, lane, space, word, site, .. } = access;
        let clocks = &self.clocks[if space == Space::Workgroup { WORKGROUP } else { STORAGE }];
        let first = &mut self.first[buffer][word as usize];
        let new = Record { actor, lane, companion: None, time: clocks.time(actor), kind, site, next: *first };
        let (mut next, mut is_recorded) = (*first, false);
        while let Some(old) = self.records.get_mut((next as usize).wrapping_sub(1)) {
            if let Some(rival) = old.unordered_with(&new, clocks)
                && !self
                    .races
                    .iter()
                    .any(|race| race.accesses.map(|access| access.site) == [rival.site, site])
            {
                let links = chain::find(&clocks.links, (rival.actor, rival.time), (actor, new.time), |_| 0);
                let chain =
                    links.map(|links| links.iter().map(|link| (link.from.0, link.to.0, link.how)).collect());
                self.races.push(Race { accesses: [rival, new], space, word, chain });
            }
            next = old.next;
            if (old.actor, old.kind) == (actor, kind) {
                let companion =
                    if old.lane == lane { old.companion } else { Some((old.lane, old.site, old.time)) };
                *old = Record { companion, next, ..new };
                is_recorded = true;
            }
        }
        if !is_recorded {
            self.touched.extend((*first == 0).then_some((buffer, word)));
            self.records.push(new);
            *first = self.records.len() as u32;
        }
    }

    /// Atomics and fences order only storage. Work-group memory crosses at barriers.
    pub fn atomic(
        &mut self,
        buffer: usize,
        access: &Access,
        reads: bool,
        writes: bool,
        (order, scope): (Order, Scope),
    ) {
        let (word, place) = ((buffer, access.word), (scope, access.site));
        // A task's own atomics order nothing, whatever fences the scheduler happens to have around them.
        let orders = !matches!(access.space, Space::Buffer(RUNTIME_BINDINGS..));
        if reads && orders {
            self.clocks[STORAGE].read(access.actor, access.lane, word, order.acquires().then_some(place));
        }
        self.access(buffer, access, Kind { writes, scope: Some(scope), reach: Reach::Device });
        if writes && orders {
            self.clocks[STORAGE].write(access.actor, word, reads, order.releases().then_some(place));
        }
    }

    pub fn fence(&mut self, actor: usize, order: Order, scope: Scope, site: Site) {
        if order.acquires() {
            self.clocks[STORAGE].acquire_fence(actor, scope, site);
        }
        if order.releases() {
            self.clocks[STORAGE].release_fence(actor, scope, site);
        }
    }

    pub fn lanes_meet(&mut self, actor: usize, classes: Classes) {
        self.named(classes).for_each(|clocks| clocks.lanes_meet(actor));
    }

    pub fn workgroup_meets(&mut self, workgroup: usize, classes: Classes, site: Site) {
        let actors = workgroup * self.waves_per_group..(workgroup + 1) * self.waves_per_group;
        self.named(classes).for_each(|clocks| clocks.all_meet(actors.clone(), site));
    }

    fn named(&mut self, classes: Classes) -> impl Iterator<Item = &mut Clocks> {
        self.clocks.iter_mut().zip(classes).filter_map(|(clocks, is_named)| is_named.then_some(clocks))
    }
}

impl Record {
    /// The access of this record that races with `new`, if one does.
    fn unordered_with(&self, new: &Self, clocks: &Clocks) -> Option<Self> {
        let scopes = self.kind.scope.zip(new.kind.scope);
        if !(self.kind.writes || new.kind.writes)
            || scopes.is_some_and(|(a, b)| clocks.pair((self.actor, a), (new.actor, b)))
        {
            return None;
        }
        if self.actor != new.actor {
            let is_ordered = clocks.knows(new.actor, new.lane, (self.actor, self.time));
            return (!is_ordered || !self.kind.can_precede(new.kind, Reach::Device)).then_some(*self);
        }
        let (lane, site, time) =
            if self.lane == new.lane { self.companion? } else { (self.lane, self.site, self.time) };
        (time == new.time || !self.kind.can_precede(new.kind, Reach::Subgroup)).then_some(Self {
            lane,
            site,
            ..*self
        })
    }
}
