"""What the native module asks of numpy about the objects that are given for arguments and buffers."""

from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taskfront._errors import ArgumentError


def _is_masked(value: Any) -> bool:
    return isinstance(value, np.ma.MaskedArray) and any(np.ma.getmaskarray(value).tobytes())


def as_plain(value: Any, is_struct: bool) -> Any:
    """`value` with Python's own number or container as its outer layer. An error is the end of a sentence."""
    if _is_masked(value):
        raise ValueError("some elements are masked")
    if hasattr(value, "to_records"):
        raise ValueError("a data frame can fill only a buffer")
    if is_struct and hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype.names and array.ndim == 0:
            return {name: array[name] for name in array.dtype.names}
        return list(array) if array.dtype.names else array.tolist()
    if isinstance(value, Decimal | Fraction) and value == value // 1:
        return int(value)
    return value


def as_array(name: str, value: Any, is_written: bool, is_struct: bool) -> NDArray[Any] | None:
    """`value` as a plain array. It is None if `value` is to be taken apart as an argument is."""
    if _is_masked(value):
        raise ArgumentError(f"`{name}`: some elements are masked; give them values with `filled`")
    if is_written and not isinstance(value, np.ndarray):
        kind = type(value).__name__
        raise ArgumentError(
            f"`{name}`: tasks write to this buffer, so it takes an array or a Buffer, not a {kind}"
        )
    if hasattr(value, "to_records"):
        if not value.columns.is_unique:
            raise ArgumentError(f"`{name}`: two columns have one name")
        return np.asarray(value.to_records(index=False))
    if is_struct and hasattr(value, "to_dict"):
        return None
    if isinstance(value, memoryview) or hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        return np.asarray(value)
    return None


def share_memory(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """Whether two arrays whose extents overlap have a byte in common. If that is slow to tell, they may."""
    try:
        return bool(np.shares_memory(a, b, max_work=100_000))  # type: ignore[arg-type]
    except RuntimeError:
        return True
