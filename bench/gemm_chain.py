"""Fused chains on a CUDA device, beside TensorForge and gemmforge.

    gemm_chain.py --check [options]    ragged batches, in parallel; fills the caches
    gemm_chain.py [--peers chain_peers.json] [--operators FOLDER] [volume] [sparse] [others]

A batch has about 1 GB of operands and an odd size, unless --batch gives one. Each kernel is checked
against float64 on the batch that it is timed on. gemm_chain_peers.py writes chain_peers.json.
FOLDER holds SeisSol's stiffness_N_{x,y,z}.mtx and star_pattern.mtx.
"""

import argparse
import functools
import json
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np
from gemm_chain_cases import Chain, suites
from gemm_gpu_timing import PeerKernel, copy_bandwidth, floor_microseconds, microseconds

from polyloom import gemm

TRAFFIC = 10**9
OURS = "Polyloom"
PEERS = ["TensorForge", "gemmforge"]

Work = Callable[[], object]


class Batch:
    def __init__(self, chain: Chain, size: int) -> None:
        self.chain, self.size = chain, size
        draw = cp.random.default_rng(size)
        self.shared = {each.name for each in chain.operands if each.addressing == "none"}
        self.arrays = {
            each.name: draw.standard_normal(
                (1 if each.name in self.shared else size, each.volume), dtype=chain.dtype
            )
            for each in chain.operands
        }
        self.result = self.arrays[chain.result.name]
        self.first_result = self.result.copy()
        # Both ends, and a spread that meets every place in a group.
        ends = np.arange(-min(size, 150), min(size, 150)) % size
        self.sample = np.union1d(ends, np.random.default_rng(size).integers(size, size=700))
        stored = {
            name: (array if name in self.shared else array[self.sample]).get()
            for name, array in self.arrays.items()
        }
        self.expected = chain.expected(stored)

    def is_right(self, work: Work) -> bool:
        self.result[...] = self.first_result
        work()
        error = self.chain.result.dense(self.result[self.sample].get()) - self.expected
        tolerance = 32 * np.finfo(self.chain.dtype).eps * abs(self.expected).max()
        is_all_written = (self.result != self.first_result).any(axis=1).all()
        return bool(abs(error).max() <= tolerance and is_all_written)

    def by_polyloom(self) -> Work:
        arguments = []
        for operand in self.chain.operands:
            array = self.arrays[operand.name]
            addresses = array.data.ptr + array.strides[0] * cp.arange(len(array), dtype=np.uint64)
            arguments.append(
                addresses if operand.addressing == "pointer_based" else array.reshape(-1)
            )
        return functools.partial(gemm.Executor(self.chain.operation()), *arguments)

    def by_peer(self, launches: list[dict[str, Any]]) -> Work:
        @functools.cache
        def array(name: str, volume: int) -> Any:
            return (
                self.arrays[name]
                if name in self.arrays
                else cp.empty(self.size * volume, self.chain.dtype)
            )

        works = [
            PeerKernel(**launch["kernel"]).bind(
                [array(*each) for each in launch["arguments"]], self.size
            )
            for launch in launches
        ]
        return lambda: [work() for work in works]


def checked(batch: Batch, peers: dict[str, Any]) -> Iterator[tuple[str, Work]]:
    """The contenders that run and are right. Ours must be."""
    name, work = batch.chain.name, batch.by_polyloom()
    if not batch.is_right(work):
        raise ArithmeticError(f"wrong values for {batch.size} of {name}")
    yield OURS, work
    for peer, launches in peers.get(name, {}).items():
        try:
            work = batch.by_peer(launches)
            if not batch.is_right(work):
                raise ArithmeticError("wrong values")
        except Exception as error:
            print(f"{peer} is left out of {name}: {error!s:.80}", file=sys.stderr)
        else:
            yield peer, work


def check(peers: dict[str, Any], chain: Chain) -> None:
    for size in (1, 7, 1000, 5003):
        list(checked(Batch(chain, size), peers if size == 7 else {}))


def report(chain: Chain, peers: dict[str, Any], size: int | None) -> str:
    batch = Batch(chain, size or TRAFFIC // chain.stored_bytes | 1)
    flops = 2 * gemm.association(chain.operation()).multiplications
    floor = floor_microseconds(batch.size * chain.stored_bytes, batch.size * flops, chain.dtype)
    times = {
        name: microseconds(work, calls=10 if size else 1) for name, work in checked(batch, peers)
    }
    ours = times[OURS]
    cells = [
        f"{times[peer]:.0f} ({times[peer] / ours:.2f}x)" if peer in times else "" for peer in PEERS
    ]
    return f"| {chain.name} | {batch.size} | {floor:.0f} | {ours:.0f} | {1e3 * ours / batch.size:.2f} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["volume", "sparse", "others"])
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--operators", type=Path)
    parser.add_argument("--batch", type=int)
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    peers = json.loads(options.peers.read_text()) if options.peers else {}
    chains = [chain for name in options.suites for chain in suites(options.operators)[name]]
    if options.check:
        with multiprocessing.get_context("spawn").Pool() as pool:
            pool.map(functools.partial(check, peers), chains, chunksize=1)
        print(f"{len(chains)} chains are right")
        return
    device = cp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{device}, copy at {copy_bandwidth() / 1e9:.0f} GB/s\n")
    print(f"| chain | batch | floor, us | {OURS}, us | ns each | {' | '.join(PEERS)} |")
    print("|---" * (5 + len(PEERS)) + "|")
    for chain in chains:
        print(report(chain, peers, options.batch), flush=True)


if __name__ == "__main__":
    main()
