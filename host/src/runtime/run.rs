//! A run that has yet to start, and how it comes to the run loop.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::AtomicU32;

use bytemuck::Pod;
use taskfront_shaders::{Binding, Sharing, Values};

use super::Program;
use super::inputs::{Bytes, Input, Inputs};
use crate::core::blocking;
use crate::core::checkpoint::Identity;
use crate::core::device::{AnyDevice, Device};
use crate::core::memory::{Partition, Share};
use crate::core::results::Results;
use crate::core::roots::Roots;
use crate::core::run_loop;
use crate::core::run_loop::{Devices, Plan, Role};
use crate::cpu::{CpuDevice, CpuForm, Form, Migrant, TaskTree};
use crate::gpu::{Bindable, Gpu, GpuDevice, Start};
use crate::{Error, Report, Result, RunOptions, cpu};

/// A run whose roots give a `T`. Nothing happens until [`wait`](Run::wait) or `.await`, or until it is
/// [recorded](crate::run::Recorder).
///
/// A run that is given a reference becomes a [`BorrowingRun`], which has the same methods but cannot be awaited.
pub type Run<T = ()> = BorrowingRun<'static, T>;

/// A [`Run`] that may borrow its inputs for `'a`. Unless that is `'static` it cannot be awaited, because a future that
/// was forgotten would go on using what it had borrowed:
///
/// ```compile_fail,E0597
/// # async fn sum(task: taskfront::Task<(), u32>) {
/// let numbers = vec![1_u32, 2, 3];
/// task.run(()).bind_data("numbers", &numbers).await;
/// # }
/// ```
#[must_use]
pub struct BorrowingRun<'a, T = ()> {
    pub(crate) program: Program,
    pub(crate) start: Result<Start>,
    /// Makes the value from the bytes of the roots' results, their count and their type.
    value: fn(Vec<u8>, usize, &Values) -> T,
    inputs: Vec<(String, Input<'a>)>,
    cpu_form: Option<Box<dyn CpuForm + 'a>>,
    devices: Vec<Box<dyn AnyDevice + Send + Sync + 'a>>,
    name: Option<String>,
    pub(crate) options: RunOptions,
    /// For a tile codelet that has been placed: whether the run is on the CPU alone, or else on a GPU alone.
    pub(crate) is_on_cpu: Option<bool>,
}

/// What a run that can start has.
struct Checked<'a> {
    roots: Roots,
    inputs: Inputs<'a>,
    partitions: Vec<Partition<'a>>,
    /// The part that the CPU takes in it.
    cpu_role: Option<Role>,
}

impl<'a, T> BorrowingRun<'a, T> {
    pub(super) fn new(
        program: &Program,
        start: Result<Start>,
        value: fn(Vec<u8>, usize, &Values) -> T,
    ) -> Self {
        let (program, options) = (program.clone(), RunOptions::default());
        Self {
            program,
            start,
            value,
            inputs: Vec::new(),
            cpu_form: None,
            devices: Vec::new(),
            name: None,
            is_on_cpu: None,
            options,
        }
    }

    fn with_input(mut self, name: &str, input: Input<'a>) -> Self {
        self.inputs.push((name.into(), input));
        self
    }

    /// Gives the program's buffer of this name its contents, from a `Vec`, a slice or the like. Every variable needs one
    /// of the `bind` methods. If tasks write to the buffer, [the report](crate::run::Results::buffer) has the outcome.
    ///
    /// The run fails if the elements are numbers of a type that the buffer does not have. Bytes and structs are taken as they are.
    pub fn bind_data<E: Pod>(self, name: &str, data: impl AsRef<[E]> + Send + Sync + 'a) -> Self {
        self.with_input(name, Input::Data(Box::new(Bytes(data, PhantomData))))
    }

    /// Gives a partitioned buffer, which has so many `elements` in all, only those that this rank owns, in their order.
    /// [`Cluster::block`](crate::run::Cluster::block) and [`Cluster::rows`](crate::run::Cluster::rows) say which those are. If tasks write to the
    /// buffer, the report has the same part.
    pub fn bind_part<E: Pod>(
        self,
        name: &str,
        elements: u32,
        data: impl AsRef<[E]> + Send + Sync + 'a,
    ) -> Self {
        self.with_input(name, Input::Part(elements, Box::new(Bytes(data, PhantomData))))
    }

    /// Gives a buffer that tasks only read some contents that are no part of the run's identity in a checkpoint. That suits
    /// a setting that changes no answer, or a table that follows from the run's [name](Self::named).
    pub fn bind_auxiliary<E: Pod>(self, name: &str, data: &'a [E]) -> Self {
        self.with_input(name, Input::Auxiliary(bytemuck::cast_slice(data)))
    }

    /// Gives a buffer its contents, and fails the run if tasks may write to it.
    pub(crate) fn bind_read_only(self, name: &str, bytes: &'a [u8]) -> Self {
        self.with_input(name, Input::ReadOnly(bytes))
    }

    /// Binds a writable buffer that starts as `cells`. When the run has ended they have its contents, and the report has
    /// not. The CPU works on them in place.
    pub fn bind_writable(self, name: &str, cells: &'a [AtomicU32]) -> Self {
        self.with_input(name, Input::Cells(cells))
    }

    /// Binds a wgpu buffer, texture view or sampler. The run then stays on the GPU that made it, and takes no snapshots.
    pub fn bind(self, name: &str, resource: impl Into<Bindable>) -> Self {
        self.with_input(name, Input::Resource(resource.into()))
    }

    /// Binds what `make` makes on each GPU, such as a texture's view, to a variable that tasks only read. It is called
    /// again after each snapshot, and what it makes is no part of the run's identity in a checkpoint.
    pub fn bind_with(self, name: &str, make: impl Fn(&Gpu) -> Result<Bindable> + Send + Sync + 'a) -> Self {
        self.with_input(name, Input::Made(Box::new(make)))
    }

    /// Gives the CPU a form of the program in Rust to run in place of its WGSL, by a reference, a `Box` or an `Arc`. It declares the same reductions, and
    /// the same outputs in the same order, and each of its tasks has the effect of the program's task with those
    /// arguments and that index.
    pub fn cpu_form(
        self,
        tree: impl Deref<Target: TaskTree<Arguments: Migrant, Value: Pod>> + Send + Sync + 'a,
    ) -> Self {
        Self { cpu_form: Some(Box::new(tree)), ..self }
    }

    /// Adds a device of your own, which shares the run with the runtime's.
    pub fn device(mut self, device: impl Device + Send + Sync + 'a) -> Self {
        self.devices.push(Box::new(device));
        self
    }

    /// Lets `name` stand for the program's text in the run's identity, so that its checkpoints outlive edits. Give a
    /// new name when the tasks, reductions or outputs change their order, layout or meaning.
    pub fn named(self, name: impl fmt::Display) -> Self {
        Self { name: Some(name.to_string()), ..self }
    }

    /// Sets the run's limits, checkpoints and other options.
    pub fn options(self, options: &RunOptions) -> Self {
        Self { options: options.clone(), ..self }
    }

    /// Runs the roots and all their descendants, and blocks until they have finished.
    pub fn wait(self) -> Result<Report<T>> {
        blocking::wait_for(self.wait_async())
    }

    /// The form of [`Self::wait`] that also works in a browser, even for a run that borrows. Elsewhere it blocks when
    /// it is polled, so an asynchronous application awaits the run itself.
    pub async fn wait_async(mut self) -> Result<Report<T>> {
        let (start, mut added) =
            (std::mem::replace(&mut self.start, Err(Error::Cancelled)), std::mem::take(&mut self.devices));
        let start = start.and_then(|start| self.choose_form(added.len()).map(|()| start));
        let (parsed, runtime) = (&**self.program.parsed(), self.program.runtime());
        let checked = start.and_then(|start| self.check(start, added.len()));
        let Checked { roots, inputs, partitions, cpu_role } =
            checked.map_err(|error| run_loop::abandon(error, &self.options))?;

        let (result, count) = (&parsed.tasks[roots.task].result, roots.count() as usize);
        let bind =
            |gpu: &Gpu, results: &Results, shares: &[Option<Share>]| inputs.on_gpu(gpu, results, shares);
        let (bind_on_cpu, executor) =
            (|shares: &[Option<Share>]| inputs.on_cpu(shares), || runtime.executor());
        let compiled =
            if self.leaves_gpus_out(cpu_role == Some(Role::Active)) { &[] } else { self.program.gpus() };
        let mut gpus = Vec::from_iter(compiled.iter().map(|gpu| GpuDevice::new(gpu, parsed, &bind)));
        let executable = || self.program.executable();
        let form =
            || self.cpu_form.as_deref().map_or_else(|| Form::Wgsl(&executable, &bind_on_cpu), Form::Tree);
        let mut cpu = cpu_role.map(|_| CpuDevice::new(parsed, form(), &executor, inputs.cells_in_place()));
        let can_roll_back =
            runtime.rolls_back && inputs.tied_to_a_gpu().is_none() && gpus.len() + added.len() > 0;
        let all = gpus.iter_mut().map(|gpu| gpu as &mut (dyn AnyDevice + Send));
        let all = all
            .chain(added.iter_mut().map(|device| &mut **device as _))
            .chain(cpu.iter_mut().map(|cpu| cpu as _));

        let devices = Devices { all: all.collect(), cpu: cpu_role, can_roll_back };
        let is_on_cpu_alone = devices.all.len() == 1 && cpu_role.is_some();
        let plan = self.plan(roots, (&inputs, &partitions), is_on_cpu_alone);
        let ended = run_loop::run(plan, &self.options, devices).await;
        let mut report = ended.map_err(|mut error| {
            if let Error::InTask(failure) = &mut error {
                failure.results.collect_indexed(parsed);
            }
            if runtime.names_tasks { error } else { error.into_released() }
        })?;
        report.collect_indexed(parsed);
        let is_cache = |name: &str| {
            parsed.bindings.iter().any(|binding| binding.name == name && binding.sharing == Sharing::Cache)
        };
        report.buffers.retain(|(name, _)| !is_cache(name));
        let cells = inputs.cells();
        cpu::store_cells(&cells, &report);
        report.buffers.retain(|(name, _)| cells.iter().all(|(other, _)| other != name));
        Ok(report.map(|words| (self.value)(result.unpack_all(&words), count, result)))
    }

    /// Whether a checkpoint or another rank must know the run.
    fn is_known_elsewhere(&self) -> bool {
        self.options.checkpoint.is_some() || self.options.resume.is_some() || self.options.peers().is_some()
    }

    /// This rank's number, and how many there are.
    fn rank(&self) -> (u32, u32) {
        self.options.peers().map_or((0, 1), |cluster| (cluster.rank(), cluster.ranks()))
    }

    /// Turns to the program's shareable form, unless the run is for one device from start to end. It has this many devices `added`.
    fn choose_form(&mut self, added: usize) -> Result<()> {
        let runtime = self.program.runtime();
        let own = if self.is_on_cpu.is_some() || runtime.picks_devices {
            1
        } else {
            self.program.gpus().len() + usize::from(runtime.executor.is_some())
        };
        if own + added > 1 || self.is_known_elsewhere() {
            self.program = self.program.shareable()?;
        }
        Ok(())
    }

    /// Fails unless the run can start, with this many devices `added`.
    fn check(&self, start: Start, added: usize) -> Result<Checked<'_>> {
        let (program, invalid) = (&self.program, |problem: String| Err(Error::Invalid(problem)));
        let (runtime, inputs) = (program.runtime(), Inputs::new(program.parsed(), &self.inputs)?);
        let tied = inputs.tied_to_a_gpu();
        let fits_cpu = match &self.cpu_form {
            Some(form) => Ok(form.check(program.parsed(), inputs.cells().len())?),
            None => inputs.check_for_cpu(),
        };
        let compile_for_cpu =
            || if self.cpu_form.is_some() { Ok(()) } else { program.executable().map(drop) };
        let wants_gpu =
            tied.is_some() || self.options.workgroups.is_some() || self.options.queue_memory.is_some();
        let picks_cpu = || {
            fits_cpu.is_ok()
                && !wants_gpu
                && runtime.prefers_cpu(program.parsed())
                && compile_for_cpu().is_ok()
        };
        let has_cpu = self.is_on_cpu.unwrap_or_else(|| runtime.executor.is_some() || picks_cpu());
        let gpus = if self.leaves_gpus_out(has_cpu) { 0 } else { program.compiled_gpus()?.len() };
        let is_shared = gpus + added + usize::from(has_cpu) > 1 || self.options.peers().is_some();
        if gpus + added == 0 && !has_cpu {
            return invalid("the run has no device".into());
        } else if is_shared {
            program.can_share()?;
        }
        let is_private = |binding: &&Binding| {
            binding.is_partitioned() || (binding.kind.is_written() && binding.sharing != Sharing::Cache)
        };
        if let Some(binding) =
            program.parsed().bindings.iter().find(is_private).filter(|_| is_shared && added > 0)
        {
            let what = if program.parsed().indexed.is_empty() {
                format!("`{}`", binding.name)
            } else {
                "buffers or indexed records".into()
            };
            return invalid(format!("a device that a run adds cannot share {what} with others"));
        }
        let is_saved = self.options.checkpoint.is_some() || self.options.resume.is_some();
        if let Some(name) = tied.filter(|_| is_shared || is_saved || gpus == 0) {
            return invalid(format!(
                "`{name}` is bound to one GPU's resource, which no checkpoint or other device can have: use `bind_data` or `bind_with`"
            ));
        }
        self.options.governor.check()?;
        let role = match has_cpu {
            true => compile_for_cpu().and(fits_cpu).map(|()| Some(Role::Active))?,
            false => fits_cpu.ok().map(|()| Role::Standby),
        };
        let partitions = inputs.partitions(is_shared || program.parsed().is_partitioned(), self.rank())?;
        Ok(Checked { roots: start.into_host(|| program.first_gpu())?, inputs, partitions, cpu_role: role })
    }

    fn leaves_gpus_out(&self, has_cpu: bool) -> bool {
        has_cpu && (self.program.runtime().picks_devices || self.is_on_cpu.is_some())
    }

    fn plan<'p>(
        &'p self,
        roots: Roots,
        (inputs, partitions): (&Inputs, &'p [Partition<'p>]),
        is_on_cpu_alone: bool,
    ) -> Result<Plan<'p>> {
        let (parsed, options) = (&**self.program.parsed(), &self.options);
        let (mut plan, is_known_elsewhere) =
            (Plan { partitions, ..Plan::new(parsed, roots, options)? }, self.is_known_elsewhere());
        plan.first.results.buffers = inputs.writable_buffers(is_on_cpu_alone && !is_known_elsewhere);
        if is_known_elsewhere {
            plan.identity = Some((
                Identity::new(parsed, self.name.as_deref(), &plan.first, &inputs.constants(), options),
                inputs.digest_of_parts(partitions, self.rank()),
            ));
        }
        Ok(plan)
    }

    /// For a run that is not waited for: what each of the program's variables has on `gpu`.
    pub(crate) fn resources(&self, gpu: &Gpu) -> Result<Vec<Bindable>> {
        let inputs = Inputs::new(self.program.parsed(), &self.inputs)?;
        if let Some((name, _)) = inputs.writable_buffers(false).first() {
            return Err(Error::Invalid(format!(
                "nothing would read `{name}` back in this run: bind a wgpu buffer to it"
            )));
        }
        Ok(inputs.on_gpu(gpu, &Results::default(), &[])?.0)
    }

    /// The variables that are bound to wgpu buffers, with those.
    pub(crate) fn buffers(&self) -> impl Iterator<Item = (&Binding, &wgpu::Buffer)> {
        self.program.parsed().bindings.iter().filter_map(|binding| {
            let (_, Input::Resource(resource)) =
                self.inputs.iter().rfind(|(name, _)| *name == binding.name)?
            else {
                return None;
            };
            Some((binding, resource.buffer()?))
        })
    }
}

impl<T> fmt::Debug for BorrowingRun<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("name", &self.name)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
