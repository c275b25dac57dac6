"""A sequential program, which can be spelled as a kernel and as Python."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Loop:
    """`name` runs from `low` up to `high`, which is left out."""

    name: str
    low: str
    high: str
    least: int  # No value, at any size, is outside these two.
    most: int
    length: int | None = None  # A constant bound on the trip count that the domain shows.
    stride: int = 1  # Only multiples of this are visited.
    is_ragged: bool = False  # `high` reads data, so the kernel keeps it in a temporary.
    follows_data: bool = False  # It is ragged, or bounded by a loop that is.

    def constraints(self):
        high = f"{self.name}_end" if self.is_ragged else self.high
        multiples = f" and {self.name} mod {self.stride} = 0" if self.stride > 1 else ""
        return f"{self.low} <= {self.name} < {high}{multiples}"

    def values(self):
        """As Python."""
        if self.stride == 1:
            return f"range({self.low}, {self.high})"
        return f"range(({self.low}) + -({self.low}) % {self.stride}, {self.high}, {self.stride})"


@dataclass(frozen=True)
class Expr:
    """`template` has a `{}` for each operand. With a `loop`, it names a reduction instead."""

    template: str
    operands: tuple = ()
    loop: Loop | None = None

    def __str__(self):
        if self.loop:
            return f"{self.template}({self.loop.name}, {self.operands[0]})"
        return self.template.format(*self.operands)

    def as_python(self):
        operands = [operand.as_python() for operand in self.operands]
        if self.loop:
            return f"{self.template}({operands[0]} for {self.loop.name} in {self.loop.values()})"
        return self.template.format(*operands)

    def loops(self):
        own = [self.loop] if self.loop else []
        return own + [loop for operand in self.operands for loop in operand.loops()]


@dataclass(frozen=True)
class Assign:
    id: str
    target: str
    value: Expr
    operator: str = "="

    def new_value(self):
        """As Python."""
        value, operator = self.value.as_python(), self.operator.removesuffix("=")
        return f"{self.target} {operator} ({value})" if operator else value


@dataclass(frozen=True)
class For:
    loop: Loop
    body: tuple


@dataclass(frozen=True)
class If:
    condition: str
    body: tuple
    otherwise: tuple = ()


@dataclass(frozen=True)
class Program:
    """Arrays named `idx` and `lens` hold int32 indices; all others hold `dtype`."""

    body: tuple
    dtype: str
    arrays: dict  # Shapes by name.
    temporaries: dict
    rules: dict  # The body of `name(p)`, by name.
    sizes: dict  # The largest value of each parameter.
    has_one_domain: bool
    has_constant_shapes: bool

    def statements(self):
        """Each assignment, with the loops around it."""
        return list(_statements(self.body, ()))

    def loops(self):
        found = {}
        for statement, around in self.statements():
            found.update({loop.name: loop for loop in [*around, *statement.value.loops()]})
        return list(found.values())

    def domains(self):
        loops = self.loops()
        is_one = loops and self.has_one_domain and not any(loop.is_ragged for loop in loops)
        groups = [loops] if is_one else [[loop] for loop in loops]
        return [
            "{{[{}]: {}}}".format(
                ",".join(loop.name for loop in group),
                " and ".join(loop.constraints() for loop in group),
            )
            for group in groups
        ]

    def text(self):
        lines = list(_lines(self.body, ""))
        used = [name for name in self.rules if any(f"{name}(" in line for line in lines)]
        return "\n".join([f"{name}(p) := {self.rules[name]}" for name in used] + lines)

    def as_python(self):
        """Each value passes through `checked` before it is stored."""
        return "\n".join(_python_lines(self.body, ""))


def _python_lines(body, indent):
    yield indent + "pass"
    for node in body:
        if isinstance(node, Assign):
            yield f"{indent}{node.target} = checked({node.new_value()})"
        elif isinstance(node, For):
            yield f"{indent}for {node.loop.name} in {node.loop.values()}:"
            yield from _python_lines(node.body, indent + " ")
        else:
            yield f"{indent}if {node.condition}:"
            yield from _python_lines(node.body, indent + " ")
            yield f"{indent}else:"
            yield from _python_lines(node.otherwise, indent + " ")


def _statements(body, around):
    for node in body:
        if isinstance(node, Assign):
            yield node, around
        elif isinstance(node, For):
            yield from _statements(node.body, (*around, node.loop))
        else:
            yield from _statements(node.body + node.otherwise, around)


def _bounds(loops, indent):
    return [f"{indent}<> {loop.name}_end = {loop.high}" for loop in loops if loop.is_ragged]


def _lines(body, indent):
    for node in body:
        if isinstance(node, Assign):
            yield from _bounds(node.value.loops(), indent)
            yield f"{indent}{node.target} {node.operator} {node.value} {{id={node.id}}}"
            continue
        if isinstance(node, For):
            yield from _bounds([node.loop], indent)
        yield indent + (
            f"for {node.loop.name}" if isinstance(node, For) else f"if {node.condition}"
        )
        yield from _lines(node.body, indent + "  ")
        if isinstance(node, If) and node.otherwise:
            yield indent + "else"
            yield from _lines(node.otherwise, indent + "  ")
        yield indent + "end"
