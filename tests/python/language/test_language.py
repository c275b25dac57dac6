"""What kernel text means, against Python's own operators, NumPy and isl."""

import ast
import operator
import random

import islpy as isl
import numpy as np
import pytest

import polyloom as lp
from polyloom.diagnostic import LoopyError

LINE = "{[i]: 0<=i<n}"


def random_integer(rng, depth):
    """Operators in a row with few parentheses, so that precedence decides the value."""
    if depth == 0:
        return rng.choice(["a", "b", "c", str(rng.randint(1, 5))])
    form = rng.random()
    if form < 0.1:
        return f"({random_integer(rng, depth - 1)})"
    if form < 0.25:
        return rng.choice("-~+") + random_integer(rng, depth - 1)
    if form < 0.35:
        branches = random_integer(rng, depth - 1), random_integer(rng, depth - 1)
        return f"({branches[0]} if {random_condition(rng)} else {branches[1]})"
    sign = rng.choice(["+", "-", "*", "//", "%", "**", "<<", ">>", "&", "|", "^"])
    return f"{random_integer(rng, depth - 1)} {sign} {random_integer(rng, depth - 1)}"


def random_condition(rng):
    def chain():
        links = (
            f" {rng.choice(['<', '<=', '==', '!=', '>'])} {random_integer(rng, 1)}"
            for _ in range(rng.randint(1, 2))
        )
        return rng.choice(["", "not "]) + random_integer(rng, 1) + "".join(links)

    return chain() + "".join(
        f" {rng.choice(['and', 'or'])} {chain()}" for _ in range(rng.randint(0, 2))
    )


def stays_small(text, values):
    """Whether each part has an integer value that int64 arithmetic gets right."""
    parts = [node for node in ast.walk(ast.parse(text, mode="eval")) if isinstance(node, ast.BinOp)]
    for node in reversed(parts):
        right = eval(ast.unparse(node.right), {}, values)
        if isinstance(node.op, ast.Pow | ast.LShift | ast.RShift) and not 0 <= right < 8:
            return False
        if isinstance(node.op, ast.FloorDiv | ast.Mod) and right == 0:
            return False
        if abs(eval(ast.unparse(node), {}, values)) > 10**6:
            return False
    return True


def test_random_expressions_have_pythons_values(run_c):
    rng = random.Random(1)
    values = {"a": 7, "b": -3, "c": 2}
    texts = [text for _ in range(200) if stays_small(text := random_integer(rng, 3), values)]
    assert len(texts) > 60
    knl = lp.make_kernel(
        [], [f"out[{k}] = {text}" for k, text in enumerate(texts)], seq_dependencies=True
    )
    (out,) = run_c(knl, **{name: np.int64(value) for name, value in values.items()})
    assert dict(zip(texts, out, strict=True)) == {text: eval(text, {}, values) for text in texts}


def test_printed_expressions_read_back_the_same():
    rng = random.Random(2)
    texts = [random_integer(rng, 4) for _ in range(200)]
    texts += ["-(2)**a", "(-2)**a", "a - (b - c)", "(a*b)*c", "1.5f*2j + 1e-3d", "x[i].y", "x[[i]]"]
    for text in texts:
        knl = lp.make_kernel(LINE, f"out[i] = {text}")
        printed = next(line for line in str(knl).splitlines() if "out[i] =" in line)
        assert lp.make_kernel(LINE, printed) == knl, text


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0x1F + 0b11 + 0o7 + 1_000", np.int32(1041)),
        ("3000000000", np.int64(3000000000)),
        ("18446744073709551615", np.uint64(2**64 - 1)),
        ("-9223372036854775808", np.int64(-(2**63))),
        ("0.1f", np.float32(0.1)),
        (".5e1 + 1.", np.float64(6)),
        ("1 + 2jf", np.complex64(1 + 2j)),
        ("reduce(any, [], 5)", np.int32(5)),
        ("int8(100)", np.int8(100)),
        ("cast(np.int16, 2.75)", np.int16(2)),
        ("if(2 > 1, M_PI, 0)", np.float64(np.pi)),
    ],
)
def test_literals_have_their_value_and_type(run_c, text, value):
    (out,) = run_c(lp.make_kernel([], f"out = {text}"))
    assert (out.dtype, out) == (value.dtype, value)


@pytest.mark.parametrize(
    "text",
    [
        "[n] -> {[i,j]: 0 <= i, j < n}",
        "[n] -> {[i,j]: n > i >= j > 0}",
        "[n] -> {[i,j,k]: 0 <= i, j < k < n}",
        "[n] -> {[i]: 0 <= 2i < n && i mod 3 = 1}",
        "[n] -> {[i]: 0 <= i < n and exists (k: i = 4k + 1)}",
        "[n, m] -> {[i]: max(0, m - 3) <= i < min(n, m)}",
        "[n] -> {[i]: 0 <= i <= floor((n - 1)/4) and 3*(i + 1) >= ceil(n/8)}",
        "[n] -> {[i]: -floord(n, 2) <= i < n - 2*(n % 3)}",
        "[n] -> {[i = 0:n, j = 2]}",
        "[n] -> {[i]: 0 <= i < 4 or 4 <= i < 9}",
        "[n] -> {[i]: (0 <= i) and not (i >= n)}",
        "[n] -> {[i]: 0 <= i < n and false}",
    ],
)
def test_a_domain_has_the_points_that_isl_reads(text):
    (domain,) = lp.make_kernel(text, "... nop").default_entrypoint.domains
    assert domain.to_set().is_equal(isl.Set(text))


def test_branches_nest_and_exclude_each_other(run):
    knl = lp.make_kernel(
        LINE,
        """
        for i
            if x[i] < 0
                y[i] = -1 {id=first}
            elif x[i] < 5
                if i % 2 == 0
                    y[i] = 2
                else
                    y[i] = 3
                end
            else
                y[i] = x[i]
            end
        end
        """,
    )
    x = np.arange(-3, 9)
    expected = np.select([x < 0, x < 5], [-1, 2 + np.arange(12) % 2], x)
    np.testing.assert_array_equal(run(knl, x=x)[0], expected)


def test_a_statement_may_change_only_a_condition_that_is_its_alone(run_c):
    clamp = "for i\n if x[i] > 2\n x[i] = 0\n {}\n end\n end"
    np.testing.assert_array_equal(
        run_c(lp.make_kernel(LINE, clamp.format("")), x=np.arange(5))[0], [0, 1, 2, 0, 0]
    )
    with pytest.raises(LoopyError, match="store the condition first"):
        lp.make_kernel(LINE, clamp.format("was_large[i] = 1"))


def test_a_condition_is_followed_into_rules():
    with pytest.raises(LoopyError, match="store the condition first"):
        lp.make_kernel(LINE, "large := x[i] > 2; if large; x[i] = 0; y[i] = 1; end")


def test_several_values_are_computed_before_any_is_stored(run):
    knl = lp.make_kernel(LINE, "a[i], b[i] = b[i], a[i] + b[i]")
    np.testing.assert_array_equal(run(knl, a=np.ones(2), b=np.full(2, 2.0)), [[2, 2], [3, 3]])


def test_updates_in_place_apply_to_the_whole_right_side(run_c):
    updates = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv}
    knl = lp.make_kernel(LINE, [f"x{k}[i] {sign}= i + 2" for k, sign in enumerate(updates)])
    start = np.arange(10, 15)
    outputs = run_c(knl, **{f"x{k}": start.copy() for k in range(len(updates))})
    np.testing.assert_array_equal(
        outputs, [update(start, np.arange(5) + 2) for update in updates.values()]
    )


def test_min_reduces_only_over_an_iname_that_is_no_loop_of_the_statement(run_c):
    knl = lp.make_kernel(
        "{[i,j]: 0<=i,j<n}",
        """
        <> edge = min(i, 2)
        y[i] = max(j, a[i,j] + min(j, 1)) + 10*min(i, a[i,i]) + 100*edge + max(n, 0)
        """,
    )
    a = np.random.default_rng(0).integers(-5, 5, (4, 4))
    i = np.arange(4)
    expected = (
        (a + np.minimum(i, 1)).max(1)
        + 10 * np.minimum(i, a.diagonal())
        + 100 * np.minimum(i, 2)
        + 4
    )
    np.testing.assert_array_equal(run_c(knl, a=a)[0], expected)


def test_rules_take_arguments_and_bind_other_names_where_they_are_used(run_c):
    knl = lp.make_kernel(
        LINE,
        """
        here := x[i]
        pick(array, k) := array[k]
        scaled(i) := i*here + pick(x, 0)
        y[i] = scaled(1 + 2)*2
        """,
    )
    x = np.arange(1, 6)
    np.testing.assert_array_equal(run_c(knl, x=x)[0], (3 * x + x[0]) * 2)


def test_for_blocks_decide_which_loop_is_outside(run_c):
    body = "for {}\n clock[0] = clock[0] + 1 {{id=tick}}\n when[i,j] = clock[0] {{dep=tick}}\n end"
    for loops, order in (("i, j", "C"), ("j, i", "F")):
        knl = lp.make_kernel("{[i,j]: 0<=i<2 and 0<=j<3}", body.format(loops))
        _, when = run_c(knl, clock=np.zeros(1, np.int32))
        np.testing.assert_array_equal(when, np.arange(1, 7).reshape((2, 3), order=order))


def test_defines_repeat_a_statement_for_each_value(run_c):
    knl = lp.make_kernel(
        "{[i]: 0<=i<N}",
        "y[ROW, i] = ${ROW}*N + i + NN",
        [lp.GlobalArg("y", np.int32, shape="3, N"), ...],
        defines={"N": 4, "ROW": [0, 1, 2]},
    )
    np.testing.assert_array_equal(run_c(knl, NN=np.int32(0))[0], np.arange(12).reshape(3, 4))


def test_a_negative_define_is_one_number(run_c):
    assert run_c(lp.make_kernel([], "y = Q**2 + ${Q} ** 2 + Q", defines={"Q": -3})) == (15,)


PLAIN = "for i\n<> t = x[i] + 1 {id=load}\ny[i] = 2*t {dep=load}\nend\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN,
        PLAIN.replace(" ", "\t"),
        PLAIN.replace(" ", "\u00a0"),
        PLAIN.replace("\n", "  # größer ≥ 0; {id=x} \\\n\n"),
        PLAIN.replace("\n", "; "),
        PLAIN.replace("\n", ";\n"),
        PLAIN.replace("+", "\\\r\n +"),
        PLAIN.replace("[i]", "[\n i # the row\n]"),
        PLAIN.replace("for i", "for i:"),
        PLAIN.splitlines(),
    ],
)
def test_text_is_read_however_it_was_saved(text):
    assert lp.make_kernel("\ufeff{[i]:\r\n\t0<=i<n}  # café", text) == lp.make_kernel(LINE, PLAIN)


@pytest.mark.parametrize(
    ("marked", "says"),
    [
        ("y[i] = 2*^(x[i]", "never closed"),
        ("y[i] = x[i] + ^* 2", "expected an expression"),
        ("y[i] = x[i] ^&& 1", "write 'and'"),
        ("y[i] = x[i] ^\u2212 1", "retype it in ASCII"),
        ("y[i] = np.^sin(x[i])", "write sin(...)"),
        ("while ^x[i] > 0", "skip iterations with 'if'"),
        ("float ^t = x[i]", "'<float32> t = ...'"),
        ("y[i] = x[i]; ^// twice", "starts with '#'"),
        ("y[i] = ^2x[i]", "write '*' before a name"),
        ("y[i] = a[i]^[0]", "not a[i][j]"),
        ("y[i] = 1 {^deps=a}", "did you mean 'dep'"),
        ("^y[i] = 1 {dep=strat}", "did you mean 'start'"),
        ("^y[i] = 1 {id=start}", "two statements have the id"),
        ("<^flaot32> t = 1", "did you mean 'float32'"),
        ("y = ^sum(k, x[k])", "no domain has the iname 'k'"),
        ("y = reduce(^summ, i, x[i])", "did you mean 'sum'"),
        ("y = sum(i, ^sum(i, x[i]))", "an iname of its own"),
        ("^for i", "add a line with 'end'"),
        ("for i; end ^i", "stands alone"),
        ("^else", "belongs to no 'if'"),
        ("^i = 3", "loop variable"),
        ("^y(i) = 3", "define a rule"),
        ("^u, v = 3", "several values"),
        ("<> ^s = 1", "already a temporary"),
        ("y[i] = x[i] + ^x[i, i]", "2 subscripts here, but 1 in x[i]"),
        ("y[i] = x[^0:2]", "a slice can only be passed"),
        ("^n = 3", "declare a computed bound as a temporary"),
        ("f(p) := ^f(p); y[i] = f(i)", "uses itself"),
        ("f(p) := p; y[i] = ^f(i, i)", "write f(p)"),
    ],
)
def test_a_mistake_is_shown_where_it_is(marked, says):
    with pytest.raises(LoopyError) as caught:
        lp.make_kernel(LINE, "<> s = 0 {id=start}\n" + marked.replace("^", ""))
    assert f"<instructions>:2:{marked.index('^') + 1}\n" in str(caught.value)
    assert says in str(caught.value)


@pytest.mark.parametrize(
    ("domain", "says"),
    [
        ("0<=i<n", "expected a set such as"),
        ("{[i]: 0<=i<n*m}", "cannot multiply two variables"),
        ("{[i]: 0<=i<lengths[0]}", "<> bound = lengths"),
        ("{[i]: 0<=i<3 or 5<=i<9}", "union"),
        ("{[i]: 0<=i<n} {[i]: 0<=i<m}", "already an iname"),
        ("{[i]: i >= 0}", "no upper bound"),
        ("{[i]: 0<=i<n", "never closed"),
    ],
)
def test_a_mistake_in_a_domain_is_explained(domain, says):
    with pytest.raises(LoopyError, match=says):
        lp.make_kernel(domain, "y[i] = 1")


@pytest.mark.parametrize("second", ["0<=j<n", "1<=j<m", "i<=j<n"])
def test_a_comma_between_conditions_is_refused(second):
    with pytest.raises(lp.LoopyError, match="join conditions with 'and'"):
        lp.make_kernel(f"{{[i,j]: 0<=i<n, {second}}}", "y[i,j] = 1")


@pytest.mark.parametrize(
    ("ambiguous", "plain"),
    [
        ("i < 3*n//2", "i < (3*n)//2"),
        ("i < 9 + -n//2", "i < 9 - n//2"),
        ("2i mod 3 = 1", "(2*i) % 3 == 1"),
        ("n/2 < i", "n//2 < i"),
    ],
)
def test_a_domain_that_isl_and_python_read_differently_is_refused(run_c, ambiguous, plain):
    def build(condition):
        domain = f"{{[i]: 0 <= i < 2n and {condition}}}"
        return lp.make_kernel(domain, "y[i] = 1", [lp.GlobalArg("y", shape="2*n"), ...])

    with pytest.raises(lp.LoopyError, match=r"add parentheses|round it"):
        build(ambiguous)
    (y,) = run_c(build(plain), y=np.zeros(10))
    assert list(y) == [eval(plain, {"i": i, "n": 5}) for i in range(10)]
