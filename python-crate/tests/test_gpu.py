"""Streams, memory and devices."""

import numpy as np
import pytest
import selp
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_a_reversed_cupy_array(cupy, dtype):
    x = cupy.arange(5, dtype=dtype)[::-1]
    assert selp.evaluate("x", x=x).tolist() == [4, 3, 2, 1, 0]


def test_a_tensor_filled_on_a_side_stream_is_used_at_once(gpu):
    torch = pytest.importorskip("torch")
    x = torch.zeros(1 << 20, device="cuda")
    selp.evaluate("x + 0", x=x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        selp.evaluate("x + 0", x=x)
        torch.cuda._sleep(200_000_000)
        x.fill_(7)
        found = selp.evaluate("x + 0", x=x)
        assert not torch.cuda.current_stream().query(), "the call has waited"
        assert bool((found == 7).all())


def test_a_tensor_that_is_freed_at_once_is_not_reused(gpu):
    torch = pytest.importorskip("torch")
    x, side = torch.full((1 << 20,), 7.0, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        selp.evaluate("x + 0", x=x)
        torch.cuda._sleep(200_000_000)
        found = selp.evaluate("x + 0", x=x)
    del x
    torch.zeros(1 << 20, device="cuda")
    side.synchronize()
    assert bool((found == 7).all())


def test_a_cupy_array_that_is_freed_at_once_is_not_reused(cupy):
    torch = pytest.importorskip("torch")
    x, side = cupy.full(1 << 20, 7.0), cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()
    with side:
        selp.evaluate("x + 0", x=x)
        with torch.cuda.stream(torch.cuda.ExternalStream(side.ptr)):
            torch.cuda._sleep(200_000_000)
        found = selp.evaluate("x + 0", x=x)
    del x
    cupy.zeros(1 << 20)
    side.synchronize()
    assert bool((found == 7).all())


def test_libraries_mix_on_one_device_and_not_on_two(cupy):
    torch = pytest.importorskip("torch")
    a, b = cupy.ones(3), torch.ones(3, device="cuda")
    assert selp.evaluate("a + b", a=a, b=b).get().tolist() == [2, 2, 2]
    assert selp.evaluate("a + b", b=b, a=a).cpu().tolist() == [2, 2, 2]
    with pytest.raises(ValueError, match="two devices"):
        selp.evaluate("a + b", a=a, b=np.ones(3))


def test_results_take_the_librarys_memory(cupy):
    x, pool = cupy.ones(1 << 20), cupy.get_default_memory_pool()
    selp.evaluate("x + 1", x=x)
    before = pool.used_bytes()
    found = selp.evaluate("x + 1", x=x)
    assert pool.used_bytes() == before + found.nbytes


@pytest.mark.parametrize(
    "program",
    [
        "x * row + 1",
        "neighbor(x, 1, 0) - mean(x, where=c)",
        "median(x, axis=0)",
        "compress(x, c)",
        "c ? nodata : x",
        "1 + 1",
    ],
)
def test_host_arrays_stream_through_the_gpu(gpu, program, rng):
    values = {
        "x": rng.random((3000, 4001), "f4").T,
        "row": rng.random(3000, "f4"),
        "c": rng.random((4001, 3000)) < 0.5,
    }
    assert_array_equal(
        selp.evaluate(program, values, device="gpu"), selp.evaluate(program, values), strict=True
    )


def test_other_functions_take_host_arrays_to_the_gpu(gpu, rng):
    x = np.ma.masked_less(rng.random(1000), 0.1)
    assert selp.stats(x, device="gpu").mean == selp.stats(x).mean
    assert_array_equal(selp.histogram(x, device="gpu")[0], selp.histogram(x)[0])
    assert_array_equal(
        selp.pairs("x_i * x_j", x=x, reduce="max", device="gpu"),
        selp.pairs("x_i * x_j", x=x, reduce="max"),
    )
    assert selp.fuse(np.exp, device="gpu")(x).tolist() == selp.fuse(np.exp)(x).tolist()


def test_the_gpus_memory_is_flat_over_many_calls(cupy):
    def free_after(calls):
        for nth in range(calls):
            selp.evaluate("x * k + mean(x)", x=x, k=nth + 0.5)
        cupy.cuda.runtime.deviceSynchronize()
        return cupy.cuda.runtime.memGetInfo()[0]

    x = cupy.ones(1 << 14)
    assert free_after(500) <= free_after(20_000)
