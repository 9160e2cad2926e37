//! Moving the numbers of one field between an array and a WGSL value.

use std::convert::Infallible;

use taskfront_shaders::{Number, Value};

use super::{Axis, Scalar};

/// Some numbers of one type, which a nest of loops reaches.
#[derive(Debug)]
pub(super) struct Transfer {
    /// The offset and the type of the first in the array, and of the first in the value.
    pub from: i64,
    pub scalar: Scalar,
    pub to: u64,
    pub number: Number,
    pub loops: Vec<Loop>,
    /// How Python would index one.
    pub path: Vec<Step>,
}

/// An axis of the array, and its stride in the value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Loop {
    pub axis: Axis,
    pub stride: u64,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    /// The index of the loop of this number.
    Loop(usize),
    Index(u64),
    Field(String),
}

impl Transfer {
    pub fn is_identity(&self) -> bool {
        let is_same = |&Loop { axis, stride }: &Loop| axis.length <= 1 || axis.stride == stride as i64;
        self.scalar == Scalar::of(self.number)
            && self.from == self.to as i64
            && self.loops.iter().all(is_same)
    }

    fn has_same_type(&self) -> bool {
        Scalar { is_big_endian: false, ..self.scalar } == Scalar::of(self.number)
    }

    pub fn check_type(&self) -> Result<(), String> {
        let (given, wanted) = (self.scalar, Scalar::of(self.number));
        self.has_same_type().then_some(()).ok_or_else(|| format!("it has {given} where it needs {wanted}"))
    }

    pub fn fill(&self, array: &[u8], value: &mut [u8]) -> Result<(), String> {
        let (scalar, number) = (self.scalar, self.number);
        let filled = if self.has_same_type() {
            self.each(|from, to| {
                write(read(&array[from..], scalar), &mut value[to..], scalar.bytes);
                Ok(())
            })
        } else {
            self.each(|from, to| {
                let bits = number.bits_of(&decode(read(&array[from..], scalar), scalar, number))?;
                write(bits, &mut value[to..], number.bytes() as u64);
                Ok::<_, String>(())
            })
        };
        filled.map_err(|(indices, problem)| format!("{problem}, at {}", self.index(&indices)))
    }

    pub fn store(&self, value: &[u8], array: &mut [u8]) {
        // Reading in the array's order of bytes turns them round.
        let Ok(()) = self.each(|from, to| {
            write(read(&value[to..], self.scalar), &mut array[from..], self.scalar.bytes);
            Ok::<_, Infallible>(())
        });
    }

    /// Calls `visit` with the offsets of each number in the array and in the value. An error comes with each loop's index.
    #[inline(always)]
    fn each<E>(&self, mut visit: impl FnMut(usize, usize) -> Result<(), E>) -> Result<(), (Vec<u64>, E)> {
        if self.loops.iter().any(|each| each.axis.length == 0) {
            return Ok(());
        }
        // The longest loop is the innermost, and the others count like the digits of a number.
        let longest = (0..self.loops.len()).max_by_key(|&number| self.loops[number].axis.length);
        let once = Loop { axis: Axis { length: 1, stride: 0 }, stride: 0 };
        let (Loop { axis, stride }, mut indices) =
            (longest.map_or(once, |number| self.loops[number]), vec![0; self.loops.len()]);
        loop {
            let start = |(from, to), (outer, &index): (&Loop, &u64)| {
                (from + index as i64 * outer.axis.stride, to + index * outer.stride)
            };
            let (from, to) = self.loops.iter().zip(&indices).fold((self.from, self.to), start);
            for index in 0..axis.length {
                if let Err(error) =
                    visit((from + index as i64 * axis.stride) as usize, (to + index * stride) as usize)
                {
                    longest.into_iter().for_each(|number| indices[number] = index);
                    return Err((indices, error));
                }
            }
            let can_go_on = |&number: &usize| {
                Some(number) != longest && indices[number] + 1 < self.loops[number].axis.length
            };
            let Some(number) = (0..self.loops.len()).rfind(can_go_on) else { return Ok(()) };
            indices[number] += 1;
            indices[number + 1..].fill(0);
        }
    }

    /// As in `[7]["place"][2]`.
    fn index(&self, indices: &[u64]) -> String {
        let steps = self.path.iter().map(|step| match step {
            Step::Loop(number) => format!("[{}]", indices[*number]),
            Step::Index(index) => format!("[{index}]"),
            Step::Field(name) => format!("[{name:?}]"),
        });
        Some(String::from_iter(steps)).filter(|index| !index.is_empty()).unwrap_or("[()]".into())
    }
}

/// The bits of the `scalar` that `bytes` start with.
#[inline(always)]
fn read(bytes: &[u8], scalar: Scalar) -> u64 {
    let bits = match scalar.bytes {
        1 => bytes[0].into(),
        2 => bytemuck::pod_read_unaligned::<u16>(&bytes[..2]).into(),
        4 => bytemuck::pod_read_unaligned::<u32>(&bytes[..4]).into(),
        _ => bytemuck::pod_read_unaligned::<u64>(&bytes[..8]),
    };
    if scalar.is_big_endian { bits.swap_bytes() >> (64 - 8 * scalar.bytes) } else { bits }
}

/// Writes the low so many `bytes` of `bits`. Each size has an arm, so that none calls `memcpy`.
#[inline(always)]
fn write(bits: u64, to: &mut [u8], bytes: u64) {
    match bytes {
        1 => to[0] = bits as u8,
        2 => to[..2].copy_from_slice(&(bits as u16).to_le_bytes()),
        4 => to[..4].copy_from_slice(&(bits as u32).to_le_bytes()),
        _ => to[..8].copy_from_slice(&bits.to_le_bytes()),
    }
}

/// The `scalar` that has these `bits`, on its way to a `number`. A truth can stand for 0 or 1.
#[inline(always)]
fn decode(bits: u64, scalar: Scalar, number: Number) -> Value {
    let spare = 64 - 8 * scalar.bytes;
    match (scalar.kind, scalar.bytes) {
        ('b', _) if number == Number::Bool => Value::Bool(bits != 0),
        ('b', _) => u64::from(bits != 0).into(),
        ('i', _) => ((bits << spare).cast_signed() >> spare).into(),
        ('u', _) => bits.into(),
        (_, 2) => Number::Float16.decode(&bits.to_le_bytes()),
        (_, 4) => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits).into(),
    }
}
