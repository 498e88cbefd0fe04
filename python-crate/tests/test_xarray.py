import numpy as np
import pytest
import selp
from numpy.testing import assert_array_equal

xr = pytest.importorskip("xarray")


@pytest.fixture
def cube(rng):
    coords = {"time": [10, 20, 30], "y": [0.5, 1.5, 2.5], "x": [7, 8, 9]}
    return xr.DataArray(rng.random((3, 3, 3)), coords, dims=list(coords))


def test_operands_align_by_name(cube):
    turned, row = cube.transpose("x", "time", "y"), cube.isel(time=0, x=0, drop=True)
    xr.testing.assert_identical(
        selp.evaluate("r + a * b", r=row, a=cube, b=turned), cube * turned + row
    )
    xr.testing.assert_identical(
        selp.evaluate("a - b", xr.Dataset({"a": cube, "b": row})), cube - row
    )


@pytest.mark.parametrize("axis", range(3))
def test_a_reduced_axis_loses_its_name_though_lengths_are_equal(cube, axis):
    expected = cube.max(cube.dims[axis])
    xr.testing.assert_identical(selp.evaluate(f"max(a, axis={axis})", a=cube), expected)
    xr.testing.assert_identical(selp.fuse(lambda a: a.max(axis).T)(cube), expected.T)


def test_cut_and_new_axes(cube):
    found = selp.fuse(lambda a: np.stack([a[:, 1:], a[:, :-1]]))(cube)
    assert found.dims == ("dim_0", "time", "y", "x") and set(found.coords) == {"time", "x"}
    assert selp.fuse(lambda a: a * [1, 2, 3])(cube).dims == cube.dims
    with pytest.raises(TypeError, match="isel"):
        selp.fuse(lambda a: a[::-1])(cube)


def test_other_coordinates_are_refused(cube):
    with pytest.raises(ValueError, match="align"):
        selp.evaluate("a + b", a=cube, b=cube.assign_coords(x=[8, 9, 10]))


def test_the_crs_and_nodata_of_a_file(cube, tmp_path):
    rioxarray = pytest.importorskip("rioxarray")
    band = (
        cube[0]
        .copy(data=np.arange(9, dtype="i2").reshape(3, 3))
        .rio.write_crs(32719)
        .rio.write_nodata(4)
    )
    band.rio.to_raster(tmp_path / "in.tif")
    band = rioxarray.open_rasterio(tmp_path / "in.tif")
    found = selp.evaluate("b / 2", b=band)
    assert found.rio.crs == band.rio.crs and found.rio.transform() == band.rio.transform()
    assert_array_equal(found[0, 1], [1.5, np.nan, 2.5])
    assert selp.stats(band).missing == 1
    assert selp.quantile(band, 0.25) == 1.75
    with pytest.raises(ValueError, match="reference systems"):
        selp.evaluate("a + b", a=band, b=band.rio.write_crs(32619))


def test_chunks_stay_lazy(cube):
    pytest.importorskip("dask.array")
    found = selp.evaluate("a - mean(a, axis=0)", a=cube.chunk(x=2))
    assert found.chunks
    xr.testing.assert_identical(found.compute(), selp.evaluate("a - mean(a, axis=0)", a=cube))


def test_pairs_skip_a_fill_value():
    m = xr.DataArray([1.0, -9999.0, 3.0], attrs={"_FillValue": -9999.0})
    assert selp.pairs("m_j + 0 * i", m=m).tolist() == [4, 4, 4]
