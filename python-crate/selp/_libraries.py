"""What differs between array libraries: their streams, their memory, and how DLPack is asked for.

No library is imported until one of its arrays is seen.
"""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ._devices import HOST, own_device
from ._native import Device

# A device keeps its stream's kernels at hand, and dropping one waits for that stream.
_MOST_STREAMS = 64
_LEGACY_STREAM = 1
_VERSION = (1, 0)
_NATIVE_REALS = frozenset(map(np.dtype, "?bBhHiIlLqQefd"))
# Parsing a name is a few percent of a small call.
_dtype_named: Callable[[str], Any] = functools.cache(np.dtype)


def dtype_name(dtype: Any) -> str:
    """NumPy's name for the type, which may be PyTorch's."""
    text = str(dtype)
    return text.removeprefix("torch.") if text.startswith("torch.") else np.dtype(dtype).name


class Library:
    def place(self, array: Any) -> int:
        """The index of the array's GPU, or HOST."""
        return HOST

    def device(self, index: int) -> Device:
        """That GPU, with the caller's current stream."""
        return own_device(index)

    def export(self, array: Any, device: Device) -> object:
        """A capsule, whose elements are ready for the device's stream."""
        raise NotImplementedError

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        raise NotImplementedError

    def from_host(self, like: Any, values: Any) -> Any:
        raise NotImplementedError

    def is_writable(self, array: Any) -> bool:
        """Whether selp can write the array where it lies. It raises if no one may."""
        return True

    def keep(self, arrays: Sequence[Any], device: Device) -> None:
        """Keep the arrays' memory from other use until the GPU has run the work so far."""


class NumPy(Library):
    def is_in_place(self, array: Any) -> bool:
        """Whether the elements are native, and aligned to their whole size."""
        dtype = array.dtype
        if dtype in _NATIVE_REALS:
            is_aligned: bool = array.flags.aligned
            return is_aligned
        if dtype.kind == "c":
            return dtype.isnative and not any(
                bytes % dtype.itemsize for bytes in (array.ctypes.data, *array.strides)
            )
        if dtype.kind not in "biuf" or dtype.itemsize > 8:
            raise TypeError(f"selp has no arrays of {dtype}: convert it with `astype` or `view`")
        return False

    def export(self, array: Any, device: Device) -> object:
        # A stream to a GPU takes contiguous arrays.
        if not self.is_in_place(array) or device.index != HOST and not array.flags.c_contiguous:
            array = array.astype(array.dtype.newbyteorder("="), order="C")
        return array.__dlpack__(max_version=_VERSION)

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        return np.empty(shape, _dtype_named(dtype))

    def from_host(self, like: Any, values: Any) -> Any:
        return values

    def is_writable(self, array: Any) -> bool:
        if not array.flags.writeable:
            raise ValueError("`out` is read-only")
        return self.is_in_place(array) and not hasattr(array, "mask")


class CuPy(Library):
    # The calls on a side stream that may be under way before another waits for the first.
    MOST_PENDING = 16

    def __init__(self) -> None:
        import cupy

        self.cupy = cupy
        self.pending: collections.deque[tuple[Any, Sequence[Any]]] = collections.deque()
        self.on_stream = functools.lru_cache(_MOST_STREAMS)(
            lambda index, stream: Device(index, stream, cupy.cuda.get_current_stream(index))
        )

    def place(self, array: Any) -> int:
        return int(array.data.device_id)

    def device(self, index: int) -> Device:
        return self.on_stream(index, self.cupy.cuda.get_current_stream(index).ptr)

    def export(self, array: Any, device: Device) -> object:
        return array.__dlpack__(stream=device.stream or _LEGACY_STREAM)

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        if like.data.device_id == self.cupy.cuda.runtime.getDevice():
            return self.cupy.ndarray(shape, _dtype_named(dtype))
        with like.device:
            return self.cupy.empty(shape, dtype)

    def from_host(self, like: Any, values: Any) -> Any:
        with like.device:
            return self.cupy.asarray(values)

    def keep(self, arrays: Sequence[Any], device: Device) -> None:
        # CuPy reuses freed memory in the order of the stream that allocated it. Only the default
        # stream's work is ordered with the others.
        if device.stream:
            with arrays[0].device:
                is_own = hasattr(device.owner, "ptr")
                stream = device.owner if is_own else self.cupy.cuda.ExternalStream(device.stream)
                if not stream.is_capturing():
                    self.pending.append((stream.record(), arrays))
        while self.pending and (len(self.pending) > self.MOST_PENDING or self.pending[0][0].done):
            self.pending.popleft()[0].synchronize()


class PyTorch(Library):
    def __init__(self) -> None:
        import torch
        import torch.utils.dlpack

        self.torch = torch
        self.to_dlpack = torch.utils.dlpack.to_dlpack
        self.on_stream = functools.lru_cache(_MOST_STREAMS)(
            lambda index, stream: Device(index, stream, torch.cuda.current_stream(index))
        )

    def place(self, array: Any) -> int:
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"selp runs on the CPU and on NVIDIA's GPUs, not on {array.device}")
        index: int = array.get_device()
        return index

    def device(self, index: int) -> Device:
        # `current_stream` alone takes longer than a launch.
        return self.on_stream(index, self.torch._C._cuda_getCurrentRawStream(index))

    def is_own(self, device: Device) -> bool:
        return type(device.owner) is self.torch.cuda.Stream

    def export(self, array: Any, device: Device) -> object:
        if array.requires_grad:
            if self.torch.is_grad_enabled():
                raise ValueError(
                    "selp has no derivatives, and this tensor needs gradients: `detach()` it"
                )
            array = array.detach()
        if array.is_conj() or array.is_neg():
            array = array.resolve_conj().resolve_neg()
        if self.is_own(device):
            return self.to_dlpack(array)
        if array.is_cuda:
            return array.__dlpack__(stream=device.stream or _LEGACY_STREAM)
        return self.to_dlpack(array if device.index == HOST else array.contiguous())

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        return like.new_empty(shape, dtype=getattr(self.torch, dtype))

    def from_host(self, like: Any, values: Any) -> Any:
        return self.torch.tensor(values, device=like.device)

    def is_writable(self, array: Any) -> bool:
        return not (array.is_conj() or array.is_neg())

    def keep(self, arrays: Sequence[Any], device: Device) -> None:
        stream = (
            device.owner
            if self.is_own(device)
            else self.torch.cuda.ExternalStream(device.stream, device.index)
        )
        for array in arrays:
            array.record_stream(stream)


class Jax(Library):
    def __init__(self) -> None:
        import jax

        self.jax = jax

    def place(self, array: Any) -> int:
        if not hasattr(array, "devices") or isinstance(array, self.jax.core.Tracer):
            raise TypeError(
                "selp cannot run inside `jax.jit` or `jax.grad`: give it concrete arrays"
            )
        kind, index = array.__dlpack_device__()
        return HOST if kind == 1 else int(index)

    def export(self, array: Any, device: Device) -> object:
        return array.block_until_ready().__dlpack__()

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        # JAX's arrays never change, but no one has seen this one yet.
        return self.jax.numpy.zeros(
            shape, self.jax.dtypes.canonicalize_dtype(dtype), device=like.device
        ).copy()

    def from_host(self, like: Any, values: Any) -> Any:
        return self.jax.device_put(values, like.device)

    def is_writable(self, array: Any) -> bool:
        raise ValueError("`out` is read-only, as all of JAX's arrays are")

    def keep(self, arrays: Sequence[Any], device: Device) -> None:
        # JAX does not show its stream, so it cannot be made to wait for ours.
        device.synchronize()


NUMPY = NumPy()
_MAKERS: dict[str, type[Library]] = {"cupy": CuPy, "torch": PyTorch, "jax": Jax, "jaxlib": Jax}
_Result = TypeVar("_Result")


def _for_each_type(function: Callable[[type], _Result]) -> Callable[[type], _Result]:
    return functools.cache(function)


_made: Callable[[type], Library] = _for_each_type(lambda maker: maker())


@_for_each_type
def package_of(kind: type) -> str | None:
    """The package of a type of arrays that selp knows."""
    packages = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((own for own in packages if own in (*_MAKERS, "numpy", "xarray", "dask")), None)


@_for_each_type
def library_of(kind: type) -> Library | None:
    """That of arrays which lie in memory and have no mask."""
    package = package_of(kind)
    if package == "numpy":
        return NUMPY if issubclass(kind, np.ndarray) and not hasattr(kind, "mask") else None
    return _made(_MAKERS[package]) if package in _MAKERS else None


def is_masked(array: Any) -> bool:
    return hasattr(type(getattr(array, "_meta", array)), "mask") and not hasattr(array, "iloc")


def as_array(value: Any, name: str) -> Any:
    """`value`, or NumPy's array of it if no library that selp knows has it."""
    if package_of(type(value)) and hasattr(value, "dtype") and not isinstance(value, np.generic):
        return value
    if isinstance(value, list | tuple | range | int | float | complex) or hasattr(
        value, "__array__"
    ):
        return np.asarray(value)
    raise TypeError(f"`{name}` is a {type(value).__name__}, which is no array and no number")
