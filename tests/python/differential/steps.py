"""Transformations as data, and what they do to the loops of each statement."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Step:
    """The call `lp.function(kernel, *arguments, **options)`."""

    function: str
    arguments: tuple = ()
    options: dict = field(default_factory=dict)
    # For `map_domain`: the old iname, the new one and its value.
    mapping: tuple = ()

    def __str__(self):
        options = [f"{name}={value!r}" for name, value in self.options.items()]
        arguments = ", ".join(["knl", *map(repr, self.arguments), *options])
        return f"knl = lp.{self.function}({arguments})"


@dataclass(frozen=True)
class Iname:
    # For each statement inside, its value as Python in the loops of the untransformed program.
    values: dict
    depth: tuple  # Sorts outer loops first, if no priority says otherwise.
    length: int | None
    bounds: tuple | None  # Equal for loops that can be fused.
    first: int | None  # The lowest value, if the trip count is the constant `length`.
    is_reduced: bool = False
    is_ragged: bool = False
    tag: str | None = None

    @property
    def statements(self):
        return frozenset(self.values)

    def mapped(self, template, length=None, first=None, tag=None):
        values = {id: template.format(f"({value})") for id, value in self.values.items()}
        return replace(self, values=values, length=length, bounds=None, first=first, tag=tag)


def inames_of(program, steps=()):
    """The inames by name, after `steps`. Those that a fetch adds are left out."""
    inames = {}
    for statement, around in program.statements():
        for depth, loop in enumerate([*around, *statement.value.loops()]):
            bounds = (loop.low, loop.high, loop.stride)
            first = loop.least if loop.length else None
            new = Iname(
                {}, (depth,), loop.length, bounds, first, loop not in around, loop.follows_data
            )
            inames.setdefault(loop.name, new).values[statement.id] = loop.name
    for step in steps:
        if effect := _EFFECTS.get(step.function):
            effect(inames, *(step.mapping or step.arguments), **step.options)
    return inames


def _split(inames, name, length, outer_tag=None, inner_tag=None, slabs=None):
    old = inames.pop(name)
    first = None if old.first is None else old.first // length
    tiles = None if first is None else (old.first + old.length - 1) // length - first + 1
    inames[f"{name}_outer"] = old.mapped(f"{{}}//{length}", tiles, first, outer_tag)
    inames[f"{name}_inner"] = replace(
        old.mapped(f"{{}}%{length}", length, 0, inner_tag), depth=(*old.depth, len(inames))
    )


def _chunk(inames, name, count, outer_tag):
    """Only says which loops there are, not what values they take."""
    old = inames.pop(name)
    inames[f"{name}_outer"] = old.mapped("None", count, 0, outer_tag)
    inames[f"{name}_inner"] = old.mapped("None")


def _tag(inames, tags):
    for name, tag in tags.items():
        inames[name] = replace(inames[name], tag=tag)


def _join(inames, names, new_iname):
    outer, inner = (inames.pop(name) for name in names)
    values = {
        id: f"(({value}) - {outer.first or 0})*{inner.length} + ({inner.values[id]}) - {inner.first}"
        for id, value in outer.values.items()
    }
    length = outer.length and outer.length * inner.length
    inames[new_iname] = Iname(values, outer.depth, length, None, 0 if length else None)


def _duplicate(inames, name, within, new_inames=None, suffix=None):
    if suffix:
        return
    old = inames[name]
    moved = [term.removeprefix("id:") for term in within.split(" or ")]
    inames[new_inames[0]] = replace(old, values={id: old.values[id] for id in moved}, tag=None)
    inames[name] = replace(old, values={id: old.values[id] for id in old.statements - {*moved}})


def _fuse(inames, name, into, existing_ok):
    inames[into] = replace(inames[into], values=inames[into].values | inames.pop(name).values)


def _map(inames, name, new_name, template, other=None):
    new = inames.pop(name).mapped(template)
    if other:
        values = {id: f"{value} + ({inames[other].values[id]})" for id, value in new.values.items()}
        new = replace(new, values=values)
    inames[new_name] = new


_EFFECTS = {
    "split_iname": _split,
    "chunk_iname": _chunk,
    "tag_inames": _tag,
    "join_inames": _join,
    "duplicate_inames": _duplicate,
    "rename_iname": _fuse,
    "map_domain": _map,
}
