"""What the Python peers share. Each prints lines of a name, a tab and milliseconds."""

import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

WARM_UPS = 2


def report(name: str, milliseconds: float) -> None:
    print(f"{name}\t{milliseconds:.6f}", flush=True)


def host_median_ms(runs: int, work: Callable[[], object]) -> float:
    """The median of `runs` calls by the wall clock, as selp's CPU back end is timed."""
    times = []
    for _ in range(WARM_UPS + runs):
        start = time.perf_counter()
        work()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UPS:])


def torch_median_ms(runs: int, work: Callable[[], object]) -> float:
    """The median of `runs` calls by the GPU's clock.

    The calls are queued back to back, so that Python's own time is hidden behind the GPU's.
    """
    import torch

    events = [torch.cuda.Event(enable_timing=True) for _ in range(WARM_UPS + runs + 1)]
    for event in events:
        work()
        event.record()
    torch.cuda.synchronize()
    times = [start.elapsed_time(end) for start, end in itertools.pairwise(events)]
    return float(statistics.median(times[WARM_UPS:]))


def report_torch(work: str, formula: Callable[..., Any], *inputs: Any, runs: int = 9) -> None:
    """Times `formula` through `torch.compile`."""
    import torch

    torch.compiler.reset()
    compiled = torch.compile(formula, dynamic=False)
    report(f"{work}: `torch.compile`", torch_median_ms(runs, lambda: compiled(*inputs)))
