//! Finding a vertex by its id, quickly enough to do so for every arc of a file.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::RandomState;

use super::Ids;
use super::interner::{DENSE, RankedBits};

/// The inverse of a graph's [`Ids`].
pub(super) enum Index<'a> {
    Counted(Range<u64>),
    Listed { dense: RankedBits, sparse: HashMap<u64, u32, RandomState> },
    Named(HashMap<&'a str, u32, RandomState>),
}

impl<'a> Index<'a> {
    pub fn new(ids: &'a Ids) -> Self {
        match ids {
            Ids::Counted(ids) => Self::Counted(ids.clone()),
            Ids::Listed(ids) => {
                let (dense, sparse) = ids.split_at(ids.partition_point(|&id| id < DENSE.into()));
                let end = dense.last().map_or(0, |&last| last as u32 + 1);
                Self::Listed {
                    dense: RankedBits::new(end, dense.iter().map(|&id| id as u32)),
                    sparse: sparse.iter().copied().zip(dense.len() as u32..).collect(),
                }
            }
            Ids::Named(names) => Self::Named(names.iter().map(|name| &**name).zip(0..).collect()),
        }
    }

    /// The id that stands for `name`, which is no vertex's if none has that name.
    pub fn name(&self, name: &str) -> u64 {
        let Self::Named(vertices) = self else { return u64::MAX };
        vertices.get(name).map_or(u64::MAX, |&vertex| vertex.into())
    }

    /// The vertex that has `id`. If none has, this may be some other.
    #[inline(always)]
    pub fn vertex(&self, id: u64) -> Option<u32> {
        match self {
            Self::Counted(ids) => ids.contains(&id).then(|| (id - ids.start) as u32),
            Self::Listed { dense, .. } if id < DENSE.into() => dense.rank(id as u32),
            Self::Listed { sparse, .. } => sparse.get(&id).copied(),
            Self::Named(_) => id.try_into().ok(),
        }
    }
}
