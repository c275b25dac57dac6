"""`auto_schedule` on the CPU, beside the plain kernel and numpy.

    python bench/auto_cpu.py [CASE ...]

Every result is checked against numpy's. Exits with 1 if the geometric mean misses its goal.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

import numpy as np
from auto_cpu_cases import CASES, Case

import polyloom as lp

GOAL = 3.5


def least_seconds(call: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 7 and sum(times) < 0.3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(case: Case) -> dict[str, float]:
    inputs = case.inputs(case.sizes)
    plain = case.kernel(inputs)
    start = time.perf_counter()
    scheduled = lp.auto_schedule(plain, parameters=case.sizes)
    seconds = {"scheduling": time.perf_counter() - start}
    expected = case.reference(**inputs)
    out = np.zeros(expected.shape, expected.dtype)
    for column, knl in {"plain": plain, "auto": scheduled}.items():
        run = partial(knl.executor(), **inputs, **case.sizes, out=out)
        out[...] = 0
        run()
        if column == "auto" and not case.agrees(out, expected):
            sys.exit(f"a wrong result of {case.statements}")
        seconds[column] = least_seconds(run)
    seconds["numpy"] = least_seconds(lambda: case.reference(**inputs))
    time.sleep(0.1)  # The threads of BLAS still spin.
    return seconds


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    columns = ["scheduling", "plain", "auto", "numpy", "x numpy"]
    print(f"{'ms':20}", *(f"{column:>10}" for column in columns))
    ratios = []
    for name in parser.parse_args().cases:
        seconds = measure(CASES[name])
        ratios.append(seconds["numpy"] / seconds["auto"])
        cells = [f"{value * 1e3:10.1f}" for value in seconds.values()]
        print(f"{name:20}", *cells, f"{ratios[-1]:10.2f}", flush=True)
    print(f"geometric mean: {geometric_mean(ratios):.2f}x numpy")
    return geometric_mean(ratios) < GOAL


if __name__ == "__main__":
    sys.exit(main())
