//! numpy's `.npy` files. `npyz` reads and writes their headers.

use std::io;
use std::io::{Read, Write};

use bytesize::ByteSize;
use npyz::{DType, NpyHeader, Order, WriteOptions, WriterBuilder};

use crate::array::{Axis, Element, Layout, Scalar};

/// numpy itself refuses a header of more than 10,000 bytes.
const LONGEST_HEADER: u32 = 1 << 16;
/// The parser's time grows quickly with the depth of brackets. This leaves room for five levels of structs.
const DEEPEST_HEADER: i32 = 12;

/// The header of a file whose data has yet to be read.
pub(crate) struct Header {
    pub layout: Layout,
    /// The size of the header, and that of the data.
    bytes: [u64; 2],
}

impl Header {
    /// An error is the end of a sentence about the file.
    pub fn read(input: &mut impl Read) -> Result<Self, String> {
        let text = header_bytes(input)?;
        let unreadable = |error: io::Error| {
            format!("has a header that cannot be read: {:.80}", error.to_string().escape_debug().to_string())
        };
        let header = NpyHeader::from_reader(&text[..]).map_err(unreadable)?;
        if header.uses_pickled_array() {
            return Err(
                "has pickled Python objects, which are never loaded; save numbers, as with `astype(float)`"
                    .into(),
            );
        }
        let (dtype, lengths) = (header.dtype(), header.shape());
        // A length of 0 must not hide an overflow of the others.
        let grow =
            |bytes: u64, &length: &u64| bytes.checked_mul(length.max(1)).filter(|&bytes| bytes < 1 << 62);
        let item = dtype.num_bytes().and_then(|bytes| grow(bytes as u64, &1));
        item.and_then(|item| lengths.iter().try_fold(item.max(1), grow)).ok_or(TOO_LARGE)?;

        let mut layout = layout_of(&dtype);
        let item = layout.extent().end;
        let axis = |(&length, &stride): (&u64, &u64)| Axis { length, stride: stride as i64 * item };
        layout.axes.splice(..0, lengths.iter().zip(header.strides()).map(axis));
        Ok(Self { bytes: [text.len() as u64, layout.extent().end as u64], layout })
    }

    /// The size of the data. It fails if the whole file is known to have a `length` that does not fit the header.
    pub fn data_bytes(&self, length: Option<u64>) -> Result<u64, String> {
        let [header, promised] = self.bytes;
        match length.map_or(promised, |length| length.saturating_sub(header)) {
            found if found < promised => {
                Err(format!("is truncated: it has {found} of the {promised} bytes that its header promises"))
            }
            found if found > promised => {
                Err(format!("has more than the {promised} bytes that its header promises"))
            }
            _ => Ok(promised),
        }
    }

    /// Reads the data. It takes no more memory than the file has bytes.
    pub fn read_data(&self, input: impl Read) -> Result<Vec<u8>, String> {
        let ([header, promised], mut data) = (self.bytes, Vec::new());
        input
            .take(promised + 1)
            .read_to_end(&mut data)
            .map_err(|error| format!("cannot be read: {error}"))?;
        self.data_bytes(Some(header + data.len() as u64)).map(|_| data)
    }
}

const TOO_LARGE: &str = "has a header that promises more bytes than a file can have";

/// The file up to its data. `npyz` would believe any length, and follow brackets to any depth.
fn header_bytes(input: &mut impl Read) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let mut read_to = |end: u64, bytes: &mut Vec<u8>| {
        let more = end - bytes.len() as u64;
        match input.take(more).read_to_end(bytes) {
            Ok(read) if read as u64 == more => Ok(()),
            Ok(_) => Err("is truncated inside its header".to_owned()),
            Err(error) => Err(format!("cannot be read: {error}")),
        }
    };
    let start = read_to(10, &mut bytes);
    if !b"\x93NUMPY".starts_with(&bytes[..bytes.len().min(6)]) {
        return Err("does not start as a .npy file does; write it with `numpy.save`".into());
    }
    start?;
    // From version 2 on, the length has four bytes.
    if bytes[6] > 1 {
        read_to(12, &mut bytes)?;
    }
    let (start, length) = (bytes.len(), bytes[8..].iter().rfold(0, |all, &byte| all << 8 | u32::from(byte)));
    if length > LONGEST_HEADER {
        return Err(format!(
            "has a header of {length} bytes, which is past the limit of {}",
            ByteSize(LONGEST_HEADER.into())
        ));
    }
    read_to(start as u64 + u64::from(length), &mut bytes)?;

    let mut depths = bytes[start..].iter().scan(0, |depth, byte| {
        *depth = (*depth + i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte))).max(0);
        Some(*depth)
    });
    if depths.any(|depth| depth > DEEPEST_HEADER) {
        return Err(format!("has a header whose brackets are more than {DEEPEST_HEADER} deep"));
    }
    Ok(bytes)
}

/// A structured type has its padding as fields with no names.
fn layout_of(dtype: &DType) -> Layout {
    match dtype {
        DType::Plain(ty) => Layout::scalar(Scalar {
            kind: ty.type_char().to_str().chars().next().unwrap_or_default(),
            bytes: ty.num_bytes().unwrap_or(0) as u64,
            is_big_endian: ty.endianness() == npyz::Endianness::Big,
        }),
        DType::Array(length, inner) => layout_of(inner).repeated(*length),
        DType::Record(fields) => {
            Layout::record(fields.iter().map(|field| (field.name.clone(), layout_of(&field.dtype))))
        }
    }
}

/// The type that has this type string.
pub(crate) fn plain(type_string: &str) -> DType {
    DType::Plain(type_string.parse().expect("it is one of ours"))
}

fn dtype_of(element: &Element) -> DType {
    let field = |field: &crate::array::Field| {
        let axes = field.layout.axes.iter();
        let dtype = axes
            .rfold(dtype_of(&field.layout.element), |inner, axis| DType::Array(axis.length, inner.into()));
        npyz::Field { name: field.name.clone(), dtype }
    };
    match element {
        Element::Scalar(scalar) => plain(&scalar.type_string()),
        Element::Record(fields, _) => DType::Record(fields.iter().map(field).collect()),
    }
}

/// Starts a file whose data is in C order.
pub(crate) fn write_header(dtype: DType, lengths: &[u64], out: &mut dyn Write) -> io::Result<()> {
    WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(lengths)
        .order(Order::C)
        .writer(out)
        .write_header_only()
        .map(drop)
}

/// Writes an array that is [packed](crate::array::packed).
pub(crate) fn write((layout, data): (Layout, Vec<u8>), out: &mut dyn Write) -> io::Result<()> {
    write_header(
        dtype_of(&layout.element),
        &Vec::from_iter(layout.axes.iter().map(|axis| axis.length)),
        out,
    )?;
    out.write_all(&data)
}
