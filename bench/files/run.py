"""Times selp from file to file beside its peers, and checks every result against NumPy's.

Needs rasterio. `emissivity` also needs gdal_calc.py, and `sebal` a GPU with CuPy and PyTorch.
"""

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from peer import PROGRAMS
from rasterio.windows import Window
from scene import make_scene

SIDE = 7800
THREADS = len(os.sched_getaffinity(0))


@dataclass
class Bench:
    """One program on one scene."""

    options: argparse.Namespace
    program: str
    rows: int = SIDE
    columns: int = SIDE

    def __post_init__(self) -> None:
        self.own = PROGRAMS[self.program]
        self.scene: Path = self.options.work / f"{self.rows}x{self.columns}"
        self.output: Path = self.options.work / "output"
        bands = self.options.shared / "data/l8_mendoza"
        make_scene(bands, self.scene, self.rows, self.columns, self.own.bands)

    def selp(self, device: str) -> list[str]:
        """The command for selp."""
        return [
            *[self.options.selp, "eval", f"--device={device}", "--timings"],
            *[f"-f{self.options.shared}/programs/{name}.selp" for name in self.own.files],
            *[f"-ib{number}={self.scene}/b{number}.tif" for number in self.own.bands],
            *[f"-s{name}={value}" for name, value in self.own.scalars.items()],
            *[f"-o{name}={self.output}/{name}.tif" for name in self.own.layers],
        ]

    def peer(self, library: str, threads: int, level: int) -> list[str]:
        """The command for a rasterio script."""
        script = Path(__file__).with_name("peer.py")
        words = [script, library, self.program, self.scene, self.output, threads, level]
        return [sys.executable, *map(str, words)]

    def gdal_calc(self, threads: int, level: int) -> list[str]:
        """The command for gdal_calc.py, which names each layer once and computes in f32."""
        red, nir = (f"(2e-5*{band}.astype('f4')-0.1)/0.7955021" for band in "AB")
        formula = (
            f"[r:={red}, n:={nir}, s:=1.5*(n-r)/(0.5+n+r),"
            " l:=where(s>0.687, 6, where(s<0.1, 0, -log((0.69-s)/0.59)/0.91)),"
            " where(((n-r)/(n+r)<0)|(l>2.99), 0.98, 0.97+0.0033*l)][-1]"
        )
        layout = ["TILED=YES", "COMPRESS=DEFLATE", "PREDICTOR=3"]
        return [
            *["gdal_calc.py", "--quiet", "--type=Float32", f"--calc={formula}"],
            *["-A", f"{self.scene}/b4.tif", "-B", f"{self.scene}/b5.tif"],
            *[
                f"--co={option}"
                for option in [*layout, f"ZLEVEL={level}", f"NUM_THREADS={threads}"]
            ],
            f"--outfile={self.output}/enb.tif",
        ]

    def check(self) -> None:
        """Compares the first, middle and last rows of each layer with NumPy in f64."""
        for top in (0, self.rows // 2, self.rows - 64):
            window = Window(0, top, self.columns, 64)

            def read(path: Path, window: Window = window) -> np.ndarray:
                with rasterio.open(path) as file:
                    return np.asarray(file.read(1, window=window), np.float64)

            bands = {n: read(self.scene / f"b{n}.tif") for n in self.own.bands}
            with np.errstate(all="ignore"):
                expected = self.own.rule(np, bands, **self.own.scalars)
            for name in self.own.layers:
                found, layer = read(self.output / f"{name}.tif"), expected[name]
                if name == "et":
                    # These rows alone choose other anchors than the scene, so they only come near.
                    is_right = np.corrcoef(found.ravel(), layer.ravel())[0, 1] > 0.95
                else:
                    # A pixel within rounding of a threshold may take the other arm in f32.
                    is_right = np.isclose(found, layer, 1e-5, 5e-6 * layer.max()).mean() >= 0.9999
                if not is_right:
                    sys.exit(f"{name} is wrong from row {top}")

    def time(self, name: str, command: list[str]) -> None:
        """Prints the median time of a whole process, its peak memory and its output's size."""
        runs = []
        for _ in range(self.options.runs):
            shutil.rmtree(self.output, ignore_errors=True)
            self.output.mkdir()
            os.sync()
            runs.append(measure(command))
            self.check()
        median = sorted(runs)[(len(runs) - 1) // 2]
        peak = max(run.peak_mib for run in runs)
        size = sum(path.stat().st_size for path in self.output.iterdir()) / 1e6
        times = f"{median.seconds:.2f} s | {median.processor_seconds:.2f} s"
        print(f"| {name} | {times} | {peak:.1f} MiB | {size:.0f} MB | {median.notes} |", flush=True)


# A child's peak memory starts at its parent's, so a small process does the measuring.
MEASURER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    """What a process took, and the last line that it printed."""

    seconds: float
    processor_seconds: float
    peak_mib: float
    notes: str


def measure(command: list[str]) -> Run:
    """Runs a command, which must succeed."""
    words = [sys.executable, "-S", "-c", MEASURER, *command]
    run = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if run.returncode != 0:
        sys.exit(run.stdout)
    *lines, figures = run.stdout.splitlines()
    seconds, processor_seconds, peak = map(float, figures.split())
    return Run(seconds, processor_seconds, peak, "" if "gdal_calc.py" in command else lines[-1])


def main() -> None:
    """Runs one suite."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=[*PROGRAMS, "scaling"])
    parser.add_argument("--selp", default="target/release/selp")
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path("target/scenes"))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"{options.suite}, {THREADS} cores\n")
    print("| | time | processor time | peak memory | output | phases |")
    print("|---" * 6 + "|")

    if options.suite == "emissivity":
        bench = Bench(options, "emissivity")
        bench.time(f"selp, threads: {THREADS}", bench.selp("cpu"))
        for threads, level in [(1, 6), (THREADS, 6), (THREADS, 1)]:
            setting = f"threads: {threads}, level {level}"
            if shutil.which("gdal_calc.py"):
                bench.time(f"gdal_calc.py, {setting}", bench.gdal_calc(threads, level))
            bench.time(f"rasterio and NumPy, {setting}", bench.peer("numpy", threads, level))
    elif options.suite == "sebal":
        bench = Bench(options, "sebal")
        for device in ["gpu", "cpu"]:
            bench.time(f"selp --device {device}", bench.selp(device))
        for library in ["cupy", "torch", "numpy"]:
            bench.time(f"rasterio and {library}", bench.peer(library, THREADS, 1))
    elif options.suite == "evapotranspiration":
        bench = Bench(options, options.suite)
        bench.time("selp", bench.selp("cpu"))
        bench.time("rasterio and NumPy", bench.peer("numpy", THREADS, 1))
        bench = Bench(options, options.suite, rows=10 * SIDE)
        bench.time("selp, ten times the rows", bench.selp("cpu"))
    else:
        for rows, columns in [(SIDE, SIDE), (10 * SIDE, SIDE), (24_666, 24_666)]:
            bench = Bench(options, "emissivity", rows, columns)
            bench.time(f"{rows} rows of {columns}", bench.selp("cpu"))


if __name__ == "__main__":
    main()
