"""Generators in gemmforge's manner: describe, generate, then ask for the texts."""

from polyloom.gemm.matrix import GenerationError, Matrix
from polyloom.gemm.operations import Coefficient, Operation, copy_scale_add, product
from polyloom.gemm.routines import Routine, generate
from polyloom.gemm.vm import VM


class Generator:
    """Holds the routine that was generated last."""

    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self._routine: Routine | None = None

    def _generate(self, operation: Operation, name: str | None) -> None:
        self._routine = generate(operation, self._vm.architecture, self._vm.target, name=name)

    @property
    def routine(self) -> Routine:
        """All that was generated."""
        if self._routine is None:
            raise GenerationError("nothing has been generated\n  fix: call generate() first")
        return self._routine

    @property
    def num_active_threads(self) -> int:
        """The threads for one product, in the plan that a large, aligned batch gets."""
        return self.routine.plans[0].threads_per_product

    @property
    def num_mult_per_block(self) -> int:
        """The products for one block, in the same plan."""
        return self.routine.plans[0].products_per_group

    def get_base_name(self) -> str:
        """The name of the launcher."""
        return self.routine.name

    def get_kernel(self) -> str:
        """The source of the kernels. Followed by the launcher, it is a whole file."""
        return self.routine.kernel

    def get_launcher(self) -> str:
        """The source of the function that picks a kernel and launches it."""
        return self.routine.launcher

    def get_launcher_header(self) -> str:
        """The declaration of that function, for C and C++."""
        return self.routine.header


class GemmGenerator(Generator):
    """Generates ``C = alpha*A*B + beta*C``."""

    def generate(
        self,
        mat_a: Matrix,
        mat_b: Matrix,
        mat_c: Matrix,
        alpha: Coefficient,
        beta: Coefficient,
        base_name: str | None = None,
    ) -> None:
        """`alpha` and `beta` are constants, or names of parameters that the launcher takes first."""
        self._routine = None
        self._generate(product(self._vm.dtype, mat_a, mat_b, mat_c, alpha, beta), base_name)


class CsaGenerator(Generator):
    """Generates ``B = alpha*A + beta*B``."""

    def generate(
        self,
        mat_a: Matrix,
        mat_b: Matrix,
        alpha: Coefficient,
        beta: Coefficient,
        base_name: str | None = None,
    ) -> None:
        """`alpha` and `beta` are constants, or names of parameters that the launcher takes first."""
        self._routine = None
        self._generate(copy_scale_add(self._vm.dtype, mat_a, mat_b, alpha, beta), base_name)
