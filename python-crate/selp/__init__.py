"""Array formulas with conditions in them, fused for the CPU and the GPU.

Functions take the arrays of NumPy, CuPy, PyTorch, JAX, xarray and Dask, and give the same kind.
"""

from ._devices import get_num_threads, gpu_names, set_num_threads
from ._evaluate import evaluate
from ._fuse import fuse
from ._native import VERSION as __version__
from ._pairs import gravity, pairs
from ._statistics import Stats, histogram, quantile, stats
from ._text import to_text

__all__ = [
    "Stats",
    "__version__",
    "evaluate",
    "fuse",
    "get_num_threads",
    "gpu_names",
    "gravity",
    "histogram",
    "pairs",
    "quantile",
    "set_num_threads",
    "stats",
    "to_text",
]
