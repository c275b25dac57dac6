"""Runs a range of seeds, prints each failure and ends with the share of each outcome.

Under Oclgrind, whatever that reports is a failure too.
"""

import argparse
import os
import re
import signal
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import polyloom as lp
from differential.cases import draw_case
from differential.judge import Outcome, judge
from differential.shrink import shrink

_CPU_SECONDS_PER_CASE = 10
_OCLGRIND_REPORT = re.compile(r"^.+\n\tKernel: (.*\n){1,16}", re.MULTILINE)


def _judge_in_worker(case, targets):
    lp.set_caching_enabled(False)
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_PER_CASE)
    with tempfile.TemporaryFile("w+") as errors:
        os.dup2(errors.fileno(), sys.stderr.fileno())
        outcome = judge(case, targets)
        errors.seek(0)
        report = _OCLGRIND_REPORT.search(errors.read())
    return Outcome("broken", report[0]) if report else outcome


class Worker:
    """Another process, so that a crash or a hang costs one case."""

    def __init__(self):
        self.pool = ProcessPoolExecutor(1)

    def judge(self, case, targets):
        try:
            outcome = self.pool.submit(_judge_in_worker, case, targets).result()
        except BrokenProcessPool:
            outcome = Outcome("broken", "the process crashed or ran out of time")
        except Exception as error:
            outcome = Outcome("broken", f"{type(error).__name__}: {error}")
        if outcome.kind in ("broken", "wrong"):  # A fault on a device spoils its context.
            self.pool.shutdown()
            self.pool = ProcessPoolExecutor(1)
        return outcome


def _symptom(outcome):
    """The same for failures that likely have one cause."""
    if outcome.kind == "wrong":
        return f"wrong on {outcome.detail.split()[0].rstrip(':')}"
    first_line = outcome.detail.partition("\n")[0]
    return f"{outcome.kind}: " + re.sub(r"'[^']*'|\w+\[.*\]|\d\w*", "_", first_line)


def _arguments():
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument(
        "--target",
        action="append",
        help="'c' with any compiler flags, 'opencl', 'cuda' or 'ispc'; 'TARGET/N' for every Nth seed",
    )
    parser.add_argument("--shrink", type=int, default=1, help="cases to print for each symptom")
    return parser.parse_args()


def _targets_of(seed, wanted):
    choices = (target.partition("/") for target in wanted or ["c -O0", "c/11", "opencl/9"])
    return [target for target, _, period in choices if seed % int(period or 1) == 0]


def _print_smallest(worker, case, targets, outcome):
    def still_fails(smaller):
        return _symptom(worker.judge(smaller, targets)) == _symptom(outcome)

    case = shrink(case, still_fails)
    print(f"{case}\n{worker.judge(case, targets).detail}\n", flush=True)


def main():
    os.environ.pop("LD_PRELOAD", None)  # Or each C compiler would load Oclgrind.
    arguments, worker = _arguments(), Worker()
    kinds, symptoms, runs = Counter(), Counter(), Counter()
    for seed in range(arguments.first, arguments.first + arguments.cases):
        case, targets = draw_case(seed), _targets_of(seed, arguments.target)
        outcome = worker.judge(case, targets)
        kinds[outcome.kind] += 1
        if outcome.kind == "right":
            runs.update(targets)
            continue
        symptoms[symptom := _symptom(outcome)] += 1
        if outcome.kind not in ("illegal", "unjudged"):
            print(f"seed {seed}: {symptom}", flush=True)
            if symptoms[symptom] <= arguments.shrink:
                _print_smallest(worker, case, targets, outcome)
    worker.pool.shutdown()
    print()
    for name, count in [*symptoms.most_common(), *kinds.most_common()]:
        print(f"{count:7} {count / arguments.cases:7.2%}  {name}")
    print("right by target:", dict(runs))
    return 1 if kinds["wrong"] or kinds["broken"] else 0


if __name__ == "__main__":
    sys.exit(main())
