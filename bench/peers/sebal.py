"""SEBAL on a 7,800 x 7,800 scene in PyTorch (`gpu`), or in numexpr (`cpu THREADS`)."""

import math
import re
import sys
from typing import Any

from harness import host_median_ms, report, torch_median_ms

PIXELS = 7800 * 7800
BANDS = ("b2", "b3", "b4", "b5", "b6", "b7", "b10")
WEIGHTS = (0.257048331, 0.251150748, 0.220943613, 0.143411968, 0.116657077, 0.010788262)
SUN = math.sin(math.radians(52.70271194))
TAU = 0.75 + 2e-5 * 927
SUNLIGHT = 1367 * SUN * TAU / 0.9866014**2
SKYLIGHT = 0.85 * (-math.log(TAU)) ** 0.09 * 5.67e-8 * 298.15**4


def on_gpu() -> None:
    import torch

    def sebal(*bands: Any) -> Any:
        reflectances = [(2e-5 * band.float() - 0.1) / SUN for band in bands[:6]]
        weighted = WEIGHTS[0] * reflectances[0]
        for weight, reflectance in zip(WEIGHTS[1:], reflectances[1:], strict=True):
            weighted = weighted + weight * reflectance
        albedo = (weighted - 0.03) / TAU**2
        red, nir = reflectances[2:4]
        ndvi, savi = (nir - red) / (nir + red), 1.5 * (nir - red) / (0.5 + nir + red)
        between = -torch.log((0.69 - savi) / 0.59) / 0.91
        lai = torch.where(savi > 0.687, 6.0, torch.where(savi < 0.1, 0.0, between))
        flat = (ndvi < 0) | (lai > 2.99)
        narrow = torch.where(flat, 0.98, 0.97 + 0.0033 * lai)
        broad = torch.where(flat, 0.98, 0.95 + 0.01 * lai)
        ts = 1321.0789 / torch.log(narrow * 774.8853 / (3.342e-4 * bands[6].float() + 0.1) + 1)
        rn = ((1 - albedo) * SUNLIGHT + broad * SKYLIGHT - broad * 5.67e-8 * ts**4).clamp(min=0)
        share = (ts - 273.15) * (0.0038 + 0.0074 * albedo) * (1 - 0.98 * ndvi**4)
        return rn, torch.where(ndvi >= 0, share * rn, 0.5 * rn).clamp(min=0)

    bands = [torch.randint(7000, 28000, (PIXELS,), dtype=torch.int16, device="cuda") for _ in BANDS]
    compiled = torch.compile(sebal)
    report("eager", torch_median_ms(25, lambda: sebal(*bands)))
    report("compiled", torch_median_ms(25, lambda: compiled(*bands)))


def numexpr_steps() -> dict[str, str]:
    """numexpr has one result a call, so whatever is used twice is a step of its own."""
    reflectances = [f"((2e-5 * {band} - 0.1) / {SUN})" for band in BANDS[:6]]
    terms = zip(WEIGHTS, [*reflectances[:2], "red", "nir", *reflectances[4:]], strict=True)
    weighted = " + ".join(f"{weight} * {reflectance}" for weight, reflectance in terms)
    flat = "(ndvi < 0.0) | (lai > 2.99)"
    narrow = f"where({flat}, 0.98, 0.97 + 0.0033 * lai)"
    share = "(ts - 273.15) * (0.0038 + 0.0074 * albedo) * (1.0 - 0.98 * ndvi**4)"
    between = "-log((0.69 - savi) / 0.59) / 0.91"
    return {
        "red": reflectances[2],
        "nir": reflectances[3],
        "albedo": f"({weighted} - 0.03) / {TAU**2}",
        "ndvi": "(nir - red) / (nir + red)",
        "savi": "1.5 * (nir - red) / (0.5 + nir + red)",
        "lai": f"where(savi > 0.687, 6.0, where(savi < 0.1, 0.0, {between}))",
        "broad": f"where({flat}, 0.98, 0.95 + 0.01 * lai)",
        "ts": f"1321.0789 / log({narrow} * 774.8853 / (3.342e-4 * b10 + 0.1) + 1.0)",
        "net": f"(1.0 - albedo) * {SUNLIGHT} + broad * {SKYLIGHT} - broad * 5.67e-8 * ts**4",
        "rn": "where(net < 0.0, 0.0, net)",
        "flux": f"where(ndvi >= 0.0, {share} * rn, 0.5 * rn)",
        "g": "where(flux < 0.0, 0.0, flux)",
    }


def on_cpu(threads: int) -> None:
    import numexpr
    import numpy as np

    random = np.random.default_rng(1)
    names: dict[str, Any] = {b: random.integers(7000, 28000, PIXELS, np.uint16) for b in BANDS}

    def named_f32(literal: re.Match[str]) -> str:
        """A real literal would make all of numexpr's arithmetic f64."""
        name = "c" + re.sub(r"\W", "_", literal[0])
        names[name] = np.float32(literal[0])
        return name

    real = re.compile(r"\d+\.\d+(e-\d+)?|\d+e-\d+")
    steps = {name: real.sub(named_f32, text) for name, text in numexpr_steps().items()}
    names |= {name: np.empty(PIXELS, np.float32) for name in steps}

    def sebal() -> None:
        for name, text in steps.items():
            numexpr.evaluate(text, names, out=names[name], casting="safe")

    numexpr.set_num_threads(threads)
    report("numexpr", host_median_ms(3, sebal))


if __name__ == "__main__":
    if sys.argv[1] == "gpu":
        on_gpu()
    else:
        on_cpu(int(sys.argv[2]))
