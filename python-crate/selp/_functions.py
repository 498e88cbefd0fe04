"""NumPy's functions that select elements or view them, on traced values."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ._trace import BOOL, Trace, Value, stand_in
from ._ufuncs import call, converted, is_weak

FUNCTIONS: dict[str, Callable[..., Any]] = {}
"""By NumPy's name. Each takes the trace, and then NumPy's arguments."""


def implements(function: Callable[..., Any]) -> Callable[..., Any]:
    FUNCTIONS[function.__name__.strip("_")] = function
    return function


def value_of(trace: Trace, operand: Any) -> Value:
    return operand if isinstance(operand, Value) else trace.constant(operand)


def _alike(trace: Trace, operands: Any) -> list[Value]:
    operands = [own if is_weak(own) else value_of(trace, own) for own in operands]
    dtype = np.result_type(*(own if is_weak(own) else own.dtype for own in operands))
    return [converted(trace, own, dtype) for own in operands]


def item(x: Value, index: Any) -> Value:
    parts = index if isinstance(index, tuple) else (index,)
    for part in parts:
        if not (
            part is None or part is ... or isinstance(part, slice | int | np.integer)
        ) or isinstance(part, bool):
            raise TypeError(
                "selp cannot index with an array or a list: use `np.where`, or `at` or `compress` in `selp.evaluate`"
            )
    stand_in(x.shape)[parts]
    axis, skipped = 0, len(x.shape) - sum(part is not None and part is not ... for part in parts)
    for part in parts:
        if part is ...:
            axis += skipped
        elif part is None:
            x, axis = x.new_axis(axis), axis + 1
        elif isinstance(part, slice):
            x, axis = x.sliced(axis, part), axis + 1
        else:
            x = x.index(axis, operator.index(part) % x.shape[axis])
    return x


@implements
def _where(trace: Trace, condition: Any, x: Any, y: Any) -> Value:
    return converted(trace, condition, BOOL).select(*_alike(trace, [x, y]))


@implements
def _select(trace: Trace, condlist: Any, choicelist: Any, default: Any = 0) -> Value:
    *choices, found = _alike(trace, [*choicelist, default])
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        found = converted(trace, condition, BOOL).select(choice, found)
    return found


@implements
def _clip(
    trace: Trace, a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Value:
    found = value_of(trace, a)
    lo, hi = a_min if min is None else min, a_max if max is None else max
    if found.dtype.kind in "iu":
        lo = None if type(lo) is int and lo <= np.iinfo(found.dtype).min else lo
        hi = None if type(hi) is int and hi >= np.iinfo(found.dtype).max else hi
    found = _alike(trace, [own for own in (found, lo, hi) if own is not None])[0]
    for ufunc, limit in ((np.maximum, lo), (np.minimum, hi)):
        found = found if limit is None else call(trace, ufunc, [found, limit])
    return found


@implements
def _astype(_: Trace, x: Value, dtype: Any, copy: bool = True) -> Value:
    return x.cast(dtype)


@implements
def _copy(_: Trace, a: Value) -> Value:
    return a


@implements
def _real(_: Trace, val: Value) -> Value:
    return val.cast(np.finfo(val.dtype).dtype) if val.dtype.kind == "c" else val


@implements
def _imag(trace: Trace, val: Value) -> Any:
    return (
        val.apply("imag", dtype=np.finfo(val.dtype).dtype)
        if val.dtype.kind == "c"
        else _full_like(trace, val, 0)
    )


@implements
def _angle(trace: Trace, z: Value, deg: bool = False) -> Value:
    angle = call(
        trace, np.arctan2, [_imag(trace, z) if z.dtype.kind == "c" else 0, _real(trace, z)]
    )
    return call(trace, np.multiply, [angle, 180 / math.pi]) if deg else angle


@implements
def _round(trace: Trace, a: Value, decimals: int = 0) -> Value:
    if decimals == 0 or decimals > 0 and a.dtype.kind in "iu":
        return a if a.dtype.kind in "iu" else call(trace, np.rint, [a])
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    scale = 10.0 ** abs(decimals)
    return call(trace, back, [call(trace, np.rint, [call(trace, there, [a, scale])]), scale]).cast(
        a.dtype
    )


@implements
def _nan_to_num(
    trace: Trace, x: Value, *, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Value:
    if x.dtype.kind in "biu":
        return x
    if x.dtype.kind == "c":
        parts = (_real(trace, x), _imag(trace, x))
        re, im = (_nan_to_num(trace, own, nan=nan, posinf=posinf, neginf=neginf) for own in parts)
        joined: Value = re.apply("complex", im, dtype=x.dtype)
        return joined
    limits, own = np.finfo(x.dtype), x.widened()
    found = own.is_nan().select(own.number(nan), own)
    for infinity, given, limit in ((np.inf, posinf, limits.max), (-np.inf, neginf, limits.min)):
        found = own.test("eq", infinity).select(
            own.number(limit if given is None else given), found
        )
    return found.cast(x.dtype)


@implements
def _full_like(trace: Trace, a: Value, fill_value: Any, dtype: Any = None) -> Value:
    return value_of(trace, fill_value).cast(a.dtype if dtype is None else dtype).broadcast(a.shape)


@implements
def _stack(trace: Trace, arrays: Any, axis: int = 0) -> Any:
    parts = _alike(trace, [value_of(trace, own) for own in arrays])
    if any(part.shape != parts[0].shape for part in parts):
        raise ValueError("all input arrays must have the same shape")
    return _moveaxis(trace, trace.stack(parts), 0, axis)


@implements
def _diff(trace: Trace, a: Value, n: int = 1, axis: int = -1) -> Value:
    axis = normalize_axis_index(axis, len(a.shape))
    for _ in range(n):
        a = call(
            trace,
            np.not_equal if a.dtype == BOOL else np.subtract,
            [a.sliced(axis, slice(1, None)), a.sliced(axis, slice(-1))],
        )
    return a


@implements
def _transpose(_: Trace, a: Value, axes: Any = None) -> Value:
    stand_in(a.shape).transpose(axes)
    count = len(a.shape)
    return a.permute(range(count)[::-1] if axes is None else normalize_axis_tuple(axes, count))


@implements
def _moveaxis(_: Trace, a: Value, source: Any, destination: Any) -> Value:
    # Each axis has its number as its length.
    order = np.moveaxis(stand_in(range(len(a.shape))), source, destination).shape
    return a if list(order) == sorted(order) else a.permute(order)


@implements
def _swapaxes(_: Trace, a: Value, axis1: int, axis2: int) -> Value:
    return a.permute(stand_in(range(len(a.shape))).swapaxes(axis1, axis2).shape)


@implements
def _expand_dims(_: Trace, a: Value, axis: Any) -> Value:
    for own in sorted(normalize_axis_tuple(axis, np.expand_dims(stand_in(a.shape), axis).ndim)):
        a = a.new_axis(own)
    return a


@implements
def _squeeze(_: Trace, a: Value, axis: Any = None) -> Value:
    stand_in(a.shape).squeeze(axis)
    for own in sorted(axes_of(a, axis), reverse=True):
        a = a.index(own, 0) if a.shape[own] == 1 else a
    return a


@implements
def _flip(_: Trace, m: Value, axis: Any = None) -> Value:
    for own in axes_of(m, axis):
        m = m.sliced(own, slice(None, None, -1))
    return m


@implements
def _roll(_: Trace, a: Value, shift: Any, axis: Any = None) -> Value:
    offsets = [0] * len(a.shape)
    for distance, own in np.broadcast(shift, one_axis("roll", a) if axis is None else axis):
        offsets[normalize_axis_index(own, len(a.shape))] -= distance
    return a.step("roll", *offsets, shape=a.shape)


@implements
def _broadcast_to(_: Trace, array: Value, shape: Any) -> Value:
    return array.broadcast(shape)


def axes_of(a: Value, axis: Any) -> tuple[int, ...]:
    return tuple(range(len(a.shape))) if axis is None else normalize_axis_tuple(axis, len(a.shape))


def one_axis(name: str, a: Value) -> int:
    if len(a.shape) != 1:
        raise TypeError(f"selp cannot flatten an array: give `{name}` an `axis`")
    return 0


FUNCTIONS.update(
    around=_round,
    zeros_like=lambda trace, a, dtype=None: _full_like(trace, a, 0, dtype),
    ones_like=lambda trace, a, dtype=None: _full_like(trace, a, 1, dtype),
    shape=lambda _, a: a.shape,
    ndim=lambda _, a: len(a.shape),
    size=lambda _, a, axis=None: np.size(stand_in(a.shape), axis),
)

VIEWS = {
    "transpose",
    "moveaxis",
    "swapaxes",
    "expand_dims",
    "squeeze",
    "flip",
    "broadcast_to",
    "real",
    "imag",
}
