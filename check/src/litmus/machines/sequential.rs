//! Sequential consistency, and the search of its executions for a race.

use crate::litmus::explore::{Event, Machine};
use crate::litmus::happens_before::{Accesses, Knowledge, Rules};
use crate::litmus::program::{Access, Action, Instruction, Location, Op, Operand, Program};
use crate::litmus::{Error, Result};

pub(in crate::litmus) struct Sequential<'a>(pub &'a Program);

impl Machine for Sequential<'_> {
    type State = Vec<i32>;

    fn start(&self) -> Vec<i32> {
        self.0.initial.clone()
    }

    fn values(&self, memory: &Vec<i32>, _: usize, _: &Access, location: Location) -> Vec<i32> {
        vec![memory[location]]
    }

    fn perform(&self, memory: &mut Vec<i32>, event: &Event) -> Result<()> {
        event.wrote.into_iter().for_each(|value| memory[event.location] = value);
        Ok(())
    }

    fn final_values(&self, memory: &Vec<i32>, location: Location) -> Vec<i32> {
        vec![memory[location]]
    }
}

/// What an instruction may do to one location.
struct Site<'a> {
    thread: usize,
    instruction: &'a Instruction,
    location: Location,
    writes: bool,
    /// `None` if it is ordinary.
    channels: Option<u128>,
}

pub(in crate::litmus) struct RaceFinder<'a> {
    rules: &'a Rules<'a>,
    sites: Vec<Site<'a>>,
    /// By site.
    conflicts: Vec<Accesses>,
}

#[derive(Clone, Hash)]
pub(in crate::litmus) struct Watched {
    memory: Vec<i32>,
    knowledge: Knowledge,
    /// The sites that the last event races with.
    unordered: Accesses,
}

impl Site<'_> {
    fn conflicts_with(&self, other: &Self) -> bool {
        let are_compatible = self.channels.zip(other.channels).is_some_and(|(a, b)| a & b != 0);
        self.location == other.location
            && self.thread != other.thread
            && (self.writes || other.writes)
            && !are_compatible
    }

    fn made(&self, event: &Event) -> bool {
        std::ptr::eq(self.instruction, event.instruction)
            && (self.location, self.writes) == (event.location, event.wrote.is_some())
    }
}

impl<'a> RaceFinder<'a> {
    pub fn new(rules: &'a Rules<'a>) -> Result<Self> {
        let mut sites = Vec::new();
        for (thread, listing) in rules.program.threads.iter().enumerate() {
            for instruction in &listing.code {
                let Op::Access(access) = &instruction.op else { continue };
                let all = rules.program.variables[access.variable].locations.clone();
                let may_reach = |&location: &Location| !matches!(access.index, Operand::Number(index) if location - all.start != index as usize);
                let kinds: &[bool] = match access.action {
                    Action::Load => &[false],
                    Action::Store(_) | Action::Update(..) => &[true],
                    Action::CompareExchange { .. } => &[false, true],
                };
                let channels = access.atomic.map(|(_, scope)| rules.channels_of(thread, scope));
                for location in all.clone().filter(may_reach) {
                    sites.extend(kinds.iter().map(|&writes| Site {
                        thread,
                        instruction,
                        location,
                        writes,
                        channels,
                    }));
                }
                if sites.len() > Accesses::BITS as usize {
                    return Err(Error::TooLarge(format!("it has more than {} accesses", Accesses::BITS)));
                }
            }
        }
        let conflicts_of = |access: &Site| -> Accesses {
            sites
                .iter()
                .enumerate()
                .map(|(number, other)| Accesses::from(access.conflicts_with(other)) << number)
                .sum()
        };
        Ok(Self { conflicts: sites.iter().map(conflicts_of).collect(), rules, sites })
    }

    /// Where in `trace`, which led to `goal`, the access is that its last event races with.
    pub fn first_access(&self, goal: &Watched, trace: &[Event]) -> usize {
        let site = &self.sites[goal.unordered.trailing_zeros() as usize];
        trace.iter().rposition(|event| site.made(event)).expect("only accesses that were made can race")
    }
}

impl Machine for RaceFinder<'_> {
    type State = Watched;

    fn start(&self) -> Watched {
        Watched { memory: self.rules.program.initial.clone(), knowledge: Knowledge::default(), unordered: 0 }
    }

    fn values(&self, state: &Watched, _: usize, _: &Access, location: Location) -> Vec<i32> {
        vec![state.memory[location]]
    }

    fn perform(&self, state: &mut Watched, event: &Event) -> Result<()> {
        // An access that conflicts with none need not be followed.
        let site =
            self.sites.iter().position(|site| site.made(event)).filter(|&site| self.conflicts[site] != 0);
        self.rules.follow(&mut state.knowledge, event, |knowledge| {
            let Some(site) = site else { return };
            let done =
                (0..self.rules.program.threads.len()).fold(0, |all, thread| all | knowledge.done_by(thread));
            let before = knowledge.before(event.thread, self.rules.memory_of(event.location));
            state.unordered = self.conflicts[site] & done & !before;
            knowledge.record(event.thread, site);
        });
        Sequential(self.rules.program).perform(&mut state.memory, event)
    }

    fn final_values(&self, state: &Watched, location: Location) -> Vec<i32> {
        vec![state.memory[location]]
    }

    fn is_goal(&self, state: &Watched) -> bool {
        state.unordered != 0
    }
}
