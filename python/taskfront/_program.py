"""Compiling a program, and running it."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from taskfront._devices import Device, Devices, Policy, choose
from taskfront._errors import ArgumentError, CompileError, choice, real, text, whole
from taskfront._native import Buffer
from taskfront._native import Program as _NativeProgram
from taskfront._results import Fault, Findings, Result

_MOST_ROOTS = 2**32 - 1


def _by_name(values: Mapping[str, Any] | None) -> dict[str, Any]:
    if values is not None and not isinstance(values, Mapping):
        raise ArgumentError(
            f"arguments and buffers go by name, as in `n=3`, but got a {type(values).__name__}"
        )
    return dict(values or ())


class Program:
    """A program that `compile` has made. Any number of threads can run it at once.

    It can be pickled, and is then compiled again where it is first used.
    """

    def __init__(
        self, name: str, source: str, overrides: dict[str, float], modes: tuple[bool, bool], devices: Devices
    ) -> None:
        self._recipe = (name, source, overrides, modes, devices)

    # Loading a pickle must not fail, since a pool of processes would then wait for its task for ever.
    @cached_property
    def _native(self) -> _NativeProgram:
        return _NativeProgram(*self._recipe)

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, self._recipe

    def __repr__(self) -> str:
        return f"<taskfront.Program {self._recipe[0]!r} with the tasks {', '.join(self.tasks)}>"

    @property
    def device(self) -> str:
        """Where it runs: "cpu", "gpu" or "hybrid"."""
        return self._native.devices()[0]

    @property
    def adapter(self) -> str | None:
        """The name of its GPU, if it has one."""
        return self._native.devices()[1]

    @property
    def tasks(self) -> dict[str, list[str]]:
        """The names of each task's arguments."""
        return dict(self._native.names()[0])

    @property
    def buffers(self) -> list[str]:
        """The names of the buffers, which every run needs."""
        return self._native.names()[1]

    def run(self, task: str, values: Mapping[str, Any] | None = None, /, **keywords: Any) -> Result:
        """Runs one `task` and all that follows from it.

        Its arguments and the program's buffers go by name, as keywords or in `values`. A buffer takes an
        array or a `Buffer`, and tasks write to that in place. One that they only read also takes a data
        frame, or plain numbers, lists and dicts. Any other keyword is one of these options.

        Keyword Args:
            timeout: The seconds after which the run raises `TimedOut`.
            partial: Whether a timeout gives the results so far, with `stopped` set.
            memory_limit: The most bytes for pending tasks and records. The default is 1 GiB.
            fuel: The most loop trips of one task. The default is 131,072.
            bounds: The first bound of each `@argmin` or `@argmax`, by name.
            checkpoint: A file that keeps the run's state, so that it can be resumed.
            checkpoint_every: The seconds between checkpoints. The default is 60.
            resume: A checkpoint to go on from. The arguments and buffers must be those that it started with.
            trace: A file for a timeline of the run, which Perfetto opens.
        """
        return Result(**self._native.run(text("task", task), None, _by_name(values), keywords))

    def run_range(
        self, task: str, count: int, values: Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> Result:
        """Runs a `@range` task for each index below `count`. The rest is as for `run`."""
        count = whole("count", count, 0, _MOST_ROOTS)
        return Result(**self._native.run(text("task", task), count, _by_name(values), keywords))

    def buffer(self, name: str, contents: Any) -> Buffer:
        """A copy of `contents` on the program's device, with the type of its buffer of this `name`."""
        return self._native.buffer(text("name", name), contents)

    def check(
        self,
        task: str,
        count: int | None = None,
        values: Mapping[str, Any] | None = None,
        /,
        *,
        schedules: int = 24,
        first_seed: int = 0,
        model: Policy | None = None,
        **keywords: Any,
    ) -> Findings:
        """Looks for races in a small run, which has a `count` of roots if the task is a range.

        It interprets the GPU's scheduler under the program's policy, so it needs no GPU. It changes no array.
        Of the options of `run`, it takes `timeout`, `memory_limit`, `fuel` and `bounds`.

        Args:
            schedules: How many runs to make, each with its own order of the lanes.
            first_seed: The seed of the first of those.
            model: The HRF model that decides what is a race. The default is the policy's own.
        """
        if count is not None:
            count = whole("count", count, 0, _MOST_ROOTS)
        if model is not None:
            choice("model", model, get_args(Policy))
        settings = (
            whole("schedules", schedules, 1, 2**32 - 1),
            whole("first_seed", first_seed, 0, 2**63),
            model,
        )
        found = self._native.check(text("task", task), count, _by_name(values), keywords, settings)
        return Findings(found["verdict"], found["schedules"], [Fault(*fault) for fault in found["faults"]])


def compile(
    source: str | os.PathLike[str],
    *,
    device: Device = "auto",
    policy: Policy | None = None,
    threads: int | None = None,
    adapter: str | None = None,
    overrides: Mapping[str, float] | None = None,
    checked: bool = False,
    profile: bool = False,
) -> Program:
    """Compiles a WGSL program.

    Args:
        source: The program's text, or the path of its file.
        device: "auto" takes a hardware GPU that can run the program, and otherwise the CPU. "gpu" takes a
            software adapter if there is no other. "hybrid" shares each run between a GPU and the CPU.
        policy: The scopes at which a GPU's queues synchronise. The default is "indirect".
        threads: How many threads the CPU uses. The default is one for each core.
        adapter: A part of the GPU's name, as `adapters` gives it.
        overrides: The value of each of the program's `override` constants.
        checked: Whether a task fails at an index that is out of range, or at a division by zero. Only the
            CPU runs such a program.
        profile: Whether each `Result` has a `profile`. That slows the run.
    """
    name = "<source>"
    if isinstance(source, os.PathLike) or (
        isinstance(source, str) and source.endswith(".wgsl") and "{" not in source
    ):
        name = os.fspath(source)
        try:
            source = Path(name).read_text(encoding="utf-8")
        except UnicodeDecodeError as error:
            raise CompileError(f"{name} is not UTF-8 text") from error
    if not isinstance(source, str):
        raise ArgumentError(f"`source`: expected text or a path, but got a {type(source).__name__}")
    if checked and device == "auto":
        device = "cpu"
    numbers = {text("overrides", key): real(key, value) for key, value in (overrides or {}).items()}
    program = Program(
        name, source, numbers, (bool(checked), bool(profile)), choose(device, policy, threads, adapter)
    )
    _ = program._native
    return program
