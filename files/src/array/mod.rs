//! Between a WGSL value and an array as numpy has one: with any strides and byte order, and with no padding to mind.
//!
//! A [`Layout`] says where an array has its numbers. A [`Mapping`] pairs each of those with a number of a WGSL type.

mod layout;
mod mapping;
mod transfer;

pub use layout::{Axis, Element, Field, Layout, Scalar};
pub use mapping::Mapping;
use taskfront_shaders::{Shape, VariableInfo};

/// The value of type `shape` that is in `bytes`, as an array in C order that has no padding.
pub fn packed(bytes: &[u8], shape: &Shape) -> (Layout, Vec<u8>) {
    let elements = shape.open_end().map_or(0, |(start, stride, _)| (bytes.len() as u64 - start) / stride);
    let layout = Layout::packed(shape, elements);
    let mut array = vec![0; layout.extent().end as usize];
    Mapping::new(&layout, "", shape).expect("the layout is the type's own").store(bytes, &mut array);
    (layout, array)
}

/// Fails if a `variable` ends with a list of any length, and a value of so many `bytes` has too few elements of it. Padding would add more.
pub fn check_length(variable: &VariableInfo, bytes: u64) -> Result<(), String> {
    let Some((start, stride, _)) = variable.shape.as_ref().and_then(Shape::open_end) else { return Ok(()) };
    match (u64::from(variable.min_bytes) - start) / stride {
        _ if bytes <= start => Err("the array is empty, and a buffer has at least one element".into()),
        least if bytes < start + least * stride => {
            Err(format!("the array that its type ends with needs at least {least} elements"))
        }
        _ => Ok(()),
    }
}
