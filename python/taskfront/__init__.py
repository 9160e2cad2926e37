"""Recursive WGSL programs on GPUs and CPUs, with numpy arrays.

>>> import taskfront
>>> source = '''
... /// @task
... fn fib(n: u32) -> u32 {
...     if n < 2 { return n; }
...     return fib(n - 1) + fib(n - 2);
... }'''
>>> taskfront.compile(source).run("fib", n=30).value
832040
"""

from taskfront import _native
from taskfront._devices import Adapter, adapters
from taskfront._errors import (
    ArgumentError,
    CheckpointError,
    CompileError,
    DeviceError,
    Error,
    TaskError,
    TimedOut,
)
from taskfront._native import Buffer
from taskfront._program import Program, compile
from taskfront._results import Fault, Findings, Result
from taskfront._workloads import bfs, components, sssp, uts

__version__: str = _native.VERSION

__all__ = [
    "Adapter",
    "ArgumentError",
    "Buffer",
    "CheckpointError",
    "CompileError",
    "DeviceError",
    "Error",
    "Fault",
    "Findings",
    "Program",
    "Result",
    "TaskError",
    "TimedOut",
    "adapters",
    "bfs",
    "compile",
    "components",
    "sssp",
    "uts",
]

# Tracebacks and `help` then show each under its public name.
for _name in set(__all__) - {"Buffer"}:
    globals()[_name].__module__ = __name__
