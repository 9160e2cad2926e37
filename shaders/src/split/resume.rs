//! Makes the function that starts a task, and the continuations that go on from its waits.
//!
//! Each is a copy of the task, in which a wait forks and joins. A continuation has no `goto` with which to reach its wait, so it
//! *seeks* it: while a variable holds the wait's number, statements are skipped and branches lead toward it. Where it is known
//! which way that goes, the code that is skipped is left out.

use std::collections::BTreeSet;

use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, Scalar, Span, Statement, SwitchValue,
};

use super::effects::Functions;
use super::places::{Place, Places, Uses};
use super::schedule::Fork;
use super::words::{self, Words};
use super::{
    Arguments, PartShape, Pass, Verb, Wait, declare, fork_name, install, join_name, liveness, part_name,
    signature,
};
use crate::ir::editor::{Editor, Value, Variable, block, when};
use crate::ir::{blocks_of, blocks_of_mut, for_each_statement, returns, statements};

/// A task with up to this many waits has a continuation for each, whose lanes all run the same code.
const MOST_SEPARATE_WAITS: usize = 4;

/// The words of a continuation's arguments, for one wait. If it serves several, they start with the wait's number.
struct Layout {
    /// The task's own arguments, if it keeps them all.
    arguments: Option<Words>,
    /// By fork.
    results: Vec<Words>,
    kept: Words,
}

impl Layout {
    /// Each part, with where it starts.
    fn parts(&self, is_shared: bool) -> impl Iterator<Item = (&Words, usize)> {
        let arguments = self.arguments.iter().map(move |words| (words, usize::from(is_shared)));
        arguments.chain(self.results.iter().chain([&self.kept]).zip(self.starts(is_shared)))
    }

    /// Where each fork's result starts, then where the kept words do, and then the end.
    fn starts(&self, is_shared: bool) -> Vec<usize> {
        let first = usize::from(is_shared) + self.arguments.as_ref().map_or(0, Words::len);
        let lengths = self.results.iter().map(|result| result.len().max(1)).chain([self.kept.len()]);
        let ends = lengths.scan(first, |end, length| Some(*end + length).inspect(|&next| *end = next));
        [first].into_iter().chain(ends).collect()
    }
}

/// A wait, with the function that joins there, and how many words that takes.
struct Exit {
    layout: Layout,
    join: Handle<Function>,
    words: usize,
}

/// The number of the wait that `statement` marks.
fn wait_at(function: &Function, functions: &Functions, statement: &Statement) -> Option<usize> {
    let Statement::Call { arguments, .. } = statement else { return None };
    let Expression::Literal(Literal::U32(number)) = function.expressions[*arguments.first()?] else {
        return None;
    };
    (functions.verb_in(statement) == Some(Verb::Suspend)).then_some(number as usize)
}

/// The numbers of the waits in `statement`, in order.
fn waits_in(function: &Function, functions: &Functions, statement: &Statement) -> Vec<usize> {
    let inner = blocks_of(statement).into_iter().flat_map(statements).map(|(inner, _)| inner);
    [statement].into_iter().chain(inner).filter_map(|one| wait_at(function, functions, one)).collect()
}

impl Pass<'_> {
    /// `waits` has the forks of each of the `task`'s.
    pub(super) fn make_resumable(
        &mut self,
        mut editor: Editor,
        task: usize,
        waits: &[Vec<Fork>],
        own: Arguments,
    ) {
        let mut body = std::mem::take(&mut editor.function.body);
        self.isolate(&editor.function, &mut body);
        editor.function.body = body;
        editor.repair();

        let (mut layouts, is_shared) =
            (self.layouts(&mut editor, waits, &own), waits.len() > MOST_SEPARATE_WAITS);
        // A continuation has the task's arguments for all of its waits, or for none.
        if is_shared
            && own.are_named_by(self.functions.of_block(&editor.function, &editor.function.body))
            && layouts.iter().any(|layout| layout.arguments.is_some())
        {
            layouts = self.layouts(&mut editor, waits, &Arguments { are_always_kept: true, ..own });
        }
        let numbers = Vec::from_iter(0..waits.len());
        let (mut exits, mut continuations, mut layouts) = (Vec::new(), Vec::new(), layouts.into_iter());
        for served in numbers.chunks(if is_shared { waits.len() } else { 1 }) {
            let layouts = Vec::from_iter(layouts.by_ref().take(served.len()));
            let words = layouts.iter().flat_map(|layout| layout.starts(is_shared)).max().unwrap_or(0);
            let shape = PartShape::Continuation { words: words as u32, of: task };
            let arguments_at =
                layouts.iter().all(|layout| layout.arguments.is_some()).then_some(is_shared.into());
            let part = self.add_part(task, shape, arguments_at, waits[served[0]][0].span);
            let parameters = words::parameters(&mut editor, words);
            for (&wait, layout) in served.iter().zip(layouts) {
                let join = self.declare_join(
                    &mut editor,
                    part,
                    &parameters,
                    &waits[wait],
                    &layout.starts(is_shared),
                );
                exits.push(Exit { layout, join, words });
            }
            continuations.push((part, served, parameters));
        }
        self.name_forks(&mut editor, waits);

        let Editor { module, function, .. } = editor;
        let result = function.result.as_ref().map(|result| result.ty);
        let start = (task, &[][..], function.arguments.clone());
        let continuations = continuations
            .into_iter()
            .map(|(part, served, types)| (part, served, signature(&types, result).arguments));
        for (number, served, arguments) in [start].into_iter().chain(continuations) {
            let mut editor = Editor::new(module, Function { arguments, ..function.clone() });
            Seeker::rewrite(&mut editor, &self.functions, &exits, served, is_shared);
            let Editor { function, .. } = editor;
            install(
                module,
                &if number == task { self.function_name(task) } else { part_name(number) },
                function,
            );
        }
    }

    /// Gives each run of statements between waits a scope of its own. What crosses a wait is then repaired into variables.
    fn isolate(&self, function: &Function, body: &mut Block) {
        let mut run = Block::new();
        for (mut statement, span) in std::mem::take(body).span_into_iter() {
            if waits_in(function, &self.functions, &statement).is_empty() {
                run.push(statement, span);
                continue;
            }
            body.push(Statement::Block(std::mem::take(&mut run)), span);
            match &mut statement {
                Statement::Loop { body, .. } => self.isolate(function, body),
                other => blocks_of_mut(other).into_iter().for_each(|inner| self.isolate(function, inner)),
            }
            body.push(statement, span);
        }
        body.extend((!run.is_empty()).then_some((Statement::Block(run), Span::UNDEFINED)));
    }

    /// A wait keeps what is live, unless nothing can have written it yet.
    fn layouts(&self, editor: &mut Editor, waits: &[Vec<Fork>], own: &Arguments) -> Vec<Layout> {
        let mut live_after = vec![Places::default(); waits.len()];
        liveness::analyse(editor, &mut |statement, live| {
            if own.are_named_by(self.functions.own(&editor.function, statement)) {
                live.extend(own.places());
            }
            if let Some(wait) = wait_at(&editor.function, &self.functions, statement) {
                waits[wait]
                    .iter()
                    .filter_map(|fork| fork.result)
                    .for_each(|result| live.remove(&Place::whole(result)));
                live_after[wait].clone_from(live);
            }
        });
        let mut written = Places::default();
        for (statement, _) in statements(&editor.function.body) {
            let uses = if matches!(statement, Statement::Loop { .. }) { Uses::of } else { Uses::own };
            written.extend(uses(editor, statement).written.iter().cloned());
            if let Some(wait) = wait_at(&editor.function, &self.functions, statement) {
                live_after[wait] = live_after[wait].common(&written);
            }
        }
        let layout = |(forks, mut kept): (&Vec<Fork>, Places)| {
            let keeps_arguments = own.places().all(|place| kept.contains(&place));
            own.places().filter(|_| keeps_arguments).for_each(|place| kept.remove(&place));
            Layout {
                arguments: keeps_arguments.then(|| Words::as_queued(editor, own.variables.iter().copied())),
                results: forks.iter().map(|fork| Words::as_queued(editor, fork.result)).collect(),
                kept: Words::new(editor, kept.iter()),
            }
        };
        waits.iter().zip(live_after).map(layout).collect()
    }

    fn declare_join(
        &mut self,
        editor: &mut Editor,
        continuation: usize,
        parameters: &[Handle<naga::Type>],
        forks: &[Fork],
        starts: &[usize],
    ) -> Handle<Function> {
        let forked = |(fork, &word): (&Fork, &usize)| {
            let task =
                self.task_for(self.functions.verb(fork.stand_in).expect("it stands for a task"), fork.span);
            (word, task)
        };
        let (forks, has_optional_forks) =
            (forks.iter().zip(starts).map(forked).collect(), forks.iter().any(|fork| fork.is_optional));
        self.plan.waits.push(Wait { continuation, forks, has_optional_forks });
        let result = editor.function.result.as_ref().map(|result| result.ty);
        declare(editor.module, &join_name(self.input.joins + self.plan.waits.len() - 1), parameters, result)
    }

    /// Gives each fork the function that knows its join and its slot. The `waits` are the last in the plan.
    fn name_forks(&self, editor: &mut Editor, waits: &[Vec<Fork>]) {
        let first = self.input.joins + self.plan.waits.len() - waits.len();
        let mut names = (first..)
            .zip(waits)
            .flat_map(|(join, forks)| (0..forks.len()).map(move |slot| fork_name(join, slot)));
        let Editor { module, function: Function { body, expressions, .. }, .. } = editor;
        for_each_statement(body, &mut |statement, _| {
            let is_fork = matches!(
                self.functions.verb_in(statement),
                Some(Verb::Call(_) | Verb::Fork(_) | Verb::Rest(_))
            );
            if let (true, Statement::Call { function, result, .. }) = (is_fork, statement) {
                let stand_in = &module.functions[*function];
                let parameters = Vec::from_iter(stand_in.arguments.iter().map(|argument| argument.ty));
                let (name, ty) = (
                    names.next().expect("each is a wait's"),
                    stand_in.result.as_ref().map(|result| result.ty),
                );
                *function = declare(module, &name, &parameters, ty);
                result.iter().for_each(|&result| expressions[result] = Expression::CallResult(*function));
            }
        });
    }
}

/// Rewrites one copy of a task.
struct Seeker<'a, 'm> {
    editor: &'a mut Editor<'m>,
    functions: &'a Functions,
    exits: &'a [Exit],
    /// The waits from which this copy may go on.
    served: BTreeSet<usize>,
    is_shared: bool,
    /// One more than the number of the wait that is being sought, or else 0.
    sought: Variable,
}

impl<'a, 'm> Seeker<'a, 'm> {
    fn rewrite(
        editor: &'a mut Editor<'m>,
        functions: &'a Functions,
        exits: &'a [Exit],
        served: &[usize],
        is_shared: bool,
    ) {
        let (word, old) = (editor.scalar(Scalar::U32), std::mem::take(&mut editor.function.body));
        let first = match served {
            [] => editor.word(0),
            [wait, ..] if is_shared => words::from_arguments(editor, exits[*wait].words)[0],
            [wait, ..] => editor.word(*wait as u32 + 1),
        };
        let sought = editor.variable(word);
        let mut body = block([editor.store(sought, first)]);
        let mut seeker =
            Self { editor, functions, exits, served: served.iter().copied().collect(), is_shared, sought };
        body.extend_block(seeker.block(old, served.is_empty()));
        let Self { editor, .. } = seeker;
        editor.function.body = body;
        // No path comes this far, but WGSL's rules cannot always tell.
        if returns::can_reach_its_end(&editor.function) {
            let ty = editor.function.result.as_ref().map(|result| result.ty);
            let value = ty.map(|ty| editor.add(Expression::ZeroValue(ty)));
            editor.function.body.push(Statement::Return { value }, Span::UNDEFINED);
        }
        editor.repair();
    }

    /// The last of the served waits that is in `statement`.
    fn last_served(&self, statement: &Statement) -> Option<usize> {
        waits_in(&self.editor.function, self.functions, statement)
            .into_iter()
            .rfind(|wait| self.served.contains(wait))
    }

    /// Whether nothing is being sought past `wait`, or with none, whether nothing is at all.
    fn is_due_by(&mut self, wait: Option<usize>) -> Value {
        let sought = self.editor.load(self.sought);
        self.editor.with_word(sought, BinaryOperator::LessEqual, wait.map_or(0, |wait| wait as u32 + 1))
    }

    /// `may_run` says whether the block can be entered with nothing being sought. If something is, it is in the block.
    fn block(&mut self, old: Block, mut may_run: bool) -> Block {
        let last_served = Vec::from_iter(old.iter().map(|statement| self.last_served(statement)));
        let (last, mut new) = (last_served.iter().rposition(Option::is_some), Block::new());
        for ((place, (statement, span)), served) in old.span_into_iter().enumerate().zip(last_served) {
            if !may_run && served.is_none() {
                continue;
            }
            let (is_wait, may_be_skipped) =
                (wait_at(&self.editor.function, self.functions, &statement).is_some(), Some(place) < last);
            let rewritten = self.statement(statement, span, may_run, served);
            match may_be_skipped {
                true => new.push(when(self.is_due_by(served), rewritten), span),
                false => new.extend_block(rewritten),
            }
            may_run = true;
            if is_wait && served.is_none() && !may_be_skipped {
                break;
            }
        }
        new
    }

    fn statement(
        &mut self,
        mut statement: Statement,
        span: Span,
        may_run: bool,
        served: Option<usize>,
    ) -> Block {
        if let Some(wait) = wait_at(&self.editor.function, self.functions, &statement) {
            let mut both = if may_run { self.suspend(wait, span) } else { Block::new() };
            if served.is_some() {
                both = if may_run { block([when(self.is_due_by(None), both)]) } else { both };
                both.extend_block(self.restore(wait));
            }
            return both;
        }
        let last_in =
            |seeker: &Self, block: &Block| block.iter().rev().find_map(|inner| seeker.last_served(inner));
        match &mut statement {
            Statement::If { condition, accept, .. } if served.is_some() => {
                let is_inside = last_in(self, accept);
                let toward =
                    if is_inside.is_some() { self.is_due_by(is_inside) } else { self.editor.truth(false) };
                *condition = self.unless_seeking(may_run, *condition, toward);
            }
            Statement::Switch { selector, cases } if served.is_some() => {
                let is_signed = self.editor.inner_type_of(*selector).scalar() == Some(Scalar::I32);
                let bits = |value: SwitchValue| match value {
                    SwitchValue::I32(value) => Some(value as u32),
                    SwitchValue::U32(value) => Some(value),
                    SwitchValue::Default => None,
                };
                let unused = (0..)
                    .find(|&value| cases.iter().all(|case| bits(case.value) != Some(value)))
                    .unwrap_or_default();
                let mut toward = None;
                for case in cases.iter().rev() {
                    let Some(wait) = last_in(self, &case.body) else { continue };
                    let value = bits(case.value).unwrap_or(unused);
                    let accept = self.editor.add(Expression::Literal(if is_signed {
                        Literal::I32(value as i32)
                    } else {
                        Literal::U32(value)
                    }));
                    let condition = self.is_due_by(Some(wait));
                    toward = Some(toward.map_or(accept, |reject| {
                        self.editor.add(Expression::Select { condition, accept, reject })
                    }));
                }
                *selector = self.unless_seeking(may_run, *selector, toward.expect("a case has the wait"));
            }
            _ => {}
        }
        let is_loop = matches!(statement, Statement::Loop { .. });
        for inner in blocks_of_mut(&mut statement) {
            *inner = self.block(std::mem::take(inner), may_run || is_loop);
        }
        let mut rewritten = Block::new();
        rewritten.push(statement, span);
        rewritten
    }

    fn unless_seeking(&mut self, may_run: bool, accept: Value, reject: Value) -> Value {
        let condition = self.is_due_by(None);
        if may_run { self.editor.add(Expression::Select { condition, accept, reject }) } else { reject }
    }

    fn suspend(&mut self, wait: usize, span: Span) -> Block {
        let (Exit { layout, join, words }, editor) = (&self.exits[wait], &mut *self.editor);
        let zero = editor.word(0);
        let mut words = vec![zero; *words];
        words[0] = if self.is_shared { editor.word(wait as u32 + 1) } else { zero };
        for (part, start) in layout.parts(self.is_shared) {
            words[start..][..part.len()].copy_from_slice(&part.pack(editor));
        }
        let arguments = words::to_arguments(editor, words);
        let ((call, value), mut suspending) = (editor.call(*join, arguments), Block::new());
        suspending.push(call, span);
        suspending.push(Statement::Return { value }, span);
        suspending
    }

    fn restore(&mut self, wait: usize) -> Block {
        let (Exit { layout, words, .. }, editor) = (&self.exits[wait], &mut *self.editor);
        let (words, zero) = (words::from_arguments(editor, *words), editor.word(0));
        let mut restoring = block([editor.store(self.sought, zero)]);
        for (part, start) in layout.parts(self.is_shared) {
            restoring.extend_block(part.unpack(editor, &words[start..]));
        }
        restoring
    }
}
