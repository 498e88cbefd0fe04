"""Sending a call to the code for its kind of arrays."""

from collections.abc import Sequence
from typing import Any

from . import _memory, _native
from ._jobs import Job, Request, identity
from ._libraries import package_of
from ._memory import Site, with_masks
from ._native import Formula


def has(package: str, arrays: Sequence[Any]) -> bool:
    return any(package_of(type(array)) == package for array in arrays)


def apply(request: Request, arrays: Sequence[Any], outs: Sequence[Any] = ()) -> list[Any]:
    """A formula's outputs, as arrays of the inputs' own kind."""
    for array in arrays:
        if package_of(type(array)) in ("xarray", "dask"):
            if has("xarray", arrays):
                from . import _xarray

                return _xarray.run(request, arrays, outs, apply)
            if outs:
                raise TypeError(
                    "Dask's arrays are lazy, so they take no `out`: use `dask.array.store`"
                )
            from . import _dask

            return _dask.run(request, arrays)
    results = _memory.run(request, arrays, outs)
    return results if outs else _memory.as_scalars(results)


def unlabelled(arrays: Sequence[Any]) -> list[Any]:
    """The arrays, aligned by the names of their axes if they are xarray's."""
    if not has("xarray", arrays):
        return list(arrays)
    from . import _xarray

    return _xarray.unlabelled(arrays)


def whole(
    name: str,
    arrays: Sequence[Any],
    device: str | None,
    formula: Formula | None = None,
    scalars: Sequence[Any] = (),
) -> tuple[Site, tuple[Job, _native.Device, list[object]]]:
    """The start of a call that needs whole arrays in memory."""
    if has("dask", arrays):
        raise TypeError(f"`selp.{name}` cannot be done by chunks: `compute()` the arrays first")
    formula = formula or identity(len(arrays))
    arrays, masked = with_masks(arrays)
    site = Site(arrays, device)
    return site, (Job(formula, scalars, masked), site.device, site.export(arrays))
