"""Between numbers and the literals of `_core.Expr`. A NumPy scalar is a literal with a type."""

import math
from typing import Any

import numpy as np

from polyloom import _core
from polyloom.diagnostic import ArgumentTypeError, LimitError

KINDS = ("integer", "real", "imaginary")


def make_node(kind: str, *operands: Any, **fields: Any) -> Any:
    """Takes the fields of a C++ `ExprNode`."""
    return _core.Expr({"kind": kind, "operands": operands, **fields})


def from_core(node: dict[str, Any]) -> Any:
    dtype, kind = node["type"], node["kind"]
    value = node["integer"] if kind == "integer" else node["real"]
    if kind == "imaginary":
        value = complex(0, value)
    if dtype is None:
        return value
    return bool(value) if dtype.kind == "b" else np.array(value).astype(dtype)[()]


def to_core(value: Any) -> Any:
    dtype = value.dtype if isinstance(value, np.generic) else None
    if isinstance(value, bool | np.bool_):
        return make_node("integer", integer=int(value), type=bool)
    if isinstance(value, int | np.integer):
        value = int(value)
        if not -(2**63) <= value < 2**64:
            raise LimitError(f"the integer {value} does not fit in 64 bits")
        if value >= 2**63:
            value, dtype = value - 2**64, np.dtype(np.uint64)
        return make_node("integer", integer=value, type=dtype)
    if isinstance(value, float | np.floating):
        return make_node("real", real=value, type=dtype)
    if not isinstance(value, complex | np.complexfloating):
        raise ArgumentTypeError(f"expected an expression, not {value!r}")
    imaginary = make_node("imaginary", real=value.imag, type=dtype)
    if value.real == 0 and math.copysign(1, value.real) > 0:
        return imaginary
    return make_node("+", value.real, imaginary)
