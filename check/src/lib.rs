//! Finds scoped races under HRF-direct and HRF-indirect: in [`litmus`] tests, and with [`Check`] in a GPU program
//! and the scheduler that runs it. A check needs no GPU.
//!
//! ```
//! use taskfront::Source;
//! use taskfront_check::{Check, Verdict};
//!
//! let wgsl = "
//!     @group(0) @binding(0) var<storage, read_write> cells: array<u32>;
//!
//!     /// @range
//!     fn fill(value: u32, index: u32) {
//!         cells[index / 2] = value;
//!     }";
//! let check = Check::new(Source::new("fill.wgsl", wgsl))?.bind("cells", &[0_u32; 50]);
//! let findings = check.run_range("fill", 7_u32, 100)?;
//! assert_eq!(findings.verdict(), Verdict::Race);
//! assert!(findings.to_string().contains("fill.wgsl:6"));
//! # Ok::<(), taskfront::Error>(())
//! ```

// Only the running of a litmus test on a GPU has any.
#![deny(unsafe_code)]

mod chain;
pub mod litmus;
mod model;
mod shader;

pub use model::Model;
#[doc(hidden)]
pub use shader::Profile;
pub use shader::{Check, Fault, Findings, Finished, Verdict};
