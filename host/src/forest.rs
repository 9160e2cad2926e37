//! The whole state of a program that joins, in a form that belongs to no device. Checkpoints store it as it is.

use serde::{Deserialize, Serialize};
use taskfront_shaders::Program;

/// Where a result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Target {
    Nowhere,
    /// This word of the roots' values. A range's results follow each other.
    Root(u32),
    /// This word of a frame's arguments. A range's results are combined.
    Frame {
        number: u32,
        word: u32,
    },
}

/// A range of tasks, or a continuation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Node {
    pub task: u32,
    pub first: u32,
    /// 0 for a frame that is no longer in use.
    pub count: u32,
    pub target: Target,
    pub arguments: Vec<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Forest {
    /// Those that can run.
    pub tasks: Vec<Node>,
    /// Each waits for the nodes whose target it is.
    pub frames: Vec<Node>,
    pub values: Vec<u32>,
}

impl Target {
    pub fn frame(self) -> Option<usize> {
        if let Self::Frame { number, .. } = self { Some(number as usize) } else { None }
    }
}

impl Node {
    /// One task, from words that start with its arguments.
    pub fn new(program: &Program, task: u32, words: &[u32], target: Target) -> Self {
        let arguments = words[..program.tasks[task as usize].arguments.words()].to_vec();
        Self { task, first: 0, count: 1, target, arguments }
    }

    /// These of its tasks, counted from its first.
    pub fn part(&self, program: &Program, skipped: u32, count: u32) -> Self {
        let target = match self.target {
            Target::Root(word) => {
                Target::Root(word + skipped * program.tasks[self.task as usize].result.words() as u32)
            }
            other => other,
        };
        Self { first: self.first + skipped, count, target, ..self.clone() }
    }
}

impl Forest {
    /// Writes a result, and says nothing of who was to give it.
    pub fn fill(&mut self, target: Target, result: &[u32]) {
        let words = match target {
            Target::Nowhere => return,
            Target::Root(word) => &mut self.values[word as usize..],
            Target::Frame { number, word } => &mut self.frames[number as usize].arguments[word as usize..],
        };
        words[..result.len()].copy_from_slice(result);
    }

    /// About what it takes on the host.
    pub fn bytes(&self) -> u64 {
        let nodes = self.tasks.iter().chain(&self.frames);
        (nodes.map(|node| size_of::<Node>() + 4 * node.arguments.len()).sum::<usize>()
            + 4 * self.values.len()) as u64
    }

    /// By frame: the results that it waits for.
    pub fn awaited(&self) -> Vec<u32> {
        let mut awaited = vec![0; self.frames.len()];
        let live = self.tasks.iter().chain(&self.frames).filter(|node| node.count > 0);
        live.filter_map(|node| node.target.frame()).for_each(|frame| awaited[frame] += 1);
        awaited
    }

    /// Drops the frames that are not in use, and makes tasks of those that wait for nothing.
    pub fn tidied(mut self) -> Self {
        let (awaited, mut numbers) = (self.awaited(), Vec::new());
        for (frame, awaited) in std::mem::take(&mut self.frames).into_iter().zip(awaited) {
            numbers.push(self.frames.len() as u32);
            match awaited {
                _ if frame.count == 0 => {}
                0 => self.tasks.push(frame),
                _ => self.frames.push(frame),
            }
        }
        for node in self.tasks.iter_mut().chain(&mut self.frames) {
            if let Target::Frame { number, .. } = &mut node.target {
                *number = numbers[*number as usize];
            }
        }
        self
    }

    /// Whether it could be a tidy state of `program`.
    pub fn fits(&self, program: &Program) -> bool {
        let fits = |node: &Node| {
            let own = program.tasks.get(node.task as usize)?;
            let (words, end) = (own.result.words(), node.first.checked_add(node.count)?);
            let has_room = match node.target {
                Target::Nowhere => true,
                Target::Root(word) => word as usize + node.count as usize * words <= self.values.len(),
                Target::Frame { number, word } => {
                    word as usize + words <= self.frames.get(number as usize)?.arguments.len()
                        && (node.count == 1 || program.splitter_of(node.task).is_some())
                }
            };
            Some(has_room && end > node.first && node.arguments.len() == own.arguments.words())
        };
        let frame_words = program.frame_arguments().len();
        self.tasks.iter().chain(&self.frames).all(|node| fits(node) == Some(true))
            && self.frames.iter().all(|frame| frame.arguments.len() <= frame_words)
            && self.awaited().iter().all(|forks| (1..=program.slots()).contains(forks))
    }
}
