//! Location Consistency, after Gao and Sarkar. A location holds a partially ordered set of the writes so far, and a
//! read may return any that is not hidden behind a later write that is ordered before the read.
//!
//! It has no scopes. Acquires, releases and read-modify-writes are its synchronisation, and read the latest write.

use std::collections::BTreeMap;

use crate::litmus::explore::{Event, Machine};
use crate::litmus::happens_before::{Accesses, Knowledge, Rules};
use crate::litmus::program::{Access, Action, Location, Order};
use crate::litmus::{Error, Result};

pub(in crate::litmus) struct LocationConsistency<'a>(pub Rules<'a>);

#[derive(Clone, Hash)]
pub(in crate::litmus) struct Writes {
    /// By number. Each thread numbers its own, so that the order of unrelated writes leaves no trace.
    all: BTreeMap<usize, Write>,
    latest: Vec<i32>,
    knowledge: Knowledge,
}

#[derive(Clone, Hash)]
struct Write {
    location: Location,
    value: i32,
    after: Accesses,
}

impl LocationConsistency<'_> {
    /// What a read may return if the writes in `before` are ordered before it.
    fn visible(&self, writes: &Writes, location: Location, before: Accesses) -> Vec<i32> {
        let here = || writes.all.iter().filter(|(_, write)| write.location == location);
        let hiding = || here().filter(|&(number, _)| before >> number & 1 == 1);
        let hidden = hiding().fold(0, |all, (_, write)| all | write.after);
        let initial = hiding().next().is_none().then_some(self.0.program.initial[location]);
        here()
            .filter(|&(number, _)| hidden >> number & 1 == 0)
            .map(|(_, write)| write.value)
            .chain(initial)
            .collect()
    }
}

impl Machine for LocationConsistency<'_> {
    type State = Writes;

    fn start(&self) -> Writes {
        Writes {
            all: BTreeMap::new(),
            latest: self.0.program.initial.clone(),
            knowledge: Knowledge::default(),
        }
    }

    fn values(&self, writes: &Writes, thread: usize, access: &Access, location: Location) -> Vec<i32> {
        match (access.action, access.atomic) {
            (Action::Load, None | Some((Order::Relaxed, _))) => {
                self.visible(writes, location, writes.knowledge.before(thread, self.0.memory_of(location)))
            }
            _ => vec![writes.latest[location]],
        }
    }

    fn perform(&self, Writes { all, latest, knowledge }: &mut Writes, event: &Event) -> Result<()> {
        let most = Accesses::BITS as usize / self.0.program.threads.len();
        let made = knowledge.done_by(event.thread).count_ones() as usize;
        if event.wrote.is_some() && made == most {
            return Err(Error::TooLarge(format!(
                "under Location Consistency, P{} writes more than {most} times",
                event.thread
            )));
        }
        self.0.follow(knowledge, event, |knowledge| {
            let Event { thread, location, wrote: Some(value), .. } = *event else { return };
            let after = knowledge.before(thread, self.0.memory_of(location));
            all.insert(thread * most + made, Write { location, value, after });
            knowledge.record(thread, thread * most + made);
            latest[location] = value;
        });
        Ok(())
    }

    /// A location that only atomics write keeps their order.
    fn final_values(&self, writes: &Writes, location: Location) -> Vec<i32> {
        let is_here =
            |access: &&Access| self.0.program.variables[access.variable].locations.contains(&location);
        let is_ordinary_write =
            |access: &Access| access.atomic.is_none() && !matches!(access.action, Action::Load);
        match self.0.program.accesses().filter(is_here).any(is_ordinary_write) {
            true => self.visible(writes, location, Accesses::MAX),
            false => vec![writes.latest[location]],
        }
    }
}
