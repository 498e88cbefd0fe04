"""Functions of NumPy's operations, run as one formula."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from ._dispatch import apply
from ._jobs import Request
from ._libraries import as_array, is_masked, library_of, package_of
from ._memory import run_plain
from ._native import Formula
from ._trace import Trace
from ._tracer import Tracer

_MOST_TRACES = 128


class _Traced(NamedTuple):
    made: tuple[Formula, Sequence[Any]]
    container: Callable[[list[Any]], Any]


def _is_array(argument: Any) -> bool:
    return (
        package_of(type(argument)) is not None
        and hasattr(type(argument), "shape")
        and not isinstance(argument, np.generic | np.dtype)
        or hasattr(argument, "iloc")
    )


def _key_of(argument: Any) -> Any:
    """Equal only for arguments that no function can tell apart, as 1 and 1.0 or 0.0 and -0.0."""
    if isinstance(argument, list | tuple):
        return type(argument), *map(_key_of, argument)
    if _is_array(argument):
        raise TypeError(
            "each array is an argument of its own in a function with @selp.fuse, and not in a list"
        )
    return type(argument), repr(argument) if isinstance(
        argument, float | complex | np.generic
    ) else argument


def _trace(
    function: Callable[..., Any],
    arguments: dict[Any, Any],
    places: Sequence[Any],
    arrays: Sequence[Any],
) -> _Traced:
    trace = Trace(arrays)
    arguments = arguments | {
        place: Tracer(own, True) for place, own in zip(places, trace.inputs, strict=True)
    }
    found = function(
        *(own for key, own in arguments.items() if isinstance(key, int)),
        **{key: own for key, own in arguments.items() if isinstance(key, str)},
    )
    container: Callable[[list[Any]], Any]
    if isinstance(found, dict):
        names, results = list(found), list(found.values())
        container = lambda results: dict(zip(names, results, strict=True))
    elif isinstance(found, tuple | list):
        results, container = list(found), getattr(type(found), "_make", type(found))
    else:
        results, container = [found], list.pop
    if any(own is None for own in results):
        raise TypeError(f"`{function.__name__}` returns None, and @selp.fuse needs arrays")
    outputs = [own.value if isinstance(own, Tracer) else trace.constant(own) for own in results]
    return _Traced(trace.finish(outputs), container)


@overload
def fuse(function: Callable[..., Any], /, *, device: str | None = None) -> Callable[..., Any]: ...
@overload
def fuse(*, device: str | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]: ...
def fuse(function: Callable[..., Any] | None = None, /, *, device: str | None = None) -> Any:
    """Make a function of NumPy's operations run as one formula, with no temporary arrays.

    >>> @fuse
    ... def anomaly(t, cloud):
    ...     return np.where(cloud, np.nan, t - np.nanmedian(t, axis=0))

    The results have NumPy's types and shapes, and are arrays of the arguments' library. The
    function may return an array, or a tuple, a list or a dict of them.

    It is traced once for each set of types, shapes and other arguments, and its globals are read
    then. With `device="gpu"`, arrays of the host are streamed through that GPU.
    """
    if function is None:
        return lambda function: fuse(function, device=device)
    traces: dict[Any, _Traced] = {}

    @functools.wraps(function)
    def fused(*positional: Any, **named: Any) -> Any:
        places, given, others, is_plain = [], [], [], device is None
        for place, own in (
            (*enumerate(positional), *named.items()) if named else enumerate(positional)
        ):
            if library_of(type(own)):
                given.append(own)
            elif type(own) is Tracer:
                # Inside another such function, this is part of its trace.
                return function(*positional, **named)
            elif _is_array(own):
                given.append(as_array(own, str(place)))
                is_plain = False
            else:
                others.append((place, _key_of(own)))
                continue
            places.append(place)
        if not given:
            return function(*positional, **named)

        def traced(arrays: Sequence[Any]) -> _Traced:
            key = (
                *places,
                *others,
                *[
                    (
                        own.dtype,
                        own.shape,
                        is_masked(own) if library_of(type(own)) is None else False,
                    )
                    for own in arrays
                ],
            )
            found = traces.get(key)
            if found is None:
                found = _trace(function, dict(enumerate(positional)) | named, places, arrays)
                if len(traces) >= _MOST_TRACES:
                    traces.clear()
                traces[key] = found
            return found

        if is_plain:
            (formula, captured), container = traced(given)
            if results := run_plain(formula, (), [*given, *captured]):
                return container(results)
        seen: list[_Traced] = []

        def make(arrays: Sequence[Any]) -> tuple[Formula, Sequence[Any]]:
            seen.append(traced(arrays))
            return seen[-1].made

        results = apply(Request(make, device=device, reads_attributes=False), given)
        return seen[0].container(results)

    return fused
