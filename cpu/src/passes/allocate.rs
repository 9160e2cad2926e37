//! Register allocation. Each variable has one place for its whole lifetime, and those that are used most often for their
//! length get the registers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use super::Listing;
use crate::ir::{self, Instruction, Names, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The register of this class that has this number.
    Register(usize, u8),
    /// A row of the frame.
    Slot(u32),
}

pub struct Allocation {
    /// The place of each variable that the code has.
    pub places: Vec<Option<Place>>,
    pub slots: u32,
}

impl Allocation {
    /// The numbers of the registers of this `class` that it uses.
    #[cfg(target_arch = "x86_64")]
    pub fn registers(&self, class: usize) -> impl Iterator<Item = u8> {
        (0..32).filter(move |&number| self.places.contains(&Some(Place::Register(class, number))))
    }
}

/// The first and the last moment at which each variable must be kept. The instruction at position `n` reads at the moment
/// `2 * n`, and writes at the next, so its result can have the place of an operand that dies there.
pub struct Lifetimes(Vec<Option<(usize, usize)>>);

impl Lifetimes {
    pub fn of(code: &[Instruction], names: &Names) -> Self {
        let mut lifetimes = names.for_each_variable(None);
        for (position, instruction) in code.iter().enumerate() {
            let reads = instruction.reads().map(|read| (read, 2 * position));
            for (variable, moment) in reads.chain(instruction.to.map(|to| (to, 2 * position + 1))) {
                lifetimes[variable as usize].get_or_insert((moment, moment)).1 = moment;
            }
        }
        // For each position, the innermost loop that has it, and for each loop, the one that it is in.
        let (loops, mut innermost, mut outer, mut open) =
            (ir::loops(code, names), Vec::new(), Vec::new(), None);
        for position in 0..code.len() {
            if loops.get(outer.len()).is_some_and(|&(start, _)| start == position) {
                outer.push(open.replace(outer.len()));
            }
            innermost.push(open);
            if let Some(ended) = open.filter(|&open| loops[open].1 == position) {
                open = outer[ended];
            }
        }
        // A variable that is used both inside a loop and outside it is kept through all of the loop.
        let around = |moment: usize| {
            std::iter::successors(innermost[moment / 2], |&inner| outer[inner]).map(|number| loops[number])
        };
        for (first, last) in lifetimes.iter_mut().flatten() {
            let start =
                around(*first).take_while(|&(_, end)| end < *last / 2).last().map(|(start, _)| 2 * start);
            let end =
                around(*last).take_while(|&(start, _)| start > *first / 2).last().map(|(_, end)| 2 * end + 1);
            (*first, *last) = (start.unwrap_or(*first), end.unwrap_or(*last));
        }
        Self(lifetimes)
    }

    /// From the position at which `variable` starts to that at which it ends.
    pub fn positions(&self, variable: Variable) -> Range<usize> {
        self.0[variable as usize].map_or(0..0, |(first, last)| first / 2..last / 2)
    }
}

/// `registers` says how many there are of each class, and `class_of` which class suits a variable.
pub fn allocate(
    Listing { code, names, .. }: &Listing,
    registers: &[u8],
    class_of: impl Fn(Variable) -> usize,
) -> Allocation {
    let (mut weights, mut partners) = (names.for_each_variable(0.0), names.for_each_variable([None; 2]));
    for (instruction, frequency) in code.iter().zip(ir::frequencies(code, names)) {
        instruction
            .reads()
            .chain(instruction.to)
            .for_each(|variable| weights[variable as usize] += frequency);
        // Sharing a register with the first operand saves a move.
        if let (Some(to), Some(from)) = (instruction.to, instruction.reads().next()) {
            (partners[to as usize][0], partners[from as usize][1]) = (Some(from), Some(to));
        }
    }
    let lifetimes = Lifetimes::of(code, names).0.into_iter().enumerate();
    let mut lifetimes =
        Vec::from_iter(lifetimes.filter_map(|(variable, lifetime)| Some((lifetime?, variable))));
    lifetimes.sort_by_cached_key(|&((first, last), variable)| {
        Reverse((weights[variable] / (last - first + 4) as f32).to_bits())
    });

    // For each register, the last moment of each lifetime that it has, by the first.
    let mut taken = Vec::from_iter(registers.iter().map(|&count| vec![BTreeMap::new(); count.into()]));
    let mut places = names.for_each_variable(None);
    lifetimes.retain(|&((first, last), variable)| {
        let class = class_of(variable as Variable);
        let hints = partners[variable].into_iter().filter_map(|partner| match places[partner? as usize]? {
            Place::Register(other, number) if other == class => Some(number),
            _ => None,
        });
        let is_free = |&number: &u8| {
            taken[class][usize::from(number)].range(..=last).next_back().is_none_or(|(_, &end)| end < first)
        };
        let Some(number) = hints.chain(0..registers[class]).find(is_free) else { return true };
        taken[class][usize::from(number)].insert(first, last);
        places[variable] = Some(Place::Register(class, number));
        false
    });

    lifetimes.sort_unstable();
    let mut slots = BinaryHeap::new();
    for ((first, last), variable) in lifetimes {
        let is_free = slots.peek().is_some_and(|&Reverse((end, _))| end < first);
        let slot =
            if is_free { slots.pop().map_or(0, |Reverse((_, slot))| slot) } else { slots.len() as u32 };
        slots.push(Reverse((last, slot)));
        places[variable] = Some(Place::Slot(slot));
    }
    Allocation { places, slots: slots.len() as u32 }
}
