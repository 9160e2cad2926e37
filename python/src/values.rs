//! Between Python's numbers, sequences and mappings, and WGSL's values.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyMapping, PySet, PyString, PyTuple};
use taskfront::dynamic::{Number, Shape, Value};

use crate::arrays;

/// `object` as a value that is meant to have the type `shape`. The library then checks its ranges and lengths.
pub fn from_python(object: &Bound<PyAny>, shape: &Shape) -> Result<Value, String> {
    let is_plain = object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_exact_instance_of::<PyTuple>();
    let simplify = || {
        object
            .py()
            .import(arrays::MODULE)?
            .call_method1("as_plain", (object, matches!(shape, Shape::Fields(_))))
    };
    let object = &if is_plain {
        object.clone()
    } else {
        simplify().map_err(|error| error.value(object.py()).to_string())?
    };
    let mismatch = |expected: &str| {
        let given = object.get_type().name().map_or(String::new(), |name| name.to_string());
        format!("expected {expected}, but got a value of type {given}")
    };
    match shape {
        Shape::Number(Number::Bool) => {
            object.extract().map(Value::Bool).map_err(|_| mismatch("True or False"))
        }
        Shape::Number(number) => {
            let value = object.extract().map(Value::Integer).or_else(|_| object.extract().map(Value::Float));
            value.map_err(|_| mismatch(&format!("a number for the type `{}`", number.name())))
        }
        Shape::List(element, ..) => {
            let elements = sequence(object).ok_or_else(|| mismatch("a sequence"))?;
            let value = |(index, object)| {
                from_python(object, element).map_err(|problem| format!("element {index}: {problem}"))
            };
            elements.iter().enumerate().map(value).collect::<Result<_, _>>().map(Value::List)
        }
        Shape::Fields(members) => {
            let given = members_of(object, members)
                .ok_or_else(|| mismatch("a dict, or a tuple with a value for each member"))?;
            let value = |(name, object): (String, Bound<PyAny>)| {
                let (.., shape) = members
                    .iter()
                    .find(|(member, ..)| *member == name)
                    .ok_or_else(|| format!("there is no `{name}`"))?;
                from_python(&object, shape)
                    .map_err(|problem| format!("`{name}`: {problem}"))
                    .map(|value| (name, value))
            };
            given.into_iter().map(value).collect::<Result<_, _>>().map(Value::Struct)
        }
    }
}

/// The elements of anything that has a length, and has them in order.
fn sequence<'py>(object: &Bound<'py, PyAny>) -> Option<Vec<Bound<'py, PyAny>>> {
    let is_text = object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>();
    let is_unordered = object.is_instance_of::<PySet>()
        || object.is_instance_of::<PyFrozenSet>()
        || object.cast::<PyMapping>().is_ok();
    let most = object.len().ok().filter(|_| !is_text && !is_unordered)?;
    object.try_iter().ok()?.take(most).collect::<PyResult<_>>().ok()
}

/// What a mapping or a named tuple has by name, or else what a sequence has for each of the `members`.
fn members_of<'py>(
    object: &Bound<'py, PyAny>,
    members: &[(String, u32, Shape)],
) -> Option<Vec<(String, Bound<'py, PyAny>)>> {
    if let Ok(mapping) = object.cast::<PyMapping>() {
        return mapping.items().and_then(|items| items.extract()).ok();
    }
    let names = object.getattr("_fields").and_then(|names| names.extract());
    let names = names.unwrap_or_else(|_| Vec::from_iter(members.iter().map(|(name, ..)| name.clone())));
    let values = sequence(object).filter(|values| values.len() == names.len())?;
    Some(names.into_iter().zip(values).collect())
}

/// The value in `bytes`: a number for a scalar, an array for a list, and a dict for a struct.
pub fn to_python<'py>(py: Python<'py>, bytes: &[u8], shape: &Shape) -> PyResult<Bound<'py, PyAny>> {
    match shape {
        Shape::Number(number) => match number.decode(bytes) {
            Value::Integer(number) => number.into_bound_py_any(py),
            Value::Float(number) => number.into_bound_py_any(py),
            other => (other == Value::Bool(true)).into_bound_py_any(py),
        },
        Shape::List(..) => arrays::to_numpy(py, bytes, shape),
        Shape::Fields(members) => {
            let all = PyDict::new(py);
            for (name, offset, shape) in members {
                all.set_item(name, to_python(py, &bytes[*offset as usize..], shape)?)?;
            }
            Ok(all.into_any())
        }
    }
}
