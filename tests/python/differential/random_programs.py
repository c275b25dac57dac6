"""Draws programs. Most statements are harmless, so that most schedules are legal."""

from dataclasses import replace

from differential.interpreter import INDEX_ARRAYS
from differential.programs import Assign, Expr, For, If, Loop, Program

_RULES = {"f": ("2*a1[p] - b1[p + 1]", 1), "g": ("p + a1[p]*b1[p + 2]", 2)}  # With their reach.
_DEEPEST = 3


class ProgramDrawer:
    """Arrays are named by a letter and their rank: `a` and `b` are inputs, the rest outputs."""

    def __init__(self, random):
        self.random = random
        self.dtype = random.choice(["int32", "int64", "float32", "float64"])
        self.sizes = {"n": random.randint(7, 12), "m": random.randint(5, 7)}
        self.entanglement = random.choice([0, 0.1, 0.3])
        self.arrays = {}
        self.temporaries = {}
        self.written = []  # The name and subscripts of each target.
        self.dense = []  # Those whose only writer has an element for each iteration.
        self.readable = []
        self.inames = iter(f"{letter}{suffix}" for suffix in ["", *"234567"] for letter in "ijkqr")
        self.count = 0
        self.wanted = random.choice([0, 2, 3, 4])  # Past this many statements, blocks stay small.

    def chance(self, probability):
        return self.random.random() < probability

    def weighted(self, **weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def draw(self):
        body = self.block([], [])
        rules = {name: text for name, (text, _) in _RULES.items()}
        flags = self.chance(0.6), self.chance(0.5)
        return Program(body, self.dtype, self.arrays, self.temporaries, rules, self.sizes, *flags)

    def loop(self, around, may_be_ragged=True):
        name, pick = next(self.inames), self.random.choice
        low, size = pick([0, 0, 0, 1, 2, -2]), pick(list(self.sizes))
        kind = self.weighted(constant=4, sized=5, lower=1, upper=1, band=1, ragged=1, strided=0.4)
        outer = pick(around) if around else None
        if kind == "constant":
            length = pick([1, 2, 3, 4, 4, 5, 6, 8])
            return Loop(name, str(low), str(low + length), low, low + length - 1, length)
        if outer and kind == "lower":
            high, most = outer.name + pick(["", " + 1"]), max(outer.most, 0)
            return Loop(name, "0", high, 0, most, follows_data=outer.follows_data)
        if outer and kind == "upper":
            most = max(self.sizes[size], outer.least)
            return Loop(name, outer.name, size, outer.least, most, follows_data=outer.follows_data)
        if outer and kind == "band":
            band = outer.name, f"{outer.name} + 3", outer.least, outer.most + 2
            return Loop(name, *band, follows_data=outer.follows_data)
        if outer and kind == "ragged" and may_be_ragged:
            high = self.access("lens", [self.plain_index(outer)])
            return Loop(name, "0", high, 0, INDEX_ARRAYS["lens"], is_ragged=True, follows_data=True)
        high = size + pick(["", "", "", " - 1"])
        stride = pick([2, 3]) if kind == "strided" else 1
        return Loop(name, str(low), high, low, self.sizes[size] - 1, stride=stride)

    # An index is its text and its largest value. None is ever negative.

    @staticmethod
    def plain_index(loop, shift=0):
        shift += max(-loop.least, 0)
        return (f"{loop.name} + {shift}" if shift else loop.name), loop.most + shift

    def index(self, loops):
        if not loops:
            constant = self.random.randint(0, 2)
            return str(constant), constant
        loop = self.random.choice(loops)
        text, most = self.plain_index(loop)
        kind = self.weighted(plain=8, shift=4, add=1, scale=1, half=0.5, wrap=1, back=1, data=1)
        if kind == "shift":
            return self.plain_index(loop, self.random.randint(1, 2))
        if kind == "add":
            other, more = self.plain_index(self.random.choice(loops))
            return f"{text} + {other}", most + more
        if kind == "back" and not loop.is_ragged:
            return f"{loop.high} - {loop.name}", loop.most - loop.least + 1
        if kind == "wrap" and loop.high in self.sizes and loop.low == "0":
            return f"({loop.name} {self.random.choice('+-')} 1) % {loop.high}", loop.most
        if kind == "data":
            return self.access("idx", [(text, most)]), INDEX_ARRAYS["idx"]
        return {
            "scale": (f"2*({text})", 2 * most),
            "half": (f"({text})//2", most // 2),
            "wrap": (f"({text}) % 3", 2),
        }.get(kind, (text, most))

    def access(self, name, indices):
        known = self.arrays.get(name, (1,) * len(indices))
        self.arrays[name] = tuple(map(max, known, (most + 1 for _, most in indices)))
        return f"{name}[{', '.join(text for text, _ in indices)}]"

    def input(self, loops):
        indices = [self.index(loops) for _ in range(self.random.randint(1, 2))]
        return self.access(self.random.choice("ab") + str(len(indices)), indices)

    def output_read(self, loops):
        name, indices = self.random.choice(self.readable)
        visible = {loop.name for loop in loops}
        return self.access(
            name,
            [
                self.plain_index(loop, self.random.choice([0, 1, 1, 1, 2]))
                if loop and loop.name in visible
                else self.index(loops)
                for loop in indices
            ],
        )

    def element(self, temporary, loops):
        if not self.temporaries[temporary]:
            return temporary
        (text, most), (length,) = self.index(loops), self.temporaries[temporary]
        return f"{temporary}[{text}]" if most < length else f"{temporary}[({text}) % {length}]"

    def leaf(self, loops, temporaries):
        if self.readable and self.chance(self.entanglement):
            return self.output_read(loops)
        if temporaries and self.chance(0.5):
            return self.element(self.random.choice(temporaries), loops)
        kind = self.weighted(input=8, rule=1.5, iname=1, constant=0.5)
        if kind == "rule":
            name = self.random.choice(list(_RULES))
            text, most = self.index(loops)
            self.access("a1", [(text, most)])
            self.access("b1", [(text, most + _RULES[name][1])])
            return f"{name}({text})"
        if kind == "iname" and loops:
            return self.random.choice(loops).name
        return str(self.random.randint(1, 9)) if kind == "constant" else self.input(loops)

    def condition(self, loops):
        kind = self.weighted(data=3, below=2, between=1, parity=1, compare=1) if loops else "data"
        if kind == "data":
            return f"{self.input(loops)} > {self.random.randint(-4, 2)}"
        i, j = (self.random.choice(loops).name for _ in range(2))
        return {
            "below": f"{i} {self.random.choice(['<', '>=', '!='])} {self.random.randint(1, 3)}",
            "between": f"0 < {i} < m",
            "parity": f"{i} % 2 == 0",
            "compare": f"{i} + 1 >= 2*{j} or {i} == 4",
        }[kind]

    def value(self, loops, temporaries, depth=2, is_reduced=False):
        def operands(count):
            return tuple(
                self.value(loops, temporaries, depth - 1, is_reduced) for _ in range(count)
            )

        kind = self.weighted(leaf=2, add=4, scale=2, choose=0.7, integer=1, reduce=2)
        if depth == 0 or kind == "leaf":
            return Expr(self.leaf(loops, temporaries))
        if kind == "reduce" and len(loops) <= _DEEPEST:
            loop = self.loop(loops, may_be_ragged=not is_reduced)
            operation = self.random.choice(["sum", "min", "max"]) if loop.length else "sum"
            term = self.value([*loops, loop, loop], temporaries, depth - 1, True)
            if operation != "sum":  # Unless the term names its loop, this is a function call.
                term = Expr(f"{{}} + {loop.name}", (term,))
            return Expr(operation, (term,), loop)
        if kind == "scale":
            return Expr(self.input(loops) + self.random.choice(["*{}", "*({})"]), operands(1))
        if kind == "choose":
            return Expr(f"({{}} if {self.condition(loops)} else {{}})", operands(2))
        if kind == "integer" and self.dtype.startswith("int"):
            return Expr(self.random.choice(["3*{}//2", "({}) % 7", "-({})//-3"]), operands(1))
        return Expr(self.random.choice(["{} + {}", "{} - 2*{}", "3*{} - ({})"]), operands(2))

    def assignment(self, target, loops, temporaries, operator="="):
        self.count += 1
        # Outside all loops, a statement would be put inside those that change what it reads.
        self.readable = self.written if loops else self.dense
        value = self.value(loops, temporaries)
        if target.startswith("t"):  # A value from the wrong iteration must show.
            value = Expr("{} + " + " + ".join(["1", *(loop.name for loop in loops)]), (value,))
        return Assign(f"s{self.count}", target, value, operator)

    def target_index(self, loop):
        if loop.high in self.sizes and loop.low == "0" and self.chance(0.1):
            return f"({loop.name} + 1) % {loop.high}", loop.most
        return self.plain_index(loop, 1)

    def store(self, loops, temporaries):
        axes = self.random.sample(loops, len(loops)) if self.chance(0.3) else list(loops)
        is_dense = not self.chance(0.05 + self.entanglement / 2)
        if not is_dense:
            axes = axes[1:] + [None] * self.chance(0.5)
        axes = axes or [None]
        letter = self.random.choice("xy") if self.chance(self.entanglement) else None
        name = f"{letter or f'out{self.count}_'}{len(axes)}"
        self.written.append((name, axes))
        if is_dense and not letter:
            self.dense.append((name, axes))
        indices = [self.target_index(loop) if loop else self.index(loops) for loop in axes]
        operator = "+=" if self.chance(0.25 if is_dense else 0.7) else "="
        return self.assignment(self.access(name, indices), loops, temporaries, operator)

    def temporary(self, loops, temporaries):
        name = f"t{len(self.temporaries)}"
        if self.chance(0.7) or len(loops) == _DEEPEST:
            self.temporaries[name] = ()
            return name, self.assignment(name, loops, temporaries)
        length = self.random.choice([2, 3, 4, 8])
        loop = Loop(next(self.inames), "0", str(length), 0, length - 1, length)
        self.temporaries[name] = (length,)
        return name, For(
            loop, (self.assignment(f"{name}[{loop.name}]", [*loops, loop], temporaries),)
        )

    def block(self, loops, temporaries):
        nodes, temporaries, name = [], list(temporaries), None
        if self.chance(0.3 if loops else 0.1):
            name, node = self.temporary(loops, temporaries)
            nodes.append(node)
            temporaries.append(name)
        for _ in range(self.random.choice([1, 1, 1, 2, 2, 3]) if self.count < self.wanted else 1):
            scalars = [name for name in temporaries if not self.temporaries[name]]
            if scalars and self.chance(0.05 + self.entanglement):
                target, operator = self.random.choice(scalars), self.random.choice(["=", "+="])
                nodes.append(self.assignment(target, loops, temporaries, operator))
            if self.count <= self.wanted + 1 and self.chance([0.97, 0.6, 0.2, 0][len(loops)]):
                before = nodes[-1].loop if nodes and isinstance(nodes[-1], For) else None
                is_twin = before and not before.is_ragged and self.chance(0.6)
                loop = replace(before, name=next(self.inames)) if is_twin else self.loop(loops)
                nodes.append(For(loop, self.block([*loops, loop], temporaries)))
            elif self.chance(0.15):
                body = self.block(loops, temporaries)
                otherwise = (self.store(loops, temporaries),) if self.chance(0.5) else ()
                nodes.append(If(self.condition(loops), body, otherwise))
            else:
                nodes.append(self.store(loops, temporaries))
        if name and f"template='{name}" not in repr(nodes[1:]):
            last = self.store(loops, temporaries)
            use = self.element(name, loops) + " + {}"
            nodes.append(replace(last, value=Expr(use, (last.value,))))
        return tuple(nodes)
