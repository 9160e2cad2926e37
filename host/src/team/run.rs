//! A team's run that has yet to start.

use std::{
    fmt,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use bytemuck::Pod;
use taskfront_shaders::{Binding, BindingKind};

use super::{Migrant, Report, Team, course, cpu_member::CpuForm};
use crate::{
    Bindable, Error, Gpu, Result, RunOptions,
    cpu::TaskTree,
    gpu::{bindable, roots::Roots},
};

/// A run whose roots give a `T`. Nothing happens until [`Run::wait`].
#[must_use]
pub struct Run<'a, T = ()> {
    job: Result<Job<'a>>,
    value: fn(Vec<u8>, usize) -> T,
}

/// A run, whatever its type.
pub(super) struct Job<'a> {
    pub team: &'a Team<'a>,
    pub roots: Roots,
    pub name: Option<String>,
    bound: Vec<(String, Bound<'a>)>,
    pub cpu_form: Option<&'a dyn CpuForm>,
    pub options: RunOptions,
}

type Make<'a> = Box<dyn Fn(&Gpu) -> Result<Bindable> + Sync + 'a>;

enum Bound<'a> {
    Bytes(&'a [u8]),
    Cells(&'a [AtomicU32]),
    Made(Make<'a>),
}

impl<'a, T> Run<'a, T> {
    pub(crate) fn new(team: &'a Team, roots: Result<Roots>, value: fn(Vec<u8>, usize) -> T) -> Self {
        let (name, bound, cpu_form, options) = Default::default();
        Self { job: roots.map(|roots| Job { team, roots, name, bound, cpu_form, options }), value }
    }

    fn with(mut self, change: impl FnOnce(&mut Job<'a>)) -> Self {
        _ = self.job.as_mut().map(change);
        self
    }

    /// Gives each GPU a buffer of `contents`, for the program's read-only variable of this name.
    pub fn bind<E: Pod>(self, name: &str, contents: &'a [E]) -> Self {
        self.with(|job| job.bound.push((name.into(), Bound::Bytes(bytemuck::cast_slice(contents)))))
    }

    /// Binds a buffer that tasks write to. It starts as `cells`, and they have its contents when the run has ended. A
    /// CPU form works on the same `cells`.
    pub fn bind_writable(self, name: &str, cells: &'a [AtomicU32]) -> Self {
        self.with(|job| job.bound.push((name.into(), Bound::Cells(cells))))
    }

    /// Binds what `make` makes on each GPU, such as a texture's view. It is called again after each snapshot, and what
    /// it makes is no part of the run's identity.
    pub fn bind_with(self, name: &str, make: impl Fn(&Gpu) -> Result<Bindable> + Sync + 'a) -> Self {
        self.with(|job| job.bound.push((name.into(), Bound::Made(Box::new(make)))))
    }

    /// The program's other form. It declares the same reductions, and the same outputs in the same order, and each of
    /// its tasks has the effect of the program's task with those arguments and that index.
    pub fn cpu_form<F: TaskTree<Arguments: Migrant, Value: Pod>>(self, tree: &'a F) -> Self {
        self.with(|job| job.cpu_form = Some(tree))
    }

    /// Lets `name` stand for the program's text in the run's identity, so that its checkpoints outlive edits. Give a
    /// new name when the tasks, reductions or outputs change their order, layout or meaning.
    pub fn named(self, name: impl fmt::Display) -> Self {
        self.with(|job| job.name = Some(name.to_string()))
    }

    /// Sets the run's limits. The devices have equal parts of the memory limit.
    pub fn options(self, options: &RunOptions) -> Self {
        self.with(|job| job.options = options.clone())
    }

    /// Runs the roots and all their descendants, and blocks until they have finished.
    pub fn wait(self) -> Result<Report<T>> {
        let job = self.job?;
        Ok(course::run(&job)?.map(|bytes| (self.value)(bytes, job.roots.count as usize)))
    }
}

impl<'a> Job<'a> {
    pub fn check(&self) -> Result<()> {
        let (team, invalid) = (self.team, |problem: String| Err(Error::Invalid(problem)));
        match team.programs.len() + usize::from(team.executor.is_some()) {
            0 => return invalid("the team has no device".into()),
            1 if team.cluster.is_none_or(|cluster| cluster.ranks() == 1) => {}
            _ => team.can_share()?,
        }
        for (bound, Binding { name, kind, .. }) in self.bound()? {
            match (bound, kind) {
                (Bound::Cells(_), BindingKind::Writable) => {}
                (_, BindingKind::Writable) => {
                    return invalid(format!("`{name}` is writable: use `bind_writable`"));
                }
                _ if kind.is_written() => {
                    return invalid(format!("a snapshot cannot hold the texture `{name}`"));
                }
                (Bound::Cells(_), _) => return invalid(format!("`{name}` is not a writable buffer")),
                _ => {}
            }
        }
        team.governor.check()?;
        match (team.executor, self.cpu_form) {
            (Some(_), None) => invalid("the team has the CPU, but the run has no CPU form".into()),
            (_, form) => form.map_or(Ok(()), |form| form.check(&team.parsed)),
        }
    }

    /// For each of the program's variables.
    fn bound(&self) -> Result<impl Iterator<Item = (&Bound<'a>, &Binding)>> {
        Ok(bindable::in_order(&self.team.parsed, &self.bound)?.into_iter().zip(&self.team.parsed.bindings))
    }

    pub fn constant_bytes(&self) -> impl Iterator<Item = &[u8]> {
        let bound = self.bound().into_iter().flatten();
        bound.filter_map(|(bound, _)| if let &Bound::Bytes(bytes) = bound { Some(bytes) } else { None })
    }

    fn cells(&self) -> impl Iterator<Item = &[AtomicU32]> {
        let bound = self.bound().into_iter().flatten();
        bound.filter_map(|(bound, _)| if let &Bound::Cells(cells) = bound { Some(cells) } else { None })
    }

    /// What the caller's cells hold.
    pub fn read_cells(&self) -> Vec<Vec<u32>> {
        self.cells().map(|cells| cells.iter().map(|cell| cell.load(Relaxed)).collect()).collect()
    }

    pub fn write_cells(&self, buffers: &[Vec<u32>]) {
        self.cells()
            .flatten()
            .zip(buffers.iter().flatten())
            .for_each(|(cell, &word)| cell.store(word, Relaxed));
    }

    /// For each of the program's variables. The writable ones start with `buffers`.
    pub fn resources(&self, gpu: &Gpu, buffers: &[Vec<u32>]) -> Result<Vec<Bindable>> {
        let mut buffers = buffers.iter();
        let make = |(bound, binding): (_, &Binding)| {
            let resource = match bound {
                &Bound::Bytes(bytes) => gpu.buffer(bytes).map(|buffer| Bindable::from(&buffer)),
                Bound::Cells(_) => {
                    gpu.buffer(buffers.next().expect("it fits")).map(|buffer| Bindable::from(&buffer))
                }
                Bound::Made(make) => make(gpu),
            };
            let resource = resource.map_err(|error| match error {
                Error::Unsupported(problem) => Error::Unsupported(format!("`{}`: {problem}", binding.name)),
                other => other,
            })?;
            resource.check(gpu, binding).map(|()| resource)
        };
        self.bound()?.map(make).collect()
    }
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("team", &self.job.as_ref().map(|job| job.team)).finish_non_exhaustive()
    }
}
