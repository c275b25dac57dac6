"""Subscripts that are computed from loop variables and sizes, but are not affine."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp
from polyloom.diagnostic import LoopyIndexError

BOX = "0<=i<n and 0<=j<m"


def gather(index, loops=BOX, shape="size"):
    arguments = [
        lp.GlobalArg("a", np.float64, shape=shape),
        lp.GlobalArg("out", np.float64, shape="n, m"),
        lp.ValueArg("n,m,size", np.int32),
    ]
    return lp.make_kernel(f"{{[i,j]: {loops}}}", f"out[i,j] = a[{index}]", arguments)


@pytest.mark.parametrize(
    "index",
    [
        "i*j",
        "i*i + j",
        "i*m + j",
        "i % m",
        "i // m + j",
        "i*(i + 1)//2 + j",
        "min(i + j, n)",
        "n - 1 if i == 0 else i - 1",
        "abs(i - m)",
        "clamp(i + j - 1, 0, n)",
        "max(min(i - j, m), 0)",
        "int64(i) + 1",
    ],
)
def test_a_call_needs_exactly_the_elements_that_it_reads(run_c, index):
    knl = lp.split_iname(gather(index), "i", 4)
    for n, m in itertools.product([1, 6, 9], [1, 4]):
        wanted = [
            [
                eval(index, {"i": i, "j": j, "n": n, "m": m, "clamp": np.clip, "int64": int})
                for j in range(m)
            ]
            for i in range(n)
        ]
        a = np.arange(np.max(wanted) + 1.0)
        assert_array_equal(run_c(knl, a=a, n=n, m=m)[0], wanted)
        with pytest.raises(ValueError, match="inside 'a'"):
            run_c(knl, a=a[1:], n=n, m=m)
    assert run_c(knl, a=np.zeros(0), n=3, m=0)[0].size == 0


@pytest.mark.parametrize(
    ("inside", "outside", "shape"),
    [
        ("i*m + j", "(i + 1)*m + j", "n*m"),
        ("(i + 1) % n", "(i + 1) % n + 1", "n"),
        ("(i - 1) % n", "(i - 1) % n - 1", "n"),
        ("i - 1 if i > 0 else n - 1", "i - 1 if i > 0 else n", "n"),
        ("abs(i + 1 - n)", "abs(i - n)", "n"),
        ("clamp(i + 1, 0, n - 1)", "clamp(i + 1, 0, n)", "n"),
    ],
)
def test_flat_and_wrapping_subscripts_are_decided_in_advance(inside, outside, shape):
    assert lp.verify(gather(inside, shape=shape)).verdict == "proved"
    with pytest.raises(LoopyIndexError, match="falls outside 'a'"):
        lp.generate_code_v2(gather(outside, shape=shape))


def test_a_remainder_is_below_its_divisor():
    assert lp.verify(gather("(7*i + j) % m", shape="m")).verdict == "proved"


def test_constant_loops_are_checked_at_generation():
    loops = "0<=j<=i<4"
    lp.generate_code_v2(gather("i*j", loops, shape=10))
    with pytest.raises(LoopyIndexError, match="it reaches 9"):
        lp.generate_code_v2(gather("i*j", loops, shape=9))


@pytest.mark.parametrize("reach", [1, 2])
def test_many_boundary_tests_keep_a_stencil_inside(reach):
    tests = " and ".join(f"{x} != 0 and {x} != 5" for x in "ijkl")
    text = f"v[i,j,k,l] = u[i-1,j,k,l] + u[i,j,k,l+{reach}] if {tests} else 0"
    arrays = [lp.GlobalArg("u,v", np.float64, shape=(6,) * 4)]
    knl = lp.make_kernel("{[i,j,k,l]: 0<=i,j,k,l<6}", text, arrays)
    assert lp.verify(knl).is_accepted == (reach == 1)
