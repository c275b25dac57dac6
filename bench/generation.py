"""Time from kernel text to OpenCL source, beside loopy.

    generation.py LOOPY_PYTHON [WORKLOAD ...]

LOOPY_PYTHON is an interpreter that has loopy. Each figure is the least CPU time of three fresh
processes that run each workload once with caching off, so no memo answers for an earlier run.
Exits with 1 if a goal is missed.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
import warnings

from generation_workloads import WORKLOADS, warm_up

MEAN_GOAL = 50
LEAST_GOAL = 15


def time_once(module: str, names: list[str]) -> dict[str, float]:
    warnings.simplefilter("ignore")
    lp = importlib.import_module(module)
    lp.set_caching_enabled(False)
    warm_up(lp)
    seconds = {}
    for name in names:
        start = time.process_time()
        WORKLOADS[name](lp)
        seconds[name] = time.process_time() - start
    return seconds


def best_times(python: str, module: str, names: list[str]) -> dict[str, float]:
    command = [python, __file__, "--once", module, *names]
    environment = {**os.environ, "LOOPY_NO_CACHE": "1", "OPENBLAS_NUM_THREADS": "1"}
    rounds = [json.loads(subprocess.check_output(command, env=environment)) for _ in range(3)]
    return {name: min(times[name] for times in rounds) for name in names}


def compare(loopy_python: str, names: list[str]) -> bool:
    ours = best_times(sys.executable, "polyloom", names)
    theirs = best_times(loopy_python, "loopy", names)
    ratios = {name: theirs[name] / ours[name] for name in names}
    print("| workload | Polyloom, ms | loopy, ms | ratio |\n|---|--:|--:|--:|")
    for name, ratio in ratios.items():
        print(f"| `{name}` | {ours[name] * 1e3:.2f} | {theirs[name] * 1e3:.0f} | {ratio:.0f} |")
    mean = statistics.geometric_mean(ratios.values())
    print(f"| geometric mean | | | {mean:.0f} |")
    return mean >= MEAN_GOAL and min(ratios.values()) >= LEAST_GOAL


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--once", module, *names]:
            print(json.dumps(time_once(module, names)))
        case [python, *names] if set(names) <= set(WORKLOADS) and not python.startswith("-"):
            sys.exit(not compare(python, names or list(WORKLOADS)))
        case _:
            sys.exit(f"{__doc__}\nWorkloads: {', '.join(WORKLOADS)}")
