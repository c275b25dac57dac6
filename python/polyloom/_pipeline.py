"""The stages between a transformed kernel and its source."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from polyloom import _core
from polyloom._kernel import KernelState, LoopKernel
from polyloom._linearization import CallKernel, RunInstruction
from polyloom._record import Record
from polyloom._statements import CInstruction, MultiAssignmentBase
from polyloom._verification import verify
from polyloom.diagnostic import LoopyError, UnscheduledInstructionError, warn
from polyloom.translation_unit import TranslationUnit, unit_of


def _entrypoints(unit: TranslationUnit) -> list[str]:
    if not unit.entrypoints:
        raise LoopyError("the program has no entrypoint\n  fix: name one with with_entrypoints")
    return sorted(unit.entrypoints)


def _preprocessed(unit: TranslationUnit, name: str) -> LoopKernel:
    kernel = LoopKernel._from_core(_core.preprocess(unit._program, name))
    kernel.state = KernelState.PREPROCESSED
    return kernel


def _warn_of_races(unit: TranslationUnit, name: str) -> None:
    """A schedule that generating code will refuse can still be looked at."""
    verification = verify(unit, name)
    for access in () if verification.is_accepted else verification.accesses:
        if access.is_write and access.order == "violated":
            warn(f"write_race({access.statement})", "; ".join(access.explanations))


def _require_scheduled(kernel: LoopKernel) -> None:
    if kernel.linearization is None:
        return
    scheduled = {getattr(item, "insn_id", None) for item in kernel.linearization}
    for statement in kernel.instructions:
        if (
            isinstance(statement, MultiAssignmentBase | CInstruction)
            and statement.id not in scheduled
        ):
            raise UnscheduledInstructionError(
                f"statement '{statement.id}' is not in the kernel's linearization\n"
                "  fix: linearize it again, or pass linearization=None to copy"
            )


def _linearized(unit: TranslationUnit, name: str) -> LoopKernel:
    schedule = _core.linearize(_core.preprocess(unit._program, name))
    _warn_of_races(unit, name)
    kernel = LoopKernel._from_core(schedule.kernel())
    kernel.state, kernel._schedule = KernelState.LINEARIZED, schedule
    return kernel


def preprocess_program(t_unit: Any) -> TranslationUnit:
    """Inlines callees, expands rules, infers types and turns reductions into statements."""
    unit = unit_of(t_unit)
    return unit._from_kernels(
        [_preprocessed(unit, n) for n in _entrypoints(unit)], unit.entrypoints
    )


preprocess_kernel = preprocess_program


def infer_arg_descr(t_unit: TranslationUnit) -> TranslationUnit:
    """Returns `t_unit`. Callees take their callers' shapes when they are inlined."""
    return unit_of(t_unit)


def linearize(t_unit: Any) -> TranslationUnit:
    """Preprocesses each entrypoint, and gives it a `linearization`."""
    unit = unit_of(t_unit)
    return unit._from_kernels([_linearized(unit, n) for n in _entrypoints(unit)], unit.entrypoints)


def get_one_linearized_kernel(kernel: Any, callables_table: Any = None) -> LoopKernel:
    """The kernel, preprocessed and with a `linearization`."""
    if not isinstance(kernel, LoopKernel):
        return linearize(kernel).default_entrypoint
    unit = TranslationUnit(callables_table).with_kernel(kernel) if callables_table else kernel._unit
    return _linearized(unit, kernel.name)


get_one_scheduled_kernel = get_one_linearized_kernel


def generate_loop_schedules(
    kernel: Any, callables_table: Any = None, debug_args: Any = None
) -> Iterator[LoopKernel]:
    """Yields the one linearization that a kernel has."""
    yield get_one_linearized_kernel(kernel, callables_table)


def get_subkernel_to_insn_id_map(kernel: Any) -> dict[str, frozenset[str]]:
    """The ids of the statements in each device function."""
    ids: dict[str, set[str]] = {}
    current: set[str] = set()
    for item in (
        getattr(kernel, "linearization", None)
        or get_one_linearized_kernel(kernel).linearization
        or ()
    ):
        if isinstance(item, CallKernel):
            current = ids.setdefault(item.kernel_name, set())
        elif isinstance(item, RunInstruction):
            current.add(item.insn_id)
    return {name: frozenset(statements) for name, statements in ids.items()}


def get_subkernels(kernel: Any) -> tuple[str, ...]:
    """The names of the device functions that global barriers split a kernel into."""
    return tuple(get_subkernel_to_insn_id_map(kernel))


def get_global_barrier_order(kernel: Any) -> tuple[str, ...]:
    """The ids of the global barriers, first to last."""
    return tuple(_core.global_barrier_order(unit_of(kernel).default_entrypoint._kernel))


def find_most_recent_global_barrier(kernel: Any, insn_id: str) -> str | None:
    """The id of the last global barrier that a statement depends on, directly or not."""
    return (
        _core.most_recent_global_barrier(unit_of(kernel).default_entrypoint._kernel, insn_id)
        or None
    )


class GeneratedProgram(Record):
    """One device function, as text: a `declaration` without a semicolon, and a `body` in braces."""

    _fields = ("name", "declaration", "body")
    declaration: str
    body: str
    is_device_program = True


def _host_lines(steps: list[Any], indent: str = "") -> Iterator[str]:
    for function, *details in steps:
        if function is None:
            iname, first, last, body = details
            yield f"{indent}for {iname} from {first} to {last}:"
            yield from _host_lines(body, indent + "  ")
        else:
            arguments, groups, lanes = (", ".join(map(str, each)) for each in details)
            yield f"{indent}launch {function}({arguments}) on ({groups}) groups of ({lanes}) lanes"


class CodeGenerationResult:
    """The source of each entrypoint of a translation unit."""

    def __init__(self, generated: list[Any]) -> None:
        self._generated = generated

    def device_code(self) -> str:
        """The source, in the target's language."""
        return "\n".join(each.device_code() for each in self._generated)

    @cached_property
    def _steps(self) -> list[Any]:
        return [step for each in self._generated for step in each.host_steps()]

    def host_code(self) -> str:
        """The launches that a call makes, for people to read."""
        return "\n".join(_host_lines(self._steps))

    def all_code(self) -> str:
        """The source, with the launches as a comment."""
        return self.device_code() + "".join(f"\n// {line}" for line in _host_lines(self._steps))

    @property
    def device_programs(self) -> list[GeneratedProgram]:
        return [GeneratedProgram(*parts) for each in self._generated for parts in each.functions()]

    def __str__(self) -> str:
        return self.device_code()


def generate_code_v2(t_unit: Any) -> CodeGenerationResult:
    """Schedules and checks a kernel, and prints it in its target's language."""
    unit = unit_of(t_unit)
    # Only kernels that exist as Python objects can have been linearized.
    for kernel in [t_unit] if unit is not t_unit else vars(unit).get("_kernels", {}).values():
        _require_scheduled(kernel)
    return CodeGenerationResult([_core.generate_code(unit._program, n) for n in _entrypoints(unit)])


def generate_code(kernel: Any, device: Any = None) -> tuple[str, None]:
    """The older spelling of ``generate_code_v2(kernel).device_code()``, as the first of a pair."""
    return generate_code_v2(kernel).device_code(), None


def generate_header(kernel: Any, codegen_result: CodeGenerationResult | None = None) -> list[str]:
    """The declaration of each device function."""
    functions = (codegen_result or generate_code_v2(kernel)).device_programs
    return [f"{function.declaration};" for function in functions]


def generate_body(kernel: Any) -> str:
    """The body of a kernel's only device function, with its braces."""
    functions = generate_code_v2(kernel).device_programs
    if len(functions) != 1:
        raise LoopyError(
            f"the kernel has {len(functions)} device functions, so no single body\n"
            "  fix: read generate_code_v2(kernel).device_programs"
        )
    return functions[0].body.strip()
