"""Arguments, results, options and errors."""

import doctest
import json
import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import taskfront

ROOT = Path(__file__).parents[2]
SEARCH = """
override SCALE: i32;
struct Pair { even: bool, place: vec2f }
/// @sum
fn total(n: i32) {}
/// @max
fn top(x: f32) {}
/// @emit
fn seen(i: u32, even: bool, place: vec3f) {}
/// @emit
fn never(i: u32) {}
/// @argmin
fn nearest(gap: u32, i: u32) {}
/// @range
fn visit(aim: i32, i: u32) -> Pair {
    total(-SCALE * i32(i)); top(f32(i) / 2); nearest(u32(abs(aim - i32(i))), i);
    seen(i, i % 2 == 0, vec3f(f32(i)));
    return Pair(i % 2 == 0, vec2f(f32(i), 1));
}
/// @task
fn echo(pair: Pair, timeout: u64) -> Pair {
    print(timeout);
    assert(timeout != 13);
    return pair;
}"""
ADD = """
@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> b: array<u32>;
/// @range
fn add(i: u32) { b[i] += a[i]; }
/// @range
fn race(i: u32) { b[0] += a[i]; }
/// @task
fn spoil() { b[0] = 99; assert(a[0] == 0); }"""
TREE = """
@group(0) @binding(0) var<storage, read_write> leaves: array<atomic<u32>>;
/// @range
fn split(depth: u32, i: u32) {
    if depth == 0 { atomicAdd(&leaves[i], 1); } else { spawn_split(depth - 1, 2); }
}"""


def test_a_result_has_values_reductions_records_and_figures(device):
    result = taskfront.compile(SEARCH, device=device, overrides={"SCALE": 2}).run_range("visit", 5, aim=3)
    assert result.value["even"].tolist() == [True, False, True, False, True]
    assert result.value["place"][3].tolist() == [3, 1]
    assert result.reductions == {"total": -20, "top": 2.0}
    seen = np.sort(result["seen"], order="i")
    assert seen.dtype == np.dtype([("i", "u4"), ("even", "?"), ("place", "f4", 3)])
    assert seen["place"][:, 2].tolist() == [0, 1, 2, 3, 4]
    assert (result["never"].shape, result.best) == ((0,), {"nearest": {"gap": 0, "i": 3}})
    assert (result.tasks, result.stopped) == (5, False)
    assert (result.epochs > 0, sum(result.tasks_by_thread)) == ((True, 0) if device == "gpu" else (False, 5))
    assert pickle.loads(pickle.dumps(result)).reductions == result.reductions


def test_arguments_go_by_name_and_tasks_print_and_fail_with_their_line(device, capsys):
    program = taskfront.compile(SEARCH, device=device, overrides={"SCALE": 1})
    for pair in [{"place": np.array([1, 2]), "even": np.True_}, (True, (1.0, np.float32(2)))]:
        value = program.run("echo", pair=pair, timeout=2**64 - 1).value
        assert (value["even"], value["place"].tolist()) == (True, [1, 2])
    assert str(2**64 - 1) in capsys.readouterr().err
    with pytest.raises(taskfront.TaskError, match="an assertion failed") as failure:
        program.run("echo", {"timeout": 13}, pair=(False, (0, 0)), timeout=60)
    error = pickle.loads(pickle.dumps(failure.value))
    assert (error.line, error.task, "timeout = 13" in error.arguments) == (23, "echo", True)
    assert program.run_range("visit", 5, aim=3, bounds={"nearest": 0}).best == {"nearest": None}


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"aim": "3"}, "`aim`: expected a number"),
        ({"aim": 2.5}, "`aim`: the type `i32` cannot hold 2.5"),
        ({"aim": 2**200}, "`aim`: the type `i32` cannot hold"),
        ({}, "`aim` is missing"),
        ({"aim": 1, "amy": 1}, "`amy` is not an argument, a buffer or an option; `visit` takes `aim`"),
        ({"aim": 1, "device": "gpu"}, "Give it to `compile`"),
        ({"aim": 1, "timeout": -1}, "`timeout`"),
        ({"aim": 1, "fuel": 1.5}, "`fuel`"),
        ({"aim": 1, "trace": "/no/such/folder/t.json"}, "`trace`"),
    ],
)
def test_a_wrong_keyword_is_named(keywords, cause):
    with pytest.raises(taskfront.ArgumentError, match=cause):
        taskfront.compile(SEARCH, device="cpu", overrides={"SCALE": 1}).run_range("visit", 1, **keywords)


def test_what_cannot_be_compiled_says_why(tmp_path):
    (tmp_path / "p.wgsl").write_text("/// @task\nfn f() {\n    let a = b;\n}")
    with pytest.raises(taskfront.CompileError, match=r"p\.wgsl:3") as failure:
        taskfront.compile(tmp_path / "p.wgsl")
    assert failure.value.line == 3
    for keywords in [
        {"device": "tpu"},
        {"policy": "both"},
        {"threads": 0},
        {"device": "cpu", "policy": "direct"},
    ]:
        with pytest.raises(taskfront.ArgumentError, match=f"`{list(keywords)[-1]}`"):
            taskfront.compile(ADD, **keywords)
    with pytest.raises(taskfront.DeviceError, match="no adapter matches"):
        taskfront.compile(ADD, adapter="no such name")
    assert (
        taskfront.compile(ADD, adapter=taskfront.adapters()[0].name).adapter == taskfront.adapters()[0].name
    )


def test_a_written_array_must_be_writable_of_its_type_and_its_own(device):
    program, words = taskfront.compile(ADD, device=device), np.ones((4, 2), np.uint32)
    frozen = words[:, 0].copy()
    frozen.flags.writeable = False
    for a, b, cause in [
        (frozen, frozen, "`a` and `b` share memory, and tasks write to `b`"),
        (words[1:], words[:2], "share memory"),
        (words, frozen, "`b`: .* read-only"),
        (words, np.ones(4), "`b`: .* float64 where it needs uint32"),
        (words, [1, 2, 3, 4], "`b`: .* not a list"),
        (words, np.lib.stride_tricks.as_strided(words.copy(), (4,), (0,)), "`b`: .* overlap"),
    ]:
        with pytest.raises(taskfront.ArgumentError, match=cause):
            program.run_range("add", 4, a=a, b=b)
    program.run_range("add", 4, a=words[:, 0], b=words[:, 1])
    assert words.tolist() == [[1, 2]] * 4


def test_a_matching_array_is_not_copied_on_the_cpu():
    """A copy goes back only when a run succeeds, so a failed run's write shows which it was."""
    program, words = taskfront.compile(ADD, device="cpu"), np.zeros(4, np.uint32)
    for b, first in [(words[::2], 0), (words, 99)]:
        with pytest.raises(taskfront.TaskError):
            program.run("spoil", a=[1], b=b)
        assert words[0] == first


def test_a_buffer_stays_on_its_device_between_runs(device):
    program = taskfront.compile(ADD, device=device)
    a, b = program.buffer("a", [1, 2, 3]), program.buffer("b", np.zeros(3))
    for each in [program, program, taskfront.compile(ADD, device=device)]:
        each.run_range("add", 3, a=a, b=b)
    assert b.numpy().tolist() == [3, 6, 9]
    with pytest.raises(taskfront.ArgumentError, match="share memory"):
        program.run_range("add", 3, a=b, b=b)
    with pytest.raises(taskfront.ArgumentError, match="`a`: this Buffer was made for another type"):
        taskfront.compile(ADD.replace("array<u32>", "array<u32, 3>"), device=device).run_range(
            "add", 3, a=a, b=b
        )
    if device == "gpu":
        with pytest.raises(taskfront.ArgumentError, match="`a`: this Buffer is on another device"):
            taskfront.compile(ADD, device="cpu").run_range("add", 3, a=a, b=b)


def test_a_run_times_out_and_is_resumed_on_another_device(tmp_path):
    program, leaves, file = taskfront.compile(TREE, threads=1), np.zeros(2, np.uint32), tmp_path / "run.ck"
    with pytest.raises(TimeoutError):
        program.run_range("split", 2, depth=20, leaves=leaves, timeout=0, checkpoint=file)
    with pytest.raises(taskfront.CheckpointError):
        program.run_range("split", 2, depth=19, leaves=leaves, resume=file)
    result = taskfront.compile(TREE, device="gpu").run_range("split", 2, depth=20, leaves=leaves, resume=file)
    assert (leaves.tolist(), result.tasks) == ([2**20] * 2, 2**22 - 2)
    assert program.run_range("split", 2, depth=60, leaves=leaves, timeout=0.05, partial=True).stopped
    with pytest.raises(taskfront.TaskError, match="memory_limit"):
        program.run_range("split", 2, depth=10**9, leaves=leaves, memory_limit=1 << 20)


def test_an_interrupted_run_leaves_its_buffers_as_they_must_be_to_resume_it(tmp_path):
    program, file = taskfront.compile(TREE, threads=1), tmp_path / "run.ck"
    leaves = program.buffer("leaves", [0, 0])
    for keywords in [{"timeout": 0.02}, {"resume": file}]:
        program.run_range("split", 2, depth=23, leaves=leaves, checkpoint=file, partial=True, **keywords)
    assert leaves.numpy().tolist() == [2**23] * 2


def test_a_run_has_a_trace_a_profile_and_checked_indices(tmp_path):
    program, b = taskfront.compile(ADD, checked=True, profile=True), np.zeros(3, np.uint32)
    result = program.run_range("add", 3, a=[1, 2, 3], b=b, trace=tmp_path / "t.json")
    assert result.profile["add"]["count"] == 3
    assert len(json.loads((tmp_path / "t.json").read_text())["traceEvents"]) > 1
    with pytest.raises(taskfront.TaskError, match="the index 3 is out of range"):
        program.run_range("add", 4, a=[1, 2, 3], b=b)


def test_the_checker_finds_a_race_and_passes_the_rest():
    program, buffers = taskfront.compile(ADD), {"a": [1, 2, 3], "b": np.zeros(3, np.uint32)}
    assert program.check("add", 3, schedules=3, **buffers).verdict == "race-free"
    findings = program.check("race", 3, schedules=3, **buffers)
    assert (findings.verdict, findings.faults[0].lines) == ("race", ["<source>:7"] * 2)
    assert not buffers["b"].any()


def test_the_manual_and_the_example_run(tmp_path, monkeypatch):
    assert doctest.testmod(taskfront).failed == 0
    monkeypatch.chdir(tmp_path)
    (tmp_path / "change.wgsl").write_text((ROOT / "tests/suite/gpu/guide/change.wgsl").read_text())
    pages = "".join((ROOT / "docs" / name).read_text() for name in ["tutorial.md", "python.md"])
    blocks = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
    assert len(blocks) > 2
    exec("\n".join(blocks), {})
    runpy.run_path(str(ROOT / "examples/adaptive_mesh.py"), run_name="__main__")
    assert (tmp_path / "adaptive_mesh.png").read_bytes().startswith(b"\x89PNG")
