"""Polyloom under the names `loopy` and `gemmforge`, for programs that cannot be edited.

Those names exist only while the folder that `path` returns is on Python's path.
"""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def path() -> str:
    """The folder to put on ``PYTHONPATH``."""
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "packages")


class _Alias:
    """Imports ``alias.a.b`` as the module ``package.a.b`` itself, so that no class exists twice."""

    def __init__(self, alias: str, package: str) -> None:
        self.alias, self.package = alias, package

    def _real(self, name: str) -> str:
        return self.package + name.removeprefix(self.alias)

    def find_spec(self, name: str, *search: Any) -> ModuleSpec | None:
        loader: Any = self
        is_ours = name.startswith(f"{self.alias}.") and find_spec(self._real(name))
        return ModuleSpec(name, loader) if is_ours else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = import_module(self._real(placeholder.__name__))


def provide(alias: str, package: str) -> None:
    """Makes `alias` another name of `package` and of all its modules."""
    sys.modules[alias] = import_module(package)
    # Any later finder would load our files a second time, under the other name.
    sys.meta_path.insert(0, _Alias(alias, package))
