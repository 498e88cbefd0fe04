"""Bands, stacks, windows and COGs against GDAL and NumPy. Usage: gdal_scenes.py CHECK SELP"""

import csv
import re
import resource
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import rasterio
from gdal import PLACE, RANDOM, create, noise, selp
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.enums import ColorInterp, Resampling
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

TILED = {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": "deflate"}


def read(path):
    with rasterio.open(path) as file:
        return file.read(masked=True)


def same(path, expected):
    found = read(path)
    assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))
    assert_array_equal(found.filled(0), np.ma.filled(expected, 0))


def moved(columns, rows, scale=1):
    return PLACE["transform"] * Affine.translation(columns, rows) * Affine.scale(scale)


def bands():
    for count in (4, 40):
        pixels = noise("u1", count)
        create("many.tif", pixels, photometric="minisblack", **TILED)
        selp("-i", "a=many.tif:all", "-e", "max(a, axis=0)", "-o", "most.tif", piece_bytes=9000)
        same("most.tif", pixels.max(0, keepdims=True))
    selp("-i", "a=many.tif:3,2,1", "-e", "a", "-o", "rgb.tif", "-o", "rgb.png", piece_bytes=900)
    same("rgb.tif", pixels[2::-1])
    same("rgb.png", pixels[2::-1])
    with rasterio.open("rgb.tif") as rgb:
        assert rgb.colorinterp == (ColorInterp.red, ColorInterp.green, ColorInterp.blue)

    program = "grün = a; stack(a < 9 ? nodata : a, grün, a)"
    selp("-i", "a=many.tif:1", "-e", program, "-o", "named.tif", "-o", "clear.png")
    with rasterio.open("named.tif") as named, rasterio.open("clear.png") as clear:
        assert named.descriptions == (None, "grün", "a")
        assert_array_equal(clear.read(4), np.where(pixels[0] < 9, 0, 255))
        assert_array_equal(clear.read(2), pixels[0])
    assert "no band 41" in selp("-i", "a=many.tif:1,41", "-e", "a", "-o", "a.tif", status=1)


def stacks():
    Path("dates").mkdir()
    dates = []
    for nth in range(300):
        nodata = [None, 0, -9999, np.nan][nth % 4]
        pixels = RANDOM.choice(
            np.array([0, 1, 2, -9999, nth, np.nan if nth % 4 == 3 else 7], "f4"), (1, 20, 9)
        )
        dates.append(read(create(f"dates/{nth:03}.tif", pixels, nodata=nodata))[0])
    resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
    stack = ["--stack", "t=dates/*.tif"]
    selp(
        *stack, "-e", "m = median(t, axis=0); t", "-o", "m=m.tif", "-o", "t.tif", piece_bytes=30_000
    )
    same("t.tif", np.ma.stack(dates))
    same("m.tif", np.ma.median(np.ma.stack(dates), axis=0, keepdims=True))

    refused = [*stack, "-e", "t", "-o", "no.tif"]
    for pixels, options, words in [
        (dates[0].data[None], {"transform": moved(1, 0)}, "--extent"),
        (dates[0].data[None], {"crs": "EPSG:32620"}, "gdalwarp -t_srs EPSG:32619"),
        (dates[0].data[None, 1:], {}, "shapes differ"),
        (dates[0].data[None].astype("i2"), {}, "differ in type"),
    ]:
        message = selp(*refused, status=1) if create("dates/150.tif", pixels, **options) else ""
        assert "150.tif" in message and words in message, message
    assert "no file matches none/*" in selp(
        "--stack", "t=none/*", "-e", "t", "-o", "no.tif", status=1
    )
    assert not Path("no.tif").exists()


def tall_stacks():
    """Files of several blocks, each with its own extent, mask and scale."""
    expected = np.ma.masked_all((3, 705, 24))
    for nth in range(3):
        pixels, mask = (
            RANDOM.integers(0, 999, (1, 700, 20), "u2"),
            RANDOM.random((700, 20)) < 0.9 + nth,
        )
        with rasterio.open(
            create(f"t{nth}.tif", pixels, transform=moved(2 * nth, [0, 5, 3][nth]), **TILED), "r+"
        ) as file:
            file.scales, file.offsets = [0.5**nth], [nth]
            if nth == 0:
                file.write_mask(mask)
        expected[nth, [0, 5, 3][nth] :, 2 * nth :][:700, :20] = np.ma.array(
            pixels[0] * 0.5**nth + nth, mask=~mask
        )
    flags = [
        "--stack",
        "t=t?.tif",
        "--extent",
        "union",
        "--apply-masks",
        "--unscale",
        "-e",
        "t",
        "-o",
        "all.tif",
    ]
    selp(*flags, piece_bytes=20_000)
    same("all.tif", expected)
    selp(*flags, "--crop", "250,1,400,22", piece_bytes=20_000)
    same("all.tif", expected[:, 250:650, 1:23])


def windows():
    pixels = noise("i2", 2)
    create("a.tif", pixels, **TILED)
    np.save("row.npy", np.arange(70, dtype="i2"))
    np.save("cube.npy", pixels)
    inputs = [
        "-i",
        "a=a.tif:2",
        "-i",
        "row=row.npy",
        "-i",
        "cube=cube.npy",
        "-e",
        "max(min(a, row), cube)",
        "-o",
        "cut.tif",
    ]
    west, north = PLACE["transform"] * (35.5, 17)
    east, south = PLACE["transform"] * (60, 30.1)
    for flag in (["--crop", "17,35,14,25"], ["--bbox", f"{west},{south},{east},{north}"]):
        selp(*inputs, *flag, piece_bytes=500)
        same("cut.tif", np.maximum(np.minimum(pixels[1], np.arange(70)), pixels)[:, 17:31, 35:60])
        with rasterio.open("cut.tif") as cut, rasterio.open("a.tif") as whole:
            assert (cut.crs, cut.transform) == (
                whole.crs,
                whole.window_transform(Window(35, 17, 25, 14)),
            )

    # Every tile outside the window is spoilt, so reading one is an error.
    with rasterio.open("a.tif") as whole, open("a.tif", "r+b") as file:
        for (row, column), _ in whole.block_windows():
            if row != 1 or column not in (2, 3):
                file.seek(int(whole.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", 1)))
                file.write(b"junk")
    selp(*inputs, "--crop", "17,35,14,25")
    assert "damaged" in selp(*inputs, "--crop", "17,31,14,25", status=1)
    assert "45 rows and 70 columns" in selp(*inputs, "--crop", "40,0,6,1", status=1)
    assert "touches no pixel" in selp(*inputs, "--bbox", "-69,-33,-68,-32", status=1)


def unlike_grids():
    create("fine.tif", noise("u2"), nodata=7)
    both = [
        "-i",
        "a=fine.tif",
        "-i",
        "b=other.tif",
        "-e",
        "p = a; q = b",
        "-o",
        "p=p.tif",
        "-o",
        "q=q.tif",
        "--type=i32",
        "--nodata=-1",
    ]
    for transform, flags, shape in [
        (moved(3, -2), ["--extent", "intersection"], (43, 67)),
        (moved(3, -2), ["--extent", "union"], (47, 73)),
        (moved(-5, 7, 2), ["--like", "a"], (45, 70)),
        (moved(-5, 7, 3), ["--like", "b"], (45, 70)),
        (moved(-4, 6, 2), ["--like", "b", "--extent", "intersection"], (19, 35)),
        (moved(-5, 7, 6), ["--extent", "union"], (277, 420)),
    ]:
        create("other.tif", noise("u2"), transform=transform, **TILED)
        assert "--extent" in selp(*both, status=1)
        selp(*both, *flags, piece_bytes=5000)
        for source, result in (("fine.tif", "p.tif"), ("other.tif", "q.tif")):
            with rasterio.open(source) as whole, rasterio.open(result) as own:
                assert own.shape == shape, (flags, own.shape)
                grid = {"transform": own.transform, "width": own.width, "height": own.height}
                with WarpedVRT(
                    whole, **grid, dtype="int32", nodata=-1, resampling=Resampling.nearest
                ) as warped:
                    same(result, warped.read(masked=True))
    for transform in (moved(0.5, 0), moved(0, 0, 1.5)):
        create("other.tif", noise("u2"), transform=transform)
        message = selp(*both, "--like", "a", status=1)
        assert "gdalwarp -te 510495 -3652335 512595 -3650985 -ts 70 45 other.tif" in message, (
            message
        )
    create("other.tif", noise("u2"), transform=moved(70, 0))
    assert "no pixel in common" in selp(*both, "--extent", "intersection", status=1)


def ground():
    transform = PLACE["transform"] * Affine.rotation(20) * Affine.scale(1, 2)
    create("a.tif", noise("f8"), transform=transform)
    selp(
        "-i",
        "a=a.tif",
        "-e",
        "stack(x(), y(), xres(), yres())",
        "-o",
        "places.tif",
        "--crop",
        "5,6,30,40",
        piece_bytes=3000,
    )
    x, y = transform * np.meshgrid(np.arange(6.5, 46), np.arange(5.5, 35))
    assert_allclose(read("places.tif"), np.broadcast_arrays(x, y, 30, 60), 1e-14)
    assert "georeferenced" in selp("-e", "x()", status=1)


def meanings():
    palette = {0: (1, 2, 3, 255), 9: (200, 100, 0, 255)}
    with rasterio.open(create("classes.tif", noise("u1")), "r+") as file:
        file.write_colormap(1, palette)
    with rasterio.open(create("t.tif", noise("i2", 2)), "r+") as file:
        file.scales, file.offsets, file.units = [0.01, 2], [273.15, 0], ["°K", "m<s"]
    inputs = ["-i", "c=classes.tif", "-i", "t=t.tif:1", "-i", "both=t.tif:all", "-o", "out.tif"]
    for program, scales in [
        ("warm = t > 0 ? t : nodata; max(warm, window=3)", (0.01,)),
        ("c > 9 ? nodata : both", (0.01, 2)),
        ("stack(t, c, t + 0)", (0.01, 1, 1)),
        ("max(both, axis=0)", (1,)),
        ("t > 0 ? t : 0", (1,)),
        ("repeat 2 { t = t + 1 }; t", (1,)),
    ]:
        selp(*inputs, "-e", program)
        with rasterio.open("out.tif") as out:
            assert out.scales == scales, program
            assert (out.offsets[0], out.units[0]) == (
                (273.15, "°K") if scales[0] != 1 else (0, None)
            )
    assert "not applied" not in selp(*inputs, "-e", "both", "--unscale")
    with rasterio.open("out.tif") as out:
        assert (out.scales, out.units) == ((1, 1), ("°K", "m<s"))
        assert_array_equal(
            out.read(),
            (read("t.tif") * np.array([[[0.01]], [[2]]]) + [[[273.15]], [[0]]]).astype("f4"),
        )
    for program, has_palette in (("t > 0 ? c : nodata", True), ("c & 1", False)):
        selp(*inputs, "-e", program, "--cog")
        with rasterio.open("out.tif") as out:
            assert (out.colorinterp[0] == ColorInterp.palette) == has_palette
            assert not has_palette or out.colormap(1)[9] == palette[9]


def cogs():
    for dtype, count, nodata in (("f4", 1, np.nan), ("f8", 2, -9999), ("u1", 3, 255), ("i2", 1, 0)):
        level = np.ma.masked_equal(RANDOM.integers(0, 3, (count, 1031, 523)).astype(dtype), 0)
        create("a.tif", level.data, nodata=0, photometric="minisblack")
        selp(
            "-i",
            "a=a.tif:all",
            "-e",
            "a",
            "-o",
            "cog.tif",
            "--cog",
            f"--nodata={nodata}",
            piece_bytes=300_000,
        )
        same("cog.tif", level)
        with rasterio.open("cog.tif") as cog:
            assert (
                cog.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
                and cog.transform == PLACE["transform"]
            )
            assert len(cog.overviews(1)) == 3
            starts = [
                int(cog.get_tag_item("BLOCK_OFFSET_0_0", "TIFF", 1, ovr=own))
                for own in (2, 1, 0, None)
            ]
            assert (
                starts == sorted(starts)
                and int(cog.get_tag_item("IFD_OFFSET", "TIFF", 1, ovr=2)) < starts[0]
            )
        for nth in range(3):
            rows, columns = (
                np.minimum(np.arange(side + side % 2), side - 1) for side in level.shape[1:]
            )
            four = [
                level[:, rows[down::2]][:, :, columns[across::2]]
                for down in (0, 1)
                for across in (0, 1)
            ]
            level = np.ma.stack(four).mean(0) if dtype[0] == "f" else four[3]
            for earlier in four[2::-1] if dtype[0] != "f" else ():
                level = np.ma.where(earlier.mask, level, earlier)
            with rasterio.open("cog.tif", overview_level=nth) as overview:
                assert_allclose(
                    overview.read(masked=True).astype(float).filled(-1),
                    level.astype(float).filled(-1),
                    1e-6,
                )
    assert "--cog" in selp("-i", "a=a.tif", "-e", "a", "-o", "a.npy", "--cog", status=1)
    assert not list(Path().glob(".*"))


def recipes():
    """Runs each command of the page, and compares its result with NumPy's."""
    b4, b5, qa, zones = RANDOM.integers(
        [[[6000]]] * 2 + [[[0]]] * 2, [[[20000]]] * 2 + [[[9]], [[4]]], (4, 45, 70)
    ).astype("u2")
    dem, scene = RANDOM.normal(40, 20, (45, 70)).cumsum(0).astype("f4"), noise("u2", 3)
    red, nir = np.ma.masked_equal(RANDOM.integers(0, 6, (2, 5, 45, 70)).astype("u2"), 0)
    Path("dates").mkdir()
    files = {"B4": b4, "B5": b5, "QA": qa, "zones": zones, "dem": dem, "scene": scene}
    for name, pixels in files.items():
        create(f"{name}.tif", pixels.reshape(-1, 45, 70))
    for nth in range(5):
        create(f"dates/{nth}_red.tif", red.data[nth : nth + 1], nodata=0)
        create(f"dates/{nth}_nir.tif", nir.data[nth : nth + 1], nodata=0)
    factors = "".join(
        f"    REFLECTANCE_MULT_BAND_{n} = 2.0000E-05\n    REFLECTANCE_ADD_BAND_{n} = -0.100000\n"
        for n in (4, 5)
    )
    Path("MTL.txt").write_text(
        f'GROUP = A\n  GROUP = B\n    ORIGIN = "USGS"\n{factors}  END_GROUP = B\nEND\n'
    )

    page = Path(__file__).parents[2] / "docs/recipes.md"
    commands = re.findall(r"```sh\nselp (.*?)```", page.read_text(), re.DOTALL)
    assert len(commands) == 8
    for command in commands:
        run = subprocess.run(
            f"{shlex.quote(sys.argv[2])} -q {command}",
            shell=True,
            capture_output=True,
            text=True,
            check=False,
        )
        assert (run.returncode, run.stderr) == (0, ""), (command, run.stderr)

    r, n = 2e-5 * b4 - 0.1, 2e-5 * b5 - 0.1
    assert_allclose(
        read("ndvi.tif")[0].filled(9), np.where(qa == 8, 9, (n - r) / (n + r)), atol=1e-5
    )
    low, high = np.quantile(scene[::-1], [0.02, 0.98], axis=(1, 2), keepdims=True)
    assert_allclose(
        read("rgb.png"), (255 * (scene[::-1] - low) / (high - low)).clip(0, 255), atol=0.51
    )
    weighted = (sliding_window_view(dem, (3, 3)) * np.outer([1, 2, 1], [-1, 0, 1])).sum(
        (2, 3)
    ) / 240
    other = (sliding_window_view(dem, (3, 3)) * np.outer([-1, 0, 1], [1, 2, 1])).sum((2, 3)) / 240
    slope, aspect = np.arctan(np.hypot(weighted, other)), np.arctan2(-weighted, other)
    light = np.sqrt(0.5) * (np.cos(slope) + np.sin(slope) * np.cos(np.radians(315) - aspect))
    assert_allclose(read("shade.tif")[0, 1:-1, 1:-1], 1 + 254 * light.clip(0), atol=0.51)
    same("clouds.tif", sliding_window_view(np.pad(qa == 8, 3), (7, 7)).any((2, 3))[None])
    same("composite.tif", np.ma.median(red, axis=0, keepdims=True))
    ndvi = (nir.astype("f4") - red) / (nir + red)
    same(
        "greenest.tif",
        np.ma.masked_where(
            ndvi.mask.all(0)[None], np.take_along_axis(red, ndvi.argmax(0)[None], 0)
        ),
    )
    means = [
        float(row["mean"]) for row in csv.DictReader(Path("zones.csv").read_text().splitlines())
    ]
    assert_allclose(means, [dem[zones == zone].mean(dtype=float) for zone in range(4)])
    same("classes.tif", 1 + np.digitize(dem, [200, 500, 1000])[None])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]]()
