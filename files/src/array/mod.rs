//! Between a WGSL value and an array as numpy has one: with any strides and byte order, and with no padding to mind.
//!
//! A [`Layout`] says where an array has its numbers. A [`Mapping`] pairs each of those with a number of a WGSL type.

mod layout;
mod mapping;
mod transfer;

pub use layout::{Axis, Element, Field, Layout, Scalar};
pub use mapping::Mapping;
use taskfront_shaders::Shape;

/// The value of type `shape` that is in `bytes`, as an array in C order that has no padding.
pub fn packed(bytes: &[u8], shape: &Shape) -> (Layout, Vec<u8>) {
    let elements = shape.open_end().map_or(0, |(start, stride, _)| (bytes.len() as u64 - start) / stride);
    let layout = Layout::packed(shape, elements);
    let mut array = vec![0; layout.extent().end as usize];
    Mapping::new(&layout, "", shape).expect("the layout is the type's own").store(bytes, &mut array);
    (layout, array)
}
