//! Why a call failed.

use std::io;
use std::time::Duration;

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A wait has reached its limit. It has changed no variable.
    #[error("timed out after {0:?}")]
    TimedOut(Duration),

    /// The other process has closed the region, or has ended.
    #[error("the other process has closed the region, or has ended")]
    PeerGone,

    /// A layout, an index or a length is out of range.
    #[error("{0}")]
    Invalid(String),

    /// What a service has offered is not a region that is safe to map.
    #[error("the service's region is refused: {0}")]
    BadRegion(String),

    /// This system is not Linux.
    #[error("clients and services need Linux")]
    Unsupported,

    /// The system has refused a call.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was to be done.
        action: String,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    /// For `map_err`, on a call that was to do this `action`.
    pub(crate) fn system<E: Into<io::Error>>(action: impl Into<String>) -> impl FnOnce(E) -> Self {
        |cause| Self::System { action: action.into(), cause: cause.into() }
    }
}
