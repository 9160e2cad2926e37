//! The serial search, the table of published trees and the tree flags, against the reference's answers.

use taskfront_kernels::uts::PUBLISHED;

use crate::support::{cases, published, run, table, taskfront};

#[test]
fn the_serial_search_is_exact_on_every_case() {
    let cases = cases();
    assert_eq!(cases.len(), 64);
    for case in cases {
        let ran = run(&mut taskfront(&format!("uts --device serial --json {}", case.flags)));
        assert_eq!(ran.counts(), case.counts, "{}", case.flags);
    }
}

#[test]
fn the_published_trees_are_those_of_the_reference() {
    let expected: Vec<_> = published().iter().map(|case| (case.name, case.tree(), case.counts)).collect();
    let listed: Vec<_> = PUBLISHED.iter().map(|known| (known.name, known.tree, known.counts)).collect();
    assert_eq!((listed.len(), listed), (15, expected));
}

#[test]
fn a_degenerate_tree_is_refused_or_exact() {
    for case in table(include_str!("../data/degenerate.tsv")) {
        let ran = run(&mut taskfront(&format!("uts --device serial --json {}", case.flags)));
        match ran.code {
            Some(0) => assert_eq!(ran.counts(), case.counts, "{}", case.flags),
            _ => ran.assert_failed(2, "-"),
        }
    }
}
