"""A schedule as a flat list of steps."""

from typing import Any

from polyloom._record import Record


class ScheduleItem(Record):
    pass


class BeginBlockItem(ScheduleItem):
    pass


class EndBlockItem(ScheduleItem):
    pass


class EnterLoop(BeginBlockItem):
    _fields = ("iname",)


class LeaveLoop(EndBlockItem):
    _fields = ("iname",)


class CallKernel(BeginBlockItem):
    _fields = ("kernel_name",)
    kernel_name: str


class ReturnFromKernel(EndBlockItem):
    _fields = ("kernel_name",)


class RunInstruction(ScheduleItem):
    _fields = ("insn_id",)
    insn_id: str


class Barrier(ScheduleItem):
    _fields = ("synchronization_kind", "mem_kind", "originating_insn_id")


def linearization_from_core(nodes: list[Any]) -> list[ScheduleItem]:
    items: list[ScheduleItem] = []
    for kind, name, scope, memory, body in nodes:
        if kind == "run":
            items.append(RunInstruction(name))
        elif kind == "barrier":
            items.append(Barrier(scope, memory, name or None))
        else:
            begin, end = (
                (EnterLoop, LeaveLoop) if kind == "loop" else (CallKernel, ReturnFromKernel)
            )
            items += [begin(name), *linearization_from_core(body), end(name)]
    return items
