"""How the portable plan copies the box of a matrix to shared memory."""

from polyloom import _core
from polyloom.gemm.matrix import Matrix, fields_of
from polyloom.gemm.vm import VM


class ShrMemLoader:
    """The layout of one matrix's copy."""

    def __init__(self, matrix: Matrix, num_active_threads: int, pitch: int, size: int) -> None:
        self.matrix = matrix
        self.num_active_threads = num_active_threads
        self._pitch = pitch
        self._size = size

    def compute_shared_mem_size(self) -> int:
        """The numbers that the copy takes."""
        return self._size

    def get_lid_dim(self) -> int:
        """The distance between its columns."""
        return self._pitch


class ExtendedPatchLoader(ShrMemLoader):
    """Reads one run of memory, with whatever lies between the columns of the box."""


class ExactPatchLoader(ShrMemLoader):
    """Reads just the box, column by column."""


class ExtendedTransposePatchLoader(ShrMemLoader):
    """Reads one run of memory, and stores it transposed."""


class ExactTransposePatchLoader(ShrMemLoader):
    """Reads just the box, and stores it transposed."""


def shm_mem_factory(
    vm: VM, matrix: Matrix, num_active_threads: int, load_and_transpose: bool = False
) -> ShrMemLoader:
    """The loader that the portable plan uses.

    It is exact if a stored column is longer than the box's rows, rounded up to the threads.
    """
    transposes = bool(load_and_transpose)
    is_exact, pitch, size = _core.gemm.loader_for(fields_of(matrix), num_active_threads, transposes)
    kinds = [
        [ExtendedPatchLoader, ExtendedTransposePatchLoader],
        [ExactPatchLoader, ExactTransposePatchLoader],
    ]
    return kinds[is_exact][transposes](matrix, num_active_threads, pitch, size)
