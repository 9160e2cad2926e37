//! Stands in for `vulkan.rs` on the systems where wgpu has no Vulkan. Their adapters get the portable layer.

use super::adapter::MemoryModel;
use crate::{Error, Result};

pub(super) fn memory_model(_: &wgpu::Adapter) -> Option<MemoryModel> {
    None
}

pub(super) fn open(
    _: &wgpu::Adapter,
    _: &wgpu::DeviceDescriptor,
    _: MemoryModel,
) -> Result<(wgpu::Device, wgpu::Queue)> {
    Err(Error::Unsupported("this system has no Vulkan".into()))
}
