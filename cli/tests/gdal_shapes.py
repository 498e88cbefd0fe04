"""Neighbours, stacks and f16 in GeoTIFFs. Usage: gdal_shapes.py CHECK SELP"""

import sys
from pathlib import Path

import numpy as np
import rasterio
from gdal import PLACE, RANDOM, create, noise, selp
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

SLOPE = """
    down = neighbor(z, -1, 0) + 2 * z + neighbor(z, 1, 0)
    across = neighbor(z, 0, -1) + 2 * z + neighbor(z, 0, 1)
    dx = (neighbor(down, 0, 1) - neighbor(down, 0, -1)) / 240
    dy = (neighbor(across, 1, 0) - neighbor(across, -1, 0)) / 240
    isnodata(z) ? nodata : atan(sqrt(dx * dx + dy * dy)) * 180 / pi
"""


def gradients(heights, size):
    """Horn's, to the east and to the south. They are NaN at the edge and beside NaN."""
    windows = sliding_window_view(np.pad(heights, 1, constant_values=np.nan), (3, 3))
    weights = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / (8 * size)
    return (windows * weights).sum((2, 3)), (windows * weights.T).sum((2, 3))


def slope():
    heights = RANDOM.integers(0, 200, (1, 600, 90), "i2")
    expected = np.degrees(
        np.arctan(np.hypot(*gradients(np.where(heights == 7, np.nan, heights)[0], 30)))
    )
    files = set()
    for layout in [{"blockysize": 7}, {"tiled": True, "blockxsize": 32, "blockysize": 48}]:
        create("dem.tif", heights, nodata=7, compress="deflate", **layout)
        for piece_bytes in [1, 9000, 200_000, 1 << 24]:
            selp("-i", "z=dem.tif", "-e", SLOPE, "-o", "slope.tif", piece_bytes=piece_bytes)
            files.add(Path("slope.tif").read_bytes())
    assert len(files) == 1
    with rasterio.open("slope.tif") as result:
        assert_allclose(result.read(1), expected, rtol=1e-6, atol=1e-9)
        assert (result.crs, result.transform) == (PLACE["crs"], PLACE["transform"])


def stacks():
    pixels = np.tile(noise("u2", 2), (1, 13, 4))
    create("in.tif", pixels, compress="lzw", blockysize=16)
    expected = [pixels[1], np.roll(pixels[0], -1, 0), np.indices(pixels[0].shape)[0]]
    for piece_bytes in [5000, 1 << 24]:
        selp(
            *["-i", "a=in.tif:1", "-i", "b=in.tif:2"],
            *["-e", "all = stack(b, neighbor(a, 1, 0, edge=wrap), u16(row()))"],
            *["-o", "out.tif", "-o", "out.npy", "-o", "out.csv"],
            piece_bytes=piece_bytes,
        )
        with rasterio.open("out.tif") as bands:
            assert_array_equal(bands.read(), expected)
            assert (bands.dtypes[0], bands.transform) == ("uint16", PLACE["transform"])
        assert_array_equal(np.load("out.npy"), expected)
        assert_array_equal(np.loadtxt("out.csv", delimiter=","), np.vstack(expected))


def halves():
    values = noise("f4") * 100
    values[0, 0, :3] = [1e-6, 65504, np.nan]
    create("in.tif", values)
    outputs = ["-o", "out.tif", "-o", "out.npy", "-o", "out.csv", "-o", "out.png"]
    selp("-i", "a=in.tif", "-e", "a", "--type", "f16", *outputs, piece_bytes=3000)
    expected = values[0].astype("f2")
    assert np.load("out.npy").dtype == "f2"
    assert_array_equal(np.load("out.npy"), expected)
    assert_array_equal(np.loadtxt("out.csv", "f2", delimiter=","), expected)
    with rasterio.open("out.tif") as result:
        assert_array_equal(result.read(1), expected)
    selp("-i", "a=out.tif", "-e", "a", "-o", "back.npy")
    assert np.load("back.npy").dtype == "f4"
    assert_array_equal(np.load("back.npy"), expected)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
