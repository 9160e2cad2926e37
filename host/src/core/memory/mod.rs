//! The buffers of a run that devices share. Each device has memory of its own, and nothing is coherent.
//!
//! Plain buffers keep to lazy release consistency. A device *releases* before any task or result leaves it: it compares its copy with a
//! *twin*, and adds the difference to its rank's log. It *acquires* before it takes tasks: it applies the differences that it lacks. A message that
//! carries tasks or results also carries the part of the log that its receiver lacks. So each log is in an order that happens-before
//! allows, and a task sees all that happened before it. An interval ends with every rank's log applied to the snapshot.
//!
//! | File | Has |
//! |---|---|
//! | [`diff`] | What has changed in one buffer |
//! | [`log`] | A rank's differences, and which of them each other rank has |
//! | [`replica`] | A device's twins |
//! | [`partition`] | Which device owns which elements of a partitioned buffer |
//! | [`home`] | A rank's buffers between intervals |

mod diff;
mod home;
mod log;
mod partition;
mod replica;

pub(crate) use home::{Home, Update, Written};
pub(crate) use log::{Changes, Log};
pub use partition::Owners;
pub(crate) use partition::{Owner, Part, Partition, Share, rows_of};
pub(crate) use replica::{Replica, Twin};
