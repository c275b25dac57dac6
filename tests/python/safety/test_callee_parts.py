"""A callee stays inside its part of an array, also where its subscripts are not affine."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp
from polyloom.diagnostic import LimitError, LoopyIndexError

X = np.arange(24.0).reshape(2, 12)


def program(text, call="y[r, 0:3] = pick(x[r, 2:5])", domain="{[i]: 0<=i<3}"):
    arrays = [lp.GlobalArg("a,b", shape=None), ...]
    callee = lp.make_function(domain, text, arrays, name="pick")
    caller = lp.make_kernel("{[r]: 0<=r<2}", call, [lp.GlobalArg("x,y", shape=(2, 12)), ...])
    return lp.merge([caller, callee])


@pytest.mark.parametrize(
    ("outside", "inside", "picked"),
    [
        ("b[i] = a[i*i]", "b[i] = a[i*i // 2]", [0, 0, 2]),
        ("b[i] = a[min(i + 1, 3)]", "b[i] = a[min(i + 1, 2)]", [1, 2, 2]),
        ("<> j = i - 1\nb[i] = a[j]", "<> j = 2 - i\nb[i] = a[j]", [2, 1, 0]),
        ("b[max(i, 3)] = a[2]", "b[max(i, 0)] = a[2]", [2, 2, 2]),
    ],
)
def test_a_subscript_stays_in_a_part_of_known_size(run_c, outside, inside, picked):
    with pytest.raises(LoopyIndexError, match=r"outside 'pick_[ab]', whose shape is \(3\)"):
        run_c(program(outside), x=X)
    (y,) = run_c(lp.tag_inames(program(inside), "r:g.0"), x=X)
    assert_array_equal(y[:, :3], X[:, 2:5][:, picked])


def test_a_flat_matrix_is_checked_at_each_call(run_c):
    call = "y[r, 0:2] = pick(x[r, 0:size], m)"
    unit = program("b[i] = sum(j, a[i*m + j])", call, "{[i,j]: 0<=i<2 and 0<=j<m}")
    (y,) = run_c(unit, x=X, size=6, m=3)
    assert_array_equal(y[:, :2], X[:, :6].reshape(2, 2, 3).sum(axis=2))
    with pytest.raises(lp.LoopyError, match="inside 'pick_a'"):
        run_c(unit, x=X, size=6, m=4)
    assert "inside 'pick_a'" in str(lp.verify(unit))


def test_a_tree_of_calls_is_measured_before_it_is_built():
    def function(level, text):
        declared = [lp.ValueArg("a", np.float64), lp.GlobalArg("b", np.float64, shape=())]
        return lp.make_function("{:}", text, declared, name=f"f{level}")

    levels = [function(k + 1, f"<> t = f{k}(a)\nb = f{k}(t)") for k in range(40)]
    caller = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = f40(1.0)")
    with pytest.raises(LimitError, match="calls expand"):
        lp.generate_code_v2(lp.merge([caller, function(0, "b = a + 1"), *levels]))


def test_a_loop_around_a_call_can_be_partitioned(run_c):
    unit = lp.inline_callable_kernel(program("b[i] = a[i]"), "pick")
    unused = lp.make_function("{[k]: 0<=k<3}", "b[k] = k", name="unused")
    (y,) = run_c(lp.partition_iname(lp.merge([unit, unused]), "r", "1"), x=X)
    assert_array_equal(y[:, :3], X[:, 2:5])
