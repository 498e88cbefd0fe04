"""A z-score and a softmax in `torch.compile`. Given a folder of raw u16 bands, also a day's
evapotranspiration there and in CuPy, with the mean that CuPy finds."""

import sys
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import torch
from harness import report, report_torch, torch_median_ms
from landsat import PROGRAMS


def evapotranspiration(folder: Path) -> None:
    rule, _, numbers, scalars, _ = PROGRAMS["evapotranspiration"]
    bands = {n: cupy.asarray(np.fromfile(folder / f"b{n}", np.uint16)) for n in numbers}

    def in_cupy() -> Any:
        return rule(cupy, {n: band.astype("f4") for n, band in bands.items()}, **scalars)["et"]

    def in_torch(bands: dict[int, Any]) -> Any:
        return rule(torch, {n: band.float() for n, band in bands.items()}, **scalars)["et"]

    report("evapotranspiration: CuPy", torch_median_ms(3, in_cupy))
    report("mean", float(in_cupy().mean(dtype="f8")))
    tensors = {n: torch.from_dlpack(band) for n, band in bands.items()}
    report_torch("evapotranspiration", in_torch, tensors, runs=3)


def main() -> None:
    x = torch.rand(1 << 18, 1024, device="cuda")
    report_torch("a z-score", lambda x: (x - x.mean()) / x.std(), x)
    report_torch("softmax of rows of 1,024", lambda x: x.softmax(1), x)
    for folder in sys.argv[1:]:
        evapotranspiration(Path(folder))


if __name__ == "__main__":
    main()
