"""The scripts that selp replaces: read whole bands with rasterio, compute in f32, write GeoTIFFs.

Usage: peer.py numpy|cupy|torch emissivity|sebal SCENE_FOLDER OUTPUT_FOLDER THREADS LEVEL

Prints the seconds that each phase took, as JSON.
"""

import importlib
import json
import math
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

Layers = dict[str, Any]

BANDS = {"emissivity": [4, 5], "sebal": [2, 3, 4, 5, 6, 7, 10]}
SCALARS = {
    "emissivity": {"sun": 0.7955021},
    "sebal": {
        "sun_elevation": 52.70271194,
        "sun_distance": 0.9866014,
        "elevation": 927,
        "air": 298.15,
    },
}


def vegetation(xp: Any, red: Any, nir: Any) -> tuple[Any, Any]:
    """NDVI and the leaf area index."""
    ndvi = (nir - red) / (nir + red)
    savi = 1.5 * (nir - red) / (0.5 + nir + red)
    lai = xp.where(savi < 0.1, 0, -xp.log((0.69 - savi) / 0.59) / 0.91)
    return ndvi, xp.where(savi > 0.687, 6, lai)


def emissivity(xp: Any, b: dict[int, Any], sun: float) -> Layers:
    """The last layer of emissivity.selp."""
    ndvi, lai = vegetation(xp, (2e-5 * b[4] - 0.1) / sun, (2e-5 * b[5] - 0.1) / sun)
    return {"enb": xp.where((ndvi < 0) | (lai > 2.99), 0.98, 0.97 + 0.0033 * lai)}


def sebal(xp: Any, b: dict[int, Any], **scalars: float) -> Layers:
    """Net radiation and soil heat flux, as in sebal.selp."""
    sun = math.sin(math.radians(scalars["sun_elevation"]))
    tau = 0.75 + 2e-5 * scalars["elevation"]
    light = [(2e-5 * b[number] - 0.1) / sun for number in range(2, 8)]
    weights = [0.257048331, 0.251150748, 0.220943613, 0.143411968, 0.116657077, 0.010788262]
    albedo = (sum(w * band for w, band in zip(weights, light, strict=True)) - 0.03) / tau**2
    ndvi, lai = vegetation(xp, light[2], light[3])
    water_or_canopy = (ndvi < 0) | (lai > 2.99)
    enb = xp.where(water_or_canopy, 0.98, 0.97 + 0.0033 * lai)
    e0 = xp.where(water_or_canopy, 0.98, 0.95 + 0.01 * lai)
    ts = 1321.0789 / xp.log(enb * 774.8853 / (3.342e-4 * b[10] + 0.1) + 1)
    short_in = 1367 * sun * tau / scalars["sun_distance"] ** 2
    long_in = 0.85 * (-math.log(tau)) ** 0.09 * 5.67e-8 * scalars["air"] ** 4
    rn = xp.clip((1 - albedo) * short_in + e0 * long_in - e0 * 5.67e-8 * ts**4, 0, None)
    soil = (ts - 273.15) * (0.0038 + 0.0074 * albedo) * (1 - 0.98 * ndvi**4) * rn
    return {"rn": rn, "g": xp.clip(xp.where(ndvi >= 0, soil, 0.5 * rn), 0, None)}


def main(library: str, program: str, scene: str, output: str, threads: str, level: str) -> None:
    """Runs one program from file to file."""
    marks = [time.perf_counter()]
    xp = importlib.import_module(library)
    upload: Any = {
        "numpy": lambda band: band.astype(np.float32),
        "cupy": lambda band: xp.asarray(band).astype(np.float32),
        "torch": lambda band: xp.from_numpy(band).cuda().float(),
    }[library]
    download: Any = {
        "numpy": lambda layer: layer,
        "cupy": lambda layer: layer.get(),
        "torch": lambda layer: layer.cpu().numpy(),
    }[library]
    marks.append(time.perf_counter())

    bands = {}
    for number in BANDS[program]:
        with rasterio.open(Path(scene, f"b{number}.tif"), num_threads=threads) as band:
            bands[number], profile = band.read(1), band.profile
    marks.append(time.perf_counter())

    compute: Any = emissivity if program == "emissivity" else sebal
    with np.errstate(all="ignore"):
        layers = compute(xp, {n: upload(band) for n, band in bands.items()}, **SCALARS[program])
    layers = {name: download(layer) for name, layer in layers.items()}
    marks.append(time.perf_counter())

    profile.update(dtype="float32", predictor=3, zlevel=level, num_threads=threads)
    for name, layer in layers.items():
        with rasterio.open(Path(output, f"{name}.tif"), "w", **profile) as file:
            file.write(layer, 1)
    marks.append(time.perf_counter())
    phases = zip(["import", "read", "compute", "write"], np.diff(marks).round(2), strict=True)
    print(json.dumps(dict(phases)))


if __name__ == "__main__":
    main(*sys.argv[1:])
