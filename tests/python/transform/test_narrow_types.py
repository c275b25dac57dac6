"""What a transformation substitutes or regroups is still computed in the type that it had."""

import numpy as np
import pytest
from helpers import kernel
from numpy.testing import assert_array_equal

import polyloom as lp

LINE = "{[i]: 0<=i<n}"
BYTES = np.array([1, 20, 200, 255], np.uint8)
WIDE = BYTES.astype(np.int64)
TABLE = np.arange(30_000.0)
LOOKUP = lp.GlobalArg("x", np.float64, shape=TABLE.shape)


@pytest.fixture(params=["typed", "untyped"])
def typed(request):
    """Types may be given before a transformation, or only by the call."""
    return lambda knl, **types: lp.add_dtypes(knl, types) if request.param == "typed" else knl


def test_a_fixed_parameter_keeps_its_type_in_a_subscript(run_c, typed):
    knl = kernel(LINE, "y[i] = x[r[i]*w + r[i]]", LOOKUP, lp.ValueArg("w", np.int32))
    knl = lp.fix_parameters(typed(knl, r=np.uint8), w=100)
    assert_array_equal(run_c(knl, x=TABLE, r=BYTES)[0], 101 * WIDE)


def test_a_fixed_parameter_of_64_bits_keeps_them(run_c):
    knl = kernel(LINE, "y[i] = x[(h[i]*p) % 11]", LOOKUP, lp.ValueArg("p", np.int64))
    h = 50_001 * np.arange(4)
    (y,) = run_c(lp.fix_parameters(knl, p=1_000_003), x=TABLE, h=h.astype(np.int32))
    assert_array_equal(y, h * 1_000_003 % 11)


def test_a_fixed_extent_is_an_index(run_c):
    knl = kernel(LINE, "y[i] = x[r[i]*w]", lp.GlobalArg("x", shape="300*w"))
    assert_array_equal(run_c(lp.fix_parameters(knl, w=100), x=TABLE, r=BYTES)[0], 100 * WIDE)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.int64, np.uint64])
def test_the_start_of_a_joined_array_is_added_in_full(run_c, typed, dtype):
    knl = kernel(LINE, "y[i] = a[r[i]] + b[r[i]]", lp.GlobalArg("a,b", np.float64, shape=256))
    knl = lp.concatenate_arrays(typed(knl, r=dtype), ["a", "b"], "c")
    assert_array_equal(run_c(knl, c=TABLE[:512], r=BYTES.astype(dtype))[0], 2 * WIDE + 256)


def test_a_split_axis_counts_from_its_lowest_index(run_c):
    knl = kernel("{[i,j]: 0<=i<n and -100<=j<100}", "<> t[j] = j\ny[i] = t[d[i]]")
    d = np.array([-100, 0, 50, 99], np.int8)
    assert_array_equal(run_c(lp.split_array_axis(knl, "t", 0, 8), d=d)[0], d)


def test_the_offset_of_an_element_does_not_wrap(run_c):
    knl = kernel(
        LINE, "y[i] = indexof(a[r[i], 1])", lp.GlobalArg("a", np.float64, shape=(300, 100))
    )
    assert_array_equal(run_c(knl, a=TABLE.reshape(300, 100), r=BYTES)[0], 100 * WIDE + 1)


@pytest.mark.parametrize(
    ("element", "shape", "passed", "expected"),
    [
        ("a[r[i]]", 256, "x[100:356]", WIDE + 100),
        ("a[r[i]]", 256, "x[0:512:2]", 2 * WIDE),
        ("a[r[i]]", 256, "x[255:-1:-1]", 255 - WIDE),
        ("a[r[i], 7]", (256, 100), "x[:]", 100 * WIDE + 7),
        ("a[200] + r[i]", 256, "[k]: x[k + r[3]]", 455 + WIDE),
        ("a[r[i]*w]", 30_000, "x[:]", 100 * WIDE),
        ("a[r[i]*m]", "300*m", "x[:]", 100 * WIDE),
    ],
)
def test_a_callee_finds_its_elements_by_narrow_indices(
    run_c, typed, element, shape, passed, expected
):
    declared = ["r", "n", lp.ValueArg("w", np.int32), "m", lp.GlobalArg("a", shape=shape), "b"]
    callee = lp.make_function(LINE, f"b[i] = {element}", declared, name="f")
    caller = kernel(
        "{[k]: 0<=k<256}",
        f"y[:] = f(r[:], 4, 100, 100, {passed})",
        LOOKUP,
        lp.GlobalArg("r,y", shape=4),
    )
    unit = lp.inline_callable_kernel(lp.merge([typed(caller, r=np.uint8), callee]), "f")
    assert_array_equal(run_c(unit, x=TABLE, r=BYTES)[0], expected)


@pytest.mark.parametrize(
    ("value", "use", "x", "expected"),
    [
        ("100", "t*x[i]", BYTES, 100 * WIDE),
        ("100 if i < 2 else 50", "t*x[i]", BYTES, [100, 100, 50, 50] * WIDE),
        ("0.25", "(x[i] + t) - x[i]", np.full(4, 2**25, np.float32), [0.25] * 4),
    ],
)
def test_a_rule_has_the_type_of_the_temporary_that_it_replaces(run_c, value, use, x, expected):
    knl = kernel(LINE, f"for i\n<> t = {value}\ny[i] = {use}\nend")
    assert_array_equal(run_c(lp.assignment_to_subst(knl, "t"), x=x)[0], expected)


@pytest.mark.parametrize(("index", "read"), [("p[j]", [1, 0, 3, 2]), ("3", [3] * 4)])
def test_a_rule_computes_with_its_index_as_with_an_iname(run_c, typed, index, read):
    knl = kernel("{[i,j]: 0<=i,j<4}", f"<> t[i] = r[i]*(i - 1)\ny[j] = t[{index}] + p[j]")
    knl = lp.assignment_to_subst(typed(knl, p=np.uint32, r=np.uint8), "t")
    p = np.array([1, 0, 3, 2], np.uint32)
    assert_array_equal(run_c(knl, r=BYTES, p=p)[0], (WIDE * (np.arange(4) - 1))[read] + p)


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("s[0] + a[i] + b[i]", 1200),
        ("s[0] + b[i] - a[i]", -400),
        ("s[0] - a[i] - b[i]", -1200),
        ("a[i] + s[0] + b[i]", 1200),
        ("a[i] + b[i] + s[0]", 4 * (300 % 256)),
    ],
)
@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_each_term_of_an_update_has_the_type_of_the_total(run_c, update, expected, dtype):
    declared = lp.GlobalArg("a,b", np.uint8, shape="n"), lp.GlobalArg("s", dtype, shape=1)
    knl = lp.update_to_reduction(kernel(LINE, f"s[0] = {update}", *declared), "i")
    a, b = np.full(4, 200, np.uint8), np.full(4, 100, np.uint8)
    assert run_c(knl, a=a, b=b, s=np.zeros(1, dtype))[0] == expected


@pytest.mark.parametrize(
    ("tidy", "index", "expected"),
    [
        (lp.simplify_indices, "r[i] + i//8 + 30", WIDE + 30),
        (lp.simplify_indices, "i + t + t", np.arange(4) + 2 * WIDE),
        (lp.fold_constants, "r[i]*i*2", 2 * np.arange(4) * WIDE),
        (lp.fold_constants, "r[i] + 300 - 100", WIDE + 200),
    ],
)
def test_tidying_a_subscript_keeps_what_widens_it(run_c, typed, tidy, index, expected):
    knl = kernel("{[i]: 0<=i<4}", f"<> t = r[i]\ny[i] = x[{index}]", LOOKUP)
    assert_array_equal(run_c(tidy(typed(knl, r=np.uint8)), x=TABLE, r=BYTES)[0], expected)


@pytest.mark.parametrize("term", ["w*a[i]*a[i]", "0.5*a[i]*a[i]", "-w*a[i]*a[i]", "w*a[i]*k*k"])
@pytest.mark.parametrize("declaration", ["<float64>", "<>"])
def test_a_factor_that_leaves_a_sum_leaves_its_type_behind(run_c, typed, term, declaration):
    text = f"{declaration} acc = 0\nacc = acc + {term}\ny = acc + 0*w*k {{inames=}}"
    knl = kernel(LINE, text, lp.ValueArg("k", np.int32), seq_dependencies=True)
    knl = lp.collect_common_factors_on_increment(typed(knl, a=np.int32, w=np.float64), "acc")
    expected = 4 * eval(term, {"w": 0.5, "a": [100_000], "i": 0, "k": 70_000})
    assert run_c(knl, a=np.full(4, 100_000, np.int32), w=np.float64(0.5), k=70_000)[0] == expected


def test_the_value_of_a_loop_with_one_iteration_has_the_type_of_an_iname(run_c):
    knl = kernel("{[i,j]: 0<=i<1 and 0<=j<4}", "y[j,i] = (r[j] + i)*r[j]")
    assert_array_equal(run_c(lp.join_inames(knl, ["j", "i"]), r=BYTES)[0][:, 0], WIDE**2)


@pytest.mark.parametrize(
    ("pattern", "twin", "parameter"),
    [("a[i]*b[i]*p", "p*b[i]", "p"), ("a[i]*b[i]*w", "b[i]*(a[i]*w)", "i")],
)
def test_factors_of_different_types_keep_their_grouping(run_c, typed, pattern, twin, parameter):
    knl = typed(kernel(LINE, "y[i] = w*a[i]*b[i]"), w=np.float64, a=np.uint8, b=np.uint8)
    with pytest.raises(lp.LoopyError, match="one type"):
        lp.extract_subst(knl, "f", pattern, parameter)

    knl = lp.extract_subst(knl, "f", twin, parameter)
    assert_array_equal(run_c(knl, w=0.5, a=BYTES, b=BYTES)[0], 0.5 * WIDE**2)


def test_only_terms_of_one_type_are_gathered(run_c):
    knl = kernel(LINE, "y[i] = x[i] + a[i] - b[i]", lp.GlobalArg("x", np.float64, shape="n"))
    with pytest.raises(lp.LoopyError, match="one type"):
        lp.extract_subst(lp.add_dtypes(knl, {"a,b": np.uint8}), "f", "x[i] + p", "p")

    knl = lp.extract_subst(lp.add_dtypes(knl, {"a,b": np.float64}), "f", "x[i] + p", "p")
    assert_array_equal(run_c(knl, x=np.zeros(4), a=1.0 * WIDE, b=3.0 * WIDE)[0], -2 * WIDE)


def test_a_leading_minus_in_an_update_negates_in_its_own_type(run_c):
    knl = kernel(LINE, "s[0] = -r[i] + s[0]")
    knl = lp.update_to_reduction(lp.add_dtypes(knl, {"s": np.float64, "r": np.uint8}), "i")
    assert run_c(knl, s=np.zeros(1), r=BYTES)[0] == (-BYTES).sum()


def test_a_collected_factor_wraps_as_the_total_did(run_c):
    knl = kernel(LINE, "<uint8> s = 0\ns = s + w*r[i]\ny[0] = s", seq_dependencies=True)
    knl = lp.add_dtypes(knl, {"w": np.int32, "r": np.uint8})
    (y,) = run_c(lp.collect_common_factors_on_increment(knl, "s"), r=BYTES, w=31)
    assert y == 31 * WIDE.sum() % 256
