"""A layout must give each element that is written a place of its own."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp

X = np.arange(16.0).reshape(4, 4)


def transposing():
    domain = "{[i,j,k,r]: 0<=i,k<4 and 0<=j,r<m}"
    return lp.make_kernel(domain, "<> t[i,j] = x[i,j]\ny[r,k] = t[k,r]")


@pytest.mark.parametrize(("name", "tags"), [("t", "c,vec"), ("y", "vec,c")])
def test_a_vector_axis_needs_a_constant_length(run_c, name, tags):
    knl = lp.tag_array_axes(transposing(), name, tags)
    with pytest.raises(lp.LoopyError, match=f"a vector axis of '{name}' has no constant length"):
        run_c(knl, x=X)
    assert_array_equal(run_c(lp.fix_parameters(knl, m=4), x=X)[0], X.T)


@pytest.mark.parametrize("name", ["t", "y"])
def test_rows_may_not_overlap(run_c, name):
    def run(stride):
        return run_c(lp.tag_array_axes(knl, name, f"stride:{stride},stride:1"), x=X)[0]

    knl = lp.fix_parameters(transposing(), m=4)
    assert_array_equal(run(5), X.T)
    for stride in 3, 0, -4:
        with pytest.raises(lp.LoopyError, match=f"'{name}'"):
            run(stride)


def test_the_rows_of_an_input_may_overlap(run_c):
    windows = np.lib.stride_tricks.sliding_window_view(np.arange(7.0), 4)
    knl = lp.tag_array_axes(transposing(), "x", "stride:1,stride:1")
    assert_array_equal(run_c(knl, x=windows)[0], windows.T)


def test_a_field_of_a_packed_struct_is_not_called_a_view():
    declared = [lp.GlobalArg("x", shape="n", dim_tags="stride:auto"), ...]
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = x[i]", declared)
    with pytest.raises(lp.LoopyError, match="a whole number of elements"):
        knl(x=np.zeros(4, "i4,f8")["f1"])
