"""What the compiled part is asked to run. All of it pickles."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ._native import Formula

Number: TypeAlias = bool | int | float | complex


class Text(NamedTuple):
    """A program, and the names of what it is given."""

    text: str
    inputs: tuple[str, ...]
    tables: tuple[str, ...]
    scalars: tuple[str, ...]
    outputs: tuple[str | None, ...]
    precision: str | None
    zero_safe: bool
    contract: bool
    is_rule: bool


class Step(NamedTuple):
    kind: str
    word: str
    operands: tuple[int, ...]
    numbers: tuple[int, ...]
    number: Number


class Steps(NamedTuple):
    """A traced function. Its values are numbered from the inputs on."""

    inputs: int
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]


class Job(NamedTuple):
    formula: Formula
    scalars: Sequence[Number] = ()
    masked: Sequence[int] = ()
    nodata: Sequence[tuple[int, Number]] = ()
    fill_value: Number | None = None
    dtypes: Sequence[str] = ()


class Request(NamedTuple):
    """A call, apart from its arrays."""

    make: Callable[[Sequence[Any]], tuple[Formula, Sequence[Any]]]
    """The formula for arrays of these types and shapes, and any further inputs of its own."""
    scalars: Sequence[Number] = ()
    tables: Sequence[Any] = ()
    nodata: Sequence[tuple[int, Number]] = ()
    fill_value: Number | None = None
    dtypes: Sequence[str] = ()
    """Those of the outputs, unless each has its own."""
    device: str | None = None
    reads_attributes: bool = True
    """Whether an xarray's attributes may declare nodata."""


@functools.lru_cache(256)
def parsed(*fields: Any) -> Formula:
    return Formula(Text(*fields))


@functools.cache
def identity(count: int) -> Formula:
    """The formula whose outputs are its inputs."""
    return Formula(Steps(count, (), tuple(range(count))))
