"""Runs a program with Python's own operators."""

from functools import lru_cache

import numpy as np

from differential.programs import Assign, For

INDEX_ARRAYS = {"idx": 7, "lens": 5}  # One more than the largest entry.

# Below these, every intermediate result is exact, in any order of summation.
_LARGEST = {"float32": 2**14, "int32": 2**20, "float64": 2**40, "int64": 2**40}


class Meaningless(Exception):
    """The program reads what nothing has written, or its values grow inexact."""


@lru_cache(maxsize=4096)
def compiled(source):
    return compile(source, "<program>", "eval")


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
        self.sources = {
            statement.id: (statement.target.partition("["), self._value_of(statement))
            for statement, _ in program.statements()
        }

    @staticmethod
    def _value_of(statement):
        value = statement.value.as_python()
        operator = statement.operator.removesuffix("=")
        return f"{statement.target} {operator} ({value})" if operator else value

    def evaluate(self, source):
        try:
            return eval(compiled(source), self.names)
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
        value = self.evaluate(source)
        if abs(value) > _LARGEST[self.program.dtype]:
            raise Meaningless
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
    for instance in machine.instances():
        machine.store(*machine.compute(*instance))
    return machine.arrays()
