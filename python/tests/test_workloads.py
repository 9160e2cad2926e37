"""The built-in workloads, against scipy and the published counts."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import taskfront


def random_graph(seed, weights):
    random = np.random.default_rng(seed)
    return sparse.random_array(
        (800, 800), density=0.003, rng=random, data_sampler=lambda size: weights(random, size)
    )


WEIGHTS = {
    "whole": lambda random, size: random.integers(0, 50, size),
    "heavy": lambda random, size: random.integers(2**31, 2**32 - 1, size),
    "fractional": lambda random, size: random.random(size),
    "of every scale": lambda random, size: 10 ** random.uniform(-30, 30, size),
}


@pytest.mark.parametrize("weights", WEIGHTS)
def test_distances_have_the_bits_of_scipys(device, weights):
    matrix = random_graph(1, WEIGHTS[weights])
    source = int(np.bincount(matrix.row).argmax())
    for directed, form in [(True, matrix), (False, sparse.csc_matrix(matrix))]:
        found = taskfront.sssp(form, source, directed=directed, device=device)
        assert np.array_equal(found, csgraph.dijkstra(matrix.tocsr(), directed, source))
        assert 400 < np.isfinite(found).sum() < 800


def test_distances_that_outgrow_32_bits_are_resumed(tmp_path):
    matrix = sparse.csr_array([[0, 4e9, 0], [0, 0, 4e9], [0, 0, 0]])
    for option in ["checkpoint", "resume"]:
        assert taskfront.sssp(matrix, **{option: tmp_path / "run.ck"}).tolist() == [0, 4e9, 8e9]


def test_hops_and_components_are_scipys(device):
    matrix = random_graph(2, lambda random, size: -random.random(size)).tocsr()
    assert np.array_equal(
        taskfront.bfs(matrix, 3, device=device), csgraph.dijkstra(abs(matrix), True, 3, unweighted=True)
    )
    (count, labels), expected = (
        taskfront.components(matrix, device=device),
        csgraph.connected_components(matrix),
    )
    assert (count, labels.tolist()) == (expected[0], expected[1].tolist())
    assert taskfront.sssp(sparse.csr_array((1, 1)), device=device).tolist() == [0]


@pytest.mark.parametrize(
    ("matrix", "source", "cause"),
    [
        (sparse.csr_array([[0, 1], [-2, 0]]), 0, r"`matrix`: the weight -2.0 at \[1, 0\] is negative"),
        (sparse.csr_array([[0, np.nan], [0, 0]]), 0, "NaN at"),
        (sparse.csr_array([[0, 1j], [0, 0]]), 0, "complex"),
        (sparse.csr_array((2, 3)), 0, "square"),
        (np.eye(2), 0, "scipy.sparse"),
        (sparse.csr_array((2, 2)), 2, "`source`"),
    ],
)
def test_a_matrix_that_is_no_graph_is_refused(matrix, source, cause):
    with pytest.raises(taskfront.ArgumentError, match=cause):
        taskfront.sssp(matrix, source)


def test_the_command_gives_scipys_distances_by_name(device, command, tmp_path):
    matrix = random_graph(3, WEIGHTS["fractional"])
    names = np.array([f"Stätte {number}, Nord" for number in range(800)])
    arcs = pd.DataFrame({"source": names[matrix.row], "target": names[matrix.col], "weight": matrix.data})
    arcs.to_csv(tmp_path / "g.csv", sep=";", decimal=",", index=False)
    expected = pd.Series(csgraph.dijkstra(matrix.tocsr(), True, matrix.row[0]), names)
    for file in ["d.npy", "d.csv"]:
        command("sssp", "g.csv", "--source", names[matrix.row[0]], "--output", file, "--device", device)
    for table in [
        pd.DataFrame(np.load(tmp_path / "d.npy")),
        pd.read_csv(tmp_path / "d.csv"),
    ]:
        assert len(table) > 700
        assert np.array_equal(table["distance"], expected[table["vertex"]])


@pytest.mark.parametrize(
    "keywords", [{"device": "cpu"}, {"policy": "direct"}, {"device": "hybrid", "threads": 1}]
)
def test_uts_has_its_known_counts(keywords):
    result = taskfront.uts("T1", depth=7, **keywords)
    assert result.value == {"nodes": 63914, "depth": 7, "leaves": 51124}
    assert taskfront.uts(kind="balanced", branching=3, depth=2, **keywords).value["nodes"] == 13
