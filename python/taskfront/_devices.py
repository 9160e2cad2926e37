"""Choosing devices."""

from typing import Literal, NamedTuple, get_args

from taskfront import _native
from taskfront._errors import ArgumentError, choice, whole

Device = Literal["auto", "cpu", "gpu", "hybrid"]
Policy = Literal["direct", "indirect"]


class Adapter(NamedTuple):
    """A GPU. A software one runs on the CPU, so its speed says nothing about a GPU's."""

    name: str
    driver: str
    software: bool


def adapters() -> list[Adapter]:
    """The machine's GPUs, with the best first. The keyword `adapter` takes a part of one's name."""
    return [Adapter(*fields) for fields in _native.adapters()]


class Devices(NamedTuple):
    """The devices that a caller wants."""

    device: Device
    policy: Policy | None
    threads: int | None
    adapter: str | None


def choose(device: Device, policy: Policy | None, threads: int | None, adapter: str | None) -> Devices:
    """Checks the keywords. One that only a GPU has, or only the CPU, settles what "auto" is."""
    choice("device", device, get_args(Device))
    if policy is not None:
        choice("policy", policy, get_args(Policy))
    if threads is not None:
        threads = whole("threads", threads, 1, 4096)
    for_gpu = "policy" if policy is not None else "adapter" if adapter is not None else None
    if device == "auto" and (for_gpu or threads):
        device = "gpu" if for_gpu else "cpu"
    if device == "cpu" and for_gpu:
        raise ArgumentError(f'`{for_gpu}` is for a GPU, and the device is "cpu"')
    if device == "gpu" and threads:
        raise ArgumentError('`threads` is for the CPU, and the device is "gpu"')
    return Devices(device, policy, threads, None if adapter is None else str(adapter))
