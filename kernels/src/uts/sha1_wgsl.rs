//! SHA-1 of a parent's state and a child's index, as straight-line WGSL. A loop is 10 to 30 times slower on
//! some drivers, and this form lets any compiler fold the message's constant words away.

use std::fmt::Write;

use super::hash::{INITIAL, MESSAGE_BITS, ROUND_CONSTANTS};

/// Declares `State` and `fn sha1_child(parent: State, index: u32) -> State`.
pub(super) fn sha1_wgsl() -> String {
    let mut text = String::from(include_str!("sha1.wgsl"));
    text += "\nfn sha1_child(parent: State, index: u32) -> State {\n";
    // Each round makes one word, so the five working variables are the last five words made, and the older
    // three of those are rotated. `v4` is the initial `a`.
    for (age, word) in INITIAL.into_iter().enumerate() {
        _ = writeln!(
            text,
            "    let v{} = {:#x}u;",
            4 - age,
            if age < 2 { word } else { word.rotate_right(30) }
        );
    }
    for round in 0..80 {
        let word = match round {
            0..5 => format!("parent[{round}]"),
            5 => "index".into(),
            6 => "0x80000000u".into(),
            7..15 => "0u".into(),
            15 => format!("{MESSAGE_BITS}u"),
            _ => format!("rotate(w{} ^ w{} ^ w{} ^ w{}, 1u)", round - 3, round - 8, round - 14, round - 16),
        };
        let [e, d, c, b, a, next] = [0, 1, 2, 3, 4, 5].map(|n| round + n);
        let (mix, constant) =
            (["choose", "parity", "majority", "parity"][round / 20], ROUND_CONSTANTS[round / 20]);
        _ = writeln!(
            text,
            "    let w{round} = {word}; let v{next} = rotate(v{e}, 30u) + w{round} + {constant:#x}u \
             + {mix}(v{b}, rotate(v{c}, 30u), rotate(v{d}, 30u)) + rotate(v{a}, 5u);"
        );
    }
    let last = ["v84", "v83", "rotate(v82, 30u)", "rotate(v81, 30u)", "rotate(v80, 30u)"];
    let sums: Vec<_> =
        last.iter().zip(INITIAL).map(|(word, initial)| format!("{word} + {initial:#x}u")).collect();
    text + &format!("    return State({});\n}}\n", sums.join(", "))
}
