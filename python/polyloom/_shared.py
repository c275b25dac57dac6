"""pymbolic's `CommonSubexpression`s on their way into `make_kernel`."""

from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from polyloom import _core
from polyloom._record import Fields, auto


class _Sharing:
    """Those of one statement. Written out, a recurrence of them would grow exponentially."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.numbers = numbers
        self.uses = 0
        self.converted: dict[int, tuple[Any, Any]] = {}
        self.temporaries: dict[str, Any] = {}

    def convert(self, node: Any) -> Any:
        self.uses += 1
        if id(node) not in self.converted:
            uses = self.uses
            value = _core.expr(node.child)
            if self.uses > uses:
                name = f"_cse_{next(self.numbers)}"
                self.temporaries[name], value = value, _core.expr(name)
            self.converted[id(node)] = node, value
        return self.converted[id(node)][1]


_sharing: ContextVar[_Sharing | None] = ContextVar("sharing", default=None)


def shared_to_core(node: Any) -> Any:
    sharing = _sharing.get()
    return sharing.convert(node) if sharing else _core.expr(node.child)


def with_shared_parts(statement: Any, numbers: Iterator[int]) -> list[Fields]:
    """The draft of a statement, after one for each shared part that itself has shared parts."""
    sharing = _Sharing(numbers)
    token = _sharing.set(sharing)
    try:
        value = _core.expr(statement._struct["value"])
    finally:
        _sharing.reset(token)
    changes = [
        {"name": name, "targets": [name], "value": part, "declared": [auto], "atomicity": "none"}
        for name, part in sharing.temporaries.items()
    ]
    waits = statement.depends_on
    drafts = []
    for change in (*changes, {"value": value}):
        drafts.append(statement._draft(**change, depends_on=waits))
        waits = statement.depends_on | {change.get("name")}
    return drafts
