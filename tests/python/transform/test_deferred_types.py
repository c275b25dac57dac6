"""Storage that is added before the call gives the types has the type that it would have had."""

import numpy as np
import pytest
from helpers import kernel
from numpy.testing import assert_array_equal

import polyloom as lp

LINE = "{[i]: 0<=i<n}"
LARGE = np.full(4, 2 * 10**9, np.int32)


def buffered_total():
    knl = kernel([LINE, "{[j]: 0<=j<m}"], "y[i] = y[i] + x[j]")
    return lp.buffer_array(knl, "y", [], "0", "base + buffer")


def test_a_buffer_is_as_wide_as_its_array(run_c):
    assert run_c(buffered_total(), y=np.zeros(1), x=LARGE)[0] == 8e9


def test_a_buffer_rounds_as_its_array_does(run_c):
    assert run_c(buffered_total(), y=np.zeros(1, np.int32), x=np.full(6, 0.75))[0] == 0


def test_a_buffer_follows_its_array_to_a_new_name(run_c):
    knl = lp.rename_argument(buffered_total(), "y", "z")
    assert run_c(knl, z=np.zeros(1), x=LARGE)[0] == 8e9


def test_a_buffered_output_is_still_inferred(run_c):
    knl = lp.buffer_array(kernel(LINE, "y[i] = 2*x[i]"), "y", [])
    (y,) = run_c(knl, x=np.ones(2, np.float32))
    assert_array_equal(y, np.full(2, 2, np.float32), strict=True)


def calling(callee):
    call = "[j]: y[j] = f([j]: x[j], [j]: y[j])"
    return lp.merge([kernel("{[j]: 0<=j<3}", call, lp.GlobalArg("x,y", shape=3)), callee])


@pytest.mark.parametrize(
    "copied",
    [
        lambda callee: lp.pack_and_unpack_args_for_call(calling(callee), "f"),
        lambda callee: calling(lp.buffer_array(callee, "b", [])),
    ],
    ids=["by the caller", "by the callee"],
)
def test_a_copied_argument_rounds_as_the_array_does(run_c, copied):
    callee = lp.make_function(
        "{[q]: 0<=q<3}",
        "b[q] = (a[q] + b[q])/3\nb[q] = 3*b[q]",
        [lp.GlobalArg("a", shape=3), lp.GlobalArg("b", shape=3, is_input=True)],
        name="f",
        seq_dependencies=True,
    )
    (y,) = run_c(copied(callee), x=np.array([4.0, 5, 6]), y=np.zeros(3, np.int32))
    assert_array_equal(y, [3, 3, 6])


@pytest.mark.parametrize("tag", [None, "ilp"])
@pytest.mark.parametrize(
    ("x", "total"),
    [
        (np.full(5000, 2 * 10**9, np.int32), np.int64(10**13)),
        (np.full(5000, 255, np.uint8), np.uint64(255 * 5000)),
        (np.ones(5000, bool), np.int64(5000)),
        (np.ones(5000, np.float16), np.float16(5000)),
    ],
)
def test_a_realized_sum_accumulates_as_sum_does(run_c, x, total, tag):
    knl = lp.split_iname(kernel(LINE, "y[0] = sum(i, x[i])"), "i", 2, inner_tag=tag)
    assert_array_equal(run_c(lp.realize_reduction(knl), x=x)[0][0], total, strict=True)


def test_a_realized_scan_accumulates_as_sum_does(run_c):
    knl = kernel("{[i,j]: 0<=i<n and 0<=j<=i}", "y[i] = sum(j, x[j])")
    assert_array_equal(
        run_c(lp.realize_reduction(knl, force_scan=True), x=LARGE)[0], LARGE.cumsum()
    )


def test_an_argument_that_stays_needs_a_type_to_become_a_rule(run_c):
    knl = kernel(LINE, "y[i] = x[i]/3\nz[i] = 3*y[i]")
    with pytest.raises(lp.LoopyError, match="'y' needs a type"):
        lp.assignment_to_subst(knl, "y", force_retain_argument=True)

    knl = lp.assignment_to_subst(lp.add_dtypes(knl, {"y": np.int32}), "y")
    assert_array_equal(run_c(knl, x=np.array([4.0, 5, 6]))[0], [3, 3, 6])


def test_a_temporary_of_python_numbers_keeps_its_precision_as_a_rule(run_c):
    knl = lp.assignment_to_subst(kernel(LINE, "<> h = dt*dt\ny[i] = x[i]*h"), "h")
    x = np.ones(2, np.float32)
    assert_array_equal(run_c(knl, x=x, dt=1e-30)[0], np.full(2, 1e-30 * 1e-30), strict=True)
    assert_array_equal(run_c(knl, x=x, dt=np.float32(2))[0], 4 * x, strict=True)


def test_a_temporary_assigned_twice_needs_a_type_to_become_a_rule(run_c):
    text = "for i\n<> t = r[i]\n<> u = t*t\nt = x[i]\ny[i] = t + u\nend"
    knl = kernel(LINE, text, seq_dependencies=True)
    with pytest.raises(lp.LoopyError, match="'t' needs a type"):
        lp.assignment_to_subst(knl, "t")

    knl = lp.assignment_to_subst(lp.add_dtypes(knl, {"r": np.int32, "x": np.float64}), "t")
    assert_array_equal(run_c(knl, r=LARGE, x=np.zeros(4))[0], 4e18)


def test_a_fetched_python_float_stays_weak(run_c):
    x = np.arange(6, dtype=np.float32)
    knl = lp.add_prefetch(kernel(LINE, "y[i] = x[i]*c"), "c")
    assert_array_equal(run_c(knl, x=x, c=0.1)[0], x * 0.1, strict=True)

    knl = lp.split_iname(kernel(LINE, "f(p) := 2*c\ny[i] = x[i]*f(i)"), "i", 4)
    knl = lp.precompute(knl, "f", "i_inner", default_tag=None)
    assert_array_equal(run_c(knl, x=x, c=0.1)[0], x * 0.2, strict=True)


def test_temporaries_need_types_to_be_joined(run_c):
    knl = kernel("{[i]: 0<=i<4}", "<> a[i] = r[i]\n<> b[i] = x[i]\ny[i] = a[i] - b[i]")
    with pytest.raises(lp.LoopyError, match="type is not known"):
        lp.concatenate_arrays(knl, ["a", "b"], "c")

    knl = lp.concatenate_arrays(lp.add_dtypes(knl, {"r,x": np.int32}), ["a", "b"], "c")
    assert_array_equal(run_c(knl, r=LARGE, x=LARGE - 1)[0], 1)
