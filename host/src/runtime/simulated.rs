//! Several simulated GPUs that share a run, for the checker. They take turns on the calling thread, so a seed fixes the whole run.

use taskfront_shaders::Program;

use super::inputs::{Bytes, Input, Inputs};
use crate::core::device::{AnyDevice, Device, DeviceInfo, Progress, Setup};
use crate::core::pending::Pending;
use crate::core::roots::Roots;
use crate::core::run_loop::{self, Plan};
use crate::gpu::backend::{Backend, Memory};
use crate::gpu::epochs::Epochs;
use crate::{Report, Result, RunOptions};

/// Makes the GPU of some number, given what each of the program's variables starts with there.
pub(crate) type Make<'a, B> = &'a dyn Fn(usize, Vec<Vec<u32>>) -> Epochs<'a, B>;

struct Simulated<'a, 'i, B> {
    program: &'a Program,
    inputs: &'i Inputs<'i>,
    make: Make<'a, B>,
    /// One for each interval so far.
    intervals: Vec<Epochs<'a, B>>,
}

impl<'a, B> Simulated<'a, '_, B> {
    fn epochs(&mut self) -> &mut Epochs<'a, B> {
        self.intervals.last_mut().expect("an interval has started")
    }
}

impl<B: Backend> Device for Simulated<'_, '_, B> {
    fn name(&self) -> String {
        "a simulated GPU".into()
    }

    async fn start(&mut self, setup: Setup) -> Result<DeviceInfo> {
        let words = |place| {
            self.inputs.first_words(place, &setup.results, &setup.shares).unwrap_or_default().into_owned()
        };
        self.intervals.push((self.make)(
            setup.options.device_number as usize,
            (0..self.program.bindings.len()).map(words).collect(),
        ));
        self.epochs().start(setup).await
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
        let (program, epochs) = (self.program, self.epochs());
        let mut report = epochs.finish().await?;
        for (place, binding) in program.partitions().filter(|(_, binding)| binding.kind.is_written()) {
            let memory = Memory::Variable(place);
            report.buffers.push((
                binding.name.clone(),
                epochs.backend.read(&[(memory, 0..epochs.backend.words(memory))]).await?,
            ));
        }
        Ok(report)
    }
}

/// Runs `roots` on so many `devices`, with these `buffers` bound. The value is the bytes of the roots' results. Also gives every backend back.
pub(crate) fn run<'a, B: Backend>(
    (devices, make): (usize, Make<'a, B>),
    (program, roots): (&'a Program, Roots),
    buffers: &[(String, Vec<u32>)],
    options: &RunOptions,
) -> (Result<Report<Vec<u8>>>, Vec<B>) {
    let data = |words| {
        Input::Data(Box::new(Bytes::<_, u8>(
            bytemuck::cast_slice::<u32, u8>(words),
            std::marker::PhantomData,
        )))
    };
    let (bound, mut backends) =
        (Vec::from_iter(buffers.iter().map(|(name, words)| (name.clone(), data(words)))), Vec::new());
    let report = Inputs::new(program, &bound).and_then(|inputs| {
        let (task, partitions) = (roots.task, inputs.partitions(true, (0, 1))?);
        let mut plan = Plan { partitions: &partitions, ..Plan::new(program, roots, options)? };
        plan.first.results.buffers = inputs.writable_buffers(false);
        let mut all = Vec::from_iter((0..devices).map(|_| Simulated {
            program,
            inputs: &inputs,
            make,
            intervals: Vec::new(),
        }));
        let report = run_loop::wait_in_turns(
            (program, task),
            Ok(plan),
            options,
            all.iter_mut().map(|device| device as &mut dyn AnyDevice).collect(),
        );
        backends.extend(all.into_iter().flat_map(|device| device.intervals).map(|epochs| epochs.backend));
        report
    });
    (report, backends)
}
