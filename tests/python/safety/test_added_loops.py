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


def test_a_precomputed_sum_is_not_parted_from_its_use(run_c):
    knl = lp.make_kernel("{[i,j]: 0<=j<=i<8}", "f(p) := sum(j, x[j]*p)\ny[i] = f(i) {id=use}")
    knl = lp.precompute(knl, "f", [])
    assert_array_equal(run_c(knl, x=X)[0], X.cumsum() * np.arange(8))
    with pytest.raises(RaceError, match="overwritten before it is used"):
        run_c(lp.duplicate_inames(knl, "i", "id:use"), x=X)


def test_a_partitioned_fetch_is_not_parted_from_its_use(run_c):
    knl = lp.add_prefetch(lp.make_kernel(EIGHT, "y[i] = x[i] {id=use}"), "x", [])
    knl = lp.partition_iname(knl, "i", "2")
    assert_array_equal(run_c(knl, x=X)[0], X)
    with pytest.raises(RaceError, match="overwritten before it is used"):
        run_c(lp.duplicate_inames(knl, "i_after", "id:use_after"), x=X)


def test_a_fused_fetch_keeps_the_loop_around_it(run_c):
    knl = lp.make_kernel("{[i,j]: 0<=i<2 and 0<=j<4}", "y[i,j] = x[i,j] {id=use}")
    knl = lp.add_prefetch(knl, "x", "j", default_tag=None)
    knl = lp.rename_iname(knl, "x_dim_1", "j", existing_ok=True)
    x = X.reshape(2, 4)
    assert_array_equal(run_c(lp.tag_inames(knl, "i:g.0"), x=x)[0], x)
    with pytest.raises(RaceError, match="break a dependence"):
        run_c(lp.duplicate_inames(knl, "i", "id:use"), x=x)


def test_an_update_is_not_repeated_for_an_axis_that_it_lacks(run_c):
    knl = lp.make_kernel(
        EIGHT, "y[i] = i\ncalls[at[0]] += 1", [lp.GlobalArg("calls", shape=1), ...]
    )
    knl = lp.add_inames_for_unused_hw_axes(lp.tag_inames(knl, "i:g.0"))
    assert run_c(knl, calls=np.zeros(1), at=np.array([0]))[0] == 1


def test_a_sum_keeps_a_bound_that_stands_in_the_domain_of_its_row(run_c):
    domains = ["{[j]: 0<=j<n}", "{[i]: j<=i<n}"]
    knl = lp.make_kernel(domains, "y[i] = sum(j, x[j]) {inames=i}\nz[j] = 1")
    assert_array_equal(run_c(knl, x=X)[0], X.cumsum())


def test_an_array_that_a_callee_gets_keeps_its_axis(run_c):
    total = lp.make_function("{[k]: 0<=k<8}", "b = sum(k, a[k])", name="total")
    knl = lp.make_kernel(EIGHT, "y = total([i]: x[i])")
    unit = lp.pack_and_unpack_args_for_call(lp.merge([knl, total]), "total")
    assert run_c(unit, x=X)[0] == X.sum()
    with pytest.raises(lp.LoopyError, match="gets them all at once"):
        lp.unprivatize_temporaries_with_inames(unit, "i_pack")


def test_reversed_lanes_may_not_read_what_earlier_lanes_write(run_c):
    knl = lp.make_kernel("{[i]: 0<=i<4}", "y[i] = y[i + 1]")
    assert list(run_c(lp.tag_inames(knl, "i:vec"), y=np.arange(5.0))[0]) == [1, 2, 3, 4, 4]
    backwards = lp.map_domain(knl, "{[i] -> [k]: k = -i}")
    with pytest.raises(lp.diagnostic.RaceError):
        run_c(lp.tag_inames(backwards, "k:vec"), y=np.arange(5.0))
