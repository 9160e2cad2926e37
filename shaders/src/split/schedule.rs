//! Puts each wait as late as it can be, so that as many calls as can run at once do.
//!
//! The walk keeps the calls that are *pending*: made in the text, and not yet waited for. A statement that needs one's result, and
//! only computes, is *deferred*: it becomes pending too. Any other statement that needs one, or that must come after one, gets a
//! wait before it:
//!
//! ```text
//! the pending forks;  suspend;  the deferred statements
//! ```
//!
//! What is pending on some paths and not on others has a flag, which says as the task runs whether it is.

use std::collections::BTreeMap;

use naga::{BinaryOperator, Block, Function, Handle, Span, Statement};

use super::Verb;
use super::effects::{Effects, Functions};
use super::places::{Place, Uses};
use crate::ir::editor::{Editor, Value, Variable, block, emit, when};
use crate::ir::{Exits, blocks_of_mut};
use crate::layout::MAX_FORKS;

/// One call of a task.
#[derive(Clone)]
pub(super) struct Fork {
    pub stand_in: Handle<Function>,
    pub result: Option<Variable>,
    pub is_optional: bool,
    pub span: Span,
    /// If it is in a loop, whether the trips of the innermost run at once.
    pub has_parallel_trips: Option<bool>,
    arguments: Vec<Value>,
    effects: Effects,
}

/// What has become pending in one straight run of statements.
struct Group {
    flag: Variable,
    forks: Vec<Fork>,
    deferred: Block,
    uses: Uses,
}

/// The pending groups by number, which is the order of the text, each with whether it is pending on every path to here. `None`
/// where no path leads.
type Pending = Option<BTreeMap<usize, bool>>;

fn merged(a: Pending, b: Pending) -> Pending {
    let (Some(a), Some(b)) = (&a, &b) else { return a.or(b) };
    let is_certain = |group| a.get(group) == Some(&true) && b.get(group) == Some(&true);
    Some(a.keys().chain(b.keys()).map(|group| (*group, is_certain(group))).collect())
}

/// A loop or a `switch` that the walk is inside, with what is pending at its `break`s and `continue`s.
#[derive(Clone, Default)]
struct Target {
    is_loop: bool,
    /// Whether it is a loop whose next trip starts only if nothing has become pending.
    pauses: bool,
    at_breaks: Pending,
    at_continues: Pending,
}

struct Scheduler<'a, 'm> {
    editor: &'a mut Editor<'m>,
    functions: &'a Functions,
    groups: Vec<Group>,
    /// The group that is still open for more.
    open: Option<usize>,
    pending: Pending,
    targets: Vec<Target>,
    /// The forks of each wait so far.
    waits: Vec<Vec<Fork>>,
    /// Whether each call is to be waited for at once.
    is_eager: bool,
    /// The forks of a join in the text. They are held back until it, so that no wait comes between.
    joined_forks: Block,
}

/// Returns the forks of each wait. The waits are numbered in the order of the text, and each one's mark has its number.
pub(super) fn place_waits(editor: &mut Editor, functions: &Functions) -> Vec<Vec<Fork>> {
    let body = std::mem::take(&mut editor.function.body);
    let mut scheduler = Scheduler {
        editor,
        functions,
        groups: Vec::new(),
        open: None,
        pending: Some(BTreeMap::new()),
        targets: Vec::new(),
        waits: Vec::new(),
        is_eager: false,
        joined_forks: Block::new(),
    };
    scheduler.editor.function.body = scheduler.block(body);
    scheduler.waits
}

impl Scheduler<'_, '_> {
    fn block(&mut self, old: Block) -> Block {
        let mut new = Block::new();
        self.open = None;
        for (statement, span) in old.span_into_iter() {
            if self.pending.is_some() {
                self.statement(statement, span, &mut new);
            }
        }
        self.open = None;
        new
    }

    fn statement(&mut self, statement: Statement, span: Span, out: &mut Block) {
        let effects = self.functions.of_statement(&self.editor.function, &statement);
        match (&statement, self.functions.verb_in(&statement)) {
            (_, Some(Verb::Call(_) | Verb::Fork(_) | Verb::Rest(_))) => {
                self.fork(statement, span, effects, out)
            }
            (_, Some(Verb::WaitForks)) => self.wait(span, out),
            (_, Some(Verb::JoinedFork(_))) => self.joined_forks.push(statement, span),
            (_, Some(Verb::Join(_))) => {
                self.wait(span, out);
                out.append(&mut self.joined_forks);
                out.push(statement, span);
            }
            (Statement::Return { .. } | Statement::Break | Statement::Continue, _) => {
                self.exit(statement, span, out)
            }
            _ if effects.waits() || effects.joins || Exits::of(&statement).count() > 0 => {
                self.compound(statement, span, out)
            }
            _ => self.plain(statement, span, effects, out),
        }
    }

    /// A statement that neither calls a task nor leaves its block.
    fn plain(&mut self, statement: Statement, span: Span, effects: Effects, out: &mut Block) {
        let uses = Uses::of(self.editor, &statement);
        // A task that uses the result of a fork may count on seeing what that wrote. A loop that accumulates does not.
        let can_defer =
            self.targets.iter().any(|target| target.pauses) || !self.forks().any(|fork| fork.effects.writes);
        if !self.depends(&uses) && !self.conflicts(effects) {
            out.push(statement, span);
        } else if effects.can_be_deferred() && can_defer {
            self.defer(statement, span, uses, out);
        } else {
            self.wait(span, out);
            out.push(statement, span);
        }
    }

    fn pending_groups(&self) -> impl Iterator<Item = &Group> {
        self.pending.iter().flat_map(BTreeMap::keys).map(|&group| &self.groups[group])
    }

    fn forks(&self) -> impl Iterator<Item = &Fork> {
        self.pending_groups().flat_map(|group| &group.forks)
    }

    fn depends(&self, uses: &Uses) -> bool {
        self.pending_groups().any(|group| uses.depend_on(&group.uses))
    }

    /// Whether a plain call must end before something with these `effects`. One that writes is never pending.
    fn conflicts(&self, effects: Effects) -> bool {
        effects.writes && self.forks().any(|fork| fork.effects.calls)
    }

    fn open_group(&mut self, out: &mut Block) -> &mut Group {
        let number = *self.open.get_or_insert_with(|| {
            let flag = self.editor.flag();
            out.push(self.editor.set(flag, true), Span::UNDEFINED);
            self.groups.push(Group {
                flag,
                forks: Vec::new(),
                deferred: Block::new(),
                uses: Uses::default(),
            });
            self.pending.get_or_insert_default().insert(self.groups.len() - 1, true);
            self.groups.len() - 1
        });
        &mut self.groups[number]
    }

    fn defer(&mut self, statement: Statement, span: Span, uses: Uses, out: &mut Block) {
        let group = self.open_group(out);
        group.deferred.push(statement, span);
        group.uses.add(uses);
    }

    fn fork(&mut self, call: Statement, span: Span, effects: Effects, out: &mut Block) {
        if self.depends(&Uses::own(self.editor, &call))
            || self.conflicts(effects)
            || self.forks().count() == MAX_FORKS
        {
            self.wait(span, out);
        }
        let Statement::Call { function: stand_in, arguments, result: value } = call else {
            unreachable!("it has a verb")
        };
        let ty = self.editor.module.functions[stand_in].result.as_ref().map(|result| result.ty);
        let result = ty.map(|ty| self.editor.variable(ty));
        let has_parallel_trips =
            self.targets.iter().rfind(|target| target.is_loop).map(|target| target.pauses);
        self.open_group(out).forks.push(Fork {
            has_parallel_trips,
            stand_in,
            result,
            is_optional: false,
            span,
            arguments,
            effects,
        });
        if let Some((value, variable)) = value.zip(result) {
            self.editor.replace_by_load(value, variable);
            self.defer(emit(value), span, Uses { defined: [value].into(), ..Uses::default() }, out);
        }
        if self.is_eager || (effects.calls && effects.writes) {
            self.wait(span, out);
        }
    }

    /// Whether any of these `groups` is pending. `None` if that is certain.
    fn any_of(&mut self, groups: impl Iterator<Item = (usize, bool)>) -> Option<Value> {
        let mut any = self.editor.truth(false);
        for (group, is_certain) in groups {
            let flag = self.editor.load(self.groups[group].flag);
            any = (!is_certain).then(|| self.editor.binary(any, BinaryOperator::LogicalOr, flag))?;
        }
        Some(any)
    }

    fn wait(&mut self, span: Span, out: &mut Block) {
        let Some(pending) = self.pending.as_mut().map(std::mem::take).filter(|pending| !pending.is_empty())
        else {
            return;
        };
        let (mut suspending, mut deferred, mut forks) = (Block::new(), Block::new(), Vec::new());
        for (&number, &is_certain) in &pending {
            let (group, editor) = (&self.groups[number], &mut *self.editor);
            let mut forking = Block::new();
            for fork in &group.forks {
                let (call, value) = editor.call(fork.stand_in, fork.arguments.clone());
                forking.push(call, fork.span);
                forking.extend(
                    fork.result
                        .zip(value)
                        .map(|(variable, value)| (editor.store(variable, value), fork.span)),
                );
                forks.push(Fork { is_optional: !is_certain, ..fork.clone() });
            }
            let flag = (!is_certain).then(|| editor.load(group.flag));
            suspending.extend_block(guarded(flag, forking));
            deferred.extend_block(guarded(flag, group.deferred.clone()));
            deferred.push(editor.set(group.flag, false), Span::UNDEFINED);
        }
        if !forks.is_empty() {
            let number = self.editor.word(self.waits.len() as u32);
            suspending.push(self.editor.call(self.functions.marker(Verb::Suspend), vec![number]).0, span);
            self.waits.push(forks);
            let forking = Vec::from_iter(
                pending.into_iter().filter(|&(group, _)| !self.groups[group].forks.is_empty()),
            );
            out.extend_block(guarded(self.any_of(forking.into_iter()), suspending));
        }
        out.extend_block(deferred);
        self.open = None;
    }

    fn exit(&mut self, statement: Statement, span: Span, out: &mut Block) {
        let is_continue = matches!(statement, Statement::Continue);
        let target = self.targets.iter().rposition(|target| target.is_loop || !is_continue);
        match target.filter(|_| !matches!(statement, Statement::Return { .. })) {
            Some(target) if !is_continue || self.targets[target].pauses => {
                let Target { at_breaks, at_continues, .. } = &mut self.targets[target];
                let arrived = if is_continue { at_continues } else { at_breaks };
                *arrived = merged(arrived.take(), self.pending.take());
            }
            Some(target) => {
                self.wait(span, out);
                self.targets[target].at_continues = self.pending.take();
            }
            None => self.wait(span, out),
        }
        out.push(statement, span);
        self.pending = None;
    }

    /// Tries `attempt`, and undoes it unless it returns a block.
    fn try_to(&mut self, attempt: impl FnOnce(&mut Self) -> Option<Block>) -> Option<Block> {
        self.open = None;
        let (pending, targets, waits) = (self.pending.clone(), self.targets.clone(), self.waits.len());
        attempt(self).or_else(|| {
            (self.pending, self.targets, self.open) = (pending, targets, None);
            self.waits.truncate(waits);
            None
        })
    }

    /// A statement with blocks. If its branches leave too many forks between them, each call in it is waited for at once.
    fn compound(&mut self, statement: Statement, span: Span, out: &mut Block) {
        let lazily = self.try_to(|scheduler| {
            let lazily = scheduler.descend(statement.clone(), span);
            (scheduler.forks().count() <= MAX_FORKS).then_some(lazily)
        });
        let scheduled = lazily.unwrap_or_else(|| {
            self.wait(span, out);
            self.is_eager = true;
            let eagerly = self.descend(statement, span);
            self.is_eager = false;
            eagerly
        });
        out.extend_block(scheduled);
    }

    fn descend(&mut self, mut statement: Statement, span: Span) -> Block {
        let mut out = Block::new();
        if let Statement::Loop { body, mut continuing, break_if } = statement {
            let is_paused = self.functions.pauses(&continuing).then(|| self.take_pause(&mut continuing));
            let at_once = |scheduler: &mut Self| {
                scheduler.pausing_loop(body.clone(), continuing.clone(), break_if, is_paused?, span)
            };
            return self
                .try_to(at_once)
                .unwrap_or_else(|| self.loop_in_order(body, continuing, break_if, span));
        } else if self.depends(&Uses::own(self.editor, &statement)) {
            self.wait(span, &mut out);
        }
        let is_switch = matches!(statement, Statement::Switch { .. });
        let falls_through = match &statement {
            Statement::Switch { cases, .. } => cases.iter().map(|case| case.fall_through).collect(),
            _ => Vec::new(),
        };
        self.targets.extend(is_switch.then(Target::default));
        let (before, mut after) = (self.pending.clone(), None);
        // A case that falls through is empty.
        for (number, inner) in blocks_of_mut(&mut statement).into_iter().enumerate() {
            if falls_through.get(number) != Some(&true) {
                self.pending.clone_from(&before);
                *inner = self.block(std::mem::take(inner));
                after = merged(after, self.pending.take());
            }
        }
        self.pending = merged(after, self.targets.pop_if(|_| is_switch).and_then(|target| target.at_breaks));
        out.push(statement, span);
        out
    }

    /// Removes the mark that ends `continuing`, and returns the flag that it names.
    fn take_pause(&self, continuing: &mut Block) -> Variable {
        let Some(Statement::Call { arguments, .. }) = continuing.last() else {
            unreachable!("the mark is last")
        };
        let (place, _) = Place::of(&self.editor.function, arguments[0]).expect("it names a flag");
        continuing.cull(continuing.len() - 1..);
        place.variable
    }

    /// Nothing is pending as a trip starts.
    fn loop_in_order(
        &mut self,
        body: Block,
        continuing: Block,
        break_if: Option<Value>,
        span: Span,
    ) -> Block {
        let mut out = Block::new();
        self.wait(span, &mut out);
        self.targets.push(Target { is_loop: true, ..Target::default() });
        let mut body = self.block(body);
        self.wait(span, &mut body);
        let Target { at_breaks, at_continues, .. } = self.targets.pop().expect("it was pushed");
        let at_end = merged(self.pending.take(), at_continues);
        // naga does not let a `continuing` block use what the body, cut short, has not reached.
        let (continuing, break_if) =
            if at_end.is_some() { (continuing, break_if) } else { (Block::new(), None) };
        self.pending = merged(at_breaks, at_end.filter(|_| break_if.is_some()));
        out.push(Statement::Loop { body, continuing, break_if }, span);
        out
    }

    /// Ends the loop after a trip in which anything has become pending, and then sets `is_paused`. `None` if a trip has to wait.
    fn pausing_loop(
        &mut self,
        body: Block,
        continuing: Block,
        break_if: Option<Value>,
        is_paused: Variable,
        span: Span,
    ) -> Option<Block> {
        let (before, first_group) = (self.pending.clone()?, self.groups.len());
        self.targets.push(Target { is_loop: true, pauses: true, ..Target::default() });
        let (waits, body) = (self.waits.len(), self.block(body));
        self.pending = merged(self.pending.take(), self.targets.last_mut()?.at_continues.take());
        let mut continuing = self.block(continuing);
        let ends = Uses { operands: break_if.into_iter().collect(), ..Uses::default() };
        let at_end = self.pending.clone().filter(|_| self.waits.len() == waits && !self.depends(&ends))?;
        before.iter().all(|(group, is_certain)| at_end.get(group) == Some(is_certain)).then_some(())?;

        let new =
            Vec::from_iter(at_end.range(first_group..).map(|(&group, &is_certain)| (group, is_certain)));
        let pauses = self.any_of(new.into_iter()).unwrap_or_else(|| self.editor.truth(true));
        let has_ended = break_if.unwrap_or_else(|| self.editor.truth(false));
        let goes_on = self.editor.not(has_ended);
        let is_left = self.editor.binary(pauses, BinaryOperator::LogicalAnd, goes_on);
        continuing.push(self.editor.store(is_paused, is_left), span);
        let break_if = Some(self.editor.binary(pauses, BinaryOperator::LogicalOr, has_ended));

        self.pending = merged(self.pending.take(), self.targets.pop()?.at_breaks);
        let mut out = Block::new();
        out.push(Statement::Loop { body, continuing, break_if }, span);
        Some(out)
    }
}

fn guarded(condition: Option<Value>, statements: Block) -> Block {
    match condition {
        Some(condition) if !statements.is_empty() => block([when(condition, statements)]),
        _ => statements,
    }
}
