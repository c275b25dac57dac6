"""Kernels that need barriers or atomics, as a program to run under a race detector.

    oclgrind --data-races python synchronized.py opencl
    compute-sanitizer --tool racecheck python synchronized.py cuda

Examples may be named after the target. `barrier_left_out` runs only when named: it has a race, and
shows that the detector works.
"""

import sys

import numpy as np
from numpy.testing import assert_array_equal

import polyloom as lp


def numbers(*shape):
    return np.random.default_rng(3).integers(1, 9, shape).astype(np.float32)


def kernel(domains, text, *arguments, **options):
    return lp.make_kernel(domains, text, [*arguments, ...], **options)


def spread(knl, iname, width, axis=0):
    return lp.split_iname(knl, iname, width, outer_tag=f"g.{axis}", inner_tag=f"l.{axis}")


def reversal(waiver=""):
    text = f"""
        for row, i
            <> tile[i] = a[row,i] {{id=fill}}
        end
        out[row,j] = tile[63 - j] {{{waiver}}}
        """
    return lp.tag_inames(kernel("{[row,i,j]: 0<=row<3 and 0<=i,j<64}", text), "i:l.0,j:l.0")


def exchange_in_a_loop(run):
    a = numbers(3, 64)
    assert_array_equal(run(reversal("id=drain"), a=a)[0], a[:, ::-1])


def barrier_left_out(run):
    run(reversal("nosync=fill"), a=numbers(3, 64))


def tiled_product(run):
    knl = kernel("{[i,j,k]: 0<=i,j,k<n}", "c[i,j] = sum(k, a[i,k]*b[k,j])")
    knl = lp.split_iname(spread(spread(knl, "j", 8), "i", 8, axis=1), "k", 8)
    knl = lp.add_prefetch(knl, "a", "i_inner,k_inner", default_tag="l.auto")
    knl = lp.add_prefetch(knl, "b", "k_inner,j_inner", default_tag="l.auto")
    a = numbers(19, 19)
    assert_array_equal(run(knl, a=a, b=a + 1)[0], a @ (a + 1))


def stencil_with_halo(run):
    knl = kernel("{[i,j]: 0<=i,j<n}", "v[i,j] = u[i,j+1] + u[i+2,j+1] + u[i+1,j] + u[i+1,j+2]")
    knl = spread(spread(knl, "j", 16), "i", 4, axis=1)
    knl = lp.add_prefetch(knl, "u", "i_inner,j_inner", default_tag="l.auto")
    u = numbers(21, 21)
    assert_array_equal(run(knl, u=u)[0], u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def tree_for_each_row(run):
    knl = kernel("{[r,c]: 0<=r<m and 0<=c<n}", "out[r] = sum(c, a[r,c])")
    a = numbers(3, 150)
    assert_array_equal(run(lp.split_iname(knl, "c", 48, inner_tag="l.0"), a=a)[0], a.sum(axis=1))


def sum_over_groups(run):
    a = numbers(300)
    assert run(spread(kernel("{[i]: 0<=i<n}", "out[0] = sum(i, a[i])"), "i", 64), a=a)[0] == a.sum()


def scan_across_lanes(run):
    knl = kernel("{[i,j]: 0<=i<50 and 0<=j<=i}", "out[i] = sum(j, a[j])")
    knl = lp.add_dtypes(lp.tag_inames(knl, "i:l.0"), {"a": np.float32})
    a = numbers(50)
    assert_array_equal(run(lp.realize_reduction(knl, force_scan=True), a=a)[0], a.cumsum())


def time_steps(run):
    declared = lp.GlobalArg("u", np.float32, shape=(5, 72))
    knl = kernel("{[t,i]: 0<=t<4 and 1<=i<71}", "u[t+1,i] = u[t,i-1] + u[t,i+1]", declared)
    want = numbers(5, 72)
    for t in range(4):
        want[t + 1, 1:-1] = want[t, :-2] + want[t, 2:]
    for scheduled in [lp.tag_inames(knl, "i:l.0"), spread(knl, "i", 16)]:
        assert_array_equal(run(scheduled, u=numbers(5, 72))[0], want)


def rotation_in_place(run):
    text = "for i\n<> kept = a[i]\n... gbarrier\na[(i + 1) % 100] = kept\nend"
    knl = spread(kernel("{[i]: 0<=i<100}", text, seq_dependencies=True), "i", 32)
    assert_array_equal(run(knl, a=numbers(100))[0], np.roll(numbers(100), 1))


def histogram(run):
    knl = kernel("{[i]: 0<=i<n}", "bins[idx[i]] += weight[i]", lp.GlobalArg("bins", shape=(9,)))
    idx = numbers(200).astype(np.int32)
    for dtype in [np.int32, np.float32]:
        weight = np.arange(200, dtype=dtype)
        (bins,) = run(spread(knl, "i", 64), bins=np.zeros(9, dtype), idx=idx, weight=weight)
        assert_array_equal(bins, np.bincount(idx, weight))


def histogram_in_local_memory(run):
    text = """
        for part
            counts[b] = 0 {atomic=init}
            counts[idx[part,i]] += 1 {atomic}
            bins[c] += counts[c] {atomic}
        end
        """
    local = lp.AddressSpace.LOCAL
    knl = kernel(
        "{[part,i,b,c]: 0<=part<3 and 0<=i<64 and 0<=b,c<9}",
        text,
        lp.GlobalArg("bins", np.int32, shape=(9,), for_atomic=True),
        lp.TemporaryVariable("counts", np.int32, shape=(9,), address_space=local, for_atomic=True),
        seq_dependencies=True,
    )
    knl = lp.tag_inames(knl, "part:g.0,i:l.0,b:l.0,c:l.0")
    idx = numbers(3, 64).astype(np.int32)
    assert_array_equal(run(knl, bins=np.zeros(9, np.int32), idx=idx)[0], np.bincount(idx.ravel()))


EXAMPLES = [
    exchange_in_a_loop,
    tiled_product,
    stencil_with_halo,
    tree_for_each_row,
    sum_over_groups,
    scan_across_lanes,
    time_steps,
    rotation_in_place,
    histogram,
    histogram_in_local_memory,
]


def runner(target):
    if target == "cuda":
        return lambda knl, **arguments: knl.copy(target=lp.CudaTarget())(**arguments)[1]
    import pyopencl as cl

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    return lambda knl, **arguments: knl(queue, out_host=True, **arguments)[1]


if __name__ == "__main__":
    run = runner(sys.argv[1])
    known = {example.__name__: example for example in [*EXAMPLES, barrier_left_out]}
    for example in [known[name] for name in sys.argv[2:]] or EXAMPLES:
        example(run)
        print("ran", example.__name__, flush=True)
