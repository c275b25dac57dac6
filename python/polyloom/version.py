"""The version of Polyloom, and of the kernel language."""

from polyloom import _core
from polyloom._exports import answer_as_loopy

VERSION_TEXT: str = _core.version
VERSION = tuple(int(part) for part in VERSION_TEXT.split("."))
DATA_MODEL_VERSION = f"polyloom-{VERSION_TEXT}"
"""For the keys of a client's caches of kernels."""

MOST_RECENT_LANGUAGE_VERSION = (2018, 2)
LOOPY_USE_LANGUAGE_VERSION_2018_2 = MOST_RECENT_LANGUAGE_VERSION


answer_as_loopy(__name__)
