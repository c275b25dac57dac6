"""Polyloom compiles array loops to C, OpenCL and CUDA.

>>> import polyloom as lp
>>> knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]")
>>> knl = lp.split_iname(knl, "i", 128, outer_tag="g.0")
>>> event, (y,) = knl(x=numpy.arange(1000.0))
"""

from __future__ import annotations

import sys

from polyloom import _core, _exports
from polyloom._transformations import TRANSFORMATIONS
from polyloom.version import VERSION_TEXT

TYPE_CHECKING = False  # Importing `typing` takes longer than all the rest.
if TYPE_CHECKING:
    from typing import Any

__version__ = VERSION_TEXT
__all__ = _exports.PUBLIC_NAMES  # noqa: PLE0605

globals().update(TRANSFORMATIONS)
sys.meta_path.append(_exports.LoopyModules())


def __getattr__(name: str) -> Any:
    if name == "CACHING_ENABLED":
        return _core.caching_enabled()
    value = globals()[name] = _exports.find(__name__, name)
    return value


def __dir__() -> list[str]:
    return __all__
