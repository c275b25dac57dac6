"""Arguments and results of transformations, beyond the built-in types that `_core` converts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from polyloom._kernel import LoopKernel
from polyloom._record import auto, to_islpy, to_pymbolic
from polyloom._statements import rule_from_core, statement_from_core
from polyloom._tags import parse_tag, tag_from_core
from polyloom._targets import target_from_core
from polyloom._variables import space_from_core, variable_from_core
from polyloom.diagnostic import ArgumentTypeError
from polyloom.match import match_from_core
from polyloom.translation_unit import TranslationUnit
from polyloom.types import LoopyType, to_loopy_type

__all__ = ["LoopKernel", "TranslationUnit", "build", "describe"]


def _describe_class(given: type) -> tuple[str, Any]:
    if given is auto:
        return "auto", None
    if issubclass(given, np.generic) or given in (bool, int, float, complex):
        return "dtype", given
    return "function", lambda value: isinstance(value, given)


def describe(given: Any) -> tuple[str, Any]:
    """A kind and a payload, which `_core` makes a `Value` of."""
    if isinstance(given, type):
        return _describe_class(given)
    if as_value := getattr(given, "_as_value", None):
        description: tuple[str, Any] = as_value()
        return description
    if isinstance(given, np.dtype | LoopyType):
        return "dtype", given
    if isinstance(given, np.number | np.bool_ | complex) or hasattr(given, "mapper_method"):
        return "expr", given
    if hasattr(given, "tag_name"):
        return "tag", given
    if type(given).__module__.startswith(("islpy", "namedisl")):
        return "plain", str(given)
    if hasattr(given, "local_mem_size"):  # A pyopencl device.
        return "plain", given.name
    if isinstance(given, Mapping):
        return "plain", dict(given)
    if isinstance(given, set | frozenset):
        return "plain", sorted(given, key=str)
    if isinstance(given, Iterable):
        return "plain", list(given)
    if callable(given):
        return "function", given
    raise ArgumentTypeError(
        f"a transformation cannot take a value of type '{type(given).__name__}'"
    )


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "dtype": lambda dtype: to_loopy_type(dtype, allow_none=True),
    "expr": to_pymbolic,
    "tag": tag_from_core,
    "loop_tag": parse_tag,
    "space": space_from_core,
    "match": match_from_core,
    "domain": to_islpy,
    "variable": variable_from_core,
    "statement": statement_from_core,
    "rule": rule_from_core,
    "target": target_from_core,
    "auto": lambda _: auto,
}


def build(kind: str, payload: Any) -> Any:
    return _BUILDERS[kind](payload)
