"""gemmforge 0.0.208's interface, as a view of `polyloom.gemm`.

`polyloom.dropin` provides it under the name ``gemmforge``.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from polyloom._exports import MIGRATION_PAGE
from polyloom.diagnostic import InternalError
from polyloom.gemm import GenerationError, loaders
from polyloom.gemmforge import _constructs, _generators, _staging, _support
from polyloom.gemmforge._generators import (
    CsaGenerator,
    DenseMatrix,
    GemmGenerator,
    GemmKernelType,
    SparseMatrix,
    YatetoInterface,
    vm_factory,
)
from polyloom.gemmforge._support import copy_includes_and_aux, get_version, print_cmake_path

__all__ = [
    "CsaGenerator",
    "DenseMatrix",
    "GemmGenerator",
    "GemmKernelType",
    "GenerationError",
    "InternalError",
    "SparseMatrix",
    "YatetoInterface",
    "copy_includes_and_aux",
    "get_version",
    "print_cmake_path",
    "vm_factory",
]

# gemmforge's modules, parents first. Each has all the names.
_MODULES = """
    abstract_gemmlike_generator abstract_generator basic_types common constructs constructs.code
    csa_generator exceptions gemm_generator interfaces support symbol_table
    instructions instructions.abstract_instruction instructions.allocate instructions.gemm
    instructions.ptr_manip instructions.store instructions.sync_threads
    instructions.builders instructions.builders.abstract_builder
    instructions.builders.alloctor_builder instructions.builders.gemm_builder
    instructions.builders.kernels instructions.builders.ptr_manip_builder
    instructions.loaders instructions.loaders.abstract_loader instructions.loaders.shr_mem_loaders
    instructions.loaders.shr_transpose_mem_loaders
    matrix matrix.dense matrix.matrix matrix.sparse
    thread_policies thread_policies.abstract_thread_policy thread_policies.factory
    thread_policies.csa thread_policies.csa.nvidia thread_policies.gemm thread_policies.gemm.nvidia
    vm vm.hw_descr vm.vm vm.lexic vm.lexic.cuda_lexic vm.lexic.hip_lexic vm.lexic.lexic
    vm.lexic.sycl_lexic
""".split()
_HOMES = (_generators, _staging, _support, _constructs, loaders, sys.modules[__name__])


def __getattr__(name: str) -> Any:
    for home in _HOMES:
        if name in vars(home) and not name.startswith("_"):
            return vars(home)[name]
    raise AttributeError(
        f"Polyloom does not provide gemmforge's '{name}'\n  fix: see {MIGRATION_PAGE}", name=name
    )


def _add_module(path: str) -> None:
    module = sys.modules[path] = ModuleType(path)
    vars(module).update(
        __spec__=ModuleSpec(path, None), __path__=[], __getattr__=__getattr__, __all__=__all__
    )
    parent, _, name = path.rpartition(".")
    setattr(sys.modules[parent], name, module)


for _path in _MODULES:
    _add_module(f"{__name__}.{_path}")
