//! A WGSL type, which turns what JavaScript has into its bytes, and back.

use js_sys::Uint8Array;
use taskfront::dynamic::{Number, Shape, VariableInfo};
use taskfront::files::{Load, Save};
use taskfront_files::array::{self, Layout, Mapping, Scalar};
use taskfront_files::numbers;
use wasm_bindgen::prelude::*;

use crate::errors::{self, Result};
use crate::values;

/// The most bytes of a buffer. A run holds a few copies of each, in a memory of at most 4 GiB.
const MOST_BYTES: u64 = 512 << 20;

/// The type of a named argument, buffer, result or output.
#[wasm_bindgen]
pub struct Type {
    name: String,
    shape: Shape,
    /// The buffer's declaration, if it is one.
    variable: Option<VariableInfo>,
}

/// As in `array of 3 × f32`.
fn describe(shape: &Shape) -> String {
    match shape {
        Shape::Number(number) => number.name().into(),
        Shape::List(element, _, None) => format!("array of {}", describe(element)),
        Shape::List(element, _, Some(count)) => format!("{count} × {}", describe(element)),
        Shape::Fields(fields) => {
            let members = fields.iter().map(|(name, _, shape)| format!("{name}: {}", describe(shape)));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
    }
}

/// The lengths of the lists that `shape` nests, and what the innermost holds.
fn innermost(mut shape: &Shape) -> (Vec<u64>, &Shape) {
    let mut lengths = Vec::new();
    while let Shape::List(element, _, count) = shape {
        lengths.push(count.unwrap_or(0).into());
        shape = element;
    }
    (lengths, shape)
}

impl Type {
    pub fn new(name: &str, shape: Shape) -> Self {
        Self { name: name.into(), shape, variable: None }
    }

    pub fn of_buffer(variable: &VariableInfo) -> Option<Self> {
        Some(Self { variable: Some(variable.clone()), ..Self::new(&variable.name, variable.shape.clone()?) })
    }

    fn fault(&self, problem: impl std::fmt::Display) -> JsValue {
        errors::bad_argument(format!("`{}`: {problem}", self.name))
    }

    fn check_size(&self, bytes: u64) -> Result<usize> {
        let least = self.variable.as_ref().map_or(0, |variable| variable.min_bytes.into());
        match bytes.max(least) {
            bytes @ ..=MOST_BYTES => Ok(bytes as usize),
            _ => Err(self.fault(format!("a buffer in a browser has at most {} MiB", MOST_BYTES >> 20))),
        }
    }

    /// The `bytes` of a whole value, with any padding that a buffer ends with.
    fn padded(&self, bytes: Result<Vec<u8>, String>) -> Result<Vec<u8>> {
        let mut bytes = bytes.map_err(|problem| self.fault(problem))?;
        let length = bytes.len() as u64;
        let checked = self.variable.as_ref().map(|variable| array::check_length(variable, length));
        checked.transpose().map_err(|problem| self.fault(problem))?;
        bytes.resize(self.check_size(length)?, 0);
        Ok(bytes)
    }
}

#[wasm_bindgen]
impl Type {
    #[wasm_bindgen(getter)]
    pub fn name(&self) -> String {
        self.name.clone()
    }

    #[wasm_bindgen(getter)]
    pub fn description(&self) -> String {
        describe(&self.shape)
    }

    /// Whether it ends with an array of any length.
    #[wasm_bindgen(getter = isOpen)]
    pub fn is_open(&self) -> bool {
        self.shape.open_end().is_some()
    }

    /// How many elements a value of so many `bytes` has, if it is an array.
    pub fn length(&self, bytes: u32) -> Option<u32> {
        let Shape::List(_, stride, count) = self.shape else { return None };
        Some(count.unwrap_or(bytes / stride))
    }

    /// The bytes of a number, a `bigint`, a boolean, or arrays and objects of those.
    pub fn encode(&self, value: &JsValue) -> Result<Vec<u8>> {
        self.padded(values::from_js(value, &self.shape).and_then(|value| self.shape.encode(&value)))
    }

    /// The bytes of the value whose numbers are those of a typed array, which has this `kind` in numpy's terms.
    #[wasm_bindgen(js_name = encodeNumbers)]
    pub fn encode_numbers(&self, kind: char, size: u32, numbers: &Uint8Array) -> Result<Vec<u8>> {
        let element = if let Shape::List(element, ..) = &self.shape { element } else { &self.shape };
        let (given, in_each) = (u64::from(numbers.length() / size), element.count().max(1));
        if !given.is_multiple_of(in_each) {
            return Err(
                self.fault(format!("{given} numbers are not whole elements of {in_each} numbers each"))
            );
        }
        let (lengths, last) = innermost(element);
        let row = matches!(last, Shape::Fields(_)).then(|| last.count());
        let axes = [given / in_each].into_iter().chain(lengths).chain(row);
        let scalar = Layout::scalar(Scalar { kind, bytes: size.into(), is_big_endian: false });
        let mapping = Mapping::new(&axes.rev().fold(scalar, Layout::repeated), &self.name, &self.shape);
        let mapping = mapping.map_err(|problem| self.fault(problem))?;
        self.check_size(mapping.bytes.max(numbers.length().into()))?;
        self.padded(mapping.fill(&numbers.to_vec()))
    }

    /// The bytes of the value whose numbers are in `text`, as the command takes them.
    pub fn parse(&self, text: &str) -> Result<Vec<u8>> {
        self.padded(numbers::parse(text, &self.shape))
    }

    /// How many bytes it has, if any array that it ends with has so many `elements`.
    #[wasm_bindgen(js_name = sizeWith)]
    pub fn size_with(&self, elements: u32) -> Result<usize> {
        self.check_size(
            self.shape.open_end().map_or(0, |(start, stride, _)| start + stride * u64::from(elements)),
        )
    }

    /// Fails unless a buffer can have so many `bytes`.
    #[wasm_bindgen(js_name = checkBytes)]
    pub fn check_bytes(&self, bytes: f64) -> Result<()> {
        self.check_size(bytes as u64).map(drop)
    }

    /// The `bytes` and `notes` of a buffer's file.
    pub fn load(&self, file: &str, contents: &[u8]) -> Result<JsValue> {
        let variable = self.variable.as_ref().ok_or_else(|| self.fault("it is not a buffer"))?;
        self.check_size(0)?;
        let loaded = Load::new(variable).limit(MOST_BYTES).parse(file, contents);
        let loaded = loaded.map_err(|problem| self.fault(problem))?;
        Ok(object! { bytes: Uint8Array::from(&loaded.bytes[..]), notes: values::list(loaded.notes) })
    }

    /// The value in `bytes`, as arrays and objects.
    pub fn decode(&self, bytes: &[u8]) -> JsValue {
        values::to_js(&self.shape.decode(bytes), &self.shape)
    }

    /// The value in `bytes`, as the command prints it.
    pub fn text(&self, bytes: &[u8]) -> String {
        self.shape.decode(bytes).to_string()
    }

    /// The name of the type of its numbers, if it is an array with no struct in it.
    #[wasm_bindgen(getter)]
    pub fn scalar(&self) -> Option<String> {
        match innermost(&self.shape) {
            (lengths, Shape::Number(number)) if !lengths.is_empty() && *number != Number::Bool => {
                Some(number.name().into())
            }
            _ => None,
        }
    }

    /// The numbers in `bytes`, with no padding.
    pub fn pack(&self, bytes: &[u8]) -> Vec<u8> {
        array::packed(bytes, &self.shape).1
    }

    /// What a `file` of the value in `bytes` holds. A picture needs a `width`.
    pub fn save(&self, file: &str, bytes: &[u8], width: Option<u32>) -> Result<Vec<u8>> {
        let save = Save::new(&self.name, &self.shape).width(width);
        let has_header = matches!(innermost(&self.shape), (lengths, Shape::Fields(_)) if lengths.len() == 1);
        save.header(has_header).contents(file, bytes).map_err(errors::bad_argument)
    }

    /// The `columns` and the first `rows` of the value in `bytes`, as text, and whether it `canBePicture`.
    pub fn preview(&self, bytes: &[u8], most_rows: usize) -> JsValue {
        let (element, stride) = match &self.shape {
            Shape::List(element, stride, _) => (&**element, *stride),
            other => (other, u32::MAX),
        };
        let whole = [(self.name.clone(), 0, element.clone())];
        let columns = if let Shape::Fields(fields) = element { &fields[..] } else { &whole };
        let cell = |bytes: &[u8], shape: &Shape| match shape.open_end().is_some() || shape.count() > 256 {
            true => format!("({})", describe(shape)),
            false => shape.decode(bytes).to_string(),
        };
        let rows = bytes.chunks(stride as usize).take(self.length(bytes.len() as u32).unwrap_or(1) as usize);
        let rows = rows.take(most_rows).map(|row| {
            values::list(columns.iter().map(|(_, offset, shape)| cell(&row[*offset as usize..], shape)))
        });
        object! {
            columns: values::list(columns.iter().map(|(name, ..)| name)),
            rows: values::list(rows),
            canBePicture: Save::new("", &self.shape).width(1).check("a.png", bytes.len()).is_ok(),
        }
    }
}
