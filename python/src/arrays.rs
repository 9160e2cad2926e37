//! numpy's arrays, by way of their Python attributes. So one wheel suits every version of numpy.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyByteArray, PyList, PyType};
use taskfront::dynamic::Shape;
use taskfront_files::array::{self, Axis, Element, Field, Layout, Scalar};

/// What is easier to ask of numpy and pandas in Python.
pub const MODULE: &str = "taskfront._arrays";

pub fn ndarray(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static NDARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    NDARRAY.import(py, "numpy", "ndarray")
}

/// Some memory that belongs to a Python object, which this keeps alive.
///
/// As with numpy's own functions, it is for the caller not to write to it from another thread while it is being read.
#[derive(Clone)]
pub struct Memory {
    pub owner: Arc<Py<PyAny>>,
    pub address: usize,
    pub bytes: usize,
}

impl AsRef<[u8]> for Memory {
    fn as_ref(&self) -> &[u8] {
        if self.bytes == 0 {
            return &[];
        }
        // SAFETY: the owner has these bytes for as long as it lives. numpy refuses to resize an array that others refer to.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.bytes) }
    }
}

/// An `ndarray`.
pub struct Array {
    pub layout: Layout,
    /// The [extent](Layout::extent) of its elements.
    pub memory: Memory,
    pub is_writable: bool,
}

impl Array {
    /// `array` must be an `ndarray`, and not of a subclass, which could say anything of itself.
    pub fn of(array: &Bound<PyAny>) -> PyResult<Self> {
        let py = array.py();
        assert!(array.get_type().is(ndarray(py)?), "the package passes only plain arrays");
        let interface = array.getattr(intern!(py, "__array_interface__"))?;
        let (address, is_read_only): (usize, bool) = interface.get_item(intern!(py, "data"))?.extract()?;
        let lengths: Vec<u64> = array.getattr(intern!(py, "shape"))?.extract()?;
        let strides: Vec<i64> = array.getattr(intern!(py, "strides"))?.extract()?;
        let mut layout = layout_of(&array.getattr(intern!(py, "dtype"))?)?;
        layout
            .axes
            .splice(..0, lengths.into_iter().zip(strides).map(|(length, stride)| Axis { length, stride }));
        let extent = layout.extent();
        let (address, bytes) =
            (address.wrapping_add_signed(extent.start as isize), (extent.end - extent.start) as usize);
        Ok(Self {
            layout,
            memory: Memory { owner: array.clone().unbind().into(), address, bytes },
            is_writable: !is_read_only,
        })
    }
}

/// That of one element of type `dtype`.
fn layout_of(dtype: &Bound<PyAny>) -> PyResult<Layout> {
    let py = dtype.py();
    if let Some((inner, lengths)) =
        dtype.getattr(intern!(py, "subdtype"))?.extract::<Option<(Bound<PyAny>, Vec<u64>)>>()?
    {
        return Ok(lengths.into_iter().rfold(layout_of(&inner)?, Layout::repeated));
    }
    let bytes = dtype.getattr(intern!(py, "itemsize"))?.extract()?;
    let Some(names) = dtype.getattr(intern!(py, "names"))?.extract::<Option<Vec<String>>>()? else {
        let kind = dtype.getattr(intern!(py, "kind"))?.extract()?;
        let is_big_endian = dtype.getattr(intern!(py, "byteorder"))?.extract::<char>()? == '>';
        return Ok(Layout::scalar(Scalar { kind, bytes, is_big_endian }));
    };
    let fields = dtype.getattr(intern!(py, "fields"))?;
    let field = |name: String| {
        let field = fields.get_item(&name)?;
        Ok(Field { name, offset: field.get_item(1)?.extract()?, layout: layout_of(&field.get_item(0)?)? })
    };
    Ok(Layout {
        axes: Vec::new(),
        element: Element::Record(names.into_iter().map(field).collect::<PyResult<_>>()?, bytes),
    })
}

fn lengths(layout: &Layout) -> Vec<u64> {
    layout.axes.iter().map(|axis| axis.length).collect()
}

/// What `numpy.dtype` takes for an `element` that has no padding.
fn dtype_of<'py>(py: Python<'py>, element: &Element) -> PyResult<Bound<'py, PyAny>> {
    match element {
        Element::Scalar(scalar) => Ok(scalar.type_string().into_pyobject(py)?.into_any()),
        Element::Record(fields, _) => {
            let field = |Field { name, layout, .. }: &Field| {
                Ok((
                    name.clone(),
                    dtype_of(py, &layout.element)?,
                    pyo3::types::PyTuple::new(py, lengths(layout))?,
                ))
            };
            Ok(PyList::new(py, fields.iter().map(field).collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
    }
}

/// A new array that has the value of type `shape` in `bytes`.
pub fn to_numpy<'py>(py: Python<'py>, bytes: &[u8], shape: &Shape) -> PyResult<Bound<'py, PyAny>> {
    let (layout, data) = array::packed(bytes, shape);
    ndarray(py)?.call1((lengths(&layout), dtype_of(py, &layout.element)?, PyByteArray::new(py, &data)))
}

/// A new array of one dimension, whose `elements` have this `dtype`.
pub fn from_elements<'py, const N: usize>(
    py: Python<'py>,
    dtype: &str,
    elements: impl ExactSizeIterator<Item = [u8; N]>,
) -> PyResult<Bound<'py, PyAny>> {
    let length = elements.len();
    let fill = |bytes: &mut [u8]| {
        bytes.as_chunks_mut().0.iter_mut().zip(elements).for_each(|(place, element)| *place = element);
        Ok(())
    };
    ndarray(py)?.call1((length, dtype, PyByteArray::new_with(py, N * length, fill)?))
}
