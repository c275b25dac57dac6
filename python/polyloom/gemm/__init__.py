"""Batches of small matrix products, for GPUs and CPUs.

>>> from polyloom import gemm
>>> a, b, c = gemm.DenseMatrix(56, 9), gemm.DenseMatrix(9, 9), gemm.DenseMatrix(56, 9)
>>> routine = gemm.generate(gemm.product("double", a, b, c, beta=1), "sm_90")
>>> source = routine.kernel + routine.launcher
"""

from polyloom.gemm.generators import CsaGenerator, GemmGenerator
from polyloom.gemm.loaders import (
    ExactPatchLoader,
    ExactTransposePatchLoader,
    ExtendedPatchLoader,
    ExtendedTransposePatchLoader,
    shm_mem_factory,
)
from polyloom.gemm.matrix import DenseMatrix, GenerationError, SparseMatrix
from polyloom.gemm.operations import (
    Association,
    Operation,
    Term,
    association,
    copy_scale_add,
    parse,
    product,
)
from polyloom.gemm.routines import Executor, Plan, Routine, generate, matmul
from polyloom.gemm.vm import VM, vm_factory

__all__ = [
    "VM",
    "Association",
    "CsaGenerator",
    "DenseMatrix",
    "ExactPatchLoader",
    "ExactTransposePatchLoader",
    "Executor",
    "ExtendedPatchLoader",
    "ExtendedTransposePatchLoader",
    "GemmGenerator",
    "GenerationError",
    "Operation",
    "Plan",
    "Routine",
    "SparseMatrix",
    "Term",
    "association",
    "copy_scale_add",
    "generate",
    "matmul",
    "parse",
    "product",
    "shm_mem_factory",
    "vm_factory",
]
