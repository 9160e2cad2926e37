//! What a client and the service say to each other: JSON in a buffer, and then its length in the variable of the same number.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use taskfront_services::Layout;

pub const LAYOUT: Layout = Layout { variables: 2, buffers: 2, buffer_bytes: 64 << 10 };
pub const REQUEST: u32 = 0;
pub const REPLY: u32 = 1;
/// How long each side waits for the other.
pub const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Serialize, Deserialize)]
pub struct Request {
    /// A program in WGSL, which has no buffers.
    pub source: String,
    pub task: String,
    pub arguments: BTreeMap<String, serde_json::Number>,
}

/// The task's result, or why there is none.
pub type Reply = Result<String, String>;
