"""Puts one case through Polyloom."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

import polyloom as lp
from differential.interpreter import Meaningless, random_data
from differential.legality import Lockstep, reads_own_writes
from differential.steps import inames_of
from polyloom import diagnostic

_UNSCHEDULABLE = diagnostic.DependencyCycleFound | diagnostic.UnscheduledInstructionError


@dataclass(frozen=True)
class Outcome:
    """`kind` is one of:

    right          every call gave the interpreter's values
    illegal        refused, and the schedule would change values
    unschedulable  refused, as no nest of loops has these statements, dependencies and barriers
    unjudged       refused, after steps whose legality the test cannot tell
    needless       refused for any other reason
    wrong          other values
    broken         a crash, an internal error, or code that does not compile
    """

    kind: str
    detail: str = ""


@cache
def _default_queue():
    import pyopencl as cl

    return cl.CommandQueue(cl.create_some_context(interactive=False))


def _runner(knl, target):
    """`target` is "opencl", "cuda", "ispc", or "c" with flags for the compiler, as in "c -O0"."""
    language, *flags = target.split()
    if language == "opencl":
        knl = knl.copy(target=lp.PyOpenCLTarget())
        return lambda arguments: knl(_default_queue(), out_host=True, **arguments)[1]
    if language == "cuda":
        knl = knl.copy(target=lp.CudaTarget())
    elif language == "ispc":
        knl = knl.copy(target=lp.ISPCTarget())
    else:
        knl = knl.copy(target=lp.ExecutableCTarget(compiler=lp.CCompiler(cflags=flags)))
    return lambda arguments: knl(**arguments)[1]


def _compare(case, knl, target):
    run = _runner(lp.set_options(knl, return_dict=True), target)
    used, declared = case.names(), knl.default_entrypoint.arg_dict
    for data, sizes, expected in case.expected:
        arrays = {name: array.copy() for name, array in data.items() if name in used}
        given = {name: value for name, value in (arrays | sizes).items() if name in declared}
        for name, got in (arrays | run(given)).items():
            if len(wrong := np.argwhere(got != expected[name])):
                at = tuple(map(int, wrong[0]))
                detail = f"{name}{list(at)} is {got[at]}, not {expected[name][at]}"
                return Outcome("wrong", f"{target}: with {sizes}, {detail}")
    return None


def _lockstep(case, knl):
    linearized = lp.linearize(knl).default_entrypoint
    spaces = {name: t.address_space.name for name, t in linearized.temporary_variables.items()}
    places, path = {}, []
    for position, item in enumerate(linearized.linearization):
        if isinstance(item, lp.EnterLoop):
            path += [position, item.iname]
        elif isinstance(item, lp.LeaveLoop):
            del path[-2:]
        elif isinstance(item, lp.RunInstruction):
            places[item.insn_id] = [*path, position]
    return Lockstep(case.program, inames_of(case.program, case.steps), places, spaces)


def _trials(case):
    """Enough data that a condition seldom hides a dependence."""
    largest = case.program.sizes
    sizes = (
        [dict.fromkeys(largest, 5)]
        + [largest] * 8
        + [largest | {name: small} for name in largest for small in range(4)]
    )
    return ((random_data(case.program, seed), each) for seed, each in enumerate(sizes))


def _any_trial(case, shows_change):
    for data, sizes in _trials(case):
        with suppress(Meaningless):
            if shows_change(data, sizes):
                return True
    return False


def _judge_refusal(case, knl, step, error):
    if isinstance(error, diagnostic.InternalError | diagnostic.ToolchainError):
        return Outcome("broken", str(error))
    if case.is_wild:
        return Outcome("unjudged", str(error))
    if isinstance(error, _UNSCHEDULABLE) or "no global barrier fits" in str(error):
        return Outcome("unschedulable", str(error))
    is_illegal = False
    if step is None and isinstance(error, diagnostic.RaceError):
        is_illegal = _any_trial(case, _lockstep(case, knl).changes_values)
    elif step is not None and step.function == "add_prefetch":
        array = step.arguments[0]
        is_illegal = _any_trial(case, lambda *call: reads_own_writes(case.program, array, *call))
    return Outcome("illegal" if is_illegal else "needless", str(error))


def judge(case, targets):
    names, step = {"lp": lp, "np": np}, None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lp.LoopyWarning)
        try:
            exec(case.definition(), names)
            for step in case.steps:
                exec(str(step), names)
            step = None
            for target in targets:
                if outcome := _compare(case, names["knl"], target):
                    return outcome
        except lp.LoopyError as error:
            return _judge_refusal(case, names.get("knl"), step, error)
    return Outcome("right")
