"""Georeferencing and sidecars, judged by GDAL. Usage: gdal_places.py CHECK SELP"""

import sys
from pathlib import Path

import numpy as np
import rasterio
from gdal import PLACE, copies_faithfully, create, noise, selp
from numpy.testing import assert_array_equal
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.rpc import RPC

PIXELS = noise("u1")
NOWHERE = {"crs": None, "transform": None}
EQUAL_EARTH = "+proj=eqearth +lon_0=20 +datum=WGS84"
TERMS = [1.0] + [0.0] * 19
RPCS = RPC(9, 1, 50, 1, TERMS, TERMS, 20, 20, 10, 1, TERMS, TERMS, 30, 30)


def add(*paths, output="out.tif", status=0):
    inputs = [f"-ia{index}={path}" for index, path in enumerate(paths)]
    program = " + ".join(f"a{index}" for index in range(len(paths)))
    return selp(*inputs, "-e", program, "-o", output, status=status)


def place(path):
    with rasterio.open(path) as file:
        return file.crs, file.transform


def names(pattern):
    return sorted(path.name for path in Path().glob(pattern))


def different_crss():
    local = 'LOCAL_CS["{}",UNIT["metre",1]]'.format
    for ours, theirs, status, words in [
        ("ESRI:54009", "ESRI:54030", 1, ["differ in their projection", "Mollweide and Robinson"]),
        ("ESRI:54009", "+proj=moll +lon_0=9 +datum=WGS84", 1, ["central meridian (0 and 9)"]),
        ("ESRI:54009", "EPSG:4326", 1, ["projected and geographic"]),
        (EQUAL_EARTH, EQUAL_EARTH.replace("20", "21"), 1, ["(20 and 21)"]),
        (EQUAL_EARTH, "ESRI:54009", 1, ["Equal Earth and Mollweide"]),
        ("ESRI:54012", "ESRI:54010", 0, ["warning", "Eckert_IV", "Eckert_VI"]),
        (local("Mine A"), local("Mine B"), 0, ["warning", "Mine A", "Mine B"]),
        (EQUAL_EARTH, "EPSG:32619", 0, ["warning", "EPSG:32619"]),
        ("EPSG:32619+5773", "EPSG:32619+3855", 0, ["warning", "5773", "3855"]),
    ]:
        paths = [create("ours.tif", PIXELS, crs=ours), create("theirs.tif", PIXELS, crs=theirs)]
        # The first input has no CRS, which must hide nothing.
        said = add(create("none.tif", PIXELS, crs=None), *paths, status=status)
        assert all(word in said for word in words), said
        assert "warning" not in add("ours.tif", create("twin.tif", PIXELS, crs=ours))


def parts():
    create("utm.tif", PIXELS)
    assert "warning" not in add(create("no_crs.tif", PIXELS, crs=None), "utm.tif")
    assert place("out.tif") == place("utm.tif")

    # The keys of one file say that its transform is of centres, and the other's is of corners.
    with rasterio.open(create("only_crs.tif", PIXELS, transform=None), "r+") as file:
        file.update_tags(AREA_OR_POINT="Point")
    add("only_crs.tif", "no_crs.tif", create("rpcs.tif", PIXELS, rpcs=RPCS, **NOWHERE))
    with rasterio.open("out.tif") as out:
        assert (out.crs, out.transform) == place("utm.tif") and out.rpcs.lat_off == 50

    create("beside.tif", PIXELS, crs=EQUAL_EARTH)
    assert Path("beside.tif.aux.xml").exists()
    add("no_crs.tif", "beside.tif")
    assert place("out.tif") == place("beside.tif") and place("out.tif")[0] is not None
    add(create("picture.png", PIXELS, "PNG"))
    assert place("out.tif") == place("utm.tif")

    points = [GroundControlPoint(row, row * row, 5 + row, 9 - row) for row in range(3)]
    add(create("points.png", PIXELS, "PNG", transform=None, gcps=points))
    with rasterio.open("out.tif") as out:
        assert [point.x for point in out.gcps[0]] == [5, 6, 7] and out.gcps[1] == PLACE["crs"]
    assert "cannot keep the control points in points.png" in add("utm.tif", "points.png")

    create("scene.tif", PIXELS, rpcs=RPCS, profile="baseline", **NOWHERE)
    Path("scene.tif.aux.xml").unlink(missing_ok=True)
    assert "cannot keep the RPCs in scene.RPB" in add("scene.tif")
    add("scene.tif", output="scene.tif")
    with rasterio.open("scene.tif") as scene:
        assert scene.rpcs.lat_off == 50


def world_files():
    create("world.tif", PIXELS, **NOWHERE)
    for text in [
        "30\n0\n0\n-30\n15\n85\n7\n8\n",
        "\r\n30 pixel\r\n0\r\n\r\n0\r\n-30,0 pixel\r\n15\r\n85\r\nmade by hand\r\n",
    ]:
        Path("world.tfw").write_text(text)
        copies_faithfully("world.tif")
        assert place("copy1.tif")[1][:6] == (30, 0, 0, 0, -30, 100)
    for text in ["", "30\n0\n0\n", "0\n" * 6]:
        Path("world.tfw").write_text(text)
        assert "world.tfw is ignored" in copies_faithfully("world.tif")


def stale_sidecars():
    create("out.tif", PIXELS // 2, rpcs=RPCS, profile="baseline", tfw=True)
    outside = rasterio.Env(TIFF_USE_OVR=True, GDAL_TIFF_INTERNAL_MASK=False)
    with outside, rasterio.open("out.tif", "r+") as old:
        old.write_mask(PIXELS[0] > 99)
        old.build_overviews([2])
    with rasterio.open("out.tif") as old:
        old.stats()
    before = names("out*")
    assert {"out.tif.aux.xml", "out.tif.ovr", "out.tif.msk", "out.tfw", "out.RPB"} <= set(before)

    Path("cut.tif").write_bytes(Path(create("cut.tif", PIXELS, compress="lzw")).read_bytes()[:-9])
    add("cut.tif", status=1)
    assert names("out*") == before

    np.save("new.npy", PIXELS[0])
    assert "removed out.tif.ovr" in add("new.npy")
    with rasterio.open("out.tif") as out:
        assert (out.files, out.overviews(1), out.rpcs) == (["out.tif"], [], None)
        assert out.transform.is_identity and out.stats()[0].max == PIXELS.max()

    Path("out.tab").write_text("a\tb\n1\t2\n")
    assert "out.tab" not in add("new.npy") and Path("out.tab").exists()

    # This one may belong to the picture.
    Path("out.jpg").touch()
    Path("out.wld").write_text("1\n0\n0\n-1\n0\n0\n")
    assert "GDAL may apply out.wld" in add("new.npy") and Path("out.wld").exists()


def ascii_grids():
    corner = "ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 30\n"
    centre = "NCOLS  3\r\nNROWS  2\r\nXLLCENTER 15,5\r\nYLLCENTER 9\r\nDX 30\r\nDY 10\r\n"
    Path("grid.prj").write_text(CRS.from_epsg(32619).to_wkt(version="WKT1_ESRI"))
    for name in ["grid.txt", "grid.asc"]:
        for text in [
            corner + "NODATA_value -9999\n1 2 3\n4 -9999 6\n",
            centre + "NODATA_VALUE -9999\r\n 1 2,5\r\n3 4 -9999 6",
            corner + "nodata_value -3.4028234663852886e+38\n1 2 3\n4 -3.40282e+38 6\n",
        ]:
            Path(name).write_text(text)
            selp("-i", f"a={name}", "-e", "a", "-o", "out.tif", piece_bytes=1)
            with rasterio.open(name) as grid, rasterio.open("out.tif") as out:
                ours, theirs = out.read(1, masked=True), grid.read(1, masked=True)
                assert_array_equal(ours.filled(0), theirs.filled(0))
                assert (ours.min(), ours.mask.sum()) == (1, 1)
                assert (out.crs.to_epsg(), out.transform) == (32619, grid.transform)
    for values, cause in [("1 2 3\n4\n", "4 of 3 × 2"), ("1 2 3\n4 five 6\n", 'line 7: "five"')]:
        Path("grid.asc").write_text(corner + values)
        assert cause in add("grid.asc", status=1)


globals()[sys.argv[1]]()
