"""Times jobs on scenes beside GDAL 3.13's tools and rasterio, and compares the results.

Needs rasterio, and `gdal` and `gdaldem` on the PATH.
"""

import argparse
import csv
import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.windows import Window
from run import SIDE, THREADS, Run, measure
from scene import make_band, make_scene

DATES = 24
ZONES = (25, 40)
LAYOUT = f"--co COMPRESS=DEFLATE --co NUM_THREADS={THREADS}"
TILED = f"{LAYOUT} --co TILED=YES --co ZLEVEL=1"
MEDIAN = f"""
import glob, numpy as np, rasterio
files = [rasterio.open(path, num_threads={THREADS}) for path in sorted(glob.glob('dates/*.tif'))]
layout = dict(dtype='float32', predictor=3, zlevel=1, num_threads={THREADS})
with rasterio.open('peer.tif', 'w', **files[0].profile | layout) as output:
    for top in range(0, output.height, 256):
        rows = rasterio.windows.Window(0, top, output.width, min(256, output.height - top))
        dates = np.ma.stack([file.read(1, window=rows, masked=True) for file in files])
        output.write(np.nanmedian(dates.astype('f4').filled(np.nan), axis=0), 1, window=rows)
"""


class Job(NamedTuple):
    """Two commands with the same result, to within a tolerance."""

    own: str
    peer: str
    tolerance: float


def jobs() -> dict[str, Job]:
    """By name. Each runs in the scene's folder."""
    recipes = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
    hillshade = re.findall(r"dem.tif (-e '[^']*xres[^']*')", recipes)[0]
    return {
        "cog": Job(
            "eval -i r=b4.tif -i n=b5.tif -e '(n - r) / (n + r)' -o own.tif --cog",
            f"gdal raster calc -q -i r=b4.tif -i n=b5.tif --calc '(n - r) / (n + r)' --ot Float32 --of COG {LAYOUT} --co LEVEL=1 --co PREDICTOR=YES --co RESAMPLING=AVERAGE -o peer.tif",
            1e-6,
        ),
        "hillshade": Job(
            f"eval -i z=b10.tif {hillshade} -o own.tif --type u8 --nodata 0",
            f"gdaldem hillshade -q b10.tif peer.tif {TILED.replace('--co', '-co')} -co PREDICTOR=2",
            1,
        ),
        "mean": Job(
            "eval -i a=b5.tif -e 'mean(a, window=5)' -o own.tif",
            f"gdal raster neighbors -q --kernel equal --size 5 --method mean --ot Float32 {TILED} --co PREDICTOR=3 b5.tif peer.tif",
            0.01,
        ),
        "zones": Job(
            "stats b5.tif -i zone=zones.tif --by zone --csv > own.csv",
            "gdal raster zonal-stats -q b5.tif --zones zones.tif --stat count --stat min --stat max --stat sum --stat mean --stat stdev -o peer.csv",
            1e-6,
        ),
        "median": Job(
            "eval --stack 'a=dates/*.tif' -e 'median(a, axis=0)' -o own.tif",
            f"{sys.executable} -W ignore -c {shlex.quote(MEDIAN)}",
            0,
        ),
    }


def prepare(bands: Path, folder: Path, rows: int, dates: int) -> None:
    """Makes the files that are not there yet. Dates take turns among four images with gaps."""
    make_scene(bands, folder, rows, SIDE, [4, 5, 10])
    if not (folder / "zones.tif").exists():
        with (
            rasterio.open(folder / "b5.tif") as band,
            rasterio.open(folder / "zones.tif", "w", **band.profile) as zones,
        ):
            for top in range(0, rows, 256):
                down = np.arange(top, min(rows, top + 256))[:, None] * ZONES[0] // rows
                stripe = 1 + down * ZONES[1] + np.arange(SIDE) * ZONES[1] // SIDE
                zones.write(stripe.astype("u2"), 1, window=Window(0, top, SIDE, len(stripe)))
    (folder / "dates").mkdir(exist_ok=True)
    for date in range(dates):
        image, link = folder / f"date{date % 4}.tif", folder / f"dates/{date:03}.tif"
        if not image.exists():
            make_band(next(bands.glob("*_band4.tif")), image, rows, SIDE, date)
            with rasterio.open(image, "r+") as file:
                file.nodata = 0
                file.write(
                    np.zeros((2048, 2048), "u2"),
                    1,
                    window=Window(1024 * date, 1024 * date, 2048, 2048),
                )
        if not link.exists():
            link.hardlink_to(image)


def timed(command: str, folder: Path, runs: int) -> Run:
    """The median run."""
    found = []
    for _ in range(runs):
        for old in folder.glob("peer.*" if "peer." in command else "own.*"):
            old.unlink()
        os.sync()
        found.append(measure(["sh", "-c", f"cd {shlex.quote(str(folder))} && {command} && echo"]))
    return sorted(found)[(runs - 1) // 2]


def result(folder: Path, name: str) -> np.ndarray:
    """Some inner rows of a raster, or the means of a table."""
    if (folder / f"{name}.csv").exists():
        return np.array(
            [
                float(row["mean"])
                for row in csv.DictReader((folder / f"{name}.csv").read_text().splitlines())
            ]
        )
    with rasterio.open(folder / f"{name}.tif") as file:
        return np.asarray(file.read(1, window=Window(2, 1000, SIDE - 4, 600)), float)


def main() -> None:
    """Prints a row for each job."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs()))
    parser.add_argument("--selp", type=Path, default=Path("target/release/selp"))
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path("target/scenes"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--tenfold", action="store_true", help="also ten times the rows, or the dates"
    )
    options = parser.parse_args()
    os.environ["GDAL_NUM_THREADS"] = str(THREADS)
    bands, folder = options.shared / "data/l8_mendoza", options.work / f"{SIDE}x{SIDE}"
    prepare(bands, folder, SIDE, DATES)
    print(
        f"{THREADS} cores\n\n| work | selp | peer | ratio | selp's memory |\n|---|---|---|---|---|"
    )
    for name in options.jobs:
        job = jobs()[name]
        command = f"{options.selp.resolve()} -q --device cpu {job.own}"
        own, peer = timed(command, folder, options.runs), timed(job.peer, folder, options.runs)
        if not np.allclose(result(folder, "own"), result(folder, "peer"), 0, job.tolerance):
            sys.exit(f"{name}: the results differ")
        memory = f"{own.peak_mib:.0f} MiB"
        if options.tenfold:
            large = options.work / ("tenfold-dates" if name == "median" else f"{10 * SIDE}x{SIDE}")
            prepare(bands, large, *((SIDE, 10 * DATES) if name == "median" else (10 * SIDE, 0)))
            memory += f", and {timed(command, large, 1).peak_mib:.0f} MiB at ten times"
        print(
            f"| {name} | {own.seconds:.2f} s | {peer.seconds:.2f} s | {peer.seconds / own.seconds:.1f}× | {memory} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
