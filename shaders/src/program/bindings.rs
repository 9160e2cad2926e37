//! A program's buffers, textures and samplers. Any other module-scope state is refused.

use naga::valid::ModuleInfo;
use naga::{AddressSpace, ImageClass, ImageDimension, Module, StorageAccess, TypeInner};

use super::Sharing;
use crate::ir::offset;
use crate::{CompileError, Shape, Source};

/// A resource that the program declares.
#[derive(Clone, Debug)]
pub struct Binding {
    /// The variable's name.
    pub name: String,
    /// What it is.
    pub kind: BindingKind,
    /// The smallest buffer that can be bound to it.
    pub min_bytes: u32,
    /// Of a buffer.
    pub shape: Option<Shape>,
    /// How the devices that share a run hold it.
    pub sharing: Sharing,
    /// Whether it has atomics.
    pub has_atomics: bool,
    /// Whether it has atomics of 64 bits, for which the CPU needs it aligned.
    pub has_wide_atomics: bool,
}

/// What can be bound to a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are naga's")]
pub enum BindingKind {
    /// `var<uniform>`
    Uniform,
    /// `var<storage, read>`
    ReadOnly,
    /// `var<storage, read_write>`
    Writable,
    /// A texture that is only read or only written, and whether the program reads it through a sampler.
    Texture { dimension: ImageDimension, is_arrayed: bool, class: ImageClass, is_sampled: bool },
    /// A sampler.
    Sampler { compares: bool },
}

impl BindingKind {
    /// What messages call such a variable.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Texture { .. } => "texture",
            Self::Sampler { .. } => "sampler",
            _ => "buffer",
        }
    }

    /// Whether it is one of the three kinds of buffer.
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::Uniform | Self::ReadOnly | Self::Writable)
    }

    /// Whether it is a buffer or a texture that tasks can write to.
    pub fn is_written(self) -> bool {
        match self {
            Self::Texture { class: ImageClass::Storage { access, .. }, .. } => {
                access.contains(StorageAccess::STORE)
            }
            _ => self == Self::Writable,
        }
    }
}

/// Whether `ty` has atomics of at least so many `bytes`.
fn has_atomics(module: &Module, ty: &TypeInner, bytes: u8) -> bool {
    let within = |ty: naga::Handle<naga::Type>| has_atomics(module, &module.types[ty].inner, bytes);
    match ty {
        TypeInner::Array { base, .. } => within(*base),
        TypeInner::Struct { members, .. } => members.iter().any(|member| within(member.ty)),
        other => matches!(other, TypeInner::Atomic(scalar) if scalar.width >= bytes),
    }
}

/// With no `info`, no texture counts as sampled.
pub(super) fn read(
    source: &Source,
    module: &Module,
    info: Option<&ModuleInfo>,
) -> Result<Vec<Binding>, CompileError> {
    let binding = |(handle, global): (_, &naga::GlobalVariable)| {
        let (name, ty) = (global.name.clone().unwrap_or_default(), &module.types[global.ty].inner);
        let at = offset(module.global_variables.get_span(handle));
        let refuse = |what| Err(source.error_at(at, format!("`{name}` is {what}")));
        let kind = match (global.space, ty) {
            (AddressSpace::Uniform, _) => BindingKind::Uniform,
            (AddressSpace::Storage { access }, _) if access.contains(StorageAccess::STORE) => {
                BindingKind::Writable
            }
            (AddressSpace::Storage { .. }, _) => BindingKind::ReadOnly,
            (AddressSpace::WorkGroup, _) => {
                return refuse("work-group memory, which unrelated tasks would share");
            }
            (AddressSpace::Private, _) => return refuse("private memory, which would outlive the task"),
            (_, TypeInner::Image { class: ImageClass::Storage { access, .. }, .. })
                if access.contains(StorageAccess::LOAD | StorageAccess::STORE) =>
            {
                return refuse(
                    "a texture that is both read and written; only a buffer passes writes from task to task",
                );
            }
            (_, &TypeInner::Image { dim, arrayed, class }) if class != ImageClass::External => {
                let samples = |info: &ModuleInfo| {
                    module.functions.iter().any(|(function, _)| {
                        info[function].sampling_set.iter().any(|pair| pair.image == handle)
                    })
                };
                BindingKind::Texture {
                    dimension: dim,
                    is_arrayed: arrayed,
                    class,
                    is_sampled: info.is_some_and(samples),
                }
            }
            (_, &TypeInner::Sampler { comparison }) => BindingKind::Sampler { compares: comparison },
            _ => return refuse("not a buffer, a texture or a sampler"),
        };
        Ok(Binding {
            name,
            kind,
            min_bytes: ty.try_size(module.to_ctx()).unwrap_or(u32::MAX),
            shape: Shape::of(module, global.ty),
            sharing: Sharing::Replicated,
            has_atomics: has_atomics(module, ty, 4),
            has_wide_atomics: has_atomics(module, ty, 8),
        })
    };
    let mut all = module.global_variables.iter().map(binding).collect::<Result<Vec<_>, _>>()?;
    // The runtime's own come last, in the order of their numbers.
    all.sort_by_key(|binding| {
        let records = binding.name.strip_prefix("tf_records").and_then(|number| number.parse::<usize>().ok());
        (binding.name.starts_with(super::supplied::PREFIX), records)
    });
    Ok(all)
}
