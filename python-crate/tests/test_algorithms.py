"""Histograms, statistics, quantiles, pairs, gravity and text."""

import math

import numpy as np
import pytest
import selp
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": 256, "range": (0, 256)},
        {"bins": 7, "range": (0.1, 80.6)},
        {"bins": [1, 2.5, 90]},
        {"density": True},
    ],
)
def test_histograms_are_numpys(library, dtype, options, rng):
    x = (rng.integers(0, 1000, 5000) / 10).astype(dtype)
    for found, expected in zip(
        selp.histogram(library.put(x), **options), np.histogram(x, **options), strict=True
    ):
        assert_array_equal(library.get(found), expected, strict=True)


def test_weights_are_summed_exactly(library):
    x, weights = library.put([0, 1, 1, 2, np.nan]), library.put([1e30, 2, 3, 4, 5])
    assert library.get(selp.histogram(x, 3, weights=weights)[0]).tolist() == [1e30, 5, 4]


def test_stats(library, rng):
    x, keys = rng.normal(size=(40, 50)), rng.choice([-5, 3, 10**12], (40, 50))
    x[0, :7] = np.nan
    found = selp.stats(library.put(x))
    assert (found.count, found.missing, found.argmax, found.min) == (
        1993,
        7,
        np.nanargmax(x),
        np.nanmin(x),
    )
    assert found.sum == math.fsum(x[~np.isnan(x)])
    groups = selp.stats(library.put(x), by=library.put(keys))
    assert library.get(groups.keys).tolist() == [-5, 3, 10**12]
    assert_allclose(library.get(groups.std), [np.nanstd(x[keys == key]) for key in (-5, 3, 10**12)])


def test_a_group_that_is_all_nodata():
    found = selp.stats(np.ma.array([1, 2, 4], mask=[1, 0, 0]), by=[0, 1, 1])
    assert (found.count.tolist(), found.argmin.tolist()) == ([0, 2], [-1, 1])
    assert_array_equal(found.mean, [np.nan, 3])


@pytest.mark.parametrize(
    "options",
    [
        {"q": 0.3},
        {"q": [0, 0.5, 1], "axis": 0},
        {"q": 0.7, "axis": -1, "method": "higher", "keepdims": True},
    ],
)
def test_quantiles(library, options, rng):
    x = np.where(rng.random((70, 90)) < 0.1, np.nan, rng.normal(size=(70, 90)))
    assert_allclose(
        library.get(selp.quantile(library.put(x), **options)),
        np.nanquantile(x, **options),
        1e-14,
        strict=True,
    )


def test_pairs(library, rng):
    x, y = rng.random(300), rng.random(77)
    found = selp.pairs("exp(-(x_i - y_j) ** 2 / h)", x=library.put(x), y=library.put(y), h=0.1)
    assert_allclose(library.get(found), np.exp(-((x[:, None] - y) ** 2) / 0.1).sum(1))
    nearest = selp.pairs("i == j ? nodata : abs(x_i - x_j)", x=library.put(x), reduce="argmin")
    assert_array_equal(library.get(nearest), (abs(x[:, None] - x) + np.eye(300)).argmin(1))
    with pytest.raises(ValueError, match="needs a side"):
        selp.pairs("x", x=library.put(x))


def test_gravity(library):
    positions, masses = library.put([[0.0, 0, 0], [2, 0, 0]]), library.put([8.0, 1])
    assert library.get(selp.gravity(positions, masses, quantity="potential")).tolist() == [-0.5, -4]
    found = selp.gravity(positions, masses, targets=library.put([[1.0, 0, 0]]))
    assert_allclose(library.get(found), [[-7, 0, 0]])


def test_text(library):
    assert (
        selp.to_text(library.put([[0.1, 2], [-3, 1e30]]), delimiter=";") == "0.1;2.0\n-3.0;1e30\n"
    )


def test_arrow_strings():
    pytest.importorskip("pyarrow")
    strings = selp.to_text(np.ma.array([10, 2, -3], mask=[0, 1, 0]), arrow=True)
    strings.validate(full=True)
    assert strings.to_pylist() == ["10", None, "-3"]


def test_given_edges_are_not_rounded_to_the_samples_type():
    a, edges = np.array([0.7, 0.9], "f4"), [0, 0.7, 0.9, 1]
    assert_array_equal(selp.histogram(a, edges)[0], np.histogram(a, edges)[0])


def test_a_sum_beyond_64_bits_leaves_the_other_statistics():
    found = selp.stats(np.full(6, 17 * 10**17))
    assert (found.min, found.sum) == (17 * 10**17, 102e17)
