"""Plain kernels through `auto_schedule` on a CUDA device, beside PyTorch, all in one run.

Each result is checked against `torch.compile`'s. TF32 is off. The floor is the time that a copy
takes for the bytes of the arguments, or the time for the operations at the device's rate of fused
multiply-adds, whichever is longer.
"""

import argparse
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import torch
from auto_gpu_kernels import MAIN, MORE, Case

import polyloom as lp

CASES = MAIN | MORE
Work = Callable[[], object]

torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.allow_tf32 = False


def seconds(work: Work) -> float:
    """The median of calls that are queued one behind another."""
    work()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(10)]
    for mark in marks:
        work()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(map(torch.cuda.Event.elapsed_time, marks, marks[1:])) / 1e3


def contenders(case: Case) -> tuple[Work, Work, Work, int]:
    """Calls of Polyloom, `torch.compile` and eager PyTorch, and the bytes of the arguments."""
    plain = case.kernel(lp.CudaTarget())
    kind = getattr(torch, np.dtype(case.dtype).name)
    arrays = {
        name: torch.rand(shape, dtype=kind, device="cuda")
        for name, shape in case.shapes(plain).items()
    }
    ours = partial(lp.auto_schedule(plain, case.sizes).executor(), **arrays, **case.sizes)
    inputs = {name: array for name, array in arrays.items() if name != "out"}
    torch.compiler.reset()
    compiled = partial(torch.compile(partial(case.in_torch, torch)), **inputs)
    arrays["out"].fill_(torch.nan)
    ours()
    expected = compiled()
    error = float(torch.linalg.norm((arrays["out"] - expected).ravel()) / expected.ravel().norm())
    if not error < 1000 * np.finfo(case.dtype).eps:
        raise ValueError(f"wrong result, relative error {error:.2g}")
    moved = sum(array.nbytes for array in arrays.values())
    return ours, compiled, partial(case.in_torch, torch, **inputs), moved


def compile_only(name: str) -> None:
    contenders(CASES[name])


def peak_rate(dtype: type) -> float:
    device = torch.cuda.get_device_properties(0)
    lanes = 128 * 4 // np.dtype(dtype).itemsize
    return float(2 * lanes * device.multi_processor_count * device.clock_rate * 1e3)


def report(names: list[str]) -> None:
    source = torch.rand(2**28, device="cuda")
    bandwidth = 2 * source.nbytes / seconds(partial(torch.empty_like(source).copy_, source))
    print(f"{torch.cuda.get_device_name()}, copy at {bandwidth / 1e9:.0f} GB/s")
    print("| kernel | µs | of the floor | PyTorch, µs | `torch.compile`, µs | ratio |")
    ratios = []
    for name in names:
        case = CASES[name]
        ours, compiled, eager, moved = contenders(case)
        operations = case.operations(**case.sizes) if case.operations else 0
        floor = max(moved / bandwidth, operations / peak_rate(case.dtype))
        our_time, their_time = seconds(ours), seconds(compiled)
        eager_time = f"{seconds(eager) * 1e6:.0f}" if case.fits_eagerly else ""
        ratios.append(their_time / our_time)
        print(
            f"| `{name}` | {our_time * 1e6:.0f} | {floor / our_time:.0%} | {eager_time} "
            f"| {their_time * 1e6:.0f} | {ratios[-1]:.2f} |"
        )
    print(f"| geometric mean | | | | | {statistics.geometric_mean(ratios):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="by default, the nine main ones")
    parser.add_argument("--more", action="store_true", help="the other kernels instead")
    parser.add_argument("--compile", action="store_true", help="only fill the caches, in parallel")
    options = parser.parse_args()
    names = options.kernels or list(MORE if options.more else MAIN)
    if options.compile:
        with ProcessPoolExecutor(len(names), get_context("fork")) as pool:
            list(pool.map(compile_only, names))
    else:
        report(names)


if __name__ == "__main__":
    main()
