"""What runs and checks give back."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(eq=False)
class Result:
    """What a run has found, and its figures. `result[name]` is a reduction, an output or a best record.

    Attributes:
        value: What the root returned: a number, an array for a vector, a dict for a struct, or None. For a
            range, it is an array with each root's result.
        reductions: The total of each `@sum`, `@min` and `@max`.
        outputs: The records of each `@emit`, in no fixed order. Those with several fields are structured.
        unused_indices: For each output, the indices that have zeros and no record. Devices that share a
            run leave some in an output that returns its indices.
        best: The best record of each `@argmin` and `@argmax`, or None if it has none.
        stopped: Whether a task or a timeout ended the run early, so that all this is of the tasks that ran.
        tasks: How many tasks ran.
        seconds: The time that they took, without compiling or copying.
        tasks_by_thread: The tasks that each of the CPU's threads ran.
        lane_utilization: The share of the first device's lanes that had a task.
        epochs: A GPU's dispatches.
        spilled_tasks: The tasks that a GPU moved to the host for want of room.
        sync_ops: The acquires and releases of a GPU's queues, by scope.
        resumed_tasks: How many of the tasks had run before the checkpoint that was resumed.
        checkpoints: How many checkpoints were written, not counting the first.
        rollbacks: How often a GPU failed, and the run went back to a snapshot.
        profile: Each task's `count`, `seconds` and `lane_utilization`, if the program has a profile.
    """

    value: Any
    reductions: dict[str, int | float]
    outputs: dict[str, NDArray[Any]]
    unused_indices: dict[str, list[int]]
    best: dict[str, Any]
    stopped: bool
    tasks: int
    seconds: float
    tasks_by_thread: list[int] = field(repr=False)
    lane_utilization: float = field(repr=False)
    epochs: int = field(repr=False)
    spilled_tasks: int = field(repr=False)
    sync_ops: dict[str, int] = field(repr=False)
    resumed_tasks: int = field(repr=False)
    checkpoints: int = field(repr=False)
    rollbacks: int = field(repr=False)
    profile: dict[str, dict[str, float]] = field(repr=False)

    def __getitem__(self, name: str) -> Any:
        return {**self.reductions, **self.outputs, **self.best}[name]


@dataclass(frozen=True)
class Fault:
    """One thing that a check has found wrong. A check from its `seed` finds it again in one schedule."""

    verdict: str
    seed: int
    lines: list[str]
    text: str


@dataclass(frozen=True)
class Findings:
    """What a check has found. The `verdict` is "race-free", "race", "stuck" or "wrong-result"."""

    verdict: str
    schedules: int
    faults: list[Fault]

    def __str__(self) -> str:
        return "\n\n".join(
            [*(fault.text for fault in self.faults), f"{self.verdict}, in {self.schedules} schedules"]
        )
