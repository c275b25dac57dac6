"""The batched products that gemm_gpu.py times."""

import random
from dataclasses import dataclass, replace
from typing import Any

DTYPES = ("float32", "float64")


@dataclass(frozen=True)
class Case:
    """`C = alpha*A*B + beta*C` for C of m by n, and an inner size of k."""

    m: int
    n: int
    k: int
    dtype: str = "float64"
    alpha: float = 1
    beta: float = 0
    shared_a: bool = False  # One A serves the batch.
    transposed_a: bool = False
    frame: tuple[int, int] | None = None  # A and B are corners of arrays of this size.
    pointers: bool = False
    shuffled: bool = False  # The pointers are in a random order.

    @property
    def name(self) -> str:
        marks = {"sh": self.shared_a, "T": self.transposed_a, "box": self.frame}
        size = f"{self.m}x{self.n}x{self.k}" + "".join(mark for mark in marks if marks[mark])
        return f"{size} {self.dtype} beta={self.beta:g}" + " ptr" * self.pointers

    @property
    def boxes(self) -> list[tuple[int, int]]:
        """The rows and columns that are used of A, B and C, as they are stored."""
        a = (self.k, self.m) if self.transposed_a else (self.m, self.k)
        return [a, (self.k, self.n), (self.m, self.n)]

    @property
    def shapes(self) -> list[tuple[int, int]]:
        a, b, c = self.boxes
        return [self.frame or a, self.frame or b, c]

    @property
    def addressings(self) -> list[str]:
        batched = "pointer_based" if self.pointers else "strided"
        return ["none" if self.shared_a else batched, batched, batched]

    @property
    def least_bytes(self) -> int:
        """Of one product. Pointers are not counted."""
        a = 0 if self.shared_a else self.m * self.k
        c = self.m * self.n * (2 if self.beta else 1)
        return (a + self.k * self.n + c) * (4 if self.dtype == "float32" else 8)

    @property
    def flops(self) -> int:
        return 2 * self.m * self.n * self.k

    def operation(self) -> Any:
        from polyloom import gemm  # The peers' environments need not have it.

        transposes = [self.transposed_a, False, False]
        matrices = [
            gemm.DenseMatrix(*shape, addressing, [0, 0, rows - 1, columns - 1], transpose)
            for shape, (rows, columns), addressing, transpose in zip(
                self.shapes, self.boxes, self.addressings, transposes, strict=True
            )
        ]
        return gemm.product(self.dtype, *matrices, self.alpha, self.beta)


def listed_cases() -> list[Case]:
    """Sizes from discontinuous Galerkin solvers, and cubes."""
    cases = [
        Case(56, 9, 9, alpha=1.1, beta=1.1),
        Case(32, 9, 21, alpha=1.1, beta=1.1, frame=(32, 56)),
        Case(9, 9, 9, beta=1),
        *(Case(size, size, size) for size in (4, 16, 32, 64)),
        Case(56, 9, 56, transposed_a=True),
        Case(20, 9, 20, beta=1, shared_a=True),
        Case(35, 9, 56, shared_a=True),
        Case(56, 9, 56, shared_a=True),
        Case(84, 9, 84, beta=1, shared_a=True),
        Case(120, 9, 120, shared_a=True),
    ]
    return [replace(case, dtype=dtype) for case in cases for dtype in DTYPES]


def random_cases(seed: int, count: int = 20) -> list[Case]:
    """m and k up to 128, n up to 32, either type, beta 0 or 1, and a shared A in a quarter."""
    draw = random.Random(seed)
    return [
        Case(
            m=draw.randint(1, 128),
            n=draw.randint(1, 32),
            k=draw.randint(1, 128),
            dtype=draw.choice(DTYPES),
            beta=draw.randint(0, 1),
            shared_a=draw.random() < 0.25,
        )
        for _ in range(count)
    ]


def suites(seed: int) -> dict[str, list[Case]]:
    drawn = random_cases(seed)
    return {
        "listed": listed_cases(),
        "random": drawn,
        "pointers": [replace(case, pointers=True) for case in drawn],
        "shuffled": [replace(case, pointers=True, shuffled=True) for case in drawn],
    }
