"""Derives the constants of selp's math functions, and writes them as Rust.

Needs mpmath and rustfmt. Run it from anywhere: python3 scripts/coefficients.py
"""

import struct
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from mpmath import mp, mpf

mp.prec = 256

TARGET = Path(__file__).parents[1] / "kernels-crate/src/scalar/math/coefficients.rs"
PRECISIONS = (24, 53)
GRID_POINTS = 1000
REMEZ_ROUNDS = 8
# Reducing the largest f64 reads this far into 2/pi.
TWO_OVER_PI_BYTES = 144


@dataclass(frozen=True)
class Fit:
    """A polynomial P for which `head(x) + factor(x) * P(x)` is nearest to `function(x)`.

    The error is relative, unless `cost` says what an error counts for at a value of the function.
    Where `squared` is set, P's variable is x * x. Where `single_end` is set, the interval of
    `f32` ends there.
    """

    name: str
    formula: str
    function: Callable[[mpf], mpf]
    head: Callable[[mpf], mpf]
    factor: Callable[[mpf], mpf]
    interval: tuple[float, float]
    terms: tuple[int, int]
    squared: bool = False
    single_end: float | None = None
    cost: Callable[[mpf], mpf] = lambda value: 1 / value

    def intervals(self) -> tuple[tuple[float, float], ...]:
        """The interval of each precision."""
        return (self.interval[0], self.single_end or self.interval[1]), self.interval


def odd(name: str, function: Callable[[mpf], mpf], end: float, terms: tuple[int, int]) -> Fit:
    """The fit of an odd function whose slope at zero is 1."""
    formula = f"{name.lower()}(x) = x + x³ P(x²)"
    return Fit(name, formula, function, lambda x: x, lambda x: x**3, (0, end), terms, True)


def scaled_erfc(t: mpf) -> mpf:
    """What is left of erfc(x) without its exponential and its factor 2 / (x + 2), which is ½ - t."""
    factor = 1 / mpf(2) - t
    x = 2 / factor - 2
    return mp.erfc(x) * mp.exp(x * x) / factor


FITS = (
    Fit(
        "LN",
        "ln(1 + x) = x + x² P(x)",
        mp.log1p,
        head=lambda x: x,
        factor=lambda x: x**2,
        interval=(-0.2929, 0.4143),
        terms=(8, 21),
    ),
    Fit(
        "LN_RATIO",
        "ln((2 + x) / (2 - x)) = x + x³/12 + x⁵ P(x²)",
        lambda x: 2 * mp.atanh(x / 2),
        head=lambda x: x + x**3 / 12,
        factor=lambda x: x**5,
        interval=(0, 0.3432),
        terms=(3, 8),
        squared=True,
    ),
    Fit(
        "EXPM1",
        "exp(x) - 1 = x + x² P(x)",
        mp.expm1,
        head=lambda x: x,
        factor=lambda x: x**2,
        interval=(-0.348, 0.348),
        terms=(6, 11),
    ),
    Fit(
        "EXP2",
        "2^x = 1 + x P(x)",
        lambda x: 2**x,
        head=lambda _: 1,
        factor=lambda x: x,
        interval=(-0.5, 0.5),
        terms=(6, 11),
    ),
    Fit(
        "COS",
        "cos(x) = 1 + x² P(x²)",
        mp.cos,
        head=lambda _: 1,
        factor=lambda x: x**2,
        interval=(0, 0.7854),
        terms=(4, 7),
        squared=True,
    ),
    odd("SIN", mp.sin, 0.7854, (3, 6)),
    odd("TAN", mp.tan, 0.7854, (7, 15)),
    odd("ASIN", mp.asin, 0.5, (5, 13)),
    odd("ATAN", mp.atan, 1, (9, 21)),
    odd("TANH", mp.tanh, 0.625, (5, 12)),
    Fit(
        "ERF",
        "erf(x) = x + x P(x²)",
        mp.erf,
        head=lambda x: x,
        factor=lambda x: x,
        interval=(0, 1),
        terms=(7, 12),
        squared=True,
    ),
    Fit(
        "ERF_TAIL",
        "erf(1 + x) = 1 - P(x)⁴",
        lambda x: mp.root(mp.erfc(1 + x), 4),
        head=lambda _: 0,
        factor=lambda _: 1,
        interval=(0, 5),
        terms=(9, 21),
        single_end=3,
        cost=lambda root: 4 * root**3 / (1 - root**4),
    ),
    Fit(
        "ERFC",
        "erfc(x) = exp(-x²) w P(½ - w) for w = 2/(x + 2)",
        scaled_erfc,
        head=lambda _: 0,
        factor=lambda _: 1,
        interval=(-0.5, 0.4323),
        terms=(11, 26),
        single_end=0.3362,
    ),
)

# Name, meaning, value, and how many low bits of the first part are left zero.
SPLITS = (
    ("LN_2", "ln(2)", mp.log(2), (0, 0)),
    ("LN_2_SHORT", "ln(2), whose first part times any exponent is exact", mp.log(2), (8, 11)),
    ("LOG2_E", "1 / ln(2)", 1 / mp.log(2), (0, 0)),
    ("LOG10_E", "1 / ln(10)", 1 / mp.log(10), (0, 0)),
    ("LOG10_2", "log10(2)", mp.log10(2), (0, 0)),
    ("HALF_PI", "π/2", mp.pi / 2, (0, 0)),
    ("TWELFTH", "1/12", mpf(1) / 12, (0, 0)),
)


def rounded(value: mpf, bits: int) -> mpf:
    """The nearest number of `bits` significant bits."""
    with mp.workprec(bits):
        return +value


@dataclass(frozen=True)
class Point:
    """What P should be at one value of its variable, and what a miss there costs."""

    variable: mpf
    target: mpf
    weight: mpf

    def error(self, coefficients: Sequence[mpf]) -> mpf:
        """The weighted error of a polynomial, given from its constant term up."""
        return self.weight * (mp.polyval(coefficients[::-1], self.variable) - self.target)


def grid(fit: Fit, interval: tuple[float, float]) -> list[Point]:
    """Chebyshev points, which crowd at the ends as the error's peaks do."""
    start, end = (mpf(x) ** (2 if fit.squared else 1) for x in interval)
    points = []
    for index in range(GRID_POINTS):
        variable = start + (end - start) * mp.sin(mp.pi / 2 * (index + 0.5) / GRID_POINTS) ** 2
        x = mp.sqrt(variable) if fit.squared else variable
        value, factor = fit.function(x), fit.factor(x)
        points.append(
            Point(variable, (value - fit.head(x)) / factor, abs(factor * fit.cost(value)))
        )
    return points


def remez(points: Sequence[Point], terms: int) -> list[mpf]:
    """The polynomial whose largest weighted error is least, by Remez's exchange."""
    peaks = [points[int((i + 0.6) * len(points) / (terms + 1))] for i in range(terms + 1)]
    for _ in range(REMEZ_ROUNDS):
        rows = [
            [peak.variable**power for power in range(terms)] + [(-1) ** index / peak.weight]
            for index, peak in enumerate(peaks)
        ]
        coefficients = list(mp.lu_solve(rows, [peak.target for peak in peaks]))[:terms]
        errors = [(point.error(coefficients), point) for point in points]
        runs = groupby(errors, key=lambda pair: pair[0] > 0)
        largest = [max(run, key=lambda pair: abs(pair[0])) for _, run in runs]
        while len(largest) > terms + 1:
            largest.pop(0 if abs(largest[0][0]) < abs(largest[-1][0]) else -1)
        peaks = [point for _, point in largest]
    return coefficients


def literal(value: mpf, bits: int) -> str:
    """The shortest Rust literal that reads back as `value`."""
    number = float(value)
    if bits == 53:
        return repr(number)
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return repr(next(c for c in candidates if struct.pack("f", c) == struct.pack("f", number)))


def constant(name: str, doc: str, lists: Sequence[Sequence[mpf]]) -> str:
    """A Rust constant that holds one list for each precision."""
    single, double = (
        ", ".join(literal(value, bits) for value in values)
        for values, bits in zip(lists, PRECISIONS, strict=True)
    )
    value = f"Constants {{ single: &[{single}], double: &[{double}] }}"
    return f"/// {doc}\npub(super) const {name}: Constants = {value};\n"


def polynomial(fit: Fit) -> str:
    """The Rust for one fit. The error that it states is that of the rounded coefficients."""
    grids = [grid(fit, interval) for interval in fit.intervals()]
    lists = [
        [rounded(coefficient, bits) for coefficient in remez(points, terms)]
        for points, terms, bits in zip(grids, fit.terms, PRECISIONS, strict=True)
    ]
    single, double = (
        float(mp.log(max(abs(point.error(coefficients)) for point in points), 2))
        for points, coefficients in zip(grids, lists, strict=True)
    )
    doc = f"`{fit.formula}` on {fit.interval[0]} to {fit.interval[1]}"
    doc += f", or to {fit.single_end} in `f32`.\n" if fit.single_end else ".\n"
    doc += f"/// The relative error is 2^{single:.1f} in `f32`, and 2^{double:.1f} in `f64`."
    return constant(fit.name, doc, lists)


def split(name: str, meaning: str, value: mpf, spare_bits: tuple[int, int]) -> str:
    """The Rust for a number as the sum of two floats."""
    lists = []
    for bits, spare in zip(PRECISIONS, spare_bits, strict=True):
        first = rounded(value, bits - spare)
        lists.append([first, rounded(value - first, bits)])
    return constant(name, f"{meaning}, as a sum of two parts.", lists)


def half_pi_in_three() -> str:
    """The Rust for pi/2 as the sum of three positive floats."""
    lists = []
    for bits in PRECISIONS:
        parts: list[mpf] = []
        for _ in range(3):
            parts.append(mp.fsub(mp.pi / 2, sum(parts), prec=bits, rounding="d"))
        lists.append(parts)
    return constant("HALF_PI_IN_THREE", "π/2, as a sum of three positive parts.", lists)


def two_over_pi() -> str:
    """The Rust for the leading bytes of 2/pi."""
    with mp.workprec(8 * TWO_OVER_PI_BYTES + 64):
        digits = int(mp.ldexp(2 / mp.pi, 8 * TWO_OVER_PI_BYTES))
    listed = ", ".join(f"{byte:#04x}" for byte in digits.to_bytes(TWO_OVER_PI_BYTES, "big"))
    declaration = f"pub(super) const TWO_OVER_PI: [u8; {TWO_OVER_PI_BYTES}] = [{listed}];"
    return f"/// 2/π in base 256, from the point on.\n{declaration}\n"


def main() -> None:
    """Writes the file."""
    header = (
        "//! Written by `scripts/coefficients.py`. Polynomials start at their constant term.\n\n"
        '#![allow(clippy::approx_constant, reason = "fits land near well-known numbers")]\n\n'
        "use super::Constants;\n"
    )
    items = [header, *map(polynomial, FITS), *(split(*row) for row in SPLITS)]
    items += [half_pi_in_three(), two_over_pi()]
    TARGET.write_text("\n".join(items), encoding="utf-8")
    subprocess.run(["rustfmt", "--edition", "2024", TARGET], check=True)


if __name__ == "__main__":
    main()
