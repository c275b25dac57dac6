"""Match expressions, as objects. Wherever one is taken, so is text such as "writes:a"."""

from typing import Any, ClassVar

from polyloom import _core
from polyloom._exports import answer_as_loopy
from polyloom._record import Fields, Record
from polyloom._tags import tags_to_core


class MatchExpressionBase(Record):
    """Selects statements. Combine them with ``&``, ``|`` and ``~``."""

    _kind: ClassVar[str]

    def _to_core(self) -> Fields:
        return {"kind": self._kind}

    def _as_value(self) -> tuple[str, Any]:
        return "match", self._to_core()

    def __call__(self, kernel: Any, statement: Any) -> bool:
        return bool(_core.matches(self._to_core(), kernel._kernel, statement._struct))

    def __and__(self, other: "MatchExpressionBase") -> "And":
        return And((self, other))

    def __or__(self, other: "MatchExpressionBase") -> "Or":
        return Or((self, other))

    def __invert__(self) -> "Not":
        return Not(self)


class All(MatchExpressionBase):
    _kind = "all"


class MultiChildMatchExpressionBase(MatchExpressionBase):
    _fields = ("children",)
    children: tuple[MatchExpressionBase, ...]

    def _to_core(self) -> Fields:
        return {"kind": self._kind, "operands": [child._to_core() for child in self.children]}


class And(MultiChildMatchExpressionBase):
    _kind = "and"


class Or(MultiChildMatchExpressionBase):
    _kind = "or"


class Not(MatchExpressionBase):
    _kind = "not"
    _fields = ("child",)
    child: MatchExpressionBase

    def _to_core(self) -> Fields:
        return {"kind": self._kind, "operands": [self.child._to_core()]}


class GlobMatchExpressionBase(MatchExpressionBase):
    _fields = ("glob",)

    def _to_core(self) -> Fields:
        return {"kind": self._kind, "pattern": self._key()[0]}


class Id(GlobMatchExpressionBase):
    _kind = "id"


class Tagged(GlobMatchExpressionBase):
    _kind = "tag"


class ObjTagged(Tagged):
    _fields = ("tag",)


class Writes(GlobMatchExpressionBase):
    _kind = "writes"


class Reads(GlobMatchExpressionBase):
    _kind = "reads"


class Iname(GlobMatchExpressionBase):
    _kind = "iname"


class InKernel(GlobMatchExpressionBase):
    _kind = "in_kernel"


class StackMatch(Record):
    """Selects uses of rules by the path to them, outermost first. None stands for ``...``."""

    _fields = ("levels",)
    levels: tuple[MatchExpressionBase | None, ...]

    def _as_value(self) -> tuple[str, Any]:
        return "stack", [level and level._to_core() for level in self.levels]

    def __call__(self, kernel: Any, statement: Any, rule_stack: Any) -> bool:
        """`rule_stack` has a name and tags for each rule that the use lies in, outermost first."""
        frames = [(name, tags_to_core(tags)) for name, tags in rule_stack]
        _, levels = self._as_value()
        return bool(_core.stack_matches(levels, kernel._kernel, statement._struct, frames))


def match_from_core(fields: Fields) -> MatchExpressionBase:
    kinds = (All, And, Or, Not, Id, Tagged, Writes, Reads, Iname, InKernel)
    kind = next(each for each in kinds if each._kind == fields["kind"])
    operands = tuple(map(match_from_core, fields["operands"]))
    if issubclass(kind, GlobMatchExpressionBase):
        return (kind if isinstance(fields["pattern"], str) else ObjTagged)(fields["pattern"])
    return kind(operands) if kind in (And, Or) else kind(*operands)


def parse_match(expr: str | MatchExpressionBase | None) -> MatchExpressionBase:
    if isinstance(expr, MatchExpressionBase):
        return expr
    return match_from_core(_core.parse_match(expr or ""))


def parse_stack_match(smatch: str | StackMatch | MatchExpressionBase | None) -> StackMatch:
    if isinstance(smatch, StackMatch):
        return smatch
    if isinstance(smatch, MatchExpressionBase):
        return StackMatch((smatch,))
    levels = _core.parse_stack_match(smatch or "")
    return StackMatch(tuple(level and match_from_core(level) for level in levels))


answer_as_loopy(__name__)
