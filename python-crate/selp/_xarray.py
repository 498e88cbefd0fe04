"""xarray's arrays: operands align by the names of their axes, and results keep their labels."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from . import _native
from ._devices import CPU
from ._jobs import Job, Request, Steps
from ._libraries import dtype_name
from ._memory import Site
from ._trace import stand_in

# The attributes that say where an array lies. Others, such as units, seldom hold for a result.
_PLACE = ("crs", "grid_mapping", "transform")


def _crs(array: xr.DataArray) -> Any:
    texts = (
        own.attrs.get("crs_wkt") or own.attrs.get("spatial_ref") for own in array.coords.values()
    )
    return next(filter(None, texts), None)


def _nodata(array: Any) -> Any:
    attributes = getattr(array, "attrs", {})
    value = attributes.get("_FillValue", attributes.get("nodata"))
    return None if value is None else np.asarray(value).item()


def _aligned(arrays: Sequence[Any]) -> tuple[list[Any], list[Hashable], list[xr.DataArray]]:
    """The arrays' data with their axes in one order, the names of those, and the labelled arrays."""
    labelled = [own for own in arrays if isinstance(own, xr.DataArray)]
    if len(labelled) != sum(isinstance(own, xr.Variable | xr.DataArray) for own in arrays):
        raise TypeError("selp takes xarray's DataArray, and no Variable")
    xr.align(*labelled, join="exact", copy=False)
    if len({_crs(own) for own in labelled} - {None}) > 1:
        raise ValueError("the arrays' coordinate reference systems differ: reproject one of them")
    names = list(
        dict.fromkeys(
            name for own in sorted(labelled, key=lambda own: -own.ndim) for name in own.dims
        )
    )

    def data(array: xr.DataArray) -> Any:
        ordered = array.variable.transpose(*(name for name in names if name in array.dims)).data
        first = min((names.index(name) for name in array.dims), default=len(names))
        places = tuple(slice(None) if name in array.dims else None for name in names[first:])
        return ordered[places] if None in places else ordered

    return [data(own) if isinstance(own, xr.DataArray) else own for own in arrays], names, labelled


def unlabelled(arrays: Sequence[Any]) -> list[Any]:
    """The aligned data, with a mask where it is nodata."""

    def masked(data: Any, nodata: Any) -> Any:
        if nodata is None or np.isnan(nodata):
            return data
        return (
            data.map_blocks(np.ma.masked_equal, nodata)
            if hasattr(data, "dask")
            else np.ma.masked_equal(data, nodata, copy=False)
        )

    return [
        masked(data, _nodata(own)) for data, own in zip(_aligned(arrays)[0], arrays, strict=True)
    ]


def _shapes(
    request: Request, data: Sequence[Any], shapes: Sequence[Sequence[int]]
) -> list[list[int] | None]:
    names = [dtype_name(own.dtype) for own in data]
    formula, own = request.make(
        [stand_in(shape, name) for name, shape in zip(names, shapes, strict=True)]
    )
    layouts = [*zip(names, shapes, strict=True), *((dtype_name(it.dtype), it.shape) for it in own)]
    tables = Site(()).export([np.zeros(1, dtype_name(table.dtype)) for table in request.tables])
    return [
        shape
        for _, shape in _native.describe(Job(formula, request.scalars), CPU, layouts, tables)[0]
    ]


def _names_of_results(
    request: Request,
    data: Sequence[Any],
    names: Sequence[Hashable],
    sizes: dict[Hashable, int],
    results: Sequence[Any],
) -> list[list[Hashable]]:
    """The name of each axis of each result, found by growing one axis and seeing which others follow."""
    found: list[list[Hashable]] = [[f"dim_{axis}" for axis in range(own.ndim)] for own in results]
    for place, name in enumerate(names, -len(names)):
        grown = [list(own.shape) for own in data]
        for shape in grown:
            if len(shape) >= -place and shape[place] == sizes[name]:
                shape[place] += 1 << 10
        try:
            shapes = _shapes(request, data, grown)
        except ValueError:
            # The function fixes this length, as with a list of weights.
            for own, result in zip(found, results, strict=True):
                if result.ndim == len(names) and result.shape[place] == sizes[name]:
                    own[place] = name
            continue
        for own, result, after in zip(found, results, shapes, strict=True):
            followers = [
                axis for axis, length in enumerate(after or ()) if length != result.shape[axis]
            ]
            if followers:
                own[followers[0]] = name
    return found


def run(
    request: Request, arrays: Sequence[Any], outs: Sequence[Any], apply: Callable[..., list[Any]]
) -> list[Any]:
    if outs:
        raise TypeError("xarray's arrays take no `out`: give their `.data`")
    data, names, labelled = _aligned(arrays)
    recipe = request.make(data)[0].recipe
    steps = recipe.steps if isinstance(recipe, Steps) else ()
    if any(step.kind == "slice" and step.numbers[-1] < 0 for step in steps):
        raise TypeError("a reversed axis would lose its coordinates: reverse it first, with `isel`")
    if request.reads_attributes:
        marks = {
            nth: nodata for nth, own in enumerate(arrays) if (nodata := _nodata(own)) is not None
        }
        request = request._replace(nodata=list((marks | dict(request.nodata)).items()))
    results = apply(request, data)
    sizes = {name: length for own in labelled for name, length in own.sizes.items()}
    coordinates = xr.merge(
        [own.coords for own in labelled], compat="minimal", join="exact", combine_attrs="override"
    ).coords

    def label(result: Any, dims: Sequence[Hashable]) -> xr.DataArray:
        whole = {
            name
            for name, length in zip(dims, result.shape, strict=True)
            if sizes.get(name) == length
        }
        kept = {name: own.variable for name, own in coordinates.items() if whole >= set(own.dims)}
        array = xr.DataArray(result, coords=kept, dims=dims).rename(None)
        for own in reversed(labelled):
            array.attrs |= {key: own.attrs[key] for key in _PLACE if key in own.attrs}
            array.encoding |= {key: own.encoding[key] for key in _PLACE if key in own.encoding}
        if request.fill_value is not None:
            array.attrs["_FillValue"] = request.fill_value
        return array

    return list(map(label, results, _names_of_results(request, data, names, sizes, results)))
