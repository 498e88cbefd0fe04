"""Calls on arrays that lie in memory, on the host or on a GPU."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._devices import CPU, HOST, index_named, name_of, own_device
from ._jobs import Job, Number, Request
from ._libraries import NUMPY, Library, dtype_name, is_masked, library_of
from ._native import Formula


def warn(texts: Sequence[str]) -> None:
    """Warn at the caller's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    for text in texts:
        warnings.warn(text, RuntimeWarning, stacklevel=level)


def _library(array: Any) -> Library:
    library = library_of(type(array))
    if library is None:
        raise TypeError(
            f"selp cannot use a {type(array).__name__} here: it takes the arrays of NumPy, CuPy, PyTorch or JAX"
        )
    return library


def with_masks(arrays: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """The arrays' values and then their masks, and the arrays that those are of."""
    masked = [nth for nth, array in enumerate(arrays) if is_masked(array)]
    values = [array.data if nth in masked else array for nth, array in enumerate(arrays)]
    return values + [np.broadcast_to(arrays[nth].mask, arrays[nth].shape) for nth in masked], masked


class Site:
    """Where one call runs, and whose arrays its results are: those of the first that is not NumPy's."""

    __slots__ = ("device", "dtypes", "library", "like", "masks", "outs", "place", "results", "used")

    def __init__(
        self,
        arrays: Sequence[Any],
        device: str | None = None,
        dtypes: Sequence[str] = (),
        outs: Sequence[Any] = (),
    ) -> None:
        library: Library = NUMPY
        like = place = None
        for array in (*outs, *arrays) if outs else arrays:
            own = library_of(type(array)) or _library(array)
            index = own.place(array)
            if library is NUMPY:
                library, like = own, array
            if place != index and place is not None:
                raise ValueError(
                    f"the arrays are on two devices, {name_of(place)} and {name_of(index)}: move them to one"
                )
            place = index
        self.place = place = HOST if place is None else place
        wanted = place if device is None else index_named(device)
        if place != HOST and wanted != place:
            raise ValueError(
                f"the arrays are on {name_of(place)}, and `device` is {name_of(wanted)}"
            )
        self.device = (
            library.device(place)
            if place != HOST
            else CPU
            if wanted == HOST
            else own_device(wanted)
        )
        self.library, self.like, self.dtypes, self.outs = library, like, dtypes, outs
        self.results: list[Any] = []
        self.masks: list[Any] = []
        self.used = arrays

    def export(self, arrays: Sequence[Any]) -> list[object]:
        device = self.device
        return [None if own is None else _library(own).export(own, device) for own in arrays]

    def allocate(self, nth: int, shape: list[int], dtype: str, is_mask: bool) -> object:
        if self.outs and not is_mask:
            array = self.outs[nth]
            self.results.append(array)
            return _library(array).export(array, self.device)
        array = self.library.empty(
            self.like, shape, self.dtypes[nth] if self.dtypes and not is_mask else dtype
        )
        (self.masks if is_mask else self.results).append(array)
        return self.library.export(array, self.device)

    def finish(self, tables: Sequence[Any] = ()) -> list[Any]:
        """The results, once the work is queued."""
        if self.place != HOST:
            by_library: dict[Library, list[Any]] = {}
            for array in (
                (
                    *self.used,
                    *self.outs,
                    *(own for own in tables if _library(own).place(own) != HOST),
                )
                if tables or self.outs
                else self.used
            ):
                by_library.setdefault(_library(array), []).append(array)
            for library, arrays in by_library.items():
                library.keep(arrays, self.device)
        if self.masks:
            return [
                np.ma.MaskedArray(np.asarray(values), np.asarray(mask))
                for values, mask in zip(self.results, self.masks, strict=True)
            ]
        return self.results

    def from_host(self, values: Any) -> Any:
        return self.library.from_host(self.like, values)


def run(request: Request, arrays: Sequence[Any], outs: Sequence[Any] = ()) -> list[Any]:
    if outs and not _writes_in_place(request, arrays, outs):
        return _through_copies(request, arrays, outs)
    make, scalars, tables, nodata, fill_value, dtypes, device, _ = request
    formula, own = make(arrays)
    masked: Sequence[int] = ()
    if own:
        arrays = [*arrays, *own]
    for array in arrays:
        if library_of(type(array)) is None:
            arrays, masked = with_masks(arrays)
            break
    site, job = (
        Site(arrays, device, dtypes, outs),
        Job(
            formula,
            scalars,
            masked,
            nodata,
            fill_value,
            [dtype_name(out.dtype) for out in outs] or dtypes,
        ),
    )
    texts = _native.store(
        job, site.device, site.export(arrays), site.export(tables) if tables else (), site.allocate
    )
    results = site.finish(tables)
    if texts:
        warn(texts)
    return results


def run_plain(
    formula: Formula, scalars: Sequence[Number], arrays: Sequence[Any]
) -> list[Any] | None:
    """`run` with no options, in half its time, or None unless the arrays are of one type and device."""
    like = arrays[0]
    library = library_of(type(like))
    if library is None:
        return None
    place, export = library.place(like), library.export
    device, capsules, results = CPU if place == HOST else library.device(place), [], []
    for array in arrays:
        if array is not like and (type(array) is not type(like) or library.place(array) != place):
            return None
        capsules.append(export(array, device))

    def allocate(_: int, shape: list[int], dtype: str, __: bool) -> object:
        array = library.empty(like, shape, dtype)
        results.append(array)
        return export(array, device)

    if texts := _native.store((formula, scalars, (), (), None, ()), device, capsules, (), allocate):
        warn(texts)
    if place != HOST:
        library.keep(arrays, device)
    return as_scalars(results) if library is NUMPY else results


def as_scalars(results: list[Any]) -> list[Any]:
    """NumPy gives a single value as a scalar."""
    for nth, result in enumerate(results):
        if not result.shape and type(result) is np.ndarray:
            results[nth] = result[()]
    return results


def _writes_in_place(request: Request, arrays: Sequence[Any], outs: Sequence[Any]) -> bool:
    """One kernel gives a copy's result whatever overlaps. Several kernels, or a stream, do not."""
    libraries = [NUMPY if is_masked(out) else _library(out) for out in outs]
    is_writable = [library.is_writable(out) for library, out in zip(libraries, outs, strict=True)]
    if any(map(is_masked, arrays)) and not all(map(is_masked, outs)):
        raise TypeError("an input has a mask, so `out` must be a masked array too")
    is_streamed = request.device not in (None, "cpu") and libraries[0].place(outs[0]) == HOST
    return all(is_writable) and not is_streamed and all(out.shape == outs[0].shape for out in outs)


def _through_copies(request: Request, arrays: Sequence[Any], outs: Sequence[Any]) -> list[Any]:
    copies = run(request._replace(dtypes=[dtype_name(out.dtype) for out in outs]), arrays)
    for out, copy in zip(outs, copies, strict=True):
        if np.broadcast_shapes(copy.shape, out.shape) != tuple(out.shape):
            raise ValueError(
                f"`out` has the shape {tuple(out.shape)}, and its result {tuple(copy.shape)}"
            )
    for out, copy in zip(outs, copies, strict=True):
        out[...] = copy
    return list(outs)
