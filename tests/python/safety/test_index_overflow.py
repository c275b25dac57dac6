"""Arithmetic on loop variables and sizes has Python's values, though indices have 32 bits."""

import numpy as np
import pytest

import polyloom as lp

N = 60_000
FORMULAS = [
    "(44100*i)//48000",
    "((50000*i)//3) % 7",
    "50000*i < 20000*n",
    "0.5*(50000*i)",
    "max(50000*i, 5) % 11",
    "(i + seed)//2",
    "x[(44100*i)//48000]",
    "x[(50000*i) % n]",
    "x[(7*i + 5*seed) % 13]",
    "x[min(50000*i, n - 1)]",
    "x[(65536*i) >> 16]",
    "x[clamp(50000*i, 0, n - 1)]",
    "x[abs(i - 3)*44100//48000]",
    "abs(i*i - 5)/2",
    "sign(i*i - 5)",
    "pow(i, 2)//7",
    "(i > 3)*i*i/7",
    "((i*i) ^ 5) % 7",
    "(i*i) % m[i]",
    "0.5*((i*i)//m[i])",
    "i*i > m[i]",
    "min(i*i, m[i])",
]


@pytest.mark.parametrize("inner_tag", ["l.0", "vec"])
def test_multiples_of_loop_variables_do_not_wrap(run, inner_tag):
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}",
        [f"y[{row}, i] = {formula}" for row, formula in enumerate(FORMULAS)],
        [lp.GlobalArg("x,m", shape="n"), lp.ValueArg("seed", np.int32), ...],
    )
    knl = lp.split_iname(knl, "i", 8, outer_tag="g.0", inner_tag=inner_tag)
    values = {"x": np.arange(N) + 0.5, "m": np.arange(N, dtype=np.int32) % 9 + 1, "seed": 2**31 - 5}
    (y,) = run(knl, **values)
    names = {
        "i": np.arange(N),
        "n": N,
        "min": np.minimum,
        "max": np.maximum,
        "clamp": np.clip,
        "sign": np.sign,
        **values,
    }
    for formula, row in zip(FORMULAS, y):
        np.testing.assert_array_equal(row, eval(formula, names), formula)


def test_ordinary_indices_keep_32_bits():
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}",
        "y[i] = x[(i + n - 1) % n] + x[(i + 1)//3]",
        [lp.GlobalArg("x", shape="n"), ...],
    )
    knl = lp.add_dtypes(lp.split_iname(knl, "i", 64, inner_tag="l.0"), {"x": np.float32})
    lines = lp.generate_code_v2(knl).device_code().splitlines()
    (store,) = (line for line in lines if "y[" in line)
    assert "long" not in store and "64(" not in store


@pytest.mark.parametrize("n", [1, 500_000_000, -500_000_000, 2**31 - 1])
def test_a_bound_may_be_a_multiple_of_a_large_size(run, n):
    knl = lp.make_kernel("{[i]: 0<=i<8 and i<5*n}", "y[i] = 1", [lp.GlobalArg("y", shape=8), ...])
    (y,) = run(knl, y=np.zeros(8), n=n)
    np.testing.assert_array_equal(y, np.arange(8) < 5 * n)


@pytest.mark.parametrize("first", ["5*n", "2500000000"])
def test_a_loop_variable_may_pass_32_bits(run, first):
    knl = lp.make_kernel(
        f"{{[i]: {first} <= i < {first} + 4}}",
        f"y[i - {first}] = i + 0*n",
        [lp.GlobalArg("y", np.float64, shape=4), lp.ValueArg("n", np.int32)],
    )
    (y,) = run(knl, n=500_000_000)
    np.testing.assert_array_equal(y, 2_500_000_000 + np.arange(4))


def test_a_bound_near_the_end_of_64_bits_is_refused(run_c):
    knl = lp.make_kernel(
        "{[i]: a <= i <= b}",
        "y[i - a] = i",
        [lp.GlobalArg("y", np.int64, shape=4), lp.ValueArg("a,b", np.int64)],
    )
    (y,) = run_c(knl, a=2**52 - 4, b=2**52 - 1)
    np.testing.assert_array_equal(y, 2**52 - 4 + np.arange(4))
    with pytest.raises(lp.diagnostic.LimitError, match="too large for a size or a loop bound"):
        run_c(knl, a=2**63 - 4, b=2**63 - 1)


def test_counts_keep_the_types_as_written():
    knl = lp.make_kernel("{[i]: 0<=i<n}", "<> j = 44100*i\ny[i] = (j + n)//48000")
    counts = lp.get_op_map(knl, subgroup_size=1)
    assert counts.filter_by(name=["mul"]).eval_and_sum({"n": 9}) == 9
    assert {op.dtype.numpy_dtype for op in counts.count_map} == {np.dtype(np.int32)}


@pytest.mark.parametrize("inner_tag", ["l.0", "vec", "ilp"])
@pytest.mark.parametrize("is_typed_early", [False, True])
def test_a_scalar_stands_for_its_formula(run, inner_tag, is_typed_early):
    text = """for i
        <> sample = 44100*i
        <> next = i + 1
        <> later = sample + 7
        y[0, i] = x[sample//48000]
        y[1, i] = x[(44100*next if i > 0 else 0)//48000]
        y[2, i] = later % 11
    end"""
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}",
        text,
        [lp.GlobalArg("x", np.float64, shape="n"), ...],
        seq_dependencies=True,
    )
    knl = lp.infer_unknown_types(knl) if is_typed_early else knl
    knl = lp.split_iname(knl, "i", 4, outer_tag="g.0", inner_tag=inner_tag)
    i = np.arange(N)
    expected = [44100 * i // 48000, 44100 * (i + 1) // 48000, (44100 * i + 7) % 11]
    np.testing.assert_array_equal(run(knl, x=1.0 * i)[0], expected)


def test_a_declared_scalar_and_a_cast_keep_the_low_bits(run_c):
    text = "for i\n<int32> h = 1103515245*i\ny[i] = h >> 16\nz[i] = int32(1103515245*i) >> 16\nend"
    expected = (1103515245 * np.arange(9, dtype=np.int32)) >> 16
    np.testing.assert_array_equal(run_c(lp.make_kernel("{[i]: 0<=i<9}", text)), [expected] * 2)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.uint64])
def test_conditions_and_subscripts_on_unsigned_sizes_are_exact(run, dtype):
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}",
        "if i < n - k\ny[i + k] = 1\nend\nz[i] = x[abs(n - k)] + (x[n - k] if n - k >= 0 else 0)",
        [lp.GlobalArg("x,y,z", np.float64, shape="n"), lp.ValueArg("n,k", dtype)],
    )
    for k in 3, 10:
        y, z = run(knl, x=np.arange(8.0), y=np.zeros(8), k=k)
        assert list(y) == [i >= k for i in range(8)]
        assert list(z) == [abs(8 - k) + max(8 - k, 0)] * 8


@pytest.mark.parametrize(
    ("dtype", "first"), [(np.int64, 5 * 10**9), (np.uint32, 2**32 - 11), (np.int32, 2**31 - 11)]
)
def test_loops_between_large_bounds_from_data(run, dtype, first):
    text = "for r\n<> a = starts[r]\n<> b = starts[r + 1]\ny[r] = sum(p, p)\nend"
    knl = lp.make_kernel(["{[r]: 0<=r<n}", "{[p]: a<=p<b}"], text)
    starts = np.array([first, first + 3, first + 10], dtype)
    for each in knl, lp.split_iname(knl, "p", 4):
        assert list(run(each, starts=starts)[0]) == [3 * first + 3, 7 * first + 42]


@pytest.mark.parametrize("tag", [None, "l.0", "vec"])
def test_a_precomputed_formula_does_not_wrap(run, tag):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "f(p) := p*p\ny[i] = 0.5*f(i)")
    knl = lp.split_iname(knl, "i", 4, outer_tag="g.0", inner_tag=tag)
    knl = lp.precompute(knl, "f", "i_inner", default_tag="l.0" if tag == "l.0" else None)
    np.testing.assert_array_equal(run(knl, n=N)[0], 0.5 * np.arange(N) ** 2)


def test_the_lowest_index_is_not_subtracted_in_a_short_type(run):
    knl = lp.make_kernel("{[i,j]: 0<=i<n and -100<=j<100}", "<> t[j] = j\ny[i] = t[d[i]]")
    d = np.array([-5, 0, 50, 99], np.int8)
    np.testing.assert_array_equal(run(knl, d=d)[0], d)


def test_a_scalar_of_python_integers_keeps_its_type(run_c):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "<> j = 2*s\ny[i] = b[i] - j")
    assert list(run_c(knl, b=np.zeros(1, np.uint32), s=100)[0]) == [-200]


def test_a_scalar_keeps_its_bits_for_later_iterations(run):
    text = "<> last = 0\nfor i\nif i % 3 == 0\nlast = 44100*i\nend\ny[i] = last//7\nend"
    knl = lp.make_kernel("{[i]: 0<=i<n}", text, seq_dependencies=True)
    np.testing.assert_array_equal(run(knl, n=N)[0], 44100 * (np.arange(N) // 3 * 3) // 7)


def test_a_huge_unsigned_argument_stays_huge(run):
    knl = lp.make_kernel("{[i]: 0<=i<4}", "y[i] = i + 1 < s\nz[i] = (s + uint64(i)) % 3 == 0")
    s = 2**64 - 9
    y, z = run(knl, s=np.uint64(s))
    assert (list(y), list(z)) == ([True] * 4, [(s + i) % 3 == 0 for i in range(4)])


def test_only_a_large_argument_costs_64_bits(run_opencl, capsys):
    knl = lp.make_kernel("{[i]: 0<=i<9}", "<> j = i + s\ny[i] = j % 7", options="write_code")
    knl = lp.split_iname(knl, "i", 4, inner_tag="l.0")
    for s in 5, 2**31 - 2:
        assert list(run_opencl(knl, s=s)[0]) == [(i + s) % 7 for i in range(9)]
        (store,) = (line for line in capsys.readouterr().out.splitlines() if "y[" in line)
        assert ("long" in store or "64" in store) == (s > 5)


def as_written(knl):
    return knl


def across_lanes(knl):
    return lp.split_iname(knl, "i", 32, inner_tag="l.0")


def in_two_stages(knl):
    knl = lp.split_reduction_outward(lp.split_iname(knl, "i", 64), "i_outer")
    knl = lp.reduction_arg_to_subst_rule(knl, "i_outer")
    return lp.precompute(knl, "red_i_outer_arg", "i_outer", temporary_address_space="global")


@pytest.mark.parametrize("schedule", [as_written, across_lanes, in_two_stages])
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("max(i, i*i)", (N - 1) ** 2),
        ("min(i, (i + n)*(i + n))", N * N),
        ("max(i, -(i + n)*n) // 7", -N * N // 7),
        ("max(i, i)*n", (N - 1) * N),
    ],
)
def test_the_extreme_of_a_formula_does_not_wrap(run, schedule, formula, expected):
    knl = lp.make_kernel("{[i]: 0<=i<n}", f"<> best = {formula}\ny = best")
    assert run(schedule(knl), n=N, y=np.zeros((), np.int64))[0] == expected


@pytest.mark.parametrize("tag", [None, "l.0"])
def test_the_place_of_the_least_formula(run, tag):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "least, place = argmin(i, (i - 55000)**2 + 3, i)")
    knl = lp.split_reduction_outward(lp.split_iname(knl, "i", 32, inner_tag=tag), "i_inner")
    least, place = run(knl, n=N)
    assert (least, place, place.dtype) == (3, 55000, np.int32)


def test_a_running_extreme_does_not_wrap(run):
    knl = lp.make_kernel("{[i,j]: 0<=j<=i<n}", "y[i] = max(j, 44100*j)")
    (y,) = run(lp.realize_reduction(lp.add_dtypes(knl, {"y": np.int64}), force_scan=True), n=N)
    np.testing.assert_array_equal(y, 44100 * np.arange(N))


def test_the_extreme_of_no_formula_is_an_end_of_its_type(run):
    knl = lp.make_kernel("{[i,j]: 0<=i,j<n}", "high = max(i, i*i)\nlow = min(j, j*j)")
    assert run(knl, n=0) == (-(2**31), 2**31 - 1)


def test_a_split_argmin_keeps_an_index_of_32_bits():
    knl = lp.make_kernel("{[i]: 0<=i<n}", "least, place = argmin(i, x[i], i)")
    knl = lp.split_reduction_outward(across_lanes(lp.add_dtypes(knl, {"x": "float32"})), "i_inner")
    temporaries = lp.realize_reduction(knl).default_entrypoint.temporary_variables.values()
    assert {str(each.dtype.numpy_dtype) for each in temporaries} == {"float32", "int32"}


@pytest.mark.parametrize(
    ("steps", "n"),
    [
        ("a = a + i", 70_000),
        ("a = a + 100000", N),
        ("a = 2*a", 40),
        ("a = a*(i + 1)", 15),
        ("a = max(a, i*i)", N),
        ("c = a + b; a = b; b = c", 50),
        ("b = a//7; a = 44100*i", N),
        ("b = 1 if a > 5 else 0; a = 44100*i", N),
        ("a = a + 1", N),
    ],
)
def test_a_recurrence_of_sizes_does_not_wrap(run, steps, n):
    state = {"a": 1, "b": 1}
    loop = compile(steps, "steps", "exec")
    for i in range(n):
        exec(loop, {"i": i}, state)
    text = f"<> a = 1\n<> b = 1\n<> c = 0\nfor i\n{steps}\nend\ny[0] = a\ny[1] = b"
    knl = lp.make_kernel("{[i]: 0<=i<n}", text, seq_dependencies=True)
    assert list(run(knl, n=n, y=np.zeros(2, np.int64))[0]) == [state["a"], state["b"]]


@pytest.mark.parametrize(("loops", "is_wide"), [("i", False), ("i,j", True)])
def test_only_a_counter_of_several_loops_costs_64_bits(loops, is_wide):
    text = f"<> count = 0\nfor {loops}\ncount = count + 1\nend\ny = 0.5*count"
    knl = lp.make_kernel(f"{{[{loops}]: 0<={loops}<n}}", text, seq_dependencies=True)
    source = lp.generate_code_v2(knl).device_code()
    assert ("long count" in source, "int count" in source) == (is_wide, not is_wide)


def test_a_sum_of_sizes_may_be_atomic(run):
    text = "<> total = 0\nfor i\ntotal = total + 10000000*i {atomic}\nend\ny = total"
    knl = lp.make_kernel("{[i]: 0<=i<64}", text, seq_dependencies=True)
    knl = lp.set_temporary_address_space(lp.tag_inames(knl, "i:l.0"), "total", "local")
    assert run(knl, y=np.zeros((), np.int64))[0] == 10**7 * 63 * 32


@pytest.mark.parametrize("packed", [False, True])
def test_shared_storage_does_not_wrap_a_formula(run, packed):
    text = (
        "for i\n<> t[j] = i*i + j\ny[i] = t[0] + t[2]\n<> u[k] = x[i] + k\nz[i] = u[0] + u[2]\nend"
    )
    knl = lp.make_kernel("{[i,j,k]: 0<=i<n and 0<=j,k<3}", text, seq_dependencies=True)
    knl = lp.alias_temporaries(lp.add_dtypes(knl, {"x": np.int32}), ["t", "u"])
    if packed:
        knl = lp.allocate_temporaries_for_base_storage(knl, aliased=False)
    i = np.arange(N)
    y, z = run(knl, x=i.astype(np.int32), y=np.zeros_like(i))
    np.testing.assert_array_equal([y, z], [2 * i * i + 2, 2 * i + 2])
