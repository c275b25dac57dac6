import os
import subprocess
from pathlib import Path

import pytest

KERNEL_FILE = "domains: {[i]: 0<=i<3}\nstatements: squares[i] = i*i\ntarget: c\n"


@pytest.fixture
def output_of(tmp_path):
    def run(*command, fails=False, **variables):
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environment = inherited | {"XDG_CACHE_HOME": tmp_path} | variables
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr if fails else done.stdout

    (tmp_path / "squares.loom").write_text(KERNEL_FILE)
    return run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where the release build is installed."""
    folder = tmp_path_factory.mktemp("installed") / "a prefix"
    build = Path(__file__).parents[2] / "build/release"
    subprocess.run(
        ["cmake", "--install", build, "--prefix", folder], capture_output=True, check=True
    )
    return folder
