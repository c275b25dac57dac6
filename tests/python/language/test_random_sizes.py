"""Random formulas of a loop variable and arguments against Python's integers.

POLYLOOM_TEST_SIZES is the number of kernels.
"""

import os
import random

import numpy as np
import pytest

import polyloom as lp

FORMS = [
    *["({} + {})", "({} - {})", "({}*{})"] * 2,
    *["({}//7)", "({} % 1000003)", "({} >> 3)", "({} << 5)", "({}**2)", "(-{})", "(~{})"],
    *["({} ^ {})", "({} & {})", "({} | {})", "({}//(abs({}) + 1))", "({} % (abs({}) + 1))"],
    *["abs({})", "sign({})", "min({}, {})", "max({}, {})", "clamp({}, -9, 70000)"],
    *["({} if {} < {} else {})", "(({} > {})*{})"],
]
FUNCTIONS = {"sign": lambda a: (a > 0) - (a < 0), "clamp": lambda a, b, c: min(max(a, b), c)}
STARTS = [0, -3, 46_340, 65_535, 10**6, 4 * 10**8, 10**9 - 20, -(10**9) + 1]
LENGTH = 9


def random_formula(rng, names, depth, parts):
    """Adds the formula and those inside it to `parts`."""
    if depth == 0:
        return rng.choice([*names, "i", "i", rng.choice(["3", "44100", "1000000007"])])
    form = rng.choice(FORMS)
    operands = [random_formula(rng, names, rng.randrange(depth), parts) for _ in range(4)]
    parts.append(form.format(*operands))
    return parts[-1]


@pytest.mark.parametrize("seed", range(int(os.environ.get("POLYLOOM_TEST_SIZES", "6"))))
def test_formulas_of_sizes_have_pythons_values(run, seed):
    rng = random.Random(seed)
    arguments = {"a": rng.choice(STARTS), "k": rng.choice([5, -70_000, 2**31 - 1, -(2**31)])}
    points = [{**FUNCTIONS, **arguments, "i": arguments["a"] + at} for at in range(LENGTH)]
    names, statements = ["a", "k"], []
    while len(statements) < 24:
        parts = []
        formula = random_formula(rng, names, 3, parts)
        if any(abs(eval(part, point)) >= 2**62 for part in parts for point in points):
            continue
        name = f"t{len(statements) // 2}"
        for point in points:
            point[name] = eval(formula, point)
        statements += [f"<> {name} = {formula}", f"y[{name[1:]}, i - a] = {name}"]
        names = ["a", "k", name] if len(statements) % 8 == 2 else names
    knl = lp.make_kernel(
        "{[i]: a <= i < a + n}",
        ["for i", *statements, "end"],
        [lp.GlobalArg("y", np.int64, shape=(12, "n")), lp.ValueArg("a,k,n", np.int32)],
    )
    if tag := rng.choice([None, "l.0", "vec", "ilp"]):
        knl = lp.infer_unknown_types(knl) if rng.random() < 0.5 else knl
        knl = lp.split_iname(knl, "i", 4, inner_tag=tag)
    (y,) = run(knl, n=LENGTH, **arguments)
    for row, values in enumerate(y):
        assert list(values) == [point[f"t{row}"] for point in points], statements[2 * row]
