//! The passes that turn the shared lowering of a task into a list of instructions for one target.
//!
//! | Pass | Works on | Does |
//! |---|---|---|
//! | [`translate`] | The lowering | Makes a tree of statements, and puts indexed variables in memory |
//! | [`joins`] | The tree | Moves joins out of loops, so that their rows are in the order of their tasks |
//! | [`calls`] | Several trees | Makes one of them, which runs calls in order on a stack of its own |
//! | [`liveness`] | The tree | Removes dead code, and finds the assignments that must leave other lanes alone |
//! | [`unroll`] | The tree | In scalar code, peels the trips off small loops whose counts are constant |
//! | [`simplify`] | The tree | Forwards values, folds and shares them, hoists them, and turns small branches into selects |
//! | [`branch`] or [`predicate`] | The tree | Makes a list, with jumps for one lane or with masks for several |
//! | [`tidy`] | The list | Removes unused values, short jumps and copies, rotates loops, and fuses bitwise operations |
//! | [`masks`] | The list | Finds the variables that AVX-512 can keep in its mask registers |
//! | [`allocate`] | The list | Gives each variable a register or a slot |

mod algebra;
pub mod allocate;
mod branch;
pub mod calls;
mod joins;
mod liveness;
mod masks;
mod predicate;
mod simplify;
pub mod tidy;
pub mod translate;
mod unroll;

use taskfront_shaders::lower::Code;

use crate::frame::Places;
use crate::ir::{Function, Instruction, Names, Target};

/// The code that runs a batch of one kind of task.
pub struct Listing {
    pub code: Vec<Instruction>,
    pub names: Names,
    pub local_words: u32,
    /// For each variable, whether it has only a bit for each lane.
    pub is_mask: Vec<bool>,
}

/// What the passes need to know of the program and the frame.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// For each buffer, whether nothing writes to it. The last has the constant arrays.
    pub is_read_only: &'a [bool],
    /// Where in that buffer this code's constant arrays start.
    pub first_constant: u32,
    pub places: &'a Places,
}

pub fn compile(code: &Code, context: &Context, target: Target) -> Listing {
    let mut function = translate::function(code, context, target);
    joins::leave_loops(&mut function, context.places);
    optimise(function, context.is_read_only, target)
}

/// The passes from [`liveness`] on.
pub fn optimise(mut function: Function, is_read_only: &[bool], target: Target) -> Listing {
    liveness::prune(&mut function);
    if target == Target::Scalar {
        unroll::function(&mut function);
    }
    let mut function = simplify::function(function, is_read_only, target);
    liveness::prune(&mut function);
    let mut code = match target {
        Target::Scalar => branch::flatten(&mut function),
        _ => predicate::flatten(&mut function),
    };
    tidy::prune(&mut code, &function.names);
    let mut is_mask = function.names.for_each_variable(false);
    if target == Target::Avx512 {
        is_mask = masks::separate(&mut code, &mut function.names);
        tidy::fuse_logic(&mut code, &function.names, &is_mask);
    }
    tidy::remove_copies(&mut code, &function.names);
    tidy::rotate_loops(&mut code, &function.names);
    Listing { code, names: function.names, local_words: function.local_words, is_mask }
}
