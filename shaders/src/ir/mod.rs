//! Passes over naga's IR, and the ways of walking it that they share.
//!
//! | Pass | Runs | Does |
//! |---|---|---|
//! | [`returns`] | After parsing | Lets a function end in a `loop` |
//! | [`pointers`] | After parsing | Lets a function take a pointer to a field, an element or a buffer |
//! | [`wide_calls`] | After the split | Supplies the operations on 64 bits that a device lacks or gets wrong |
//! | [`flatten`] | For a driver, if [`nesting`] says so | Turns nested branches into a sequence of guarded ones |
//!
//! A pass may leave a function's expressions out of order or out of scope. [`repair`] then makes it valid again.

pub(crate) mod calls;
pub(crate) mod editor;
mod flatten;
pub(crate) mod nesting;
pub(crate) mod operands;
mod pointers;
mod repair;
pub(crate) mod returns;
pub(crate) mod wide_calls;

use naga::{Block, Function, Module, Span, Statement};

/// `module` with the valid WGSL that naga parses, but cannot validate or translate, put another way.
pub(crate) fn legalised(mut module: Module) -> Module {
    returns::complete(&mut module);
    pointers::specialise(&mut module);
    module
}

/// Where in the text `span` starts.
pub(crate) fn offset(span: Span) -> usize {
    span.to_range().map_or(0, |range| range.start)
}

/// The module's functions, each after those that it calls, and then its entry points.
pub(crate) fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    let entry_points = module.entry_points.iter().map(|entry| &entry.function);
    module.functions.iter().map(|(_, function)| function).chain(entry_points)
}

/// The same as [`functions`], to change them.
fn functions_mut(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    let entry_points = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    module.functions.iter_mut().map(|(_, function)| function).chain(entry_points)
}

/// The blocks directly inside `statement`.
pub(crate) fn blocks_of(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// The same as [`blocks_of`], to change them.
pub(crate) fn blocks_of_mut(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// Every statement in `block`, at any depth, in the order of the text.
pub(crate) fn statements(block: &Block) -> impl Iterator<Item = (&Statement, Span)> {
    let mut open = vec![block.span_iter()];
    std::iter::from_fn(move || {
        loop {
            if let Some((statement, &span)) = open.last_mut()?.next() {
                open.extend(blocks_of(statement).into_iter().rev().map(Block::span_iter));
                return Some((statement, span));
            }
            open.pop();
        }
    })
}

/// Calls `change` on every statement in `block`, at any depth.
pub(crate) fn for_each_statement(block: &mut Block, change: &mut impl FnMut(&mut Statement, Span)) {
    for (statement, span) in block.span_iter_mut() {
        change(statement, span.copied().unwrap_or_default());
        blocks_of_mut(statement).into_iter().for_each(|inner| for_each_statement(inner, change));
    }
}

/// How many `return`, `break` and `continue` statements leave a statement other than by its end.
#[derive(Clone, Copy, Default)]
pub(crate) struct Exits {
    pub returns: u32,
    breaks: u32,
    continues: u32,
}

impl Exits {
    pub fn of(statement: &Statement) -> Self {
        let inner = blocks_of(statement).into_iter().flatten().map(Self::of);
        inner.fold(Self::default(), Self::plus).leaving(statement)
    }

    pub fn count(self) -> u32 {
        self.returns + self.breaks + self.continues
    }

    fn plus(self, other: Self) -> Self {
        Self {
            returns: self.returns + other.returns,
            breaks: self.breaks + other.breaks,
            continues: self.continues + other.continues,
        }
    }

    /// The exits of `statement`, given that these are the exits of its blocks.
    fn leaving(self, statement: &Statement) -> Self {
        match statement {
            Statement::Return { .. } => Self { returns: 1, ..self },
            Statement::Break => Self { breaks: 1, ..self },
            Statement::Continue => Self { continues: 1, ..self },
            Statement::Loop { .. } => Self { breaks: 0, continues: 0, ..self },
            Statement::Switch { .. } => Self { breaks: 0, ..self },
            _ => self,
        }
    }
}
