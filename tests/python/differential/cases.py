"""A program with its transformations and the calls to try."""

import re
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from random import Random

from differential.interpreter import INDEX_ARRAYS, Meaningless, interpret, random_data
from differential.programs import Program
from differential.random_programs import ProgramDrawer
from differential.random_steps import StepDrawer
from differential.wild_steps import WildStepDrawer


@dataclass(frozen=True)
class Case:
    seed: int
    program: Program
    steps: tuple
    is_wild: bool = False

    def calls(self):
        """Data and sizes: the largest, some between, and sizes that leave loops empty."""
        random, largest = Random(self.seed), self.program.sizes
        between = {name: random.randint(2, most) for name, most in largest.items()}
        tiny = {name: random.choice([0, 0, 1, most]) for name, most in largest.items()}
        fixed = [step.options for step in self.steps if step.function == "fix_parameters"]
        return [
            (random_data(self.program, [self.seed, number]), dict(ChainMap(*fixed, sizes)))
            for number, sizes in enumerate([largest, between, tiny])
        ]

    @cached_property
    def expected(self):
        return [(data, sizes, interpret(self.program, data, sizes)) for data, sizes in self.calls()]

    def names(self):
        return set(re.findall(r"\w+", " ".join([self.program.text(), *self.program.domains()])))

    def definition(self):
        """Python that makes the untransformed kernel `knl`."""
        program, used = self.program, self.names()
        declarations = []
        for name, shape in program.arrays.items():
            dtype = "int32" if name in INDEX_ARRAYS else program.dtype
            if not program.has_constant_shapes:
                shape = tuple(f"{name}_{axis}" for axis in range(len(shape)))
            if name in used:
                declarations.append(
                    f"lp.GlobalArg({name!r}, np.{dtype}, shape={shape}, is_input=True)"
                )
        declarations += [
            f"lp.TemporaryVariable({name!r}, np.{program.dtype}, shape={shape})"
            for name, shape in program.temporaries.items()
            if name in used
        ]
        declarations += [f"lp.ValueArg({name!r}, np.int32)" for name in program.sizes]
        arguments = ",\n    ".join([*declarations, "..."])
        return (
            f'knl = lp.make_kernel({program.domains()}, """\n{program.text()}\n""",\n'
            f"   [{arguments}], seq_dependencies=True)"
        )

    def __str__(self):
        return "\n".join([self.definition(), *map(str, self.steps)])


def draw_case(seed):
    random = Random(seed)
    while True:
        program = ProgramDrawer(random).draw()
        is_wild = seed % 10 > 6
        steps = (WildStepDrawer if is_wild else StepDrawer)(random, program).draw()
        case = Case(seed, program, steps, is_wild)
        with suppress(Meaningless):
            if case.steps and case.expected:
                return case
