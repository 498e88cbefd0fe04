"""Sums and other reducers over all pairs of points."""

from collections.abc import Mapping
from typing import Any

from . import _native
from ._dispatch import unlabelled, whole
from ._evaluate import split
from ._jobs import parsed
from ._libraries import as_array


def _data(array: Any) -> Any:
    """Targets and sources differ, so their labels are not aligned."""
    return unlabelled([array])[0]


def pairs(
    rule: str,
    values: Mapping[str, Any] | None = None,
    /,
    *,
    reduce: str = "sum",
    precision: str | None = None,
    zero_safe: bool = False,
    contract: bool = False,
    device: str | None = None,
    **named: Any,
) -> Any:
    """Reduce a rule over all pairs of a target and a source, and return a result for each target.

    >>> pairs("recip_or_zero(abs(x_i - x_j))", x=np.array([0.0, 1.0, 3.0]))
    array([1.33333333, 1.5       , 0.83333333])

    Each array has one axis. In the rule, `a_i` is the target's element of `a`, `a_j` the source's,
    and `i` and `j` are their indices. A term that is nodata is skipped, and a `stack` of k terms
    gives k columns. `reduce` is "sum", "min", "max", "argmin", "argmax" or "logsumexp". The other
    parameters are those of `evaluate`.
    """
    arrays, scalars = split(dict(values or {}, **named))
    formula = parsed(
        rule, tuple(arrays), (), tuple(scalars), (None,), precision, zero_safe, contract, True
    )
    site, call = whole(
        "pairs", list(map(_data, arrays.values())), device, formula, list(scalars.values())
    )
    _native.pairs(call, reduce, site.allocate)
    return site.finish()[0]


def gravity(
    positions: Any,
    masses: Any,
    *,
    quantity: str = "acceleration",
    targets: Any = None,
    softening: float = 0.0,
    device: str | None = None,
) -> Any:
    """Return the "acceleration" or the "potential" at each target, with G = 1.

    `positions` and `targets` have the shapes (n, 3) and (m, 3), and all arrays are float32 or all
    float64. By default the targets are the bodies. A pair at distance zero adds nothing, and the
    square of `softening` is added to each squared distance.
    """
    if quantity not in ("acceleration", "potential"):
        raise ValueError(f"`quantity` is 'acceleration' or 'potential', not {quantity!r}")
    given = {"positions": positions, "masses": masses} | (
        {} if targets is None else {"targets": targets}
    )
    site, call = whole(
        "gravity", [_data(as_array(own, name)) for name, own in given.items()], device
    )
    _native.gravity(call, quantity == "potential", softening, site.allocate)
    return site.finish()[0]
