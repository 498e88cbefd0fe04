"""Lines of `formulas.txt` in `torch.compile` and `cupy.fuse` (`gpu LENGTH LINE…`), or in Numba
(`cpu LENGTH THREADS LINE…`). Each line has one type, and its statements written out.
"""

import math
import multiprocessing
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness import host_median_ms, report, torch_median_ms

FUNCTIONS = "sqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh"
FUNCTIONS += " hypot erf erfc floor"
TYPES = {"f32": "float32", "f64": "float64", "u8": "uint8"}


def define(parameters: str, body: str, names: dict[str, Any]) -> Any:
    """A function of one line, as the peers compile nothing but Python's functions."""
    exec(f"def formula({parameters}):\n {body}", names)  # noqa: S102
    return names["formula"]


@dataclass
class Formula:
    label: str
    dtype: str
    # For each input: its least and greatest value, and its shares of zeros and of NaN.
    inputs: dict[str, list[float]]
    statements: str

    @staticmethod
    def parse(line: str) -> "Formula":
        name, dtype, inputs, statements = (field.strip() for field in line.split("|", 3))
        spans = (field.split(":") for field in inputs.split())
        numbers = {span[0]: [*map(float, span[1:]), 0, 0][:4] for span in spans}
        return Formula(f"{name}, {dtype}", TYPES[dtype], numbers, statements)

    def function(self, names: dict[str, Any]) -> Any:
        return define(", ".join(self.inputs), f"{self.statements}; return r", names)

    def arrays(self, uniform: Callable[[], Any]) -> list[Any]:
        arrays = []
        for low, high, zeros, nans in self.inputs.values():
            values, chance = low + (high - low) * uniform(), uniform()
            values[chance < zeros + nans] = math.nan
            values[chance < zeros] = 0
            arrays.append(values)
        return arrays


def gpu_calls(formula: Formula, length: int) -> dict[str, Callable[[], object]]:
    import cupy
    import cupyx.scipy.special
    import torch

    arrays = formula.arrays(lambda: torch.rand(length, dtype=torch.float64, device="cuda"))
    tensors = [array.to(getattr(torch, formula.dtype)) for array in arrays]
    names = [*FUNCTIONS.split(), "where", "abs"]
    # Without this, the ninth formula would silently run uncompiled.
    torch.compiler.reset()
    compiled = torch.compile(formula.function({n: getattr(torch, n) for n in names}), dynamic=False)

    def in_cupy(name: str) -> Any:
        name = re.sub("^a(sin|cos|tan)", r"arc\1", name)
        return getattr(cupyx.scipy.special if name.startswith("erf") else cupy, name)

    fused = cupy.fuse(formula.function({name: in_cupy(name) for name in names}))
    views = [cupy.from_dlpack(tensor) for tensor in tensors]
    return {"torch.compile": lambda: compiled(*tensors), "cupy.fuse": lambda: fused(*views)}


def compile_ahead(formula: Formula, length: int) -> None:
    for call in gpu_calls(formula, length).values():
        call()


def on_gpu(formulas: list[Formula], length: int) -> None:
    # Compiling takes minutes, so it is done side by side first, into the peers' caches on disk.
    with multiprocessing.get_context("spawn").Pool(max(1, (os.cpu_count() or 1) // 2)) as pool:
        pool.starmap(compile_ahead, [(formula, length) for formula in formulas], chunksize=1)
    for formula in formulas:
        for peer, call in gpu_calls(formula, length).items():
            report(f"{formula.label}: {peer}", torch_median_ms(25, call))


def time_numba(formula: Formula, length: int) -> float:
    import numba
    import numpy as np

    random = np.random.default_rng(1)
    arrays = [
        array.astype(formula.dtype) for array in formula.arrays(lambda: random.random(length))
    ]
    # Plain literals would be f64, and so would all of the arithmetic. Whole exponents stay whole.
    number = r"(\*\*\d+(?![.\d]))|(?<![\w.])(\d+\.?\d*(?:e-?\d+)?)"
    statements = re.sub(number, lambda found: found[1] or f"own({found[2]})", formula.statements)
    loads = "; ".join(f"{name} = all_{name}[i]" for name in formula.inputs)
    parameters = ", ".join(f"all_{name}" for name in formula.inputs)
    names: dict[str, Any] = {name: getattr(math, name) for name in FUNCTIONS.split()}
    names |= {"own": getattr(np, formula.dtype), "prange": numba.prange}
    names["where"] = numba.njit(lambda condition, a, b: a if condition else b)
    loop = f"for i in prange(len(out)): {loads}; {statements}; out[i] = r"

    compiled = numba.njit(parallel=True, error_model="numpy")(
        define(f"out, {parameters}", loop, names)
    )
    out = np.zeros(length, bool if formula.dtype == "uint8" else formula.dtype)
    return host_median_ms(7, lambda: compiled(out, *arrays))


def on_cpu(formulas: list[Formula], length: int, threads: int) -> None:
    import numba

    numba.set_num_threads(threads)
    for formula in formulas:
        report(f"{formula.label}: Numba", time_numba(formula, length))


if __name__ == "__main__":
    if sys.argv[1] == "gpu":
        on_gpu([*map(Formula.parse, sys.argv[3:])], int(sys.argv[2]))
    else:
        on_cpu([*map(Formula.parse, sys.argv[4:])], int(sys.argv[2]), int(sys.argv[3]))
