//! Litmus tests' verdicts, explanations and outcomes.

use std::collections::BTreeSet;

use serde_json::Value;
use taskfront_check::Model;
use taskfront_check::litmus::{Machine, Test};

use crate::support::{run, taskfront};

const MODELS: [Model; 3] = [Model::Drf, Model::Direct, Model::Indirect];

pub fn text_of(name: &str) -> String {
    let mut files = std::fs::read_dir("tests/data/litmus").unwrap().map(|entry| entry.unwrap());
    std::fs::read_to_string(
        files.find(|file| file.file_name().to_string_lossy().starts_with(name)).unwrap().path(),
    )
    .unwrap()
}

/// Each thread is its place and its body. `MO_` and `MS_` stand for OpenCL's long prefixes.
pub fn source(threads: &[(&str, &str)]) -> String {
    let parameters =
        "global int* x, global int* y, global atomic_int* f, global atomic_int* g, local atomic_int* l";
    let threads = threads
        .iter()
        .enumerate()
        .map(|(n, (place, body))| format!("P{n}@{place}, dev 0 ({parameters}) {{ {body} }}\n"));
    format!("OPENCL t\n{{}}\n{}exists (x=1)", threads.collect::<String>())
        .replace("MO_", "memory_order_")
        .replace("MS_", "memory_scope_")
}

fn races(test: &Test) -> [bool; 3] {
    MODELS.map(|model| test.race(model).unwrap().is_some())
}

fn values(test: &Test, machine: Machine, name: &str) -> Vec<i32> {
    let all = test.outcomes(machine).unwrap().into_iter().flat_map(|outcome| outcome.values);
    all.filter(|(key, _)| key == name).map(|(_, value)| value).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn the_talks_tests_have_their_verdicts_and_outcomes() {
    let rows: Vec<Vec<_>> = include_str!("../../data/litmus/expected.tsv")
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect())
        .collect();
    let json =
        run(taskfront("litmus --json").args(rows.iter().map(|row| row[0])).current_dir("tests/data/litmus"))
            .json();
    assert_eq!(rows.len(), 16);
    for (row, test) in rows.iter().zip(json["tests"].as_array().unwrap()) {
        let models = &test["models"];
        assert_eq!([&test["file"], &models["drf"], &models["direct"], &models["indirect"]], row[..4]);
        let outcome = |outcome: &Value| {
            let registers =
                outcome.as_object().unwrap().iter().filter(|(name, _)| name.ends_with(['X', 'Y', 'Z']));
            let sorted: BTreeSet<_> =
                registers.map(|(name, value)| format!("{}={value}", &name[2..]).replace("-1", "-")).collect();
            Vec::from_iter(sorted).join(" ")
        };
        let outcomes: BTreeSet<_> = test["outcomes"]["sc"].as_array().unwrap().iter().map(outcome).collect();
        assert_eq!(Vec::from_iter(outcomes).join("; "), row[4], "{}", row[0]);
        assert_eq!([&test["condition_reachable"], &test["outside_sc_for_hrf"]], [false, false], "{}", row[0]);
    }
}

#[test]
fn a_race_is_explained_by_where_its_chain_breaks() {
    let ran = run(&mut taskfront("litmus tests/data/litmus/05-chain-wg-device.litmus"));
    let expected = "  HRF-direct    race
    P0's ordinary write of A on line 12, in work-group 0
    races with P2's ordinary read of A on line 31, in work-group 1:
    the chain changes scope in P1: it acquires at the scope of work-group 0 on line 19, and releases at that of device 0 on line 22
  HRF-indirect  race-free\n";
    assert!(ran.code == Some(0) && ran.stdout.contains(expected), "{}", ran.stdout);

    let fence =
        |order, scope| format!("atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, MO_{order}, MS_{scope});");
    let cause = |before: &str, flag: &str, order: &str, after: &str| {
        let writer = format!("*x = 1; {before} atomic_store_explicit({flag}, 1, MO_{order});");
        let reader = format!("if (atomic_load_explicit({flag}, MO_acquire)) {{ {after} int r = *x; }}");
        let test = Test::parse(&source(&[("wg 0", &writer), ("wg 1", &reader)])).unwrap();
        test.race(Model::Indirect).unwrap().map(|race| race.cause).unwrap_or_default()
    };
    assert_eq!(cause("", "f", "relaxed", ""), "P0's relaxed write of f on line 3 does not release");
    assert_eq!(cause(&fence("release", "device"), "f", "relaxed", ""), "");
    assert!(
        cause(&fence("release", "work_group"), "f", "relaxed", "")
            .contains("at the scope of work-group 0, does not pair with P1's")
    );
    assert!(cause("", "l", "release", "").ends_with("do not both order global memory"));
    let plain = Test::parse(&text_of("01")).unwrap().race(Model::Drf).unwrap().unwrap();
    assert!(plain.cause.starts_with("no release and acquire lead from P"), "{plain}");
}

#[test]
fn scope_inclusion_pairs_a_scope_with_a_wider_one_and_no_more() {
    let with_inclusion = |text: &str| races(&Test::parse(text).unwrap().scope_inclusion(true));
    for (name, expected) in
        [("07", [false, true, true]), ("08", [false; 3]), ("09", [false; 3]), ("05", [false, true, false])]
    {
        assert_eq!(with_inclusion(&text_of(name)), expected, "{name}");
    }
    let json =
        run(&mut taskfront("litmus tests/data/litmus/08-mp-rel-dev-acq-wg.litmus --scope-inclusion --json"))
            .json();
    assert_eq!(json["tests"][0]["models"]["direct"], "race-free");
}

#[test]
fn sub_groups_and_declared_scopes_are_scopes_like_any_other() {
    let passes = |reader| {
        let bodies = [
            "*x = 1; atomic_store_explicit(f, 1, MO_release, MS_sub_group);",
            "while (!atomic_load_explicit(f, MO_acquire, MS_sub_group)) {} *x = 2;",
        ];
        races(&Test::parse(&source(&[("sg 0, wg 0", bodies[0]), (reader, bodies[1])])).unwrap()) == [false; 3]
    };
    assert_eq!(["sg 0, wg 0", "sg 1, wg 0", "sg 0, wg 1", "wg 0"].map(passes), [true, false, false, false]);

    for (name, expected) in [("12", [false, true, false]), ("13", [false; 3])] {
        let text = text_of(name).replace("S12", "front").replace("S23", "back");
        let declared = text.replace("P0@", "scope front = P0, P1;\nscope back = P1, P2;\nP0@");
        assert_eq!(races(&Test::parse(&declared).unwrap()), expected);
    }
}

#[test]
fn hrf_direct_is_not_transitive_even_when_the_middle_thread_overwrites() {
    let test = Test::parse(&text_of("05").replace("X = *A;", "*A = 2;")).unwrap();
    assert_eq!(races(&test), [false, true, false]);
}

#[test]
fn only_the_selective_machine_loses_a_write_that_changes_scope() {
    let (chain, fixed) = (Test::parse(&text_of("05")).unwrap(), Test::parse(&text_of("04")).unwrap());
    assert_eq!(values(&chain, Machine::Selective, "2:Y"), [-1, 0, 1]);
    assert_eq!(values(&chain, Machine::WriteCombining, "2:Y"), [-1, 1]);
    assert_eq!(values(&fixed, Machine::Selective, "2:Y"), [-1, 1]);
}

#[test]
fn the_location_consistency_example_gives_its_listed_values() {
    let test = Test::parse(&text_of("lc")).unwrap();
    let read = |name| values(&test, Machine::LocationConsistency, name);
    assert_eq!(["0:r1", "1:r2", "1:r3"].map(read), [vec![2, 3], vec![1, 2, 3], vec![2, 3]]);
    let json = run(&mut taskfront("litmus tests/data/litmus/lc-example.litmus --machine lc --json")).json();
    let count = |machine| json["tests"][0]["outcomes"][machine].as_array().unwrap().len();
    assert!(json["tests"][0]["condition_reachable"] == false && count("lc") > count("sc"));
}

/// SC-for-HRF itself: each machine is sequentially consistent for the programs that its model finds race-free.
#[test]
fn random_race_free_tests_have_only_sc_outcomes_on_the_machines_that_their_model_allows() {
    let (mut random, mut seen) = (fastrand::Rng::with_seed(4), BTreeSet::new());
    for _ in 0..400 {
        let scopes = [(); 2].map(|()| ["work_group", "device"][random.usize(..2)]);
        let store = |flag, scope| format!("atomic_store_explicit({flag}, 1, MO_seq_cst, MS_{scope});");
        let load = |flag, scope| format!("if (atomic_load_explicit({flag}, MO_seq_cst, MS_{scope}))");
        let mut work = |n: u32| {
            ["*x = N;", "*y = N;", "int rN = *x;", "int rN = *y;", ""][random.usize(..5)]
                .replace('N', &n.to_string())
        };
        let bodies = [
            format!("{} {} {}", work(1), work(2), store("f", scopes[0])),
            format!("{} {{ {} {} {} }}", load("f", scopes[0]), work(3), work(4), store("g", scopes[1])),
            format!("{} {{ {} {} }}", load("g", scopes[1]), work(5), work(6)),
        ];
        let places = [(); 3].map(|()| ["wg 0", "wg 1"][random.usize(..2)]);
        let text = source(&[0, 1, 2].map(|thread| (places[thread], &*bodies[thread])));
        let test = Test::parse(&text).unwrap();
        let [drf, direct, indirect] = races(&test);
        assert!(drf <= indirect && indirect <= direct, "{text}");
        let is_sc = |machine| test.outcomes(machine).unwrap() == test.outcomes(Machine::Sequential).unwrap();
        assert!(direct || is_sc(Machine::Selective), "{text}");
        assert!(indirect || is_sc(Machine::WriteCombining), "{text}");
        assert!(drf || is_sc(Machine::LocationConsistency), "{text}");
        seen.insert([direct, indirect]);
    }
    assert_eq!(seen.len(), 3);
}

#[test]
fn updates_loops_and_barriers_run_as_in_opencl() {
    let lock = "int e = 0; while (!atomic_compare_exchange_strong(f, &e, 1)) { e = 0; } *x = *x + 1; atomic_exchange(f, 0);";
    let test = Test::parse(&source(&[("wg 0", lock), ("wg 1", lock), ("wg 2", lock)])).unwrap();
    assert_eq!((races(&test), values(&test, Machine::Sequential, "x")), ([false; 3], vec![3]));

    let sums = "int i = 0; while (i < 3 && !(i == 7 || 0)) { atomic_fetch_add(f, i * 2 - -1); i++; } if (i != 3) *x = 0; else *x = atomic_load(f) ^ 16;";
    assert_eq!(values(&Test::parse(&source(&[("wg 0", sums)])).unwrap(), Machine::Sequential, "x"), [25]);

    let with_barrier = |memory: &str, skip: &str| {
        let barrier = format!("barrier(CLK_{memory}_MEM_FENCE);");
        Test::parse(&source(&[
            ("wg 0", &format!("*x = 1; {barrier}")),
            ("wg 0", &format!("{skip} {barrier} *x = 2;")),
        ]))
        .unwrap()
    };
    assert_eq!(
        [races(&with_barrier("GLOBAL", "")), races(&with_barrier("LOCAL", ""))],
        [[false; 3], [true; 3]]
    );
    assert!(
        with_barrier("GLOBAL", "if (*y)").notes().unwrap().iter().any(|note| note.text.contains("for ever"))
    );
}

#[test]
fn an_explanation_blames_only_the_end_that_is_wrong() {
    let cause = |threads: &[(&str, &str)]| {
        Test::parse(&source(threads)).unwrap().race(Model::Indirect).unwrap().unwrap().cause
    };
    let fenced = "*x = 1; atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, MO_release, MS_device); atomic_store_explicit(f, 1, MO_relaxed);";
    let unfenced = "if (atomic_load_explicit(f, MO_relaxed)) { int r = *x; }";
    assert_eq!(
        cause(&[("wg 0", fenced), ("wg 1", unfenced)]),
        "P1's relaxed read of f on line 4 does not acquire"
    );
    let hop = "if (atomic_load_explicit(f, MO_relaxed) && atomic_load_explicit(f, MO_acquire)) { atomic_store_explicit(g, 1, MO_relaxed); }";
    let last = "if (atomic_load_explicit(g, MO_acquire)) { int r = *x; }";
    assert_eq!(
        cause(&[("wg 0", fenced), ("wg 1", hop), ("wg 2", last)]),
        "P1's relaxed write of g on line 4 does not release"
    );
}

#[test]
fn what_would_mislead_is_noted_or_refused() {
    let notes = |text: &str| {
        Test::parse(text).unwrap().notes().map(|notes| notes.iter().map(|note| note.text).collect::<String>())
    };
    let endless = source(&[("wg 0", "while (~atomic_load(f)) {} *x = 1;"), ("wg 1", "*x = 2;")]);
    assert!(notes(&endless).unwrap().contains("No execution ends"));
    let mixed = source(&[("wg 0", "*x = 1;")]).replace("{}\n", "{ local int x = 0; }\n");
    assert!(notes(&mixed).unwrap().contains("both `global` and `local`"));
    let barriers =
        source(&[("wg 0", "barrier(CLK_GLOBAL_MEM_FENCE);"), ("wg 0", "barrier(CLK_LOCAL_MEM_FENCE);")]);
    assert!(notes(&barriers).unwrap_err().to_string().contains("names other memories"));
}
