//! What each function and each statement may do. That decides which calls run at once, and what can be moved past a wait.

use std::collections::HashMap;
use std::ops::BitOr;

use naga::{AddressSpace, Block, Expression, Function, Handle, Module, Statement, StorageAccess};

use super::{Verb, declare};
use crate::ir::editor::Value;
use crate::ir::{blocks_of, statements};

/// What some code may do besides using its own variables. The tasks that it calls, forks and spawns count too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Effects {
    /// It reads a buffer that tasks can write to.
    pub reads: bool,
    /// It writes to a buffer or a texture.
    pub writes: bool,
    /// It has a plain call of a task, a fork, or a join. These three leave out what those tasks do in turn.
    pub calls: bool,
    pub forks: bool,
    pub joins: bool,
    /// It prints, or may fail the run by a call, or by running out of fuel. These leave out other tasks too.
    pub prints: bool,
    pub fails: bool,
    pub uses_fuel: bool,
}

impl BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            calls: self.calls | other.calls,
            forks: self.forks | other.forks,
            joins: self.joins | other.joins,
            prints: self.prints | other.prints,
            fails: self.fails | other.fails,
            uses_fuel: self.uses_fuel | other.uses_fuel,
        }
    }
}

impl Effects {
    pub fn waits(self) -> bool {
        self.calls || self.forks
    }

    pub fn uses_buffers(self) -> bool {
        self.reads || self.writes
    }

    /// Whether neither another task nor the user could tell when it runs. Nothing orders reductions, outputs and the like.
    pub fn can_be_deferred(self) -> bool {
        Self { uses_fuel: false, ..self } == Self::default()
    }
}

/// The verb and the effects of each function of a module.
pub(super) struct Functions {
    verbs: HashMap<Handle<Function>, Verb>,
    markers: [(Handle<Function>, Verb); 3],
    effects: HashMap<Handle<Function>, Effects>,
    /// For each of the module's variables, whether tasks can write to it.
    is_writable: Vec<bool>,
}

impl Functions {
    /// This also declares the functions that are the pass's marks.
    pub fn new(
        module: &mut Module,
        tasks: &[Handle<Function>],
        verb_of: &dyn Fn(&str) -> Option<Verb>,
    ) -> Self {
        let marks = [("tf_wait", Verb::WaitForks), ("tf_pause", Verb::Pause), ("tf_suspend", Verb::Suspend)];
        let markers = marks.map(|(name, verb)| (declare(module, name, &[], None), verb));
        let verb = |(handle, function): (_, &Function)| Some((handle, verb_of(function.name.as_deref()?)?));
        let is_writable = |space| matches!(space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
        let mut functions = Self {
            verbs: module.functions.iter().filter_map(verb).chain(markers).collect(),
            markers,
            effects: HashMap::new(),
            is_writable: module
                .global_variables
                .iter()
                .map(|(_, global)| is_writable(global.space))
                .collect(),
        };
        // Tasks start each other in circles, so this goes on until nothing changes.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (handle, function) in module.functions.iter() {
                let effects = match functions.verb(handle) {
                    Some(verb) => functions.of_verb(verb, tasks),
                    None => functions.of_block(function, &function.body),
                };
                has_changed |= functions.effects.insert(handle, effects).unwrap_or_default() != effects;
            }
        }
        functions
    }

    fn of_verb(&self, verb: Verb, tasks: &[Handle<Function>]) -> Effects {
        let of_task = |task: usize| {
            let Effects { reads, writes, .. } = self.of(tasks[task]);
            Effects { reads, writes, ..Effects::default() }
        };
        match verb {
            Verb::Call(task) => Effects { calls: true, ..of_task(task) },
            Verb::Fork(task) => Effects { forks: true, ..of_task(task) },
            Verb::WaitForks => Effects { forks: true, ..Effects::default() },
            Verb::Join(task) => Effects { joins: true, ..of_task(task) },
            Verb::JoinedFork(task) | Verb::Spawn(task) => of_task(task),
            Verb::Print => Effects { prints: true, ..Effects::default() },
            Verb::Fail => Effects { fails: true, ..Effects::default() },
            Verb::Fuel => Effects { uses_fuel: true, ..Effects::default() },
            _ => Effects::default(),
        }
    }

    /// Notes a function that the pass has declared.
    pub fn add(&mut self, function: Handle<Function>, verb: Verb, effects: Effects) {
        self.verbs.insert(function, verb);
        self.effects.insert(function, effects);
    }

    pub fn verb(&self, function: Handle<Function>) -> Option<Verb> {
        self.verbs.get(&function).copied()
    }

    /// The function whose calls are the mark of this `verb`.
    pub fn marker(&self, verb: Verb) -> Handle<Function> {
        self.markers.iter().find(|(_, marked)| *marked == verb).expect("it is a mark").0
    }

    /// Whether a loop with this `continuing` block is one of the copies that [`loops`](super::loops) makes.
    pub fn pauses(&self, continuing: &Block) -> bool {
        continuing.last().is_some_and(|last| self.verb_in(last) == Some(Verb::Pause))
    }

    /// The verb that `statement` calls.
    pub fn verb_in(&self, statement: &Statement) -> Option<Verb> {
        if let Statement::Call { function, .. } = statement { self.verb(*function) } else { None }
    }

    pub fn of(&self, function: Handle<Function>) -> Effects {
        self.effects.get(&function).copied().unwrap_or_default()
    }

    pub fn waits(&self, function: Handle<Function>) -> bool {
        self.of(function).waits()
    }

    pub fn of_block(&self, function: &Function, block: &Block) -> Effects {
        statements(block)
            .map(|(statement, _)| self.own(function, statement))
            .fold(Effects::default(), Effects::bitor)
    }

    /// The effects of a `statement` of `function`, with those of its blocks.
    pub fn of_statement(&self, function: &Function, statement: &Statement) -> Effects {
        let inner = blocks_of(statement).into_iter().map(|block| self.of_block(function, block));
        inner.fold(self.own(function, statement), Effects::bitor)
    }

    /// The same, without its blocks.
    pub fn own(&self, function: &Function, statement: &Statement) -> Effects {
        let (nothing, is_shared) = (Effects::default(), |pointer| self.is_shared(function, pointer));
        let reads = |value: Value| matches!(function.expressions[value], Expression::Load { pointer } if is_shared(pointer));
        match statement {
            Statement::Emit(range) => Effects { reads: range.clone().any(reads), ..nothing },
            Statement::Store { pointer, .. } => Effects { writes: is_shared(*pointer), ..nothing },
            Statement::Atomic { .. } | Statement::ImageStore { .. } | Statement::ImageAtomic { .. } => {
                Effects { writes: true, ..nothing }
            }
            Statement::Call { function, .. } => self.of(*function),
            _ => nothing,
        }
    }

    /// Whether `pointer` is into a buffer that tasks can write to. A parameter never is, once pointers have been specialised.
    fn is_shared(&self, function: &Function, pointer: Value) -> bool {
        match function.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                self.is_shared(function, base)
            }
            Expression::GlobalVariable(global) => self.is_writable[global.index()],
            _ => false,
        }
    }
}
