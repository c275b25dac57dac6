"""Statements and rules.

Each holds the fields of its C++ struct. An expression among them is a `_core.Expr` or, until a
kernel takes it, whatever pymbolic expression the client gave, which may have nodes of its own.
"""

import enum
import warnings
from collections.abc import Callable
from typing import Any, ClassVar

from polyloom import _core
from polyloom._record import Fields, Record, Taggable, auto, split_names, to_pymbolic, unsupported
from polyloom._tags import tags_from_core, tags_to_core
from polyloom.diagnostic import ArgumentValueError


class Optional(Record):
    """A value that may be absent: ``Optional()`` is, and ``Optional(None)`` is not."""

    _fields = ("values",)

    def __init__(self, *value: Any) -> None:
        self.values = value

    @property
    def has_value(self) -> bool:
        return bool(self.values)

    @property
    def value(self) -> Any:
        if not self.values:
            raise AttributeError("this Optional has no value")
        return self.values[0]


class UniqueName(Record):
    """As the id of a statement: this name, or the first free one that starts with it."""

    _fields = ("name",)
    name: str


class HappensAfter(Record):
    """A dependency on a whole statement. `instances_rel` must be None."""

    _fields = ("variable_name", "instances_rel")
    instances_rel: Any


class VarAtomicity(Record):
    """Makes the access to the variable `var_name` atomic."""

    _fields = ("var_name",)


class _Spelled(enum.IntEnum):
    @classmethod
    def to_string(cls, value: int) -> str:
        return cls(value).name


class MemoryOrdering(_Spelled):
    """C11's orderings of atomic accesses. Polyloom's are all `RELAXED`."""

    RELAXED, ACQUIRE, RELEASE, ACQ_REL, SEQ_CST = range(5)


class MemoryScope(_Spelled):
    """To whom an access is atomic; `auto` means all who can see the variable."""

    auto = -1
    WORK_ITEM, WORK_GROUP, DEVICE, ALL_SVM_DEVICES = range(4)


class OrderedAtomic(VarAtomicity):
    """An access that is indivisible for all who can see the variable, and orders no other."""

    ordering = MemoryOrdering.RELAXED
    scope = MemoryScope.auto


class AtomicInit(OrderedAtomic):
    """The first store to a variable that is then updated atomically: ``{atomic=init}``."""


class AtomicUpdate(OrderedAtomic):
    """A read and store of one element that nothing comes between: ``{atomic}``."""


def _held(expression: Any) -> Any:
    return _core.expr(expression) if isinstance(expression, str) else expression


def _held_list(expressions: Any) -> list[Any]:
    if isinstance(expressions, str):
        return list(_core.parse_list(expressions)) if expressions.strip() else []
    if isinstance(expressions, set | frozenset):
        expressions = sorted(expressions, key=str)
    return [_held(expression) for expression in expressions or ()]


def _dependencies(given: Any) -> frozenset[str]:
    if any(after.instances_rel is not None for after in getattr(given, "values", tuple)()):
        raise unsupported("a dependency with instances_rel")
    return frozenset(split_names(given))


def _declared_type(declared: Any) -> Any:
    """`auto` declares a temporary of an unknown type, and None declares nothing."""
    if not isinstance(declared, Optional):
        warnings.warn("a temp_var_type should be wrapped in lp.Optional", DeprecationWarning, 5)
        return declared
    if not declared.has_value:
        return None
    return auto if declared.value is None else declared.value


def _optional(declared: Any) -> Optional:
    return Optional() if declared is None else Optional(None if declared is auto else declared)


def _name_set(names: Any) -> frozenset[str]:
    return frozenset(split_names(names))


def _same(value: Any) -> Any:
    return value


class _Field:
    """An attribute that is kept in the struct under `key`."""

    def __init__(
        self,
        key: str,
        to_core: Callable[[Any], Any] = _same,
        from_core: Callable[[Any], Any] = _same,
    ) -> None:
        self.key, self.to_core, self.from_core = key, to_core, from_core

    def __get__(self, record: Any, owner: type) -> Any:
        return self if record is None else self.from_core(record._struct[self.key])


class _StructRecord(Record):
    _struct: Fields

    def _change(self, changes: Fields) -> None:
        self._struct = dict(self._struct)
        for name, value in changes.items():
            field = getattr(type(self), name)
            self._struct[field.key] = field.to_core(value)


class SubstitutionRule(_StructRecord):
    """A macro: ``name(arguments) := expression``."""

    _fields = ("name", "arguments", "expression")
    name = _Field("name")
    arguments = _Field("parameters", split_names, tuple)
    expression = _Field("body", _held, to_pymbolic)

    def __init__(self, name: str, arguments: Any, expression: Any) -> None:
        self._struct = {}
        self._change({"name": name, "arguments": arguments, "expression": expression})

    def _as_value(self) -> tuple[str, Any]:
        return "rule", self._struct

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.arguments)}) := {self._struct['body']}"


def _expressions(held: list[Any]) -> tuple[Any, ...]:
    return tuple(map(to_pymbolic, held))


_BLANK_STATEMENT: Fields = {
    **dict.fromkeys(["targets", "declared", "predicates", "no_sync_with", "tags"], ()),
    **dict.fromkeys(["within", "depends_on", "groups", "conflicts_with_groups"], frozenset()),
    **{"name": None, "priority": 0, "dependencies_are_final": False, "inames_are_final": False},
}


class InstructionBase(Taggable, _StructRecord):
    """A statement. It runs once per point of `within_inames` at which its `predicates` hold."""

    _kind: ClassVar[str]
    _fields: ClassVar[tuple[str, ...]] = (
        *("id", "depends_on", "depends_on_is_final", "groups", "conflicts_with_groups"),
        *("no_sync_with", "within_inames_is_final", "within_inames", "priority", "predicates"),
        "tags",
    )
    id = _Field("name", _same, lambda name: name or None)
    depends_on = _Field("depends_on", _dependencies)
    happens_after = _Field(
        "depends_on", _dependencies, lambda ids: {id: HappensAfter(None, None) for id in ids}
    )
    depends_on_is_final = _Field("dependencies_are_final", bool)
    groups = _Field("groups", _name_set)
    conflicts_with_groups = _Field("conflicts_with_groups", _name_set)
    no_sync_with = _Field("no_sync_with", lambda pairs: sorted(pairs or ()), frozenset)
    within_inames_is_final = _Field("inames_are_final", bool)
    within_inames = _Field("within", _name_set)
    priority = _Field("priority", lambda priority: priority or 0)
    predicates = _Field("predicates", _held_list, lambda held: frozenset(_expressions(held)))
    tags = _Field("tags", tags_to_core, tags_from_core)
    assignees = _Field("targets", _held_list, _expressions)
    copy = Record.copy

    def __init__(self, **attributes: Any) -> None:
        self._check_names(attributes)
        self._struct = _BLANK_STATEMENT | {"kind": self._kind}
        self._change(attributes)

    def _check_names(self, changes: Any, *others: str) -> None:
        super()._check_names(changes, "happens_after", "assignees")

    def _change(self, changes: Fields) -> None:
        if changes.get("depends_on") is not None and changes.get("happens_after", 0) is None:
            del changes["happens_after"]
        if isinstance(ids := changes.get("depends_on"), str) and ids.startswith("*"):
            changes |= {"depends_on": ids[1:], "depends_on_is_final": True}
        if isinstance(tests := changes.get("predicates"), set | frozenset):
            # One predicate may guard an access in the next, so those that stay keep their order.
            kept = [each for each in _expressions(self._struct["predicates"]) if each in tests]
            changes["predicates"] = kept + sorted(tests.difference(kept), key=str)
        super()._change(changes)

    def _draft(self, **changes: Any) -> Fields:
        """The fields of a `StatementDraft`."""
        struct = self._struct | changes
        if isinstance(struct["name"], UniqueName):
            statement = struct | {"name": None}
            return struct | {"statement": statement, "id_prefix": struct["name"].name}
        return struct | {"statement": struct}

    def _as_value(self) -> tuple[str, Any]:
        return "statement", self._struct

    def __str__(self) -> str:
        return str(_core.statement_text(self._draft()["statement"]))

    def _names(self) -> tuple[frozenset[str], ...]:
        return tuple(_core.statement_names(self._draft()["statement"]))

    def read_dependency_names(self) -> frozenset[str]:
        """The names that it reads, with inames and those in its assignees' indices."""
        return self._names()[0]

    def write_dependency_names(self) -> frozenset[str]:
        """The names that it writes, and those in their indices."""
        return frozenset(self.assignee_var_names()).union(*self.assignee_subscript_deps())

    def dependency_names(self) -> frozenset[str]:
        return self.read_dependency_names() | self.write_dependency_names()

    def reduction_inames(self) -> frozenset[str]:
        return self._names()[2]

    def _names_per_assignee(self) -> list[Any]:
        return [_core.statement_names({"targets": [each]}) for each in self._struct["targets"]]

    def assignee_var_names(self) -> tuple[str, ...]:
        return tuple(name for _, written, _ in self._names_per_assignee() for name in written)

    def assignee_subscript_deps(self) -> tuple[frozenset[str], ...]:
        """For each assignee, the names in its indices."""
        return tuple(read for read, _, _ in self._names_per_assignee())

    def with_transformed_expressions(
        self, f: Callable[[Any], Any], assignee_f: Callable[[Any], Any] | None = None
    ) -> Any:
        """A copy with `f` applied to each expression, or `assignee_f` to the assignees."""
        changes = {
            "assignees": [(assignee_f or f)(assignee) for assignee in self.assignees],
            "predicates": [f(test) for test in _expressions(self._struct["predicates"])],
        }
        if isinstance(self, MultiAssignmentBase):
            changes["expression"] = f(self.expression)
        if isinstance(self, CInstruction):
            changes["iname_exprs"] = [(name, f(value)) for name, value in self.iname_exprs]
        return self.copy(**changes)


class MultiAssignmentBase(InstructionBase):
    """A statement with an `expression` and any number of `assignees`."""

    _kind = "assign"
    expression = _Field("value", _held, to_pymbolic)


class _Atomicity(_Field):
    def __get__(self, record: Any, owner: type) -> Any:
        if record is None:
            return self
        kind = {"init": AtomicInit, "update": AtomicUpdate}.get(record._struct[self.key])
        return (kind(record.assignee_name),) if kind else ()


def _atomicity_to_core(atomicity: Any) -> str:
    if not atomicity:
        return "none"
    for each in atomicity:
        if (each.ordering, each.scope) != (OrderedAtomic.ordering, OrderedAtomic.scope):
            raise unsupported("an atomic access with its own ordering or scope")
    return "init" if any(isinstance(each, AtomicInit) for each in atomicity) else "update"


class Assignment(MultiAssignmentBase):
    """``assignee = expression``. Both are text or pymbolic expressions.

    ``temp_var_type=Optional(dtype)`` declares the assignee as a temporary.
    """

    _fields = (*InstructionBase._fields, "assignee", "expression", "temp_var_type", "atomicity")
    assignee = _Field("targets", lambda one: [_held(one)], lambda held: to_pymbolic(held[0]))
    atomicity = _Atomicity("atomicity", _atomicity_to_core)
    temp_var_type = _Field(
        "declared", lambda one: [_declared_type(one)], lambda held: _optional(held[0])
    )

    def __init__(self, assignee: Any, expression: Any, id: Any = None, **more: Any) -> None:
        more = {"temp_var_type": Optional(), "atomicity": ()} | more
        super().__init__(assignee=assignee, expression=expression, id=id, **more)

    @property
    def assignee_name(self) -> str:
        return self.assignee_var_names()[0]

    @property
    def temp_var_types(self) -> tuple[Optional, ...]:
        return (self.temp_var_type,)


class CallInstruction(MultiAssignmentBase):
    """``assignees = expression``, for a call or reduction with no result or several."""

    _fields = (*InstructionBase._fields, "assignees", "expression", "temp_var_types")
    atomicity = ()
    temp_var_types = _Field(
        "declared",
        lambda types: [_declared_type(each) for each in types],
        lambda held: tuple(map(_optional, held)),
    )

    def __init__(self, assignees: Any, expression: Any, id: Any = None, **more: Any) -> None:
        assignees = _held_list(assignees)
        if more.get("temp_var_types") is None:
            more["temp_var_types"] = [Optional()] * len(assignees)
        super().__init__(assignees=assignees, expression=expression, id=id, **more)


def make_assignment(
    assignees: Any, expression: Any, temp_var_types: Any = None, **more: Any
) -> Assignment | CallInstruction:
    """An `Assignment` if there is one assignee and it is not part of an array, else a call."""
    types = temp_var_types or [Optional()] * len(assignees)
    if len(assignees) == 1 and not hasattr(assignees[0], "swept_inames"):
        return Assignment(assignees[0], expression, temp_var_type=types[0], **more)
    return CallInstruction(assignees, expression, temp_var_types=types, **more)


def _bindings(given: Any) -> list[tuple[str, Any]]:
    items = split_names(given) if isinstance(given, str) else given
    pairs = ((item, item) if isinstance(item, str) else item for item in items)
    return [(name, _held(value)) for name, value in pairs]


class CInstruction(InstructionBase):
    """`code` in the target's language, which reads `read_variables` and writes `assignees`.

    `iname_exprs` lists the integers that it may name: inames, or pairs of a name and a value.
    """

    _kind = "code"
    _fields = (*InstructionBase._fields, "iname_exprs", "code", "read_variables", "assignees")
    iname_exprs = _Field(
        "code_bindings", _bindings, lambda pairs: tuple((name, to_pymbolic(v)) for name, v in pairs)
    )
    code = _Field("code")
    read_variables = _Field("code_reads", _name_set)

    def __init__(
        self,
        iname_exprs: Any,
        code: str,
        read_variables: Any = (),
        assignees: Any = (),
        id: Any = None,
        **more: Any,
    ) -> None:
        super().__init__(
            iname_exprs=iname_exprs,
            code=code,
            read_variables=read_variables,
            assignees=assignees.replace(";", ",") if isinstance(assignees, str) else assignees,
            id=id,
            **more,
        )


class NoOpInstruction(InstructionBase):
    """``... nop``: does nothing, and gathers dependencies."""

    _kind = "nop"

    def __init__(self, id: Any = None, **more: Any) -> None:
        super().__init__(id=id, **more)


def _barrier_scope(scope: str) -> str:
    if scope not in ("local", "global"):
        raise ArgumentValueError(f'a barrier is "local" or "global", not {scope!r}')
    return scope


class BarrierInstruction(InstructionBase):
    """``... gbarrier``, or ``... lbarrier`` with ``synchronization_kind="local"``."""

    _kind = "barrier"
    _fields = (*InstructionBase._fields, "synchronization_kind", "mem_kind")
    synchronization_kind = _Field("barrier_scope", _barrier_scope)
    mem_kind = _Field("barrier_memory")

    def __init__(self, id: Any = None, **more: Any) -> None:
        super().__init__(id=id, **{"synchronization_kind": "global", "mem_kind": "local"} | more)


def statement_from_core(struct: Fields) -> Any:
    count = len(struct["targets"])
    is_call = count != 1 or struct["targets"][0].node()["kind"] == "subarray"
    kinds = {"code": CInstruction, "nop": NoOpInstruction, "barrier": BarrierInstruction}
    kind = kinds.get(struct["kind"], CallInstruction if is_call else Assignment)
    statement: Any = object.__new__(kind)
    statement._struct = struct | {"declared": [None] * count, "inames_are_final": True}
    return statement


def rule_from_core(struct: Fields) -> SubstitutionRule:
    return SubstitutionRule(struct["name"], struct["parameters"], struct["body"])
