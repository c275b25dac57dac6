"""Runs a program with Python's own operators."""

from functools import cached_property, lru_cache

import numpy as np

from differential.programs import Assign, For

INDEX_ARRAYS = {"idx": 7, "lens": 5}  # One more than the largest entry.

# Below these, every intermediate result is exact, in any order of summation.
_LARGEST = {"float32": 2**14, "int32": 2**20, "float64": 2**40, "int64": 2**40}


class Meaningless(Exception):
    """The program reads what nothing has written, or its values grow inexact."""


@lru_cache(maxsize=4096)
def compiled(source, mode="eval"):
    return compile(source, "<program>", mode)


def random_data(program, seed):
    random = np.random.default_rng(seed)
    return {
        name: random.integers(0, INDEX_ARRAYS[name], shape, np.int32)
        if name in INDEX_ARRAYS
        else random.integers(-9, 10, shape).astype(program.dtype)
        for name, shape in program.arrays.items()
    }


class Machine:
    """The memory of one run. A temporary is a dict, so that a read before a write fails."""

    def __init__(self, program, data, sizes):
        self.program = program
        self.names = {name: array.astype(np.int64) for name, array in data.items()} | sizes
        self.names |= {name: {} for name, shape in program.temporaries.items() if shape}
        for name, body in program.rules.items():
            self.names[name] = self.evaluate(f"lambda p: {body}")
        self.names["checked"] = self.checked

    @cached_property
    def sources(self):
        return {
            statement.id: (statement.target.partition("["), statement.new_value())
            for statement, _ in self.program.statements()
        }

    def checked(self, value):
        if abs(value) > _LARGEST[self.program.dtype]:
            raise Meaningless
        return value

    def evaluate(self, source, mode="eval"):
        try:
            return eval(compiled(source, mode), self.names)
        except (NameError, KeyError) as error:
            raise Meaningless from error

    def instances(self, body=None, point=()):
        """Each execution of a statement, in order. No condition or bound reads an output."""
        for node in self.program.body if body is None else body:
            self.names.update(point)
            if isinstance(node, Assign):
                yield node.id, point
            elif isinstance(node, For):
                for value in self.evaluate(node.loop.values()):
                    yield from self.instances(node.body, (*point, (node.loop.name, value)))
            else:
                holds = self.evaluate(node.condition)
                yield from self.instances(node.body if holds else node.otherwise, point)

    def compute(self, statement, point):
        """What to `store`."""
        self.names.update(point)
        (name, _, index), source = self.sources[statement]
        value = self.checked(self.evaluate(source))
        if not index:
            return self.names, name, value
        return self.names[name], self.evaluate(index.removesuffix("]")), value

    @staticmethod
    def store(memory, key, value):
        memory[key] = value

    def arrays(self):
        return {name: self.names[name] for name in self.program.arrays}


def interpret(program, data, sizes):
    """All arrays after the run."""
    machine = Machine(program, data, sizes)
    machine.evaluate(program.as_python(), "exec")
    return machine.arrays()
