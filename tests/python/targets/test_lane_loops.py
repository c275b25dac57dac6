"""On a CPU, the lanes of a group are loops that a compiler may vectorize."""

import shutil

import numpy as np
import pytest

import polyloom as lp

rng = np.random.default_rng(0)


def choice_from_private_array():
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}",
        """
        t[0] = a[i]
        t[1] = b[i]
        t[2] = a[i] + b[i]
        y[i] = t[which[i]]
        """,
        [lp.TemporaryVariable("t", shape=(3,), address_space=lp.AddressSpace.PRIVATE), ...],
        seq_dependencies=True,
    )
    a, b = rng.random((2, 1000), np.float32)
    which = rng.integers(0, 3, 1000, np.int32)
    knl = lp.split_iname(knl, "i", 64, outer_tag="g.0", inner_tag="l.0")
    return knl, {"a": a, "b": b, "which": which}, np.choose(which, [a, b, a + b])


def test_each_lane_has_its_own_private_array(run):
    knl, arguments, expected = choice_from_private_array()
    assert np.array_equal(run(knl, **arguments)[0], expected)


@pytest.mark.skipif(shutil.which("clang") is None, reason="needs clang")
def test_clang_keeps_the_private_arrays_of_lanes_apart():
    knl, arguments, expected = choice_from_private_array()
    _, (y,) = knl.copy(target=lp.ExecutableCTarget("clang"))(**arguments)
    assert np.array_equal(y, expected)


def test_lane_reductions_between_stores_of_one_lane(run):
    knl = lp.make_kernel(
        "{[i,j,k,q,r]: 0<=i,k,q<n and 0<=j<2 and 0<=r<4}",
        """
        for i
          first[i] += a[i]
          second[i] += max(j, sum(k, a[i + j]))
          third[q] += a[i]*a[q]
          fourth[i] = sum(r, a[i + r])
        end
        """,
        seq_dependencies=True,
    )
    knl = lp.set_options(lp.tag_inames(knl, {"j": "l.0", "r": "l.0"}), return_dict=True)
    a = rng.integers(0, 9, 12).astype(float)
    out = run(knl, a=a, **{name: np.ones(9) for name in ("first", "second", "third")})
    assert np.array_equal(out["first"], 1 + a[:9])
    assert np.array_equal(out["second"], 1 + 9 * np.maximum(a[:9], a[1:10]))
    assert np.array_equal(out["third"], 1 + a[:9].sum() * a[:9])
    assert np.array_equal(out["fourth"], np.convolve(a, np.ones(4), "valid"))


def test_opencl_text_of_the_user_sees_its_work_item(run_opencl):
    def lane(kernel, name):
        return (lp.to_loopy_type(np.int32), "LANE") if name == "lane" else None

    knl = lp.make_kernel(
        "{[i]: 0<=i<32}",
        "y[i] = lane",
        preambles=[("lane", "#define LANE get_local_id(0)")],
        symbol_manglers=[lane],
    )
    knl = lp.split_iname(knl, "i", 8, outer_tag="g.0", inner_tag="l.0")
    assert np.array_equal(run_opencl(knl)[0], np.arange(32) % 8)


@pytest.mark.parametrize("name", ["barrier_height", "barrier", "work_group_id", "get_local_id"])
def test_a_variables_name_does_not_bring_back_work_items(run_opencl, queue, name, capsys):
    knl = lp.make_kernel("{[i]: 0<=i<32}", f"y[i] = 2*{name}[i]")
    knl = lp.split_iname(knl, "i", 8, outer_tag="g.0", inner_tag="l.0")
    x = np.arange(32.0)
    assert np.array_equal(run_opencl(lp.set_options(knl, write_code=True), **{name: x})[0], 2 * x)
    is_pocl = queue.device.platform.name == "Portable Computing Language"
    assert ("reqd_work_group_size(1, 1, 1)" in capsys.readouterr().out) == is_pocl


@pytest.mark.skipif(shutil.which("tcc") is None, reason="needs tcc")
def test_a_compiler_without_vector_types_is_refused():
    knl = lp.make_kernel("{[i]: 0<=i<32}", "y[i] = 2*x[i]", target=lp.ExecutableCTarget("tcc"))
    with pytest.raises(lp.LoopyError, match="need GCC or Clang"):
        lp.split_iname(knl, "i", 4, inner_tag="vec")(x=np.arange(32.0))


def test_a_statement_on_one_lane_beside_a_loop_of_unknown_length(run):
    knl = lp.make_kernel("{[i]: 1<=i<n}", "y[i - 1] = i\nz = n", assumptions="n <= 64")
    for n in 0, 1, 6:
        y, z = run(lp.tag_inames(knl, "i:l.0"), n=n)
        assert (list(y), z) == (list(range(1, n)), n)


def test_a_short_array_keeps_the_stores_of_a_last_slab(run):
    knl = lp.make_kernel("{[i,j]: 0<=i<3 and 0<=j<m}", "y[i] = sum(j, x[j])")
    knl = lp.split_iname(knl, "j", 4, inner_tag="ilp.seq", outer_tag="unr_hint", slabs=(0, 1))
    for m in range(1, 8):
        x = 2 ** np.arange(m, dtype=np.float32)
        assert list(run(knl, x=x)[0]) == [x.sum()] * 3


def test_a_scan_over_one_lane_more_than_two_vectors(run):
    knl = lp.make_kernel("{[i,j]: 0<=i<17 and 0<=j<=i}", "y[i] = sum(j, x[j]**2)")
    knl = lp.realize_reduction(lp.tag_inames(knl, "i:l.0"), force_scan=True)
    x = np.arange(17)
    assert np.array_equal(run(knl, x=x)[0], np.cumsum(x**2))


def test_a_load_stays_behind_a_strided_store(run):
    text = """for i
        for j
            t[k] = i
            x[i, j] = t[i] + 1
        end
        y[i] = x[i, i - 1]
    end"""
    knl = lp.make_kernel(
        "{[i,j,k]: 1<=i<m and 0<=j<m and 0<=k<8}",
        text,
        [
            lp.GlobalArg("x", np.float64, shape=(8, 8)),
            lp.TemporaryVariable("t", np.float64, shape=8),
            ...,
        ],
        seq_dependencies=True,
    )
    _, y = run(lp.split_iname(knl, "j", 2, inner_tag="g.0"), x=np.zeros((8, 8)), m=7)
    assert list(y[1:]) == [i + 1 for i in range(1, 7)]
