# Written by scripts/write_stubs.py; `make docs` runs it.
from typing import Any
import polyloom
import types
from polyloom._core import gemm as gemm
version: str

class CostReport:

    def totals(self) -> tuple:
        ...

    def html(self) -> Any:
        ...

    def json(self) -> str:
        ...

    def __str__(self) -> Any:
        ...

class Count:

    def __init__(self, arg: int, /) -> None:
        ...

    def parameters(self) -> Any:
        ...

    def data_symbols(self) -> Any:
        ...

    def is_exact(self) -> bool:
        ...

    def certain(self) -> Count:
        ...

    def evaluate(self, arg: dict, /) -> str:
        ...

    def add(self, arg: Count, /) -> Count:
        ...

    def multiply(self, arg: Count, /) -> Count:
        ...

    def equals(self, arg: Count, /) -> bool:
        ...

    def formula(self) -> str:
        ...

    def __str__(self) -> str:
        ...

class Examiner:

    def __init__(self, arg0: Program, arg1: dict, arg2: object | None, /) -> None:
        ...

    def measure(self, arg: str, /) -> tuple:
        ...

class Executor:
    """A callable that compiles and runs one kernel."""
    t_unit: polyloom.TranslationUnit
    entrypoint: str

    def __call__(self, queue: Any=None, /, **arguments: Any) -> tuple[Any, Any]:
        ...

class Expr:
    """An expression. `expr` makes one, and `to_pymbolic` reads it."""

    def __init__(self, arg: object, /) -> None:
        ...

    def __reduce__(self) -> tuple:
        ...

    def __str__(self) -> str:
        ...

    def __hash__(self) -> int:
        ...

    def __eq__(self, arg: object, /) -> bool:
        ...

class Footprint:

    def key(self) -> tuple:
        ...

    def is_known(self) -> bool:
        ...

    @property
    def is_exact(self) -> bool:
        ...

    def require_known(self) -> None:
        ...

    def count(self) -> Count:
        ...

    def bytes(self) -> Count:
        ...

    def without_strides(self) -> Footprint:
        ...

    def __str__(self) -> str:
        ...

class GeneratedCode:

    def device_code(self) -> Any:
        ...

    def functions(self) -> list:
        ...

    def host_code(self) -> str:
        ...

class Kernel:
    """What a `LoopKernel` holds."""

    def __init__(self) -> None:
        ...

    def get(self, arg: str, /) -> Any:
        ...

    def replace(self, arg: dict, /) -> Kernel:
        ...

    def __str__(self) -> Any:
        ...

class Program:
    """What a `TranslationUnit` holds."""

    def __init__(self, arg0: object, arg1: object, /) -> None:
        ...

    def kernels(self) -> dict:
        ...

    def entrypoints(self) -> Any:
        ...

    def entrypoint(self, arg: object, /) -> Any:
        ...

    def save(self) -> Any:
        ...

    @staticmethod
    def load(arg0: bytes, arg1: object, /) -> Program:
        ...

    def __str__(self) -> Any:
        ...

    def __hash__(self) -> int:
        ...

    def __eq__(self, arg: object, /) -> bool:
        ...

class Runnable:
    """Calls go to an executor that `_new_executor(entrypoint)` makes once."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call self as a function."""

class Schedule:

    def kernel(self) -> Kernel:
        ...

    def nodes(self) -> list:
        ...

class Span:
    """A place in a source. Pickles leave it out."""

    def __reduce__(self) -> tuple:
        ...

class Statement:
    """What a statement object holds."""

    def __init__(self, arg: dict, /) -> None:
        ...

    def get(self, arg: str, /) -> Any:
        ...

    def replace(self, arg: dict, /) -> Statement:
        ...

    def __reduce__(self) -> tuple:
        ...

class Tuner:

    def __init__(self, arg0: Program, arg1: dict, arg2: object | None, arg3: float, arg4: str, arg5: bool, /) -> None:
        ...

    def propose(self) -> Any:
        ...

    def measure(self, arg: str, /) -> tuple:
        ...

    def record(self, arg0: int, arg1: float, arg2: str, /) -> None:
        ...

    def progress(self) -> str:
        ...

    def finish(self, arg: bool, /) -> Program:
        ...

class Variable:
    """What an argument or temporary holds."""

    def __init__(self, arg: dict, /) -> None:
        ...

    def get(self, arg: str, /) -> Any:
        ...

    def replace(self, arg: dict, /) -> Variable:
        ...

    def __reduce__(self) -> tuple:
        ...

    def with_attributes(self, arg: dict, /) -> Variable:
        ...

    def strides(self) -> Any:
        ...

    def storage_bytes(self) -> Any:
        ...

    def __str__(self) -> str:
        ...

def all_dependencies(arg0: Kernel, arg1: object, /) -> Any:
    ...

def argument_directions(arg: Kernel, /) -> dict:
    ...

def cache_folder() -> str:
    ...

def caching_enabled() -> bool:
    ...

def canonical_stride(arg: object, /) -> Any:
    ...

def clear_cache() -> None:
    ...

def cost_report(arg0: Program, arg1: object, arg2: dict, arg3: object | None, arg4: object | None, /) -> CostReport:
    ...

def count_accesses(arg0: Program, arg1: dict, /) -> list:
    ...

def count_operations(arg0: Program, arg1: dict, /) -> list:
    ...

def count_synchronization(arg0: Program, arg1: object, /) -> tuple:
    ...

def count_union(arg0: Kernel, arg1: object, /) -> Count:
    ...

def create(arg0: bool, arg1: object, arg2: object, arg3: object, arg4: dict, /) -> Program:
    ...

def dependency_graph_dot(arg0: Kernel, arg1: bool, arg2: bool, /) -> Any:
    ...

def domain_around(arg0: Kernel, arg1: object, /) -> Any:
    ...

def domain_parameters(arg: Kernel, /) -> Any:
    ...

def domain_parents(arg: Kernel, /) -> list:
    ...

def expand_rules(arg0: object, arg1: Kernel, /) -> Any:
    ...

def expr(arg: object, /) -> Any:
    ...

def faults_of(arg: Schedule, /) -> list:
    ...

def footprint_svg(arg0: Program, arg1: object, arg2: dict, /) -> str:
    ...

def gather_footprints(arg0: Program, arg1: object, /) -> list:
    ...

def generate_code(arg0: Program, arg1: object, /) -> GeneratedCode:
    ...

def global_barrier_order(arg: Kernel, /) -> Any:
    ...

def grid_size(arg0: Kernel, arg1: object, /) -> Any:
    ...

def home_domains(arg: Kernel, /) -> dict:
    ...

def iname_length(arg0: Kernel, arg1: object, /) -> Expr:
    ...

def launcher(arg0: Program, arg1: object, arg2: object, arg3: bool, arg4: bool, /) -> tuple:
    ...

def linearize(arg: Kernel, /) -> Schedule:
    ...

def make_copy_kernel(arg0: str, arg1: str, /) -> Program:
    ...

def make_einsum(arg0: str, arg1: object, arg2: dict, /) -> Program:
    ...

def make_executor(arg0: object, arg1: object | None, arg2: object | None, /) -> Any:
    ...

def matches(arg0: object, arg1: Kernel, arg2: object, /) -> bool:
    ...

def measure_machine(arg0: object | None, arg1: object, arg2: str, /) -> tuple:
    ...

def most_recent_global_barrier(arg0: Kernel, arg1: object, /) -> Any:
    ...

def names_per_target(arg: object, /) -> list:
    ...

def options(arg: object | None, /) -> Any:
    """The fields of the `Options` that `set_options` makes of its argument."""

def parse_kernel_file(arg0: str, arg1: str, /) -> tuple:
    ...

def parse_list(arg: str, /) -> Any:
    ...

def parse_match(arg: str, /) -> Any:
    ...

def parse_stack_match(arg: str, /) -> Any:
    ...

def preprocess(arg0: Program, arg1: object, /) -> Kernel:
    ...

def program_html(arg: Program, /) -> Any:
    ...

def read_kernel_file(arg: str, /) -> tuple:
    ...

def readers(arg: Kernel, /) -> dict:
    ...

def register_reductions(arg: object, /) -> None:
    ...

def roofline_svg(arg: dict, /) -> str:
    ...

def run_trial(arg0: object, arg1: object | None, arg2: dict, arg3: object | None, arg4: int, arg5: float, /) -> tuple:
    ...

def set_caching_enabled(arg: bool, /) -> None:
    ...

def stack_matches(arg0: object, arg1: Kernel, arg2: object, arg3: object, /) -> bool:
    ...

def statement_ids(arg: Kernel, /) -> list:
    ...

def statement_names(arg: object, /) -> Any:
    ...

def statement_text(arg: object, /) -> str:
    ...

def table_names(arg: Kernel, /) -> tuple:
    ...

def to_pymbolic(arg: object | None, /) -> Any:
    """Converts an `Expr`, and passes anything else through."""

def transform(arg0: int, arg1: object, arg2: dict, /) -> Any:
    ...

def transformation_reference() -> str:
    ...

def transformation_signature(arg: int, /) -> tuple:
    ...

def transformations() -> list:
    ...

def verify(arg0: Program, arg1: object, /) -> Any:
    ...

def writers(arg: Kernel, /) -> dict:
    ...
