"""Editing statements, their dependencies and their arithmetic; types, parameters and options."""

import numpy as np
import pytest

import polyloom as lp
from polyloom.diagnostic import RaceError, TransformError, VariableAccessNotOrdered

X = np.arange(1.0, 9.0)


def statements_of(knl):
    return knl.default_entrypoint.id_to_insn


def chain():
    return lp.make_kernel(
        "{[i]: 0<=i<n}",
        """
        y[i] = x[i] {id=copy}
        y[i] = y[i] + 1 {id=shift, dep=copy}
        y[i] = 2*y[i] {id=scale, dep=shift}
        """,
        [lp.GlobalArg("y", shape=lp.auto, is_input=False), ...],
    )


def test_statements_are_found_by_what_they_do_and_by_tag():
    knl = lp.tag_instructions(chain(), "update", "reads:y")
    assert [each.id for each in lp.find_instructions(knl, "tag:update")] == ["shift", "scale"]
    assert [each.id for each in lp.find_instructions(knl, "not tag:update")] == ["copy"]


def test_a_mapped_statement_changes_the_result_and_keeps_its_dependents(run_c):
    knl = lp.map_instructions(
        chain(), "id:shift", lambda old: old.copy(id="lower", expression=old.assignee - 3)
    )
    assert statements_of(knl)["scale"].depends_on == {"lower"}
    np.testing.assert_array_equal(run_c(knl, x=X)[0], 2 * (X - 3))


def test_a_removed_statement_hands_on_its_dependencies(run_c):
    knl = lp.remove_instructions(chain(), {"shift"})
    assert knl == lp.remove_instructions(chain(), "id:sh*")
    assert statements_of(knl)["scale"].depends_on == {"copy"}
    np.testing.assert_array_equal(run_c(knl, x=X)[0], 2 * X)
    with pytest.raises(lp.LoopyError, match="'shfit'"):
        lp.remove_instructions(chain(), {"shfit"})


def test_replaced_ids_are_replaced_in_dependencies():
    knl = lp.replace_instruction_ids(chain(), {"shift": ["add"]})
    assert statements_of(knl)["scale"].depends_on == {"add"}
    with pytest.raises(TransformError, match="two statements would have the id 'copy'"):
        lp.replace_instruction_ids(chain(), {"shift": ["copy"]})


def test_the_statement_of_higher_priority_comes_first():
    knl = lp.make_kernel("{[i]: 0<=i<4}", "a[i] = 1 {id=a}\nb[i] = 2 {id=b}")
    for first, second in ["ab", "ba"]:
        prioritized = lp.set_instruction_priority(knl, f"id:{first}", 5)
        code = lp.generate_code_v2(prioritized).device_code()
        assert code.index(f"{first}[i]") < code.index(f"{second}[i]")


def test_a_removed_predicate_is_no_longer_tested(run_c):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "if x[i] > 2\nif x[i] < 5\ny[i] = 1\nend\nend")
    knl = lp.remove_predicates_from_insn(knl, ["x[i] < 5"], "writes:y")
    assert run_c(knl, x=X[:7], y=np.zeros(7, np.int32))[0].tolist() == [0, 0, 1, 1, 1, 1, 1]


def test_a_statement_runs_once_per_iteration_of_an_added_loop(run_c):
    knl = lp.make_kernel("{[i,j]: 0<=i<8 and 0<=j<3}", "y[i] = 2*y[i]")
    repeated = lp.add_inames_to_insn(knl, "j", "writes:y")
    np.testing.assert_array_equal(run_c(repeated, y=X.copy())[0], 8 * X)
    once = lp.remove_inames_from_insn(repeated, {"j"}, "writes:y")
    np.testing.assert_array_equal(run_c(once, y=X.copy())[0], 2 * X)
    with pytest.raises(TransformError, match="out of 'i', which it uses"):
        lp.remove_inames_from_insn(repeated, {"i"}, "writes:y")


def test_a_statement_that_leaves_one_loop_is_still_held_to_the_order_of_another(run_c):
    knl = lp.make_kernel("{[i,j]: 0<=i<7 and 0<=j<3}", "y[i+1] = y[i] + y[i+1] {inames=j}")
    knl = lp.remove_inames_from_insn(knl, {"j"}, "writes:y")
    np.testing.assert_array_equal(run_c(knl, y=X.copy())[0], X.cumsum())
    with pytest.raises(RaceError):
        run_c(lp.affine_map_inames(knl, "i", "k", "k = 6 - i"), y=X.copy())


def test_a_statement_gets_the_hardware_axes_that_it_lacks(run):
    knl = lp.make_kernel("{[i,j]: 0<=i,j<8}", "<> t = 2*x[i] {id=row}\ny[i,j] = t*x[j]")
    knl = lp.add_inames_for_unused_hw_axes(lp.tag_inames(knl, "i:g.0, j:l.0"))
    assert statements_of(knl)["row"].within_inames == {"i", "j"}
    np.testing.assert_array_equal(run(knl, x=X)[0], 2 * np.outer(X, X))


def test_an_added_dependency_orders_two_writers(run_c):
    knl = lp.make_kernel("{[i]: 0<=i<2}", "y[i] = 1 {id=one}\ny[i] = 2 {id=two}")
    with pytest.raises(VariableAccessNotOrdered):
        lp.generate_code_v2(knl)
    assert run_c(lp.add_dependency(knl, "id:one", "two"))[0].tolist() == [1, 1]
    assert run_c(lp.add_dependency(knl, "id:two", "id:one"))[0].tolist() == [2, 2]
    with pytest.raises(TransformError, match="no statement"):
        lp.add_dependency(knl, "id:one", "id:three")


def test_nosync_needs_a_dependency_or_force():
    knl = lp.add_nosync(chain(), "local", "id:copy", "id:scale", bidirectional=True)
    assert statements_of(knl)["scale"].no_sync_with == {("copy", "local")}
    assert statements_of(knl)["copy"].no_sync_with == {("scale", "local")}
    with pytest.raises(TransformError, match="force=True"):
        lp.add_nosync(chain(), "any", "id:scale", "id:copy")
    forced = lp.add_nosync(chain(), "any", "id:scale", "id:copy", force=True)
    assert statements_of(forced)["copy"].no_sync_with == {("scale", "any")}


def test_an_added_barrier_splits_the_kernel(run):
    knl = lp.make_kernel(
        ["{[i]: 0<=i<8}", "{[j]: 0<=j<8}"], "t[i] = 2*x[i] {id=fill}\ny[j] = t[7-j] {id=flip}"
    )
    knl = lp.add_barrier(lp.tag_inames(knl, "i:g.0, j:g.0"), "id:fill", "id:flip")
    assert statements_of(knl)["g_barrier"].depends_on == {"fill"}
    assert "g_barrier" in statements_of(knl)["flip"].depends_on
    np.testing.assert_array_equal(run(knl, x=X, t=0 * X)[1], 2 * X[::-1])
    with pytest.raises(TransformError, match="both precede and follow"):
        lp.add_barrier(knl, "id:f*", "id:flip")


def value_of(knl):
    (statement,) = knl.default_entrypoint.instructions
    return str(statement.expression).replace(" ", "")


def test_indices_lose_only_the_divisions_that_bounds_decide(run_c):
    knl = lp.make_kernel("{[i]: 0<=i<4}", "y[i] = x[(i + 4)//4 + i - i] + x[(i + 2)//4]")
    simple = lp.simplify_indices(knl)
    assert value_of(simple).startswith("x[1]+")
    assert run_c(simple, x=X[:2])[0].tolist() == [3, 3, 4, 4]


def test_folding_computes_literals_without_regrouping_floats():
    def folded(value):
        return value_of(lp.fold_constants(lp.make_kernel("{[i]: 0<=i<n}", f"y[i] = {value}")))

    assert folded("2*3*x[i + 1 + 2]") == "6*x[i+3]"
    assert folded("x[i] + 0.1 + 0.2") == "x[i]+0.1+0.2"
    assert folded("(-7//2 + 1/4)*x[i]") == "(-3.75)*x[i]"


def accumulation(term):
    return lp.make_kernel(
        "{[i,j]: 0<=i,j<8}",
        f"""
        <float64> acc[i] = 0 {{id=zero}}
        acc[i] = acc[i] + {term} {{id=add, dep=zero}}
        y[i] = acc[i] {{dep=add}}
        """,
    )


def test_only_factors_that_all_increments_share_leave_a_sum(run_c):
    knl = lp.collect_common_factors_on_increment(accumulation("3*x[i]*x[j]"), "acc", [0])
    assert str(statements_of(knl)["add"].expression) == "acc[i] + x[j]"
    np.testing.assert_array_equal(run_c(knl, x=X)[0], 3 * X * X.sum())
    with pytest.raises(TransformError, match="share no factor"):
        lp.collect_common_factors_on_increment(accumulation("x[j]*(x[i] + j)"), "acc", [0])


def test_types_are_added_and_inferred_but_never_changed():
    knl = lp.add_and_infer_dtypes(chain(), {"x": np.float32}, expect_completion=True)
    assert knl.default_entrypoint.arg_dict["y"].dtype.numpy_dtype == np.float32
    assert lp.add_dtypes(knl, {"x, y": "float32"}) == knl
    with pytest.raises(lp.LoopyError, match="already float32"):
        lp.add_dtypes(knl, {"x": np.float64})
    with pytest.raises(lp.LoopyError, match="'x'"):
        lp.infer_unknown_types(chain(), expect_completion=True)


def test_an_assumption_drops_guards_and_is_checked_at_each_call(run_c):
    knl = lp.split_iname(lp.add_dtypes(chain(), {"x": X.dtype}), "i", 4, inner_tag="unr")
    assumed = lp.assume(knl, "n mod 4 = 0 and n >= 4")
    assert "if (" in lp.generate_code_v2(knl).device_code()
    assert "if (" not in lp.generate_code_v2(assumed).device_code()
    np.testing.assert_array_equal(run_c(assumed, x=X)[0], 2 * (X + 1))
    with pytest.raises(lp.LoopyError, match="assum"):
        run_c(assumed, x=X[:7])
    with pytest.raises(TransformError, match="no arguments can meet"):
        lp.assume(assumed, "n < 4")
    with pytest.raises(TransformError, match="not an integer argument"):
        lp.assume(knl, "i_inner < 4")


def test_fixed_parameters_leave_bounds_shapes_and_values(run_c):
    knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = alpha*x[n-1-i] + n", assumptions="n >= 2")
    fixed = lp.fix_parameters(knl, n=8, alpha=0.5)
    assert [(each.name, each.shape) for each in fixed.default_entrypoint.args] == [
        ("x", (8,)),
        ("y", (8,)),
    ]
    np.testing.assert_array_equal(run_c(fixed, x=X)[0], 0.5 * X[::-1] + 8)


def test_a_fixed_size_keeps_its_type(run_c):
    knl = lp.fix_parameters(lp.make_kernel("{[i]: 0<=i<n}", "y[i] = n*x[i]"), n=2)
    assert run_c(knl, x=np.int8([100, -100]))[0].tolist() == [200, -200]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"n": 1}, "break the assumptions"),
        ({"n": 2.5}, "it is int32"),
        ({"x": 1}, "not a value argument"),
    ],
)
def test_a_parameter_is_fixed_only_to_what_it_could_be(values, message):
    with pytest.raises(TransformError, match=message):
        lp.fix_parameters(lp.assume(chain(), "n >= 2"), **values)


def test_options_come_as_keywords_or_text(run_c):
    knl = lp.set_options(chain(), return_dict=True)
    assert knl == lp.set_options(chain(), "return_dict")
    np.testing.assert_array_equal(run_c(knl, x=X)["y"], 2 * (X + 1))
    with pytest.raises(lp.LoopyError, match="return_dict"):
        lp.set_options(chain(), retrun_dict=True)


def test_a_factor_is_not_applied_where_its_condition_fails(run_c):
    text = """
        for i
            <float64> acc = 0
            if m[i] > 0
                acc = acc + x[j]*sqrt(m[i])
            end
            y[i] = acc
        end
        """
    knl = lp.make_kernel("{[i,j]: 0<=i<3 and 0<=j<8}", text, seq_dependencies=True)
    knl = lp.collect_common_factors_on_increment(knl, "acc")
    (y,) = run_c(knl, x=X, m=np.array([0.0, 4, -1]))
    np.testing.assert_array_equal(y, [0, 2 * X.sum(), 0])


def test_a_total_that_bounds_a_loop_keeps_its_factors(run_c):
    def collected(bound):
        text = "<int32> acc = 0\nacc = acc + 2*j\n<int32> count = acc\ny[p] = 1"
        domains = ["{[j]: 0<=j<3}", f"{{[p]: 0<=p<{bound}}}"]
        knl = lp.make_kernel(domains, text, [lp.GlobalArg("y", shape=8)], seq_dependencies=True)
        return lp.collect_common_factors_on_increment(knl, "acc")

    assert run_c(collected("count"), y=np.zeros(8))[0].sum() == 6
    with pytest.raises(TransformError, match="bounds a loop"):
        collected("acc")


@pytest.mark.parametrize(("least", "loops"), [(1, set()), (2, {"i"})])
def test_a_statement_joins_only_loops_that_are_never_empty(run_c, least, loops):
    text = "d[0] = x[0] {id=first}\nd[i] = x[i] - x[i-1]"
    declared = [lp.GlobalArg("x,d", shape="n"), ...]
    knl = lp.make_kernel("{[i]: 1<=i<n}", text, declared, assumptions=f"n >= {least}")
    knl = lp.add_inames_for_unused_hw_axes(lp.tag_inames(knl, "i:g.0"))
    assert statements_of(knl)["first"].within_inames == loops
    np.testing.assert_array_equal(run_c(knl, x=X[:least], d=np.zeros(least))[0], np.ones(least))


def test_a_factor_is_not_applied_to_an_empty_sum(run_c):
    text = "for i\n<float64> acc = 0\nacc = acc + w[i]*x[j]\ny[i] = acc\nend"
    knl = lp.make_kernel(["{[i]: 0<=i<3}", "{[j]: 0<=j<i}"], text, seq_dependencies=True)
    knl = lp.collect_common_factors_on_increment(knl, "acc")
    (y,) = run_c(knl, x=X[:2], w=np.array([np.inf, 1, 0.5]))
    np.testing.assert_array_equal(y, [0, 1, 1.5])


def test_no_factor_leaves_a_sum_that_is_rounded_at_each_step(run_c):
    def collected(dtype):
        text = "<int32> acc = 0\nacc = acc + 100*x[j]\ny = acc"
        knl = lp.make_kernel("{[j]: 0<=j<8}", text, seq_dependencies=True)
        return lp.collect_common_factors_on_increment(lp.add_dtypes(knl, {"x": dtype}), "acc")

    assert run_c(collected(np.int16), x=X.astype(np.int16))[0] == 100 * X.sum()
    with pytest.raises(TransformError, match="convert its sum to int32"):
        collected(np.float64)
