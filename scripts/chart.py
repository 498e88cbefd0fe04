"""Draws the chart of the performance page from what `cargo xtask bench` printed.

Usage: chart.py BENCH_OUTPUT CHART.svg
"""

import sys
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

AHEAD, BEHIND, NEUTRAL = "#1b7f79", "#d1495b", "#66788a"

# A label, then how the work's name and the peer's start. The rest of the rows are in the page.
WORKLOADS = [
    ("formula with conditions, against CUB", "the rule, 2²⁸ f32", "`cub"),
    ("emissivity from bands, against torch.compile", "emissivity from two", "`torch"),
    ("SEBAL, against torch.compile", "SEBAL, 7,800", "`torch"),
    ("Laplacian, against torch.compile", "Laplacian", "`torch"),
    ("Life, against torch.compile", "Life", "`torch"),
    ("Black-Scholes, against torch.compile", "Black-Scholes, f32", "torch"),
    ("unrolled Mandelbrot, against torch.compile", "Mandelbrot, f32", "torch"),
    ("exp, against CUDA's", "`exp(a)`", "CUDA"),
    ("pow, against CUDA's", "`pow(a, b)`", "CUDA"),
    ("histogram, u8 in 256 bins, against CUB", "u8, 256 bins, uniform", "CUB"),
    ("histogram, u16 in 4,096 bins, against CUB", "u16, 4,096 bins, uniform", "CUB"),
    ("histogram, f32 in 256 bins, against CUB", "f32, 256 even bins, uniform", "CUB"),
    ("histogram, f32 in 10⁶ bins, against CUB", "f32, 1,000,000 even bins, uniform", "CUB"),
    ("histogram, 256 given edges, against CUB", "f32, 256 given edges, uniform", "CUB"),
    ("exact sum, against CUB's plain one", "the exact sum, 2²⁸ f32", "`cub"),
    ("the same, on any exponents", "the exact sum, 2²⁸ f32 of the whole", "`cub"),
    ("three quantiles, against CUB's sort", "3 quantiles", "`cub"),
    ("sums of 1,000 groups, against CuPy", "sums of 1000 groups, random", "CuPy"),
    ("5 × 5 mean, against torch.compile", "5 × 5 mean", "`torch"),
    ("running sum, against CUB", "a running sum", "CUB"),
    ("evapotranspiration, against torch.compile", "evapotranspiration", "`torch"),
    ("Gaussian over pairs, against KeOps", "Gaussian, two sets", "KeOps"),
    ("potential, against a tile kernel", "potential, 1081344 f32 bodies, one", "CUDA tile"),
    ("u8 to text, against two passes", "2²⁸ random u8, packed", "a CUB"),
    ("i64 to text, against two passes", "2²⁸ i64 of mixed", "a CUB"),
]


def figure_of(rows: list[list[str]], work: str, peer: str, unit: str) -> float | None:
    """The first ratio (×) or share (%) that the benchmark gave for this work and peer."""
    for row in rows:
        if row[0].startswith(work) and row[2].startswith(peer) and row[3].endswith(unit):
            return float(row[3].removesuffix(unit))
    return None


def ratio_of(rows: list[list[str]], work: str, peer: str) -> float:
    """Every workload has a peer, though not every one has a ceiling."""
    return figure_of(rows, work, peer, "×") or sys.exit(
        f"no row for {work} has a ratio: run every suite, with its peers"
    )


def draw_ratios(axes: Axes, ratios: list[float]) -> None:
    """Bars that start at 1×, so that a loss points left."""
    colours = [AHEAD if round(ratio, 2) >= 1 else BEHIND for ratio in ratios]
    axes.barh(range(len(ratios)), [ratio - 1 for ratio in ratios], left=1, color=colours)
    for place, (ratio, colour) in enumerate(zip(ratios, colours, strict=True)):
        axes.text(max(ratio, 1) * 1.05, place, f"{ratio:.2f}×", va="center", color=colour)
    axes.set(xscale="log", xlim=(0.5, 2 * max(ratios)), title="Speed over the peer's")
    axes.set_xticks([0.5, 1, 2, 5, 10, 20], ["0.5×", "1×", "2×", "5×", "10×", "20×"])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)


def draw_shares(axes: Axes, shares: list[float | None]) -> None:
    """Bars against the ceiling's line."""
    for place, share in enumerate(shares):
        if share is not None:
            axes.barh(place, share, color=NEUTRAL)
            axes.text(128, place, f"{share:.0f}%", va="center", ha="right")
    axes.set(xlim=(0, 130), title="Share of the card's ceiling")
    axes.set_xticks([0, 50, 100], ["0", "50%", "100%"])
    axes.axvline(100, color="black", linewidth=0.8)


def main() -> None:
    """Reads the rows, and writes the chart."""
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    lines = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in lines if line[:2] == "| "]

    chart = Figure(figsize=(10, 7.6), layout="constrained")
    left, right = chart.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    draw_ratios(left, [ratio_of(rows, work, peer) for _, work, peer in WORKLOADS])
    draw_shares(right, [figure_of(rows, work, "", "%") for _, work, _ in WORKLOADS])
    left.set_yticks(range(len(WORKLOADS)), [label for label, _, _ in WORKLOADS])
    left.set_ylim(len(WORKLOADS) - 0.4, -0.6)
    for axes in (left, right):
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(axis="y", length=0)
    chart.savefig(sys.argv[2])


if __name__ == "__main__":
    main()
