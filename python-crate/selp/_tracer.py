"""What a function with @selp.fuse gets in place of an array."""

import functools
import inspect
import math
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ._functions import VIEWS, item
from ._reducers import FUNCTIONS
from ._trace import Value
from ._ufuncs import call, lacking

_METHODS = (
    "sum mean var std min max argmin argmax any all cumsum astype copy clip round squeeze swapaxes"
)
_IN_PLACE = "add sub mul truediv floordiv mod pow lshift rshift and xor or"
_REDUCERS = {
    np.add: "sum",
    np.maximum: "max",
    np.minimum: "min",
    np.logical_or: "any",
    np.logical_and: "all",
}


def _values(argument: Any) -> Any:
    if type(argument) in (list, tuple):
        return type(argument)(map(_values, argument))
    return argument.value if isinstance(argument, Tracer) else argument


class Tracer(NDArrayOperatorsMixin):
    """It has a type and a shape, and records what NumPy is asked to do with it."""

    def __init__(self, value: Value, is_shared: bool = False) -> None:
        self.value = value
        # Whether NumPy would show a change in place through another array too.
        self.is_shared = is_shared

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.value.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def _call(self, name: str, *arguments: Any, **options: Any) -> Any:
        if name not in FUNCTIONS:
            raise lacking(name)
        arguments = (self.value.trace, *_values(arguments))
        options = {
            key: _values(own) for key, own in options.items() if key != "out" or own is not None
        }
        try:
            inspect.signature(FUNCTIONS[name]).bind(*arguments, **options)
        except TypeError as error:
            raise TypeError(f"selp's `{name}` takes fewer forms than NumPy's: {error}") from None
        found = FUNCTIONS[name](*arguments, **options)
        self.is_shared |= name in VIEWS
        return Tracer(found, name in VIEWS) if isinstance(found, Value) else found

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if function.__module__ != "numpy":
            raise lacking(f"{function.__module__}.{function.__name__}")
        return self._call(function.__name__, *arguments, **options)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *operands: Any, out: Any = None, **options: Any
    ) -> Any:
        if method == "reduce" and ufunc in _REDUCERS and out is None:
            return self._call(_REDUCERS[ufunc], *operands, **{"axis": 0, **options})
        if method != "__call__":
            raise lacking(f"{ufunc.__name__}.{method}")
        for option in options.keys() - {"dtype"}:
            raise TypeError(
                f"selp's `{ufunc.__name__}` takes no `{option}=`: use `np.where` or `astype`"
            )
        found = call(self.value.trace, ufunc, _values(operands), **options)
        if out is None:
            return Tracer(found)
        (target,) = out
        if not isinstance(target, Tracer) or target.is_shared:
            raise TypeError(
                "@selp.fuse cannot change an argument or a view in place: write `x = x + y`"
            )
        if not np.can_cast(found.dtype, target.dtype, "same_kind"):
            raise TypeError(
                f"cannot cast the result of `{ufunc.__name__}` from {found.dtype} to {target.dtype}"
            )
        target.value = found.cast(target.dtype).broadcast(target.shape)
        return target

    def __getattr__(self, name: str) -> Any:
        if name in ("T", "real", "imag"):
            return self._call("transpose" if name == "T" else name, self)
        if name in _METHODS.split():
            return functools.partial(self._call, name, self)
        raise AttributeError(str(lacking(name)))

    def conj(self) -> Any:
        return np.conjugate(self)

    conjugate = conj

    def transpose(self, *axes: Any) -> Any:
        return self._call("transpose", self, axes[0] if len(axes) == 1 else axes or None)

    def __getitem__(self, index: Any) -> "Tracer":
        self.is_shared = True
        return Tracer(item(self.value, index), True)

    def __setitem__(self, index: Any, values: Any) -> NoReturn:
        raise TypeError(
            "@selp.fuse cannot assign to elements: write `x = np.where(condition, values, x)`"
        )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tracer"]:
        return (self[nth] for nth in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an `if`, a `while`, `and`, `or` or `not` on an array has no one answer inside @selp.fuse: "
            "write `np.where(condition, a, b)`, and join conditions with `&`, `|` and `~`"
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "an array has no values yet inside @selp.fuse: use NumPy's functions on it, and not `math`, `float` or `np.asarray`"
        )

    __float__ = __int__ = __complex__ = __index__ = __array__

    def __repr__(self) -> str:
        return f"<traced {self.dtype} array of the shape {self.shape}>"


def _only_for_arrays(name: str) -> Any:
    """NumPy's scalars never change, so `m += 1` on one is `m = m + 1`."""
    in_place = getattr(NDArrayOperatorsMixin, name)
    return lambda self, other: in_place(self, other) if self.shape else NotImplemented


for _name in _IN_PLACE.split():
    setattr(Tracer, f"__i{_name}__", _only_for_arrays(f"__i{_name}__"))
