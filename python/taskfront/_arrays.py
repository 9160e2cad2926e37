"""What the native module asks of numpy about the objects that are given for buffers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from taskfront._errors import ArgumentError


def as_array(name: str, value: Any, is_written: bool) -> NDArray[Any] | None:
    """`value` as a plain array. It is None if `value` is made of Python's own numbers and containers."""
    if (
        isinstance(value, np.ma.MaskedArray)
        and np.frombuffer(np.ma.getmaskarray(value).tobytes(), "u1").any()
    ):
        raise ArgumentError(f"`{name}`: some elements are masked; give them values with `filled`")
    if is_written and not isinstance(value, np.ndarray):
        kind = type(value).__name__
        raise ArgumentError(
            f"`{name}`: tasks write to this buffer, so it takes an array or a Buffer, not a {kind}"
        )
    if hasattr(value, "to_records"):
        return np.asarray(value.to_records(index=False))
    if isinstance(value, memoryview) or hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        return np.asarray(value)
    return None


def share_memory(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """Whether two arrays whose extents overlap have a byte in common. If that is slow to tell, they may."""
    try:
        return bool(np.shares_memory(a, b, max_work=100_000))  # type: ignore[arg-type]
    except RuntimeError:
        return True
