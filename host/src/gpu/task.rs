//! A typed handle on a program's task, and a run of it.

use std::marker::PhantomData;

use bytemuck::Pod;
use bytesize::ByteSize;
use taskfront_shaders::{Binding, BindingKind};

use crate::{Error, Program, Report, Result, RunOptions};

/// A program's task, whose arguments on the host are an `A`.
#[derive(Debug)]
pub struct Task<'a, A> {
    program: &'a Program,
    arguments: PhantomData<fn(A)>,
}

/// A run that has yet to start. Nothing happens until [`Run::wait`].
#[derive(Debug)]
#[must_use]
pub struct Run<'a> {
    program: &'a Program,
    /// The roots' queue entries.
    roots: Result<Vec<u32>>,
    buffers: Vec<(&'a str, &'a wgpu::Buffer)>,
    options: RunOptions,
}

impl Program {
    /// The task of this name. `A` must be laid out as a WGSL struct of the task's parameters would be, leaving
    /// out the index of a `@range` task. Its size is checked here.
    pub fn task<A: Pod>(&self, name: &str) -> Result<Task<'_, A>> {
        let task = &self.parsed.task;
        if task.name != name {
            return Err(Error::Invalid(format!(
                "the program has no task `{name}`; its task is `{}`",
                task.name
            )));
        }
        if size_of::<A>() != task.argument_bytes as usize {
            let (wgsl, host, size) = (task.argument_bytes, std::any::type_name::<A>(), size_of::<A>());
            return Err(Error::Invalid(format!(
                "the arguments of `{name}` take {wgsl} bytes, but `{host}` has {size}"
            )));
        }
        Ok(Task { program: self, arguments: PhantomData })
    }
}

impl<'a, A: Pod> Task<'a, A> {
    /// A run from one root. The root of a `@range` task has index 0.
    pub fn run(&self, arguments: A) -> Run<'a> {
        self.start(Ok(self.program.parsed.task.entry(bytemuck::bytes_of(&arguments), 1)))
    }

    /// A run of a `@range` task from `count` roots, with the indices below `count`.
    pub fn run_range(&self, arguments: A, count: u32) -> Run<'a> {
        let task = &self.program.parsed.task;
        let refusal = || Error::Invalid(format!("`{}` is not a `@range` task", task.name));
        self.start(
            task.is_range.then(|| task.entry(bytemuck::bytes_of(&arguments), count)).ok_or_else(refusal),
        )
    }

    fn start(&self, roots: Result<Vec<u32>>) -> Run<'a> {
        Run { program: self.program, roots, buffers: Vec::new(), options: RunOptions::default() }
    }
}

impl<'a> Run<'a> {
    /// Binds `buffer` to the program's variable of this name. Every one of them needs a buffer.
    pub fn bind(mut self, name: &'a str, buffer: &'a wgpu::Buffer) -> Self {
        self.buffers.retain(|&(earlier, _)| earlier != name);
        self.buffers.push((name, buffer));
        self
    }

    /// Sets the run's limits.
    pub fn options(self, options: &RunOptions) -> Self {
        Self { options: options.clone(), ..self }
    }

    /// Runs the roots and all their descendants, and blocks until they have finished.
    pub fn wait(self) -> Result<Report> {
        let bindings = &self.program.parsed.bindings;
        if let Some((name, _)) =
            self.buffers.iter().find(|(name, _)| bindings.iter().all(|b| b.name != *name))
        {
            return Err(Error::Invalid(format!("the program has no buffer `{name}`")));
        }
        let buffers = bindings.iter().map(|binding| self.buffer_for(binding)).collect::<Result<Vec<_>>>()?;
        self.program.launch(&self.roots?, &buffers, &self.options)
    }

    fn buffer_for(&self, binding: &Binding) -> Result<&'a wgpu::Buffer> {
        let Binding { name, kind, min_bytes } = binding;
        let bound = self.buffers.iter().find(|(bound, _)| bound == name);
        let &(_, buffer) = bound.ok_or_else(|| Error::Invalid(format!("no buffer is bound to `{name}`")))?;
        let gpu = self.program.gpu();
        let (usage, limit) = match kind {
            BindingKind::Uniform => {
                (wgpu::BufferUsages::UNIFORM, gpu.device().limits().max_uniform_buffer_binding_size)
            }
            _ => (wgpu::BufferUsages::STORAGE, gpu.largest_binding()),
        };
        let problem = if !buffer.usage().contains(usage) {
            format!("lacks the usage {usage:?}")
        } else if buffer.size() < u64::from(*min_bytes) {
            format!("has {} bytes, but its type takes {min_bytes}", buffer.size())
        } else if buffer.size() > limit {
            format!("is past this adapter's limit of {}", ByteSize(limit))
        } else {
            return Ok(buffer);
        };
        Err(Error::Invalid(format!("the buffer bound to `{name}` {problem}")))
    }
}
