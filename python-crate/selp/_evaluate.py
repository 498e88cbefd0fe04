"""Programs of selp's language."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._dispatch import apply
from ._jobs import Number, Request, parsed
from ._libraries import as_array, dtype_name, library_of
from ._memory import run_plain


def split(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Number]]:
    """The arrays, and the scalars."""
    arrays, scalars = {}, {}
    for name, value in values.items():
        if library_of(type(value)):
            arrays[name] = value
        elif isinstance(value, np.number | np.bool):
            scalars[name] = value.item()
        elif isinstance(value, int | float | complex):
            scalars[name] = value
        else:
            arrays[name] = as_array(value, name)
    return arrays, scalars


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _table(values: Any, name: str) -> Any:
    table = as_array(values, name)
    return np.ascontiguousarray(table) if type(table) is np.ndarray else table


def evaluate(
    program: str,
    values: Mapping[str, Any] | None = None,
    /,
    *,
    outputs: str | Sequence[str] | None = None,
    out: Any = None,
    dtype: Any = None,
    nodata: Mapping[str, Any] | None = None,
    fill_value: Any = None,
    tables: Mapping[str, Any] | None = None,
    precision: str | None = None,
    zero_safe: bool = False,
    contract: bool = False,
    device: str | None = None,
    **named: Any,
) -> Any:
    """Run a program of selp's language, and return the value of its last statement.

    >>> evaluate("x < 0 ? 0 : k * x", x=np.array([-1.0, 2.0]), k=3)
    array([0., 6.])

    Parameters
    ----------
    values, **named
        The program's arrays and scalars. A name that is also a parameter's goes in `values`,
        which may be an xarray Dataset.
    outputs
        The name of another statement, or a list of names, which gives a tuple.
    out
        An array for each output. It may overlap an input, and gets what a copy would give.
    dtype
        The type of the results. Values are rounded to it, and saturate with a warning.
    nodata
        For the name of an input, the value that marks its nodata. A mask does so too.
    fill_value
        What nodata becomes in a result. By default that is NaN, or 0 with a warning.
    tables
        The tables of `lookup`, by name.
    precision
        "f32" or "f64". By default it is "f32", unless an array needs more or there is none.
    zero_safe
        Whether each `/` is `div_or_zero`, and each `*` is `mul_or_zero`.
    contract
        Whether each `a * b + c` is one `fma`.
    device
        "gpu", or such as "gpu:1", streams arrays of the host through that GPU.
    """
    if not isinstance(program, str):
        raise TypeError(f"the program is a str, not a {type(program).__name__}")
    arrays, scalars = split(named if values is None else dict(values, **named))
    precision = precision if arrays else precision or "f64"
    is_plain = outputs is None and out is None and dtype is None and device is None
    is_plain = is_plain and nodata is None and fill_value is None and tables is None
    if is_plain and arrays:
        formula = parsed(
            program,
            tuple(arrays),
            (),
            tuple(scalars),
            (None,),
            precision,
            zero_safe,
            contract,
            False,
        )
        if results := run_plain(formula, list(scalars.values()), list(arrays.values())):
            return results[0]
    is_single = outputs is None or isinstance(outputs, str)
    names = (outputs,) if outputs is None or isinstance(outputs, str) else tuple(outputs)
    outs = () if out is None else tuple(out) if isinstance(out, tuple | list) else (out,)
    if not names or outs and len(outs) != len(names):
        raise ValueError(f"`outputs` names {len(names)} results, and `out` has {len(outs)} arrays")
    marks = []
    for name, value in nodata.items() if nodata else ():
        if name not in arrays:
            raise ValueError(f"`nodata` names `{name}`, which is no input array")
        marks.append((list(arrays).index(name), _number(value)))
    made = (
        parsed(
            program,
            tuple(arrays),
            tuple(tables or ()),
            tuple(scalars),
            names,
            precision,
            zero_safe,
            contract,
            False,
        ),
        (),
    )
    request = Request(
        lambda _: made,
        list(scalars.values()),
        [_table(table, name) for name, table in tables.items()] if tables else (),
        marks,
        None if fill_value is None else _number(fill_value),
        () if dtype is None else [dtype_name(dtype)] * len(names),
        device,
    )
    results = apply(request, list(arrays.values()), outs)
    return results[0] if is_single else tuple(results)
