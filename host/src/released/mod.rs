//! The first release's names and entry points. Each keeps working, at the path that it had.
//!
//! | In the first release | Now |
//! |---|---|
//! | [`Gpu::compile`], [`Gpu::compile_with`] | [`Runtime::gpu`], [`Runtime::compile_options`] and [`Runtime::compile`] |
//! | [`Program::gpu`], [`Program::variant`], [`Program::shader_text`] | The same methods of [`Program::first_gpu`] |
//! | [`team::Team`], with its own `Task`, `Run` and `Report` | A [`Runtime`] with several devices, and [`RunOptions`](crate::RunOptions) |
//! | The items that are re-exported below, at the crate's root | In [`gpu`](crate::gpu) and [`run`](crate::run) |

pub mod team;

#[doc(no_inline)]
pub use crate::gpu::Adapter;
#[doc(no_inline)]
pub use crate::gpu::Bindable;
#[doc(no_inline)]
pub use crate::gpu::Capability;
#[doc(no_inline)]
pub use crate::gpu::CompileOptions;
#[doc(no_inline)]
pub use crate::gpu::Dispatch;
#[doc(no_inline)]
pub use crate::gpu::Gpu;
use crate::gpu::GpuProgram;
#[doc(no_inline)]
pub use crate::gpu::Kernel;
#[doc(no_inline)]
pub use crate::gpu::Layer;
#[doc(no_inline)]
pub use crate::gpu::Policy;
#[doc(no_inline)]
pub use crate::gpu::Variant;
#[doc(no_inline)]
pub use crate::gpu::WorkerKind;
#[doc(no_inline)]
pub use crate::gpu::wgpu;
#[doc(no_inline)]
pub use crate::run::AnyReport;
#[doc(no_inline)]
pub use crate::run::Best;
#[doc(no_inline)]
pub use crate::run::Cancel;
#[doc(no_inline)]
pub use crate::run::CompileError;
#[doc(no_inline)]
pub use crate::run::Event;
#[doc(no_inline)]
pub use crate::run::Receipt;
#[doc(no_inline)]
pub use crate::run::Recorder;
#[doc(no_inline)]
pub use crate::run::Results;
#[doc(no_inline)]
pub use crate::run::Running;
#[doc(no_inline)]
pub use crate::run::Stall;
#[doc(no_inline)]
pub use crate::run::SyncOps;
#[doc(no_inline)]
pub use crate::run::Trace;
#[doc(no_inline)]
pub use crate::run::Track;
#[doc(no_inline)]
pub use crate::run::Watch;
#[doc(no_inline)]
pub use crate::run::agree;
use crate::{Program, Result, Runtime, Source};

/// The first release's way to compile. A run of such a program fails if its GPU does, and takes no snapshots.
impl Gpu {
    /// Compiles a program for this GPU alone, with the default options.
    pub fn compile(&self, source: Source) -> Result<Program> {
        self.compile_with(source, CompileOptions::default())
    }

    /// Compiles a program for this GPU alone.
    pub fn compile_with(&self, source: Source, options: CompileOptions) -> Result<Program> {
        Runtime::new()
            .gpu(self)
            .compile_options(options)
            .roll_back(false)
            .with_released_errors()
            .compile(source)
    }
}

/// The first release's programs each had one GPU. These methods panic for a program that can have none.
impl Program {
    /// The GPU of [`Self::first_gpu`].
    pub fn gpu(&self) -> &Gpu {
        self.only_gpu().gpu()
    }

    /// The form of the scheduler on that GPU.
    pub fn variant(&self) -> Variant {
        self.only_gpu().variant()
    }

    /// The whole shader for that GPU.
    pub fn shader_text(&self) -> &str {
        self.only_gpu().shader_text()
    }

    fn only_gpu(&self) -> &GpuProgram {
        self.first_gpu().expect("the program has a GPU")
    }
}
