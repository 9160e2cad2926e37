//! A WGSL value as JSON or as text, written straight from its bytes.

use std::io;
use std::io::Write;

use serde::{Serialize, Serializer};
use serde_json::Value;
use taskfront_shaders::{Number, Shape};

/// The bytes of a value, and its type. It serialises as numbers, arrays and objects.
#[derive(Clone, Copy, Debug)]
pub struct Typed<'a> {
    /// They may go on past the value, unless it ends with a list that has no count.
    pub bytes: &'a [u8],
    /// The layout of the data.
    pub shape: &'a Shape,
}

/// `value` as JSON, which has only finite numbers. Any other is a string.
pub fn json_float(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().into() }
}

impl<'a> Typed<'a> {
    /// The elements of a list, or the members of a struct.
    pub fn parts(self) -> impl ExactSizeIterator<Item = Self> {
        let count = match self.shape {
            Shape::Number(_) => 0,
            Shape::List(_, stride, count) => {
                count.map_or(self.bytes.len() / *stride as usize, |count| count as usize)
            }
            Shape::Fields(fields) => fields.len(),
        };
        (0..count).map(move |place| match self.shape {
            Shape::List(shape, stride, _) => Self { bytes: &self.bytes[place * *stride as usize..], shape },
            Shape::Fields(fields) => {
                Self { bytes: &self.bytes[fields[place].1 as usize..], shape: &fields[place].2 }
            }
            Shape::Number(_) => unreachable!("it has no parts"),
        })
    }

    fn number(self, ty: Number) -> Value {
        use taskfront_shaders::Value::{Bool, Float, Integer};
        match ty.decode(self.bytes) {
            Integer(number) => u64::try_from(number).map_or_else(|_| (number as i64).into(), Value::from),
            Float(number) if ty == Number::Float64 => json_float(number),
            // By way of its shortest digits, so that 0.1 is not 0.10000000149.
            Float(number) => json_float((number as f32).to_string().parse().unwrap_or(f64::NAN)),
            other => (other == Bool(true)).into(),
        }
    }

    /// Writes what a [`Reader`](super::Reader) reads: a line for each element of a list, or for each member of a struct.
    pub fn write_text(self, out: &mut dyn Write) -> io::Result<()> {
        let mut line = |value: Self| value.write_row(out, &mut "").and_then(|()| writeln!(out));
        match self.shape {
            Shape::Number(_) => line(self),
            Shape::List(..) => self.parts().try_for_each(line),
            Shape::Fields(_) => self.parts().try_for_each(|member| member.write_text(out)),
        }
    }

    /// Writes a line for each element of a list. Any other value is one line.
    pub fn write_rows(self, out: &mut dyn Write) -> io::Result<()> {
        match self.shape {
            Shape::List(..) => self.write_text(out),
            _ => self.write_row(out, &mut "").and_then(|()| writeln!(out)),
        }
    }

    fn write_row(self, out: &mut dyn Write, separator: &mut &str) -> io::Result<()> {
        let Shape::Number(ty) = self.shape else {
            return self.parts().try_for_each(|part| part.write_row(out, separator));
        };
        let before = std::mem::replace(separator, ",");
        match self.number(*ty) {
            Value::String(word) => write!(out, "{before}{word}"),
            number => write!(out, "{before}{number}"),
        }
    }
}

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.shape {
            Shape::Number(ty) => self.number(*ty).serialize(serializer),
            Shape::List(..) => serializer.collect_seq(self.parts()),
            Shape::Fields(fields) => {
                serializer.collect_map(fields.iter().map(|(name, ..)| name).zip(self.parts()))
            }
        }
    }
}
