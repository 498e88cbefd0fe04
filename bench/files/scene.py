"""Makes a Landsat-sized scene by tiling small real bands, with noise so that it compresses as one.

Usage: scene.py BANDS_FOLDER SCENE_FOLDER ROWS COLUMNS BAND...
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

TILE = 256
NOISE = 32


def make_band(source: Path, path: Path, rows: int, columns: int, seed: int) -> None:
    """Writes u16 digital numbers as a tiled Deflate GeoTIFF."""
    with rasterio.open(source) as small:
        pattern = small.read(1).astype(np.int32)
        place = {"crs": small.crs, "transform": small.transform}
    across = pattern[:, np.arange(columns) % pattern.shape[1]]
    random = np.random.default_rng(seed)
    layout = {"tiled": True, "compress": "deflate", "predictor": 2, "num_threads": "all_cpus"}
    with rasterio.open(
        path, "w", "GTiff", columns, rows, 1, dtype="uint16", **place, **layout
    ) as band:
        for top in range(0, rows, TILE):
            stripe = across[np.arange(top, min(top + TILE, rows)) % pattern.shape[0]]
            stripe += random.integers(-NOISE, NOISE + 1, stripe.shape, dtype=np.int32)
            band.write(stripe.astype(np.uint16), 1, window=Window(0, top, columns, len(stripe)))


def make_scene(bands: Path, scene: Path, rows: int, columns: int, numbers: list[int]) -> None:
    """Writes `bN.tif` for each band number that the scene does not have yet."""
    scene.mkdir(parents=True, exist_ok=True)

    def make(number: int) -> None:
        path = scene / f"b{number}.tif"
        if not path.exists():
            make_band(next(bands.glob(f"*_band{number}.tif")), path, rows, columns, number)

    with ThreadPoolExecutor() as pool:
        list(pool.map(make, numbers))


if __name__ == "__main__":
    rows, columns, *numbers = map(int, sys.argv[3:])
    make_scene(Path(sys.argv[1]), Path(sys.argv[2]), rows, columns, numbers)
