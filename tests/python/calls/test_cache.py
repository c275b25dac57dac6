"""The disk cache, seen through a compiler that logs its runs."""

import os
import signal
import stat
import subprocess
import sys

import pytest

import polyloom as lp


class Workshop:
    def __init__(self, folder):
        self.cache = folder / "a cache; $HOME"
        self.log = folder / "runs"
        self.log.touch()
        self.compiler = folder / "a compiler"
        self.install_compiler()

    def install_compiler(self, comment=""):
        self.compiler.write_text(f'#!/bin/sh\n#{comment}\necho >>"{self.log}"\nexec cc "$@"\n')
        self.compiler.chmod(0o700)

    def compiles(self, factor=2, flags=(), preambles=()):
        """Runs a new kernel, checks its result and says whether it had to be compiled."""
        runs = self.log.stat().st_size
        target = lp.ExecutableCTarget(lp.CCompiler(cc=str(self.compiler), cflags=flags))
        knl = lp.make_kernel(
            "{[i]: 0<=i<3}", f"y[i] = {factor}*i", target=target, preambles=preambles
        )
        assert list(knl()[1][0]) == [0, factor, 2 * factor]
        return self.log.stat().st_size > runs

    def entries(self):
        return sorted(self.cache.glob("*/*"))


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    made = Workshop(tmp_path)
    monkeypatch.setenv("POLYLOOM_CACHE_DIR", str(made.cache))
    return made


def test_only_the_same_source_flags_and_compiler_hit(workshop):
    assert workshop.compiles()
    assert not workshop.compiles()
    assert workshop.compiles(factor=3)
    assert workshop.compiles(flags=["-O1"])
    workshop.install_compiler("a newer release")
    assert workshop.compiles()


def test_caching_can_be_turned_off_and_cleared(workshop):
    with lp.CacheMode(False):
        assert workshop.compiles()
    assert not workshop.entries()
    assert workshop.compiles()
    lp.clear_disk_cache()
    assert not workshop.entries()


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ('#include "{}/mine.h"', []),
        ('#define MINE "{}/mine.h"\n#include MINE', []),
        ("#include <mine.h>", ["-Wp,-I{}"]),
    ],
)
def test_a_build_that_includes_a_users_file_is_not_kept(workshop, tmp_path, text, flags):
    (tmp_path / "mine.h").touch()
    flags = [flag.format(tmp_path) for flag in flags]
    assert workshop.compiles(flags=flags, preambles=[("mine", text.format(tmp_path))])
    assert not workshop.entries()


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[: len(old) // 2], lambda old: old[:-99] + b"?" * 99],
    ids=["empty", "truncated", "overwritten"],
)
def test_a_damaged_entry_is_replaced(workshop, damage):
    workshop.compiles()
    (entry,) = workshop.entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert workshop.compiles()
    assert not workshop.compiles()


def test_an_entry_under_another_name_is_not_used(workshop):
    workshop.compiles(factor=2)
    (first,) = workshop.entries()
    workshop.compiles(factor=3)
    (second,) = set(workshop.entries()) - {first}
    second.write_bytes(first.read_bytes())
    assert workshop.compiles(factor=3)


def test_entries_are_private_and_open_ones_are_not_trusted(workshop):
    workshop.compiles()
    (entry,) = workshop.entries()
    assert [
        stat.S_IMODE(path.stat().st_mode) for path in (workshop.cache, entry.parent, entry)
    ] == [
        0o700,
        0o700,
        0o600,
    ]
    entry.parent.chmod(0o777)
    assert workshop.compiles()


def test_a_folder_that_cannot_be_made_only_slows_things_down(workshop):
    workshop.cache.write_text("a file")
    assert workshop.compiles()
    assert workshop.compiles()


@pytest.mark.skipif(os.geteuid() == 0, reason="root writes to any folder")
def test_a_read_only_folder_still_serves_its_entries(workshop):
    workshop.compiles()
    for folder in workshop.cache, *workshop.cache.iterdir():
        folder.chmod(0o500)
    assert not workshop.compiles()
    assert workshop.compiles(factor=3)
    assert len(workshop.entries()) == 1


def test_the_oldest_files_make_room(workshop):
    workshop.compiles()
    (entry,) = workshop.entries()
    entry.unlink()
    older, newer = entry.with_name("older"), entry.with_name("newer")
    for age, path in enumerate([older, newer]):
        path.touch()
        os.truncate(path, 20 << 20)  # Each of the 16 subfolders has room for 32 MiB.
        os.utime(path, (age, age))
    workshop.compiles()
    assert set(workshop.entries()) == {entry, newer}


def run_script(text):
    prelude = 'import polyloom as lp\nknl = lp.make_kernel("{[i]: 0<=i<3}", "y[i] = 2*i")\n'
    return subprocess.run([sys.executable, "-c", prelude + text], check=False).returncode


def test_32_processes_compile_the_same_kernel_at_once(workshop):
    script = """
import os
import numpy
call = knl.executor()
for _ in range(32):
    if os.fork() == 0:
        os._exit(list(call()[1][0]) != [0, 2, 4])
assert not any([os.wait()[1] for _ in range(32)])
"""
    assert run_script(script) == 0
    assert len(workshop.entries()) == 1


def test_a_kill_in_mid_write_leaves_no_entry(workshop):
    # Only the entry, which holds both the source and the binary, passes the limit on file size.
    script = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (BYTES, BYTES))
padded = lp.make_kernel("{[i]: 0<=i<3}", "y[i] = 2*i", preambles=[("pad", "//" + "x" * 990_000)])
assert list(padded()[1][0]) == [0, 2, 4]
"""
    assert run_script(script.replace("BYTES", "993_000")) == -signal.SIGXFSZ
    (remains,) = workshop.entries()
    assert remains.stat().st_size == 993_000
    assert run_script(script.replace("BYTES", "9_000_000")) == 0
    assert len(workshop.entries()) == 2
