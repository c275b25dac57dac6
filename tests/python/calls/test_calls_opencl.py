"""Calls with pyopencl's queues, arrays, events and allocators."""

import time

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.tools
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp

X = np.arange(40.0)


def spread(text):
    knl = lp.make_kernel("{[i]: 0<=i<n}", text)
    return lp.split_iname(knl, "i", 8, outer_tag="g.0", inner_tag="l.0")


@pytest.fixture(scope="module")
def double():
    return spread("y[i] = 2*x[i]")


def test_outputs_are_where_the_inputs_are(queue, double):
    event, (y,) = double(queue, x=X)
    assert isinstance(event, cl.Event)
    assert_array_equal(y, 2 * X, strict=True)

    x = cl_array.to_device(queue, X)
    event, (y,) = double(queue, x=x)
    assert event in y.events
    assert_array_equal(y.get(), 2 * X)

    assert_array_equal(double(queue, x=x, out_host=True)[1][0], 2 * X, strict=True)
    assert_array_equal(double(queue, x=X, out_host=False)[1][0].get(), 2 * X)


def test_the_queue_comes_from_the_executor_or_an_array(queue, double):
    assert isinstance(double.executor(queue)(x=X)[0], cl.Event)
    assert_array_equal(double(x=cl_array.to_device(queue, X))[1][0].get(), 2 * X)
    assert_array_equal(double.executor(queue.context)(queue, x=X)[1][0], 2 * X)


def test_the_allocator_supplies_outputs(queue, double):
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    _, (y,) = double(queue, x=cl_array.to_device(queue, X), allocator=pool)
    assert pool.active_blocks == 1
    assert_array_equal(y.get(), 2 * X)


def test_a_call_waits_for_events_without_blocking(queue, double):
    x = cl_array.to_device(queue, X)
    gate = cl.UserEvent(queue.context)
    event, (y,) = double(queue, x=x, wait_for=[gate])
    for _ in range(30):
        event, _ = double(queue, x=x, y=y)
    was_waiting = event.command_execution_status > cl.command_execution_status.RUNNING
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert was_waiting
    assert_array_equal(y.get(), 2 * X)


def test_a_call_on_another_queue_waits_for_its_arrays(queue, double):
    x = cl_array.to_device(queue, X)
    y, z = cl_array.zeros_like(x), cl_array.zeros_like(x)
    gate = cl.UserEvent(queue.context)
    double(queue, x=x, y=y, wait_for=[gate])
    other = cl.CommandQueue(queue.context)
    double(other, x=y, y=z)
    other.flush()
    time.sleep(0.05)
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert_array_equal(z.get(), 4 * X)


@pytest.mark.parametrize(("source", "target"), [(0, 0), (3, 0), (0, 3), (1, 21)])
def test_views_of_one_buffer(queue, double, source, target):
    memory = cl_array.to_device(queue, X)
    double(queue, x=memory[source : source + 17], y=memory[target : target + 17])
    expected = X.copy()
    expected[target : target + 17] = 2 * X[source : source + 17]
    assert_array_equal(memory.get(), expected)


def test_an_empty_array_still_gives_an_event(queue, double):
    event, (y,) = double(queue, x=cl_array.empty(queue, 0, np.float64))
    event.wait()
    assert y.shape == (0,)


def test_an_array_of_another_context_is_refused(queue, double):
    other = cl.CommandQueue(cl.Context(queue.context.devices))
    with pytest.raises(ValueError, match="'x' belongs to another OpenCL context"):
        double(queue, x=cl_array.to_device(other, X))


def test_the_c_target_refuses_a_device_array(queue, double):
    with pytest.raises(TypeError, match="target 'c'"):
        double.copy(target=lp.ExecutableCTarget())(x=cl_array.to_device(queue, X))


def test_too_large_a_group_is_refused_before_any_launch(queue):
    knl = lp.tag_inames(lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 1"), "i:l.0")
    y = np.zeros(queue.device.max_work_group_size + 1, np.int32)
    with pytest.raises(lp.LoopyError, match=f"needs {len(y)} lanes"):
        knl(queue, y=y)
    assert not y.any()


def test_the_parts_of_a_separate_axis_may_lie_in_one_buffer(queue):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = x[0,i] + 10*x[1,i]")
    knl = lp.tag_array_axes(knl, "x", "sep,c")
    rows = X.reshape(2, 20)
    _, (y,) = knl(queue, x=cl_array.to_device(queue, rows))
    assert_array_equal(y.get(), rows[0] + 10 * rows[1])


def test_private_arrays_too_large_for_a_stack(queue):
    knl = lp.make_kernel(
        "{[i,j,k]: 0<=i<n and 0<=j,k<20000}",
        "for i; <> t[j] = x[i] + j; y[i] = sum(k, t[19999 - k]); end",
    )
    knl = lp.split_iname(knl, "i", 128, outer_tag="g.0", inner_tag="l.0")
    assert_array_equal(knl(queue, x=X)[1][0], 20000 * X + sum(range(20000)))


def test_a_read_only_buffer_is_no_output(queue, double):
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    fixed = cl_array.Array(queue, X.shape, X.dtype, data=cl.Buffer(queue.context, flags, hostbuf=X))
    assert_array_equal(double(queue, x=fixed)[1][0].get(), 2 * X)
    with pytest.raises(lp.LoopyError, match="'y' is read-only"):
        double(queue, x=X, y=fixed)
