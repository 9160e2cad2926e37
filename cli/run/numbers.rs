//! Between typed numbers and the bytes of a WGSL value.

use serde_json::{Value, json};
use taskfront_shaders::{Number, Shape};

/// The numbers of a text, each with its line. An empty cell is one too, so that it cannot shift the rest.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let has_content =
        |(_, row): &(usize, &str)| row.contains(|c: char| !(c.is_whitespace() || ",;".contains(c)));
    (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(has_content).flat_map(|(line, row)| {
        // Beside semicolons a comma is a decimal mark, and is refused with its number.
        let cells = row.split(if row.contains(';') { ';' } else { ',' }).map(str::trim);
        let cells =
            cells.map(|cell| cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell));
        cells
            .flat_map(|cell| cell.split_whitespace().chain(cell.trim().is_empty().then_some("")))
            .map(move |word| (line, word))
    })
}

fn parse(word: &str, ty: Number) -> Option<u32> {
    match (ty, word.strip_prefix("0x")) {
        (Number::Unsigned, Some(digits)) => u32::from_str_radix(digits, 16).ok(),
        (Number::Unsigned, None) => word.parse().ok(),
        (Number::Signed, _) => word.parse().ok().map(i32::cast_unsigned),
        (Number::Float, _) => word
            .parse()
            .ok()
            .filter(|value: &f32| value.is_finite() || !word.contains(char::is_numeric))
            .map(f32::to_bits),
    }
}

/// Where the list that fills the buffer starts, its stride, and the numbers in each element.
fn open_end(shape: &Shape) -> Option<(u64, u64, usize)> {
    match shape {
        Shape::List(element, stride, None) => Some((0, (*stride).into(), element.numbers().count())),
        Shape::Fields(fields) => fields.last().and_then(|(_, offset, last)| {
            open_end(last).map(|(start, stride, each)| (start + u64::from(*offset), stride, each))
        }),
        _ => None,
    }
}

/// The value whose numbers are in `text`, in order. It ends with its last number, or with a list's last element.
pub fn from_text(text: &str, shape: &Shape) -> Result<Vec<u8>, String> {
    let (mut places, mut bytes, mut count) = (shape.numbers(), Vec::new(), 0);
    let open_end = open_end(shape);
    let fixed =
        shape.numbers().take_while(|&(offset, _)| open_end.is_none_or(|(start, ..)| offset < start)).count();
    let line_of = |line| if text.contains('\n') { format!("line {line}: ") } else { String::new() };
    for ((line, word), (offset, ty)) in words(text).zip(&mut places) {
        let shown = || word.chars().take(24).collect::<String>();
        let bits = parse(word, ty)
            .ok_or_else(|| format!("{}{:?} is not a number of type {}", line_of(line), shown(), ty.name()))?;
        bytes.resize(offset as usize, 0);
        bytes.extend(bits.to_le_bytes());
        count += 1;
    }
    match (open_end, words(text).count()) {
        (None, given) if given == fixed => Ok(bytes),
        (None, given) => {
            Err(format!("its type has {fixed} number{}, not {given}", if fixed == 1 { "" } else { "s" }))
        }
        (Some((start, stride, each)), _) if count > fixed && (count - fixed) % each == 0 => {
            bytes.resize((start + stride * ((count - fixed) / each) as u64) as usize, 0);
            Ok(bytes)
        }
        (Some((.., each)), given) => {
            let before = if fixed > 0 { format!("{fixed} and then ") } else { String::new() };
            Err(format!("its type has {before}one or more elements of {each}, not {given} numbers"))
        }
    }
}

/// Numbers, arrays and objects. A float that is not finite is a string.
pub fn to_json(bytes: &[u8], shape: &Shape) -> Value {
    match shape {
        Shape::Number(ty) => match (ty, bytemuck::pod_read_unaligned::<u32>(&bytes[..4])) {
            (Number::Unsigned, bits) => json!(bits),
            (Number::Signed, bits) => json!(bits.cast_signed()),
            // By way of its shortest digits, so that 0.1 is not 0.10000000149.
            (Number::Float, bits) => float(f32::from_bits(bits).to_string().parse().unwrap_or(f64::NAN)),
        },
        Shape::List(element, stride, count) => {
            let count = count.map_or(bytes.len() / *stride as usize, |count| count as usize);
            (0..count).map(|index| to_json(&bytes[index * *stride as usize..], element)).collect()
        }
        Shape::Fields(fields) => fields
            .iter()
            .map(|(name, offset, shape)| (name.clone(), to_json(&bytes[*offset as usize..], shape)))
            .collect(),
    }
}

pub fn float(value: f64) -> Value {
    if value.is_finite() { json!(value) } else { json!(value.to_string()) }
}

/// What [`from_text`] reads: a line for each element of a list, or for each member of a struct.
pub fn to_text(bytes: &[u8], shape: &Shape) -> String {
    fn row(value: &Value) -> String {
        match value {
            Value::Array(items) => items.iter().map(row).collect::<Vec<_>>().join(","),
            Value::Object(fields) => fields.values().map(row).collect::<Vec<_>>().join(","),
            other => other.to_string().replace('"', ""),
        }
    }
    match shape {
        Shape::List(element, stride, count) => {
            let count = count.map_or(bytes.len() / *stride as usize, |count| count as usize);
            (0..count)
                .map(|index| row(&to_json(&bytes[index * *stride as usize..], element)) + "\n")
                .collect()
        }
        Shape::Fields(fields) => {
            fields.iter().map(|(_, offset, shape)| to_text(&bytes[*offset as usize..], shape)).collect()
        }
        Shape::Number(_) => row(&to_json(bytes, shape)) + "\n",
    }
}
