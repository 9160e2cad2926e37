//! The policies: tables from each queue to the scope at which it synchronises.

use std::fmt;

/// The memory model that the queues' synchronisation is written for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Policy {
    /// HRF-direct: a chain of synchronisation must stay in one scope. A producer does not know its
    /// consumer, so every queue operation has device scope.
    Direct,
    /// HRF-indirect: a chain may change scope at each stop. Every queue has its own scope, and the donor
    /// of a task links the chain.
    #[default]
    Indirect,
}

impl Policy {
    /// Both policies.
    pub const ALL: [Self; 2] = [Self::Direct, Self::Indirect];

    #[doc(hidden)]
    pub fn scope(self, queue: Queue) -> Scope {
        match (self, queue) {
            (Self::Direct, _) | (_, Queue::Device) => Scope::Device,
            (Self::Indirect, Queue::Workgroup) => Scope::Workgroup,
            (Self::Indirect, Queue::Subgroup) => Scope::Subgroup,
        }
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Direct => "direct",
            Self::Indirect => "indirect",
        })
    }
}

/// What the queues synchronise with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layer {
    /// Acquire and release at each scope, on Vulkan with its memory model.
    Scoped,
    /// Only what WGSL promises: tasks cross sub-groups at barriers, and work-groups between dispatches.
    Portable,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Scoped => "scoped",
            Self::Portable => "portable",
        })
    }
}

/// A level of the scheduler's queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// A sub-group's own.
    Subgroup,
    /// The one that a work-group's sub-groups share.
    Workgroup,
    /// The one that all work-groups share.
    Device,
}

/// The invocations that an ordering reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those of this sub-group.
    Subgroup,
    /// Those of this work-group.
    Workgroup,
    /// All.
    Device,
}

/// What a marked function does to the order of accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Nothing.
    Relaxed,
    /// Later accesses stay after it.
    Acquire,
    /// Earlier accesses stay before it.
    Release,
    /// Both.
    AcquireRelease,
    /// Both, and every invocation of the scope waits for the others.
    Barrier,
}

impl Order {
    /// Whether later accesses stay after it.
    pub fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    /// Whether earlier accesses stay before it.
    pub fn releases(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Acquire)
    }
}
