"""The version of Polyloom, and of the kernel language."""

from polyloom import _core

VERSION_TEXT: str = _core.version
VERSION = tuple(int(part) for part in VERSION_TEXT.split("."))

MOST_RECENT_LANGUAGE_VERSION = (2018, 2)
LOOPY_USE_LANGUAGE_VERSION_2018_2 = MOST_RECENT_LANGUAGE_VERSION
