//! What a run binds to its program's variables.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::Pod;
use taskfront_shaders::{Binding, BindingKind, Program};

use crate::core::results::Results;
use crate::core::{bindings, indexed};
use crate::cpu::HostBuffer;
use crate::gpu::{Bindable, Gpu};
use crate::{Error, Result};

/// Makes a variable's resource on a GPU.
type Maker<'a> = dyn Fn(&Gpu) -> Result<Bindable> + Send + Sync + 'a;

pub(super) enum Input<'a> {
    /// A wgpu resource. It belongs to one GPU, so no snapshot or other device can have it.
    Resource(Bindable),
    /// If the variable is writable, the report has what became of it.
    Data(Box<dyn AsRef<[u8]> + Send + Sync + 'a>),
    ReadOnly(&'a [u8]),
    /// Data that tasks only read, and that is no part of the run's identity.
    Auxiliary(&'a [u8]),
    Cells(&'a [AtomicU32]),
    Made(Box<Maker<'a>>),
    /// The runtime's own buffer for an output that returns an index.
    Records,
}

/// Gives the bytes of a `D` that holds elements of type `E`.
pub(super) struct Bytes<D, E>(pub D, pub PhantomData<fn() -> E>);

impl<D: AsRef<[E]>, E: Pod> AsRef<[u8]> for Bytes<D, E> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(self.0.as_ref())
    }
}

impl Input<'_> {
    fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Data(data) => Some((**data).as_ref()),
            Self::ReadOnly(bytes) | Self::Auxiliary(bytes) => Some(bytes),
            Self::Records => Some(bytemuck::cast_slice(&indexed::EMPTY)),
            _ => None,
        }
    }
}

/// An input for each of a program's variables, in their order.
pub(super) struct Inputs<'a>(Vec<(&'a Binding, &'a Input<'a>)>);

impl<'a> Inputs<'a> {
    pub fn new(program: &'a Program, bound: &'a [(String, Input<'a>)]) -> Result<Self> {
        let given = bindings::in_order(program, bound)?
            .into_iter()
            .chain(std::iter::repeat(const { &Input::Records }));
        let inputs = Vec::from_iter(program.bindings.iter().zip(given));
        for (Binding { name, kind, min_bytes, has_wide_atomics, .. }, input) in &inputs {
            let problem = match (input, kind) {
                (Input::ReadOnly(_) | Input::Auxiliary(_) | Input::Made(_), BindingKind::Writable) => {
                    format!("`{name}` is writable: use `bind_writable`")
                }
                (Input::Made(_), _) if kind.is_written() => {
                    format!("a snapshot cannot hold the texture `{name}`")
                }
                (Input::Cells(cells), _)
                    if *has_wide_atomics && !cells.as_ptr().cast::<AtomicU64>().is_aligned() =>
                {
                    format!(
                        "`{name}` has atomics of 64 bits, so its cells must start at a multiple of 8 bytes"
                    )
                }
                (Input::Cells(_), _) if *kind != BindingKind::Writable => {
                    format!("`{name}` is not a writable buffer")
                }
                _ => {
                    let bytes = match input {
                        Input::Cells(cells) => size_of_val(*cells) as u64,
                        _ => input.bytes().map_or(u64::MAX, |bytes| bytes.len().next_multiple_of(4) as u64),
                    };
                    bindings::check_size(format_args!("the buffer bound to `{name}`"), bytes, *min_bytes)?;
                    continue;
                }
            };
            return Err(Error::Invalid(problem));
        }
        Ok(Self(inputs))
    }

    /// A variable whose input belongs to one GPU.
    pub fn tied_to_a_gpu(&self) -> Option<&str> {
        self.0
            .iter()
            .find(|(_, input)| matches!(input, Input::Resource(_)))
            .map(|(binding, _)| &*binding.name)
    }

    /// The contents of the buffers that tasks only read, where those are on the host and belong to the run's identity.
    pub fn constants(&self) -> Vec<&[u8]> {
        self.0
            .iter()
            .filter(|(binding, input)| !binding.kind.is_written() && !matches!(input, Input::Auxiliary(_)))
            .filter_map(|(_, input)| input.bytes())
            .collect()
    }

    /// The name and the first contents of each writable buffer that is on the host.
    /// The caller's own cells are left out if the run works on them `in_place` throughout.
    pub fn writable_buffers(&self, in_place: bool) -> Vec<(String, Vec<u32>)> {
        let words = |input: &Input| match input {
            Input::Cells(cells) => (!in_place).then(|| cells.iter().map(|cell| cell.load(Relaxed)).collect()),
            other => other.bytes().map(bytemuck::pod_collect_to_vec),
        };
        let writable = self.0.iter().filter(|(binding, _)| binding.kind == BindingKind::Writable);
        writable.filter_map(|(binding, input)| Some((binding.name.clone(), words(input)?))).collect()
    }

    /// The writable buffers that are the caller's own cells.
    pub fn cells(&self) -> Vec<(&'a str, &'a [AtomicU32])> {
        let cells = |&(binding, input): &(&'a Binding, &'a Input)| {
            if let Input::Cells(cells) = input { Some((&*binding.name, *cells)) } else { None }
        };
        self.0.iter().filter_map(cells).collect()
    }

    /// Fails unless the CPU can have every input.
    pub fn check_for_cpu(&self) -> Result<()> {
        for (Binding { name, .. }, input) in &self.0 {
            let bytes = match input {
                Input::Cells(cells) => size_of_val(*cells),
                _ => input.bytes().map(<[u8]>::len).ok_or_else(|| {
                    Error::Invalid(format!(
                        "`{name}` is bound to a GPU's resource, which the CPU cannot have: use `bind_data`"
                    ))
                })?,
            };
            if bytes as u64 > u64::from(u32::MAX) {
                return Err(Error::Unsupported(format!(
                    "`{name}` has {bytes} bytes, and a buffer has less than 4 GiB"
                )));
            }
        }
        Ok(())
    }

    /// What the CPU has for each variable. Data that it only reads is not copied, if it is made of whole, aligned words.
    pub fn on_cpu(&self) -> Vec<HostBuffer<'a>> {
        let buffer =
            |&(binding, input): &(&Binding, &'a Input)| match (input, input.bytes().unwrap_or_default()) {
                (Input::Cells(cells), _) => HostBuffer::Cells(cells),
                _ if binding.kind == BindingKind::Writable => HostBuffer::Saved,
                (_, bytes) => HostBuffer::ReadOnly(
                    bytemuck::try_cast_slice(bytes)
                        .map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Into::into),
                ),
            };
        self.0.iter().map(buffer).collect()
    }

    /// What to bind on `gpu`, where the writable buffers start as in `results`. Also says whether anything was uploaded.
    pub fn on_gpu(&self, gpu: &Gpu, results: &Results) -> Result<(Vec<Bindable>, bool)> {
        let make = |&(binding, input): &(&Binding, &Input)| {
            let saved = results.buffers.iter().find(|(name, _)| *name == binding.name);
            let bytes = saved.map(|(_, words)| bytemuck::cast_slice(words)).or(input.bytes());
            let resource = match input {
                Input::Resource(resource) => Ok(resource.clone()),
                Input::Made(make) => make(gpu),
                _ => gpu.buffer(bytes.unwrap_or_default()).map(|buffer| Bindable::from(&buffer)),
            };
            let resource = resource.map_err(|error| match error {
                Error::Unsupported(problem) => Error::Unsupported(format!("`{}`: {problem}", binding.name)),
                other => other,
            })?;
            resource.check(gpu, binding).map(|()| resource)
        };
        let has_uploads = self.0.iter().any(|(_, input)| !matches!(input, Input::Resource(_)));
        Ok((self.0.iter().map(make).collect::<Result<_>>()?, has_uploads))
    }
}
