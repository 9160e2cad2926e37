//! A wgpu device with the Vulkan memory model on. wgpu has no feature for it, so this makes the Vulkan
//! device as wgpu would, with a few more bits set, and hands it over. All of the crate's Vulkan is here.

use std::ffi::CStr;

use ash::{khr, vk};
use taskfront_shaders::Reconvergence;
use wgpu::hal::api::Vulkan;

use super::adapter::MemoryModel;
use crate::{Error, Result};

/// `None` unless `adapter` is Vulkan 1.2 or later, with the memory model.
pub(super) fn memory_model(adapter: &wgpu::Adapter) -> Option<MemoryModel> {
    // SAFETY: the guard is only read, and nothing is destroyed through it.
    let hal = unsafe { adapter.as_hal::<Vulkan>() }?;
    let device = hal.physical_device_capabilities();
    if device.properties().api_version.min(hal.shared_instance().instance_api_version()) < vk::API_VERSION_1_2
    {
        return None;
    }

    let mut model = vk::PhysicalDeviceVulkanMemoryModelFeatures::default();
    let mut maximal = vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR::default();
    let mut uniform = vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR::default();
    let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
    let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut model);
    if device.supports_extension(khr::shader_maximal_reconvergence::NAME) {
        features = features.push_next(&mut maximal);
    }
    if device.supports_extension(khr::shader_subgroup_uniform_control_flow::NAME) {
        features = features.push_next(&mut uniform);
    }
    if device.supports_extension(ash::ext::robustness2::NAME) {
        features = features.push_next(&mut robustness);
    }
    let instance = hal.shared_instance().raw_instance();
    // SAFETY: the physical device is this instance's, and it supports every structure in the chain.
    unsafe { instance.get_physical_device_features2(hal.raw_physical_device(), &mut features) };

    let reconvergence =
        match (maximal.shader_maximal_reconvergence, uniform.shader_subgroup_uniform_control_flow) {
            (vk::TRUE, _) => Some(Reconvergence::Maximal),
            (_, vk::TRUE) => Some(Reconvergence::SubgroupUniform),
            _ => None,
        };
    // Once the model is on, the shaders that wgpu compiles for the same device need its Device scope.
    (model.vulkan_memory_model & model.vulkan_memory_model_device_scope == vk::TRUE).then_some(MemoryModel {
        chains: model.vulkan_memory_model_availability_visibility_chains == vk::TRUE,
        reconvergence,
        robust_buffers: robustness.robust_buffer_access2 == vk::TRUE,
    })
}

/// Opens `adapter` with `model`, which [`memory_model`] found on it, or less.
pub(super) fn open(
    adapter: &wgpu::Adapter,
    descriptor: &wgpu::DeviceDescriptor,
    model: MemoryModel,
) -> Result<(wgpu::Device, wgpu::Queue)> {
    // SAFETY: the guard is only read, and nothing is destroyed through it.
    let hal = unsafe { adapter.as_hal::<Vulkan>() }.ok_or_else(|| Error::device("not a Vulkan adapter"))?;
    let mut extensions: Vec<&'static CStr> = hal.required_device_extensions(descriptor.required_features);
    let mut features = hal.physical_device_features(&extensions, descriptor.required_features);

    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(0).queue_priorities(&[1.0])];
    let mut maximal =
        vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR::default().shader_maximal_reconvergence(true);
    let mut uniform = vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR::default()
        .shader_subgroup_uniform_control_flow(true);
    let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    match model.reconvergence {
        Some(Reconvergence::Maximal) => {
            extensions.push(khr::shader_maximal_reconvergence::NAME);
            info = info.push_next(&mut maximal);
        }
        Some(Reconvergence::SubgroupUniform) => {
            extensions.push(khr::shader_subgroup_uniform_control_flow::NAME);
            info = info.push_next(&mut uniform);
        }
        None => {}
    }
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let info = features.add_to_device_create(info.enabled_extension_names(&names));
    switch_on(&info, model)?;

    let instance = hal.shared_instance().raw_instance();
    // SAFETY: `info` is wgpu's own request, plus features and extensions that the device reports.
    let raw =
        unsafe { instance.create_device(hal.raw_physical_device(), &info, None) }.map_err(Error::device)?;
    let wgpu::DeviceDescriptor { required_features, required_limits, memory_hints, .. } = descriptor;
    // SAFETY: `raw` was made from this adapter with these extensions and features, and has this queue.
    // Without a drop callback, wgpu destroys it.
    let opened = unsafe {
        hal.device_from_raw(raw, None, &extensions, *required_features, required_limits, memory_hints, 0, 0)
    };
    // SAFETY: the device was opened from this adapter with this descriptor's features.
    unsafe { adapter.create_device_from_hal(opened.map_err(Error::device)?, descriptor) }
        .map_err(Error::device)
}

/// wgpu's chain already has the memory model's structure, all off, and a chain may not have two.
fn switch_on(info: &vk::DeviceCreateInfo, model: MemoryModel) -> Result<()> {
    let mut link = info.p_next.cast::<vk::BaseOutStructure>().cast_mut();
    // SAFETY: ash built the chain from `&mut` borrows that `info` still holds. Each link is null or points to
    // a structure that starts as `BaseOutStructure` does, and whose `s_type` says what it is.
    unsafe {
        while !link.is_null()
            && (*link).s_type != vk::StructureType::PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES
        {
            link = (*link).p_next;
        }
        let features = link.cast::<vk::PhysicalDeviceVulkanMemoryModelFeatures>().as_mut();
        let features =
            features.ok_or_else(|| Error::device("wgpu does not offer the Vulkan memory model"))?;
        features.vulkan_memory_model = vk::TRUE;
        features.vulkan_memory_model_device_scope = vk::TRUE;
        features.vulkan_memory_model_availability_visibility_chains = model.chains.into();
    }
    Ok(())
}
