"""Builds kernel files into programs, with the installed package's CMake function."""

import re
import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/ahead_of_time"


@pytest.fixture
def configure(output_of, prefix):
    return lambda *options, **more: output_of(
        *("cmake", "-S", "my project", "-B", "its build", f"-DCMAKE_PREFIX_PATH={prefix}"),
        *options,
        **more,
    )


@pytest.mark.parametrize(
    ("language", "compiler"), [("c", "cc"), ("ispc", "ispc"), ("cuda", "nvcc")]
)
def test_the_example_needs_no_polyloom_to_run(configure, output_of, tmp_path, language, compiler):
    if shutil.which(compiler) is None:
        pytest.skip(f"needs {compiler}")
    shutil.copytree(EXAMPLE, tmp_path / "my project")
    configure(f"-DKERNELS={language}")
    output_of("cmake", "--build", "its build")
    program = tmp_path / "its build/plate"

    libraries = re.findall(r"^\s*(\S+)", output_of("ldd", program), re.MULTILINE)
    assert "libc.so.6" in libraries
    assert not [name for name in libraries if re.search("polyloom|isl|fmt|gmp", name)]
    assert "polyloom::" not in output_of("nm", "--demangle", program)
    if language != "cuda" or shutil.which("nvidia-smi"):
        assert re.fullmatch(r".* as by plain loops\n.*break an assumption.*\n", output_of(program))


def test_a_changed_kernel_file_is_built_again(configure, output_of, tmp_path):
    project = tmp_path / "my project"
    project.mkdir()
    (project / "CMakeLists.txt").write_text("""
cmake_minimum_required(VERSION 3.22)
project(powers C)
find_package(polyloom REQUIRED COMPONENTS kernels)
polyloom_add_kernels(kernels "first power.loom" ../squares.loom)
add_executable(powers main.c)
target_link_libraries(powers PRIVATE kernels)
""")
    (project / "main.c").write_text("""
#include <stdio.h>
#include "first power.h"
#include "squares.h"
int main(void) {
  int a[3], b[3];
  return launch_first_power(a) || launch_squares(b) || !printf("%d %d", a[2], b[2]);
}""")

    def build(value, **options):
        (project / "first power.loom").write_text(
            f"domains: {{[i]: 0<=i<3}}\nstatements: a[i] = {value}"
        )
        return output_of("cmake", "--build", "its build", **options)

    (project / "first power.loom").touch()
    configure("-GNinja")
    build("i")
    assert output_of(tmp_path / "its build/powers") == "2 4"
    assert "squares" not in build("i**3")
    assert output_of(tmp_path / "its build/powers") == "8 4"
    assert re.search(
        r"first power.loom:2:24\n.* i \* \* 3\n +\| {24}\^", build("i * * 3", fails=True)
    )
