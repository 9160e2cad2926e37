//! Which places hold a value that may yet be read. A field that is never read again is not live, though its struct is.

use std::collections::{BTreeSet, HashMap};

use naga::{Block, Expression, Statement, TypeInner};

use super::places::{Place, Places, Uses};
use crate::ir::editor::{Editor, Value};
use crate::ir::{blocks_of, operands, statements};

/// Is told what is live after a statement, and may change what the statement is taken to write. It can be called several times
/// for one statement, and the last time is right.
pub(super) type Observer<'a> = dyn FnMut(&Statement, &mut Places) + 'a;

struct Analysis<'a> {
    editor: &'a Editor<'a>,
    /// For each value, the paths to the parts of it that are used.
    used: HashMap<Value, BTreeSet<Vec<u32>>>,
    /// What is known to be live as a trip of each loop starts. So a loop inside others does not start again each time.
    at_starts: HashMap<*const Statement, Places>,
    observe: &'a mut Observer<'a>,
}

/// What is live where `break` and `continue` go.
#[derive(Clone, Copy)]
struct Targets<'a> {
    after_break: &'a Places,
    after_continue: &'a Places,
}

/// Walks a repaired function from its end. A loop is observed twice, with what is live after it and then before it.
pub(super) fn analyse<'a>(editor: &'a Editor<'a>, observe: &'a mut Observer<'a>) {
    let (mut analysis, none) = (
        Analysis { editor, used: used_parts(editor), at_starts: HashMap::new(), observe },
        Places::default(),
    );
    analysis.block(
        &editor.function.body,
        Places::default(),
        Targets { after_break: &none, after_continue: &none },
    );
}

fn used_parts(editor: &Editor) -> HashMap<Value, BTreeSet<Vec<u32>>> {
    let mut used = HashMap::<Value, BTreeSet<Vec<u32>>>::new();
    for (statement, _) in statements(&editor.function.body) {
        for operand in operands::read_by(statement).0 {
            used.entry(operand).or_default().insert(Vec::new());
        }
    }
    for (value, expression) in editor.function.expressions.iter().rev() {
        let Some(paths) = used.get(&value).cloned() else { continue };
        // A vector may be made of shorter ones, so its components need not be its operands.
        let is_vector = |ty| matches!(editor.module.types[ty].inner, TypeInner::Vector { .. });
        for path in paths {
            let parts = match (expression, path.split_first()) {
                (&Expression::AccessIndex { base, index }, _) => vec![(base, [&[index], &path[..]].concat())],
                (Expression::Compose { ty, components }, Some((&index, rest))) if !is_vector(*ty) => {
                    vec![(components[index as usize], rest.into())]
                }
                _ => editor.operands(value).into_iter().map(|operand| (operand, Vec::new())).collect(),
            };
            parts.into_iter().for_each(|(operand, path)| _ = used.entry(operand).or_default().insert(path));
        }
    }
    used
}

impl Analysis<'_> {
    fn block(&mut self, block: &Block, after: Places, targets: Targets) -> Places {
        block.iter().rev().fold(after, |live, statement| self.statement(statement, live, targets))
    }

    fn statement(&mut self, statement: &Statement, mut live: Places, targets: Targets) -> Places {
        (self.observe)(statement, &mut live);
        let function = &self.editor.function;
        match statement {
            Statement::Return { .. } => live = Places::default(),
            Statement::Break => live.clone_from(targets.after_break),
            Statement::Continue => live.clone_from(targets.after_continue),
            Statement::Emit(range) => live.extend(range.clone().flat_map(|value| self.loaded_by(value))),
            Statement::Store { pointer, .. } => {
                if let Some((place, true)) = Place::of(function, *pointer) {
                    live.remove(&place);
                }
            }
            Statement::Block(_) | Statement::If { .. } | Statement::Switch { .. } => {
                let after = std::mem::take(&mut live);
                let is_switch = matches!(statement, Statement::Switch { .. });
                let targets = if is_switch { Targets { after_break: &after, ..targets } } else { targets };
                // A case that falls through is empty, so it adds nothing to what the next one needs.
                for block in blocks_of(statement) {
                    live.extend(self.block(block, after.clone(), targets).iter().cloned());
                }
            }
            Statement::Loop { body, continuing, break_if } => {
                let (after, mut at_start) =
                    (live, self.at_starts.remove(&(statement as *const _)).unwrap_or_default());
                live = loop {
                    let mut at_end = at_start.clone();
                    at_end.extend(break_if.iter().flat_map(|_| after.iter().cloned()));
                    let after_continue = self.block(continuing, at_end, targets);
                    let targets = Targets { after_break: &after, after_continue: &after_continue };
                    let mut grown = self.block(body, after_continue.clone(), targets);
                    grown.extend(at_start.iter().cloned());
                    if std::mem::replace(&mut at_start, grown) == at_start {
                        break at_start;
                    }
                };
                self.at_starts.insert(statement, live.clone());
                (self.observe)(statement, &mut live);
            }
            _ => live.extend(Uses::own(self.editor, statement).read.iter().cloned()),
        }
        live
    }

    fn loaded_by(&self, value: Value) -> Vec<Place> {
        let function = &self.editor.function;
        let Expression::Load { pointer } = function.expressions[value] else { return Vec::new() };
        let (Some((place, is_exact)), Some(paths)) = (Place::of(function, pointer), self.used.get(&value))
        else {
            return Vec::new();
        };
        paths.iter().map(|path| place.within(if is_exact { path } else { &[] })).collect()
    }
}
