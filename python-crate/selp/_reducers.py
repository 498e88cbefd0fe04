"""NumPy's reductions, on traced values."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._functions import FUNCTIONS, axes_of, one_axis
from ._trace import BOOL, Trace, Value
from ._ufuncs import call, converted


def _result_type(name: str, a: Value, *arguments: Any, **options: Any) -> Any:
    return getattr(np, name)(np.ones(2, a.dtype), *arguments, **options).dtype


def _finished(found: Value, axes: Sequence[int], keepdims: bool, dtype: Any) -> Value:
    # Without masks there is no nodata, and NumPy's result of no values is NaN.
    found = (found if found.trace.has_masks else found.filled()).cast(dtype)
    for axis in sorted(axes) if keepdims else ():
        found = found.new_axis(axis)
    return found


def _reduce(
    name: str,
    trace: Trace,
    a: Value,
    axis: Any,
    dtype: Any,
    keepdims: bool,
    where: Any,
    ddof: float = 0,
) -> Value:
    reducer, axes = name.removeprefix("nan"), axes_of(a, axis)
    result = _result_type(name, a) if dtype is None else np.dtype(dtype)
    if reducer[-3:] in ("min", "max") and math.prod(a.shape[axis] for axis in axes) == 0:
        raise ValueError(f"`{name}` of no values has no result")
    x = a.without_nan() if name != reducer else a
    x = x.cast(BOOL) if reducer in ("any", "all") else x if dtype is None else x.cast(dtype)
    if where is not True:
        x = x.only_where(converted(trace, where, BOOL).broadcast(a.shape))
    found = x.reduce("var" if ddof else reducer, axes)
    if ddof:
        count = x.cast(BOOL).apply("or", True).reduce("count", axes).cast(found.dtype)
        found = found.apply("mul", count).apply("div", count.apply("sub", ddof).apply("max", 0))
        found = found.apply("sqrt") if reducer == "std" else found
    return _finished(found, axes, keepdims, result)


def _summed(
    name: str,
    trace: Trace,
    a: Value,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    where: Any = True,
    ddof: float = 0,
) -> Value:
    if ddof and not name.endswith(("var", "std")):
        raise TypeError(f"`{name}` takes no `ddof`")
    return _reduce(name, trace, a, axis, dtype, keepdims, where, ddof)


def _compared(
    name: str,
    trace: Trace,
    a: Value,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = True,
) -> Value:
    return _reduce(name, trace, a, axis, None, keepdims, where)


def quantile(
    name: str,
    trace: Trace,
    a: Value,
    q: Any,
    axis: Any = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Value:
    if method not in ("linear", "lower", "higher"):
        raise ValueError(f"selp's quantiles are 'linear', 'lower' or 'higher', not {method!r}")
    if isinstance(q, Value) or np.ndim(q) > 1 or np.size(q) == 0:
        raise TypeError(
            f"the probabilities of `{name}` are a number or a list, and no traced array"
        )
    axes = axes_of(a, axis)
    result = (
        _result_type(name, a)
        if name.endswith("median")
        else _result_type(name, a, q, method=method)
    )
    # selp finds these in float64, which cannot hold each integer of 64 bits.
    result = np.float64 if result.kind in "iu" and result.itemsize == 8 else result
    x = a.cast(result) if a.dtype.kind == "f" else a
    parts = []
    for probability in np.ravel(q) / (100 if name.endswith("percentile") else 1):
        found = x.reduce("quantile" if method == "linear" else method, axes, float(probability))
        if a.dtype.kind == "f" and not name.startswith("nan"):
            found = x.widened().is_nan().reduce("any", axes).select(found.number(np.nan), found)
        parts.append(_finished(found, axes, keepdims, result))
    return trace.stack(parts) if np.ndim(q) else parts[0]


def _median(
    name: str, trace: Trace, a: Value, axis: Any = None, *, keepdims: bool = False
) -> Value:
    return quantile(name, trace, a, 0.5, axis, keepdims=keepdims)


def _cumsum(name: str, trace: Trace, a: Value, axis: Any = None, dtype: Any = None) -> Value:
    result = _result_type(name, a) if dtype is None else np.dtype(dtype)
    (axis,) = axes_of(a, one_axis(name, a) if axis is None else axis)
    x = a.cast(result).widened()
    if name == "nancumsum":
        x = x.is_nan().select(x.number(0), x)
    own = x.dtype if x.dtype.kind in "fc" else np.int64 if x.dtype.kind == "i" else np.uint64
    return trace.add("cumsum", "", [x], own, x.shape, [axis]).cast(result)


def _count_nonzero(trace: Trace, a: Value, axis: Any = None, *, keepdims: bool = False) -> Value:
    return _reduce("sum", trace, a.cast(BOOL), axis, None, keepdims, True)


def _ptp(trace: Trace, a: Value, axis: Any = None, *, keepdims: bool = False) -> Value:
    return call(
        trace,
        np.subtract,
        [_compared(name, trace, a, axis, keepdims=keepdims) for name in ("max", "min")],
    )


_FAMILIES: list[tuple[Any, str]] = [
    (_summed, "sum mean var std"),
    (_compared, "min max argmin argmax"),
    (quantile, "quantile percentile"),
    (_median, "median"),
    (_cumsum, "cumsum"),
]
for _function, _names in _FAMILIES:
    for _name in (prefix + name for name in _names.split() for prefix in ("", "nan")):
        FUNCTIONS[_name] = functools.partial(_function, _name)
FUNCTIONS.update(
    any=functools.partial(_compared, "any"),
    all=functools.partial(_compared, "all"),
    amin=FUNCTIONS["min"],
    amax=FUNCTIONS["max"],
    count_nonzero=_count_nonzero,
    ptp=_ptp,
)

__all__ = ["FUNCTIONS", "quantile"]
