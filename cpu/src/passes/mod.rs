//! The passes that turn the shared lowering of a task into a list of instructions for one target.
//!
//! | Pass | Works on | Does |
//! |---|---|---|
//! | [`translate`] | The lowering | Makes a tree of statements, and puts indexed variables in memory |
//! | [`joins`] | The tree | Moves joins out of loops, so that their rows are in the order of their tasks |
//! | [`liveness`] | The tree | Removes dead code, and finds the assignments that must leave other lanes alone |
//! | [`peel`] | The tree | In scalar code, unrolls small loops, and peels the first trip off those that a continuation resumes in |
//! | [`calls`] | Several trees | Makes one of them, which runs calls in order on a stack of its own |
//! | [`simplify`] | The tree | Forwards values, folds and shares them, hoists them, and turns small branches into selects |
//! | [`prefetch`] | The tree | In scalar code, prefetches the loads from a cache |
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
mod peel;
mod predicate;
mod prefetch;
mod simplify;
pub mod tidy;
mod translate;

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

/// What tasks do with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    Writable,
    /// It is writable, and tagged `@cache`.
    Cache,
}

/// What the passes need to know of the program and the frame.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The program's buffers, and then one that has the constant arrays.
    pub buffers: &'a [Access],
    /// Where in that buffer this code's constant arrays start.
    pub first_constant: u32,
    pub places: &'a Places,
}

pub fn compile(code: &Code, context: &Context, target: Target) -> Listing {
    let mut function = translate::function(code, context, target);
    joins::leave_loops(&mut function, context.places);
    prepare(&mut function, target);
    optimise(function, context.buffers, target)
}

/// The tree of one kind of task, for [`calls`] to merge.
pub fn for_call_stack(code: &Code, context: &Context) -> Function {
    let mut function = translate::function(code, context, Target::Scalar);
    prepare(&mut function, Target::Scalar);
    function
}

fn prepare(function: &mut Function, target: Target) {
    liveness::prune(function);
    if target == Target::Scalar {
        peel::function(function);
    }
}

/// The passes from [`simplify`] on.
pub fn optimise(function: Function, buffers: &[Access], target: Target) -> Listing {
    let mut function = simplify::function(function, buffers, target);
    liveness::prune(&mut function);
    let mut code = match target {
        Target::Scalar => {
            prefetch::function(&mut function, buffers);
            branch::flatten(&mut function)
        }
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
