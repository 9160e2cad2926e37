//! Litmus files as people save them, and as they get them wrong.

use taskfront_check::litmus::{Machine, Test};

use super::litmus::{source, text_of};
use crate::support::{Ran, run, taskfront};

fn litmus(bytes: impl AsRef<[u8]>) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.litmus"), bytes).unwrap();
    run(taskfront("litmus t.litmus --json").current_dir(&folder))
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = text_of("05");
    let expected = litmus(&text).json();
    for saved in [
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        text.trim_end().replace("  ", "\t").replace(", ", ",\u{a0}").into_bytes(),
        [text.as_bytes(), b"(* caf\xe9 *) // \xff"].concat(),
    ] {
        assert_eq!(litmus(saved).json(), expected);
    }
    litmus(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .assert_failed(2, "t.litmus:1: a test is UTF-8");
}

#[test]
fn a_malformed_file_gets_its_line() {
    for (right, wrong, cause) in [
        ("OPENCL", "VULKAN", ":1: a test is UTF-8 text that starts with `OPENCL`"),
        (" *)", "", ":2: no `*)` closes this comment"),
        ("[G] = 0", "[F] = 0", ":8: `F` has two initial values"),
        ("*A = 1;", "*A = 1", ":12: expected `;` before `atomic_store_explicit`"),
        ("*A = 1;", "*B = 1;", ":12: `B` is not a parameter of P0"),
        ("*A = 1;", "*A = 4294967296;", ":12: expected a 32-bit integer"),
        ("*A = 1;", "A[1] = 1;", ":12: an execution reaches `A[1]`"),
        ("*A = 1;", "for (;;) {}", ":12: `for` is not a function or statement"),
        ("seq_cst", "consume", ":13: expected an order"),
        ("scope_work_group", "scope_workgroup", ":13: there is no scope `memory_scope_workgroup`"),
        ("scope_device", "scope_S23", ":22: P1 is not in scope S23"),
        ("P1@wg 0", "P1@sg x, wg 0", ":16: expected a 32-bit integer, found `x`"),
        ("P1@", "P2@", ":16: expected `P1`, found `P2`"),
        ("X = *A", "W = *A", ":21: `W` is not a register"),
        ("2:Y=0", "2:X=0", ":35: P2 has no register `X`"),
        ("2:Y=0)", "2:Y=0", ":35: expected `)`, found the end of the file"),
    ] {
        litmus(text_of("05").replacen(right, wrong, 1)).assert_failed(2, &format!("t.litmus{cause}"));
    }
    run(&mut taskfront("litmus missing.litmus")).assert_failed(2, "missing.litmus: No such file");
}

#[test]
fn a_test_that_is_too_large_is_refused() {
    let busy =
        "int a = atomic_fetch_add(f, 1); int b = atomic_fetch_add(f, 1); int c = atomic_fetch_add(f, 1);";
    for (text, cause) in [
        (source(&[("wg 0", busy); 8]), "more than 250000 states"),
        (source(&[("wg 0", "int i; while (1) { i++; }")]), "more than 250000 states"),
        (source(&[("wg 0", ""); 17]), "more than 16 threads"),
        (source(&[("wg 0", &"*x = 1;".repeat(129))]), "more than 128 accesses"),
        (source(&[("wg 0", &format!("*x = {}1;", "(".repeat(100_000)))]), "nested more than 64 deep"),
        (" ".repeat(2 << 20), "over 1 MiB"),
    ] {
        litmus(text).assert_failed(2, cause);
    }
}

#[test]
fn no_damage_to_a_file_makes_the_reader_panic() {
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(9), [0; 2]);
    let texts = ["05", "12", "lc"].map(text_of);
    for _ in 0..20_000 {
        let mut bytes = texts[random.usize(..3)].clone().into_bytes();
        let [from, to] = [(); 2].map(|()| random.usize(..bytes.len() - 8));
        let patch = bytes[from..from + random.usize(..8)].to_vec();
        bytes.splice(to..to + random.usize(..8), patch);
        let result =
            Test::parse(&String::from_utf8_lossy(&bytes)).and_then(|test| test.outcomes(Machine::Sequential));
        outcomes[usize::from(result.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?}");
}
