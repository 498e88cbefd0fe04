"""Formulas with a shape in `torch.compile` (`gpu`), or the slope in Numba (`cpu THREADS`).

PyTorch's stencils leave out the border, which selp's give too.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

from harness import host_median_ms, report, torch_median_ms

SIDE, ODD_SIDE, CPU_SIDE = 16384, 7801, 8192


def neighbors(z: Any) -> list[Any]:
    """The 3 x 3 neighbours of the elements inside the border, in row-major order."""
    rows, columns = z.shape
    return [z[r : rows - 2 + r, c : columns - 2 + c] for r in range(3) for c in range(3)]


def on_gpu() -> None:
    import torch

    def rand(*shape: int) -> Any:
        return torch.rand(*shape, device="cuda")

    def time(name: str, formula: Callable[..., Any], *inputs: Any) -> None:
        torch.compiler.reset()
        compiled = torch.compile(formula, dynamic=False)
        report(name, torch_median_ms(25, lambda: compiled(*inputs)))

    def laplacian(z: Any) -> Any:
        _, up, _, left, own, right, _, down, _ = neighbors(z)
        return up + down + left + right - 4 * own

    def slope(z: Any) -> Any:
        a, b, c, d, _, f, g, h, i = neighbors(z)
        east, south = c + 2 * f + i - a - 2 * d - g, g + 2 * h + i - a - 2 * b - c
        return torch.atan(torch.hypot(east / 240, south / 240))

    def life(z: Any) -> Any:
        near: Any = sum(neighbors(z))
        return ((near == 3) | ((near == 4) & (z[1:-1, 1:-1] == 1))).to(torch.uint8)

    def luma(pixels: Any) -> Any:
        return 0.299 * pixels[..., 0] + 0.587 * pixels[..., 1] + 0.114 * pixels[..., 2]

    grid, odd, row, column = rand(SIDE, SIDE), rand(ODD_SIDE, ODD_SIDE), rand(SIDE), rand(SIDE, 1)
    time("row and column", lambda x, w, h: torch.where(x > h, x * w, h), grid, row, column)
    time("short rows", lambda x, w: x * w, rand(SIDE**2 // 4, 3), rand(3))
    time("transposed", lambda a, b: a + b.T, grid, rand(SIDE, SIDE))
    time("luma", luma, (255 * rand(SIDE, SIDE, 3)).byte())
    time("bf16", lambda x: torch.where(x > 0.5, x * x, 0.1 * x), grid.bfloat16())
    time("laplacian", laplacian, grid)
    time("slope", slope, grid)
    time("life", life, (rand(2 * SIDE, 2 * SIDE) < 0.4).byte())
    time("odd laplacian", laplacian, odd)
    time("odd slope", slope, odd)


def on_cpu(threads: int) -> None:
    import numba
    import numpy as np

    # As literals these would be f64, and so would all of the arithmetic.
    two, span = np.float32(2), np.float32(240)

    def slope(z: Any, out: Any) -> None:
        for r in numba.prange(1, z.shape[0] - 1):
            up, own, down = z[r - 1], z[r], z[r + 1]
            for c in range(1, z.shape[1] - 1):
                right = up[c + 1] + two * own[c + 1] + down[c + 1]
                east = right - up[c - 1] - two * own[c - 1] - down[c - 1]
                below = down[c - 1] + two * down[c] + down[c + 1]
                south = below - up[c - 1] - two * up[c] - up[c + 1]
                out[r, c] = math.atan(math.hypot(east / span, south / span))

    numba.set_num_threads(threads)
    compiled = numba.njit(parallel=True, error_model="numpy")(slope)
    z = np.random.default_rng(1).random((CPU_SIDE, CPU_SIDE), np.float32)
    out = np.zeros_like(z)
    report("slope", host_median_ms(7, lambda: compiled(z, out)))


if __name__ == "__main__":
    if sys.argv[1] == "gpu":
        on_gpu()
    else:
        on_cpu(int(sys.argv[2]))
