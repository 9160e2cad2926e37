//! A forest while the CPU runs it. The frames that it came with stay here, and the CPU's own joins are its strands'.

use std::{ops, sync::Mutex};

use bytemuck::Pod;
use taskfront_shaders::Program;

use super::{
    Migrant,
    translation::{self, mismatch},
};
use crate::{
    Result,
    cpu::{
        sync::lock,
        tree::{Ground, Range},
    },
    forest::{Forest, Node, Target},
};

pub(super) struct Plot<'a> {
    program: &'a Program,
    tasks: Vec<Node>,
    /// The number of each one's first seed, and then the count of them all. Each of a range of roots is a seed.
    starts: Vec<usize>,
    /// With what each frame that it came with still waits for.
    forest: Mutex<(Forest, Vec<u32>)>,
}

impl<'a> Plot<'a> {
    pub fn new(program: &'a Program, mut forest: Forest) -> Self {
        let (awaited, tasks, mut starts) = (forest.awaited(), std::mem::take(&mut forest.tasks), vec![0]);
        for node in &tasks {
            let seeds = if let Target::Root(_) = node.target { node.count } else { 1 };
            starts.push(starts[starts.len() - 1] + seeds as usize);
        }
        Self { program, tasks, starts, forest: Mutex::new((forest, awaited)) }
    }

    pub fn into_forest(self) -> Forest {
        std::mem::take(&mut lock(&self.forest).0).tidied()
    }

    /// The first of these seeds that are of one node, and how many they are.
    fn first_node(&self, seeds: ops::Range<usize>) -> (Node, usize) {
        let number = self.starts.partition_point(|&start| start <= seeds.start) - 1;
        let (node, count) = (&self.tasks[number], seeds.end.min(self.starts[number + 1]) - seeds.start);
        let tasks = if let Target::Root(_) = node.target { count as u32 } else { node.count };
        (node.part(self.program, (seeds.start - self.starts[number]) as u32, tasks), count)
    }

    fn words<V: Pod>(&self, value: V) -> Vec<u32> {
        translation::results(self.program)
            .take(1)
            .flat_map(|own| own.pack(bytemuck::bytes_of(&value)))
            .collect()
    }
}

impl<A: Migrant, V: Pod> Ground<A, V> for Plot<'_> {
    fn seeds(&self) -> usize {
        self.starts[self.tasks.len()]
    }

    fn seed(&self, number: usize) -> Result<(Range<A>, Target)> {
        let (Node { task, first, count, target, arguments }, _) = self.first_node(number..number + 1);
        Ok((
            Range { arguments: translation::arguments(self.program, task, &arguments)?, first, count },
            target,
        ))
    }

    fn deliver(&self, target: Target, value: V) -> Result<Option<(A, Target)>> {
        let (words, (forest, awaited)) = (self.words(value), &mut *lock(&self.forest));
        forest.fill(target, &words);
        let Some(number) = target.frame() else { return Ok(None) };
        awaited[number] -= 1;
        if awaited[number] > 0 {
            return Ok(None);
        }
        let frame = &mut forest.frames[number];
        frame.count = 0;
        Ok(Some((translation::arguments(self.program, frame.task, &frame.arguments)?, frame.target)))
    }

    fn put_seeds(&self, mut numbers: ops::Range<usize>) {
        while !numbers.is_empty() {
            let (node, seeds) = self.first_node(numbers.clone());
            lock(&self.forest).0.tasks.push(node);
            numbers.start += seeds;
        }
    }

    fn put_tasks(&self, tasks: Range<A>, target: Target) -> Result<()> {
        translation::node(self.program, &tasks, target).map(|node| lock(&self.forest).0.tasks.push(node))
    }

    fn put_value(&self, target: Target, value: V) {
        lock(&self.forest).0.fill(target, &self.words(value));
    }

    fn put_frame(&self, continuation: Option<(A, usize)>, target: Target) -> Result<Vec<Target>> {
        let (node, words) = match continuation {
            Some((arguments, forks)) => {
                let node = translation::node(self.program, &Range { arguments, first: 0, count: 1 }, target)?;
                let name = &self.program.tasks[node.task as usize].name;
                let words = self.program.forked_words(node.task, forks);
                (node, words.ok_or_else(|| mismatch(format!("no join gives `{name}` {forks} forks")))?)
            }
            None => {
                let task = self
                    .program
                    .combining_tasks()
                    .next()
                    .ok_or_else(|| mismatch("no task forks a range".into()))?;
                let words = self.program.tasks[task as usize].result.words();
                (Node::new(self.program, task, &vec![0; 2 * words], target), vec![0, words as u32])
            }
        };
        let frames = &mut lock(&self.forest).0.frames;
        frames.push(node);
        Ok(words.into_iter().map(|word| Target::Frame { number: frames.len() as u32 - 1, word }).collect())
    }
}
