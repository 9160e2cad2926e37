//! Runs a test in every way that a machine allows: a depth-first search that visits each state once, so that a
//! spin loop is finite too.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::program::{Access, Action, Instruction, Location, Observed, Op, Order, Program};
use super::scopes::members;
use super::{Error, Result};

/// The most states of one search.
const MOST_STATES: usize = 250_000;

/// A thread's step on memory. For a barrier, it is that of all the threads that meet there.
#[derive(Clone, Copy)]
pub(super) struct Event<'a> {
    pub thread: usize,
    pub instruction: &'a Instruction,
    pub location: Location,
    /// Of an atomic access or a fence.
    pub order: Option<Order>,
    pub read: Option<i32>,
    pub wrote: Option<i32>,
}

/// A memory system.
pub(super) trait Machine {
    type State: Clone + Hash;

    fn start(&self) -> Self::State;

    /// What an access may read. For a write alone, it is not asked.
    fn values(&self, state: &Self::State, thread: usize, access: &Access, location: Location) -> Vec<i32>;

    fn perform(&self, state: &mut Self::State, event: &Event) -> Result<()>;

    /// What a location may hold once all threads have ended. Nothing, if the state has yet to settle.
    fn final_values(&self, state: &Self::State, location: Location) -> Vec<i32>;

    /// The states that it can move to by itself.
    fn drift(&self, _: &Self::State) -> Vec<Self::State> {
        Vec::new()
    }

    /// Whether the search has found what it was for.
    fn is_goal(&self, _: &Self::State) -> bool {
        false
    }
}

pub(super) struct Explored<'a, S> {
    /// The values of [`Program::observed`].
    pub outcomes: BTreeSet<Vec<i32>>,
    /// Whether a thread can wait at a barrier for ever.
    pub can_hang: bool,
    /// A goal, and the way there. The rest is then incomplete.
    pub goal: Option<(S, Vec<Event<'a>>)>,
}

#[derive(Clone, Hash)]
struct World<S> {
    /// Each thread's next instruction.
    next: Vec<u16>,
    registers: Vec<i32>,
    memory: S,
}

struct Search<'a, 'm, M: Machine> {
    program: &'a Program,
    machine: &'m M,
    /// States are told apart by 128-bit hashes.
    seen: HashSet<[u64; 2]>,
    /// Each with the length of the trace before it, and the event that leads to it.
    pending: Vec<(World<M::State>, usize, Option<Event<'a>>)>,
    trace: Vec<Event<'a>>,
}

pub(super) fn explore<'a, M: Machine>(program: &'a Program, machine: &M) -> Result<Explored<'a, M::State>> {
    let mut search =
        Search { program, machine, seen: HashSet::new(), pending: Vec::new(), trace: Vec::new() };
    let (next, registers) = (vec![0; program.threads.len()], vec![0; program.registers.len()]);
    search.reach(World { next, registers, memory: machine.start() }, None)?;

    let mut explored = Explored { outcomes: BTreeSet::new(), can_hang: false, goal: None };
    let mut outcomes_listed = 0;
    while let Some((world, depth, event)) = search.pending.pop() {
        search.trace.truncate(depth);
        search.trace.extend(event);
        if machine.is_goal(&world.memory) {
            return Ok(Explored { goal: Some((world.memory, search.trace)), ..explored });
        }
        for memory in machine.drift(&world.memory) {
            search.reach(
                World { memory, next: world.next.clone(), registers: world.registers.clone() },
                None,
            )?;
        }
        let (mut has_ended, mut has_moved) = (true, false);
        for thread in (0..program.threads.len()).rev() {
            let Some(instruction) = search.next_of(&world, thread) else { continue };
            has_ended = false;
            has_moved |= search.step(&world, thread, instruction)?;
        }
        explored.can_hang |= !has_ended && !has_moved;
        if has_ended {
            let outcomes = search.outcomes(&world)?;
            outcomes_listed += outcomes.len();
            if outcomes_listed > MOST_STATES {
                return Err(too_many_states());
            }
            explored.outcomes.extend(outcomes);
        }
    }
    Ok(explored)
}

impl<'a, M: Machine> Search<'a, '_, M> {
    fn next_of(&self, world: &World<M::State>, thread: usize) -> Option<&'a Instruction> {
        self.program.threads[thread].code.get(usize::from(world.next[thread]))
    }

    /// Queues each result of a thread's next instruction. Returns whether it could be run.
    fn step(&mut self, world: &World<M::State>, thread: usize, instruction: &'a Instruction) -> Result<bool> {
        let event = Event { thread, instruction, location: 0, order: None, read: None, wrote: None };
        let mut after = world.clone();
        after.next[thread] += 1;
        match &instruction.op {
            Op::Access(access) => self.access(after, access, event)?,
            Op::Fence { order, .. } => self.reach(after, Some(Event { order: Some(*order), ..event }))?,
            Op::Barrier { scope, label, memories } => {
                for other in members(self.program.threads_in(&self.program.scopes[*scope])) {
                    let op = self.next_of(world, other).map(|instruction| &instruction.op);
                    if !matches!(op, Some(Op::Barrier { scope: s, label: l, .. }) if (s, l) == (scope, label))
                    {
                        return Ok(false);
                    }
                    if !matches!(op, Some(Op::Barrier { memories: fenced, .. }) if fenced == memories) {
                        let problem = format!("this barrier meets one of P{other} that names other memories");
                        return Err(Error::Malformed { line: instruction.line, problem });
                    }
                    after.next[other] = world.next[other] + 1;
                }
                self.reach(after, Some(event))?;
            }
            // Only a loop's jump back is left for a step of its own.
            Op::Jump { to, .. } => {
                after.next[thread] = *to as u16;
                self.reach(after, None)?;
            }
            Op::Compute { .. } => unreachable!("`reach` runs these"),
        }
        Ok(true)
    }

    fn access(&mut self, world: World<M::State>, access: &Access, event: Event<'a>) -> Result<()> {
        let (variable, index) =
            (&self.program.variables[access.variable], access.index.value(&world.registers));
        let Some(location) = variable.locations.clone().nth(index as usize) else {
            let problem = format!("an execution reaches `{}[{index}]`, which is outside it", variable.name);
            return Err(Error::Malformed { line: event.instruction.line, problem });
        };
        let event = Event { location, order: access.atomic.map(|(order, _)| order), ..event };
        if let Action::Store(value) = access.action {
            let wrote = Some(value.value(&world.registers));
            return self.reach(world, Some(Event { wrote, ..event }));
        }
        for read in self.machine.values(&world.memory, event.thread, access, location) {
            let (wrote, order) = match access.action {
                Action::Update(operator, by) => {
                    (Some(operator.apply(read, by.value(&world.registers))), event.order)
                }
                Action::CompareExchange { expected, new, failure } => {
                    match read == expected.value(&world.registers) {
                        true => (Some(new.value(&world.registers)), event.order),
                        false => (None, Some(failure)),
                    }
                }
                Action::Load | Action::Store(_) => (None, event.order),
            };
            let mut after = world.clone();
            after.registers[access.result] = read;
            self.reach(after, Some(Event { read: Some(read), wrote, order, ..event }))?;
        }
        Ok(())
    }

    /// Performs `event`, runs each thread's private instructions, and queues the result if it is new.
    fn reach(&mut self, mut world: World<M::State>, event: Option<Event<'a>>) -> Result<()> {
        if let Some(event) = &event {
            self.machine.perform(&mut world.memory, event)?;
        }
        for thread in 0..world.next.len() {
            while let Some(instruction) = self.next_of(&world, thread) {
                let World { next, registers, .. } = &mut world;
                next[thread] = match instruction.op {
                    Op::Compute { to, operator, left, right } => {
                        registers[to] = operator.apply(left.value(registers), right.value(registers));
                        next[thread] + 1
                    }
                    Op::Jump { unless, .. } if unless.value(registers) != 0 => next[thread] + 1,
                    Op::Jump { to, .. } if to > next[thread].into() => to as u16,
                    _ => break,
                };
            }
        }
        let mut hasher = DefaultHasher::new();
        world.hash(&mut hasher);
        let first_half = hasher.finish();
        hasher.write_u8(0);
        if self.seen.insert([first_half, hasher.finish()]) {
            self.pending.push((world, self.trace.len(), event));
        }
        if self.seen.len() > MOST_STATES { Err(too_many_states()) } else { Ok(()) }
    }

    fn outcomes(&self, world: &World<M::State>) -> Result<Vec<Vec<i32>>> {
        let mut outcomes = vec![Vec::new()];
        for &observed in &self.program.observed {
            let values = match observed {
                Observed::Register(register) => vec![world.registers[register]],
                Observed::Location(location) => self.machine.final_values(&world.memory, location),
            };
            if outcomes.len() * values.len() > MOST_STATES {
                return Err(too_many_states());
            }
            outcomes = outcomes
                .iter()
                .flat_map(|start| values.iter().map(|&v| [start, &[v][..]].concat()))
                .collect();
        }
        Ok(outcomes)
    }
}

fn too_many_states() -> Error {
    Error::TooLarge(format!("it has more than {MOST_STATES} states"))
}

impl Event<'_> {
    pub fn acquires(&self) -> bool {
        self.order.is_some_and(Order::acquires) && (self.read.is_some() || self.wrote.is_none())
    }

    pub fn releases(&self) -> bool {
        self.order.is_some_and(Order::releases) && (self.wrote.is_some() || self.read.is_none())
    }

    /// `None` for an ordinary access.
    pub fn scope(&self) -> Option<usize> {
        match &self.instruction.op {
            Op::Access(access) => access.atomic.map(|(_, scope)| scope),
            Op::Fence { scope, .. } | Op::Barrier { scope, .. } => Some(*scope),
            Op::Compute { .. } | Op::Jump { .. } => None,
        }
    }
}
