"""Dask's arrays: a formula's passes as a graph of tasks.

In each round, every chunk gives states, and a tree merges them into the round's history. The last
passes store the outputs. The tasks themselves are in `_chunks`.
"""

import bisect
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.base import tokenize
from dask.core import istask
from dask.delayed import Delayed
from dask.graph_manipulation import bind
from dask.highlevelgraph import HighLevelGraph

from . import _chunks, _native
from ._chunks import Ends, Plan
from ._devices import CPU
from ._jobs import Job, Request, Text
from ._libraries import dtype_name, is_masked
from ._memory import Site, warn

_MERGED_AT_ONCE = 8
_LEAST_RECHUNKED_BYTES = 16 << 20

Reading = Sequence[int | None]


def _joined(array: Any, reading: Reading, name: str) -> Any:
    """The array with one chunk along each axis that is read anywhere."""
    whole = [
        axis for axis, along in enumerate(reading) if along is None and array.numblocks[axis] > 1
    ]
    if not whole:
        return array
    others = [
        axis for axis, along in enumerate(reading) if along is not None and array.shape[axis] > 1
    ]
    if not others:
        raise ValueError(
            f"each chunk would need all of {name}, as with `at`, a step, a reversal or `x + x.T`: pass that view as an input of its own, or `rechunk(-1)` it"
        )
    limit = max(math.prod(array.chunksize) * array.itemsize, _LEAST_RECHUNKED_BYTES)
    return array.rechunk(
        dict.fromkeys(whole, -1) | dict.fromkeys(others, "auto"),
        block_size_limit=limit,
        method="tasks",
    )


def _edges(chunks: Sequence[int]) -> list[int]:
    return [0, *itertools.accumulate(chunks)]


def _grid(shape: Sequence[int], arrays: Sequence[Any], reading: Sequence[Reading]) -> list[Ends]:
    """The ranges of each axis of a pass: those of the array that has the most chunks along it."""
    grid: list[Ends] = []
    for axis, length in enumerate(shape):
        followers = [
            own.chunks[nth]
            for own, axes in zip(arrays, reading, strict=True)
            for nth, along in enumerate(axes)
            if along == axis
        ]
        inner = {edge for edge in _edges(max(followers, key=len, default=())) if 0 < edge < length}
        grid.append(list(itertools.pairwise([0, *sorted(inner), length])))
    return grid


def _segments(edges: Sequence[int], start: int, end: int) -> Iterator[tuple[int, slice]]:
    """The chunks, and the parts of them, that make up a range of an axis which may wrap."""
    if start == end:
        yield 0, slice(0, 0)
    while start < end:
        first = start % edges[-1]
        nth = bisect.bisect_right(edges, first) - 1
        length = min(end - start, edges[nth + 1] - first)
        whole = length == edges[nth + 1] - edges[nth]
        yield nth, slice(None) if whole else slice(first - edges[nth], first - edges[nth] + length)
        start += length


def _broadcast_box(shape: Sequence[int], ends: Ends) -> Ends:
    """The part of an array of this shape that broadcasts to a box."""
    own = ends[len(ends) - len(shape) :]
    return [(0, 1) if length == 1 else part for length, part in zip(shape, own, strict=True)]


class _Pass:
    """The tasks of one pass."""

    def __init__(self, plan: Plan, number: int, arrays: Sequence[Any], history: Delayed) -> None:
        self.plan, self.number, self.history = plan, number, history
        self.chunks = plan.on(CPU)
        reading = self.chunks.reading(number)
        recipe = plan.job.formula.recipe
        names = [f"`{name}`" for name in recipe.inputs] if isinstance(recipe, Text) else []
        self.arrays = list(
            map(_joined, arrays, reading, itertools.chain(names, itertools.repeat("an argument")))
        )
        self.edges = [list(map(_edges, own.chunks)) for own in self.arrays]
        self.grid = _grid(self.chunks.shapes()[number], self.arrays, reading)
        self.name = f"selp-pass{number}-{plan.token}"
        self.tasks: dict[Any, Any] = {}
        self.read: set[int] = set()

    def _pieces(self, nth: int, held: Ends) -> Any:
        """Nested lists of the keys that make up a box. A halo is cut where its chunk lies."""
        self.read.add(nth)
        segments = [
            list(_segments(edges, *ends)) for edges, ends in zip(self.edges[nth], held, strict=True)
        ]

        def nested(chosen: Sequence[tuple[int, slice]]) -> Any:
            if len(chosen) < len(segments):
                return [nested([*chosen, own]) for own in segments[len(chosen)]]
            key, cuts = (
                (self.arrays[nth].name, *(own for own, _ in chosen)),
                tuple(cut for _, cut in chosen),
            )
            if all(cut == slice(None) for cut in cuts):
                return key
            halo = (f"selp-halo{self.number}-{self.plan.token}", len(self.tasks))
            self.tasks[halo] = (partial(_chunks.cut, cuts), key)
            return halo

        return nested([])

    def _blocks(self) -> Iterator[tuple[tuple[int, ...], Ends]]:
        for block in itertools.product(*(range(len(axis)) for axis in self.grid)):
            yield block, _chunks.ends_of(self.grid, block)

    def _blockwise_operands(self, chunks: tuple[tuple[int, ...], ...]) -> list[Any] | None:
        """The arrays, with None for each unread one, if every chunk reads just its own of each."""
        _, first = next(self._blocks())
        operands = [
            None if held is None else array
            for array, held in zip(self.arrays, self.chunks.held(self.number, first), strict=True)
        ]
        read = [array for array in operands if array is not None]
        if not chunks or not any(array.chunks == chunks for array in read):
            return None
        for array in read:
            axes = zip(reversed(array.chunks), reversed(chunks), strict=False)
            if array.ndim > len(chunks) or any(own not in (all_, (1,)) for own, all_ in axes):
                return None
        for _, ends in self._blocks():
            for array, held in zip(operands, self.chunks.held(self.number, ends), strict=True):
                if held != (None if array is None else _broadcast_box(array.shape, ends)):
                    return None
        return operands

    def add_chunks(self, work: Any) -> list[Any]:
        keys = []
        for block, ends in self._blocks():
            pieces = [
                None if held is None else self._pieces(nth, held)
                for nth, held in enumerate(self.chunks.held(self.number, ends))
            ]
            keys.append((self.name, *block))
            self.tasks[keys[-1]] = (partial(work, self.number, ends), self.history.key, pieces)
        return keys

    def graph(self) -> HighLevelGraph:
        return HighLevelGraph.from_collections(
            self.name, self.tasks, [self.history, *(self.arrays[nth] for nth in self.read)]
        )

    def reduce(self) -> Delayed:
        keys = self.add_chunks(_chunks.reduce)
        while len(keys) > _MERGED_AT_ONCE:
            groups, keys = (
                [
                    keys[first : first + _MERGED_AT_ONCE]
                    for first in range(0, len(keys), _MERGED_AT_ONCE)
                ],
                [],
            )
            for group in groups:
                keys.append((f"selp-merge{self.number}-{self.plan.token}", len(self.tasks)))
                self.tasks[keys[-1]] = (_chunks.merge, self.history.key, group)
        last = f"selp-history{self.number}-{self.plan.token}"
        self.tasks[last] = (_chunks.extend, self.history.key, keys)
        return Delayed(last, self.graph(), layer=self.name)

    def store(self, metas: Sequence[Any]) -> Iterator[Any]:
        chunks = tuple(tuple(end - start for start, end in axis) for axis in self.grid)
        meta = np.empty((0,) * len(chunks), object)
        # Dask joins blockwise tasks with those that make their inputs, which spares its scheduler.
        if operands := self._blockwise_operands(chunks):
            work = partial(_chunks.store_block, self.number, self.grid)
            stored = da.map_blocks(
                work, self.history, *operands, name=self.name, chunks=chunks, meta=meta
            )
        else:
            self.add_chunks(_chunks.store)
            stored = da.Array(self.graph(), self.name, chunks, meta=meta)
        for nth, own in enumerate(metas):
            name = f"selp-result{nth}of{self.number}-{self.plan.token}"
            yield da.map_blocks(operator.getitem, stored, nth, name=name, meta=own)


def run(request: Request, arrays: Sequence[Any]) -> list[Any]:
    formula, own = request.make(arrays)
    like = next(array._meta for array in arrays if isinstance(array, da.Array))
    arrays = [
        array if isinstance(array, da.Array) else da.from_array(array, chunks=-1, asarray=False)
        for array in (*arrays, *own)
    ]
    if any(math.isnan(array.size) for array in arrays):
        raise ValueError(
            "the lengths of an array's chunks are unknown: call `compute_chunk_sizes()`"
        )
    masked = [nth for nth, array in enumerate(arrays) if is_masked(array)]
    job = Job(formula, request.scalars, masked, request.nodata, request.fill_value)
    layouts = [(dtype_name(array.dtype), array.shape) for array in arrays] + [
        ("bool", arrays[nth].shape) for nth in masked
    ]
    tables = [
        np.ascontiguousarray(table.get() if hasattr(table, "get") else table)
        for table in request.tables
    ]
    token = tokenize(formula.recipe, job[1:], tables, request.dtypes, request.device, arrays)
    like = like.data if is_masked(like) else like
    plan = Plan(token, job, layouts, tables, like, request.dtypes, request.device)
    outputs, warnings = _native.describe(job, CPU, layouts, Site(()).export(tables))
    warn(warnings)

    first = f"selp-plan-{token}"
    history = Delayed(
        first, HighLevelGraph.from_collections(first, {first: _chunks.History(plan, [])})
    )
    chunks, results, read = plan.on(CPU), dict[int, Any](), set[int]()
    rounds = len(chunks.shapes()) - len(chunks.groups)
    sources = [*range(len(arrays)), *masked]
    for number in range(len(chunks.shapes())):
        # Dask would hold each chunk from its first pass to its last. So later passes compute it again.
        fresh = [
            _again(array, history) if nth in read else array for nth, array in enumerate(arrays)
        ]
        tasks = _Pass(plan, number, [fresh[nth] for nth in sources], history)
        if number < rounds:
            history = tasks.reduce()
            read |= {sources[nth] for nth in tasks.read}
        else:
            group = chunks.groups[number - rounds]
            dtypes = [request.dtypes[nth] if request.dtypes else outputs[nth][0] for nth in group]
            metas = [
                meta_from_array(np.ma.MaskedArray(like) if masked else like, len(tasks.grid), dtype)
                for dtype in dtypes
            ]
            results |= dict(zip(group, tasks.store(metas), strict=True))
    return [results[nth] for nth in range(len(outputs))]


def _again(array: Any, history: Delayed) -> Any:
    is_in_memory = not any(map(istask, array.dask.values()))
    return array if is_in_memory else bind(array, history, seed=history.key)
