//! Values that travel together, as a host has them and as a queue does.

use std::ops::Range;

use super::supplied::list;
use crate::layout::MOST_QUEUED_WORDS;
use crate::{Number, Shape, Value};

/// Some values that travel together. The host has them as a WGSL struct of them would be, and a queue entry has
/// their numbers one after another.
#[derive(Clone, Debug, Default)]
pub struct Values {
    /// Each one's name, offset and shape.
    pub fields: Vec<(String, u32, Shape)>,
    /// The size of the struct.
    pub bytes: u32,
    /// Each one's WGSL.
    pub(crate) types: Vec<String>,
    /// The bytes of each word. An `f16` has a word to itself.
    pub(crate) offsets: Vec<Range<usize>>,
    /// 1 for a task's arguments in a program with cut-offs, where a queue has the task's scope before them. Otherwise 0.
    pub(crate) scope_words: usize,
}

impl Values {
    /// The arguments of a part that takes so many words: one for each, or else an array of them all.
    pub(super) fn of_part(words: u32) -> Self {
        if words as usize > MOST_QUEUED_WORDS { Self::of_array(words) } else { Self::of_words(words) }
    }

    fn of_words(count: u32) -> Self {
        (0..count).fold(Self::default(), Self::with_word)
    }

    /// One array of so many `u32`, or no value if that would be empty.
    pub(super) fn of_array(count: u32) -> Self {
        let shape = Shape::List(Box::new(Shape::Number(Number::Unsigned)), 4, Some(count));
        let array = Self {
            fields: vec![("result".into(), 0, shape)],
            types: vec![format!("array<u32, {count}>")],
            ..Self::of_words(count)
        };
        if count == 0 { Self::default() } else { array }
    }

    /// With one more `u32`, which is called by its `number`.
    pub(super) fn with_word(mut self, number: u32) -> Self {
        self.fields.push((format!("word{number}"), self.bytes, Shape::Number(Number::Unsigned)));
        self.types.push("u32".into());
        self.offsets.push(self.bytes as usize..self.bytes as usize + 4);
        Self { bytes: self.bytes + 4, ..self }
    }

    /// How many words they take in a queue.
    pub fn words(&self) -> usize {
        self.scope_words + self.offsets.len()
    }

    /// Whether the host's struct is made of whole words.
    pub fn has_whole_words(&self) -> bool {
        self.offsets.iter().all(|word| word.len() == 4)
    }

    /// Each value that `words` start with, by its name, as in `n = 3, place = [1, 2]`. They have no scope.
    pub fn show(&self, words: &[u32]) -> String {
        let mut bytes = Vec::new();
        self.unpack(&[&[0][..self.scope_words], words].concat(), &mut bytes);
        list(
            self.fields.iter().map(|(name, offset, shape)| {
                format!("{name} = {}", shape.decode(&bytes[*offset as usize..]))
            }),
        )
    }

    /// Whether its numbers lie where `other`'s do.
    pub fn has_layout_of(&self, other: &Self) -> bool {
        (self.bytes, &self.offsets) == (other.bytes, &other.offsets)
    }

    /// The numbers of the host's struct.
    pub fn pack(&self, bytes: &[u8]) -> impl Iterator<Item = u32> {
        let words = self.offsets.iter().map(|place| match bytes[place.clone()] {
            [low, high] => u16::from_le_bytes([low, high]).into(),
            ref word => bytemuck::pod_read_unaligned(word),
        });
        std::iter::repeat_n(0, self.scope_words).chain(words)
    }

    /// Where the host's struct has padding that is not 0.
    pub fn stray_byte(&self, bytes: &[u8]) -> Option<usize> {
        let is_padding = |at| {
            self.offsets
                .get(self.offsets.partition_point(|word| word.end <= at))
                .is_none_or(|word| word.start > at)
        };
        (0..bytes.len()).find(|&at| bytes[at] != 0 && is_padding(at))
    }

    /// Appends the host's struct of the first `words`. Its padding is 0.
    pub fn unpack(&self, words: &[u32], bytes: &mut Vec<u8>) {
        let start = bytes.len();
        bytes.resize(start + self.bytes as usize, 0);
        for (place, word) in self.offsets.iter().zip(words.iter().skip(self.scope_words)) {
            match &mut bytes[start..][place.clone()] {
                half @ [_, _] => half.copy_from_slice(&word.to_le_bytes()[..2]),
                whole => whole.copy_from_slice(&word.to_le_bytes()),
            }
        }
    }

    /// The host's struct for each run of `words`, one after another.
    pub fn unpack_all(&self, words: &[u32]) -> Vec<u8> {
        let mut bytes = Vec::new();
        words.chunks(self.words().max(1)).for_each(|words| self.unpack(words, &mut bytes));
        bytes
    }

    /// The type of the only value, or else a struct of them all.
    pub fn shape(&self) -> Shape {
        if let [(.., only)] = &self.fields[..] { only.clone() } else { Shape::Fields(self.fields.clone()) }
    }

    /// The host's struct of these `values`, which are given by name. An error says what does not fit.
    pub fn encode(&self, values: &[(&str, Value)]) -> Result<Vec<u8>, String> {
        let members = values.iter().map(|(name, value)| ((*name).into(), value.clone())).collect();
        let mut bytes = Shape::Fields(self.fields.clone()).encode(&Value::Struct(members))?;
        bytes.resize(self.bytes as usize, 0);
        Ok(bytes)
    }

    /// As in `n: u32 at 0, place: vec3<f32> at 16`.
    pub fn describe(&self) -> String {
        let fields = self
            .fields
            .iter()
            .zip(&self.types)
            .map(|((name, offset, _), ty)| format!("{name}: {ty} at {offset}"));
        fields.collect::<Vec<_>>().join(", ")
    }
}
