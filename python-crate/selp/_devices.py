"""The CPU's threads, and the GPUs with their streams."""

import functools
import operator
import os

from . import _native
from ._native import Device

HOST = -1
CPU = Device(HOST, None, None)

_threads = 1


def set_num_threads(count: int) -> None:
    """Set the number of threads that all calls on the CPU share. With 1, each caller has one.

    The default is `SELP_NUM_THREADS`, else `OMP_NUM_THREADS`, which Dask's workers set to 1, else
    the number of cores that this process may use. No result depends on it.
    """
    global _threads
    if operator.index(count) < 1:
        raise ValueError(f"selp needs at least one thread, not {count}")
    _native.set_threads(count)
    _threads = count


def get_num_threads() -> int:
    """Return what `set_num_threads` has set, or its default."""
    return _threads


def gpu_names() -> list[str]:
    """Return the names of the NVIDIA GPUs, by index. Without a driver there are none."""
    return _native.gpu_names()


@functools.cache
def own_device(index: int) -> Device:
    """A GPU with a stream of selp's own."""
    return Device(index, None, None)


def index_named(device: str) -> int:
    kind, _, index = str(device).partition(":")
    if device == "cpu":
        return HOST
    if kind in ("gpu", "cuda") and (index or "0").isdecimal():
        return int(index or 0)
    raise ValueError(f"`device` is 'cpu', 'gpu' or such as 'gpu:1', not {device!r}")


def name_of(index: int) -> str:
    return "the CPU" if index == HOST else f"GPU {index}"


def _default_threads() -> int:
    for name in ("SELP_NUM_THREADS", "OMP_NUM_THREADS"):
        if (count := os.environ.get(name, "")).isdecimal() and int(count) > 0:
            return int(count)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


set_num_threads(_default_threads())
