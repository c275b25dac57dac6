"""Transformations that make, move and remove rules."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp

X = np.array([3.0, 1, 4, 1, 5, 9, 2, 6])


def rules(knl):
    return set(knl.default_entrypoint.substitutions)


def value(knl):
    return str(knl.default_entrypoint.instructions[-1].expression)


def test_extraction_matches_factors_in_any_order(run):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]**2 + x[i]**2*3*i + x[i]")
    knl = lp.extract_subst(lp.add_dtypes(knl, {"x": X.dtype}), "f", "c*x[i]**2", "c")

    assert value(knl) == "f(2) + f(3*i) + x[i]"
    assert_array_equal(run(knl, x=X)[0], (2 + 3 * np.arange(8)) * X**2 + X)


def test_extraction_leaves_targets_and_hidden_names_alone(run):
    knl = lp.make_kernel("{[i]: 0<=i<8}", "g(i) := w[i]\nx[i] = x[i] + w[i] * g(7-i)")
    knl = lp.extract_subst(lp.extract_subst(knl, "old", "x[p]", "p"), "here", "w[i]")

    assert value(knl).startswith("old(i) + here*g(")
    assert_array_equal(run(knl, x=X.copy(), w=X + 1)[0], X + (X + 1) * (X + 1)[::-1])


def test_wildcard_must_match_one_thing():
    def extracted(row):
        knl = lp.make_kernel("{[i]: 0<=i<4}", f"y[i] = a[2,i] + a[{row},i+1]")
        return lp.extract_subst(knl, "f", "a[*, p]", "p")

    assert value(extracted(2)) == "f(i) + f(i + 1)"
    with pytest.raises(lp.LoopyError, match="same everywhere"):
        extracted(3)


def test_extraction_without_a_match_is_refused():
    with pytest.raises(lp.LoopyError, match="no expression has the form"):
        lp.extract_subst(lp.make_kernel("{[i]: 0<=i<4}", "y[i] = x[i]"), "f", "x[p]")


def test_expansion_of_one_use(run):
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}", "f(p) := x[p] + 1\ng(p) := 2*f(p)\ny[i] = g$one(i) * g(n-1-i)"
    )
    partly = lp.expand_subst(knl, "... > tag:one")

    assert value(partly).count("g(") == 1
    assert rules(lp.expand_subst(knl)) == set()
    assert_array_equal(run(partly, x=X)[0], 4 * (X + 1) * (X + 1)[::-1])


def test_rules_are_found_by_glob():
    knl = lp.make_kernel("{[i]: 0<=i<4}", "up := 1\nupper := 2\ny[i] = up + upper")

    assert [rule.name for rule in lp.find_rules_matching(knl, "up*")] == ["up", "upper"]
    assert lp.find_one_rule_matching(knl, "*r").name == "upper"
    with pytest.raises(lp.LoopyError, match="matches 2 rules"):
        lp.find_one_rule_matching(knl, "up*")


def test_array_temporary_becomes_a_rule(run):
    knl = lp.make_kernel(
        "{[i,j]: 0<=j<8 and 0<=i<7}", "<> t[j+1] = x[j]**2\ny[i] = t[i+2] - t[i+1]"
    )
    knl = lp.assignment_to_subst(knl, "t")

    assert rules(knl) == {"t_subst"}
    assert not knl.default_entrypoint.temporary_variables
    assert_array_equal(run(knl, x=X)[0], np.diff(X**2))


def test_each_read_gets_the_assignment_before_it_and_its_type(run):
    knl = lp.make_kernel(
        "{[i]: 0<=i<n}",
        "for i\n<int32> t = x[i]/2\ny[i] = 1.0*t\nt = x[i]/3\nz[i] = 1.0*t\nend",
        seq_dependencies=True,
    )
    knl = lp.assignment_to_subst(knl, "t")

    assert len(knl.default_entrypoint.instructions) == 2
    assert_array_equal(run(knl, x=X), [X // 2, X // 3])


def test_update_becomes_a_rule_unless_a_loop_repeats_it(run):
    def inlined(update):
        text = f"for i\n<> t = x[i]\n{update}\ny[i] = t\nend"
        knl = lp.make_kernel("{[i,k]: 0<=i<8 and 0<=k<2}", text, seq_dependencies=True)
        return lp.assignment_to_subst(knl, "t")

    with pytest.raises(lp.LoopyError, match="cannot be computed where it is read"):
        inlined("t = 3*t + k")
    knl = inlined("t = 3*t + 1")
    assert len(knl.default_entrypoint.instructions) == 1
    assert_array_equal(run(knl, x=X)[0], 3 * X + 1)


def test_assignment_stays_for_the_reads_left_out(run):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "for i\n<> t = 2*x[i]\ny[i] = t\nz[i] = t + 1\nend")
    knl = lp.assignment_to_subst(knl, "t", extra_arguments="i", within="writes:z")

    assert value(knl) == "t_subst(i) + 1"
    assert_array_equal(run(knl, x=X), [2 * X, 2 * X + 1])


def test_input_may_change_only_after_the_read(run):
    def inlined(*lines):
        text = "\n".join(["for i", "<> t = 2*x[i]", *lines, "end"])
        knl = lp.make_kernel("{[i]: 0<=i<8}", text, seq_dependencies=True)
        return lp.assignment_to_subst(knl, "t")

    with pytest.raises(lp.LoopyError, match="may write 'x' between"):
        inlined("x[i] = 0", "y[i] = t")
    assert_array_equal(run(inlined("y[i] = t", "x[i] = 0"), x=X.copy())[1], 2 * X)


def test_scalar_input_of_another_iteration_is_refused():
    text = "for i\n<> s = x[i]\n<> t[i] = 2*s\nif i > 0\ny[i] = t[i-1]\nend\nend"
    knl = lp.make_kernel("{[i]: 0<=i<8}", text, seq_dependencies=True)
    with pytest.raises(lp.LoopyError, match="may write 's' between"):
        lp.assignment_to_subst(knl, "t")


def test_sum_does_not_move_away_from_the_fetch_of_its_terms():
    knl = lp.make_kernel("{[i,j]: 0<=i,j<8}", "<> t = sum(j, x[j])\ny[i] = t")
    knl = lp.add_prefetch(lp.split_iname(knl, "j", 4), "x", "j_inner")
    with pytest.raises(lp.LoopyError, match="may write 'x_fetch' between"):
        lp.assignment_to_subst(knl, "t")


def test_elements_from_the_caller_are_not_replaced(run):
    def inlined(first):
        knl = lp.make_kernel(f"{{[i,j]: {first}<=j<8 and 0<=i<8}}", "w[j] = 2*x[j]\ny[i] = w[i]")
        return lp.assignment_to_subst(knl, "w")

    with pytest.raises(lp.LoopyError, match="may not assign to this element"):
        inlined(1)
    assert_array_equal(run(inlined(0), x=X), [2 * X])


def test_operand_of_a_reduction_becomes_a_rule(run):
    knl = lp.make_kernel("{[j]: 0<=j<8}", "y = sum(j, x[j]**2)")
    knl = lp.precompute(lp.reduction_arg_to_subst_rule(knl, "j"), "red_j_arg", "j")

    assert knl.default_entrypoint.temporary_variables["red_j_arg_0"].shape == (8,)
    assert run(knl, x=X)[0] == X @ X
