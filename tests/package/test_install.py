"""Installs the release build as users do, and uses it from outside the checkout."""

import ast
import os
import re
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def test_a_cmake_project_finds_the_installed_library(output_of, prefix, tmp_path):
    consumer = Path(__file__).with_name("consumer")
    output_of("cmake", "-S", consumer, "-B", "consumer", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", "consumer")

    assert output_of(tmp_path / "consumer/consumer").split() == ["20", "41", "62"]
    assert "squares[" in output_of(prefix / "bin/polyloom", "emit", "squares.loom")


@pytest.mark.timeout(3600)
def test_pip_installs_the_package_and_the_command(output_of, tmp_path):
    site = tmp_path / "site"
    output_of(
        *(sys.executable, "-m", "pip", "install", CHECKOUT, "--target", site, "--no-deps"),
        # Beside the release build, and with its compiler and nanobind, so that ccache has every object.
        *("--no-build-isolation", "--config-settings=build-dir=build/wheel"),
        CMAKE_CXX_COMPILER_LAUNCHER="ccache",
        CXX=os.environ.get("CXX", "c++"),
        XDG_CACHE_HOME=Path.home() / ".cache",
    )
    script = """
import polyloom as lp
print(lp.__file__, lp.__version__)
print(lp.read_kernel_file("squares.loom").transformed()[1][0].tolist())
"""
    where, squares = output_of(sys.executable, "-c", script, PYTHONPATH=site).splitlines()
    module, version = where.rsplit(" ", 1)

    assert module == str(site / "polyloom/__init__.py")
    assert (site / f"polyloom-{version}.dist-info").is_dir()
    assert squares == "[0, 1, 4]"
    assert "squares[" in output_of(site / "bin/polyloom", "emit", "squares.loom")

    for program in (site / "bin/polyloom", *site.glob("polyloom/_core*.so")):
        found = re.findall(r"lib(?:isl|gmp|fmt)\S* => (\S+)", output_of("ldd", program))
        assert len(found) == 3
        assert all(path.startswith(str(site)) for path in found)
    stub = ast.parse((site / "polyloom/__init__.pyi").read_text())
    assert "split_iname" in [getattr(node, "name", "") for node in stub.body]
    assert (site / "polyloom/py.typed").exists()
    example = CHECKOUT / "examples/ahead_of_time"
    output_of("cmake", "-S", example, "-B", "plate", f"-DCMAKE_PREFIX_PATH={site}")
    output_of("cmake", "--build", "plate", "--target", "plate_kernels")

    dropin = output_of(sys.executable, "-m", "polyloom.dropin", "--path", PYTHONPATH=site).strip()
    script = "import loopy; print(loopy.__file__)"
    assert output_of(sys.executable, "-c", script, PYTHONPATH=dropin).strip() == module
    assert not (site / "loopy").exists()
