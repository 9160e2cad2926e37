//! An open GPU.

use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use bytesize::ByteSize;
use wgpu::{BufferUsages, ErrorFilter, Features};

use super::submit::{Readback, Traffic};
use super::waiting::DeferredErrors;
use super::{Adapter, Layer, vulkan};
use crate::core::bindings;
use crate::core::blocking::{self, IS_IN_A_BROWSER};
use crate::{Error, Result};

/// An open GPU. Clones share the device, and any thread may use one.
#[derive(Clone, Debug)]
pub struct Gpu(pub(crate) Arc<Shared>);

#[derive(Debug)]
pub(crate) struct Shared {
    adapter: Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// The read-back buffers that no submission is using.
    pub readbacks: Mutex<Vec<Readback>>,
    pub traffic: Mutex<Traffic>,
    pub(super) errors: DeferredErrors,
}

/// Whether they are clones.
impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Gpu {}

impl Gpu {
    pub(crate) const BUFFER_USAGES: BufferUsages = BufferUsages::STORAGE
        .union(BufferUsages::UNIFORM)
        .union(BufferUsages::COPY_SRC)
        .union(BufferUsages::COPY_DST);

    /// Opens [`Adapter::best`].
    pub fn new() -> Result<Self> {
        blocking::wait_for(Self::new_async())
    }

    /// The form of [`Self::new`] that also works in a browser, where the device has WebGPU's default limits.
    pub async fn new_async() -> Result<Self> {
        Self::open_async(Adapter::best_async().await?).await
    }

    /// Opens `adapter` with its own limits, and with the Vulkan memory model if it has one.
    pub fn open(adapter: Adapter) -> Result<Self> {
        blocking::wait_for(Self::open_async(adapter))
    }

    pub(super) async fn open_async(adapter: Adapter) -> Result<Self> {
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("taskfront"),
            // A page then fits every visitor's GPU if it fits its author's.
            required_limits: if IS_IN_A_BROWSER { wgpu::Limits::default() } else { adapter.raw.limits() },
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let gpu = Self::request(adapter, &descriptor).await?;
        // wgpu's own handler panics. An object made in error fails the submission that uses it.
        gpu.device().on_uncaptured_error(Arc::new(|error| log::error!("{error}")));
        Ok(gpu)
    }

    /// Stands in for [`wgpu::Adapter::request_device`] in an application that wants the scoped layer. The
    /// [device](Self::device) has what `descriptor` asks for, and also sub-groups and the memory model if it can.
    pub fn open_with(adapter: impl Into<Adapter>, descriptor: &wgpu::DeviceDescriptor) -> Result<Self> {
        blocking::wait_for(Self::request(adapter.into(), descriptor))
    }

    async fn request(adapter: Adapter, descriptor: &wgpu::DeviceDescriptor<'_>) -> Result<Self> {
        let memory_model = adapter.memory_model.filter(|_| adapter.layer() == Layer::Scoped);
        let unwanted = if memory_model.is_some() { Features::empty() } else { Features::PASSTHROUGH_SHADERS };
        let required_features = descriptor.required_features | (adapter.features - unwanted);
        let descriptor = wgpu::DeviceDescriptor { required_features, ..descriptor.clone() };
        // wgpu checks only a request that it carries out itself, so one that it would refuse is left to it.
        let is_sound = adapter.raw.features().contains(required_features)
            && descriptor.required_limits.check_limits(&adapter.raw.limits())
            && (descriptor.experimental_features.is_enabled()
                || !required_features.intersects(Features::all_experimental_mask()));
        let memory_model = memory_model.filter(|_| is_sound);
        let (device, queue) = match memory_model {
            Some(model) => vulkan::open(&adapter.raw, &descriptor, model)?,
            None => adapter.raw.request_device(&descriptor).await.map_err(Error::device)?,
        };
        Ok(Self::of(Adapter { memory_model, ..adapter }, device, queue))
    }

    /// Works on a `device` that the application has opened from `adapter`, within its features and limits. wgpu leaves the
    /// memory model off, so programs get the portable layer. The device's error handler is left as it is.
    pub fn from_device(adapter: &wgpu::Adapter, device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let adapter = Adapter::from(adapter.clone());
        let adapter =
            Adapter { features: adapter.features & device.features(), memory_model: None, ..adapter };
        Self::of(adapter, device.clone(), queue.clone())
    }

    fn of(adapter: Adapter, device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self(Arc::new(Shared {
            adapter,
            device,
            queue,
            readbacks: Mutex::default(),
            traffic: Mutex::default(),
            errors: DeferredErrors::default(),
        }))
    }

    /// The adapter that was opened.
    pub fn adapter(&self) -> &Adapter {
        &self.0.adapter
    }

    /// The wgpu device, for making buffers and pipelines of your own.
    pub fn device(&self) -> &wgpu::Device {
        &self.0.device
    }

    /// The queue of the wgpu device.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.0.queue
    }

    /// A buffer holding `contents`, which can be bound as storage or as a uniform, read and written. It is
    /// padded with zeros to a multiple of four bytes.
    pub fn buffer<T: Pod>(&self, contents: &[T]) -> Result<wgpu::Buffer> {
        let buffer = self.zeroed_buffer(size_of_val(contents) as u64)?;
        self.count_copy(buffer.size());
        let (words, rest) = bytemuck::cast_slice::<T, u8>(contents).as_chunks::<4>();
        self.checked(|| {
            self.queue().write_buffer(&buffer, 0, words.as_flattened());
            if !rest.is_empty() {
                let last: [u8; 4] = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
                self.queue().write_buffer(&buffer, size_of_val(words) as u64, &last);
            }
        })?;
        Ok(buffer)
    }

    /// As [`Self::buffer`], holding this many zero `bytes`.
    pub fn zeroed_buffer(&self, bytes: u64) -> Result<wgpu::Buffer> {
        let (size, limit) = (ByteSize(bytes), ByteSize(self.largest_binding()));
        if size > limit {
            return Err(Error::Unsupported(format!(
                "a buffer of {size} is past this adapter's limit of {limit}"
            )));
        }
        self.checked(|| self.raw_buffer(bytes.next_multiple_of(4), Self::BUFFER_USAGES))
    }

    /// Fails, saying that it is `what`, unless `buffer` has this `usage` and can be bound with at `least` these bytes.
    pub(crate) fn check_buffer(
        &self,
        buffer: &wgpu::Buffer,
        what: &str,
        usage: BufferUsages,
        least: u32,
    ) -> Result<()> {
        let limit = match usage {
            BufferUsages::UNIFORM => self.device().limits().max_uniform_buffer_binding_size,
            _ => self.largest_binding(),
        };
        let problem = match buffer.size() {
            _ if !buffer.usage().contains(usage) => format!("lacks the usage {usage:?}"),
            bytes if bytes > limit => format!("is past this adapter's limit of {}", ByteSize(limit)),
            bytes => return bindings::check_size(what, bytes, least),
        };
        Err(Error::Invalid(format!("{what} {problem}")))
    }

    /// The contents of `buffer`, once all work submitted so far has finished.
    pub fn read<T: Pod>(&self, buffer: &wgpu::Buffer) -> Result<Vec<T>> {
        blocking::wait_for(self.read_async(buffer))
    }

    /// The form of [`Self::read`] that also works in a browser.
    pub async fn read_async<T: Pod>(&self, buffer: &wgpu::Buffer) -> Result<Vec<T>> {
        let started = self.start(None::<fn(&mut wgpu::ComputePass)>, &[(buffer, 0..buffer.size())])?;
        Ok(bytemuck::pod_collect_to_vec(&self.finish(started).await?.words))
    }

    /// The most bytes of a storage buffer that a program can have.
    pub fn largest_binding(&self) -> u64 {
        let limits = self.device().limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
    }

    pub(crate) fn raw_buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device().create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Runs `calls`, and turns any error that wgpu raises on this thread meanwhile into a value. In a browser the
    /// error comes later, and fails the next submission.
    pub(crate) fn checked<T>(&self, calls: impl FnOnce() -> T) -> Result<T> {
        let filters = [ErrorFilter::Internal, ErrorFilter::Validation, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| self.device().push_error_scope(filter));
        let value = calls();
        self.0.errors.close(scopes.into_iter().rev()).map(|()| value)
    }
}
