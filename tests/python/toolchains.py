"""Builds launchers with each target's own compiler, many to a call, and runs them on numpy arrays."""

import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import polyloom as lp

_HOST = """
#include <string.h>
POLYLOOM_EXTERN void *stream(void) { return NULL; }
POLYLOOM_EXTERN void *upload(void *data, size_t size) {
  return memcpy(aligned_alloc(128, size / 128 * 128 + 128), data, size);
}
POLYLOOM_EXTERN void download(void *copy, void *data, size_t size) {
  memcpy(data, copy, size);
  free(copy);
}
"""
_CUDA = """
POLYLOOM_EXTERN void *stream(void) {
  static cudaStream_t own;
  if (!own && cudaStreamCreate(&own) != cudaSuccess) abort();
  return own;
}
POLYLOOM_EXTERN void *upload(void *data, size_t size) {
  void *copy;
  if (cudaMalloc(&copy, size) || cudaMemcpy(copy, data, size, cudaMemcpyDefault)) abort();
  return copy;
}
POLYLOOM_EXTERN void download(void *copy, void *data, size_t size) {
  if (cudaMemcpy(data, copy, size, cudaMemcpyDefault) || cudaFree(copy)) abort();
}
"""
_SYCL = """
static sycl::queue &queue() { static auto *own = new sycl::queue; return *own; }
POLYLOOM_EXTERN void *stream(void) { return &queue(); }
POLYLOOM_EXTERN void *upload(void *data, size_t size) {
  void *copy = sycl::aligned_alloc_device(128, size, queue());
  queue().memcpy(copy, data, size).wait();
  return copy;
}
POLYLOOM_EXTERN void download(void *copy, void *data, size_t size) {
  queue().wait();
  queue().memcpy(data, copy, size).wait();
  sycl::free(copy, queue());
}
"""
_OPENCL = """
static cl_context context;
static cl_command_queue queue;
void *stream(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (queue) return queue;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  return queue = clCreateCommandQueue(context, device, 0, NULL);
}
void *upload(void *data, size_t size) {
  return stream(), clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, data, NULL);
}
void download(void *copy, void *data, size_t size) {
  clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, size, data, 0, NULL, NULL);
  clReleaseMemObject(copy);
}
"""


@dataclass(frozen=True)
class Toolchain:
    target: type
    compiler: str
    flags: str
    memory: str


_STRICT = "-Wall -Wextra -Werror -Wno-unused-parameter -Wno-unused-but-set-variable"
TOOLCHAINS = {
    "c": Toolchain(lp.CTarget, "cc", f"{_STRICT} -O1 -fPIC -fopenmp -lm", _HOST),
    "ispc": Toolchain(lp.ISPCTarget, "cc", f"{_STRICT} -fPIC -fopenmp -lm", _HOST),
    "opencl": Toolchain(lp.OpenCLTarget, "cc", f"{_STRICT} -fPIC -lOpenCL", _OPENCL),
    "cuda": Toolchain(
        lp.CudaTarget, "nvcc", "-arch=sm_90 -Werror all-warnings -Xcompiler -fPIC", _CUDA
    ),
    "hip": Toolchain(
        lp.HipTarget, "hipcc", "-O1 -fPIC --offload-arch=gfx906", _CUDA.replace("cuda", "hip")
    ),
    "sycl": Toolchain(lp.SyclTarget, "icpx", "-O1 -fPIC -fsycl -fp-model=precise", _SYCL),
}


def run_tool(*command, folder):
    if shutil.which(command[0]) is None:
        pytest.skip(f"needs {command[0]}")
    # Without a GPU in sight, hipcc would take itself for a front end of nvcc.
    environment = os.environ | {"HIP_PLATFORM": "amd"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[:5000]
    return done.stdout


def launcher_of(knl, language, **options):
    return lp.generate_launcher(knl.copy(target=TOOLCHAINS[language].target()), **options)


class Library:
    """Private launchers, compiled as one file.

    Inside `with library`, `library(i, a=a, n=3)` updates the arrays and returns the status.
    """

    def __init__(self, language, launchers, folder, *flags):
        toolchain = TOOLCHAINS[language]
        self.launchers = launchers
        self.path = folder / f"{language}.so"
        _, suffix, *apart = launchers[0].files
        sources = {s: "".join(each.files[s] for each in launchers) for s in (suffix, *apart)}
        table = ", ".join(f"(void *){each.name}" for each in launchers)
        sources[suffix] += f"""{toolchain.memory}
POLYLOOM_EXTERN void *launcher(int i) {{ void *all[] = {{{table}}}; return all[i]; }}
"""
        for each, text in sources.items():
            (folder / f"{language}{each}").write_text(text)
        if apart:
            run_tool("ispc", "--pic", "--addressing=64", "ispc.ispc", "-o", "ispc.o", folder=folder)
        inputs = [language + suffix, *["ispc.o"] * len(apart), *toolchain.flags.split(), *flags]
        run_tool(toolchain.compiler, "-shared", *inputs, "-o", self.path, folder=folder)

    def __enter__(self):
        script = Path(__file__).with_name("launcher_process.py")
        self.process = subprocess.Popen(
            [sys.executable, "-S", script, self.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        return self

    def __exit__(self, *error):
        self.process.communicate()

    def __call__(self, number, /, **arguments):
        """An array that is given twice is one array on the device too."""
        arrays = {id(a): a for a in arguments.values() if isinstance(a, np.ndarray) and a.size}

        def passed(parameter):
            if not parameter.argument:
                return "stream", None
            value = arguments[parameter.argument]
            if id(value) in arrays:
                return "array", list(arrays).index(id(value))
            if isinstance(value, np.generic) and parameter.type == "const void *":
                return "char_p", value.tobytes()
            if parameter.type.endswith(("*", "cl_mem ")):
                return "void_p", value if isinstance(value, int) else None
            return parameter.type.strip().removesuffix("_t"), np.array(value).item()

        parameters = [passed(each) for each in self.launchers[number].parameters]
        pickle.dump(
            (number, parameters, [a.tobytes() for a in arrays.values()]), self.process.stdin
        )
        self.process.stdin.flush()
        status, results = pickle.load(self.process.stdout)
        for array, data in zip(arrays.values(), results):
            array[...] = np.frombuffer(data, array.dtype).reshape(array.shape)
        return status
