"""Distributing and fusing loops, and fusing and batching whole kernels."""

import warnings

import numpy as np
import pytest
from helpers import inames_of

import polyloom as lp
from polyloom.diagnostic import RaceError, TransformError

X = np.arange(1.0, 11.0) ** 2


def producer_and_consumer(read):
    knl = lp.make_kernel(
        ["{[i]: 1<=i<9}", "{[j]: 1<=j<9}"],
        f"t[i] = 2*x[i] {{id=produce}}\ny[j] = t[{read}] {{id=consume}}",
        [lp.GlobalArg("t,x,y", np.float64, shape=(10,))],
    )
    return knl, {"x": X, "t": np.zeros(10), "y": np.zeros(10)}


def test_duplicating_a_loop_distributes_it(run_c):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "a[i] = 2*x[i] {id=first}\nb[i] = a[i] + 1 {id=second}")
    knl = lp.duplicate_inames(knl, "i", "id:second", tags={"i": "g.0"})
    assert knl.default_entrypoint.id_to_insn["second"].within_inames == {"i_0"}
    np.testing.assert_array_equal(run_c(knl, x=X, a=0 * X), [2 * X, 2 * X + 1])


def test_a_loop_is_not_distributed_across_a_value_that_each_iteration_overwrites():
    text = "<> {t} = 2*x[i] {{id=first}}\ny[i] = {t} {{id=second}}"

    def distributed(temporary):
        knl = lp.make_kernel("{[i]: 0<=i<10}", text.format(t=temporary))
        return lp.duplicate_inames(lp.add_dtypes(knl, {"x": X.dtype}), "i", "id:second")

    with pytest.raises(RaceError):
        lp.generate_code_v2(distributed("t"))
    np.testing.assert_array_equal(distributed("t[i]")(x=X)[1][0], 2 * X)


def test_duplicates_take_the_names_asked_for():
    knl = lp.make_kernel("{[i,j]: 0<=j<=i<n}", "a[i,j] = 1 {id=a}\nb[i,j] = 2 {id=b}")
    assert inames_of(lp.duplicate_inames(knl, "i,j", "id:b", "p,q")) == {"i", "j", "p", "q"}
    assert inames_of(lp.duplicate_inames(knl, "j", "id:b", suffix="_b")) == {"i", "j", "j_b"}
    with pytest.raises(TransformError, match="2 new names"):
        lp.duplicate_inames(knl, "i,j", "id:b", "p")


def test_a_duplicate_keeps_its_bounds_from_other_loops(run_c):
    knl = lp.make_kernel("{[i,j]: 0<=j<=i<n}", "a[i,j] = 1 {id=a}\nb[i,j] = 2 {id=b}")
    knl = lp.duplicate_inames(knl, "i", "id:b")
    a, b = run_c(knl, a=np.zeros((4, 4), np.int32), b=np.zeros((4, 4), np.int32))
    np.testing.assert_array_equal([a, b], [np.tri(4), 2 * np.tri(4)])


def test_entangled_loops_are_parted_by_a_suggested_duplication(run_c):
    knl = lp.make_kernel("{[i,j,k]: 0<=i,j,k<3}", "a[i,j] = i + j\nb[j,k] = j*k\nc[k,i] = k - i")
    assert not lp.has_schedulable_iname_nesting(knl)
    while options := list(lp.get_iname_duplication_options(knl)):
        knl = lp.duplicate_inames(knl, *options[0])
    assert lp.has_schedulable_iname_nesting(knl)
    row, column = np.indices((3, 3))
    np.testing.assert_array_equal(run_c(knl), [row + column, row * column, row - column])


def test_renaming_keeps_tags_and_needs_leave_to_fuse():
    knl = lp.tag_inames(producer_and_consumer("j")[0], "i:unr")
    renamed = lp.rename_iname(knl, "i", "k")
    assert inames_of(renamed) == {"k", "j"}
    assert renamed.default_entrypoint.inames["k"].tags == knl.default_entrypoint.inames["i"].tags
    with pytest.raises(TransformError, match="existing_ok=True"):
        lp.rename_iname(knl, "i", "j")


def test_loops_fuse_unless_the_consumer_would_overtake_the_producer(run_c):
    knl, arrays = producer_and_consumer("j-1")
    knl = lp.rename_iname(knl, "j", "i", existing_ok=True)
    assert inames_of(knl) == {"i"}
    np.testing.assert_array_equal(run_c(knl, **arrays)[1][2:9], 2 * X[1:8])

    knl, _ = producer_and_consumer("j+1")
    with pytest.raises(RaceError):
        lp.generate_code_v2(lp.rename_inames(knl, "i,j", "both"))


def test_loops_fuse_only_if_their_bounds_agree():
    knl = lp.make_kernel(["{[i]: 0<=i<n}", "{[j]: 0<=j<m}"], "a[i] = 1\nb[j] = 2")
    with pytest.raises(TransformError, match="bounds differ"):
        lp.rename_inames(knl, "i,j", "k")
    assert inames_of(lp.rename_inames(lp.assume(knl, "n = m"), "i,j", "k")) == {"k"}


@pytest.mark.parametrize(("read", "loops"), [("j", 1), ("j-1", 1), ("j+1", 2), ("9-j", 2)])
def test_the_suggested_fusions_keep_the_result(run_c, read, loops):
    knl, arrays = producer_and_consumer(read)
    batches = lp.get_kennedy_unweighted_fusion_candidates(knl, {"i", "j"})
    fused = lp.rename_inames_in_batch(knl, batches)
    assert len(inames_of(fused)) == loops

    t = np.r_[0, 2 * X[1:9], 0]
    np.testing.assert_array_equal(run_c(fused, **arrays)[1][1:9], t[eval(read, {"j": np.r_[1:9]})])


@pytest.mark.parametrize(("read", "batches"), [("a[k,i]", 1), ("a[k-1,i+1]", 2)])
def test_inner_loops_fuse_only_if_they_may_move_outside_their_own_outer_loops(read, batches):
    knl = lp.make_kernel(["{[k,i]: 1<=k,i<9}", "{[j]: 1<=j<9}"], f"a[k,i] = 2*{read}\nb[j] = j")
    assert len(lp.get_kennedy_unweighted_fusion_candidates(knl, {"i", "j"})) == batches


def test_a_loop_does_not_fuse_with_one_that_needs_its_sum(run_c):
    knl = lp.make_kernel(
        ["{[i]: 0<=i<n}", "{[j]: 0<=j<n}", "{[k]: 0<=k<n}"],
        "<> total = sum(i, x[i])\n<> top = max(j, x[j])\ny[k] = x[k]/total + top",
    )
    batches = lp.get_kennedy_unweighted_fusion_candidates(knl, {"i", "j", "k"})
    assert sorted(map(sorted, batches.values())) == [["i", "j"], ["k"]]
    (y,) = run_c(lp.rename_inames_in_batch(knl, batches), x=X)
    np.testing.assert_allclose(y, X / X.sum() + X.max())


def test_removing_an_unused_loop_keeps_what_it_implied_of_the_others(run_c):
    knl = lp.make_kernel("{[i,j]: 0<=i<j<6}", "a[i] = i")
    knl = lp.remove_unused_inames(knl)
    assert inames_of(knl) == {"i"}
    assert run_c(knl)[0].tolist() == [0, 1, 2, 3, 4]


def test_fused_kernels_share_arguments_and_loops_but_not_temporaries(run):
    first = lp.make_kernel("{[i]: 0<=i<n}", "<> t = 2*x[i]\ny[i] = t", name="double")
    second = lp.make_kernel("{[i]: 0<=i<n}", "<> t = y[i] + 1\nz[i] = t", name="shift")
    knl = lp.fuse_kernels([first, second], suffixes=["_a", "_b"], data_flow=[("y", 0, 1)])
    assert knl.default_entrypoint.name == "double_and_shift"
    assert set(knl.default_entrypoint.temporary_variables) == {"t_a", "t_b"}
    np.testing.assert_array_equal(run(knl, x=X), [2 * X, 2 * X + 1])


def test_kernels_are_not_fused_if_the_second_would_overtake_the_first():
    arguments = [lp.GlobalArg("x,y,z", np.float64, shape=(10,))]
    first = lp.make_kernel("{[i]: 0<=i<10}", "y[i] = 2*x[i]", arguments)

    def with_reversal(iname):
        second = lp.make_kernel(
            f"{{[{iname}]: 0<={iname}<10}}", f"z[{iname}] = y[9-{iname}]", arguments
        )
        return lp.fuse_kernels([first, second], data_flow=[("y", 0, 1)])

    with pytest.raises(RaceError):
        lp.generate_code_v2(with_reversal("i"))
    np.testing.assert_array_equal(with_reversal("j")(x=X)[1][1], 2 * X[::-1])


def test_fused_kernels_must_declare_shared_names_alike():
    first = lp.make_kernel("{[i]: 0<=i<10}", "y[i] = x[i]")
    with pytest.raises(TransformError, match="'i'"):
        lp.fuse_kernels([first, lp.make_kernel("{[i]: 0<=i<5}", "z[i] = 1")])
    with pytest.raises(TransformError, match="'x'"):
        lp.fuse_kernels([first, lp.make_kernel("{[i]: 0<=i<10}", "z[i] = x[i,0]")])
    with pytest.raises(TransformError, match="no data flows through 'x'"):
        lp.fuse_kernels(
            [first, lp.make_kernel("{[i]: 0<=i<10}", "z[i] = x[i]")], None, [("x", 0, 1)]
        )


@pytest.mark.parametrize("sequential", [False, True])
def test_a_batched_kernel_runs_once_per_batch(run, sequential):
    knl = lp.make_kernel("{[i,j]: 0<=i,j<n}", "<> t = sum(j, a[i,j]*x[j])\ny[i] = scale*t")
    knl = lp.to_batched(knl, "batches", "x,y,scale", sequential=sequential)
    if not sequential:
        knl = lp.tag_inames(knl, "ibatch:g.0")
    a, x, scale = np.arange(9.0).reshape(3, 3), np.arange(12.0).reshape(4, 3), X[:4]
    np.testing.assert_array_equal(run(knl, a=a, x=x, scale=scale)[0], scale[:, None] * (x @ a.T))


def test_a_size_cannot_vary_by_batch():
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = x[i]")
    with pytest.raises(TransformError, match="cannot batch 'n'"):
        lp.to_batched(knl, 3, "n,x,y")
    assert lp.to_batched(knl, 3, "x,y").default_entrypoint.arg_dict["y"].shape[0] == 3


@pytest.mark.parametrize("waiver", ["write_race(insn)", "write_race*"])
def test_a_waived_race_stays_with_its_own_statement(run_c, waiver):
    prefix = lp.make_kernel("{[i]: 1<=i<10}", "s[i] = s[i-1] + x[i]")
    overwrite = lp.make_kernel("{[j]: 0<=j<10}", "z[j // 2] = j // 2", silenced_warnings=waiver)
    fused = lp.tag_inames(lp.fuse_kernels([prefix, overwrite]), "j:g.0")
    s, z = run_c(fused, s=X.copy(), x=X)
    np.testing.assert_array_equal(s, X.cumsum())
    np.testing.assert_array_equal(z, np.arange(5))
    with pytest.raises(RaceError, match="loop 'i' cannot run"):
        run_c(lp.tag_inames(fused, "i:g.0"), s=X.copy(), x=X)


def test_batches_get_their_own_copy_of_a_temporary_that_groups_share(run_c):
    knl = lp.make_kernel("{[i,j]: 0<=i,j<5}", "<> t[i] = 2*x[i]\ny[j] = t[4 - j]")
    knl = lp.to_batched(lp.tag_inames(knl, "i:g.0, j:g.0"), 2, "x,y")
    x = X.reshape(2, 5)
    np.testing.assert_array_equal(run_c(lp.tag_inames(knl, "ibatch:g.1"), x=x)[0], 2 * x[:, ::-1])


def test_an_offset_counts_from_the_start_of_its_batch(run_c):
    knl = lp.make_kernel("{[i]: 0<=i<5}", "y[i] = x[i] + indexof(x[i])")
    x = X.reshape(2, 5)
    np.testing.assert_array_equal(run_c(lp.to_batched(knl, 2, "x,y"), x=x)[0], x + np.arange(5))


def test_entries_are_distinct_only_within_their_batch(run_c):
    def batched(varying):
        knl = lp.make_kernel("{[i]: 0<=i<5}", "y[p[i]] = x[i]", [lp.GlobalArg("y", shape=5), ...])
        knl = lp.to_batched(lp.assume_distinct(knl, "p"), 2, varying)
        return lp.tag_inames(knl, "ibatch:g.0, i:l.0")

    x, p = X.reshape(2, 5), np.array([range(5), range(4, -1, -1)], np.int32)
    with warnings.catch_warnings():
        warnings.simplefilter("error", lp.LoopyWarning)
        (y,) = run_c(batched("x,p,y"), x=x, p=p)
    np.testing.assert_array_equal(y, [x[0], x[1, ::-1]])
    with pytest.warns(lp.LoopyWarning, match="only the data can tell"):
        np.testing.assert_array_equal(run_c(batched("x,p"), x=x, p=p)[0], x[1, ::-1])
