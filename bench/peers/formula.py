"""The emissivity rule in PyTorch (`gpu`), or in numexpr and NumPy (`cpu THREADS`)."""

import sys
from typing import Any

from harness import host_median_ms, report, torch_median_ms

SUN = 0.7955021


def on_gpu() -> None:
    import torch

    def rule(ndvi: Any, lai: Any) -> Any:
        return torch.where((ndvi < 0) | (lai > 2.99), 0.98, 0.97 + 0.0033 * lai)

    def from_bands(b4: Any, b5: Any) -> Any:
        red, nir = (2e-5 * b4.float() - 0.1) / SUN, (2e-5 * b5.float() - 0.1) / SUN
        savi = 1.5 * (nir - red) / (0.5 + nir + red)
        between = -torch.log((0.69 - savi) / 0.59) / 0.91
        lai = torch.where(savi > 0.687, 6.0, torch.where(savi < 0.1, 0.0, between))
        return rule((nir - red) / (nir + red), lai)

    layers = [torch.empty(2**28, device="cuda").uniform_(*span) for span in [(-1, 1), (0, 6)]]
    report("rule, eager", torch_median_ms(25, lambda: rule(*layers)))

    bands = [torch.randint(7000, 28000, (7800, 7800), dtype=torch.int16).cuda() for _ in range(2)]
    compiled = torch.compile(from_bands)
    report("bands, eager", torch_median_ms(25, lambda: from_bands(*bands)))
    report("bands, compiled", torch_median_ms(25, lambda: compiled(*bands)))


def on_cpu(threads: int) -> None:
    import numexpr
    import numpy as np

    random = np.random.default_rng(1)
    ndvi, lai = (random.uniform(*span, 2**26).astype(np.float32) for span in [(-1, 1), (0, 6)])
    enb = np.empty_like(ndvi)
    # As literals these would be f64, and so would all of numexpr's arithmetic.
    constants = {"zero": 0, "dense": 2.99, "flat": 0.98, "base": 0.97, "slope": 0.0033}
    names: dict[str, Any] = {name: np.float32(value) for name, value in constants.items()}
    names |= {"ndvi": ndvi, "lai": lai}
    rule = "where((ndvi < zero) | (lai > dense), flat, base + slope * lai)"

    numexpr.set_num_threads(threads)
    report("numexpr", host_median_ms(7, lambda: numexpr.evaluate(rule, names, out=enb)))
    report("add", host_median_ms(7, lambda: np.add(ndvi, lai, out=enb)))


if __name__ == "__main__":
    if sys.argv[1] == "gpu":
        on_gpu()
    else:
        on_cpu(int(sys.argv[2]))
