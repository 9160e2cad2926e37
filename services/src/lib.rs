//! Clients and services: codelets in two processes that do not trust each other share one [`Region`] of memory, with
//! [buffers](Buffer) and [synchronisation variables](Variable) in it. It needs Linux.
//!
//! A codelet that finds a variable not ready spins briefly, and then gives its thread up. Its state stays in its own
//! process. Whatever the other process writes to the region, the codelet goes on exactly once, within its time limit.
//!
//! ```
//! # #[cfg(target_os = "linux")] {
//! use std::time::Duration;
//!
//! use taskfront::cpu::Executor;
//! use taskfront_services::{Layout, Listener, Region};
//!
//! const LIMIT: Duration = Duration::from_secs(60);
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("doubler");
//! let listener = Listener::bind(&path, Layout { variables: 2, buffers: 0, buffer_bytes: 0 })?;
//! // A thread stands in for another process.
//! let client = std::thread::spawn(move || {
//!     let region = Region::connect(path, LIMIT)?;
//!     region.variable(0)?.put_blocking(21, LIMIT)?;
//!     region.variable(1)?.take_blocking(LIMIT)
//! });
//!
//! let region = listener.accept(LIMIT)?;
//! let (request, reply) = (region.variable(0)?, region.variable(1)?);
//! let executor = Executor::new()?;
//! let serve = executor.invoke(|frame| {
//!     request.take(frame, LIMIT, move |frame, taken| match taken {
//!         Ok(number) => reply.put(frame, number.wrapping_mul(2), LIMIT, |frame, put| frame.finish(put)),
//!         Err(error) => frame.finish(Err(error)),
//!     })
//! });
//! serve.wait()?.value?;
//! assert_eq!(client.join().unwrap()?, 42);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(unsafe_code)]
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unreachable_code, unused_variables))]

mod buffer;
mod endpoint;
mod error;
mod handle;
mod layout;
mod memory;
mod region;
#[cfg_attr(target_os = "linux", path = "system/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "system/unsupported.rs")]
mod system;
mod threads;
mod variable;
mod waiters;

pub use buffer::Buffer;
pub use error::{Error, Result};
pub use layout::Layout;
pub use region::{Listener, Region};
pub use variable::Variable;

#[cfg(all(test, target_os = "linux"))]
mod hostile_tests;
