"""Polyloom compiles array loops to C, OpenCL and CUDA: ``import polyloom as lp``."""

from polyloom import _core
from polyloom.diagnostic import LoopyError, LoopyWarning

__version__: str = _core.version
__all__ = ["LoopyError", "LoopyWarning"]
