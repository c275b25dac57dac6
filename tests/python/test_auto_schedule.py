"""`auto_schedule` on the CPU: its values, its steps, and what it says when it takes none."""

import pickle
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from differential.cases import draw_case
from differential.judge import judge
from differential.steps import Step

import polyloom as lp

sys.path.append(str(Path(__file__).parents[2] / "bench"))
from auto_cpu_cases import CASES

# Optimizing the unrolled tiles would take most of the time.
QUICK = lp.ExecutableCTarget(compiler=lp.CCompiler(cflags=["-O0"]))
AVX2 = {"vector_bytes": 32, "threads": 4, "first_cache": 2**15, "second_cache": 2**19}
AVX512 = {"vector_bytes": 64, "threads": 32, "first_cache": 48 * 2**10, "second_cache": 2**21}


def typed(domains, statements, names, **options):
    knl = lp.make_kernel(
        domains, statements, target=lp.ExecutableCTarget(), seq_dependencies=True, **options
    )
    return lp.add_and_infer_dtypes(knl, {names: np.float64})


def product():
    return typed("{[i,j,k]: 0<=i,j,k<n}", "c[i,j] = sum(k, a[i,k]*b[k,j])", "a,b")


def code_of(knl):
    return lp.generate_code_v2(knl).device_code()


def pasted(steps, knl):
    names = {"lp": lp, "knl": knl}
    exec(steps, names)
    return names["knl"]


def assert_same_values(plain, scheduled, arrays, **sizes):
    results = []
    for knl in (plain, scheduled):
        results.append({name: array.copy() for name, array in arrays.items()})
        knl.copy(target=QUICK)(**results[-1], **sizes)
    for name in arrays:
        np.testing.assert_allclose(results[1][name], results[0][name], rtol=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_a_schedule_for_large_sizes_is_right_at_odd_and_tiny_ones(name):
    case = CASES[name]
    plain = case.kernel(case.inputs(dict.fromkeys(case.sizes, 1)))
    machine = AVX512 if len(name) % 2 else AVX2
    knl = lp.auto_schedule(plain, case.sizes, choices=machine)
    assert "dropped" not in lp.schedule_of(knl)
    run = knl.copy(target=QUICK).executor()
    for first in (1, 5, 19 if name == "contraction" else 71):
        sizes = {size: first + 2 * i for i, size in enumerate(case.sizes)}
        inputs = case.inputs(sizes)
        expected = case.reference(**inputs)
        out = np.zeros(expected.shape, expected.dtype)
        run(**inputs, **sizes, out=out)
        assert case.agrees(out, expected), sizes


def random_case(seed):
    """A machine so small that the tiniest loop is worth every step."""
    case, random = draw_case(seed), Random(seed)
    hints = {name: random.choice([3, 40, 3000]) for name in case.program.sizes}
    machine = {
        "thread_start": random.choice([1, 1, 1000]),
        "threads": random.choice([2, 3]),
        "vector_bytes": random.choice([16, 32]),
        **dict.fromkeys(["first_cache", "second_cache", "last_cache"], random.choice([64, 2**15])),
    }
    return replace(case, steps=(Step("auto_schedule", (hints,), {"choices": machine}),))


def test_random_kernels_compute_what_the_interpreter_does():
    for seed in range(40):
        case = random_case(seed)
        outcome = judge(case, ["c -O0"])
        assert outcome.kind == "right", f"seed {seed}\n{case}\n{outcome.detail}"
