"""The options of a kernel. `set_options` says what each one does."""

from typing import Any

from polyloom import _core
from polyloom._exports import answer_as_loopy
from polyloom._record import Fields, Keyed
from polyloom._transformations import TRANSFORMATIONS

_RENAMED = {
    "enforce_array_accesses_within_bounds": "enforce_array_bounds",
    "write_cl": "write_code",
}


class _Blank:
    def _as_value(self) -> tuple[str, Any]:
        return "kernel", _core.Kernel()


def options_to_core(options: Any) -> Fields:
    """From `Options`, a dict, or text such as "return_dict, write_code"."""
    fields: Fields = TRANSFORMATIONS["set_options"](_Blank(), options or None)._kernel.get(
        "options"
    )
    return fields


class Options(Keyed):
    """Options by name. Changing one affects only the kernels that are made from them later."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)
        options_to_core(self)

    def _as_value(self) -> tuple[str, Any]:
        return "plain", vars(self)

    def __getattr__(self, name: str) -> Any:
        fields = {} if name.startswith("_") else options_to_core(self)
        if _RENAMED.get(name, name) not in fields:
            raise AttributeError(f"there is no option '{name}' to read")
        return fields[_RENAMED.get(name, name)]

    def copy(self, **changes: Any) -> "Options":
        return Options(**vars(self) | changes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Options) and options_to_core(self) == options_to_core(other)

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> str:
        return repr(options_to_core(self))

    def __repr__(self) -> str:
        return f"Options({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class KernelOptions(Options):
    """The options that a kernel has. They cannot change, but a `copy` of them can."""

    def __init__(self, fields: Fields) -> None:
        public = {inner: name for name, inner in _RENAMED.items() if name != "write_cl"}
        vars(self).update({public.get(name, name): value for name, value in fields.items()})

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(
            "a kernel's options cannot change in place\n"
            f"  fix: write knl = lp.set_options(knl, {name}={value!r})"
        )


def make_options(options: Any) -> Options:
    return KernelOptions(options_to_core(options)).copy()


answer_as_loopy(__name__)
