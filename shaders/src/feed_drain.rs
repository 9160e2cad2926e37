//! The shader that feeds and drains a recorded run's flows, and the uniforms that tell it how.

use crate::{Program, Values, layout};

/// The largest entry has this many words, and the largest record fewer.
const MOST_TRANSFER_WORDS: usize = 40;
/// In place of a word to read.
const CONSTANT: u32 = u32::MAX;

/// One dispatch's uniforms. `feed_drain.wgsl` explains each.
#[allow(missing_docs)]
#[derive(Clone, Debug)]
pub struct Transfer {
    pub flow: u32,
    pub room: u32,
    pub account: u32,
    pub copying: Copying,
}

/// How an entry is made of a value in an application's buffer, or such a value of an entry.
#[derive(Clone, Debug)]
pub struct Copying {
    stride: u32,
    words: Vec<[u32; 2]>,
}

impl Copying {
    /// From a buffer of whole entries.
    pub fn of_entries(program: &Program) -> Self {
        let stride = program.entry_words();
        Self { stride, words: (0..stride).map(|word| [word, 0]).collect() }
    }

    /// From a buffer of the arguments of `task`, with a root for each.
    pub fn of_arguments(program: &Program, task: usize) -> Self {
        let arguments = &program.tasks[task].arguments;
        let blank = program.entry(task as u32, &[], 0, 1);
        let source = |word: usize| {
            let place = word.checked_sub(arguments.scope_words).and_then(|word| arguments.offsets.get(word));
            place.map_or(CONSTANT, |place| place.start as u32 / 4)
        };
        Self {
            stride: arguments.bytes / 4,
            words: blank.into_iter().enumerate().map(|(word, value)| [source(word), value]).collect(),
        }
    }

    /// To a buffer of records, whose padding is 0.
    pub fn of_records(record: &Values) -> Self {
        let source = |word| {
            record
                .offsets
                .binary_search_by_key(&(4 * word as usize), |place| place.start)
                .map_or(CONSTANT, |at| at as u32)
        };
        Self {
            stride: record.bytes / 4,
            words: (0..record.bytes / 4).map(|word| [source(word), 0]).collect(),
        }
    }

    /// How many values a buffer of this many `bytes` holds.
    pub fn room(&self, bytes: u64) -> u32 {
        (bytes / 4 / u64::from(self.stride)).min(i32::MAX as u64) as u32
    }
}

impl Transfer {
    /// As the uniform buffer has it.
    pub fn words(&self) -> Vec<u32> {
        let mut words = vec![self.flow, self.copying.stride, self.room, self.account];
        let table = words.len();
        words.extend(self.copying.words.iter().flat_map(|&[source, value]| [source, value, 0, 0]));
        words.resize(table + 4 * MOST_TRANSFER_WORDS, 0);
        words
    }
}

impl Program {
    /// The WGSL of the entry points `plan`, `feed` and `drain`, for this program.
    pub fn compose_feed_drain(&self) -> String {
        let numbers = [
            ("ENTRY_WORDS", self.entry_words()),
            ("MOST_TRANSFER_WORDS", MOST_TRANSFER_WORDS as u32),
            ("CONSTANT", CONSTANT),
        ];
        let constants = numbers
            .iter()
            .chain(layout::SHARED_CONSTANTS)
            .map(|(name, value)| format!("const {name} = {value}u;\n"));
        constants.chain([include_str!("../wgsl/feed_drain.wgsl").into()]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Source;

    #[test]
    fn a_transfer_has_the_same_layout_in_rust_and_wgsl() {
        let program =
            Program::parse(Source::new("t", "/// @task\nfn t(a: array<u32, 32>) -> u32 { return 0; }"))
                .unwrap();
        let module = naga::front::wgsl::parse_str(&program.compose_feed_drain()).unwrap();
        let (_, ty) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("Transfer")).unwrap();
        let naga::TypeInner::Struct { members, span } = &ty.inner else { panic!("Transfer is a struct") };

        assert_eq!(program.entry_words() as usize, MOST_TRANSFER_WORDS);
        let copying = Copying { stride: 2, words: vec![[5, 0]] };
        let words = Transfer { flow: 1, room: 3, account: 4, copying }.words();
        let found: Vec<_> = members
            .iter()
            .map(|member| (member.name.as_deref().unwrap(), words[member.offset as usize / 4]))
            .collect();
        assert_eq!(
            found,
            ["flow", "stride", "room", "account", "words"].into_iter().zip(1..).collect::<Vec<_>>()
        );
        assert_eq!(*span as usize, 4 * words.len());
    }
}
