"""Makes a failing case smaller."""

import re
from dataclasses import replace

from differential.interpreter import Meaningless
from differential.programs import Assign, Expr, For, If
from differential.steps import inames_of


def _with_each(items, smaller):
    for at, item in enumerate(items):
        for replacements in smaller(item):
            yield (*items[:at], *replacements, *items[at + 1 :])


def _smaller_exprs(expr):
    if expr.template != "1":
        yield (Expr("1"),)
    yield from ((operand,) for operand in expr.operands)
    for operands in _with_each(expr.operands, _smaller_exprs):
        if expr.template not in ("min", "max") or re.search(
            rf"\b{expr.loop.name}\b", str(operands[0])
        ):
            yield (replace(expr, operands=operands),)


def _smaller_nodes(node):
    yield ()
    if isinstance(node, Assign):
        yield from ((replace(node, value=value),) for (value,) in _smaller_exprs(node.value))
        if node.operator != "=":
            yield (replace(node, operator="="),)
        return
    if isinstance(node, If) or not re.search(rf"\b{node.loop.name}\b", repr(node.body)):
        yield node.body
    if isinstance(node, If):
        yield node.otherwise
        for otherwise in _with_each(node.otherwise, _smaller_nodes):
            yield (replace(node, otherwise=otherwise),)
    for body in _with_each(node.body, _smaller_nodes):
        if body:
            yield (replace(node, body=body),)
    if isinstance(node, For) and node.loop.stride > 1:
        yield (replace(node, loop=replace(node.loop, stride=1)),)


def _smaller_steps(step):
    yield ()
    for dropped in step.options.keys() & {"slabs", "inner_tag", "outer_tag", "fetch_bounding_box"}:
        options = {name: value for name, value in step.options.items() if name != dropped}
        yield (replace(step, options=options),)


def _smaller_cases(case):
    for steps in _with_each(case.steps, _smaller_steps):
        yield replace(case, steps=steps)
    for body in _with_each(case.program.body, _smaller_nodes):
        yield replace(case, program=replace(case.program, body=body))
    if not case.program.has_constant_shapes:
        yield replace(case, program=replace(case.program, has_constant_shapes=True))


def _is_well_formed(case):
    try:
        inames_of(case.program, case.steps)
        return bool(case.program.body and case.expected)
    except (Meaningless, KeyError):
        return False


def shrink(case, still_fails):
    """Each pass goes on from where the last success was, as what came before is likely needed."""
    position, has_shrunk = 0, False
    while True:
        candidates = list(_smaller_cases(case))
        if position >= len(candidates):
            if not has_shrunk:
                return case
            position, has_shrunk = 0, False
        elif _is_well_formed(candidates[position]) and still_fails(candidates[position]):
            case, has_shrunk = candidates[position], True
        else:
            position += 1
