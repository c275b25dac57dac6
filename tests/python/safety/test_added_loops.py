"""The loops that a transformation adds are held to their order like those that were written."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp
from polyloom.diagnostic import RaceError

EIGHT = "{[i]: 0<=i<8}"
X = np.arange(8.0) ** 2
PARTICLE = np.dtype([("mass", "f8"), ("kind", "i8")])


@pytest.mark.parametrize("names", [("x_dim_0", "i"), ("i", "x_dim_0")])
def test_a_fetch_is_not_fused_with_a_reader_that_overtakes_it(run_c, names):
    def build(index):
        knl = lp.make_kernel(EIGHT, f"y[i] = x[i] + x[{index}]")
        knl = lp.add_prefetch(knl, "x", "i", default_tag=None)
        return lp.rename_iname(knl, *names, existing_ok=True)

    assert_array_equal(run_c(build("i // 2"), x=X)[0], X + X[np.arange(8) // 2])
    with pytest.raises(RaceError, match="break a dependence through 'x_fetch'"):
        run_c(build("7 - i"), x=X)
    assert_array_equal(run_c(lp.tag_inames(build("7 - i"), {names[1]: "l.0"}), x=X)[0], X + X[::-1])


@pytest.mark.parametrize("copy", ["y_init_0", "y_store_0"])
def test_a_buffer_is_not_fused_with_updates_out_of_turn(run_c, copy):
    def build(index):
        knl = lp.make_kernel(EIGHT, f"y[{index}] = 2*y[{index}] + i")
        knl = lp.buffer_array(knl, "y", "i", default_tag=None)
        return lp.rename_iname(knl, copy, "i", existing_ok=True)

    assert_array_equal(run_c(build("i"), y=X.copy())[0], 2 * X + np.arange(8))
    with pytest.raises(RaceError, match="break a dependence through 'y_buf'"):
        run_c(build("7 - i"), y=X.copy())


def test_lanes_that_share_a_fetch_cannot_take_turns(run_c):
    def build(index):
        knl = lp.tag_inames(lp.make_kernel(EIGHT, f"f(p) := 2*x[p]\ny[i] = f({index})"), "i:l.0")
        return lp.untag_inames(lp.precompute(knl, "f", "i", precompute_inames="i"), "i", "l")

    assert_array_equal(run_c(build("i"), x=X)[0], 2 * X)
    with pytest.raises(RaceError, match="break a dependence"):
        run_c(build("7 - i"), x=X)


@pytest.mark.parametrize("tag", ["g.0", "l.0"])
def test_the_sum_of_the_groups_results_stays_sequential(run_c, tag):
    knl = lp.make_kernel(EIGHT, "y = sum(i, x[i])", [lp.GlobalArg("x", np.float64), ...])
    knl = lp.realize_reduction(lp.split_iname(knl, "i", 2, outer_tag="g.0"))
    assert run_c(lp.tag_inames(knl, "red_i_outer:unr"), x=X)[0] == X.sum()
    with pytest.raises(RaceError, match="red_i_outer"):
        run_c(lp.tag_inames(knl, {"red_i_outer": tag}), x=X)


@pytest.mark.parametrize("tag", ["g.0", "l.0", "ilp"])
def test_writing_one_field_leaves_the_others(run_c, tag):
    def build(condition):
        text = f"for i\nif {condition}\nt.mass = x[i]\nend\nt.kind = i\ny[i] = t\nend"
        declared = [lp.TemporaryVariable("t", PARTICLE, shape=()), ...]
        return lp.tag_inames(
            lp.make_kernel(EIGHT, text, declared, seq_dependencies=True), {"i": tag}
        )

    assert run_c(build("i >= 0"), x=X)[0].tolist() == list(zip(X, range(8), strict=True))
    with pytest.raises(RaceError):
        run_c(build("i == 0"), x=X)
