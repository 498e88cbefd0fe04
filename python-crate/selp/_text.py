"""Numbers as text."""

from typing import Any

from . import _native
from ._dispatch import unlabelled, whole
from ._libraries import as_array


def to_text(
    a: Any,
    *,
    delimiter: str = ",",
    newline: str = "\n",
    arrow: bool = False,
    device: str | None = None,
) -> Any:
    """Return the array as a str of CSV, with a line for each row, as `numpy.savetxt` would write.

    A real has the shortest text that reads back to it, and nodata has none. With `arrow=True`, the
    result is a `pyarrow.LargeStringArray` of the elements in row-major order, and nodata is null.
    The text is made where the array lies, and then copied to the host.
    """
    _, call = whole("to_text", unlabelled([as_array(a, "a")]), device)
    if not arrow:
        return _native.csv(call, delimiter, newline).decode()
    import pyarrow

    offsets, text, validity = (
        own if own is None else pyarrow.py_buffer(own) for own in _native.strings(call)
    )
    return pyarrow.LargeStringArray.from_buffers(
        len(offsets or b"") // 8 - 1, offsets, text, validity
    )
