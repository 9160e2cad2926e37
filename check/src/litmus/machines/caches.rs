//! The HRF talk's two machines. Each sub-group has a write buffer and each work-group an L1 cache, and behind them
//! is one memory. Buffers drain, and lines are written back and evicted, at any time and in any order.
//!
//! An atomic acts at the level of its scope. Any release or acquire above the sub-group drains the write buffer. At
//! device scope, a release then writes back L1's dirty lines and an acquire invalidates its clean ones: all of them
//! on the write-combining machine, and only the sub-group's own on the selective one.

use std::collections::BTreeMap;

use crate::litmus::Result;
use crate::litmus::explore::{Event, Machine};
use crate::litmus::program::{Access, Location, Op, Program};
use crate::litmus::scopes::{Level, Threads, members};

pub(in crate::litmus) struct Caches<'a> {
    pub program: &'a Program,
    pub is_selective: bool,
}

/// Sub-groups and work-groups go by their threads.
#[derive(Clone, Hash)]
pub(in crate::litmus) struct Contents {
    buffered: BTreeMap<(Threads, Location), i32>,
    lines: BTreeMap<(Threads, Location), Line>,
    memory: Vec<i32>,
}

/// A sub-group can use a line that is dirty, or that it has itself read or written since it last invalidated.
#[derive(Clone, Copy, Default, Hash)]
struct Line {
    value: i32,
    /// The threads whose release writes the line back. A clean line has none.
    dirty_for: Threads,
    valid_for: Threads,
}

/// A thread's view of the machine.
#[derive(Clone, Copy)]
struct Port {
    subgroup: Threads,
    workgroup: Threads,
    /// The threads for which it reads and writes L1.
    manages: Threads,
}

impl Caches<'_> {
    fn port(&self, thread: usize) -> Port {
        let [subgroup, workgroup] = self.program.neighbours(thread);
        Port { subgroup, workgroup, manages: if self.is_selective { subgroup } else { workgroup } }
    }

    fn level(&self, scope: Option<usize>) -> Level {
        scope.map_or(Level::Subgroup, |scope| self.program.level(scope))
    }
}

impl Contents {
    fn look(&self, port: Port, level: Level, location: Location) -> i32 {
        let is_usable = |line: &&Line| {
            line.dirty_for != 0 || (level < Level::Device && line.valid_for & port.manages != 0)
        };
        let in_l1 = self.lines.get(&(port.workgroup, location)).filter(is_usable).map(|line| line.value);
        self.buffered.get(&(port.subgroup, location)).copied().or(in_l1).unwrap_or(self.memory[location])
    }

    fn put_in_l1(&mut self, port: Port, location: Location, value: i32, is_write: bool) {
        let line = self.lines.entry((port.workgroup, location)).or_default();
        let dirty_for = line.dirty_for | if is_write { port.manages } else { 0 };
        *line = Line { value, dirty_for, valid_for: line.valid_for | port.manages };
    }

    fn drain(&mut self, port: Port, location: Location) {
        if let Some(value) = self.buffered.remove(&(port.subgroup, location)) {
            self.put_in_l1(port, location, value, true);
        }
    }

    /// If the line is dirty for any of `whom`.
    fn write_back(&mut self, workgroup: Threads, location: Location, whom: Threads) {
        if let Some(line) =
            self.lines.get_mut(&(workgroup, location)).filter(|line| line.dirty_for & whom != 0)
        {
            (self.memory[location], line.dirty_for) = (line.value, 0);
        }
    }

    fn synchronise(&mut self, port: Port, level: Level, is_release: bool) {
        for location in (0..self.memory.len()).filter(|_| level > Level::Subgroup) {
            self.drain(port, location);
            if level == Level::Device && is_release {
                self.write_back(port.workgroup, location, port.manages);
            } else if let (Level::Device, Some(line)) =
                (level, self.lines.get_mut(&(port.workgroup, location)))
            {
                line.valid_for &= !port.manages;
            }
        }
    }

    fn access(&mut self, port: Port, level: Level, &Event { location, read, wrote, .. }: &Event) {
        if level > Level::Subgroup {
            self.drain(port, location);
        }
        match (level, wrote, read) {
            (Level::Device, ..) => {
                self.write_back(port.workgroup, location, port.workgroup);
                self.lines.remove(&(port.workgroup, location));
                self.memory[location] = wrote.unwrap_or(self.memory[location]);
            }
            (Level::Workgroup, Some(value), _) => self.put_in_l1(port, location, value, true),
            (_, Some(value), _) => _ = self.buffered.insert((port.subgroup, location), value),
            (_, None, Some(value)) if !self.buffered.contains_key(&(port.subgroup, location)) => {
                self.put_in_l1(port, location, value, false);
            }
            _ => {}
        }
    }
}

impl Machine for Caches<'_> {
    type State = Contents;

    fn start(&self) -> Contents {
        Contents { buffered: BTreeMap::new(), lines: BTreeMap::new(), memory: self.program.initial.clone() }
    }

    fn values(&self, contents: &Contents, thread: usize, access: &Access, location: Location) -> Vec<i32> {
        vec![contents.look(self.port(thread), self.level(access.atomic.map(|(_, scope)| scope)), location)]
    }

    fn perform(&self, contents: &mut Contents, event: &Event) -> Result<()> {
        let (port, level) = (self.port(event.thread), self.level(event.scope()));
        if let Op::Barrier { .. } = event.instruction.op {
            members(port.workgroup).for_each(|thread| contents.synchronise(self.port(thread), level, true));
        }
        if event.releases() {
            contents.synchronise(port, level, true);
        }
        if let Op::Access(_) = event.instruction.op {
            contents.access(port, level, event);
        }
        if event.acquires() {
            contents.synchronise(port, level, false);
        }
        contents.lines.retain(|_, line| line.dirty_for | line.valid_for != 0);
        Ok(())
    }

    fn final_values(&self, contents: &Contents, location: Location) -> Vec<i32> {
        let has_settled = contents.buffered.is_empty() && contents.lines.is_empty();
        Vec::from_iter(has_settled.then_some(contents.memory[location]))
    }

    fn drift(&self, contents: &Contents) -> Vec<Contents> {
        let changed = |change: &dyn Fn(&mut Contents)| {
            let mut after = contents.clone();
            change(&mut after);
            after
        };
        let drained = contents.buffered.keys().map(|&(subgroup, location)| {
            changed(&|after| after.drain(self.port(subgroup.trailing_zeros() as usize), location))
        });
        let aged = contents.lines.iter().map(|(&(workgroup, location), line)| match line.dirty_for {
            0 => changed(&|after| _ = after.lines.remove(&(workgroup, location))),
            _ => changed(&|after| after.write_back(workgroup, location, workgroup)),
        });
        drained.chain(aged).collect()
    }
}
