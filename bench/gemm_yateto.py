"""Times YATeTo on the GPU kernels of an ADER-DG solver, with whichever `gemmforge` Python finds.

    PYTHONPATH=YATETO:$(python -m polyloom.dropin --path) python bench/gemm_yateto.py FOLDER

`--build` then compiles what it wrote with nvcc. `--run` compares each compiled kernel with NumPy on
a GPU, and times it on 100,000 elements.
"""

import argparse
import contextlib
import ctypes
import io
import subprocess
import time
from pathlib import Path

import gemmforge
import numpy as np
import yateto
from yateto import Scalar, Tensor
from yateto.gemm_configuration import GemmForge, GeneratorCollection

ORDERS = (2, 4, 6)
QUANTITIES = 9


class Stopwatch:
    """Adds up the time inside the methods that YATeTo calls."""

    def __init__(self):
        self.seconds = 0.0
        self.routines = 0
        for generator in (gemmforge.GemmGenerator, gemmforge.CsaGenerator):
            for name in ("set", "generate"):
                setattr(generator, name, self.timed(getattr(generator, name)))
        gemmforge.vm_factory = self.timed(gemmforge.vm_factory)
        interface = gemmforge.YatetoInterface
        interface.produce_dense_matrix = self.timed(interface.produce_dense_matrix)

    def timed(self, function):
        def run(*arguments, **keywords):
            start = time.process_time()
            result = function(*arguments, **keywords)
            self.seconds += time.process_time() - start
            self.routines += function.__name__ == "generate"
            return result

        return run


def kernels_of(order, rng):
    """For each kernel: its equation, its tensors with the result first, and NumPy's version."""
    size = order * (order + 1) * (order + 2) // 6
    lower, face = size * (order - 1) // (order + 2), order * (order + 1) // 2

    def tensor(name, shape, nonzero=None, is_shared=False):
        pattern = np.zeros(shape)
        pattern[: (nonzero or shape)[0], : (nonzero or shape)[1]] = 1
        values = pattern * rng.uniform(0.5, 1, shape) if is_shared else pattern != 0
        return Tensor(f"{name}{order}", shape, spp=values)

    q, i = tensor("Q", (size, QUANTITIES)), tensor("I", (size, QUANTITIES))
    d = tensor("D", (size, QUANTITIES), (lower, QUANTITIES))
    k = [tensor(f"K{axis}", (size, size), (size, lower), is_shared=True) for axis in "xyz"]
    s = [tensor(f"S{axis}", (QUANTITIES, QUANTITIES)) for axis in "xyz"]
    lift = tensor("lift", (size, face), is_shared=True)
    trace = tensor("trace", (face, size), is_shared=True)

    volume = [k[a]["kl"] * i["lq"] * s[a]["qp"] for a in range(3)]
    derivative = [k[a]["lk"] * i["lq"] * s[a]["qp"] for a in range(3)]
    return {
        "volume": (
            q["kp"] <= q["kp"] + volume[0] + volume[1] + volume[2],
            [q, i, *k, *s],
            lambda q, i, *rest: q + sum(rest[a] @ i @ rest[3 + a] for a in range(3)),
        ),
        "derivative": (
            d["kp"] <= derivative[0] + derivative[1] + derivative[2],
            [d, i, *k, *s],
            lambda d, i, *rest: sum(rest[a].T @ i @ rest[3 + a] for a in range(3)),
        ),
        "flux": (
            q["kp"] <= q["kp"] + lift["km"] * trace["ml"] * i["lq"] * s[0]["pq"],
            [q, lift, trace, i, s[0]],
            lambda q, lift, trace, i, s: q + lift @ trace @ i @ s.swapaxes(1, 2),
        ),
        "start": (i["kp"] <= Scalar("dt") * d["kp"], [i, d], lambda i, d: 0.25 * d),
        "step": (i["kp"] <= i["kp"] + -2.0 * d["kp"], [i, d], lambda i, d: i - 2 * d),
    }


def caller_of(name, tensors):
    """A C function that runs a kernel on a list of device pointers."""
    members = "".join(
        f"  kernel.{tensor.name()} = (decltype(kernel.{tensor.name()}))arrays[{position}];\n"
        for position, tensor in enumerate(tensors)
    )
    return f"""extern "C" void call_{name}(void **arrays, char *scratch, unsigned batch) {{
  yateto::kernel::{name} kernel;
{members}  {"kernel.dt = 0.25;" if name.startswith("start") else ""}
  kernel.numElements = batch;
  kernel.streamPtr = nullptr;
  kernel.linearAllocator.initialize((double *)scratch);
  kernel.execute();
}}
"""


def build(folder, kernels, architecture):
    callers = "".join(caller_of(name, tensors) for name, (_, tensors, _) in kernels.items())
    parts = ["kernel.cpp", "tensor.cpp", "gpulike_subroutine.cpp"]
    (folder / "all.cu").write_text("".join(f'#include "{part}"\n' for part in parts) + callers)
    includes = [Path(gemmforge.__file__).parent, Path(yateto.__file__).parents[1]]
    flags = [f"-arch={architecture}", "--split-compile=0", "--shared", "-Xcompiler=-fPIC"]
    sources = [folder / "all.cu", includes[0] / "include" / "gemmforge_aux.cu"]
    paths = [f"-I{path}/include" for path in includes]
    subprocess.run(["nvcc", *flags, *paths, *sources, "-o", folder / "all.so"], check=True)


class Call:
    """A kernel with random arrays on the device."""

    def __init__(self, function, tensors, batch):
        import cupy

        self.function, self.batch = function, batch
        self.values, self.stored, self.arrays = [], [], []
        for tensor in tensors:
            if tensor.is_compute_constant():
                value = cupy.array(tensor.values_as_ndarray())
            else:
                value = cupy.random.rand(batch, *tensor.shape())
                value *= cupy.array(tensor.spp().as_ndarray())
            rows, columns = (int(span.stop) for span in tensor.memoryLayout().bbox())
            stored = value[..., :rows, :columns].swapaxes(-1, -2).copy()
            table = stored.data.ptr + 8 * rows * columns * cupy.arange(batch)
            self.values.append(value)
            self.stored.append(stored)
            self.arrays.append(stored if tensor.is_compute_constant() else table)
        self.scratch = cupy.full(batch * 2048, np.nan)

    def run(self):
        addresses = (ctypes.c_void_p * len(self.arrays))(*(each.data.ptr for each in self.arrays))
        self.function(addresses, ctypes.c_void_p(self.scratch.data.ptr), self.batch)

    def is_right(self, reference):
        self.run()
        found = self.stored[0].get().swapaxes(1, 2)
        expected = reference(*(value.get() for value in self.values))
        return np.allclose(found, expected[:, : found.shape[1]], rtol=1e-12, atol=1e-12)

    def microseconds(self):
        from cupyx.profiler import benchmark

        return 1e6 * np.median(benchmark(self.run, n_repeat=9, n_warmup=2).gpu_times)


def generate(folder, kernels, machine):
    stopwatch = Stopwatch()
    start = time.perf_counter()
    generator = yateto.Generator(machine)
    for name, (equation, _, _) in kernels.items():
        generator.add(name, equation, target="gpu")
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.redirect_stdout(io.StringIO()):
        generator.generate(str(folder), gemm_cfg=GeneratorCollection([GemmForge(machine)]))
    print(
        f"{gemmforge.__name__}: {len(kernels)} kernels, {stopwatch.routines} routines, "
        f"{time.perf_counter() - start:.3f} s in all, {stopwatch.seconds:.3f} s inside"
    )


def run(folder, kernels):
    library = ctypes.CDLL(str(folder.resolve() / "all.so"))
    for name, (_, tensors, reference) in kernels.items():
        function = library["call_" + name]
        verdict = "right" if Call(function, tensors, 1003).is_right(reference) else "WRONG"
        print(f"{name:12} {verdict} {Call(function, tensors, 100_000).microseconds():8.0f} us")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--architecture", default="sm_90")
    parser.add_argument("--build", action="store_true")
    parser.add_argument("--run", action="store_true")
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    machine = yateto.useArchitectureIdentifiedBy("dhsw", "d" + options.architecture, "cuda")
    kernels = {
        f"{name}{order}": kernel
        for order in ORDERS
        for name, kernel in kernels_of(order, rng).items()
    }
    if options.build or not options.run:
        generate(options.folder, kernels, machine)
    if options.build:
        build(options.folder, kernels, options.architecture)
    if options.run:
        run(options.folder, kernels)


if __name__ == "__main__":
    main()
