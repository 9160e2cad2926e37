//! The results of the tasks that one device holds. The device knows them only as its values, in which each tree has a *slot*.

use std::ops::Range;

use taskfront_shaders::Program;
use taskfront_shaders::layout::SCOPE_FLAGS;

use super::loans::Loans;
use super::trees::{known_flags, with_flags};
use crate::core::depth_first::OUTER_SCOPE_WORDS;
use crate::core::pending::{Destination, Pending, Returned, TaskRange};

struct Slot {
    /// Its words among the values, and those of one result.
    words: Range<u32>,
    result_words: u32,
    /// Where it is to go: to a loan, or to the run's own values.
    destination: Destination,
    /// Whether the words before it stand for the scope that its tree is in.
    has_scope: bool,
}

#[derive(Default)]
pub(super) struct Slots {
    all: Vec<Slot>,
    /// The words for which the device has handed back a task, and so has no result.
    unfinished: Vec<Range<u32>>,
}

impl Slots {
    /// Gives each tree of `work` a slot, if its result is wanted. A device starts with the last slots, so those go to the trees that `loans` puts first.
    pub fn open(program: &Program, work: &mut Pending, loans: &mut Loans) -> Self {
        let (mut slots, mut values) = (Self::default(), Vec::new());
        let mut tops = Vec::from_iter(work.tops().filter(|top| top.destination != Destination::Nowhere));
        if program.has_cut_offs() {
            loans.put_in_order(&mut tops);
        }
        for top in tops {
            let (destination, has_scope) = (top.destination, top.link(program) != 0);
            if has_scope {
                // A GPU has one word before the values, and its scopes each start a quad.
                let scope = (values.len() + 1).next_multiple_of(4) - 1;
                values.resize(scope + OUTER_SCOPE_WORDS as usize, 0);
                values[scope + SCOPE_FLAGS as usize] =
                    known_flags(top.link(program)) | loans.flags_at(destination);
            }
            let (first, result_words) =
                (values.len() as u32, program.tasks[top.task as usize].result.words() as u32);
            let (results, is_combined) = match destination {
                Destination::Root(_) => (top.count, false),
                _ => (1, top.count > 1 || program.has_cut_offs()),
            };
            top.destination = if is_combined { Destination::Slot(first) } else { Destination::Root(first) };
            let words = first..first + results * result_words.max(1);
            values.resize(words.end as usize, 0);
            slots.all.push(Slot { words, result_words, destination, has_scope });
        }
        work.values = values;
        slots
    }

    /// Whether another device or rank waits for any of them.
    pub fn are_awaited(&self) -> bool {
        self.all.iter().any(|slot| matches!(slot.destination, Destination::Loan(_)))
    }

    /// If the `destination` of so many `tasks` is in a slot, replaces it by the true one. Returns any word that has the slot's flags.
    fn redirect(&mut self, destination: &mut Destination, tasks: u32) -> Option<usize> {
        let (Destination::Root(word) | Destination::Slot(word)) = *destination else { return None };
        let slot = &self.all[self.all.partition_point(|slot| slot.words.end <= word)];
        let unfinished;
        (*destination, unfinished) = match slot.destination {
            Destination::Root(first) => {
                (Destination::Root(first + word - slot.words.start), word..word + tasks * slot.result_words)
            }
            loan => (loan, slot.words.clone()),
        };
        self.unfinished.push(unfinished);
        slot.flags_word()
    }

    /// Gives tasks that the device has offered their true destinations.
    pub fn release(&mut self, offered: &mut Pending) {
        offered
            .ready
            .iter_mut()
            .for_each(|TaskRange { destination, count, .. }| _ = self.redirect(destination, *count));
    }

    /// Does the same for all the `work` that it has given up, and makes results of the values that it has finished.
    pub fn close(mut self, program: &Program, work: &mut Pending) {
        let values = std::mem::take(&mut work.values);
        let flags = |word: Option<usize>| word.map_or(0, |word| values[word]);
        for top in work.tops() {
            let word = self.redirect(&mut top.destination, top.count);
            top.learn(program, flags(word));
        }
        for hole in &mut work.holes {
            hole.link = with_flags(hole.link, flags(self.redirect(&mut hole.destination, 1)));
        }
        self.unfinished.sort_unstable_by_key(|words| std::cmp::Reverse(words.start));
        for slot in &self.all {
            let mut next = slot.words.start;
            while next < slot.words.end {
                let skipped = self.unfinished.pop_if(|words| words.start < slot.words.end);
                let skipped = skipped.unwrap_or(slot.words.end..slot.words.end);
                if next < skipped.start {
                    let (destination, end) = match slot.destination {
                        Destination::Root(first) => {
                            (Destination::Root(first + next - slot.words.start), skipped.start)
                        }
                        loan => (loan, next + slot.result_words),
                    };
                    let words = values[next as usize..end as usize].into();
                    work.results.push(Returned { destination, flags: flags(slot.flags_word()), words });
                }
                next = skipped.end;
            }
        }
    }
}

impl Slot {
    fn flags_word(&self) -> Option<usize> {
        self.has_scope.then(|| (self.words.start - OUTER_SCOPE_WORDS + SCOPE_FLAGS) as usize)
    }
}
