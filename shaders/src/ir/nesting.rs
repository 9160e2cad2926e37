//! How deeply a driver's compiler nests a shader's branches, and keeping that within what the driver gets right.
//!
//! The depth is more than the text shows. Mesa inlines every call. It has no early `return`, so it moves all that
//! follows one into an `else`, and it may do the same for `break` and `continue`. An `else if` is an `if` inside an
//! `else`. And when it unrolls a loop that has two ways out, each trip goes inside the one before.

use naga::valid::ModuleInfo;
use naga::{ArraySize, Block, Function, Handle, Module, Span, Statement, TypeInner};

use super::{Exits, blocks_of, flatten, functions, offset, statements};
use crate::Quirks;

/// Statements and functions up to this depth are left as they are when others are flattened.
pub(super) const SHALLOW: u32 = 8;
/// The levels of a driver's limit that are kept for the scheduler's loops, and for those that Mesa makes of a `switch`.
const RESERVED_LOOPS: u32 = 16;

/// An upper bound on what a driver makes of a statement or a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Depth {
    pub branches: u32,
    pub exits: Exits,
    has_loop: bool,
}

/// The depths of a module's functions.
pub(super) struct Depths {
    /// In the order of [`functions`].
    by_function: Vec<Depth>,
    /// The most trips that are unrolled, of an innermost loop and of any other.
    unrolled: [u32; 2],
}

/// Flattens the functions that start before `users_end` in the text, if the driver would otherwise nest them too deeply.
/// Returns whether it did. Fails with the place of a loop that is inside too many others, and the limit.
pub(crate) fn fit(
    module: &mut Module,
    info: &ModuleInfo,
    users_end: usize,
    quirks: Quirks,
) -> Result<bool, (Span, u32)> {
    let is_users = Vec::from_iter(functions(module).map(|function| {
        statements(&function.body).any(|(_, span)| span.is_defined() && offset(span) < users_end)
    }));
    let depths = Depths::new(module, &is_users, quirks);
    if depths.by_function.iter().all(|depth| depth.branches <= quirks.deepest_branches()) {
        return Ok(false);
    }
    if let Some(limit) = quirks.deepest_loops().map(|limit| limit - RESERVED_LOOPS) {
        let mut by_function = Vec::new();
        for function in functions(module) {
            by_function.push(loops_in(&function.body, &by_function));
        }
        let users = by_function.into_iter().zip(&is_users).filter_map(|(loops, &is)| is.then_some(loops));
        users
            .into_iter()
            .try_for_each(|(loops, span)| if loops > limit { Err((span, limit)) } else { Ok(()) })?;
    }
    let is_deep = depths.by_function.iter().zip(is_users).map(|(depth, is)| is && depth.branches > SHALLOW);
    flatten::flatten(module, info, &depths, &is_deep.collect::<Vec<_>>());
    Ok(true)
}

/// The most loops that are inside each other in `block` and its callees, and the outermost of them.
fn loops_in(block: &Block, by_function: &[(u32, Span)]) -> (u32, Span) {
    let deepest =
        |all: &mut dyn Iterator<Item = (u32, Span)>| all.max_by_key(|depth| depth.0).unwrap_or_default();
    deepest(&mut block.span_iter().map(|(statement, &span)| {
        let inner = deepest(&mut blocks_of(statement).into_iter().map(|block| loops_in(block, by_function)));
        match statement {
            Statement::Call { function, .. } => by_function[function.index()],
            Statement::Loop { .. } => (inner.0 + 1, span),
            _ => inner,
        }
    }))
}

impl Depths {
    fn new(module: &Module, is_users: &[bool], quirks: Quirks) -> Self {
        let most = quirks.most_unrolled_trips();
        let variables = functions(module).zip(is_users).filter(|(_, is_users)| **is_users);
        let types = variables
            .flat_map(|(function, _)| function.local_variables.iter().map(|(_, variable)| variable.ty));
        // A loop around another is too large to be unrolled far, unless it goes over the whole of a local array.
        let outer = types.map(|ty| longest_array(module, ty, most)).fold(most.min(4), u32::max);
        let mut depths = Self { by_function: Vec::new(), unrolled: [0; 2] };
        for (function, &is_users) in functions(module).zip(is_users) {
            depths.unrolled = if is_users { [most, outer] } else { [0; 2] };
            depths.by_function.push(Depth { exits: Exits::default(), ..depths.of_block(&function.body) });
        }
        Self { unrolled: [most, outer], ..depths }
    }

    fn of_function(&self, function: Handle<Function>) -> Depth {
        self.by_function[function.index()]
    }

    fn of_block(&self, block: &Block) -> Depth {
        block.iter().map(|statement| self.of(statement)).fold(Depth::default(), |before, next| {
            before.beside(Depth { branches: before.exits.count() + next.branches, ..next })
        })
    }

    pub fn of(&self, statement: &Statement) -> Depth {
        let blocks = blocks_of(statement).into_iter().map(|block| self.of_block(block));
        let inner = blocks.fold(Depth::default(), Depth::beside);
        let (levels, has_loop) = match statement {
            Statement::Call { function, .. } => return self.of_function(*function),
            Statement::If { .. } => (1, inner.has_loop),
            Statement::Switch { cases, .. } => (cases.len() as u32, inner.has_loop),
            Statement::Loop { .. } => (self.unrolled[usize::from(inner.has_loop)], self.unrolled[0] > 0),
            _ => (0, inner.has_loop),
        };
        Depth { branches: inner.branches + levels, exits: inner.exits.leaving(statement), has_loop }
    }
}

impl Depth {
    fn beside(self, other: Self) -> Self {
        Self {
            branches: self.branches.max(other.branches),
            exits: self.exits.plus(other.exits),
            has_loop: self.has_loop || other.has_loop,
        }
    }
}

/// The length of the longest array in a value of type `ty` that has at `most` so many elements.
fn longest_array(module: &Module, ty: Handle<naga::Type>, most: u32) -> u32 {
    match module.types[ty].inner {
        TypeInner::Array { base, size: ArraySize::Constant(length), .. } => {
            longest_array(module, base, most).max(if length.get() <= most { length.get() } else { 0 })
        }
        TypeInner::Struct { ref members, .. } => {
            members.iter().map(|member| longest_array(module, member.ty, most)).max().unwrap_or(0)
        }
        _ => 0,
    }
}
