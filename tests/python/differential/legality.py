"""Tells whether a refused schedule would really have given other values."""

from itertools import groupby

from differential.interpreter import Machine, Meaningless, compiled

_GARBAGE = 12345


class Lockstep:
    """Runs the statements in a new order, with all lanes and groups in step.

    `places` gives for each statement the positions and loops that lead to it, outermost first.
    `spaces` has the address space of each temporary.
    """

    def __init__(self, program, inames, places, spaces):
        self.program = program
        self.inames = inames
        self.places = places
        self.updates = {each.id for each, _ in program.statements() if each.operator != "="}
        self.copies = {
            name: self._copying_loops(name, spaces.get(name, "PRIVATE"))
            for name in program.temporaries
        }

    def _copying_loops(self, temporary, space):
        """The concurrent loops that have a copy of `temporary` for each iteration."""
        users = {
            statement.id
            for statement, _ in self.program.statements()
            if temporary in f"{statement.target} {statement.value}"
        }
        sharing = {"PRIVATE": (), "LOCAL": ("l.",), "GLOBAL": ("",)}[space]
        return [
            name
            for name, iname in self.inames.items()
            if users <= iname.statements
            and not iname.is_reduced
            and not (iname.tag or "").startswith(sharing)
            and all(name not in self.places[user] for user in users)
        ]

    def _value(self, iname, statement, point):
        return eval(compiled(self.inames[iname].values[statement]), dict(point))

    def _time(self, instance):
        place = self.places[instance[0]]
        return [self._value(at, *instance) if isinstance(at, str) else at for at in place]

    def _effects(self, machine, moments, copies, is_simultaneous=False):
        """The arrays at the end, and what each execution stores or adds."""
        memories, stored = {}, {}

        def compute(instance):
            own = {}
            for name, loops in copies.items():
                if all(instance[0] in self.inames[loop].values for loop in loops):
                    key = (name, *(self._value(loop, *instance) for loop in loops))
                    own[name] = memory = memories.setdefault(key, {})
                    is_array = self.program.temporaries[name]
                    machine.names[name] = memory if is_array else memory.get(name, _GARBAGE)
            memory, key, value = machine.compute(*instance)
            stored[instance] = value - memory[key] if instance[0] in self.updates else value
            return (own.get(key, memory) if memory is machine.names else memory), key, value

        for moment in moments:
            results = map(compute, moment)
            for result in list(results) if is_simultaneous else results:
                machine.store(*result)
        return {name: array.tolist() for name, array in machine.arrays().items()}, stored

    def changes_values(self, data, sizes):
        def machine():
            return Machine(self.program, data, sizes)

        instances = list(machine().instances())
        want = self._effects(machine(), [instances], {})
        forward = [list(tied) for _, tied in groupby(sorted(instances, key=self._time), self._time)]
        backward = [tied[::-1] for tied in forward]
        try:
            return any(
                self._effects(machine(), moments, self.copies, is_simultaneous) != want
                for moments, is_simultaneous in [
                    (forward, False),
                    (backward, False),
                    (forward, True),
                ]
            )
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
