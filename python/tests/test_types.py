"""Every type goes through tasks on each device and comes back the same, as an array and as a file."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import taskfront

STRUCTS = """enable f16;
struct Body { id: u32, place: vec3f, mass: f64 }
struct Nest { flag: i32, bodies: array<Body, 2>, turn: mat2x3f }
struct Span { low: u64, high: u64 }
struct Tail { head: vec4f, rest: array<f32> }
struct Bag { total: u32, items: array<vec3i> }
"""
BODY = np.dtype([("id", "u4"), ("place", "f4", 3), ("mass", "f8")])
NEST = np.dtype([("flag", "i4"), ("bodies", BODY, 2), ("turn", "f4", (2, 3))])
# Each type of element, with numpy's.
ELEMENTS = [
    *[
        (name, np.dtype(f"{name[0]}{int(name[1:]) // 8}"))
        for name in ["u32", "i32", "f32", "u64", "i64", "f64", "f16"]
    ],
    ("vec2u", np.dtype(("u4", 2))),
    ("vec3f", np.dtype(("f4", 3))),
    ("vec3h", np.dtype(("f2", 3))),
    ("vec3<f64>", np.dtype(("f8", 3))),
    ("vec4i", np.dtype(("i4", 4))),
    ("mat3x3f", np.dtype(("f4", (3, 3)))),
    ("array<u32, 5>", np.dtype(("u4", 5))),
    ("Body", BODY),
    ("Nest", NEST),
]
COUNT = 6


def random_array(dtype, seed=0):
    def fill(part):
        if part.dtype.names:
            for name in part.dtype.names:
                fill(part[name])
        elif part.dtype.kind == "f":
            part[...] = random.normal(size=part.shape) * 100
        else:
            limits = np.iinfo(part.dtype)
            part[...] = random.integers(limits.min, limits.max, part.shape, part.dtype, endpoint=True)

    random, array = np.random.default_rng(seed), np.zeros(COUNT, dtype)
    fill(array)
    return array


def source(element):
    return f"""{STRUCTS}
        @group(0) @binding(0) var<storage> given: array<{element}>;
        @group(0) @binding(1) var<storage, read_write> copy: array<{element}>;
        /// @range
        fn reverse(i: u32) {{ copy[i] = given[{COUNT - 1} - i]; }}"""


def layouts(array):
    """Arrays that are equal to `array`, and lie in memory in other ways."""
    spaced = np.zeros((2 * COUNT, *array.shape[1:]), array.dtype)[::-2]
    unaligned = np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1).reshape(array.shape)
    spaced[...] = unaligned[...] = array
    return [
        array.copy(),
        np.array(array, order="F"),
        array.astype(array.dtype.newbyteorder(">")),
        spaced,
        unaligned,
    ]


@pytest.mark.parametrize(("element", "dtype"), ELEMENTS, ids=[name for name, _ in ELEMENTS])
def test_arrays_of_any_layout_go_there_and_back(device, element, dtype):
    program, array = taskfront.compile(source(element), device=device), random_array(dtype)
    for given, copy in zip(layouts(array), layouts(random_array(dtype, 1)), strict=True):
        program.run_range("reverse", COUNT, given=given, copy=copy)
        assert np.array_equal(copy, array[::-1])
    kept = program.buffer("copy", array)
    assert kept.numpy().dtype == array.dtype
    assert np.array_equal(kept.numpy(), array)


@pytest.mark.parametrize(("element", "dtype"), ELEMENTS, ids=[name for name, _ in ELEMENTS])
def test_npy_and_csv_go_there_and_back(device, element, dtype, command, tmp_path):
    (tmp_path / "p.wgsl").write_text(source(element))
    array = random_array(dtype)
    np.save(tmp_path / "a.npy", np.asfortranarray(array.astype(array.dtype.newbyteorder(">"))))
    run = ["run", "p.wgsl", "--count", str(COUNT), "--device", device]
    command(
        *run,
        "--load",
        "given=a.npy",
        "--load",
        "copy=a.npy",
        "--save",
        "copy=b.npy",
        "--save",
        "copy=b.csv",
        "--header",
    )
    saved = np.load(tmp_path / "b.npy")
    assert saved.dtype == array.dtype
    assert np.array_equal(saved, array[::-1])

    # pandas writes the table back with an index, and with its columns in another order.
    frame = pd.read_csv(tmp_path / "b.csv")
    frame = frame[frame.columns[::-1]].rename(columns=lambda name: name.replace("copy", "given"))
    frame.to_csv(tmp_path / "c.csv")
    command(*run, "--load", "given=c.csv", "--load", "copy=b.npy", "--save", "copy=d.npy")
    assert np.array_equal(np.load(tmp_path / "d.npy"), array)
    taskfront.compile(source(element), device=device).run_range("reverse", COUNT, given=frame, copy=saved)
    assert np.array_equal(saved, array)


def held(declared, contents):
    """What a buffer of this type holds once it is given these contents."""
    text = f"{STRUCTS}@group(0) @binding(0) var<storage> b: {declared};\n/// @task\nfn idle() {{}}"
    return taskfront.compile(text, device="cpu").buffer("b", contents).numpy()


def test_floats_are_rounded_once_to_the_nearest():
    halves = np.arange(0x7BFF, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = (halves[1:] + halves[:-1]) / 2
    doubles = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [np.inf, -0.0]])
    for declared, dtype in [("f16", np.float16), ("f32", np.float32)]:
        assert held(f"array<{declared}>", doubles).tobytes() == doubles.astype(dtype).tobytes()
    assert held("array<f32>", np.array([2**60 + 2**36 + 1])) == np.float32(2**60 + 2**37)


def test_other_forms_of_data_fill_a_buffer():
    body = np.array([(7, (1, 2, 3), 0.5)], BODY)
    padded = np.dtype(
        {"names": ["mass", "place", "id"], "formats": ["f8", "3f4", "i1"], "offsets": [24, 4, 0]}
    )
    for contents in [
        [(7, [1, 2, 3], 0.5)],
        [{"mass": 0.5, "place": np.arange(1, 4), "id": 7}],
        list(body),
        np.array([[7, 1, 2, 3, 0.5]]),
        np.array([(0.5, (1, 2, 3), 7)], padded),
        pd.DataFrame({"name": ["a"], "id": 7, "place_x": 1, "place_y": 2, "place_z": 3, "mass": 0.5}),
    ]:
        assert held("array<Body>", contents) == body
    assert held("array<u32>", np.eye(2, dtype=bool)).tolist() == [1, 0, 0, 1]
    assert held("array<u32>", pd.Series([3.0, 4.0])).tolist() == [3, 4]
    assert held("array<u32>", np.broadcast_to(5, (2,))).tolist() == [5, 5]
    assert held("array<vec2f>", np.array([1 + 2j])).tolist() == [[1, 2]]
    assert held("array<vec3f>", np.ones((2, 2, 3))).shape == (4, 3)
    assert held("f32", 2.5) == 2.5
    for span in [pd.Series({"high": 2**53 + 1, "low": 1}), (np.int8(1), Decimal(2**53 + 1))]:
        assert held("Span", span).tolist() == (1, 2**53 + 1)
    bag = held("Bag", {"total": 2, "items": [[1, 2, 3], [4, 5, 6]]})
    assert held("Bag", bag)["items"].tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("declared", "contents", "cause"),
    [
        ("array<u32>", np.array([1, 2.5]), r"`u32` cannot hold 2.5, at \[1\]"),
        ("array<u32>", np.array([[0, 0, 0], [0, 0, -1]]), r"cannot hold -1, at \[1\]\[2\]"),
        ("array<i32>", np.array([np.nan]), "cannot hold NaN"),
        ("array<f32>", np.array([1e39]), "`f32` cannot hold 1e39"),
        ("array<f16>", np.array([0, 65520]), "`f16` cannot hold 65520"),
        ("array<f16>", np.zeros(3), "in pairs"),
        ("array<Body>", np.array([(2**32, [0] * 3, 0)], "i8, 3f4, f8"), "none for `id`"),
        (
            "array<Body>",
            np.array([(0, [0, 0, 1e39], 0)], [("id", "u4"), ("place", "3f8"), ("mass", "f8")]),
            r'at \[0\]\["place"\]\[2\]',
        ),
        ("array<vec3f>", np.zeros((3, 5)), r"has the shape \(3, 5\), but the type needs \(n, 3\)"),
        ("array<vec3f>", np.zeros(6), r"needs \(n, 3\)"),
        ("array<u32, 4>", np.zeros(5), r"needs \(4,\)"),
        ("array<u32>", np.zeros(0), "empty"),
        ("array<u32>", [], "empty"),
        ("Tail", {"head": [0] * 4, "rest": [1, 1]}, "at least 4 elements"),
        ("Tail", np.zeros((), [("head", "4f4"), ("rest", "2f4")]), "at least 4 elements"),
        ("array<vec2f>", [pd.DataFrame([[7, 8]])], "a data frame can fill only a buffer"),
        ("array<f32>", [np.complex64(1j)], "expected a number"),
        ("array<u32>", np.array(["1"]), "has text"),
        ("array<u32>", np.array([1], object), "has Python objects"),
        ("array<u32>", "123", "expected a sequence"),
        ("array<u32>", np.ma.array([1, 2], mask=[0, 1]), "masked"),
        ("array<u32>", np.broadcast_to(0, (2**40,)), "less than 4 GiB"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(declared, contents, cause):
    with pytest.raises(taskfront.ArgumentError, match=f"`b`: .*{cause}"):
        held(declared, contents)


def test_a_pickled_array_is_never_loaded(command, tmp_path):
    (tmp_path / "p.wgsl").write_text(source("u32"))
    np.save(tmp_path / "a.npy", np.array([1, None]), allow_pickle=True)
    assert "pickled" in command("run", "p.wgsl", "--count", "1", "--load", "given=a.npy", "copy=0", code=2)
