"""Indices, counts and powers that outgrow 32 bits. Pages of zeros take no memory until written."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polyloom as lp

VECTOR = "{[i]: 0<=i<n}"
LAST_THREE = "{[i]: n-3<=i<n}"


@pytest.mark.parametrize("is_typed_early", [False, True])
def test_a_temporary_holds_a_flat_offset(run_c, is_typed_early):
    n = 50_000
    table = np.zeros((n, n), np.int8)
    table[-1, -1] = 7
    text = "for i\n<> at = i*n + i\ny[i] = x[[at]]\nend"
    knl = lp.make_kernel(VECTOR, text, [lp.GlobalArg("x", shape="n,n"), ...])
    if is_typed_early:
        knl = lp.add_and_infer_dtypes(knl, {"x": np.int8})
    assert_array_equal(run_c(knl, x=table)[0][-2:], [0, 7])


def test_a_declared_narrowing_stays_in_a_large_call(run_c):
    knl = lp.make_kernel(LAST_THREE, "for i\n<int32> low = x[0]\ny[n-1-i] = low\nend")
    assert_array_equal(run_c(knl, x=np.array([2**32 + 5]), n=2**31 + 9)[0], [5, 5, 5])


def test_a_counter_is_as_wide_as_its_loop(run_c):
    text = "<> count = 2147483647\nfor i\ncount = count + 1\nend\ny = count"
    knl = lp.make_kernel(LAST_THREE, text, seq_dependencies=True)
    assert run_c(knl, n=2**31 + 9)[0] == 2**31 + 2


def test_a_bound_that_multiplies_a_size(run):
    knl = lp.make_kernel("{[i]: 10000n <= i < 10000n + 3}", "y[i - 10000*n] = i")
    assert_array_equal(run(knl, n=10**6)[0], 10**10 + np.arange(3))
    assert run(knl, n=2)[0].dtype == np.int32


def test_a_size_is_fixed_past_32_bits(run_c):
    knl = lp.fix_parameters(lp.make_kernel(LAST_THREE, "y[n-1-i] = i"), n=2**33)
    assert_array_equal(run_c(knl)[0], 2**33 - np.arange(1, 4))
    declared = lp.make_kernel(LAST_THREE, "y[n-1-i] = i", [lp.ValueArg("n", np.int32), ...])
    with pytest.raises(lp.LoopyError, match="it is int32"):
        lp.fix_parameters(declared, n=2**33)


def test_powers_of_sizes_become_the_reals_of_python(run):
    formulas = ["2**-i", "10**(e*i)", "s**5", "1/(s + i)**3", "s*s*(s + i)", "(-1)**i", "s**2 - i"]
    text = [f"y[{k}, i] = 1.0*({formula})" for k, formula in enumerate(formulas)]
    (y,) = run(lp.make_kernel("{[i]: 0<=i<4}", text), s=10**7, e=-3)
    values = [{"i": i, "s": 10**7, "e": -3} for i in range(4)]
    assert_allclose(y, [[float(eval(each, v)) for v in values] for each in formulas], rtol=1e-14)


@pytest.mark.parametrize("tag", [None, "l.0"])
def test_a_sum_of_halves_goes_on_growing(run_c, tag):
    knl = lp.split_iname(lp.make_kernel(VECTOR, "y = sum(i, x[i])"), "i", 2, inner_tag=tag)
    (y,) = run_c(knl, x=np.ones(5000, np.float16))
    assert (y, y.dtype) == (5000, np.float16)


def test_many_temporaries_do_not_overflow_the_stack():
    count, length = 200, 8000
    text = [f"<> t{k}[i] = 1.0*i + {k}" for k in range(count)]
    text.append("y[j] = " + " + ".join(f"t{k}[{length - 1} - j]" for k in range(count)))
    knl = lp.make_kernel(f"{{[i,j]: 0<=i,j<{length}}}", text)
    compiler = lp.CCompiler(cflags=["-O0"])
    _, (y,) = knl.copy(target=lp.ExecutableCTarget(compiler))()
    assert y[-1] == sum(range(count))
