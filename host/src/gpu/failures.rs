//! What a GPU's tasks tell the user as they go wrong: which of them has failed, and what they have printed.

use std::collections::HashMap;

use taskfront_shaders::layout::{self, BLOCK_HEADER, PRINTED_LINES};

use super::backend::{Backend, Memory};
use super::epochs::Epochs;
use crate::core::failure::Culprit;
use crate::core::prints;
use crate::{Error, Result};

impl<B: Backend> Epochs<'_, B> {
    /// Shows the lines that tasks have printed since the last call.
    pub(super) async fn show_printed(&mut self) -> Result<()> {
        let printed = |epochs: &Self| epochs.summary.word(layout::PRINTED).min(PRINTED_LINES + 1) as usize;
        if printed(self) > self.lines_shown {
            self.settle().await?;
            let (length, new) = (1 + self.program.printed_words(), self.lines_shown..printed(self));
            let words = self.backend.read(&[(Memory::Control, self.geometry.extras()[1].clone())]).await?;
            let line = |number: usize| words.chunks(length).nth(number).unwrap_or_default();
            self.lines_shown = new.end;
            new.for_each(|number| prints::print(self.program, line(number), &self.options));
        }
        Ok(())
    }

    /// `outcome`, whose error now has the task that has caused it, if one has. The device can then only be finished.
    pub(super) async fn explained<T>(&mut self, outcome: Result<T>) -> Result<T> {
        let Err(error @ (Error::InTask(_) | Error::MemoryLimit { .. })) = outcome else { return outcome };
        self.has_failed = true;
        Err(self.blame(&error).await.ok().flatten().unwrap_or(error))
    }

    async fn blame(&mut self, error: &Error) -> Result<Option<Error>> {
        self.settle().await?;
        self.show_printed().await?;
        if let Error::InTask(_) = error {
            let block = self.read_block(self.summary.failed_task()).await?;
            return Ok(self.summary.failure(self.program, self.options.fuel, block.as_deref()));
        }
        self.commonest_task(error.clone()).await
    }

    /// The words of the block of a task of this `kind`, which has these words `queued`, if it has one.
    async fn read_block(&mut self, (kind, queued): (u32, Vec<u32>)) -> Result<Option<Vec<u32>>> {
        let Some(task) = self.program.tasks.get(kind as usize).filter(|_| self.program.is_large(kind)) else {
            return Ok(None);
        };
        let first = queued[0] as usize + BLOCK_HEADER as usize;
        self.backend.read(&[(Memory::Frames, first..first + task.arguments.words())]).await.map(Some)
    }

    /// `cause`, as an error of the newest task of the kind that has the most entries.
    async fn commonest_task(&mut self, cause: Error) -> Result<Option<Error>> {
        let (program, entries, mut counts) =
            (self.program, self.take_all().await?.into_due(), HashMap::new());
        for entry in entries.chunks_exact(program.entry_words() as usize) {
            let count = program.kind_of(entry).map(|kind| counts.entry(kind).or_insert((0, entry)));
            count.into_iter().for_each(|count| *count = (count.0 + 1, entry));
        }
        let Some((kind, (_, entry))) = counts.into_iter().max_by_key(|&(kind, (count, _))| (count, kind))
        else {
            return Ok(None);
        };
        let block = self.read_block((kind, entry.into())).await?;
        let culprit = Culprit {
            kind,
            words: Some(block.as_deref().unwrap_or(entry)),
            index: entry[program.next_word()],
        };
        Ok(Some(culprit.blamed(program, cause, 0)))
    }
}
