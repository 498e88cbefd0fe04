"""Times calls from Python beside their peers. The rows of a GPU need CuPy and PyTorch.

Usage: calls.py [gpu]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numexpr
import numpy as np
import selp

RULE = "ndvi < 0 || lai > 2.99 ? 0.98 : 0.97 + 0.0033 * lai"
FUNCTION = """
def rule(ndvi, lai):
    return xp.where((ndvi < 0) | (lai > 2.99), 0.98, 0.97 + 0.0033 * lai)
"""


def rule_in(xp: Any) -> Any:
    """The rule as a function of one library's arrays."""
    names = {"xp": xp}
    exec(FUNCTION, names)  # noqa: S102
    return names["rule"]


def seconds(call: Callable[[], Any], count: int, wait: Callable[[], Any] = lambda: None) -> float:
    """The median of seven rounds of `count` calls, each of which is waited for at its end."""
    rounds = []
    for _ in range(8):
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        rounds.append((time.perf_counter() - start) / count)
    return statistics.median(rounds[1:])


def in_new_process(before: str, timed: str) -> float:
    """The seconds that some statements take, with every cache of kernels empty."""
    script = f"import time\n{before}\nstart = time.perf_counter()\n{timed}\nprint(time.perf_counter() - start)"
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(
            ("CUPY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"),
            folder,
        )
        return float(
            subprocess.check_output([sys.executable, "-c", script], env=os.environ | caches)
        )


def report(work: str, own: float, peer: str = "", its: float = 0) -> None:
    """Prints a row, in microseconds."""
    against = f"{peer}, {its * 1e6:.1f} µs | {its / own:.2f}×" if peer else "|"
    print(f"| {work} | {own * 1e6:.1f} µs | {against} |", flush=True)


def time_calls(
    name: str,
    ndvi: Any,
    lai: Any,
    count: int,
    peer: tuple[str, float],
    wait: Callable[[], Any] = lambda: None,
) -> None:
    """Both ways in, after a check of their results."""
    fused = selp.fuse(rule_in(np))
    expected = rule_in(np)(*(np.array(own[:1000].tolist(), "f4") for own in (ndvi, lai))).tolist()
    call: Callable[[], Any]
    for way, call in (
        ("evaluate", lambda: selp.evaluate(RULE, ndvi=ndvi, lai=lai)),
        ("fuse", lambda: fused(ndvi, lai)),
    ):
        if call()[:1000].tolist() != expected:
            sys.exit(f"{way} is wrong on {name}")
        report(f"`{way}`, {len(ndvi)} values, {name}", seconds(call, count, wait), *peer)


def on_the_cpu() -> None:
    """NumPy's arrays, against numexpr."""
    report(
        "`import selp`",
        statistics.median(in_new_process("import numpy", "import selp") for _ in range(5)),
    )
    for length, count in ((1000, 2000), (1 << 26, 1)):
        values = dict(
            zip(
                ("ndvi", "lai"),
                np.random.default_rng(1).standard_normal((2, length), "f4"),
                strict=True,
            )
        )
        # numexpr's literals are f64.
        text, names = (
            "where((ndvi < 0) | (lai > a), b, c + d * lai)",
            values | dict(zip("abcd", np.array([2.99, 0.98, 0.97, 0.0033], "f4"), strict=True)),
        )
        peer = seconds(lambda text=text, names=names: numexpr.evaluate(text, names), count)  # type: ignore[misc]
        time_calls("NumPy", values["ndvi"], values["lai"], count, ("numexpr", peer))


def on_the_gpu() -> None:
    """CuPy's and PyTorch's arrays, against torch.compile and cupy.fuse."""
    import cupy
    import torch

    for length, count in ((1000, 2000), (1 << 28, 10)):
        torch._dynamo.reset()
        ndvi, lai = torch.randn(2, length, device="cuda")
        compiled, wait = torch.compile(rule_in(torch)), torch.cuda.synchronize
        peer = "`torch.compile`", seconds(lambda f=compiled, a=ndvi, b=lai: f(a, b), count, wait)  # type: ignore[misc]
        time_calls("PyTorch", ndvi, lai, count, peer, wait)
        time_calls("CuPy", cupy.asarray(ndvi), cupy.asarray(lai), count, peer, wait)

    def first(package: str, array: str, timed: str) -> float:
        return in_new_process(
            f"import {package} as xp\n{FUNCTION}\na = {array}", f"{timed}.tolist()"
        )

    array = "xp.array([0.5] * 1000, 'f4')"
    own = first("cupy", array, f"import selp\nselp.evaluate({RULE!r}, ndvi=a, lai=a)")
    report("a first result, CuPy", own, "`cupy.fuse`", first("cupy", array, "xp.fuse(rule)(a, a)"))
    report(
        "the same",
        own,
        "`torch.compile`",
        first("torch", "xp.tensor([0.5] * 1000, device='cuda')", "xp.compile(rule)(a, a)"),
    )


if __name__ == "__main__":
    print(
        f"{selp.get_num_threads()} threads, {selp.gpu_names()}\n\n| work | selp | peer | ratio |\n|---|---|---|---|"
    )
    if "gpu" not in sys.argv:
        on_the_cpu()
    if selp.gpu_names():
        on_the_gpu()
