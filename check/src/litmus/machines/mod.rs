//! The memory systems that a test can be run on.

pub(super) mod caches;
pub(super) mod location_consistency;
pub(super) mod sequential;
