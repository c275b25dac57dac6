"""Temporaries in one storage are held to the order of each other's accesses."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import polyloom as lp
from polyloom.diagnostic import RaceError

A = np.arange(1.0, 9) ** 2


def in_storage(names):
    return [lp.TemporaryVariable(name, np.float64, shape=8, base_storage="pool") for name in names]


@pytest.mark.parametrize("side_by_side", [False, True])
def test_fusion_does_not_let_one_overwrite_another(run_c, side_by_side):
    def build(index):
        text = f"p[i] = a[i]\nx[j] = p[{index}]\nq[k] = 3*a[k]\ny[r] = q[r]"
        domain = "{[i,j,k,r]: 0<=i,j,k,r<8}"
        knl = lp.make_kernel(domain, text, [*in_storage("pq"), ...], seq_dependencies=True)
        if side_by_side:
            knl = lp.allocate_temporaries_for_base_storage(knl, aliased=False)
        return lp.rename_iname(knl, "k", "j", existing_ok=True)

    assert_array_equal(run_c(build("j"), a=A), [A, 3 * A])
    if side_by_side:
        assert_array_equal(run_c(build("7 - j"), a=A), [A[::-1], 3 * A])
    else:
        with pytest.raises(RaceError, match="break a dependence"):
            run_c(build("7 - j"), a=A)


def test_distribution_does_not_let_one_overwrite_another(run_c):
    def build(loops):
        text = "for i\np[i] = a[i] {id=p}\nx[i] = p[i] {id=x}\nq[7-i] = 0 {id=q}\nend"
        knl = lp.make_kernel("{[i]: 0<=i<8}", text, [*in_storage("pq"), ...], seq_dependencies=True)
        return loops(knl)

    assert_array_equal(run_c(build(lambda k: lp.duplicate_inames(k, "i", "id:q")), a=A)[0], A)
    with pytest.raises(RaceError, match="break a dependence"):
        run_c(build(lambda k: lp.duplicate_inames(k, "i", "id:p")), a=A)


def test_temporaries_that_take_turns_may_be_aliased_after_distribution(run_c):
    text = """for i
        <> p[i] = a[i] {id=p}
        x[i] = p[i//2] {id=x}
        <> q[i] = 3*a[i] {id=q}
        y[i] = q[i//2] {id=y}
    end"""
    knl = lp.make_kernel("{[i]: 0<=i<8}", text, seq_dependencies=True)
    knl = lp.alias_temporaries(lp.duplicate_inames(knl, "i", "id:q or id:y"), "p,q")
    halves = A[np.arange(8) // 2]
    assert_array_equal(run_c(knl, a=A), [halves, 3 * halves])


def test_an_alias_may_not_overwrite_what_a_later_iteration_reads(run_c):
    def build(element):
        text = f"for i\np[at[i]] = a[i]\nx[i] = p[{element}]\n<> q[0] = 0.0\ny[i] = q[0]\nend"
        temporary = lp.TemporaryVariable("p", np.float64, shape=2)
        knl = lp.make_kernel("{[i]: 0<=i<8}", text, [temporary, ...], seq_dependencies=True)
        return lp.alias_temporaries(knl, "p,q")

    at = np.arange(8) % 2
    assert_array_equal(run_c(build("at[i]"), a=A, at=at)[0], A)
    with pytest.raises(RaceError, match="'p' and 'q' cannot share storage"):
        run_c(build("0"), a=A, at=at)


def test_a_rule_does_not_read_storage_that_has_been_reused():
    text = "p[i] = a[i]\n<> t[i] = p[i]\nq[j] = 0\ny[k] = t[k] + q[k]"
    knl = lp.make_kernel(
        "{[i,j,k]: 0<=i,j,k<8}", text, [*in_storage("pq"), ...], seq_dependencies=True
    )
    with pytest.raises(lp.LoopyError, match="'p' shares its storage"):
        lp.assignment_to_subst(knl, "t")


def test_an_alias_may_not_overwrite_the_bound_of_a_loop(run_c):
    text = """for i
        <> first = starts[i]
        <> last = starts[i + 1]
        y[i] = sum(p, p)
        <> spare = 2*starts[i]
        z[i] = spare
    end"""
    knl = lp.make_kernel(["{[i]: 0<=i<n}", "{[p]: first<=p<last}"], text, seq_dependencies=True)

    def run(names):
        aliased = lp.alias_temporaries(knl, names)
        return run_c(aliased, starts=np.array([1, 3, 6], np.int32))

    assert_array_equal(run("first,spare"), [[3, 12], [2, 6]])
    with pytest.raises(lp.LoopyError, match="cannot share storage"):
        run("first,last")


def test_aliases_without_exclusive_use_see_each_other(run_c):
    text = "for i\n<> s = a[i]\n<> t = 2*a[i]\nx[i] = s + t\nend"
    knl = lp.make_kernel("{[i]: 0<=i<8}", text, seq_dependencies=True)
    knl = lp.alias_temporaries(knl, "s,t", synchronize_for_exclusive_use=False)
    assert_array_equal(run_c(knl, a=A), [4 * A])
