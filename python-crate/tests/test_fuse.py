"""A function gives the same with and without @selp.fuse."""

import math
import warnings

import numpy as np
import pytest
import selp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
REALS = [np.dtype(name) for name in ("f2", "f4", "f8")]
TYPES = st.sampled_from([np.dtype(bool), *INTEGERS, *REALS])
EXACT = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "floor_divide",
    "remainder",
    "fmod",
    "negative",
    "positive",
    "absolute",
    "fabs",
    "sqrt",
    "square",
    "sign",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "maximum",
    "minimum",
    "fmax",
    "fmin",
    "copysign",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "invert",
    "left_shift",
    "right_shift",
    "logical_and",
    "logical_or",
    "logical_xor",
    "logical_not",
    "isnan",
    "isinf",
    "isfinite",
    "equal",
    "not_equal",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
    "heaviside",
    "conjugate",
]
ROUNDED = [
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "cbrt",
    "hypot",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "arcsin",
    "arccos",
    "arctan",
    "arctan2",
    "arcsinh",
    "arccosh",
    "arctanh",
    "power",
    "float_power",
    "logaddexp",
    "deg2rad",
    "rad2deg",
    "reciprocal",
]


def agree(function, *arguments, tolerance=0):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            expected = function(*arguments)
        except (TypeError, OverflowError, ValueError, IndexError) as error:
            kind = next(
                own
                for own in (TypeError, OverflowError, ValueError, IndexError)
                if isinstance(error, own)
            )
            with pytest.raises(kind):
                selp.fuse(function)(*arguments)
            return
        found = selp.fuse(function)(*arguments)
    if tolerance and expected.dtype.kind in "fc":
        steps = tolerance * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(found, expected, rtol=steps, atol=steps, strict=True)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


@st.composite
def operands(draw, count, types=TYPES, elements=None):
    shapes = draw(
        arrays.mutually_broadcastable_shapes(num_shapes=count, max_dims=3, min_side=0, max_side=4)
    )
    return [
        draw(arrays.arrays(draw(types), shape, elements=elements)) for shape in shapes.input_shapes
    ]


@pytest.mark.parametrize("name", EXACT)
@given(data=st.data())
def test_an_exactly_rounded_ufunc_has_numpys_values_and_type(name, data):
    ufunc = getattr(np, name)
    agree(ufunc, *data.draw(operands(ufunc.nin)))


@pytest.mark.parametrize("name", ROUNDED)
@given(data=st.data())
def test_any_other_ufunc_is_near_numpys(name, data):
    ufunc, elements = getattr(np, name), {"min_value": -8, "max_value": 8}
    agree(ufunc, *data.draw(operands(ufunc.nin, st.sampled_from(REALS), elements)), tolerance=8)


@given(
    st.sampled_from(
        [np.add, np.multiply, np.divide, np.less, np.equal, np.maximum, np.floor_divide]
    ),
    operands(1),
    st.one_of(
        st.integers(-300, 300), st.floats(-1e3, 1e3), st.booleans(), st.just(np.float64(0.1))
    ),
    st.booleans(),
)
def test_a_python_number_takes_the_type_of_what_it_meets(ufunc, x, number, is_first):
    agree(lambda x: ufunc(number, x) if is_first else ufunc(x, number), *x)


@given(operands(3))
def test_where_and_clip(values):
    agree(lambda c, a, b: np.where(c, a, b), *values)
    agree(lambda c, a, b: np.clip(c, a, b), *values)


@given(st.data())
def test_slices(data):
    shape = data.draw(arrays.array_shapes(min_dims=0, min_side=0))
    index = data.draw(arrays.basic_indices(shape, allow_newaxis=True))
    agree(
        lambda x: (x * 2)[index] + 1,
        np.arange(math.prod(shape)).reshape(shape) + np.zeros(shape, int),
    )


REDUCERS = ["sum", "mean", "var", "std", "min", "max", "argmin", "argmax", "median"]


@pytest.mark.parametrize(
    "name", [*REDUCERS, *(f"nan{name}" for name in REDUCERS), "any", "all", "ptp", "count_nonzero"]
)
@given(data=st.data())
def test_reducers(name, data):
    dtype = data.draw(st.sampled_from(["?", "u1", "i2", "i8", "f4", "f8"]))
    shape = data.draw(st.lists(st.sampled_from([1, 2, 3, 40]), min_size=1, max_size=3))
    rng = np.random.default_rng(data.draw(st.integers(0, 9)))
    x = (rng.integers(0, 9, shape) / (1 if dtype[0] != "f" else 4)).astype(dtype)
    if dtype[0] == "f" and "nanarg" not in name:
        x[rng.random(shape) < 0.1] = np.nan
    axes = (
        st.integers(-len(shape), len(shape) - 1)
        if "arg" in name
        else arrays.valid_tuple_axes(len(shape), min_size=1)
    )
    axis, keepdims = data.draw(st.none() | axes), data.draw(st.booleans())
    if not (dtype == "?" and name == "ptp"):
        agree(lambda x: getattr(np, name)(x, axis=axis, keepdims=keepdims), x, tolerance=200)


FUNCTIONS = [
    lambda x: x.T + x.transpose(2, 1, 0),
    lambda x: np.moveaxis(x, 0, -1).swapaxes(0, 1),
    lambda x: np.stack([x, -x, x * 0.5], axis=2),
    lambda x: np.roll(x, (1, -2), axis=(0, 2)) - np.flip(x, 1),
    lambda x: np.diff(x, 2, axis=1),
    lambda x: np.squeeze(np.expand_dims(x, (0, 2)), 0),
    lambda x: x.cumsum(axis=1),
    lambda x: np.nancumsum(np.where(x > 3, np.nan, x), 2),
    lambda x: x.std(axis=0, ddof=1),
    lambda x: np.mean(x, where=x > 2, axis=-1),
    lambda x: np.add.reduce(x),
    lambda x: np.quantile(x, [0.25, 0.5], axis=1),
    lambda x: np.percentile(x, 30, method="lower"),
    lambda x: np.select([x < 2, x < 5], [x, 10], -1),
    lambda x: np.round(x / 7, 2),
    lambda x: np.nan_to_num(np.log(x - 2.0), posinf=5),
    lambda x: x**2 + x**3 + x**0 + 2.0**x,
    lambda x: (x * np.array([0.2, 0.7, 0.1])).sum(-1),
    lambda x: x + np.arange(60.0).reshape(4, 5, 3),
    lambda x: np.zeros_like(x) + np.full_like(x, 2, dtype="u1"),
    lambda x: x.astype("u1") << 5,
    lambda x: np.abs(np.exp(1j * x) * (x + 2j).conj()) + np.angle(x + 1j) + (x * 1j).imag,
    lambda x: (x + 1j).mean(axis=1) ** 2,
    lambda x: np.isnan(np.nanmean(np.where(x > 0, np.nan, x), axis=0)),
    lambda x: sum(plane for plane in x) / len(x),
]


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_other_functions(function, dtype, rng):
    agree(function, rng.integers(0, 9, (4, 5, 3)).astype(dtype), tolerance=16)


def test_each_library_gets_its_own_kind_with_the_same_bits(library, rng):
    @selp.fuse
    def anomaly(t, cloud):
        return np.where(cloud, np.nan, t - np.nanmedian(t, axis=0)), np.exp(t).sum()

    t, cloud = rng.random((9, 300, 50), "f4"), rng.random((300, 50)) < 0.2
    found = anomaly(library.put(t), library.put(cloud))
    np.testing.assert_array_equal(
        library.get(found[0]), np.where(cloud, np.nan, t - np.median(t, axis=0)), strict=True
    )
    assert library.get(found[1]) == anomaly(t, cloud)[1]


def test_other_arguments_and_nested_functions():
    @selp.fuse
    def scaled(x, factor, *, is_negated=False):
        y = x * factor
        y += 1
        return {"y": -y if is_negated else y}

    x = np.arange(3)
    assert scaled(x, 2)["y"].tolist() == [1, 3, 5]
    assert scaled(x, 2.0)["y"].dtype == np.float64
    assert scaled(factor=3, x=x, is_negated=True)["y"].tolist() == [-1, -4, -7]
    assert selp.fuse(lambda x: scaled(x, x)["y"])(x).tolist() == [1, 2, 5]


def add_in_place(x):
    x += 1
    return x


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x > 0 else -x, "`if`.*np.where"),
        (np.sort, "no `sort`.*outside"),
        (np.linalg.norm, "no `numpy.linalg.norm`"),
        (lambda x: x @ x, "no `matmul`"),
        (lambda x: x[x > 0], "np.where"),
        (math.sqrt, "`math`"),
        (add_in_place, "in place"),
        (lambda x: np.sum(x, initial=1), "initial"),
    ],
)
def test_what_cannot_be_traced_is_named_with_its_cure(function, words):
    with pytest.raises(TypeError, match=words):
        selp.fuse(function)(np.arange(3.0))


def test_a_single_value_is_never_changed_in_place():
    def bounds(x):
        mean = low = x.mean()
        low -= x.std()
        half = (x > 0).sum()
        half /= 2
        return low, mean, half

    x = np.array([1.0, 3.0])
    assert selp.fuse(bounds)(x) == bounds(x)


def test_nan_to_num_mends_each_part_of_a_complex_number():
    z = np.array([complex(np.nan, 1), complex(np.inf, 2), complex(3, -np.inf)])
    assert selp.fuse(lambda z: np.nan_to_num(z))(z).tolist() == np.nan_to_num(z).tolist()


def test_a_mean_takes_no_ddof():
    with pytest.raises(TypeError, match="ddof"):
        selp.fuse(lambda x: x.mean(ddof=1))(np.array([1.0, 5.0]))
