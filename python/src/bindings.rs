//! What a run's buffers are bound to: a caller's array itself where that is laid out as WGSL has it, and otherwise a copy.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use pyo3::prelude::*;
use taskfront::dynamic::{Number, Shape, VariableInfo};
use taskfront::gpu::wgpu;
use taskfront::run::{BorrowingRun, Results};
use taskfront_files::array::{self, Layout, Mapping, Scalar};

use crate::arrays::{Array, MODULE, Memory, ndarray};
use crate::buffer::{Buffer, Storage, on_gpu};
use crate::devices::Devices;
use crate::{background, errors, values};

/// The library's limit for the CPU. That of a GPU may be lower.
const MOST_BYTES: u64 = u32::MAX as u64;

/// What the caller has given for a buffer.
enum Given<'py> {
    Kept(Bound<'py, Buffer>),
    Array(Array),
    /// Numbers, sequences and mappings.
    Plain(Bound<'py, PyAny>),
}

/// One buffer of a run.
pub struct Binding {
    name: String,
    data: Data,
    /// If tasks write to a copy, the memory that it goes back to, and how.
    origin: Option<(Memory, Arc<Mapping>)>,
}

enum Data {
    Copied(Vec<u8>),
    Read(Memory),
    /// It is aligned, and writable.
    Written(Memory),
    OnGpu(wgpu::Buffer),
}

impl<'py> Given<'py> {
    fn of(object: &Bound<'py, PyAny>, variable: &VariableInfo, is_written: bool) -> PyResult<Self> {
        let (py, is_struct) = (object.py(), matches!(variable.shape, Some(Shape::Fields(_))));
        if let Ok(buffer) = object.cast::<Buffer>() {
            return Ok(Self::Kept(buffer.clone()));
        } else if object.get_type().is(ndarray(py)?) {
            return Array::of(object).map(Self::Array);
        }
        let array =
            py.import(MODULE)?.call_method1("as_array", (&variable.name, object, is_written, is_struct))?;
        if array.is_none() { Ok(Self::Plain(object.clone())) } else { Array::of(&array).map(Self::Array) }
    }

    fn shares_memory(&self, other: &Self, py: Python) -> PyResult<bool> {
        match (self, other) {
            (Self::Kept(a), Self::Kept(b)) => Ok(a.is(b)),
            (Self::Array(Array { memory: a, .. }), Self::Array(Array { memory: b, .. }))
                if a.address < b.address + b.bytes && b.address < a.address + a.bytes =>
            {
                py.import(MODULE)?.call_method1("share_memory", (&*a.owner, &*b.owner))?.extract()
            }
            _ => Ok(false),
        }
    }

    /// The bytes of the `variable`.
    fn copy(self, py: Python, variable: &VariableInfo) -> PyResult<Vec<u8>> {
        let (name, shape) = (&variable.name, shape_of(variable)?);
        let bytes = match self {
            Self::Kept(buffer) => {
                return check_type(buffer.get(), variable).and_then(|()| buffer.get().bytes(py));
            }
            Self::Array(array) => return fill(py, mapping(&array, variable)?.into(), array.memory, variable),
            Self::Plain(object) => values::from_python(&object, shape).and_then(|value| shape.encode(&value)),
        };
        let bytes = bytes.and_then(|bytes| array::check_length(variable, bytes.len() as u64).map(|()| bytes));
        padded(bytes.map_err(|problem| errors::about(name, problem))?, variable)
    }
}

fn shape_of(variable: &VariableInfo) -> PyResult<&Shape> {
    variable
        .shape
        .as_ref()
        .ok_or_else(|| errors::about(&variable.name, "a texture or a sampler can be bound only from Rust"))
}

fn check_type(buffer: &Buffer, variable: &VariableInfo) -> PyResult<()> {
    let misfit = || errors::about(&variable.name, "this Buffer was made for another type");
    (buffer.shape == *shape_of(variable)?).then_some(()).ok_or_else(misfit)
}

fn mapping(array: &Array, variable: &VariableInfo) -> PyResult<Mapping> {
    let checked = Mapping::new(&array.layout, &variable.name, shape_of(variable)?).and_then(|mapping| {
        match mapping.bytes {
            ..=MOST_BYTES => mapping.check_length(variable).map(|()| mapping),
            bytes => Err(format!("it would have {bytes} bytes, and a buffer has less than 4 GiB")),
        }
    });
    checked.map_err(|problem| errors::about(&variable.name, problem))
}

fn fill(py: Python, mapping: Arc<Mapping>, memory: Memory, variable: &VariableInfo) -> PyResult<Vec<u8>> {
    let bytes = background::compute(py, move || mapping.fill(memory.as_ref()))?;
    padded(bytes.map_err(|problem| errors::about(&variable.name, problem))?, variable)
}

/// The `bytes` of a value, with any padding that its type ends with.
fn padded(mut bytes: Vec<u8>, variable: &VariableInfo) -> PyResult<Vec<u8>> {
    bytes.resize(bytes.len().max(variable.min_bytes as usize), 0);
    let is_whole = bytes.len().is_multiple_of(4);
    is_whole
        .then_some(bytes)
        .ok_or_else(|| errors::about(&variable.name, "a buffer has whole words, so `f16` must come in pairs"))
}

/// The bytes of a `variable` that has the contents of `object`, which stays as it is.
pub fn copy(object: &Bound<PyAny>, variable: &VariableInfo) -> PyResult<Vec<u8>> {
    Given::of(object, variable, false)?.copy(object.py(), variable)
}

/// Binds each variable to its object. Unless tasks may write `in_place`, an array stays as it is until the run has finished.
pub fn bind(
    py: Python,
    objects: &[(&VariableInfo, Bound<PyAny>)],
    devices: &Devices,
    in_place: bool,
) -> PyResult<Vec<Binding>> {
    let mut all = Vec::<(&VariableInfo, Given)>::new();
    for (variable, object) in objects {
        let given = Given::of(object, variable, variable.is_writable)?;
        for (other, earlier) in all.iter().filter(|(other, _)| other.is_writable || variable.is_writable) {
            if given.shares_memory(earlier, py)? {
                let (first, second, written) =
                    (&other.name, &variable.name, &if other.is_writable { other } else { variable }.name);
                return Err(errors::bad_argument(format!(
                    "`{first}` and `{second}` share memory, and tasks write to `{written}`"
                )));
            }
        }
        all.push((variable, given));
    }
    all.into_iter().map(|(variable, given)| Binding::new(py, variable, given, devices, in_place)).collect()
}

impl Binding {
    fn new(
        py: Python,
        variable: &VariableInfo,
        given: Given,
        devices: &Devices,
        in_place: bool,
    ) -> PyResult<Self> {
        let VariableInfo { name, is_writable, min_bytes, .. } = variable;
        let binding = |data, origin| Ok(Self { name: name.clone(), data, origin });
        let array = match given {
            Given::Plain(_) => return binding(Data::Copied(given.copy(py, variable)?), None),
            Given::Array(array) => array,
            Given::Kept(buffer) => {
                check_type(buffer.get(), variable)?;
                let data = match &buffer.get().storage {
                    Storage::Gpu(local) => match on_gpu(local)? {
                        (gpu, buffer) if devices.executor.is_none() && Some(gpu) == devices.gpu.as_ref() => {
                            Data::OnGpu(buffer.clone())
                        }
                        _ => {
                            return Err(errors::about(
                                name,
                                "this Buffer is on another device than the program",
                            ));
                        }
                    },
                    Storage::Host(cells) => {
                        let (address, bytes) = (cells.as_ptr().expose_provenance(), size_of_val(&cells[..]));
                        let memory =
                            Memory { owner: buffer.clone().into_any().unbind().into(), address, bytes };
                        if *is_writable && !in_place {
                            let words =
                                Layout::scalar(Scalar::of(Number::Unsigned)).repeated(cells.len() as u64);
                            let mapping = Mapping::new(
                                &words,
                                name,
                                &Shape::List(Shape::Number(Number::Unsigned).into(), 4, None),
                            );
                            return binding(
                                Data::Copied(buffer.get().bytes(py)?),
                                Some((memory, mapping.expect("both are words").into())),
                            );
                        }
                        if *is_writable { Data::Written(memory) } else { Data::Read(memory) }
                    }
                };
                return binding(data, None);
            }
        };
        let mapping = Arc::new(mapping(&array, variable)?);
        if *is_writable {
            let problem = match mapping.check_types() {
                _ if !array.is_writable => Some("the array is read-only".into()),
                _ if array.layout.may_overlap() => Some("the array's elements overlap".into()),
                checked => checked.err().map(|problem| problem + "; convert it with `astype`"),
            };
            problem.map_or(Ok(()), |problem| {
                Err(errors::about(name, format!("tasks write to this buffer, but {problem}")))
            })?;
        }

        let alignment = mapping.alignment().max(4);
        let (bytes, Array { memory, .. }) = (mapping.bytes.max((*min_bytes).into()) as usize, array);
        let fits = mapping.is_identity()
            && bytes <= memory.bytes
            && bytes.is_multiple_of(4)
            && memory.address.is_multiple_of(alignment);
        match (fits, is_writable) {
            (true, false) => binding(Data::Read(Memory { bytes, ..memory }), None),
            (true, true) if in_place => binding(Data::Written(Memory { bytes, ..memory }), None),
            _ => binding(
                Data::Copied(fill(py, mapping.clone(), memory.clone(), variable)?),
                is_writable.then_some((memory, mapping)),
            ),
        }
    }

    pub fn add_to<'a, T>(&'a self, run: BorrowingRun<'a, T>) -> BorrowingRun<'a, T> {
        match &self.data {
            Data::Copied(bytes) => run.bind_data(&self.name, bytes),
            Data::Read(memory) => run.bind_data(&self.name, memory),
            Data::OnGpu(buffer) => run.bind(&self.name, buffer),
            Data::Written(Memory { address, bytes, .. }) => {
                let first = std::ptr::with_exposed_provenance::<AtomicU32>(*address);
                // SAFETY: `self` keeps the owner alive, and its memory is aligned and writable. No other buffer of the run has any of it.
                run.bind_writable(&self.name, unsafe { std::slice::from_raw_parts(first, bytes / 4) })
            }
        }
    }

    /// Gives the caller's array what the run has written to its copy.
    pub fn write_back(&self, results: &mut Results) {
        if let Some(((Memory { address, bytes, .. }, mapping), words)) =
            self.origin.as_ref().zip(results.buffer_mut(&self.name))
        {
            // SAFETY: `self` keeps the owner alive, and its memory is writable. The run has ended, so it no longer refers to an array that
            // lies between this one's elements.
            let array = unsafe {
                std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(*address), *bytes)
            };
            mapping.store(bytemuck::cast_slice(words), array);
        }
    }
}
