"""Matrices with half-open boxes, and generators that are set before they generate."""

import copy
import enum
from collections.abc import Sequence
from typing import Any

from polyloom import _core, gemm
from polyloom.gemm import GenerationError
from polyloom.gemm.generators import Generator
from polyloom.gemm.matrix import Matrix


class DenseMatrix(gemm.DenseMatrix):
    """`bbox` is the first row and column of the part that is used, and those just past it."""

    _BOX_END = 1

    def __init__(
        self, num_rows: int, num_cols: int, addressing: str, bbox: Sequence[int] | None = None
    ) -> None:
        super().__init__(num_rows, num_cols, addressing, bbox)


class SparseMatrix(gemm.SparseMatrix):
    """Memory holds the entries at `coordinates` in their order, unless `values` gives them."""

    _BOX_END = 1

    def get_coordinates(self) -> list[list[int]]:
        """The (row, column) of each entry."""
        return self.coordinates

    def get_values(self) -> list[float] | None:
        """The value of each entry, if they are known."""
        return self.values

    def get_el_count(self) -> int:
        """The number of entries."""
        return len(self.coordinates)


class YatetoInterface:
    """Translates YATeTo's ranges and memory layouts."""

    @classmethod
    def deduce_bbox(cls, yateto_ranges: Any, mem_layout: Any, transpose: bool) -> list[int]:
        """The ranges as a box, counted from the first stored row and column."""
        spans = list(zip(reversed(yateto_ranges) if transpose else yateto_ranges, mem_layout))
        starts = [used.start - stored.start for used, stored in spans]
        return starts + [used.stop - stored.start for used, stored in spans]

    @classmethod
    def produce_dense_matrix(
        cls, yateto_ranges: Any, yateto_memory_layout_bbox: Any, addressing: str, transpose: bool
    ) -> DenseMatrix:
        """The matrix that a layout stores, with the ranges as its box."""
        layout = [yateto_memory_layout_bbox[axis] for axis in range(2)]
        rows, columns = (stored.stop - stored.start for stored in layout)
        return DenseMatrix(
            rows, columns, addressing, cls.deduce_bbox(yateto_ranges, layout, transpose)
        )


class VM(gemm.VM):
    """What `vm_factory` returns."""

    def get_headers(self) -> list[str]:
        """What a file of kernels starts by including. They include anything else themselves."""
        return ["gemmforge_aux.h"]


def vm_factory(arch: str, backend: str, fp_type: str) -> VM:
    """For example ``vm_factory("sm_90", "cuda", "double")``."""
    return VM(backend, arch, fp_type)


class GemmKernelType(enum.Enum):
    """A wish for a kind of kernel. They compute the same, and Polyloom picks its own plan."""

    AUTO = "auto"
    SHR_MEM_BASED = "shr_mem"
    REGISTER_ONLY_BASED = "register_only"
    DENSE_SPARSE_SHR_MEM_BASED = "dense_sparse_shr_mem"
    DENSE_SPARSE_REGISTER_ONLY_BASED = "dense_sparse_register_only"
    SPARSE_DENSE_SHR_MEM_BASED = "sparse_dense_shr_mem"
    SPARSE_DENSE_REGISTER_ONLY_BASED = "sparse_dense_register_only"

    @classmethod
    def to_str(cls, value: str) -> "GemmKernelType":
        """The kind with this name."""
        return cls(value)


class AbstractGenerator(Generator):
    """Knows the name of its routine once it is set."""

    _request: tuple[gemm.Operation, str] | None = None

    def _set(self, operation: gemm.Operation, name: str | None) -> None:
        machine = _core.gemm.machine_named(self._vm.architecture, self._vm.target)
        self._request = operation, name or _core.gemm.default_name(operation._core, machine)
        self._routine = None

    def _requested(self) -> tuple[gemm.Operation, str]:
        if self._request is None:
            raise GenerationError("the generator is not set\n  fix: call set() first")
        return self._request

    def generate(self) -> None:
        """Makes the kernel, the launcher and its header."""
        self._generate(*self._requested())

    def get_base_name(self) -> str:
        """The name of the launcher."""
        return self._requested()[1]


def _transposed(matrix: Matrix, transpose: bool) -> Matrix:
    used = copy.copy(matrix)
    used.transpose = transpose
    return used


class GemmGenerator(AbstractGenerator):
    """Generates ``C = alpha*A*B + beta*C``."""

    def __init__(self, vm: VM, kernel_type: GemmKernelType = GemmKernelType.AUTO) -> None:
        super().__init__(vm)

    def set(
        self,
        trans_a: bool,
        trans_b: bool,
        mat_a: Matrix,
        mat_b: Matrix,
        mat_c: Matrix,
        alpha: Any,
        beta: Any,
        base_name: str | None = None,
    ) -> None:
        """Unless `alpha` is a float, the launcher takes it as its first parameter."""
        factors = _transposed(mat_a, trans_a), _transposed(mat_b, trans_b)
        scale = alpha if isinstance(alpha, float) else "alpha"
        self._set(gemm.product(self._vm.dtype, *factors, mat_c, scale, beta), base_name)
        depth = mat_a.get_actual_num_rows() if trans_a else mat_a.get_actual_num_cols()
        self._flops = mat_c.get_actual_volume() * (2 * depth - (0 if beta else 1))

    def get_flops(self) -> int:
        """The multiplications and additions of one dense product."""
        self._requested()
        return self._flops


class CsaGenerator(AbstractGenerator):
    """Generates ``B = scale*A + beta*B``. The launcher takes `scale` as its first parameter."""

    def set(
        self, mat_a: Matrix, mat_b: Matrix, alpha: Any, beta: Any, base_name: str | None = None
    ) -> None:
        """With `beta` 0, all of B outside the box of A is cleared, as YATeTo expects."""
        operation = gemm.copy_scale_add(self._vm.dtype, mat_a, mat_b, "scale", beta)
        if beta == 0:
            whole = (0, 0, mat_b.num_rows, mat_b.num_cols)
            operation = operation._from_core(_core.gemm.with_frame(operation._core, whole))
        self._set(operation, base_name)
