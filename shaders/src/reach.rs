//! Which invocations may share a word of storage within a dispatch, and so what each plain access must pay.
//!
//! The scheduler's functions say so with `@reach lane`, `@reach worker` or `@reach ring`. Any other access to writable
//! storage, a task's own included, reaches the whole device. The SPIR-V pass and the checker both go by these marks.

use crate::{Program, Scope, Target, Worker, tokens};

/// The invocations with which a plain access to storage can be ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// None but its own. Vulkan calls such an access private.
    Lane,
    /// Those of its sub-group.
    Subgroup,
    /// All.
    Device,
}

impl Reach {
    /// The scope at which the access must be made available or visible, unless it is private.
    pub(crate) fn scope(self) -> Option<Scope> {
        match self {
            Self::Lane => None,
            Self::Subgroup => Some(Scope::Subgroup),
            Self::Device => Some(Scope::Device),
        }
    }
}

impl Target {
    /// Whether a worker's lanes meet around each round, and so can store into each other's columns of a ring.
    pub(crate) fn lanes_share_storage(&self, program: &Program) -> bool {
        program.writes_storage() || self.worker == Worker::Workgroup
    }
}

/// The name and the reach of each function of the `runtime`'s WGSL that has a mark.
pub(crate) fn marked_in(runtime: &str, program: &Program, target: &Target) -> Vec<(String, Reach)> {
    let marked = |function: tokens::Declaration| {
        let reach = match function.tags.first()?.tag()?.strip_prefix("reach ")? {
            "ring" if target.lanes_share_storage(program) => Reach::Subgroup,
            "worker" => Reach::Subgroup,
            "ring" | "lane" => Reach::Lane,
            _ => unreachable!("the scheduler names an unknown reach"),
        };
        Some((function.name.text.into(), reach))
    };
    tokens::declarations(runtime).into_iter().filter_map(marked).collect()
}
