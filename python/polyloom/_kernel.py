"""One kernel: a C++ value whose parts become Python objects when they are first read."""

import enum
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any

from polyloom import _core
from polyloom._callables import PreambleExtension, SymbolExtension
from polyloom._linearization import linearization_from_core
from polyloom._queries import KernelQueries
from polyloom._record import Fields, Taggable, split_names, to_islpy, unsupported
from polyloom._statements import (
    InstructionBase,
    SubstitutionRule,
    rule_from_core,
    statement_from_core,
)
from polyloom._tags import Iname, InameImplementationTag, parse_tag, tags_from_core, tags_to_core
from polyloom._targets import target_from_core, target_to_core
from polyloom._variables import KernelArgument, TemporaryVariable, variable_from_core
from polyloom.diagnostic import ArgumentTypeError
from polyloom.options import KernelOptions, Options, is_switch, options_to_core, switch_tags
from polyloom.types import to_loopy_type


class KernelState(enum.IntEnum):
    """How far `preprocess_kernel` and `linearize` have taken a kernel."""

    INITIAL = 0
    CALLS_RESOLVED = 1
    PREPROCESSED = 2
    LINEARIZED = 3


def _structs(kind: Any, wanted: str, given: Any) -> list[Fields]:
    items = list(given.values() if isinstance(given, Mapping) else given)
    for item in items:
        if not isinstance(item, kind):
            raise ArgumentTypeError(f"expected {wanted}, not {item!r}")
    return [item._struct for item in items]


def _domains(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else [str(domain) for domain in given]


def _warning_ids(ids: str | Iterable[str]) -> list[str]:
    return (
        [each.strip() for each in ids.split(";") if each.strip()]
        if isinstance(ids, str)
        else sorted(ids)
    )


def _iname_to_core(iname: Iname) -> Fields:
    ways = iname.tags_of_type(InameImplementationTag)
    if len(ways) > 1:
        raise ArgumentTypeError(f"the iname '{iname.name}' has several loop tags")
    return {"tag": next(map(str, ways), None), "tags": tags_to_core(iname.tags - ways)}


SETTINGS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "name": ("name", str),
    "assumptions": ("assumptions", str),
    "target": ("target", target_to_core),
    "options": ("options", options_to_core),
    "tags": ("tags", tags_to_core),
    "preambles": ("preambles", list),
    "silenced_warnings": ("silenced_warnings", _warning_ids),
    "index_dtype": ("index_type", to_loopy_type),
    "loop_priority": ("loop_priorities", lambda orders: sorted(map(split_names, orders))),
}
"""What both `make_kernel` and `copy` take: the C++ field of each, and how to convert it."""

_PARTS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "domains": ("domains", _domains),
    "instructions": ("statements", partial(_structs, InstructionBase, "a statement")),
    "args": ("arguments", partial(_structs, KernelArgument, "an argument")),
    "temporary_variables": ("temporaries", partial(_structs, TemporaryVariable, "a temporary")),
    "substitutions": ("rules", partial(_structs, SubstitutionRule, "a rule")),
}
_HOOKS = {"symbol_manglers": SymbolExtension, "preamble_generators": PreambleExtension}
_INAME_PARTS = ("inames", "iname_slab_increments")


def hook_extensions(hooks: Mapping[str, Any]) -> list[Any]:
    return [kind(hook, LoopKernel) for name, kind in _HOOKS.items() for hook in hooks.get(name, ())]


class LoopKernel(KernelQueries, Taggable):
    """Loops, statements and the data that they use. `make_kernel` makes one; `copy` edits it.

    Domains are read as islpy sets and expressions as pymbolic trees.
    """

    state = KernelState.INITIAL
    _schedule: Any = None

    def __init__(self, domains: Any, instructions: Any, args: Any = (), **attributes: Any) -> None:
        """Puts a kernel together from finished parts. Unlike `make_kernel`, it infers nothing."""
        self._kernel = _core.Kernel()
        loops = self.copy(domains=domains)._kernel
        loops = loops.replace({"inames": [{"name": name} for name in attributes.get("inames", ())]})
        parts = self._from_core(loops).copy(instructions=instructions, args=args, **attributes)
        self._kernel = parts._kernel

    @classmethod
    def _from_core(cls, kernel: Any) -> "LoopKernel":
        self = object.__new__(cls)
        self._kernel = kernel
        return self

    def _as_value(self) -> tuple[str, Any]:
        return "kernel", self._kernel

    @cached_property
    def _program(self) -> Any:
        return _core.Program([self._kernel], [self.name])

    @cached_property
    def name(self) -> str:
        return str(self._kernel.get("name"))

    @cached_property
    def domains(self) -> list[Any]:
        return [to_islpy(text) for text in self._kernel.get("domains")]

    @cached_property
    def assumptions(self) -> Any:
        return to_islpy(self._kernel.get("assumptions"))

    @cached_property
    def instructions(self) -> list[Any]:
        return [statement_from_core(each) for each in self._kernel.get("statements")]

    @cached_property
    def args(self) -> list[Any]:
        directions = _core.argument_directions(self._kernel)
        return list(map(variable_from_core, self._kernel.get("arguments"), directions))

    @cached_property
    def temporary_variables(self) -> dict[str, Any]:
        return {each["name"]: variable_from_core(each) for each in self._kernel.get("temporaries")}

    @cached_property
    def substitutions(self) -> dict[str, Any]:
        return {each["name"]: rule_from_core(each) for each in self._kernel.get("rules")}

    @cached_property
    def inames(self) -> dict[str, Iname]:
        return {
            each["name"]: Iname(
                each["name"], (tags_from_core(each["tags"]) | {parse_tag(each["tag"])}) - {None}
            )
            for each in self._kernel.get("inames")
        }

    @property
    def iname_slab_increments(self) -> dict[str, tuple[int, int]]:
        slabs = {e["name"]: (e["first_slab"], e["last_slab"]) for e in self._kernel.get("inames")}
        return {name: counts for name, counts in slabs.items() if any(counts)}

    @property
    def loop_priority(self) -> frozenset[tuple[str, ...]]:
        return frozenset(map(tuple, self._kernel.get("loop_priorities")))

    @cached_property
    def target(self) -> Any:
        return target_from_core(self._kernel.get("target"))

    @cached_property
    def options(self) -> Options:
        return KernelOptions(self._kernel)

    @property
    def tags(self) -> frozenset[Any]:
        return tags_from_core(tag for tag in self._kernel.get("tags") if not is_switch(tag))

    @property
    def index_dtype(self) -> Any:
        return to_loopy_type(self._kernel.get("index_type"))

    @property
    def preambles(self) -> tuple[tuple[str, str], ...]:
        return tuple(self._kernel.get("preambles"))

    @property
    def silenced_warnings(self) -> frozenset[str]:
        return frozenset(self._kernel.get("silenced_warnings"))

    def _hooks(self, kind: type[Any]) -> tuple[Any, ...]:
        return tuple(each.hook for each in self._kernel.get("extensions") if isinstance(each, kind))

    @property
    def symbol_manglers(self) -> tuple[Any, ...]:
        return self._hooks(SymbolExtension)

    @property
    def preamble_generators(self) -> tuple[Any, ...]:
        return self._hooks(PreambleExtension)

    @cached_property
    def linearization(self) -> list[Any] | None:
        """The steps in the order that they run, once `linearize` has found it."""
        return self._schedule and linearization_from_core(self._schedule.nodes())

    def get_copy_kwargs(self, **changes: Any) -> Fields:
        names = (*SETTINGS, *_PARTS, *_HOOKS, *_INAME_PARTS)
        return {name: getattr(self, name) for name in names} | changes

    def copy(self, **changes: Any) -> "LoopKernel":
        """The same kernel with these attributes replaced. Nothing is inferred.

        New `instructions` or `domains` define what the kernel means from here on: its schedule is
        no longer checked against the kernel that it was transformed from. A `linearization`
        stays, unless ``linearization=None`` is given.
        """
        fields: Fields = {}
        for name, value in changes.items():
            if conversion := SETTINGS.get(name) or _PARTS.get(name):
                fields[conversion[0]] = conversion[1](value)
            elif name == "linearization" and value is None:
                continue
            elif name not in (*_HOOKS, *_INAME_PARTS, "state"):
                raise unsupported(f"LoopKernel.copy({name}=...)")
        if "options" in changes or "tags" in changes:
            fields["tags"] = tags_to_core(changes.get("tags", self.tags)) + switch_tags(
                changes.get("options", self.options)
            )
        if replaced := tuple(kind for name, kind in _HOOKS.items() if name in changes):
            kept = [
                each for each in self._kernel.get("extensions") if not isinstance(each, replaced)
            ]
            fields["extensions"] = kept + hook_extensions(changes)
        kernel = self._kernel.replace(fields)
        if any(name in changes for name in _INAME_PARTS):
            kernel = kernel.replace({"inames": _changed_inames(kernel, changes)})
        result = self._from_core(kernel)
        if "linearization" not in changes:
            result.state, result._schedule = changes.get("state", self.state), self._schedule
        return result

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LoopKernel) and same_programs(self._program, other._program)

    def __hash__(self) -> int:
        return hash(self._program)

    def update_persistent_hash(self, key_hash: Any, key_builder: Any) -> None:
        key_builder.rec(key_hash, tuple(self._program.save()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_kernel, self._program.save()

    def stringify(self, what: Any = None, with_dependencies: bool = False, **style: Any) -> str:
        """The same as `str`, which shows every part."""
        return str(self)

    def __str__(self) -> str:
        return str(self._kernel)

    def _repr_html_(self) -> str:
        from polyloom.pictures import kernel_html

        return kernel_html(self)

    def __repr__(self) -> str:
        return f"<LoopKernel '{self.name}'>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._unit(*args, **kwargs)

    def executor(self, *args: Any, **kwargs: Any) -> Any:
        """As `TranslationUnit.executor`, for this kernel alone."""
        return self._unit.executor(*args, **kwargs)

    @cached_property
    def _unit(self) -> Any:
        from polyloom.translation_unit import TranslationUnit

        return TranslationUnit._from_core(self._program)


def _changed_inames(kernel: Any, changes: Fields) -> list[Fields]:
    inames = {each["name"]: each for each in kernel.get("inames")}
    for name, iname in changes.get("inames", {}).items():
        inames[name] = inames.get(name, {"name": name}) | _iname_to_core(iname)
    if (slabs := changes.get("iname_slab_increments")) is not None:
        for name in (*inames, *slabs):
            first, last = slabs.get(name, (0, 0))
            inames[name] = inames.get(name, {"name": name}) | {
                "first_slab": first,
                "last_slab": last,
            }
    return list(inames.values())


def same_programs(a: Any, b: Any) -> bool:
    # C++ compares extensions by identity; their saved forms compare as Python objects.
    return bool(a == b or (hash(a) == hash(b) and a.save() == b.save()))


def _load_kernel(data: bytes, objects: tuple[Any, ...]) -> LoopKernel:
    (kernel,) = _core.Program.load(data, objects).kernels().values()
    return LoopKernel._from_core(kernel)
