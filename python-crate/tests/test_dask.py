"""The result has the same bits for any chunks and any workers."""

import os
import signal

import numpy as np
import pytest
import selp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

da = pytest.importorskip("dask.array")
dask = pytest.importorskip("dask")

PROGRAMS = [
    "x * row + col() - 2 * row()",
    "(x - mean(x)) / std(x)",
    "sum(x, axis=0)",
    "var(x, axis=-2, keepdims=1) + x",
    "x - median(x, axis=-1, keepdims=1)",
    "quantile(x, 0.3, axis=1) + max(k, axis=0)",
    "x > quantile(x, 0.9, where=k > 0)",
    "neighbor(x, 2, -1, edge=wrap) + neighbor(x, -3, 0, edge=reflect)",
    "mean(x, window=5) - median(x, window=3, edge=nearest)",
    "mean(x, by=k) + median(x, by=wrapping_mul(k, 1000000007)) + argmax(x, by=k)",
    "at(x, argmin(x)) + at(mean(x, window=3), argmax(row * x)) * x",
    "y = x; best = argmax(x); repeat 3 { y = y / at(y + 1, best) - min(y) }; y",
    "y = x; repeat 50 until y > 9 { y = y * y + 0.3 }; y",
    "stack(x, row) - sum(k)",
    "count(x > 0) + lookup(t, k)",
    "cumsum(x, axis=0)",
]


def values_of(seed, dtype):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(2, 37, 41)) * 10.0 ** rng.integers(-9, 3, (2, 37, 41))).astype(dtype)
    return {"x": x, "row": rng.random(41).astype(dtype), "k": rng.integers(-2, 4, (37, 41), "i2")}


@pytest.mark.parametrize("program", PROGRAMS)
@settings(max_examples=4)
@given(
    st.integers(0, 99),
    st.sampled_from(["f4", "f8"]),
    st.integers(1, 2),
    st.integers(7, 40),
    st.integers(9, 45),
)
def test_any_chunks_give_the_same_bits(program, seed, dtype, planes, rows, columns):
    values, tables = values_of(seed, dtype), {"t": np.array([5.0, 6.0])}
    planes = 2 if "cumsum" in program else planes
    lazy = values | {
        "x": da.from_array(values["x"], (planes, rows, columns)) * 1,
        "k": da.from_array(values["k"], (columns, 20)),
    }
    found, expected = (selp.evaluate(program, own, tables=tables) for own in (lazy, values))
    assert isinstance(found, da.Array) and (found.dtype, found.shape) == (
        expected.dtype,
        expected.shape,
    )
    assert_array_equal(found.compute(scheduler="sync"), expected, strict=True)


def test_aligned_inputs_are_made_in_the_task_that_reads_them():
    x, row = da.ones((6, 8), chunks=(2, 4)), da.full(8, 3.0, chunks=4)
    (lazy,) = dask.optimize(selp.evaluate("x * row + col()", x=x + 1, row=row))
    assert len(lazy.dask) < 2 * lazy.npartitions
    assert_array_equal(lazy.compute(scheduler="sync"), np.tile(6 + np.arange(8), (6, 1)))


def test_each_pass_reads_each_chunk_once():
    reads = []
    x = da.arange(12.0, chunks=3).map_blocks(lambda own: reads.append(own) or own, meta=np.empty(0))
    found = dask.compute(
        *selp.evaluate("m = mean(x); a = x - m; b = x * m", x=x, outputs=["a", "b"]),
        scheduler="sync",
    )
    assert len(reads) == 2 * x.npartitions
    assert_array_equal(found, [np.arange(12) - 5.5, np.arange(12) * 5.5])


def test_traced_functions_masks_and_several_outputs(rng):
    @selp.fuse
    def work(x, c):
        return (x[1:] - x[:-1]).T, x.mean(axis=(0, 1)), np.where(c, x, x.max(axis=0))

    x, c = np.ma.masked_greater(rng.random((50, 50)), 0.9), rng.random((50, 50)) < 0.5
    found = dask.compute(*work(da.from_array(x, 17, asarray=False), da.from_array(c, 23)))
    assert [np.ma.array(own).tolist() for own in found] == [
        np.ma.array(own).tolist() for own in work(x, c)
    ]


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_statistics(dtype, rng):
    x = np.ma.masked_greater((rng.normal(size=(60, 70)) * 99).astype(dtype), 150)
    keys = np.ma.masked_equal(rng.choice([-4, 0, 7, 10**9], (60, 70)), 0)
    lazy, lazy_keys = da.from_array(x, 25, asarray=False), da.from_array(keys, 40, asarray=False)
    for found, expected in (
        (selp.stats(lazy), selp.stats(x)),
        (selp.stats(lazy, by=lazy_keys), selp.stats(x, by=keys)),
    ):
        np.testing.assert_equal(dask.compute(vars(found))[0], vars(expected))
    for options in ({}, {"weights": rng.random((60, 70))}):
        np.testing.assert_equal(
            dask.compute(*selp.histogram(lazy, **options)), selp.histogram(x, **options)
        )
    assert_array_equal(selp.quantile(lazy, [0.1, 0.5]).compute(), selp.quantile(x, [0.1, 0.5]))


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("compress(x, x > 0)", "`compress`"),
        ("cumsum(x)", "`cumsum"),
        ("at(x, i64(x))", "all of `x`"),
        ("repeat 40 { x = x - mean(x) }; x", "`repeat 40`"),
    ],
)
def test_what_chunks_cannot_do_is_refused_by_name(program, words):
    with pytest.raises(ValueError, match=words):
        selp.evaluate(program, x=da.ones((8, 8), chunks=4))


def test_pairs_are_refused():
    with pytest.raises(TypeError, match="`selp.pairs`"):
        selp.pairs("x_i", x=da.ones(8))


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("chunks", [(134, 184), (50, 184), (67, 61)])
def test_evapotranspiration_on_a_cluster(cluster, scene, chunks):
    program, bands, scalars = scene
    lazy = {name: da.from_array(band, chunks) for name, band in bands.items()}
    lazy["b4"] = cluster.persist(lazy["b4"])
    et, hot, cold = cluster.gather(
        cluster.compute(selp.evaluate(program, lazy, outputs=["et", "hot", "cold"], **scalars))
    )
    assert (hot, cold) == (20595, 9791)
    assert et.mean() == pytest.approx(3.9234411414091057, 1e-12)
    assert_array_equal(et, selp.evaluate(program, bands, **scalars))


def test_a_worker_may_be_killed(cluster, scene, tmp_path):
    def read(chunk, block_id):
        # The third time that this chunk is read, two passes are over.
        if block_id == (1, 1):
            with open(tmp_path / "reads", "a") as file:
                file.write("x")
            if (tmp_path / "reads").stat().st_size == 3:
                os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    program, bands, scalars = scene
    lazy = {name: da.from_array(band, (67, 92)) for name, band in bands.items()}
    lazy["b4"] = lazy["b4"].map_blocks(read, meta=lazy["b4"]._meta)
    et = cluster.compute(selp.evaluate(program, lazy, **scalars)).result(120)
    assert (tmp_path / "reads").stat().st_size > 3
    assert_array_equal(et, selp.evaluate(program, bands, **scalars))


@pytest.mark.parametrize("program", PROGRAMS)
def test_cupy_chunks_on_two_workers(cupy, cluster, program):
    values, tables = values_of(1, "f4"), {"t": np.array([5.0, 6.0])}
    lazy = {name: da.from_array(own, 20).map_blocks(cupy.asarray) for name, own in values.items()}
    found = cluster.compute(selp.evaluate(program, lazy, tables=tables)).result()
    assert isinstance(found, cupy.ndarray)
    assert_array_equal(found.get(), selp.evaluate(program, values, tables=tables), strict=True)
