"""A Python function for each transformation that the C++ registry declares."""

from __future__ import annotations

from polyloom import _core

TYPE_CHECKING = False  # Importing `typing` takes longer than all the rest.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Signature:
    """Stands in as the wrapped function, so that signatures are built only when asked for."""

    def __init__(self, position: int) -> None:
        self.position = position

    def __call__(self) -> None:
        """`inspect` takes signatures only from callables."""

    @property
    def __signature__(self) -> Any:
        import inspect

        parameters = []
        for name, kind, default in _core.transformation_parameters(self.position):
            value = default[0] if default else inspect.Parameter.empty
            parameters.append(
                inspect.Parameter(
                    name,
                    getattr(inspect.Parameter, kind),
                    default=tuple(value) if isinstance(value, list) else value,
                )
            )
        return inspect.Signature(parameters)


def _function(position: int, name: str, description: str) -> Callable[..., Any]:
    def transformation(*args: Any, **kwargs: Any) -> Any:
        return _core.transform(position, args, kwargs)

    transformation.__module__ = "polyloom"
    transformation.__name__ = transformation.__qualname__ = name
    transformation.__doc__ = description
    vars(transformation)["__wrapped__"] = _Signature(position)
    return transformation


TRANSFORMATIONS = {
    name: _function(position, name, description)
    for position, (name, description) in enumerate(_core.transformations())
}
