//! The command line, as far as it goes with no GPU.

use crate::support::{run, taskfront, without_adapter};

#[test]
fn each_bad_argument_gets_one_line_that_names_it() {
    for (arguments, cause) in [
        ("uts T9", "unknown tree \"T9\""),
        ("uts -q nan", "-q must be from 0 to 1"),
        ("uts -q 1.5", "-q must be from 0 to 1"),
        ("uts -b inf", "-b must be"),
        ("uts -b -inf", "-b must be"),
        ("uts -f nan", "-f must be"),
        ("uts -b 4x", "'4x' for '-b"),
        ("uts -d 7.9", "'7.9' for '-d"),
        ("uts -t 4", "'4' for '-t"),
        ("uts -r 4294967296", "for '-r"),
        ("uts -g 100001", "-g must be at most"),
        ("uts -m", "'-m"),
        ("uts T1 --workgroups 0", "--workgroups"),
        ("uts T1 --workgroups -1", "--workgroups"),
        ("uts T1 --policy sideways", "direct, indirect"),
        ("uts T1 --polcy direct", "similar argument exists: '--policy'"),
        ("uts T1 --queue-memory lots", "--queue-memory"),
        ("uts T1 --memory-limit 0", "--memory-limit"),
        ("uts T1 --timeout soon", "--timeout"),
        ("uts T1 T2", "'T2'"),
        ("uts --threads 0", "--threads"),
        ("uts --hash md5", "the paths are avx512"),
        ("fib 90", "at most 89"),
        ("fib -1", "'-1'"),
        ("nqueens 0", "from 1 to 27"),
        ("sort 0", "from 1 to 16777216"),
        ("check fib 40", "too large to check"),
        ("run", "FILE.wgsl"),
        ("check", "FILE.wgsl"),
        ("relay 0", "'0'"),
        ("run examples/fib.wgsl --print-shader --device cpu", "is for a GPU"),
        ("compare uts T1 T7", "unknown tree"),
        ("compare uts T1 --runs 0", "--runs"),
        ("compare uts T1 --svg /no/such/folder/a.svg", "--svg"),
        ("frobnicate", "'frobnicate'"),
    ] {
        run(&mut taskfront(arguments)).assert_failed(2, cause);
    }
}

#[test]
fn with_no_adapter_auto_runs_on_the_cpu_and_says_why() {
    let ran = run(&mut without_adapter("uts --json"));
    assert_eq!((ran.counts().nodes, &ran.json()["device"]), (1732, &"cpu".into()));
    assert!(ran.stderr.starts_with("note: running on the CPU: no GPU adapter found"), "{}", ran.stderr);
    assert_eq!(run(&mut without_adapter("devices --json")).json()["adapters"], serde_json::json!([]));
}

#[test]
fn with_no_adapter_what_needs_one_fails() {
    for arguments in
        ["uts --device gpu", "uts --policy direct", "relay", "selftest", "compare uts --sync scoped"]
    {
        run(&mut without_adapter(arguments)).assert_failed(1, "no GPU adapter found");
    }
}

#[test]
fn the_reference_programs_lines_are_kept() {
    let ran = run(&mut taskfront("uts t1 -d 7 --device serial -c 20 -T 4"));
    assert!(
        ran.stdout
            .contains("\nTree size = 63914, tree depth = 7, num leaves = 51124 (79.99%)\nWallclock time = ")
    );
    assert!(
        ran.stderr.contains("-c is ignored") && ran.stderr.contains("--threads is ignored"),
        "{}",
        ran.stderr
    );

    let line = run(&mut taskfront("uts T1 -d 7 --device serial -v 0")).stdout;
    assert!(line.starts_with("   1 ") && line.ends_with(" 0 1 4.00 19 7 3 0.234375   4\n"), "{line}");
    assert_eq!(line.split_whitespace().nth(2), Some("63914"));
}

#[test]
fn an_endless_serial_search_stops_at_its_limits() {
    let endless = "uts -t 0 -b 100 -q 0.9 -m 8 --device serial";
    run(&mut taskfront(&format!("{endless} --memory-limit 4MiB")))
        .assert_failed(1, "memory limit of 4.0 MiB");
    run(&mut taskfront(&format!("{endless} --timeout 20ms --json"))).assert_failed(3, "--timeout of 20ms");
}

#[test]
fn bash_completes_commands_and_options() {
    let script = run(&mut taskfront("completions bash")).stdout;
    for (line, completion) in
        [("taskfront nq", "nqueens"), ("taskfront uts --checkpoint-e", "--checkpoint-every")]
    {
        let words: Vec<_> = line.split(' ').collect();
        let (last, ask) = (words.len() - 1, "echo ${COMPREPLY[*]}");
        let call = format!(
            "COMP_WORDS=({line}) COMP_CWORD={last}; _taskfront taskfront {} {}",
            words[last],
            words[last - 1]
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("{script}\n{call}; {ask}")).unwrap();
        assert_eq!(run(std::process::Command::new("bash").arg(file.path())).stdout.trim(), completion);
    }
}
