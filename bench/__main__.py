"""Runs the benchmarks beside their peers, and lists the goals that they met and missed.

A benchmark that lacks its peer or device is skipped. The exit status is 1 if one fails or misses a
goal.
"""

import argparse
import functools
import importlib.util
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import MET, MISSED

import polyloom

FOLDER = Path(__file__).parent
BUILD = Path(polyloom.__file__).parents[2]

PEERS = {
    "loopy": ("PYTHON", "an interpreter that has loopy 2025.2"),
    "barvinok": ("PYTHON", "an interpreter that has islpy-barvinok"),
    "gemmforge": ("PYTHON", "an interpreter that has gemmforge 0.0.208 and TensorForge"),
    "libxsmm": ("PREFIX", "where libxsmm 2 is installed"),
    "operators": ("FOLDER", "SeisSol's stiffness and star matrices"),
    "client": ("TESTS", "the tests of a library that is built on loopy"),
}
DEVICES = {
    "an OpenCL device": "import pyopencl; pyopencl.create_some_context(interactive=False)",
    "a CUDA device": "import cupy; cupy.zeros(1)",
}
OPENCL, CUDA = DEVICES

# Each has its commands, and what they need besides the peers in them: devices and modules.
BENCHMARKS = {
    "generation": (["generation.py {loopy}"], []),
    "checks": (["checks.py"], []),
    "transformations": (["transformations.py --peer {loopy}"], []),
    "interfaces": (["interfaces.py {loopy}"], []),
    "scaling": (["scaling.py"], []),
    "counting": (["counting.py {barvinok}"], []),
    "startup": (["startup.py {loopy} {build}/polyloom"], []),
    "calls-c": (["calls.py c {loopy}", "{build}/bench_calls"], []),
    "calls-opencl": (["calls.py opencl"], [OPENCL]),
    "calls-cuda": (["calls.py cuda"], [CUDA, "torch"]),
    "kernels-opencl": (["kernels.py {loopy} opencl"], [OPENCL]),
    "kernels-cuda": (["kernels.py {loopy} cuda"], [CUDA]),
    "matmul-cpu": (["matmul.py cpu"], []),
    "matmul-cuda": (["matmul.py cuda"], [CUDA]),
    "auto-cpu": (["auto_cpu.py"], []),
    "polybench": (["polybench"], ["numba", "halide"]),
    "auto-gpu": (["auto_gpu.py"], [CUDA, "torch"]),
    "gemm-generation": (["gemm_generation.py --peers {gemmforge} --program {build}/polyloom"], []),
    "gemm-cpu": (["gemm_cpu.py --libxsmm {libxsmm} --operators {operators}"], []),
    "gemm-gpu": (
        ["{gemmforge} gemm_gpu_peers.py > {file}", "gemm_gpu.py --peers {file}"],
        [CUDA],
    ),
    "gemm-chain": (
        [
            "{gemmforge} gemm_chain_peers.py > {file}",
            "gemm_chain.py --peers {file} --operators {operators}",
        ],
        [CUDA],
    ),
    "yateto": (["gemm_yateto.py {scratch} --build --run"], [CUDA, "yateto", "gemmforge"]),
    "client-steps": (["client_steps.py {loopy}"], ["pymbolic", "islpy"]),
    "clients": (["clients.py {client}"], ["loopy"]),
}


@functools.cache
def has(need):
    if need not in DEVICES:
        return importlib.util.find_spec(need) is not None
    probe = subprocess.run([sys.executable, "-c", DEVICES[need]], capture_output=True, check=False)
    return probe.returncode == 0


def lacks(commands, needs, peers):
    text = " ".join(commands)
    options = [f"--{name}" for name in PEERS if f"{{{name}}}" in text and not peers[name]]
    others = [need if need in DEVICES else f"the module {need}" for need in needs if not has(need)]
    return options + others


def run(command, values):
    """Shows the output as it comes, and returns its lines, or None if the command fails."""
    command, _, target = command.partition(" > ")
    words = [
        str(FOLDER / word) if (FOLDER / word).exists() else word.format(**values)
        for word in command.split()
    ]
    if not command.startswith("{"):
        words.insert(0, sys.executable)
    print(f"\n$ {shlex.join(words)}", flush=True)
    lines = []
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            lines.append(line)
            if not target:
                print(line, end="", flush=True)
    if target:
        Path(target.format(**values)).write_text("".join(lines))
    return lines if process.returncode == 0 else None


def verdicts(commands, peers):
    """The lines on the goals of a benchmark."""
    with tempfile.TemporaryDirectory() as scratch:
        values = peers | {"build": BUILD, "scratch": scratch, "file": f"{scratch}/peers.json"}
        for command in commands:
            try:
                lines = run(command, values)
            except OSError as error:
                yield f"FAILED: {error}"
                return
            if lines is None:
                yield "FAILED"
                return
            yield from (line.strip() for line in lines if line.startswith((MET, MISSED)))


def main():
    parser = argparse.ArgumentParser("python bench", description=__doc__)
    parser.add_argument("names", nargs="*", help="by default all: " + ", ".join(BENCHMARKS))
    for name, (metavar, description) in PEERS.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=description)
    peers = vars(parser.parse_intermixed_args())
    names = peers.pop("names") or list(BENCHMARKS)
    for name in set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark '{name}'")
    summary = []
    for name in names:
        commands, needs = BENCHMARKS[name]
        if missing := lacks(commands, needs, peers):
            summary.append((name, "skipped: it needs " + " and ".join(missing)))
        else:
            summary += [(name, line) for line in list(verdicts(commands, peers)) or ["ran"]]
    print()
    for name, line in summary:
        print(f"{name:16} {line}")
    return any(line.startswith((MISSED, "FAILED")) for _, line in summary)


if __name__ == "__main__":
    sys.exit(main())
