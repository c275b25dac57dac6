"""The share of generation that goes into checks, in instructions as callgrind counts them.

    checks.py [SET ...]

The sets are those in workloads/. One process runs each script once, from kernel text to source,
after one first kernel. Whatever runs inside one of the functions in `CHECKS` counts as a check.
"""

import gc
import importlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from generation import SETS
from measure import goal, header, in_fresh_process, row
from workloads.common import Workloads, first_kernel

GOAL = 25
CHECKS = [
    f"polyloom::{name}("
    for name in (
        "check_schedule",
        "check_callee_parts",
        "check_consistency",
        "verify",
        "verify_schedule",
        "guard_unproved",
        "FetchOrder::place",
        "require_legal_regrouping",
        "require_to_run_with",
        "require_same_points",
        "callees::check_fit",
        "find_case",  # The other transformations ask this about their own conditions.
    )
]
PLACING_BARRIERS = "polyloom::Conflicts::may_conflict("


def scripts_of(set_name: str) -> Workloads:
    return importlib.import_module(f"workloads.{set_name}").workload


def run_scripts(sets: list[str]) -> None:
    """Callgrind starts a new file at each `getppid`."""
    import polyloom as lp

    warnings.simplefilter("ignore")
    scripts = [script for name in sets for script in scripts_of(name).values()]
    lp.set_caching_enabled(False)
    first_kernel(lp)
    # Neither Python's collector nor its imports may pad the whole.
    gc.disable()
    for module in "pymbolic", "polyloom.statistics":
        importlib.import_module(module)
    start = ["callgrind_control", "--instr=on", str(os.getpid())]
    subprocess.run(start, check=True, capture_output=True)
    for script in scripts:
        os.getppid()
        script(lp)
    os.getppid()


def instructions(profile: str) -> tuple[int, int]:
    """Those of the checks, and all."""
    checks = 0
    for stack, count in re.findall(r"^cfn=(.*)\ncalls=.*\n\S+ (\d+)", profile, re.MULTILINE):
        function, *callers = stack.split("'")
        is_nested = any(caller.startswith((*CHECKS, PLACING_BARRIERS)) for caller in callers)
        checks += int(count) if function.startswith(tuple(CHECKS)) and not is_nested else 0
    if checks == 0:
        sys.exit("no check shows in a profile: the extension must have its symbols")
    return checks, int(re.findall(r"^totals: (\d+)", profile, re.MULTILINE)[0])


def report(sets: list[str], folder: str) -> None:
    callgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/profile"]
    callgrind += ["--instr-atstart=no", "--dump-before=getppid", "--compress-strings=no"]
    callgrind += [f"--separate-callers40={name}*" for name in CHECKS]
    in_fresh_process([*callgrind, sys.executable], run_scripts, sets, OPENBLAS_NUM_THREADS="1")
    files = sorted(Path(folder).glob("profile.*"), key=lambda file: int(file.suffix[1:]))
    profiles = (file.read_text() for file in files[1:])
    for set_name in sets:
        header(set_name, "checks, thousands", "all, thousands", "share, %")
        shares = {}
        for name in scripts_of(set_name):
            checks, total = instructions(next(profiles))
            shares[name] = 100 * checks / total
            row(f"`{name}`", checks // 1000, total // 1000, f"{shares[name]:.1f}")
        most, worst = max((share, name) for name, share in shares.items())
        median = statistics.median(shares.values())
        over = sum(share >= GOAL for share in shares.values())
        figure = f"median {median:.0f}%, {over} of {len(shares)} over, {worst} {most:.0f}%"
        goal(f"{set_name}: checks take under {GOAL}% of generation", figure, over == 0)


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SETS):
        sys.exit(f"{__doc__}\nSets: {', '.join(SETS)}")
    with tempfile.TemporaryDirectory() as scratch:
        report(sys.argv[1:] or SETS, scratch)
