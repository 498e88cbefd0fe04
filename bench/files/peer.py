"""The scripts that selp replaces: read whole bands with rasterio, compute in f32, write GeoTIFFs.

Usage: peer.py numpy|cupy|torch PROGRAM SCENE_FOLDER OUTPUT_FOLDER THREADS LEVEL

Prints the seconds that each phase took, as JSON.
"""

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

sys.path.append(str(Path(__file__).parents[1] / "peers"))
from landsat import PROGRAMS

__all__ = ["PROGRAMS"]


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
    for number in PROGRAMS[program].bands:
        with rasterio.open(Path(scene, f"b{number}.tif"), num_threads=threads) as band:
            bands[number], profile = band.read(1), band.profile
    marks.append(time.perf_counter())

    rule, _, _, scalars, names = PROGRAMS[program]
    with np.errstate(all="ignore"):
        layers = rule(xp, {n: upload(band) for n, band in bands.items()}, **scalars)
    layers = {name: download(layers[name]) for name in names}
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
