"""Histograms, statistics and quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native, _reducers
from ._dispatch import apply, has, unlabelled, whole
from ._jobs import Request
from ._libraries import as_array, dtype_name, is_masked, library_of
from ._trace import BOOL, Labels, Value, traced


def _on_host(array: Any) -> Any:
    """NumPy's copy of a small array of any library."""
    return (
        np.array(array.tolist(), dtype_name(array.dtype))
        if hasattr(array, "tolist")
        else np.asarray(array)
    )


def _numpy_type(array: Any) -> np.dtype[Any]:
    name = dtype_name(array.dtype)
    return np.dtype("float32" if name == "bfloat16" else name)


def _lazily(build: Any, arrays: Sequence[Any], device: str | None) -> list[Any]:
    """Results on Dask's arrays that are never nodata."""
    results = apply(Request(traced(build), device=device), arrays)
    return [
        own.map_blocks(np.ma.getdata, meta=own._meta.data) if is_masked(own) else own
        for own in results
    ]


def _places(block: Any, starts: Any, last: Any) -> Any:
    """The last of the rising `starts` that each value reaches, or -1 if it passes `last`."""
    values = block.data if is_masked(block) else block
    library = library_of(type(values))
    starts = library.from_host(values, starts) if library else starts
    places = np.where(values <= last, np.searchsorted(starts, values, side="right") - 1, -1)
    return np.where(block.mask, -1, places) if is_masked(block) else places


def _labels(array: Any, starts: Any, last: Any) -> Any:
    import dask.array as da

    array = da.asanyarray(array)
    meta = array._meta.data if is_masked(array) else array._meta
    return array.map_blocks(_places, starts, last, meta=meta.astype(np.int64))


def _finite_range(a: Any, device: str | None) -> tuple[float, float] | None:
    if not has("dask", [a]):
        return _native.finite_range(whole("histogram", [a], device)[1])

    def build(x: Value) -> list[Value]:
        x = x.only_where(x.widened().test("isfinite")) if x.dtype.kind == "f" else x
        axes = range(len(x.shape))
        return [
            x.trace.stack(
                [x.reduce(name, axes).cast(np.float64).filled() for name in ("min", "max")]
            )
        ]

    lo, hi = _lazily(build, [a], device)[0].compute().tolist()
    return (lo, hi) if lo <= hi else None


def histogram(
    a: Any,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    *,
    density: bool = False,
    weights: Any = None,
    device: str | None = None,
) -> tuple[Any, Any]:
    """Return the counts and the edges that `numpy.histogram` gives, as arrays of `a`'s library.

    `bins` is a count or the edges. NaN and nodata are left out, and so are infinities from the
    default `range`. Sums of `weights` are exact, rounded once to float64. For a Dask array, the
    counts are lazy, but a range that is not given is computed at once.
    """
    arrays = unlabelled(
        [as_array(own, name) for name, own in (("a", a), ("weights", weights)) if own is not None]
    )
    if isinstance(bins, str):
        raise TypeError(f"`bins` is a count or the edges: selp has no rule {bins!r}")
    bins, dtype = _on_host(bins), _numpy_type(arrays[0])
    ends = _finite_range(arrays[0], device) if range is None and not bins.ndim else None
    edges = np.histogram_bin_edges(
        np.array(ends or (), np.uint8 if dtype == BOOL else dtype), bins, range
    )
    if has("dask", arrays):

        def build(labels: Value, weights: Value | None = None) -> list[Value]:
            terms = labels.test("eq", labels) if weights is None else weights.cast(np.float64)
            return [
                terms.reduce("count" if weights is None else "sum", Labels(labels, len(edges) - 1))
            ]

        (counts,) = _lazily(build, [_labels(arrays[0], edges[:-1], edges[-1]), *arrays[1:]], device)
        return counts / np.diff(edges).astype(float) / counts.sum() if density else counts, edges
    site, call = whole("histogram", arrays, device)
    counts = np.frombuffer(
        _native.histogram(call, edges.tolist()), np.int64 if weights is None else np.float64
    )
    return site.from_host(
        counts / np.diff(edges).astype(float) / counts.sum() if density else counts.copy()
    ), site.from_host(edges)


@dataclass(frozen=True, kw_only=True)
class Stats:
    """The statistics of the values that are neither NaN nor nodata.

    Each is a number, or with `by=` an array with an element for each of the rising `keys`. Of no
    values, a real is NaN, an index -1, and an integer's `min` and `max` are 0.
    """

    keys: Any
    count: Any
    missing: Any
    min: Any
    max: Any
    argmin: Any
    """The first row-major index of the least value."""
    argmax: Any
    sum: Any
    """Where a sum of integers passes 64 bits, it is float64, or with Dask's arrays an error."""
    mean: Any
    var: Any
    """It divides by `count`."""
    std: Any


_FIELDS = ("count", "missing", "min", "max", "argmin", "argmax", "sum", "mean", "var", "std")


def _lazy_stats(arrays: Sequence[Any], device: str | None) -> Stats:
    import dask.array as da

    keys = None
    if len(arrays) == 2:
        by = da.asanyarray(arrays[1])
        keys = _on_host(
            da.unique(
                by[~da.ma.getmaskarray(by)].map_blocks(np.ma.getdata) if is_masked(by) else by
            ).compute()
        )
        arrays = [arrays[0], _labels(by, keys, keys[-1] if len(keys) else 0)]

    def build(x: Value, labels: Value | None = None) -> list[Value]:
        x = x if labels is None else x.broadcast(np.broadcast_shapes(x.shape, labels.shape))
        over = range(len(x.shape)) if labels is None or keys is None else Labels(labels, len(keys))
        x, is_real = x.without_nan(), x.dtype.kind == "f"
        wide, is_present = (
            x.cast(np.float64) if is_real else x,
            x.cast(BOOL).apply("or", True).apply("fill", False),
        )
        return [
            *(own.reduce("count", over) for own in (is_present, is_present.apply("not"))),
            *(
                x.reduce(name, over).apply("fill", np.nan if is_real else 0).cast(x.dtype)
                for name in _FIELDS[2:4]
            ),
            *(x.reduce(name, over).filled() for name in _FIELDS[4:6]),
            *(wide.reduce(name, over).filled() for name in _FIELDS[6:]),
        ]

    return Stats(keys=keys, **dict(zip(_FIELDS, _lazily(build, arrays, device), strict=True)))


def stats(a: Any, *, by: Any = None, device: str | None = None) -> Stats:
    """Return the count, the extremes and their places, and the exact sum, mean and variance.

    With `by`, an array of integer keys that broadcasts with `a`, there is a result for each key. For
    Dask's arrays the results are lazy, but the keys are computed at once.
    """
    arrays = unlabelled(
        [as_array(own, name) for name, own in (("a", a), ("by", by)) if own is not None]
    )
    dtype = _numpy_type(arrays[0])
    if by is not None and _numpy_type(arrays[1]).kind not in "biu":
        raise TypeError(f"the keys in `by` are integers or conditions, not {arrays[1].dtype}")
    if has("dask", arrays):
        return _lazy_stats(arrays, device)
    site, call = whole("stats", arrays, device)
    rows = _native.stats(call)
    total = {"f": np.float64, "i": np.int64}.get(dtype.kind, np.uint64)
    if dtype.kind != "f":
        limits, nth = np.iinfo(np.int64 if dtype.kind == "i" else np.uint64), _FIELDS.index("sum")
        total = (
            total if all(limits.min <= row[nth] <= limits.max for _, row in rows) else np.float64
        )
    types = [np.int64] * 2 + [dtype] * 2 + [np.int64] * 2 + [total] + [np.float64] * 3
    columns = {}
    for nth, (name, own) in enumerate(zip(_FIELDS, types, strict=True)):
        absent = -1 if name.startswith("arg") else np.nan if dtype.kind == "f" else 0
        column = np.array([absent if row[nth] is None else row[nth] for _, row in rows], own)
        columns[name] = column[0] if by is None else site.from_host(column)
    keys = (
        None
        if by is None
        else site.from_host(np.array([key for key, _ in rows], _numpy_type(arrays[1])))
    )
    return Stats(keys=keys, **columns)


def quantile(
    a: Any,
    q: Any,
    axis: Any = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """Return what `numpy.nanquantile` gives, with no sort and no copy. Nodata is left out too.

    `method` is "linear", "lower" or "higher". The quantiles of 64-bit integers are float64.
    """
    q = q if isinstance(q, int | float) else _on_host(q)

    def build(x: Value) -> list[Value]:
        return [
            _reducers.quantile("nanquantile", x.trace, x, q, axis, method=method, keepdims=keepdims)
        ]

    return apply(Request(traced(build), device=device), [as_array(a, "a")])[0]
