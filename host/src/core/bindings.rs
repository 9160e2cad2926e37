//! Matching what a run binds with the variables of its program.

use taskfront_shaders::{Binding, Program};

use crate::{Error, Result};

/// What is `bound` to each of the program's variables, in their order. A later one replaces an earlier.
pub fn in_order<'a, T>(program: &Program, bound: &'a [(String, T)]) -> Result<Vec<&'a T>> {
    let is_known = |name: &str| program.declared_bindings().any(|binding| binding.name == name);
    if let Some((name, _)) = bound.iter().find(|(name, _)| !is_known(name)) {
        return Err(Error::Invalid(format!("the program has no buffer, texture or sampler `{name}`")));
    }
    let find = |Binding { name, kind, .. }: &Binding| {
        let found = bound.iter().rfind(|(other, _)| other == name).map(|(_, resource)| resource);
        found.ok_or_else(|| Error::Invalid(format!("no {} is bound to `{name}`", kind.noun())))
    };
    program.declared_bindings().map(find).collect()
}

/// Fails if the `buffer`, as a message calls it, has fewer `bytes` than the `least` that its type takes.
pub fn check_size(buffer: impl std::fmt::Display, bytes: u64, least: u32) -> Result<()> {
    if bytes < u64::from(least) {
        return Err(Error::Invalid(format!("{buffer} has {bytes} bytes, but its type takes {least}")));
    }
    Ok(())
}
