"""Kernels that call kernels."""

import numpy as np
import pytest

import polyloom as lp
from polyloom.diagnostic import LoopyError, LoopyIndexError

ROWS = "{[r]: 0<=r<4}"
MATRIX = np.arange(24.0).reshape(4, 6)


def function(name, text, *declared, domain="{[i]: 0<=i<n}", **settings):
    return lp.make_function(domain, text, [*declared, ...], name=name, **settings)


def program(text, *callees, domain=ROWS, shape=(4, 6), **settings):
    declared = [lp.GlobalArg("x,y", np.float64, shape=shape), ...]
    return lp.merge([lp.make_kernel(domain, text, declared, **settings), *callees])


def twice():
    return function("twice", "b[i] = 2*a[i]")


@pytest.fixture(params=["called", "inlined", "packed"])
def finish(request):
    def apply(unit, name):
        if request.param == "inlined":
            return lp.inline_callable_kernel(unit, name)
        return lp.pack_and_unpack_args_for_call(unit, name) if request.param == "packed" else unit

    return apply


def test_a_callee_works_on_rows_and_columns(run, finish):
    running = function("running", "b[i] = sum(j, a[j])", domain="{[i,j]: 0<=i<n and 0<=j<=i}")
    unit = program("y[:, c] = running(x[:, c], 4)", running, domain="{[c]: 0<=c<6}")
    unit = lp.tag_inames(unit, "c:g.0")
    np.testing.assert_array_equal(run(finish(unit, "running"), x=MATRIX)[0], MATRIX.cumsum(0))


@pytest.mark.parametrize("written", [":", "1:5", "1::2", "::-1", "4:0:-3", ":4:3", "2:2"])
def test_a_slice_has_pythons_elements(run_c, written):
    part = eval(f"np.s_[{written}]")
    count = len(range(6)[part])
    unit = program(f"y[r, 0:{count}] = twice(x[r, {written}], {count})", twice())
    expected = np.zeros((4, 6))
    expected[:, :count] = 2 * MATRIX[:, part]
    np.testing.assert_array_equal(run_c(unit, x=MATRIX, y=np.zeros((4, 6)))[0], expected)


def test_a_part_with_other_axes_is_read_in_c_order(run_c, finish):
    ramp = function("ramp", "b[i] = a[i] + 100*i")
    transpose = function("transpose", "b[j,i] = a[i,j]", domain="{[i,j]: 0<=i<2 and 0<=j<3}")
    unit = finish(program("y = ramp(x, 24)", ramp, domain=[]), "ramp")
    np.testing.assert_array_equal(run_c(unit, x=MATRIX)[0], 101 * MATRIX)
    unit = finish(program("y[r, :] = transpose(x[r, :])", transpose), "transpose")
    expected = MATRIX.reshape(4, 2, 3).transpose(0, 2, 1).reshape(4, 6)
    np.testing.assert_array_equal(run_c(unit, x=MATRIX)[0], expected)


def test_a_sweep_counts_from_its_lower_bound(run_c, finish):
    unit = program(
        "[k]: y[r, k] = twice([k]: x[r, k], 6 - r)", twice(), domain="{[r,k]: 0<=r<4 and r<=k<6}"
    )
    (y,) = run_c(finish(unit, "twice"), x=MATRIX, y=np.zeros((4, 6)))
    np.testing.assert_array_equal(y, np.triu(2 * MATRIX))


def test_a_scalar_is_taken_before_the_callee_changes_it(run_c, finish):
    divide = function("divide", "a[i] = a[i]/by")
    unit = program("x[r, :] = divide(x[r, :], x[r, 1], 6) {if=x[r, 2] > 5}", divide)
    expected = np.where(MATRIX[:, 2:3] > 5, MATRIX / MATRIX[:, 1:2], MATRIX)
    np.testing.assert_allclose(
        run_c(finish(unit, "divide"), x=MATRIX.copy(), y=MATRIX)[0], expected
    )


@pytest.mark.parametrize(
    ("target", "source", "index", "copies"),
    [
        ("r, 0:5", "r, 0:5", "4 - i", True),
        ("r, 1:6", "r, 0:5", "i", True),
        ("r, 0:5", "r, 0:5", "i", False),
        ("r + 1, 0:5", "r, 1:6", "4 - i", False),
    ],
)
def test_an_input_is_read_as_it_was_before_the_call(run_c, target, source, index, copies):
    callee = function("pick", f"b[i] = 2*a[{index}]", domain="{[i]: 0<=i<5}")
    unit = program(f"x[{target}] = pick(x[{source}])", callee, domain="{[r]: 0<=r<3}")
    expected = MATRIX.copy()
    for r in range(3):
        names = {"np": np, "r": r, "i": np.arange(5)}
        picked = expected[eval(f"np.s_[{source}]", names)][eval(index, names)]
        expected[eval(f"np.s_[{target}]", names)] = 2 * picked
    np.testing.assert_array_equal(run_c(unit, x=MATRIX.copy(), y=MATRIX)[0], expected)
    inlined = lp.inline_callable_kernel(unit, "pick").default_entrypoint
    assert bool(inlined.temporary_variables) == copies


def test_a_scalar_is_converted_to_the_declared_type(run_c):
    fill = function("fill", "b[i] = value", lp.ValueArg("value", np.int32))
    unit = program("y[r, :] = fill(scale, 6)", fill)
    np.testing.assert_array_equal(
        run_c(unit, x=MATRIX, scale=np.float64(2.75))[0], np.full((4, 6), 2)
    )


def test_calls_nest_repeat_and_keep_their_order(run):
    stats = function("stats", "<> total = sum(i, a[i])\nmean = total/n\npeak = max(i, a[i])")
    spread = function(
        "spread",
        "<> mean, <> peak = stats([i]: a[i], n)\nb[i] = (a[i] - mean)/peak",
    )
    text = "y[r, :] = spread(x[r, :], 6)\ny[r, 0:3] = twice(x[r, 3:], 3)\ny[r, 5] = y[r, 0]"
    unit = program(text, stats, spread, twice(), seq_dependencies=True)
    expected = (MATRIX - MATRIX.mean(1, keepdims=True)) / MATRIX.max(1, keepdims=True)
    expected[:, :3] = 2 * MATRIX[:, 3:]
    expected[:, 5] = expected[:, 0]
    np.testing.assert_allclose(run(unit, x=MATRIX, y=np.zeros((4, 6)))[0], expected)


def test_slices_may_follow_the_data(run):
    total = function("total", "b = sum(i, a[i])")
    knl = lp.make_kernel(
        "{[r]: 0<=r<m}",
        "for r\n<> first = starts[r]\n<> last = starts[r + 1]\ny[r] = total(x[first:last], last - first)\nend",
    )
    unit = lp.merge([lp.split_iname(knl, "r", 2, outer_tag="g.0", inner_tag="l.0"), total])
    (y,) = run(unit, starts=np.array([0, 2, 2, 6]), x=np.arange(6.0))
    np.testing.assert_array_equal(y, [1, 0, 14])


def test_inlined_loops_can_be_transformed(run):
    unit = lp.inline_callable_kernel(program("y[r, :] = twice(x[r, :], 6)", twice()), "twice")
    assert list(unit.callables_table) == ["loopy_kernel"]
    assert unit.default_entrypoint.all_inames() == {"r", "twic_i"}
    unit = lp.tag_inames(unit, "r:g.0, twic_i:l.0")
    np.testing.assert_array_equal(run(unit, x=MATRIX)[0], 2 * MATRIX)


def test_a_recurrence_in_a_callee_stays_sequential(run_c):
    scan = function("scan", "a[i + 1] = a[i] + a[i + 1]")
    text = "x[r, :] = scan(x[r, :], 5)"
    (x,) = run_c(lp.tag_inames(program(text, scan), "r:g.0"), x=MATRIX.copy(), y=MATRIX)
    np.testing.assert_array_equal(x, MATRIX.cumsum(1))
    with pytest.raises(LoopyError, match="cannot run in parallel"):
        lp.generate_code_v2(program(text, lp.tag_inames(scan, "i:l.0")))


def test_c_code_in_a_callee_sees_its_own_names(run_c):
    code = lp.CInstruction("i", "b[i] = a[i] + n;", read_variables="a,n", assignees="b[i]")
    shift = function(
        "shift", [code], lp.GlobalArg("a,b", np.float64, shape="n"), lp.ValueArg("n", np.int32)
    )
    unit = program("y = shift(x, 6)", shift, domain=[], shape=6)
    np.testing.assert_array_equal(run_c(unit, x=MATRIX[0])[0], MATRIX[0] + 6)


@pytest.mark.parametrize("index", ["i - 1", "i + 1"])
def test_a_callee_cannot_reach_the_elements_beside_its_part(run_c, index):
    def shifting(value):
        callee = function("shift", f"b[i] = {value}", lp.GlobalArg("a", shape=None))
        return program("y[r, 0:4] = shift(x[r, 1:5], 4)", callee)

    with pytest.raises(LoopyIndexError, match="outside the 4 elements"):
        lp.generate_code_v2(shifting(f"a[{index}]"))
    (y,) = run_c(shifting(f"a[{index}] if 0 <= {index} < n else 0"), x=MATRIX)
    np.testing.assert_array_equal(y[:, 1], MATRIX[:, 1 + eval(index, {"i": 1})])


def test_types_are_inferred_through_calls():
    unit = lp.merge([lp.make_kernel(ROWS, "[r]: y[r] = twice([r]: x[r], 4)"), twice()])
    typed = lp.add_and_infer_dtypes(unit, {"x": np.float32})
    assert typed.default_entrypoint.arg_dict["y"].dtype.numpy_dtype == np.float32


def test_a_part_must_be_large_enough():
    unit = program("y[r, :] = twice(x[r, :], count)", twice())
    with pytest.raises(LoopyIndexError, match="outside the 6 elements"):
        lp.generate_code_v2(unit)
    assert "count" in lp.generate_code_v2(lp.assume(unit, "count <= 6")).device_code()


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("y[r, :] = twice(x[r, :])", r"call it as b = twice\(a, n\)"),
        ("y[r, :] = twice(x[r, 0], 6)", "wants a part of an array"),
        ("y[r, 0] = 1 + twice(r, 6)", "whole right side"),
        ("y[r, :] = negate(x[r, :], 6)", "in place"),
        ("y[r, :] = narrow(x[r, :], 6)", "'x' is float64, but 'narrow' wants float32"),
        ("y[r, :] = thrice(x[r, :], 6)", "no other kernel 'thrice'"),
        ("y[r, :] = ping(6)", "calls itself"),
    ],
)
def test_a_wrong_call_is_refused(text, says):
    callees = [
        twice(),
        function("negate", "a[i] = -a[i]"),
        function("narrow", "b[i] = a[i]", lp.GlobalArg("a", np.float32, shape="n")),
        function("ping", "[i]: b[i] = pong(n)"),
        function("pong", "[i]: b[i] = ping(n)"),
    ]
    with pytest.raises(LoopyError, match=says):
        lp.generate_code_v2(program(text, *callees))


def test_renaming_lets_two_kernels_of_one_name_merge(run_c):
    other = function("twice", "b[i] = a[i] + a[i] + 1")
    unit = program("y[r, :] = twice(x[r, :], 6)", twice())
    with pytest.raises(LoopyError, match="two different kernels"):
        lp.merge([unit, other])
    unit = lp.merge([lp.rename_callable(unit, "twice", "double"), other])
    np.testing.assert_array_equal(run_c(unit, x=MATRIX)[0], 2 * MATRIX)


def test_a_callee_may_not_index_more_widely_than_its_caller(run_c):
    def merged(callee_type, caller_type):
        callee = lp.make_function(
            "{[i]: 0<=i<3}", "b[i] = i", name="count", index_dtype=callee_type
        )
        caller = lp.make_kernel("{[j]: 0<=j<3}", "[j]: y[j] = count()", index_dtype=caller_type)
        return lp.merge([caller, callee])

    assert run_c(merged(np.int32, np.int64))[0].tolist() == [0, 1, 2]
    with pytest.raises(LoopyError, match="same index_dtype"):
        lp.generate_code_v2(merged(np.int64, np.int32))


@pytest.mark.parametrize("order", ["C", "F"])
def test_flat_offsets_follow_the_layout_that_the_callee_declares(run_c, order):
    def build(**layout):
        declared = lp.GlobalArg("a", shape=(4, 6), **layout), lp.GlobalArg("b", shape=(4, 6))
        box = "{[i,j]: 0<=i<4 and 0<=j<6}"
        callee = function("f", "b[i,j] = a[[6*i + j]]", *declared, domain=box)
        return program("y[:,:] = f(x[:,:])", callee)

    (y,) = run_c(build(order=order), x=MATRIX)
    np.testing.assert_array_equal(y.ravel(), MATRIX.ravel(order))
    with pytest.raises(LoopyError, match="not dense"):
        run_c(build(strides=(12, 2)), x=MATRIX)


def test_an_offset_counts_from_the_start_of_the_callees_array(run_c):
    callee = function("f", "b[i] = a[i] + indexof(a[i])", domain="{[i]: 0<=i<6}")
    (y,) = run_c(program("y[r,:] = f(x[r,:])", callee), x=MATRIX)
    np.testing.assert_array_equal(y, MATRIX + np.arange(6))
