"""A sum, the statistics and three quantiles, through NumPy."""

import numpy as np
from harness import host_median_ms, report

RUNS = 3


def main() -> None:
    x = np.random.default_rng(1).uniform(-1, 1, 1 << 26).astype(np.float32)
    x[np.abs(x) < 0.01] = 0

    def sum_of_reciprocals() -> object:
        return np.divide(1, x, out=np.zeros_like(x), where=x != 0).sum()

    report("sum", host_median_ms(RUNS, sum_of_reciprocals))
    report("statistics", host_median_ms(RUNS, lambda: (x.argmin(), x.argmax(), x.sum(), x.std())))
    report("quantiles", host_median_ms(RUNS, lambda: np.quantile(x, [0.02, 0.25, 0.98])))


if __name__ == "__main__":
    main()
