"""What the Python faces of the IR's structs share."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar

from polyloom import _core, _literals
from polyloom._exports import MIGRATION_PAGE
from polyloom.diagnostic import ArgumentTypeError, UnsupportedError

Fields = dict[str, Any]
"""A C++ struct on its way over the border, keyed by its field names."""

RecordT = TypeVar("RecordT", bound="Record")
TaggableT = TypeVar("TaggableT", bound="Taggable")


class auto:
    """Stands for a type, shape, offset or address space that Polyloom is to find out."""


def unsupported(feature: str) -> UnsupportedError:
    return UnsupportedError(f"{feature} is not supported\n  fix: see {MIGRATION_PAGE}")


def split_names(names: str | Iterable[Any] | None) -> list[str]:
    """Takes "i, j", or a collection of names or pymbolic variables."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return [getattr(name, "name", name) for name in names or ()]


class Keyed:
    """Something that pytools' `KeyBuilder` can hash, by the `_key` of the moment."""

    _key: Any
    # The builder would leave its result here, where a copy or a change would make it stale.
    _pytools_persistent_hash_digest = property(lambda self: None)

    def update_persistent_hash(self, key_hash: Any, key_builder: Any) -> None:
        key_builder.rec(key_hash, (type(self).__name__, self._key()))


class Record(Keyed):
    """An immutable value that is compared, hashed and copied by the attributes in `_fields`."""

    _fields: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(self._fields, args, strict=False), **kwargs)
        if given.keys() != set(self._fields) or len(given) != len(args) + len(kwargs):
            raise ArgumentTypeError(f"{type(self).__name__}() takes ({', '.join(self._fields)})")
        vars(self).update(given)

    def get_copy_kwargs(self, **changes: Any) -> Fields:
        return {name: getattr(self, name) for name in self._fields} | changes

    def copy(self: RecordT, **changes: Any) -> RecordT:
        """The same, with these attributes changed."""
        self._check_names(changes)
        result = object.__new__(type(self))
        vars(result).update(vars(self))
        result._change(changes)
        return result

    def _change(self, changes: Fields) -> None:
        vars(self).update(changes)

    def _check_names(self, changes: Mapping[str, Any], *others: str) -> None:
        for name in changes:
            if name not in self._fields and name not in others:
                raise ArgumentTypeError(
                    f"{type(self).__name__} has no '{name}' to set\n"
                    f"  fix: choose from {', '.join(self._fields)}"
                )

    def _key(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self._fields)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Record) and type(self) is type(other) and self._key() == other._key()
        )

    def __hash__(self) -> int:
        return hash((type(self).__name__, self._key()))

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"{type(self).__name__}({shown})"


def _tag_set(tags: Any) -> frozenset[Any]:
    return frozenset(tags if isinstance(tags, Iterable) else () if tags is None else [tags])


class Taggable:
    """The interface of pytools' `Taggable`, for a class with `tags` and `copy`."""

    tags: Any
    copy: Any

    def tagged(self: TaggableT, tags: Any) -> TaggableT:
        """A copy with one more tag, or several."""
        from pytools.tag import check_tag_uniqueness

        tags = self.tags | _tag_set(tags)
        check_tag_uniqueness(frozenset(tag for tag in tags if not isinstance(tag, Record)))
        result: TaggableT = self.copy(tags=tags)
        return result

    def without_tags(self: TaggableT, tags: Any, verify_existence: bool = True) -> TaggableT:
        """A copy with one tag less, or several."""
        unwanted = _tag_set(tags)
        if verify_existence and not unwanted <= self.tags:
            raise ValueError(f"cannot remove tags that are not there: {set(unwanted - self.tags)}")
        result: TaggableT = self.copy(tags=self.tags - unwanted)
        return result

    def tags_of_type(self, tag_t: Any) -> frozenset[Any]:
        return frozenset(tag for tag in self.tags if isinstance(tag, tag_t))

    def tags_not_of_type(self, tag_t: Any) -> frozenset[Any]:
        return frozenset(tag for tag in self.tags if not isinstance(tag, tag_t))


def to_pymbolic(expression: Any) -> Any:
    """Passes through what is not a `_core.Expr`. A number needs no pymbolic."""
    if not isinstance(expression, _core.Expr):
        return expression
    node = expression.node()
    if node["kind"] in _literals.KINDS:
        return _literals.from_core(node)
    from polyloom._expressions import from_core

    return from_core(expression)


def to_islpy(text: str) -> Any:
    import islpy

    return islpy.BasicSet(text)
