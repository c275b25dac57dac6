"""The records with which gemmforge asks for a loader."""

import enum
from dataclasses import dataclass, field
from typing import Any

from polyloom import gemm
from polyloom.gemm.loaders import ShrMemLoader

SymbolType = enum.Enum("SymbolType", "Batch Global SharedMem Register")


@dataclass
class DataView:
    """A box of `rows` by `columns`, whose stored columns are `lead_dim` long."""

    rows: int
    columns: int
    lead_dim: int
    is_transposed: bool


@dataclass
class Symbol:
    """A name for a matrix or for some memory."""

    name: str
    stype: SymbolType
    obj: Any
    data_view: Any = None


@dataclass
class ShrMemObject:
    """The shared memory of a block."""

    name: str
    size: int | None = None
    mults_per_block: int | None = None


@dataclass
class InverseSymbolTable:
    """Finds a symbol by what it names."""

    symbols: dict[int, Symbol] = field(default_factory=dict)

    def add_symbol(self, symbol: Symbol) -> None:
        """Enters a symbol."""
        self.symbols[id(symbol.obj)] = symbol

    def __getitem__(self, obj: Any) -> Symbol:
        return self.symbols[id(obj)]


def shm_mem_loader_factory(
    vm: gemm.VM,
    dest: Symbol,
    src: Symbol,
    shr_mem: Any,
    num_threads: int,
    load_and_transpose: bool = False,
) -> ShrMemLoader:
    """The loader for the box that `src` views."""
    view = src.data_view
    box = [0, 0, view.rows - 1, view.columns - 1]
    matrix = gemm.DenseMatrix(view.lead_dim, view.columns, bbox=box)
    return gemm.shm_mem_factory(vm, matrix, num_threads, load_and_transpose)
