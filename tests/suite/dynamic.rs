//! The dynamic API, and a runtime's options.

use taskfront::dynamic::Value;
use taskfront::{Result, RunOptions, Runtime, Source};
use taskfront_kernels::Problem;
use taskfront_kernels::nqueens::Queens;

use crate::support::{compile, executor, on_cpu};

const MARKS: &str = "
    @group(0) @binding(0) var<storage, read_write> marks: array<f32>;
    struct Point { at: vec3f, id: i32 }

    /// @emit
    fn seen(index: u32, id: i32) {}

    /// @range
    fn mark(point: Point, index: u32) -> i32 {
        marks[index] += point.at[index];
        seen(index, point.id);
        return point.id * i32(index);
    }";

fn point(at: Value, id: Value) -> [(&'static str, Value); 1] {
    [("point", Value::Struct(vec![("id".into(), id), ("at".into(), at)]))]
}

#[test]
fn tasks_buffers_and_outputs_go_by_name() -> Result<()> {
    let program = compile(MARKS);
    let interface = program.interface();
    assert!(interface.tasks[0].is_range && interface.variables[0].is_writable);
    assert_eq!([&interface.tasks[0].parameters[0].0, &interface.outputs[0].name], ["point", "seen"]);

    let run = program.call_range("mark", &point([1.5, 2.0, 3.0].into(), (-7).into()), 3);
    let report = run.bind_data("marks", vec![10.0_f32; 3]).wait()?;
    assert!(report.value.iter().eq([0, -7, -14].map(Value::from)));
    assert_eq!(report.buffer::<f32>("marks")?, [11.5, 12.0, 13.0]);
    let last = Value::Struct(vec![("index".into(), 2.into()), ("id".into(), (-7).into())]);
    assert!(report.records("seen")?.iter().any(|record| record == last));

    for (arguments, cause) in [
        (point([1, 2].into(), 0.into()), "`at`: expected 3 elements, not 2"),
        (point([1, 2, 3].into(), 0.5.into()), "`id`: the type `i32` cannot hold 0.5"),
        (point([1, 2, 3].into(), u32::MAX.into()), "cannot hold 4294967295"),
        ([("spot", 1.into())], "there is no `spot`"),
    ] {
        let error = program.call("mark", &arguments).bind_data("marks", [0.0_f32]).wait().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    Ok(())
}

#[test]
fn a_run_on_the_cpu_can_be_awaited() -> Result<()> {
    let queens = Queens::new(8).unwrap();
    let run = on_cpu(queens.source(), 2).task::<[u32; 3], ()>("place")?.run_range([!0xff, 0, 0], 8);
    assert_eq!(pollster::block_on(run.into_future())?.reduction("solutions"), Some(92));
    Ok(())
}

#[test]
fn options_that_a_run_cannot_keep_are_refused() -> Result<()> {
    let options = RunOptions::default().checkpoint("never-written.ck");
    let error = executor(1).invoke(|frame| frame.finish(())).options(&options).wait().unwrap_err();
    assert!(error.to_string().contains("cannot have a checkpoint"), "{error}");

    let program = Runtime::new().compile(Source::new("marks.wgsl", MARKS))?;
    let marks = program.first_gpu()?.gpu().buffer(&[0.0_f32])?;
    let run = program.call("mark", &point([1, 2, 3].into(), 0.into())).bind("marks", &marks);
    let error = run.options(&options).wait().unwrap_err();
    assert!(error.to_string().contains("`marks` is bound to one GPU's resource"), "{error}");
    Ok(())
}
