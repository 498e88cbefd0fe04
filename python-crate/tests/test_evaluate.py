"""Programs, and the arrays that come in and go out."""

import doctest
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import selp
from numpy.testing import assert_array_equal

RULE = "ndvi < 0 || lai > 2.99 ? 0.98 : 0.97 + 0.0033 * lai"


def test_the_rule(library, rng):
    ndvi, lai = rng.normal(size=(2, 300, 401)).astype("f4") * 3
    found = selp.evaluate(RULE, ndvi=library.put(ndvi).T, lai=library.put(lai.T))
    expected = np.where((ndvi < 0) | (lai > 2.99), 0.98, 0.97 + 0.0033 * lai).T
    assert_array_equal(library.get(found), expected, strict=True)


def test_outputs_of_several_shapes(library):
    program = "m = mean(x); d = x - m; kept = compress(x, d > 0); lookup(t, i64(x))"
    x, tables = library.put([0.0, 1, 2, 5]), {"t": np.array([7, 8, 9], "u1")}
    found = selp.evaluate(program, x=x, tables=tables, outputs=["kept", "d", "m"])
    assert [library.get(own).tolist() for own in found] == [[5], [-2, -1, 0, 3], 2]
    assert library.get(selp.evaluate(program, x=x, tables=tables, fill_value=255)).tolist() == [
        7,
        8,
        9,
        255,
    ]


def test_switches():
    a, b = np.array([1, 1], "u2"), np.array([0, 3], "u2")
    assert selp.evaluate("a / b", {"a": a}, b=b, zero_safe=True, precision="f64").tolist() == [
        0,
        1 / 3,
    ]
    assert selp.evaluate("b + 0.5", b=b, nodata={"b": 0}, dtype="i2", fill_value=-9).tolist() == [
        -9,
        4,
    ]
    x = np.array([1 + 2.0**-30])
    assert selp.evaluate("x * x - 1", x=x, contract=True)[0] == 2.0**-29 + 2.0**-60
    assert selp.evaluate("k + 1", k=np.float64(0.1)) == 1.1


def test_out_gets_a_copys_result(library):
    values = np.arange(90_000.0).reshape(300, 300)
    a = library.put(values)
    if library.package == "jax":
        with pytest.raises(ValueError, match="read-only"):
            selp.evaluate("a", a=a, out=a)
        return
    assert selp.evaluate("a + b", a=a, b=a.T, out=a) is a
    assert_array_equal(library.get(a), values + values.T)
    total = library.put(0.0)
    selp.evaluate("twice = 2 * a; s = sum(a)", a=a, outputs=["twice", "s"], out=[a, total])
    assert library.get(total) == 2 * values.sum()


def unaligned(values):
    array = np.zeros(values.nbytes + 1, "u1")[1:].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array


def in_records(values):
    records = np.zeros(values.shape, [("pad", "f4"), ("own", values.dtype), ("end", "f4")])
    records["own"] = values
    return records["own"]


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize(
    "awkward",
    [
        unaligned,
        in_records,
        lambda x: x.astype(x.dtype.newbyteorder()),
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        np.asfortranarray,
    ],
)
def test_awkward_layouts_in_and_out(awkward, dtype):
    values = np.arange(12).reshape(3, 4).astype(dtype)
    out = awkward(np.zeros_like(values))
    selp.evaluate("x + 1", x=awkward(values), out=out)
    assert_array_equal(out, values + 1)


def test_strides_of_zero_and_no_elements():
    assert selp.evaluate("x", x=np.broadcast_to(1.0, 1000)).tolist() == [1] * 1000
    assert selp.evaluate("x + 1", x=np.zeros((0, 3))).shape == (0, 3)
    assert selp.evaluate("count(c)", c=np.array([0, 2, 255], "u1").view(bool)) == 2


def test_a_mask_is_nodata():
    x = np.ma.array([1, 100, 3], mask=[0, 1, 0], dtype="i2")
    assert selp.evaluate("x - mean(x)", x=x).tolist() == [-1, None, 1]
    assert selp.fuse(lambda x: x * 2 + x.max())(x).tolist() == [5, None, 9]
    assert selp.evaluate("compress(x, k)", x=x, k=[0, 1, 1]).tolist() == [None, 3]
    out = np.ma.zeros(3)
    assert selp.evaluate("x", x=x, out=out).tolist() == [1, None, 3]


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda x: selp.evaluate("x + nope", x=x), ValueError, r"unknown name `nope`(.|\n)*\^"),
        (lambda x: selp.evaluate("x + y", x=x, y=x[:2]), ValueError, "`x` and `y`"),
        (lambda x: selp.evaluate("x", x="text"), TypeError, "`x` is a str"),
        (lambda x: selp.evaluate("x", x=x.astype("M8[s]")), TypeError, "datetime64"),
        (lambda x: selp.evaluate("x", x=x.astype(object)), TypeError, "object"),
        (lambda x: selp.evaluate("x", x=x, out=np.broadcast_to(x, 3)), ValueError, "read-only"),
        (lambda x: selp.evaluate("x", x=x, out=x[:2]), ValueError, "shape"),
        (lambda x: selp.evaluate("x", x=x, out=[1]), TypeError, "int"),
        (lambda x: selp.evaluate("x", x=x, device="tpu"), ValueError, "`device`"),
        (lambda x: selp.evaluate("x", x=x, device="gpu:99"), RuntimeError, "GPU|driver"),
        (lambda x: selp.evaluate("x", x=x, nodata={"y": 0}), ValueError, "`y`"),
        (lambda x: selp.evaluate("sum(x)", x=x * 0 + 2**62), OverflowError, "sum"),
    ],
)
def test_bad_input_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call(np.arange(3))


@pytest.mark.parametrize(
    ("program", "options", "words"),
    [
        ("x == nodata ? 0 : x", {}, "isnodata"),
        ("x * 1000", {"dtype": "u1"}, "2 values .* saturated"),
        ("neighbor(x, 0, 1)", {}, "1 values .*fill_value"),
        ("wrapping_add(x, 16777216) * 1", {"precision": "f32"}, "1 values .* rounded"),
    ],
)
def test_warnings_point_at_the_caller(program, options, words):
    with pytest.warns(RuntimeWarning) as seen:
        selp.evaluate(program, x=np.arange(3), **options)
    assert re.search(words, str(seen[0].message))
    assert seen[0].filename == __file__


def test_a_tensor_that_needs_gradients_is_refused():
    torch = pytest.importorskip("torch")
    x = torch.ones(3, requires_grad=True)
    with pytest.raises(ValueError, match="gradients"):
        selp.evaluate("x + 1", x=x)
    with torch.no_grad():
        assert selp.evaluate("x + 1", x=x).tolist() == [2, 2, 2]
    assert selp.evaluate("imag(z)", z=torch.tensor([1j]).conj()).tolist() == [-1]
    assert (
        selp.evaluate("bf16(x + 1)", x=torch.ones(1, dtype=torch.bfloat16)).dtype == torch.bfloat16
    )


@selp.fuse
def doubled(x):
    return 2 * x


def test_a_fused_function_pickles():
    assert pickle.loads(pickle.dumps(doubled))(np.ones(1)).tolist() == [2]


@pytest.mark.parametrize("function", [selp.evaluate, selp.fuse, selp.pairs])
def test_the_examples_in_docstrings(function):
    (test,) = doctest.DocTestFinder().find(function, globs={"np": np, **vars(selp)})
    failed, tried = doctest.DocTestRunner().run(test)
    assert tried and not failed


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_in_the_manual(page):
    pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    blocks = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / page).read_text(), re.DOTALL
    )
    assert blocks
    exec("\n".join(blocks), {})  # noqa: S102


def test_the_public_names_are_those_that_are_listed():
    import inspect

    def line(name):
        signature = inspect.signature(getattr(selp, name))
        bare = [own.replace(annotation=own.empty) for own in signature.parameters.values()]
        return f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"

    listed = (Path(__file__).parents[2] / "api/python.txt").read_text().splitlines()
    assert [line(name) for name in selp.__all__ if name != "__version__"] == listed


def test_a_selection_takes_its_type_and_fill_value():
    x = np.array([300.0, np.nan, 5.0])
    with pytest.warns(RuntimeWarning, match="saturated"):
        found = selp.evaluate("compress(x, x != 5)", x=x, dtype="uint8", fill_value=7)
    assert found.tolist() == [255, 7]
    bytes_ = np.array([1, 0, 3], "u1")
    found = selp.evaluate("compress(x, col() < 9)", x=bytes_, nodata={"x": 0}, dtype="float32")
    assert_array_equal(found, [1, np.nan, 3])


def test_a_selection_overwrites_an_input_only_after_all_have_read_it():
    x, doubled = np.array([1.0, 2, 3]), np.zeros(3)
    selp.evaluate(
        "p = compress(x + 10, x > 0); q = x * 2", x=x, outputs=["p", "q"], out=(x, doubled)
    )
    assert (x.tolist(), doubled.tolist()) == ([11, 12, 13], [2, 4, 6])


def test_a_table_may_have_strides():
    found = selp.evaluate("lookup(t, i)", i=np.array([2, 1]), tables={"t": np.arange(6.0)[::2]})
    assert found.tolist() == [4, 2]
