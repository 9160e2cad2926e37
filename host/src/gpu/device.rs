//! A GPU as a [`Device`] of the run loop. It sets up the buffers of each interval, and [`Epochs`] does the rest.

use std::time::Duration;

use taskfront_shaders::Program;

use super::adapter::FXC_ADVICE;
use super::epochs::Epochs;
use super::queues::BoundQueues;
use super::{Bindable, Gpu, GpuProgram};
use crate::core::device::{Device, DeviceInfo, Progress, Setup};
use crate::core::memory::Share;
use crate::core::options::Tuning;
use crate::core::pending::Pending;
use crate::core::results::Results;
use crate::{Report, Result};

/// Other devices wait up to one submission for work, so a GPU that shares keeps them shorter than one that does not.
const SHARED_EPOCH: Duration = Duration::from_millis(10);

/// Makes what each of the program's variables has on a GPU, given the writable buffers and what it owns. It says whether it has uploaded any.
type Bind<'a> = dyn Fn(&Gpu, &Results, &[Option<Share>]) -> Result<(Vec<Bindable>, bool)> + Sync + 'a;

pub(crate) struct GpuDevice<'a> {
    compiled: GpuProgram,
    program: &'a Program,
    bind: &'a Bind<'a>,
    epochs: Option<Epochs<'a, BoundQueues>>,
    /// The names of the writable buffers that are to be read back.
    written: Vec<String>,
}

impl<'a> GpuDevice<'a> {
    pub fn new(compiled: &GpuProgram, program: &'a Program, bind: &'a Bind<'a>) -> Self {
        Self { compiled: compiled.clone(), program, bind, epochs: None, written: Vec::new() }
    }

    fn epochs(&mut self) -> &mut Epochs<'a, BoundQueues> {
        self.epochs.as_mut().expect("an interval has started")
    }
}

impl Device for GpuDevice<'_> {
    fn name(&self) -> String {
        self.compiled.gpu().adapter().name().into()
    }

    async fn start(&mut self, mut setup: Setup) -> Result<DeviceInfo> {
        let (compiled, gpu) = (&self.compiled, self.compiled.gpu());
        self.epochs = None;
        if !setup.is_alone {
            setup.options.tuning.get_or_insert(Tuning { epoch: SHARED_EPOCH, ..compiled.tuning() });
        }
        let (resources, has_uploads) = (self.bind)(gpu, &setup.results, &setup.shares)?;
        self.written = setup.results.buffers.drain(..).map(|(name, _)| name).collect();
        if has_uploads {
            // Uploads are set-up, and are not to be timed with the run.
            gpu.read_async::<u32>(&gpu.zeroed_buffer(4)?).await?;
        }
        let ((geometry, shrunk), adapter) = (compiled.plan(&setup.options, true)?, gpu.adapter());
        for warning in shrunk.as_deref().into_iter().chain(adapter.may_use_fxc().then_some(FXC_ADVICE)) {
            setup.signals.warn(warning);
        }
        let queues = compiled.queues(&geometry, resources, setup.options.memory_limit).await?;
        let (pacer, uses_cpu_cores) = (compiled.pacer(&geometry, &setup.options), adapter.is_software());
        let epochs = self.epochs.insert(Epochs::new(queues, self.program, geometry, pacer));
        // A device that must be idle for a part of the time can have nothing queued.
        epochs.runs_ahead = !setup.options.is_governed && (setup.is_alone || !uses_cpu_cores);
        epochs.has_watchdog = !uses_cpu_cores;
        let info = epochs.start(setup).await?;
        Ok(DeviceInfo { uses_cpu_cores, ..info })
    }

    async fn take(&mut self, tasks: Pending) -> Result<()> {
        self.epochs().take(tasks).await
    }

    async fn work(&mut self) -> Result<Progress> {
        self.epochs().work().await
    }

    async fn give_up(&mut self) -> Result<Pending> {
        self.epochs().give_up().await
    }

    async fn finish(&mut self) -> Result<Report> {
        let mut report = self.epochs().finish().await?;
        let Epochs { backend: queues, options, replica, .. } =
            self.epochs.take().expect("an interval has started");
        let indexed = std::mem::take(&mut report.buffers);
        for (place, (binding, resource)) in
            self.program.declared_bindings().zip(&queues.resources).enumerate()
        {
            let is_released = replica.as_ref().is_some_and(|replica| replica.merges(place));
            if let Some(buffer) =
                resource.buffer().filter(|_| self.written.contains(&binding.name) && !is_released)
            {
                report.buffers.push((binding.name.clone(), self.compiled.gpu().read_async(buffer).await?));
            }
        }
        report.buffers.extend(indexed);
        self.compiled.recycle(queues.queues, options.memory_limit);
        Ok(report)
    }

    async fn reopen(&mut self) -> Result<()> {
        self.epochs = None;
        self.compiled.reopened().await.map(|compiled| self.compiled = compiled)
    }
}
