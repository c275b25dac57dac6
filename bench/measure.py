"""What the benchmarks share: clocks, fresh processes, tables and goals.

It needs only the standard library, since the peers' interpreters import it too.
"""

import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MET = "goal met: "
MISSED = "goal MISSED: "

Work = Callable[[], object]
Clock = Callable[[], float]


def seconds(work: Work, clock: Clock = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def least_seconds(
    work: Work, rounds: int = 9, budget: float = 2.0, clock: Clock = time.perf_counter
) -> float:
    """The quickest of `rounds` calls, or of fewer if they take over `budget` seconds together."""
    times = [seconds(work, clock)]
    while len(times) < rounds and sum(times) < budget:
        times.append(seconds(work, clock))
    return min(times)


def in_fresh_process(
    python: str | list[str], function: Callable[..., Any], *arguments: Any, **env: str
) -> Any:
    """What a function of a benchmark returns in another interpreter. Both ways go through JSON."""
    module = Path(function.__code__.co_filename).stem
    interpreter = [python] if isinstance(python, str) else python
    command = [*interpreter, __file__, module, function.__name__, json.dumps(arguments)]
    output = subprocess.check_output(command, env=os.environ | env, text=True)
    return json.loads(output.splitlines()[-1])


def header(*columns: str) -> None:
    """Starts a Markdown table, with all columns but the first aligned to the right."""
    print()
    row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1), flush=True)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def goal(statement: str, figure: str, is_met: bool) -> None:
    """Prints a line that `python bench` collects. A missed goal is no failure of the script."""
    print(f"{MET if is_met else MISSED}{statement} ({figure})", flush=True)


if __name__ == "__main__":
    _, module_name, function_name, argument_text = sys.argv
    wanted = getattr(importlib.import_module(module_name), function_name)
    print(json.dumps(wanted(*json.loads(argument_text))))
