"""Between pymbolic's trees and `_core.Expr`."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

import pymbolic.primitives as p

from polyloom import _core, _literals
from polyloom._literals import make_node
from polyloom._nodes import LinearSubscript, Reduction, SubArrayRef, TaggedVariable, TypeCast
from polyloom._record import Fields, unsupported
from polyloom._reductions import name_for_core
from polyloom._shared import shared_to_core
from polyloom._tags import tags_from_core, tags_to_core

_FIXED: dict[str, Any] = {
    "/": p.Quotient,
    "//": p.FloorDiv,
    "%": p.Remainder,
    "**": p.Power,
    "<<": p.LeftShift,
    ">>": p.RightShift,
    "~": p.BitwiseNot,
    "not": p.LogicalNot,
    "if": p.If,
}
_VARIADIC: dict[str, Any] = {
    "+": p.Sum,
    "*": p.Product,
    "and": p.LogicalAnd,
    "or": p.LogicalOr,
    "min": p.Min,
    "max": p.Max,
    "&": p.BitwiseAnd,
    "|": p.BitwiseOr,
    "^": p.BitwiseXor,
}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def _named(node: Fields) -> Any:
    if node["tags"]:
        return TaggedVariable(node["name"], tags_from_core(node["tags"]))
    return p.Variable(node["name"])


def from_core(expression: Any) -> Any:
    if expression is None:
        return None
    node = expression.node()
    kind, operands = node["kind"], tuple(map(from_core, node["operands"]))
    if kind in _VARIADIC:
        return _VARIADIC[kind](operands)
    if kind in _FIXED:
        return _FIXED[kind](*operands)
    if kind in _COMPARISONS:
        return p.Comparison(operands[0], kind, operands[1])
    match kind:
        case "variable":
            return _named(node)
        case "subscript":
            return p.Subscript(_named(node), operands)
        case "linear":
            return LinearSubscript(_named(node), operands[0])
        case "member":
            return p.Lookup(operands[0], node["name"])
        case "call":
            return p.Call(_named(node), operands)
        case "reduction":
            values = operands[0] if len(operands) == 1 else operands
            return Reduction(node["name"], node["inames"], values, bool(node["integer"]))
        case "negate":
            is_weak_literal = type(operands[0]) in (int, float)
            return -operands[0] if is_weak_literal else p.Product((-1, operands[0]))
        case "cast":
            return TypeCast(node["type"], operands[0])
        case "slice":
            return p.Slice(operands)
        case "subarray":
            return SubArrayRef(tuple(map(p.Variable, node["inames"])), operands[0])
    return _literals.from_core(node)


def _tagged_to_core(variable: TaggedVariable) -> Any:
    tags = tags_to_core(variable.tags)
    if not all(isinstance(tag, str) for tag in tags):
        raise unsupported(f"a tag on '{variable.name}' that is not text")
    return make_node("variable", name=variable.name, tags=tags)


def _reduction_to_core(reduction: Reduction) -> Any:
    values = reduction.expr
    return make_node(
        "reduction",
        *(values if isinstance(values, tuple) else [values]),
        name=name_for_core(reduction.operation),
        inames=reduction.inames,
        integer=int(reduction.allow_simultaneous),
    )


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "map_tagged_variable": _tagged_to_core,
    "map_lookup": lambda e: make_node("member", e.aggregate, name=e.name),
    "map_comparison": lambda e: make_node(e.operator, e.left, e.right),
    "map_reduction": _reduction_to_core,
    "map_type_cast": lambda e: make_node("cast", e.child, type=e.type),
    "map_slice": lambda e: make_node("slice", e.start, e.stop, e.step),
    "map_sub_array_ref": lambda e: make_node(
        "subarray", e.subscript, inames=[iname.name for iname in e.swept_inames]
    ),
    "map_common_subexpression": shared_to_core,
    "map_nan": lambda e: _core.expr((e.data_type or float)("nan")),
}


def to_core(expression: Any) -> Any:
    """Converts the nodes that `_core` does not read by itself."""
    if convert := _CONVERTERS.get(expression.mapper_method):
        return convert(expression)
    # As in pymbolic's mappers, a client's subclass stands for the node that it extends.
    for base in type(expression).__mro__[1:]:
        if is_dataclass(base) and fields(base):
            plain: Any = base
            return _core.expr(plain(*(getattr(expression, each.name) for each in fields(base))))
    raise unsupported(f"the expression node '{type(expression).__name__}'")
