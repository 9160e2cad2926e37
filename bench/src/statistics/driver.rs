//! A Vulkan driver as a compiler, through `VK_KHR_pipeline_executable_properties`.
//!
//! This is plain Vulkan, since wgpu cannot open a device that only compiles, such as RADV with `RADV_FORCE_FAMILY`.

#![expect(unsafe_code, reason = "every call of Vulkan is unsafe")]

use std::error::Error;
use std::ffi::{CStr, CString};

use ash::khr::pipeline_executable_properties as extension;
use ash::vk;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The first device whose driver reports statistics.
pub struct Driver {
    pub name: String,
    /// The width of its sub-groups.
    pub lanes: u32,
    /// Whether its memory model has availability and visibility chains.
    pub chains: bool,
    device: ash::Device,
    instance: ash::Instance,
    /// Keeps the loader's library open.
    _entry: ash::Entry,
}

/// What a driver says of one pipeline.
pub struct Compiled {
    /// Each statistic's name and value.
    pub statistics: Vec<(String, String)>,
    /// The last form of the code that the driver shows, which is its assembly. It is empty if it shows none.
    pub assembly: String,
}

fn text(name: std::result::Result<&CStr, impl Error>) -> String {
    name.map(|name| name.to_string_lossy().into()).unwrap_or_default()
}

impl Driver {
    pub fn open() -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        // SAFETY: the system's loader is Vulkan's. Every handle is used with its own instance, and every structure
        // outlives the call that it is given to.
        unsafe {
            let entry = ash::Entry::load()?;
            let instance = entry
                .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let reports = |&physical: &vk::PhysicalDevice| {
                let all = instance.enumerate_device_extension_properties(physical).unwrap_or_default();
                all.iter().any(|one| one.extension_name_as_c_str() == Ok(extension::NAME))
            };
            let physical = instance.enumerate_physical_devices()?.into_iter().find(reports).ok_or(
                "no driver here reports statistics. Mesa's RADV does so with no GPU, given RADV_FORCE_FAMILY=navi21",
            )?;

            let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup);
            instance.get_physical_device_properties2(physical, &mut properties);
            let name = text(properties.properties.device_name_as_c_str());

            // The device gets what it has of these, as one that runs the shader does.
            let mut model = vk::PhysicalDeviceVulkanMemoryModelFeatures::default();
            let mut statistics = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
            let mut features =
                vk::PhysicalDeviceFeatures2::default().push_next(&mut model).push_next(&mut statistics);
            instance.get_physical_device_features2(physical, &mut features);
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions = [extension::NAME.as_ptr()];
            let request = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(&mut features);
            let device = instance.create_device(physical, &request, None)?;
            let chains = model.vulkan_memory_model_availability_visibility_chains == vk::TRUE;
            Ok(Self { name, lanes: subgroup.subgroup_size, chains, device, instance, _entry: entry })
        }
    }

    /// Compiles an entry point of `spirv`, which has been validated, and whose `bindings` are numbered from 0.
    pub fn compile(
        &self,
        spirv: &[u32],
        entry_point: &str,
        bindings: &[vk::DescriptorType],
    ) -> Result<Compiled> {
        let binding = |(&kind, number)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(kind)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        };
        let (bindings, name) =
            (Vec::from_iter(bindings.iter().zip(0..).map(binding)), CString::new(entry_point)?);
        let captures = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR
            | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
        let device = &self.device;
        // SAFETY: the layout has the shader's bindings, and each object is destroyed once, after its last use.
        unsafe {
            let module =
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None)?;
            let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let sets = [device.create_descriptor_set_layout(&set, None)?];
            let layout = device
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(&name);
            let request =
                vk::ComputePipelineCreateInfo::default().flags(captures).stage(stage).layout(layout);
            let pipeline = device
                .create_compute_pipelines(vk::PipelineCache::null(), &[request], None)
                .map_err(|(_, error)| error)?[0];
            let compiled = self.describe(pipeline);
            device.destroy_pipeline(pipeline, None);
            device.destroy_pipeline_layout(layout, None);
            device.destroy_descriptor_set_layout(sets[0], None);
            device.destroy_shader_module(module, None);
            compiled
        }
    }

    /// # Safety
    ///
    /// `pipeline` is this device's, and was made with both flags that capture.
    unsafe fn describe(&self, pipeline: vk::Pipeline) -> Result<Compiled> {
        use vk::PipelineExecutableStatisticFormatKHR as Format;
        let (calls, executable) = (
            extension::Device::new(&self.instance, &self.device),
            vk::PipelineExecutableInfoKHR::default().pipeline(pipeline),
        );
        // SAFETY: a statistic's format says which member of its value is set. A representation is given room of the
        // size that the driver has asked for, which outlives the call that fills it.
        unsafe {
            let statistic = |one: vk::PipelineExecutableStatisticKHR| {
                let value = match one.format {
                    Format::BOOL32 => one.value.b32.to_string(),
                    Format::INT64 => one.value.i64.to_string(),
                    Format::FLOAT64 => one.value.f64.to_string(),
                    _ => one.value.u64.to_string(),
                };
                (text(one.name_as_c_str()), value)
            };
            let statistics =
                calls.get_pipeline_executable_statistics(&executable)?.into_iter().map(statistic);

            let mut forms = calls.get_pipeline_executable_internal_representations(&executable)?;
            let mut assembly = vec![0_u8; forms.last().map_or(0, |last| last.data_size)];
            forms.last_mut().into_iter().for_each(|last| last.p_data = assembly.as_mut_ptr().cast());
            let fill = calls.fp().get_pipeline_executable_internal_representations_khr;
            fill(self.device.handle(), &executable, &mut (forms.len() as u32), forms.as_mut_ptr())
                .result()?;
            Ok(Compiled {
                statistics: statistics.collect(),
                assembly: text(CStr::from_bytes_until_nul(&assembly)),
            })
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // SAFETY: nothing else has these handles, and the device has been given no work.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
