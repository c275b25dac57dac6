"""Tells whether a refused schedule would really have given other values."""

from itertools import groupby

import numpy as np

from differential.interpreter import Machine, Meaningless, compiled, interpret


def _same(got, want):
    return all(np.array_equal(got[name], want[name]) for name in want)


class Lockstep:
    """Runs the statements in a new order, with all lanes and groups in step.

    `places` gives for each statement the positions and loops that lead to it, outermost first.
    """

    def __init__(self, program, inames, places):
        self.program = program
        self.inames = inames
        self.places = places
        # The concurrent loops that have a copy of a temporary for each iteration.
        self.copies = {name: self._around_all_uses(name) for name in program.temporaries}

    def _around_all_uses(self, temporary):
        users = {
            statement.id
            for statement, _ in self.program.statements()
            if temporary in f"{statement.target} {statement.value}"
        }
        return [
            name
            for name, iname in self.inames.items()
            if users <= iname.statements
            and not iname.is_reduced
            and all(name not in self.places[user] for user in users)
        ]

    def _value(self, iname, statement, point):
        return eval(compiled(self.inames[iname].values[statement]), dict(point))

    def _time(self, instance):
        place = self.places[instance[0]]
        return [self._value(at, *instance) if isinstance(at, str) else at for at in place]

    def run(self, data, sizes, direction, is_simultaneous):
        machine = Machine(self.program, data, sizes)
        memories = {}

        def compute(instance):
            own = {}
            for name, loops in self.copies.items():
                if all(instance[0] in self.inames[loop].values for loop in loops):
                    key = (name, *(self._value(loop, *instance) for loop in loops))
                    own[name] = memories.setdefault(key, {})
                    machine.names[name] = own[name]
                    if not self.program.temporaries[name]:
                        machine.names[name] = own[name].get(name, 12345)
            memory, key, value = machine.compute(*instance)
            return (own[key] if memory is machine.names else memory), key, value

        for _, tied in groupby(sorted(machine.instances(), key=self._time), self._time):
            results = map(compute, list(tied)[::direction])
            for result in list(results) if is_simultaneous else results:
                machine.store(*result)
        return machine.arrays()

    def changes_values(self, data, sizes):
        want = interpret(self.program, data, sizes)
        try:
            manners = [(1, False), (-1, False), (1, True)]
            return not all(_same(self.run(data, sizes, *manner), want) for manner in manners)
        except Meaningless:
            return True


def reads_own_writes(program, array, data, sizes):
    """Whether any statement reads an element of `array` that the program has changed."""
    machine = Machine(program, data, sizes)
    live, initial = machine.names[array], machine.names[array].copy()
    for instance in machine.instances():
        machine.names[array] = initial
        stale = machine.compute(*instance)[2]
        machine.names[array] = live
        result = machine.compute(*instance)
        if result[2] != stale:
            return True
        machine.store(*result)
    return False
