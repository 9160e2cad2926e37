from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from taskfront._devices import Devices
from taskfront._workloads import Rows

__all__ = ["VERSION", "Buffer", "Program", "adapters", "components", "paths", "uts"]

VERSION: str

@final
class Buffer:
    def numpy(self) -> NDArray[Any]: ...

@final
class Program:
    def __new__(
        cls, name: str, text: str, overrides: dict[str, float], modes: tuple[bool, bool], wanted: Devices
    ) -> Program: ...
    def devices(self) -> tuple[str, str | None]: ...
    def names(self) -> tuple[list[tuple[str, list[str]]], list[str]]: ...
    def run(
        self, task: str, count: int | None, values: dict[str, Any], keywords: dict[str, Any]
    ) -> dict[str, Any]: ...
    def check(
        self,
        task: str,
        count: int | None,
        values: dict[str, Any],
        keywords: dict[str, Any],
        settings: tuple[int, int, str | None],
    ) -> dict[str, Any]: ...
    def buffer(self, name: str, contents: Any) -> Buffer: ...

def adapters() -> list[tuple[str, str, bool]]: ...
def uts(
    name: str | None, changes: dict[str, Any], wanted: Devices, keywords: dict[str, Any]
) -> dict[str, Any]: ...
def paths(
    matrix: Rows, source: int, is_directed: bool, wanted: Devices, keywords: dict[str, Any]
) -> NDArray[np.float64]: ...
def components(matrix: Rows, wanted: Devices, keywords: dict[str, Any]) -> NDArray[np.uint32]: ...
