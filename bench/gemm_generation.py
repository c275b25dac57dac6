"""Times `polyloom.gemm.generate`: all plans of a routine, verified and printed with their launcher."""

import statistics
import time

import numpy as np

from polyloom import gemm

ARCHITECTURES = ("sm_70", "sm_90", "gfx90a", "avx2")


def random_product(rng, addressings, density=None):
    m, k, n = (int(rng.integers(1, largest + 1)) for largest in (128, 128, 32))
    a, b, c = map(gemm.DenseMatrix, (m, k, m), (k, n, n), addressings)
    if density:
        b = gemm.SparseMatrix(k, n, b.addressing, np.argwhere(rng.random((k, n)) < density))
    return gemm.product(rng.choice(["float", "double"]), a, b, c, 1.1, rng.choice([0, 1]))


def volume_term(size):
    matrices = {name: gemm.DenseMatrix(size, 9) for name in "QI"}
    for axis in "xyz":
        matrices["K" + axis] = gemm.DenseMatrix(size, size, "none")
        matrices["S" + axis] = gemm.DenseMatrix(9, 9)
    return gemm.parse("Q += Kx*I*Sx + Ky*I*Sy + Kz*I*Sz", "double", **matrices)


def milliseconds(operation, architecture):
    start = time.process_time()
    gemm.generate(operation, architecture)
    return 1000 * (time.process_time() - start)


def main():
    rng = np.random.default_rng(0)
    strided = ["strided"] * 3
    kinds = {
        "strided": (strided,),
        "shared A": (["none", *strided[1:]],),
        "pointer-based": (["pointer_based"] * 3,),
        "sparse B": (strided, 0.2),
    }
    rows = {kind: [random_product(rng, *how) for _ in range(10)] for kind, how in kinds.items()}
    rows["volume term"] = [volume_term(size) for size in (20, 35, 56)]
    print("| operations |", " | ".join(ARCHITECTURES), "|")
    for kind, operations in rows.items():
        times = [[milliseconds(each, where) for each in operations] for where in ARCHITECTURES]
        cells = (f"{statistics.median(each):.1f} / {max(each):.1f}" for each in times)
        print(f"| {kind} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
