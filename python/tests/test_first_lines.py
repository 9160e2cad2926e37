"""The first lines of the manual. This also runs as a script, where only the package is installed."""

import numpy as np

import taskfront

SOURCE = """
/// @task
fn fib(n: u32) -> u32 {
    if n < 2 { return n; }
    return fib(n - 1) + fib(n - 2);
}"""
FLIP = """
@group(0) @binding(0) var<storage, read_write> p: array<vec3f>;
/// @range
fn flip(i: u32) { p[i] = -p[i].zyx; }"""


def test_first_lines():
    assert taskfront.compile(SOURCE).run("fib", n=30).value == 832040
    points = np.arange(15, dtype=np.float32).reshape(5, 3)
    expected = -points[:, ::-1]
    taskfront.compile(FLIP, device="gpu", policy="direct").run_range("flip", 5, p=points)
    assert np.array_equal(points, expected)


if __name__ == "__main__":
    test_first_lines()
    print(f"taskfront {taskfront.__version__} runs from {taskfront.__file__}")
