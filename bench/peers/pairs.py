"""Four rules over all pairs, in KeOps (`gpu COUNT`) or in a Numba loop (`cpu COUNT THREADS`)."""

import contextlib
import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import host_median_ms, report, torch_median_ms


def on_gpu(count: int) -> None:
    import torch

    # KeOps reports its compilations on stdout.
    with contextlib.redirect_stdout(sys.stderr):
        from pykeops.torch import LazyTensor

        targets, sources, weights = (torch.rand(count, n, device="cuda") for n in (3, 3, 1))
        square = LazyTensor(targets[:, None]).sqdist(LazyTensor(sources[None]))
        cube = (1e-4 / square) ** 3
        near = (square - 0.25).ifelse(0.0, cube * cube - cube)
        rules = {
            "Gaussian": (LazyTensor(weights[None]) * (-50 * square).exp()).sum,
            "1/a or 0": (-square).ifelse(0.0, 1 / square).sum,
            "Lennard-Jones": (-square).ifelse(0.0, near).sum,
            "nearest": square.argmin,
        }
        times = {name: torch_median_ms(3, partial(reduce, 1)) for name, reduce in rules.items()}
    for name, milliseconds in times.items():
        report(f"{name}: KeOps", milliseconds)


def on_cpu(count: int, threads: int) -> None:
    import numba
    import numpy as np

    numba.set_num_threads(threads)
    targets, sources = np.random.default_rng(1).random((2, 4, count), np.float32)
    one, steep, size, reach = np.array([1, -50, 1e-4, 0.25], np.float32)

    def lennard_jones(total: Any, square: Any, _: Any) -> Any:
        if square == 0 or square >= reach:
            return total
        ratio = size / square
        cube = ratio * ratio * ratio
        return total + (cube * cube - cube)

    rules: dict[str, tuple[float, Callable[..., Any]]] = {
        "Gaussian": (0, lambda total, square, weight: total + weight * math.exp(steep * square)),
        "1/a or 0": (0, lambda total, square, _: total + one / square if square else total),
        "Lennard-Jones": (0, lennard_jones),
        "nearest": (math.inf, lambda least, square, _: min(least, square)),
    }

    def all_pairs(rule: Any, start: Any, a: Any, b: Any) -> Any:
        results = np.empty(count, np.float32)
        for i in numba.prange(count):
            result = start
            for j in range(count):
                x, y, z = a[0, i] - b[0, j], a[1, i] - b[1, j], a[2, i] - b[2, j]
                result = rule(result, x * x + y * y + z * z, b[3, j])
            results[i] = result
        return results

    compiled = numba.njit(all_pairs, parallel=True, error_model="numpy")
    for name, (start, rule) in rules.items():
        own = numba.njit(rule, error_model="numpy")
        work = partial(compiled, own, np.float32(start), targets, sources)
        report(f"{name}: Numba", host_median_ms(3, work))


if __name__ == "__main__":
    if sys.argv[1] == "gpu":
        on_gpu(int(sys.argv[2]))
    else:
        on_cpu(int(sys.argv[2]), int(sys.argv[3]))
