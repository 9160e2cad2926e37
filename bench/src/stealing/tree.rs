//! The simulation's program, and a device that runs it one task at a time.
//!
//! A node has 0 to 8 children, down to a fixed depth, and a bit for its value. A *sum* joins all its children. A *choice* is 0 as soon as one
//! of its children is 1, which cuts the others off. A result is the bit plus 1, since a cancelled task gives 0.

use taskfront::device::{Destination, Pending, TaskRange};
use taskfront::internals::Lender;
use taskfront_kernels::{Error, Result};
use taskfront_shaders::layout::{INSIDE_SCOPE, SCOPE_CUT, SCOPE_DEAD, SCOPE_FLAGS};
use taskfront_shaders::{CutOffRole, Program, Source};

/// Only the sizes and the roles of the tasks that this becomes are used.
const SHAPES: &str = "
    /// @task
    fn root() -> u32 { let bit = fork_child(1, 8, 0); return bit; }
    /// @range
    /// @combine either
    /// @until is_one
    fn child(depth: u32, index: u32) -> u32 { return depth; }
    /// @task
    fn either(a: u32, b: u32) -> u32 { return a | b; }
    fn is_one(bit: u32) -> bool { return bit == 1; }";

/// The bit, in a task's last own argument, which says that it is the child of a choice. A join has its count of children below that.
const IS_CHOSEN: u32 = 16;

#[derive(Clone, Copy)]
pub struct Node {
    pub seed: u32,
    pub depth: u32,
}

pub struct Tree {
    pub program: Program,
    /// One in so many nodes is a choice, or none if this is 0.
    choices: u32,
    /// The kinds of a node, and of the continuations of a sum and of a choice.
    kinds: [u32; 3],
}

impl Tree {
    pub fn new(choices: u32) -> Result<Self> {
        let program = Program::parse(Source::new("shapes", SHAPES)).map_err(taskfront::Error::from)?;
        let kind = |role| {
            program.tasks.iter().position(|task| task.cut_off == Some(role)).expect("it has a cut-off") as u32
        };
        Ok(Self {
            kinds: [CutOffRole::Share, CutOffRole::Merge, CutOffRole::Closer].map(kind),
            program,
            choices,
        })
    }

    /// The children of a node, and whether it is a choice.
    fn expand(&self, Node { seed, depth }: Node) -> (impl ExactSizeIterator<Item = Node> + use<>, bool) {
        let mut random = fastrand::Rng::with_seed(u64::from(seed) << 32 | u64::from(depth));
        let (count, is_choice) = (
            if depth > 0 { random.u32(..9) } else { 0 },
            self.choices > 0 && random.u32(..self.choices) == 0,
        );
        ((0..count).map(move |_| Node { seed: random.u32(..), depth: depth - 1 }), is_choice)
    }

    /// The bit of a `node`, and the tasks that it takes if nothing is cut off.
    pub fn serially(&self, node: Node) -> (u32, u64) {
        let (children, is_choice) = self.expand(node);
        if children.len() == 0 {
            return (node.seed & 1, 1);
        }
        let (ones, tasks) = children
            .map(|child| self.serially(child))
            .fold((0, 2), |all, one| (all.0 + one.0, all.1 + one.1));
        (if is_choice { u32::from(ones == 0) } else { ones & 1 }, tasks)
    }

    pub fn task(&self, node: Node, link: u32, mark: u32, destination: Destination) -> TaskRange {
        let mut task = TaskRange::new(self.kinds[0], &[link, node.depth, node.seed, mark], 0..1);
        task.destination = destination;
        task
    }
}

/// The work that a device holds.
pub struct Device<'a> {
    tree: &'a Tree,
    work: Pending,
    /// By join, how many results it waits for.
    awaited: Vec<u32>,
}

impl<'a> Device<'a> {
    pub fn new(tree: &'a Tree, work: Pending) -> Self {
        let mut awaited = vec![0; work.joins.len()];
        for tasks in work.ready.iter().chain(&work.joins) {
            if let Destination::Join { number, .. } = tasks.destination {
                awaited[number as usize] += 1;
            }
        }
        Self { tree, work, awaited }
    }

    pub fn has_tasks(&self) -> bool {
        !self.work.ready.is_empty()
    }

    /// Where the flags are of the scope that a task with this `destination` is in, and those flags.
    fn scope(&self, mut destination: Destination) -> (Destination, u32) {
        loop {
            match destination {
                Destination::Join { number, .. } => match &self.work.joins[number as usize] {
                    closer if closer.task == self.tree.kinds[2] => {
                        return (
                            Destination::Join { number, word: SCOPE_FLAGS },
                            closer.arguments()[SCOPE_FLAGS as usize],
                        );
                    }
                    join => destination = join.destination,
                },
                Destination::Slot(word) => {
                    return (Destination::Root(word - 2), self.work.values[word as usize - 2]);
                }
                _ => unreachable!("the task is in a scope"),
            }
        }
    }

    fn flag(&mut self, destination: Destination, flag: u32) {
        let (place, flags) = self.scope(destination);
        self.work.fill(place, &[flags | flag]);
    }

    /// Whether a `task` may run, by the rules of a real device.
    fn may_run(&mut self, task: &TaskRange) -> bool {
        if task.arguments()[0] == 0 {
            return true;
        }
        let (mut place, flags) = self.scope(task.destination);
        let mut is_dead =
            task.task == self.tree.kinds[2] && task.arguments()[SCOPE_FLAGS as usize] & SCOPE_DEAD != 0;
        if flags & INSIDE_SCOPE != 0 {
            return false;
        }
        while let Destination::Join { number, .. } = place
            && let closer = &self.work.joins[number as usize]
            && closer.arguments()[0] != 0
        {
            let outer = self.scope(closer.destination);
            (place, is_dead) = (outer.0, is_dead || outer.1 != 0);
        }
        if is_dead {
            self.flag(task.destination, SCOPE_DEAD);
        }
        !is_dead
    }

    /// Runs its newest task. Returns whether that was not cancelled, or fails if it has computed with the result of one that was.
    pub fn step(&mut self) -> Result<bool> {
        let (task, [node, sum, choice]) = (self.work.ready.pop().expect("it has tasks"), self.tree.kinds);
        if !self.may_run(&task) {
            self.finish(task.destination, 0);
            return Ok(false);
        }
        let (words, link) = (task.arguments(), task.arguments()[0] & INSIDE_SCOPE);
        let marked = if task.task == sum { 1 } else { 3 };
        let results = words[marked + 1..].iter().step_by(2).take((words[marked] % IS_CHOSEN) as usize);
        let bit = match task.task {
            kind if kind == choice && results.clone().any(|&result| result == 2) => 0,
            _ if results.clone().any(|&result| result == 0) => {
                return Err(Error::WrongAnswer("a join has run without one of its results".into()));
            }
            kind if kind == choice => 1,
            kind if kind == sum => results.map(|result| result - 1).sum::<u32>() & 1,
            _ => {
                let (children, is_choice) = self.tree.expand(Node { depth: words[1], seed: words[2] });
                if children.len() > 0 {
                    self.fork(
                        children,
                        if is_choice { choice } else { sum },
                        [link, words[3]],
                        task.destination,
                    );
                    return Ok(true);
                }
                debug_assert_eq!(task.task, node);
                words[2] & 1
            }
        };
        if bit == 1 && words[marked] & IS_CHOSEN != 0 {
            self.flag(task.destination, SCOPE_CUT);
        }
        self.finish(task.destination, bit + 1);
        Ok(true)
    }

    fn fork(
        &mut self,
        children: impl ExactSizeIterator<Item = Node>,
        kind: u32,
        [link, mark]: [u32; 2],
        destination: Destination,
    ) {
        let (is_choice, number, mut words) =
            (kind == self.tree.kinds[2], self.work.joins.len() as u32, [0; 20]);
        let (marked, inner) = if is_choice { (3, [INSIDE_SCOPE, IS_CHOSEN]) } else { (1, [link, 0]) };
        (words[0], words[marked]) = (link, mark + children.len() as u32);
        let mut join = TaskRange::new(kind, &words[..marked + 17], 0..1);
        join.destination = destination;
        self.work.joins.push(join);
        self.awaited.push(children.len() as u32);
        let places = (marked as u32 + 1..).step_by(2).map(|word| Destination::Join { number, word });
        self.work.ready.extend(
            children.zip(places).map(|(child, place)| self.tree.task(child, inner[0], inner[1], place)),
        );
    }

    fn finish(&mut self, destination: Destination, result: u32) {
        self.work.fill(destination, &[result]);
        let Destination::Join { number, .. } = destination else { return };
        self.awaited[number as usize] -= 1;
        if self.awaited[number as usize] == 0 {
            let join = &mut self.work.joins[number as usize];
            self.work.ready.push(join.clone());
            join.count = 0;
        }
    }

    /// Lends every other one of its ready tasks.
    pub fn lend(&mut self, lender: &Lender) -> Pending {
        let (mut offered, mut places) = (Pending::default(), 0..);
        offered.ready =
            self.work.ready.extract_if(.., |_| places.next().is_some_and(|place| place % 2 == 1)).collect();
        for task in &mut offered.ready {
            if task.arguments()[0] != 0 {
                task.learn(&self.tree.program, self.scope(task.destination).1);
            }
            self.work.holes.push(task.lend(&self.tree.program, lender.lend()));
        }
        offered
    }

    pub fn give_up(self) -> Pending {
        self.work.compacted()
    }
}
