"""Compares selp with GDAL and NumPy, in the current folder. Usage: gdal.py CHECK SELP [SHARED]"""

import os
import subprocess
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine

PLACE = {"crs": "EPSG:32619", "transform": Affine(30, 0, 510495, 0, -30, -3650985)}
RANDOM = np.random.default_rng(1)


def selp(*arguments, status=0, piece_bytes=1 << 24):
    command = [sys.argv[2], "eval", *map(str, arguments)]
    environment = {**os.environ, "SELP_PIECE_BYTES": str(piece_bytes)}
    run = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert run.returncode == status, (command, run.stderr)
    return run.stderr


def create(path, pixels, driver="GTiff", **options):
    bands, rows, columns = pixels.shape
    options = {**PLACE, **options}
    with rasterio.open(path, "w", driver, columns, rows, bands, dtype=pixels.dtype, **options) as f:
        f.write(pixels)
    return path


def noise(dtype, bands=1, bits=None):
    shape = (bands, 45, 70)
    if np.dtype(dtype).kind == "f":
        return RANDOM.normal(size=shape).astype(dtype)
    limits = np.iinfo(dtype)
    return RANDOM.integers(limits.min, 2**bits - 1 if bits else limits.max, shape, dtype, True)


def copies_faithfully(path, piece_bytes=3000):
    """Copies each band to a GeoTIFF of its own, and has GDAL compare it with the original."""
    with rasterio.open(path) as source:
        arguments = []
        for band in source.indexes:
            arguments += ["-i", f"b{band}={path}:{band}", "-e", f"c{band} = b{band}"]
            arguments += ["-o", f"c{band}=copy{band}.tif"]
            if source.nodatavals[band - 1] is not None:
                arguments += ["--nodata", f"c{band}={source.nodatavals[band - 1]!r}"]
        messages = selp(*arguments, piece_bytes=piece_bytes)
        for band in source.indexes:
            with rasterio.open(f"copy{band}.tif") as copy:
                ours, theirs = copy.read(1), source.read(band)
                assert ours.dtype == theirs.dtype, path
                if source.profile.get("compress") == "jpeg":
                    # JPEG leaves the rounding and the upsampling of colour to the decoder.
                    assert_allclose(ours, theirs.astype(int), atol=12, err_msg=str(path))
                else:
                    assert_array_equal(ours, theirs, str(path))
                assert_array_equal(copy.nodata, source.nodatavals[band - 1], str(path))
                assert (copy.crs, copy.transform) == (source.crs, source.transform), path
                assert [p.x for p in copy.gcps[0]] == [p.x for p in source.gcps[0]], path
                assert (copy.profile["compress"], copy.block_shapes) == ("deflate", [(256, 256)])
    return messages


def real_rasters(shared):
    paths = [path for path in Path(shared, "data").glob("*/*") if path.suffix.lower() == ".tif"]
    assert len(paths) > 40
    for path in paths:
        copies_faithfully(path, piece_bytes=200_000)


def emissivity(shared):
    band = f"{shared}/data/l8_mendoza/LC82320832016040LGN00_band"
    reference = {
        "ndvi": [-0.1216315, 0.4565791, 0.8362511],
        "lai": [0, 0.5150857, 4.18834],
        "enb": [0.97, 0.9717122, 0.98],
    }
    selp(
        *["-f", f"{shared}/programs/emissivity.selp", "-s", "sun=0.7955021"],
        *["-i", f"b4={band}4.tif", "-i", f"b5={band}5.tif"],
        *[f"-o{name}={name}.tif" for name in reference],
    )
    for name, expected in reference.items():
        with rasterio.open(f"{name}.tif") as layer, rasterio.open(f"{band}4.tif") as red:
            values = layer.read(1)
            assert_allclose([values.min(), values.mean(), values.max()], expected, rtol=1e-6)
            assert (layer.crs, layer.transform) == (red.crs, red.transform)


def kinds():
    tiles = {"tiled": True, "blockxsize": 32, "blockysize": 16}
    layouts = [
        {"blockysize": 7},
        {"interleave": "band", "endianness": "big", **tiles},
        {"interleave": "band", "blockysize": 45, "bigtiff": "yes"},
        {"endianness": "big", "blockysize": 45},
        tiles,
    ]
    types = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
    codecs = ["none", "packbits", "lzw", "deflate", "zstd", "lerc", "lerc_deflate", "lerc_zstd"]
    for row, dtype in enumerate(types):
        for column, codec in enumerate(codecs):
            if "lerc" in codec and dtype in ("u8", "i8"):
                continue
            options = {"compress": codec, **layouts[(row + column) % len(layouts)]}
            if codec in ("lzw", "deflate", "zstd"):
                options["predictor"] = 1 + (row + column) % (3 if "f" in dtype else 2)
            if options.get("endianness") and ("lerc" in codec or options.get("predictor") == 3):
                del options["endianness"]  # GDAL cannot read these back itself.
            copies_faithfully(create(f"{dtype}-{codec}.tif", noise(dtype, 2), **options))
    for index, bits in enumerate([1, 2, 4, 7, 10, 12, 24, 17, 24, 31]):
        pixels = noise("u1" if bits < 8 else "u2" if bits < 16 else "u4", 2, bits)
        copies_faithfully(create(f"{bits}-bits.tif", pixels, nbits=bits, **layouts[index % 5]))
    copies_faithfully(create("half.tif", noise("f4"), nbits=16, compress="deflate"))

    for index, dtype in enumerate(["complex_int16", "complex64", "complex128", "complex_int16"]):
        pixels = noise("i2", 2) + 1j * noise("i2", 2)
        with rasterio.open(
            "radar.tif", "w", "GTiff", 70, 45, 2, dtype=dtype, **layouts[index]
        ) as f:
            f.write(pixels)
        selp("-i", "a=radar.tif:2", "-e", "a", "-o", "a.npy", piece_bytes=3000)
        assert_array_equal(np.load("a.npy"), pixels[1])

    ramp = np.broadcast_to(np.arange(70, dtype="u1"), (3, 45, 70))
    copies_faithfully(create("rgb.tif", ramp, compress="jpeg"))
    copies_faithfully(create("ycbcr.tif", ramp, compress="jpeg", photometric="ycbcr", **tiles))
    copies_faithfully(create("cog.tif", np.tile(noise("i2"), (1, 14, 9)), "COG", blocksize=128))
    for layout in layouts[:2]:
        holes = noise("i2", 2)
        holes[:, :32] = -9999
        copies_faithfully(create("sparse.tif", holes, nodata=-9999, sparse_ok=True, **layout))
    for dtype, bands, bits in [("u1", 3, 8), ("u2", 2, 16), ("u1", 1, 2)]:
        pixels = noise(dtype, bands, bits)
        create("picture.png", pixels, "PNG", **({"nbits": bits} if bits < 8 else {}))
        selp("-i", f"a=picture.png:{bands}", "-e", "a", "-o", "a.npy", piece_bytes=500)
        assert_array_equal(np.load("a.npy"), pixels[-1])


def interlaced_png():
    """GDAL writes none, so this one is made by hand: 2-bit indices, of which 1 is transparent."""
    indices = noise("u1", 1, 2)[0]
    starts = [(0, 0), (4, 0), (0, 4), (2, 0), (0, 2), (1, 0), (0, 1)]
    steps = [(8, 8), (8, 8), (4, 8), (4, 4), (2, 4), (2, 2), (1, 2)]
    rows = [
        r for (x, y), (dx, dy) in zip(starts, steps, strict=True) for r in indices[y::dy, x::dx]
    ]
    packed = [np.packbits(np.unpackbits(row[:, None], axis=1)[:, 6:]).tobytes() for row in rows]
    chunks = [
        b"IHDR" + bytes([0, 0, 0, 70, 0, 0, 0, 45, 2, 3, 0, 0, 1]),
        b"PLTE" + bytes(range(12)),
        b"tRNS\xff\0",
        b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in packed)),
        b"IEND",
    ]
    framed = [
        (len(c) - 4).to_bytes(4, "big") + c + zlib.crc32(c).to_bytes(4, "big") for c in chunks
    ]
    Path("palette.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    selp("-i", "a=palette.png", "-e", "fill(a, 9)", "-o", "a.npy", piece_bytes=500)
    with rasterio.open("palette.png") as picture:
        assert_array_equal(np.load("a.npy"), picture.read(1, masked=True).filled(9))
    assert_array_equal(np.load("a.npy") == 9, indices == 1)


def grids():
    pixels = noise("u1")
    create("here.tif", pixels)
    both = ["-i", "a=here.tif", "-i", "b=there.tif", "-e", "a + b", "-o", "sum.tif"]
    for change, words in [
        ({"crs": "EPSG:32620"}, ["EPSG:32619", "EPSG:32620"]),
        ({"transform": PLACE["transform"] * Affine.translation(0.5, 0)}, ["510495", "510510"]),
        ({"transform": PLACE["transform"] * Affine.scale(2)}, ["30 ×", "60 ×"]),
    ]:
        create("there.tif", pixels, **change)
        message = selp(*both, status=1)
        assert all(word in message for word in ["here.tif", "there.tif", *words]), message
        assert not Path("sum.tif").exists()

    # The same grid, told by the centres of its pixels.
    with rasterio.open(create("there.tif", pixels), "r+") as there:
        there.update_tags(AREA_OR_POINT="Point")
    selp(*both)
    copies_faithfully("there.tif")

    create("here.tif", pixels, crs="+proj=laea +lat_0=50 +lon_0=10 +ellps=GRS80")
    create("there.tif", pixels, crs="+proj=laea +lat_0=50 +lon_0=11 +ellps=GRS80")
    selp(*both, status=1)


def metadata():
    with rasterio.open(create("scaled.tif", noise("u2")), "r+") as scaled:
        scaled.scales, scaled.offsets = [0.5], [-3]
    assert "scale 0.5 and offset -3" in copies_faithfully("scaled.tif")

    with rasterio.open(create("masked.tif", noise("u2")), "r+") as masked:
        masked.write_mask(noise("u1")[0] > 99)
    assert "mask, which is not applied" in copies_faithfully("masked.tif")

    points = [GroundControlPoint(row, row * row, 5 + row, 9 - row) for row in range(3)]
    copies_faithfully(create("points.tif", noise("u1"), transform=None, gcps=points))

    create("world.tif", noise("u1"), crs=None, profile="baseline", tfw=True)
    Path("world.tif.aux.xml").unlink(missing_ok=True)
    copies_faithfully("world.tif")

    create("sidecar.tif", np.array([[[1, 2]], [[1, 2]]], "u1"))
    band = '<PAMRasterBand band="{0}"><NoDataValue>{0}</NoDataValue></PAMRasterBand>'
    Path("sidecar.tif.aux.xml").write_text(
        f"<PAMDataset>{band.format(1)}{band.format(2)}</PAMDataset>"
    )
    bands = ["-i", "a=sidecar.tif:1", "-i", "b=sidecar.tif:2"]
    selp(*bands, "-e", "isnodata(a) + 2 * isnodata(b)", "-o", "gaps.npy")
    assert_array_equal(np.load("gaps.npy"), [[1, 2]])


def numpy_arrays():
    codes = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16"]
    shapes = [(), (0,), (7,), (5, 9), (3, 0), (4, 3, 5), (2, 3, 2, 4)]
    for index, code in enumerate(codes):
        for turn, (byte_order, order) in enumerate(["<C", ">F"]):
            values = RANDOM.integers(0, 100, shapes[(index + 3 * turn) % len(shapes)])
            values = np.array(
                values + 2j if "c" in code else values, byte_order + code, order=order
            )
            np.save("in.npy", values)
            selp("-i", "a=in.npy", "-e", "a", "-o", "out.npy", piece_bytes=100)
            result = np.load("out.npy")
            assert result.shape == values.shape
            assert result.dtype == np.dtype({"?": "u1", "f2": "f4"}.get(code, code))
            assert_array_equal(result, values)

    stack = np.tile(noise("i2", 3), (1, 7, 4))
    np.save("stack.npy", stack)
    selp("-i", "a=stack.npy", "-e", "a", "-o", "stack.tif", piece_bytes=50_000)
    with rasterio.open("stack.tif") as bands:
        assert_array_equal(bands.read(), stack)


warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[3:])
