//! Runs a wave's operations, up to the next point at which another wave could make a difference.

use naga::BuiltIn;
use taskfront_shaders::lower::{
    Address, Change, Classes, Code, Op, Register, Site, Space, Wide, halves, joined,
};
use taskfront_shaders::{Order, Scope};

use super::memory::{Access, ENTRIES, Listener, Memory};

/// A bit for each lane.
type Mask = u128;

/// What a shuffle gets from a lane that is not active.
const UNDEFINED: u32 = 0xdead_beef;

pub(super) struct Wave {
    /// The wave's number in the dispatch.
    actor: usize,
    lanes: usize,
    /// Row by row, with the constants first.
    registers: Vec<u32>,
    /// Where register 0 starts.
    origin: isize,
    next: usize,
    active: Mask,
    constructs: Vec<Construct>,
    pub cost: Cost,
}

/// What a wave has done, for a profile.
#[derive(Default)]
pub(super) struct Cost {
    pub operations: u64,
    /// The atomic operations on a buffer.
    pub far_atomics: u64,
    /// The last word of `entries` that it has stored to.
    pub furthest_store: u32,
}

impl Cost {
    fn add(&mut self, op: Op) {
        match op {
            Op::Atomic { address, .. } => self.far_atomics += u64::from(address.space != Space::Workgroup),
            Op::Copy { .. }
            | Op::Open { .. }
            | Op::Skip { .. }
            | Op::Leave { .. }
            | Op::Resume { .. }
            | Op::Close => return,
            _ => {}
        }
        self.operations += 1;
    }
}

#[derive(Clone, Copy)]
struct Construct {
    skipped: Mask,
    left: Mask,
    /// The position of the construct's next `Resume` or `Close`.
    next: u32,
}

/// Why a wave has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    /// After an atomic operation.
    Yield,
    /// After a trip of one of the scheduler's loops. A task's own are bounded by its fuel.
    Trip(Site),
    /// At the work-group barrier that is this operation.
    Barrier(usize, Classes, Site),
    /// Some lanes have reached a barrier without the others.
    Diverged(Site),
    Ended,
}

/// Where a wave is in its dispatch.
pub(super) struct Place {
    pub workgroup: u32,
    pub subgroup: u32,
    pub subgroups: u32,
}

fn each(mask: Mask) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(mask), |&mask| Some(mask & mask.wrapping_sub(1)));
    rest.take_while(|&mask| mask != 0).map(|mask| mask.trailing_zeros() as usize)
}

impl Wave {
    pub fn new(code: &Code, actor: usize, lanes: usize) -> Self {
        let mut registers: Vec<_> =
            code.constants.iter().rev().flat_map(|&value| vec![value; lanes]).collect();
        let origin = registers.len() as isize;
        registers.resize(registers.len() + code.registers * lanes, 0);
        Self {
            actor,
            lanes,
            registers,
            origin,
            next: 0,
            active: 0,
            constructs: Vec::new(),
            cost: Cost::default(),
        }
    }

    pub fn start(&mut self, code: &Code, Place { workgroup, subgroup, subgroups }: Place) {
        (self.next, self.active) = (0, self.all());
        let lanes = self.lanes as u32;
        for &(register, input) in &code.inputs {
            for lane in 0..lanes {
                *self.at(register, lane as usize) = match input {
                    BuiltIn::WorkGroupId => workgroup,
                    BuiltIn::SubgroupId => subgroup,
                    BuiltIn::NumSubgroups => subgroups,
                    BuiltIn::SubgroupSize => lanes,
                    BuiltIn::SubgroupInvocationId => lane,
                    BuiltIn::LocalInvocationIndex => subgroup * lanes + lane,
                    BuiltIn::GlobalInvocationId => (workgroup * subgroups + subgroup) * lanes + lane,
                    _ => unreachable!("the scheduler has no other input"),
                };
            }
        }
    }

    pub fn run(&mut self, code: &Code, memory: &mut Memory) -> Pause {
        let is_metered = matches!(memory.listener, Listener::Meter(_));
        while let Some(&op) = code.ops.get(self.next) {
            self.next += 1;
            if is_metered {
                self.cost.add(op);
            }
            match op {
                Op::CheckIndex { index, length, site } => {
                    let mut lanes = each(self.active)
                        .map(|lane| [index, length].map(|register| self.get(register, lane)));
                    let stray = lanes.find(|[index, length]| index >= length);
                    memory.stray_indices.extend(stray.map(|numbers| (site, numbers)));
                }
                Op::Fence { .. } | Op::Barrier { scope: Scope::Subgroup, .. } if is_metered => {}
                Op::Compute { to, primitive, from } => {
                    let (start, starts) = (self.start_of(to), from.map(|register| self.start_of(register)));
                    let (below, rest) = self.registers.split_at_mut(start);
                    primitive.on_rows()(
                        &mut rest[..self.lanes],
                        starts.map(|start| &below[start..start + self.lanes]),
                    );
                }
                Op::Wide { to, operation, from: [a, b, c, d] } => each(self.active).for_each(|lane| {
                    let [a, b] = [[a, b], [c, d]].map(|pair| joined(pair.map(|word| self.get(word, lane))));
                    (to..)
                        .zip(halves(operation.apply(a, b)))
                        .for_each(|(to, word)| *self.at(to, lane) = word);
                }),
                Op::Copy { to, from } if self.active == self.all() => {
                    let (to, from) = (self.start_of(to), self.start_of(from));
                    self.registers.copy_within(from..from + self.lanes, to);
                }
                Op::Copy { to, from } => self.set(to, |wave, lane| wave.get(from, lane)),
                Op::CopyFrom { to, from, index, .. } => {
                    self.set(to, |wave, lane| wave.get(from + wave.get(index, lane) as Register, lane));
                }
                Op::CopyTo { to, index, from, .. } => each(self.active).for_each(|lane| {
                    *self.at(to + self.get(index, lane) as Register, lane) = self.get(from, lane);
                }),
                Op::LookUp { to, first, index } => {
                    self.set(to, |wave, lane| code.tables[(first + wave.get(index, lane)) as usize]);
                }
                Op::Intrinsic { .. } => unreachable!("only the CPU's glue has these"),

                Op::Load { to, address } => {
                    self.set(to, |wave, lane| memory.load(&wave.access(address, lane)))
                }
                Op::Store { address, from } => {
                    for lane in each(self.active) {
                        let access = self.access(address, lane);
                        memory.store(&access, self.get(from, lane));
                        if access.space == Space::Buffer(ENTRIES) {
                            self.cost.furthest_store = self.cost.furthest_store.max(access.word);
                        }
                    }
                }
                Op::Atomic { to, address, change, words, order, scope } => {
                    self.atomic(to, (address, words.into()), change, (order, scope), memory);
                    return Pause::Yield;
                }
                Op::Words { to, binding } => {
                    self.set(to, |_, _| memory.buffers[binding as usize].len() as u32)
                }
                Op::Fence { order, scope, site } => memory.detector.fence(self.actor, order, scope, site),
                Op::Barrier { site, .. } if self.active != self.all() => return Pause::Diverged(site),
                Op::Barrier { scope: Scope::Subgroup, classes, .. } => {
                    memory.detector.lanes_meet(self.actor, classes)
                }
                Op::Barrier { classes, site, .. } => return Pause::Barrier(self.next, classes, site),

                Op::Shuffle { to, from, lane: source } => {
                    self.set(to, |wave, lane| match wave.get(source, lane) {
                        source if wave.active.checked_shr(source).unwrap_or(0) & 1 == 1 => {
                            wave.get(from, source as usize)
                        }
                        _ => UNDEFINED,
                    })
                }
                Op::Reduce { to, from, primitive } => {
                    let total = each(self.active)
                        .map(|lane| self.get(from, lane))
                        .reduce(|a, b| primitive.apply(&[a, b]));
                    self.set(to, |_, _| total.unwrap_or(0));
                }
                Op::Ballot { to, from } => {
                    let votes = self.active & !self.zeros(from);
                    (0..4).for_each(|word| self.set(to + word, |_, _| (votes >> (32 * word)) as u32));
                }

                Op::Repeat { start, site, is_the_schedulers } => {
                    self.next = start as usize + 1;
                    if let (Op::Open { next }, Some(construct)) =
                        (code.ops[start as usize], self.constructs.last_mut())
                    {
                        construct.next = next;
                    }
                    if is_the_schedulers {
                        return Pause::Trip(site);
                    }
                }
                control => self.steer(control),
            }
        }
        Pause::Ended
    }

    fn steer(&mut self, op: Op) {
        match op {
            Op::Open { next } => self.constructs.push(Construct { skipped: 0, left: 0, next }),
            Op::Skip { depth, unless } | Op::Leave { depth, unless } => {
                let (going, construct) = (self.zeros(unless), &mut self.constructs[usize::from(depth)]);
                *if matches!(op, Op::Skip { .. }) { &mut construct.skipped } else { &mut construct.left } |=
                    going;
                self.active &= !going;
            }
            Op::Resume { next, swaps } => {
                let Construct { skipped, left, .. } = self.constructs.pop().expect("it was opened");
                let leaving = if swaps { self.active } else { 0 };
                self.active = self.active & !leaving | skipped;
                self.constructs.push(Construct { skipped: 0, left: left | leaving, next });
            }
            _ => {
                let Construct { skipped, left, .. } = self.constructs.pop().expect("it was opened");
                self.active |= skipped | left;
            }
        }
        if let (0, Some(construct)) = (self.active, self.constructs.last()) {
            self.next = construct.next as usize;
        }
    }

    fn atomic(
        &mut self,
        to: Register,
        (address, words): (Address, u32),
        change: Change,
        ordering: (Order, Scope),
        memory: &mut Memory,
    ) {
        for lane in each(self.active) {
            let access = |word: u32| self.access(Address { offset: address.offset + word, ..address }, lane);
            let bits = |word: &dyn Fn(u32) -> u32| joined([word(0), if words == 2 { word(1) } else { 0 }]);
            let value = |first: Register| bits(&|word| self.get(first + word as Register, lane));
            let before = bits(&|word| memory.peek(&access(word)));
            let after = match change {
                Change::None => None,
                Change::Store(new) | Change::Exchange(new) => Some(value(new)),
                Change::Update(primitive, by) if words == 2 => {
                    Some(Wide::Of(primitive).apply(before, value(by)))
                }
                Change::Update(primitive, by) => {
                    Some(primitive.apply(&[before as u32, value(by) as u32]).into())
                }
                // WGSL lets it fail for no reason.
                Change::CompareExchange { expected, new } => {
                    (before == value(expected) && memory.random.u8(..8) > 0).then(|| value(new))
                }
            };
            let (order, scope) = match change {
                // As the SPIR-V pass has it.
                Change::CompareExchange { .. } if after.is_none() => (Order::Relaxed, ordering.1),
                _ => ordering,
            };
            for word in 0..words {
                let after = after.map(|after| halves(after)[word as usize]);
                memory.atomic(&access(word), !matches!(change, Change::Store(_)), after, order, scope);
            }
            (to..).zip(halves(before)).for_each(|(to, word)| *self.at(to, lane) = word);
            *self.at(to + words as Register, lane) = if after.is_some() { u32::MAX } else { 0 };
        }
    }

    fn access(
        &self,
        Address { space, base, offset, is_outside, reach, site }: Address,
        lane: usize,
    ) -> Access {
        let (word, is_outside) = (self.get(base, lane) + offset, self.get(is_outside, lane) != 0);
        Access { actor: self.actor, lane: lane as u8, space, word, is_outside, reach, site }
    }

    fn all(&self) -> Mask {
        Mask::MAX >> (Mask::BITS as usize - self.lanes)
    }

    /// The active lanes for which `register` is 0.
    fn zeros(&self, register: Register) -> Mask {
        let row = &self.registers[self.start_of(register)..][..self.lanes];
        row.iter().rev().fold(0, |mask, &value| mask << 1 | Mask::from(value == 0)) & self.active
    }

    fn start_of(&self, register: Register) -> usize {
        (self.origin + register as isize * self.lanes as isize) as usize
    }

    fn get(&self, register: Register, lane: usize) -> u32 {
        self.registers[self.start_of(register) + lane]
    }

    fn at(&mut self, register: Register, lane: usize) -> &mut u32 {
        let start = self.start_of(register);
        &mut self.registers[start + lane]
    }

    fn set(&mut self, register: Register, mut value: impl FnMut(&Self, usize) -> u32) {
        for lane in each(self.active) {
            *self.at(register, lane) = value(self, lane);
        }
    }
}
