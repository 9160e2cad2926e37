//! Where a run's roots are: on the host, or in an application's buffers.

use taskfront_shaders::Copying;
use wgpu::BufferUsages;

use super::GpuProgram;
use crate::core::roots::Roots;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) enum Start {
    Host(Roots),
    Device { task: usize, arguments: wgpu::Buffer, count: Word },
}

/// Four bytes of a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Word {
    pub buffer: wgpu::Buffer,
    pub offset: u64,
}

impl Word {
    pub fn new(slice: wgpu::BufferSlice, what: &str, usage: BufferUsages) -> Result<Self> {
        if slice.size() != 4 || !slice.offset().is_multiple_of(4) || !slice.buffer().usage().contains(usage) {
            let wanted = format!("four bytes, at a multiple of four, of a buffer with the usage {usage:?}");
            return Err(Error::Invalid(format!("{what} must be {wanted}")));
        }
        Ok(Self { buffer: slice.buffer().clone(), offset: slice.offset() })
    }
}

impl Start {
    pub fn task(&self) -> usize {
        let (&Self::Host(Roots { task, .. }) | &Self::Device { task, .. }) = self;
        task
    }

    /// How many roots each entry, or each value in the buffer, stands for.
    pub fn tasks_in_each(&self) -> u64 {
        if let Self::Host(roots) = self {
            roots.ranges.first().map_or(0, |range| range.count.into())
        } else {
            1
        }
    }

    /// The roots, which are read back from the GPU of the `program` if that is where they are.
    pub fn into_host<'a>(self, program: impl FnOnce() -> Result<&'a GpuProgram>) -> Result<Roots> {
        let (task, arguments, count) = match self {
            Self::Host(roots) => return Ok(roots),
            Self::Device { task, arguments, count } => (task, arguments, count),
        };
        let (program, arguments) = (program()?, &arguments);
        let (gpu, parsed, what) =
            (program.gpu(), program.parsed(), "the buffer of roots of a run that is waited for");
        gpu.check_buffer(arguments, what, BufferUsages::COPY_SRC, 0)?;
        let read = |buffer, bytes| {
            gpu.submit(None::<fn(&mut wgpu::ComputePass)>, &[(buffer, bytes)]).map(|read| read.words)
        };
        let needed = read(&count.buffer, count.offset..count.offset + 4)?[0];
        let (size, room) =
            (parsed.tasks[task].arguments.bytes, Copying::of_arguments(parsed, task).room(arguments.size()));
        if needed > room {
            return Err(Error::BufferTooSmall { name: "roots".into(), needed, room });
        }
        let words = read(arguments, 0..u64::from(needed) * u64::from(size))?;
        // A buffer's padding may hold anything.
        let arguments = &parsed.tasks[task].arguments;
        let values =
            bytemuck::cast_slice(&words).chunks(size as usize).flat_map(|bytes| arguments.pack(bytes));
        Roots::new(parsed, task, arguments.unpack_all(&Vec::from_iter(values)).chunks(size as usize), None)
    }

    /// The roots' buffer, how to make entries of it, and their count. It uploads the roots if they are on the host.
    pub fn on_device(&self, program: &GpuProgram) -> Result<(wgpu::Buffer, Copying, Word)> {
        let (gpu, parsed) = (program.gpu(), program.parsed());
        match self {
            Self::Device { task, arguments, count } => {
                gpu.check_buffer(arguments, "the buffer of roots", BufferUsages::STORAGE, 4)?;
                Ok((arguments.clone(), Copying::of_arguments(parsed, *task), count.clone()))
            }
            Self::Host(roots) => {
                let words = roots
                    .ranges()
                    .flat_map(|(arguments, count)| parsed.entry(roots.task as u32, arguments, 0, count))
                    .chain([roots.ranges.len() as u32]);
                let buffer = gpu.buffer(&Vec::from_iter(words))?;
                Ok((buffer.clone(), Copying::of_entries(parsed), Word { offset: buffer.size() - 4, buffer }))
            }
        }
    }
}
