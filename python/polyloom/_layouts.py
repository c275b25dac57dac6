"""Where the axes of an array lie in memory."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from polyloom import _core
from polyloom._record import Fields, Record, auto, to_pymbolic


class ArrayDimImplementationTag(Record):
    """`str` gives the spelling that `tag_array_axes` takes."""

    def _as_value(self) -> tuple[str, Any]:
        return "plain", str(self)


class FixedStrideArrayDimTag(ArrayDimImplementationTag):
    """A stride in elements, or `auto` to read it from the array at each call."""

    _fields = ("stride",)
    stride: Any

    def __str__(self) -> str:
        return f"stride:{'auto' if self.stride is auto else _core.expr(self.stride)}"


class ComputedStrideArrayDimTag(ArrayDimImplementationTag):
    """A dense axis whose stride is not known yet. Level 0 is the fastest."""

    _fields = ("layout_nesting_level", "pad_to")

    def __init__(self, layout_nesting_level: int, pad_to: int | None = None) -> None:
        self.layout_nesting_level = layout_nesting_level
        self.pad_to = pad_to or 1

    def __str__(self) -> str:
        return f"N{self.layout_nesting_level}" + (f"(pad={self.pad_to})" if self.pad_to > 1 else "")


class SeparateArrayArrayDimTag(ArrayDimImplementationTag):
    def __str__(self) -> str:
        return "sep"


class PointerArrayDimTag(ArrayDimImplementationTag):
    def __str__(self) -> str:
        return "ptr"


class VectorArrayDimTag(ArrayDimImplementationTag):
    def __str__(self) -> str:
        return "vec"


def expressions(given: Any) -> list[Any]:
    """`_core.Expr`s from text such as "n, m + 1", a sequence or a single expression."""
    if isinstance(given, str):
        return list(_core.parse_list(given))
    items = given if isinstance(given, tuple | list) else [given]
    plain = (int(item) if isinstance(item, np.integer) else item for item in items)
    return [None if item is None else _core.expr(item) for item in plain]


def stride_tags(strides: Any) -> list[Any]:
    items = strides if isinstance(strides, tuple | list) else expressions(strides)
    return [FixedStrideArrayDimTag(stride) for stride in items]


def tags_text(tags: str | Iterable[Any]) -> str:
    if isinstance(tags, Mapping):
        return ",".join(f"{axis}:{tag}" for axis, tag in tags.items())
    return tags if isinstance(tags, str) else ",".join(map(str, tags))


def axes_with_tags(axes: list[Fields], tags: Any) -> list[Fields]:
    text = tags_text(tags)
    return list(_core.with_axis_tags(axes, text)) if text else axes


def _dim_tag(layout: Fields, stride: Any) -> ArrayDimImplementationTag:
    match layout.get("kind"):
        case "sep":
            return SeparateArrayArrayDimTag()
        case "ptr":
            return PointerArrayDimTag()
        case "vec":
            return VectorArrayDimTag()
        case "auto":
            return FixedStrideArrayDimTag(auto)
    if stride is None:
        return ComputedStrideArrayDimTag(layout.get("level", 0), layout.get("pad_to"))
    return FixedStrideArrayDimTag(to_pymbolic(stride))


def dim_tags_of(variable: Fields) -> tuple[ArrayDimImplementationTag, ...]:
    axes = zip(variable["axes"], _core.strides(variable), strict=True)
    return tuple(_dim_tag(axis.get("layout", {}), stride) for axis, stride in axes)


def declared_dim_tags(variable: Fields) -> tuple[ArrayDimImplementationTag, ...]:
    """Dense axes keep their levels, where `dim_tags_of` works out their strides."""
    return tuple(_dim_tag(axis["layout"], axis["layout"]["stride"]) for axis in variable["axes"])
