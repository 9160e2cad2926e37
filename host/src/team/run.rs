//! A team's run that has yet to start.

use std::fmt;

use bytemuck::Pod;

use super::{Migrant, Report, Team, cpu_member::CpuForm, supervisor};
use crate::{
    Error, Gpu, Resource, Result, RunOptions,
    cpu::TaskTree,
    gpu::{resource, roots::Roots},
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
    bound: Vec<(String, Bound<'a>)>,
    pub cpu_form: Option<&'a dyn CpuForm>,
    pub options: RunOptions,
}

enum Bound<'a> {
    Bytes(&'a [u8]),
    Made(Box<dyn Fn(&Gpu) -> Resource + Sync + 'a>),
}

impl<'a, T> Run<'a, T> {
    pub(super) fn new(team: &'a Team, roots: Result<Roots>, value: fn(Vec<u8>, usize) -> T) -> Self {
        let job =
            |roots| Job { team, roots, bound: Vec::new(), cpu_form: None, options: RunOptions::default() };
        Self { job: roots.map(job), value }
    }

    fn with(mut self, change: impl FnOnce(&mut Job<'a>)) -> Self {
        _ = self.job.as_mut().map(change);
        self
    }

    /// Gives each GPU a buffer of `contents`, for the program's variable of this name.
    pub fn bind<E: Pod>(self, name: &str, contents: &'a [E]) -> Self {
        self.with(|job| job.bound.push((name.into(), Bound::Bytes(bytemuck::cast_slice(contents)))))
    }

    /// Binds what `make` makes on each GPU, such as a texture's view.
    pub fn bind_with(self, name: &str, make: impl Fn(&Gpu) -> Resource + Sync + 'a) -> Self {
        self.with(|job| job.bound.push((name.into(), Bound::Made(Box::new(make)))))
    }

    /// The program's other form. It declares the same reductions, and the same outputs in the same order, and each of
    /// its tasks has the effect of the program's task with those arguments and that index.
    pub fn cpu_form<F: TaskTree<Arguments: Migrant>>(self, tree: &'a F) -> Self {
        self.with(|job| job.cpu_form = Some(tree))
    }

    /// Sets the run's limits. The devices have equal parts of the memory limit.
    pub fn options(self, options: &RunOptions) -> Self {
        self.with(|job| job.options = options.clone())
    }

    /// Runs the roots and all their descendants, and blocks until they have finished.
    pub fn wait(self) -> Result<Report<T>> {
        let job = self.job?;
        job.check()?;
        Ok(supervisor::run(&job)?.map(|bytes| (self.value)(bytes, job.roots.count as usize)))
    }
}

impl Job<'_> {
    pub fn members(&self) -> usize {
        self.team.programs.len() + usize::from(self.team.executor.is_some())
    }

    fn check(&self) -> Result<()> {
        let program = &self.team.parsed;
        if self.members() == 0 {
            return Err(Error::Invalid("the team has no device".into()));
        }
        self.team.can_share()?;
        match (self.team.executor, self.cpu_form) {
            (Some(_), None) => {
                Err(Error::Invalid("the team has the CPU, but the run has no CPU form".into()))
            }
            (_, form) => form.map_or(Ok(()), |form| form.check(program)),
        }
    }

    /// For each of the program's variables.
    pub fn resources(&self, gpu: &Gpu) -> Result<Vec<Resource>> {
        let program = &self.team.parsed;
        let make = |(bound, binding)| {
            let resource = match bound {
                &Bound::Bytes(bytes) => Resource::from(&gpu.buffer(bytes)?),
                Bound::Made(make) => make(gpu),
            };
            resource.check(gpu, binding).map(|()| resource)
        };
        resource::in_order(program, &self.bound)?.into_iter().zip(&program.bindings).map(make).collect()
    }
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("team", &self.job.as_ref().map(|job| job.team)).finish_non_exhaustive()
    }
}
