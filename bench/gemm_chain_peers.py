"""Writes the kernels of gemmforge and TensorForge for gemm_chain.py. Both must be importable.

gemm_chain_peers.py > chain_peers.json

Both multiply dense, strided chains from the right: TensorForge in one kernel, and gemmforge, which
has no chains, in one launch for each product.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from gemm_chain_cases import Chain, Operand, suites
from gemm_gpu_cases import Case
from gemm_gpu_peers import ARCHITECTURE, by_gemmforge


def products(chain: Chain) -> Iterator[tuple[Operand, Operand, Operand]]:
    """Left side, right side and target."""
    for number, (first, *middle, right) in enumerate(chain.terms):
        for depth, left in enumerate(reversed(middle)):
            target = Operand(f"T{number}_{depth}", left.rows, right.columns)
            yield left, right, target
            right = target
        yield first, right, chain.result


def launches_of_gemmforge(chain: Chain) -> list[dict[str, Any]]:
    launches = []
    for left, right, target in products(chain):
        sizes = (target.rows, target.columns, left.columns)
        beta = int(target == chain.result)
        case = Case(*sizes, chain.dtype, beta=beta, shared_a=left.addressing == "none")
        arguments = [(each.name, each.volume) for each in (left, right, target)]
        launches.append({"kernel": asdict(by_gemmforge(case)), "arguments": arguments})
    return launches


def launches_of_tensorforge(chain: Chain) -> list[dict[str, Any]]:
    from tensorforge.common.basic_types import Addressing, FloatingPointType
    from tensorforge.common.context import Context
    from tensorforge.common.matrix.boundingbox import BoundingBox
    from tensorforge.common.matrix.tensor import SubTensor, Tensor
    from tensorforge.generators.descriptions import MultilinearDescr
    from tensorforge.generators.generator import Generator

    tensors: dict[Operand, Any] = {}

    def tensor(operand: Operand) -> Any:
        shape = [operand.rows, operand.columns]
        if operand not in tensors:
            kind = Addressing.NONE if operand.addressing == "none" else Addressing.STRIDED
            box = BoundingBox([0, 0], shape)
            tensors[operand] = Tensor(shape, kind, box, is_tmp=operand not in chain.operands)
        return SubTensor(tensors[operand], BoundingBox([0, 0], shape))

    steps = [
        MultilinearDescr(
            tensor(target),
            [tensor(left), tensor(right)],
            [[0, -1], [-1, 1]],
            [[0, 1], [0, 1]],
            add=target == chain.result,
        )
        for left, right, target in products(chain)
    ]
    real = FloatingPointType.FLOAT if chain.dtype == "float32" else FloatingPointType.DOUBLE
    generator = Generator(steps, Context(arch=ARCHITECTURE, backend="cuda", fp_type=real))
    generator.generate()
    kernel = {"source": generator.get_kernel(), "launcher": generator.get_launcher()}
    ordered = sorted(
        chain.operands, key=lambda operand: kernel["source"].index(f" {tensors[operand].name},")
    )
    return [{"kernel": kernel, "arguments": [(each.name, each.volume) for each in ordered]}]


def main() -> None:
    peers = {"TensorForge": launches_of_tensorforge, "gemmforge": launches_of_gemmforge}
    kernels: dict[str, dict[str, Any]] = {}
    for chain in (chain for suite in suites(None).values() for chain in suite):
        for peer, generate in peers.items() if chain.result.addressing == "strided" else ():
            try:
                kernels.setdefault(chain.name, {})[peer] = generate(chain)
            except Exception as error:
                print(f"{peer} has no kernel for {chain.name}: {error!r}", file=sys.stderr)
    json.dump(kernels, sys.stdout)


if __name__ == "__main__":
    main()
