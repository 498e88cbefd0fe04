"""Histograms in PyTorch (`gpu`), or in fast-histogram (`cpu`)."""

import sys
from functools import partial

from harness import host_median_ms, report, torch_median_ms


def on_gpu() -> None:
    import torch

    uniform = torch.rand(2**28, device="cuda")
    shapes = {"uniform": uniform, "constant": torch.full_like(uniform, 0.3), "skewed": uniform**8}
    for shape, samples in shapes.items():
        for bins in [256, 2048, 1_000_000]:
            work = partial(torch.histc, samples, bins, 0, 1)
            report(f"f32, {bins:,} even bins, {shape}", torch_median_ms(3, work))


def on_cpu() -> None:
    import numpy as np
    from fast_histogram import histogram1d

    uniform = np.random.default_rng(1).random(2**24)
    for shape, unit in {"uniform": uniform, "skewed": uniform**8}.items():
        for name, samples, bins, span in [
            ("f64, 256 even bins", unit, 256, (0, 1)),
            ("f64, 1,000 bins from 0.1 to 0.9", unit, 1000, (0.1, 0.9)),
            ("f32, 256 even bins", unit.astype(np.float32), 256, (0, 1)),
            ("u16, 4,096 bins", (unit * 65536).astype(np.uint16), 4096, (0, 65536)),
        ]:
            report(f"{name}, {shape}", host_median_ms(7, partial(histogram1d, samples, bins, span)))


if __name__ == "__main__":
    if sys.argv[1] == "gpu":
        on_gpu()
    else:
        on_cpu()
