//! Ordinary WGSL that naga does not take as it is, and programs that are large in one way or another.

use taskfront::{Error, Result, RunOptions, Source, include_wgsl};
use taskfront_check::{Check, Verdict};

use crate::support::{GPU, compile, on_cpu, variants_that_write};

const RIGHT: [u32; 15] = [56, 21, 29, 16, 53, 8, 16, 21, 7, 30, 12, 7, 23, 12, 4];
const TABLE: [u32; 6] = [10, 0, 5, 6, 7, 8];
const SETTING: [u32; 4] = [10, 20, 30, 40];

#[test]
fn pointers_reach_anywhere_and_a_function_may_end_in_a_loop() -> Result<()> {
    for form in variants_that_write().into_iter().step_by(2) {
        let run =
            GPU.compile_with(include_wgsl!("ordinary.wgsl"), form)?.task::<u32, u32>("t")?.run_range(3, 15);
        assert_eq!(
            run.bind("table", &GPU.buffer(&TABLE)?).bind("setting", &GPU.buffer(&SETTING)?).wait()?.value,
            RIGHT
        );
    }
    let check = Check::new(include_wgsl!("ordinary.wgsl"))?.bind("table", &TABLE).bind("setting", &SETTING);
    let findings = check
        .schedules(2)
        .expect(|run| run.values::<u32>().is_ok_and(|values| values == RIGHT))
        .run_range("t", 3_u32, 15)?;
    assert_eq!(findings.verdict(), Verdict::RaceFree, "{findings}");
    Ok(())
}

#[test]
fn a_function_that_ends_in_an_endless_loop_runs_out_of_fuel() -> Result<()> {
    let endless = compile("/// @task\nfn t(n: u32) -> u32 { loop { if n == 0 { return 1; } } }")
        .task::<u32, u32>("t")?;
    let error = endless.run(1).options(&RunOptions::default().fuel(100)).wait().unwrap_err();
    assert!(matches!(error, Error::OutOfFuel { .. }), "{error}");
    Ok(())
}

/// naga recurses along each of these, further than a test's own stack would allow.
#[test]
fn long_chains_of_operators_constants_and_calls_compile() -> Result<()> {
    let mut wgsl =
        format!("/// @task\nfn t(n: u32) -> u32 {{ return g0(n){} + C0; }}\n", " + n".repeat(5000));
    wgsl.extend((0..3000).map(|number| format!("const C{number} = C{} + 1u;\n", number + 1)));
    wgsl.extend(
        (0..300).map(|number| format!("fn g{number}(n: u32) -> u32 {{ return g{}(n) + 1; }}\n", number + 1)),
    );
    wgsl += "const C3000 = 0u;\nfn g300(n: u32) -> u32 { return 0; }";
    let source = Source::new("long.wgsl", wgsl);
    for program in [on_cpu(source.clone(), 1), GPU.compile(source)?] {
        assert_eq!(program.task::<u32, u32>("t")?.run(2).wait()?.value, 13_300);
    }
    Ok(())
}

#[test]
fn a_buffer_of_bytes_is_padded_to_whole_words() -> Result<()> {
    assert_eq!(GPU.read::<u8>(&GPU.buffer(&[1_u8; 25])?)?, [&[1; 25][..], &[0; 3]].concat());
    assert_eq!(GPU.read::<u16>(&GPU.buffer(&[7_u16])?)?, [7, 0]);
    assert_eq!(GPU.read::<u32>(&GPU.zeroed_buffer(5)?)?, [0, 0]);
    Ok(())
}
