"""Writes the kernels of gemmforge and TensorForge for gemm_gpu.py. Both must be importable.

gemm_gpu_peers.py [--seed N] > peers.json
"""

import argparse
import json
import sys
from dataclasses import asdict
from typing import Any

from gemm_gpu_cases import Case, suites
from gemm_gpu_timing import PeerKernel

ARCHITECTURE = "sm_90"


def by_gemmforge(case: Case) -> PeerKernel:
    from gemmforge import DenseMatrix, GemmGenerator
    from gemmforge.vm import vm_factory

    matrices = [
        DenseMatrix(*shape, addressing, [0, 0, *box])
        for shape, box, addressing in zip(case.shapes, case.boxes, case.addressings, strict=True)
    ]
    real = "float" if case.dtype == "float32" else "double"
    generator = GemmGenerator(vm_factory(backend="cuda", arch=ARCHITECTURE, fp_type=real))
    generator.set(case.transposed_a, False, *matrices, float(case.alpha), float(case.beta))
    generator.generate()
    return PeerKernel(generator.get_kernel(), generator.get_launcher())


def by_tensorforge(case: Case) -> PeerKernel:
    """With alpha = 1 and beta = 0 or 1, since its GemmDescr mishandles others. C comes first."""
    from tensorforge.common.basic_types import Addressing, FloatingPointType
    from tensorforge.common.context import Context
    from tensorforge.common.matrix.boundingbox import BoundingBox
    from tensorforge.common.matrix.tensor import SubTensor, Tensor
    from tensorforge.generators.descriptions import MultilinearDescr
    from tensorforge.generators.generator import Generator

    kinds = {
        "none": Addressing.NONE,
        "strided": Addressing.STRIDED,
        "pointer_based": Addressing.PTR_BASED,
    }

    def tensor(shape: tuple[int, int], box: tuple[int, int], addressing: str) -> Any:
        whole = Tensor(list(shape), kinds[addressing], BoundingBox([0, 0], list(shape)))
        return SubTensor(whole, BoundingBox([0, 0], list(box)))

    a, b, c = map(tensor, case.shapes, case.boxes, case.addressings)
    indices = [[-1, 0] if case.transposed_a else [0, -1], [-1, 1]]
    product = MultilinearDescr(c, [a, b], indices, [[0, 1], [0, 1]], add=case.beta != 0)
    real = FloatingPointType.FLOAT if case.dtype == "float32" else FloatingPointType.DOUBLE
    generator = Generator([product], Context(arch=ARCHITECTURE, backend="cuda", fp_type=real))
    generator.generate()
    return PeerKernel(generator.get_kernel(), generator.get_launcher())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the random shapes")
    kernels: dict[str, dict[str, dict[str, str]]] = {}
    for cases in suites(parser.parse_args().seed).values():
        for case in cases:
            for peer, generate in [("gemmforge", by_gemmforge), ("TensorForge", by_tensorforge)]:
                try:
                    kernels.setdefault(case.name, {})[peer] = asdict(generate(case))
                except Exception as error:
                    print(f"{peer} has no kernel for {case.name}: {error!r}", file=sys.stderr)
    json.dump(kernels, sys.stdout)


if __name__ == "__main__":
    main()
