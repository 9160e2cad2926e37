//! Growing and reading a GPU's buffers for the outputs that return an index.

use taskfront_shaders::layout;

use super::backend::{Backend, Memory};
use super::epochs::Epochs;
use crate::Result;
use crate::core::indexed;
use crate::core::results::Buffers;

impl<B: Backend> Epochs<'_, B> {
    pub(super) fn indexed_bytes(&self) -> u64 {
        self.program
            .indexed
            .iter()
            .map(|output| 4 * self.backend.words(Memory::Variable(output.binding)) as u64)
            .sum()
    }

    pub(super) fn is_short_of_records(&self) -> bool {
        self.summary.audited(layout::AUDIT_OUT_OF_RECORDS) > 0
    }

    /// Gives each room for what every lane could add. The submissions have settled.
    pub(super) async fn grow_indexed(&mut self) -> Result<()> {
        let more = u64::from(self.geometry.workers() * self.geometry.lanes)
            * u64::from(self.program.most_appended());
        for output in &self.program.indexed {
            let memory = Memory::Variable(output.binding);
            let header = self.backend.read(&[(memory, 0..indexed::HEADER)]).await?;
            let size = (self.backend.words(memory), [header[0], header[1]]);
            if let Some(words) =
                indexed::longer(output, size, more, [self.spare_bytes()?, self.options.memory_limit])?
            {
                self.backend.grow(memory, words)?;
            }
        }
        Ok(())
    }

    /// As far as they are in use.
    pub(super) async fn read_indexed(&mut self) -> Result<Buffers> {
        let mut buffers = Buffers::new();
        for output in &self.program.indexed {
            let memory = Memory::Variable(output.binding);
            let words = indexed::words_for(output, self.backend.read(&[(memory, 0..1)]).await?[0].into())
                .min(self.backend.words(memory) as u64);
            buffers.push((
                self.program.bindings[output.binding].name.clone(),
                self.backend.read(&[(memory, 0..words as usize)]).await?,
            ));
        }
        Ok(buffers)
    }
}
