"""The exceptions, and how a run's warnings and printed lines are shown."""

import operator
import sys
import warnings
from collections.abc import Sequence
from typing import Any


class Error(Exception):
    """The base of all of Taskfront's exceptions."""


class CompileError(Error):
    """The WGSL is wrong. `line` is where, counting from 1, unless no one line is at fault."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class ArgumentError(Error, TypeError, ValueError):
    """An argument, a buffer or an option does not fit. The message names it."""


class TaskError(Error):
    """A task has failed at a `line` of the WGSL. `task` is its name, and `arguments` is what it was given."""

    def __init__(self, message: str, line: int = 0, task: str = "", arguments: str = "") -> None:
        super().__init__(message)
        self.line = line
        self.task = task
        self.arguments = arguments


class TimedOut(Error, TimeoutError):
    """The run has passed its `timeout`."""


class CheckpointError(Error):
    """A checkpoint cannot be resumed or written. Its file is as it was."""


class DeviceError(Error):
    """There is no such device, it cannot run the program, or it has failed."""


def whole(name: str, value: Any, least: int, most: int) -> int:
    """`value` as an integer from `least` to `most`."""
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if not least <= number <= most:
        raise ArgumentError(f"`{name}`: expected a whole number from {least} to {most}, but got {value!r}")
    return number


def real(name: str, value: Any) -> float:
    """`value` as a float."""
    if not hasattr(value, "__float__"):
        raise ArgumentError(f"`{name}`: expected a number, but got {value!r}")
    return float(value)


def text(name: str, value: object) -> str:
    """`value`, which must be a string."""
    if not isinstance(value, str):
        raise ArgumentError(f"`{name}`: expected a name, but got {value!r}")
    return value


def choice(name: str, value: object, choices: Sequence[str]) -> int:
    """The place of `value` among the `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"`{name}`: expected one of {', '.join(map(repr, choices))}, but got {value!r}")
    return choices.index(value)


def print_line(line: str) -> None:
    print(line, file=sys.stderr)


def warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=3)
