"""Random subscripts against NumPy. They find faults in the address arithmetic of a compiler too.

POLYLOOM_TEST_SUBSCRIPTS is the number of kernels.
"""

import os
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

import polyloom as lp

STATEMENTS_PER_KERNEL = 6
LOOPS = "ijk"


class RandomKernel:
    """Each statement copies between arrays of its own, which are just large enough.

    Formulas are both the kernel's and, over a grid of all iterations, NumPy's.
    """

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.sizes = {size: rng.randint(3, 9) for size in "nmp"}
        ends = [rng.choice([size, size, self.sizes[size]]) for size in self.sizes]
        starts = [rng.choice([0, 0, 0, 1, -2, -5]) for _ in LOOPS]
        bounds = [f"{a} <= {loop} < {b}" for a, loop, b in zip(starts, LOOPS, ends)]
        self.domain = f"{{[i,j,k]: {' and '.join(bounds)}}}"
        ranges = map(np.arange, starts, self.sizes.values())
        self.grid = dict(zip(LOOPS, np.meshgrid(*ranges, indexing="ij")))
        self.declarations = [lp.ValueArg(size, np.int32) for size in self.sizes]
        self.inputs, self.expected, self.free_axes = dict(self.sizes), {}, []
        self.statements = [self.statement(f"y{row}") for row in range(STATEMENTS_PER_KERNEL)]

    def values(self, formula):
        return np.broadcast_to(eval(formula, self.sizes | self.grid), self.grid["i"].shape)

    def linear(self):
        names = self.rng.sample([*LOOPS, *LOOPS, *self.sizes], self.rng.randint(1, 2))
        terms = [self.rng.choice(["", "", "-", "2*", "-2*", "3*", "-5*"]) + name for name in names]
        return " + ".join([*terms, str(self.rng.randint(-4, 4))])

    def subscript(self):
        forms = ["{0}", "{0}", "({0}) % {1}", "({0}) // {1}", "-(({0}) % {1})", "{1}*(({0}) // 2)"]
        terms = self.rng.choices(forms, k=self.rng.randint(1, 2))
        return " + ".join(form.format(self.linear(), self.rng.randint(2, 7)) for form in terms)

    def access(self, name, subscripts, runs, dtype):
        """Declares the array. Where the statement does not run, the element may lie outside."""
        subscripts = [f"{each} + {-self.values(each)[runs].min()}" for each in subscripts]
        places = tuple(self.values(each)[runs] for each in subscripts)
        shape = tuple(int(place.max()) + 1 for place in places)
        declared = [self.rng.choice([n, f"{name}_{axis}"]) for axis, n in enumerate(shape)]
        self.declarations.append(lp.GlobalArg(name, dtype, shape=tuple(declared), is_input=True))
        self.free_axes += [(name, axis) for axis, n in enumerate(declared) if isinstance(n, str)]
        data = np.random.default_rng(self.rng.getrandbits(32))
        self.inputs[name] = data.integers(-60, 60, shape).astype(dtype)
        return f"{name}[{', '.join(subscripts)}]", places

    def statement(self, output):
        rng = self.rng
        condition = f"{self.linear()} {rng.choice(['>=', '<', '!='])} 0"
        if rng.random() < 0.5 or not self.values(condition).any():
            condition = "True"
        runs = self.values(condition)
        reads, total = [], 0
        for name in (f"{output}_{letter}" for letter in "ab"[: rng.randint(1, 2)]):
            subscripts = [self.subscript() for _ in range(rng.randint(1, 2))]
            dtype = rng.choice([np.int8, np.int32, np.int64, np.float32])
            text, places = self.access(name, subscripts, runs, dtype)
            reads.append(text)
            total = total + self.inputs[name][places].astype(np.float64)
        # Without k, the statement accumulates over that loop.
        rank = rng.randint(2, 3)
        loops = rng.sample(LOOPS[:rank], rank)
        subscripts = [rng.choice(["", "", "-", "2*", "-3*", "n - "]) + loop for loop in loops]
        target, places = self.access(output, subscripts, runs, np.float64)
        self.expected[output] = self.inputs[output].copy()
        np.add.at(self.expected[output], places, total)
        return f"if {condition}\n{target} += {' + '.join(reads)} {{inames=i:j:k}}\nend"

    def build(self):
        rng = self.rng
        knl = lp.make_kernel(self.domain, "\n".join(self.statements), [*self.declarations, ...])
        first, second = rng.sample("ij", 2)
        if rng.random() < 0.5:
            knl = lp.tag_inames(knl, {first: "g.0"})
        else:
            lanes = rng.choice([2, 3, 4, 32])
            knl = lp.split_iname(knl, first, lanes, outer_tag="g.0", inner_tag="l.0")
        knl = lp.tag_inames(knl, {second: rng.choice([None, "g.1"])})
        if rng.random() < 0.3:
            knl = lp.split_iname(knl, "k", rng.randint(2, 3), inner_tag="unr")
        return lp.set_options(knl, return_dict=True)


@pytest.mark.parametrize("seed", range(int(os.environ.get("POLYLOOM_TEST_SUBSCRIPTS", "4"))))
def test_random_subscripts_reach_numpys_elements(run, seed):
    drawn = RandomKernel(seed)
    outputs = run(drawn.build(), **drawn.inputs)
    for (name, expected), statement in zip(drawn.expected.items(), drawn.statements):
        np.testing.assert_array_equal(outputs[name], expected, statement)


@pytest.mark.parametrize("seed", [0, 1, 249, 381])
def test_each_array_may_be_no_shorter(run_c, seed):
    drawn = RandomKernel(seed)
    call = drawn.build().copy(target=run_c.target).executor()
    call(**drawn.inputs)
    for name, axis in drawn.free_axes:
        shorter = np.delete(drawn.inputs[name], -1, axis).copy()
        with pytest.raises(lp.LoopyError, match=f"inside '{name}'"):
            call(**drawn.inputs | {name: shorter})


def draw_update(drawn, parallel):
    """Subscripts to write and to read, which often tell the parallel iterations apart."""
    rng, period = drawn.rng, drawn.rng.randint(2, 5)
    written = [
        drawn.subscript(),
        f"{period}*{parallel} + ({drawn.subscript()}) % {period + rng.randint(0, 1)}",
    ]
    read = [rng.choice([each, each, each, f"{each} + 1", drawn.subscript()]) for each in written]
    first = [min(drawn.values(each).min() for each in pair) for pair in zip(written, read)]
    return ([f"{each} + {-low}" for each, low in zip(side, first)] for side in (written, read))


def test_races_are_refused_and_nothing_else(run_c):
    """An enumeration finds the races. Barriers may part them, if the values stay the same."""
    outcomes = Counter()
    for seed in range(150):
        drawn = RandomKernel(seed)
        parallel = drawn.rng.choice("ij")
        written, read = draw_update(drawn, parallel)
        writes, reads = (
            list(zip(*(drawn.values(each).ravel() for each in side))) for side in (written, read)
        )
        touchers = defaultdict(set)
        for element, lane in zip(writes + reads, np.tile(drawn.grid[parallel].ravel(), 2)):
            touchers[element].add(lane)
        has_race = any(len(touchers[element]) > 1 for element in writes)

        x = np.random.default_rng(seed).random(np.max(writes + reads, axis=0) + 1)
        knl = lp.make_kernel(
            drawn.domain,
            f"x[{', '.join(written)}] = x[{', '.join(read)}]/2 + i + 10*j + 100*k",
            [lp.GlobalArg("x", x.dtype, shape=x.shape), *drawn.declarations[:3]],
        )
        knl = lp.tag_inames(lp.fix_parameters(knl, **drawn.sizes), {parallel: "g.0"})
        is_accepted = lp.verify(knl).is_accepted
        outcomes[has_race, is_accepted] += 1
        if has_race and is_accepted:
            (got,) = run_c(knl, x=x.copy())
            for to, source, term in zip(writes, reads, drawn.values("i + 10*j + 100*k").ravel()):
                x[to] = x[source] / 2 + term
            np.testing.assert_allclose(got, x, err_msg=str(seed))
    assert set(outcomes) == {(False, True), (True, False), (True, True)}
