//! The passes that turn the shared lowering of a task into a list of instructions for one target.
//!
//! | Pass | Works on | Does |
//! |---|---|---|
//! | [`translate`] | The lowering | Makes a tree of statements, and puts indexed variables in memory |
//! | [`liveness`] | The tree | Removes dead code, and finds the assignments that must leave other lanes alone |
//! | [`simplify`] | The tree | Forwards values, folds and shares them, hoists them, and turns small branches into selects |
//! | [`branch`] or [`predicate`] | The tree | Makes a list, with jumps for one lane or with masks for several |
//! | [`tidy`] | The list | Removes unused values, short jumps and copies, and fuses bitwise operations |
//! | [`allocate`] | The list | Gives each variable a register or a slot |

mod algebra;
pub mod allocate;
mod branch;
mod liveness;
mod predicate;
mod simplify;
pub mod tidy;
mod translate;

use taskfront_shaders::lower::Code;

use crate::ir::{Instruction, Names, Target};

/// The code that runs a batch of one kind of task.
pub struct Listing {
    pub code: Vec<Instruction>,
    pub names: Names,
    pub local_words: u32,
}

/// What the passes need to know of the program and the frame.
pub struct Context<'a> {
    /// For each buffer, whether nothing writes to it. The last has the constant arrays.
    pub is_read_only: &'a [bool],
    /// Where in that buffer this code's constant arrays start.
    pub first_constant: u32,
    /// The numbers of the tables that the code appends to.
    pub tables: &'a [u32],
}

pub fn compile(code: &Code, context: &Context, target: Target) -> Listing {
    let mut function = translate::function(code, context, target);
    liveness::prune(&mut function);
    let mut function = simplify::function(function, context.is_read_only, target);
    liveness::prune(&mut function);
    let code = match target {
        Target::Scalar => branch::flatten(&mut function),
        _ => predicate::flatten(&mut function),
    };
    let code = tidy::list(code, &function.names, target == Target::Avx512);
    Listing { code, names: function.names, local_words: function.local_words }
}
