"""Unusual pixels, nodata and masks, judged by GDAL. Usage: gdal_pixels.py CHECK SELP"""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from gdal import copies_faithfully, create, noise, selp
from numpy.testing import assert_allclose, assert_array_equal

TWELVE = np.arange(12, dtype="u2").reshape(3, 4)
F32, F64 = np.finfo("f4").min, np.finfo("f8").min


def by_hand(pixels, changes, strip=None, next_directory=0):
    """A TIFF of one strip, as GDAL would not write it. A tag that is None is left out."""
    pixels = np.atleast_2d(pixels)
    strip = pixels.tobytes() if strip is None else strip
    tags = {256: pixels.shape[1], 257: pixels.shape[0], 258: 8 * pixels.itemsize, 262: 1, 273: 8}
    tags |= {279: len(strip), 339: {"u": 1, "i": 2, "f": 3}[pixels.dtype.kind], **changes}
    data, directory = strip, []
    for code, value in sorted(tags.items()):
        if value is None:
            continue
        if isinstance(value, str):
            kind, count, stored = 2, len(value) + 1, value.encode() + b"\0"
        else:
            kind, count, stored = 3, np.size(value), np.array(value, "<u2").tobytes()
        if len(stored) > 4:
            data, stored = data + stored, struct.pack("<I", 8 + len(data))
        directory.append(struct.pack("<HHI4s", code, kind, count, stored))
    start = struct.pack("<2sHI", b"II", 42, 8 + len(data)) + data
    end = struct.pack("<H", len(directory)) + b"".join(directory)
    Path("hand.tif").write_bytes(start + end + struct.pack("<I", next_directory))
    return "hand.tif"


def read(path, band=1, *flags):
    """A band as selp reads it, with its gaps masked, and what selp said."""
    program = ["-e", "gaps = isnodata(a); values = a", "-o", "gaps=g.npy", "-o", "values=v.npy"]
    said = selp("-i", f"a={path}:{band}", *program, *flags, piece_bytes=3000)
    return np.ma.array(np.load("v.npy"), mask=np.load("g.npy")), said


def agrees(path, *flags, gaps=None):
    with rasterio.open(path) as source:
        for band in source.indexes:
            (ours, said), theirs = read(path, band, *flags), source.read(band, masked=True)
            assert ours.dtype == theirs.dtype, path
            assert_array_equal(ours.mask, np.ma.getmaskarray(theirs), str(path))
            assert_array_equal(ours.compressed(), theirs.compressed(), str(path))
            assert band > 1 or gaps in (None, ours.mask.sum()), (path, ours)
    return said


def nodata():
    near = -3.4028230607370965e38
    agrees(create("near.tif", np.float32([[[near, 1, 3]]]), nodata=near), gaps=1)
    extremes = np.float32([F32, near, -3.40282e38, -1e35, -1e30, -np.inf, 1, 3])
    for text in ["-3.40282e+38", "-3.4028235e+38", "-3.4028234663852886e+38", "-3,40282e+38"]:
        agrees(by_hand(extremes, {42113: text}), gaps=4)
    agrees(by_hand(extremes, {42113: "-1.797e308"}), gaps=1)
    for dtype in ["f4", "f8"]:
        agrees(by_hand(np.array([-9999, -9999.001, -9999.01], dtype), {42113: "-9999"}), gaps=2)
    agrees(by_hand(np.float64([F64, 1]), {42113: "-1.79769e+308"}), gaps=1)
    agrees(by_hand(np.float32([np.nan, 1]), {42113: "1.#QNAN"}), gaps=1)
    agrees(by_hand(np.int16([2, 1]), {42113: "2 metres"}), gaps=1)
    assert "is taken as -1" in agrees(by_hand(np.int16([-1, -2]), {42113: "-1.5"}), gaps=1)
    assert "no pixel has it" in agrees(by_hand(np.uint8([0, 255]), {42113: "-9999"}), gaps=0)

    # GDAL takes these digits for infinity, and then counts the least f64 as data.
    digits = "-1.79769313486232E+308"
    values, said = read(by_hand(np.float64([F64, 1, 3]), {42113: digits}))
    assert values.sum() == 4 and "is taken as" in said
    Path("hand.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue le_hex_equiv="FFFFFFFFFFFFEFFF">'
        f"{digits}</NoDataValue></PAMRasterBand></PAMDataset>"
    )
    agrees("hand.tif", gaps=1)


def typed_nodata():
    pixels = np.float32([[[F32, -3.40282e38, 1]]])
    create("in.tif", pixels, nodata=F32)
    values, said = read("in.tif", 1, "--input-nodata", "-3.40282e38")
    assert values.mask.tolist() == [[False, True, False]] and "-3.4028235e38" in said
    assert_array_equal(read("in.tif", 1, "--input-nodata", "none")[0].data, pixels[0])
    selp("-i", "a=in.tif", "-e", "a", "-o", "out.tif", "--nodata", "-3.40282e38")
    with rasterio.open("out.tif") as out:
        assert out.nodata == out.read(1)[0, 0] == pixels[0, 0, 1]


def slack():
    raw = TWELVE.tobytes()
    # Nine-bit codes: one that clears the table, each byte as itself, and none that ends them.
    codes = np.array([256, *raw])[:, None] >> np.arange(9) & 1
    lzw, old_lzw = np.packbits(codes[:, ::-1]), np.packbits(codes, bitorder="little")
    runs = bytes([len(raw) - 1]) + raw
    padded = raw + bytes(13 * 8)
    for changes, strip in [
        ({317: 2}, raw),
        ({317: 2, 259: 32773}, runs),
        ({279: None}, raw),
        ({279: None, 259: 8}, zlib.compress(raw)),
        ({279: 0}, raw),
        ({279: 0, 259: 8}, zlib.compress(raw)),
        ({279: 5}, raw),
        ({279: 60000}, raw),
        ({259: 5}, lzw.tobytes()),
        ({259: 5}, old_lzw.tobytes()),
        ({259: 8, 278: 16}, zlib.compress(padded)),
        ({259: 32773, 278: 16}, runs + b"\x99\0"),
        ({266: 2}, np.packbits(np.unpackbits(TWELVE.view("u1")), bitorder="little").tobytes()),
        ({262: 3}, raw),
        ({322: 16, 323: 16}, np.pad(TWELVE, [(0, 13), (0, 12)]).tobytes()),
    ]:
        agrees(by_hand(TWELVE, changes, strip))
        assert np.load("v.npy").sum() == 66, changes
    assert "follows its first image" in agrees(by_hand(TWELVE, {}, next_directory=50000))

    wrong_sum = zlib.compress(padded)[:-1] + b"\0"
    for changes, strip in [({259: 8}, wrong_sum), ({259: 5}, lzw[:9].tobytes())]:
        path = by_hand(TWELVE, changes, strip)
        assert "damaged" in selp("-i", f"a={path}", "-e", "a", "-o", "a.npy", status=1)


def picture_codecs():
    for dtype in ["u2", "i4"]:
        pixels = TWELVE[None].astype(dtype)
        agrees(create("lerc.tif", pixels, compress="lerc", endianness="big"))
        assert np.load("v.npy").sum() == 66
    holes = noise("f4", 3)
    holes[:, :5], holes[1, 20] = np.nan, np.nan
    copies_faithfully(create("holes.tif", holes, compress="lerc"))

    # Only the first tile has clear pixels, so the others are stored without alpha.
    rgba = np.tile(noise("u1", 4), (1, 4, 3))
    rgba[3] = 255
    rgba[:, :9, :9] = 0
    create("rgba.tif", rgba, photometric="rgb", alpha="yes")
    for codec in [{"compress": "lerc"}, {"compress": "webp", "quality": 100}, {"compress": "webp"}]:
        rasterio.shutil.copy("rgba.tif", "cog.tif", driver="COG", blocksize=128, **codec)
        copies_faithfully("cog.tif", piece_bytes=200_000)

    # Where colour is not subsampled, decoders of JPEG differ only in their rounding.
    for bands in [1, 3, 4]:
        with rasterio.open(create("jpeg.tif", noise("u1", bands), compress="jpeg")) as source:
            assert_allclose(read("jpeg.tif", bands)[0], source.read(bands).astype(int), atol=2)
    ycbcr = create("ycbcr.tif", noise("u1", 3), compress="jpeg", photometric="ycbcr")
    assert "JPEG with subsampled colour" in read(ycbcr)[1]
    create("two.tif", noise("u1", 2), compress="jpeg")
    said = selp("-i", "a=two.tif", "-e", "a", "-o", "a.npy", status=1)
    assert "not supported" in said and "gdal_translate" in said


def colour_spaces():
    for space, bands in [("CMYK", 4), ("CIELab", 3)]:
        pixels = noise("u1", bands)
        values, said = read(create("colours.tif", pixels, photometric=space), 2)
        assert_array_equal(values, pixels[1])
        assert f"{space}, which is read as stored" in said
    # Two units, each with the luma of 2 × 2 pixels and then their chroma.
    units = bytes([1, 2, 5, 6, 100, 200, 3, 4, 7, 8, 101, 201])
    path = by_hand(np.zeros((2, 4), "u1"), {262: 6, 277: 3, 530: [2, 2]}, units)
    assert read(path, 1)[0].tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]
    values, said = read(path, 3)
    assert values.tolist() == [[200, 200, 201, 201]] * 2 and "YCbCr" in said


def masks():
    valid = noise("u1")[0] > 99
    gaps, paths = (~valid).sum(), []
    for index, dtype in enumerate(["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]):
        paths.append(create(f"{dtype}.tif", noise(dtype, 2), blockysize=7))
        inside = rasterio.Env(GDAL_TIFF_INTERNAL_MASK=index % 2 == 0)
        with inside, rasterio.open(paths[-1], "r+") as file:
            file.write_mask(valid)
    assert Path("i1.tif.msk").exists() and not Path("u1.tif.msk").exists()
    for dtype, bands in [("u1", 4), ("u2", 2)]:
        pixels = noise(dtype, bands) | 1
        pixels[-1] *= valid
        paths.append(create(f"alpha-{dtype}.tif", pixels, alpha="yes"))
        paths.append(create(f"alpha-{dtype}.png", pixels, "PNG"))
    pixels = np.where(valid, noise("u1", 3) | 2, np.uint8([0, 1, 0])[:, None, None])
    pixels[0, 0] = 0
    paths.append(create("values.tif", pixels))
    with rasterio.open("values.tif", "r+") as file:
        file.update_tags(NODATA_VALUES="0 1 0")
    rasterio.shutil.copy("values.tif", "values.png", driver="PNG")

    for path in [*paths, "values.png"]:
        assert "--apply-masks" not in agrees(path, "--apply-masks", gaps=gaps)
        values, said = read(path)
        assert "--apply-masks" in said and not values.mask.any(), path

    with rasterio.open(create("both.tif", np.uint8([[[0, 10, 20]]]), nodata=20), "r+") as file:
        file.write_mask(np.uint8([[0, 255, 255]]))
    values, said = read("both.tif", 1, "--apply-masks")
    assert values.tolist() == [[None, 10, None]] and "both are applied" in said


globals()[sys.argv[1]]()
