"""Runs a library's own tests on loopy and then on the drop-in, each time with empty caches.

    python bench/clients.py [--every N] PYTEST_ARGUMENTS...

This Python needs loopy, Polyloom and the library. In each run, this file is a plugin of pytest's
that adds up the CPU time inside the generator, without the OpenCL driver's compiler.
"""

import argparse
import functools
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path


class GeneratorClock:
    """Samples the stack outside calls of kernels. A call counts until its source is complete."""

    def __init__(self, package):
        self.package = package
        self.seconds = 0.0
        self.calls = 0
        self.since = time.thread_time()

    def lap(self, counts):
        now = time.thread_time()
        self.seconds += (now - self.since) * counts
        self.since = now

    def sample(self, _signal, frame):
        if self.calls:
            return
        while frame and not frame.f_code.co_filename.startswith(self.package):
            frame = frame.f_back
        self.lap(counts=frame is not None)

    def call(self, function, /, *args, **kwargs):
        self.lap(counts=False)
        self.calls += 1
        try:
            return function(*args, **kwargs)
        finally:
            self.lap(counts=False)
            self.calls -= 1


clock = GeneratorClock("")


def source_is_complete(_info):
    """Both generators ask for preambles last."""
    if clock.calls:
        clock.lap(counts=True)
    return ()


class ClockedExecutor:
    def __init__(self, executor):
        self.executor = executor

    def __call__(self, /, *args, **kwargs):
        return clock.call(self.executor, *args, **kwargs)

    def __getattr__(self, name):
        return getattr(self.executor, name)


def pytest_collection_finish():
    import loopy as lp

    unit_class = lp.TranslationUnit
    make_executor, call = unit_class.executor, unit_class.__call__
    twins = {}

    def with_hook(unit):
        if id(unit) not in twins:
            twin = clock.call(lp.register_preamble_generators, unit, [source_is_complete])
            twins[id(unit)] = twins[id(twin)] = twin, unit
        return twins[id(unit)][0]

    def executor(unit, *args, **kwargs):
        return ClockedExecutor(make_executor(with_hook(unit), *args, **kwargs))

    def clocked_call(unit, /, *args, **kwargs):
        return clock.call(call, with_hook(unit), *args, **kwargs)

    unit_class.executor, unit_class.__call__ = executor, clocked_call
    clock.package = os.path.dirname(lp.__file__)
    clock.lap(counts=False)
    signal.signal(signal.SIGPROF, clock.sample)
    signal.siginterrupt(signal.SIGPROF, False)
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)


def pytest_addoption(parser):
    parser.addoption("--every", type=int)


def pytest_collection_modifyitems(config, items):
    every = config.getoption("every")
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % every == 0]


def pytest_terminal_summary(terminalreporter):
    signal.setitimer(signal.ITIMER_PROF, 0)
    terminalreporter.write_line(f"generator {clock.seconds:.2f} s")


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(name, folders, arguments):
    path = [*folders, str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH", "")]
    command = [sys.executable, "-m", "pytest", "-p", "clients", "-q", "--tb=no", *arguments]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(path), "XDG_CACHE_HOME": cache}
        wall, cpu = time.perf_counter(), children_cpu_seconds()
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
        wall, cpu = time.perf_counter() - wall, children_cpu_seconds() - cpu
    *details, outcome = done.stdout.splitlines()
    print(f"{name}: {outcome}; wall {wall:.1f} s, CPU {cpu:.1f} s", flush=True)
    for line in details:
        if line.startswith(("generator ", "FAILED", "ERROR")):
            print(" ", line, flush=True)


def main():
    from polyloom import dropin

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--every", default="1", help="run one test in N, chosen by its name")
    options, arguments = parser.parse_known_args()
    run_with = functools.partial(run, arguments=[f"--every={options.every}", *arguments])
    run_with("loopy", [])
    run_with("Polyloom", [dropin.path()])


if __name__ == "__main__":
    main()
