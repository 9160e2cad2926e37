//! A typed handle on a program's task, and a run of it.

use std::marker::PhantomData;

use bytemuck::Pod;
use bytesize::ByteSize;
use taskfront_shaders::{Binding, BindingKind, Program as Parsed};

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
        check_task::<A>(&self.parsed, name).map(|()| Task { program: self, arguments: PhantomData })
    }
}

fn check_task<A>(Parsed { task, .. }: &Parsed, name: &str) -> Result<()> {
    let (wgsl, host, size) = (task.argument_bytes, std::any::type_name::<A>(), size_of::<A>());
    if task.name != name {
        Err(Error::Invalid(format!("the program has no task `{name}`; its task is `{}`", task.name)))
    } else if size != wgsl as usize {
        Err(Error::Invalid(format!("the arguments of `{name}` take {wgsl} bytes, but `{host}` has {size}")))
    } else {
        Ok(())
    }
}

/// The queue entry of one root, or of a range of them.
pub fn root<A: Pod>(program: &Parsed, task: &str, arguments: &A, range: Option<u32>) -> Result<Vec<u32>> {
    check_task::<A>(program, task)?;
    if range.is_some() && !program.task.is_range {
        return Err(Error::Invalid(format!("`{task}` is not a `@range` task")));
    }
    Ok(program.task.entry(bytemuck::bytes_of(arguments), range.unwrap_or(1)))
}

/// Fails unless `bound` names each of the program's buffers and no other, with enough bytes.
pub fn check_buffers(program: &Parsed, bound: &[(&str, u64)]) -> Result<()> {
    if let Some((name, _)) = bound.iter().find(|(name, _)| program.bindings.iter().all(|b| b.name != *name)) {
        return Err(Error::Invalid(format!("the program has no buffer `{name}`")));
    }
    program.bindings.iter().try_for_each(|Binding { name, min_bytes, .. }| {
        match bound.iter().find(|(own, _)| own == name) {
            None => Err(Error::Invalid(format!("no buffer is bound to `{name}`"))),
            Some(&(_, bytes)) if bytes < u64::from(*min_bytes) => Err(Error::Invalid(format!(
                "the buffer bound to `{name}` has {bytes} bytes, but its type takes {min_bytes}"
            ))),
            Some(_) => Ok(()),
        }
    })
}

impl<'a, A: Pod> Task<'a, A> {
    /// A run from one root. The root of a `@range` task has index 0.
    pub fn run(&self, arguments: A) -> Run<'a> {
        self.start(&arguments, None)
    }

    /// A run of a `@range` task from `count` roots, with the indices below `count`.
    pub fn run_range(&self, arguments: A, count: u32) -> Run<'a> {
        self.start(&arguments, Some(count))
    }

    fn start(&self, arguments: &A, range: Option<u32>) -> Run<'a> {
        let roots = root(&self.program.parsed, &self.program.parsed.task.name, arguments, range);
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
        let sizes: Vec<_> = self.buffers.iter().map(|&(name, buffer)| (name, buffer.size())).collect();
        check_buffers(&self.program.parsed, &sizes)?;
        let buffers = bindings.iter().map(|binding| self.buffer_for(binding)).collect::<Result<Vec<_>>>()?;
        self.program.launch(&self.roots?, &buffers, &self.options)
    }

    fn buffer_for(&self, binding: &Binding) -> Result<&'a wgpu::Buffer> {
        let Binding { name, kind, .. } = binding;
        let &(_, buffer) = self.buffers.iter().find(|(bound, _)| bound == name).expect("it was checked");
        let gpu = self.program.gpu();
        let (usage, limit) = match kind {
            BindingKind::Uniform => {
                (wgpu::BufferUsages::UNIFORM, gpu.device().limits().max_uniform_buffer_binding_size)
            }
            _ => (wgpu::BufferUsages::STORAGE, gpu.largest_binding()),
        };
        let problem = if !buffer.usage().contains(usage) {
            format!("lacks the usage {usage:?}")
        } else if buffer.size() > limit {
            format!("is past this adapter's limit of {}", ByteSize(limit))
        } else {
            return Ok(buffer);
        };
        Err(Error::Invalid(format!("the buffer bound to `{name}` {problem}")))
    }
}
