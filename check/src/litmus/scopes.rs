//! Where threads are, and the scopes that they synchronise at.

use std::fmt;

use super::program::Program;
use super::{Error, Result};

/// A bit for each thread.
pub(super) type Threads = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub device: i32,
    pub workgroup: i32,
    /// `None` for a sub-group of the thread's own.
    pub subgroup: Option<i32>,
}

/// One instance of a scope. Two are the same only if they are equal, even where the test puts the same threads in
/// both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    WorkItem(usize),
    /// The sub-group of a thread that was not placed in one.
    LoneSubgroup(usize),
    Subgroup(Place),
    Workgroup {
        device: i32,
        workgroup: i32,
    },
    Device(i32),
    System,
    Declared(String, Threads),
    /// The talk's S12, which is the first and second work-groups.
    Stages(String),
}

/// The narrowest part of a GPU that holds all of a scope's threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Subgroup,
    Workgroup,
    Device,
}

pub(super) fn members(set: impl Into<u128>) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(set.into()), |&set: &u128| Some(set & set.wrapping_sub(1)));
    rest.take_while(|&set| set != 0).map(|set| set.trailing_zeros() as usize)
}

impl Place {
    pub fn subgroup(self, thread: usize) -> Scope {
        if self.subgroup.is_some() { Scope::Subgroup(self) } else { Scope::LoneSubgroup(thread) }
    }

    pub fn workgroup(self) -> Scope {
        Scope::Workgroup { device: self.device, workgroup: self.workgroup }
    }
}

impl Scope {
    pub fn holds(&self, thread: usize, place: Place) -> bool {
        match self {
            Self::WorkItem(holder) | Self::LoneSubgroup(holder) => *holder == thread,
            Self::Subgroup(holder) => *holder == place,
            Self::Workgroup { .. } => *self == place.workgroup(),
            Self::Device(device) => *device == place.device,
            Self::System => true,
            Self::Declared(_, threads) => threads >> thread & 1 == 1,
            Self::Stages(name) => name[1..].bytes().any(|digit| i32::from(digit - b'1') == place.workgroup),
        }
    }
}

impl Program {
    pub fn threads_in(&self, scope: &Scope) -> Threads {
        let threads = self.threads.iter().enumerate();
        threads.map(|(number, thread)| Threads::from(scope.holds(number, thread.place)) << number).sum()
    }

    /// The threads of `thread`'s sub-group, and those of its work-group.
    pub fn neighbours(&self, thread: usize) -> [Threads; 2] {
        let place = self.threads[thread].place;
        [place.subgroup(thread), place.workgroup()].map(|scope| self.threads_in(&scope))
    }

    pub fn level(&self, scope: usize) -> Level {
        match &self.scopes[scope] {
            Scope::WorkItem(_) | Scope::LoneSubgroup(_) | Scope::Subgroup(_) => Level::Subgroup,
            Scope::Workgroup { .. } => Level::Workgroup,
            Scope::Device(_) | Scope::System => Level::Device,
            declared => {
                let threads = self.threads_in(declared);
                let [_, workgroup] = self.neighbours(threads.trailing_zeros() as usize);
                if threads & !workgroup == 0 { Level::Workgroup } else { Level::Device }
            }
        }
    }
}

/// Which operations can pair: those that act on a common *channel*.
///
/// Each scope is a channel. With scope inclusion, so is the overlap of any two, and an operation acts on every
/// channel within its scope that holds its thread. Two then share one exactly when each one's scope holds the
/// other's thread.
pub(super) struct Channels(Vec<Vec<u128>>);

impl Channels {
    pub fn new(program: &Program, inclusion: bool) -> Result<Self> {
        let scopes: Vec<_> = program.scopes.iter().map(|scope| program.threads_in(scope)).collect();
        let mut overlaps: Vec<_> = scopes.iter().flat_map(|a| scopes.iter().map(move |b| a & b)).collect();
        overlaps.sort_unstable();
        overlaps.dedup();
        if if inclusion { overlaps.len() } else { scopes.len() } > 128 {
            return Err(Error::TooLarge("it has more than 128 scopes".into()));
        }
        let of = |thread: usize, scope: usize| {
            let acts_on = |overlap: Threads| overlap & !scopes[scope] == 0 && overlap >> thread & 1 == 1;
            let included = overlaps
                .iter()
                .enumerate()
                .map(|(channel, &overlap)| u128::from(acts_on(overlap)) << channel);
            if inclusion { included.sum() } else { 1 << scope }
        };
        Ok(Self(
            (0..program.threads.len())
                .map(|t| (0..scopes.len()).map(|scope| of(t, scope)).collect())
                .collect(),
        ))
    }

    /// A bit for each channel that an operation acts on.
    pub fn of(&self, thread: usize, scope: usize) -> u128 {
        self.0[thread][scope]
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WorkItem(thread) => write!(f, "work-item P{thread}"),
            Self::LoneSubgroup(thread) => write!(f, "P{thread}'s sub-group"),
            Self::Subgroup(place) => {
                write!(f, "sub-group {} of {}", place.subgroup.unwrap_or(0), place.workgroup())
            }
            Self::Workgroup { device: 0, workgroup } => write!(f, "work-group {workgroup}"),
            Self::Workgroup { device, workgroup } => write!(f, "work-group {workgroup} of device {device}"),
            Self::Device(device) => write!(f, "device {device}"),
            Self::System => write!(f, "all devices"),
            Self::Declared(name, _) | Self::Stages(name) => write!(f, "{name}"),
        }
    }
}
