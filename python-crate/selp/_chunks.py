"""The tasks of a formula on Dask's arrays, as a worker runs them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ._devices import CPU
from ._jobs import Job
from ._libraries import is_masked
from ._memory import Site, warn
from ._native import Chunks, Device

Ends: TypeAlias = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Plan:
    token: str
    job: Job = field(compare=False)
    layouts: Sequence[tuple[str, Sequence[int]]] = field(compare=False)
    tables: Sequence[Any] = field(compare=False)
    like: Any = field(compare=False)
    dtypes: Sequence[str] = field(compare=False)
    device: str | None = field(compare=False)

    def on(self, device: Device) -> Chunks:
        return _bound(self, device)


@functools.lru_cache(16)
def _bound(plan: Plan, device: Device) -> Chunks:
    return Chunks(plan.job, device, plan.layouts, Site(()).export(plan.tables))


@dataclass(frozen=True, eq=False)
class History:
    plan: Plan
    states: Sequence[bytes]
    """Those of each round so far, merged."""


def ends_of(grid: Sequence[Ends], block: Sequence[int]) -> Ends:
    return [axis[nth] for axis, nth in zip(grid, block, strict=True)]


def cut(cuts: tuple[slice, ...], chunk: Any) -> Any:
    """A copy, so that the chunk can be freed."""
    return chunk[cuts].copy()


def _assembled(pieces: Any, axis: int = 0) -> Any:
    if not isinstance(pieces, list):
        return np.asanyarray(pieces) if np.isscalar(pieces) else pieces
    parts = [_assembled(own, axis + 1) for own in pieces]
    concatenate = np.ma.concatenate if any(map(is_masked, parts)) else np.concatenate
    return parts[0] if len(parts) == 1 else concatenate(parts, axis)


def _inputs(
    plan: Plan, pieces: Sequence[Any], dtypes: Sequence[str] = ()
) -> tuple[Site, list[object]]:
    arrays = list(map(_assembled, pieces))
    for nth, array in enumerate(arrays):
        if array is not None and nth >= len(arrays) - len(plan.job.masked):
            arrays[nth] = np.ma.getmaskarray(array)
        elif is_masked(array):
            if nth not in plan.job.masked:
                raise TypeError("a chunk has a mask, and its Dask array's `meta` has none")
            arrays[nth] = array.data
    site = Site([own for own in arrays if own is not None] or [plan.like], plan.device, dtypes)
    return site, site.export(arrays)


def reduce(number: int, ends: Ends, history: History, pieces: Sequence[Any]) -> bytes:
    site, inputs = _inputs(history.plan, pieces)
    return history.plan.on(site.device).reduce(number, ends, history.states, inputs)


def merge(history: History, states: Sequence[bytes]) -> bytes:
    return history.plan.on(CPU).merge(len(history.states), states)


def extend(history: History, states: Sequence[bytes]) -> History:
    return History(history.plan, [*history.states, merge(history, states)])


def store(number: int, ends: Ends, history: History, pieces: Sequence[Any]) -> list[Any]:
    plan = history.plan
    group = plan.on(CPU).groups[number - len(history.states)]
    site, inputs = _inputs(plan, pieces, [plan.dtypes[nth] for nth in group] if plan.dtypes else ())
    warn(plan.on(site.device).store(number, ends, history.states, inputs, site.allocate))
    # Another thread, with another stream, may take the results.
    site.device.synchronize()
    return site.finish()


def store_block(
    number: int, grid: Sequence[Ends], history: History, *pieces: Any, block_id: Sequence[int] = ()
) -> list[Any]:
    return store(number, ends_of(grid, block_id), history, pieces)
