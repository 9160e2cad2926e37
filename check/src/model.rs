//! The memory models.

use std::fmt;

use taskfront::gpu::Policy;

/// A definition of happens-before. A race is a conflict that it leaves unordered in some sequentially consistent
/// execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Model {
    /// Scopes are ignored.
    Drf,
    /// A release pairs only with an acquire of the same scope, and a whole chain must stay in one scope.
    Direct,
    /// They pair in the same way, but a chain may change scope at each stop.
    Indirect,
}

impl From<Policy> for Model {
    fn from(policy: Policy) -> Self {
        match policy {
            Policy::Direct => Self::Direct,
            Policy::Indirect => Self::Indirect,
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Drf => "DRF",
            Self::Direct => "HRF-direct",
            Self::Indirect => "HRF-indirect",
        })
    }
}
