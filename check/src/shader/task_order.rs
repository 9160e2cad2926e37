//! Races between tasks that the task graph leaves unordered, however a schedule happens to order them.
//!
//! Tasks run one at a time, depth first, and those that have run are kept in disjoint sets, after Feng and
//! Leiserson's SP-bags. A set is *before* if its tasks all happen before the running one.

use std::collections::HashMap;

use taskfront_shaders::lower::Site;

use super::memory::Access;

/// A task, or the forks of a join, and then the set that it stands for.
pub(super) type Bag = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Touch {
    pub writes: bool,
    pub is_atomic: bool,
    pub site: Site,
}

pub(super) struct Conflict {
    pub buffer: usize,
    pub word: u32,
    pub touches: [Touch; 2],
}

#[derive(Default)]
pub(super) struct TaskOrder {
    /// By bag: the one that it was merged into, or itself.
    links: Vec<Bag>,
    is_before: Vec<bool>,
    running: Bag,
    /// The buffers whose atomics must be ordered at system scope, which no task's are.
    spanning_devices: Vec<usize>,
    /// By buffer and word.
    history: HashMap<(usize, u32), Vec<(Touch, Bag)>>,
    /// One for each pair of sites.
    pub conflicts: Vec<Conflict>,
}

/// How many unordered accesses of one kind a word remembers: its oldest, and its newest.
const REMEMBERED: usize = 4;

impl TaskOrder {
    pub fn new(spanning_devices: Vec<usize>) -> Self {
        Self { spanning_devices, ..Self::default() }
    }

    /// A bag for forks, which are not before each other.
    pub fn new_bag(&mut self) -> Bag {
        self.links.push(self.links.len() as Bag);
        self.is_before.push(false);
        self.links.len() as Bag - 1
    }

    /// The task is before all that runs until it is closed.
    pub fn start_task(&mut self) -> Bag {
        self.running = self.new_bag();
        self.is_before[self.running as usize] = true;
        self.running
    }

    /// From now on `bag` is as `into` is. With none, nothing waits for it.
    pub fn close(&mut self, bag: Bag, into: Option<Bag>) {
        self.links[bag as usize] = into.unwrap_or(bag);
        self.is_before[bag as usize] = false;
    }

    /// Every task so far is before all that follow.
    pub fn end_bucket(&mut self) {
        self.history = HashMap::new();
    }

    pub fn access(
        &mut self,
        buffer: usize,
        &Access { word, site, .. }: &Access,
        writes: bool,
        is_atomic: bool,
    ) {
        let Self { links, is_before, running, history, conflicts, spanning_devices } = self;
        let is_in_scope = is_atomic && !spanning_devices.contains(&buffer);
        let (new, earlier) = (Touch { writes, is_atomic, site }, history.entry((buffer, word)).or_default());
        let is_alike = |old: &Touch| (old.writes, old.is_atomic) == (writes, is_atomic);
        earlier.retain(|&(old, mut bag)| {
            while links[bag as usize] != bag {
                links[bag as usize] = links[links[bag as usize] as usize];
                bag = links[bag as usize];
            }
            let races = !is_before[bag as usize] && (old.writes || writes) && !(old.is_atomic && is_in_scope);
            if races && conflicts.iter().all(|known| known.touches != [old, new]) {
                conflicts.push(Conflict { buffer, word, touches: [old, new] });
            }
            // Whatever would race with one that is before this access races with this too.
            !(is_before[bag as usize] && is_alike(&old))
        });
        let alike = earlier.iter().enumerate().filter(|(_, (old, _))| is_alike(old));
        if let Some(last) = alike.map(|(place, _)| place).nth(REMEMBERED - 1) {
            earlier.remove(last);
        }
        earlier.push((new, *running));
    }
}
