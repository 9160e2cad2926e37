//! A typed handle on a program's task.

use std::marker::PhantomData;

use bytemuck::Pod;

use taskfront_shaders::Values;

use super::{Program, Run};
use crate::Result;
use crate::core::roots;
use crate::core::roots::Roots;
use crate::gpu::{Start, Word};

/// A program's task, which on the host takes an `A` and returns an `R`.
#[derive(Clone, Debug)]
pub struct Task<A, R = ()> {
    program: Program,
    number: usize,
    types: PhantomData<fn(A) -> R>,
}

impl Program {
    /// The task of this name. `A` must be laid out as a WGSL struct of the task's parameters would be, leaving
    /// out the index of a `@range` task, and `R` as its result. Either is `()` if there is nothing.
    pub fn task<A: Pod, R: Pod>(&self, name: &str) -> Result<Task<A, R>> {
        let number = roots::find_typed_task::<A, R>(self.parsed(), name)?;
        Ok(Task { program: self.clone(), number, types: PhantomData })
    }
}

impl<A: Pod, R: Pod> Task<A, R> {
    /// A run from one root. The root of a `@range` task has index 0.
    pub fn run(&self, arguments: A) -> Run<R> {
        self.start(&[arguments], None, only_result)
    }

    /// A run from one root for each of `arguments`. Their results are in the same order.
    pub fn run_many(&self, arguments: &[A]) -> Run<Vec<R>> {
        self.start(arguments, None, each_result)
    }

    /// A run of a `@range` task from `count` roots, with the indices below `count`.
    pub fn run_range(&self, arguments: A, count: u32) -> Run<Vec<R>> {
        self.start(&[arguments], Some(count), each_result)
    }

    /// A run from roots that are on the GPU: one for each of the first values in `arguments`, a storage buffer. The
    /// four bytes of `count` say how many, and their buffer needs the usage `COPY_SRC`.
    ///
    /// A [recorded](crate::run::Recorder) run takes them as it runs. One that is waited for reads them back first, so then
    /// `arguments` needs that usage too.
    pub fn run_from(&self, arguments: &wgpu::Buffer, count: wgpu::BufferSlice) -> Run<Vec<R>> {
        const { assert!(size_of::<A>() > 0, "a task with no arguments has no buffer of them") };
        let count = Word::new(count, "the count of roots", wgpu::BufferUsages::COPY_SRC);
        let start =
            count.map(|count| Start::Device { task: self.number, arguments: arguments.clone(), count });
        Run::new(&self.program, start, each_result)
    }

    fn start<T>(
        &self,
        arguments: &[A],
        range: Option<u32>,
        value: fn(Vec<u8>, usize, &Values) -> T,
    ) -> Run<T> {
        let roots =
            Roots::new(self.program.parsed(), self.number, arguments.iter().map(bytemuck::bytes_of), range);
        Run::new(&self.program, roots.map(Start::Host), value)
    }
}

fn only_result<R: Pod>(bytes: Vec<u8>, _: usize, _: &Values) -> R {
    bytemuck::pod_read_unaligned(&bytes)
}

fn each_result<R: Pod>(bytes: Vec<u8>, count: usize, _: &Values) -> Vec<R> {
    let mut results = bytemuck::zeroed_vec(count);
    if size_of::<R>() > 0 {
        bytemuck::cast_slice_mut(&mut results).copy_from_slice(&bytes);
    }
    results
}
