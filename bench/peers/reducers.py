"""Reducers along axes, by groups and in windows: in PyTorch and CuPy (`gpu`), or in numbagg, NumPy
and SciPy (`cpu THREADS`)."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import host_median_ms, report, report_torch, torch_median_ms

SIDE, CPU_SIDE = 16384, 4096
DATES, MISSING = (24, 4096, 2048), 0.3
GROUPS, RUN = (16, 1000, 100_000), 300


def filters(ndimage: Any) -> dict[str, Callable[[Any], Any]]:
    return {
        "5 × 5 mean": partial(ndimage.uniform_filter, size=5),
        "3 × 3 median": partial(ndimage.median_filter, size=3),
        "15 × 15 max": partial(ndimage.maximum_filter, size=15),
    }


def on_gpu() -> None:
    import cupy
    import torch
    from cupyx.scipy import ndimage

    def rand(*shape: int) -> Any:
        return torch.rand(*shape, device="cuda")

    def time(name: str, work: Callable[..., Any], *inputs: Any) -> None:
        if name.endswith("CuPy"):
            inputs = tuple(cupy.from_dlpack(array) for array in inputs)
        report(name, torch_median_ms(3, lambda: work(*inputs)))

    x, count = rand(SIDE, SIDE), SIDE * SIDE
    for rows, axis in (SIDE, 0), (SIDE, 1), (count // 4, 0), (count // 4, 1), (32, 0):
        report_torch(
            f"sums of [{rows}, {count // rows}] along {axis}",
            lambda x, axis=axis: torch.where(x > 0.5, x, 0).sum(axis),
            x.view(rows, -1),
        )

    dates = torch.where(rand(*DATES) < MISSING, torch.nan, rand(*DATES))
    time("the median of 24 dates: PyTorch", lambda dates: dates.nanmedian(0), dates)

    for groups in GROUPS:
        in_runs = (torch.arange(count, device="cuda") // RUN % groups).int()
        for order, keys in ("in runs", in_runs), ("random", (rand(count) * groups).int() % groups):
            work, sums = f"sums of {groups} groups, {order}", torch.zeros(groups, device="cuda")
            time(f"{work}: PyTorch", partial(sums.index_add_, 0), keys, x.ravel())
            time(f"{work}: CuPy", partial(cupy.bincount, minlength=groups), keys, x.ravel())

    for work, apply in filters(ndimage).items():
        time(f"{work}: CuPy", apply, x)
    report_torch("5 × 5 mean", lambda x: torch.nn.functional.avg_pool2d(x[None], 5, 1), x)


def on_cpu(threads: int) -> None:
    import numba
    import numbagg
    import numpy as np
    from scipy import ndimage

    numba.set_num_threads(threads)
    random = np.random.default_rng(1)
    dates = random.random((24, 2048, 1024), np.float32)
    dates[random.random(dates.shape, np.float32) < MISSING] = np.nan
    median = partial(numbagg.nanquantile, dates, 0.5, axis=0)
    report("the median of 24 dates: numbagg", host_median_ms(3, median))

    x = random.random((CPU_SIDE, CPU_SIDE), np.float32)
    for groups in GROUPS:
        in_runs = np.arange(x.size) // RUN % groups
        for order, keys in ("in runs", in_runs), ("random", random.integers(0, groups, x.size)):
            sums = partial(np.bincount, keys.astype(np.int32), x.ravel(), groups)
            report(f"sums of {groups} groups, {order}: NumPy", host_median_ms(3, sums))
    for work, apply in filters(ndimage).items():
        report(f"{work}: SciPy", host_median_ms(1, partial(apply, x)))


if __name__ == "__main__":
    if sys.argv[1] == "gpu":
        on_gpu()
    else:
        on_cpu(int(sys.argv[2]))
