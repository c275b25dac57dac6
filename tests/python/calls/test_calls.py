"""Binding arguments: what a call accepts, what it refuses, and what it returns."""

import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import has_cuda_device, numbers
from numpy.testing import assert_array_equal

import polyloom as lp
from polyloom.diagnostic import ToolchainError

VECTOR = "{[i]: 0<=i<n}"
MATRIX = "{[i,j]: 0<=i<n and 0<=j<m}"


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.fixture(scope="module")
def scale():
    return lp.make_kernel(VECTOR, "y[i] = s*x[i]")


@pytest.fixture(scope="module")
def product():
    declared = [
        lp.GlobalArg("a", np.float64, shape=("n", "m")),
        lp.ValueArg("k", np.int16),
        ...,
    ]
    return lp.make_kernel(MATRIX, "y[i] = k*sum(j, a[i,j]*x[j])", declared, assumptions="m<=100")


def test_outputs_are_allocated_or_updated_in_place(scale):
    x, y = numbers(7), np.zeros(7)
    event, (made,) = scale(x=x, s=2.0)
    assert event is None
    assert_array_equal(made, 2 * x)
    assert scale(x=x, y=y, s=3.0)[1][0] is y
    assert_array_equal(y, 3 * x)


def test_return_dict_names_the_outputs():
    knl = lp.set_options(lp.make_kernel(VECTOR, "p[i] = i\nq[i] = -i"), return_dict=True)
    _, outputs = knl(n=3)
    assert {name: list(array) for name, array in outputs.items()} == {
        "p": [0, 1, 2],
        "q": [0, -1, -2],
    }


@pytest.mark.parametrize(
    ("dtype", "factor"),
    [
        (np.float32, 0.1),
        (np.float32, np.float64(0.1)),
        (np.int64, 2**40),
        (np.complex64, 2j),
        (np.uint64, 3),
        (np.float16, 0.1),
        (np.int32, 0.1),
    ],
)
def test_one_executor_follows_the_types_of_each_call(scale, dtype, factor):
    x = numbers(5, dtype=dtype)
    _, (y,) = scale(x=x, s=factor)
    assert_array_equal(y, factor * x, strict=True)


def test_a_python_number_takes_the_precision_of_each_use(run):
    knl = lp.make_kernel(VECTOR, "p[i] = s*x[i]\nq[i] = s*k[i]\nr[i] = -t*u[i]")
    x, k, u = numbers(4, dtype=np.float32), numbers(4, dtype=np.int32), numbers(4, dtype=np.uint32)
    p, q, r = run(knl, x=x, k=k, u=u, s=0.1, t=3)
    assert_array_equal(p, 0.1 * x, strict=True)
    assert_array_equal(q, 0.1 * k, strict=True)
    assert_array_equal(r, -3 * u.astype(np.int64))


def test_sizes_are_solved_from_shapes(run):
    x = numbers(13)
    (y,) = run(lp.make_kernel(VECTOR, "y[i] = x[2*i+2] - x[i]"), x=x)
    assert_array_equal(y, x[2::2] - x[:6])


BAD_CALLS = {
    "dtype": ({"a": numbers(3, 4, dtype=np.float32)}, TypeError, "'a'.*float32.*float64"),
    "extent": ({"x": numbers(5)}, ValueError, r"(?s)'x'.*\(5,\).*m = 4 \(from 'a'\)"),
    "rank": ({"a": numbers(12)}, ValueError, r"'a'.*\(12,\)"),
    "size": ({"n": 2}, ValueError, "(?s)'a'.*n = 2"),
    "fractional size": ({"n": 3.0}, TypeError, "'n' must be an integer"),
    "order": ({"a": numbers(4, 3).T}, ValueError, "strides.*'a'"),
    "step": ({"x": numbers(8)[::2]}, ValueError, "strides.*'x'"),
    "byte order": ({"x": numbers(4).astype(">f8")}, TypeError, "'x'.*big-endian"),
    "objects": ({"x": numbers(4).astype(object)}, lp.LoopyError, "object"),
    "list": ({"x": [1.0, 2.0, 3.0, 4.0]}, TypeError, "'x' must be an array, not list"),
    "number for array": ({"x": 1.0}, TypeError, "'x' must be an array"),
    "array for number": ({"k": numbers(2)}, TypeError, "'k' must be a number"),
    "fraction": ({"k": 1.5}, TypeError, "'k' must be int16"),
    "range": ({"k": 2**15}, ValueError, "k = 32768 does not fit"),
    "huge": ({"k": 2**70}, ValueError, "'k'.*64 bits"),
    "missing array": ({"x": None}, TypeError, "'x' is missing"),
    "missing value": ({"k": None}, TypeError, "'k' is missing"),
    "unknown": ({"xx": 1}, TypeError, "(?s)no argument 'xx'.*'x'"),
    "assumption": ({"a": numbers(3, 101), "x": numbers(101)}, ValueError, "(?s)assum.*m = 101"),
    "read-only": ({"y": read_only(np.zeros(3))}, ValueError, "'y' is read-only"),
}


@pytest.mark.parametrize("fault", BAD_CALLS)
def test_a_bad_call_gives_a_short_error_and_touches_nothing(product, fault):
    changes, kind, message = BAD_CALLS[fault]
    a, x, y = numbers(3, 4), numbers(4), np.full(3, -1.0)
    good = {"a": a, "x": x, "y": y, "k": 2}
    product(**good | {"y": np.zeros(3)})  # What this call has proved must not excuse the next.
    with pytest.raises(kind, match=message) as caught:
        product(**good | changes)
    assert isinstance(caught.value, lp.LoopyError)
    assert len(str(caught.value).splitlines()) <= 5
    assert_array_equal(y, -1)

    product(**good)
    assert_array_equal(y, 2 * a @ x)


def test_calls_with_the_same_layouts_follow_their_addresses(scale):
    memory = numbers(40)
    for source, target in (0, 20), (0, 0), (0, 1), (21, 0), (3, 1), (0, 20):
        x, y = memory[source : source + 10], memory[target : target + 10]
        expected = 2 * x
        scale(x=x, y=y, s=2.0)
        assert_array_equal(y, expected)


def test_calls_with_the_same_layouts_follow_their_numbers(run):
    knl = lp.make_kernel(
        "{[i]: 0<=i<3}", "y[i] = x[i + k] + step", [lp.GlobalArg("x", shape=5), ...]
    )
    x = np.arange(5)
    for k, step in (0, 1), (2, 1), (2, 7), (2, -7), (2, 2**40), (2, 0.5), (1, np.int8(3)):
        assert_array_equal(run(knl, x=x, k=k, step=step)[0], x[k : k + 3] + step)
    with pytest.raises(ValueError, match="k = 3"):
        run(knl, x=x, k=3, step=np.int8(3))


def test_a_call_keeps_neither_arguments_nor_outputs(scale):
    x = numbers(4)
    references = [weakref.ref(x), weakref.ref(scale(x=x, s=2.0)[1][0])]
    del x
    assert [reference() for reference in references] == [None, None]
    with pytest.raises(TypeError, match="'x' is missing"):
        scale(s=2.0)


def test_arrays_are_not_passed_by_position(scale):
    with pytest.raises(TypeError, match="by name"):
        scale(numbers(3))


def test_an_array_that_is_read_and_written_must_be_given():
    with pytest.raises(TypeError, match="'a' is missing"):
        lp.make_kernel(VECTOR, "a[i] = 2*a[i]", [lp.GlobalArg("a", np.int32, shape="n"), ...])(n=3)


def test_a_bound_that_depends_on_a_parameter_is_checked_at_the_call():
    knl = lp.make_kernel(VECTOR, "a[i] = 1", [lp.GlobalArg("a", np.int32, shape=(8,)), ...])
    memory = np.zeros(16, np.int32)
    with pytest.raises(ValueError, match="n = 9"):
        knl(a=memory[:8], n=9)
    assert not memory.any()
    knl(a=memory[:8], n=8)
    assert_array_equal(memory, [1] * 8 + [0] * 8)


def test_an_array_without_a_shape_must_hold_what_is_accessed(run):
    declared = [lp.GlobalArg("x,y", np.float64, shape=None), ...]
    knl = lp.make_kernel(VECTOR, "y[i] = x[2*i]", declared)
    x, y = numbers(3, 3), np.zeros(6)
    with pytest.raises(ValueError, match=r"(?s)keeps x\[2\*i\] inside 'x'.*n = 6"):
        run(knl, x=x, y=y, n=6)
    with pytest.raises(TypeError, match="(?s)'y' is missing.*no shape"):
        run(knl, x=x, n=5)
    assert not y.any()
    assert_array_equal(run(knl, x=x, y=y, n=5)[0], [*x.flat[::2], 0])


def test_empty_ranges_do_nothing(run):
    declared = [lp.GlobalArg("x,y", np.float64, shape="n"), ...]
    knl = lp.make_kernel("{[i]: 0<=i<n-3}", "y[i] = x[i+3]", declared)
    knl = lp.split_iname(knl, "i", 4, outer_tag="g.0", inner_tag="l.0")
    for n in 0, 2:
        (y,) = run(knl, x=numbers(n), y=np.full(n, -1.0))
        assert_array_equal(y, np.full(n, -1.0))


def test_automatic_strides_take_any_view(run):
    declared = [
        lp.GlobalArg("x,y", np.float64, shape="n,m", dim_tags="stride:auto,stride:auto"),
        ...,
    ]
    knl = lp.make_kernel(MATRIX, "y[i,j] = x[i,j] + j", declared)
    x, memory = numbers(8, 3).T[::-1, ::2], np.zeros((3, 8))
    expected = memory.copy()
    expected[:, 1::2] = x + np.arange(4)
    run(knl, x=x, y=memory[:, 1::2])
    assert_array_equal(memory, expected)


def test_outputs_are_allocated_in_the_declared_order(run):
    declared = [lp.GlobalArg("y", np.int32, shape="n,m", order="F"), ...]
    (y,) = run(lp.make_kernel(MATRIX, "y[i,j] = 10*i + j", declared), n=2, m=3)
    assert y.flags.f_contiguous
    assert_array_equal(y, [[0, 1, 2], [10, 11, 12]])


def test_separate_axes_come_as_a_sequence_or_one_array_and_return_as_parts(run):
    knl = lp.make_kernel("{[i,j]: 0<=i<n and 0<=j<2}", "y[i,j] = x[i,j] + j")
    knl = lp.tag_inames(lp.tag_array_axes(knl, "x,y", "c,sep"), "j:unr")
    x = np.asfortranarray(numbers(5, 2))
    for given in x, list(x.T):
        assert_array_equal(run(knl, x=given), (x + [0, 1]).T)
    with pytest.raises(ValueError, match="'x'.*must hold 2 arrays"):
        run(knl, x=numbers(5, 3))


def test_a_misaligned_array_gives_the_right_result(scale):
    x, y = (np.zeros(8 * 33 + 1, np.uint8)[1:].view(np.float64) for _ in range(2))
    x[:] = numbers(33)
    scale(x=x, y=y, s=2.0)
    assert_array_equal(y, 2 * numbers(33))


@pytest.mark.parametrize(("source", "target"), [(0, 0), (0, 1), (1, 0)])
def test_an_input_that_overlaps_an_output_is_read_as_it_was(scale, source, target):
    memory = numbers(41)
    expected = memory.copy()
    expected[target:][:40] = 2 * memory[source:][:40]
    scale(x=memory[source:][:40], y=memory[target:][:40], s=2.0)
    assert_array_equal(memory, expected)


def test_a_reversal_into_its_own_input(run):
    a = numbers(24)
    run(lp.make_kernel(VECTOR, "y[i] = x[n-1-i]"), x=a, y=a)
    assert_array_equal(a, numbers(24)[::-1])


def test_outputs_may_interleave_but_not_share_an_element():
    declared = [lp.GlobalArg("p,q", np.int32, shape="n", dim_tags="stride:auto"), ...]
    knl = lp.make_kernel(VECTOR, "p[i] = 1\nq[i] = 2", declared)
    memory = np.zeros(6, np.int32)
    with pytest.raises(ValueError, match="share memory"):
        knl(p=memory[:3], q=memory[2:5])
    with pytest.raises(ValueError, match="share memory"):
        knl(p=np.lib.stride_tricks.as_strided(memory, (3,), (0,)), q=memory[3:])
    assert not memory.any()
    knl(p=memory[::2], q=memory[1::2])
    assert_array_equal(memory, [1, 2, 1, 2, 1, 2])


def test_offsets_past_32_bits():
    # Pages of zeros that nothing touches take no memory.
    table = np.zeros((5, 560_000_000), np.int8)
    table[:, -1] = [1, 2, 3, 4, 5]
    declared = [lp.GlobalArg("table", np.int8, shape="n,m"), ...]
    knl = lp.make_kernel(VECTOR, "last[i] = table[i,m-1]", declared)
    for rows in table[:, -3:].copy(), table, table[:, -3:].copy():
        assert_array_equal(knl(table=rows)[1][0], [1, 2, 3, 4, 5])


def test_a_loop_variable_past_32_bits():
    x = np.zeros(2**31 + 10, np.int8)
    knl = lp.make_kernel(
        "{[i]: n-2<=i<n and i>=0}", "x[i] = 7", [lp.GlobalArg("x", shape="n"), ...]
    )
    knl(x=x)
    assert_array_equal(x[-4:], [0, 0, 7, 7])


def test_a_missing_compiler_is_named(scale):
    knl = scale.copy(target=lp.ExecutableCTarget(compiler="no such; compiler"))
    with pytest.raises(ToolchainError, match="'no such; compiler' was not found"):
        knl(x=numbers(3), s=1.0)


def test_a_compiler_error_is_short():
    knl = lp.make_kernel(VECTOR, "y[i] = i", preambles=[("broken", "not C;\n" * 50)])
    with pytest.raises(ToolchainError, match="could not compile kernel") as caught:
        knl(n=3)
    assert len(str(caught.value).splitlines()) < 10


def test_a_missing_cuda_driver_is_named(scale):
    if has_cuda_device():
        pytest.skip("there is a driver")
    with pytest.raises(ToolchainError, match="NVIDIA driver|CUDA could not start"):
        scale.copy(target=lp.CudaTarget())(x=numbers(3), s=1.0)


def test_threads_share_an_executor_from_its_first_call():
    executor = lp.make_kernel(VECTOR, "y[i] = x[i] + x[n-1-i]").executor()

    def work(size):
        x = numbers(size, dtype=[np.float32, np.int64][size % 2])
        return all(np.array_equal(executor(x=x)[1][0], x + x[::-1]) for _ in range(50))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(1, 17)))


def test_other_threads_run_during_a_call():
    knl = lp.make_kernel(
        "{[i,j]: 0<=i<n and 0<=j<1000}", "a[j] = sin(a[j]) + 1 {inames=i:j}", assumptions="n>0"
    )
    a = np.zeros(1000)
    knl(a=a, n=1)
    caller = threading.Thread(target=lambda: knl(a=a, n=40_000))
    ticks = 0
    caller.start()
    while caller.is_alive():
        ticks += 1
        time.sleep(0.001)
    assert ticks > 5


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_runs_a_parallel_kernel():
    knl = lp.split_iname(lp.make_kernel(VECTOR, "y[i] = 2*x[i]"), "i", 1024, outer_tag="g.0")
    x = numbers(1 << 20)
    knl(x=x)
    child = os.fork()
    if child == 0:
        signal.alarm(20)
        os._exit(0 if np.array_equal(knl(x=x)[1][0], 2 * x) else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(("chosen", "spins"), [({}, 1000), ({"OMP_WAIT_POLICY": "passive"}, 0)])
def test_idle_threads_spin_briefly_unless_the_user_chooses(chosen, spins):
    script = f"""
import os, polyloom as lp
knl = lp.make_kernel("{VECTOR}", "y[i] = i", target=lp.ExecutableCTarget("gcc"))
lp.tag_inames(knl, "i:g.0")(n=9)
os.system("echo inherited=$GOMP_SPINCOUNT.")
"""
    settings = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    settings |= {"OMP_DISPLAY_ENV": "verbose", **chosen}
    done = subprocess.run(
        [sys.executable, "-c", script], env=settings, capture_output=True, text=True, check=True
    )
    assert f"GOMP_SPINCOUNT = '{spins}'" in done.stderr
    assert done.stdout == "inherited=.\n"


def test_any_dlpack_array_is_used_in_place(scale):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__ = array.__dlpack__
            self.__dlpack_device__ = array.__dlpack_device__

    x, y = numbers(5), np.zeros(5)
    scale(x=Foreign(x), y=Foreign(y), s=2.0)
    assert_array_equal(y, 2 * x)


def test_a_constant_offset_counts_from_the_start_of_a_whole_array(run):
    knl = lp.make_kernel(VECTOR, "y[i] = -y[i]", [lp.GlobalArg("y", shape=6, offset=2), ...])
    assert_array_equal(run(knl, y=np.arange(6), n=3)[0], [0, 1, -2, -3, -4, 5])
    with pytest.raises(ValueError, match="inside 'y'"):
        run(knl, y=np.arange(6), n=5)
