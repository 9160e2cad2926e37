"""The built-in workloads."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from taskfront import _native
from taskfront._devices import Device, Devices, Policy, choose
from taskfront._errors import ArgumentError, choice, real, text, whole
from taskfront._results import Result

Kind = Literal["binomial", "geometric", "hybrid", "balanced"]
Shape = Literal["linear", "exponential", "cyclic", "fixed"]
Rows = tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float64] | None]

_MOST_VERTICES = 2**28


def _devices(device: Device, policy: Policy | None, keywords: dict[str, Any]) -> Devices:
    if "partial" in keywords:
        raise ArgumentError("`partial`: a built-in workload has no partial result")
    return choose(device, policy, keywords.pop("threads", None), keywords.pop("adapter", None))


def uts(
    tree: str | None = None,
    *,
    kind: Kind | None = None,
    branching: float | None = None,
    seed: int | None = None,
    shape: Shape | None = None,
    depth: int | None = None,
    chance: float | None = None,
    children: int | None = None,
    shift: float | None = None,
    device: Device = "auto",
    policy: Policy | None = None,
    **keywords: Any,
) -> Result:
    """Unbalanced Tree Search. The result's `value` has the tree's `nodes`, `depth` and `leaves`.

    `tree` names a published tree, such as "T1". The keywords from `kind` to `shift` change it, or the default
    tree, as the reference program's -t, -b, -r, -a, -d, -q, -m and -f do. Any others are `threads` and
    `adapter` of `compile`, and the options of `Program.run`.
    """
    changes = {
        "kind": None if kind is None else choice("kind", kind, get_args(Kind)),
        "branching": None if branching is None else real("branching", branching),
        "seed": None if seed is None else whole("seed", seed, -(2**31), 2**31 - 1),
        "shape": None if shape is None else choice("shape", shape, get_args(Shape)),
        "depth": None if depth is None else whole("depth", depth, 0, 2**31 - 1),
        "chance": None if chance is None else real("chance", chance),
        "children": None if children is None else whole("children", children, 0, 2**31 - 1),
        "shift": None if shift is None else real("shift", shift),
    }
    name = None if tree is None else text("tree", tree)
    return Result(**_native.uts(name, changes, _devices(device, policy, keywords), keywords))


def _rows(matrix: Any, is_weighted: bool) -> Rows:
    if not hasattr(matrix, "tocsr"):
        raise ArgumentError(f"`matrix`: expected a scipy.sparse matrix, but got a {type(matrix).__name__}")
    shape = tuple(matrix.shape)
    if len(shape) != 2 or shape[0] != shape[1] or not 1 <= shape[0] <= _MOST_VERTICES or matrix.nnz >= 2**32:
        raise ArgumentError(
            f"`matrix`: a graph's is square, with 1 to {_MOST_VERTICES} rows, but this is {shape}"
        )
    if is_weighted and matrix.dtype.kind not in "biuf":
        raise ArgumentError(f"`matrix`: weights cannot be {matrix.dtype}")
    rows = matrix.tocsr()

    def words(indices: NDArray[Any]) -> NDArray[np.uint32]:
        return np.require(
            indices.view(np.uint32) if indices.dtype == np.int32 else indices, np.uint32, ["C", "A", "E"]
        )

    weights = np.require(rows.data[: rows.nnz], np.float64, ["C", "A", "E"]) if is_weighted else None
    return words(rows.indptr), words(rows.indices[: rows.nnz]), weights


def _paths(
    rows: Rows, source: int, directed: bool, devices: Devices, options: dict[str, Any]
) -> NDArray[np.float64]:
    return _native.paths(rows, whole("source", source, 0, len(rows[0]) - 2), bool(directed), devices, options)


def bfs(
    matrix: Any,
    source: int = 0,
    *,
    directed: bool = True,
    device: Device = "auto",
    policy: Policy | None = None,
    **keywords: Any,
) -> NDArray[np.float64]:
    """The fewest arcs from `source` to each vertex, or infinity where there is no path.

    Each entry that the square `scipy.sparse` matrix stores is an arc from its row to its column, and also
    back unless the graph is `directed`. Other keywords are `threads` and `adapter` of `compile`, and the
    options of `Program.run`.
    """
    return _paths(_rows(matrix, False), source, directed, _devices(device, policy, keywords), keywords)


def sssp(
    matrix: Any,
    source: int = 0,
    *,
    directed: bool = True,
    device: Device = "auto",
    policy: Policy | None = None,
    **keywords: Any,
) -> NDArray[np.float64]:
    """The shortest distance from `source` to each vertex, as `scipy.sparse.csgraph.dijkstra` gives it.

    The matrix's entries are the weights, and none may be negative. The rest is as for `bfs`.
    """
    return _paths(_rows(matrix, True), source, directed, _devices(device, policy, keywords), keywords)


def components(
    matrix: Any, *, device: Device = "auto", policy: Policy | None = None, **keywords: Any
) -> tuple[int, NDArray[np.int32]]:
    """How many weak components there are, and the number of each vertex's.

    They are numbered as `scipy.sparse.csgraph.connected_components` does it. The rest is as for `bfs`.
    """
    least = _native.components(_rows(matrix, False), _devices(device, policy, keywords), keywords)
    counts = np.cumsum(least == np.arange(len(least)), dtype=np.int32)
    return int(counts[-1]), counts[least] - np.int32(1)
