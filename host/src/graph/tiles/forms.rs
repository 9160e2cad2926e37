//! A tile codelet's code, behind an interface with no types.

use std::collections::VecDeque;
use std::error::Error;
use std::sync::Mutex;

use super::Accesses;
use crate::RunOptions;
use crate::core::panics::drop_quietly;
use crate::cpu::sync::lock;
use crate::cpu::worker::Worker;
use crate::gpu::{Dispatch, Kernel};
use crate::graph::firing::Firing;
use crate::graph::wire::Reader;

pub(super) type FormResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) type OnCpu<'env, K, A, T> =
    Box<dyn for<'a> FnMut(K, <A as Accesses>::Slices<'a>) -> FormResult<T> + Send + 'env>;

/// A GPU form that gets the tiles' blocks and the options of the graph's run, and returns when its work has finished.
pub(super) type Blocking<'env, K, T> =
    Box<dyn FnMut(K, &[wgpu::Buffer], &RunOptions) -> FormResult<T> + Send + 'env>;

pub(super) enum OnGpu<'env, K, T> {
    /// The last makes its token, which says nothing.
    Dispatch(Box<dyn FnMut(K) -> Dispatch + Send + 'env>, fn() -> T),
    Blocking(Blocking<'env, K, T>),
}

/// Which GPU form a codelet has.
#[derive(Clone)]
pub(super) enum GpuForm {
    Dispatch(Kernel),
    Blocking,
}

/// A codelet's jobs start one at a time and in order, and each takes the oldest tokens.
pub(super) trait Forms: Send + Sync {
    /// # Safety
    ///
    /// For this and `finish`, `firing` is the codelet's own.
    unsafe fn take_tokens(&self, firing: &mut Firing, worker: &mut Worker);
    /// Puts its result, which a dispatch has without running.
    unsafe fn finish(&self, firing: Firing, worker: &mut Worker);
    /// # Safety
    ///
    /// During the call nothing else writes to its tiles, or reads one that it writes.
    unsafe fn run_on_cpu(&self) -> FormResult<()>;
    fn dispatch(&self) -> Dispatch;
    fn run_blocking(&self, blocks: &[wgpu::Buffer], options: &RunOptions) -> FormResult<()>;
    /// Drops what a run that failed has left.
    fn clear(&self);
}

pub(super) struct Typed<'env, R: Reader, A: Accesses, T> {
    reader: R,
    accesses: A,
    cpu: Mutex<Option<OnCpu<'env, R::Tokens, A, T>>>,
    gpu: Mutex<Option<OnGpu<'env, R::Tokens, T>>>,
    blank: Option<fn() -> T>,
    tokens: Mutex<VecDeque<R::Tokens>>,
    result: Mutex<Option<T>>,
}

impl<'env, R: Reader, A: Accesses, T> Typed<'env, R, A, T> {
    pub fn new(
        reader: R,
        accesses: A,
        cpu: Option<OnCpu<'env, R::Tokens, A, T>>,
        gpu: Option<OnGpu<'env, R::Tokens, T>>,
    ) -> Self {
        let blank = if let Some(OnGpu::Dispatch(_, blank)) = gpu { Some(blank) } else { None };
        Self {
            reader,
            accesses,
            cpu: cpu.into(),
            gpu: gpu.into(),
            blank,
            tokens: Mutex::default(),
            result: None.into(),
        }
    }

    fn oldest_tokens(&self) -> R::Tokens {
        lock(&self.tokens).pop_front().expect("a job starts after its firing")
    }
}

impl<R: Reader<Tokens: Send>, A: Accesses, T: Send> Forms for Typed<'_, R, A, T> {
    unsafe fn take_tokens(&self, firing: &mut Firing, worker: &mut Worker) {
        // SAFETY: the firing is of the node whose input arcs `reader` was made with.
        let tokens = unsafe { self.reader.read(firing, worker) };
        lock(&self.tokens).push_back(tokens);
    }

    unsafe fn finish(&self, firing: Firing, worker: &mut Worker) {
        let result = self.blank.map(|blank| blank()).or_else(|| lock(&self.result).take());
        // SAFETY: the firing is of the node whose output is a `Wire<T>`.
        unsafe { firing.finish(result.expect("its job has run"), worker) }
    }

    unsafe fn run_on_cpu(&self) -> FormResult<()> {
        let (mut form, tokens) = (lock(&self.cpu), self.oldest_tokens());
        // SAFETY: the caller keeps conflicting accesses away from the tiles until this returns, and `form` cannot keep them.
        let slices = unsafe { self.accesses.slices() };
        let result = form.as_mut().expect("it was placed by its forms")(tokens, slices)?;
        *lock(&self.result) = Some(result);
        Ok(())
    }

    fn dispatch(&self) -> Dispatch {
        let Some(OnGpu::Dispatch(form, _)) = &mut *lock(&self.gpu) else { unreachable!("it has a kernel") };
        form(self.oldest_tokens())
    }

    fn run_blocking(&self, blocks: &[wgpu::Buffer], options: &RunOptions) -> FormResult<()> {
        let Some(OnGpu::Blocking(form)) = &mut *lock(&self.gpu) else { unreachable!("it has no kernel") };
        let result = form(self.oldest_tokens(), blocks, options)?;
        *lock(&self.result) = Some(result);
        Ok(())
    }

    fn clear(&self) {
        let (tokens, result) = (std::mem::take(&mut *lock(&self.tokens)), lock(&self.result).take());
        tokens.into_iter().for_each(|tokens| drop_quietly(|| drop(tokens)));
        drop_quietly(|| drop(result));
    }
}
