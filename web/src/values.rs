//! Between JavaScript's values and WGSL's.

use js_sys::{Array, BigInt, Object, Reflect};
use taskfront::dynamic::{Number, Shape, Value};
use wasm_bindgen::prelude::*;

/// The greatest whole number whose neighbours a JavaScript `number` can also hold.
const MOST_SAFE: f64 = 9_007_199_254_740_991.0;

pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, JsValue)>) -> JsValue {
    let object = Object::new();
    for (name, value) in fields {
        _ = Reflect::set(&object, &name.into(), &value);
    }
    object.into()
}

pub fn list<T: Into<JsValue>>(elements: impl IntoIterator<Item = T>) -> JsValue {
    Array::from_iter(elements.into_iter().map(Into::into)).into()
}

/// The `value` that is given for a type. Following the type bounds the work, even if the value has a cycle.
pub fn from_js(value: &JsValue, shape: &Shape) -> Result<Value, String> {
    match shape {
        Shape::Number(number) => scalar(value, *number),
        Shape::List(element, ..) if value.is_array() || js_sys::ArrayBuffer::is_view(value) => {
            let convert = |(index, value): (usize, JsValue)| {
                from_js(&value, element).map_err(|problem| format!("element {index}: {problem}"))
            };
            Array::from(value).iter().enumerate().map(convert).collect::<Result<_, _>>().map(Value::List)
        }
        Shape::List(..) => Err("expected an array".into()),
        Shape::Fields(fields) if value.is_object() && !value.is_array() => {
            let member = |entry: JsValue| {
                let entry = Array::from(&entry);
                let name = entry.get(0).as_string().unwrap_or_default();
                let (.., shape) = fields
                    .iter()
                    .find(|(field, ..)| *field == name)
                    .ok_or(format!("there is no `{name}`"))?;
                let value =
                    from_js(&entry.get(1), shape).map_err(|problem| format!("`{name}`: {problem}"))?;
                Ok((name, value))
            };
            let entries = Object::entries(value.unchecked_ref::<Object>());
            entries.iter().map(member).collect::<Result<_, _>>().map(Value::Struct)
        }
        Shape::Fields(_) => Err("expected an object".into()),
    }
}

fn scalar(value: &JsValue, number: Number) -> Result<Value, String> {
    let is_wide = matches!(number, Number::Unsigned64 | Number::Signed64);
    match (value.as_f64(), value.as_bool(), value.dyn_ref::<BigInt>()) {
        (Some(float), ..) if is_wide && float.abs() > MOST_SAFE => {
            Err(format!("{float} may have lost digits; write it as a `bigint`"))
        }
        (Some(float), ..) => Ok(Value::Float(float)),
        (_, Some(truth), _) => Ok(Value::Bool(truth)),
        (.., Some(whole)) => i128::try_from(whole.clone())
            .map(Value::Integer)
            .map_err(|_| format!("the type `{}` cannot hold so large a number", number.name())),
        _ if number == Number::Bool => Err("expected true or false".into()),
        _ => Err("expected a number".into()),
    }
}

/// A decoded `value` of this type. An integer of 64 bits is a `bigint`.
pub fn to_js(value: &Value, shape: &Shape) -> JsValue {
    match (value, shape) {
        (&Value::Integer(whole), Shape::Number(number)) if number.bytes() == 8 => whole.into(),
        (&Value::Integer(whole), _) => (whole as f64).into(),
        (&Value::Float(float), _) => float.into(),
        (&Value::Bool(truth), _) => truth.into(),
        (Value::List(elements), Shape::List(element, ..)) => {
            list(elements.iter().map(|value| to_js(value, element)))
        }
        (Value::Struct(members), Shape::Fields(fields)) => object(
            members.iter().zip(fields).map(|((name, value), (.., shape))| (&**name, to_js(value, shape))),
        ),
        _ => unreachable!("it was decoded as this type"),
    }
}
