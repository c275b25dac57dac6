"""The sums of products that gemm_chain.py and gemm_cpu.py time."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

DTYPES = ("float64", "float32")


@dataclass(frozen=True)
class Operand:
    name: str
    rows: int
    columns: int
    addressing: str = "strided"
    transposed: bool = False
    entries: tuple[tuple[int, int], ...] | None = None  # Memory holds only these.

    @property
    def volume(self) -> int:
        return len(self.entries) if self.entries else self.rows * self.columns

    def matrix(self) -> Any:
        from polyloom import gemm

        options = {"transpose": self.transposed, "name": self.name}
        if self.entries:
            return gemm.SparseMatrix(
                self.rows, self.columns, self.addressing, self.entries, **options
            )
        return gemm.DenseMatrix(self.rows, self.columns, self.addressing, **options)

    def dense(self, stored: Any) -> Any:
        """From (batch, volume) to (batch, rows, columns) in float64, after any transposition."""
        whole = np.zeros((len(stored), self.columns * self.rows))
        positions = [column * self.rows + row for row, column in self.entries or ()]
        whole[:, positions or slice(None)] = stored
        by_columns = whole.reshape(-1, self.columns, self.rows)
        return by_columns if self.transposed else by_columns.swapaxes(1, 2)


@dataclass(frozen=True)
class Chain:
    """`result += ` the sum of the products of each term's factors."""

    title: str
    terms: tuple[tuple[Operand, ...], ...]
    result: Operand
    dtype: str = "float64"

    @property
    def name(self) -> str:
        return f"{self.title}, {self.dtype}"

    @property
    def operands(self) -> list[Operand]:
        return [
            *{factor.name: factor for term in self.terms for factor in term}.values(),
            self.result,
        ]

    @property
    def stored_bytes(self) -> int:
        """Of one element, with the result twice."""
        moved = [each.volume for each in (*self.operands, self.result) if each.addressing != "none"]
        return sum(moved) * np.dtype(self.dtype).itemsize

    def operation(self) -> Any:
        from polyloom import gemm

        terms = [gemm.Term(1, *(factor.matrix() for factor in term)) for term in self.terms]
        return gemm.Operation(self.dtype, terms, self.result.matrix(), 1)

    def expected(self, stored: dict[str, Any]) -> Any:
        total = self.result.dense(stored[self.result.name])
        for first, *others in self.terms:
            product = first.dense(stored[first.name])
            for factor in others:
                product = product @ factor.dense(stored[factor.name])
            total = total + product
        return total


def pattern_in(path: Path) -> tuple[tuple[int, int], ...]:
    """Of a Matrix Market file."""
    table = np.loadtxt(path, comments="%", usecols=(0, 1), dtype=int)[1:] - 1
    return tuple((int(row), int(column)) for row, column in table)


def volume(size: int, operators: Path | None = None, addressing: str = "strided") -> Chain:
    """The volume term of the ADER-DG method, with dense matrices unless `operators` has patterns."""
    unknowns = Operand("I", size, 9, addressing)
    terms = []
    for axis in "xyz":
        stiffness = Operand(f"K{axis}", size, size, "none")
        star = Operand(f"S{axis}", 9, 9, addressing)
        if operators:
            stiffness = replace(
                stiffness, entries=pattern_in(operators / f"stiffness_{size}_{axis}.mtx")
            )
            star = replace(star, entries=pattern_in(operators / "star_pattern.mtx"))
        terms.append((stiffness, unknowns, star))
    title = f"volume {size}" + " sparse" * bool(operators) + " ptr" * (addressing != "strided")
    return Chain(title, tuple(terms), replace(unknowns, name="Q"))


def derivative(size: int, operators: Path) -> Chain:
    """The volume term with transposed stiffness matrices, which is cheaper from the left."""
    chain = volume(size, operators)
    terms = tuple((replace(k, transposed=True), i, s) for k, i, s in chain.terms)
    return replace(chain, title=f"derivative {size} sparse", terms=terms)


def flux(size: int, face: int) -> Chain:
    """Four faces, each projected onto `face` basis functions and lifted back."""
    unknowns = Operand("I", size, 9)
    terms = tuple(
        (
            Operand(f"L{n}", size, face, "none"),
            Operand(f"R{n}", face, size, "none"),
            unknowns,
            Operand(f"F{n}", 9, 9),
        )
        for n in range(4)
    )
    return Chain(f"flux {size}", terms, Operand("Q", size, 9))


def product_of(title: str, sizes: list[int], shared: str) -> Chain:
    """One term, whose factors A, B, ... are shared if `shared` names them."""
    factors = tuple(
        Operand(name, rows, columns, "none" if name in shared else "strided")
        for name, rows, columns in zip("ABCDEFG", sizes, sizes[1:], strict=False)
    )
    return Chain(title, (factors,), Operand("Q", sizes[0], sizes[-1]))


def suites(operators: Path | None) -> dict[str, list[Chain]]:
    chains = {
        "volume": [volume(56)],
        "sparse": [volume(size, operators) for size in (56, 35, 20) if operators],
        "others": [
            volume(56, addressing="pointer_based"),
            *(volume(size) for size in (20, 35, 84, 120)),
            *([derivative(56, operators)] if operators else []),
            flux(56, 21),
            product_of("32x24x40x13, none shared", [32, 24, 40, 13], ""),
            product_of("27x64x27x5x5x5, A B shared", [27, 64, 27, 5, 5, 5], "AB"),
        ],
    }
    return {
        name: [replace(chain, dtype=dtype) for chain in suite for dtype in DTYPES]
        for name, suite in chains.items()
    }
