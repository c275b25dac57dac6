"""Arguments whose plain reading would give wrong values, or reach memory that is not theirs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp

VECTOR = "{[i]: 0<=i<n}"


@pytest.mark.parametrize(
    ("text", "x", "numbers"),
    [
        ("x[i]*(b - a)", np.ones(2, np.float32), {"a": 1.7e9, "b": 1.7e9 + 30}),
        ("x[i]*(a/1e50)", np.ones(2, np.float32), {"a": 1e50}),
        ("x[i]*(a*a)", np.ones(2), {"a": 2**40}),
        ("x[i] % (a + 1)", np.array([2**63 + 1], np.uint64), {"a": 6}),
    ],
)
def test_python_numbers_are_combined_before_they_meet_an_array(run, text, x, numbers):
    (y,) = run(lp.make_kernel(VECTOR, f"y[i] = {text}"), x=x, **numbers)
    assert_array_equal(y, eval(text, {"x": x, "i": ..., **numbers}), strict=True)


@pytest.mark.parametrize("row", ["(i + 1) % n", "s*i"])
def test_an_axis_without_an_extent_is_checked(run, row):
    knl = lp.make_kernel("{[i,j]: 0<=i<n and 0<=j<m}", f"y[i, j] = s*a[{row}, j]")
    a = np.arange(12.0).reshape(6, 2)
    rows = eval(row, {"i": np.arange(3), "n": 3, "s": 2})
    assert_array_equal(run(knl, a=a, n=3, s=2)[0], 2 * a[rows])
    with pytest.raises(lp.LoopyError, match="breaks the condition"):
        run(knl, a=a[:2], n=3, s=2)


@pytest.mark.parametrize(
    ("text", "off", "on"),
    [
        ("y[i] = x[i + f]", False, True),
        ("y[i] = x[i + 1] if f else x[i]", False, True),
        ("y[i] = x[i + 1] if i < f else x[i]", 0, 2**64 - 1),
    ],
)
def test_a_flag_that_leads_outside_is_refused(run, text, off, on):
    knl = lp.make_kernel(VECTOR, text, [lp.GlobalArg("x,y", shape="n"), ...])
    x = np.arange(4.0)
    assert_array_equal(run(knl, x=x, f=off)[0], x)
    with pytest.raises(lp.LoopyError, match="breaks the condition"):
        run(knl, x=x, f=on)


def test_a_view_of_some_fields_keeps_the_others(run_c):
    whole = np.full(3, 7.0, [("a", "f8"), ("b", "f8"), ("c", "f8")])
    view = whole[["a", "c"]]
    run_c(lp.make_kernel(VECTOR, "y[i] = x[i]"), x=np.zeros(3, view.dtype), y=view)
    assert whole.tolist() == [(0, 7, 0)] * 3


def test_a_mask_is_not_ignored(run_c):
    knl = lp.make_kernel(VECTOR, "y = sum(i, x[i])", target=run_c.target)
    x = np.ma.array([1.0, 2.0, 3.0])
    assert knl(x=x)[1][0] == 6
    x[1] = np.ma.masked
    with pytest.raises(lp.LoopyError, match="mask"):
        knl(x=x)


def test_a_c_statement_does_not_miss_an_offset(queue):
    from pyopencl.array import to_device

    copy = lp.CInstruction("i", "y[i] = x[i];", assignees="y[i]", read_variables="x")
    knl = lp.make_kernel(VECTOR, [copy], [lp.GlobalArg("x,y", np.float64, shape="n"), ...])
    x = to_device(queue, np.arange(8.0))
    assert_array_equal(knl(queue, x=x[:2])[1][0].get(), [0, 1])
    with pytest.raises(lp.LoopyError, match="starts inside its buffer"):
        knl(queue, x=x[2:])


@pytest.mark.parametrize("name", ["_init", "a" * 300])
def test_any_name_of_a_kernel_runs(run, name):
    assert_array_equal(run(lp.make_kernel("{[i]: 0<=i<2}", "y[i] = i", name=name))[0], [0, 1])
