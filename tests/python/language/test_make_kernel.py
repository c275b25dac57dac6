"""What make_kernel infers, and the kernels that are made without text."""

import time

import numpy as np
import pytest

import polyloom as lp
from polyloom.diagnostic import LoopyError, StaticValueFindingError

LINE = "{[i]: 0<=i<n}"


def made(*arguments, **settings):
    return lp.make_kernel(*arguments, **settings).default_entrypoint


def dependencies(kernel):
    return {statement.id: set(statement.depends_on) for statement in kernel.instructions}


def test_listed_arguments_come_first_and_guessed_ones_follow_by_name():
    declared = ["z", lp.GlobalArg("p,q", np.float32, shape="rows"), ...]
    kernel = made(LINE, "z[i] = alpha*b[i] + p[0] + M_PI\ntotal = 1", declared)
    assert [argument.name for argument in kernel.args] == [
        "z",
        "p",
        "q",
        "alpha",
        "b",
        "n",
        "rows",
        "total",
    ]
    assert {a.name for a in kernel.args if isinstance(a, lp.ValueArg)} == {"alpha", "n", "rows"}
    assert kernel.arg_dict["total"].shape == ()


def test_an_undeclared_array_is_refused_without_an_ellipsis():
    with pytest.raises(LoopyError, match="'x' is not declared"):
        made(LINE, "y[i] = x[i]", ["y"])


@pytest.mark.parametrize(
    "index", ["i", "2*i + 1", "i + j", "n - i", "i//2", "(i + j) % 4", "j + 3*(i//3)", "i - j + 2"]
)
def test_an_inferred_extent_ends_at_the_last_element_used(run_c, index):
    knl = lp.make_kernel("{[i,j]: 0<=i<n and 0<=j<3}", f"for i, j\n y[{index}] = 1\n end")
    used = {eval(index, {"i": i, "j": j, "n": 11}) for i in range(11) for j in range(3)}
    (y,) = run_c(knl, n=11)
    assert y.shape == (max(used) + 1,)


def test_a_parameter_that_is_only_listed_is_an_integer():
    knl = lp.make_kernel("[n] -> {[i]: 0<=i<5}", "y[i] = i")
    assert knl.default_entrypoint.arg_dict["n"].dtype.numpy_dtype == np.int32


def test_only_an_integer_can_bound_a_loop():
    for declared in (lp.ValueArg("n", np.float32), lp.GlobalArg("n", np.int32, shape=())):
        with pytest.raises(LoopyError, match="'n' bounds a loop"):
            made(LINE, "y[i] = 1", [declared, ...])


def test_conditions_narrow_a_shape(run_c):
    knl = lp.make_kernel(LINE, "y[i] = x[i + 1] if i + 1 < n else x[i]")
    np.testing.assert_array_equal(run_c(knl, x=np.arange(4))[0], [1, 2, 3, 3])


def test_a_first_element_and_a_loop_share_one_shape(run_c):
    knl = lp.make_kernel(LINE, "s[0] = 0 {id=start}\ns[i + 1] = s[i] + x[i] {dep=start}")
    (s,) = run_c(knl, x=np.arange(5), s=np.empty(6, np.int64))
    np.testing.assert_array_equal(s, [0, 0, 1, 3, 6, 10])


def test_a_size_that_fits_only_while_loops_run_is_checked(run_c):
    knl = lp.make_kernel(
        LINE, "<> t[0] = 7 {id=first}\nt[i] = i {id=rest, dep=first}\ny = t[0] {dep=rest}"
    )
    assert run_c(knl, n=3) == (0,)
    with pytest.raises(LoopyError, match="t\\[0\\]"):
        run_c(knl, n=0)


def test_a_shape_must_be_one_expression():
    text = "{[i,j]: 0<=i<n and 0<=j<m}", "y[i] = x[i]\nz[j] = x[j]"
    with pytest.raises(StaticValueFindingError, match="shape of 'x'"):
        made(*text)
    assert str(made(*text, assumptions="m <= n").arg_dict["x"].shape[0]) == "n"


def test_a_temporary_spans_only_the_indices_used(run_c):
    knl = lp.make_kernel("{[i,j]: 3<=i,j<8}", "<> t[i] = i*i\ny[j - 3] = t[10 - j]")
    t = knl.default_entrypoint.temporary_variables["t"]
    assert (t.shape, t.base_indices) == ((5,), (3,))
    np.testing.assert_array_equal(run_c(knl)[0], np.arange(7, 2, -1) ** 2)


def test_arrays_that_data_indexes_need_no_declaration(run):
    knl = lp.make_kernel(
        ["{[row]: 0<=row<n}", "{[p]: first<=p<last}", "{[c]: 0<=c<2}"],
        """
        y[row, c] = sum(p, values[p]*x[columns[p], c])
        <> first = starts[row]
        <> last = starts[row + 1]
        """,
    )
    dense = np.array([[1.0, 0, 2], [0, 0, 0], [0, 3, 0]])
    x = np.arange(6.0).reshape(3, 2)
    (y,) = run(
        knl,
        starts=np.array([0, 2, 2, 3]),
        columns=np.array([0, 2, 1]),
        values=dense[dense != 0],
        x=x,
    )
    np.testing.assert_array_equal(y, dense @ x)


def test_the_default_order_lays_out_arrays_without_one_of_their_own(run_c):
    declared = [lp.GlobalArg("b", shape="n, m"), lp.GlobalArg("c", shape="n, m", order="C"), ...]
    text = "a[i,j] = i\nb[i,j] = j\nc[i,j] = i"
    b, c, a = run_c(
        lp.make_kernel("{[i,j]: 0<=i<n and 0<=j<m}", text, declared, default_order="F"), n=2, m=3
    )
    assert [array.flags.f_contiguous for array in (a, b, c)] == [True, True, False]
    np.testing.assert_array_equal([a, b], np.indices((2, 3)))


def test_a_reader_joins_the_loops_of_a_scalars_writer_unless_a_block_says_otherwise():
    with pytest.warns(lp.LoopyWarning, match="inferred_iname"):
        kernel = made(
            "{[i,j]: 0<=i,j<n}",
            """
            y[j] = u {id=second}
            <> u = t + v[0] {id=first}
            <> t = x[i]
            <> v[j] = 1
            for j
                z[j] = t {id=in_block}
            end
            """,
        )
    loops = {
        name: kernel.id_to_insn[name].within_inames for name in ("first", "second", "in_block")
    }
    assert loops == {"first": {"i"}, "second": {"i", "j"}, "in_block": {"j"}}


def test_ids_are_numbered_around_those_that_are_given():
    kernel = made([], "a = 1\nb = 1 {id=insn_0}\nc = 1\nwith {id_prefix=w}\nd = 1\ne = 1\nend")
    assert [statement.id for statement in kernel.instructions] == [
        "insn",
        "insn_0",
        "insn_1",
        "w",
        "w_0",
    ]


def test_readers_wait_for_a_sole_writer_wherever_it_is_written():
    kernel = made(
        [],
        """
        f := once
        a = f + twice {id=reader}
        b = once {id=final, dep=*}
        once = 1 {id=writer}
        twice = 1 {id=t1}
        twice = 2 {id=t2, dep=t?}
        c = 1 {id=query, dep_query=writes:twice and not id:t1}
        """,
    )
    expected = {"reader": {"writer"}, "t2": {"t1"}, "query": {"t2"}}
    assert {name: needs for name, needs in dependencies(kernel).items() if needs} == expected


def test_sequential_dependencies_make_a_swap_legal(run_c):
    knl = lp.make_kernel(LINE, "<> t = a[i]\na[i] = b[i]\nb[i] = t", seq_dependencies=True)
    np.testing.assert_array_equal(run_c(knl, a=np.zeros(2), b=np.ones(2)), [[1, 1], [0, 0]])


def test_a_block_hands_its_attributes_to_each_statement():
    kernel = made(
        LINE,
        """
        a = 1 {id=start}
        with {dep=start, tags=hot, groups=g, priority=3, nosync=start@local}
            b[i] = 1 {id=inner, tags=wide, conflicts=h, if=i > 0}
        end
        """,
    )
    inner = kernel.id_to_insn["inner"]
    assert (inner.depends_on, inner.groups, inner.conflicts_with_groups) == (
        {"start"},
        {"g"},
        {"h"},
    )
    assert (inner.priority, inner.no_sync_with) == (3, {("start", "local")})
    assert (len(inner.tags), len(inner.predicates)) == (2, 1)


def test_dup_gives_a_statement_its_own_loop(run_c):
    knl = lp.make_kernel("{[i]: 0<=i<4}", "<> t[i] = x[i] {dup=i->k}\ny[i] = t[3 - i]")
    assert knl.default_entrypoint.all_inames() == {"i", "k"}
    np.testing.assert_array_equal(run_c(knl, x=np.arange(4))[0], [3, 2, 1, 0])


@pytest.mark.parametrize(
    ("match", "ids"),
    [
        ("id:load*", {"load_a", "load_b"}),
        ("reads:t or writes:u", {"store", "load_b"}),
        ("not tag:hot and iname:i", {"store"}),
        ("not (tag:hot or iname:i)", {"load_b"}),
        ("id:store or id:load_a and tag:cold", {"store"}),
        ("in_kernel:loopy_* and writes:[ty]", {"load_a", "store"}),
    ],
)
def test_match_expressions_select_statements(match, ids):
    knl = lp.make_kernel(
        LINE, "<> t = a[i] {id=load_a, tags=hot}\n<> u = b {id=load_b}\ny[i] = t + u {id=store}"
    )
    assert {statement.id for statement in lp.find_instructions(knl, match)} == ids


@pytest.mark.parametrize(
    "text",
    [
        lambda n: "y[i] = " + " + ".join(f"x[i + {k}]" for k in range(n)),
        lambda n: ["<> t0 = x[i]"] + [f"<> t{k + 1} = t{k} + x[i + {k}]" for k in range(n)],
        lambda n: [f"<> t{k} = t{k + 1}" for k in range(n)] + [f"<> t{n} = x[i]"],
        lambda n: (
            [f"y{k}[i] = x{k}[i] {{dep=s{k // 2}, id=s{k + 1}}}" for k in range(n)]
            + ["... nop {id=s0}"]
        ),
    ],
    ids=["terms", "chain", "inherited loops", "arrays"],
)
def test_making_takes_linear_time(text):
    def seconds(count):
        statements = text(count)
        start = time.process_time()
        lp.make_kernel(LINE, statements, silenced_warnings="inferred_iname")
        return time.process_time() - start

    large, small = (min(seconds(count) for _ in range(3)) for count in (10_000, 500))
    assert large < 60 * small


def test_a_tower_of_domains_is_refused():
    domains = [f"{{[i{k}]: 0 <= i{k} < i{k + 1}}}" for k in range(2000)]
    with pytest.raises(LoopyError, match="loops nest more than 500 levels"):
        lp.make_kernel(domains, "y[i0] = 1")


@pytest.mark.parametrize(
    "spec", ["ik, kj -> ij", "ii->i", "ij->ji", "i,i->", "bij,bj,b->ib", ",i->i"]
)
def test_an_einsum_computes_what_numpys_does(run_c, spec):
    rng = np.random.default_rng(0)
    sizes = {"b": 2, "i": 3, "j": 4, "k": 5}
    labels = spec.replace(" ", "").split("->")[0].split(",")
    operands = {
        f"x{k}": rng.random([sizes[axis] for axis in axes]) for k, axes in enumerate(labels)
    }
    (out,) = run_c(lp.make_einsum(spec, list(operands)), **operands)
    np.testing.assert_allclose(out, np.einsum(spec, *operands.values()))


@pytest.mark.parametrize("spec", ["ij,j", "ij->i", "ij,j->ii", "ij,j->k", "...j,j->j"])
def test_a_malformed_einsum_is_refused(spec):
    with pytest.raises(ValueError, match="the einsum"):
        lp.make_einsum(spec, ["a", "x"])


def test_a_copy_kernel_changes_the_layout(run):
    values = np.arange(24.0).reshape(2, 3, 4)
    (out,) = run(lp.make_copy_kernel("f,f,f"), input=values)
    assert out.flags.f_contiguous
    np.testing.assert_array_equal(out, values)


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ("dep=a1", {"a1"}),
        ("dep=a1*", {"a1", "a10"}),
        ("dep=?1", {"a1", "b1"}),
        ("dep=a[12]", {"a1", "a2"}),
        ("dep_query=writes:x", {"a1"}),
        ("dep_query=writes:x* or tag:late", {"a1", "a10", "b1"}),
        ("dep_query=reads:u and id:a*", {"a1", "a2"}),
        ("dep_query=id:b1 or not reads:u", {"a10", "b1"}),
    ],
)
def test_wildcards_and_queries_select_by_whole_names(attribute, expected):
    body = f"""
        x = u {{id=a1}}
        xx = v {{id=a10}}
        y = u {{id=a2}}
        z = u {{id=b1, tags=late}}
        w = 1 {{id=last, {attribute}}}
        """
    assert dependencies(made(LINE, body))["last"] == expected
