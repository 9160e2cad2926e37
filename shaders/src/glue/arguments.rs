//! The statements that give an entry its words, and that read them. A large kind's are in a block, and its entry has that block's
//! address and owner in their place.

use super::storage::{load_quad, store_quad};
use crate::Program;

/// Gives `tf_entry` these `words`. If it `is_large` it has its block already.
pub(super) fn filled(is_large: bool, words: &[String]) -> String {
    let quad = |(number, words): (usize, &[String])| {
        let padded = Vec::from_iter((0..4).map(|place| words.get(place).map_or("0u", |word| word)));
        format!("    tf_store_quad(tf_entry.w0 / 4u + {}u, vec4u({}));\n", number + 1, padded.join(", "))
    };
    match is_large {
        true => words.chunks(4).enumerate().map(quad).collect(),
        false => words
            .iter()
            .enumerate()
            .map(|(number, word)| format!("    tf_entry.w{number} = {word};\n"))
            .collect(),
    }
}

/// Declares `tf_entry`, as one task of this `kind` with these `words`. A continuation has the block that its forks know of.
pub(super) fn new_entry(program: &Program, kind: usize, words: &[String], is_continuation: bool) -> String {
    let (is_large, block) = (
        program.is_large(kind as u32),
        if is_continuation { "tf_block_of_continuation" } else { "tf_new_block" },
    );
    let block = if is_large {
        format!("    tf_entry.w0 = {block}();\n    tf_entry.w1 = tf_worker;\n")
    } else {
        String::new()
    };
    blank_entry(program, program.kind_word(kind as u32)) + &block + &filled(is_large, words)
}

/// Declares `tf_entry`, as one task or record with this `kind_word`.
pub(super) fn blank_entry(program: &Program, kind_word: u32) -> String {
    let kind =
        if program.has_kind_word() { format!("    tf_entry.kind = {kind_word}u;\n") } else { String::new() };
    format!("    var tf_entry: tf_Entry;\n    tf_entry.end = 1u;\n{kind}")
}

/// The statements that read so many words of the running task, `tf_given`, and the expression for each.
pub(super) fn given(is_large: bool, count: usize) -> (String, Vec<String>) {
    if !is_large {
        return (String::new(), (0..count).map(|word| format!("tf_given.w{word}")).collect());
    }
    let loads = (0..count.div_ceil(4))
        .map(|quad| format!("    let tf_q{quad} = tf_load_quad(tf_given.w0 / 4u + {}u);\n", quad + 1));
    let words = (0..count).map(|word| format!("tf_q{}[{}]", word / 4, word % 4));
    (loads.chain(["    tf_own_block = vec2u(tf_given.w0, tf_given.w1);\n".into()]).collect(), words.collect())
}

/// The functions that move a block's quads.
pub(super) fn generate(program: &Program) -> String {
    let (load, store) = (
        load_quad(program, "at"),
        store_quad(program, "at", &[0, 1, 2, 3].map(|place| format!("words[{place}]"))),
    );
    let text = format!(
        "fn tf_load_quad(at: u32) -> vec4u {{\n    let q = {load};\n    return vec4u(q[0], q[1], q[2], q[3]);\n}}\n\nfn tf_store_quad(at: u32, words: vec4u) {{\n{store}}}\n"
    );
    if program.has_blocks() { text } else { String::new() }
}
