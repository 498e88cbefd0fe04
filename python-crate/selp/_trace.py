"""Recording what a function does to its arrays, as steps with NumPy's types and shapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._jobs import Number, Step, Steps
from ._libraries import as_array, dtype_name, is_masked, library_of
from ._native import Formula

BOOL = np.dtype(bool)
# A longer array of the function's own is an input, and so must be on the arguments' device.
_MOST_CONSTANTS = 32


@dataclass(frozen=True, eq=False)
class Value:
    """One step's result. An input has a negative place until the trace ends."""

    trace: "Trace"
    place: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def step(self, kind: str, *numbers: int, shape: Sequence[int]) -> "Value":
        return self.trace.add(kind, "", [self], self.dtype, shape, numbers)

    def cast(self, dtype: Any) -> "Value":
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self
        if self.dtype.kind == "c" and dtype.kind not in "cb":
            return self.apply("real", dtype=np.finfo(self.dtype).dtype).cast(dtype)
        return self.trace.add("cast", dtype.name, [self], dtype, self.shape)

    def widened(self) -> "Value":
        """In the type that it is computed in."""
        return self.cast(np.float32) if self.dtype == np.float16 else self

    def number(self, number: Number) -> "Value":
        return self.trace.number(number, self.dtype)

    def apply(self, name: str, *others: "Value | Number", dtype: Any = None) -> "Value":
        """The operation of selp's table on this and others. A number takes this one's type."""
        operands = [self, *(own if isinstance(own, Value) else self.number(own) for own in others)]
        shape = np.broadcast_shapes(*(own.shape for own in operands))
        return self.trace.add(
            "apply", name, operands, self.dtype if dtype is None else dtype, shape
        )

    def test(self, name: str, *others: "Value | Number") -> "Value":
        return self.apply(name, *others, dtype=BOOL)

    def select(self, a: "Value", b: "Value") -> "Value":
        return self.apply("select", a, b, dtype=a.dtype)

    def is_nan(self) -> "Value":
        return self.test("ne", self)

    def only_where(self, condition: "Value") -> "Value":
        return self.trace.add(
            "only_where",
            "",
            [self, condition],
            self.dtype,
            np.broadcast_shapes(self.shape, condition.shape),
        )

    def without_nan(self) -> "Value":
        return (
            self.only_where(self.widened().is_nan().apply("not"))
            if self.dtype.kind in "fc"
            else self
        )

    def broadcast(self, shape: Sequence[int]) -> "Value":
        shape = np.broadcast_to(stand_in(self.shape), shape).shape
        return self if shape == self.shape else self.step("broadcast", *shape, shape=shape)

    def permute(self, axes: Sequence[int]) -> "Value":
        return self.step("permute", *axes, shape=[self.shape[axis] for axis in axes])

    def new_axis(self, axis: int) -> "Value":
        return self.step("new_axis", axis, shape=(*self.shape[:axis], 1, *self.shape[axis:]))

    def index(self, axis: int, index: int) -> "Value":
        return self.step("index", axis, index, shape=self.shape[:axis] + self.shape[axis + 1 :])

    def sliced(self, axis: int, cut: slice) -> "Value":
        kept = range(self.shape[axis])[cut]
        if kept == range(self.shape[axis]):
            return self
        start, end = (min(kept[0], kept[-1]), max(kept[0], kept[-1]) + 1) if kept else (0, 0)
        return self.step(
            "slice",
            axis,
            start,
            end,
            kept.step,
            shape=(*self.shape[:axis], len(kept), *self.shape[axis + 1 :]),
        )

    def reduce(
        self, name: str, over: "Sequence[int] | Labels", probability: float = 0.0
    ) -> "Value":
        """The reducer of selp's language, in the type that selp gives it."""
        x = self.widened()
        dtype: Any = x.dtype
        if name in ("argmin", "argmax", "count"):
            dtype = np.int64
        elif name in ("lower", "higher"):
            dtype = np.float64
        elif x.dtype.kind in "biu" and name not in ("min", "max", "any", "all"):
            dtype = np.float64 if name != "sum" else np.int64 if x.dtype.kind == "i" else np.uint64
        if isinstance(over, Labels):
            return self.trace.add(
                "reduce", name, [x, over.labels], dtype, [over.groups], [over.groups], probability
            )
        shape = [length for axis, length in enumerate(x.shape) if axis not in over]
        return self.trace.add("reduce", name, [x], dtype, shape, over, probability)

    def filled(self) -> "Value":
        """With NaN, -1 or 0 where a reducer had no values."""
        return self.apply("fill", {"f": np.nan, "c": np.nan, "i": -1}.get(self.dtype.kind, 0))


@dataclass(frozen=True)
class Labels:
    labels: Value
    groups: int


def stand_in(shape: Sequence[int], dtype: Any = bool) -> Any:
    """An array that takes no memory, for NumPy to work out shapes and to raise its own errors."""
    return np.broadcast_to(np.ones((), dtype), shape)


class Trace:
    def __init__(self, arrays: Sequence[Any]) -> None:
        self.steps: list[Step] = []
        self.input_count = 0
        self.captured: list[Any] = []
        self.has_masks = any(map(is_masked, arrays))
        self.inputs = [self._input(array) for array in arrays]

    def _input(self, array: Any) -> Value:
        self.input_count += 1
        name, shape = dtype_name(array.dtype), tuple(array.shape)
        if name == "bfloat16":
            # NumPy has no rules for this type.
            return self.add(
                "cast", "float32", [Value(self, -self.input_count, BOOL, shape)], np.float32, shape
            )
        if np.dtype(array.dtype if isinstance(array.dtype, np.dtype) else name).kind not in "biufc":
            raise TypeError(
                f"selp has no arrays of {array.dtype}: convert it with `astype` or `view`"
            )
        return Value(self, -self.input_count, np.dtype(name), shape)

    def add(
        self,
        kind: str,
        word: str,
        operands: Sequence[Value],
        dtype: Any,
        shape: Sequence[int],
        numbers: Sequence[int] = (),
        number: Number = 0,
    ) -> Value:
        if any(own.trace is not self for own in operands):
            raise TypeError("an array was kept from another call of a function with @selp.fuse")
        self.steps.append(
            Step(kind, word, tuple(own.place for own in operands), tuple(map(int, numbers)), number)
        )
        return Value(self, len(self.steps) - 1, np.dtype(dtype), tuple(map(int, shape)))

    def number(self, number: Any, dtype: Any) -> Value:
        return self.add(
            "number", np.dtype(dtype).name, [], dtype, (), number=np.array(number, dtype).item()
        )

    def stack(self, parts: Sequence[Value]) -> Value:
        return self.add("stack", "", parts, parts[0].dtype, (len(parts), *parts[0].shape))

    def constant(self, constant: Any) -> Value:
        """A number or an array that is no argument."""
        array = as_array(constant, "an operand")
        if (
            type(array) is np.ndarray
            and array.dtype.kind in "biufc"
            and 0 < array.size <= _MOST_CONSTANTS
        ):
            return (
                self.stack([self.constant(part) for part in array])
                if array.ndim
                else self.number(array, array.dtype.name)
            )
        if library_of(type(array)) is None:
            raise TypeError(
                f"a {type(array).__name__} must be an argument of the function with @selp.fuse"
            )
        self.captured.append(array)
        return self._input(array)

    def finish(self, outputs: Sequence[Value]) -> tuple[Formula, Sequence[Any]]:
        def final(place: int) -> int:
            return -1 - place if place < 0 else self.input_count + place

        steps = tuple(own._replace(operands=tuple(map(final, own.operands))) for own in self.steps)
        return Formula(
            Steps(self.input_count, steps, tuple(final(own.place) for own in outputs))
        ), self.captured


def traced(
    build: Callable[..., Sequence[Value]],
) -> Callable[[Sequence[Any]], tuple[Formula, Sequence[Any]]]:
    """A request's `make`, for a function of one value for each array."""

    def make(arrays: Sequence[Any]) -> tuple[Formula, Sequence[Any]]:
        trace = Trace(arrays)
        return trace.finish(build(*trace.inputs))

    return make
