"""Transformations of array layouts, arguments and temporaries."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp

A = np.arange(60, dtype=np.float32).reshape(6, 10)
X = A[1]


def doubling():
    knl = lp.make_kernel("{[i,j]: 0<=i<6 and 0<=j<10}", "y[i,j] = 2*a[i,j]")
    return lp.add_dtypes(knl, {"a": np.float32})


def two_stages(last="z[l] = t[9-l]", **options):
    return lp.make_kernel(
        "{[i,j,k,l]: 0<=i,j,k,l<10}",
        f"<> s[i] = 2*x[i]\ny[j] = s[9-j]\n<> t[k] = 3*x[k]\n{last}",
        [lp.GlobalArg("x", np.float32, shape=(10,)), ...],
        **options,
    )


def argument_names(knl):
    return [argument.name for argument in knl.default_entrypoint.args]


def test_axes_are_tagged_by_position_or_by_name(run):
    knl = lp.set_array_axis_names(lp.tag_array_axes(doubling(), "a", "f,f"), "y", "row,column")
    (y,) = run(lp.tag_array_axes(knl, "y", {"row": "N0", "column": "N1"}), a=np.asfortranarray(A))

    assert y.flags.f_contiguous
    assert_array_equal(y, 2 * A)


def test_split_axis_pads_its_last_block(run):
    knl = lp.split_array_axis(doubling(), "a", 1, 4)
    blocks = np.pad(A, ((0, 0), (0, 2))).reshape(6, 3, 4)
    assert_array_equal(run(knl, a=blocks)[0], 2 * A)


def test_split_in_fortran_order_puts_the_fast_axis_first(run):
    knl = lp.split_array_axis(doubling(), "a", 0, 3, order="F")
    assert_array_equal(run(knl, a=A.reshape(2, 3, 10).swapaxes(0, 1))[0], 2 * A)


def test_array_and_loop_are_split_together(run):
    knl = lp.split_array_dim(doubling(), [("a", 1), ("y", 1)], 2, split_kwargs={"inner_tag": "vec"})
    knl = lp.tag_array_axes(knl, "a,y", "c,c,vec")

    assert "y[i, j_outer, j_inner] = 2*a[i, j_outer, j_inner]" in str(knl)
    assert_array_equal(run(knl, a=A.reshape(6, 5, 2))[0].reshape(6, 10), 2 * A)


def test_split_of_a_temporary_that_starts_above_zero(run):
    knl = lp.make_kernel("{[i,j]: 3<=i,j<10}", "<> t[i] = x[i]\ny[j-3] = t[12-j]")
    assert_array_equal(run(lp.split_array_axis(knl, "t", 0, 4), x=X)[0], X[:2:-1])


def test_padded_rows(run):
    rows = np.zeros((6, 16), np.float32)
    rows[:, :10] = A
    assert_array_equal(run(lp.add_padding(doubling(), "a", 0, 8), a=rows[:, :10])[0], 2 * A)


def test_padding_multiple_bounds_the_waste():
    assert lp.find_padding_multiple(doubling(), "a", 0, 32) == 3  # 30 of 32
    assert lp.find_padding_multiple(doubling(), "a", 0, 32, allowed_waste=0) == 16


def test_local_rows_get_an_odd_length(run):
    knl = lp.make_kernel("{[i,j]: 0<=i<6 and 0<=j<10}", "y[j,i] = a[i,j]")
    knl = lp.add_prefetch(lp.tag_inames(knl, "i:l.0,j:l.1"), "a", "i,j")
    knl = lp.add_padding_to_avoid_bank_conflicts(knl)

    assert knl.default_entrypoint.temporary_variables["a_fetch"].shape[1] == 11
    assert_array_equal(run(knl, a=A)[0], A.T)


def test_image_argument():
    code = lp.generate_code_v2(lp.change_arg_to_image(doubling(), "a")).device_code()
    assert "image2d_t a" in code
    assert "read_imagef(a" in code


def test_temporaries_and_arguments_are_joined(run):
    knl = lp.concatenate_arrays(two_stages(), "s,t", "both")
    knl = lp.concatenate_arrays(knl, ["z", "y"])

    assert knl.default_entrypoint.temporary_variables["both"].shape == (20,)
    assert_array_equal(run(knl, x=X)[0], np.r_[3 * X[::-1], 2 * X[::-1]])


def test_temporaries_share_storage_unless_a_statement_needs_both(run):
    with pytest.raises(lp.LoopyError, match="uses both"):
        lp.alias_temporaries(two_stages("z[l] = t[l] + s[l]"), "s,t")
    knl = lp.allocate_temporaries_for_base_storage(lp.alias_temporaries(two_stages(), "s,t"))
    assert_array_equal(run(knl, x=X), [2 * X[::-1], 3 * X[::-1]])


def test_storage_is_shared_only_if_no_value_outlives_its_iteration(run):
    def aliased(index):
        body = f"<> s[i] = x[i]\ny[i] = s[{index}]\n<> t[i] = 2*x[i]\nz[i] = t[i]"
        knl = lp.make_kernel("{[i]: 0<=i<10}", f"for i\n{body}\nend")
        return lp.alias_temporaries(knl, "s,t")

    with pytest.raises(lp.LoopyError, match="'s' and 't' cannot share storage"):
        run(aliased("0"), x=X)
    assert_array_equal(run(aliased("i"), x=X), [X, 2 * X])


@pytest.mark.parametrize(("max_nbytes", "storages"), [(None, 1), (64, 2)])
def test_temporaries_side_by_side_in_one_storage(run, max_nbytes, storages):
    knl = two_stages("z[l] = t[l] + s[l]", seq_dependencies=True)
    knl = lp.set_temporary_address_space(knl, "s,t", "global")
    knl = lp.alias_temporaries(knl, "s,t", synchronize_for_exclusive_use=False)
    knl = lp.allocate_temporaries_for_base_storage(knl, aliased=False, max_nbytes=max_nbytes)

    temporaries = knl.default_entrypoint.temporary_variables.values()
    assert len({each.base_storage for each in temporaries}) == storages
    assert_array_equal(run(knl, x=X)[1], 5 * X)


def test_arguments_are_renamed_merged_and_reordered(run):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = a[i] + 2*b[i]\nz[i] = n", assumptions="n>=2")
    knl = lp.rename_argument(lp.rename_argument(knl, "n", "size"), "b", "a", existing_ok=True)
    knl = lp.set_argument_order(knl, "z,size,y,a")

    assert argument_names(knl) == ["z", "size", "y", "a"]
    assert_array_equal(run(knl, a=X), [np.full(10, 10), 3 * X])


def test_unused_arguments_go_but_sizes_stay(run):
    arguments = [lp.GlobalArg("x", shape="m"), lp.GlobalArg("spare", shape="p"), ...]
    knl = lp.make_kernel("{[i]: 0<=i<3}", "y[i] = x[i]", arguments, assumptions="m > p >= 2")
    knl = lp.remove_unused_arguments(knl)

    assert argument_names(knl) == ["x", "m", "y"]
    assert_array_equal(run(knl, x=X)[0], X[:3])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda k: lp.tag_array_axes(k, "a", "c"), "has 2 axes"),
        (lambda k: lp.tag_array_axes(k, "a", "vec,vec"), "one vector axis"),
        (lambda k: lp.set_array_axis_names(k, "a", "p,p"), "different names"),
        (lambda k: lp.split_array_axis(k, "a", 2, 4), "no axis 2"),
        (lambda k: lp.split_array_axis(k, "a", 0, 0), "at least 1"),
        (lambda k: lp.concatenate_arrays(k, "a,a"), "once"),
        (lambda k: lp.rename_argument(k, "a", "y"), "'y'"),
        (lambda k: lp.set_argument_order(k, "a"), "leaves out the argument 'y'"),
        (lambda k: lp.set_temporary_address_space(k, "a", "local"), "no temporary 'a'"),
    ],
)
def test_bad_requests(step, message):
    with pytest.raises(lp.LoopyError, match=message):
        step(doubling())


def test_a_joined_array_is_not_distinct_because_one_part_is(run_c):
    declared = [lp.GlobalArg("p,bins", np.int32, shape=8), lp.GlobalArg("y,counts", shape=8)]
    knl = lp.make_kernel("{[i]: 0<=i<8}", "y[p[i]] = i\ncounts[bins[i]] += 1", declared)
    knl = lp.concatenate_arrays(lp.assume_distinct(knl, "p"), ["p", "bins"], "both")
    both = np.array([*range(8), *[0] * 8], np.int32)
    with pytest.warns(lp.LoopyWarning, match="only the data can tell"):
        _, counts = run_c(lp.tag_inames(knl, "i:l.0"), both=both, counts=np.zeros(8))
    assert counts[0] == 8
