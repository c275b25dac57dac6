"""buffer_array."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp

A = np.arange(70.0).reshape(10, 7) % 9
Y = np.arange(10.0)


def row_totals():
    return lp.make_kernel("{[i,k]: 0<=i<n and 0<=k<m}", "y[i] = y[i] + a[i,k]")


def test_accumulation_moves_to_a_scalar(run):
    knl = lp.buffer_array(row_totals(), "y", [])

    assert knl.default_entrypoint.temporary_variables["y_buf"].shape == ()
    assert knl.default_entrypoint.id_to_insn["store_y"].within_inames == {"i"}
    assert_array_equal(run(knl, a=A, y=Y.copy())[0], Y + A.sum(axis=1))


@pytest.mark.parametrize("lanes", [None, "l.0"])
def test_tile_starts_at_zero_and_is_added_back(run, lanes):
    knl = lp.split_iname(row_totals(), "i", 4, outer_tag="g.0", inner_tag=lanes)
    knl = lp.buffer_array(knl, "y", "i_inner", "0", "base + 2*buffer")

    assert {"y_init_0", "y_store_0"} <= knl.default_entrypoint.all_inames()
    assert_array_equal(run(knl, a=A, y=Y.copy())[0], Y + 2 * A.sum(axis=1))


def test_only_written_elements_are_stored(run):
    knl = lp.make_kernel(
        "{[i,j]: 0<=j<=i<7}", "y[i,j] = a[i,j]", [lp.GlobalArg("y,a", shape=(7, 7))]
    )
    knl = lp.buffer_array(knl, "y", "i,j", init_expression="-1", fetch_bounding_box=True)
    want = np.tril(A[:7]) + np.triu(np.full((7, 7), 5.0), 1)
    assert_array_equal(run(knl, a=A[:7], y=np.full((7, 7), 5.0))[0], want)


def test_element_of_an_empty_computed_loop_keeps_its_value(run):
    knl = lp.make_kernel(
        ["{[i]: 0<=i<n}", "{[k]: 0<=k<count}"], "for i\n<> count = counts[i]\ny[i] = k\nend"
    )
    counts = np.array([0, 4, 0], np.int32)
    (y,) = run(lp.buffer_array(knl, "y", []), counts=counts, y=np.full(3, 7.0))
    assert_array_equal(y, [7, 3, 7])


def test_register_tile_inside_a_block_of_terms(run):
    knl = lp.split_iname(lp.split_iname(row_totals(), "i", 4), "k", 3)
    knl = lp.prioritize_loops(knl, "k_outer,i_outer,k_inner,i_inner")
    knl = lp.buffer_array(knl, "y", "i_inner", default_tag="unr")

    assert "k_outer" in knl.default_entrypoint.id_to_insn["init_y"].within_inames
    assert_array_equal(run(knl, a=A, y=Y.copy())[0], Y + A.sum(axis=1))


def test_recurrence_passes_from_tile_to_tile(run):
    knl = lp.make_kernel("{[i]: 1<=i<n}", "y[i] = y[i-1] + y[i]")
    knl = lp.buffer_array(lp.split_iname(knl, "i", 4), "y", "i_inner")
    assert_array_equal(run(knl, y=Y.copy())[0], np.cumsum(Y))


def test_buffer_does_not_hide_an_illegal_tiling():
    knl = lp.make_kernel("{[i,j]: 1<=i<8 and 0<=j<7}", "y[i,j] = y[i-1,j+1] + 1")
    knl = lp.split_iname(lp.split_iname(knl, "i", 4), "j", 4)
    with pytest.raises(lp.LoopyError, match="another order"):
        lp.buffer_array(knl, "y", "i_inner,j_inner")


def test_other_statement_must_not_run_while_the_buffer_is_in_use(run):
    def buffered(body):
        knl = lp.make_kernel(
            "{[i,k]: 0<=i<10 and 0<=k<7}", f"for i\n{body}\nend", seq_dependencies=True
        )
        return lp.buffer_array(knl, "y", [], within="writes:y")

    with pytest.raises(lp.LoopyError, match="while the buffer is in use"):
        buffered("for k\ny[i] = y[i] + a[i,k]\nz[i] = y[i]\nend")
    after = buffered("for k\ny[i] = y[i] + a[i,k]\nend\nz[i] = y[i]")
    assert_array_equal(run(after, a=A, y=Y.copy()), [Y + A.sum(axis=1)] * 2)


def test_scratch_use_stores_nothing(run):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*y[i]\nz[i] = y[i] + 1")
    knl = lp.buffer_array(knl, "y", [], store_expression=False)
    y = Y.copy()
    assert_array_equal(run(knl, y=y)[-1], 2 * Y + 1)
    assert_array_equal(y, Y)


def test_scatter_cannot_be_buffered():
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[at[i]] = 1", [lp.GlobalArg("y", shape=(9,)), ...])
    with pytest.raises(lp.LoopyError, match="affine indices"):
        lp.buffer_array(knl, "y", "i")


@pytest.mark.parametrize("n", [1, 7, 8])
@pytest.mark.parametrize("pivot", ["0", "1", "2"])
@pytest.mark.parametrize("fetches", [False, True])
def test_a_copy_misses_no_ragged_tile_of_a_partitioned_loop(run_c, n, pivot, fetches):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]")
    knl = lp.partition_iname(lp.split_iname(knl, "i", 3), "i_inner", pivot)
    if fetches:
        sweep = "i_inner_before,i_inner,i_inner_after"
        knl = lp.add_prefetch(knl, "x", sweep, default_tag=None)
    else:
        knl = lp.buffer_array(knl, "y", "")
    x = np.arange(1.0, n + 1)
    assert_array_equal(run_c(knl, x=x)[0], 2 * x)


def test_a_copy_is_refused_where_inner_loops_disagree_on_the_outer_one(run_c):
    def buffered(bounds):
        knl = lp.make_kernel(
            f"{{[t,a,b]: a = 1 and b = 0 and 0 <= 2t + a < n and 0 <= 2t + b < n {bounds}}}",
            "y[2*t + a] = x[2*t + a] {id=odd}\ny[2*t + b] = 2*x[2*t + b] {dep=odd}",
        )
        return lp.buffer_array(knl, "y", "")

    x = np.arange(1.0, 8)
    assert_array_equal(run_c(buffered("and 0 <= 2t < n"), x=x)[0], x * np.resize([2, 1], 7))
    with pytest.raises(lp.LoopyError, match="would miss iterations of 't'"):
        buffered("")


def test_the_fields_that_are_not_written_keep_their_values(run_c):
    point = np.dtype([("x", "f8"), ("y", "f8")])
    knl = lp.make_kernel("{[i]: 0<=i<n}", "p[i].x = i", [lp.GlobalArg("p", point, shape="n"), ...])
    knl = lp.buffer_array(lp.split_iname(knl, "i", 4), "p", "i_inner")
    assert run_c(knl, p=np.array([(1, 2), (3, 4)], point))[0].tolist() == [(0, 2), (1, 4)]


def test_a_temporary_that_is_zeroed_first_is_not_loaded(run_c):
    knl = lp.make_kernel(
        ["{[i]: 0<=i<n}", "{[j]: 0<=j<10}", "{[c]: 0<=c<7}"],
        "for i\n<> t[c] = 0.0\nt[c] = t[c] + a[j,c]\ny[i,c] = t[c]\nend",
        seq_dependencies=True,
    )
    knl = lp.buffer_array(knl, "t", "c", default_tag=None)
    assert_array_equal(run_c(knl, a=A, n=2)[0], [A.sum(axis=0)] * 2)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("y[i] = 0\nz[i] = y[9 - i]", [9, 8, 7, 6, 5, 0, 0, 0, 0, 0]),
        ("y[i] = 0 {if=i<5}\nz[i] = y[i]", [0, 0, 0, 0, 0, 5, 6, 7, 8, 9]),
    ],
)
def test_what_is_read_before_it_is_overwritten_is_loaded(run_c, text, seen):
    knl = lp.make_kernel("{[i]: 0<=i<10}", text, seq_dependencies=True)
    knl = lp.buffer_array(knl, "y", "i", default_tag=None)
    assert_array_equal(run_c(knl, y=Y.copy())[1], seen)
