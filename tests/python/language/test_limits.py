"""Input past a limit is refused quickly, in a process with little memory and time."""

import subprocess
import sys

import numpy as np
import pytest

import polyloom as lp
from polyloom.diagnostic import LimitError

CAPPED = """
import resource
import numpy as np
import polyloom as lp
from polyloom.diagnostic import LimitError

def generate(text, domain="{[i]: 0<=i<n}", tags={}):
    declared = lp.GlobalArg("a", np.int32, shape=None)
    lp.generate_code_v2(lp.tag_inames(lp.make_kernel(domain, text, [declared, ...]), tags))

generate("a[i] = 1")
with open("/proc/self/statm") as file:
    mapped = int(file.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    generate(%s)
except LimitError as error:
    print(error)
"""

EXCESSES = {
    "text": ('"a[i] = 1 #" + "x" * 2**24', "bytes"),
    "brackets": ('"a[i] = " + "(" * 100_000 + "1" + ")" * 100_000', "levels deep"),
    "operators": ('"a[i] = i" + "//2" * 100_000', "levels deep"),
    "blocks": (r'"if i > 0\n" * 100_000 + "a[i] = 1\n" + "end\n" * 100_000', "levels deep"),
    "rules": (
        '[f"f{k + 1}(p) := f{k}(p) + f{k}(p + 1)" for k in range(60)]'
        ' + ["f0(p) := p", "a[i] = f60(i)"]',
        "rules expand",
    ),
    "unrolling": ('"a[i] = i", "{[i]: 0<=i<1000000000}", "i:unr"', "unrolling"),
    "unrolled terms": (
        '"a[i] = " + " + ".join(["a[i]"] * 5000), "{[i]: 0<=i<20000}", "i:unr"',
        "operands and operators",
    ),
    "exclusions": (
        '"a[i] = 1", "{[i]: 0<=i<n" + "".join(f" and i != p{k}" for k in range(12)) + "}"',
        "256 cases",
    ),
    "integers": ('"a[i] = 1", f"{{[i]: 0 <= i < {2**62}*({2**62}*n)}}"', "64 bits"),
}


@pytest.mark.parametrize("excess", EXCESSES)
def test_too_much_is_refused(excess):
    arguments, reason = EXCESSES[excess]
    done = subprocess.run(
        [sys.executable, "-c", CAPPED % arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert reason in done.stdout
    assert len(done.stdout) < 600


def test_many_adjacent_cases_make_one_domain():
    domain = "{[i]: " + " or ".join(f"i = {k}" for k in range(300)) + "}"
    _, (a,) = lp.make_kernel(domain, "a[i] = i", target=lp.ExecutableCTarget())()
    np.testing.assert_array_equal(a, np.arange(300))


def test_slabs_and_separate_parts_are_limited():
    inames = [f"i{k}" for k in range(16)]
    knl = lp.make_kernel([f"{{[{i}]: 0<={i}<n}}" for i in inames], f"a[0] += {'+'.join(inames)}")
    for iname in inames:
        knl = lp.split_iname(knl, iname, 4, slabs=(1, 1))
    with pytest.raises(LimitError, match="slabs make more than"):
        lp.generate_code_v2(knl)

    knl = lp.make_kernel("{[i]: 0<=i<100000000}", "a[i] = i")
    with pytest.raises(LimitError, match="separate parts"):
        lp.tag_array_axes(knl, "a", "sep")()


def test_a_long_chain_of_remainders_is_computed(run_c):
    index = "i" + "%99%9" * 40
    knl = lp.make_kernel("{[i]: 0<=i<n}", f"y[i] = x[{index}]", [lp.GlobalArg("x", shape=9), ...])
    x = np.arange(9.0)
    np.testing.assert_array_equal(run_c(knl, x=x, n=300)[0], x[np.arange(300) % 99 % 9])


def test_a_sum_of_ten_thousand_loads_compiles_for_opencl(run_opencl):
    text = " + ".join(f"x[i + {k}]" for k in range(10_000))
    knl = lp.make_kernel("{[i]: 0<=i<n}", f"y[i] = {text}")
    x = np.arange(10_002.0)
    np.testing.assert_array_equal(run_opencl(knl, x=x)[0], np.convolve(x, np.ones(10_000), "valid"))


def test_nested_comparisons_across_signs_are_limited():
    formula = "x[i]"
    for _ in range(40):
        formula = f"(int64({formula}) < x[i])"
    knl = lp.make_kernel("{[i]: 0<=i<n}", f"y[i] = {formula}")
    with pytest.raises(lp.diagnostic.LimitError, match="comparison with a uint64"):
        lp.generate_code_v2(lp.add_dtypes(knl, {"x": np.uint64}))
