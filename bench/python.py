"""The Python package beside Numba and scipy, on two threads: `scripts/python run bench/python.py`.

The contestants take turns, every answer is checked, and each ratio is the median of those of the turns.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

import taskfront

ROOT = Path(__file__).parent.parent
THREADS = 2


def contest(title: str, contestants: dict[str, Callable[[], object]], turns: int = 11) -> None:
    """The first contestant is ours. Each runs once before it is timed, so that it is compiled."""
    expected = [np.asarray(run()) for run in contestants.values()][-1]
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(turns):
        for name, run in contestants.items():
            started, answer = time.perf_counter(), run()
            times[name].append(time.perf_counter() - started)
            if not np.array_equal(np.asarray(answer), expected):
                raise SystemExit(f"{title}: {name} has a wrong answer")
    print(title)
    ours = next(iter(times.values()))
    for name, seconds in times.items():
        ratio = median(theirs / own for theirs, own in zip(seconds, ours, strict=True))
        print(f"  {name:24} {1e3 * median(seconds):7.1f} ms  {ratio:5.2f} times ours")


@numba.njit("uint64(uint32, uint32, uint32)")
def queens(down: np.uint32, left: np.uint32, right: np.uint32) -> np.uint64:
    """The arguments are the attacked squares, as in `nqueens.wgsl`."""
    if down == 0xFFFFFFFF:
        return np.uint64(1)
    count, safe = np.uint64(0), np.uint32(~(down | left | right))
    while safe:
        queen = np.uint32(safe & -safe)
        safe = np.uint32(safe ^ queen)
        count += queens(down | queen, (left | queen) << 1, (right | queen) >> 1)
    return count


@numba.njit(parallel=True)
def queens_in_parallel(board: int) -> int:
    """Each trip has one placing of the first two queens. By symmetry, the threads' halves are equal."""
    count, outside = 0, (0xFFFFFFFF << board) & 0xFFFFFFFF
    for pair in numba.prange(board * board):
        first, second = 1 << (pair // board), 1 << (pair % board)
        if not second & (first | first << 1 | first >> 1):
            left, right = (first << 1 | second) << 1, (first >> 1 | second) >> 1
            count += int(queens(np.uint32(outside | first | second), np.uint32(left), np.uint32(right)))
    return count


def grid(side: int, is_whole: bool) -> sparse.csr_array:
    """An undirected grid, with seeded weights from 1 to 255."""
    random, index = np.random.default_rng(1), np.arange(side * side, dtype=np.int32).reshape(side, side)
    sources: NDArray[np.int32] = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    targets: NDArray[np.int32] = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    weights = random.uniform(1, 256, len(sources))
    half = sparse.csr_array(
        (np.floor(weights) if is_whole else weights, (sources, targets)), (side * side,) * 2
    )
    return sparse.csr_array(half + half.T)


def shortest_paths(weights: str) -> None:
    matrix = grid(1000, weights == "whole")
    contest(
        f"sssp on a 1000 × 1000 grid with {weights} weights, from the matrix to the distances",
        {
            "taskfront": lambda: taskfront.sssp(matrix, 0, threads=THREADS),
            "scipy": lambda: csgraph.dijkstra(matrix, indices=[0])[0],
        },
    )


def further_runs() -> None:
    program = taskfront.compile(ROOT / "examples/fib.wgsl", threads=THREADS)
    for title, pause in [("one after another", 0.0), ("after a millisecond's sleep", 1e-3)]:
        seconds = []
        for _ in range(2000):
            if pause:
                time.sleep(pause)
            started = time.perf_counter()
            program.run("fib", n=1)
            seconds.append(time.perf_counter() - started)
        print(f"A further run of one task, {title}: {1e6 * median(seconds):.0f} µs")


def interruption(device: str) -> None:
    sent, waits = [0.0], []

    def interrupt() -> None:
        sent[0] = time.perf_counter()
        os.kill(os.getpid(), signal.SIGINT)

    program = taskfront.compile(ROOT / "examples/fib.wgsl", device="gpu" if device == "gpu" else "cpu")
    program.run("fib", n=20)
    for turn in range(15):
        threading.Timer(0.2 + turn / 300, interrupt).start()
        try:
            program.run("fib", n=80)
        except KeyboardInterrupt:
            waits.append(1e3 * (time.perf_counter() - sent[0]))
    print(f"Ctrl-C on {program.adapter or 'the CPU'}: {median(waits):.0f} ms, and at most {max(waits):.0f}")


def main() -> None:
    numba.set_num_threads(THREADS)
    further_runs()
    program = taskfront.compile(ROOT / "kernels/src/nqueens/nqueens.wgsl", threads=THREADS)
    outside = (0xFFFFFFFF << 14) & 0xFFFFFFFF
    contest(
        "14 queens",
        {
            "taskfront": lambda: program.run_range("place", 14, down=outside, left=0, right=0)["solutions"],
            "Numba with prange": lambda: queens_in_parallel(14),
            "Numba on one thread": lambda: queens(np.uint32(outside), np.uint32(0), np.uint32(0)),
        },
    )
    for weights in ["whole", "fractional"]:
        shortest_paths(weights)
    for device in ["cpu", "gpu"]:
        interruption(device)


if __name__ == "__main__":
    main()
