//! Where an array has its numbers. Offsets, strides and sizes are in bytes.

use std::fmt;
use std::ops::Range;

use taskfront_shaders::{Number, Shape};

/// The axes of an array, with the outermost first, and what lies at each index.
#[derive(Clone, Debug)]
pub struct Layout {
    /// An array with none has one element.
    pub axes: Vec<Axis>,
    /// The type of its elements.
    pub element: Element,
}

/// One dimension of an array.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// How many indices it has.
    pub length: u64,
    /// From one index to the next.
    pub stride: i64,
}

/// The type of an array's elements.
#[derive(Clone, Debug)]
pub enum Element {
    /// A number, or anything else that has no fields.
    Scalar(Scalar),
    /// A structured type, with its size.
    Record(Vec<Field>, u64),
}

/// A field of a structured type.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Where it starts in its record.
    pub offset: i64,
    /// It has axes if it is a sub-array.
    pub layout: Layout,
}

/// A type with no fields, as numpy's type strings have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// `b`, `i`, `u`, `f` or `c` for a number, and another letter for the rest.
    pub kind: char,
    /// Its size.
    pub bytes: u64,
    /// Whether its most significant byte is first.
    pub is_big_endian: bool,
}

impl Scalar {
    /// The type that stands for a WGSL `number`.
    pub fn of(number: Number) -> Self {
        let kind = number.name().chars().next().expect("the names start as numpy's kinds do");
        Self {
            kind,
            bytes: if number == Number::Bool { 1 } else { number.bytes() as u64 },
            is_big_endian: false,
        }
    }

    /// Its type string, such as `<f4`.
    pub fn type_string(self) -> String {
        format!("{}{}{}", if self.is_big_endian { '>' } else { '<' }, self.kind, self.bytes)
    }

    pub(super) fn is_number(self) -> bool {
        matches!((self.kind, self.bytes), ('b', 1) | ('i' | 'u', 1 | 2 | 4 | 8) | ('f', 2 | 4 | 8))
    }
}

/// As numpy names it.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = match self.kind {
            'i' => "int",
            'u' => "uint",
            'f' => "float",
            'b' => return f.write_str("bool"),
            'O' => return f.write_str("Python objects"),
            'S' | 'a' | 'U' | 'T' => return f.write_str("text"),
            'M' | 'm' => return f.write_str("dates or times"),
            _ => return f.write_str("raw bytes"),
        };
        write!(f, "{family}{}", 8 * self.bytes)
    }
}

impl Layout {
    /// One `scalar`. A complex number is a pair of floats.
    pub fn scalar(scalar: Scalar) -> Self {
        if scalar.kind == 'c' {
            return Self::scalar(Scalar { kind: 'f', bytes: scalar.bytes / 2, ..scalar }).repeated(2);
        }
        Self { axes: Vec::new(), element: Element::Scalar(scalar) }
    }

    /// One record, with each of these `fields` straight after the last.
    pub fn record(fields: impl IntoIterator<Item = (String, Self)>) -> Self {
        let mut size = 0;
        let placed = |(name, layout): (String, Self)| {
            let offset = size;
            size += layout.extent().end;
            Field { name, offset, layout }
        };
        let fields = fields.into_iter().map(placed).collect();
        Self { axes: Vec::new(), element: Element::Record(fields, size as u64) }
    }

    /// So many of this layout, one after another.
    pub fn repeated(mut self, length: u64) -> Self {
        self.axes.insert(0, Axis { length, stride: self.extent().end });
        self
    }

    /// That of a value of type `shape`, with no padding. A list with no count has so many `elements`.
    pub(super) fn packed(shape: &Shape, elements: u64) -> Self {
        match shape {
            Shape::Number(number) => Self::scalar(Scalar::of(*number)),
            Shape::List(element, _, count) => {
                Self::packed(element, 0).repeated(count.map_or(elements, u64::from))
            }
            Shape::Fields(members) => Self::record(
                members.iter().map(|(name, _, shape)| (name.clone(), Self::packed(shape, elements))),
            ),
        }
    }

    /// The bytes that it spans, counting from its first element. Some lie before that if a stride is negative.
    pub fn extent(&self) -> Range<i64> {
        let (Element::Scalar(Scalar { bytes, .. }) | Element::Record(_, bytes)) = self.element;
        if self.axes.iter().any(|axis| axis.length == 0) {
            return 0..0;
        }
        self.axes.iter().fold(0..bytes as i64, |Range { start, end }, axis| {
            let reach = (axis.length - 1) as i64 * axis.stride;
            start + reach.min(0)..end + reach.max(0)
        })
    }

    /// Whether two of its indices may have the same memory, as those of a broadcast array do.
    pub fn may_overlap(&self) -> bool {
        let (Element::Scalar(Scalar { bytes: mut span, .. }) | Element::Record(_, mut span)) = self.element;
        let mut axes = Vec::from_iter(self.axes.iter().filter(|axis| axis.length > 1));
        axes.sort_by_key(|axis| axis.stride.unsigned_abs());
        axes.into_iter().any(|axis| {
            let inner = span;
            span += axis.stride.unsigned_abs() * (axis.length - 1);
            axis.stride.unsigned_abs() < inner
        })
    }
}
