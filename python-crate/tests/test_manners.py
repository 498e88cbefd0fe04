"""Threads, signals and forks."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import selp

ENDLESS = "repeat 4000000000 { x = sin(x) + 1 }; x"


@pytest.fixture
def ctrl_c():
    """Presses it soon. A shell's background job ignores that signal, unless it has a handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer is a Python thread, so it can fire only if the GIL is released.
    yield threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start
    signal.signal(signal.SIGINT, before)


def test_two_threads_each_get_their_own_result(library):
    x = library.put(np.arange(100_000.0))

    def last(factor):
        return {library.get(selp.evaluate(f"x * {factor}", x=x))[-1] for _ in range(20)}

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(last, (2, 3))) == [{199_998}, {299_997}]


@pytest.mark.parametrize("length", [100, 100_000])
def test_ctrl_c_stops_a_loop(library, length, ctrl_c):
    x = library.put(np.ones(length))
    ctrl_c()
    with pytest.raises(KeyboardInterrupt):
        selp.evaluate(ENDLESS, x=x)
    assert selp.evaluate("1 + 1") == 2


def test_ctrl_c_stops_pairs(ctrl_c):
    ctrl_c()
    with pytest.raises(KeyboardInterrupt):
        selp.pairs("x_i * x_j", x=np.ones(10**6))


def test_the_number_of_threads_changes_no_bit(rng):
    x, before = rng.normal(size=300_000), selp.get_num_threads()
    found = set()
    for count in (1, 3, before):
        selp.set_num_threads(count)
        found.add(selp.evaluate("std(exp(x))", x=x))
    assert len(found) == 1
    with pytest.raises(ValueError, match="at least one"):
        selp.set_num_threads(0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_of_a_fork_has_the_cpu_and_no_gpu():
    x = np.ones(300_000)
    for device in ("cpu", "gpu")[: 1 + bool(selp.gpu_names())]:
        assert selp.evaluate("sum(x)", x=x, device=device) == 300_000
    child = os.fork()
    if child == 0:
        status = 1
        try:
            signal.alarm(30)
            assert selp.evaluate("sum(x + 1)", x=x) == 600_000
            assert selp.evaluate("sum(x)", x=x[:5]) == 5
            with pytest.raises(RuntimeError):
                selp.evaluate("x + 1", x=x, device="gpu")
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def test_memory_is_flat_over_many_calls(library):
    def resident_after(calls):
        for nth in range(calls):
            selp.evaluate("x * k + mean(x)", x=x, k=nth)
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    x = library.put(np.ones(300))
    before = resident_after(500)
    assert resident_after(5000) - before < 1 << 20
