"""What the GPU benchmarks of batched products share: a clock, the floor, and a peer's kernel."""

import functools
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

# An H100's measured peak in flop/s: by FMA for float, on the matrix units for double.
PEAK_RATE = {"float32": 66.3e12, "float64": 65.1e12}

HOLD = r"""extern "C" __global__ void hold(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
}"""


@functools.cache
def _hold() -> Any:
    import cupy as cp

    return cp.RawKernel(HOLD, "hold")


def microseconds(work: Callable[[], object], rounds: int = 7, calls: int = 1) -> float:
    """The device's median time for one call. It is held up while the host queues the calls."""
    import cupy as cp

    work()
    events = [cp.cuda.Event() for _ in range(rounds + 1)]
    _hold()((1,), (1,), (np.int64(400_000 * rounds * calls),))
    events[0].record()
    for event in events[1:]:
        for _ in range(calls):
            work()
        event.record()
    events[-1].synchronize()
    times = map(cp.cuda.get_elapsed_time, events, events[1:])
    return float(1e3 * statistics.median(times) / calls)


@functools.cache
def copy_bandwidth() -> float:
    """Bytes read and written per second by the driver's copy of 1 GiB of random numbers."""
    import cupy as cp

    source = cp.random.default_rng(0).random(2**27)
    target = cp.empty_like(source)
    copy = functools.partial(target.data.copy_from_device_async, source.data, source.nbytes)
    return float(2e6 * source.nbytes / microseconds(copy, rounds=31))


def floor_microseconds(least_bytes: int, flops: int, dtype: str) -> float:
    return 1e6 * max(least_bytes / copy_bandwidth(), flops / PEAK_RATE[dtype])


@dataclass(frozen=True)
class PeerKernel:
    """A kernel of gemmforge or TensorForge, launched as its own launcher would."""

    source: str
    launcher: str

    def compile(self) -> Any:
        import cupy as cp

        name = self._find(r"(\w+)<<<")[0]
        source = self.source.replace("__global__", 'extern "C" __global__')
        return cp.RawModule(code=source, options=("-std=c++17",)).get_function(name)

    def bind(self, arrays: list[Any], batch: int) -> Callable[[], object]:
        """A launch on `arrays`, in the order of the kernel's arguments, with no offsets or flags."""
        kernel = self.compile()
        lanes, products = map(int, self._find(r"dim3 block ?\((\d+), (\d+), 1\)"))
        shared = re.search(r"<<<grid,block,(\d+) \* sizeof\((\w+)\)", self.launcher)
        size = int(shared[1]) * (4 if shared[2] == "float" else 8) if shared else 0
        kernel.max_dynamic_shared_size_bytes = size
        count = np.uint64 if "size_t numElements" in self.source else np.uint32
        # TensorForge has no offset for a matrix that serves the batch.
        offsets = re.findall(r"\* *(?:__restrict__ )?\w+, (\w+ \w+_extraOffset)?", self.launcher)
        arguments = []
        for array, offset in zip(arrays, offsets, strict=False):
            arguments += [array, np.int32(0)] if offset else [array]
        arguments += [count(batch), np.uint64(0)]
        grid = (-(-batch // products),)
        return lambda: kernel(grid, (lanes, products), tuple(arguments), shared_mem=size)

    def _find(self, pattern: str) -> tuple[str, ...]:
        found = re.search(pattern, self.launcher)
        if found is None:
            raise ValueError(f"no '{pattern}' in the launcher:\n{self.launcher}")
        return found.groups()
