"""add_prefetch and precompute."""

import numpy as np
import pytest
from helpers import spread
from numpy.testing import assert_array_equal

import polyloom as lp


def whole(*shape, dtype=np.float32):
    """Small whole numbers, so that sums are exact in any order."""
    return np.random.default_rng(shape).integers(1, 9, shape).astype(dtype)


def shape_of(knl, temporary):
    return knl.default_entrypoint.temporary_variables[temporary].shape


def loops_of(knl, statement):
    return knl.default_entrypoint.id_to_insn[statement].within_inames


def product():
    knl = lp.make_kernel(
        "{[i,j,k]: 0<=i<n and 0<=j<m and 0<=k<p}", "c[i,j] = sum(k, a[i,k]*b[k,j])"
    )
    return lp.add_and_infer_dtypes(knl, {"a,b": np.float32})


def check_product(run, knl, n, m, p):
    a, b = whole(n, p), whole(p, m)
    assert_array_equal(run(knl, a=a, b=b)[0], a @ b)


def test_tiles_go_to_local_memory_with_no_options(run):
    knl = lp.split_iname(product(), "i", 4, outer_tag="g.0", inner_tag="l.1")
    knl = lp.split_iname(knl, "j", 8, outer_tag="g.1", inner_tag="l.0")
    knl = lp.split_iname(knl, "k", 16)
    knl = lp.add_prefetch(knl, "a", "i_inner,k_inner")
    knl = lp.add_prefetch(knl, "b", "j_inner,k_inner")

    assert (shape_of(knl, "a_fetch"), shape_of(knl, "b_fetch")) == ((4, 16), (16, 8))
    assert "__local float a_fetch" in lp.generate_code_v2(knl).device_code()
    check_product(run, knl, 9, 21, 37)


def test_transposed_local_tile_feeds_registers(run):
    knl = product()
    for iname, axis in (("i", 1), ("j", 0)):
        knl = lp.split_iname(knl, iname, 16, outer_tag=f"g.{axis}")
        knl = lp.split_iname(knl, f"{iname}_inner", 4, outer_tag=f"l.{axis}", inner_tag="ilp")
    knl = lp.split_iname(knl, "k", 8)
    knl = lp.add_prefetch(knl, "a", "i_inner_outer,i_inner_inner,k_inner", default_tag=None)
    knl = lp.split_iname(knl, "a_dim_1", 4, outer_tag="l.0", inner_tag="vec")
    knl = lp.split_iname(knl, "a_dim_0", 4, inner_tag="l.1")
    knl = lp.tag_array_axes(knl, "a_fetch", "N0,N1")
    knl = lp.add_prefetch(knl, "b", "j_inner_outer,j_inner_inner,k_inner")
    knl = lp.add_prefetch(knl, "a_fetch", "i_inner_inner", temporary_name="ra", default_tag="unr")
    knl = lp.add_prefetch(knl, "b_fetch", "j_inner_inner", temporary_name="rb", default_tag="unr")

    assert shape_of(knl, "ra") == shape_of(knl, "rb") == (4,)
    check_product(run, knl, 19, 33, 21)


def test_panel_packed_in_strips(run):
    knl = lp.split_iname(product(), "j", 16, outer_iname="panel", outer_tag="g.0")
    knl = lp.split_iname(knl, "j_inner", 4, outer_iname="strip", inner_tag="vec")
    knl = lp.assume(knl, "p <= 12")
    knl = lp.add_prefetch(knl, "b", "k,strip,j_inner_inner")
    knl = lp.split_iname(knl, "b_dim_1", 4, inner_tag="vec")
    knl = lp.split_array_axis(knl, "b_fetch", 1, 4)
    knl = lp.tag_array_axes(knl, "b_fetch", "N1,N2,N0")

    assert shape_of(knl, "b_fetch") == (12, 4, 4)
    assert loops_of(knl, "b_fetch_rule").isdisjoint({"i", "k"})
    check_product(run, knl, 5, 38, 11)


@pytest.mark.parametrize("box", [False, True])
def test_star_stencil(run, box):
    knl = lp.make_kernel(
        "{[i,j]: 0<=i<n and 0<=j<m}",
        "v[i,j] = u[i,j+1] + u[i+2,j+1] + u[i+1,j] + u[i+1,j+2] - 4*u[i+1,j+1]",
    )
    knl = lp.split_iname(spread(knl, "j", 8), "i", 4, outer_tag="g.1", inner_tag="l.1")
    knl = lp.add_prefetch(knl, "u", "i_inner,j_inner", fetch_bounding_box=box)

    assert shape_of(knl, "u_fetch") == (6, 10)
    u = whole(13, 21)
    want = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
    assert_array_equal(run(knl, u=u)[0], want)


def test_gaps_are_not_stored(run):
    knl = lp.make_kernel("{[r,v]: 0<=r<3 and 0<=v<4}", "y[r,v] = x[64*r + v] + x[64*r + 3 - v]")
    knl = lp.add_prefetch(knl, "x", "r,v")

    assert shape_of(knl, "x_fetch") == (3, 4)
    x = whole(132)
    runs = np.stack([x[64 * r :][:4] for r in range(3)])
    assert_array_equal(run(knl, x=x)[0], runs + runs[:, ::-1])


def test_guarded_read_is_not_fetched_out_of_bounds(run):
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}",
        "y[i] = x[i] + (x[i-1] if i > 0 else 0)",
        [lp.GlobalArg("x", np.float32, shape="n"), ...],
    )
    knl = lp.add_prefetch(spread(knl, "i", 4), "x", "i_inner")
    x = whole(10)
    assert_array_equal(run(knl, x=x)[0], x + np.r_[0, x[:-1]])


def test_gather_is_fetched_by_its_loop(run):
    knl = lp.make_kernel(
        "{[e,i,j]: 0<=e<n and 0<=i,j<3}",
        "y[e,i] = sum(j, d[i,j]*x[at[e,j]])",
        [lp.GlobalArg("x", np.float32, shape=(9,)), ...],
    )
    knl = lp.add_prefetch(knl, "x", "j")

    assert shape_of(knl, "x_fetch") == (3,)
    d, x, at = whole(3, 3), whole(9), whole(5, 3, dtype=np.int32)
    assert_array_equal(run(knl, d=d, x=x, at=at)[0], x[at] @ d.T)


def test_stated_footprint_takes_only_the_reads_inside_it(run):
    knl = lp.make_kernel("{[e,i]: 0<=e<n and 0<=i<6}", "y[e,i] = x[e,5-i] * x[0,i]")
    knl = lp.add_prefetch(lp.tag_inames(knl, "e:g.0,i:l.0"), "x[e,:]")

    assert "x[0, i]" in str(knl)
    x = whole(4, 6)
    assert_array_equal(run(knl, x=x)[0], x[:, ::-1] * x[0])


def test_tag_picks_the_reads_and_names_the_results(run):
    knl = lp.make_kernel("{[i,j]: 0<=i,j<5}", "y[i] = x[i] + sum(j, x$all[j])")
    knl = lp.add_prefetch(knl, "x$all", "j")

    assert loops_of(knl, "x_all_fetch_rule") == {"x_all_dim_0"}
    x = whole(5)
    assert_array_equal(run(knl, x=x)[0], x + x.sum())


def test_write_between_fetch_and_use_is_refused_with_a_witness(run):
    def fetched(offset):
        knl = lp.make_kernel(
            "{[i]: 1<=i<9}", f"x[i] = x[i{offset:+}] + 1", [lp.GlobalArg("x", shape=(10,))]
        )
        return lp.add_prefetch(knl, "x", "i")

    with pytest.raises(lp.LoopyError, match=r"reads x\[1\] at i = 2, which 'insn' writes"):
        fetched(-1)
    x = whole(10)
    want = np.r_[x[0], x[2:] + 1, x[9]]
    assert_array_equal(run(fetched(+1), x=x)[0], want)


def test_fetch_does_not_hide_an_illegal_tiling(run):
    def fetched(source):
        knl = lp.make_kernel("{[i,j]: 1<=i<5 and 2<=j<8}", f"x[i,j] = x[{source}] + 1")
        return lp.add_prefetch(lp.split_iname(knl, "j", 2), "x", "i,j_inner")

    with pytest.raises(lp.LoopyError, match="cannot be read ahead"):
        fetched("i-1,j+2")
    x = whole(5, 8)
    want = x.copy()
    for j in range(2, 8):
        want[1:, j] = want[:-1, j - 2] + 1
    assert_array_equal(run(fetched("i-1,j-2"), x=x)[0], want)


def test_fetch_in_a_computed_loop_runs_only_where_its_bound_is_set(run):
    knl = lp.make_kernel(
        ["{[i]: 0<=i<n}", "{[r]: 0<=r<count}"],
        "for i\nif counts[i] < 6\n<> count = counts[i]\ny[i] = sum(r, x[r])\nend\nend",
        [lp.GlobalArg("x", shape=(5,)), ...],
    )
    knl = lp.add_prefetch(knl, "x")

    assert knl.default_entrypoint.id_to_insn["x_fetch_rule"].predicates
    x, counts = whole(5), np.array([2, 10**9, 5], np.int32)
    assert_array_equal(run(knl, x=x, counts=counts, y=np.zeros(3))[0], [sum(x[:2]), 0, sum(x)])


def test_gather_that_data_guards_is_kept_inside_the_array(run):
    knl = lp.make_kernel(
        "{[i,k]: 0<=i<n and 0<=k<2}",
        "y[i,k] = x[at[i]] if wanted[i,k] else 0",
        [lp.GlobalArg("x", shape=(5,)), ...],
    )
    x, at = whole(5), np.array([4, -(10**9), 1], np.int32)
    wanted = np.array([[1, 0], [0, 0], [1, 1]], np.int32)
    (y,) = run(lp.add_prefetch(knl, "x"), x=x, at=at, wanted=wanted)
    assert_array_equal(y, [[x[4], 0], [0, 0], [x[1], x[1]]])


def test_fetch_stays_inside_the_loop_that_rewrites_its_array(run):
    knl = lp.make_kernel(
        "{[t,i,j]: 0<=t<3 and 0<=i,j<4}",
        """
        for t
            y[i] = x[3-i] + x[i]  {id=mix, dep=*}
            x[j] = 2*y[j] + j     {dep=mix}
        end
        """,
        [lp.TemporaryVariable("y", shape=(4,)), lp.GlobalArg("x", np.float32, shape=(4,))],
    )
    knl = lp.add_prefetch(knl, "x", "i")

    assert "t" in loops_of(knl, "x_fetch_rule")
    want = whole(4)
    for _ in range(3):
        want = 2 * (want + want[::-1]) + np.arange(4)
    assert_array_equal(run(knl, x=whole(4))[0], want)


def column_stencil(text="v[i,j] = u[i,j] + 2*u[i+1,j+1] + 3*u[i+2,j]"):
    knl = lp.make_kernel("{[i,j]: 0<=i<n and 0<=j<m}", text)
    return lp.split_iname(spread(knl, "j", 4), "i", 3)


@pytest.mark.parametrize("sweep", ["i_inner,j_inner", "i_inner"])
def test_streaming_reads_each_row_once(run, sweep):
    knl = lp.add_prefetch(column_stencil(), "u", sweep, stream_iname="i_outer")

    assert "= u_fetch[" in str(knl).replace("= (", "= ")
    u = whole(13, 11)
    assert_array_equal(run(knl, u=u)[0], u[:-2, :-1] + 2 * u[1:-1, 1:] + 3 * u[2:, :-1])


def test_streaming_needs_a_sequential_loop_and_a_constant_array():
    with pytest.raises(lp.LoopyError, match="innermost sequential loop"):
        lp.add_prefetch(column_stencil(), "u", "i_inner,j_inner", stream_iname="j_outer")
    updating = column_stencil("u[i,j] = u[i+1,j] + u[i+2,j]")
    with pytest.raises(lp.LoopyError, match="'u' is written in that loop"):
        lp.add_prefetch(updating, "u", "i_inner,j_inner", stream_iname="i_outer")


def test_precompute_shares_values_between_neighbours(run):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "f(p) := x[p]**2 + p\ny[i] = f(i+1) - f(i)")
    knl = lp.precompute(spread(knl, "i", 8), "f", "i_inner", default_tag="l.auto")

    assert shape_of(knl, "f_0") == (9,)
    x = whole(20, dtype=np.float64)
    assert_array_equal(run(knl, x=x)[0], np.diff(x**2 + np.arange(20)))


def test_precompute_of_a_sum_with_ordered_axes(run):
    knl = lp.make_kernel(
        "{[e,i,j,k]: 0<=e<n and 0<=i<3 and 0<=j<4 and 0<=k<5}",
        "g(r,s) := sum(k, d[r,k]*u[e,k,s])\ny[e,i,j] = g(i,j) * g(2-i,j)",
    )
    knl = lp.precompute(knl, "g", "i,j", storage_axes="s,r", storage_axis_to_tag={"r": "unr"})

    assert shape_of(knl, "g_0") == (4, 3)
    d, u = whole(3, 5), whole(2, 5, 4)
    assert_array_equal(run(knl, d=d, u=u)[0], (d @ u) * (d @ u)[:, ::-1])


def test_precompute_of_a_triangular_sum(run):
    knl = lp.make_kernel("{[i,j]: 0<=i<6 and 0<=j<=i}", "head := sum(j, x[j])\ny[i] = head*head")
    x = whole(6)
    assert_array_equal(run(lp.precompute(knl, "head", "i"), x=x)[0], np.cumsum(x) ** 2)


def test_sum_stays_in_the_loop_that_computes_its_terms(run):
    knl = lp.make_kernel(
        "{[i,j]: 0<=i<3 and 0<=j<5}",
        "total := sum(j, t)\nfor i\nfor j\n<> t = x[i,j]**2\nend\ny[i] = total + 1\nend",
    )
    x = whole(3, 5)
    assert_array_equal(run(lp.precompute(knl, "total"), x=x)[0], (x**2).sum(axis=1) + 1)


@pytest.mark.parametrize("space", [None, "global"])
def test_statements_that_feed_a_swept_sum_move_with_it(run, space):
    def in_two_stages(rule):
        knl = lp.make_kernel("{[i]: 0<=i<n}", "for i\n<> t = x[i] + 1\nend\ny = sum(i, t*t + t)")
        knl = lp.split_reduction_outward(lp.split_iname(knl, "i", 4), "i_outer")
        return lp.precompute(rule(knl), "part", "i_outer", temporary_address_space=space)

    with pytest.raises(lp.LoopyError, match="the sum still reads it"):
        in_two_stages(lambda k: lp.extract_subst(k, "part", "t*t"))
    knl = in_two_stages(lambda k: lp.reduction_arg_to_subst_rule(k, "i_outer", None, "part"))
    if space:
        knl = lp.tag_inames(knl, "i_outer_0:g.0")
    x = whole(14)
    assert run(knl, x=x)[0] == (x + 1) @ (x + 2)


def test_precompute_into_global_memory_gets_a_launch_of_its_own(run):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "f(p) := 2*x[p]\ny[i] = f(i) + f(n-1-i)")
    knl = lp.precompute(knl, "f", "i", temporary_address_space="global", precompute_inames="q")
    knl = spread(spread(knl, "i", 4), "q", 4)

    assert "f_barrier" in knl.default_entrypoint.id_to_insn
    x = whole(11)
    assert_array_equal(run(knl, x=x)[0], 2 * (x + x[::-1]))


def test_two_precomputes_share_a_loop_only_if_it_covers_both(run):
    def both(length):
        knl = lp.make_kernel(
            f"{{[i,j]: 0<=i<4 and 0<=j<{length}}}",
            "f(p) := 2*x[p]\ng(p) := 3*x[p]\ny[i] = f(i)\nz[j] = g(j)",
        )
        knl = lp.precompute(knl, "f", "i", precompute_inames="q")
        return lp.precompute(knl, "g", "j", precompute_inames="q")

    with pytest.raises(lp.LoopyError, match="do not run over all"):
        both(5)
    x = whole(4)
    y, z = run(both(3), x=x)
    assert_array_equal(y, 2 * x)
    assert_array_equal(z, 3 * x[:3])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda k: lp.add_prefetch(k, "aa", "k"), "did you mean 'a'"),
        (lambda k: lp.add_prefetch(k, "a", "kk"), "did you mean 'k'"),
        (lambda k: lp.add_prefetch(k, "c", "j"), "no statement reads 'c'"),
        (lambda k: lp.add_prefetch(k, "a[i]"), "takes 2 indices"),
        (lambda k: lp.add_prefetch(k, "a", "k", temporary_name="b"), "'b'"),
        (lambda k: lp.precompute(k, "a[i,k]", "k"), "add_prefetch"),
    ],
)
def test_bad_requests(step, message):
    with pytest.raises(lp.LoopyError, match=message):
        step(product())


def test_a_halo_adds_no_groups(run):
    knl = spread(lp.make_kernel("{[i]: 0<=i<16}", "y[i] = a[i] + a[i + 2]"), "i", 8)
    knl = lp.add_prefetch(knl, "a", "i_inner")
    assert knl.default_entrypoint.get_grid_size_upper_bounds_as_exprs() == ((2,), (8,))
    a = whole(18)
    assert_array_equal(run(knl, a=a)[0], a[:-2] + a[2:])


@pytest.mark.parametrize("row", ["p[i]", "(i*i) % 3", "p[0]"])
def test_a_stream_does_not_reuse_another_row(run_c, row):
    knl = lp.make_kernel(
        "{[i,j]: 0<=i<4 and 0<=j<3}",
        f"y[i] = p[i] + sum(j, x[{row}, i+j])",
        [lp.GlobalArg("x", shape=(3, 6)), ...],
    )
    knl = lp.add_prefetch(knl, "x", "j", stream_iname="i", default_tag=None)
    x, p = whole(3, 6), np.array([0, 1, 2, 0], np.int32)
    expected = [p[i] + x[eval(row, {"p": p, "i": i}), i : i + 3].sum() for i in range(4)]
    assert_array_equal(run_c(knl, x=x, p=p)[0], expected)


def fetched_into_t(text):
    knl = lp.make_kernel("{[i]: 0<=i<n}", text, seq_dependencies=True)
    return lp.add_prefetch(knl, "b", temporary_name="t")


@pytest.mark.parametrize(
    "text",
    [
        "for i\n<> t = a[i]\ny[i] = t + b[i]\nend",
        "for i\n<> t = a[i]\n<> u = b[i]\ny[i] = t + u\nend",
        "<> t = a[0]\nfor i\n<> u = t\ny[i] = u + b[i]\nend",
    ],
    ids=["by the user", "after the user", "in the next iteration"],
)
def test_a_fetch_does_not_overwrite_a_value_that_is_needed(text):
    with pytest.raises(lp.LoopyError, match="'t' cannot be used again"):
        fetched_into_t(text)


def test_a_fetch_may_overwrite_a_value_that_has_been_used(run_c):
    knl = fetched_into_t("for i\n<> t = a[i]\n<> u = t\ny[i] = u + b[i]\nend")
    assert_array_equal(run_c(knl, a=whole(5), b=10 * whole(5))[0], 11 * whole(5))
