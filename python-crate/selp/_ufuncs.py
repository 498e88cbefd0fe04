"""NumPy's ufuncs, as operations of selp's table."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._trace import BOOL, Trace, Value

_SAME = (
    "exp exp2 expm1 log2 log10 log1p sqrt cbrt hypot sin cos tan sinh cosh tanh copysign nextafter"
)
# For each ufunc: its operation on reals, on integers and on conditions. An empty name changes nothing.
_OPERATIONS: dict[str, tuple[str | None, ...]] = {
    **{name: (name,) for name in _SAME.split()},
    **{
        f"arc{name}": (f"a{name}",)
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    **{name: (name, "", "") for name in ("floor", "ceil", "trunc")},
    "add": ("add", "wrapping_add", "or"),
    "subtract": ("sub", "wrapping_sub"),
    "multiply": ("mul", "wrapping_mul", "and"),
    "divide": ("div",),
    "floor_divide": ("floor_div", "floor_div"),
    "remainder": ("modulo", "modulo"),
    "fmod": ("rem", "wrapping_rem"),
    "negative": ("neg", "wrapping_neg"),
    "positive": ("", ""),
    "conjugate": ("conj", ""),
    "absolute": ("abs", "wrapping_abs", ""),
    "fabs": ("abs",),
    "rint": ("round",),
    "log": ("ln",),
    "maximum": ("max", "max", "or"),
    "minimum": ("min", "min", "and"),
    "fmax": ("nanmax", "max", "or"),
    "fmin": ("nanmin", "min", "and"),
    "bitwise_and": (None, "and", "and"),
    "bitwise_or": (None, "or", "or"),
    "bitwise_xor": (None, "xor", "xor"),
    "invert": (None, "not", "not"),
    "signbit": ("signbit",),
    # SciPy's
    "erf": ("erf",),
    "erfc": ("erfc",),
    "xlogy": ("xlogy",),
}
_COMPARISONS = {
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}


def _shift(name: str) -> Callable[[Value, Value], Value]:
    def shift(x: Value, count: Value) -> Value:
        if count.dtype.itemsize == 8:
            count = count.cast(np.uint64).apply("min", 64)
        return x.apply(name, count.cast(np.uint32))

    return shift


def _class_test(name: str, of_integers: bool) -> Callable[[Value], Value]:
    return lambda x: (
        x.test(name) if x.dtype.kind in "fc" else x.test("eq" if of_integers else "ne", x)
    )


def _sign(x: Value) -> Value:
    if x.dtype.kind in "fc":
        return x.apply("sign")
    return x.test("gt", 0).cast(x.dtype).apply("wrapping_sub", x.test("lt", 0).cast(x.dtype))


def _logaddexp(a: Value, b: Value) -> Value:
    gap = a.apply("sub", b).apply("abs").apply("neg")
    return a.test("eq", b).select(
        a.apply("add", math.log(2)), a.apply("max", b).apply("add", gap.apply("exp").apply("log1p"))
    )


_COMPOSED: dict[str, Callable[..., Value]] = {
    "left_shift": _shift("shl"),
    "right_shift": _shift("shr"),
    "isnan": _class_test("isnan", False),
    "isinf": _class_test("isinf", False),
    "isfinite": _class_test("isfinite", True),
    "sign": _sign,
    "logaddexp": _logaddexp,
    "square": lambda x: x.apply("mul" if x.dtype.kind in "fc" else "wrapping_mul", x),
    "reciprocal": lambda x: x.number(1).apply("div" if x.dtype.kind in "fc" else "wrapping_div", x),
    "logical_not": lambda x: x.cast(BOOL).apply("not"),
    **{
        f"logical_{name}": lambda a, b, name=name: a.cast(BOOL).apply(name, b.cast(BOOL))
        for name in ("and", "or", "xor")
    },
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x.apply("mul", math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x.apply("mul", 180 / math.pi)),
    "heaviside": lambda x, at_zero: x.test("eq", 0).select(
        at_zero, x.apply("sign").apply("max", 0)
    ),
}


def lacking(name: str) -> TypeError:
    return TypeError(
        f"selp has no `{name}`: call it outside the function with @selp.fuse, and pass its result in"
    )


def is_weak(operand: Any) -> bool:
    """Whether it is a number of Python's, which takes the type of what it meets."""
    return type(operand) in (int, float, complex)


def converted(trace: Trace, operand: Any, dtype: Any) -> Value:
    if is_weak(operand):
        return trace.number(operand, dtype)
    return (operand if isinstance(operand, Value) else trace.constant(operand)).cast(dtype)


def _power(base: Value, exponent: Value, known: Any) -> Value:
    is_whole = known is not None and not isinstance(known, complex) and float(known).is_integer()
    if base.dtype.kind in "iu":
        if not is_whole or known < 0:
            raise ValueError(
                "an integer's exponent is one number, and not negative: cast the base to a real"
            )
        power = base.number(1) if known else base.test("eq", base).cast(base.dtype)
        for bit in f"{int(known):b}":
            power = power.apply("wrapping_mul", power)
            power = power.apply("wrapping_mul", base) if bit == "1" else power
        return power
    if is_whole and (-1 <= known <= 4 or base.dtype.kind == "c" and abs(known) < 100):
        return base.step("power", int(known), shape=base.shape)
    if known == 0.5:
        return base.apply("sqrt")
    if base.dtype.kind == "c":
        general = base.apply("ln").apply("mul", exponent).apply("exp")
        return base.test("eq", 0).select(exponent.test("eq", 0).cast(base.dtype), general)
    return base.apply("pow", exponent)


def _compare(ufunc: np.ufunc, a: Value, b: Value) -> Value:
    name = _COMPARISONS[ufunc.__name__]
    if a.dtype == b.dtype:
        return a.cast(np.uint8).test(name, b.cast(np.uint8)) if a.dtype == BOOL else a.test(name, b)
    # No type holds both an int64 and a uint64.
    signed, if_negative = (a, ufunc(-1, 0)) if a.dtype.kind == "i" else (b, ufunc(0, -1))
    return signed.test("lt", 0).select(
        a.trace.number(if_negative, BOOL), a.cast(np.uint64).test(name, b.cast(np.uint64))
    )


def call(trace: Trace, ufunc: np.ufunc, operands: Sequence[Any], dtype: Any = None) -> Value:
    name = ufunc.__name__
    if not (
        name in _OPERATIONS
        or name in _COMPOSED
        or name in _COMPARISONS
        or name in ("power", "float_power")
    ):
        raise lacking(name)
    known = np.asarray(operands[-1]).item() if np.isscalar(operands[-1]) else None
    operands = [
        own if is_weak(own) or isinstance(own, Value) else trace.constant(own) for own in operands
    ]
    types = [type(own) if is_weak(own) else own.dtype for own in operands]
    signature = (*[None] * len(types), None if dtype is None else np.dtype(dtype))
    *loop, result = ufunc.resolve_dtypes((*types, None), signature=signature)
    for nth, own in enumerate(operands if name in _COMPARISONS else ()):
        if (
            type(own) is int
            and loop[nth].kind in "iu"
            and not np.iinfo(loop[nth]).min <= own <= np.iinfo(loop[nth]).max
        ):
            other, answer = (
                operands[1 - nth],
                ufunc(*(own if at == nth else loop[at].type(0) for at in (0, 1))),
            )
            return other.test("eq" if answer else "ne", other)  # type: ignore[no-any-return]
    values = [converted(trace, own, its).widened() for own, its in zip(operands, loop, strict=True)]
    first = values[0]
    if name in _COMPARISONS:
        return _compare(ufunc, *values)
    if name in ("power", "float_power"):
        return _power(first, values[1], known).cast(result)
    if name in _COMPOSED:
        return _COMPOSED[name](*values).cast(result)
    operation = (*_OPERATIONS[name], None, None)[{"b": 2, "i": 1, "u": 1}.get(first.dtype.kind, 0)]
    if operation is None:
        raise lacking(f"{name}` of `{first.dtype}")
    computed = np.float32 if result == np.float16 else result
    return (first.apply(operation, *values[1:], dtype=computed) if operation else first).cast(
        result
    )
