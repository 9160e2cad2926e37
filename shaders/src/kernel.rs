//! A plain compute shader, with no scheduler.

use naga::valid::Capabilities;
use naga::{AddressSpace, Module, ShaderStage, StorageAccess};

use crate::{Binding, BindingKind, CompileError, Quirks, Source};

/// A checked shader with one compute entry point, whose variables are buffers of group 0.
#[derive(Debug)]
pub struct Kernel {
    /// With its overrides applied.
    pub module: Module,
    /// Each variable's number, in rising order. At most one is a uniform.
    pub bindings: Vec<(u32, Binding)>,
}

impl Kernel {
    /// For a driver with these `quirks`. Whether the device has all that it uses is left for the device to say.
    pub fn parse(source: &Source, quirks: Quirks) -> Result<Self, CompileError> {
        let text = source.text.trim_start_matches('\u{feff}');
        let module = source.parse(text)?;
        let info = source.validate(text, &module, Capabilities::all())?;
        source.check_overrides(&module)?;
        if !matches!(&module.entry_points[..], [only] if only.stage == ShaderStage::Compute) {
            return Err(source.error("a kernel has one entry point, which is `@compute`"));
        }
        let (mut module, mut info) = source.apply_overrides(module, info, str::to_owned)?;
        source.fit_driver((&mut module, &mut info), (text, text.len()), quirks)?;

        let mut bindings = Vec::<(u32, Binding)>::new();
        for (_, global) in module.global_variables.iter() {
            let (Some(place), name) = (global.binding, global.name.clone().unwrap_or_default()) else {
                continue;
            };
            let has_uniform = bindings.iter().any(|(_, variable)| variable.kind == BindingKind::Uniform);
            let kind = match global.space {
                _ if place.group != 0 => return Err(source.error(format!("`{name}` is not in group 0"))),
                AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
                    BindingKind::Writable
                }
                AddressSpace::Storage { .. } => BindingKind::ReadOnly,
                AddressSpace::Uniform if !has_uniform => BindingKind::Uniform,
                _ => return Err(source.error(format!("`{name}` is neither storage nor the only uniform"))),
            };
            let min_bytes = module.types[global.ty].inner.try_size(module.to_ctx()).unwrap_or(u32::MAX);
            bindings.push((
                place.binding,
                Binding {
                    name,
                    kind,
                    min_bytes,
                    shape: None,
                    sharing: crate::Sharing::Replicated,
                    has_atomics: false,
                    has_wide_atomics: false,
                },
            ));
        }
        bindings.sort_by_key(|&(number, _)| number);
        Ok(Self { module, bindings })
    }
}
