//! The queue entry's type, and the loads and stores of entries and frames. Each is unrolled, and is given a quad's address.

use super::chosen;
use crate::program::supplied::list;
use crate::{Layer, Program, Target};

/// The words that these `fields` of `entry` make, four at a time. The padding is 0.
fn quads(fields: &[String]) -> Vec<String> {
    let word = |n: usize| fields.get(n).map_or("0u".into(), |field| format!("entry.{field}"));
    (0..fields.len().div_ceil(4)).map(|quad| list((4 * quad..4 * quad + 4).map(word))).collect()
}

/// The body of a function that stores `quads` into `entries`.
fn stores(quads: &[String]) -> String {
    quads
        .iter()
        .enumerate()
        .map(|(n, words)| format!("    tf_entries[at + {n}u] = vec4u({words});\n"))
        .collect()
}

/// The quad `at` this address of `frames`. That is made of atomics in a program with cut-offs, whose scopes are there.
pub(super) fn load_quad(program: &Program, at: &str) -> String {
    let words = list((0..4).map(|word| format!("atomicLoad(&tf_frames[{at}][{word}])")));
    if program.has_cut_offs() { format!("vec4u({words})") } else { format!("tf_frames[{at}]") }
}

pub(super) fn store_quad(program: &Program, at: &str, words: &[String]) -> String {
    match program.has_cut_offs() {
        true => words
            .iter()
            .enumerate()
            .map(|(n, word)| format!("    atomicStore(&tf_frames[{at}][{n}], {word});\n"))
            .collect(),
        false => format!("    tf_frames[{at}] = tf_Quad({});\n", words.join(", ")),
    }
}

fn load_from_entries(at: &str) -> String {
    format!("tf_entries[{at}]")
}

/// The body of a function that loads an entry's `fields` by a `load` of each quad, from its word `first` on. It holds one task
/// unless they say otherwise.
fn loads(load: impl Fn(&str) -> String, first: usize, fields: &[String], also: &str) -> String {
    let quads = (first / 4..(first + fields.len()).div_ceil(4))
        .map(|n| format!("    let q{n} = {};\n", load(&format!("at + {n}u"))));
    let words = fields
        .iter()
        .zip(first..)
        .filter(|(field, _)| !field.is_empty())
        .map(|(field, n)| format!("    entry.{field} = q{}[{}];\n", n / 4, n % 4));
    let lines: String = quads.chain(words).collect();
    format!("    var entry: tf_Entry;\n    entry.end = 1u;\n{also}{lines}    return entry;\n")
}

pub(super) fn generate(program: &Program, target: &Target) -> String {
    // In WGSL a store to one component of a vector may write all four, so it would race with its neighbours. In SPIR-V it does not.
    let quad = match target.layer {
        _ if program.has_cut_offs() => "array<atomic<u32>, 4>",
        Layer::Scoped => "vec4u",
        _ => "array<u32, 4>",
    };
    let frames = if program.has_frames() { in_frames(program) } else { String::new() };
    [
        format!("alias tf_Quad = {quad};\n"),
        entry(program),
        in_rings(program),
        in_device_slots(program),
        frames,
    ]
    .join("\n")
}

/// The type, and whole entries as flows have them.
fn entry(program: &Program) -> String {
    let (fields, kind) = (program.entry_fields(), if program.has_kind_word() { "entry.kind" } else { "0u" });
    let kind = if program.shares_rings() { format!("{kind} % (1u << tf_RING_BITS)") } else { kind.into() };
    let members = list(fields.iter().map(|field| format!("{field}: u32")));
    let fetched = list(fields.iter().map(|field| format!("tf_fetch(entry.{field}, source)")));
    let (loads, stores) = (loads(load_from_entries, 0, &fields, ""), stores(&quads(&fields)));
    format!(
        "struct tf_Entry {{ {members} }}\n\n\
         fn tf_kind_of(entry: tf_Entry) -> u32 {{\n    return {kind};\n}}\n\n\
         fn tf_fetch_words(entry: tf_Entry, source: u32) -> tf_Entry {{\n    return tf_Entry({fetched});\n}}\n\n\
         /// @reach lane\nfn tf_load_entry(at: u32) -> tf_Entry {{\n{loads}}}\n\n\
         /// @reach lane\nfn tf_store_entry(at: u32, entry: tf_Entry) {{\n{stores}}}\n"
    )
}

fn in_rings(program: &Program) -> String {
    let (fields, kind) =
        (program.queued_fields(), if program.has_kind_word() { "    entry.kind = tf_ring;\n" } else { "" });
    let (loads, stores) = (loads(load_from_entries, 0, &fields, kind), stores(&quads(&fields)));
    let next = fields.iter().position(|field| field == "next");
    let next =
        next.map(|n| format!("    tf_entries[at + {}u][{}] = next;\n", n / 4, n % 4)).unwrap_or_default();
    format!(
        "/// @reach ring\nfn tf_load_queued(at: u32) -> tf_Entry {{\n{loads}}}\n\n\
         /// @reach ring\nfn tf_store_queued(at: u32, entry: tf_Entry) {{\n{stores}}}\n\n\
         /// @reach ring\nfn tf_store_next(at: u32, next: u32) {{\n{next}}}\n"
    )
}

/// These go a word at a time, so that the SPIR-V pass can make each an atomic.
fn in_device_slots(program: &Program) -> String {
    let fields = program.entry_fields();
    let loaded = list((0..fields.len()).map(|n| format!("tf_entries[at + {}u][{}]", n / 4, n % 4)));
    let stores: String = (0..4).map(|n| format!("    tf_entries[at][{n}] = words[{n}];\n")).collect();
    let quad = chosen("number", quads(&fields).iter().map(|words| format!("vec4u({words})")));
    format!(
        "fn tf_load_donated(at: u32) -> tf_Entry {{\n    return tf_Entry({loaded});\n}}\n\n\
         fn tf_store_donated(at: u32, words: vec4u) {{\n{stores}}}\n\n\
         fn tf_quad_of(entry: tf_Entry, number: u32) -> vec4u {{\n{quad}}}\n"
    )
}

fn in_frames(program: &Program) -> String {
    let (slots, arguments) =
        (program.slots() as usize, (0..program.frame_arguments().len()).map(|n| format!("w{n}")));
    let header = ["frame", "port", "kind"]
        .into_iter()
        .chain(program.has_blocks().then_some("place"))
        .map(String::from);
    let (header, arguments, first) =
        (Vec::from_iter(header), Vec::from_iter(arguments), program.frame_arguments().start);
    let stamps = (0..slots).map(|slot| format!("select(tf_UNUSED, tf_AWAITED, tf_is_in(forks, {slot}u))"));
    let mut words = Vec::from_iter(stamps.chain(header.iter().map(|field| format!("entry.{field}"))));
    words.resize(first, "0u".into());
    words.extend(arguments.iter().map(|field| format!("entry.{field}")));
    words.resize(program.frame_words() as usize, "0u".into());
    let stores: String = words
        .chunks(4)
        .enumerate()
        .map(|(n, quad)| store_quad(program, &format!("at + {n}u"), quad))
        .collect();
    let padding = vec![String::new(); first - slots - header.len()];
    let loads = loads(|at| load_quad(program, at), slots, &[header, padding, arguments].concat(), "");

    let seen: String = (0..slots.div_ceil(4))
        .map(|n| format!("    let q{n} = {};\n", load_quad(program, &format!("at + {n}u"))))
        .collect();
    let allow: String =
        (0..slots).map(|n| format!(" & tf_stamp_allows(q{}[{}], {n}u, slot)", n / 4, n % 4)).collect();
    let word = "tf_frames[address / 4u][address % 4u]";
    let (load, store) = match program.has_cut_offs() {
        true => (format!("atomicLoad(&{word})"), format!("atomicStore(&{word}, value)")),
        false => (word.into(), format!("{word} = value")),
    };
    format!(
        "fn tf_store_frame(at: u32, entry: tf_Entry, forks: u32) {{\n{stores}}}\n\n\
         fn tf_load_frame(at: u32) -> tf_Entry {{\n{loads}}}\n\n\
         /// @reach worker\nfn tf_stamps_allow(at: u32, slot: u32) -> bool {{\n{seen}    return true{allow};\n}}\n\n\
         // This and the next are for stamps and links, which only the frame's owner touches.\n\
         /// @reach worker\nfn tf_frame_word(address: u32) -> u32 {{\n    return {load};\n}}\n\n\
         /// @reach worker\nfn tf_set_frame_word(address: u32, value: u32) {{\n    {store};\n}}\n\n\
         fn tf_store_result(address: u32, value: u32) {{\n    {store};\n}}\n"
    )
}
