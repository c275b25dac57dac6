"""Tags on statements and inames."""

from collections.abc import Iterable
from typing import Any, ClassVar

from polyloom._record import Record, Taggable


class LegacyStringInstructionTag(Record):
    """A tag that is written as text, as in ``{tags=load}`` or ``a$load[i]``."""

    _fields = ("value",)
    value: str

    @property
    def _tag_text(self) -> str:
        return self.value

    def _as_value(self) -> tuple[str, Any]:
        return "tag", self.value


class UseStreamingStoreTag(LegacyStringInstructionTag):
    """Hints that a statement's store will not be read again soon."""

    def __init__(self) -> None:
        super().__init__("!streaming_store")


def tag_from_core(tag: Any) -> Any:
    if not isinstance(tag, str):
        return tag
    return UseStreamingStoreTag() if tag == "!streaming_store" else LegacyStringInstructionTag(tag)


def tags_from_core(tags: Iterable[Any]) -> frozenset[Any]:
    return frozenset(map(tag_from_core, tags))


def tags_to_core(tags: Any) -> list[Any]:
    """In an order that does not depend on the process."""
    if isinstance(tags, str) or not isinstance(tags, Iterable):
        tags = () if tags is None else [tags]
    return sorted((getattr(tag, "_tag_text", tag) for tag in tags), key=repr)


class InameImplementationTag(Record):
    """How a loop is carried out. `str` gives the spelling that `tag_inames` takes."""

    spelling: ClassVar[str]

    def __str__(self) -> str:
        return ".".join([self.spelling, *(str(part) for part in self._key() if part is not None)])

    def _as_value(self) -> tuple[str, Any]:
        return "loop_tag", str(self)


class ConcurrentTag(InameImplementationTag):
    pass


class HardwareConcurrentTag(ConcurrentTag):
    pass


class AxisTag(HardwareConcurrentTag):
    _fields = ("axis",)
    axis: int


class GroupInameTag(AxisTag):
    spelling = "g"


class LocalInameTagBase(HardwareConcurrentTag):
    pass


class LocalInameTag(LocalInameTagBase, AxisTag):
    spelling = "l"


class AutoFitLocalInameTag(LocalInameTagBase):
    spelling = "l.auto"


class IlpBaseTag(ConcurrentTag):
    pass


class UnrolledIlpTag(IlpBaseTag):
    spelling = "ilp"


class LoopedIlpTag(IlpBaseTag):
    spelling = "ilp.seq"


class VectorizeTag(HardwareConcurrentTag):
    spelling = "vec"


class UnrollTag(InameImplementationTag):
    spelling = "unr"


class UnrollHintTag(InameImplementationTag):
    spelling = "unr_hint"
    _fields = ("value",)

    def __init__(self, value: int | None = None) -> None:
        super().__init__(value)


class ForceSequentialTag(InameImplementationTag):
    spelling = "for"


class InOrderSequentialSequentialTag(InameImplementationTag):
    spelling = "ord"


_LOOP_TAGS: dict[str, type[InameImplementationTag]] = {
    vars(tag)["spelling"]: tag
    for tag in list(globals().values())
    if isinstance(tag, type) and "spelling" in vars(tag)
} | {"ilp.unr": UnrolledIlpTag}


def parse_tag(tag: Any) -> Any:
    """The tag that text such as "g.0" spells. Anything else passes through."""
    if not isinstance(tag, str):
        return tag
    spelling, _, number = tag.rpartition(".")
    numbers = [int(number)] if number.isdigit() else []
    found = _LOOP_TAGS.get(spelling if numbers else tag)
    if found is None:
        raise ValueError(f"'{tag}' is not a loop tag")
    return found(*numbers)


class Iname(Taggable, Record):
    """A loop variable, with its tags."""

    _fields = ("name", "tags")
    name: str
    copy = Record.copy

    def __init__(self, name: str, tags: Iterable[Any] = ()) -> None:
        super().__init__(name, frozenset(tags))
