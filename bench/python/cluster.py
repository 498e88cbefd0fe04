"""Times SEBAL on a Dask cluster of one-threaded workers, beside the same in plain dask.array.

Usage: cluster.py PROGRAMS_FOLDER WORKERS...
"""

import sys
import time
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import selp
from distributed import Client, LocalCluster

sys.path.append(str(Path(__file__).parents[1] / "peers"))
from landsat import SCENE, sebal

SIDE = 7800
CHUNK = (1300, 1300)
# Typical digital numbers of a Landsat 8 scene.
LEVELS = {2: 9500, 3: 9000, 4: 8500, 5: 15000, 6: 13000, 7: 10000, 10: 28000}


def read_chunk(number: int, block_id: tuple[int, int]) -> Any:
    """A chunk of a band, made about as fast as one is read from memory."""
    noise = np.random.default_rng([number, *block_id]).integers(0, 2000, (13, CHUNK[1]), np.uint16)
    return np.tile(noise + LEVELS[number], (CHUNK[0] // 13, 1))


def bands_of(rows: int) -> dict[int, Any]:
    """The bands, which no one holds whole."""
    chunks = da.core.normalize_chunks(CHUNK, (rows, SIDE))
    return {
        number: da.map_blocks(read_chunk, number, chunks=chunks, meta=np.empty((0, 0), np.uint16))
        for number in LEVELS
    }


def timed(client: Client, layers: Any) -> tuple[float, Any]:
    """The seconds to compute some layers, and a few rows of them."""
    start = time.perf_counter()
    rows = da.compute(*(layer[:: CHUNK[0] // 2] for layer in layers), scheduler=client)
    return time.perf_counter() - start, rows


def peak_mib(client: Client) -> float:
    """The most that any worker has held so far."""

    # `ru_maxrss` would start from the peak of the process that made the worker.
    statuses = client.run(lambda: Path("/proc/self/status").read_text()).values()
    return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def main(programs: Path, workers: int) -> None:
    """Prints one row."""

    def own(rows: int) -> Any:
        bands = {f"b{number}": band for number, band in bands_of(rows).items()}
        return selp.evaluate(
            (programs / "sebal.selp").read_text(), bands | SCENE, outputs=["rn", "g"]
        )

    with (
        LocalCluster(
            host="127.0.0.1", n_workers=workers, threads_per_worker=1, dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(lambda: selp.__version__ + da.__name__)
        seconds, found = min((timed(client, own(SIDE)) for _ in range(2)), key=lambda run: run[0])
        small = peak_mib(client)
        timed(client, own(10 * SIDE))
        large = peak_mib(client)
        plain = sebal(
            da, {number: band.astype("f4") for number, band in bands_of(SIDE).items()}, **SCENE
        )
        its, expected = min(
            (timed(client, [plain["rn"], plain["g"]]) for _ in range(2)), key=lambda run: run[0]
        )
    if np.isclose(found, expected, 1e-4, 1e-2).mean() < 0.9999:
        sys.exit("the results differ")
    print(
        f"| {workers} | {seconds:.2f} s | {its:.2f} s | {its / seconds:.1f}× | {small:.0f} and {large:.0f} MiB |",
        flush=True,
    )


if __name__ == "__main__":
    print(
        "| workers | selp | dask.array | ratio | a worker's peak, and at ten times the chunks |\n|---|---|---|---|---|"
    )
    for count in sys.argv[2:]:
        main(Path(sys.argv[1]), int(count))
