"""Arguments and temporaries. Each holds the fields of a C++ `Variable`, and reads from them."""

import enum
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from polyloom import _core
from polyloom._layouts import (
    VectorArrayDimTag,
    axes_with_tags,
    dim_tags_of,
    expressions,
    stride_tags,
)
from polyloom._record import Fields, Record, Taggable, auto, split_names, to_pymbolic
from polyloom._tags import tags_from_core, tags_to_core
from polyloom.diagnostic import ArgumentValueError, LoopyError
from polyloom.types import AtomicType, NumpyType, to_loopy_type


class AddressSpace(enum.IntEnum):
    """Private memory exists per lane, local memory per group, and global memory once."""

    PRIVATE = 0
    LOCAL = 1
    GLOBAL = 2

    def _as_value(self) -> tuple[str, Any]:
        return "space", self.name.lower()


temp_var_scope = AddressSpace


def space_from_core(space: str) -> Any:
    return auto if space == "auto" else AddressSpace[space.replace("constant", "global").upper()]


def _space_to_core(space: Any) -> str:
    if space is None or space is auto:
        return "auto"
    return space.lower() if isinstance(space, str) else AddressSpace(space).name.lower()


def _plain(name: str, default: Any) -> Any:
    return property(lambda self: self._struct.get(name, default))


def _direction(name: str, position: int) -> Any:
    def declared_or_found(self: Any) -> Any:
        declared = self._struct.get(name)
        return self._found_direction[position] if declared is None else declared

    return property(declared_or_found)


class _Variable(Taggable, Record):
    _defaults: ClassVar[Fields]
    _aliases: ClassVar[tuple[str, ...]] = ("for_atomic",)
    _struct: Fields
    name = _plain("name", None)
    _found_direction: tuple[Any, Any] = (None, None)
    """What its kernel does with it. This stays out of the struct, which has only declarations."""
    is_input = _direction("is_input", 0)
    is_output = _direction("is_output", 1)

    def __init__(self, **attributes: Any) -> None:
        self._struct = self._defaults
        self._check_names(attributes)
        self._change(attributes)

    copy = Record.copy

    def _check_names(self, changes: Any, *others: str) -> None:
        super()._check_names(changes, *self._aliases)

    def _change(self, changes: Fields) -> None:
        struct = self._struct = dict(self._struct)
        if "dtype" in changes:
            dtype = to_loopy_type(changes["dtype"], allow_auto=True, allow_none=True)
            struct["type"] = dtype.dtype if isinstance(dtype, NumpyType) else dtype
            struct["for_atomic"] = isinstance(dtype, AtomicType) or struct.get("for_atomic", False)
        if "tags" in changes:
            struct["tags"] = tags_to_core(changes["tags"])
        if "name" in changes:
            struct["name"] = getattr(changes["name"], "name", changes["name"])
        if "for_atomic" in changes:
            is_atomic_type = isinstance(changes.get("dtype"), AtomicType)
            struct["for_atomic"] = bool(changes["for_atomic"]) or is_atomic_type
        for name in ("is_input", "is_output", "approximately", "read_only", "base_storage"):
            if name in changes:
                struct[name] = changes[name]

    @property
    def dtype(self) -> Any:
        dtype = self._struct.get("type")
        if dtype is None or dtype is auto:
            return None
        return to_loopy_type(dtype, for_atomic=self._struct.get("for_atomic", False))

    @property
    def tags(self) -> frozenset[Any]:
        return tags_from_core(self._struct.get("tags", ()))

    def map_exprs(self, mapper: Callable[[Any], Any]) -> Any:
        """Applies `mapper` to its extents, base indices, offset and declared strides."""

        def mapped(fields: Fields, *names: str) -> Fields:
            given = {name: fields[name] for name in names if fields.get(name) is not None}
            return fields | {name: _core.expr(mapper(to_pymbolic(e))) for name, e in given.items()}

        axes = [
            mapped(axis, "extent", "base") | {"layout": mapped(axis.get("layout", {}), "stride")}
            for axis in self._struct.get("axes", ())
        ]
        result = self.copy()
        result._struct = mapped(self._struct, "offset") | {"axes": axes}
        return result

    def _as_value(self) -> tuple[str, Any]:
        return "variable", self._struct

    def __str__(self) -> str:
        return str(_core.variable_text(self._struct))

    def __repr__(self) -> str:
        return f"<{self}>"


class KernelArgument(_Variable):
    """Something that a call passes: a `ValueArg` or an array."""


class ValueArg(KernelArgument):
    """A scalar that is passed by value."""

    _fields = ("name", "dtype", "approximately", "is_output", "is_input", "tags")
    _defaults: ClassVar[Fields] = {"role": "value"}
    approximately = _plain("approximately", 1000)
    is_input = property(lambda self: self._struct.get("is_input") is not False)
    is_output = property(lambda self: bool(self._struct.get("is_output")))

    def __init__(
        self,
        name: str,
        dtype: Any = None,
        approximately: int | None = 1000,
        is_output: bool | None = None,
        is_input: bool | None = None,
        tags: Any = None,
    ) -> None:
        super().__init__(
            name=name,
            dtype=dtype,
            approximately=approximately or 1000,
            is_output=is_output,
            is_input=is_input,
            tags=tags,
        )


class ArrayBase(_Variable):
    """What array arguments and temporaries share.

    `shape` is a tuple, text such as "n, m + 1", `auto` to infer it, or None to leave accesses
    unchecked. The layout is given by one of `order` ("C" or "F"), `strides` (in elements) and
    `dim_tags` (such as "c,c,vec"). With ``offset=auto`` an array may be a view into another.
    """

    _fields: ClassVar[tuple[str, ...]] = (
        *("name", "dtype", "shape", "dim_tags", "offset", "dim_names", "order"),
        *("alignment", "tags", "address_space"),
    )
    _aliases: ClassVar[tuple[str, ...]] = ("for_atomic", "strides")

    def _change(self, changes: Fields) -> None:
        super()._change(changes)
        struct = self._struct
        if "address_space" in changes and struct.get("space") != "constant":
            struct["space"] = _space_to_core(changes["address_space"])
        if "alignment" in changes:
            struct["alignment"] = changes["alignment"] or 0
        if "offset" in changes:
            offset = changes["offset"]
            struct["auto_offset"] = offset is auto
            struct["offset"] = None if offset in (auto, None, 0) else _core.expr(offset)
        if "shape" in changes:
            rank = self.num_user_axes()
            self._change_shape(changes["shape"])
            if self.num_user_axes() != rank:
                changes = {"order": self.order} | changes
        self._change_layout(changes)

    def _change_shape(self, shape: Any) -> None:
        struct = self._struct
        if shape is None or shape is auto or (isinstance(shape, str) and shape == "auto"):
            struct["shape"] = "unknown" if shape is None else "auto"
            struct["axes"] = [axis | {"extent": None} for axis in struct.get("axes", ())]
        else:
            struct["shape"] = "known"
            self._change_axes("extent", expressions(shape), may_resize=True)

    def _change_axes(self, field: str, values: list[Any], may_resize: bool = False) -> None:
        axes = self._struct.get("axes", [])
        if len(axes) != len(values):
            if self._struct["shape"] == "known" and not may_resize:
                raise LoopyError(f"'{self.name}' has {len(axes)} axes, not {len(values)}")
            axes = [{}] * len(values)
        self._struct["axes"] = [axis | {field: v} for axis, v in zip(axes, values, strict=True)]

    def _change_layout(self, changes: Fields) -> None:
        struct = self._struct
        if changes.get("dim_names") is not None:
            self._change_axes("name", split_names(changes["dim_names"]))
        if "order" in changes:
            struct["order"] = (changes["order"] or "").upper()
            if struct["order"] not in ("", "C", "F"):
                raise ArgumentValueError(f"""the order of '{self.name}' must be "C" or "F\"""")
        tags = changes.get("dim_tags")
        if changes.get("strides") not in (None, auto):
            if tags is not None:
                raise LoopyError(f"'{self.name}' cannot have both strides and dim_tags")
            tags = stride_tags(changes["strides"])
        if tags is None and ("dim_tags" in changes or "order" in changes):
            struct["axes"] = [axis | {"layout": {}} for axis in struct.get("axes", ())]
            if struct.get("order") and struct["axes"]:
                tags = [struct["order"].lower()] * len(struct["axes"])
        if tags is not None:
            struct["axes"] = axes_with_tags(struct.get("axes", []), tags)

    def _per_axis(self, field: str) -> tuple[Any, ...]:
        return tuple(to_pymbolic(axis.get(field)) for axis in self._struct.get("axes", ()))

    @property
    def shape(self) -> Any:
        kind = self._struct["shape"]
        return self._per_axis("extent") if kind == "known" else auto if kind == "auto" else None

    @property
    def dim_tags(self) -> tuple[Any, ...] | None:
        has_axes = self._struct["shape"] == "known" or self._struct.get("axes")
        return dim_tags_of(self._struct) if has_axes else None

    @property
    def dim_names(self) -> tuple[str, ...] | None:
        names = self._per_axis("name")
        return names if any(names) else None

    @property
    def offset(self) -> Any:
        return (
            auto
            if self._struct.get("auto_offset")
            else to_pymbolic(self._struct.get("offset") or 0)
        )

    @property
    def order(self) -> str | None:
        return self._struct.get("order") or None

    @property
    def alignment(self) -> int | None:
        return self._struct.get("alignment") or None

    @property
    def address_space(self) -> Any:
        return space_from_core(self._struct["space"])

    @property
    def nbytes(self) -> Any:
        """The size of its storage; None while the shape or type is unknown."""
        return to_pymbolic(_core.storage_bytes(self._struct))

    def num_user_axes(self) -> int:
        return len(self._struct.get("axes", ()))

    def vector_size(self, target: Any = None) -> int:
        """The lanes that one stored vector takes up; 1 if there is no vector axis."""
        for tag, lanes in zip(self.dim_tags or (), self._per_axis("extent"), strict=True):
            if isinstance(tag, VectorArrayDimTag):
                return 1 << int(lanes - 1).bit_length()
        return 1


class ArrayArg(ArrayBase, KernelArgument):
    __doc__ = ArrayBase.__doc__
    _fields = (*ArrayBase._fields, "is_input", "is_output")
    _defaults: ClassVar[Fields] = {"role": "array", "space": "global"}

    def __init__(
        self,
        name: str,
        dtype: Any = None,
        shape: Any = None,
        dim_tags: Any = None,
        offset: Any = 0,
        dim_names: Any = None,
        strides: Any = None,
        order: str | None = None,
        **more: Any,
    ) -> None:
        super().__init__(
            name=name,
            dtype=dtype,
            shape=shape,
            dim_tags=dim_tags,
            offset=offset,
            dim_names=dim_names,
            strides=strides,
            order=order,
            **more,
        )


GlobalArg = ArrayArg


class ConstantArg(ArrayArg):
    """A read-only array in the device's constant memory."""

    _defaults: ClassVar[Fields] = {"role": "array", "space": "constant"}


class ImageArg(ArrayArg):
    """An array that is passed as an OpenCL image."""

    _defaults: ClassVar[Fields] = {"role": "image", "space": "global"}


class TemporaryVariable(ArrayBase):
    """Storage that lives for one call. It takes the attributes of an array argument, and:

    `base_indices`, the lowest index of each axis; `storage_shape`, a larger shape to pad it to;
    `base_storage`, a name shared by temporaries in the same memory; and `initializer`, a NumPy
    array that makes a `read_only` temporary a table of constants.
    """

    _fields = (*ArrayBase._fields, "base_indices", "base_storage", "read_only", "initializer")
    _aliases = (*ArrayBase._aliases, "storage_shape")
    _defaults: ClassVar[Fields] = {"role": "temporary", "space": "auto"}
    read_only = _plain("read_only", False)
    base_storage = property(lambda self: self._struct.get("base_storage") or None)

    def __init__(
        self,
        name: str,
        dtype: Any = None,
        shape: Any = auto,
        address_space: Any = None,
        dim_tags: Any = None,
        offset: Any = 0,
        **more: Any,
    ) -> None:
        if "scope" in more:
            address_space = more.pop("scope")
        super().__init__(
            name=name,
            dtype=dtype,
            shape=shape,
            address_space=address_space,
            dim_tags=dim_tags,
            offset=offset,
            **more,
        )

    def _change(self, changes: Fields) -> None:
        if (values := changes.get("initializer")) is not None:
            changes = self._described_by(np.asarray(values), changes)
        super()._change(changes)
        if "initializer" in changes:
            values = () if values is None else np.asarray(values).flat
            self._struct["initializer"] = [_core.expr(value) for value in values]
        if changes.get("base_indices") is not None:
            bases = expressions(changes["base_indices"])
            self._change_axes("base", [None if base == _core.expr(0) else base for base in bases])
        if changes.get("storage_shape") is not None:
            padded = self.copy(shape=changes["storage_shape"])
            self._change_layout({"dim_tags": padded.dim_tags})

    def _described_by(self, values: Any, changes: Fields) -> Fields:
        name = changes.get("name", self.name)
        if not changes.get("read_only", self.read_only):
            raise LoopyError(f"'{name}' has an initializer, so it must be read_only=True")
        dtype, shape = changes.get("dtype"), changes.get("shape")
        if dtype not in (None, auto) and NumpyType(dtype) != values.dtype:
            raise LoopyError(f"the initializer of '{name}' is {values.dtype}, unlike its dtype")
        if shape not in (None, auto) and expressions(shape) != expressions(values.shape):
            raise LoopyError(f"the initializer of '{name}' has shape {values.shape}, not {shape}")
        return changes | {"dtype": values.dtype, "shape": values.shape}

    @property
    def base_indices(self) -> tuple[Any, ...]:
        return tuple(0 if base is None else base for base in self._per_axis("base"))

    @property
    def initializer(self) -> Any:
        values = [to_pymbolic(value) for value in self._struct.get("initializer", ())]
        return np.array(values, self.dtype).reshape(self.shape) if values else None

    def _key(self) -> tuple[Any, ...]:
        *others, values = super()._key()
        return (*others, None if values is None else values.tobytes())


def variable_from_core(struct: Fields, direction: tuple[Any, Any] = (None, None)) -> Any:
    kinds = {
        "value": ValueArg,
        "array": ArrayArg,
        "image": ImageArg,
        "temporary": TemporaryVariable,
    }
    is_constant = struct["role"] == "array" and struct["space"] == "constant"
    variable: Any = object.__new__(ConstantArg if is_constant else kinds[struct["role"]])
    variable._struct, variable._found_direction = struct, direction
    return variable
