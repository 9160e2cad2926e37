//! What a run binds to its program's variables.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::Pod;
use taskfront_shaders::{Binding, BindingKind, Program};

use crate::core::memory::{Partition, Share};
use crate::core::results::Results;
use crate::core::roots::other_number;
use crate::core::{bindings, indexed, pages};
use crate::cpu::HostBuffer;
use crate::gpu::{Bindable, Gpu};
use crate::{Error, Result};

/// Makes a variable's resource on a GPU.
type Maker<'a> = dyn Fn(&Gpu) -> Result<Bindable> + Send + Sync + 'a;

pub(super) enum Input<'a> {
    /// A wgpu resource. It belongs to one GPU, so no snapshot or other device can have it.
    Resource(Bindable),
    /// If the variable is writable, the report has what became of it.
    Data(Box<dyn Elements + 'a>),
    /// This rank's part of a partitioned buffer that has so many elements.
    Part(u32, Box<dyn Elements + 'a>),
    ReadOnly(&'a [u8]),
    /// Data that tasks only read, and that is no part of the run's identity.
    Auxiliary(&'a [u8]),
    Cells(&'a [AtomicU32]),
    Made(Box<Maker<'a>>),
    /// The runtime's own buffer for an output that returns an index.
    Records,
    /// Its uniform that says what a device owns.
    Parts,
}

/// A caller's data.
pub(super) trait Elements: Send + Sync {
    fn bytes(&self) -> &[u8];

    /// The name of its elements' type in Rust.
    fn type_name(&self) -> &'static str;
}

/// Gives the bytes of a `D` that holds elements of type `E`.
pub(super) struct Bytes<D, E>(pub D, pub PhantomData<fn() -> E>);

impl<D: AsRef<[E]> + Send + Sync, E: Pod> Elements for Bytes<D, E> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self.0.as_ref())
    }

    fn type_name(&self) -> &'static str {
        std::any::type_name::<E>()
    }
}

impl Input<'_> {
    fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Data(data) | Self::Part(_, data) => Some(data.bytes()),
            Self::ReadOnly(bytes) | Self::Auxiliary(bytes) => Some(bytes),
            Self::Records => Some(bytemuck::cast_slice(&indexed::EMPTY)),
            _ => None,
        }
    }
}

/// An input for each of a program's variables, in their order.
pub(super) struct Inputs<'a>(Vec<(&'a Binding, &'a Input<'a>)>, &'a Program);

/// `bytes` as words. They are not copied if they are whole and aligned.
fn words(bytes: &[u8]) -> Cow<'_, [u32]> {
    bytemuck::try_cast_slice(bytes).map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Into::into)
}

impl<'a> Inputs<'a> {
    pub fn new(program: &'a Program, bound: &'a [(String, Input<'a>)]) -> Result<Self> {
        let given = bindings::in_order(program, bound)?
            .into_iter()
            .chain(program.is_partitioned().then_some(const { &Input::Parts }))
            .chain(std::iter::repeat(const { &Input::Records }));
        let inputs = Vec::from_iter(program.bindings.iter().zip(given));
        for (binding @ Binding { name, kind, min_bytes, has_wide_atomics, .. }, input) in &inputs {
            let problem = match (input, kind) {
                (Input::Data(data) | Input::Part(_, data), _)
                    if let Some(number) =
                        binding.shape.as_ref().and_then(|shape| other_number(data.type_name(), shape)) =>
                {
                    format!(
                        "`{name}` holds `{}`, but is bound to `{}`: convert the numbers, or give their bytes as `u8`",
                        number.name(),
                        data.type_name()
                    )
                }
                (Input::Part(..), _) if !binding.is_partitioned() => {
                    format!("`{name}` has no `@partition`, so it must be bound whole")
                }
                (Input::Made(_) | Input::Resource(_), _)
                    if binding.is_partitioned() && program.is_partitioned() =>
                {
                    format!(
                        "`{name}` is partitioned, so it must be on the host: use `bind_data` or `bind_part`"
                    )
                }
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
                        Input::Part(length, _) => {
                            u64::from(*length) * u64::from(binding.stride().unwrap_or(0))
                        }
                        _ => input.bytes().map_or(u64::MAX, |bytes| bytes.len().next_multiple_of(4) as u64),
                    };
                    bindings::check_size(format_args!("the buffer bound to `{name}`"), bytes, *min_bytes)?;
                    continue;
                }
            };
            return Err(Error::Invalid(problem));
        }
        Ok(Self(inputs, program))
    }

    /// The words that are bound to the variable at this `place`, if they are on the host.
    fn words_of(&self, place: usize) -> Option<Cow<'a, [u32]>> {
        match self.0[place].1 {
            Input::Cells(cells) => Some(cells.iter().map(|cell| cell.load(Relaxed)).collect()),
            other => other.bytes().map(words),
        }
    }

    /// The buffers that have owners, if the run `needs` those. Fails unless each part that is bound is that of this `rank`.
    pub fn partitions(&self, needs: bool, (rank, ranks): (u32, u32)) -> Result<Vec<Partition<'a>>> {
        let is_preferred = |place| {
            self.1.tasks.iter().any(|task| task.affinity.is_some_and(|affinity| affinity.binding == place))
        };
        let offsets = |name: &str| {
            let found = self
                .0
                .iter()
                .position(|(binding, _)| binding.name == name)
                .and_then(|place| self.words_of(place));
            found.ok_or_else(|| {
                Error::Invalid(format!(
                    "`{name}` has the offsets of a partitioned buffer, so it must be on the host"
                ))
            })
        };
        let mut partitions = Vec::new();
        for (place, &(binding, input)) in self.0.iter().enumerate() {
            let (stride, bytes) =
                (binding.stride().unwrap_or(1) as usize, input.bytes().map_or(0, <[u8]>::len));
            let size = match input {
                Input::Part(length, _) => (*length, false),
                _ if !(needs && (binding.is_partitioned() || is_preferred(place))) => continue,
                Input::Cells(cells) => ((size_of_val(*cells) / stride) as u32, true),
                _ => (
                    u32::try_from(bytes / stride).map_err(|_| {
                        Error::Unsupported(format!("`{}` has too many elements", binding.name))
                    })?,
                    true,
                ),
            };
            let partition = Partition::new((place, binding), size, offsets)?;
            let owned = partition.part_of(rank, ranks).count();
            if !partition.is_whole && bytes != owned * stride {
                let name = &binding.name;
                return Err(Error::Invalid(format!(
                    "this rank owns {owned} elements of `{name}`, which take {} bytes, but it has bound {bytes}",
                    owned * stride
                )));
            }
            partitions.push(partition);
        }
        Ok(partitions)
    }

    /// The sum of the digests of this `rank`'s parts, where those belong to the run's identity.
    pub fn digest_of_parts(&self, partitions: &[Partition], (rank, ranks): (u32, u32)) -> u64 {
        let is_counted = |partition: &&Partition| matches!(self.0[partition.binding], (binding, input) if binding.is_partitioned() && !matches!(input, Input::Auxiliary(_)));
        let digests = partitions
            .iter()
            .filter(is_counted)
            .filter_map(|partition| Some(partition.digest(&self.words_of(partition.binding)?, rank, ranks)));
        digests.fold(0, u64::wrapping_add)
    }

    /// What a device with these `shares` has of the variable at this `place`, if that is not all that is bound to it. Tasks only read it.
    fn own_words(&self, place: usize, shares: &[Option<Share>]) -> Option<Cow<'a, [u32]>> {
        let (binding, input) = self.0[place];
        if let Input::Parts = input {
            let parts = self.1.partitions().filter_map(|(place, _)| shares[place]);
            return Some(parts.flat_map(|share| share.of_whole.words()).collect());
        }
        let share = (*shares.get(place)?)
            .filter(|_| self.1.is_partitioned() && binding.is_partitioned() && !binding.kind.is_written())?;
        let (part, element) = (
            if let Input::Part(..) = input { share.of_rank } else { share.of_whole },
            binding.stride()? as usize / 4,
        );
        // Nothing can be bound to less than one element.
        Some(if part.count() == 0 {
            vec![0; element].into()
        } else {
            part.select(self.words_of(place)?, element)
        })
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
            .filter(|(binding, input)| {
                !(binding.kind.is_written()
                    || binding.is_partitioned()
                    || matches!(input, Input::Auxiliary(_)))
            })
            .filter_map(|(_, input)| input.bytes())
            .collect()
    }

    /// The name and the first contents of each writable buffer that is on the host.
    /// The caller's own cells are left out if the run works on them `in_place` throughout.
    pub fn writable_buffers(&self, in_place: bool) -> Vec<(String, Vec<u32>)> {
        let words = |input: &Input| match input {
            Input::Cells(cells) => (!in_place).then(|| cells.iter().map(|cell| cell.load(Relaxed)).collect()),
            other => other.bytes().map(pages::words_of),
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

    /// Those that the CPU works on in place. It has only a part of a partitioned one.
    pub fn cells_in_place(&self) -> Vec<(&'a str, &'a [AtomicU32])> {
        let is_split = |name: &str| {
            self.1.is_partitioned() && self.1.partitions().any(|(_, binding)| binding.name == name)
        };
        self.cells().into_iter().filter(|(name, _)| !is_split(name)).collect()
    }

    /// Fails unless the CPU can have every input.
    pub fn check_for_cpu(&self) -> Result<()> {
        for (Binding { name, .. }, input) in &self.0 {
            let bytes = match input {
                Input::Cells(cells) => size_of_val(*cells),
                Input::Parts => 0,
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

    /// What the CPU has for each variable, if it has these `shares`.
    pub fn on_cpu(&self, shares: &[Option<Share>]) -> Vec<HostBuffer<'a>> {
        let buffer = |(place, &(binding, input)): (usize, &(&Binding, &'a Input))| match input {
            Input::Cells(cells) if !(self.1.is_partitioned() && binding.is_partitioned()) => {
                HostBuffer::Cells(cells)
            }
            _ if binding.kind == BindingKind::Writable => HostBuffer::Saved,
            _ => HostBuffer::ReadOnly(
                self.own_words(place, shares).or_else(|| self.words_of(place)).unwrap_or_default(),
            ),
        };
        self.0.iter().enumerate().map(buffer).collect()
    }

    /// What a device with these `shares` starts with in the variable at this `place`, where the writable buffers start as in `results`.
    pub fn first_words<'r>(
        &'r self,
        place: usize,
        results: &'r Results,
        shares: &[Option<Share>],
    ) -> Option<Cow<'r, [u32]>> {
        let saved = results.buffers.iter().find(|(name, _)| *name == self.0[place].0.name);
        saved
            .map(|(_, words)| words.into())
            .or_else(|| self.own_words(place, shares))
            .or_else(|| self.words_of(place))
    }

    /// What to bind on `gpu`, which has these `shares`, where the writable buffers start as in `results`. Also says whether anything was uploaded.
    pub fn on_gpu(
        &self,
        gpu: &Gpu,
        results: &Results,
        shares: &[Option<Share>],
    ) -> Result<(Vec<Bindable>, bool)> {
        let make = |(place, &(binding, input)): (usize, &(&Binding, &Input))| {
            let resource = match input {
                Input::Resource(resource) => Ok(resource.clone()),
                Input::Made(make) => make(gpu),
                _ => gpu
                    .buffer(&self.first_words(place, results, shares).unwrap_or_default())
                    .map(|buffer| Bindable::from(&buffer)),
            };
            let resource = resource.map_err(|error| match error {
                Error::Unsupported(problem) => Error::Unsupported(format!("`{}`: {problem}", binding.name)),
                other => other,
            })?;
            resource.check(gpu, binding).map(|()| resource)
        };
        let has_uploads = self.0.iter().any(|(_, input)| !matches!(input, Input::Resource(_)));
        Ok((self.0.iter().enumerate().map(make).collect::<Result<_>>()?, has_uploads))
    }
}
