"""Between pymbolic's trees and `_core.Expr`."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pymbolic.primitives as p

from polyloom import _core
from polyloom._nodes import LinearSubscript, Reduction, SubArrayRef, TaggedVariable, TypeCast
from polyloom._record import Fields, unsupported
from polyloom._tags import tags_from_core, tags_to_core
from polyloom.diagnostic import ArgumentTypeError, LimitError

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
_KINDS = {node.mapper_method: kind for kind, node in (_FIXED | _VARIADIC).items()}


def _literal_from_core(node: Fields) -> Any:
    dtype, kind = node["type"], node["kind"]
    value = node["integer"] if kind == "integer" else node["real"]
    if kind == "imaginary":
        value = complex(0, value)
    if dtype is None:
        return value
    return bool(value) if dtype.kind == "b" else np.array(value).astype(dtype)[()]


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
    return _literal_from_core(node)


def _make(kind: str, *operands: Any, **fields: Any) -> Any:
    return _core.Expr({"kind": kind, "operands": operands, **fields})


def _literal_to_core(value: Any) -> Any:
    dtype = value.dtype if isinstance(value, np.generic) else None
    if isinstance(value, bool | np.bool_):
        return _make("integer", integer=int(value), type=bool)
    if isinstance(value, int | np.integer):
        value = int(value)
        if not -(2**63) <= value < 2**64:
            raise LimitError(f"the integer {value} does not fit in 64 bits")
        if value >= 2**63:
            value, dtype = value - 2**64, np.uint64
        return _make("integer", integer=value, type=dtype)
    if isinstance(value, float | np.floating):
        return _make("real", real=value, type=dtype)
    imaginary = _make("imaginary", real=value.imag, type=dtype)
    if value.real == 0 and math.copysign(1, value.real) > 0:
        return imaginary
    return _make("+", _literal_to_core(value.real), imaginary)


def _chain_to_core(kind: str, expression: Any) -> Any:
    """``(a + b) + c`` is one sum. Python's operators nest a long one too deeply to recurse into."""
    later: list[Any] = []
    children = expression.children
    while children and getattr(children[0], "mapper_method", None) == expression.mapper_method:
        later += reversed(children[1:])
        children = children[0].children
    children = (*children, *reversed(later))
    if kind == "*" and len(children) == 2 and type(children[0]) is int and children[0] == -1:
        return _make("negate", _convert(children[1]))
    operands = [_convert(child) for child in children]
    if kind in "&|^":
        return reduce(lambda left, right: _make(kind, left, right), operands)
    if len(operands) > 1:
        return _make(kind, *operands)
    return operands[0] if operands else _convert({"+": 0, "*": 1, "and": True, "or": False}[kind])


def _access(kind: str, named: Any, operands: Any = ()) -> Any:
    if not isinstance(named, p.Variable):
        raise unsupported(f"subscripting or calling the expression '{named}'")
    tags = tags_to_core(getattr(named, "tags", ()))
    if not all(isinstance(tag, str) for tag in tags):
        raise unsupported(f"a tag on '{named.name}' that is not text")
    return _make(kind, *map(_convert, _as_tuple(operands)), name=named.name, tags=tags)


def _as_tuple(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, tuple | list) else (given,)


def _reduction_to_core(reduction: Reduction) -> Any:
    return _make(
        "reduction",
        *map(_convert, _as_tuple(reduction.expr)),
        name=str(reduction.operation),
        inames=reduction.inames,
        integer=int(reduction.allow_simultaneous),
    )


def _subscript_to_core(access: Any) -> Any:
    index = (
        getattr(access.index, "child", access.index)
        if isinstance(access.index, p.EmptyOK)
        else access.index
    )
    return _access("subscript" if _as_tuple(index) else "variable", access.aggregate, index)


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "map_variable": lambda e: _access("variable", e),
    "map_tagged_variable": lambda e: _access("variable", e),
    "map_subscript": _subscript_to_core,
    "map_linear_subscript": lambda e: _access("linear", e.aggregate, e.index),
    "map_call": lambda e: _access("call", e.function, e.parameters),
    "map_lookup": lambda e: _make("member", _convert(e.aggregate), name=e.name),
    "map_comparison": lambda e: _make(e.operator, _convert(e.left), _convert(e.right)),
    "map_reduction": _reduction_to_core,
    "map_type_cast": lambda e: _make("cast", _convert(e.child), type=e.type),
    "map_slice": lambda e: _make(
        "slice", *(None if part is None else _convert(part) for part in (e.start, e.stop, e.step))
    ),
    "map_sub_array_ref": lambda e: _make(
        "subarray", _convert(e.subscript), inames=[iname.name for iname in e.swept_inames]
    ),
    "map_common_subexpression": lambda e: _convert(e.child),
    "map_nan": lambda e: _literal_to_core((e.data_type or float)("nan")),
}


def _convert(expression: Any) -> Any:
    if isinstance(expression, _core.Expr):
        return expression
    if isinstance(expression, int | float | complex | np.number | np.bool_):
        return _literal_to_core(expression)
    method = getattr(expression, "mapper_method", None)
    if method in _CONVERTERS:
        return _CONVERTERS[method](expression)
    if (kind := _KINDS.get(method)) in _VARIADIC:
        return _chain_to_core(kind, expression)
    if kind in _FIXED:
        parts = (getattr(expression, name) for name in _FIXED[kind].__match_args__)
        return _make(kind, *map(_convert, parts))
    if method is None:
        raise ArgumentTypeError(f"expected an expression, not {expression!r}")
    raise unsupported(f"the expression node '{type(expression).__name__}'")


def to_core(expression: Any) -> Any:
    try:
        return _convert(expression)
    except RecursionError:
        raise LimitError("the expression is nested too deeply") from None
