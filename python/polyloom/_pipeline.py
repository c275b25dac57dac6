"""The stages between a transformed kernel and its source, for those who want to look at them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from polyloom import _core
from polyloom._kernel import KernelState, LoopKernel
from polyloom._linearization import CallKernel, RunInstruction
from polyloom.diagnostic import warn
from polyloom.translation_unit import TranslationUnit, entrypoints_of, unit_of

if TYPE_CHECKING:
    from polyloom.typing import AnyKernel


def _preprocessed(unit: TranslationUnit, name: str) -> LoopKernel:
    kernel = LoopKernel._from_core(_core.preprocess(unit._program, name))
    kernel.state = KernelState.PREPROCESSED
    return kernel


def _warn_of_races(schedule: Any) -> None:
    """A schedule that generating code will refuse can still be looked at."""
    for statement, _, is_write, order, _, explanations in _core.faults_of(schedule):
        if is_write and order == "violated":
            warn(f"write_race({statement})", "; ".join(explanations))


def _linearized(unit: TranslationUnit, name: str) -> LoopKernel:
    schedule = _core.linearize(_core.preprocess(unit._program, name))
    _warn_of_races(schedule)
    kernel = LoopKernel._from_core(schedule.kernel())
    kernel.state, kernel._schedule = KernelState.LINEARIZED, schedule
    return kernel


def preprocess_program(t_unit: AnyKernel) -> TranslationUnit:
    """Inlines callees, expands rules, infers types and turns reductions into statements."""
    unit = unit_of(t_unit)
    return unit._from_kernels(
        [_preprocessed(unit, n) for n in entrypoints_of(unit)], unit.entrypoints
    )


preprocess_kernel = preprocess_program


def infer_arg_descr(t_unit: TranslationUnit) -> TranslationUnit:
    """Returns `t_unit`. Callees take their callers' shapes when they are inlined."""
    return unit_of(t_unit)


def linearize(t_unit: AnyKernel) -> TranslationUnit:
    """Preprocesses each entrypoint, and gives it a `linearization`."""
    unit = unit_of(t_unit)
    return unit._from_kernels(
        [_linearized(unit, n) for n in entrypoints_of(unit)], unit.entrypoints
    )


def get_one_linearized_kernel(
    kernel: AnyKernel, callables_table: Mapping[str, Any] | None = None
) -> LoopKernel:
    """The kernel, preprocessed and with a `linearization`."""
    if not isinstance(kernel, LoopKernel):
        return linearize(kernel).default_entrypoint
    unit = TranslationUnit(callables_table).with_kernel(kernel) if callables_table else kernel._unit
    return _linearized(unit, kernel.name)


get_one_scheduled_kernel = get_one_linearized_kernel


def generate_loop_schedules(
    kernel: AnyKernel, callables_table: Mapping[str, Any] | None = None, debug_args: object = None
) -> Iterator[LoopKernel]:
    """Yields the one linearization that a kernel has."""
    yield get_one_linearized_kernel(kernel, callables_table)


def get_subkernel_to_insn_id_map(kernel: AnyKernel) -> dict[str, frozenset[str]]:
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


def get_subkernels(kernel: AnyKernel) -> tuple[str, ...]:
    """The names of the device functions that global barriers split a kernel into."""
    return tuple(get_subkernel_to_insn_id_map(kernel))


def get_global_barrier_order(kernel: AnyKernel) -> tuple[str, ...]:
    """The ids of the global barriers, first to last."""
    return tuple(_core.global_barrier_order(unit_of(kernel).default_entrypoint._kernel))


def find_most_recent_global_barrier(kernel: AnyKernel, insn_id: str) -> str | None:
    """The id of the last global barrier that a statement depends on, directly or not."""
    return (
        _core.most_recent_global_barrier(unit_of(kernel).default_entrypoint._kernel, insn_id)
        or None
    )
