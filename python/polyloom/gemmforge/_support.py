"""What a client's build asks for."""

import os
import shutil

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def print_cmake_path() -> None:
    """Prints the folder in which ``find_package(GemmForge)`` succeeds."""
    print(os.path.join(_FOLDER, "share", "cmake"), end="")


def get_version() -> None:
    """Prints the release of gemmforge whose interface this is."""
    print("0.0.208", end="")


def copy_includes_and_aux(destination: str, name_as: str | None = None) -> None:
    """Copies gemmforge_aux.h and its sources to a new folder in `destination`."""
    shutil.copytree(
        os.path.join(_FOLDER, "include"), os.path.join(destination, name_as or "include")
    )
