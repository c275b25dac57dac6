"""The cheap proofs in front of the solver: each verdict is that of enumerating the iterations."""

import itertools

import numpy as np
import pytest

import polyloom as lp

CASES = 150


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def order_is_proved(knl):
    return all(each.order == "proved" for each in lp.verify(knl).accesses)


def random_subscript(rng):
    d, c = rng.integers(2, 7), rng.integers(1, 9)
    return pick(
        rng,
        f"(i % {d})*{c} + i//{d}",
        f"{c}*(i//{d}) + i % {d}",
        f"2*i + i % {d}",
        f"2*i + (i + 1) % 2 + {c}",
        f"{d}*i + {c}",
        f"{40 + c} - i",
        f"i//{d} + {c}",
        f"abs({d}*i - {c})",
        f"(i + {d} if i < {c} else 2*i - {d} + 9)",
        f"min(max(i - {c}, 0), {3 * d})",
    )


def random_test(rng):
    return pick(
        rng, "True", "True", "i != 0", f"i < {rng.integers(20)}", f"i != {rng.integers(20)}"
    )


def test_groups_are_accepted_just_if_no_two_iterations_meet():
    rng = np.random.default_rng(0)
    seen = set()
    for _ in range(CASES):
        count, test = rng.integers(3, 20), random_test(rng)
        written = random_subscript(rng)
        read = pick(rng, written, f"{written} + {rng.integers(1, 9)}", random_subscript(rng))
        running = [{"i": i} for i in range(count) if eval(test, {"i": i})]
        do_meet = any(
            eval(written, a) in (eval(written, b), eval(read, b))
            for a, b in itertools.permutations(running, 2)
            if a["i"] != b["i"]
        )
        knl = lp.make_kernel(
            f"{{[i]: 0<=i<{count}}}",
            f"x[{written}] = i*x[{read}] + i {{if={test}}}",
            [lp.GlobalArg("x", np.int32, 999)],
        )
        knl = lp.split_iname(knl, "i", pick(rng, 2, 3, 4), outer_tag="g.0", inner_tag="g.1")
        assert order_is_proved(knl) != do_meet, (count, test, written, read)
        seen.add(do_meet)
    assert seen == {False, True}


def test_subscripts_are_accepted_just_if_they_stay_inside():
    rng = np.random.default_rng(1)
    seen = set()
    for _ in range(CASES):
        low, count = rng.integers(-2, 2), rng.integers(5, 20)
        index = random_subscript(rng)
        test = pick(rng, "True", f"i != {low}", f"i != {count - 1}", f"i != {low} and i != 2")
        values = [eval(index, {"i": i}) for i in range(low, count) if eval(test, {"i": i})]
        shift, size = rng.integers(2) + min(values), max(values) - min(values) + rng.integers(2)
        is_inside = all(0 <= value - shift < size for value in values)
        knl = lp.make_kernel(
            f"{{[i]: {low}<=i<{count}}}",
            f"y[i + 2] = x[{index} - {shift}] {{if={test}}}",
            [lp.GlobalArg("x", np.int32, max(int(size), 1)), ...],
        )
        if size > 0:
            knl = pick(rng, knl, lp.split_iname(knl, "i", 4))
            assert lp.verify(knl).is_accepted == is_inside, (low, count, test, index, shift, size)
            seen.add(is_inside)
    assert seen == {False, True}


def test_calls_are_accepted_just_if_each_array_is_long_enough():
    rng = np.random.default_rng(2)
    seen = set()
    for _ in range(CASES // 3):
        first = random_subscript(rng)
        indices = [first, f"{first} + {rng.integers(3)}", pick(rng, first, random_subscript(rng))]
        shapes = [pick(rng, f"s{k}", f"s{k} + 2", "2*s0", "n + 9", "45") for k in range(3)]
        test = random_test(rng)
        knl = lp.make_kernel(
            "{[i]: 0<=i<n}",
            f"y[i] = {' + '.join(f'x{k}[{indices[k]}]' for k in range(3))} {{if={test}}}",
            [lp.GlobalArg(f"x{k}", np.int32, shapes[k]) for k in range(3)] + [...],
        )
        report = lp.verify(pick(rng, knl, lp.split_iname(knl, "i", 4)))
        conditions = [each.split("'")[1] for each in report.requirements if "condition" in each]
        if not report.is_accepted or len(conditions) < len(report.requirements):
            continue
        for _ in range(20):
            sizes = {name: int(rng.integers(50)) for name in ("s0", "s1", "s2")}
            sizes["n"] = int(rng.integers(16))
            is_inside = all(
                0 <= eval(index, {"i": i}) < eval(shape, dict(sizes))
                for index, shape in zip(indices, shapes)
                for i in range(sizes["n"])
                if eval(test, {"i": i})
            )
            assert all(eval(each, dict(sizes)) for each in conditions) == is_inside, (knl, sizes)
            seen.add(is_inside)
    assert seen == {False, True}


@pytest.mark.parametrize("shift", [-1, 0, 1])
@pytest.mark.parametrize(("first", "last"), [(0, -1), (0, 0), (1, 0), (-1, -1), (1, -1)])
def test_a_rotation_is_parallel_just_if_it_goes_round_once(shift, first, last):
    knl = lp.make_kernel(
        f"{{[i]: {first}<=i<=n+{last}}}",
        f"x[(i + {shift}) % n] = i",
        [lp.GlobalArg("x", np.int32, "n"), ...],
        assumptions="n >= 2",
    )
    places = [(i + shift) % 5 for i in range(first, 5 + last + 1)]
    knl = lp.split_iname(knl, "i", 4, outer_tag="g.0", inner_tag="l.0")
    assert order_is_proved(knl) == (len(set(places)) == len(places))


@pytest.mark.filterwarnings("ignore:.*will not run in parallel")
@pytest.mark.parametrize("longer", ["min(k, n % 4)", "min(k, n % 4 + 1)", "min(k, 1)", "0", "k"])
@pytest.mark.parametrize("length", ["n//4", "(n + 3)//4", "(n + 4)//4", "n//5"])
def test_chunks_are_proved_only_if_they_stay_apart_and_inside(length, longer):
    index = f"i + k*({length}) + {longer}"
    knl = lp.make_kernel(
        "{[k,i]: 0<=k<4 and 0<=i and 4*i + k < n}",
        f"x[{index}] = i + 99*k",
        [lp.GlobalArg("x", np.int32, "n"), ...],
    )
    places = {
        n: [eval(index, {"i": at // 4, "k": at % 4, "n": n}) for at in range(n)]
        for n in range(1, 50)
    }
    are_apart = all(len(set(each)) == n for n, each in places.items())
    are_inside = all(max(each) < n for n, each in places.items())
    report = lp.verify(lp.tag_inames(knl, "k:g.0"))
    assert (report.accesses[0].order == "proved") == are_apart
    assert (report.accesses[0].bounds == "proved") == are_inside


def values_read(place_written, place_read, steps):
    """For each read, the iteration that wrote its value, or None."""
    tile, values = {}, {}
    for is_write, t, k in steps:
        if is_write:
            tile[eval(place_written, {"t": t})] = t, k
        else:
            values[t, k] = tile.get(eval(place_read, {"t": t}))
    return values


@pytest.mark.parametrize("written", ["t", "3 - t", "(t + 1) % 4"])
@pytest.mark.parametrize("read", ["3 - t", "t//2", "0", "3", "(t + 3) % 4"])
def test_lanes_trade_in_step_only_if_a_plain_loop_would_read_too_early(written, read):
    knl = lp.make_kernel(
        "{[t,k]: 0<=t<4 and 0<=k<3}",
        f"for t\nfor k\n<> tile[{written}] = a[t,k]\nout[t,k] = tile[{read}]\nend\nend",
        seq_dependencies=True,
    )
    plain = [(w, t, k) for t in range(4) for k in range(3) for w in (True, False)]
    in_step = [(w, t, k) for k in range(3) for w in (True, False) for t in range(4)]
    before, after = (values_read(written, read, steps) for steps in (plain, in_step))
    is_legal = before == after or None in before.values()
    assert lp.verify(lp.tag_inames(knl, "t:l.0")).is_accepted == is_legal
