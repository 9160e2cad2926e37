//! Lets all the trips of a loop run at once, though a join has only so many forks.
//!
//! The loop becomes a few copies of itself. Each *pauses* after the first trip that has forked anything, and the next goes on from
//! there. If the last pauses too, the *rest* of the loop is forked, as a task that does the same. That starts its accumulators
//! afresh, and returns them.
//!
//! ```text
//! loop { trip; pause }   if paused { loop { trip; pause } }   if paused { total += rest(i, n) }
//! ```

use std::collections::HashMap;

use naga::{Block, Expression, Function, Scalar, Span, Statement};

use super::accumulators::{self, Operation};
use super::effects::Effects;
use super::inline::Copier;
use super::places::{Place, Places, Uses};
use super::words::{self, Words, scalars};
use super::{Arguments, PartShape, Pass, Verb, declare, liveness, signature};
use crate::ir::editor::{Editor, Value, Variable, block, emit, when};
use crate::ir::{blocks_of, blocks_of_mut, statements};

/// The most forks in the copies of a loop. With that of the rest, a GPU can still keep them in registers.
const MOST_FORKS: usize = 3;
/// The most expressions in all the copies, unless there is only one.
const MOST_COPIED: usize = 600;

/// A loop whose trips can run at once.
struct Candidate {
    /// Its place among the function's loops, each of which comes after those inside it.
    number: usize,
    accumulators: Vec<(Place, Operation)>,
    /// The other places that it needs, and those that it leaves for what follows.
    inputs: Places,
    outputs: Places,
}

fn loops_of<'a>(block: &'a Block, loops: &mut Vec<&'a Statement>) {
    for statement in block {
        blocks_of(statement).into_iter().for_each(|inner| loops_of(inner, loops));
        loops.extend(matches!(statement, Statement::Loop { .. }).then_some(statement));
    }
}

/// The loop that has this many others to `skip` before it, in the order of [`loops_of`].
fn nth_loop<'a>(block: &'a mut Block, skip: &mut usize) -> Option<(&'a mut Statement, Span)> {
    for (statement, span) in block.span_iter_mut() {
        let mut inside = Vec::new();
        blocks_of(statement).into_iter().for_each(|inner| loops_of(inner, &mut inside));
        let (inside, is_loop) = (inside.len(), matches!(statement, Statement::Loop { .. }));
        if *skip < inside {
            return blocks_of_mut(statement).into_iter().find_map(|inner| nth_loop(inner, skip));
        } else if is_loop && *skip == inside {
            return Some((statement, span.copied().unwrap_or_default()));
        }
        *skip -= inside + usize::from(is_loop);
    }
    None
}

impl Pass<'_> {
    /// Rewrites each such loop of a `task`, inner ones first. The tasks for their rests join the queue.
    pub(super) fn outline_loops(&mut self, editor: &mut Editor, task: usize, arguments: &Arguments) {
        while let Some(candidate) = self.next_candidate(editor) {
            let mut body = std::mem::take(&mut editor.function.body);
            let (statement, span) =
                nth_loop(&mut body, &mut { candidate.number }).expect("it was found there");
            *statement =
                Statement::Block(self.outline(editor, (task, arguments), (statement, span), candidate));
            editor.function.body = body;
            editor.repair();
        }
    }

    fn next_candidate(&self, editor: &mut Editor) -> Option<Candidate> {
        // For each loop, what is live after it and before it.
        let mut observed = HashMap::<*const Statement, [Places; 2]>::new();
        liveness::analyse(editor, &mut |statement, live| {
            if matches!(statement, Statement::Loop { .. }) {
                let both = observed.entry(statement).or_default();
                *both = [std::mem::take(&mut both[1]), live.clone()];
            }
        });
        let mut loops = Vec::new();
        loops_of(&editor.function.body, &mut loops);
        let is_new = |statement: &Statement| {
            matches!(statement, Statement::Loop { continuing, .. } if !self.functions.pauses(continuing))
                && self.functions.of_statement(&editor.function, statement).waits()
        };
        let loops = loops.into_iter().enumerate().filter(|(_, statement)| is_new(statement));
        let loops = Vec::from_iter(
            loops.map(|(number, one)| (number, one.clone(), observed[&(one as *const _)].clone())),
        );

        loops.into_iter().find_map(|(number, statement, [after, before])| {
            let Uses { read: mut used, written, .. } = Uses::of(editor, &statement);
            used.extend(written.iter().cloned());
            let carried = before.iter().chain(after.iter()).cloned().collect();
            let accumulators = accumulators::find(editor, &self.functions, &statement, &carried)?;
            let (mut inputs, mut outputs) = (before.common(&used), after.common(&written));
            for (place, _) in &accumulators {
                inputs.remove(place);
                outputs.remove(place);
            }
            Some(Candidate { number, accumulators, inputs, outputs })
        })
    }

    /// Returns what stands for the loop.
    fn outline(
        &mut self,
        editor: &mut Editor,
        (task, own): (usize, &Arguments),
        (whole_loop, span): (&Statement, Span),
        candidate: Candidate,
    ) -> Block {
        let Candidate { accumulators, mut inputs, outputs, .. } = candidate;
        let uses = Uses::of(editor, whole_loop);
        let mut captured = Captured::default();
        uses.operands.difference(&uses.defined).for_each(|&value| captured.add(editor, value));
        inputs.extend(captured.variables.iter().map(|&(_, variable)| Place::whole(variable)));
        let effects = self.effects_of_rest(&editor.function, whole_loop);
        let named = if own.are_named_by(effects) { &own.variables[..] } else { &[] };
        named.iter().for_each(|&variable| inputs.remove(&Place::whole(variable)));
        let inputs =
            Words::as_queued(editor, named.iter().copied()).followed_by(Words::new(editor, inputs.iter()));
        let outputs = Words::new(editor, accumulators.iter().map(|(place, _)| place).chain(outputs.iter()));

        let part = self.add_part(
            task,
            PartShape::Rest { words: inputs.len() as u32, results: outputs.len() as u32 },
            own.are_named_by(effects).then_some(0),
            span,
        );
        let (parameters, result) =
            (words::parameters(editor, inputs.len()), words::array_of(editor, outputs.len()));
        let rest = declare(editor.module, &format!("tf_rest{part}"), &parameters, result);
        self.functions.add(rest, Verb::Rest(part), effects);

        let is_paused = editor.flag();
        let mut trips = self.copies(editor, (whole_loop, span), &uses, &captured, is_paused);
        let packed = inputs.pack(editor);
        let arguments = words::to_arguments(editor, packed);
        let (call, returned) = editor.call(rest, arguments);
        let mut forking = Block::new();
        forking.push(call, span);
        forking.extend_block(
            returned.map(|returned| merge(editor, &outputs, &accumulators, returned)).unwrap_or_default(),
        );
        trips.push(when(editor.load(is_paused), forking), span);

        let Function { local_variables, expressions, .. } = editor.function.clone();
        let mut inner = Editor::new(
            editor.module,
            Function { local_variables, expressions, ..signature(&parameters, result) },
        );
        let arguments = words::from_arguments(&mut inner, inputs.len());
        let mut body = inputs.unpack(&mut inner, &arguments);
        body.extend_block(identities(&mut inner, &accumulators));
        body.extend_block(trips.clone());
        let components = outputs.pack(&mut inner);
        body.push(
            Statement::Return { value: result.map(|ty| inner.add(Expression::Compose { ty, components })) },
            span,
        );
        inner.function.body = body;
        inner.repair();
        self.queue.push_back((part, inner.function, own.clone()));

        let mut start =
            block(captured.variables.iter().map(|&(value, variable)| editor.store(variable, value)));
        start.extend_block(trips);
        start
    }

    /// The loop's own accesses to buffers come before what follows it, as those of a plain call do.
    fn effects_of_rest(&self, function: &Function, whole_loop: &Statement) -> Effects {
        let own = blocks_of(whole_loop)
            .into_iter()
            .flat_map(statements)
            .map(|(one, _)| self.functions.own(function, one));
        let (uses_buffers, all) = (
            own.filter(|own| !own.waits()).any(Effects::uses_buffers),
            self.functions.of_statement(function, whole_loop),
        );
        Effects { calls: all.calls || uses_buffers, ..all }
    }

    fn copies(
        &self,
        editor: &mut Editor,
        (whole_loop, span): (&Statement, Span),
        uses: &Uses,
        captured: &Captured,
        is_paused: Variable,
    ) -> Block {
        let inner = blocks_of(whole_loop).into_iter().flat_map(statements);
        let forks =
            inner.filter(|(statement, _)| self.functions.own(&editor.function, statement).waits()).count();
        let (originals, mut copies) = (editor.function.expressions.clone(), Block::new());
        for number in 0..(MOST_FORKS / forks).min(MOST_COPIED / uses.defined.len().max(1)).max(1) {
            let mut copier = Copier::new(&originals);
            captured
                .variables
                .iter()
                .for_each(|&(value, variable)| copier.bind(value, editor.load(variable)));
            captured.remade.iter().chain(&uses.defined).for_each(|&value| _ = copier.copy(editor, value));
            let (mut copy, mut original) = (block([editor.set(is_paused, false)]), Block::new());
            original.push(whole_loop.clone(), span);
            copy.extend_block(copier.block(original));
            if let Some(Statement::Loop { continuing, .. }) = copy.last_mut() {
                let flag = editor.pointer(is_paused);
                continuing.push(editor.call(self.functions.marker(Verb::Pause), vec![flag]).0, span);
            }
            copies.push(
                if number == 0 { Statement::Block(copy) } else { when(editor.load(is_paused), copy) },
                span,
            );
        }
        copies
    }
}

/// The values from before a loop that it uses.
#[derive(Default)]
struct Captured {
    variables: Vec<(Value, Variable)>,
    /// Those that no variable can hold, or that may be constants. Each is after its operands.
    remade: Vec<Value>,
}

impl Captured {
    fn add(&mut self, editor: &mut Editor, value: Value) {
        let expression = &editor.function.expressions[value];
        let is_known =
            self.remade.contains(&value) || self.variables.iter().any(|&(known, _)| known == value);
        if expression.needs_pre_emit() || is_known {
            return;
        }
        let is_constructor = matches!(expression, Expression::Compose { .. } | Expression::Splat { .. });
        if is_constructor || editor.inner_type_of(value).pointer_space().is_some() {
            editor.operands(value).into_iter().for_each(|operand| self.add(editor, operand));
            self.remade.push(value);
        } else {
            let ty = editor.type_of(value);
            self.variables.push((value, editor.variable(ty)));
        }
    }
}

/// The statements that start each accumulator afresh.
fn identities(editor: &mut Editor, accumulators: &[(Place, Operation)]) -> Block {
    // WGSL has no constant for an infinity, so the bits go by way of a variable.
    let word = editor.scalar(Scalar::U32);
    let (halves, mut block) = ([editor.variable(word), editor.variable(word)], Block::new());
    for (whole, operation) in accumulators {
        for (place, scalar) in scalars(editor, whole) {
            for (half, shift) in halves.into_iter().zip([0, 32]) {
                let bits = editor.word((operation.identity(scalar) >> shift) as u32);
                block.push(editor.store(half, bits), Span::UNDEFINED);
            }
            let loaded = halves.map(|half| editor.load(half));
            block.extend_block(Words::new(editor, [&place]).unpack(editor, &loaded));
        }
    }
    block
}

/// The statements that take in what the rest of a loop has `returned`.
fn merge(
    editor: &mut Editor,
    outputs: &Words,
    accumulators: &[(Place, Operation)],
    returned: Value,
) -> Block {
    let words =
        (0..outputs.len() as u32).map(|index| editor.add(Expression::AccessIndex { base: returned, index }));
    let (words, mut merging) = (Vec::from_iter(words), Block::new());
    for (place, mut value) in outputs.values(editor, &words) {
        let pointer = place.pointer(editor);
        if let Some((_, operation)) =
            accumulators.iter().find(|(accumulator, _)| accumulator.contains(&place))
        {
            let so_far = editor.add(Expression::Load { pointer });
            merging.push(emit(so_far), Span::UNDEFINED);
            value = editor.add(operation.apply(so_far, value));
        }
        merging.push(Statement::Store { pointer, value }, Span::UNDEFINED);
    }
    merging
}
